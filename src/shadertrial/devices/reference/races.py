"""Data races. A read or a location that races is tainted and, in a replay, gets the value of the other order."""

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.access import Access
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.observer import LateWrite
from shadertrial.devices.reference.ordering import Accessors, History
from shadertrial.devices.reference.values import Array, Lanes, any_component, fitted, unsigned

_MAX_LATE_READS = 64
_MAX_LATE_PLACES = 4096
"""How many reading instructions are remembered for a second run, and how many places for each."""


def access_to(m: Machine, region: Region, offset: int | Array, layout: Layout) -> Access:
    """An access that looks for races if the region can have any."""
    if region.history:
        return SharedAccess(m, region, offset, layout, region.history)
    return Access(m, region, offset, layout)


class SharedAccess(Access):
    """An access to a region that other invocations use too."""

    def __init__(self, m: Machine, region: Region, offset: int | Array, layout: Layout, history: History) -> None:
        super().__init__(m, region, offset, layout)
        self._history = history

    def load(self, *, atomic: bool = False) -> Lanes:
        value = self.peek()
        _, places, lanes = self.picked
        for kind in ("write",) if atomic else ("write", "atomic"):
            writers = self._history.accessors.get(kind)
            rivals = writers.rivals(places, lanes) if writers else None
            if writers and rivals is not None:
                if kind == "write":
                    # Writers that disagreed have tainted the place already, and one that agreed reads what it wrote.
                    rivals &= ~writers.among(places, lanes)
                if rivals.any():
                    detail = self._words("reads", writers.instruction(places, rivals))
                    value = self._raced(value, any_component(rivals), self._earliest(), detail)
        if not atomic:
            self._record("read")
            value = self._with_late_writes(value)
        return value

    def wrote(self, old: Array, new: Array, *, atomic: bool = False) -> None:
        """Look for races with a write, given what each cell held before it and what it wrote."""
        index, places, lanes = self.picked
        old, new, final = unsigned(old), unsigned(new), unsigned(self.cells)[index]
        if self.m.choices.races == "reads":
            self._keep_values(old, final, new if atomic else None)
        if not atomic and np.count_nonzero(lost := new != final):
            self._spoil(lost, new, f"writes {self.region.name} while another invocation writes another value")
        changed = old != (final if atomic else new)
        for kind in ("write", "read") if atomic else ("write", "atomic", "read"):
            others = self._history.accessors.get(kind)
            rivals = others.rivals(places, lanes) if others and np.count_nonzero(changed) else None
            if others and rivals is not None and (rivals := rivals & changed).any():
                if kind == "read":
                    self._remember(others, rivals, final)
                # A rival that writes here again now cannot have the last word with its earlier value.
                elif (rivals := rivals if atomic else rivals & ~others.returning(places, lanes)).any():
                    detail = self._words("writes", others.instruction(places, rivals))
                    self._spoil(any_component(rivals), old, detail)
        self._record("atomic" if atomic else "write")

    def _record(self, kind: str) -> None:
        if kind not in self._history.accessors:
            self._history.accessors[kind] = Accessors(self.region.places, self._history.clock)
        self._history.accessors[kind].record(*self.picked[1:], self.m.instruction.index)

    def _words(self, verb: str, writer: int) -> str:
        module = self.m.run.module
        line = module.lines.get(writer)
        where = f"line {line.line}" if line else f"`{module.render(module.instructions[writer])}`"
        return f"{verb} {self.region.name}, which another invocation writes ({where}) with no barrier between them"

    def _keep_values(self, old: Array, final: Array, own: Array | None) -> None:
        index, _, lanes = self.picked
        if self._history.stale is None:
            self._history.stale = self.region.bytes.copy()
        self.region.cells(old.dtype, self._history.stale)[index[old != final]] = old[old != final]
        if own is not None:
            self._own_values().update(zip(zip(lanes.tolist(), index.tolist(), strict=True), own.tolist(), strict=True))

    def _own_values(self) -> dict[tuple[int, int], int]:
        now = (self.m.batch.first, self._history.clock.epoch)
        if now != self._history.own_since:
            self._history.own, self._history.own_since = {}, now
        return self._history.own

    def _earliest(self) -> Array | None:
        """In a replay, what each read would have seen had it run before the writes of other invocations."""
        if self._history.stale is None:
            return None
        index, _, lanes = self.picked
        stale, own = unsigned(self.region.cells(self.dtype, self._history.stale))[index], self._own_values()
        keys = zip(lanes.tolist(), index.tolist(), strict=True)
        return np.array(list(map(own.get, keys, stale.tolist())), stale.dtype) if own else stale

    def _remember(self, readers: Accessors, rivals: Array, written: Array) -> None:
        m, (_, places, lanes) = self.m, self.picked
        late, detail = m.observer.late_races, ""
        rows, turns = (each[:_MAX_LATE_PLACES] for each in np.nonzero(rivals))
        reads = np.stack([*readers.describe(rows, places[turns]), places[turns]]).T.tolist()
        for (reader, epoch, place), turn in dict(zip(map(tuple, reads), turns.tolist(), strict=True)).items():
            key = self._key(reader)
            writes = late.setdefault(key, {}) if key in late or len(late) < _MAX_LATE_READS else None
            if writes is not None and len(writes) < _MAX_LATE_PLACES and place not in writes:
                detail = detail or self._words("reads", m.instruction.index)
                writes[place] = LateWrite(m.batch.first + int(lanes[turn]), int(written[turn]), epoch, detail)

    def _with_late_writes(self, value: Lanes) -> Lanes:
        m, (_, places, lanes) = self.m, self.picked
        late = m.observer.known_races.get(self._key(m.instruction.index), {})
        writes = {place: write for place, write in late.items() if write.epoch == self._history.clock.epoch}
        if not writes:
            return value
        found = list(zip(map(writes.get, places.tolist()), (lanes + m.batch.first).tolist(), strict=True))
        raced = np.array([bool(write and write.invocation != reader) for write, reader in found], np.bool_)
        bits = np.array([write.bits if write else 0 for write, _ in found], np.uint64).astype(
            unsigned(value.data).dtype
        )
        return self._raced(value, raced, bits, next(iter(writes.values())).detail)

    def _raced(self, value: Lanes, picked: Array, other: Array | None, detail: str) -> Lanes:
        m, where, data = self.m, self.unpick(picked), value.data
        if other is not None and m.choices.races == "reads":
            data = np.where(where, self.unpick(other).view(self.dtype), data)
        return Lanes(data, fitted(m.labels.join(value.taint, m.flag(rules.RACING_READ, where, detail)), data))

    def _spoil(self, picked: Array, other: Array, detail: str) -> None:
        """Some of the picked cells could as well end up with the other values."""
        m, region, (index, places, _) = self.m, self.region, self.picked
        if m.choices.races == "writes":
            unsigned(self.cells)[index[picked]] = other[picked]
        if (taint := m.flag(rules.RACING_WRITE, self.unpick(picked), detail)) is not None:
            taint = m.labels.join(region.taint_at(places[picked]), self.pick(taint)[picked])
            region.set_taint(places[picked], self.dtype.itemsize, taint)

    def _key(self, instruction: int) -> tuple[int, str, int]:
        """A buffer outlasts the batch, and group-shared memory does not."""
        return 0 if self.region.buffer else self.m.batch.first, self.region.name, instruction
