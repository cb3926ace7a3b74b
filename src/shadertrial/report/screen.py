"""Lines that fit the terminal's width."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TextIO

from shadertrial.report.colour import DIM, Paint
from shadertrial.report.tables import one_line

_WIDTH_OF_A_LOG = 120
_LEAST_WIDTH = 40
_LABEL_WIDTH = 8
_STYLE = re.compile(r"\x1b\[\d*m")


class Screen(Paint):
    """On a terminal, a line that is too long is cut. In a file or a pipe, only lists of names are."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._width = max(self.terminal_width or _WIDTH_OF_A_LOG, _LEAST_WIDTH)
        self._file_names: Counter[str] = Counter()

    def learn_names(self, tests: Iterable[str]) -> None:
        self._file_names = Counter(test.rpartition("/")[2] for test in set(tests))

    def test_name(self, test: str) -> str:
        """The name without its folders, unless another of the tests given to `learn_names` has the same."""
        file_name = test.rpartition("/")[2]
        return file_name if self._file_names[file_name] == 1 else test

    def clear(self) -> str:
        """What starts a fresh page on a terminal, and a new paragraph elsewhere."""
        return "\x1b[H\x1b[2J" if self.obeys_escapes else "\n"

    def fits(self, text: str) -> bool:
        return not self.terminal_width or len(text) <= self._width

    def wrapped(self, text: str, style: str = "", label: str = "") -> str:
        """Text that is worth a second line, if one is too short for it."""
        start = _indented(label) if label else ""
        indent, lines = " " * max(len(start), 2), [one_line(text)]
        if not self.fits(start + lines[0]):
            room = self._width - len(indent)
            lines = textwrap.wrap(lines[0], room, max_lines=2, placeholder="...", break_on_hyphens=False)
        return (start and self(start, DIM)) + f"\n{indent}".join(self(line, style) for line in lines)

    def cut(self, text: str, taken: int = 0) -> str:
        """As much of the text as fits a line of which `taken` columns are used."""
        text = one_line(text)
        return text if self.fits(" " * taken + text) else f"{text[: self._width - taken - 3]}..."

    def field(self, label: str, text: str, label_style: str = DIM) -> str:
        return self(_indented(label), label_style) + self.cut(text, len(_indented(label)))

    def names(self, label: str, names: Sequence[str], label_style: str = DIM) -> str:
        """A field with as many of the names as fit, and the number of the rest."""
        room = self._width - len(_indented(label))
        for shown in range(min(len(names), room), 0, -1):
            text = ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if shown < len(names) else "")
            if len(text) <= room:
                break
        return self.field(label, text, label_style=label_style)

    def height(self, text: str) -> int:
        """How many rows the text takes, where a terminal wraps long lines."""
        lines = _STYLE.sub("", text).split("\n")
        return (
            sum(max(-(-len(line) // self.terminal_width), 1) for line in lines) if self.terminal_width else len(lines)
        )


def _indented(label: str) -> str:
    return f"  {label:{_LABEL_WIDTH}} "
