"""Conversions between types, and the packing functions of GLSL.std.450."""

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.floating import arithmetic
from shadertrial.devices.reference.ops.table import View, handles, register
from shadertrial.devices.reference.traits import STRICT, Trait
from shadertrial.devices.reference.values import Array, DType, Lanes, dtype_of, signed, unsigned

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)

arithmetic("OpFConvert", np.asarray, Trait.CONVERTS, *STRICT)


def to_float(m: Machine, value: Lanes, view: View) -> Lanes:
    integers = view(value.data)
    # A double would round a 64-bit integer a first time, so NumPy gets it as it is.
    data = floats.rounded(m, integers if integers.itemsize == 8 else integers.astype(np.float64), m.dtype)
    return floats.watch(m, m.derive(data, value), [(data, floats.width_of(m.dtype))] if m.dtype == _HALF else [])


def to_integer(m: Machine, value: Lanes, kind: str) -> Lanes:
    target = dtype_of(kind, m.dtype.itemsize)
    limits, whole = np.iinfo(target), np.trunc(value.data.astype(np.float64))
    above = whole >= float(limits.max + 1)
    outside = above | ~(whole >= float(limits.min))
    # Out of range, hardware tends to saturate, and to give 0 for a NaN.
    data = np.where(above, limits.max, np.fmax(np.where(above | np.isnan(whole), 0, whole), limits.min).astype(target))
    result = m.derive(data.astype(m.dtype, copy=False), value)
    if limits.bits in m.api.saturating_widths:
        return result
    return m.suspect(
        result,
        rules.CONVERSION_RANGE,
        outside,
        lambda lane: f"converts {m.at(value.data, lane)} to {target.name}, which cannot hold it",
    )


register("OpConvertSToF", to_float, view=signed)
register("OpConvertUToF", to_float, view=unsigned)
register("OpConvertFToS", to_integer, kind="i")
register("OpConvertFToU", to_integer, kind="u")


@handles("OpQuantizeToF16")
def quantize(m: Machine, value: Lanes) -> Lanes:
    def formula(x: Array) -> Array:
        half = x.astype(_HALF).astype(np.float64)
        return np.where(np.abs(half) < floats.LEAST_NORMAL[16], half * 0, half)

    return floats.evaluate(m, formula, [value])


def _reinterpret(m: Machine, value: Lanes, dtype: DType, shape: tuple[int, ...]) -> Lanes:
    """The same bits as other components, of which the first holds the lowest."""
    if value.data.itemsize == dtype.itemsize:
        return Lanes(value.data.view(dtype), value.taint)

    def regroup(rows: Array) -> Array:
        return rows.T.reshape(*shape, -1)

    lanes = value.data.shape[-1]
    data = regroup(np.ascontiguousarray(value.data.reshape(-1, lanes).T).view(dtype))
    if value.taint is None:
        return Lanes(data)
    taint = value.taint.reshape(-1, value.taint.shape[-1])
    if dtype.itemsize < value.data.itemsize:
        return Lanes(data, taint.repeat(value.data.itemsize // dtype.itemsize, axis=0))
    groups = taint.reshape(-1, dtype.itemsize // value.data.itemsize, taint.shape[-1])
    return Lanes(data, np.array([m.labels.fold(group) for group in groups]).reshape(*shape, -1))


def _as_result(m: Machine, value: Lanes) -> Lanes:
    return _reinterpret(m, value, m.dtype, m.run.layouts.of(m.type).shape)


@handles("OpBitcast", traits=(Trait.MOVES,))
@handles("PackDouble2x32", "UnpackDouble2x32")
def bitcast(m: Machine, value: Lanes) -> Lanes:
    if value.data.dtype == _SINGLE and m.declared_dtype(0) == _HALF:
        value = Lanes(value.data.astype(_HALF), value.taint)
    return _as_result(m, value)


@handles("PackHalf2x16", traits=(Trait.CONVERTS, Trait.UNBOUNDED, Trait.KEEPS_DENORMALS))
def pack_half(m: Machine, vector: Lanes) -> Lanes:
    halves = floats.evaluate(m, np.asarray, [vector], dtype=_HALF)
    return _as_result(m, halves)


@handles("UnpackHalf2x16", traits=(Trait.KEEPS_DENORMALS,))
def unpack_half(m: Machine, packed: Lanes) -> Lanes:
    halves = _reinterpret(m, packed, _HALF, (2,))
    data = floats.rounded(m, floats.adjust(m, halves.data, 16), m.dtype)
    return floats.watch(m, Lanes(data, halves.taint), [(halves.data, 16)])


def pack_normalized(m: Machine, vector: Lanes, field: DType) -> Lanes:
    def formula(x: Array) -> Array:
        return np.asarray(np.rint(np.fmin(np.fmax(x, -1 if field.kind == "i" else 0), 1) * np.iinfo(field).max))

    return _as_result(m, floats.evaluate(m, formula, [vector], dtype=field))


def unpack_normalized(m: Machine, packed: Lanes, field: DType) -> Lanes:
    fields = _reinterpret(m, packed, field, (4 // field.itemsize,))
    return Lanes(floats.rounded(m, np.maximum(fields.data / np.iinfo(field).max, -1), m.dtype), fields.taint)


for _name, _field in {"Snorm4x8": "i1", "Unorm4x8": "u1", "Snorm2x16": "i2", "Unorm2x16": "u2"}.items():
    register(f"Pack{_name}", pack_normalized, field=np.dtype(_field))
    register(f"Unpack{_name}", unpack_normalized, field=np.dtype(_field))
