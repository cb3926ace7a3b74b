"""Buffers and images that differ from what a test expects."""

import re

from shadertrial.records import Completed, Element, Kind, Mismatch
from shadertrial.symptoms.symptom import Symptom, line_with

# The sign bit, and the pattern of infinity.
_FLOATS = {
    "Float16": (1 << 15, 0x7C00),
    "Float32": (1 << 31, 0x7F80_0000),
    "Depth32": (1 << 31, 0x7F80_0000),
    "Float64": (1 << 63, 0x7FF0 << 48),
}
_ROUNDING_ULPS = 16


def failed_results(completed: Completed, text: str) -> Symptom | None:
    """The result rules that the offloader found broken."""
    mismatches = completed.mismatches
    if not mismatches and ("Test failed: " in text or "Expected:" in text):
        from shadertrial.symptoms.printed_buffers import read_mismatches

        mismatches = read_mismatches(text)
    if not mismatches:
        line = line_with(text, "Test failed: ", "Mismatch at element")
        return Symptom(Kind.WRONG_VALUE, line, Kind.WRONG_VALUE.value) if line else None
    first = mismatches[0]
    return Symptom(Kind.WRONG_VALUE, _message(first), _signature(first), mismatches=mismatches)


def wrong_image(completed: Completed, text: str) -> Symptom | None:
    line = line_with(text, " check failed")
    if not line and not completed.mismatches:
        return None
    message = line.removeprefix("Error: ") or "the images differ"
    return Symptom(Kind.WRONG_VALUE, message, f"{Kind.WRONG_VALUE} in the image", mismatches=completed.mismatches)


def _message(mismatch: Mismatch) -> str:
    if not mismatch.elements:
        return f"{mismatch.buffer} differs from what {mismatch.result or 'the test'} expects"
    first = mismatch.elements[0]
    count = f" ({mismatch.differing} of {mismatch.length} elements differ)" if mismatch.length else ""
    # The main process of a run needs the pipeline's package only once a value is wrong.
    from shadertrial.pipeline.model import Format
    from shadertrial.pipeline.values import show

    expected, actual = (show(Format(mismatch.format), bits) for bits in (first.expected, first.actual))
    return f"{mismatch.buffer}[{first.index}] is {actual}, expected {expected}{count}"


def _signature(mismatch: Mismatch) -> str:
    """Name a mismatch by its first wrong element alone, so that the signature survives reducing the test."""
    first = mismatch.elements[0] if mismatch.elements else None
    if first and mismatch.format in _FLOATS and (pattern := _float_pattern(first, *_FLOATS[mismatch.format])):
        return f"{Kind.WRONG_VALUE}: {pattern} in {mismatch.format}"
    zero = ": zero" if first and not first.actual else ""
    return f"{Kind.WRONG_VALUE} in {re.sub(r'[0-9]+$', '', mismatch.buffer)} ({mismatch.format}){zero}"


def _float_class(magnitude: int, infinity: int) -> str:
    if magnitude == infinity:
        return "infinity"
    return "NaN" if magnitude > infinity else "number"


def _float_pattern(element: Element, sign: int, infinity: int) -> str:
    """Name the way in which a float is wrong, if that points to one cause whichever test shows it."""
    expected, actual = element.expected & ~sign, element.actual & ~sign
    wanted, got = _float_class(expected, infinity), _float_class(actual, infinity)
    if wanted != got:
        return f"{got} instead of {wanted}"
    if expected == actual:
        return "opposite sign" if expected else "opposite sign of zero"
    if not actual and not expected & infinity:
        return "denormal flushed"
    return "rounding" if wanted == "number" and abs(element.expected - element.actual) <= _ROUNDING_ULPS else ""
