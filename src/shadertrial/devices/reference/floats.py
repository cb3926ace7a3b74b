"""The floating-point environment: rounding, denormals, and what the API leaves open about them.

Every operation is computed in double precision and rounded once. For 16 and 32 bits that gives the correctly rounded
sum, product, quotient and root.
"""

from collections.abc import Callable, Sequence

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Intermediates
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, DType, Lanes, any_component, unsigned

LEAST_NORMAL = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
_NORMAL_BITS = {
    2: (0x7FFF, 0x0400, 0x7800),
    4: (0x7FFF_FFFF, 0x0080_0000, 0x7F00_0000),
    8: ((1 << 63) - 1, 1 << 52, 0x7FE << 52),
}
"""By size: the mask of all but the sign, the bits of the least normal number, and the distance from it to infinity."""
_DOUBLE = np.dtype(np.float64)


def width_of(dtype: DType) -> int:
    return 8 * dtype.itemsize


def may_contract(m: Machine, result: int) -> bool:
    return "NoContraction" not in m.run.module.decorations(result)


def _keeps_denormals(m: Machine, width: int) -> bool:
    bound = m.api.float_modes_bind_all or Trait.KEEPS_DENORMALS in m.step.traits
    return bound and width in m.run.modes["DenormPreserve"]


def _keeps_specials(m: Machine, width: int, waiver: str) -> bool:
    """Whether the instruction has to honour the special values that the fast-math flag `waiver` would waive."""
    bound = m.api.float_modes_bind_all or Trait.KEEPS_SPECIALS in m.step.traits
    (flags,) = m.run.module.decorations(m.instruction.result).get("FPFastMathMode", ((),))
    return bound and width in m.run.modes["SignedZeroInfNanPreserve"] and waiver not in flags


def _denormal(values: Array, width: int) -> Array:
    return np.asarray((np.abs(values) < LEAST_NORMAL[width]) & (values != 0))


def adjust(m: Machine, values: Array, width: int) -> Array:
    """An operand or a result, as arithmetic sees it under the run's modes and choices."""
    choices = m.choices
    if width in m.run.modes["DenormFlushToZero"] or (
        width in choices.flush_denormals and not _keeps_denormals(m, width)
    ):
        denormal = _denormal(values, width)
        values = np.where(denormal, values * 0, values) if np.count_nonzero(denormal) else values
    if choices.positive_zeros and not _keeps_specials(m, width, "NSZ"):
        values = values + 0
    return values


def rounded(m: Machine, exact: Array, dtype: DType, *, toward_zero: bool = False) -> Array:
    data, width, modes = exact.astype(dtype, copy=False), width_of(dtype), m.run.modes
    chosen = m.choices.round_toward_zero and width not in modes["RoundingModeRTE"]
    if toward_zero or chosen or width in modes["RoundingModeRTZ"]:
        data = np.where(np.abs(data) > np.abs(exact), np.nextafter(data, dtype.type(0)), data)
    # The sign and payload of a NaN that the host makes depend on its processor.
    nan = np.isnan(data)
    return np.where(nan, dtype.type(np.nan), data) if np.count_nonzero(nan) else data


def _ordinary(arrays: Sequence[Array]) -> bool:
    """Whether the arrays hold only +0 and normal numbers, as they usually do. Then no mode or choice has a say."""
    for dtype in {array.dtype for array in arrays}:
        if dtype.kind == "f":
            bits = unsigned(np.concatenate([array for array in arrays if array.dtype == dtype], axis=None))
            magnitude, least, span = _NORMAL_BITS[dtype.itemsize]
            if np.count_nonzero((bits & magnitude) - least < span) != np.count_nonzero(bits):
                return False
    return True


def watch(m: Machine, result: Lanes, seen: Sequence[tuple[Array, int]], *, mixed: bool = False) -> Lanes:
    """Taint a result where any of the values seen, each with its declared width, is one that the API may ignore."""
    if not m.observer.choices:
        return result
    for values, width in seen:
        found = []
        if not _keeps_denormals(m, width) and width not in m.run.modes["DenormFlushToZero"]:
            detail = f"takes or gives a {width}-bit denormal, which {m.api.name} may keep or flush to zero"
            found.append((rules.DENORMAL, _denormal(values, width), detail))
        if not _keeps_specials(m, width, "NotNaN"):
            detail = f"takes or gives a NaN or an infinity, which {m.api.name} may assume does not happen"
            found.append((rules.NAN_OR_INFINITY, ~np.isfinite(values), detail))
        if not _keeps_specials(m, width, "NSZ"):
            detail = f"takes or gives -0, whose sign {m.api.name} may ignore"
            found.append((rules.SIGNED_ZERO, (values == 0) & np.signbit(values), detail))
        for rule, where, detail in found:
            result = m.suspect(result, rule, any_component(where) if mixed else where, detail)
    return result


def differs(a: Array, b: Array) -> Array:
    """Zeros of both signs count as one number, and so do all NaNs."""
    return np.asarray((a != b) & ((a == a) | (b == b)))


