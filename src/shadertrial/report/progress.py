"""A progress bar on standard error, shown only on a terminal and only once the work has taken a moment."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5  # A run that is over sooner does not wait for rich to be imported.


class ProgressBar:
    def __init__(self, *, enabled: bool = True) -> None:
        self._due = time.monotonic() + _DELAY_SECONDS if enabled and sys.stderr.isatty() else float("inf")
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, done: float, total: float, note: str = "") -> None:
        if time.monotonic() >= self._due:
            self._bar = self._bar or _start()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=note)


def _start() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar
