"""The store read test by test: where each stands on each configuration, and its faults."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import Fault, find_faults
from shadertrial.expectations.history import Histories, History, Trend
from shadertrial.records import Run
from shadertrial.results.branches import CheckedOut
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Cell, Timeline
from shadertrial.results.workflows import Workflows

_RETIREMENT = timedelta(days=30)
_DELETED_SHARE = 50
"""A run that lacks more than one test in this many was probably filtered or cut short."""


class Standing(Struct, frozen=True):
    """Where one test stands."""

    test: str
    histories: tuple[History, ...]
    """A history for each configuration that has a result, sorted by the configuration's name."""
    faults: tuple[Fault, ...]
    outdated: tuple[str, ...] = ()
    """The configurations whose unexpected result `PresentResults` has left out."""

    @property
    def cells(self) -> list[Cell]:
        return [history.latest for history in self.histories]

    @property
    def unexpected(self) -> bool:
        return any(history.latest.result.status.unexpected for history in self.histories)

    @property
    def flaky(self) -> list[History]:
        return [history for history in self.histories if history.trend is Trend.FLAKY]

    @property
    def changed_kind(self) -> list[History]:
        return [history for history in self.histories if history.kind_change]


def lone_standing(cells: Sequence[Cell], conditions: Conditions) -> Standing:
    """The standing of a test whose results are in no store, and so have no history."""
    histories = (
        History(latest=each, trend=Trend.UNKNOWN, runs=1, spans=(), failed=each.result.status.failed) for each in cells
    )
    return Standing(cells[0].result.test, tuple(histories), tuple(find_faults(cells, conditions)))


class Survey:
    """The results of one branch, by default main and the present one. Quickest within `store.snapshot()`."""

    def __init__(self, store: Store, workflows: Workflows, branch: str | None = None) -> None:
        self.store = store
        self.workflows = workflows
        self._follows_checkout = branch in (None, EVERY_BRANCH)
        self._contents: dict[tuple[str, str], set[int]] = {}
        self.run_keys = store.run_keys(branch)
        self._checked_out = CheckedOut(store, self.run_keys) if branch is None else None
        self.configurations = [store.run(keys[-1]).configuration for keys in self.run_keys.values()]
        """The configurations that have results, each as its latest run describes it."""

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.configurations, self.workflows)

    @property
    def newest_run(self) -> Run:
        return max((self.store.run(keys[-1]) for keys in self.run_keys.values()), key=lambda run: run.started)

    def standings(self, tests: Iterable[str] | None = None, most_spans: int | None = 0) -> list[Standing]:
        """The standing of each of these tests that has results, sorted by name. None means all but deleted tests."""
        return sorted(self._standings(tests, most_spans), key=lambda standing: standing.test)

    def _standings(self, tests: Iterable[str] | None, most_spans: int | None) -> Iterator[Standing]:
        read = Histories(self.store, most_spans).read
        for test, timelines in groupby(self._timelines(tests), lambda timeline: timeline.test):
            histories = tuple(map(read, timelines))
            if tests is not None or not self._is_deleted(test, histories):
                yield self.standing_of(test, histories)

    def _timelines(self, tests: Iterable[str] | None) -> Iterator[Timeline]:
        return self._checked_out.timelines(tests) if self._checked_out else self.store.timelines(tests, self.run_keys)

    def standing_of(self, test: str, histories: tuple[History, ...], conditions: Conditions | None = None) -> Standing:
        """`conditions` is needed for histories of configurations that the survey does not have."""
        cells = [history.latest for history in histories]
        failing = any(cell.result.status.failed for cell in cells)
        return Standing(test, histories, tuple(find_faults(cells, conditions or self.conditions)) if failing else ())

    def _is_deleted(self, test: str, histories: Sequence[History]) -> bool:
        """Whether the test's file is gone, where it was run by hand, and CI has dropped it, where CI ran it."""
        cells = [history.latest for history in histories]
        from_ci = [cell for cell in cells if not cell.run.by_hand]
        if not all(map(self._is_retired, from_ci)):
            return False
        return len(from_ci) == len(cells) or (self._follows_checkout and self.store.catalog.is_deleted(test))

    def _tests_in(self, run: Run) -> set[int]:
        """The ids of the tests in all shards and attempts of a run."""
        identity = run.id, run.configuration.name
        if identity not in self._contents:
            keys = set(self.store.find_runs(run.id)).intersection(self.run_keys[run.configuration.name])
            self._contents[identity] = self.store.tests_of(list(keys))
        return self._contents[identity]

    def _was_dropped(self, last: Run, newest: Run) -> bool:
        """Whether a whole run of a later commit of the suite has nearly all the other tests."""
        if not last.suite_commit or newest.suite_commit in ("", last.suite_commit):
            return False
        from shadertrial.results.shards import saved_problems

        before, after = self._tests_in(last), self._tests_in(newest)
        nearly_all = bool(before & after) and len(before - after) <= max(1, len(before) // _DELETED_SHARE)
        return nearly_all and not saved_problems(self.store, [newest.id])

    def _is_retired(self, cell: Cell) -> bool:
        """Whether CI has gone on without the test. Nothing else would clear a deleted test's last failure."""
        newest = self.store.run(self.run_keys[cell.result.configuration][-1])
        if newest.id == cell.run.id or not (newest.event and cell.run.event):
            return False
        if self._was_dropped(cell.run, newest):
            return True
        try:
            return date.fromisoformat(newest.started[:10]) - date.fromisoformat(cell.run.started[:10]) > _RETIREMENT
        except ValueError:
            return False
