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
"""On one build."""

_RATE_SIGHTINGS = 8
"""The last build is run until it has failed this often, to learn its rate."""
_STEP_RISK = 0.1
"""Of taking a bad build for good on the way. The search backs up when the last good build turns out to be bad."""


class Judgement(StrEnum):
    GOOD = "good"
    BAD = "bad"
    SKIP = "skip"


class Tally(Struct, frozen=True, kw_only=True):
    """What has been seen of one build."""

    build: str
    failures: int = 0
    """Runs with the failure that is followed."""
    passes: int = 0
    obstacle: str = ""
    """What kept a run from saying either."""

    @property
    def judgement(self) -> Judgement:
        return Judgement.BAD if self.failures else Judgement.GOOD if self.passes else Judgement.SKIP

    @property
    def tried(self) -> bool:
        return bool(self.failures or self.passes or self.obstacle)


Sample = Callable[[Tally, int, int], Tally]
"""Adds runs to the tally of the build with an index: as many as asked, or fewer if that turns it bad."""


class Boundary(Struct, frozen=True, kw_only=True):
    tallies: tuple[Tally, ...]
    first_bad: int
    last_good: int | None
    """The builds between the two could not be judged."""
    confidence: float
    """That no build up to the last good one has the failure."""

    @property
    def flaky(self) -> bool:
        return any(tally.failures and tally.passes for tally in self.tallies)


def search(tallies: Sequence[Tally], sample: Sample) -> Boundary:
    """The last of the builds is known to be bad."""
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
    """A failure that shows this often would, at `CONFIDENCE`, have been seen in so many runs."""
    return 1 - math.pow(1 - CONFIDENCE, 1 / passes)


def _confidence(seen: Sequence[Tally], bad: int, good: int | None) -> float:
    """By Bayes' rule, with each build as likely as any other to have been the first."""
    if good is None:
        return 1.0
    rivals = sum(_unnoticed(seen[bad:], sum(each.passes for each in seen[first:bad])) for first in range(good + 1))
    return 1 / (1 + rivals)


def _unnoticed(bad: Sequence[Tally], runs: int) -> float:
    """The chance that a bad build passes so many runs, by Laplace's rule of succession over the known bad builds."""
    failures, passes = sum(each.failures for each in bad), sum(each.passes for each in bad)
    return math.prod((passes + run + 1) / (failures + passes + run + 2) for run in range(runs))
