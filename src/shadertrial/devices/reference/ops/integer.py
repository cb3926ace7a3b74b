"""Integer, bit and logical operations, those of GLSL.std.450 among them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import Formula, View, handles, register, total
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Value, signed, unsigned, wrapped

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def _reverse_bits(value: Array) -> Array:
    return _REVERSED_BYTES[np.ascontiguousarray(value).view(np.uint8)].view(value.dtype).byteswap()


def highest_bit(value: Array) -> Array:
    """The position of an unsigned value's highest set bit, or -1 for zero."""
    for shift in (1, 2, 4, 8, 16, 32):
        value = value | value >> shift
    return np.asarray(np.bitwise_count(value).astype(np.int32) - 1)


total("OpIAdd", np.add, unsigned, Trait.COMMUTATIVE)
total("OpISub", np.subtract, unsigned)
total("OpSNegate", np.negative, unsigned)
total("OpNot", np.invert, unsigned)
total("OpBitwiseXor", np.bitwise_xor, unsigned, Trait.COMMUTATIVE)
total("OpIEqual", np.equal, unsigned, Trait.COMMUTATIVE)
total("OpINotEqual", np.not_equal, unsigned, Trait.COMMUTATIVE)
total("OpBitCount", np.bitwise_count, unsigned)
total("OpBitReverse", _reverse_bits, unsigned)
total("FindUMsb", highest_bit, unsigned)
total("FindILsb", lambda value: highest_bit(value & -value), unsigned)
total("FindSMsb", lambda value: highest_bit(unsigned(np.where(value < 0, ~value, value))), signed)
total("SAbs", np.abs, signed, Trait.READS_SIGN)
total("SSign", np.sign, signed)
total("OpLogicalNot", np.logical_not, None)
total("OpLogicalEqual", np.equal, None, Trait.COMMUTATIVE)
total("OpLogicalNotEqual", np.not_equal, None, Trait.COMMUTATIVE)


def _absorbing(name: str, formula: Callable[[Array, Array], Array], absorbs: Callable[[Array], Array]) -> None:
    """Register an operation in which one clean operand can decide the result, whatever the other is."""

    @handles(name, traits=(Trait.COMMUTATIVE,))
    def handler(m: Machine, a: Lanes, b: Lanes) -> Lanes:
        x, y = (each.data if each.data.dtype == np.bool_ else unsigned(each.data) for each in (a, b))
        result = m.derive(formula(x, y).astype(m.dtype, copy=False), a, b)
        if result.taint is None:
            return result
        decided = [absorbs(data) & (each.taint is None or each.taint == 0) for data, each in ((x, a), (y, b))]
        return Lanes(result.data, result.taint * ~(decided[0] | decided[1]))


_absorbing("OpIMul", np.multiply, lambda value: value == 0)
_absorbing("OpBitwiseAnd", np.bitwise_and, lambda value: value == 0)
_absorbing("OpLogicalAnd", np.logical_and, lambda value: value == 0)
_absorbing("OpBitwiseOr", np.bitwise_or, lambda value: ~value == 0)
_absorbing("OpLogicalOr", np.logical_or, lambda value: ~value == 0)
total("OpAny", lambda vector: vector.any(axis=0), None, mixed=True)
total("OpAll", lambda vector: vector.all(axis=0), None, mixed=True)


def clamp(m: Machine, *operands: Lanes, view: View) -> Lanes:
    value, low, high = (view(operand.data) for operand in operands)
    result = m.derive(np.minimum(np.maximum(value, low), high).astype(m.dtype), *operands)
    return m.suspect(result, rules.UNSPECIFIED_RESULT, low > high, "clamps to a minimum above the maximum")


def _divided(m: Machine, formula: Formula, view: View, a: Lanes, b: Lanes) -> Lanes:
    result = m.derive(formula(view(a.data), view(b.data)).astype(m.dtype, copy=False), a, b)
    return (
        m.suspect(result, rules.DIVISION_BY_ZERO, b.data == 0, "divides an integer by zero") if m.checking else result
    )


def divide_unsigned(m: Machine, a: Lanes, b: Lanes, formula: Formula) -> Lanes:
    def with_all_ones(x: Array, y: Array) -> Array:
        return np.where(y == 0, ~y, formula(x, y))

    return _divided(m, with_all_ones if m.api.quotient_by_zero_is_all_ones else formula, unsigned, a, b)


def _unless_overflowing(m: Machine, result: Lanes, x: Array, y: Array) -> Lanes:
    overflow = (x == np.iinfo(x.dtype).min) & (y == -1)
    return m.suspect(result, rules.DIVISION_OVERFLOW, overflow, "divides the least integer by -1")


