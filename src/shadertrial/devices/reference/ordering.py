"""Which accesses to shared memory nothing orders (Vulkan, "Memory Model").

Accesses are ordered within an invocation, and by a barrier whose scope holds both invocations and whose semantics name
the kind of memory. A fence followed by an atomic is taken to order everything before it, whoever reads the atomic.
"""

import numpy as np

from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.values import Array

MAX_PLACES = 1 << 23
"""Looking for races takes 24 bytes for each scalar and kind of access, so a larger resource goes without."""
_EPOCH_BITS = 30
_EPOCH_MASK = (1 << _EPOCH_BITS) - 1


class Clock:
    """Orders the accesses to some memory of one kind. A stamp is an invocation's number, from 1, and then an epoch."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.epoch = 0
        self._released = self._published = 0
        self.fence_pending = False

    def start(self, batch: Batch) -> None:
        self._batch = batch
        self._met: dict[str, Array] = {}
        """By scope, the epoch of each lane's last barrier."""
        self._all_met = 0
        """The epoch of the last barrier that every invocation of the dispatch has passed together."""

    def stamps(self, lanes: Array) -> Array:
        return np.asarray((lanes << _EPOCH_BITS) + ((self._batch.first + 1) << _EPOCH_BITS | self.epoch))

    def fence(self) -> None:
        self.epoch += 1
        self._released, self.fence_pending = self.epoch, True

    def publish(self) -> None:
        """An atomic ran, so another invocation can learn that the last fence has passed."""
        self._published = self._released

    def barrier(self, scope: str, active: Array) -> None:
        self._met[scope] = np.where(active, self.epoch, self._met.get(scope, 0))
        self.fence_pending = False
        if scope == "Workgroup" and self._batch.group_count == (1, 1, 1) and np.count_nonzero(active) == len(active):
            self._all_met = self.epoch

    def settled(self, epoch: int) -> bool:
        """A quick test: whether every access up to this epoch is known to come before all that follow."""
        return epoch < max(self._all_met, self._published)

    def lane_of(self, stamps: Array) -> Array:
        """The lane that made each stamp. It is negative for an invocation of an earlier batch."""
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


class Clocks(list[Clock]):
    """The clocks of a run, or none at all if it does not look for races."""

    def __init__(self, *, wanted: bool = False, for_each_region: bool = False) -> None:
        """Regions of one kind share a clock, unless the shader can fence them one by one."""
        self._shared = {kind: Clock(kind) for kind in ("Buffer", "Image", "Workgroup") if wanted}
        self._for_each_region = for_each_region
        super().__init__(self._shared.values())

    def new_history(self, kind: str) -> "History | None":
        """The history of a new region. Only that of group-shared memory may be asked for once a batch has started."""
        if self and self._for_each_region and kind != "Workgroup":
            self.append(Clock(kind))
            return History(self[-1])
        return History(self._shared[kind]) if self else None


class Accessors:
    """For each place in a region, the lowest and the highest invocation with an open access of one kind."""

    def __init__(self, places: int, clock: Clock) -> None:
        self._clock = clock
        self._stamps = np.zeros((2, places), np.int64)
        self._instructions = np.zeros((2, places), np.int32)
        self._latest = 0
        """The epoch of the last access."""

    def record(self, places: Array, lanes: Array, instruction: int) -> None:
        clock = self._clock
        stamps, settled = clock.stamps(lanes), clock.settled(self._latest)
        self._latest = clock.epoch
        # Of two writes to one element of an array the later stays, and lanes ascend.
        for row, replaces, order in ((0, np.less_equal, -1), (1, np.greater_equal, 1)):
            known, at, new = self._stamps[row], places, stamps
            old = None if settled else known[places]
            if old is not None and np.count_nonzero(old) and np.count_nonzero(old != stamps):
                chosen = replaces(stamps, old) | ~clock.open(old, lanes)
                at, new = places[chosen], stamps[chosen]
            known[at[::order]] = new[::order]
            self._instructions[row][at] = instruction

    def rivals(self, places: Array, lanes: Array) -> Array | None:
        """Whether the low and the high access at each place are open and another invocation's. None if none is."""
        if self._clock.settled(self._latest):
            return None
        stamps = self._stamps.take(places, axis=1)
        rivals = (stamps != 0) & (self._clock.lane_of(stamps) != lanes)
        if np.count_nonzero(rivals):
            rivals &= self._clock.open(stamps, lanes)
        return rivals if np.count_nonzero(rivals) else None

    def among(self, places: Array, lanes: Array) -> Array:
        """Whether each lane may be one of the invocations that made the accesses."""
        low, high = self._clock.lane_of(self._stamps.take(places, axis=1))
        return np.asarray((low <= lanes) & (lanes <= high))

    def returning(self, places: Array, lanes: Array) -> Array:
        """Whether the invocations of the low and the high access are among these lanes, at the same place."""
        theirs = self._clock.lane_of(self._stamps.take(places, axis=1))
        return np.asarray((theirs >= 0) & np.isin(places << 32 | theirs, places << 32 | lanes))

    def describe(self, rows: Array, places: Array) -> tuple[Array, Array]:
        """The instructions and the epochs of some accesses: low ones in row 0, and high ones in row 1."""
        return self._instructions[rows, places], self._stamps[rows, places] & _EPOCH_MASK

    def instruction(self, places: Array, rivals: Array) -> int:
        """The instruction of one of the rival accesses."""
        row, turn = np.argwhere(rivals)[0]
        return int(self._instructions[row, places[turn]])


class History:
    """The accesses to one region that a later one can still race with."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.accessors: dict[str, Accessors] = {}
        """Who has accessed each place, by kind of access: read, write or atomic."""
        self.stale: Array | None = None
        """In a replay, what each cell held before it last changed."""
        self.own: dict[tuple[int, int], int] = {}
        """In a replay, by lane and cell, what the lane's last atomic left there."""
        self.own_since = (0, 0)
        """The batch and the epoch that `own` belongs to."""
