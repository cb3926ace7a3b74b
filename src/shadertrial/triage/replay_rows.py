"""The rows of the table that rest on what the reference device makes of the module."""

import re
from collections.abc import Sequence

from shadertrial.records import Blame, Kind
from shadertrial.routes.replay.records import PermittedBehaviour, ReferenceResult
from shadertrial.routes.route import UNOPTIMIZED, CompiledShader
from shadertrial.symptoms.exit_codes import FROM_OUTSIDE
from shadertrial.triage import log_rows
from shadertrial.triage.case import Case
from shadertrial.triage.log_rows import FILE_COMPILER_BUG, FILE_DRIVER_BUG
from shadertrial.triage.module_rows import independent, injected
from shadertrial.triage.ruling import Ruling, doubts
from shadertrial.triage.sighting import names, vendor_of

_LANGUAGE_OF_CLANG = ("-HV", "202x")
_DEFINED_BY_HLSL = ("oversized-shift",)
"""HLSL masks the count of a shift, so a compiler has to."""
_UNINITIALISED = "undefined-value"
_SCHEDULING = ("wave-size", "wave-layout", "atomic-order")
# For each choice, how a test asks for the strict behaviour and how a module does.
_IEEE = (r"[-/]Gis\b", "SignedZeroInfNanPreserve")
_STRICTNESS = {
    "nan-or-infinity": _IEEE,
    "signed-zero": _IEEE,
    "fused-intermediate": (r"[-/]Gis\b|\bprecise\b", ""),
    "denormal": (r"[-/]denorm[ =]+preserve", "DenormPreserve"),
}
_LOW_PRECISION = re.compile(r"\bmin1[026]")


def undefined_behaviour_reaches_a_checked_value(case: Case) -> Ruling | None:
    """The test's fault if the source has it, and otherwise the compiler's."""
    if not case.spirv or case.outcome.kind in (Kind.DEVICE_ERROR, Kind.VALIDATION, Kind.BAD_TEST):
        return None
    study = case.study(case.spirv)
    if not study.undefined or (first := study.undefined[0]).explains is False:
        return None
    shared = [each for each in case.witnesses if first.rule in _undefined_rules(case, each)]
    clean = [each for each in case.witnesses if each not in shared and case.is_right(each)]
    if not first.explains and not study.passes and not clean and any(case.study(each).passes for each in shared):
        return None  # Another module has it too, and passes.
    if not shared and not clean and study.reproduces and _fail_too(case):
        return None  # Another module does without it, and fails.
    found = f"on the reference device, {first.sentence}"
    is_cause = case.is_wrong_value and (first.explains or (not study.passes and study.agrees is not False))
    open_points = doubts(*case.module_doubts, not is_cause and "it is not shown to be what this failure comes from")
    alike, misbound = independent(case, shared), any(each.rule == "descriptor-mismatch" for each in study.undefined)
    # An optimiser may give an uninitialised variable any value, and that may be the expected one.
    folded = first.rule == _UNINITIALISED and not any(_unoptimised(case, each) for each in clean)
    if first.rule in _DEFINED_BY_HLSL or _has_other_build(case, clean) or (clean and not alike and not folded):
        if not case.speaks_for_compiler:
            return None
        unsure = clean and not _has_other_build(case, clean) and not any(_unoptimised(case, each) for each in clean)
        return Ruling(
            blame=Blame.COMPILER,
            cause=f"{case.spirv.family} brings in undefined behaviour ({first.rule})",
            evidence=(found, f"the module of {clean[0].maker} has none, and passes" if clean else "HLSL defines that"),
            doubts=doubts(
                *open_points,
                bool(unsure) and "that compiler's optimiser may have folded it away",
                bool(clean) and case.source_doubt(clean[0].family),
            ),
            next_step=FILE_COMPILER_BUG,
        )
    return Ruling(
        blame=Blame.UNKNOWN if not alike and misbound else Blame.TEST,
        cause=f"undefined behaviour reaches a checked value ({first.rule})",
        evidence=(found, *(f"the module of {each.maker} has it too, so it is in the source" for each in alike[:1])),
        doubts=doubts(
            *open_points,
            first.excuse,
            not alike and "no second compiler shows that the source has it",
            first.rule == "divergent-operand"
            and "NonUniformResourceIndex" in case.text
            and "the source says NonUniform",
        ),
        next_step="fix the test, so that it does not depend on that" if alike else "triage it with a second --compiler",
    )


