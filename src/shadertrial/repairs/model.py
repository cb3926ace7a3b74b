"""A repair: a named mistake, and the edits of the test file that put it right."""

import difflib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class Mistake(StrEnum):
    """What was wrong with a test. The values are the names of lint's rules."""

    LAYOUT = "buffer-layout"
    MATRIX_ORDER = "matrix-order"
    BINDINGS = "binding"
    FORMAT = "wrong-format"
    OUTPUT_SIZE = "output-size"
    GROUP_COUNT = "group-count"
    FLAG = "compiler-flag"
    BARRIER = "missing-barrier"
    NOT_HLSL = "not-hlsl"
    INTERFACE = "wrong-interface"
    EXPECTED_VALUE = "wrong-expectation"


class Edit(Struct, frozen=True, order=True):
    """Puts `new` in place of `old`, which the test's text has at the offset `start`."""

    start: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.start + len(self.old)


class Repair(Struct, frozen=True, kw_only=True):
    mistake: Mistake
    problem: str
    """What is wrong, such as "`Out` has room for 2 values, and `Expected` has 8"."""
    action: str
    """What to do about it, such as "give `Out` `FillSize: 32`"."""
    edits: tuple[Edit, ...]
    """The first is where the mistake is."""
    documented: bool = False
    """Whether it removes a documented difference between routes, so that some of them may pass without it."""
    certain: bool = True
    """Whether passing shows it to be what the author meant. A new expected value passes whatever was meant."""

    def line(self, text: str) -> int:
        return text.count("\n", 0, self.edits[0].start) + 1

    def diff(self, text: str, name: str) -> str:
        """The edits as a unified diff of the file with this text and name."""
        before, after = (each.replace("\r\n", "\n").split("\n") for each in (text, edited(text, self.edits)))
        return "\n".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", n=1, lineterm="")) + "\n"


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text after these edits. Of two that overlap, the first in the text is made."""
    pieces, position = [], 0
    for edit in sorted(set(edits)):
        if edit.start >= position:
            pieces += [text[position : edit.start], edit.new]
            position = edit.end
    return "".join([*pieces, text[position:]])
