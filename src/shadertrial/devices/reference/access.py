"""Reading and writing a region, for all lanes at once, with bounds checked and taints kept."""

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import Footprint, Region
from shadertrial.devices.reference.values import Array, DType, Lanes, Taint, spread, unsigned


class Access:
    """The scalars that one instruction reads or writes in one region."""

    def __init__(self, m: Machine, region: Region, offset: int | Array, layout: Layout) -> None:
        self.m, self.region, self.offset = m, region, offset
        if layout.dtype is None:
            raise TypeError("the value is not one array")
        self.dtype: DType = layout.dtype
        self.cells = region.cells(self.dtype)
        size, (step,) = self.dtype.itemsize, self.cells.strides
        at: Array = layout.offsets + offset
        self.outside: Array | None = None
        if not isinstance(offset, int) or not 0 <= offset <= region.size - layout.size:
            outside = unsigned(at) >= max(region.size - size + 1, 0)
            if np.count_nonzero(outside):
                self.outside, at = outside, np.where(outside, 0, at)
        if region.starts is not None:
            at = at + region.starts
        self.index: Array = at >> step.bit_length() - 1
        """For each component and lane, the cell. It is harmless where the access is outside."""
        self.places = self.index if step == region.unit else at // region.unit
        self.shape = (*at.shape[:-1], m.batch.size)
        self.live: Array | None = None
        """Which components and lanes take part; None if all do."""
        if self.outside is not None:
            self.live = m.active & ~self.outside
        elif not m.full:
            self.live = spread(m.active, self.shape)
        self._picked: tuple[Array, Array, Array] | None = None

    def pick(self, array: Array) -> Array:
        """The elements for the components and lanes that take part, in one dimension."""
        if array.shape != self.shape:
            array = spread(array, self.shape)
        return array.ravel() if self.live is None else array[self.live]

    def unpick(self, picked: Array) -> Array:
        if self.live is None:
            return picked.reshape(self.shape)
        array = np.zeros(self.shape, picked.dtype)
        array[self.live] = picked
        return array

    @property
    def picked(self) -> tuple[Array, Array, Array]:
        """The cell, the place and the lane of each scalar that takes part."""
        if self._picked is None:
            index = self.pick(self.index)
            places = index if self.places is self.index else self.pick(self.places)
            self._picked = index, places, self.pick(self.m.batch.lanes)
        return self._picked

    def peek(self) -> Lanes:
        """The contents, marked where they are outside the region or not yet written."""
        m, region = self.m, self.region
        if region.footprint:
            region.footprint.read |= self._extend(region.footprint)
        value = Lanes(self.cells[self.index], region.taint_at(self.places))
        if region.unwritten is not None:
            unwritten = region.unwritten[self.places]
            unwritten = unwritten if self.outside is None else unwritten & ~self.outside
            value = m.suspect(value, rules.UNDEFINED_VALUE, unwritten, f"reads {region.name} before it is written")
        if self.outside is None:
            return value
        inside = ~self.outside
        value = Lanes(
            np.where(inside, value.data, self.dtype.type(0)), None if value.taint is None else value.taint * inside
        )
        if region.robust:
            return value
        return m.suspect(value, rules.OUT_OF_BOUNDS, self.outside, lambda lane: self._beyond("reads", lane))

    def load(self, *, atomic: bool = False) -> Lanes:
        return self.peek()

    def store(self, value: Lanes) -> None:
        data = self.pick(value.data.astype(self.dtype, copy=False))
        index = self.picked[0]
        old, self.cells[index] = self.cells[index], data
        self.finish_write(None if value.taint is None else self.pick(value.taint))
        self.wrote(old, data)

    def wrote(self, old: Array, new: Array, *, atomic: bool = False) -> None:
        """Told what each cell held before and what was written to it. Only `races.SharedAccess` needs to know."""

    def finish_write(self, taint: Taint) -> None:
        """Keep the books for cells that have been written. The taint is picked."""
        region = self.region
        region.modified = True
        if region.footprint:
            region.footprint.written |= self._extend(region.footprint)
        if self.outside is not None and not region.robust:
            # Past the end of a buffer, a write may land anywhere in that buffer, and nowhere else.
            self.m.report(rules.OUT_OF_BOUNDS, self.outside, lambda n: self._beyond("writes", n), region.buffer or None)
        region.set_taint(self.picked[1], self.dtype.itemsize, taint)
        if region.unwritten is not None:
            region.unwritten[self.picked[1]] = False
            for part in range(1, self.dtype.itemsize // region.unit):
                region.unwritten[self.picked[1] + part] = False

    def _extend(self, footprint: Footprint) -> bool:
        """Add this access to the region's footprint, and say whether any of it is inside."""
        cells = self.picked[0]
        footprint.end = max(footprint.end, (int(cells.max(initial=-1)) + 1) * self.dtype.itemsize)
        footprint.overrun |= self.outside is not None and bool((self.outside & self.m.active).any())
        return bool(len(cells))

    def _beyond(self, verb: str, lane: int) -> str:
        region, offset = self.region, self.m.at(np.atleast_1d(self.offset), lane)
        if not region.size:
            return f"{verb} {region.name}"
        if offset < 0:
            return f"{verb} {region.name} with an index outside its array"
        return f"{verb} past the end of {region.name}: at byte {offset} of {region.size}"
