"""What one compiler build makes of each shader of some tests."""

from collections.abc import Mapping

from msgspec import Struct

from shadertrial.compilers.keys import spellings
from shadertrial.records import Step
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.testfile import TestFile
from shadertrial.triage.validator_check import KEEP_MODULE, Rejected, compile_outcome, examine_rejection


class Output(Struct, frozen=True, kw_only=True):
    """Of one compile command."""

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
    """In order, as far as the test got."""
    obstacle: str = ""
    """What stopped it, if not the compiler."""


class BuildOutputs(Struct, frozen=True, kw_only=True):
    label: str
    description: str = ""
    """The compiler's version and its host."""
    tests: Mapping[str, TestOutputs]


def collect_outputs(session: Session, test: TestFile, target: Target) -> TestOutputs:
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


def describe_build(target: Target) -> str:
    compiler = target.compiler
    return f"{compiler.banner or compiler.path}, on {target.configuration.host}"
