"""Operations within quads, which are four consecutive lanes of a wave: exchanges and derivatives."""

from typing import Any

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import handles, register
from shadertrial.devices.reference.ops.wave import index_of, read_lane
from shadertrial.devices.reference.traits import STRICT, Trait
from shadertrial.devices.reference.values import Array, Lanes, any_component

_AXIS_BITS = {"x": 1, "y": 2}
"""The bit of a lane's index that tells the two sides of its quad apart."""


@handles("OpGroupNonUniformQuadSwap", traits=(Trait.WAVE,))
def swap(m: Machine, scope: Lanes, value: Lanes, direction: Lanes) -> Lanes:
    return read_lane(m, value, m.batch.wave_lane ^ (1, 2, 3)[direction.data[0]])


@handles("OpGroupNonUniformQuadBroadcast", traits=(Trait.WAVE,))
def broadcast(m: Machine, scope: Lanes, value: Lanes, index: Lanes) -> Any:
    place = index_of(index)
    result = read_lane(m, value, m.batch.wave_lane & ~3 | place & 3)
    result = m.suspect(result, rules.INACTIVE_LANE, place > 3, "reads a lane past the four of a quad")
    if len(place) > 1:
        varies = np.sum([_any(m, place == each) for each in range(4)], axis=0) > 1
        result = m.suspect(result, rules.DIVERGENT_OPERAND, varies, "names a lane that is not the same across the quad")
    return m.labels.add(result, index.taint)


def _any(m: Machine, flags: Array) -> Array:
    """For each lane, whether the flag of any active lane in its quad is set."""
    return np.take(any_component(m.batch.to_waves(flags & m.active).reshape(-1, 4).T), m.batch.slot // 4)


def vote(m: Machine, predicate: Lanes, unanimous: bool) -> Lanes:
    data = ~_any(m, ~predicate.data) if unanimous else _any(m, predicate.data)
    if predicate.taint is None:
        return Lanes(data)
    quads = m.batch.to_waves(predicate.taint * m.active).reshape(-1, 4)
    return Lanes(data, np.asarray(m.labels.fold(quads.T))[m.batch.slot // 4])


register("OpGroupNonUniformQuadAnyKHR", vote, Trait.WAVE, unanimous=False)
register("OpGroupNonUniformQuadAllKHR", vote, Trait.WAVE, unanimous=True)


def sides(m: Machine, value: Lanes, axis: str, *, fine: bool) -> tuple[Lanes, Lanes]:
    """The values whose difference is the derivative. A coarse one is that of the quad's first row or column."""
    bit, own = _AXIS_BITS[axis], m.batch.wave_lane
    near = own & ~bit if fine else own & ~3
    return read_lane(m, value, near | bit), read_lane(m, value, near)


def derivative(m: Machine, value: Lanes, axis: str, fine: bool) -> Lanes:
    return floats.evaluate(m, np.subtract, sides(m, value, axis, fine=fine))


def width(m: Machine, value: Lanes, fine: bool) -> Lanes:
    operands = [*sides(m, value, "x", fine=fine), *sides(m, value, "y", fine=fine)]
    return floats.evaluate(m, lambda right, left, down, up: np.abs(right - left) + np.abs(down - up), operands)


for _suffix, _fine in {"": False, "Coarse": False, "Fine": True}.items():
    register(f"OpFwidth{_suffix}", width, Trait.UNBOUNDED, *STRICT, fine=_fine)
    for _axis in "xy":
        register(f"OpDPd{_axis}{_suffix}", derivative, Trait.UNBOUNDED, *STRICT, axis=_axis, fine=_fine)
