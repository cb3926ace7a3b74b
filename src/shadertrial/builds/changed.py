"""`run --changed-from`: the tests whose compiled output differs from that of another build."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from shadertrial.builds.outputs import without_places
from shadertrial.compilers.arguments import OUTPUT_OPTIONS, parse_command_line
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.module_diff import Similarity, compare_modules
from shadertrial.records import Kind, Step
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.schedule import Cell
from shadertrial.runner.session import Session
from shadertrial.runner.trial import Attempt
from shadertrial.suite.testfile import TestFile

_SETTLED = (Kind.PASSED, Kind.COMPILE_ERROR, Kind.INVALID_MODULE, Kind.CRASH)
_UNSEEN_OUTPUTS = [name for name in OUTPUT_OPTIONS if name != "Fo"]


def changed_cells(session: Session, cells: Sequence[Cell], baseline: Compiler) -> list[Cell]:
    """The cells that are not shown to compile as with `baseline`. The run finds these compiles in the cache."""
    before = {
        target: session.targets([baseline], [("", target.device)])[0]
        if target.device
        else session.compile_target(baseline)
        for target in dict.fromkeys(target for _, target in cells)
    }

    def is_changed(cell: Cell) -> bool:
        test, target = cell
        old, new = (session.build(test, each, trusted=True) for each in (before[target], target))
        return not _is_unchanged(session, test, old, new, (target.compiler, baseline))

    return list(compress(cells, session.map(is_changed, cells)))


def _is_unchanged(session: Session, test: TestFile, old: Attempt, new: Attempt, compilers: Sequence[Compiler]) -> bool:
    if not new.compilations or new.outcome.kind not in _SETTLED or _observed(test, old) != _observed(test, new):
        return False
    if any(parse_command_line(each.arguments, Path()).has(*_UNSEEN_OUTPUTS) for each in new.compilations):
        return False
    # Any other program, such as a disassembler, may look at the debug information.
    only_executed = bool(new.offloads) and all(step.step is not Step.OTHER for step in new.steps)
    for one, other in zip(old.compilations, new.compilations, strict=True):
        if one.module == other.module:
            continue
        if not (only_executed and one.module and other.module):
            return False
        try:
            if session.call(compare_modules, one.module, other.module, compilers).similarity is Similarity.DIFFERENT:
                return False
        except WorkerLostError:
            return False
    return True


def _observed(test: TestFile, attempt: Attempt) -> list[object]:
    """The exit codes and messages of a test's compiles. A crash prints addresses, so its signature is used."""
    ended = [each.completed for each in attempt.compilations]
    if attempt.outcome.kind is Kind.CRASH:
        ended.pop()
    printed = [(each.exit_code, without_places(each.stdout + each.stderr, test, attempt)) for each in ended]
    return [attempt.outcome.signature, *printed]
