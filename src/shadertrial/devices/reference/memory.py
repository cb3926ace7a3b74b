"""Memory: the bytes of a variable or a descriptor, and what is known about each of them."""

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference.ordering import History
from shadertrial.devices.reference.values import Array, DType, Taint

NOWHERE = -(1 << 62)
"""The offset of a pointer that an index has taken outside its array."""


class Footprint:
    """How a run has used a region."""

    def __init__(self) -> None:
        self.end = 0
        """The end of the last scalar inside the region that was read or written."""
        self.read = self.written = False
        self.overrun = False
        """Whether an access went outside the region."""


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
        self.unaligned = False
        """Whether a scalar may start at any place. If not, it starts at a multiple of its size."""
        self.robust = False
        """Whether a write outside the region is dropped and a read there gives zero. If not, both are undefined."""
        self.mapped: int | None = None
        """For a reserved resource, how many of its bytes have memory behind them."""
        self.history: History | None = None
        """Set where invocations can race."""
        self.footprint: Footprint | None = None
        """Set where the run was asked to keep one."""

    def fill(self, data: bytes) -> "Region":
        self.bytes[: len(data)] = np.frombuffer(data, np.uint8)
        return self

    def cells(self, dtype: DType, data: Array | None = None) -> Array:
        """The bytes, or a copy of them, as a scalar for each offset at which one may start."""
        data = self.bytes if data is None else data
        if not self.unaligned or dtype.itemsize <= self.unit:
            return data.view(dtype)
        return np.ndarray((len(data) - dtype.itemsize) // self.unit + 1, dtype, data, strides=(self.unit,))

    def taint_at(self, places: Array) -> Taint:
        taint = None if self.labels is None else self.labels[places]
        return taint if taint is not None and np.count_nonzero(taint) else None

    def set_taint(self, places: Array, size: int, taint: Taint) -> None:
        """Set the taint of the scalars of `size` bytes that start at the places."""
        if self.labels is None:
            if taint is None:
                return
            self.labels = np.zeros(self.places, np.int32)
        for part in range(size // self.unit):
            self.labels[places + part] = 0 if taint is None else taint
