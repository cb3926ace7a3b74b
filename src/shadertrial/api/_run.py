"""`shadertrial run`."""

import time
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shadertrial.runner.choices import choose_compilers
from shadertrial.runner.selection import Filter
from shadertrial.runner.trial import Trial
from shadertrial.runs.opening import open_runner
from shadertrial.runs.request import Request
from shadertrial.toolchain.settings import Settings

if TYPE_CHECKING:  # The store is imported while the devices open.
    from shadertrial.results.local_run import RunReport

Observer = Callable[[Trial, int, int], None]
"""Called with each trial as it ends, how many have ended, and how many there are."""


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C ended the run. The results that were finished are in `report`, and in the store."""

    def __init__(self, report: "RunReport") -> None:
        self.report = report


def run(
    paths: Sequence[str | PathLike[str]],
    *,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    select: Filter | None = None,
    only_failed: bool = False,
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
    on_start: Callable[[int], None] | None = None,
    settings: Settings | None = None,
) -> "RunReport":
    """Run the tests in files, folders or checkouts on each compiler and each device.

    `compilers` and `devices` take what `--compiler` and `--device` do. An argument that is left out comes from
    `settings`, by default the nearest `shadertrial.toml`. Unless `record` is false, the results go to the store.
    With `changed_from`, a compiler, only the tests run whose compiled output differs from that compiler's. With
    `only_failed`, a test runs only where its last result was unexpected. `on_start` is told how many trials there are.
    """
    began = time.monotonic()
    request = Request(
        paths=[Path(path) for path in paths],
        compilers=compilers,
        devices=devices,
        select=select or Filter(),
        only_failed=only_failed,
        features=features,
        golden_images=golden_images,
        validation=validation,
        workers=workers,
        timeout=timeout,
        cache=cache,
        keep_temps=keep_temps,
        store=store,
        record=record,
        settings=settings,
    )
    with open_runner(request) as runner:
        previous = runner.previous()
        cells = chosen = runner.cells(previous)
        if changed_from:
            from shadertrial.builds.changed import changed_cells

            cells = changed_cells(runner.session, chosen, *choose_compilers([changed_from], runner.settings))
        if on_start:
            on_start(len(cells))
        report = runner.run(cells, previous, observer, began)
    report = replace(report, unchanged=len(chosen) - len(cells) if changed_from else None)
    if report.not_run:
        raise RunInterrupted(report)
    return report
