"""What is said of a module that the reference device has run, and of other routes. See `statements`."""

from enum import unique

from shadertrial.devices.reference import rules
from shadertrial.pipeline.model import Rule
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.records import Caveat, PermittedBehaviour, Reason, Way
from shadertrial.triage.facts import Fact, Statement


@unique
class ValueCause(Statement):
    MISCOMPILED = "{0.family} miscompiles the shader: {message}"
    MISCOMPILED_WITH_REPAIR = "{0.family} miscompiles the shader: it passes with {1.fault}"
    UNDEFINED_BY_COMPILER = "{0.family} brings in undefined behaviour ({1.rule})"
    LEFT_OPEN_BY_COMPILER = "{0.family} leaves open what HLSL fixes ({1.rule} at {1.instruction})"
    NARROWED_BY_COMPILER = "{0.family} computes at {1.width} bits what HLSL has at more ({1.instruction})"
    STRICTNESS_IGNORED = "the test asks for strict arithmetic, and the module does not ({0})"
    UNDEFINED_IN_SOURCE = "undefined behaviour reaches a checked value ({0})"
    TOO_STRICT = "the test is stricter than the accuracy that {api} promises"
    LEFT_OPEN = "the test depends on what {api} leaves open ({0})"
    DIFFERENCE = "the test holds on another route, which differs in {0.name}"
    ROUTES_AGREE = "independent routes agree on other values than the expected ones: {message}"
    NO_MODULE_PASSES = "no compiler's module gives the expected values: {message}"
    NOT_THE_DRIVER = "the compiler or the test, and not the driver: {message}"
    PERHAPS_PERMITTED = "an error that {api} may permit: {message}"


@unique
class ValueEvidence(Statement):
    REFERENCE_FAILS = "the reference device gets wrong values from the module of {0.maker}"
    REFERENCE_REPRODUCES = "the reference device gets the same wrong values from the module of {0.maker}"
    REFERENCE_PASSES = "the reference device gets the expected values from the module of {0.maker}"
    WITNESS_PASSES = "{0}, and the expected ones from {1}"
    WITNESS_AGREES = "{0}, and the same from {1}, with nothing left open"
    WITNESS_FAILS = "{0} fails there too"
    REPAIR = "the module passes with {0.phrase}{0.place}"
    UNDEFINED = "on the reference device, {0.sentence}"
    DEPENDS = "{0.name} depends on {1.instruction}, whose result {api} leaves open ({1.rule}){1.place}"
    WITNESS_IS_DEFINED = "{0} has none of that, and gets the expected values"
    WITNESS_IS_UNDEFINED = "{0} has it too"
    WITNESS_IS_OPEN = "{0} leaves that open too"
    STRICT_MODE_MISSING = "{0.maker} leaves out the execution mode or decoration that forbids it, and {1} has it"
    MODULE_IS_SOUND = "the module of {0.maker} is valid, and the reference device gets the expected values from it"
    MODULE_PERMITS = "the module of {0.maker} is valid, and the expected values are among those that it permits"
    EXACT = "all that {0.name} depends on is exact, so {api} permits no other value"
    BOUNDED = "all that {0.name} depends on is exact or bounded, and the device's value is well outside those bounds"

    REPLAYED = "the reference device gets the device's {1} with {0}, which {api} permits{2}"
    REPLAYED_EITHER = "{1} turns between the device's value and a right one with {0}, which {api} permits{2}"
    EXPECTED_WITH = "it gets the expected values with {0}"
    WITHIN_ACCURACY = "{0.element} is within the accuracy that {api} permits for {1.instruction}{1.place}"
    WITHIN_REARRANGEMENT = "{0.element} is within what rearranged arithmetic can give, which {api} permits{1.place}"
    WITHIN_REDUCTION = "{0.element} is within what the lanes can add or multiply up to in another order{1.place}"
    WITHIN_PRECISION = "{0.element} is within what 16 bits can give, which minimum precision permits{1.place}"
    WITHOUT_BOUND = "{0.element} is off by little, and {api} states no accuracy for {1.instruction} there{1.place}"
    FAILS_REVERSED = "the reference device fails too if the invocations take {1.instruction} in reverse{1.place}"
    ANY_RESULT = (
        "{0.element} comes from {1.instruction}, for whose operands {api} promises no result ({1.rule}){1.place}"
    )
    SAME_VALUES = "the device has the expected values in another order, which {1.instruction} decides{1.place}"


