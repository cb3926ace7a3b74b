"""The rules for a module in which no fault was found, which leaves the device."""

from shadertrial.records import Blame, Kind
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim
from shadertrial.triage.rules import matrix
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep


def descriptors_are_indexed_non_uniformly(failure: FailureEvidence) -> CellVerdict | None:
    """Non-uniform indexing takes a device feature, whose capability a compiler does not always declare."""
    features = failure.configuration.device_features
    if not (module := failure.spirv) or not failure.is_very_module or not features:
        return None
    if not (lacking := [each for each in failure.on_reference(module).indexing if each.feature not in features]):
        return None
    verdict = CellVerdict(Blame.TEST, Cause.MISSING_REQUIRES_FOR.about(lacking[0].feature), NextStep.RESTRICT_TEST)
    verdict = verdict.because(Evidence.NON_UNIFORM_INDEX.about(lacking[0]))
    return verdict.but(*failure.module_doubts, Doubt.OTHER_COMPILER_PASSES.when(failure.passing_with_other_compilers))


def device_fails_a_sound_module(failure: FailureEvidence) -> CellVerdict | None:
    """The module is valid, the reference device gets the expected answer cleanly, and the device does not."""
    if not (module := failure.spirv) or not (failure.is_very_module or _stand_in_will_do(failure)):
        return None
    soundness, result = failure.soundness(module), failure.on_reference(module)
    if soundness.error or not result.passes:
        return None
    if result.borderline:
        verdict = CellVerdict(Blame.UNKNOWN, Cause.PERHAPS_PERMITTED, NextStep.RUN_WITH_PLAIN_OPERANDS)
        verdict = verdict.because(Evidence.REFERENCE_PASSES.about(module), failure.reproducing_fault())
        return verdict.but(*failure.module_doubts, *Doubt.CAVEAT.for_each(result.caveats))
    faults = failure.explanations()
    cause = Cause.DRIVER_HAS_FAULT.about(faults[0]) if faults else matrix.driver_cause(failure)
    next_step = NextStep.FILE_DRIVER_BUG if failure.is_local else NextStep.RUN_ON_THAT_DEVICE
    symptom = failure.reproducing_fault() or Evidence.MESSAGE.when(failure.has_log)
    contrast = matrix.evidence(failure)[0] if len(failure.cells) > 1 else None
    verdict = CellVerdict(Blame.DRIVER, cause, next_step)
    return verdict.because(Evidence.MODULE_IS_SOUND.about(module), symptom, contrast).but(
        *failure.module_doubts,
        Doubt.DECLARES_WHAT_IS_LACKING.if_any(soundness.unused + soundness.dormant + soundness.needed),
        *Doubt.UNDEFINED_ELSEWHERE.for_each(result.undefined[:1]),
        *Doubt.CAVEAT.for_each(result.caveats if failure.is_wrong_value else result.limits),
        _doubt_about_symptom(failure),
    )


def _stand_in_will_do(failure: FailureEvidence) -> bool:
    """Another build's sound module may stand in for a log's, but does not clear a compiler that fails everywhere."""
    return not failure.is_local and matrix.matrix_points(failure).blame not in (Blame.COMPILER, Blame.TEST)


def _doubt_about_symptom(failure: FailureEvidence) -> Claim | None:
    if failure.result.instability:
        return Doubt.UNSTABLE.about(failure.result.instability)
    if len(failure.failing_vendors) > 1 and not failure.passing_on_other_devices:
        return Doubt.ALL_DRIVERS_FAIL
    if failure.kind is Kind.CRASH:
        in_other_library = failure.outcome.module and not failure.crash_site
        return Doubt.CRASH_UNPLACED.when(failure.was_killed or in_other_library)
    if failure.kind is Kind.DEVICE_ERROR:
        out_of_memory = "MEMORY" in failure.outcome.signature
        return Doubt.REFUSAL_PERMITTED.when(out_of_memory or not failure.is_about_modules)
    if failure.kind is Kind.TIMEOUT:
        return Doubt.SLOW_MACHINE
    return Doubt.SYMPTOM_UNKNOWN.unless(failure.is_wrong_value)
