"""The test's proofs: it rests on what HLSL leaves open, or independent routes agree on other values."""

import re

from shadertrial.devices.reference import rules
from shadertrial.records import Blame, Kind
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.records import Fit, PermittedBehaviour
from shadertrial.routes.route import CompiledShader
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Proof
from shadertrial.triage.independence import doubt_about_both_families, doubt_about_front_end, doubts_about_one_family
from shadertrial.triage.rules.miscompiles import miscompiled, reference_fails
from shadertrial.triage.statements import Evidence, NextStep
from shadertrial.triage.value_statements import (
    Remedy,
    ValueCause,
    ValueDoubt,
    ValueEvidence,
    doubts_from,
    evidence_from,
    remedy_from,
)
from shadertrial.triage.witnesses import Witness, unoptimised_witnesses, witnesses

_IEEE = (r"[-/]Gis\b", "SignedZeroInfNanPreserve")
_PRECISE = (r"[-/]Gis\b|\bprecise\b", "")
_STRICTNESS = {
    rules.NAN_OR_INFINITY.name: _IEEE,
    rules.SIGNED_ZERO.name: _IEEE,
    rules.FUSED.name: _PRECISE,
    freedoms.REARRANGEMENT.name: _PRECISE,
    rules.DENORMAL.name: (r"[-/]denorm[ =]+preserve", "DenormPreserve"),
}
"""For each choice that an API leaves open, how a test asks for the strict behaviour and how a module does."""
_SCHEDULING = (rules.WAVE_SIZE.name, freedoms.WAVE_LAYOUT.name)
_RASTERISING = {rules.FILL_RULE.name, rules.SUBPIXEL_PRECISION.name}
"""No compiler has a say in these."""


def source_has_undefined_behaviour(failure: FailureEvidence) -> CellVerdict | None:
    """It is in the source if routes in both formats have it, with their optimisers or without."""
    if not (module := failure.module) or failure.kind in (Kind.DEVICE_ERROR, Kind.VALIDATION, Kind.BAD_TEST):
        return None
    own = failure.on_reference(module)
    if own.obstacle or own.guarantees or (own.passes and not own.undefined):
        return None
    others = [*witnesses(failure, module), *unoptimised_witnesses(failure, module)]
    results = [own, *(each.result for each in others if not each.has_other_format and not each.has_other_family)]
    if not (found := next((each for result in results for each in result.undefined[:1]), None)):
        found = next((each for other in others for each in other.result.undefined[:1] if each.explains), None)
    if not found or found.explains is False:
        return None
    sharing = [each for each in others if found.rule in {one.rule for one in each.result.undefined}]
    is_misbound = found.rule == rules.DESCRIPTOR_MISMATCH.name
    shown = [each for each in sharing if each.has_other_format or (is_misbound and each.has_other_family)]
    in_own_format = found in own.undefined or any(not each.has_other_format for each in sharing)
    are_all_wrong = own.reproduces and not own.undefined and not any(each.is_right for each in others)
    if are_all_wrong and (not found.explains or routes_agree_on_other_values(failure)):
        return None  # The routes are wrong alike, whatever one of them leaves undefined.
    is_cause = failure.is_wrong_value and (found.explains or (not own.passes and own.agrees is not False))
    is_cause = is_cause and not any(each.device is Fit.IMPOSSIBLE for each in own.elements)
    better = [each for each in others if each.is_right and each.is_settled and each not in sharing]
    blame = Blame.UNKNOWN if (is_misbound or better) and not sharing else Blame.TEST
    verdict = CellVerdict(blame, ValueCause.UNDEFINED_IN_SOURCE.about(found.rule), NextStep.FIX_TEST)
    witnessed = ValueEvidence.WITNESS_IS_UNDEFINED.for_each((shown or sharing)[:1])
    return (
        verdict.because(ValueEvidence.UNDEFINED.about(found), *witnessed)
        .proves(Proof.OPEN_IN_SOURCE)
        .but(
            *failure.module_doubts,
            ValueDoubt.NOT_SHOWN_TO_BE_CAUSE.unless(is_cause),
            ValueDoubt.EXCUSED.when(found.excuse, found),
            ValueDoubt.OTHER_FORMAT_UNSEEN.unless(shown and in_own_format),
            doubt_about_front_end(failure) if shown and not any(each.has_other_family for each in sharing) else None,
            doubt_about_both_families(failure) if shown else None,
            *ValueDoubt.WITNESS_DOES_BETTER.for_each(_siblings(better)[:1]),
        )
    )


