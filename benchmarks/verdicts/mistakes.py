"""Mistakes in a test file. Each edits the text of a sound test, so any failure that follows is the test's."""

import re
from collections.abc import Callable
from random import Random

from msgspec import Struct

Edit = Callable[[str, Random], str]
"""Gives the text unchanged if the mistake cannot be made in it."""

_NUMBER = r"(?<![\w.])-?(?:0x[0-9a-fA-F]+|\d+\.?\d*)(?![\w.])"
_SOURCE = r"(?ms)^(?:#|//)--- \S+\.hlsl$(.*?)(?=^(?:#|//)--- |\Z)"


class Mistake(Struct, frozen=True):
    name: str
    edit: Edit
    weight: float = 1
    may_be_refused: bool = False
    """Whether it can stop the test from compiling. For the others, that is an accident of the edit."""


def _replace_one(text: str, chance: Random, region: str, pattern: str, change: Callable[[re.Match], str]) -> str:
    """Change one match of the pattern, within the first group of any match of `region`."""
    spans = [each.span(1) for each in re.finditer(region, text)]
    if not (matches := [each for span in spans for each in re.compile(pattern).finditer(text, *span)]):
        return text
    match = chance.choice(matches)
    return text[: match.start()] + change(match) + text[match.end() :]


def _substitute(region: str, pattern: str, replacement: str) -> Edit:
    return lambda text, chance: _replace_one(text, chance, region, pattern, lambda match: match.expand(replacement))


def _exchange(region: str, words: dict[str, str]) -> Edit:
    pattern = "|".join(map(re.escape, words))
    return lambda text, chance: _replace_one(text, chance, region, pattern, lambda match: words[match[0]])


def _mistype(text: str, chance: Random, region: str) -> str:
    def change(number: re.Match) -> str:
        place = chance.choice([at for at, character in enumerate(number[0]) if character.isalnum()][-3:])
        digit = "x" if number[0][place] == "x" else chance.choice("123456789")
        return number[0][:place] + digit + number[0][place + 1 :]

    return _replace_one(text, chance, region, _NUMBER, change)


def _names(key: str, text: str) -> str:
    """A pattern for the buffers that the result rules name with this key."""
    return "|".join(re.findall(rf"\b{key}:\s*(\w+)", text)) or "(?!)"


def _entry(names: str, rest: str) -> str:
    """A pattern for something in the YAML of the buffers with these names."""
    return rf"(?s)Name:\s*(?:{names})\s(?:(?!Name:).)*?{rest}"


def _expected_value(text: str, chance: Random) -> str:
    return _mistype(text, chance, _entry(_names("Expected", text), r"Data:\s*\[([^\]]*)"))


def _input_value(text: str, chance: Random) -> str:
    return _mistype(text, chance, _entry(rf"(?!(?:{_names('Expected', text)})\s)\w+", r"Data:\s*\[([^\]:]*)\]"))


def _check_line(text: str, chance: Random) -> str:
    return _mistype(text, chance, r"CHECK(?:-NEXT)?:\s*Data:\s*\[([^\]\n]*)")


def _literal(text: str, chance: Random) -> str:
    return _mistype(text, chance, r"(?m)^ +[\w.\[\] ]+ [-+^|]?= ([^;\n]*);")


def _small_output(text: str, chance: Random) -> str:
    """Its size is given in elements, where bytes are meant."""
    region = _entry(_names("Actual", text), r"FillSize:\s*(\d+)")
    return _replace_one(text, chance, region, r"\d+", lambda size: str(max(int(size[0]) // 16 * 4, 4)))


def _output_format(text: str, chance: Random) -> str:
    region = _entry(_names("Actual", text), r"Format:\s*(\w+)")
    return _exchange(region, {"Float32": "Int32", "UInt32": "Float32", "Int32": "Float32"})(text, chance)


def _swapped_bindings(text: str, chance: Random) -> str:
    """For one API or for both."""
    for key in chance.sample([r"\bBinding", "Register"], chance.choice([1, 2])):
        numbers = sorted(set(re.findall(rf"{key}:\s*(\d+)", text)))
        if len(numbers) > 1:
            one, other = chance.sample(numbers, 2)
            swapped = {one: other, other: one}
            text = re.sub(rf"({key}:\s*)(\d+)", lambda match, to=swapped: match[1] + to.get(match[2], match[2]), text)
    return text


def _too_few_groups(text: str, chance: Random) -> str:
    region = r"DispatchGroupCount:\s*\[([^\]]*)"
    return _replace_one(text, chance, region, r"\d+", lambda count: str(max(int(count[0]) // 2, 1)))


_OPERATORS = {" + ": " - ", " - ": " + ", " * ": " + ", " & ": " | ", " ^ ": " & ", " < ": " > ", " == ": " != "}

MISTAKES = (
    Mistake("a typo in an expected value", _expected_value),
    Mistake("a typo in an input", _input_value, 0.5),
    Mistake("a typo in a CHECK line", _check_line, 4),
    Mistake("a wrong literal", _literal, 0.5),
    Mistake("a wrong operator", _exchange(_SOURCE, _OPERATORS | {"min(": "max(", "max(": "min("}), 0.5),
    Mistake("a small output buffer", _small_output, 0.5),
    Mistake("a wrong Format", _output_format, 0.5),
    Mistake("a wrong input Format", _exchange(r"(?s)Name:\s*In\w*\s+(Format:\s*\w+)", {" Int32": " Float32"})),
    Mistake("a wrong Stride", _exchange(r"(Stride: *\d+\n)", {" 4\n": " 8\n", " 8\n": " 4\n", " 16\n": " 4\n"}), 0.5),
    Mistake("wrong Channels", _exchange(r"(Channels: *\d)", {"4": "2", "2": "1", "1": "2"})),
    Mistake("a wrong register", _exchange(_SOURCE, {"(t0": "(t1", "(t1": "(t0", "(u1": "(u2", "(u2": "(u1"}), 0.5),
    Mistake("a wrong numthreads", _substitute(_SOURCE, r"numthreads\((?:[2-9]|\d\d+),", "numthreads(1,"), 0.5),
    Mistake("swapped bindings", _swapped_bindings, 0.7),
    Mistake("implicit bindings", _substitute(_SOURCE, r"\s*:\s*register\([^)]*\)", "")),
    Mistake("too few groups", _too_few_groups, 2),
    Mistake("no -enable-16bit-types", _substitute(r"(RUN:.*)", r" -enable-16bit-types", ""), may_be_refused=True),
    Mistake("no -fvk-use-dx-layout", _substitute(r"(RUN:.*)", r"-fvk-use-(?:dx|scalar)-layout", "-O3"), 4),
    Mistake("row against column major", _substitute(r"(RUN:.*)", r" -T ", " -Zpr -T "), 3),
    Mistake("no row_major", _substitute(_SOURCE, r"\brow_major ", ""), 4),
    Mistake("a missing barrier", _substitute(_SOURCE, r"\w+BarrierWithGroupSync\(\);", ";"), 6),
    Mistake("an unset variable", _substitute(_SOURCE, r"(?m)^( +(?:u?int|float)[234]? \w+) = [^;\n]*;", r"\1;"), 0.5),
)
