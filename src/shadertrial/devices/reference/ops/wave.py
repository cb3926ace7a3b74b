"""Operations across the active lanes of a wave (a subgroup)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.batch import pack_ballot
from shadertrial.devices.reference.machine import Handler, Machine
from shadertrial.devices.reference.ops.control import scope_name
from shadertrial.devices.reference.ops.table import Formula, View, handles
from shadertrial.devices.reference.traits import STRICT, Trait
from shadertrial.devices.reference.values import (
    Array,
    DType,
    Lanes,
    Taint,
    any_component,
    fitted,
    move,
    over_lanes,
    signed,
    unsigned,
)
from shadertrial.errors import UnsupportedError

_PREFIX = "OpGroupNonUniform"


def wave_operation(name: str, *traits: Trait, **parameters: Any) -> Callable[[Handler], Handler]:
    """Register a handler that takes the operands after the scope, for a name without its prefix."""

    def decorate(handler: Handler) -> Handler:
        @handles(_PREFIX + name, traits=(Trait.WAVE, *traits))
        def checked(m: Machine, scope: Lanes, *operands: Lanes) -> Any:
            if scope_name(scope) != "Subgroup":
                raise TypeError("a wave operation has to have the scope Subgroup")
            m.depends_on(rules.WAVE_SIZE, "works across a wave")
            # Which lanes take part is decided by the branches that any of them took.
            return m.labels.add(handler(m, *operands, **parameters), _across(m, m.control, everyone=True))

        return handler

    return decorate


def with_uncertain_lanes(handler: Handler, m: Machine, *operands: Lanes) -> Lanes:
    """Run a wave operation whose active lanes are a guess. That one of them is missing is then no finding."""
    checking, m.checking = m.checking, False
    result = handler(m, *operands)
    m.checking = checking
    detail = "lies behind one of a loop's exits, and DXIL does not say whether it runs in the loop or after it"
    return m.suspect(result, rules.RECONVERGENCE, m.active, detail)


def _grid(m: Machine, array: Array, identity: Any) -> Array:
    """Reshape an array to (waves, lanes of a wave), with the identity in place of each inactive lane."""
    return m.batch.to_waves(array if m.full else np.where(m.active, array, identity), identity)


def _across(m: Machine, taint: Taint, *, everyone: bool = False) -> Taint:
    """Give each lane the taints of its wave's active lanes or, with `everyone`, of all its lanes."""
    if taint is None:
        return None
    grid: Any = m.batch.to_waves(taint) if everyone else _grid(m, taint, 0)
    while grid.shape[-1] > 1:
        grid = m.labels.join(grid[..., ::2], grid[..., 1::2])
    return m.batch.from_waves(grid)


def _first_lane(m: Machine) -> Array:
    """For each lane, the index in its wave of the first active one."""
    return m.batch.from_waves(_grid(m, m.active, False).argmax(axis=-1)[:, None])


def _all(m: Machine, flags: Array) -> Array:
    return m.batch.from_waves(np.logical_and.reduce(_grid(m, flags, True), axis=-1, keepdims=True))


def read_lane(m: Machine, value: Lanes, source: Array) -> Lanes:
    """The value of the lane that has the index `source` in each lane's wave."""
    batch = m.batch
    exists = (source >= 0) & (source < batch.wave_length)
    lanes = np.where(exists, batch.lanes - batch.wave_lane + source, batch.lanes)
    result = move(lambda array: array if array.shape[-1] == 1 else array[..., lanes], value)

    def detail(lane: int) -> str:
        state = "is not active" if m.at(exists, lane) else "does not exist"
        return f"reads lane {m.at(source, lane)} of the wave, which {state}"

    return m.suspect(result, rules.INACTIVE_LANE, ~(exists & m.active[lanes]), detail)


def varies(m: Machine, value: Lanes) -> Array:
    """For each lane, whether the active lanes of its wave disagree on the value."""
    return ~_all(m, ~any_component(value.data != read_lane(m, value, _first_lane(m)).data))


def index_of(operand: Lanes) -> Array:
    return np.minimum(unsigned(operand.data).astype(np.uint64), 1 << 32).astype(np.int64)


@wave_operation("Elect")
def elect(m: Machine) -> Lanes:
    return Lanes(m.batch.wave_lane == _first_lane(m))


@wave_operation("All", unanimous=True)
@wave_operation("Any", unanimous=False)
def vote(m: Machine, predicate: Lanes, unanimous: bool) -> Lanes:
    data = _all(m, predicate.data) if unanimous else ~_all(m, ~predicate.data)
    return Lanes(data, _across(m, predicate.taint))


@wave_operation("AllEqual", *STRICT)
def all_equal(m: Machine, value: Lanes) -> Lanes:
    value = _as_arithmetic_sees(m, value)
    return Lanes(~varies(m, value), _across(m, m.labels.of(value)))