def api_permits_the_values(failure: FailureEvidence) -> CellVerdict | None:
    """The device's values come from a choice that the API leaves open, and the other format leaves it open too."""
    if not (module := failure.module) or not failure.is_wrong_value:
        return None
    if not (permitted := failure.on_reference(module).permitted):
        return None
    others = list(witnesses(failure, module))
    evidence, doubts = evidence_from(permitted), (*failure.module_doubts, *doubts_from(*permitted.caveats))
    ignored = [rule for rule in permitted.rules if _strictness_is_ignored(failure, module, rule)]
    if len(ignored) == len(permitted.rules) and failure.speaks_for_compiler and (strict := _strict(failure, others)):
        verdict = CellVerdict(Blame.COMPILER, ValueCause.STRICTNESS_IGNORED.about(ignored), NextStep.FILE_COMPILER_BUG)
        verdict = verdict.because(*evidence, ValueEvidence.STRICT_MODE_MISSING.about(module, strict))
        return verdict.but(*doubts).proves(Proof.INDEPENDENT_ROUTE)
    alike = _open_alike(failure, others, permitted)
    alike = alike or _open_alike(failure, unoptimised_witnesses(failure, module), permitted)
    # A compiler's formats can share an optimiser, so a freedom of both may still be none of the source's.
    plain = unoptimised_witnesses(failure, module, [module.format] if module.format else [])
    better = [
        each for each in (*_siblings(others), *plain) if each.result.guarantees and not _is_open_alike(each, permitted)
    ]
    cells = [cell for cell in failure.passing_with_other_compilers if cell.run.configuration.compiler == module.family]
    is_accuracy = permitted.rules == (freedoms.ACCURACY.name,)
    cause = ValueCause.TOO_STRICT if is_accuracy else ValueCause.LEFT_OPEN.about(permitted.rules)
    verdict = CellVerdict(Blame.TEST, cause, remedy_from(permitted)).proves(Proof.OPEN_IN_SOURCE)
    return verdict.because(*evidence, *ValueEvidence.WITNESS_IS_OPEN.for_each(alike[:1])).but(
        *doubts,
        ValueDoubt.OTHER_FORMAT_UNSEEN.unless(alike or _RASTERISING.issuperset(permitted.rules)),
        ValueDoubt.STRICTNESS_IGNORED.when(ignored),
        ValueDoubt.OTHER_BUILD_PASSES.if_any(cells),
        *ValueDoubt.WITNESS_DOES_BETTER.for_each(better[:1]),
    )


def _open_alike(failure: FailureEvidence, others: list[Witness], permitted: PermittedBehaviour) -> list[Witness]:
    """The routes in the other format that have the same freedom."""
    alike = [each for each in others if each.has_other_format and _is_open_alike(each, permitted)]
    if {rules.ATOMIC_ORDER.name, *_SCHEDULING}.isdisjoint(permitted.rules):
        return alike
    # A sound test can depend on atomics or waves and pass under every schedule, so the witness has to fail too.
    return [each for each in alike if failure.could_give_the_values(each.shader)]


def _is_open_alike(witness: Witness, permitted: PermittedBehaviour) -> bool:
    """Whether the witness has a freedom of the same kind. All kinds of rounding count as one."""
    own = {each.rule for each in witness.result.freedoms}

    def has(rule: str) -> bool:
        if rule in _SCHEDULING:
            return any(each.on_waves for each in witness.result.elements)
        if rule == freedoms.MINIMUM_PRECISION.name:
            return rule in own
        if rule == rules.UNSPECIFIED_RESULT.name:
            return any(each.is_open for each in witness.result.elements)
        return rule in own or (rule in freedoms.ROUNDING and not own.isdisjoint(freedoms.ROUNDING))

    return all(map(has, permitted.rules))


def _strictness_is_ignored(failure: FailureEvidence, module: CompiledShader, rule: str) -> bool:
    if rule not in _STRICTNESS:
        return False
    request, mode = _STRICTNESS[rule]
    subject = failure.builds.subject
    is_requested = re.search(request, "\n".join([subject.code, *(each.text for each in subject.directives.script)]))
    return bool(is_requested) and mode not in failure.on_reference(module).modes


def _strict(failure: FailureEvidence, others: list[Witness]) -> Witness | None:
    """A route that guarantees the expected values under its own API's rules, as the test asked."""
    found = (each for each in others if failure.on_reference(each.shader, lenient=False).guarantees)
    return next((each for each in found if not each.difference), None)


def _siblings(others: list[Witness]) -> list[Witness]:
    """Other builds of the failing compiler in the same format. Little else differs, so they are the best witnesses."""
    same_route = (each for each in others if not each.has_other_format and not each.has_other_family)
    return [each for each in same_route if each.shader.route and each.shader.route.optimized]


