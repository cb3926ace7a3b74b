"""The compiler's proof: its module does not guarantee the expected values, and an independent route's does."""

import re
from collections.abc import Iterator

from shadertrial.devices.reference import rules
from shadertrial.records import Blame, Kind, ModuleFormat
from shadertrial.routes.differences import may_ignore_row_major
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.records import CaveatKind, ElementBounds, Fit, Freedom
from shadertrial.routes.route import CompiledShader, Route
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Fact, Proof
from shadertrial.triage.independence import seconding_witness
from shadertrial.triage.statements import NextStep
from shadertrial.triage.value_statements import ValueCause, ValueDoubt, ValueEvidence, doubts_from
from shadertrial.triage.witnesses import Witness, unoptimised_witnesses, witnesses

_DEFINED_BY_HLSL = (rules.OVERSIZED_SHIFT.name, rules.NEGATIVE_REMAINDER.name)
"""HLSL masks the count of a shift and has remainders of negative numbers, so a compiler has to see to both."""
_NEVER_FOLDED = (rules.RACING_READ.name, rules.INACTIVE_LANE.name, rules.DIVERGENT_BARRIER.name)
"""If the source has one of these, every unoptimised module has it too."""
_SHOWN_ONLY_BY = {
    rules.UNDEFINED_VALUE.name: ModuleFormat.SPIRV,
    rules.OUT_OF_BOUNDS.name: ModuleFormat.SPIRV,
    rules.MISALIGNED_ACCESS.name: ModuleFormat.DXIL,
}
"""Even without an optimiser, DXIL gives an unset variable a value and flattens arrays, and SPIR-V rounds an address."""
_MINIMUM_PRECISION_TYPE = re.compile(r"\bmin1[026](?:float|u?int)")
_TRAPS = (rules.DIVISION_BY_ZERO.name, rules.DIVISION_OVERFLOW.name, rules.OUT_OF_BOUNDS.name)
"""To LLVM these are undefined as soon as they happen, whether or not their result is used."""
_ABOUT_UNDEF = re.compile(r"undefined value|uninitialized value")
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
    if not witness.is_right or witness.difference:
        return None
    verdict = _computes_otherwise(failure, module, witness) or _brings_in_freedom(failure, module, witness)
    if not verdict:
        return None
    own = failure.on_reference(module)
    unexplained = any(each.device is Fit.IMPOSSIBLE and not each.on_waves for each in own.elements)
    unexplained |= any(each.expected is Fit.CERTAIN for each in own.elements)
    doubts = (
        *failure.module_doubts,
        ValueDoubt.OTHER_ELEMENTS.when(unexplained),
        ValueDoubt.GUESSED.when(failure.builds.subject.expects_a_guess),
        ValueDoubt.SECONDED.if_any(seconding_witness(failure, module)),
        ValueDoubt.ROW_MAJOR_IGNORED.when(may_ignore_row_major(failure.builds, module, witness.shader), witness),
    )
    return verdict.but(*doubts, *doubts_from(own.overflow or witness.result.overflow)).proves(Proof.INDEPENDENT_ROUTE)


def _computes_otherwise(failure: FailureEvidence, module: CompiledShader, witness: Witness) -> CellVerdict | None:
    own, other = failure.on_reference(module).elements, witness.result.elements
    apart = [n for n, each in enumerate(own) if each.expected is Fit.IMPOSSIBLE and each.is_apart_from(other[n])]
    if not apart:
        return None
    plain = unoptimised_witnesses(failure, module)
    left_open = [freedom for each in plain for freedom in _open_in_source(each, apart)]
    if any(each.is_right and each.is_settled for each in plain):
        left_open = [each for each in left_open if each.rule not in _NEVER_FOLDED]
    if any(each.undefined for each in left_open):
        return None

    def permits_the_values(unoptimised: Witness) -> bool:
        """An optimiser may regroup whatever the source leaves it free to."""
        return unoptimised.is_right and not any(own[n].is_apart_from(unoptimised.result.elements[n]) for n in apart)

    verdict = CellVerdict(Blame.COMPILER, miscompiled(failure, module), NextStep.FILE_COMPILER_BUG)
    contrast = ValueEvidence.WITNESS_PASSES.about(reference_fails(failure, module), witness)
    return verdict.because(contrast, ValueEvidence.REPAIR.if_any(failure.repair())).but(
        ValueDoubt.SOURCE_UNSEEN.unless(plain),
        ValueDoubt.REORDERED.when(left_open or any(permits_the_values(each) for each in plain if each.is_bounded)),
        *doubts_from(*(each.result.overflow for each in plain)),
        *(_ruled_out_by_llvm(failure, plain, apart) if _may_be_llvms_doing(module, plain) else ()),
    )


def _may_be_llvms_doing(module: CompiledShader, plain: list[Witness]) -> bool:
    """DXC's SPIR-V does not pass through LLVM's optimiser, and its DXIL can be had without."""
    is_right_without = any(each.is_right for each in plain if not each.has_other_format)
    return module.family != "DXC" or (module.format is ModuleFormat.DXIL and is_right_without)


