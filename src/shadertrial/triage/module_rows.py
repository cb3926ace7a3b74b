"""The rows of the table that hold a module against the rules, the device and the pipeline, without running it."""

import re
from collections.abc import Sequence

from shadertrial.lint.errors import errors_in
from shadertrial.lint.model import MISSING_REQUIRES, STRIDE, Defect
from shadertrial.lint.needs import needs
from shadertrial.records import Blame, Kind
from shadertrial.routes.route import CompiledShader
from shadertrial.shaders.reflection import reflect
from shadertrial.symptoms.signatures import generalize
from shadertrial.triage.case import Case
from shadertrial.triage.compile_rows import INLINE_SPIRV
from shadertrial.triage.log_rows import FILE_COMPILER_BUG, RESTRICT_TEST
from shadertrial.triage.ruling import Ruling, doubts
from shadertrial.triage.sighting import names

_REFUSALS = (Kind.DEVICE_ERROR, Kind.VALIDATION)
_LAYOUT_FLAG = re.compile(r"-fvk-use-(?:dx|scalar)-layout")
_LIT_FEATURES = {"Float16": "Half", "Float64": "Double", "Int8": "Int8", "Int16": "Int16", "Int64": "Int64"}
"""By the capability for a type."""
_PLAIN_IN_SOURCE = (STRIDE, MISSING_REQUIRES)
"""The rules whose facts the language fixes, so that no second compiler is needed to believe them."""


def module_is_invalid(case: Case) -> Ruling | None:
    if not case.spirv or not _module_is_suspect(case) or not (soundness := case.soundness(case.spirv)).error:
        return None
    if case.is_wrong_value and (study := case.study(case.spirv)).passes and study.permitted:
        return None
    if _is_wrong_regardless(case):
        return None
    features = " and ".join(soundness.valid_with)
    asked_for = "Layout" in features and _LAYOUT_FLAG.search(case.text)
    return Ruling(
        blame=Blame.TEST if asked_for else Blame.COMPILER,
        cause=f"the module is invalid without {features}"
        if features
        else f"the module is invalid: {generalize(soundness.error)}",
        evidence=(
            f"spirv-val rejects the module of {case.spirv.maker}"
            + f" without {features}, which the harness does not enable" * bool(features)
            + f": {soundness.error}",
            *injected(case),
            *["other devices pass, as a driver need not notice"] * bool(case.passing_on_other_devices),
        ),
        doubts=doubts(
            *case.module_doubts,
            _fails_anyway(case),
            case.outcome.kind is Kind.TIMEOUT and "a slow or busy machine would look the same",
            bool(asked_for) and "the test asks for that layout, and no REQUIRES can name the feature",
            bool(INLINE_SPIRV.search(case.text)) and "the source has inline SPIR-V, which may be what is invalid",
        ),
        next_step=FILE_COMPILER_BUG,
    )


def module_declares_unused_capability(case: Case) -> Ruling | None:
    """It explains a refusal or a crash. A device that ran the module has ignored it."""
    kind = case.outcome.kind
    if not case.spirv or not _module_is_suspect(case) or kind not in (*_REFUSALS, Kind.CRASH):
        return None
    soundness = case.soundness(case.spirv)
    capabilities = ", ".join(soundness.unused or (soundness.risky if kind in _REFUSALS else ()))
    if not capabilities or soundness.needed:
        return None
    lacks = "lacks" if soundness.unused else "may lack"
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"the module declares a capability that it does not use and the device {lacks}: {capabilities}",
        evidence=(
            f"{case.spirv.maker} declares {capabilities}, and no instruction needs it",
            f"the device {lacks} it, and says: {case.outcome.message}",
        ),
        doubts=doubts(
            *case.module_doubts,
            _fails_anyway(case),
            kind is Kind.CRASH and not case.passing_with_other_compilers and "the crash may have another cause",
            bool(INLINE_SPIRV.search(case.text)) and "the source has inline SPIR-V, which may declare it",
        ),
        next_step="try a newer compiler, or " + FILE_COMPILER_BUG,
    )


