"""From the lines of a table to the text of its cells, whichever separator it has."""

import csv
import re

_ROLES = {
    "timestamp": "time", "time": "time", "date": "time", "run-id": "run", "runid": "run", "run": "run",
    "workflow": "workflow", "workflow-name": "workflow", "configuration": "workflow",
    "status": "status", "result": "status", "test": "test", "test-name": "test", "test-path": "test",
}  # fmt: skip
_ALIGNED = "  "
"""Stands for any run of two or more spaces."""
_SEPARATORS = ("\t", ",", ";", _ALIGNED)
_GRID_CORNER = re.compile(r'\n"?test"? ?[\t,;]')


class Delimited:
    """Splits the rows that follow a header with tabs, commas, semicolons or aligned spaces between its names."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self.unfinished = ""
        """The lines so far of a row whose quoted cell runs on."""

    @classmethod
    def headed_by(cls, line: str) -> "Delimited | None":
        """A splitter for the table that this line heads, if that is a list of results or a grid of tests."""
        if "|" in line or "│" in line or not may_have_header(f"\n{line}"):
            return None
        for separator in _SEPARATORS:
            if separator == _ALIGNED and not re.fullmatch(r"[\w #-]+", line, re.ASCII):
                continue  # What stands between the names may be bars in a wrong code page.
            names = cls(separator).split(line) or []
            roles = roles_of(names)
            if {"workflow", "status"} <= set(roles) or (any(names[1:]) and roles[0] == "test"):
                return cls(separator)
        return None

    def split(self, line: str) -> list[str] | None:
        """The cells of a row, or None if a quoted cell goes on in the next line. Raises `csv.Error`."""
        row, separator = self.unfinished + line, self._separator
        if separator == _ALIGNED:
            row, separator = re.sub("  +", "\t", row.strip()), "\t"
        reader = csv.reader([row, ""], delimiter=separator, skipinitialspace=True)
        cells = next(reader)
        # The reader takes a second line only from inside a quoted cell.
        self.unfinished = f"{row}\n" if reader.line_num > 1 else ""
        return None if self.unfinished else [_unmarked(cell) for cell in cells]


def may_have_header(text: str) -> bool:
    """Whether the text could hold a table's header. This quick check saves splitting a build's output."""
    text = text.lower()
    if ("workflow" in text or "configuration" in text) and ("status" in text or "result" in text):
        return True
    return bool(_GRID_CORNER.search(text))


def between_bars(line: str) -> list[str]:
    """The cells of a row that is box-drawn or in Markdown."""
    return [_unmarked(cell) for cell in re.split(r"│|(?<!\\)\|", line.strip("│|"))]


def roles_of(header: list[str]) -> list[str]:
    """What each column holds: `time`, `run`, `workflow`, `status`, `test`, or nothing that is read."""
    return [_ROLES.get(re.sub(r"[ _]", "-", cell.lower()), "") for cell in header]


def _unmarked(cell: str) -> str:
    """A cell's text, without quotes or Markdown's links, emphasis and escapes."""
    text = cell[:2000]
    if "[" in text:
        text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    if "\\" in text:
        text = re.sub(r"\\(?=[|*\[\]]|_(?!$))", "", text)
    return " ".join(text.strip(" \t`*\"'").split())