def _ruled_out_by_llvm(failure: FailureEvidence, plain: list[Witness], positions: list[int]) -> Iterator[Fact | None]:
    """What the source does and LLVM assumes that none does, so that any code around it may change."""
    yield ValueDoubt.SIGNED_OVERFLOW.if_any(_overflow_behind(failure, plain, positions))
    stray = (
        each for witness in plain for each in witness.result.caveats if each.kind is CaveatKind.UNDEFINED_ELSEWHERE
    )
    yield ValueDoubt.UNDEFINED_IN_SOURCE.if_any(next((each.subject for each in stray if each.subject in _TRAPS), ""))
    # A constant expression without a value leaves no trace in SPIR-V, and an `undef` in DXIL.
    for dxc in failure.dxc[:1]:
        outcome = failure.builds.build(Route(dxc, ModuleFormat.DXIL, optimized=False)).attempt.outcome
        is_undefined = outcome.kind is Kind.INVALID_MODULE and _ABOUT_UNDEF.search(outcome.message)
        yield ValueDoubt.UNDEFINED_IN_SOURCE.when(is_undefined, rules.UNDEFINED_VALUE.name)


def _overflow_behind(failure: FailureEvidence, plain: list[Witness], positions: list[int]) -> str:
    """The place of a signed overflow that all these elements rest on. DXIL marks the source's signed arithmetic."""
    for shader in (each.shader for each in plain if each.shader.format is ModuleFormat.DXIL):
        elements = failure.on_reference(shader, lenient=False).elements
        overflows = [
            [one for one in elements[n].freedoms if one.rule == freedoms.SIGNED_OVERFLOW.name] for n in positions
        ]
        if all(overflows):
            return overflows[0][0].place
    return ""


def _open_in_source(plain: Witness, positions: list[int]) -> list[Freedom]:
    """What an unoptimised module leaves open in these elements, if it does in all, and HLSL does not define."""
    elements = [plain.result.elements[each] for each in positions]
    found = [[*filter(_may_be_exploited, each.freedoms)] if each.is_open else [] for each in elements]
    return found[0] if all(found) else []


def _may_be_exploited(freedom: Freedom) -> bool:
    if freedom.undefined:
        return freedom.rule not in (*_DEFINED_BY_HLSL, rules.DESCRIPTOR_MISMATCH.name)
    return freedom.rule in (rules.NAN_OR_INFINITY.name, freedoms.REARRANGEMENT.name, freedoms.MINIMUM_PRECISION.name)


def _brings_in_freedom(failure: FailureEvidence, module: CompiledShader, witness: Witness) -> CellVerdict | None:
    found = [next(_introduced(own, other, witness), None) for own, other in witness.pairs]
    if not (freedom := next(filter(None, found), None)):
        return None
    # Only DXC can do without its optimiser, so it vouches for the source where the witness is another compiler.
    plain = [witness.unoptimised] if witness.unoptimised else unoptimised_witnesses(failure, module)
    position = found.index(freedom)
    clean = [each for each in plain if not _has_alike(each, freedom) and not _open_in_source(each, [position])]
    is_defined = freedom.rule in _DEFINED_BY_HLSL
    if plain and not clean and not is_defined:
        return None
    own = failure.on_reference(module)
    undefined = next((each for each in own.undefined if each.rule == freedom.rule), None)
    element = own.elements[position]
    evidence = ValueEvidence.UNDEFINED.about(undefined) if undefined else ValueEvidence.DEPENDS.about(element, freedom)
    telling = _SHOWN_ONLY_BY.get(freedom.rule)
    may_be_hidden = telling and all(each.shader.format is not telling for each in clean)
    if may_be_hidden and freedom.rule != rules.UNDEFINED_VALUE.name:
        return None  # A compiler seldom makes up an address, so the source is the likelier.
    is_narrow = freedom.rule == freedoms.MINIMUM_PRECISION.name or freedom.width == 16
    reaches = undefined and (undefined.explains or freedom.rule == rules.RACING_READ.name)
    unexplained = (each for one, each in zip(found, own.elements, strict=True) if not one)
    verdict = CellVerdict(Blame.COMPILER, _cause(module, freedom), NextStep.FILE_COMPILER_BUG)
    return verdict.because(evidence, ValueEvidence.WITNESS_IS_DEFINED.about(witness)).but(
        ValueDoubt.SOURCE_UNSEEN.unless(clean or is_defined),
        ValueDoubt.MAY_BE_HIDDEN.when(may_be_hidden, freedom),
        ValueDoubt.ASKS_FOR_LESS.when(is_narrow and _MINIMUM_PRECISION_TYPE.search(failure.builds.subject.code)),
        ValueDoubt.OTHER_ELEMENTS.when(any(each.is_right for each in unexplained)),
        ValueDoubt.NOT_SHOWN_TO_BE_CAUSE.unless(
            reaches or own.permitted or (not own.passes and own.agrees is not False)
        ),
    )


def _has_alike(witness: Witness, freedom: Freedom) -> bool:
    alike = (each for each in witness.result.freedoms if each.rule == freedom.rule)
    return any(freedom.rule not in freedoms.ROUNDING or each.width <= freedom.width for each in alike)


def _introduced(own: ElementBounds, other: ElementBounds, witness: Witness) -> Iterator[Freedom]:
    """The freedoms of an element that the source gives no reason for, since the witness does without them."""
    if own.expected is Fit.CERTAIN or other.is_open:
        return
    for freedom in own.freedoms:
        if freedom.rule == rules.DESCRIPTOR_MISMATCH.name and witness.has_other_format:
            return  # A pipeline describes its resources for each API apart.
        is_tie = freedom.rule == rules.UNSPECIFIED_RESULT.name and freedom.instruction == "Round"
        is_invented = own.is_open and (freedom.undefined or is_tie or freedom.rule == rules.NAN_OR_INFINITY.name)
        is_relaxed = freedom.rule == freedoms.MINIMUM_PRECISION.name and not _has_alike(witness, freedom)
        is_narrower = freedom.rule in _ROUNDS and 0 < freedom.width < witness.result.narrowest and not own.is_right
        if is_invented or ((is_relaxed or is_narrower) and other.expected is Fit.CERTAIN):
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
