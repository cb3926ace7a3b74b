"""The store read test by test: where each stands on each configuration, and its faults."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.faults import Fault, find_faults
from shadertrial.expectations.history import History, Trend, read_history
from shadertrial.records import Outcome
from shadertrial.results.store import Store
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.symptoms.signatures import is_distinctive

_RETIREMENT = timedelta(days=30)


class Standing(Struct, frozen=True):
    """Where one test stands."""

    test: str
    histories: tuple[History, ...]
    """One for each configuration with a result, by name."""
    faults: tuple[Fault, ...]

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


class Cause(Struct, frozen=True):
    """The faults of several tests that have one signature, so that one driver bug is one row."""

    signature: str
    faults: tuple[Fault, ...]

    @property
    def outcome(self) -> Outcome | None:
        return self.faults[0].outcome

    @property
    def configurations(self) -> list[str]:
        return sorted({name for fault in self.faults for name in fault.configurations})

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(fault.condition.expression for fault in self.faults if fault.condition.expression))


class Survey:
    """The results of one branch, by default main. It is quickest within `store.snapshot()`."""

    def __init__(self, store: Store, workflows: Workflows, branch: str | None = None) -> None:
        self.store = store
        self.workflows = workflows
        self.run_keys = store.run_keys(branch)
        self.configurations = [store.run(keys[-1]).configuration for keys in self.run_keys.values()]
        """Those with results, each as its latest run describes it."""

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.configurations, self.workflows)

    def standings(self, tests: Iterable[str] | None = None, most_spans: int | None = 0) -> list[Standing]:
        """For these tests, by name; one without results has none. None stands for all but those that CI has dropped."""
        return sorted(self._standings(tests, most_spans), key=lambda standing: standing.test)

    def _standings(self, tests: Iterable[str] | None, most_spans: int | None) -> Iterator[Standing]:
        for test, timelines in groupby(self.store.timelines(tests, self.run_keys), lambda timeline: timeline.test):
            histories = tuple(read_history(self.store, timeline, most_spans) for timeline in timelines)
            if tests is None and all(self._is_retired(history.latest) for history in histories):
                continue
            cells = [history.latest for history in histories]
            failing = any(cell.result.status.failed for cell in cells)
            yield Standing(test, histories, tuple(find_faults(cells, self.conditions)) if failing else ())

    def _is_retired(self, cell: Cell) -> bool:
        """Whether CI has long gone on without the test. Nothing else would clear a deleted test's last failure."""
        newest = self.store.run(self.run_keys[cell.result.configuration][-1])
        if newest is cell.run or not (newest.event and cell.run.event):
            return False
        try:
            return date.fromisoformat(newest.started[:10]) - date.fromisoformat(cell.run.started[:10]) > _RETIREMENT
        except ValueError:
            return False


def group_by_cause(faults: Iterable[Fault]) -> list[Cause]:
    """The widest first. Where the signature says little, as for a timeout or no log, the conditions must agree too."""
    groups: dict[tuple[str, str], list[Fault]] = {}
    for fault in faults:
        where = "" if is_distinctive(fault.signature) else fault.condition.expression
        groups.setdefault((fault.signature, where), []).append(fault)
    causes = (Cause(signature, tuple(group)) for (signature, _), group in groups.items())
    return sorted(causes, key=lambda cause: (-len(cause.faults), cause.signature))
