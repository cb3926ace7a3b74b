import random

import pytest

from shadertrial.pipeline import rules
from shadertrial.pipeline.failures import describe_failures
from shadertrial.pipeline.model import Buffer, Expectation, Format, Rule
from shadertrial.records import Element
from tests.pipeline.samples import load, with_buffers

ULP, EPSILON = "Rule: BufferFloatULP, ULPT:", "Rule: BufferFloatEpsilon, Epsilon:"


def pair(format, expected, actual, rule):
    buffers = (f"Name: {name}, Format: {format}, {data}" for name, data in (("E", expected), ("A", actual)))
    return load(with_buffers(*buffers, results=[f"Result: R, Actual: A, Expected: E, {rule}"]))


@pytest.mark.parametrize(
    ("format", "expected", "actual", "rule", "passes"),
    [
        ("Float32", "0", "-0", "Rule: BufferExact", False),
        ("Float32", "0", "-0", f"{ULP} 0", True),
        ("Float32", "nan", "-nan(1)", f"{ULP} 0", True),
        ("Float32", "nan", "inf", f"{ULP} 4000000000", False),
        ("Float32", "1", "0x1.000004p0", f"{ULP} 2", True),
        ("Float32", "1", "0x1.000004p0", f"{ULP} 1", False),
        ("Float32", "0x1.fffffep127", "inf", f"{ULP} 1", True),
        ("Float32", "1e-45", "-1e-45", f"{ULP} 100", False),
        ("Float32", "-1e-40", "-0", f"{ULP} 0", True),
        ("Float32", "-1e-40", "0", f"{ULP} 0", False),
        ("Float32", "0", "1e-40", f"{ULP} 0", False),
        ("Float32", "1e-40", "0", f"{ULP} 0, DenormMode: Preserve", False),
        ("Float32", "0", "-1e-7", f"{ULP} 0, ZeroTolerance: 1e-7", True),
        ("Float32", "-1e-7", "1e-7", f"{ULP} 4000000000, ZeroTolerance: 1e-7", False),
        ("Float32", "1", "1.5", f"{EPSILON} 0.5", False),
        ("Float32", "1", "1.5", f"{EPSILON} 0.50001", True),
        ("Float32", "1", "1.5", f"{EPSILON} 0.50000001", False),
        ("Float64", "1", "1.5", f"{EPSILON} 0.50000001", True),
        ("Float64", "1e-310", "0", f"{EPSILON} 0", True),
        ("Float16", "0x0001", "0", f"{ULP} 0", False),
        ("Float16", "0x0001", "0x8001", f"{ULP} 3", True),
        ("Float16", "0x0001", "0x8001", f"{ULP} 2", False),
        ("Float16", "0x7E00", "0xFC01", f"{EPSILON} 0", True),
    ],
)
def test_one_element(format, expected, actual, rule, passes):
    assert (not rules.check_results(pair(format, f"Data: [ {expected} ]", f"Data: [ {actual} ]", rule))) == passes


def test_a_mismatch_counts_through_an_array():
    expected, actual = "ArraySize: 2, Data: [[1, 2], [3, 4]]", "ArraySize: 2, Data: [[1, 2], [3, -1]]"
    (mismatch,) = rules.check_results(pair("Int16", expected, actual, "Rule: BufferExact"))
    assert (mismatch.elements, mismatch.differing, mismatch.length) == ((Element(3, 4, 0xFFFF),), 1, 4)
    assert (mismatch.result, mismatch.buffer, mismatch.actual) == ("R", "A", b"\1\0\2\0\3\0\xff\xff")


@pytest.mark.parametrize("actual", ["FillSize: 12", "FillSize: 7", "FillSize: 4, ArraySize: 2"])
def test_buffers_of_different_shapes_never_agree(actual):
    assert rules.check_results(pair("Float32", "FillSize: 8", actual, f"{ULP} 9"))


def test_a_large_mismatch_is_kept_and_printed_in_part():
    pipeline = pair("Float32", "FillSize: 8000000", "FillSize: 8000000, FillValue: 1", f"{ULP} 1")
    (mismatch,) = rules.check_results(pipeline)
    assert (mismatch.differing, len(mismatch.elements), mismatch.actual) == (2_000_000, rules.MAX_ELEMENTS, b"")
    assert "too large to print" in describe_failures(pipeline, pipeline.results)


@pytest.mark.parametrize("format", [Format.FLOAT16, Format.FLOAT32, Format.FLOAT64])
@pytest.mark.parametrize(
    "rule",
    [
        {"rule": Rule.ULP, "ulps": 2},
        {"rule": Rule.ULP, "zero_tolerance": 1e-5, "denorm_mode": "FTZ"},
        {"rule": Rule.EPSILON, "epsilon": 0.001},
    ],
)
def test_large_buffers_are_judged_like_small_ones(format, rule):
    rng, width = random.Random(3), format.size * 8
    expected = [rng.choice((rng.getrandbits(width), rng.randrange(4), 2**width - 1)) for _ in range(1000)]
    actual = [rng.choice((bits + rng.randint(-3, 3), bits ^ 1 << width - 1, 0)) % 2**width for bits in expected]
    result = Expectation(name="R", actual="A", expected="E", **rule)

    def compare(repeats):
        blocks = (b"".join(bits.to_bytes(format.size, "little") for bits in side) for side in (expected, actual))
        return rules.compare(result, *(Buffer(name="", format=format, data=(block * repeats,)) for block in blocks))

    small, large = compare(1), compare(300)
    assert (large.differing, large.elements) == (small.differing * 300, small.elements)


def test_the_failure_text():
    pipeline = pair("Float32", "Data: [ 1.5, 0 ]", "Data: [ 1.5, -10 ]", f"{ULP} 1")
    text = describe_failures(pipeline, pipeline.results)
    assert text.startswith(
        "  Mismatch at element 1: expected=0 (0x0p+0), actual=-10 (-0x1.4p+3)\n"
        "Test failed: R\nComparison Rule: BufferFloatULP\nULP: 1\nExpected:\n---\nName:            E\n"
    )
    assert text.endswith("Full Hex representation of Actual Buffer Values:\n[ 0x3fc00000, 0xc1200000 ]\n\n")
