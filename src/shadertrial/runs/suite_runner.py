"""Choosing a run's tests, recording their results, and putting together its report."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Verdict
from shadertrial.results.labels import with_lasting_labels
from shadertrial.results.local_run import Recording, RunReport
from shadertrial.results.previous import Previous, previous_results
from shadertrial.results.timeline import Cell as StoredCell
from shadertrial.runner.choices import choose_tests
from shadertrial.runner.kept_temps import kept_folder
from shadertrial.runner.old_compiler import old_compiler_warnings
from shadertrial.runner.reruns import path_arguments, target_arguments
from shadertrial.runner.schedule import Cell, run_all, unknown_features
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Trial
from shadertrial.runs.request import Request
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings
from shadertrial.triage.kept import with_modules

Execute = Callable[[Session, Sequence[Cell], set[tuple[str, str]]], Iterable[Trial]]


class SuiteRunner:
    """Runs the tests of one request in an open session, any number of times."""

    def __init__(
        self, request: Request, settings: Settings, session: Session, targets: list[Target], device_labels: list[str]
    ) -> None:
        self.request, self.settings, self.session, self.targets = request, settings, session, targets
        self._store = settings.store_path(request.store)
        self.interrupted = False
        self.tests = self.find_tests(request.paths)
        """The tests that pass the filters, before they are divided into shards."""
        if request.record:
            named = request.compilers or settings.compilers
            self.targets = with_lasting_labels(targets, self._store, named, device_labels)

    def find_tests(self, paths: Sequence[Path]) -> list[TestFile]:
        return choose_tests(paths, self.targets, replace(self.request.select, shard=None))

    def previous(self) -> Previous:
        """The store's last result of each test on each target."""
        return previous_results(self._store, self.tests, [target.name for target in self.targets])

    def cells(self, previous: Previous) -> list[Cell]:
        """What is to be run. As in lit, the tests that failed are picked before they are divided into shards."""
        tests, only_failed = self.tests, self.request.only_failed
        failed = {key for key, mark in previous.items() if mark.status.unexpected}
        if only_failed:
            tests = [test for test in tests if any((test.name, target.name) in failed for target in self.targets)]
            if not tests:
                names = ", ".join(target.name for target in self.targets)
                raise Error(f"--filter-failed leaves no test: none failed the last time that it ran on {names}")
        tests = self.request.select.in_shard(tests)
        cells = [(test, target) for target in self.targets for test in tests]
        return [(test, target) for test, target in cells if not only_failed or (test.name, target.name) in failed]

    def run(
        self,
        cells: Sequence[Cell],
        previous: Previous,
        observer: Callable[[Trial, int, int], None] | None,
        began: float,
        execute: Execute = run_all,
    ) -> RunReport:
        """Record the cells' trials until they end or the user interrupts. The report's time counts from `began`."""
        request, targets = self.request, self.targets
        if request.keep_temps:
            for test, target in cells:
                kept_folder(request.keep_temps, test, target).check_unedited()
        tests = list(dict.fromkeys(test for test, _ in cells))
        recording = Recording(
            self._store if request.record else None,
            [target.configuration for target in targets],
            request.select.shard,
            required=bool(request.store or self.settings.store),
            tests=self.tests,
            compilers={target.name: target.compiler.path for target in targets},
        )
        try:
            for ended, trial in enumerate(execute(self.session, cells, recording.confirmed), 1):
                recording.add(with_modules(trial))
                if observer:
                    observer(trial, ended, len(cells))
        except KeyboardInterrupt:
            self.interrupted = True
            self.session.workers.supervisor.close()
        finally:
            report = recording.finish(len(cells))
        unknown = unknown_features(self.session, tests, targets)
        surprising = {result.test for result in report.noteworthy}
        return replace(
            report,
            seconds=time.monotonic() - began,
            previous=previous,
            verdicts=_cheap_verdicts(report, self.settings, self._store if request.record else None),
            warnings=(*map(str, unknown), *old_compiler_warnings(report.results, targets), *report.warnings),
            rerun_paths={test.name: path_arguments(test, request.paths) for test in tests if test.name in surprising},
            rerun_flags=target_arguments(targets, request.compilers, request.devices, self.session.options),
        )


def _cheap_verdicts(report: RunReport, settings: Settings, store: Path | None) -> tuple[Verdict, ...]:
    """The verdicts that need no compiling. Triage is imported only if a test has failed unexpectedly."""
    if not any(result.status.unexpected and result.status.failed for result in report.results):
        return ()
    from shadertrial.results.workflows import Workflows
    from shadertrial.triage.saved import verdicts_on_run

    cells = [StoredCell(column.run, result) for column in report.columns for result in column.results]
    return tuple(verdicts_on_run(cells, Workflows(settings), store))
