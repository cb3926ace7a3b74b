"""Memory: the bytes of a variable or a descriptor, and what is known about each of them."""

from functools import cached_property

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine, junk
from shadertrial.devices.reference.races import Accessors, Clock
from shadertrial.devices.reference.values import Array, DType, Lanes, Taint, over_lanes, spread, unsigned
from shadertrial.shaders.spirv import render

NOWHERE = -(1 << 62)
"""The offset of a pointer that an index has taken outside its array."""
MAX_RACE_PLACES = 1 << 22
"""Looking for races takes 24 bytes for each scalar and kind of access, so larger regions go without."""
_MAX_LATE_RACES = 256


class Region:
    """One block of `size` bytes or, with `starts`, one for each invocation or workgroup.

    A place is `unit` bytes, the smallest scalar that the region can hold. Taints and races are kept for each place.
    """

    def __init__(self, name: str, size: int, unit: int, *, owners: Array | None = None, buffer: str = "") -> None:
        self.name, self.size, self.unit = name, size, unit
        self.buffer = buffer
        """The pipeline's buffer that this is (part of), if any."""
        block = align_up(max(size, 1), 8)
        self.starts = None if owners is None or not owners[-1] else owners * block
        self.bytes = np.zeros(block * (1 if owners is None else int(owners[-1]) + 1), np.uint8)
        self.places = len(self.bytes) // unit
        self.labels: Array | None = None
        self.unwritten: Array | None = None
        """For a variable without an initializer, which places are yet to be written."""
        self.modified = False
        self.robust = False
        """Vulkan, "Robust Image Access": outside an image, a write is dropped and a read gives zero."""
        self.clock: Clock | None = None
        """Set where invocations can race."""
        self.accessors: dict[str, Accessors] = {}

    def fill(self, data: bytes) -> "Region":
        self.bytes[: len(data)] = np.frombuffer(data, np.uint8)
        return self

    def taint_at(self, places: Array) -> Taint:
        taint = None if self.labels is None else self.labels[places]
        return taint if taint is not None and taint.any() else None

    def set_taint(self, places: Array, size: int, taint: Taint) -> None:
        """For scalars of `size` bytes that start at the places."""
        if self.labels is None:
            if taint is None:
                return
            self.labels = np.zeros(self.places, np.int32)
        for part in range(size // self.unit):
            self.labels[places + part] = 0 if taint is None else taint


class Access:
    """The scalars that one instruction reads or writes in one region."""

    def __init__(self, m: Machine, region: Region, offset: int | Array, layout: Layout) -> None:
        self.m, self.region, self.offset = m, region, offset
        self.dtype: DType = np.dtype(layout.dtype)
        self.cells = region.bytes.view(self.dtype)
        at = layout.offsets + offset
        self.outside: Array | None = None
        if not isinstance(offset, int) or not 0 <= offset <= region.size - layout.size:
            outside = unsigned(at) >= max(region.size - self.dtype.itemsize + 1, 0)
            if outside.any():
                self.outside, at = outside, np.where(outside, 0, at)
        if region.starts is not None:
            at = at + region.starts
        self.index: Array = at >> self.dtype.itemsize.bit_length() - 1
        """For each component and lane, the cell. It is harmless where the access is outside."""
        self.places = self.index if self.dtype.itemsize == region.unit else at // region.unit
        self.shape = (*at.shape[:-1], m.batch.size)

    @cached_property
    def live(self) -> Array | None:
        """Which components and lanes take part; None if all do."""
        if self.outside is not None:
            return self.m.active & ~self.outside
        return None if self.m.full else spread(self.m.active, self.shape)

    def pick(self, array: Array) -> Array:
        """The elements for the components and lanes that take part, in one dimension."""
        array = spread(array, self.shape)
        return array.ravel() if self.live is None else array[self.live]

    def unpick(self, picked: Array) -> Array:
        if self.live is None:
            return picked.reshape(self.shape)
        array = np.zeros(self.shape, picked.dtype)
        array[self.live] = picked
        return array

    @cached_property
    def picked(self) -> tuple[Array, Array]:
        """The place and the lane of each scalar that takes part."""
        return self.pick(self.places), self.pick(self.m.batch.lanes)

    def peek(self) -> Lanes:
        return Lanes(self.cells[self.index], self.region.taint_at(self.places))

    def load(self, *, atomic: bool = False) -> Lanes:
        value = self.check_read(self.peek())
        if self.region.clock:
            value = self._race_with_writes(value, "write")
            if not atomic:
                value = self._race_with_writes(value, "atomic")
                self.record("read")
        return value

    def check_read(self, value: Lanes) -> Lanes:
        """Mark what was read from outside the region, from unwritten memory, or just before a racing write."""
        m, region = self.m, self.region
        if region.unwritten is not None:
            unwritten = region.unwritten[self.places]
            unwritten = unwritten if self.outside is None else unwritten & ~self.outside
            value = m.suspect(value, rules.UNDEFINED_VALUE, unwritten, f"reads {region.name} before it is written")
        if self.outside is not None:
            inside = ~self.outside
            value = Lanes(np.where(inside, value.data, self.dtype.type(0)), _masked(value.taint, inside))
            if not region.robust:
                value = m.suspect(value, rules.OUT_OF_BOUNDS, self.outside, lambda lane: self._beyond("reads", lane))
        if late := m.observer.hindsight.get((m.batch.first, region.name, m.instruction.index)):
            places, lanes = self.picked
            pairs = zip(places.tolist(), lanes.tolist(), strict=True)
            raced = np.array([place in late and late[place][0] != lane for place, lane in pairs], np.bool_)
            value = m.suspect(value, rules.DATA_RACE, self.unpick(raced), next(iter(late.values()))[1])
        return value

    def store(self, value: Lanes) -> None:
        region = self.region
        index, data = self.pick(self.index), self.pick(value.data.astype(self.dtype, copy=False))
        changed = unsigned(self.cells[index]) != unsigned(data) if region.clock else None
        self.cells[index] = data
        self.finish_write(None if value.taint is None else self.pick(value.taint))
        if changed is not None:
            overwritten = unsigned(self.cells[index]) != unsigned(data)
            if overwritten.any():
                self._spoil(
                    overwritten, f"writes {region.name} while another invocation writes a different value there"
                )
            self.race_as_writer(changed, "write", "atomic")
            self.record("write")

    def finish_write(self, taint: Taint) -> None:
        """Keep the books for cells that have been written. The taint is picked."""
        region = self.region
        region.modified = True
        if self.outside is not None and not region.robust:
            # Vulkan, "Robust Buffer Access": past the end of a buffer, a write may land anywhere in that buffer.
            self.m.report(rules.OUT_OF_BOUNDS, self.outside, lambda n: self._beyond("writes", n), region.buffer or None)
        if taint is not None or region.labels is not None:
            region.set_taint(self.picked[0], self.dtype.itemsize, taint)
        if region.unwritten is not None:
            region.unwritten[self.picked[0]] = False

    def record(self, kind: str) -> None:
        region = self.region
        if region.clock:
            if kind not in region.accessors:
                region.accessors[kind] = Accessors(region.places, region.clock)
            region.accessors[kind].record(*self.picked, self.m.instruction.index)

    def _race_with_writes(self, value: Lanes, kind: str) -> Lanes:
        writers = self.region.accessors.get(kind)
        if writers is None:
            return value
        rivals = writers.rivals(*self.picked)
        if kind == "write" and rivals.any():
            # Writers that disagreed have spoiled the place already, and one that agreed reads what it wrote.
            rivals &= ~writers.among(*self.picked)
        if not rivals.any():
            return value
        detail = f"reads {self.region.name} {self._rival(writers, rivals, 'writes')}"
        return self.m.suspect(value, rules.DATA_RACE, self.unpick(rivals.any(axis=0)), detail)

    def race_as_writer(self, changed: Array, *kinds: str) -> None:
        """Look for open writes of these kinds, and for open reads, at the picked places that have changed."""
        for kind in (*kinds, "read"):
            others = self.region.accessors.get(kind)
            if others is None or not (rivals := others.rivals(*self.picked) & changed).any():
                continue
            if kind == "read":
                self._remember_late(others, rivals)
            else:
                self._spoil(rivals.any(axis=0), f"writes {self.region.name} {self._rival(others, rivals, 'writes')}")

    def _rival(self, others: Accessors, rivals: Array, verb: str) -> str:
        row, access = np.argwhere(rivals)[0]
        return self._unordered(int(others.instructions[row, self.picked[0][access]]), verb)

    def _unordered(self, index: int, verb: str) -> str:
        module = self.m.run.module
        line = module.lines.get(index)
        where = f"line {line.line}" if line else f"`{render(module, module.instructions[index])}`"
        return f"where another invocation {verb} ({where}), with no barrier between them"

    def _remember_late(self, readers: Accessors, rivals: Array) -> None:
        m, (places, lanes), late = self.m, self.picked, self.m.observer.late_races
        detail = f"reads {self.region.name} {self._unordered(m.instruction.index, 'writes')}"
        for row, access in np.argwhere(rivals)[: m.batch.size * 2].tolist():
            key = (m.batch.first, self.region.name, int(readers.instructions[row, places[access]]))
            if key in late or len(late) < _MAX_LATE_RACES:
                late.setdefault(key, {}).setdefault(int(places[access]), (int(lanes[access]), detail))

    def _spoil(self, picked: Array, detail: str) -> None:
        """Make the contents of some of the picked places undefined."""
        m, region = self.m, self.region
        if m.choices.junk is not None:
            self.cells[self.pick(self.index)[picked]] = junk(m.choices.junk, self.dtype)
        if (taint := m.flag(rules.DATA_RACE, self.unpick(picked), detail)) is not None:
            places = self.picked[0][picked]
            taint = m.labels.join(region.taint_at(places), self.pick(taint)[picked])
            region.set_taint(places, self.dtype.itemsize, taint)

    def _beyond(self, verb: str, lane: int) -> str:
        region = self.region
        offset = int(over_lanes(np.atleast_1d(self.offset), self.m.batch.size)[lane])
        if not region.size:
            return f"{verb} {region.name}"
        if offset < 0:
            return f"{verb} {region.name} with an index outside its array"
        return f"{verb} past the end of {region.name}, from byte {offset} of {region.size}"


def _masked(taint: Taint, keep: Array) -> Taint:
    return None if taint is None else taint * keep
