"""One run against main's results: did this change break the test, or was it broken already?"""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from pathlib import Path

from msgspec import Struct

from shadertrial.expectations.history import Histories, History, Trend
from shadertrial.expectations.vocabulary import essentials
from shadertrial.records import Configuration, Result, Run, Status
from shadertrial.results.branches import is_of_suites_branch
from shadertrial.results.checkouts import changed_on_main
from shadertrial.results.recording import is_mainline
from shadertrial.results.revisions import source_files
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Cell, Timeline


class Change(StrEnum):
    """How a result differs from main's. The members go from the most alarming to the least."""

    BROKEN = "broken"
    DIFFERENT = "fails differently"
    NO_BASELINE = "no baseline"
    FIXED = "fixed"
    FLAKY = "flaky"
    ALREADY = "already on main"
    SAME = "same"


class Comparison(Struct, frozen=True):
    cell: Cell
    baseline: Cell | None
    change: Change

    @property
    def is_news(self) -> bool:
        """Whether the result is unexpected and main does not account for it."""
        return self.cell.result.status.unexpected and self.change not in (Change.FLAKY, Change.ALREADY)


def compare_with_main(store: Store, keys: Iterable[int], tests: Iterable[str] | None = None) -> list[Comparison]:
    """Compare the results of these runs, the most alarming first."""
    wanted = set(keys)
    every, main = store.run_keys(EVERY_BRANCH), store.main_keys(wanted)
    subject = {name: own for name, runs in every.items() if (own := [key for key in runs if key in wanted])}
    before: dict[str, list[int]] = {}
    after: dict[str, list[int]] = {}
    for name, own in subject.items():
        before[name], after[name] = _baseline_runs(store, own, every[name], main)

    names = None if tests is None else list(tests)
    earlier, later = (
        {(each.test, each.configuration): each for each in store.timelines(names, runs)} for runs in (before, after)
    )
    histories, stale = Histories(store, 0), _StaleBaselines()
    comparisons = [
        _compare(histories, each, earlier.get(cell := (each.test, each.configuration)), later.get(cell))
        for each in store.timelines(names, subject)
    ]
    comparisons = list(map(stale.without, comparisons))
    order = list(Change)
    return sorted(comparisons, key=lambda c: (order.index(c.change), c.cell.result.test, c.cell.result.configuration))


class _StaleBaselines:
    """Main may have changed a test, as by a merge, and not run it again before a branch started from there."""

    def __init__(self) -> None:
        self._changed = cache(changed_on_main)

    def without(self, comparison: Comparison) -> Comparison:
        """The comparison, with no baseline if its own is stale."""
        cell, baseline = comparison.cell, comparison.baseline
        if not baseline or comparison.change is Change.SAME or not self._is_stale(baseline.run, cell):
            return comparison
        return Comparison(cell, None, Change.NO_BASELINE if cell.result.status.unexpected else Change.SAME)

    def _is_stale(self, baseline: Run, cell: Cell) -> bool:
        run = cell.run
        departs_from_main = is_of_suites_branch(run) and (run.uncommitted or not is_mainline(run))
        if not (departs_from_main and run.work_tree and baseline.by_hand):
            return False
        changed = self._changed(Path(run.work_tree), baseline.suite_commit, run.suite_commit)
        return bool(changed) and not changed.isdisjoint(source_files(Path(cell.result.path)))


def _baseline_runs(
    store: Store, own: list[int], namesakes: list[int], main: dict[str, list[int]]
) -> tuple[list[int], list[int]]:
    """Main's runs before this one, and for a run off main those after it, both oldest first."""
    run = store.run(own[-1])
    on_main = set(main.get(run.configuration.name, ()))
    place = namesakes.index(own[-1])
    before, after = (
        [key for key in side if key in on_main and key not in own and not _has_edits(store.run(key))]
        for side in (namesakes[:place], namesakes[place:])
    )
    if run.by_hand:
        from_ci = [key for key in before + after if not store.run(key).by_hand]
        local = before if own[-1] in on_main else before or after
        return from_ci or _counterpart(store, run.configuration, main) or local, []
    return before, [] if own[-1] in on_main else after


def _has_edits(run: Run) -> bool:
    return run.by_hand and run.uncommitted


def _while_tracked(store: Store, timeline: Timeline) -> Timeline | None:
    """The timeline without its last results, if those are of a file that main did not have."""
    end = len(timeline.runs)
    while end and store.run(timeline.runs[end - 1]).by_hand and store.cell(timeline, end - 1).result.untracked:
        end -= 1
    return timeline.until(end) if end else None


def _counterpart(store: Store, configuration: Configuration, main: dict[str, list[int]]) -> list[int]:
    """The runs of the CI configuration that is most like a local one, and has its vendor, API and compiler."""
    wanted = essentials(configuration.features)
    latest = [store.run(keys[-1]) for keys in main.values()]
    alike = [
        run.configuration for run in latest if not run.by_hand and essentials(run.configuration.features) == wanted
    ]
    alike.sort(key=lambda each: len(each.features - configuration.features))
    return main[alike[0].name] if wanted and alike else []


def _compare(histories: Histories, timeline: Timeline, earlier: Timeline | None, later: Timeline | None) -> Comparison:
    store, history = histories.store, histories.read(timeline)
    earlier = earlier and _while_tracked(store, earlier)
    base = histories.read(earlier) if earlier else None
    cell, baseline = history.latest, base.latest if base else None
    change = _change(history, baseline, base)
    # Main may have broken between its own last run and this one. But once the suite has moved on, main's failure may
    # be this very change, merged.
    if later and change in (Change.BROKEN, Change.DIFFERENT, Change.NO_BASELINE):
        following = store.cell(later, 0)
        commit = baseline.run.suite_commit if baseline else ""
        unmerged = commit and commit == following.run.suite_commit
        if not baseline or (unmerged and _change(history, following, None) is Change.ALREADY):
            return Comparison(cell, following, _change(history, following, None))
    return Comparison(cell, baseline, change)


def _change(history: History, baseline: Cell | None, base: History | None) -> Change:
    result = history.latest.result
    if baseline is None or baseline.result.status is Status.UNSUPPORTED:
        return Change.NO_BASELINE if result.status.unexpected else Change.SAME
    old = baseline.result
    unsteady = bool(result.instability) or (base is not None and base.trend is Trend.FLAKY)
    if unsteady and (result.status.unexpected or old.status.unexpected):
        return Change.FLAKY
    if _went_wrong(result) and _went_wrong(old):
        if not _alike(result, old):
            return Change.DIFFERENT
        if result.status.unexpected:
            return Change.ALREADY if old.status.unexpected else Change.BROKEN
    elif _went_wrong(result):
        return Change.BROKEN if result.status.unexpected or old.status.failed is False else Change.SAME
    elif result.status.failed is False and _went_wrong(old):
        return Change.FIXED
    elif result.status is Status.XPASS:
        return Change.ALREADY if old.status is Status.XPASS else Change.BROKEN
    return Change.SAME


def _went_wrong(result: Result) -> bool:
    return bool(result.status.failed) or result.status is Status.UNRESOLVED


def _alike(one: Result, other: Result) -> bool:
    if one.outcome and other.outcome and one.outcome.signature and other.outcome.signature:
        return one.outcome.signature == other.outcome.signature
    return one.status is other.status or {one.status, other.status} == {Status.FAIL, Status.XFAIL}
