"""What `run --watch` shows: the latest round, and a line about all the tests."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from shadertrial.records.status import nothing_ran
from shadertrial.report import lit_log
from shadertrial.report.colour import BOLD, DIM, GREEN, RED, YELLOW
from shadertrial.report.progress import ProgressBar
from shadertrial.report.run_summary import summary
from shadertrial.report.screen import Screen
from shadertrial.report.text import counted, printable
from shadertrial.report.wording import some
from shadertrial.runner.reruns import shortest
from shadertrial.runner.trial import Trial
from shadertrial.runs.watch import Event, Finished, Rebuilding, Stalled, Started

_OWN_LINES = 3


class WatchDisplay:
    """On a terminal each change clears the screen, so that no outdated result stays in view."""

    def __init__(self, stream: TextIO, store: Path | None, *, progress: bool, verbose: bool, show_all: bool) -> None:
        self._stream, self._store, self._show_all = stream, store, show_all
        self._logs = verbose or show_all
        self._progress = progress and not self._logs
        self._bar_in_use = ExitStack()
        self._start_bar()

    def close(self) -> None:
        self._bar_in_use.close()

    def show_trial(self, trial: Trial, done: int, total: int) -> None:
        self._bar.update(done, total)
        if self._logs:
            entry = lit_log.entry(trial, done, total, show_all=self._show_all)
            print(printable(entry), end="", file=self._stream, flush=True)

    def show(self, event: Event) -> None:
        self.close()
        screen = Screen(self._stream)  # The terminal may have been resized.
        match event:
            case Started(changed, total):
                if changed:
                    self._print(screen.clear() + screen(f"{time.strftime('%X')} changed: {_names(changed)}", BOLD))
                self._start_bar()
                self._bar.update(0, total)
            case Rebuilding(changed):
                self._print(screen.clear() + screen(f"waiting until completely written: {_names(changed)}", YELLOW))
            case Stalled(error):
                self._print(screen.clear() + screen(f"error: {error}\nwatching for a change; Ctrl-C stops", RED))
            case Finished(report, current):
                if report:
                    self._print(summary(report, screen, self._store, _OWN_LINES))
                    if report.store_error:
                        self._print(screen(f"warning: the results were not recorded: {report.store_error}", YELLOW))
                results = [result for column in current for result in column.results]
                failing = {result.test for result in results if result.status.unexpected}
                if failing:
                    state = screen(f"{len(failing)} unexpected", RED)
                elif nothing_ran(result.status for result in results):
                    state = screen("no test ran", YELLOW)
                else:
                    state = screen("all as expected", GREEN)
                tests = counted(len({result.test for result in results}), "test")
                self._print(f"\nwatching {tests}: {state}{screen('; Ctrl-C stops', DIM)}")

    def _start_bar(self) -> None:
        self._bar = self._bar_in_use.enter_context(ProgressBar(enabled=self._progress))

    def _print(self, text: str) -> None:
        sys.stdout.flush()  # It may hold JSON.
        print(text, file=self._stream, flush=True)


def _names(paths: Sequence[str]) -> str:
    return some([shortest(Path(path)) for path in paths], 2)
