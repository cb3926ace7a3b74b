"""`shadertrial run`."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from shadertrial.records import Verdict
from shadertrial.results.local_run import Recording, RunReport
from shadertrial.results.timeline import Cell
from shadertrial.runner.choices import any_needs_device, choose_compilers, choose_devices, choose_options, choose_tests
from shadertrial.runner.old_compiler import old_compiler_warnings
from shadertrial.runner.selection import Filter
from shadertrial.runner.trial import Trial
from shadertrial.runner.workers import Workers
from shadertrial.toolchain.settings import Settings, load_settings
from shadertrial.triage.kept import with_modules

Observer = Callable[[Trial, int, int], None]
"""Called with each trial as it ends, how many have ended, and how many there are."""


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C ended the run. The results that were finished are in `report`, and in the store."""

    def __init__(self, report: RunReport) -> None:
        self.report = report


def run(
    paths: Sequence[str | PathLike[str]],
    *,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    select: Filter | None = None,
    changed_from: str | None = None,
    features: Sequence[str] = (),
    golden_images: Path | None = None,
    validation: bool = False,
    workers: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    keep_temps: Path | None = None,
    store: Path | None = None,
    record: bool = True,
    observer: Observer | None = None,
    settings: Settings | None = None,
) -> RunReport:
    """Run the tests in files, folders or checkouts on each compiler and each device.

    `compilers` and `devices` take what `--compiler` and `--device` do. An argument that is left out comes from
    `settings`, by default the nearest `shadertrial.toml`. Unless `record` is false, the results go to the store.
    With `changed_from`, a compiler, only the tests run whose compiled output differs from that compiler's.
    """
    began = time.monotonic()
    settings, select = settings or load_settings(), select or Filter()
    places = [Path(path) for path in paths]
    options = choose_options(
        settings,
        workers=workers,
        timeout=timeout,
        golden_images=golden_images,
        features=features,
        validation=validation,
        cache=cache,
        keep_temps=keep_temps,
    )
    wants_device = devices or settings.devices or any_needs_device(places)
    chosen_devices = choose_devices(devices, settings) if wants_device else []
    with Workers(options.workers, settings.pass_environment) as pool:
        for _, spec in chosen_devices:
            pool.open_ahead(spec, options.layers)
        # lit is slow to import, so that waits until the devices are opening.
        from shadertrial.results.labels import with_lasting_labels
        from shadertrial.runner.reruns import path_arguments, target_arguments
        from shadertrial.runner.schedule import run_all, unknown_features
        from shadertrial.runner.session import Session

        chosen_compilers = choose_compilers(compilers, settings)
        with Session(options, pool) as session:
            targets = session.targets(chosen_compilers, chosen_devices)
            targets = targets or [session.compile_target(compiler) for compiler in chosen_compilers]
            tests = choose_tests(places, targets, select)
            if record:
                named = compilers or settings.compilers
                labels = [label for label, _ in chosen_devices]
                targets = with_lasting_labels(targets, settings.store_path(store), named, labels)
            cells = [(test, target) for target in targets for test in tests]
            if changed_from:
                from shadertrial.builds.changed import changed_cells

                cells = changed_cells(session, cells, *choose_compilers([changed_from], settings))
            recording = Recording(
                settings.store_path(store) if record else None,
                [target.configuration for target in targets],
                select.shard,
                required=bool(store or settings.store),
                tests=tests,
                compilers={target.name: target.compiler.path for target in targets},
            )
            report = _follow(run_all(session, cells, recording.confirmed), len(cells), recording, observer)
            unknown = unknown_features(session, tests, targets)
    surprising = {result.test for result in report.noteworthy}
    report = replace(
        report,
        seconds=time.monotonic() - began,
        unchanged=len(tests) * len(targets) - len(cells) if changed_from else None,
        verdicts=_cheap_verdicts(report, settings, settings.store_path(store) if record else None),
        warnings=(*map(str, unknown), *old_compiler_warnings(report.results, targets), *report.warnings),
        rerun_paths={test.name: path_arguments(test, places) for test in tests if test.name in surprising},
        rerun_flags=target_arguments(targets, compilers, devices, options),
    )
    if report.not_run:
        raise RunInterrupted(report)
    return report


def _follow(trials: Iterable[Trial], total: int, recording: Recording, observer: Observer | None) -> RunReport:
    """Record the trials until they end, or the user does."""
    try:
        with suppress(KeyboardInterrupt):
            for ended, trial in enumerate(trials, 1):
                recording.add(with_modules(trial))
                if observer:
                    observer(trial, ended, total)
    finally:
        report = recording.finish(total)
    return report


def _cheap_verdicts(report: RunReport, settings: Settings, store: Path | None) -> tuple[Verdict, ...]:
    """The verdicts that need no compiling. Triage is imported only if a test has failed unexpectedly."""
    if not any(result.status.unexpected and result.status.failed for result in report.results):
        return ()
    from shadertrial.results.workflows import Workflows
    from shadertrial.triage.saved import verdicts_on_run

    cells = [Cell(column.run, result) for column in report.columns for result in column.results]
    return tuple(verdicts_on_run(cells, Workflows(settings), store))
