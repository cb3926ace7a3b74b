"""Which result stands for a test when a merge, a new branch or an undone edit has given it another text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from shadertrial.records import Run
from shadertrial.results.recording import is_mainline
from shadertrial.results.revisions import source_digest
from shadertrial.results.store import Store
from shadertrial.results.timeline import Timeline


def is_of_suites_branch(run: Run) -> bool:
    """Whether it was run by hand, and without a compiler from a branch of its own, which says nothing of main's."""
    return run.by_hand and run.branch == run.suite_branch


class CheckedOut:
    """The timelines of main and the present branch. One that ends in a result of the present text is left as it is."""

    def __init__(self, store: Store, run_keys: dict[str, list[int]]) -> None:
        self._store, self._run_keys = store, run_keys
        self._off_main = store.local_branch_keys()
        self._digest = cache(source_digest)

    def timelines(self, tests: Iterable[str] | None) -> Iterator[Timeline]:
        names = None if tests is None else list(tests)
        timelines = self._store.timelines(names, self._run_keys)
        if not self._off_main:
            return timelines
        others = {
            (each.test, each.configuration): each for each in self._store.timelines(names, self._other_branches())
        }
        return (self._of_present_text(each, others.get((each.test, each.configuration))) for each in timelines)

    def _other_branches(self) -> dict[str, list[int]]:
        shown = {key for keys in self._run_keys.values() for key in keys}
        return {
            name: [key for key in keys if key not in shown and is_of_suites_branch(self._store.run(key))]
            for name, keys in self._off_main.items()
        }

    def _of_present_text(self, timeline: Timeline, other: Timeline | None) -> Timeline:
        """End with the branch's or main's last result of that text, or else with a later one from another branch."""
        last = self._store.run(timeline.runs[-1])
        own = [] if is_mainline(last) else range(len(timeline.runs) - 1)
        later = self._after(other, timeline.runs[-1]) if other else []
        rivals = {*(timeline.marks[index] for index in own), *(other.marks[index] for index in later if other)}
        if not last.by_hand or rivals <= {timeline.marks[-1]}:
            return timeline
        result = self._store.cell(timeline).result
        if not result.source_digest or (digest := self._digest(Path(result.path))) == result.source_digest:
            return timeline
        if (index := self._last_of(digest, timeline, own)) is not None:
            return timeline.until(index + 1)
        if other and (index := self._last_of(digest, other, later)) is not None:
            return timeline.followed_by(other, index)
        return timeline

    def _after(self, timeline: Timeline, key: int) -> list[int]:
        run = self._store.run
        return [at for at, each in enumerate(timeline.runs) if (run(each).started, each) > (run(key).started, key)]

    def _last_of(self, digest: str, timeline: Timeline, indices: Sequence[int]) -> int | None:
        matches = (at for at in reversed(indices) if self._store.cell(timeline, at).result.source_digest == digest)
        return next(matches, None)
