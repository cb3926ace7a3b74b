"""Integer, bit and logical operations, those of GLSL.std.450 among them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import handles, total
from shadertrial.devices.reference.values import Array, Lanes, dtype_of, signed, unsigned, wrapped

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
_VIEWS = {"S": signed, "U": unsigned}


def _reverse_bits(value: Array) -> Array:
    return _REVERSED_BYTES[np.ascontiguousarray(value).view(np.uint8)].view(value.dtype).byteswap()


def highest_bit(value: Array) -> Array:
    """Of an unsigned value; -1 for zero."""
    for shift in (1, 2, 4, 8, 16, 32):
        value = value | value >> shift
    return np.asarray(np.bitwise_count(value).astype(np.int32) - 1)


for _name, _formula in {
    "OpIAdd": np.add,
    "OpISub": np.subtract,
    "OpSNegate": np.negative,
    "OpNot": np.invert,
    "OpBitwiseXor": np.bitwise_xor,
    "OpIEqual": np.equal,
    "OpINotEqual": np.not_equal,
    "OpBitCount": np.bitwise_count,
    "OpBitReverse": _reverse_bits,
    "FindUMsb": highest_bit,
    "FindILsb": lambda value: highest_bit(value & -value),
}.items():
    total(_name, _formula, unsigned)  # type: ignore[arg-type]

for _sign, _view in _VIEWS.items():
    total(f"Op{_sign}LessThan", np.less, _view)
    total(f"Op{_sign}LessThanEqual", np.less_equal, _view)
    total(f"Op{_sign}GreaterThan", np.greater, _view)
    total(f"Op{_sign}GreaterThanEqual", np.greater_equal, _view)
    total(f"Op{_sign}Convert", np.asarray, _view)
    total(f"{_sign}Min", np.minimum, _view)
    total(f"{_sign}Max", np.maximum, _view)

total("SAbs", np.abs, signed)
total("SSign", np.sign, signed)
total("FindSMsb", lambda value: highest_bit(unsigned(np.where(value < 0, ~value, value))), signed)
total("OpLogicalNot", np.logical_not)
total("OpLogicalEqual", np.equal)
total("OpLogicalNotEqual", np.not_equal)


def _absorbing(name: str, formula: Callable[[Array, Array], Array], absorbs: Callable[[Array], Array]) -> None:
    """Register an operation in which one clean operand can decide the result, whatever the other is."""

    @handles(name)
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
total("OpAny", lambda vector: vector.any(axis=0), mixed=True)
total("OpAll", lambda vector: vector.all(axis=0), mixed=True)


@handles("SClamp", "UClamp")
def clamp(m: Machine, *operands: Lanes) -> Lanes:
    value, low, high = (_VIEWS[m.instruction.name[0]](operand.data) for operand in operands)
    result = m.derive(np.minimum(np.maximum(value, low), high).astype(m.dtype), *operands)
    return m.suspect(result, rules.UNSPECIFIED_RESULT, low > high, "clamps to a minimum above the maximum")


@handles("OpUDiv", "OpUMod", "OpSDiv", "OpSRem", "OpSMod")
def divide(m: Machine, a: Lanes, b: Lanes) -> Lanes:
    sign, kind = m.instruction.name[2], m.instruction.name[3:]
    x, y = _VIEWS[sign](a.data), _VIEWS[sign](b.data)
    if kind == "Div":
        data = (x - np.fmod(x, y)) // y if sign == "S" else x // y
    else:
        data = np.mod(x, y) if kind == "Mod" else np.fmod(x, y)
    result = m.derive(data.astype(m.dtype, copy=False), a, b)
    if not m.checking:
        return result
    result = m.suspect(result, rules.DIVISION_BY_ZERO, y == 0, "divides an integer by zero")
    if sign == "U":
        return result
    if kind == "Div":
        overflow = (x == np.iinfo(x.dtype).min) & (y == -1)
        return m.suspect(result, rules.DIVISION_OVERFLOW, overflow, "divides the least integer by -1")
    # Vulkan, "Precision of Individual Operations". The suite does not enable maintenance8.
    detail = "takes a remainder with a negative operand, which Vulkan defines only with maintenance8"
    return m.suspect(result, rules.NEGATIVE_REMAINDER, ((x < 0) | (y < 0)) & (y != 0), detail)


@handles("OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic")
def shift(m: Machine, base: Lanes, amount: Lanes) -> Lanes:
    name, bits, count = m.instruction.name, 8 * base.data.itemsize, unsigned(amount.data)
    value = signed(base.data) if name.endswith("Arithmetic") else unsigned(base.data)
    within = (count & bits - 1).astype(value.dtype, copy=False)
    data = value << within if "Left" in name else value >> within
    result = m.derive(data.astype(m.dtype, copy=False), base, amount)
    return m.suspect(
        result, rules.OVERSIZED_SHIFT, count >= bits, lambda lane: f"shifts {bits} bits by {m.at(count, lane)}"
    )


@handles("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract")
def bit_field(m: Machine, *operands: Lanes) -> Lanes:
    *values, offset, count = (unsigned(operand.data).astype(np.uint64) for operand in operands)
    # NumPy shifts all bits out when the count is the width or more.
    field = ~(~np.uint64(0) << count)
    if m.instruction.name == "OpBitFieldInsert":
        data = values[0] & ~(field << offset) | (values[1] & field) << offset
    else:
        data = values[0] >> offset & field
        if m.instruction.name == "OpBitFieldSExtract":
            data = np.where(data > field >> 1, data | ~field, data)
    bits = 8 * operands[0].data.itemsize
    outside = (offset > bits) | (count > bits) | (offset + count > bits)
    result = m.derive(data.astype(m.dtype), *operands)
    return m.suspect(result, rules.OVERSIZED_SHIFT, outside, f"names a bit field that is not within {bits} bits")


def _exact(array: Array) -> Any:
    """As Python's integers, which do not overflow."""
    return array.astype(object)


@handles("OpIAddCarry", "OpISubBorrow", "OpUMulExtended", "OpSMulExtended")
def extended(m: Machine, a: Lanes, b: Lanes) -> tuple[Lanes, ...]:
    name = m.instruction.name
    x, y = (_exact((signed if name == "OpSMulExtended" else unsigned)(each.data)) for each in (a, b))
    whole = x + y if name == "OpIAddCarry" else x - y if name == "OpISubBorrow" else x * y
    high = whole >> 8 * a.data.itemsize
    parts = (whole, -high if name == "OpISubBorrow" else high)
    dtype = np.dtype(m.run.layouts.of(m.type.members[0].type).dtype)
    return tuple(m.derive(wrapped(part, dtype), a, b) for part in parts)


@handles(*(f"Op{signs}Dot{suffix}" for signs in ("S", "U", "SU") for suffix in ("", "AccSat")))
def dot(m: Machine, a: Lanes, b: Lanes, *accumulator: Lanes) -> Lanes:
    signs = m.instruction.name[2:].partition("Dot")[0]
    x, y = (
        _exact(_VIEWS[sign](_bytes(each.data) if each.data.ndim == 1 else each.data))
        for sign, each in ((signs[0], a), (signs[-1], b))
    )
    whole = (x * y).sum(axis=0)
    if accumulator:
        limits = np.iinfo(dtype_of("u" if signs == "U" else "i", m.dtype.itemsize))
        whole = np.clip(whole + _exact(_VIEWS[signs[0]](accumulator[0].data)), limits.min, limits.max)
    return m.derive(wrapped(whole, m.dtype), a, b, *accumulator, mixed=True)


def _bytes(packed: Array) -> Array:
    return np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4).T
