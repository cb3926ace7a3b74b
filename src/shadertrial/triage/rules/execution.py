"""The rules that find the fault in the module or its source, by running it on the reference device."""

import re
from collections.abc import Sequence

from shadertrial.records import Blame, Kind
from shadertrial.routes.route import CompiledShader
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Fact
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep

_DEFINED_BY_HLSL = ("oversized-shift",)
"""HLSL masks the count of a shift, so a compiler has to."""
_UNINITIALISED = "undefined-value"
_SCHEDULING = ("wave-size", "wave-layout", "atomic-order")
_IEEE = (r"[-/]Gis\b", "SignedZeroInfNanPreserve")
_STRICTNESS = {
    "nan-or-infinity": _IEEE,
    "signed-zero": _IEEE,
    "fused-intermediate": (r"[-/]Gis\b|\bprecise\b", ""),
    "denormal": (r"[-/]denorm[ =]+preserve", "DenormPreserve"),
}
"""For each choice that Vulkan leaves open, how a test asks for the strict behaviour and how a module does."""
_LOW_PRECISION = re.compile(r"\bmin1[026]")


def undefined_behaviour_reaches_a_checked_value(failure: FailureEvidence) -> CellVerdict | None:
    """The test is at fault if its source has the undefined behaviour, and otherwise the compiler."""
    if not (module := failure.spirv) or failure.kind in (Kind.DEVICE_ERROR, Kind.VALIDATION, Kind.BAD_TEST):
        return None
    result = failure.on_reference(module)
    if not result.undefined or (found := result.undefined[0]).explains is False:
        return None
    sharing = [each for each in failure.witnesses if found.rule in _undefined_rules(failure, each)]
    clean = [each for each in failure.witnesses if each not in sharing and failure.is_right(each)]
    passes_despite_it = any(failure.on_reference(each).passes for each in sharing)
    if passes_despite_it and not (found.explains or result.passes or clean):
        return None
    fails_without_it = not sharing and not clean and result.reproduces and _failing_witnesses(failure)
    if fails_without_it:
        return None
    is_cause = failure.is_wrong_value and (found.explains or (not result.passes and result.agrees is not False))
    doubts = *failure.module_doubts, Doubt.NOT_SHOWN_TO_BE_CAUSE.unless(is_cause)
    in_source = failure.independent(sharing)
    if not _compiler_brought_it(failure, found.rule, clean, in_source):
        return _source_is_undefined(failure, module, in_source, doubts)
    if not failure.speaks_for_compiler:
        return None
    cause = Cause.UNDEFINED_BY_COMPILER.about(module, found.rule)
    verdict = CellVerdict(Blame.COMPILER, cause, NextStep.FILE_COMPILER_BUG).because(Evidence.UNDEFINED.about(found))
    if not clean:
        return verdict.because(Evidence.DEFINED_BY_HLSL).but(*doubts)
    return verdict.because(Evidence.WITNESS_IS_DEFINED.about(clean[0])).but(
        *doubts,
        Doubt.FOLDED_IN_WITNESS.unless(_has_sibling(failure, clean) or any(map(failure.unoptimised, clean))),
        Doubt.SOURCE_VARIES.when(failure.source_varies_for(clean[0].family)),
    )


def _compiler_brought_it(
    failure: FailureEvidence, rule: str, clean: Sequence[CompiledShader], in_source: Sequence[CompiledShader]
) -> bool:
    # An optimiser may give an uninitialised variable any value, and that may be the expected one.
    may_be_folded = rule == _UNINITIALISED and not any(map(failure.unoptimised, clean))
    others_are_clean = bool(clean) and not in_source and not may_be_folded
    return rule in _DEFINED_BY_HLSL or _has_sibling(failure, clean) or others_are_clean


def _source_is_undefined(
    failure: FailureEvidence, module: CompiledShader, witnesses: Sequence[CompiledShader], doubts: Sequence[Fact | None]
) -> CellVerdict:
    undefined = failure.on_reference(module).undefined
    found, is_misbound = undefined[0], any(each.rule == "descriptor-mismatch" for each in undefined)
    says_non_uniform = found.rule == "divergent-operand" and "NonUniformResourceIndex" in failure.text
    blame = Blame.UNKNOWN if is_misbound and not witnesses else Blame.TEST
    next_step = NextStep.FIX_TEST if witnesses else NextStep.TRIAGE_WITH_SECOND_COMPILER
    verdict = CellVerdict(blame, Cause.UNDEFINED_IN_SOURCE.about(found.rule), next_step)
    return verdict.because(Evidence.UNDEFINED.about(found), *Evidence.WITNESS_IS_UNDEFINED.for_each(witnesses[:1])).but(
        *doubts,
        Doubt.CAVEAT.if_any(found.excuse),
        Doubt.UNDEFINED_UNWITNESSED.unless(witnesses),
        Doubt.SOURCE_SAYS_NON_UNIFORM.when(says_non_uniform),
    )


