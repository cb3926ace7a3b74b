"""Which accesses to shared memory nothing orders (Vulkan, "Memory Model").

Accesses are ordered within an invocation, and by a barrier whose scope holds both invocations and whose semantics name
the kind of memory. A fence followed by an atomic is taken to order everything before it, whoever reads the atomic.
"""

import numpy as np

from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.values import Array

_EPOCH_BITS = 30
_EPOCH_MASK = (1 << _EPOCH_BITS) - 1


class Clock:
    """Orders the accesses to one kind of memory. A stamp is an invocation's number, from 1, and then an epoch."""

    def __init__(self) -> None:
        self.epoch = 0
        self._released = self._published = 0
        self.fence_pending = False

    def start(self, batch: Batch) -> None:
        self._batch = batch
        self._met: dict[str, Array] = {}
        """By scope, the epoch of each lane's last barrier."""

    def stamps(self, lanes: Array) -> Array:
        return (lanes + (self._batch.first + 1)) << _EPOCH_BITS | self.epoch

    def fence(self) -> None:
        self.epoch += 1
        self._released, self.fence_pending = self.epoch, True

    def publish(self) -> None:
        """An atomic ran, so another invocation can learn that the last fence has passed."""
        self._published = self._released

    def barrier(self, scope: str, active: Array) -> None:
        self._met[scope] = np.where(active, self.epoch, self._met.get(scope, 0))
        self.fence_pending = False

    def lane_of(self, stamps: Array) -> Array:
        """Negative for an invocation of an earlier batch."""
        return (stamps >> _EPOCH_BITS) - (self._batch.first + 1)

    def open(self, stamps: Array, lanes: Array) -> Array:
        """Whether each stamp is that of an access that no barrier or fence has put before these lanes."""
        batch, unordered = self._batch, stamps != 0
        if self._published:
            unordered &= stamps & _EPOCH_MASK >= self._published
        for scope, met in self._met.items():
            others, members = self.lane_of(stamps), batch.group if scope == "Workgroup" else batch.wave
            together = (others >= 0) & (members[np.maximum(others, 0)] == members[lanes])
            unordered &= ~(together & (stamps & _EPOCH_MASK < met[lanes]))
        return np.asarray(unordered)


class Accessors:
    """For each place in a region, the lowest and the highest invocation with an open access of one kind."""

    def __init__(self, places: int, clock: Clock) -> None:
        self._clock = clock
        self._low, self._high = np.zeros(places, np.int64), np.zeros(places, np.int64)
        self.instructions = np.zeros((2, places), np.int32)
        """Those of the two accesses."""

    def record(self, places: Array, lanes: Array, instruction: int) -> None:
        stamps = self._clock.stamps(lanes)
        # Of two writes to one element of an array the later stays, and lanes ascend.
        for row, (known, replaces, order) in enumerate([(self._low, np.less_equal, -1), (self._high, np.greater, 1)]):
            old = known[places]
            new = replaces(stamps, old) | ~self._clock.open(old, lanes) if old.any() else slice(None)
            at = places[new][::order]
            known[at] = stamps[new][::order]
            self.instructions[row, at] = instruction

    def rivals(self, places: Array, lanes: Array) -> Array:
        """For each access, whether the low one and the high one are open and another invocation's: (2, accesses)."""
        stamps = np.stack([self._low[places], self._high[places]])
        return np.asarray(self._clock.open(stamps, lanes) & (self._clock.lane_of(stamps) != lanes))

    def among(self, places: Array, lanes: Array) -> Array:
        """Whether each lane may be one of the invocations that made the accesses."""
        lane_of = self._clock.lane_of
        return np.asarray((lane_of(self._low[places]) <= lanes) & (lanes <= lane_of(self._high[places])))
