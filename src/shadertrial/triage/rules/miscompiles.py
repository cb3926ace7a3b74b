"""The compiler's proof: its module does not guarantee the expected values, and an independent route's does."""

from collections.abc import Iterator

from shadertrial.devices.reference import rules
from shadertrial.records import Blame, ModuleFormat
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.records import ElementBounds, Fit, Freedom
from shadertrial.routes.route import CompiledShader
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Fact, Proof
from shadertrial.triage.statements import NextStep
from shadertrial.triage.value_statements import ValueCause, ValueDoubt, ValueEvidence, doubts_from
from shadertrial.triage.witnesses import Witness, unoptimised_witnesses, witnesses

_DEFINED_BY_HLSL = (rules.OVERSIZED_SHIFT.name, rules.NEGATIVE_REMAINDER.name)
"""HLSL masks the count of a shift and has remainders of negative numbers, so a compiler has to see to both."""
_NOT_INVENTED = (rules.NAN_OR_INFINITY.name, rules.ATOMIC_ORDER.name)
"""Besides undefined behaviour, a module has no reason to depend on these unless its source does."""
_ROUNDS = (*freedoms.ROUNDING, rules.NAN_OR_INFINITY.name, rules.DENORMAL.name)


def module_is_miscompiled(failure: FailureEvidence) -> CellVerdict | None:
    """The module computes other values than another route's, or leaves open what that one fixes."""
    if not (module := failure.module) or not failure.speaks_for_compiler or not failure.may_be_wrong_value:
        return None
    own = failure.on_reference(module)
    is_relevant = failure.is_very_module or own.reproduces or not failure.passing_on_other_devices
    if own.obstacle or own.guarantees or not is_relevant:
        return None
    best = None
    for witness in witnesses(failure, module):
        if verdict := _against(failure, module, witness):
            if len(verdict.doubts) == len(failure.module_doubts):
                return verdict
            best = best or verdict
    return best


def _against(failure: FailureEvidence, module: CompiledShader, witness: Witness) -> CellVerdict | None:
    if not witness.is_right or not witness.is_settled or witness.difference:
        return None
    verdict = _computes_otherwise(failure, module, witness) or _brings_in_freedom(failure, module, witness)
    if not verdict:
        return None
    own = failure.on_reference(module)
    unexplained = any(each.device is Fit.IMPOSSIBLE and not each.on_waves for each in own.elements)
    unexplained |= any(each.expected is Fit.CERTAIN for each in own.elements)
    doubts = *failure.module_doubts, ValueDoubt.OTHER_ELEMENTS.when(unexplained)
    return verdict.but(*doubts, *doubts_from(own.overflow or witness.result.overflow)).proves(Proof.INDEPENDENT_ROUTE)


def _computes_otherwise(failure: FailureEvidence, module: CompiledShader, witness: Witness) -> CellVerdict | None:
    apart = [
        n for n, (own, other) in enumerate(witness.pairs) if own.expected is Fit.IMPOSSIBLE and own.is_apart_from(other)
    ]
    if not apart:
        return None
    plain = unoptimised_witnesses(failure, module)
    unsettled = [(each, found) for each in plain for found in _open_in_source(each, apart)]
    if any(found.undefined for _, found in unsettled):
        return None
    own = failure.on_reference(module).elements
    # An optimiser may regroup what the source leaves it free to, so the unoptimised module has to rule the value out.
    inexact = [
        each
        for each in plain
        if each.is_right and not any(own[n].is_apart_from(each.result.elements[n]) for n in apart)
    ]
    verdict = CellVerdict(Blame.COMPILER, miscompiled(failure, module), NextStep.FILE_COMPILER_BUG)
    contrast = ValueEvidence.WITNESS_PASSES.about(reference_fails(failure, module), witness)
    return verdict.because(contrast, ValueEvidence.REPAIR.if_any(failure.repair())).but(
        ValueDoubt.SOURCE_UNSEEN.unless(plain),
        ValueDoubt.REORDERED.when(inexact or unsettled),
        *doubts_from(*(each.result.overflow for each in plain)),
    )


def _open_in_source(plain: Witness, positions: list[int]) -> list[Freedom]:
    """What an unoptimised module leaves open in all of these elements, unless HLSL defines it."""
    elements = [plain.result.elements[each] for each in positions]
    found = [[each for each in element.freedoms if _may_be_exploited(each)] for element in elements if element.is_open]
    return found[0] if len(found) == len(elements) and all(found) else []


