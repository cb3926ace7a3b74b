"""The rules that need only the failure's log and the matrix."""

import re

from shadertrial.records import Blame, Kind, Step
from shadertrial.symptoms.missing_files import lacks_include, lacks_named_file
from shadertrial.symptoms.unimplemented import says_unimplemented
from shadertrial.triage.facts import CellVerdict, Proof
from shadertrial.triage.failure import LoggedFailure, build_of
from shadertrial.triage.rules import matrix
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep

_LACKING = re.compile(r"not support|unsupported|\blacks\b|\blimit\b", re.IGNORECASE)
_HARNESS_LIBRARY = re.compile(r"offloader|python|_ctypes|libffi", re.IGNORECASE)


def compiler_crashes(failure: LoggedFailure) -> CellVerdict | None:
    """No input excuses a crash, so the log is the proof."""
    if not failure.in_compiler or failure.kind is not Kind.CRASH:
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.COMPILER_CRASHES, NextStep.FILE_COMPILER_BUG)
    doubts = Doubt.NO_OWN_LOG.unless(failure.result.outcome), Doubt.KILLED.when(failure.was_killed)
    return verdict.proves(Proof.COMPILER_FAILS).because(Evidence.COMPILER_CRASHES).but(*doubts)


def compiler_hangs(failure: LoggedFailure) -> CellVerdict | None:
    if not failure.in_compiler or failure.kind is not Kind.TIMEOUT:
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.COMPILER_HANGS, NextStep.RUN_LONGER)
    return verdict.because(Evidence.COMPILER_HANGS).but(Doubt.SLOW_MACHINE)


def compiler_rejects_own_module(failure: LoggedFailure) -> CellVerdict | None:
    """Whether the module or the validator is wrong, both are the compiler's."""
    if failure.kind is not Kind.INVALID_MODULE:
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.OWN_MODULE_REJECTED, NextStep.RUN_WITH_THAT_BUILD)
    verdict = verdict.because(Evidence.COMPILER_SAYS, Evidence.COMPILES_ON.if_any(failure.compiled))
    return verdict.but(Doubt.NOT_VALIDATED)


def compiler_lacks_feature(failure: LoggedFailure) -> CellVerdict | None:
    if not says_unimplemented(failure.outcome):
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.UNIMPLEMENTED, NextStep.UPGRADE_OR_XFAIL).proves(Proof.COMPILER_FAILS)
    verdict = verdict.because(Evidence.COMPILER_ADMITS, Evidence.COMPILES_ON.if_any(failure.compiled))
    return verdict.but(Doubt.ONLY_A_LOG.unless(failure.is_local))


def compiler_misses_file(failure: LoggedFailure) -> CellVerdict | None:
    """A missing include proves nothing about a compiler, even where another compiler finds the file."""
    if failure.kind is not Kind.COMPILE_ERROR or not (
        lacks_named_file(failure.outcome) or lacks_include(failure.outcome)
    ):
        return None
    verdict = CellVerdict(Blame.UNKNOWN, Cause.FILE_MISSING, NextStep.CHECK_PATH)
    return verdict.because(Evidence.COMPILER_SAYS, Evidence.COMPILES_ON.if_any(failure.compiled)).but(Doubt.WRONG_PATH)


def compiler_refuses(failure: LoggedFailure) -> CellVerdict | None:
    if not failure.is_refusal:
        return None
    if failure.compiled:
        verdict = CellVerdict(Blame.COMPILER, Cause.REFUSED_BY_ONE, matrix.look_closer(failure))
        verdict = verdict.because(Evidence.COMPILER_SAYS, Evidence.COMPILES_ON.about(failure.compiled))
        return verdict.but(Doubt.ONLY_A_PATTERN)
    refusing = {cell.run.configuration.compiler for cell in failure.cells if cell.result.status.failed}
    is_reviewed = not failure.is_local  # A test in CI has been reviewed, and one that is run here may be half written.
    blame = Blame.COMPILER if is_reviewed and len(refusing) == 1 else Blame.UNKNOWN
    verdict = CellVerdict(blame, Cause.REFUSED, matrix.look_closer(failure))
    return verdict.because(Evidence.COMPILER_SAYS).but(Doubt.NONE_ACCEPTS)