@unique
class ValueDoubt(Statement):
    DIFFERENCE = "the two routes differ in {0.name}, which may be why"
    GUESSED = "the test says that its expected values are a guess; check them, and delete that comment"
    SECONDED = "{0} gets the same values as this module, so the expected ones may come from a faulty route"
    ROW_MAJOR_IGNORED = "{0} takes a matrix in a byte-address buffer as column-major, whatever order the test asks for"
    OTHER_ELEMENTS = "the device is wrong in a way that this does not explain"
    SOURCE_UNSEEN = "no unoptimised module shows that the source is free of undefined behaviour"
    SOURCE_MAY_BE_UNDEFINED = "{0} leaves the value open, so the source may ({1.rule})"
    UNDEFINED_IN_SOURCE = "the unoptimised source has undefined behaviour ({0}), which an optimiser may rule out"
    MAY_BE_HIDDEN = "the source itself may have that ({0.rule}), since the other route would not show it"
    ASKS_FOR_LESS = "the source has a minimum-precision type, which lets a compiler choose 16 bits"
    REORDERED = "a compiler may rearrange floating-point arithmetic and assume that it is finite, which could give this"
    LEFT_OPEN = "{0.name} depends on what {api} leaves open ({1.rule} at {1.instruction})"
    NEAR_BOUND = "the device's values are near the permitted accuracy"
    ANY_WAVES = "{api} does not say which invocations share a wave, and the wrong values depend on that"
    OTHER_FORMAT_UNSEEN = "no route in the other format shows that HLSL itself leaves it open"
    NOT_SHOWN_TO_BE_CAUSE = "it is not shown to be what this failure comes from"
    EXCUSED = "{0.excuse}"
    STRICTNESS_IGNORED = "the test asks for strict arithmetic, and the module does not"
    OTHER_BUILD_PASSES = "another build of the compiler passes on this device ({0})"
    WITNESS_DOES_BETTER = "{0} gets the expected values, and this one need not"
    NO_WITNESS_PASSES = "no compiler at hand makes a module that passes"
    NO_INDEPENDENT_AGREEMENT = "no independent route gets the same values with nothing left open"
    PASSES_ELSEWHERE = "it passes on {0}"
    KNOWN_FAILURE = "only one compiler's routes agree, and an XFAIL says that this compiler gets the test wrong"
    SHARED_FRONT_END = "only one compiler's routes agree, and they share the front end that decides the meaning of {0}"
    WRONG_ALIKE = "DXC and Clang have one ancestor, and may be wrong alike about {0}"
    FRONT_END_UNSEEN = "only one compiler's routes agree, and no DXC at hand shows how their front end reads the source"
    DXIL_UNVALIDATED = "no validator is known to have accepted the module"
    CONVERTER = "Apple's converter stands between the module and the driver"
    DXIL_NEEDS_UNKNOWN = "the device's shader model and optional features are not known"

    # There is one of these for each `CaveatKind`, under the same name.
    IMAGE_FORMAT = "the module declares `{0}` with another format than the pipeline's"
    SPARSE_RESOURCE = "devices differ in what they make of the unmapped tiles of `{0}`"
    MANY_INVOCATIONS = "a workgroup of {0} invocations may be beyond the device's limit"
    MANY_SETS = "{0} descriptor sets may be beyond the device's limit"
    MUCH_SHARED_MEMORY = "{0} bytes of group-shared memory may be beyond the device's limit"
    UNDEFINED_ELSEWHERE = "the module has undefined behaviour ({0}), whether or not a checked value shows it"
    SIGNED_OVERFLOW = "a signed integer overflows, which a compiler may rule out{0}"
    SINGLE_PRECISION = "Vulkan promises no more than single precision for doubles, and the values are within that"
    REPORTED_WAVE_SIZE = "the device reports a wave size of {0}"
    QUADS_PARTED = "HLSL expects a square of 2 x 2 invocations to be a quad, and few drivers part it"
    UNUSUAL_ORDER = "few drivers order invocations so, and a faulty wave operation could look the same"
    OTHER_VALUES = "the reference device fails with other values than the device's"
    VALUES_UNKNOWN = "some of the wrong values are not known"
    FAULT_FITS = "{0} would give the same values"


@unique
class Remedy(Statement):
    ALL = "{0}"
    PASS_FLAG = "give the compiler `{0}`, or write the test so that {1.name} does not matter"
    AVOID_DIFFERENCE = "write the test so that the difference in {0.name} does not matter"
    ULPS = "give the result `{0.result}` `Rule: BufferFloatULP` and `ULPT: {0.amount}`"
    EPSILON = "give the result `{0.result}` `Rule: BufferFloatEpsilon` and `Epsilon: {0.amount:.2g}`"
    NO_DENORMALS = "take the denormal cases out of the test, or accept both results"
    NO_SPECIALS = "take the NaN and infinity cases out of the test, or mark them unsupported on {api}"
    DEFINED_OPERANDS = "keep the operands where the function is defined"
    ANY_WAVE_SIZE = "make the test hold at any wave size, or require the size that it needs"
    ONE_ROW = "give the test a workgroup of one row, and index its data by `WaveGetLaneIndex()`"
    ANY_ORDER = "check only values that do not depend on the order of invocations"
    PRECISE = "declare the result `precise`"
    EXACT_SUMS = "use operands whose sums and products are exact"
    FULL_PRECISION = "keep minimum-precision values within 16 bits, or use a type of full precision"
    NAME_DERIVATIVE = "use the `_coarse` or the `_fine` derivative"
    CLEAR_OF_EDGES = "keep the checked pixels clear of edges, and give interpolated values a tolerance"
    SOME_TOLERANCE = "give the result a tolerance, and keep the operands where the function has a stated accuracy"
    AVOID = "check only values that do not depend on it"


