"""From the verdicts on single cells of the matrix to a verdict for each fault."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import Fault
from shadertrial.records import Action, Blame, Confidence, Configuration, Verdict
from shadertrial.results.timeline import Cell
from shadertrial.triage import patterns
from shadertrial.triage.advice import with_fitting_step
from shadertrial.triage.facts import CellVerdict
from shadertrial.triage.failure import LoggedFailure
from shadertrial.triage.log_statements import LogCause
from shadertrial.triage.rules import matrix
from shadertrial.triage.rules.log import DECISIVE_RULES, apply_log_rules
from shadertrial.triage.statements import Doubt, Evidence
from shadertrial.triage.wording import word

JudgeCell = Callable[[LoggedFailure], CellVerdict]


def judge_from_log(failure: LoggedFailure) -> CellVerdict:
    pattern = next(filter(None, map(patterns.describe, failure.outcome.mismatches)), "")
    verdict = apply_log_rules(failure).because(Evidence.OBSERVATION.if_any(pattern))
    return with_fitting_step(matrix.with_rival(verdict, failure), failure)


def judge_early(failure: LoggedFailure) -> CellVerdict:
    """The verdict before `triage` has run. Where that will have the modules, no guess is made that it might refute."""
    if not failure.is_local or any(rule(failure) for rule in DECISIVE_RULES):
        return judge_from_log(failure)
    verdict = CellVerdict(Blame.UNKNOWN, LogCause.PENDING, matrix.look_closer(failure))
    return verdict.because(*matrix.evidence(failure)).but(Doubt.ONLY_A_PATTERN)


def judge_faults(
    faults: Iterable[Fault], cells: Sequence[Cell], conditions: Conditions, judge: JudgeCell = judge_early
) -> list[Verdict]:
    """The verdicts on faults of one test, whose latest results are `cells`. By default nothing is compiled.

    A fault has one verdict, unless the evidence differs between its configurations.
    """
    return [verdict for fault in faults for verdict in _verdicts(fault, cells, conditions, judge)]


def on_unexpected_failures(verdicts: Iterable[Verdict], cells: Iterable[Cell]) -> list[Verdict]:
    """The verdicts that cover a failure which no XFAIL expects."""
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
        if group := next((group for group in groups if _speaks_for(group[0], verdict)), None):
            group.append(verdict)
        else:
            groups.append([verdict])
    passing = [cell.result.configuration for cell in cells if cell.result.status.failed is False]
    for group in groups:
        names = [each.configurations[0] for each in group]
        others = [name for name in fault.configurations if name not in names]
        condition = conditions.infer(names, passing + others) if len(groups) > 1 else fault.condition
        if _holds_on_any_device(group[0], [conditions.configurations[name] for name in names]):
            general = conditions.infer(names, passing + others, on_device=False)
            condition = condition if general.inseparable else general
        yield replace(group[0], configurations=tuple(sorted(names)), condition=condition.expression)


def _holds_on_any_device(verdict: Verdict, configurations: Iterable[Configuration]) -> bool:
    """A module that is proved wrong on the reference device is wrong for every device of its API."""
    is_proved_miscompile = verdict.blame is Blame.COMPILER and verdict.confidence is Confidence.CONFIRMED
    return is_proved_miscompile and all("Reference" in each.features for each in configurations)


def _speaks_for(first: Verdict, other: Verdict) -> bool:
    """Whether `first` can stand for both. A proof covers only the cells that have it."""
    if first.confidence is not other.confidence or (first.action is Action.TRIAGE) != (other.action is Action.TRIAGE):
        return False
    if first.confidence is Confidence.SUSPECTED:
        return other.blame in (first.blame, Blame.UNKNOWN)
    return (other.blame, other.cause) == (first.blame, first.cause)
