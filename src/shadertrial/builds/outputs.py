"""What one compiler build makes of each shader of some tests."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike

from msgspec import Struct

from shadertrial.compilers.keys import spellings
from shadertrial.compilers.model import Compiler
from shadertrial.records import Api, Step
from shadertrial.results.names import locate_tests
from shadertrial.routes.validator_check import KEEP_MODULE, Rejected, compile_outcome, examine_rejection
from shadertrial.runner.choices import choose_tests
from shadertrial.runner.formats import require_formats
from shadertrial.runner.selection import Filter
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.testfile import TestFile


class Output(Struct, frozen=True, kw_only=True):
    """What one compile command produced."""

    line: int | None = None
    module: bytes | None = None
    text: str = ""
    """What the compiler printed in place of a module, as for `-ast-dump`."""
    error: str = ""
    """Why the compiler did not accept the shader."""
    rejected: Rejected | None = None


class TestOutputs(Struct, frozen=True):
    __test__ = False

    outputs: tuple[Output, ...]
    """The output of each compile command, in order, as far as the test got."""
    obstacle: str = ""
    """What stopped the test, if it was not the compiler."""


class BuildOutputs(Struct, frozen=True, kw_only=True):
    label: str
    description: str = ""
    """The compiler's version and its host."""
    tests: Mapping[str, TestOutputs]


def compile_tests(
    session: Session,
    paths: Sequence[str | PathLike[str]],
    compilers: Sequence[Compiler],
    api: Api,
    select: Filter | None,
    progress: Callable[[int, int], None] | None,
) -> list[BuildOutputs]:
    """What each compiler makes of the tests, with `%dxc_target` compiling for `api`."""
    targets = [session.compile_target(compiler, api) for compiler in compilers]
    require_formats(targets, session.workers)
    tests = choose_tests(locate_tests(paths), targets, select or Filter())
    cells = [(test, target) for target in targets for test in tests]
    found = dict(zip(cells, session.map(lambda cell: _collect_outputs(session, *cell), cells, progress), strict=True))
    return [
        BuildOutputs(
            label=target.compiler.label,
            description=f"{target.compiler.banner or target.compiler.path}, on {target.configuration.host}",
            tests={test.name: found[test, target] for test in tests},
        )
        for target in targets
    ]


def _collect_outputs(session: Session, test: TestFile, target: Target) -> TestOutputs:
    attempt = session.build(test, target, KEEP_MODULE, trusted=True)
    outputs = []
    for index, compilation in enumerate(attempt.compilations):
        outcome = compile_outcome(compilation)
        if outcome.kind.is_obstacle:
            break
        if outcome.passed:
            text = "" if compilation.module else without_places(compilation.completed.stdout, test, attempt)
            outputs.append(Output(line=compilation.line, module=compilation.module or None, text=text))
        else:
            rejected = examine_rejection(session, test, target, index, compilation)
            outputs.append(Output(line=compilation.line, error=f"{outcome.kind}: {outcome.message}", rejected=rejected))
    outcome = attempt.outcome
    hindered = outcome.kind.is_obstacle or outcome.step is Step.SPLIT
    return TestOutputs(tuple(outputs), outcome.message if hindered else "")


def without_places(printed: bytes, test: TestFile, attempt: Attempt) -> str:
    """The text without the folders that change from one attempt, or host, to the next."""
    text = printed.decode(errors="replace").replace("\r\n", "\n")
    for place in (*spellings(attempt.scratch), *spellings(test.root)):
        text = text.replace(place, "")
    return text
