"""The one place where the facts of a verdict become sentences."""

import shlex

from shadertrial.expectations.failure_groups import Fault
from shadertrial.records import Action, Api, Verdict
from shadertrial.results.timeline import Cell
from shadertrial.routes.replay.records import Explanation, PermittedBehaviour
from shadertrial.symptoms.signatures import is_distinctive
from shadertrial.triage.facts import CellVerdict, Claim, Fact, Statement, facts
from shadertrial.triage.failure import LoggedFailure, vendor_of
from shadertrial.triage.log_statements import LogCause
from shadertrial.triage.statements import NextStep
from shadertrial.triage.value_statements import ValueCause, evidence_from, remedy_from

_MOST_NAMED = 3
_ACTIONS: dict[Statement, Action] = {
    NextStep.FILE_COMPILER_BUG: Action.REPORT,
    NextStep.UPGRADE_OR_FILE: Action.REPORT,
    NextStep.FILE_DRIVER_BUG: Action.REDUCE,
}


def word(verdict: CellVerdict, failure: LoggedFailure) -> Verdict:
    """The verdict as it is stored and shown, for the failure's own configuration."""
    fields = {
        "test": shlex.quote(failure.fault.test),
        "compiler": failure.compiler,
        "family": failure.configuration.compiler or "the compiler",
        "api": failure.configuration.api or "",
        "vendor": vendor_of(failure.configuration),
        "message": failure.outcome.message,
        "symptom": failure.symptom,
        "library": failure.outcome.module,
    }
    evidence = [_sentence(each, fields) for each in verdict.evidence]
    doubts = [f"not confirmed: {_sentence(each, fields)}" for each in verdict.doubts]
    cause, next_step = facts([verdict.cause, verdict.next_step])
    is_pending = cause.statement is LogCause.PENDING
    return Verdict(
        test=failure.fault.test,
        configurations=(failure.result.configuration,),
        signature=failure.fault.signature,
        blame=verdict.blame,
        confidence=verdict.confidence,
        condition=failure.fault.condition.expression,
        cause=_sentence(verdict.cause, fields),
        evidence=tuple(dict.fromkeys(evidence + doubts)),
        next_step=_sentence(verdict.next_step, fields),
        beside=tuple(_sentence(each, fields) for each in verdict.beside),
        diff=verdict.diff,
        wrong_operation=_wrong_operation(cause),
        action=Action.TRIAGE if is_pending else _ACTIONS.get(next_step.statement, Action.OTHER),
        scope=_scope(cause, failure.fault),
    )


def word_permitted(permitted: PermittedBehaviour, api: Api) -> str:
    """Which freedom of the API explains a test's failure, and how the test can avoid it."""
    fields = {"api": str(api)}
    return f"{_sentence(evidence_from(permitted)[0], fields)}; {_sentence(remedy_from(permitted), fields)}"


def _wrong_operation(cause: Fact) -> str:
    has_repair = cause.statement is ValueCause.MISCOMPILED_WITH_REPAIR
    return next((each.fault for each in cause.details if isinstance(each, Explanation)), "") if has_repair else ""


def _scope(cause: Fact, fault: Fault) -> str:
    """A cause without details only restates the symptom, so it joins tests only if their symptom is a telling one."""
    if cause.details:
        return ""
    return fault.signature if is_distinctive(fault.signature) else f"{fault.test}: {fault.signature}"


def _sentence(claim: Claim, fields: dict[str, str]) -> str:
    fact = claim if isinstance(claim, Fact) else Fact(claim)
    return str(fact.statement.value).format(*(_detail(each, fields) for each in fact.details), **fields)


def _detail(detail: object, fields: dict[str, str]) -> object:
    """A detail as a sentence shows it. Cells are named by their configurations, and other lists are joined."""
    if isinstance(detail, Fact):
        return _sentence(detail, fields)
    if not isinstance(detail, list | tuple):
        return detail
    if detail and isinstance(detail[0], Fact):
        return "; ".join(_sentence(each, fields) for each in detail)
    configurations = sorted({each.result.configuration for each in detail if isinstance(each, Cell)})
    return _some(configurations) if configurations else ", ".join(detail)


def _some(names: list[str]) -> str:
    if len(names) <= _MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1} more"
