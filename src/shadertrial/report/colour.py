"""Colour for terminals. Whatever is coloured also says the same in words."""

import os
from contextlib import suppress
from typing import TextIO

from shadertrial.records import Status
from shadertrial.report.text import printable

BOLD, DIM, RED, GREEN, YELLOW, MAGENTA = "1", "2", "31", "32", "33", "35"

_DIFF_STYLES = {"-": RED, "+": GREEN, "@": DIM}
_STATUS_STYLES = {
    Status.PASS: GREEN,
    Status.FAIL: RED,
    Status.TIMEOUT: RED,
    Status.XPASS: YELLOW,
    Status.UNRESOLVED: MAGENTA,
}


class Paint:
    """Makes text printable, and styles it where the stream is a terminal that takes colour."""

    def __init__(self, stream: TextIO) -> None:
        # The classic Windows console shows escapes as they are; terminals that obey them set one of these.
        able = os.name != "nt" or "WT_SESSION" in os.environ or "TERM" in os.environ or "TERM_PROGRAM" in os.environ
        self.obeys_escapes = able and os.environ.get("TERM") != "dumb" and stream.isatty()
        self._enabled = self.obeys_escapes and not os.environ.get("NO_COLOR")
        self.terminal_width = 0
        """0 for a file or a pipe."""
        with suppress(OSError, ValueError, AttributeError):
            self.terminal_width = os.get_terminal_size(stream.fileno()).columns

    def __call__(self, text: str, style: str = "") -> str:
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if self._enabled and style else text

    def diff_line(self, line: str) -> str:
        return self(line, _DIFF_STYLES.get(line[:1], ""))

    def status(self, status: Status, text: str = "") -> str:
        return self(text or status, _STATUS_STYLES.get(status, DIM))
