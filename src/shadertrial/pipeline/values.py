"""Elements of buffers: from text to bytes as LLVM reads them, and back again."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from shadertrial.pipeline.model import Format

# The `struct` code of each format as YAML spells it, where a half is its bit pattern.
_CODES = {
    Format.HEX8: "B", Format.HEX16: "H", Format.HEX32: "I", Format.HEX64: "Q",
    Format.UINT16: "H", Format.UINT32: "I", Format.UINT64: "Q", Format.BOOL: "I",
    Format.INT16: "h", Format.INT32: "i", Format.INT64: "q",
    Format.FLOAT16: "H", Format.FLOAT32: "f", Format.DEPTH32: "f", Format.FLOAT64: "d",
}  # fmt: skip
_UNSIGNED_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_HEXADECIMAL = frozenset({Format.HEX8, Format.HEX16, Format.HEX32, Format.HEX64, Format.FLOAT16})
FRACTION_BITS = {Format.FLOAT16: 10, Format.FLOAT32: 23, Format.DEPTH32: 23, Format.FLOAT64: 52}
"""The number of fraction bits in each floating-point format."""

# The name of the group that matches gives the radix. A leading zero means octal, as in C.
_INTEGER = re.compile(
    r"-?(?:0[xX](?P<r16>[0-9a-fA-F]+)|0[bB](?P<r2>[01]+)|0o?(?P<r8>[0-7]+)|(?P<r10>0|[1-9][0-9]{0,99}))"
)
# What C's `strtod` accepts.
_FLOAT = re.compile(
    r"\s*[-+]?(?:(?P<decimal>(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    r"|(?P<hex>0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)(?:p[-+]?\d+)?)|nan(?:\((?P<payload>\w*)\))?)",
    re.ASCII | re.IGNORECASE,
)
_REMEMBERED_SPELLINGS = 4096


@cache
def encoder(format: Format) -> Callable[[str], bytes]:
    """The function from an element's text to its bytes. It raises `ValueError` with LLVM's message."""
    encode = _encode_float if _CODES[format] in "fd" else _encode_integer
    # Tests repeat the same few numbers, so that most conversions are one look-up.
    return lru_cache(_REMEMBERED_SPELLINGS)(lambda text: encode(text, format))


def _integer(text: str) -> int | None:
    match = _INTEGER.fullmatch(text)
    if not match or not match.lastgroup:
        return None
    magnitude = int(match[match.lastgroup], int(match.lastgroup[1:]))
    return -magnitude if text[0] == "-" else magnitude


def _encode_integer(text: str, format: Format) -> bytes:
    signed = _CODES[format].islower()
    noun = f"hex{format.size * 8} number" if format in _HEXADECIMAL else "number"
    value = _integer(text)
    if value is None or (text[0] == "-" and not signed):
        raise ValueError(f"invalid {noun}")
    try:
        return value.to_bytes(format.size, "little", signed=signed)
    except OverflowError:
        raise ValueError(f"out of range {noun}") from None


def _encode_float(text: str, format: Format) -> bytes:
    match = _FLOAT.fullmatch(text)
    if not match:
        raise ValueError("invalid floating point number")
    negative = text.lstrip().startswith("-")
    if not (match["decimal"] or match["hex"]):
        width, quiet = format.size * 8, 1 << (FRACTION_BITS[format] - 1)
        payload = (_integer(match["payload"] or "0") or 0) % quiet
        return (negative << (width - 1) | (1 << (width - 1)) - quiet | payload).to_bytes(format.size, "little")
    try:
        value = float.fromhex(text) if match["hex"] else float(text)
    except OverflowError:
        value = -math.inf if negative else math.inf
    if format is Format.FLOAT64:
        return struct.pack("<d", value)
    return struct.pack("<f", to_single(_away_from_false_tie(value, text) if match["decimal"] else value))


def _away_from_false_tie(value: float, text: str) -> float:
    """A double that rounds to the float that the text does.

    Rounding twice goes wrong only if the first rounding lands halfway between two floats.
    """
    exponent = max(math.frexp(value)[1], -125)
    if not math.isfinite(value) or math.ldexp(value, 24 - exponent) % 1 != 0.5:
        return value
    from decimal import Decimal

    exact, rounded = Decimal(text), Decimal(value)
    return value if exact == rounded else math.nextafter(value, math.inf if exact > rounded else -math.inf)


def to_single(value: float) -> float:
    """The nearest 32-bit float."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _unpack(code: str, data: bytes) -> tuple[Any, ...]:
    return struct.unpack_from(f"<{len(data) // struct.calcsize(code)}{code}", data)


