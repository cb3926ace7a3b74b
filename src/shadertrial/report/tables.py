"""Lines and tables for the terminal, without a library: `matrix` and `history` have to start quickly."""

from collections.abc import Sequence
from typing import TextIO

from shadertrial.records import Status
from shadertrial.report.colour import Paint
from shadertrial.report.text import printable

_ROUNDED = "╭┬╮├┼┤╰┴╯─│"
_PLAIN = "+++++++++-|"


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


class Layout(Paint):
    """Lays out users' text for one stream. No text can start a line of its own."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._box = _ROUNDED if (stream.encoding or "utf").lower().startswith("utf") else _PLAIN

    def __call__(self, text: str, style: str = "") -> str:
        return super().__call__(one_line(text), style)

    def box(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
        """A table in the style of Nushell's, which is what bug reports hold and what `ingest` reads."""
        head, *body = self._padded([header, *rows])
        across, down = self._box[9], self._box[10]
        top, middle, bottom = (
            left + joint.join(across * (len(cell) + 2) for cell in head) + right
            for left, joint, right in (list(self._box[start : start + 3]) for start in (0, 3, 6))
        )
        first, *rest = (f"{down} {f' {down} '.join(row)} {down}" for row in (head, *body))
        return [top, first, middle, *rest, bottom]

    def columns(self, rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
        return [indent + "  ".join(row).rstrip() for row in self._padded(rows)]

    def _padded(self, rows: Sequence[Sequence[str]]) -> list[list[str]]:
        """Each cell as wide as its column. A `Status` gets its colour."""
        texts = [[one_line(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        return [
            [
                (self.status(cell) if isinstance(cell, Status) else text) + " " * (width - len(text))
                for cell, text, width in zip(row, row_texts, widths, strict=True)
            ]
            for row, row_texts in zip(rows, texts, strict=True)
        ]
