"""From the verdicts on single cells of the matrix to a verdict for each fault."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import Fault, find_faults
from shadertrial.expectations.survey import Standing
from shadertrial.records import Blame, Confidence, Verdict
from shadertrial.results.timeline import Cell, Column
from shadertrial.results.workflows import Workflows
from shadertrial.triage import patterns
from shadertrial.triage.facts import CellVerdict
from shadertrial.triage.failure import LoggedFailure
from shadertrial.triage.rules.log import apply_log_rules
from shadertrial.triage.statements import Evidence
from shadertrial.triage.wording import word

JudgeCell = Callable[[LoggedFailure], CellVerdict]


def judge_from_log(failure: LoggedFailure) -> CellVerdict:
    pattern = next(filter(None, map(patterns.describe, failure.outcome.mismatches)), "")
    return apply_log_rules(failure).because(Evidence.OBSERVATION.if_any(pattern))


def judge_faults(
    faults: Iterable[Fault], cells: Sequence[Cell], conditions: Conditions, judge: JudgeCell = judge_from_log
) -> list[Verdict]:
    """The verdicts on faults of one test, whose latest results are `cells`. By default nothing is compiled.

    A fault has one verdict, unless the evidence differs between its configurations.
    """
    return [verdict for fault in faults for verdict in _verdicts(fault, cells, conditions, judge)]


def judge_run(columns: Sequence[Column], workflows: Workflows) -> tuple[Verdict, ...]:
    """The verdicts on the unexpected failures of one run, from its logs and its matrix."""
    failed = {each.test for column in columns for each in column.results if each.status.unexpected}
    by_test: dict[str, list[Cell]] = {test: [] for test in sorted(failed)}
    for column in columns:
        for result in column.results:
            if result.test in failed:
                by_test[result.test].append(Cell(column.run, result))
    conditions = Conditions((column.run.configuration for column in columns), workflows)
    verdicts = []
    for cells in by_test.values():
        unexpected = (fault for fault in find_faults(cells, conditions) if fault.unexpected)
        verdicts += judge_faults(unexpected, cells, conditions)
    return tuple(verdicts)


def on_unexpected_failures(verdicts: Iterable[Verdict], standings: Iterable[Standing]) -> list[Verdict]:
    """The verdicts that cover a failure which no XFAIL expects."""
    cells = (cell for standing in standings for cell in standing.cells)
    unexpected = {(cell.result.test, cell.result.configuration) for cell in cells if cell.result.status.unexpected}
    return [each for each in verdicts if any((each.test, name) in unexpected for name in each.configurations)]


def _verdicts(fault: Fault, cells: Sequence[Cell], conditions: Conditions, judge: JudgeCell) -> Iterator[Verdict]:
    groups: list[list[Verdict]] = []
    for cell in fault.cells:
        failure = LoggedFailure(cell, fault, cells)
        borrows_log = fault.outcome is not None and cell.result.outcome is None
        if borrows_log and groups[0][0].confidence is Confidence.SUSPECTED:
            verdict = replace(groups[0][0], configurations=(cell.result.configuration,))
        else:
            verdict = word(judge(failure), failure)
        if group := next((group for group in groups if _speaks_for(group[0], verdict, borrows_log)), None):
            group.append(verdict)
        else:
            groups.append([verdict])
    passing = [cell.result.configuration for cell in cells if cell.result.status.failed is False]
    for group in groups:
        names = [each.configurations[0] for each in group]
        others = [name for name in fault.configurations if name not in names]
        condition = conditions.infer(names, passing + others) if len(groups) > 1 else fault.condition
        yield replace(group[0], configurations=tuple(sorted(names)), condition=condition.expression)


def _speaks_for(first: Verdict, other: Verdict, borrows_log: bool) -> bool:
    """Whether `first` can stand for both. A cell that borrows another's log has no evidence of its own to differ by."""
    both_suspected = first.confidence is other.confidence is Confidence.SUSPECTED
    if borrows_log or both_suspected:
        return other.blame in (first.blame, Blame.UNKNOWN)
    return (other.blame, other.confidence, other.cause) == (first.blame, first.confidence, first.cause)
