"""The elements of a buffer that differ from what a test expects, as lines of text."""

from collections.abc import Iterator

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format
from shadertrial.records import Mismatch

_HEADINGS = ("index", "expected", "actual", "expected bits", "actual bits", "ULP")


def differing_elements(mismatch: Mismatch, limit: int = 8) -> Iterator[str]:
    yield mismatch_caption(mismatch)
    if rows := element_rows(mismatch, limit):
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield from ("".join(f"  {cell:>{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows)
        if (more := mismatch.differing - len(rows) + 1) > 0:
            yield f"  and {more} more"


def mismatch_caption(mismatch: Mismatch) -> str:
    name = mismatch.buffer if mismatch.key == "Data" else f"{mismatch.buffer} {mismatch.key}".strip()
    tolerance = f" within {mismatch.tolerance:g}" if mismatch.tolerance else ""
    terms = ", ".join(filter(None, (mismatch.format, mismatch.rule + tolerance)))
    things = "pixels" if mismatch.format == "PNG" else "elements"
    return f"{name or 'the buffer'}: {mismatch.differing} of {mismatch.length} {things} differ ({terms})"


def element_rows(mismatch: Mismatch, limit: int) -> list[tuple[str, ...]]:
    """The headings, then a row for each of the first differing elements; nothing if none is known."""
    if not mismatch.elements or mismatch.format not in tuple(Format):
        return []
    format = Format(mismatch.format)
    rows = [_HEADINGS]
    for element in mismatch.elements[:limit]:
        distance = values.ulp_distance(format, element.expected, element.actual)
        rows.append(
            (
                f"[{element.index}]",
                values.show(format, element.expected),
                values.show(format, element.actual),
                values.show_bits(format, element.expected),
                values.show_bits(format, element.actual),
                "-" if distance is None else str(distance),
            )
        )
    columns = len(_HEADINGS) if format in values.FRACTION_BITS else len(_HEADINGS) - 1
    return [row[:columns] for row in rows]
