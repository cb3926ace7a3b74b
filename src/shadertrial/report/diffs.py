"""The diff of a repair, for a terminal."""

from collections.abc import Iterator

from shadertrial.report.colour import DIM, Paint

_MOST_LINES = 24
_MOST_COLUMNS = 400


def diff_lines(diff: str, paint: Paint) -> Iterator[str]:
    """The hunks of a unified diff. A long one is cut short, and only `--json` has all of it."""
    lines = diff.split("\n")[2:-1]
    for line in lines[:_MOST_LINES]:
        shown = line if len(line) <= _MOST_COLUMNS else f"{line[:_MOST_COLUMNS]} ..."
        yield paint.diff_line(shown.expandtabs())
    if len(lines) > _MOST_LINES:
        yield paint(f"... and {len(lines) - _MOST_LINES} more lines, which --json has", DIM)
