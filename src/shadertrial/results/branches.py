"""Which result stands for a test after a merge, a new branch or an undone edit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path

from shadertrial.records import Run
from shadertrial.results.checkouts import is_ancestor
from shadertrial.results.recording import is_mainline
from shadertrial.results.revisions import source_digest
from shadertrial.results.store import Store
from shadertrial.results.timeline import Timeline

_place = attrgetter("test", "configuration")
_builds = attrgetter("compiler_version", "compiler_identity", "driver_version")


def is_of_suites_branch(run: Run) -> bool:
    """Whether it was run by hand, and without a compiler from a branch of its own, which says nothing of main's."""
    return run.by_hand and run.branch == run.suite_branch


class CheckedOut:
    """The timelines of main and the present branch, in which a result of the checked-out text may stand in."""

    def __init__(self, store: Store, run_keys: dict[str, list[int]]) -> None:
        self._store, self._run_keys = store, run_keys
        self._digest = cache(source_digest)
        self._is_ancestor = cache(is_ancestor)

    def timelines(self, tests: Iterable[str] | None) -> Iterator[Timeline]:
        names = None if tests is None else list(tests)
        timelines = self._store.timelines(names, self._run_keys)
        keys = self._other_branches
        others = {_place(each): each for each in self._store.timelines(names, keys)} if keys else {}
        return (self._of_present_text(each, others.get(_place(each))) for each in timelines)

    @cached_property
    def _other_branches(self) -> dict[str, list[int]]:
        """For each configuration that has any, the runs by hand on branches that are not checked out."""
        others = {}
        for name, keys in self._store.local_branch_keys().items():
            shown = set(self._run_keys.get(name, ()))
            rest = [key for key in keys if key not in shown and is_of_suites_branch(self._store.run(key))]
            if shown and rest:
                others[name] = rest
        return others

    def _of_present_text(self, timeline: Timeline, other: Timeline | None) -> Timeline:
        """If the last result is of another text, end with the branch's or main's, or else with another branch's."""
        last = self._store.run(timeline.runs[-1])
        if not last.by_hand:
            return timeline
        earlier = range(0 if is_mainline(last) and not last.uncommitted else len(timeline.runs) - 1)
        rivals = {*timeline.marks[: len(earlier)], *(other.marks if other else ())}
        # Passes are all alike. Failures with one signature may still differ in their values and verdicts.
        if not rivals or (rivals == {timeline.marks[-1]} and not timeline.marks[-1].status.failed):
            return timeline
        result = self._store.cell(timeline).result
        if not result.source_digest or (digest := self._digest(Path(result.path))) == result.source_digest:
            return timeline
        if (found := next(self._fitting(digest, timeline, earlier, timeline.runs[-1]), None)) is not None:
            return timeline.until(found + 1)
        if other:
            for index in self._fitting(digest, other, range(len(other.runs)), timeline.runs[-1]):
                if self._is_later(other.runs[index], timeline.runs[-1]) or self._is_merged(other.runs[index]):
                    return timeline.followed_by(other, index)
        return timeline

    def _fitting(self, digest: str, timeline: Timeline, indices: Sequence[int], last: int) -> Iterator[int]:
        """The indices of results of this text, latest first, unless the `last` run has a newer compiler or driver."""
        builds = _builds(self._store.run(last).configuration)
        for index in reversed(indices):
            key = timeline.runs[index]
            is_current = self._is_later(key, last) or _builds(self._store.run(key).configuration) == builds
            if is_current and self._store.cell(timeline, index).result.source_digest == digest:
                yield index

    def _is_later(self, key: int, than: int) -> bool:
        return (self._store.run(key).started, key) > (self._store.run(than).started, than)

    def _is_merged(self, key: int) -> bool:
        """Whether the run's work tree has gone on to another branch, which has the commit that ran."""
        run = self._store.run(key)
        checkout = self._store.catalog.checkout(Path(run.work_tree))
        if not checkout or checkout.branch == run.branch:
            return False
        return self._is_ancestor(checkout.top, run.suite_commit, "HEAD")