def compiler_output_differs(failure: LoggedFailure) -> CellVerdict | None:
    """FileCheck fails on a listing or on diagnostics, or a compile succeeds that the test expects to fail."""
    if failure.kind is not Kind.WRONG_OUTPUT or failure.on_device:
        return None
    others = [cell for cell in failure.passing if build_of(cell.run.configuration) != build_of(failure.configuration)]
    verdict = CellVerdict(Blame.COMPILER if others else Blame.UNKNOWN, Cause.OUTPUT_DIFFERS, NextStep.COMPARE)
    return verdict.because(Evidence.MESSAGE, Evidence.PASSES_ON.if_any(others)).but(Doubt.STALE_CHECKS)


def unreadable_test(failure: LoggedFailure) -> CellVerdict | None:
    if failure.kind is not Kind.BAD_TEST and failure.outcome.step is not Step.SPLIT:
        return None
    verdict = CellVerdict(Blame.TEST, Cause.UNREADABLE_TEST, NextStep.LINT)
    return verdict.because(Evidence.MESSAGE).but(Doubt.NEWER_HARNESS)


def validation_layer_objects(failure: LoggedFailure) -> CellVerdict | None:
    """The module, or else the calls around it, break a rule before the driver has a say."""
    if failure.kind is not Kind.VALIDATION:
        return None
    if failure.is_about_modules:
        verdict = CellVerdict(Blame.COMPILER, Cause.MODULE_BREAKS_RULE, matrix.look_closer(failure))
    else:
        verdict = CellVerdict(Blame.HARNESS, Cause.CALL_BREAKS_RULE, matrix.look_closer(failure))
    return verdict.because(Evidence.MESSAGE).but(Doubt.TEST_MAY_ASK_TOO_MUCH)


def device_lacks_support(failure: LoggedFailure) -> CellVerdict | None:
    """A device is free to refuse what it does not claim to have."""
    refuses_a_call = failure.kind is Kind.DEVICE_ERROR and not failure.is_about_modules
    if not refuses_a_call or not _LACKING.search(failure.outcome.message):
        return None
    verdict = CellVerdict(Blame.TEST, Cause.DEVICE_LACKS.about(failure.symptom), NextStep.RESTRICT_TEST)
    return verdict.because(Evidence.MESSAGE).but(Doubt.HARNESS_MAY_ASK_TOO_MUCH)


def harness_crashes(failure: LoggedFailure) -> CellVerdict | None:
    if failure.kind is not Kind.CRASH or not _HARNESS_LIBRARY.search(failure.outcome.module):
        return None
    verdict = CellVerdict(Blame.HARNESS, Cause.HARNESS_CRASHES, NextStep.RUN_WITH_VALIDATION)
    return verdict.because(Evidence.MESSAGE, *matrix.evidence(failure)).but(Doubt.MEMORY_DAMAGED)


def driver_crashes(failure: LoggedFailure) -> CellVerdict | None:
    if not failure.crash_site:
        return None
    verdict = CellVerdict(Blame.DRIVER, matrix.driver_cause(failure), matrix.look_closer(failure))
    verdict = verdict.because(Evidence.CRASH_SITE.about(failure.crash_site), *matrix.evidence(failure))
    return verdict.but(Doubt.MODULE_MAY_BE_INVALID)


DECISIVE_RULES = (compiler_crashes, compiler_hangs, compiler_lacks_feature, compiler_misses_file)
"""The rules that `triage` tries first, so that nothing which it goes on to find can change their verdicts."""

LOG_RULES = (
    *DECISIVE_RULES,
    compiler_rejects_own_module,
    compiler_refuses,
    compiler_output_differs,
    unreadable_test,
    validation_layer_objects,
    device_lacks_support,
    harness_crashes,
    driver_crashes,
)


def apply_log_rules(failure: LoggedFailure) -> CellVerdict:
    """The verdict of the first of `LOG_RULES` that applies, or else what the matrix suggests."""
    return next(filter(None, (rule(failure) for rule in LOG_RULES)), None) or matrix.matrix_points(failure)
