"""The rules that hold a module against the specification, the device and the pipeline, without running it."""

import re
from collections.abc import Sequence

from shadertrial.lint.errors import errors_in
from shadertrial.lint.model import MISSING_REQUIRES, STRIDE, Defect
from shadertrial.lint.needs import needs
from shadertrial.records import Api, Blame, Kind, ModuleFormat
from shadertrial.repairs.declarations import Slot, declarations
from shadertrial.routes.differences import LAYOUT, numbers_resources_otherwise
from shadertrial.routes.route import CompiledShader, Route
from shadertrial.shaders.reflection import ShaderResource, reflect
from shadertrial.symptoms.signatures import generalize
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Fact, Proof
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep

_LAYOUT_FLAG = re.compile(r"-fvk-use-(?:dx|scalar)-layout")
_TYPE_FEATURES = {"Float16": "Half", "Float64": "Double", "Int8": "Int8", "Int16": "Int16", "Int64": "Int64"}
"""The lit feature for each SPIR-V capability that stands for a type."""
_PLAIN_IN_SOURCE = {STRIDE, MISSING_REQUIRES}
"""The lint rules whose facts the language fixes, so that no second compiler is needed to believe them."""


def module_is_invalid(failure: FailureEvidence) -> CellVerdict | None:
    if not (module := failure.spirv) or not _module_is_suspect(failure):
        return None
    soundness = failure.soundness(module)
    if not soundness.error or _values_are_permitted(failure, module) or _is_wrong_regardless(failure, module):
        return None
    if features := " and ".join(soundness.valid_with):
        cause = Cause.INVALID_WITHOUT.about(features)
        rejection = Evidence.INVALID_WITHOUT.about(module, soundness.error, features)
    else:
        cause = Cause.INVALID_MODULE.about(generalize(soundness.error))
        rejection = Evidence.INVALID.about(module, soundness.error)
    asks_for_layout = any("Layout" in name for name in soundness.valid_with) and _LAYOUT_FLAG.search(failure.text)
    unnoticed = Evidence.OTHERS_DO_NOT_NOTICE.when(failure.passing_on_other_devices)
    verdict = CellVerdict(Blame.TEST if asks_for_layout else Blame.COMPILER, cause, NextStep.FILE_COMPILER_BUG).proves(
        Proof.INVALID_MODULE
    )
    return verdict.because(rejection, failure.reproducing_fault(), unnoticed).but(
        *_doubts_about_flaw(failure),
        Doubt.SLOW_MACHINE.when(failure.kind is Kind.TIMEOUT),
        Doubt.LAYOUT_ASKED_FOR.when(asks_for_layout),
        Doubt.INLINE_SPIRV_INVALID.when(failure.has_inline_spirv),
    )


def module_declares_unused_capability(failure: FailureEvidence) -> CellVerdict | None:
    """An unused capability can explain a refusal or a crash. A device that ran the module has ignored it."""
    refused, crashed = failure.kind in (Kind.DEVICE_ERROR, Kind.VALIDATION), failure.kind is Kind.CRASH
    if not (module := failure.spirv) or not _module_is_suspect(failure) or not (refused or crashed):
        return None
    soundness = failure.soundness(module)
    capabilities = soundness.unused or (soundness.risky if refused else ())
    if not capabilities or soundness.needed:
        return None
    cause = Cause.UNUSED_CAPABILITY if soundness.unused else Cause.RISKY_CAPABILITY
    lack = Evidence.DEVICE_LACKS_IT if soundness.unused else Evidence.DEVICE_MAY_LACK_IT
    verdict = CellVerdict(Blame.COMPILER, cause.about(capabilities), NextStep.UPGRADE_OR_FILE).proves(
        Proof.INVALID_MODULE
    )
    return verdict.because(Evidence.DECLARES_UNUSED.about(module, capabilities), lack).but(
        *_doubts_about_flaw(failure),
        Doubt.CRASH_UNRELATED.when(crashed and not failure.passing_with_other_compilers),
        Doubt.INLINE_SPIRV_DECLARES.when(failure.has_inline_spirv),
    )


def pipeline_disagrees_with_shader(failure: FailureEvidence) -> CellVerdict | None:
    """The pipeline is what is wrong, unless another compiler's module fits it."""
    if not (module := failure.module) or not (defects := pipeline_defects(failure)):
        return None
    rules = {each.rule for each in defects}
    fitting = [each for each in failure.witnesses if rules.isdisjoint(error.rule for error in failure.errors(each))]
    fitting = [each for each in fitting if not numbers_resources_otherwise(failure.builds, module, each)]
    if not fitting:
        return _pipeline_is_wrong(failure, module, defects)
    if not failure.speaks_for_compiler:
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.WRONG_INTERFACE.about(defects[0]), NextStep.FILE_COMPILER_BUG).proves(
        Proof.INDEPENDENT_ROUTE
    )
    evidence = Evidence.DEFECT_WITH_MODULE.about(defects[0], module), Evidence.WITNESS_FITS.about(fitting[0])
    return verdict.because(*evidence).but(*_doubts_about_flaw(failure))


