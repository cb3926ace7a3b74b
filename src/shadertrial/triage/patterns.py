"""The shape of a wrong buffer, in a sentence. A pattern describes a failure and never decides who is to blame."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format
from shadertrial.records import Mismatch
from shadertrial.routes.mismatches import MAX_ELEMENTS, wrong_elements

_FEW_ULPS = 64
_LONGEST_SHIFT = 16
_FORMATS = {format.value: format for format in Format}


class _Buffers(Struct, frozen=True):
    """The bit patterns of one wrong buffer, element by element."""

    format: Format
    expected: Sequence[int]
    actual: Sequence[int]
    before: Sequence[int]
    """What the buffer was filled with; empty if that is not known."""
    wrong: Sequence[int]
    """The indices of the wrong elements."""

    @property
    def width(self) -> int:
        return 8 * self.format.size

    @property
    def is_float(self) -> bool:
        return self.format in values.FRACTION_BITS

    def every(self, holds: Callable[[int, int], object]) -> bool:
        """Whether each wrong element's expected and actual bits are related so."""
        return all(holds(self.expected[index], self.actual[index]) for index in self.wrong)

    def numbers(self) -> Iterator[tuple[float, float]]:
        for index in self.wrong:
            yield values.number(self.format, self.expected[index]), values.number(self.format, self.actual[index])


def describe(mismatch: Mismatch, before: bytes = b"") -> str:
    """A sentence on the first pattern that fits, or nothing. `before` is the buffer as the test fills it."""
    if not (format := _FORMATS.get(mismatch.format)) or len(mismatch.expected) != len(mismatch.actual):
        return ""
    fill = before if mismatch.key == "Data" and len(before) == len(mismatch.actual) else b""
    expected, actual, filled = (
        values.bit_patterns(format, data[: MAX_ELEMENTS * format.size])
        for data in (mismatch.expected, mismatch.actual, fill)
    )
    wrong = [index for index in wrong_elements(mismatch) if index < len(actual)]
    buffers = _Buffers(format, expected, actual, filled, wrong)
    phrase = next(filter(None, (pattern(buffers) for pattern in _PATTERNS)), "") if wrong else ""
    subject = f"the counters of {mismatch.buffer}" if mismatch.key == "Counters" else mismatch.buffer
    return f"{subject or 'the buffer'}: {phrase}" if phrase else ""


def _still_filled(b: _Buffers) -> str:
    """Zeros may as well have been computed, so only another fill shows that a buffer was left alone."""
    if not any(b.actual):
        return "all zero"
    return "it still has its fill" if b.actual == b.before else ""


def _shifted(b: _Buffers) -> str:
    """Anything may be shifted in from outside the buffer, so the part that stays must have several values."""
    count = len(b.actual)
    for distance in range(1, min(_LONGEST_SHIFT, count // 2) + 1):
        for direction, kept, moved in (
            ("start", b.expected[distance:], b.actual[:-distance]),
            ("end", b.expected[:-distance], b.actual[distance:]),
        ):
            if kept == moved and len(set(kept) - {0}) > 1:
                elements = "1 element" if distance == 1 else f"{distance} elements"
                return f"the expected values shifted by {elements} towards the {direction}"
    return ""


def _reordered(b: _Buffers) -> str:
    if sorted(b.expected[index] for index in b.wrong) != sorted(b.actual[index] for index in b.wrong):
        return ""
    if len(b.wrong) == 2:
        return f"elements {b.wrong[0]} and {b.wrong[1]} are swapped"
    return f"the expected values in {'reverse' if b.actual == b.expected[::-1] else 'another'} order"


def _flushed(b: _Buffers) -> str:
    if not b.is_float:
        return ""
    magnitude, least_normal = (1 << b.width - 1) - 1, 1 << values.FRACTION_BITS[b.format]
    flushed = b.every(lambda want, got: 0 < want & magnitude < least_normal and not got & magnitude)
    return "denormals are flushed to zero" if flushed else ""


def _signs(b: _Buffers) -> str:
    sign = 1 << b.width - 1
    flipped = b.every(lambda want, got: got == (want ^ sign if b.is_float else -want % (2 * sign)))
    return "the wrong elements have the opposite sign" if flipped else ""


def _partly_stored(b: _Buffers) -> str:
    if b.before and all(b.actual[index] == b.before[index] != 0 for index in b.wrong):
        return f"{_elements(b)} as the test filled the buffer"
    return f"{_elements(b)} zero" if b.every(lambda want, got: not got) else ""


def _narrowed(b: _Buffers) -> str:
    for width in () if b.is_float else (width for width in (32, 16, 8) if width < b.width):
        low, high = (1 << width) - 1, (1 << b.width) - (1 << width)
        pairs = [(b.expected[index], b.actual[index]) for index in b.wrong]
        extended = all(got == want & low | high * (want >> width - 1 & 1) for want, got in pairs)
        if extended and any(got & high for _, got in pairs):
            return f"the low {width} bits are right, and sign-extended"
        if all(got == want & low for want, got in pairs):
            negative = all(want & high == high for want, _ in pairs)
            return f"negative values are zero-extended from {width} bits" if negative else f"truncated to {width} bits"
    return ""


def _few_ulps(b: _Buffers) -> str:
    distances = [values.ulp_distance(b.format, b.expected[index], b.actual[index]) for index in b.wrong]
    if None in distances or (most := max(filter(None, distances), default=0)) > _FEW_ULPS:
        return ""
    return f"off by at most {most} ULP"


def _not_finite(b: _Buffers) -> str:
    special = b.is_float and not any(math.isfinite(want) and math.isfinite(got) for want, got in b.numbers())
    return "only NaNs and infinities differ" if special else ""


def _constant_factor(b: _Buffers) -> str:
    pairs = set(b.numbers())
    if len(pairs) < 2 or not all(want and math.isfinite(want) and math.isfinite(got) for want, got in pairs):
        return ""
    ratios = [got / want for want, got in pairs]
    slack = 2.0 ** (4 - min(values.FRACTION_BITS.get(b.format, 52), 20))  # A log may show only six digits.
    if math.isclose(min(ratios), max(ratios), rel_tol=slack) and abs(ratios[0] - 1) > max(slack, 1e-3):
        factor = f"1/{1 / ratios[0]:.4g}" if 0 < ratios[0] < 1 else f"{ratios[0]:.4g} times"
        return f"the wrong elements are {factor} the expected values"
    return ""


def _constant_offset(b: _Buffers) -> str:
    pairs = set(b.numbers())
    offsets = {got - want for want, got in pairs}
    return f"the wrong elements are off by {offsets.pop():+g}" if len(pairs) > 1 and len(offsets) == 1 else ""


def _one_value(b: _Buffers) -> str:
    found = {b.actual[index] for index in b.wrong}
    varied = len({b.expected[index] for index in b.wrong}) > 2
    return f"every wrong element is {values.show(b.format, found.pop())}" if varied and len(found) == 1 else ""


def _elements(b: _Buffers) -> str:
    return f"element {b.wrong[0]} is" if len(b.wrong) == 1 else f"{len(b.wrong)} of {len(b.actual)} elements are"


_PATTERNS = (
    _flushed,
    _still_filled,
    _shifted,
    _reordered,
    _signs,
    _not_finite,
    _partly_stored,
    _narrowed,
    _few_ulps,
    _constant_factor,
    _constant_offset,
    _one_value,
)
"""The patterns are tried from the most telling to the least."""
