"""What the offloader prints for results that fail. Tests check this text, and logs are read by it."""

import math
import re
from collections.abc import Iterator, Sequence

from shadertrial.pipeline import values
from shadertrial.pipeline.dump import dump_buffer
from shadertrial.pipeline.model import Buffer, Expectation, Format, Pipeline, Rule
from shadertrial.pipeline.rules import MAX_ELEMENTS, differences

MAX_PRINTED_ELEMENTS = 1 << 18
"""A larger buffer is left out of the text, which would take minutes to write and to read."""


def describe_failures(pipeline: Pipeline, failed: Sequence[Expectation]) -> str:
    """The elements that break a floating-point rule, then each result with both of its buffers."""
    pairs = [(result, pipeline.buffer(result.expected), pipeline.buffer(result.actual)) for result in failed]
    elements = (line for pair in pairs for line in _mismatch_lines(*pair))
    return "".join((*elements, *(_report(*pair) for pair in pairs)))


def _is_printed(buffer: Buffer) -> bool:
    return len(buffer.data) * buffer.size // buffer.format.size <= MAX_PRINTED_ELEMENTS


def _mismatch_lines(result: Expectation, expected: Buffer, actual: Buffer) -> Iterator[str]:
    if result.rule is Rule.EXACT or (len(expected.data), expected.size) != (len(actual.data), actual.size):
        return
    format, limit = actual.format, MAX_PRINTED_ELEMENTS if _is_printed(actual) else MAX_ELEMENTS
    for wanted, got in zip(expected.data, actual.data, strict=True):
        count, elements = differences(result, format, wanted, got, limit)
        for element in elements:
            sides = f"expected={_element(format, element.expected)}, actual={_element(format, element.actual)}"
            yield f"  Mismatch at element {element.index}: {sides}\n"
        if count:  # Upstream stops at the first block of an array that differs.
            return


def _element(format: Format, bits: int) -> str:
    if format is Format.FLOAT16:
        return f"{bits:#x}"
    value, text = values.number(format, bits), values.printed(format, bits.to_bytes(format.size, "little"))[0]
    # C's `%a`, which has no trailing zeros.
    exact = re.sub(r"\.?0*p", "p", value.hex()) if math.isfinite(value) else text
    return f"{text} ({exact})"


def _report(result: Expectation, expected: Buffer, actual: Buffer) -> str:
    tolerance = {Rule.ULP: f"ULP: {result.ulps}\n", Rule.EPSILON: f"Epsilon: {result.epsilon:g}\n"}.get(result.rule, "")
    heading = f"Test failed: {result.name}\nComparison Rule: {result.rule}\n{tolerance}"
    if not (_is_printed(expected) and _is_printed(actual)):
        return f"{heading}The buffers {expected.name} and {actual.name} are too large to print.\n\n"
    return (
        f"{heading}Expected:\n{dump_buffer(expected)}Got:\n{dump_buffer(actual)}"
        f"Full Hex representation of Expected Buffer Values:\n{_in_hexadecimal(expected)}\n"
        f"Full Hex representation of Actual Buffer Values:\n{_in_hexadecimal(actual)}\n\n"
    )


def _in_hexadecimal(buffer: Buffer) -> str:
    rows = [", ".join(map(hex, values.bit_patterns(buffer.format, block))) for block in buffer.data]
    rows = [row and f"[ {row} ]" for row in rows]
    return rows[0] if len(rows) == 1 else "\n".join(f" - {row}" for row in rows)
