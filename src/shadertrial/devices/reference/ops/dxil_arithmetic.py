"""The arithmetic of DXIL that SPIR-V has no instruction for. DXC's docs/DXIL.rst defines it."""

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.floating import arithmetic
from shadertrial.devices.reference.ops.integer import bytes_of, highest_bit
from shadertrial.devices.reference.ops.table import handles, total
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, signed, unsigned

_HALF = np.dtype(np.float16)

arithmetic("Saturate", lambda x: np.where(x > 0, np.minimum(x, 1), 0), Trait.BASIC)


def _from_the_top(value: Array) -> Array:
    """How far the highest set bit is from the top of the word, or -1 if there is none."""
    return np.where(value == 0, -1, 8 * value.itemsize - 1 - highest_bit(value))


total("FirstbitHi", _from_the_top, unsigned)
total("FirstbitSHi", lambda value: _from_the_top(unsigned(np.where(value < 0, ~value, value))), signed)


@handles("Msad")
def masked_differences(m: Machine, reference: Lanes, source: Lanes, start: Lanes) -> Lanes:
    """Add the differences of the bytes at which the reference is not zero. The sum may saturate or wrap."""
    wanted, found = (bytes_of(each.data).astype(np.int64) for each in (reference, source))
    whole, limit = start.data + (np.abs(wanted - found) * (wanted != 0)).sum(axis=0), np.iinfo(np.uint32).max
    result = m.derive(np.minimum(whole, limit).astype(m.dtype), reference, source, start)
    return m.suspect(result, rules.UNSPECIFIED_RESULT, whole > limit, "overflows, and may saturate or wrap")


@handles("F32ToF16", traits=(Trait.CONVERTS,))
def pack_half(m: Machine, value: Lanes) -> Lanes:
    """This rounds toward zero, so a finite number never becomes infinite (Direct3D 11.3, 3.2.2)."""
    half = floats.rounded(m, value.data, _HALF, toward_zero=True)
    return m.derive(unsigned(half).astype(m.dtype), value)


@handles("F16ToF32")
def unpack_half(m: Machine, packed: Lanes) -> Lanes:
    return m.derive(floats.rounded(m, packed.data.astype(np.uint16).view(_HALF), m.dtype), packed)
