"""Buffers as the offloader has printed them over the years, back into mismatches. Live runs do not need this."""

import re
import struct
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.pipeline import values
from shadertrial.pipeline.model import Buffer, Expectation, Format, Rule
from shadertrial.pipeline.rules import compare
from shadertrial.records import Mismatch

MAX_MISMATCHES = 32

_FORMATS = {format.value: format for format in Format}
_RULES = {rule.value: rule for rule in Rule}
_LISTS = re.compile(r"(?:[\s-]*+\[[^\[\]]*+\])+")
_HEX_HEADING = re.compile(r"Full Hex (64bit )?representation of \w+ Buffer Values:")


def read_mismatches(text: str) -> tuple[Mismatch, ...]:
    """Read a mismatch from each `Test failed:` block that shows both of its buffers in full."""
    named = {int(index) for index in re.findall(r"Mismatch at element (\d{1,9})", text)}
    blocks = text.split("Test failed: ")[1 : MAX_MISMATCHES + 1] or [f"\n{text}"]
    mismatches = []
    for block in blocks:
        with suppress(ValueError, struct.error):  # A paste that was cut or edited is not evidence.
            mismatches.append(_read_block(block, named))
    return tuple(mismatches)


def compare_lists(name: str, key: str, format_name: str, expected: str, actual: str) -> Mismatch | None:
    """Compare the list in a check with the printed one. Where the format is not shown, the numbers suggest it."""
    guesses = (Format.HEX32, Format.HEX64) if "0x" in expected else (Format.INT32, Format.INT64, Format.FLOAT32)
    for format in (_FORMATS[format_name],) if format_name in _FORMATS else guesses:
        with suppress(ValueError):
            wanted, got = (
                Buffer(name=name, format=format, data=_encoded(format, f"[{side}]")) for side in (expected, actual)
            )
            found = compare(Expectation(name="", rule=Rule.EXACT, actual="", expected=""), wanted, got)
            return found and replace(found, key=key, rule="")
    return None


def _read_block(block: str, named: set[int]) -> Mismatch:
    yaml, *tail = _HEX_HEADING.split(block)
    expected_text, actual_text = _sides(yaml)
    format = Format(_field(actual_text, "Format") or _field(expected_text, "Format"))
    exact = _from_hex(format, tail) if len(tail) == 4 else None
    data = exact or [_encoded(format, side.partition("Data:")[2]) for side in (expected_text, actual_text)]
    expected, actual = (Buffer(name=_field(actual_text, "Name"), format=format, data=side) for side in data)
    rule = _RULES.get(_field(yaml, "Comparison Rule"), Rule.EXACT)
    result = Expectation(
        name=block.partition("\n")[0].strip(),
        rule=rule if format in values.FRACTION_BITS else Rule.EXACT,
        actual="",
        expected="",
        ulps=int(_field(yaml, "\nULP")[:9] or 0),
        epsilon=float(_field(yaml, "\nEpsilon") or 0),
    )
    # The text gives neither the rule's denormal mode nor its zero tolerance, but may name the elements that broke it.
    found = compare(result, expected, actual) or compare(replace(result, denorm_mode="Preserve"), expected, actual)
    if found is None:  # The difference is below the six digits that were printed.
        wanted, got = b"".join(expected.data), b"".join(actual.data)
        return Mismatch(
            result=result.name, buffer=actual.name, rule=rule.value, tolerance=result.epsilon or result.ulps,
            format=format.value, expected=wanted, actual=got, length=len(got) // format.size,
        )  # fmt: skip
    kept = tuple(element for element in found.elements if element.index in named)
    if kept and result.rule is not Rule.EXACT and len(actual.data) == 1:
        return replace(found, elements=kept, differing=found.differing - len(found.elements) + len(kept))
    return found


def _sides(yaml: str) -> tuple[str, str]:
    """The YAML of the expected and the actual buffer. People also merge the two by hand, as a diff."""
    expected, got, actual = yaml.partition("Got:")
    if not got and re.search(r"(?m)^\+ *Data:", yaml):
        expected, actual = re.sub(r"(?m)^\+.*", "", yaml), re.sub(r"(?m)^-.*", "", yaml)
    return re.sub(r"\n[-+] ", "\n", expected), re.sub(r"\n[-+] ", "\n", actual)


def _field(yaml: str, key: str) -> str:
    start = yaml.find(f"{key}:")
    return yaml[start + len(key) + 1 : start + 300].partition("\n")[0].strip(" '\"") if start >= 0 else ""


def _lists(text: str) -> list[list[str]]:
    """The elements of the list that the text starts with, or of each list of an array."""
    found = _LISTS.match(text)
    if not found:
        raise ValueError("no whole list")
    return [part.partition("[")[2].replace(",", " ").split() for part in found[0].split("]")[:-1]]


def _encoded(format: Format, text: str) -> tuple[bytes, ...]:
    return tuple(b"".join(map(values.encoder(format), elements)) for elements in _lists(text))


def _from_hex(format: Format, tail: list[str]) -> list[tuple[bytes, ...]] | None:
    """Read the buffers' exact bits from the hex dump, since the YAML rounds floats to six digits."""
    is_old, sides = tail[0], tail[1::2]
    with suppress(ValueError, struct.error):
        if not is_old:
            return [tuple(_packed(format, elements) for elements in _lists(side)) for side in sides]
        # Under the `64bit` heading a float is a hex float if its rule has a tolerance. If not, it is the decimal
        # number with `0x` in front, and no better than the YAML.
        if format is not Format.FLOAT16 and format in values.FRACTION_BITS and re.search(r"p[-+]\d", "".join(sides)):
            return [_encoded(format, side) for side in sides]
    return None


def _packed(format: Format, elements: list[str]) -> bytes:
    return values.from_bit_patterns(format, [int(element, 16) for element in elements])