def vulkan_permits_the_values(failure: FailureEvidence) -> CellVerdict | None:
    """The device's values come from a choice that Vulkan leaves open, or lie within its accuracy."""
    if not (module := failure.spirv) or not failure.is_wrong_value:
        return None
    result = failure.on_reference(module)
    if not (permitted := result.permitted):
        return None
    better = [] if result.passes else [*filter(failure.is_right, failure.witnesses)]
    if better and (permitted.rules[0] in _SCHEDULING or _has_sibling(failure, better)):
        return None
    evidence = Evidence.OBSERVATION.for_each(permitted.evidence)
    doubts = *failure.module_doubts, *Doubt.CAVEAT.for_each(permitted.doubts)
    ignored = [rule for rule in permitted.rules if _strictness_is_ignored(failure, module, rule)]
    if len(ignored) == len(permitted.rules) and failure.speaks_for_compiler:
        verdict = CellVerdict(Blame.COMPILER, Cause.STRICTNESS_IGNORED.about(ignored), NextStep.FILE_COMPILER_BUG)
        return verdict.because(*evidence, Evidence.STRICT_MODE_MISSING.about(module)).but(*doubts)
    cause = Cause.TOO_STRICT if permitted.rules == ("accuracy",) else Cause.LEFT_OPEN.about(permitted.rules)
    siblings = [
        cell for cell in failure.passing_with_other_compilers if cell.run.configuration.compiler == module.family
    ]
    verdict = CellVerdict(Blame.TEST, cause, NextStep.REMEDY.about(permitted.remedy))
    return verdict.because(*evidence).but(
        *doubts,
        Doubt.STRICTNESS_IGNORED.when(ignored),
        Doubt.PRECISION_RELAXED.when(result.relaxed and not _LOW_PRECISION.search(failure.text)),
        Doubt.OTHER_BUILD_PASSES.if_any(siblings),
        *Doubt.WITNESS_DOES_BETTER.for_each(better[:1]),
    )


def module_is_miscompiled(failure: FailureEvidence) -> CellVerdict | None:
    """The reference device gets a wrong answer from this compiler's module, and the right one from another module."""
    if not (module := failure.spirv) or not failure.speaks_for_compiler or not _fails_on_reference(failure, module):
        return None
    unoptimised = failure.unoptimised(module)
    candidates = filter(None, (*failure.witnesses, unoptimised))
    passing = [each for each in candidates if failure.on_reference(each).passes and not failure.soundness(each).error]
    if not passing:
        return None
    witness = next(filter(failure.is_right, passing), passing[0])
    wrong = _reference_fails(failure, module)
    if _UNINITIALISED in _undefined_rules(failure, witness) and failure.independent([witness]):
        verdict = CellVerdict(Blame.TEST, Cause.UNDEFINED_IN_SOURCE.about(_UNINITIALISED), NextStep.LINT)
        verdict = verdict.because(Evidence.WITNESS_READS_UNSET.about(witness), wrong)
        return verdict.but(*failure.module_doubts, Doubt.FOLDED_IN_MODULE)
    contrast = Evidence.UNOPTIMISED_PASSES if witness is unoptimised else Evidence.WITNESS_PASSES
    verdict = CellVerdict(Blame.COMPILER, _miscompiled(failure, module), NextStep.FILE_COMPILER_BUG)
    verdict = verdict.because(contrast.about(wrong, witness), Evidence.REPAIR.if_any(failure.repair()))
    return verdict.but(*failure.module_doubts, *_doubts_about_miscompile(failure, module, witness))


def _doubts_about_miscompile(
    failure: FailureEvidence, module: CompiledShader, witness: CompiledShader
) -> list[Claim | None]:
    """Why both modules might be right. What an optimiser folded away in one may still be seen in the other."""
    own, other = failure.on_reference(module), failure.on_reference(witness, against_device=True)
    unoptimised = failure.unoptimised(module)
    folded = {each.rule for each in failure.on_reference(unoptimised).undefined} if unoptimised else set()
    return [
        Doubt.OTHER_ELEMENTS.when(own.agrees is False),
        *Doubt.CAVEAT.for_each(own.caveats if own.agrees else ()),
        Doubt.SOURCE_MAY_BE_UNDEFINED.if_any(sorted(_undefined_rules(failure, witness) | folded)),
        Doubt.REORDERED.when(other.borderline and not own.borderline),
        Doubt.CAVEAT.if_any(own.overflow or other.overflow),
        Doubt.SOURCE_VARIES.when(failure.source_varies_for(witness.family)),
        Doubt.HLSL_VERSION.when(_depends_on_hlsl_version(failure, module, witness)),
    ]


