"""The rules for a module in which no fault was found, which leaves the device."""

from shadertrial.records import Api, Blame, Kind
from shadertrial.routes.replay.records import ReferenceResult
from shadertrial.routes.route import NO_VALIDATION, CompiledShader
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Proof
from shadertrial.triage.rules import matrix
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep
from shadertrial.triage.value_statements import ValueCause, ValueDoubt, ValueEvidence, doubts_from


def descriptors_are_indexed_non_uniformly(failure: FailureEvidence) -> CellVerdict | None:
    """Non-uniform indexing takes a device feature, whose capability a compiler does not always declare."""
    features = failure.configuration.device_features
    if not (module := failure.spirv) or not failure.is_very_module or not features:
        return None
    if not (lacking := [each for each in failure.on_reference(module).indexing if each.feature not in features]):
        return None
    verdict = CellVerdict(Blame.TEST, Cause.MISSING_REQUIRES_FOR.about(lacking[0].feature), NextStep.RESTRICT_TEST)
    verdict = verdict.proves(Proof.BROKEN_REQUIREMENT).because(Evidence.NON_UNIFORM_INDEX.about(lacking[0]))
    return verdict.but(*failure.module_doubts, Doubt.OTHER_COMPILER_PASSES.when(failure.passing_with_other_compilers))


def device_fails_a_sound_module(failure: FailureEvidence) -> CellVerdict | None:
    """The module is valid and passes on the reference device, and no conforming device may do what this one did."""
    if not (module := failure.module) or not (failure.is_very_module or _stand_in_will_do(failure)):
        return None
    soundness, result = failure.soundness(module), failure.on_reference(module)
    if soundness.error or result.obstacle:
        return None
    outside = sorted((each for each in result.elements if each.is_devices_fault), key=lambda each: each.on_waves)
    if not outside and not all(each.is_right for each in result.elements):
        return None
    if failure.is_wrong_value and not outside:
        return _perhaps_permitted(failure, module, result)
    faults = failure.explanations()
    cause = Cause.DRIVER_HAS_FAULT.about(faults[0]) if faults else matrix.driver_cause(failure)
    next_step = NextStep.FILE_DRIVER_BUG if failure.is_local else NextStep.RUN_ON_THAT_DEVICE
    symptom = failure.reproducing_fault() or Evidence.MESSAGE.when(failure.has_log)
    contrast = matrix.evidence(failure)[0] if len(failure.cells) > 1 else None
    sound = ValueEvidence.MODULE_IS_SOUND if result.passes else ValueEvidence.MODULE_PERMITS
    verdict = CellVerdict(Blame.DRIVER, cause, next_step).because(sound.about(module), symptom)
    verdict = verdict.but(
        *failure.module_doubts,
        Doubt.DECLARES_WHAT_IS_LACKING.if_any(soundness.unused + soundness.dormant + soundness.needed),
        ValueDoubt.DXIL_UNVALIDATED.unless(failure.spirv or _is_validated(failure, module)),
        ValueDoubt.CONVERTER.when(failure.api is Api.METAL),
        _doubt_about_symptom(failure),
    )
    if not failure.is_wrong_value:
        needs = ValueDoubt.DXIL_NEEDS_UNKNOWN.unless(failure.spirv)
        return verdict.because(contrast).but(*doubts_from(*result.limits), needs).proves(Proof.SOUND_MODULE_REFUSED)
    element = outside[0]
    bounds = (ValueEvidence.BOUNDED if element.freedoms else ValueEvidence.EXACT).unless(element.on_waves, element)
    verdict = verdict.because(bounds, contrast).proves(Proof.OUTSIDE_BOUNDS)
    return verdict.but(*doubts_from(*result.caveats), ValueDoubt.ANY_WAVES.when(element.on_waves))


def _perhaps_permitted(failure: FailureEvidence, module: CompiledShader, result: ReferenceResult) -> CellVerdict:
    left_open = [
        ValueDoubt.LEFT_OPEN.about(each, each.freedoms[0]) for each in result.elements if each.is_open and each.freedoms
    ]
    verdict = CellVerdict(Blame.UNKNOWN, ValueCause.PERHAPS_PERMITTED, NextStep.RUN_WITH_PLAIN_OPERANDS)
    verdict = verdict.because(ValueEvidence.REFERENCE_PASSES.about(module), failure.reproducing_fault())
    return verdict.but(*failure.module_doubts, left_open[0] if left_open else ValueDoubt.NEAR_BOUND)


def _is_validated(failure: FailureEvidence, module: CompiledShader) -> bool:
    """DXC validates its DXIL unless it is told not to. A validator also signs a container, after its magic number."""
    is_signed = all(any(each[4:20]) for each in module.offload.modules)
    return (module.family == "DXC" or is_signed) and NO_VALIDATION not in failure.text


def _stand_in_will_do(failure: FailureEvidence) -> bool:
    """Another build's sound module may stand in for a log's, but does not clear a compiler that fails everywhere."""
    return not failure.is_local and matrix.matrix_points(failure).blame not in (Blame.COMPILER, Blame.TEST)


def _doubt_about_symptom(failure: FailureEvidence) -> Claim | None:
    if failure.result.instability:
        return Doubt.UNSTABLE.about(failure.result.instability)
    if len(failure.failing_vendors) > 1 and not failure.passing_on_other_devices:
        return Doubt.ALL_DRIVERS_FAIL
    if failure.kind is Kind.CRASH:
        return Doubt.CRASH_UNPLACED.when(failure.was_killed or not failure.crash_site)
    if failure.kind is Kind.DEVICE_ERROR:
        out_of_memory = "MEMORY" in failure.outcome.signature
        return Doubt.REFUSAL_PERMITTED.when(out_of_memory or not failure.is_about_modules)
    if failure.kind is Kind.TIMEOUT:
        return Doubt.SLOW_MACHINE
    return Doubt.SYMPTOM_UNKNOWN.unless(failure.is_wrong_value)
