"""The first of a series of builds that has a failure which may show only now and then.

One sight of the failure proves a build bad. Passes only make it likely to be good, by a margin that depends on how
often bad builds have been seen to fail.
"""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum

from msgspec import Struct

CONFIDENCE = 0.99
MOST_RUNS = 300
"""The most times that the test is run on one build."""

_RATE_SIGHTINGS = 8
"""The last build is run until it has failed this often, to learn its rate."""
_STEP_RISK = 0.1
"""The accepted risk that one step takes a bad build for good. The search backs up when it finds such a mistake."""


class Judgement(StrEnum):
    GOOD = "good"
    BAD = "bad"
    SKIP = "skip"


class Tally(Struct, frozen=True, kw_only=True):
    """What has been seen of one build."""

    build: str
    failures: int = 0
    """How many runs showed the failure that is being bisected."""
    passes: int = 0
    obstacle: str = ""
    """Why a run neither passed nor showed that failure."""

    @property
    def judgement(self) -> Judgement:
        return Judgement.BAD if self.failures else Judgement.GOOD if self.passes else Judgement.SKIP

    @property
    def tried(self) -> bool:
        return bool(self.failures or self.passes or self.obstacle)


Sample = Callable[[Tally, int, int], Tally]
"""Takes a tally, its build's index and a number of runs, and adds those runs. It stops at a build's first failure."""


class Boundary(Struct, frozen=True, kw_only=True):
    tallies: tuple[Tally, ...]
    first_bad: int
    last_good: int | None
    """The index of the last good build. Any builds between it and the first bad one could not be judged."""
    confidence: float
    """The probability that no build up to the last good one has the failure."""

    @property
    def flaky(self) -> bool:
        return any(tally.failures and tally.passes for tally in self.tallies)


def search(tallies: Sequence[Tally], sample: Sample) -> Boundary:
    """Find the first bad build. The last of the builds must already be known to be bad."""
    seen = list(tallies)
    while seen[-1].failures < _RATE_SIGHTINGS and seen[-1].passes < MOST_RUNS:
        before, seen[-1] = seen[-1], sample(seen[-1], len(seen) - 1, _RATE_SIGHTINGS)
        if (before.failures, before.passes) == (seen[-1].failures, seen[-1].passes):
            break
    exhausted = set()
    while True:
        bad = next(index for index, tally in enumerate(seen) if tally.failures)
        good = max((index for index in range(bad) if seen[index].passes), default=None)
        untried = [index for index in range(0 if good is None else good, bad) if not seen[index].tried]
        confidence = _confidence(seen, bad, good)
        if untried:
            index = untried[len(untried) // 2]
        elif good is not None and confidence < CONFIDENCE and good not in exhausted:
            index = good
        else:
            return Boundary(tallies=tuple(seen), first_bad=bad, last_good=good, confidence=confidence)
        runs = next((runs for runs in range(1, MOST_RUNS) if _unnoticed(seen[bad:], runs) <= _STEP_RISK), MOST_RUNS)
        before, seen[index] = seen[index], sample(seen[index], index, runs)
        if not before.passes < seen[index].passes < MOST_RUNS:
            exhausted.add(index)


def least_noticed_rate(passes: int) -> float:
    """The lowest rate of failure that this many passes rule out, at `CONFIDENCE`."""
    return 1 - math.pow(1 - CONFIDENCE, 1 / passes)


def _confidence(seen: Sequence[Tally], bad: int, good: int | None) -> float:
    """The probability that the good builds really are good, by Bayes' rule with each equally likely to be first."""
    if good is None:
        return 1.0
    rivals = sum(_unnoticed(seen[bad:], sum(each.passes for each in seen[first:bad])) for first in range(good + 1))
    return 1 / (1 + rivals)


def _unnoticed(bad: Sequence[Tally], runs: int) -> float:
    """The chance that a bad build passes so many runs, by Laplace's rule of succession over the known bad builds."""
    failures, passes = sum(each.failures for each in bad), sum(each.passes for each in bad)
    return math.prod((passes + run + 1) / (failures + passes + run + 2) for run in range(runs))