def no_module_passes(failure: FailureEvidence) -> CellVerdict | None:
    """The reference device fails as the device does, which clears the driver, and no compiler does better."""
    if not (module := failure.spirv) or not _fails_on_reference(failure, module):
        return None
    result = failure.on_reference(module)
    if result.agrees is False or not (failure.speaks_for_compiler or result.reproduces):
        return None
    failing = _failing_witnesses(failure)
    if failure.passing or (not failing and failure.repair()):
        verdict = CellVerdict(Blame.COMPILER, _miscompiled(failure, module), NextStep.CHECK_EXPECTED)
    elif failing:
        verdict = CellVerdict(Blame.TEST, Cause.NO_MODULE_PASSES, NextStep.CHECK_EXPECTED)
    else:
        verdict = CellVerdict(Blame.UNKNOWN, Cause.NOT_THE_DRIVER, NextStep.CHECK_EXPECTED)
    verdict = verdict.because(_reference_fails(failure, module), *Evidence.WITNESS_FAILS.for_each(failing[:1]))
    verdict = verdict.because(Evidence.REPAIR.if_any(failure.repair()), Evidence.PASSES_ON.if_any(failure.passing))
    return verdict.but(*failure.module_doubts, Doubt.NO_WITNESS_PASSES)


def _fails_on_reference(failure: FailureEvidence, module: CompiledShader) -> bool:
    """A stand-in's wrong values do not count if they are not the log's, and other devices pass with its compiler."""
    result = failure.on_reference(module)
    is_relevant = failure.is_very_module or result.reproduces or not failure.passing_on_other_devices
    may_be_wrong_value = failure.is_wrong_value or not failure.has_log
    return is_relevant and may_be_wrong_value and not result.obstacle and not result.passes


def _failing_witnesses(failure: FailureEvidence) -> list[CompiledShader]:
    """The modules of other compilers that get wrong values on the reference device."""
    results = ((each, failure.on_reference(each)) for each in failure.independent(failure.witnesses))
    return [each for each, result in results if not result.obstacle and not result.passes]


def _reference_fails(failure: FailureEvidence, module: CompiledShader) -> Fact:
    same_values = failure.on_reference(module).reproduces
    return (Evidence.REFERENCE_REPRODUCES if same_values else Evidence.REFERENCE_FAILS).about(module)


def _miscompiled(failure: FailureEvidence, module: CompiledShader) -> Fact:
    if failure.repair():
        return Cause.MISCOMPILED_WITH_REPAIR.about(module, failure.repair())
    return Cause.MISCOMPILED.about(module)


def _has_sibling(failure: FailureEvidence, modules: Sequence[CompiledShader]) -> bool:
    """Whether another build of the failing compiler made one of these. It is the best witness: little else differs."""
    return len(failure.independent(modules)) < len(modules)


def _undefined_rules(failure: FailureEvidence, witness: CompiledShader) -> set[str]:
    """The kinds of undefined behaviour in a module or in its unoptimised form, where none is folded away."""
    modules = filter(None, (witness, failure.unoptimised(witness)))
    return {each.rule for module in modules for each in failure.on_reference(module).undefined}


def _depends_on_hlsl_version(failure: FailureEvidence, module: CompiledShader, witness: CompiledShader) -> bool:
    """Clang types a bare literal as HLSL 202x does. Before that version DXC keeps 64 bits of it, and both are right."""
    dxc = module if module.family == "DXC" else witness
    if module.family == witness.family or not dxc.route:
        return False
    newer = failure.builds.shader(dxc.route.with_arguments("-HV", "202x"), dxc.offload.line)
    if not newer or (result := failure.on_reference(newer)).obstacle:
        return False
    return result.passes != failure.on_reference(dxc).passes


def _strictness_is_ignored(failure: FailureEvidence, module: CompiledShader, rule: str) -> bool:
    if rule not in _STRICTNESS:
        return False
    request, mode = _STRICTNESS[rule]
    subject = failure.builds.subject
    code = [re.sub(r"//.*", "", part.text) for part in subject.parts if part.name.endswith(".hlsl")]
    is_requested = re.search(request, "\n".join([*code, *(each.text for each in subject.directives.script)]))
    return bool(is_requested) and mode not in failure.on_reference(module).modes