def vulkan_permits_the_values(case: Case) -> Ruling | None:
    """By a choice that it leaves open, or within its accuracy."""
    if not case.spirv or not case.is_wrong_value or not (latitude := (study := case.study(case.spirv)).permitted):
        return None
    right = [] if study.passes else [each for each in case.witnesses if case.is_right(each)]
    if right and (latitude.rules[0] in _SCHEDULING or _has_other_build(case, right)):
        return None
    ignored = [rule for rule in latitude.rules if _strictness_is_ignored(case, study, rule)]
    open_points = doubts(*case.module_doubts, *latitude.doubts)
    if len(ignored) == len(latitude.rules) and case.speaks_for_compiler:
        return Ruling(
            blame=Blame.COMPILER,
            cause=f"the test asks for strict arithmetic, and the module does not ({', '.join(ignored)})",
            evidence=(
                *latitude.evidence,
                f"{case.spirv.maker} leaves out the execution mode or decoration that forbids it",
            ),
            doubts=open_points,
            next_step=FILE_COMPILER_BUG,
        )
    builds = [
        each for each in case.passing_with_other_compilers if each.run.configuration.compiler == case.spirv.family
    ]
    return Ruling(
        blame=Blame.TEST,
        cause=_latitude_cause(latitude),
        evidence=latitude.evidence,
        doubts=doubts(
            *open_points,
            bool(ignored) and "the test asks for strict arithmetic, and the module does not",
            study.relaxed
            and not _LOW_PRECISION.search(case.text)
            and "the module relaxes precision, and the source does not",
            bool(builds) and f"another build of the compiler passes on this device ({names(builds)})",
            bool(right) and f"the module of {right[0].maker} gets the expected values, and this one need not",
        ),
        next_step=latitude.remedy,
    )


def module_is_miscompiled(case: Case) -> Ruling | None:
    """The reference device gets a wrong answer from this compiler's module, and the right one from another's."""
    if not case.spirv or not case.speaks_for_compiler or not _is_wrong_too(case, study := case.study(case.spirv)):
        return None
    own = _unoptimised(case, case.spirv)
    passing = [
        each for each in (*case.witnesses, own) if each and case.study(each).passes and not case.soundness(each).error
    ]
    if not passing:
        return None
    right = next(filter(case.is_right, passing), passing[0])
    folded = {each.rule for each in case.study(own).undefined} if own else set()
    hidden = ", ".join(sorted(_undefined_rules(case, right) | folded))
    if _UNINITIALISED in _undefined_rules(case, right) and independent(case, [right]):
        return Ruling(
            blame=Blame.TEST,
            cause=f"undefined behaviour reaches a checked value ({_UNINITIALISED})",
            evidence=(f"the module of {right.maker} reads a value that nothing sets", _wrong_on_reference(case, study)),
            doubts=(*case.module_doubts, "the module that failed has it folded away, if it had it"),
            next_step="`shadertrial lint <test>` gives the line",
        )
    contrast = f"{right.maker}{f' with {UNOPTIMIZED}' * (right is own)}"
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"{case.spirv.family} miscompiles the shader: {_repair_or_symptom(case)}",
        evidence=(
            f"{_wrong_on_reference(case, study)}, and the expected ones from that of {contrast}",
            *_repairs(case),
        ),
        doubts=doubts(
            *case.module_doubts,
            study.agrees is False and "the device is wrong in other elements than the reference",
            *(study.caveats if study.agrees else ()),
            hidden and f"the source may have undefined behaviour that an optimiser exploits ({hidden})",
            *_optimisers_freedom(case, right),
            case.source_doubt(right.family),
            _language_doubt(case, right),
        ),
        next_step=FILE_COMPILER_BUG,
    )


def _language_doubt(case: Case, right: CompiledShader) -> str:
    """Clang types a bare literal as HLSL 202x does. Before that version DXC keeps 64 bits of it, and both are right."""
    assert case.spirv
    by_family = {each.family: each for each in (case.spirv, right)}
    if len(by_family) < 2 or not (route := (dxc := by_family["DXC"]).route):
        return ""
    newer = case.builds.shader(route.with_arguments(*_LANGUAGE_OF_CLANG), dxc.offload.line)
    differs = newer and not case.study(newer).obstacle and case.study(newer).passes != case.study(dxc).passes
    return "DXC agrees with Clang under -HV 202x, so the test depends on the version of HLSL" if differs else ""