def _may_be_exploited(freedom: Freedom) -> bool:
    if freedom.undefined:
        return freedom.rule not in (*_DEFINED_BY_HLSL, rules.DESCRIPTOR_MISMATCH.name)
    return freedom.rule in (rules.NAN_OR_INFINITY.name, freedoms.REARRANGEMENT.name, freedoms.MINIMUM_PRECISION.name)


def _brings_in_freedom(failure: FailureEvidence, module: CompiledShader, witness: Witness) -> CellVerdict | None:
    found = [next(_introduced(own, other, witness), None) for own, other in witness.pairs]
    if not (freedom := next(filter(None, found), None)):
        return None
    # Only DXC can do without its optimiser, so for another compiler's module DXC's other format has to vouch.
    plain = [witness.unoptimised] if witness.unoptimised else unoptimised_witnesses(failure, module)
    clean = [
        each
        for each in plain
        if each
        and freedom.rule
        not in {one.rule for one in each.result.freedoms if one.width == freedom.width or one.undefined}
    ]
    if plain and not clean and freedom.rule not in _DEFINED_BY_HLSL:
        return None
    own = failure.on_reference(module)
    undefined = next((each for each in own.undefined if each.rule == freedom.rule), None)
    element = own.elements[found.index(freedom)]
    evidence = ValueEvidence.UNDEFINED.about(undefined) if undefined else ValueEvidence.DEPENDS.about(element, freedom)
    verdict = CellVerdict(Blame.COMPILER, _cause(module, freedom), NextStep.FILE_COMPILER_BUG)
    # DXIL's `-Od` still gives an unset variable a value. SPIR-V's keeps every variable as it is.
    keeps_variables = any(each.shader.format is ModuleFormat.SPIRV for each in clean)
    is_shown = undefined or own.permitted or not own.passes
    return verdict.because(evidence, ValueEvidence.WITNESS_IS_DEFINED.about(witness)).but(
        ValueDoubt.SOURCE_UNSEEN.unless(clean or freedom.rule in _DEFINED_BY_HLSL),
        ValueDoubt.MAY_BE_FOLDED.when(freedom.rule == rules.UNDEFINED_VALUE.name and not keeps_variables),
        ValueDoubt.OTHER_ELEMENTS.when(
            any(not one and each.expected is not Fit.IMPOSSIBLE for one, each in zip(found, own.elements, strict=True))
        ),
        ValueDoubt.NOT_SHOWN_TO_BE_CAUSE.unless(is_shown),
    )


def _introduced(own: ElementBounds, other: ElementBounds, witness: Witness) -> Iterator[Freedom]:
    """The freedoms of an element that the source gives no reason for, since the witness does without them."""
    for freedom in own.freedoms if own.expected is not Fit.CERTAIN else ():
        if freedom.rule == rules.DESCRIPTOR_MISMATCH.name and witness.has_other_format:
            return  # A pipeline describes its resources for each API apart.
        is_narrower = freedom.rule in _ROUNDS and 0 < freedom.width < witness.result.narrowest
        is_tie = freedom.rule == rules.UNSPECIFIED_RESULT.name and freedom.instruction == "Round"
        if (is_narrower and other.expected is Fit.CERTAIN and witness.result.narrowest < 64) or (
            own.is_open and (freedom.undefined or is_tie or freedom.rule in _NOT_INVENTED)
        ):
            yield freedom


def _cause(module: CompiledShader, freedom: Freedom) -> Claim:
    if freedom.undefined:
        return ValueCause.UNDEFINED_BY_COMPILER.about(module, freedom)
    is_narrower = freedom.rule in _ROUNDS and freedom.width == 16
    return (ValueCause.NARROWED_BY_COMPILER if is_narrower else ValueCause.LEFT_OPEN_BY_COMPILER).about(module, freedom)


def reference_fails(failure: FailureEvidence, module: CompiledShader) -> Fact:
    same_values = failure.on_reference(module).reproduces
    return (ValueEvidence.REFERENCE_REPRODUCES if same_values else ValueEvidence.REFERENCE_FAILS).about(module)


def miscompiled(failure: FailureEvidence, module: CompiledShader) -> Fact:
    if failure.repair():
        return ValueCause.MISCOMPILED_WITH_REPAIR.about(module, failure.repair())
    return ValueCause.MISCOMPILED.about(module)