@wave_operation("BroadcastFirst")
def broadcast_first(m: Machine, value: Lanes) -> Lanes:
    return read_lane(m, value, _first_lane(m))


@wave_operation("Shuffle", source=lambda own, operand: operand)
@wave_operation("ShuffleXor", source=np.bitwise_xor)
@wave_operation("ShuffleUp", source=np.subtract)
@wave_operation("ShuffleDown", source=np.add)
def shuffle(m: Machine, value: Lanes, operand: Lanes, source: Formula) -> Any:
    return m.labels.add(read_lane(m, value, source(m.batch.wave_lane, index_of(operand))), operand.taint)


@wave_operation("Broadcast")
def broadcast(m: Machine, value: Lanes, lane: Lanes) -> Any:
    detail = "names a lane that is not the same across the wave"
    result = m.suspect(read_lane(m, value, index_of(lane)), rules.DIVERGENT_OPERAND, varies(m, lane), detail)
    return m.labels.add(result, lane.taint)


@wave_operation("RotateKHR")
def rotate(m: Machine, value: Lanes, delta: Lanes, cluster: Lanes | None = None) -> Any:
    size, own = int(cluster.data[0]) if cluster else m.batch.wave_size, m.batch.wave_lane
    return m.labels.add(read_lane(m, value, own - own % size + (own + index_of(delta)) % size), delta.taint)


@wave_operation("Ballot")
def ballot(m: Machine, predicate: Lanes) -> Lanes:
    data = pack_ballot(_grid(m, predicate.data, False))[:, m.batch.wave].astype(m.dtype)
    return Lanes(data, fitted(_across(m, predicate.taint), data))


def _bits(m: Machine, ballot: Lanes) -> Array:
    """A ballot's bits as flags, in the shape (lanes of the batch, lanes of a wave)."""
    words = np.ascontiguousarray(over_lanes(ballot.data, m.batch.size).T)
    return np.unpackbits(words.view(np.uint8), axis=1, count=m.batch.wave_size, bitorder="little").view(np.bool_)


def _members(m: Machine, ballot: Lanes) -> Array:
    """The bits that the instruction's group operation takes in: a scan stops at each lane's own."""
    grouping, own = m.instruction.operands[1], m.batch.wave_lane[:, None]
    end = own + 1 if "Inclusive" in grouping else own if "Exclusive" in grouping else m.batch.wave_size
    return _bits(m, ballot) & (np.arange(m.batch.wave_size) < end)


@wave_operation("InverseBallot")
@wave_operation("BallotBitExtract")
def ballot_bit(m: Machine, ballot: Lanes, *index: Lanes) -> Lanes:
    size, place = m.batch.wave_size, index_of(index[0]) if index else m.batch.wave_lane
    result = m.derive(_bits(m, ballot)[m.batch.lanes, place % size], ballot, *index, mixed=True)
    return m.suspect(result, rules.INACTIVE_LANE, place >= size, f"takes a bit past the wave's {size} lanes")


@wave_operation("BallotBitCount")
def ballot_bit_count(m: Machine, ballot: Lanes) -> Lanes:
    counts = np.count_nonzero(_members(m, ballot), axis=1)
    return m.derive(counts.astype(m.dtype), ballot, mixed=True)


@wave_operation("BallotFindLSB", lowest=True)
@wave_operation("BallotFindMSB", lowest=False)
def ballot_find(m: Machine, ballot: Lanes, lowest: bool) -> Lanes:
    bits = _bits(m, ballot)
    found = bits.argmax(axis=1) if lowest else m.batch.wave_size - 1 - bits[:, ::-1].argmax(axis=1)
    result = m.derive(found.astype(m.dtype), ballot, mixed=True)
    return m.suspect(result, rules.UNDEFINED_VALUE, ~any_component(bits.T), "looks for a set bit in an empty ballot")


@handles(_PREFIX + "PartitionEXT", traits=(Trait.WAVE,))
def partition(m: Machine, value: Lanes) -> Lanes:
    m.depends_on(rules.WAVE_SIZE, "works across a wave")
    batch, data = m.batch, over_lanes(value.data, m.batch.size)
    same = batch.to_waves(data)[..., batch.wave, :] == data[..., None]
    members = same.reshape(-1, *same.shape[-2:]).all(axis=0) & _grid(m, m.active, False)[batch.wave]
    members[batch.lanes, batch.wave_lane] = True
    words = pack_ballot(members).astype(m.dtype)
    return Lanes(words, fitted(_across(m, m.labels.of(value)), words))


def _least(dtype: DType) -> Any:
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


def _greatest(dtype: DType) -> Any:
    return np.inf if dtype.kind == "f" else np.iinfo(dtype).max


def _doubles(array: Array) -> Array:
    return array.astype(np.float64)


class _Reduction(Struct, frozen=True):
    combine: np.ufunc
    view: View
    identity: Callable[[DType], Any]
    traits: tuple[Trait, ...] = ()