def pipeline_disagrees_with_shader(case: Case) -> Ruling | None:
    """In a way that this API depends on. If another compiler's module agrees with it, this module is what is wrong."""
    if not case.module or not (errors := [each for each in case.errors(case.module) if _can_explain(case, each)]):
        return None
    rules = {each.rule for each in errors}
    evidence = tuple(f"line {each.line}: {each.message}" for each in errors)
    if agreeing := [each for each in case.witnesses if rules.isdisjoint(error.rule for error in case.errors(each))]:
        if not case.speaks_for_compiler:
            return None
        return Ruling(
            blame=Blame.COMPILER,
            cause=f"the module's interface is not that of the source ({errors[0].rule})",
            evidence=(
                f"with the module of {case.module.maker}, {evidence[0]}",
                f"that of {agreeing[0].maker} fits the pipeline",
            ),
            doubts=doubts(*case.module_doubts, _fails_anyway(case)),
            next_step=FILE_COMPILER_BUG,
        )
    elsewhere = [each for each in case.fault.cells if each.result.outcome and each.run.configuration.api != case.api]
    return Ruling(
        blame=Blame.TEST,
        cause="a REQUIRES is missing"
        if rules == {MISSING_REQUIRES}
        else f"the pipeline disagrees with the shader ({errors[0].rule})",
        evidence=(*evidence, f"{case.api} depends on that, and a device may get by without it"),
        doubts=doubts(
            *case.file_doubts,
            not _is_corroborated(case, errors) and f"only the module of {case.module.maker} shows it",
            not case.has_log
            and not _depends_on_device(case)
            and "there is no log, so the test may have failed before it ran",
            bool(elsewhere)
            and all(each.apis == {case.api} for each in errors)
            and STRIDE in rules
            and f"it fails alike on {names(elsewhere)}, which does not depend on that",
        ),
        next_step="fix the test: `shadertrial lint <test> --fix` makes the fixes that are certain",
    )


def device_lacks_what_pipeline_uses(case: Case) -> Ruling | None:
    """A stage, format or size that the back end noticed as it ran the test."""
    lacking = [each.message for each in case.result.findings if each.rule == "missing-feature"]
    if not lacking:
        return None
    return Ruling(
        blame=Blame.TEST,
        cause=f"the test needs what the device lacks: {generalize(lacking[0])}",
        evidence=tuple(lacking),
        doubts=doubts(bool(case.passing_with_other_compilers) and "it passes on this device with another compiler"),
        next_step=RESTRICT_TEST,
    )


def module_needs_what_device_lacks(case: Case) -> Ruling | None:
    """The test's fault if the source calls for it, and the compiler's if another does without."""
    if not case.spirv or not case.is_very_module or not (needed := case.soundness(case.spirv).needed):
        return None
    explained = case.is_wrong_value and (case.study(case.spirv).reproduces or case.study(case.spirv).permitted)
    if explained or not _module_is_suspect(case):
        return None
    listed = ", ".join(needed)
    lacks = f"the module of {case.spirv.maker} uses {listed}, which the device lacks"
    types = [_LIT_FEATURES.get(name) for name in needed]
    in_source = {need.feature for need in needs([*map(reflect, case.spirv.offload.modules)], case.text)}.intersection(
        types
    )
    if not in_source and (frugal := [each for each in case.witnesses if case.soundness(each).usable]):
        if _is_wrong_regardless(case):
            return None
        return Ruling(
            blame=Blame.COMPILER,
            cause=f"the module needs {listed}, which the source does not call for and the device lacks",
            evidence=(lacks, f"that of {frugal[0].maker} does without"),
            doubts=doubts(
                *case.module_doubts,
                _fails_anyway(case),
                not any(types) and not case.passing_with_other_compilers and "that module may need it and not say so",
            ),
            next_step=FILE_COMPILER_BUG,
        )
    alike = [each for each in independent(case, case.witnesses) if set(needed) & set(case.soundness(each).needed)]
    witness = ["the source has that type"] if in_source else [f"so does that of {each.maker}" for each in alike[:1]]
    return Ruling(
        blame=Blame.TEST,
        cause=f"a REQUIRES is missing: the shader needs {listed}",
        evidence=(lacks, *witness),
        doubts=doubts(*case.module_doubts, not witness and "no second compiler shows that the source calls for it"),
        next_step=RESTRICT_TEST,
    )


