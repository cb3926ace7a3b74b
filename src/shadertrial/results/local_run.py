"""The results of a run on this machine, kept in the store as they come."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Configuration, Result, Run, Status, Verdict, timestamp
from shadertrial.results.checkouts import MAIN_BRANCHES, find_checkout, uncommitted_files, work_tree_of
from shadertrial.results.revisions import source_digest
from shadertrial.results.store import Store
from shadertrial.results.suites import named_from, this_machine
from shadertrial.results.timeline import Column, Mark
from shadertrial.suite.testfile import TestFile, storable

_SAVE_SECONDS = 2


class RunReport(Struct, frozen=True, kw_only=True):
    columns: tuple[Column, ...]
    """There is a column for each configuration, with its results sorted by test."""
    seconds: float = 0
    not_run: int = 0
    """How many results are missing because the run was interrupted."""
    unchanged: int | None = None
    """How many were left out because their compiled output had not changed, if that was asked for."""
    previous: Mapping[tuple[str, str], Mark] = {}
    """For each test and configuration, the last result before this run."""
    verdicts: tuple[Verdict, ...] = ()
    warnings: tuple[str, ...] = ()
    store_error: str = ""
    """Why the results are not all in the store."""
    rerun_paths: Mapping[str, tuple[str, ...]] = {}
    """For each noteworthy test, the arguments of `shadertrial run` that choose it."""
    rerun_flags: Mapping[str, tuple[str, ...]] = {}
    """For each configuration, the flags of `shadertrial run` that choose it."""

    @property
    def results(self) -> Iterator[Result]:
        return (result for column in self.columns for result in column.results)

    @property
    def noteworthy(self) -> list[Result]:
        """The results that are unexpected or unstable."""
        return [result for result in self.results if result.status.unexpected or result.instability]

    @property
    def ok(self) -> bool:
        """Whether everything ran, and as expected."""
        return not self.not_run and not any(result.status.unexpected for result in self.results)


class Recording:
    """Gathers results, and saves them every few seconds. A store that fails on the way does not stop the run."""

    def __init__(
        self,
        path: Path | None,
        configurations: Sequence[Configuration],
        shard: tuple[int, int] | None,
        *,
        required: bool,
        tests: Sequence[TestFile] = (),
        compilers: Mapping[str, str] = {},
    ) -> None:
        """Unless the store is `required`, one that cannot be written is only worth a warning.

        `compilers` has the path of each configuration's compiler.
        """
        now = time.gmtime()
        run_id = f"{time.strftime('%Y%m%d-%H%M%S', now)}-{os.urandom(3).hex()}"
        root = _common_root({test.root for test in tests}) if tests else None
        self._files = {test.name: test.path for test in tests}
        self._digest = cache(source_digest)
        run = Run(id=run_id, configuration=Configuration(name=""), started=timestamp(now), shard=shard)
        self._runs: dict[str, Run] = {}
        # Git is asked while the first tests run, since it can take longer than they do.
        asking = ThreadPoolExecutor(1)
        self._described = asking.submit(_describe, run, root, tests, configurations, compilers)
        asking.shutdown(wait=False)
        self._results: dict[str, list[Result]] = {each.name: [] for each in configurations}
        self._saved = dict.fromkeys(self._results, 0)
        self._due = time.monotonic() + _SAVE_SECONDS
        self._store = None
        self.confirmed: set[tuple[str, str]] = set()
        self._required = required
        self._error = ""
        try:
            if path:
                self._store = Store(path)
                self.confirmed = self._store.confirmed()
        except Error as error:
            if required:
                raise
            self._error = str(error)

    def add(self, result: Result) -> None:
        if result.status is not Status.UNSUPPORTED and result.test in self._files:
            result = replace(result, source_digest=self._digest(self._files[result.test]))
        self._results[result.configuration].append(result)
        if time.monotonic() > self._due:
            self._save()

    def finish(self, expected: int) -> RunReport:
        """`expected` is how many results the run was to have."""
        self._save()
        if self._store:
            self._store.close()
        by_test = attrgetter("test")
        return RunReport(
            columns=tuple(Column(run, sorted(self._results[name], key=by_test)) for name, run in self._runs.items()),
            not_run=expected - sum(map(len, self._results.values())),
            warnings=(f"the results were not recorded: {self._error}",) if self._error and not self._required else (),
            store_error=self._error if self._required else "",
        )

    def _save(self) -> None:
        self._due = time.monotonic() + _SAVE_SECONDS
        self._runs, untracked = self._described.result()
        for name, results in self._results.items() if untracked else ():
            for index, result in enumerate(results[self._saved[name] :], self._saved[name]):
                if result.test in self._files and self._files[result.test].resolve() in untracked:
                    results[index] = replace(result, untracked=True)
        if not self._store:
            return
        unsaved = {
            name: named_from(self._runs[name].suite_root, results[self._saved[name] :])
            for name, results in self._results.items()
        }
        try:
            self._store.record_all(Column(self._runs[name], results) for name, results in unsaved.items() if results)
        except Error as error:
            self._error = str(error)
        else:
            self._saved = {name: len(results) for name, results in self._results.items()}
            self._error = ""


def _describe(
    run: Run,
    root: Path | None,
    tests: Sequence[TestFile],
    configurations: Sequence[Configuration],
    compilers: Mapping[str, str],
) -> tuple[dict[str, Run], set[Path]]:
    """The run on each configuration, with the checkouts that its suite and compiler are from, and untracked files."""
    run, untracked = _of_suite(run, root, tests) if root else (run, set())
    runs = {
        each.name: _in_context(_of_compiler(replace(run, configuration=each), compilers.get(each.name, "")))
        for each in configurations
    }
    return runs, set() if any(each.event for each in runs.values()) else untracked  # CI may generate its tests.


def _common_root(roots: set[Path]) -> Path:
    try:
        return Path(os.path.commonpath(list(roots)))
    except ValueError:  # They are on different drives.
        return min(roots)


def _of_suite(run: Run, root: Path, tests: Sequence[TestFile]) -> tuple[Run, set[Path]]:
    run = replace(run, suite_root=storable(str(root)), machine=this_machine())
    if not (checkout := find_checkout(root)):
        trees = set(filter(None, map(work_tree_of, {test.path.parent for test in tests})))
        return reduce(_on_branch_of, sorted(trees), run), set()
    has_edits, untracked = uncommitted_files(checkout.top, root)
    run = replace(
        run,
        branch=checkout.branch,
        suite_branch=checkout.branch,
        suite_commit=checkout.commit,
        suite_location=storable(checkout.location_of(root)),
        uncommitted=has_edits,
        work_tree=storable(str(checkout.top)),
    )
    return run, untracked if checkout.branch in MAIN_BRANCHES else set()


def _of_compiler(run: Run, path: str) -> Run:
    """A compiler that was built within a checkout of LLVM or DXC is of that checkout's branch."""
    top = work_tree_of(Path(path)) if path and run.branch in MAIN_BRANCHES else None
    if not top or not any((top / folder / "CMakeLists.txt").is_file() for folder in ("clang", "tools/clang")):
        return run
    return _on_branch_of(run, top)


def _on_branch_of(run: Run, top: Path) -> Run:
    """A run is not main's if any work tree that went into it is off main."""
    checkout = find_checkout(top)
    if not checkout or checkout.branch in MAIN_BRANCHES:
        return run
    return replace(run, branch=checkout.branch, work_tree=storable(str(top)))


def _in_context(run: Run) -> Run:
    """Under GitHub Actions, a pull request's run must not pass for one of main."""
    variables = {name[7:].lower(): value for name, value in os.environ.items() if name.startswith("GITHUB_")}
    if variables.get("actions") != "true":
        return run
    pull_request = re.match(r"refs/pull/(\d+)/", variables.get("ref", ""))
    place = [variables.get(name) for name in ("server_url", "repository", "run_id")]
    return replace(
        run,
        branch=variables.get("head_ref") or variables.get("ref_name", ""),
        work_tree="",
        event=variables.get("event_name", ""),
        pull_request=int(pull_request[1]) if pull_request else None,
        url="{}/{}/actions/runs/{}".format(*place) if all(place) else "",
    )
