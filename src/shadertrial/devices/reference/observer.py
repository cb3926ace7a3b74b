"""What a run notices on its way. `findings` decides afterwards how much of it matters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.rules import Rule
from shadertrial.devices.reference.taint import MAX_LABELS, Labels, Origin
from shadertrial.devices.reference.values import Array, Lanes, Taint, any_component

Detail = str | Callable[[int], str]
"""What happened, in words; or a function from the lane to that."""

_NAMED_INVOCATIONS = 16
"""How many invocations get an origin of their own, for each instruction that does something undefined and for each
choice. The rest share one for each instruction, which keeps the number of labels down."""


class LateWrite(Struct, frozen=True):
    """A write that races with a read which ran before it. Only a second run can taint what that read gave."""

    invocation: int
    bits: int
    epoch: int
    """The epoch in which the read ran."""
    detail: str


LateRaces = dict[tuple[int, str, int], dict[int, LateWrite]]
"""The writes that raced with earlier reads: by batch, region and reading instruction, and then by place."""


class Observer:
    def __init__(
        self,
        *,
        undefined: bool = False,
        choices: bool = False,
        traced: Collection[int] = (),
        known_races: LateRaces | None = None,
        labels: int = MAX_LABELS,
    ) -> None:
        self.undefined, self.choices = undefined, choices
        """Whether to taint undefined values, and values that depend on the implementation."""
        self.trusts_fences = True
        """Whether a fence and then an atomic are taken to order all that came before, whoever reads the atomic."""
        self.labels = Labels(labels)
        self.follows_rasteriser = False
        """Whether to work out how far a conforming rasteriser may be from the reference device's."""
        self.either_api = False
        """Whether that rasteriser may as well be the other API's."""
        self.unsure_pixels: Array | None = None
        """If the rasteriser is followed, the pixels that another one may cover with other fragments."""
        self.traced = {index: np.array([self.labels.new(Origin(index))], np.int32) for index in traced}
        self.known_races: LateRaces = known_races or {}
        """The races that an earlier run found too late. This run taints their reads."""
        self.late_races: LateRaces = {}
        """The races that this run finds only after the read has run."""
        self.steering: set[int] = set()
        """The labels of branch conditions and of addresses written to. What was *not* written carries no taint."""
        self.events: dict[tuple[Rule, int], tuple[Origin, str | None]] = {}
        """What is wrong whatever values follow, each with the only buffer that it can affect, if there is one."""
        self.open_choices: defaultdict[Rule, dict[int, Origin]] = defaultdict(dict)
        """Instructions whose result a choice may change, where that is too common to follow with a taint."""
        self._named: dict[tuple[Rule, int, int], int] = {}
        self._counts: Counter[tuple[Rule, int]] = Counter()

    def flag(self, rule: Rule, instruction: int, batch: Batch, where: Array, detail: Detail) -> Taint:
        """A taint for the flagged components, whose origins say who did what."""
        labels, budget = np.zeros(batch.size, np.int32), (rule, instruction if rule.undefined else 0)
        lanes = np.flatnonzero(any_component(where))
        for count, lane in enumerate(lanes[: _NAMED_INVOCATIONS + 1].tolist()):
            key = (rule, instruction, batch.first + lane)
            shared = key not in self._named and self._counts[budget] >= _NAMED_INVOCATIONS
            if shared:
                key = (rule, instruction, -1)
            if key not in self._named:
                self._counts[budget] += 1
                self._named[key] = self.labels.new(origin(rule, instruction, batch, lane, detail))
            labels[lanes[count:] if shared else lane] = self._named[key]
            if shared:
                break
        return np.asarray(labels * where)

    def error_of(self, value: Lanes) -> tuple[Array, Taint]:
        """How far each number may be off, and the taint of why. Only an observer that keeps ranges knows."""
        return np.zeros(value.data.shape), None

    def with_error(self, data: Array, error: Array, cause: Taint, instruction: int) -> Lanes:
        """Numbers that a fixed-function stage has computed, and that may be off by so much."""
        return Lanes(data)

    def steer(self, taint: Taint, active: Array) -> None:
        if taint is not None:
            self.steering.update((taint * active).tolist())


def origin(rule: Rule, instruction: int, batch: Batch, lane: int, detail: Detail) -> Origin:
    return Origin(instruction, rule, batch.invocation(lane), detail if isinstance(detail, str) else detail(lane))