def compiler_leaves_no_module(case: Case) -> Ruling | None:
    """The offloader could not read its input, and the pipeline is not what is wrong with it."""
    if case.outcome.kind is not Kind.BAD_TEST or not case.is_local or case.result.modules or not case.pipeline:
        return None
    return Ruling(
        blame=Blame.COMPILER,
        cause="the compiler reports success and leaves no module",
        evidence=(case.outcome.message, "with the compilers at hand, the offloader gets all of its files"),
        doubts=("a command of the test's own may have removed the file",),
        next_step="run the test with --keep-temps",
    )


def independent(case: Case, specimens: Sequence[CompiledShader]) -> list[CompiledShader]:
    """Two builds of one compiler share most of their bugs."""
    return [each for each in specimens if case.module and each.family != case.module.family]


def injected(case: Case) -> tuple[str, ...]:
    """The fault that reproduces the wrong values, as a sentence; nothing if none does."""
    if not (found := case.explanations()):
        return ()
    others = "; so does " + ", or ".join(each.phrase for each in found[1:]) if found[1:] else ""
    return (f"{found[0].phrase} reproduces the device's values bit for bit{found[0].place}{others}",)


def _module_is_suspect(case: Case) -> bool:
    unreadable = case.outcome.kind is Kind.BAD_TEST and not case.pipeline
    return case.speaks_for_compiler and case.is_about_modules and not unreadable


def _is_wrong_regardless(case: Case) -> bool:
    """Whether the values would be wrong on a device that minds no flaw of the module, and with any other compiler."""
    if not case.spirv or not case.is_wrong_value or (study := case.study(case.spirv)).obstacle:
        return False
    if study.passes and not any(each.explains for each in study.undefined):
        return False
    return not any(other.passes and not other.undefined for other in map(case.study, case.witnesses))


def _can_explain(case: Case, defect: Defect) -> bool:
    """A missing REQUIRES matters only where the feature is known to be missing too."""
    if defect.rule != MISSING_REQUIRES:
        return True
    configuration = case.configuration
    return configuration.features_complete and defect.missing_feature not in configuration.features


def _is_corroborated(case: Case, errors: Sequence[Defect]) -> bool:
    """By the language, by another compiler, or by the same one's other back end."""
    if case.module and case.module.family == "DXC" and not case.spirv:
        return True  # DXC's DXIL is what defines a shader's interface.
    rules = {each.rule for each in errors}
    other_target = any(each.rule in rules and each.apis - {case.api, "Metal"} for each in errors_in(case.builds))
    return bool(rules.intersection(_PLAIN_IN_SOURCE) or independent(case, case.witnesses) or other_target)


def _depends_on_device(case: Case) -> bool:
    return any(cell.run.configuration.api == case.api for cell in case.passing)


def _fails_anyway(case: Case) -> str:
    """A doubt, if this device fails the same way on a module that has nothing wrong with it."""
    sound = {each.family for each in case.witnesses if case.api != "Vulkan" or case.soundness(each).usable}
    alike = [
        cell
        for cell in case.alike_with_other_compilers
        if cell.run.configuration.compiler in sound - {case.configuration.compiler}
        and cell.result.outcome
        and cell.result.outcome.mismatches == case.outcome.mismatches
    ]
    return f"{names(alike)} fails alike with a sound module" if alike else ""
