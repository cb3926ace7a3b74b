"""The elements of a buffer that differ from what a test expects, as lines of text."""

from collections.abc import Iterator

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format
from shadertrial.records import Mismatch

_HEADINGS = ("index", "expected", "actual", "expected bits", "actual bits", "ULP")


def differing_elements(mismatch: Mismatch, limit: int = 8) -> Iterator[str]:
    name = mismatch.buffer if mismatch.key == "Data" else f"{mismatch.buffer} {mismatch.key}".strip()
    tolerance = f" within {mismatch.tolerance:g}" if mismatch.tolerance else ""
    terms = ", ".join(filter(None, (mismatch.format, mismatch.rule + tolerance)))
    yield f"{name or 'the buffer'}: {mismatch.differing} of {mismatch.length} elements differ ({terms})"
    if not mismatch.elements or mismatch.format not in tuple(Format):
        return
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
    widths = [max(len(row[column]) for row in rows) for column in range(columns)]
    yield from ("".join(f"  {cell:>{width}}" for cell, width in zip(row, widths, strict=False)) for row in rows)
    if (more := mismatch.differing - len(rows) + 1) > 0:
        yield f"  and {more} more"
