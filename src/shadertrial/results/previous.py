"""What each test gave the last time that it ran."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from shadertrial.errors import Error
from shadertrial.results.branches import as_checked_out
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Mark
from shadertrial.suite.testfile import TestFile

Previous = Mapping[tuple[str, str], Mark]
"""A result for each test and configuration that has one."""


def previous_results(path: Path, tests: Sequence[TestFile], configurations: Sequence[str]) -> Previous:
    """The latest results in the present checkout. A store that is missing or cannot be read has none."""
    previous = {}
    for root in {test.root for test in tests}:
        with suppress(Error), Store(path, create=False, suite=root) as store, store.snapshot():
            runs = _runs_to_go_by(store, configurations)
            for timeline in store.timelines((test.name for test in tests if test.root == root), runs):
                previous[timeline.test, timeline.configuration] = as_checked_out(store, timeline).marks[-1]
    return previous


def _runs_to_go_by(store: Store, configurations: Sequence[str]) -> dict[str, list[int]]:
    """The runs of main and of the checked-out branch, then any later ones of CI, whose branch no checkout shows."""
    present, every = store.run_keys(), store.run_keys(EVERY_BRANCH)
    runs = {}
    for name in every.keys() & configurations:
        own = present.get(name, [])
        seen = set(own)
        start = max((place + 1 for place, key in enumerate(every[name]) if key in seen), default=0)
        runs[name] = [*own, *(key for key in every[name][start:] if not store.run(key).by_hand)]
    return runs
