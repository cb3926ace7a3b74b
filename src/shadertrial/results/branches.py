"""Which result stands for a test after a merge, a new branch or an undone edit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path

from shadertrial.records import Run
from shadertrial.results.checkouts import has_commit
from shadertrial.results.recording import is_mainline
from shadertrial.results.revisions import source_digest
from shadertrial.results.store import Store
from shadertrial.results.timeline import Timeline

_place = attrgetter("test", "configuration")
_versions = attrgetter("configuration.compiler_version", "configuration.driver_version")


def is_of_suites_branch(run: Run) -> bool:
    """Whether it was run by hand, and without a compiler from a branch of its own, which says nothing of main's."""
    return run.by_hand and run.branch == run.suite_branch


class CheckedOut:
    """The timelines of main and the present branch, each ending in the result that best fits the checkout."""

    def __init__(self, store: Store, run_keys: dict[str, list[int]]) -> None:
        self._store, self._run_keys = store, run_keys
        self._off_main = store.local_branch_keys()
        self._digest = cache(source_digest)
        self._has_commit = cache(has_commit)

    def timelines(self, tests: Iterable[str] | None) -> Iterable[Timeline]:
        names = None if tests is None else list(tests)
        timelines = self._store.timelines(names, self._run_keys)
        if not self._off_main:
            return timelines
        others = {_place(each): each for each in self._store.timelines(names, self._other_branches())}
        shown = [self._of_present_text(self._since_upgrade(each), others.pop(_place(each), None)) for each in timelines]
        return sorted([*shown, *self._added_by_merges(others.values())], key=_place)

    def _other_branches(self) -> dict[str, list[int]]:
        others = {}
        for name in self._off_main.keys() & self._run_keys.keys():
            shown = set(self._run_keys[name])
            keys = (key for key in self._off_main[name] if key not in shown)
            others[name] = [key for key in keys if is_of_suites_branch(self._store.run(key))]
        return others

    def _since_upgrade(self, timeline: Timeline) -> Timeline:
        """Main's results alone, if it has since run the branch's text with another version of compiler or driver."""
        runs, end = timeline.runs, len(timeline.runs)
        while end and not is_mainline(self._store.run(runs[end - 1])):
            end -= 1
        if end in (0, len(runs)) or not self._is_later(runs[end - 1], runs[-1]):
            return timeline
        if _versions(self._store.run(runs[end - 1])) == _versions(self._store.run(runs[-1])):
            return timeline
        main, own = self._store.cell(timeline, end - 1), self._store.cell(timeline)
        return timeline.until(end) if is_of_suites_branch(own.run) and own.is_of_same_text(main) else timeline

    def _of_present_text(self, timeline: Timeline, other: Timeline | None) -> Timeline:
        """If the last result is of another text, end with the branch's or main's, or else with another branch's."""
        last = self._store.run(timeline.runs[-1])
        earlier = range(0 if is_mainline(last) else len(timeline.runs) - 1)
        rivals = {*timeline.marks[: len(earlier)], *(other.marks if other else ())}
        if not last.by_hand or rivals <= {timeline.marks[-1]}:
            return timeline
        result = self._store.cell(timeline).result
        if not result.source_digest or (digest := self._digest(Path(result.path))) == result.source_digest:
            return timeline
        for index in self._of_text(digest, timeline, earlier):
            return timeline.until(index + 1)
        if other:
            for index in self._of_text(digest, other, range(len(other.runs))):
                if self._is_later(other.runs[index], timeline.runs[-1]) or self._is_merged(other.runs[index]):
                    return timeline.followed_by(other, index)
        return timeline

    def _added_by_merges(self, timelines: Iterable[Timeline]) -> Iterator[Timeline]:
        """The last results of tests that only a merged branch has run."""
        for timeline in timelines:
            if self._is_merged(timeline.runs[-1]):
                result = self._store.cell(timeline).result
                if result.source_digest == self._digest(Path(result.path)):
                    yield timeline.until(0).followed_by(timeline, -1)

    def _of_text(self, digest: str, timeline: Timeline, indices: Sequence[int]) -> Iterator[int]:
        """Those of the indices whose result is of this text, the last first."""
        return (at for at in reversed(indices) if self._store.cell(timeline, at).result.source_digest == digest)

    def _is_later(self, key: int, than: int) -> bool:
        return (self._store.run(key).started, key) > (self._store.run(than).started, than)

    def _is_merged(self, key: int) -> bool:
        """Whether the run's work tree has gone on to another branch, which has the commit that ran."""
        run = self._store.run(key)
        checkout = self._store.catalog.checkout(Path(run.work_tree))
        return bool(checkout and checkout.branch != run.branch and self._has_commit(checkout.top, run.suite_commit))
