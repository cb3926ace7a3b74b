"""The result rules: whether a buffer holds what the test expects, and if not, where."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Buffer, Expectation, Format, Pipeline, Rule
from shadertrial.records import Element, Mismatch

MAX_ELEMENTS = 64
"""How many of the differing elements a `Mismatch` lists."""
MAX_KEPT_BYTES = 1 << 20
"""The largest buffers that a `Mismatch` keeps whole."""

# Below this many elements, importing numpy takes longer than comparing them one by one.
_VECTOR_THRESHOLD = 1 << 15
_VECTOR_LENGTH = 1 << 18
_LEAST_NORMAL = {Format.FLOAT32: 2.0**-126, Format.FLOAT64: sys.float_info.min}


def check_results(pipeline: Pipeline) -> tuple[Mismatch, ...]:
    """One mismatch for each entry under `Results` that the pipeline's buffers break."""
    return tuple(mismatch for _, mismatch in broken_results(pipeline))


def broken_results(pipeline: Pipeline) -> Iterator[tuple[Expectation, Mismatch]]:
    for result in pipeline.results:
        if mismatch := compare(result, pipeline.buffer(result.expected), pipeline.buffer(result.actual)):
            yield result, mismatch


def compare(result: Expectation, expected: Buffer, actual: Buffer) -> Mismatch | None:
    """Apply one rule. Buffers of different shapes never agree; elements that only one has count as differing."""
    if expected.data == actual.data:
        return None
    format = actual.format
    wanted, got = _whole_elements(format, expected), _whole_elements(format, actual)
    count, first = differences(result, format, wanted, got, MAX_ELEMENTS)
    if not count and (len(expected.data), expected.size) == (len(actual.data), actual.size):
        return None
    keep = max(len(wanted), len(got)) <= MAX_KEPT_BYTES
    return Mismatch(
        result=result.name,
        buffer=actual.name,
        rule=result.rule.value,
        tolerance=result.epsilon if result.rule is Rule.EPSILON else result.ulps,
        format=format.value,
        expected=wanted if keep else b"",
        actual=got if keep else b"",
        elements=first,
        differing=count + abs(len(wanted) - len(got)) // format.size,
        length=max(len(wanted), len(got)) // format.size,
    )


def differences(
    result: Expectation, format: Format, expected: bytes, actual: bytes, limit: int
) -> tuple[int, tuple[Element, ...]]:
    """Count the elements that break the rule, and list the first `limit`. Only those in both blocks are compared."""
    size = format.size
    length = min(len(expected), len(actual)) // size
    find = _broken_one_by_one if length < _VECTOR_THRESHOLD else _broken_as_vectors
    count, indices = 0, list[int]()
    for start in range(0, length, _VECTOR_LENGTH):
        span = slice(start * size, min(start + _VECTOR_LENGTH, length) * size)
        broken = find(result, format, expected[span], actual[span])
        count += len(broken)
        indices += (start + int(index) for index in islice(broken, limit - len(indices)))

    def bits(data: bytes, index: int) -> int:
        return int.from_bytes(data[index * size : (index + 1) * size], "little")

    return count, tuple(Element(index, bits(expected, index), bits(actual, index)) for index in indices)


def _whole_elements(format: Format, buffer: Buffer) -> bytes:
    """The blocks end to end. A fill may stop inside an element, which zeros complete."""
    return b"".join(block + bytes(-len(block) % format.size) for block in buffer.data)


def _broken_one_by_one(result: Expectation, format: Format, expected: bytes, actual: bytes) -> Sequence[int]:
    wanted_bits, got_bits = values.bit_patterns(format, expected), values.bit_patterns(format, actual)
    unequal = [index for index, bits in enumerate(wanted_bits) if bits != got_bits[index]]
    if result.rule is Rule.EXACT:
        return unequal
    wanted, got = values.numbers(format, expected), values.numbers(format, actual)
    agrees = _float_rule(result, format, float if format is Format.FLOAT64 else values.to_single)
    return [index for index in unequal if not agrees(wanted[index], got[index], wanted_bits[index], got_bits[index])]


def _broken_as_vectors(result: Expectation, format: Format, expected: bytes, actual: bytes) -> Any:
    import numpy as np

    bits = [np.frombuffer(data, f"<u{format.size}") for data in (expected, actual)]
    unequal = np.flatnonzero(bits[0] != bits[1])
    if result.rule is Rule.EXACT:
        return unequal
    precision = np.float64 if format is Format.FLOAT64 else np.float32
    with np.errstate(all="ignore"):
        floats = [side[unequal].view(f"<f{format.size}").astype(precision) for side in bits]
        agrees = _float_rule(result, format, precision)
        return unequal[~agrees(*floats, *(side[unequal].astype(np.uint64) for side in bits))]


def _float_rule(result: Expectation, format: Format, narrow: Callable[[Any], Any]) -> Callable[..., Any]:
    """The test of an expected and an actual number with their bits, written so that it takes arrays as well.

    `narrow` rounds to the precision that upstream computes in: single, but for doubles.
    """
    epsilon, zero = narrow(result.epsilon), narrow(result.zero_tolerance)
    sign = 1 << (format.size * 8 - 1)
    # A half has to keep its denormals.
    least_normal = _LEAST_NORMAL.get(format, 0.0) if result.denorm_mode == "Any" else 0.0

    def agrees(expected: Any, actual: Any, expected_bits: Any, actual_bits: Any) -> Any:
        error = abs(narrow(actual - expected))
        if result.rule is Rule.EPSILON:
            close = error < epsilon
        else:
            close = _within_ulps(format, expected_bits, actual_bits, result.ulps)
            if zero > 0:
                near_zero = (abs(expected) <= zero) | (abs(actual) <= zero)
                close = (near_zero & (error <= zero)) | ((near_zero ^ True) & close)
        flushed = (abs(expected) < least_normal) & (actual_bits == expected_bits & sign)
        neither_nan, both_nan = (expected == expected) & (actual == actual), (expected != expected) & (actual != actual)
        return (expected == actual) | flushed | (neither_nan & close) | both_nan

    return agrees


def _within_ulps(format: Format, first: Any, second: Any, ulps: int) -> Any:
    """Compare floats by ULPs. Halves are first mapped to ordered integers; wider floats are subtracted as raw bits."""
    if format is Format.FLOAT16:
        first, second = (bits ^ (0x8000 | (bits >> 15) * 0x7FFF) for bits in (first, second))
    mask = (1 << (64 if format is Format.FLOAT64 else 32)) - 1
    return ((first - second) & mask <= ulps) | ((second - first) & mask <= ulps)