def _optimisers_freedom(case: Case, right: CompiledShader) -> tuple[str, ...]:
    """What an optimiser has folded away is still to be seen in the other module."""
    assert case.spirv
    own, other = case.study(case.spirv), case.study(right, against_device=True)
    return doubts(
        other.borderline
        and not own.borderline
        and "a compiler may rearrange floating-point arithmetic and assume that it is finite, which could give this",
        own.overflow or other.overflow,
    )


def no_module_passes(case: Case) -> Ruling | None:
    """The reference device fails as the device does, so the driver is cleared; and no compiler does better."""
    if not case.spirv or not _is_wrong_too(case, study := case.study(case.spirv)) or study.agrees is False:
        return None
    if not case.speaks_for_compiler and not study.reproduces:
        return None
    wrong = _fail_too(case)
    if case.passing or (not wrong and case.explanations(repair=True)):
        blame, cause = Blame.COMPILER, f"{case.spirv.family} miscompiles the shader: {_repair_or_symptom(case)}"
    elif wrong:
        blame, cause = Blame.TEST, f"no compiler's module gives the expected values: {case.outcome.message}"
    else:
        blame, cause = Blame.UNKNOWN, f"the compiler or the test, and not the driver: {case.outcome.message}"
    return Ruling(
        blame=blame,
        cause=cause,
        evidence=(
            _wrong_on_reference(case, study),
            *(f"the module of {each.maker} fails there too" for each in wrong[:1]),
            *_repairs(case),
            *[f"the test passes on {names(case.passing)}"] * bool(case.passing),
        ),
        doubts=(*case.module_doubts, "no compiler at hand makes a module that passes"),
        next_step="check the expected values, and triage it again with another --compiler",
    )


def descriptors_are_indexed_non_uniformly(case: Case) -> Ruling | None:
    """That takes a feature, whose capability a compiler does not always declare."""
    if not case.spirv or not case.is_very_module:
        return None
    features = case.configuration.device_features
    for each in case.study(case.spirv).indexing:
        if features and each.feature not in features:
            return Ruling(
                blame=Blame.TEST,
                cause=f"a REQUIRES is missing: the shader needs {each.feature}",
                evidence=(f"{each.sentence}, which the device does not claim to support",),
                doubts=doubts(
                    *case.module_doubts,
                    bool(case.passing_with_other_compilers) and "it passes on this device with another compiler",
                ),
                next_step=log_rows.RESTRICT_TEST,
            )
    return None


def device_fails_a_sound_module(case: Case) -> Ruling | None:
    """The module is valid, the reference device gets the expected answer cleanly, and the device does not."""
    if not case.spirv or (case.is_local and not case.is_very_module):
        return None
    soundness, study = case.soundness(case.spirv), case.study(case.spirv)
    if soundness.error or not study.passes or (not case.is_very_module and _matrix_disagrees(case)):
        return None
    if study.borderline:
        return Ruling(
            blame=Blame.UNKNOWN,
            cause=f"an error that Vulkan may permit: {case.outcome.message}",
            evidence=(
                f"the reference device gets the expected values from the module of {case.spirv.maker}",
                *injected(case),
            ),
            doubts=(*case.module_doubts, *study.caveats),
            next_step="run it with operands for which Vulkan promises an accuracy, and no NaNs or denormals",
        )
    found, lacking = case.explanations(), ", ".join((*soundness.unused, *soundness.dormant, *soundness.needed))
    cause = log_rows.driver_cause(case)
    return Ruling(
        blame=Blame.DRIVER,
        cause=f"{vendor_of(case.configuration)} computes wrong values, as with {found[0].phrase}" if found else cause,
        evidence=(
            f"the module of {case.spirv.maker} is valid, and the reference device gets the expected values from it",
            *(injected(case) or [case.outcome.message] * case.has_log),
            *(log_rows.matrix_evidence(case)[:1] if len(case.cells) > 1 else ()),
        ),
        doubts=doubts(
            *case.module_doubts,
            lacking and f"the module declares {lacking}, which the device lacks",
            *(f"it has undefined behaviour elsewhere ({each.rule})" for each in study.undefined[:1]),
            *(study.caveats if case.is_wrong_value else study.limits),
            _doubt_about_symptom(case),
        ),
        next_step=FILE_DRIVER_BUG
        if case.is_local
        else "run the test on that device with shadertrial, and triage it there",
    )


