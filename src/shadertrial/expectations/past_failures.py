"""The runs in which a test may have failed: under its own name or another, on any branch and in any suite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from shadertrial.errors import InputError
from shadertrial.records import Run, Status
from shadertrial.results.every_suite import EverySuite
from shadertrial.results.revisions import is_outdated, source_digest
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Cell, Timeline
from shadertrial.suite.testfile import TestFile, digest_of


class PastFailures:
    """`store` is the view of the suite at `root`."""

    def __init__(self, store: Store, root: Path) -> None:
        self._store, self._root = store, root
        self._digest = cache(source_digest)
        self._keys = store.run_keys(EVERY_BRANCH)
        self._read: dict[str, list[tuple[Run, set[str] | None]]] = {}
        self._in_place: dict[tuple[object, ...], bool] = {}

    def own(self, test: TestFile) -> Iterator[Run]:
        """Those under the test's name, whatever its text was. A later pass may have been an undone experiment."""
        for timeline in self._store.timelines([test.name], self._keys):
            for key, mark in zip(timeline.runs, timeline.marks, strict=True):
                if _may_have_failed(mark.status) or mark.instability:
                    yield self._store.run(key)

    def under_other_names(self, test: TestFile, matters: Callable[[Run], bool]) -> Iterator[Run]:
        """Those of the same text, and those of a test that has since left its place and may have become this one."""
        ours = {self._digest(test.path), digest_of(test.read_text())}
        for name, runs in self._runs.items():
            if any(map(matters, runs)):
                if name not in self._read:
                    self._read[name] = list(self._failures_on(name))
                yield from (run for run, texts in self._read[name] if texts is None or texts & ours)

    @cached_property
    def _views(self) -> Sequence[tuple[Store, Mapping[str, Path]]]:
        """The suite and the whole store, each with the files of its tests. Only the suite has those that CI ran."""
        whole = EverySuite(self._store)
        here = {test: file for file, test in whole.catalog.files_here().items() if not file.is_relative_to(self._root)}
        return (self._store, {test: self._root / test for test in self._store.catalog.tests}), (whole, here)

    @cached_property
    def _runs(self) -> Mapping[str, Sequence[Run]]:
        """For each configuration's name, one run of each set of features that has had it."""
        whole, _ = self._views[-1]
        return {
            name: list({run.configuration.features: run for run in map(whole.run, keys)}.values())
            for name, keys in whole.run_keys(EVERY_BRANCH).items()
        }

    def _failures_on(self, name: str) -> Iterator[tuple[Run, set[str] | None]]:
        for store, files in self._views:
            for timeline in store.timelines(files, {name: store.run_keys(EVERY_BRANCH).get(name, [])}):
                for cell in _failing_cells(store, timeline):
                    yield cell.run, self._texts(cell, files[timeline.test], store.catalog.is_deleted(timeline.test))
        whole, _ = self._views[-1]
        keys = {name: whole.run_keys(EVERY_BRANCH).get(name, [])}
        for timeline in whole.timelines(whole.catalog.without_folder(), keys):
            for cell in _failing_cells(whole, timeline):
                yield cell.run, {cell.result.source_digest, cell.result.test_digest} - {""}

    def _texts(self, cell: Cell, file: Path, is_deleted: bool) -> set[str] | None:
        """The digests of what failed. None if it is gone from its file, so that it may be anywhere, and edited."""
        result = cell.result
        recorded = {result.source_digest, result.test_digest} - {""}
        if is_deleted:
            return None
        try:
            if self._is_in_place(cell, file):
                return {*recorded, self._digest(file), digest_of(TestFile.alone(file).read_text())}
        except (InputError, OSError):
            pass
        return None if result.status in (Status.XFAIL, Status.PASS_OR_XFAIL) else recorded

    def _is_in_place(self, cell: Cell, file: Path) -> bool:
        run, result = cell.run, cell.result
        if result.source_digest:
            return result.source_digest == self._digest(file)
        # Asking Git is slow, and CI's jobs share their commits.
        key = file, result.test_digest, run.suite_commit, run.uncommitted, run.event or run.id
        if key not in self._in_place:
            self._in_place[key] = not is_outdated(cell, TestFile.alone(file), self._store.catalog.checkout(file.parent))
        return self._in_place[key]


def _may_have_failed(status: Status) -> bool:
    return bool(status.failed) or status is Status.PASS_OR_XFAIL


def _failing_cells(store: Store, timeline: Timeline) -> Iterator[Cell]:
    """Every failure of a run by hand, as each may be of another text, and the last one of CI."""
    failing = [index for index, mark in enumerate(timeline.marks) if _may_have_failed(mark.status)]
    for index in failing:
        if index == failing[-1] or store.run(timeline.runs[index]).by_hand:
            yield store.cell(timeline, index)
