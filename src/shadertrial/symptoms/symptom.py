"""What one step's output says about its failure."""

from msgspec import Struct

from shadertrial.records import Kind, Mismatch


class Symptom(Struct, frozen=True):
    kind: Kind
    message: str
    signature: str
    module: str = ""
    mismatches: tuple[Mismatch, ...] = ()


MAX_LINE = 1000


def line_at(text: str, position: int) -> str:
    """The line around a position, with single spaces."""
    start = text.rfind("\n", 0, position) + 1
    end = text.find("\n", position, start + MAX_LINE)
    return " ".join(text[start : start + MAX_LINE if end < 0 else end].split())


def line_with(text: str, *markers: str) -> str:
    """Take the first marker that occurs in the text, and return the first line that has it."""
    for marker in markers:
        if (position := text.find(marker)) >= 0:
            return line_at(text, position)
    return ""