def evaluate(
    m: Machine,
    formula: Callable[..., Array],
    operands: Sequence[Lanes],
    *,
    mixed: bool = False,
    stepwise: Callable[..., Array] | None = None,
    dtype: DType | None = None,
) -> Lanes:
    """Apply a formula over doubles to the instruction's operands, and round its result to `dtype` or the result type.

    `mixed` is as for `Machine.derive`. `stepwise` is the formula for operands of their own type, if it has steps that
    an implementation may round.
    """
    dtype = m.dtype if dtype is None else dtype
    arrays = [operand.data for operand in operands]
    if Trait.BASIC in m.step.traits and m.computes_as_is and arrays[0].dtype != np.float16:
        return _evaluate_as_is(m, formula, operands, dtype)
    inputs = [array.astype(_DOUBLE, copy=False) if array.dtype.kind == "f" else array for array in arrays]

    def in_steps(*values: Array) -> Array:
        return (stepwise or formula)(*[each.astype(dtype) for each in values])

    stepped = stepwise is not None and _rounds_steps(m, dtype)
    chosen, other = (in_steps, formula) if stepped else (formula, in_steps)
    exact = chosen(*inputs)
    data = exact.astype(dtype, copy=False)
    if m.rounds_plainly and _ordinary([*arrays, data]):
        result = m.derive(data, *operands, mixed=mixed)
    else:
        seen = {n: (each, _operand_width(m, n, arrays[n])) for n, each in enumerate(inputs) if each.dtype.kind == "f"}
        inputs = [adjust(m, *seen[n]) if n in seen else each for n, each in enumerate(inputs)]
        exact = chosen(*inputs)
        result = watch(m, _finish(m, m.derive(exact, *operands, mixed=mixed), dtype), [*seen.values()], mixed=mixed)
    if stepwise and m.observer.choices:
        detail = f"has steps that {m.api.name} may round one by one or not at all"
        where = differs(other(*inputs).astype(dtype), result.data)
        result = m.suspect(result, rules.FUSED if stepped else rules.UNFUSED, where, detail)
    if dtype.itemsize == 2 and m.observer.choices and _may_widen(m, dtype):
        detail = f"gives a result that 16 bits cannot hold, which {m.api.name} may keep at a higher precision"
        result = m.suspect(result, rules.WIDER_INTERMEDIATE, differs(exact, result.data), detail)
    return result


def _evaluate_as_is(m: Machine, formula: Callable[..., Array], operands: Sequence[Lanes], dtype: DType) -> Lanes:
    arrays = [operand.data for operand in operands]
    data = formula(*arrays).astype(dtype, copy=False)
    if _ordinary([*arrays, data]):
        return m.derive(data, *operands)
    seen = [(array, width_of(array.dtype)) for array in arrays]
    return watch(m, _finish(m, m.derive(formula(*[adjust(m, *each) for each in seen]), *operands), dtype), seen)


def _rounds_steps(m: Machine, dtype: DType) -> bool:
    intermediates = m.choices.intermediates
    usual = intermediates is not Intermediates.FUSED and dtype != np.float16 and Trait.FUSED not in m.step.traits
    return usual or intermediates is Intermediates.STEPWISE


def _operand_width(m: Machine, position: int, data: Array) -> int:
    maybe_widened = m.choices.intermediates is Intermediates.WIDE and position < len(m.step.inputs)
    return width_of(m.declared_dtype(position) if maybe_widened else data.dtype)


def _may_widen(m: Machine, dtype: DType) -> bool:
    return dtype == np.float16 and Trait.CONVERTS not in m.step.traits and may_contract(m, m.instruction.result)


def _finish(m: Machine, exact: Lanes, dtype: DType) -> Lanes:
    if dtype.kind != "f":
        return Lanes(exact.data.astype(dtype, copy=False), exact.taint)
    width, wide = width_of(dtype), m.choices.intermediates is Intermediates.WIDE and _may_widen(m, dtype)
    data = rounded(m, exact.data, np.dtype(np.float32) if wide else dtype)
    return watch(m, Lanes(adjust(m, data, width), exact.taint), [(data, width)])


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum and its error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _sum_to_odd(a: Array, b: Array) -> Array:
    """The sum, with its last bit set if it is inexact, so that rounding it again does no harm."""
    total, error = _two_sum(a, b)
    nudge = (error != 0) & np.isfinite(error) & (unsigned(total) & 1 == 0)
    if not np.count_nonzero(nudge):
        return total
    return np.where(nudge, np.nextafter(total, np.copysign(np.inf, error)), total)


def _halves(value: Array) -> tuple[Array, Array]:
    """Two parts of 26 bits each (Veltkamp)."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def fused_multiply_add(a: Array, b: Array, c: Array, dtype: DType) -> Array:
    """A double that rounds to the same `dtype` as the exact a * b + c (Boldo and Melquiond, 2008)."""
    product = a * b
    if dtype != _DOUBLE:
        return _sum_to_odd(product, c)
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product_error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, sum_error = _two_sum(c, product)
    rest = _sum_to_odd(sum_error, product_error)
    return np.where(np.isfinite(rest) & (rest != 0), total + rest, total)
