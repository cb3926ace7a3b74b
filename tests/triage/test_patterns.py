import random

import pytest

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Buffer, Expectation, Format, Rule
from shadertrial.pipeline.rules import compare
from shadertrial.triage.patterns import describe, wrong_elements


def mismatch(format, expected, actual):
    buffers = (Buffer(name="Out", format=format, data=(data,)) for data in (expected, actual))
    return compare(Expectation(name="r", rule=Rule.EXACT, actual="Out", expected=""), *buffers)


def encoded(format, text):
    return b"".join(map(values.encoder(Format(format)), text.split()))


@pytest.mark.parametrize(
    ("format", "expected", "actual", "phrase"),
    [
        ("Int32", "1 2 3", "0 0 0", "all zero"),
        ("Int32", "1 2 3", "1 0 3", "element 1 is zero"),
        ("Int32", "4 8 12 16", "12 16 0 0", "shifted by 2 elements towards the start"),
        ("Int32", "4 8 12 16", "9 4 8 12", "shifted by 1 element towards the end"),
        ("Int32", "1 2 3 4", "1 4 3 2", "elements 1 and 3 are swapped"),
        ("Int32", "1 2 3 4", "4 3 2 1", "reverse order"),
        ("Hex32", "0x8001 5", "0xFFFF8001 5", "low 16 bits are right, and sign-extended"),
        ("Int64", "-2 5", "4294967294 5", "zero-extended from 32 bits"),
        ("Hex64", "0x100000007 5", "7 5", "truncated to 32 bits"),
        ("Float32", "1e-40 1", "0 1", "denormals are flushed"),
        ("Float32", "1 2", "1.0000002 2", "at most 2 ULP"),
        ("Float32", "33 66 1", "1 2 1", "1/33 the expected"),
        ("Float32", "1.5 -2", "-1.5 2", "opposite sign"),
        ("Float32", "nan 1", "0 1", "NaNs and infinities"),
        ("Int32", "10 25 7", "13 28 7", "off by +3"),
    ],
)
def test_pattern(format, expected, actual, phrase):
    assert phrase in describe(mismatch(Format(format), encoded(format, expected), encoded(format, actual)))


def test_a_fill_that_is_left_is_told_from_zero():
    expected, fill = encoded("Int32", "1 2"), encoded("Int32", "7 7")
    assert "still has its fill" in describe(mismatch(Format.INT32, expected, fill), fill)
    assert "nothing was stored" not in describe(mismatch(Format.INT32, expected, bytes(8)), fill)


def test_noise_has_no_pattern_and_every_wrong_element_is_found():
    chance = random.Random(1)
    for format in Format:
        found = mismatch(format, chance.randbytes(800), chance.randbytes(800))
        assert not describe(found) and len(wrong_elements(found)) == found.differing


def test_a_factor_that_would_read_as_one_is_not_given():
    found = describe(mismatch(Format.INT32, encoded("Int32", "15360 15361"), encoded("Int32", "15361 15362")), b"")
    assert "off by +1" in found
