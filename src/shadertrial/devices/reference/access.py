"""Reading and writing a region, for all lanes at once, with bounds checked and taints kept."""

from functools import cached_property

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
        self.dtype: DType = np.dtype(layout.dtype)
        self.cells = region.bytes.view(self.dtype)
        at: Array = layout.offsets + offset
        self.outside: Array | None = None
        if not isinstance(offset, int) or not 0 <= offset <= region.size - layout.size:
            outside = unsigned(at) >= max(region.size - self.dtype.itemsize + 1, 0)
            if np.count_nonzero(outside):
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
    def picked(self) -> tuple[Array, Array, Array]:
        """The cell, the place and the lane of each scalar that takes part."""
        index = self.pick(self.index)
        return index, index if self.places is self.index else self.pick(self.places), self.pick(self.m.batch.lanes)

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
        old = self.cells[self.picked[0]]
        self.cells[self.picked[0]] = data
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