def bit_patterns(format: Format, data: bytes) -> Sequence[int]:
    """The bits of every whole element."""
    return _unpack(_UNSIGNED_CODES[format.size], data)


def from_bit_patterns(format: Format, patterns: Sequence[int]) -> bytes:
    """Raises `struct.error` for a pattern that is wider than the format."""
    return struct.pack(f"<{len(patterns)}{_UNSIGNED_CODES[format.size]}", *patterns)


def numbers(format: Format, data: bytes) -> Sequence[float]:
    """The value of every whole element: integers, but for the floating-point formats."""
    return _unpack("e" if format is Format.FLOAT16 else _CODES[format], data)


def number(format: Format, bits: int) -> float:
    return numbers(format, bits.to_bytes(format.size, "little"))[0]


def printed(format: Format, data: bytes) -> list[str]:
    """The elements as the offloader prints them, floats with six significant digits."""
    patterns = bit_patterns(format, data)
    distinct = dict(zip(patterns, _unpack(_CODES[format], data), strict=True))
    show_value: Callable[[Any], str] = (
        "0x{:X}".format if format in _HEXADECIMAL else _print_float if format in FRACTION_BITS else str
    )
    texts = dict(zip(distinct, map(show_value, distinct.values()), strict=True))
    return list(map(texts.__getitem__, patterns))


def _print_float(value: float) -> str:
    return f"{value:g}" if value == value else "-nan" if math.copysign(1, value) < 0 else "nan"


def spelled(format: Format, data: bytes) -> list[str]:
    """The elements as text that loads back to the same bits. A signalling NaN, which has no spelling, turns quiet."""
    if _CODES[format] not in "fd":
        return printed(format, data)
    return [_spell_float(format, bits) for bits in bit_patterns(format, data)]


def _spell_float(format: Format, bits: int) -> str:
    if math.isnan(number(format, bits)) and (payload := bits % (1 << (FRACTION_BITS[format] - 1))):
        return f"{show(format, bits)}({payload:#x})"
    return show(format, bits)


@lru_cache(_REMEMBERED_SPELLINGS)
def show(format: Format, bits: int) -> str:
    """An element for people: a float in the fewest digits that identify it, an integer as its format writes it."""
    data = bits.to_bytes(format.size, "little")
    if format not in FRACTION_BITS:
        return printed(format, data)[0]
    value = number(format, bits)
    if math.isnan(value):
        return "-nan" if data[-1] & 0x80 else "nan"
    if format is Format.FLOAT16:
        return f"{value:.5g}"
    if format is not Format.FLOAT64:
        candidates = (f"{value:.{digits}g}" for digits in range(1, 10))
        value = float(next(text for text in candidates if _encode_float(text, format) == data))
    return repr(value).removesuffix(".0")


def show_bits(format: Format, bits: int) -> str:
    return f"0x{bits:0{format.size * 2}x}"


def ulp_distance(format: Format, first: int, second: int) -> int | None:
    """How many representable values apart two bit patterns are. None for a NaN or a format that is not a float."""
    if format not in FRACTION_BITS or math.isnan(number(format, first)) or math.isnan(number(format, second)):
        return None
    sign = 1 << (format.size * 8 - 1)
    one, other = (sign - bits if bits & sign else bits for bits in (first, second))
    return abs(one - other)
