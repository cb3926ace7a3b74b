import random
from fractions import Fraction

import pytest

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format


def bits(format, text):
    return int.from_bytes(values.encoder(format)(text), "little")


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        (Format.UINT32, "010", 8),
        (Format.UINT32, "0o17", 15),
        (Format.UINT32, "0B101", 5),
        (Format.INT16, "-0x8000", 0x8000),
        (Format.UINT64, "18446744073709551615", 2**64 - 1),
        (Format.FLOAT16, "0x3C00", 0x3C00),
        (Format.FLOAT32, "0x1.8p1", 0x40400000),
        (Format.FLOAT32, "0x10", 0x41800000),
        (Format.FLOAT32, "-Infinity", 0xFF800000),
        (Format.FLOAT32, "1e39", 0x7F800000),
        (Format.FLOAT32, "-nan", 0xFFC00000),
        (Format.FLOAT32, "NaN(0x5)", 0x7FC00005),
        (Format.FLOAT64, "-0", 1 << 63),
    ],
)
def test_spellings(format, text, expected):
    assert bits(format, text) == expected


@pytest.mark.parametrize(
    ("format", "text"),
    [
        *((Format.UINT32, text) for text in ("", "+1", "-0", "08", "1_0", "1.0", "4294967296", "\u0661", "9" * 5000)),
        *((Format.FLOAT32, text) for text in (".inf", "1f", "1_0", "1e", "1 2")),
        (Format.INT32, "0xFFFFFFFF"),
        (Format.FLOAT16, "1.5"),
    ],
    ids=lambda value: value[:12],
)
def test_what_llvm_refuses(format, text):
    with pytest.raises(ValueError, match="number"):
        bits(format, text)


def test_floats_round_once():
    rng = random.Random(1)
    for low in [0, 0x7FFFFF, *(rng.randrange(0x7F7FFFFF) for _ in range(200))]:
        middle = sum(Fraction(values.number(Format.FLOAT32, pattern)) for pattern in (low, low + 1)) / 2
        digits = int(middle * 10**200)
        rounded = [bits(Format.FLOAT32, f"{digits + nudge}e-200") for nudge in (-1, 0, 1)]
        assert rounded == [low, low + low % 2, low + 1]


@pytest.mark.parametrize("format", Format)
def test_spelled_elements_load_back(format):
    rng = random.Random(format)
    for data in (rng.randbytes(format.size) for _ in range(500)):
        (text,) = values.spelled(format, data)
        assert values.encoder(format)(text) == data or "nan" in text


def test_showing_and_distances():
    assert values.show(Format.FLOAT32, 0x3DCCCCCD) == "0.1"
    assert values.show(Format.FLOAT16, 0xC100) == "-2.5"
    assert values.show(Format.INT16, 0xFFFF) == "-1"
    assert values.show_bits(Format.FLOAT32, 1) == "0x00000001"
    assert values.ulp_distance(Format.FLOAT32, 0x80000001, 2) == 3
    assert values.ulp_distance(Format.FLOAT16, 0x7E00, 0) is None
