"""Memory: the bytes of a variable or a descriptor, and what is known about each of them."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.values import Array, DType, Lanes, Taint, spread, unsigned

if TYPE_CHECKING:
    from shadertrial.devices.reference.races import History

NOWHERE = -(1 << 62)
"""The offset of a pointer that an index has taken outside its array."""


class Region:
    """One block of `size` bytes or, with `owners` (each lane's block), one for each invocation or workgroup.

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
        self.history: History | None = None
        """Set where invocations can race."""

    def fill(self, data: bytes) -> "Region":
        self.bytes[: len(data)] = np.frombuffer(data, np.uint8)
        return self

    def taint_at(self, places: Array) -> Taint:
        taint = None if self.labels is None else self.labels[places]
        return taint if taint is not None and np.count_nonzero(taint) else None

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
        history = self.region.history
        return history.read(self, self.peek(), atomic=atomic) if history else self.peek()

    def store(self, value: Lanes) -> None:
        history, index = self.region.history, self.picked[0]
        data = self.pick(value.data.astype(self.dtype, copy=False))
        old = self.cells[index] if history else data
        self.cells[index] = data
        self.finish_write(None if value.taint is None else self.pick(value.taint))
        if history:
            history.wrote(self, old, data)

    def finish_write(self, taint: Taint) -> None:
        """Keep the books for cells that have been written. The taint is picked."""
        region = self.region
        region.modified = True
        if self.outside is not None and not region.robust:
            # Vulkan, "Robust Buffer Access": past the end of a buffer, a write may land anywhere in that buffer.
            self.m.report(rules.OUT_OF_BOUNDS, self.outside, lambda n: self._beyond("writes", n), region.buffer or None)
        region.set_taint(self.picked[1], self.dtype.itemsize, taint)
        if region.unwritten is not None:
            region.unwritten[self.picked[1]] = False

    def _beyond(self, verb: str, lane: int) -> str:
        region, offset = self.region, self.m.at(np.atleast_1d(self.offset), lane)
        if not region.size:
            return f"{verb} {region.name}"
        if offset < 0:
            return f"{verb} {region.name} with an index outside its array"
        return f"{verb} past the end of {region.name}: at byte {offset} of {region.size}"
