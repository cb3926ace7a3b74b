"""How far a verdict may go when the module that failed is not at hand, as with any log."""

from msgspec.structs import replace

from shadertrial.lint.errors import findings_in
from shadertrial.lint.model import Defect
from shadertrial.records import Blame, Confidence, Kind
from shadertrial.routes.mismatches import wrong_elements
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, facts
from shadertrial.triage.log_statements import LogCause, LogDoubt, LogEvidence
from shadertrial.triage.rules import log, matrix
from shadertrial.triage.statements import NextStep


def limited_to_what_is_known(verdict: CellVerdict, failure: FailureEvidence) -> CellVerdict:
    """Only the log itself, or a defect of the test file, is a proof without the module."""
    has_module = failure.is_very_module or (failure.is_local and not failure.on_device)
    if has_module or any(rule(failure) for rule in log.DECISIVE_RULES):
        return verdict
    if verdict.blame is Blame.DRIVER and log.apply_log_rules(failure).blame is not Blame.DRIVER:
        # A sound module from a compiler that stands in clears the test, and says nothing of the one that ran.
        verdict = replace(verdict, blame=Blame.UNKNOWN, cause=LogCause.COMPILER_OR_DRIVER)
    if verdict.blame in (Blame.DRIVER, Blame.UNKNOWN):
        verdict = matrix.with_rival(_with_findings(verdict, failure), failure)
    overreaches = verdict.confidence is Confidence.CONFIRMED and verdict.blame is not Blame.TEST
    return verdict.but(LogDoubt.MODULE_ABSENT.when(overreaches))


def _with_findings(verdict: CellVerdict, failure: FailureEvidence) -> CellVerdict:
    """Lint's findings about the failing elements are evidence, and outweigh a matrix that has no values to show."""
    if not failure.api or not (failure.is_wrong_value or (failure.kind is Kind.UNKNOWN and failure.on_device)):
        return verdict
    findings = [each for each in findings_in(failure.builds) if _reaches_failing_elements(each, failure)]
    if not (found := next((each for each in findings if failure.api in each.apis), None)):
        elsewhere = (LogEvidence.LINT_FINDING_FOR_OTHER_API.about(each, sorted(each.apis)) for each in findings[:1])
        return verdict.because(*elsewhere)
    evidence = LogEvidence.LINT_FINDING.about(found)
    was_replayed = failure.module and not failure.on_reference(failure.module).obstacle
    if failure.outcome.mismatches and was_replayed:  # The replay has shown that the finding does not give these values.
        return verdict.because(evidence)
    suspicion = CellVerdict(Blame.TEST, LogCause.LINT_FINDING.about(found), NextStep.FIX_TEST)
    suspicion = replace(suspicion, evidence=facts([evidence, *matrix.evidence(failure)]), beside=verdict.beside)
    return suspicion.but(LogDoubt.FINDING_MAY_NOT_BE_CAUSE)


def _reaches_failing_elements(finding: Defect, failure: FailureEvidence) -> bool:
    """Where the log shows no values, any checked element may be the one that failed."""
    wrong = {(each.buffer, index) for each in failure.outcome.mismatches for index in wrong_elements(each)}
    return not wrong.isdisjoint(finding.elements) if wrong else bool(finding.elements)
