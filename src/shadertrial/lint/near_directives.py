"""Lines that lit takes for comments, and that were surely meant as directives."""

import re
from collections.abc import Iterator

from msgspec import Struct

# A comment that is a directive but for its colon or its last letter.
_NEAR_DIRECTIVE = re.compile(
    r"^[ \t]*(?:#+|//+|;+)?[ \t]*(?P<written>(?P<word>REQUIRES?|UNSUPPORTED|XFAILS?)(?:[ \t]*:|(?=[ \t])))"
    r"[ \t]*(?P<expression>[\w!(][-+=.\w!&|(), \t]*)\r?$",
    re.MULTILINE,
)
_KEYWORDS = {"R": "REQUIRES:", "U": "UNSUPPORTED:", "X": "XFAIL:"}
_ADJACENT_NAMES = re.compile(r"[\w)][ \t]+[\w(!]")


class NearDirective(Struct, frozen=True):
    line: int
    written: str
    keyword: str
    expression: str


def near_directives(text: str) -> Iterator[NearDirective]:
    for found in _NEAR_DIRECTIVE.finditer(text):
        keyword = _KEYWORDS[found["word"][0]]
        if found["written"] != keyword and not _ADJACENT_NAMES.search(found["expression"]):
            line = text.count("\n", 0, found.start()) + 1
            yield NearDirective(line, found["written"], keyword, found["expression"].strip())
