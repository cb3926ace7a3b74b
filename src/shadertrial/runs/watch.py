"""`run --watch`: run the tests, and then again whichever of them a change touches."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.results.local_run import RunReport
from shadertrial.results.timeline import Column, Mark
from shadertrial.runner.inputs import Inputs
from shadertrial.runner.processes import CancelledError
from shadertrial.runner.schedule import Cell, run_all
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Trial
from shadertrial.runs.current import CurrentResults, Entry, Key
from shadertrial.runs.notifier import Notifier
from shadertrial.runs.opening import open_runner
from shadertrial.runs.request import Request
from shadertrial.runs.suite_runner import SuiteRunner
from shadertrial.runs.tool_files import compiler_files, driver_files, wait_until_written
from shadertrial.suite.discovery import LOCAL_CONFIG
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import FILE_NAME as SETTINGS_FILE

_POLL_SECONDS = 2.0
_IDLE_SHARE = 0.02
"""At most this share of the time goes on comparing files when there has been no event."""
_SECONDS_TO_FINISH_SAVING = 0.1
_GUARD_SECONDS = 0.5


class Started(Struct, frozen=True):
    """Tests are about to run. Results that were given earlier may no longer hold."""

    changed: Sequence[str]
    total: int


class Finished(Struct, frozen=True):
    report: RunReport | None
    """The tests that have just run; None if tests were only deleted."""
    current: Sequence[Column]
    """Every result that still holds."""


class Rebuilding(Struct, frozen=True):
    """A compiler, a driver or the settings have changed, and may not be completely written yet."""

    changed: Sequence[str]


class Stalled(Struct, frozen=True):
    """Nothing can run until the next change."""

    error: Error


Event = Started | Finished | Rebuilding | Stalled


class Watch:
    def __init__(self, request: Request, observer: Callable[[Trial, int, int], None] | None) -> None:
        self._request, self._observer = request, observer
        self._results = CurrentResults()
        self._notifier = Notifier()
        self._previous: dict[Key, Mark] = {}
        self._first_cells: set[Key] | None = None
        self._tools: dict[str, Inputs] = {}
        """For each configuration, the files of its compiler and driver, and the settings."""
        self._every_tool = Inputs()
        """Those of earlier sessions too: a compiler that is missing for now may be replaced by another on `PATH`."""
        self._configs = Inputs()
        """The `lit.local.cfg` of each folder, which says which of its files are tests."""
        self._changed: list[str] = []
        self._cancelled = False

    def events(self) -> Generator[Event, None, None]:
        """This ends only by an exception: Ctrl-C, or an `Error` before the first tests could start."""
        with closing(self._notifier):
            while True:
                self._every_tool = Inputs(self._every_tool.files)
                try:
                    yield from self._session()
                except Error as error:
                    if self._first_cells is None:
                        raise
                    yield Stalled(error)
                    places = Inputs(self._request.paths)
                    while not (self._every_tool.changed() or places.changed()):
                        self._notifier.wait(_POLL_SECONDS)
                if changed := self._every_tool.changed():
                    yield Rebuilding(changed)
                    wait_until_written(changed)
                    self._changed += changed

    def _session(self) -> Iterator[Event]:
        """Serve changes with one set of workers, until a tool changes or a test has to be stopped."""
        began, self._cancelled = time.time_ns(), False
        paths = self._request.paths
        if self._first_cells is not None:
            paths = [path for path in paths if path.exists()] or paths
        with open_runner(replace(self._request, paths=paths)) as runner:
            if self._first_cells is None:
                self._request = replace(self._request, paths=[path.absolute() for path in runner.request.paths])
                self._previous = dict(runner.previous())
                self._first_cells = set(map(_key, runner.cells(self._previous)))
            if self._find_tools(runner, began):
                import_module("shadertrial.triage.saved")  # The first failure should not have to wait for this.
                yield from self._serve(runner)

    def _find_tools(self, runner: SuiteRunner, began: int) -> bool:
        """Note the tools' files. False if one was written while it was being loaded."""
        settings = {Path(folder, SETTINGS_FILE).absolute() for folder in (".", runner.settings.directory)}
        self._tools = {}
        for target in runner.targets:
            driver = driver_files(runner.session, target.device) if target.device else ()
            self._tools[target.name] = Inputs([*settings, *compiler_files(target.compiler), *driver])
        states = {path: state for tools in self._tools.values() for path, state in tools.files.items()}
        self._every_tool.files = states | self._every_tool.files
        self._notifier.add([*states, *map(str, self._request.paths)])
        configurations = [target.configuration for target in runner.targets]
        entries = self._results.entries
        self._results.entries = {key: each for key, each in entries.items() if each.run.configuration in configurations}
        if late := [path for path, state in states.items() if began <= state.stamp.changed <= time.time_ns()]:
            wait_until_written(late)
        return not late

    def _serve(self, runner: SuiteRunner) -> Iterator[Event]:
        cells, problem, is_first = self._cells(runner), "", True
        while not (self._cancelled or self._every_tool.changed()):
            began = time.monotonic()
            edited = self._results.drop_stale()
            self._changed += edited
            is_whole = all(os.path.isfile(path) and os.path.getsize(path) for path in edited)  # noqa: PTH113, PTH202
            if not is_whole:  # Editors empty a file, or move it away, before they write it.
                time.sleep(_SECONDS_TO_FINISH_SAVING)
            # Looking for new tests is the slow part, so a plain edit does not wait for it.
            if not (edited and is_whole) or any(path.endswith(LOCAL_CONFIG) for path in edited):
                try:
                    cells, problem = self._rediscover(runner, cells), ""
                except Error as error:
                    if str(error) != problem:
                        yield Stalled(error)
                    cells, problem, self._changed = [], str(error), []
                    self._results.entries.clear()
            due = [cell for cell in cells if _key(cell) not in self._results.entries]
            if due or (cells and (self._changed or is_first)):
                yield Started(list(dict.fromkeys(self._changed)), len(due))
                self._changed, is_first = [], False
                yield from self._round(runner, due, began)
            else:
                self._notifier.wait(max(_POLL_SECONDS, (time.monotonic() - began) / _IDLE_SHARE))

    def _rediscover(self, runner: SuiteRunner, before: Sequence[Cell]) -> list[Cell]:
        configs, paths = runner.targets[0].folders, self._request.paths
        if self._configs.changed():
            self._configs = Inputs(self._configs.files)
            configs.forget()
        try:
            runner.tests = runner.find_tests([path for path in paths if path.exists()] or paths)
        finally:
            self._notifier.add_folders(configs.folders())
            for folder in configs.folders():
                self._configs.add(str(folder / LOCAL_CONFIG))
        cells = self._cells(runner)
        self._changed += sorted(str(test.path) for test in {test for test, _ in before} ^ {test for test, _ in cells})
        for key in self._results.entries.keys() - set(map(_key, cells)):
            del self._results.entries[key]
        return cells

    def _cells(self, runner: SuiteRunner) -> list[Cell]:
        """With `--filter-failed`, the tests that had failed at the start stay chosen once they pass."""
        if not self._request.only_failed:
            return runner.cells(self._previous)
        cells = ((test, target) for target in runner.targets for test in runner.tests)
        return [cell for cell in cells if _key(cell) in (self._first_cells or ())]

    def _round(self, runner: SuiteRunner, cells: Sequence[Cell], began: float) -> Iterator[Finished]:
        """Run the cells, and give those of their results that still hold at the end."""
        if not cells:
            yield Finished(None, self._results.columns())
            return
        runner.session.forget()
        inputs: dict[Key, Inputs] = {}
        report = runner.run(cells, dict(self._previous), self._observer, began, partial(self._trials, inputs))
        if runner.interrupted:
            raise KeyboardInterrupt
        self._results.add(
            Entry(column.run, result, inputs[result.test, result.configuration], self._tools[result.configuration])
            for column in report.columns
            for result in column.results
        )
        self._notifier.add(path for each in inputs.values() for path in each.files)
        self._changed += self._results.drop_stale()
        holding = self._results.entries
        columns = [
            Column(column.run, [each for each in column.results if (each.test, each.configuration) in holding])
            for column in report.columns
        ]
        report = replace(report, columns=tuple(column for column in columns if column.results), not_run=0)
        self._previous |= {(result.test, result.configuration): Mark.of(result) for result in report.results}
        if report.columns:
            yield Finished(report, self._results.columns())

    def _trials(
        self, inputs: dict[Key, Inputs], session: Session, cells: Sequence[Cell], confirmed: set[Key]
    ) -> Iterator[Trial]:
        """The trials of the cells, without those whose files changed while they ran."""
        running: dict[Key, Inputs] = {}

        def follow(test: TestFile, target: Target) -> Inputs:
            key = test.name, target.name
            inputs[key] = running[key] = Inputs([test.path])
            inputs[key].files |= {path: configs.files[path] for path in _local_configs(test)}
            return inputs[key]

        # Each `lit.local.cfg` is noted before it is read again, since all the tests below it share that reading.
        configs = Inputs({path for test, _ in cells for path in _local_configs(test)})
        for _, target in cells:
            target.folders.forget()
        ended = threading.Event()
        guard = threading.Thread(target=self._guard, args=(session, running, ended), daemon=True)
        guard.start()
        try:
            with suppress(CancelledError):
                for trial in run_all(session, cells, confirmed, follow):
                    key = trial.result.test, trial.result.configuration
                    if self._tools[key[1]].changed():
                        return
                    if self._results.holds(key, running.pop(key)):
                        yield trial
                    else:
                        self._changed += self._results.changed_in(inputs[key])
        finally:
            ended.set()
            guard.join()

    def _guard(self, session: Session, running: dict[Key, Inputs], ended: threading.Event) -> None:
        """Stop the round if a slow test is edited or a tool is rebuilt. A hang should not hold up its own fix."""
        outdated: set[Key] = set()
        while not ended.wait(_GUARD_SECONDS):
            edits = {key: set(each.changed()) - each.possible_outputs for key, each in running.copy().items()}
            before, outdated = outdated, {key for key, paths in edits.items() if paths}
            if before & outdated or self._every_tool.changed():
                self._changed += [path for paths in edits.values() for path in paths]
                self._cancelled = True
                session.workers.supervisor.close()
                return


def _local_configs(test: TestFile) -> list[str]:
    return [str(folder / LOCAL_CONFIG) for folder in test.path.parents[: test.name.count("/") + 1]]


def _key(cell: Cell) -> Key:
    return cell[0].name, cell[1].name
