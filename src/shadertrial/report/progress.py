"""Progress on standard error, shown only on a terminal: a word at once, and a bar if the work takes a moment."""

import os
import sys
import threading
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.3  # Work that is over sooner does not wait for rich to be imported.
_FIRST_WORD = "working..."


class ProgressBar:
    def __init__(self, *, enabled: bool = True) -> None:
        self._enabled = enabled and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._due = time.monotonic() + _DELAY_SECONDS
        self._timer: threading.Timer | None = None
        self._bar: Progress | None = None
        self._state = (0.0, 0.0, "")

    def __enter__(self) -> Self:
        self._overwrite(_FIRST_WORD)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
        if self._bar:
            self._bar.stop()
        self._overwrite(" " * len(_FIRST_WORD))

    def update(self, done: float, total: float, note: str = "") -> None:
        self._state = (done, total, note)
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=note)
        elif self._enabled and not self._timer:
            # No thread starts before the first update, because workers can be forked only while there is none.
            self._timer = threading.Timer(self._due - time.monotonic(), self._show_bar)
            self._timer.start()

    def _overwrite(self, text: str) -> None:
        """The cursor goes back to the start of the line, so that whatever is printed next covers the text."""
        if self._enabled:
            print(text, end="\r", file=sys.stderr, flush=True)

    def _show_bar(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        note = TextColumn("{task.description}", markup=False)
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), note
        bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task("")
        self._bar = bar
        self.update(*self._state)
        bar.start()