def _pipeline_is_wrong(failure: FailureEvidence, module: CompiledShader, defects: Sequence[Defect]) -> CellVerdict:
    rules, api = {each.rule for each in defects}, failure.api
    cause = Cause.MISSING_REQUIRES if rules == {MISSING_REQUIRES} else Cause.WRONG_PIPELINE.about(defects[0])
    surely_ran = failure.has_log or any(cell.run.configuration.api == api for cell in failure.passing)
    on_other_apis = [
        each for each in failure.failing_alike if each.result.outcome and each.run.configuration.api != api
    ]
    matters_only_here = STRIDE in rules and all(each.apis == {api} for each in defects)
    verdict = CellVerdict(Blame.TEST, cause, NextStep.FIX_WITH_LINT).proves(Proof.BROKEN_REQUIREMENT)
    return verdict.because(*Evidence.DEFECT.for_each(defects), Evidence.API_DEPENDS_ON_IT).but(
        *failure.file_doubts,
        Doubt.ONE_MODULE_SHOWS_IT.unless(_is_corroborated(failure, module, rules), module),
        Doubt.MAY_NOT_HAVE_RUN.unless(surely_ran),
        Doubt.OTHER_API_FAILS.when(on_other_apis and matters_only_here, on_other_apis),
    )


def device_lacks_what_pipeline_uses(failure: FailureEvidence) -> CellVerdict | None:
    """The back end noticed, as it ran the test, that the device lacks a stage, a format or a size."""
    if not (lacking := [each.message for each in failure.result.findings if each.rule == "missing-feature"]):
        return None
    verdict = CellVerdict(Blame.TEST, Cause.DEVICE_LACKS.about(generalize(lacking[0])), NextStep.RESTRICT_TEST).proves(
        Proof.BROKEN_REQUIREMENT
    )
    verdict = verdict.because(*Evidence.OBSERVATION.for_each(lacking))
    return verdict.but(Doubt.OTHER_COMPILER_PASSES.when(failure.passing_with_other_compilers))


def module_needs_what_device_lacks(failure: FailureEvidence) -> CellVerdict | None:
    """The test is at fault if its source calls for the capability, and the compiler if another does without it."""
    if not (module := failure.spirv) or not failure.is_very_module or not (needed := failure.soundness(module).needed):
        return None
    if _reference_explains_values(failure, module) or not _module_is_suspect(failure):
        return None
    lack = Evidence.USES_WHAT_IS_LACKING.about(module, needed)
    types = {_TYPE_FEATURES[name] for name in needed if name in _TYPE_FEATURES}
    in_source = any(need.feature in types for need in needs([*map(reflect, module.offload.modules)], failure.text))
    if not in_source and (frugal := [each for each in failure.witnesses if failure.soundness(each).usable]):
        if _is_wrong_regardless(failure, module):
            return None
        verdict = CellVerdict(
            Blame.COMPILER, Cause.NEEDLESS_CAPABILITY.about(needed), NextStep.FILE_COMPILER_BUG
        ).proves(Proof.INDEPENDENT_ROUTE)
        return verdict.because(lack, Evidence.WITNESS_DOES_WITHOUT.about(frugal[0])).but(
            *_doubts_about_flaw(failure),
            Doubt.WITNESS_MAY_NEED_IT.unless(types or failure.passing_with_other_compilers),
        )
    alike = (each for each in failure.independent_witnesses if {*needed} & {*failure.soundness(each).needed})
    witness = Evidence.SOURCE_HAS_TYPE if in_source else Evidence.WITNESS_USES_IT.if_any(next(alike, None))
    verdict = CellVerdict(Blame.TEST, Cause.MISSING_REQUIRES_FOR.about(needed), NextStep.RESTRICT_TEST).proves(
        Proof.BROKEN_REQUIREMENT
    )
    return verdict.because(lack, witness).but(*failure.module_doubts, Doubt.NEED_UNWITNESSED.unless(witness))