_REDUCTIONS = {
    "IAdd": _Reduction(np.add, unsigned, lambda dtype: 0),
    "FAdd": _Reduction(np.add, _doubles, lambda dtype: 0, (Trait.UNBOUNDED,)),
    "IMul": _Reduction(np.multiply, unsigned, lambda dtype: 1),
    "FMul": _Reduction(np.multiply, _doubles, lambda dtype: 1, (Trait.UNBOUNDED,)),
    "SMin": _Reduction(np.minimum, signed, _greatest),
    "UMin": _Reduction(np.minimum, unsigned, _greatest),
    "FMin": _Reduction(np.fmin, _doubles, _greatest, STRICT),
    "SMax": _Reduction(np.maximum, signed, _least),
    "UMax": _Reduction(np.maximum, unsigned, _least),
    "FMax": _Reduction(np.fmax, _doubles, _least, STRICT),
    "BitwiseAnd": _Reduction(np.bitwise_and, unsigned, _greatest),
    "BitwiseOr": _Reduction(np.bitwise_or, unsigned, _least),
    "BitwiseXor": _Reduction(np.bitwise_xor, unsigned, _least),
    "LogicalAnd": _Reduction(np.logical_and, np.asarray, lambda dtype: True),
    "LogicalOr": _Reduction(np.logical_or, np.asarray, lambda dtype: False),
    "LogicalXor": _Reduction(np.logical_xor, np.asarray, lambda dtype: False),
}


def _as_arithmetic_sees(m: Machine, value: Lanes) -> Lanes:
    if value.data.dtype.kind != "f":
        return value
    width = floats.width_of(m.declared_dtype(1))
    return floats.watch(m, Lanes(floats.adjust(m, value.data, width), value.taint), [(value.data, width)])


def reduce(m: Machine, value: Lanes, *extra: Lanes, reduction: _Reduction) -> Lanes:
    value = _as_arithmetic_sees(m, value)
    operand = reduction.view(value.data)
    data = _combine(m, reduction.combine, operand, operand.dtype.type(reduction.identity(operand.dtype)), *extra)
    taint = None
    if value.taint is not None:
        union: Any = np.frompyfunc(m.labels.union, 2, 1)
        taint = _combine(m, union, value.taint.astype(object), 0, *extra).astype(np.int32)
    if m.dtype.kind == "f":
        result = _as_arithmetic_sees(m, Lanes(floats.rounded(m, data, m.dtype), taint))
    else:
        result = Lanes(data.astype(m.dtype, copy=False), taint)
    if m.checking and m.instruction.operands[1].startswith("Partitioned"):
        detail = "has masks that do not divide the wave's active lanes into separate groups"
        result = m.suspect(result, rules.DIVERGENT_OPERAND, _breaks_partition(m, *extra), detail)
        result = m.labels.add(result, m.labels.of(extra))
    return result


def _breaks_partition(m: Machine, ballot: Lanes) -> Array:
    """For each lane, whether its wave's masks fail to be a partition of the active lanes.

    In a partition, a lane's mask holds just those lanes whose masks start at the same lane as its own.
    """
    active = m.batch.to_waves(m.active)[m.batch.wave]
    members = _bits(m, ballot) & active
    first = members.argmax(axis=1)
    alike = active & (m.batch.to_waves(first)[m.batch.wave] == first[:, None])
    return ~_all(m, (members == alike).all(axis=1))


for _name, _reduction in _REDUCTIONS.items():
    wave_operation(_name, *_reduction.traits, reduction=_reduction)(reduce)


def _combine(m: Machine, operation: np.ufunc, values: Array, identity: Any, extra: Lanes | None = None) -> Array:
    """Apply the instruction's group operation. `extra` is a cluster size or a partition."""
    batch, grouping = m.batch, m.instruction.operands[1]
    grid = _grid(m, values, identity)
    if grouping.startswith("Partitioned") and extra:
        members = np.where(_members(m, extra), grid[..., batch.wave, :], identity)
        return np.asarray(operation.reduce(members, axis=-1, dtype=values.dtype))
    if grouping == "ClusteredReduce" and extra:
        size = int(extra.data[0])
        if size > batch.wave_size:
            raise UnsupportedError(f"a cluster of {size} lanes needs a reference device with wave={size} or more")
        totals = operation.reduce(grid.reshape(*grid.shape[:-1], -1, size), axis=-1, dtype=values.dtype)
        return batch.from_waves(totals.repeat(size, axis=-1))
    if grouping == "Reduce":
        return batch.from_waves(operation.reduce(grid, axis=-1, dtype=values.dtype, keepdims=True))
    if grouping == "ExclusiveScan":
        grid = np.roll(grid, 1, axis=-1)
        grid[..., 0] = identity
    return batch.from_waves(operation.accumulate(grid, axis=-1, dtype=values.dtype))
