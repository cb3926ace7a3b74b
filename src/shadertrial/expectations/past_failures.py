"""The runs in which a test may have failed: under its own name or another, on any branch and in any suite."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from shadertrial.errors import InputError
from shadertrial.records import Result, Run, Status
from shadertrial.results.every_suite import EverySuite
from shadertrial.results.revisions import is_outdated, source_digest
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.timeline import Cell, Timeline
from shadertrial.suite.testfile import TestFile, digest_of


class PastFailures:
    """`store` is the view of the suite at `root`, and `keys` are its runs on every branch."""

    def __init__(self, store: Store, root: Path, keys: dict[str, list[int]]) -> None:
        self._store, self._root, self._keys = store, root, keys
        self._digest = cache(source_digest)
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
    def _whole(self) -> Store:
        return EverySuite(self._store)

    @cached_property
    def _whole_keys(self) -> dict[str, list[int]]:
        return self._whole.run_keys(EVERY_BRANCH)

    @cached_property
    def _views(self) -> Sequence[tuple[Store, dict[str, list[int]], Mapping[str, Path]]]:
        """The suite and the whole store, each with its runs and its tests' files. Only the suite has those of CI."""
        ours = {test: self._root / test for test in self._store.catalog.tests}
        files = self._whole.catalog.files_here()
        others = {test: file for file, test in files.items() if not file.is_relative_to(self._root)}
        return (self._store, self._keys, ours), (self._whole, self._whole_keys, others)

    @cached_property
    def _runs(self) -> Mapping[str, Sequence[Run]]:
        """For each configuration's name, one run of each set of features that has had it."""
        return {
            name: list({run.configuration.features: run for run in map(self._whole.run, keys)}.values())
            for name, keys in self._whole_keys.items()
        }

    def _failures_on(self, name: str) -> Iterator[tuple[Run, set[str] | None]]:
        for store, keys, files in self._views:
            for timeline in store.timelines(files, {name: keys.get(name, [])}):
                for cell in _failing_cells(store, timeline):
                    yield cell.run, self._texts(cell, files[timeline.test], store.catalog.is_deleted(timeline.test))
        for timeline in self._whole.timelines(self._whole.catalog.without_folder(), {name: self._whole_keys[name]}):
            yield from ((cell.run, _recorded_digests(cell.result)) for cell in _failing_cells(self._whole, timeline))

    def _texts(self, cell: Cell, file: Path, is_deleted: bool) -> set[str] | None:
        """The digests of what failed. None if it is gone from its file, so that it may be anywhere, and edited."""
        result = cell.result
        recorded = _recorded_digests(result)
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


def _recorded_digests(result: Result) -> set[str]:
    return {result.source_digest, result.test_digest} - {""}


def _may_have_failed(status: Status) -> bool:
    return bool(status.failed) or status is Status.PASS_OR_XFAIL


def _failing_cells(store: Store, timeline: Timeline) -> Iterator[Cell]:
    """Every failure of a run by hand, as each may be of another text, and the last one of CI."""
    failing = [index for index, mark in enumerate(timeline.marks) if _may_have_failed(mark.status)]
    for index in failing:
        if index == failing[-1] or store.run(timeline.runs[index]).by_hand:
            yield store.cell(timeline, index)