@handles("OpSDiv", traits=(Trait.READS_SIGN,))
def divide_signed(m: Machine, a: Lanes, b: Lanes) -> Lanes:
    result = _divided(m, lambda x, y: (x - np.fmod(x, y)) // y, signed, a, b)
    return _unless_overflowing(m, result, signed(a.data), signed(b.data)) if m.checking else result


def signed_remainder(m: Machine, a: Lanes, b: Lanes, formula: Formula) -> Lanes:
    result, x, y = _divided(m, formula, signed, a, b), signed(a.data), signed(b.data)
    if not m.checking:
        return result
    if m.api.signed_remainders:
        return _unless_overflowing(m, result, x, y)
    detail = f"takes a remainder with a negative operand, which {m.api.name} defines only with maintenance8"
    return m.suspect(result, rules.NEGATIVE_REMAINDER, ((x < 0) | (y < 0)) & (y != 0), detail)


register("OpUDiv", divide_unsigned, formula=np.floor_divide)
register("OpUMod", divide_unsigned, formula=np.mod)
register("OpSRem", signed_remainder, Trait.READS_SIGN, formula=np.fmod)
register("OpSMod", signed_remainder, Trait.READS_SIGN, formula=np.mod)


def shift(m: Machine, base: Lanes, amount: Lanes, formula: Formula, view: View) -> Lanes:
    value, bits, count = view(base.data), 8 * base.data.itemsize, unsigned(amount.data)
    data = formula(value, (count & bits - 1).astype(value.dtype, copy=False))
    result = m.derive(data.astype(m.dtype, copy=False), base, amount)
    if m.api.masks_shifts:
        return result
    return m.suspect(
        result, rules.OVERSIZED_SHIFT, count >= bits, lambda lane: f"shifts {bits} bits by {m.at(count, lane)}"
    )


register("OpShiftLeftLogical", shift, formula=np.left_shift, view=unsigned)
register("OpShiftRightLogical", shift, formula=np.right_shift, view=unsigned)
register("OpShiftRightArithmetic", shift, formula=np.right_shift, view=signed)


def bit_field(m: Machine, *operands: Lanes, formula: Formula) -> Lanes:
    """The formula takes the values, the field's offset, and a mask with as many low bits as the field has."""
    *values, offset, count = (unsigned(operand.data).astype(np.uint64) for operand in operands)
    # NumPy shifts all bits out when the count is the width or more.
    data = formula(*values, offset, ~(~np.uint64(0) << count))
    bits = 8 * operands[0].data.itemsize
    outside = (offset > bits) | (count > bits) | (offset + count > bits)
    result = m.derive(data.astype(m.dtype), *operands)
    return m.suspect(result, rules.OVERSIZED_SHIFT, outside, f"names a bit field that is not within {bits} bits")


def _inserted(base: Array, part: Array, offset: Array, mask: Array) -> Array:
    return np.asarray(base & ~(mask << offset) | (part & mask) << offset)


def _sign_extended(base: Array, offset: Array, mask: Array) -> Array:
    field = base >> offset & mask
    return np.where(field > mask >> 1, field | ~mask, field)


register("OpBitFieldInsert", bit_field, formula=_inserted)
register("OpBitFieldSExtract", bit_field, formula=_sign_extended)
register("OpBitFieldUExtract", bit_field, formula=lambda base, offset, mask: base >> offset & mask)


def _exact(array: Array) -> Any:
    """Convert to Python's integers, which do not overflow."""
    return array.astype(object)


def extended(m: Machine, a: Lanes, b: Lanes, formula: Formula, view: View = unsigned, borrows: bool = False) -> Value:
    """The low and the high half of the exact result."""
    whole = formula(_exact(view(a.data)), _exact(view(b.data)))
    high = whole >> 8 * a.data.itemsize
    dtype = np.dtype(m.run.layouts.of(m.type.members[0].type).dtype)
    return tuple(m.derive(wrapped(part, dtype), a, b) for part in (whole, -high if borrows else high))


register("OpIAddCarry", extended, formula=np.add)
register("OpISubBorrow", extended, formula=np.subtract, borrows=True)
register("OpUMulExtended", extended, formula=np.multiply)
register("OpSMulExtended", extended, formula=np.multiply, view=signed)


def dot(m: Machine, a: Lanes, b: Lanes, *accumulator: Lanes, views: tuple[View, View]) -> Lanes:
    """A scalar operand is a vector of four bytes. The sum with an accumulator saturates."""
    x, y = (
        _exact(view(bytes_of(each.data) if each.data.ndim == 1 else each.data))
        for view, each in zip(views, (a, b), strict=True)
    )
    whole = (x * y).sum(axis=0)
    if accumulator:
        start = views[0](accumulator[0].data)
        whole = np.clip(whole + _exact(start), np.iinfo(start.dtype).min, np.iinfo(start.dtype).max)
    return m.derive(wrapped(whole, m.dtype), a, b, *accumulator, mixed=True)


def bytes_of(packed: Array) -> Array:
    """The four bytes of each word, as a vector."""
    return np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4).T


for _signs, _views in {"S": (signed, signed), "U": (unsigned, unsigned), "SU": (signed, unsigned)}.items():
    register(f"Op{_signs}Dot", dot, Trait.COMMUTATIVE, views=_views)
    register(f"Op{_signs}DotAccSat", dot, views=_views)


def _register_family(letter: str, view: View, *traits: Trait) -> None:
    """Register the operations that exist once for signed and once for unsigned integers."""
    total(f"Op{letter}LessThan", np.less, view, *traits)
    total(f"Op{letter}LessThanEqual", np.less_equal, view, *traits)
    total(f"Op{letter}GreaterThan", np.greater, view, *traits)
    total(f"Op{letter}GreaterThanEqual", np.greater_equal, view, *traits)
    total(f"Op{letter}Convert", np.asarray, view, *traits)
    total(f"{letter}Min", np.minimum, view, Trait.COMMUTATIVE, *traits)
    total(f"{letter}Max", np.maximum, view, Trait.COMMUTATIVE, *traits)
    register(f"{letter}Clamp", clamp, *traits, view=view)


_register_family("S", signed, Trait.READS_SIGN)
_register_family("U", unsigned)
