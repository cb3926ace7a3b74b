"""What each test gave the last time that it ran."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from shadertrial.errors import Error
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Mark
from shadertrial.suite.testfile import TestFile

Previous = Mapping[tuple[str, str], Mark]
"""A result for each test and configuration that has one."""


def previous_results(path: Path, tests: Sequence[TestFile], configurations: Sequence[str]) -> Previous:
    """The latest results, from whichever branch. A store that is missing or cannot be read has none."""
    previous = {}
    for root in {test.root for test in tests}:
        with suppress(Error), Store(path, create=False, suite=root) as store, store.snapshot():
            runs = {name: keys for name, keys in store.run_keys(EVERY_BRANCH).items() if name in configurations}
            for timeline in store.timelines((test.name for test in tests if test.root == root), runs):
                previous[timeline.test, timeline.configuration] = timeline.marks[-1]
    return previous
