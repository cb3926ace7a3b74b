"""The search for an order of atomics that gives a device's very values."""

from collections.abc import Iterator
from itertools import combinations

from msgspec.structs import replace

from shadertrial.routes.replay.experiment import Buffers, Experiment
from shadertrial.routes.replay.injection import STEP_BUDGET

_MOST_REPLAYS = 400
_MOST_INVOCATIONS = 64


class OrderSearch:
    """Exchanges two workgroups or two invocations at a time, and keeps each exchange that gets more elements right."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._replays_left = min(_MOST_REPLAYS, STEP_BUDGET // max(experiment.clean.steps, 1))

    def finds_order(self) -> bool:
        program = self._experiment.program
        if program.invocations > _MOST_INVOCATIONS:
            return False
        tried = (buffers for size in sorted({program.group_lanes, 1}, reverse=True) for buffers in self._climb(size))
        return any(map(self._experiment.reproduces, tried))

    def _climb(self, size: int) -> Iterator[Buffers]:
        """The buffers of ever better orders, in which each run of `size` invocations stays together."""
        order = list(range(self._experiment.program.invocations // size))
        best, is_improving = self._likeness(self._experiment.clean.buffers), True
        while is_improving:
            is_improving = False
            for first, second in combinations(range(len(order)), 2):
                other = order.copy()
                other[first], other[second] = order[second], order[first]
                if not (buffers := self._replay([run * size + lane for run in other for lane in range(size)])):
                    return
                if (likeness := self._likeness(buffers)) > best:
                    order, best, is_improving = other, likeness, True
                    yield buffers

    def _replay(self, order: list[int]) -> Buffers | None:
        self._replays_left -= 1
        turns = tuple(sorted(range(len(order)), key=order.__getitem__))
        choices = replace(self._experiment.choices, atomic_turns=turns)
        return self._experiment.replay(choices) if self._replays_left >= 0 else None

    def _likeness(self, buffers: Buffers) -> int:
        return sum(int(seen.equal(seen.within(buffers), seen.actual).sum()) for seen in self._experiment.observed)
