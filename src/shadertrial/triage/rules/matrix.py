"""The last rule, which always applies: whom the pattern of passes and failures points at."""

from shadertrial.records import Blame, Kind, Step
from shadertrial.triage.facts import CellVerdict, Claim, Fact, facts
from shadertrial.triage.failure import LoggedFailure, build_of
from shadertrial.triage.log_statements import LogDoubt, LogEvidence
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep

_DRIVER_CAUSES = {
    Kind.CRASH: Cause.DRIVER_CRASHES,
    Kind.TIMEOUT: Cause.DRIVER_HANGS,
    Kind.WRONG_VALUE: Cause.DRIVER_MISCOMPUTES,
    Kind.DEVICE_ERROR: Cause.DRIVER_REFUSES,
}


def matrix_points(failure: LoggedFailure) -> CellVerdict:
    blame, cause = _suspect(failure)
    verdict = CellVerdict(blame, cause, look_closer(failure) if failure.passing else NextStep.RUN_ELSEWHERE)
    return verdict.because(*evidence(failure)).but(Doubt.ONLY_A_PATTERN if failure.has_log else Doubt.ONLY_STATUSES)


def _suspect(failure: LoggedFailure) -> tuple[Blame, Claim]:
    build = build_of(failure.configuration)
    failing_families = {cell.run.configuration.compiler for cell in failure.failing_alike}
    if failure.outcome.step is Step.OTHER:
        return Blame.UNKNOWN, Cause.OWN_COMMAND_FAILS
    if _one_compiler_fails_everywhere(failure):
        another_passes = any(build_of(cell.run.configuration) != build for cell in failure.passing)
        cause = Cause.ONLY_COMPILER_ANYWHERE if another_passes else Cause.COMPILER_FAILS_EVERYWHERE
        return Blame.COMPILER, cause
    if _fails_on_unrelated_drivers(failure) and len(failing_families) > 1:
        return Blame.TEST, Cause.FAILS_EVERYWHERE
    follows_the_device = failure.passing_on_other_devices or (failure.alike_with_other_compilers and failure.passing)
    if follows_the_device:
        return Blame.DRIVER, driver_cause(failure)
    if failure.passing_with_other_compilers:
        return Blame.COMPILER, Cause.ONLY_COMPILER_HERE
    if failure.kind is Kind.CRASH and failure.on_device:
        return Blame.DRIVER, driver_cause(failure)
    return Blame.UNKNOWN, Cause.UNDECIDED


def _one_compiler_fails_everywhere(failure: LoggedFailure) -> bool:
    builds = {build_of(cell.run.configuration) for cell in failure.failing_alike}
    return len(builds) == 1 and _fails_on_unrelated_drivers(failure)


def _fails_on_unrelated_drivers(failure: LoggedFailure) -> bool:
    """Where other devices pass, two vendors often have a bug each, so it takes three to rule out a coincidence."""
    return len(failure.failing_vendors) >= (3 if failure.passing_on_other_devices else 2)


def driver_cause(failure: LoggedFailure) -> Claim:
    if failure.crash_site:
        return Cause.CRASH_IN_LIBRARY.about(failure.crash_site)
    return _DRIVER_CAUSES.get(failure.kind, Cause.DRIVER_FAILS)


def evidence(failure: LoggedFailure) -> tuple[Fact, ...]:
    contrasts = (
        Evidence.FAILS_ON.when(len(failure.failing_vendors) > 1, failure.failing_vendors),
        Evidence.OTHER_COMPILER_FAILS.if_any(failure.alike_with_other_compilers),
        Evidence.SAME_COMPILER_PASSES.if_any(failure.passing_on_other_devices),
        Evidence.OTHER_COMPILER_PASSES.if_any(failure.passing_with_other_compilers),
    )
    others_ran = any(cell.result.status.failed is not None for cell in failure.cells if cell is not failure.cell)
    no_pass = Evidence.PASSES_NOWHERE if others_ran else LogEvidence.NOTHING_ELSE_RAN
    return facts(contrasts) or facts([Evidence.PASSES_ON.if_any(failure.passing) or no_pass])


def with_rival(verdict: CellVerdict, failure: LoggedFailure) -> CellVerdict:
    """Other drivers may get by with a faulty module, so only another compiler that fails alike clears this one."""
    others = {cell.run.configuration.compiler for cell in failure.alike_with_other_compilers}
    is_cleared = bool(others - {failure.configuration.compiler})
    return verdict.but(LogDoubt.COMPILER_IS_RIVAL.when(verdict.blame is Blame.DRIVER and not is_cleared))


def look_closer(failure: LoggedFailure) -> NextStep:
    return NextStep.TRIAGE if failure.result.path else NextStep.TRIAGE_WITH_SUITE
