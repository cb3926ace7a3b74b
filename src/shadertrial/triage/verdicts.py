"""From rulings on single cells to a verdict for each fault, and the verdicts that cost no compiling."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import Fault, find_faults
from shadertrial.records import Blame, Confidence, Verdict
from shadertrial.results.timeline import Cell, Column
from shadertrial.results.workflows import Workflows
from shadertrial.triage import patterns
from shadertrial.triage.log_rows import LOG_ROWS
from shadertrial.triage.ruling import Ruling
from shadertrial.triage.sighting import Sighting

Judge = Callable[[Sighting], Ruling]


def rule_from_log(seen: Sighting) -> Ruling:
    ruling = next(filter(None, (row(seen) for row in LOG_ROWS)))
    shape = next(filter(None, map(patterns.describe, seen.outcome.mismatches)), "")
    return replace(ruling, evidence=(*ruling.evidence, shape)) if shape else ruling


def judge_faults(
    faults: Iterable[Fault], cells: Sequence[Cell], conditions: Conditions, judge: Judge = rule_from_log
) -> list[Verdict]:
    """The verdicts on faults of one test, whose latest results are `cells`. By default, from logs and matrix alone.

    A fault has one verdict, unless the evidence differs between its configurations.
    """
    return [verdict for fault in faults for verdict in _verdicts(fault, cells, conditions, judge)]


def judge_run(columns: Sequence[Column], workflows: Workflows) -> tuple[Verdict, ...]:
    """The cheap verdicts on the unexpected failures of one run."""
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


def _verdicts(fault: Fault, cells: Sequence[Cell], conditions: Conditions, judge: Judge) -> Iterator[Verdict]:
    groups: list[tuple[Ruling, list[str]]] = []
    for cell in fault.cells:
        follows = fault.outcome is not None and cell.result.outcome is None
        ruling = groups[0][0] if follows and groups[0][0].doubts else judge(Sighting(cell, fault, cells))
        if group := next((group for group in groups if _joins(ruling, group[0], follows=follows)), None):
            group[1].append(cell.result.configuration)
        else:
            groups.append((ruling, [cell.result.configuration]))
    for ruling, configurations in groups:
        condition = fault.condition
        if len(groups) > 1:
            passing = [cell.result.configuration for cell in cells if cell.result.status.failed is False]
            others = [name for name in fault.configurations if name not in configurations]
            condition = conditions.infer(configurations, [*passing, *others])
        yield Verdict(
            test=fault.test,
            configurations=tuple(sorted(configurations)),
            signature=fault.signature,
            blame=ruling.blame,
            confidence=Confidence.SUSPECTED if ruling.doubts else Confidence.CONFIRMED,
            condition=condition.expression,
            cause=ruling.cause,
            evidence=tuple(dict.fromkeys((*ruling.evidence, *(f"not confirmed: {each}" for each in ruling.doubts)))),
            next_step=ruling.next_step.replace("<test>", shlex.quote(fault.test)),
            beside=ruling.beside,
        )


def _joins(ruling: Ruling, first: Ruling, *, follows: bool) -> bool:
    """Whether one verdict can speak for both. A row that `follows` has no log, and was matched to one that has."""
    if follows or (ruling.doubts and first.doubts):
        return ruling.blame in (first.blame, Blame.UNKNOWN)
    return not ruling.doubts and not first.doubts and (ruling.blame, ruling.cause) == (first.blame, first.cause)
