"""Data races. A read or a location that races is tainted and, in a replay, gets the value of the other order."""

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.memory import Access
from shadertrial.devices.reference.observer import LateWrite
from shadertrial.devices.reference.ordering import Accessors, Clock
from shadertrial.devices.reference.values import Array, Lanes, any_component, fitted, unsigned
from shadertrial.shaders.spirv import render

MAX_PLACES = 1 << 23
"""Looking for races takes 24 bytes for each scalar and kind of access, so a larger resource goes without."""
_MAX_LATE_READS = 64
_MAX_LATE_PLACES = 4096
"""How many reading instructions are remembered for a second run, and how many places for each."""


def _key(access: Access, instruction: int) -> tuple[int, str, int]:
    """A buffer outlasts the batch, and group-shared memory does not."""
    return 0 if access.region.buffer else access.m.batch.first, access.region.name, instruction


class History:
    """The accesses to one region that a later one can still race with."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._accessors: dict[str, Accessors] = {}
        self._stale: Array | None = None
        """In a replay, what each cell held before it last changed."""
        self._own: dict[tuple[int, int], int] = {}
        self._own_since = (0, 0)
        """In a replay, by lane and cell, what the lane's last atomic left; and the batch and the epoch of those."""

    def read(self, access: Access, value: Lanes, *, atomic: bool) -> Lanes:
        _, places, lanes = access.picked
        for kind in ("write",) if atomic else ("write", "atomic"):
            writers = self._accessors.get(kind)
            rivals = writers.rivals(places, lanes) if writers else None
            if writers and rivals is not None:
                if kind == "write":
                    # Writers that disagreed have tainted the place already, and one that agreed reads what it wrote.
                    rivals &= ~writers.among(places, lanes)
                if rivals.any():
                    detail = self._words("reads", access, writers.instruction(places, rivals))
                    value = self._raced(access, value, any_component(rivals), self._earliest(access), detail)
        if not atomic:
            self._record("read", access)
            value = self._with_hindsight(access, value)
        return value

    def wrote(self, access: Access, old: Array, new: Array, *, atomic: bool = False) -> None:
        """For each scalar that took part: what its cell held before the instruction, and what it wrote."""
        index, places, lanes = access.picked
        old, new, final = unsigned(old), unsigned(new), unsigned(access.cells)[index]
        if access.m.choices.races == "reads":
            self._keep_values(access, old, final, new if atomic else None)
        if not atomic and np.count_nonzero(lost := new != final):
            self._spoil(access, lost, new, f"writes {access.region.name} while another invocation writes another value")
        changed = old != (final if atomic else new)
        for kind in ("write", "read") if atomic else ("write", "atomic", "read"):
            others = self._accessors.get(kind)
            rivals = others.rivals(places, lanes) if others and np.count_nonzero(changed) else None
            if others and rivals is not None and (rivals := rivals & changed).any():
                if kind == "read":
                    self._remember(access, others, rivals, final)
                # A rival that writes here again now cannot have the last word with its earlier value.
                elif (rivals := rivals if atomic else rivals & ~others.returning(places, lanes)).any():
                    detail = self._words("writes", access, others.instruction(places, rivals))
                    self._spoil(access, any_component(rivals), old, detail)
        self._record("atomic" if atomic else "write", access)

    def _record(self, kind: str, access: Access) -> None:
        if kind not in self._accessors:
            self._accessors[kind] = Accessors(access.region.places, self._clock)
        self._accessors[kind].record(*access.picked[1:], access.m.instruction.index)

    def _words(self, verb: str, access: Access, writer: int) -> str:
        module = access.m.run.module
        line = module.lines.get(writer)
        where = f"line {line.line}" if line else f"`{render(module, module.instructions[writer])}`"
        return f"{verb} {access.region.name}, which another invocation writes ({where}) with no barrier between them"

    def _keep_values(self, access: Access, old: Array, final: Array, own: Array | None) -> None:
        index, _, lanes = access.picked
        if self._stale is None:
            self._stale = access.region.bytes.copy()
        self._stale.view(old.dtype)[index[old != final]] = old[old != final]
        if own is not None:
            self._own_values(access).update(
                zip(zip(lanes.tolist(), index.tolist(), strict=True), own.tolist(), strict=True)
            )

    def _own_values(self, access: Access) -> dict[tuple[int, int], int]:
        now = (access.m.batch.first, self._clock.epoch)
        if now != self._own_since:
            self._own, self._own_since = {}, now
        return self._own

    def _earliest(self, access: Access) -> Array | None:
        """In a replay, what each read would have seen had it run before the writes of other invocations."""
        if self._stale is None:
            return None
        index, _, lanes = access.picked
        stale, own = unsigned(self._stale.view(access.dtype))[index], self._own_values(access)
        keys = zip(lanes.tolist(), index.tolist(), strict=True)
        return np.array(list(map(own.get, keys, stale.tolist())), stale.dtype) if own else stale

    def _remember(self, access: Access, readers: Accessors, rivals: Array, written: Array) -> None:
        m, (_, places, lanes) = access.m, access.picked
        late, detail = m.observer.late_races, ""
        rows, turns = (each[:_MAX_LATE_PLACES] for each in np.nonzero(rivals))
        reads = np.stack([*readers.describe(rows, places[turns]), places[turns]]).T.tolist()
        for (reader, epoch, place), turn in dict(zip(map(tuple, reads), turns.tolist(), strict=True)).items():
            key = _key(access, reader)
            writes = late.setdefault(key, {}) if key in late or len(late) < _MAX_LATE_READS else None
            if writes is not None and len(writes) < _MAX_LATE_PLACES and place not in writes:
                detail = detail or self._words("reads", access, m.instruction.index)
                writes[place] = LateWrite(m.batch.first + int(lanes[turn]), int(written[turn]), epoch, detail)

    def _with_hindsight(self, access: Access, value: Lanes) -> Lanes:
        m, (_, places, lanes) = access.m, access.picked
        late = m.observer.hindsight.get(_key(access, m.instruction.index), {})
        writes = {place: write for place, write in late.items() if write.epoch == self._clock.epoch}
        if not writes:
            return value
        found = list(zip(map(writes.get, places.tolist()), (lanes + m.batch.first).tolist(), strict=True))
        raced = np.array([bool(write and write.invocation != reader) for write, reader in found], np.bool_)
        bits = np.array([write.bits if write else 0 for write, _ in found], np.uint64).astype(
            unsigned(value.data).dtype
        )
        return self._raced(access, value, raced, bits, next(iter(writes.values())).detail)

    def _raced(self, access: Access, value: Lanes, picked: Array, other: Array | None, detail: str) -> Lanes:
        m, where, data = access.m, access.unpick(picked), value.data
        if other is not None and m.choices.races == "reads":
            data = np.where(where, access.unpick(other).view(access.dtype), data)
        return Lanes(data, fitted(m.labels.join(value.taint, m.flag(rules.RACING_READ, where, detail)), data))

    def _spoil(self, access: Access, picked: Array, other: Array, detail: str) -> None:
        """Some of the picked cells could as well end up with the other values."""
        m, region, (index, places, _) = access.m, access.region, access.picked
        if m.choices.races == "writes":
            unsigned(access.cells)[index[picked]] = other[picked]
        if (taint := m.flag(rules.RACING_WRITE, access.unpick(picked), detail)) is not None:
            taint = m.labels.join(region.taint_at(places[picked]), access.pick(taint)[picked])
            region.set_taint(places[picked], access.dtype.itemsize, taint)