def _doubt_about_symptom(case: Case) -> str:
    outcome = case.outcome
    if case.result.instability:
        return f"the failure is {case.result.instability}"
    if len(case.failing_vendors) > 1 and not case.passing_on_other_devices:
        return "unrelated drivers fail alike and none passes, which points at the harness"
    if outcome.kind is Kind.CRASH:
        unplaced = outcome.exit_name in FROM_OUTSIDE.values() or (outcome.module and not case.crashed_in)
        return "the crash is not known to be in the driver" if unplaced else ""
    if outcome.kind is Kind.DEVICE_ERROR:
        refused = case.is_about_modules and "MEMORY" not in outcome.signature
        return "" if refused else "a device may refuse that"
    if outcome.kind is Kind.TIMEOUT:
        return "a slow or busy machine would look the same"
    return "" if case.is_wrong_value else "how it failed is not known"


def _matrix_disagrees(case: Case) -> bool:
    """A sound module from another build does not clear a compiler that fails everywhere."""
    return log_rows.matrix_pattern(case)[0] in (Blame.COMPILER, Blame.TEST)


def _is_wrong_too(case: Case, study: ReferenceResult) -> bool:
    """An older compiler's bug is not the log's if other devices pass with the log's compiler."""
    relevant = case.is_very_module or study.reproduces or not case.passing_on_other_devices
    return relevant and (case.is_wrong_value or not case.has_log) and not study.obstacle and not study.passes


def _fail_too(case: Case) -> list[CompiledShader]:
    """The modules of other compilers that get wrong values on the reference device."""
    others = independent(case, case.witnesses)
    return [each for each in others if not (case.study(each).obstacle or case.study(each).passes)]


def _wrong_on_reference(case: Case, study: ReferenceResult) -> str:
    assert case.spirv
    values = "the same wrong values" if study.reproduces else "wrong values"
    return f"the reference device gets {values} from the module of {case.spirv.maker}"


def _repairs(case: Case) -> list[str]:
    return [f"the module passes with {each.phrase}{each.place}" for each in case.explanations(repair=True)[:1]]


def _repair_or_symptom(case: Case) -> str:
    found = case.explanations(repair=True)
    return f"it passes with {found[0].fault}" if found else case.outcome.message


def _has_other_build(case: Case, specimens: Sequence[CompiledShader]) -> bool:
    """Of the compiler that failed: the best witness, since little else differs."""
    return len(independent(case, specimens)) < len(specimens)


def _unoptimised(case: Case, specimen: CompiledShader) -> CompiledShader | None:
    """None unless it is valid, and the reference device can run it."""
    plain = case.builds.unoptimized(specimen)
    return plain if plain and not case.soundness(plain).error and not case.study(plain).obstacle else None


def _undefined_rules(case: Case, witness: CompiledShader) -> set[str]:
    """An optimiser may fold undefined behaviour away, so the unoptimised module is asked too."""
    modules = filter(None, (witness, _unoptimised(case, witness)))
    return {each.rule for module in modules for each in case.study(module).undefined}


def _strictness_is_ignored(case: Case, study: ReferenceResult, rule: str) -> bool:
    if rule not in _STRICTNESS:
        return False
    request, mode = _STRICTNESS[rule]
    subject = case.builds.subject
    code = re.sub(r"//.*", "", "\n".join(part.text for part in subject.parts if part.name.endswith(".hlsl")))
    return mode not in study.modes and bool(
        re.search(request, "\n".join([code, *(each.text for each in subject.directives.script)]))
    )


def _latitude_cause(latitude: PermittedBehaviour) -> str:
    if latitude.rules == ("accuracy",):
        return "the test is stricter than the accuracy that Vulkan promises"
    return f"the test depends on what Vulkan leaves open ({', '.join(latitude.rules)})"