def compiler_leaves_no_module(failure: FailureEvidence) -> CellVerdict | None:
    """The offloader could not read its input, and the pipeline is not what is wrong with it."""
    if failure.kind is not Kind.BAD_TEST or not failure.is_local or failure.result.modules or not failure.pipeline:
        return None
    verdict = CellVerdict(Blame.COMPILER, Cause.NO_MODULE, NextStep.RUN_KEEPING_FILES)
    return verdict.because(Evidence.MESSAGE, Evidence.WITNESSES_LEAVE_MODULES).but(Doubt.TEST_REMOVED_FILE)


def pipeline_defects(failure: FailureEvidence) -> list[Defect]:
    """Lint's errors that can explain the failure. A missing REQUIRES can only if the feature is known to be missing."""
    configuration = failure.configuration

    def can_explain(defect: Defect) -> bool:
        is_missing = configuration.features_complete and defect.missing_feature not in configuration.features
        return defect.rule != MISSING_REQUIRES or is_missing

    return [*filter(can_explain, failure.errors(failure.module))] if failure.module else []


def _module_is_suspect(failure: FailureEvidence) -> bool:
    unreadable = failure.kind is Kind.BAD_TEST and not failure.pipeline
    return failure.speaks_for_compiler and failure.is_about_modules and not unreadable


def _values_are_permitted(failure: FailureEvidence, module: CompiledShader) -> bool:
    return failure.is_wrong_value and (result := failure.on_reference(module)).passes and bool(result.permitted)


def _reference_explains_values(failure: FailureEvidence, module: CompiledShader) -> bool:
    return failure.is_wrong_value and bool((result := failure.on_reference(module)).reproduces or result.permitted)


def _is_wrong_regardless(failure: FailureEvidence, module: CompiledShader) -> bool:
    """Whether the values would be wrong on a device that minds no flaw of the module, and with any other compiler."""
    if not failure.is_wrong_value or (result := failure.on_reference(module)).obstacle:
        return False
    if result.passes and not any(each.explains for each in result.undefined):
        return False
    return not any(other.passes and not other.undefined for other in map(failure.on_reference, failure.witnesses))


def _is_corroborated(failure: FailureEvidence, module: CompiledShader, rules: set[str]) -> bool:
    """Whether the language, another compiler or the same compiler's other back end bears these lint rules out."""
    if module.family == "DXC" and not failure.spirv:
        # DXC's DXIL is what defines a shader's interface, where nothing contradicts it.
        return _has_declared_registers(failure, module) and not (STRIDE in rules and _disputes_stride(failure, module))
    on_other_api = any(
        each.rule in rules and each.apis - {failure.api, Api.METAL} for each in errors_in(failure.builds)
    )
    return bool(rules & _PLAIN_IN_SOURCE or failure.independent_witnesses or on_other_api)


def _has_declared_registers(failure: FailureEvidence, module: CompiledShader) -> bool:
    """Whether each resource of a DXIL module is where the source's `register` puts it."""
    declared = {(each.name, each.register) for each in declarations(failure.builds.subject.code) if each.register}
    names = {name for name, _ in declared}
    return all(
        (each.name, Slot(each.slot, each.space)) in declared for each in _resources(module) if each.name in names
    )


def _disputes_stride(failure: FailureEvidence, module: CompiledShader) -> bool:
    """Whether DXC's SPIR-V, packed for Direct3D, has a stride of the pipeline's where the DXIL has another."""
    dxc = (Route(each, ModuleFormat.SPIRV) for each in failure.dxc)
    shaders = (failure.builds.shader(each.with_arguments(*LAYOUT.flag), module.offload.line) for each in dxc)
    if not failure.pipeline or not (spirv := next(filter(None, shaders), None)):
        return False
    own = {each.name: each.stride for each in _resources(module)}
    given = {each.stride for each in failure.pipeline.buffers if each.stride}
    return any(each.stride in given and own.get(each.name, each.stride) != each.stride for each in _resources(spirv))


def _resources(shader: CompiledShader) -> list[ShaderResource]:
    return [each for data in shader.offload.modules for each in reflect(data).resources]


def _doubts_about_flaw(failure: FailureEvidence) -> tuple[Fact | None, ...]:
    """A flaw is in doubt if the module is a stand-in, or if the device fails in the same way on a sound module."""
    sound = {each.family for each in failure.witnesses if not failure.spirv or failure.soundness(each).usable}
    alike = [
        cell
        for cell in failure.alike_with_other_compilers
        if cell.run.configuration.compiler in sound - {failure.configuration.compiler}
        and cell.result.outcome
        and cell.result.outcome.mismatches == failure.outcome.mismatches
    ]
    return *failure.module_doubts, Doubt.SOUND_MODULE_FAILS.if_any(alike)