def routes_agree_on_other_values(failure: FailureEvidence) -> CellVerdict | None:
    """No route gets the expected values, and two that are independent get the same wrong ones."""
    if not (module := _wrong_module(failure)):
        return None
    own, others = failure.on_reference(module), list(witnesses(failure, module))
    if any(each.is_right for each in others):
        return None
    agreeing = [each for each in others if each.is_wrong_alike and each.may_be_independent]
    if not agreeing:
        return None
    is_one_family = not any(each.has_other_family for each in agreeing)
    verdict = CellVerdict(Blame.TEST, ValueCause.ROUTES_AGREE, NextStep.CHECK_EXPECTED).proves(Proof.ROUTES_AGREE)
    plain = unoptimised_witnesses(failure, module)
    return verdict.because(ValueEvidence.WITNESS_AGREES.about(reference_fails(failure, module), agreeing[0])).but(
        *failure.module_doubts,
        ValueDoubt.OTHER_ELEMENTS.when(any(each.device is Fit.IMPOSSIBLE for each in own.elements)),
        ValueDoubt.PASSES_ELSEWHERE.if_any(failure.passing),
        *(doubts_about_one_family(failure) if is_one_family else ()),
        doubt_about_both_families(failure),
        *ValueDoubt.WITNESS_DOES_BETTER.for_each([each for each in plain if each.is_right][:1]),
    )


def module_fails_on_the_reference(failure: FailureEvidence) -> CellVerdict | None:
    """The reference device fails as the device does, which clears the driver, and no proof goes further."""
    if not (module := _wrong_module(failure)):
        return None
    others = list(witnesses(failure, module))
    passing, wrong = [each for each in others if each.is_right], reference_fails(failure, module)
    if passing:
        return _another_route_passes(failure, module, passing)
    failing = [each for each in others if each.has_other_family]
    if failure.passing or (not others and failure.repair()):
        verdict = CellVerdict(Blame.COMPILER, miscompiled(failure, module), NextStep.CHECK_EXPECTED)
    elif failing:
        verdict = CellVerdict(Blame.TEST, ValueCause.NO_MODULE_PASSES, NextStep.CHECK_EXPECTED)
    else:
        verdict = CellVerdict(Blame.UNKNOWN, ValueCause.NOT_THE_DRIVER, NextStep.CHECK_EXPECTED)
    verdict = verdict.because(wrong, *ValueEvidence.WITNESS_FAILS.for_each(failing[:1]))
    verdict = verdict.because(ValueEvidence.REPAIR.if_any(failure.repair()), Evidence.PASSES_ON.if_any(failure.passing))
    return verdict.but(*failure.module_doubts, ValueDoubt.NO_WITNESS_PASSES, ValueDoubt.NO_INDEPENDENT_AGREEMENT)


def _another_route_passes(failure: FailureEvidence, module: CompiledShader, passing: list[Witness]) -> CellVerdict:
    witness = next((each for each in passing if not each.difference), passing[0])
    contrast = ValueEvidence.WITNESS_PASSES.about(reference_fails(failure, module), witness)
    if difference := witness.difference:
        flag = " ".join(difference.flag)
        remedy = Remedy.PASS_FLAG.about(flag, difference) if flag else Remedy.AVOID_DIFFERENCE.about(difference)
        verdict = CellVerdict(Blame.TEST if flag else Blame.UNKNOWN, ValueCause.DIFFERENCE.about(difference), remedy)
        return verdict.because(contrast).but(*failure.module_doubts, ValueDoubt.DIFFERENCE.about(difference))
    left_open = [each for each in witness.result.freedoms if each.rule not in freedoms.ROUNDING]
    own = failure.on_reference(module)
    unbounded = [each for each in own.elements if each.is_open and each.freedoms]
    doubts: tuple[Claim, ...] = (
        *doubts_from(own.overflow or witness.result.overflow),
        *(ValueDoubt.SOURCE_MAY_BE_UNDEFINED.about(witness, each) for each in left_open),
        *(ValueDoubt.LEFT_OPEN.about(each, each.freedoms[0]) for each in unbounded),
        ValueDoubt.REORDERED,
    )
    verdict = CellVerdict(Blame.UNKNOWN, ValueCause.NOT_THE_DRIVER, NextStep.CHECK_EXPECTED).because(contrast)
    return verdict.but(*failure.module_doubts, doubts[0])


def _wrong_module(failure: FailureEvidence) -> CompiledShader | None:
    """The module, if it fails on the reference device where it did on the device."""
    if not (module := failure.module) or not failure.may_be_wrong_value:
        return None
    own = failure.on_reference(module)
    if own.obstacle or own.passes or own.agrees is False or any(each.is_devices_fault for each in own.elements):
        return None
    # A stand-in's wrong values do not count if they are not the log's, and other devices pass with its compiler.
    may_stand_in = failure.speaks_for_compiler and not failure.passing_on_other_devices
    return module if failure.is_very_module or own.reproduces or may_stand_in else None