_WAYS = {
    Way.DENORMALS_KEPT: "denormals kept",
    Way.DENORMALS_FLUSHED: "denormals flushed to zero",
    Way.UNSIGNED_ZERO: "the sign of zero ignored",
    Way.FUSED: "products fused with sums",
    Way.STEPWISE: "an instruction's steps rounded and not fused",
    Way.WIDE: "16-bit intermediates kept at 32 bits",
    Way.TOWARD_ZERO: "rounding toward zero",
    Way.CANCELLED: "arithmetic rearranged so that terms cancel",
    Way.SIXTEEN_BITS: "minimum precision at 16 bits",
    Way.FINE: "fine derivatives",
    Way.WAVE_SIZE: "waves of {0.size}",
    Way.ROW_WAVES: "a wave for each row of the workgroup",
    Way.TILED_WAVES: "waves that are tiles of the workgroup",
    Way.OTHER_ORDER: "the invocations in another order",
    Way.OTHER_FILL_RULE: "bottom and right edges owning the samples on them",
    Way.COARSE_GRID: "vertices rounded to 1/16 of a pixel",
    Way.ATOMICS_REVERSED: "atomics in the opposite order",
}
_WITHIN = {
    freedoms.ACCURACY.name: ValueEvidence.WITHIN_ACCURACY,
    freedoms.REARRANGEMENT.name: ValueEvidence.WITHIN_REARRANGEMENT,
    freedoms.REDUCTION_ORDER.name: ValueEvidence.WITHIN_REDUCTION,
    freedoms.MINIMUM_PRECISION.name: ValueEvidence.WITHIN_PRECISION,
    freedoms.NO_BOUND.name: ValueEvidence.WITHOUT_BOUND,
}
_UNREPLAYED = {
    Way.ANY_RESULT: ValueEvidence.ANY_RESULT,
    Way.SAME_VALUES: ValueEvidence.SAME_VALUES,
    Way.FAILS_REVERSED: ValueEvidence.FAILS_REVERSED,
}
"""The ways for which no replay has given the device's values."""
_REMEDIES = {
    rules.DENORMAL.name: Remedy.NO_DENORMALS,
    rules.NAN_OR_INFINITY.name: Remedy.NO_SPECIALS,
    rules.UNSPECIFIED_RESULT.name: Remedy.DEFINED_OPERANDS,
    rules.WAVE_SIZE.name: Remedy.ANY_WAVE_SIZE,
    rules.ATOMIC_ORDER.name: Remedy.ANY_ORDER,
    rules.FUSED.name: Remedy.PRECISE,
    rules.FILL_RULE.name: Remedy.CLEAR_OF_EDGES,
    rules.SUBPIXEL_PRECISION.name: Remedy.CLEAR_OF_EDGES,
    freedoms.WAVE_LAYOUT.name: Remedy.ONE_ROW,
    freedoms.REARRANGEMENT.name: Remedy.PRECISE,
    freedoms.REDUCTION_ORDER.name: Remedy.EXACT_SUMS,
    freedoms.MINIMUM_PRECISION.name: Remedy.FULL_PRECISION,
    freedoms.DERIVATIVE.name: Remedy.NAME_DERIVATIVE,
    freedoms.NO_BOUND.name: Remedy.SOME_TOLERANCE,
}


def doubts_from(*caveats: Caveat | None) -> list[Fact]:
    return [ValueDoubt[each.kind.name].about(each.subject) for each in caveats if each]


def evidence_from(permitted: PermittedBehaviour) -> list[Fact]:
    expected = [ValueEvidence.EXPECTED_WITH.about(_way(each)) for each in filter(None, [permitted.expected_with])]
    return [*map(_reason, permitted.reasons), *expected]


def remedy_from(permitted: PermittedBehaviour) -> Fact:
    """How the test avoids each of the freedoms."""
    remedies = [Fact(each) for each in dict.fromkeys(filter(None, map(_REMEDIES.get, permitted.rules)))]
    if not freedoms.ROUNDING.isdisjoint(permitted.rules):
        remedies += (
            (Remedy.ULPS if each.rule is Rule.ULP else Remedy.EPSILON).about(each) for each in permitted.tolerances
        )
    return Remedy.ALL.about(remedies) if remedies else Fact(Remedy.AVOID)


def _reason(reason: Reason) -> Fact:
    if reason.way is None:
        return _WITHIN[reason.rule].about(reason, reason.freedom)
    if reason.way in _UNREPLAYED:
        return _UNREPLAYED[reason.way].about(reason, reason.freedom)
    statement = ValueEvidence.REPLAYED_EITHER if reason.element else ValueEvidence.REPLAYED
    return statement.about(_way(reason), reason.element or "values", reason.freedom.place if reason.freedom else "")


def _way(reason: Reason) -> str:
    return _WAYS[reason.way].format(reason) if reason.way else ""
