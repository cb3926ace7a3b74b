"""POSIX extended regular expressions, in the dialect of LLVM's library, parsed into the matcher's nodes.

    regex  = branch ("|" branch)*
    branch = (atom [ "*" | "+" | "?" | "{" n ["," [m]] "}" ])+
    atom   = "(" [regex] ")" | "[" bracket "]" | "." | "^" | "$" | "\\" any | any

A backslash only makes the next character ordinary: `\\d` is the letter d. `.` and `[^...]` stop at a line's end.
"""

import re
import string
from functools import lru_cache

from msgspec import Struct

from shadertrial.errors import UnsupportedError
from shadertrial.suite.filecheck.matcher import Anchor, Choice, Node, Repeat, Run, joined
from shadertrial.suite.filecheck.source import fold_case

_MAX_REPEATS = 255  # RE_DUP_MAX
_MAX_NESTING = 64
_ANY = frozenset(map(chr, range(256))) - {"\n"}
_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(1, 32), 127))),
    "digit": string.digits,
    "graph": _GRAPHIC,
    "lower": string.ascii_lowercase,
    "print": _GRAPHIC + " ",
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_ANCHORS = {"^": Anchor.LINE_START, "$": Anchor.LINE_END, "[[:<:]]": Anchor.WORD_START, "[[:>:]]": Anchor.WORD_END}
_OPERATORS: dict[str, tuple[int, int | None]] = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_REPETITION = re.compile(r"[*+?]|\{([0-9]+)(,?)([0-9]*)(\}?)")
_BAD_OPERAND = "repetition-operator operand invalid"


class Regex(Struct, frozen=True):
    nodes: tuple[Node, ...]
    groups: int
    spans_lines: bool
    """Whether a match can contain a line's end."""


class RegexError(Exception):
    """The text is not a regular expression. The message is that of `regerror`."""


@lru_cache(maxsize=4096)
def parse_regex(text: str, ignore_case: bool) -> Regex:
    """With `ignore_case` the nodes are for matching against a text that `fold_case` made."""
    parser = _Parser(text, ignore_case)
    nodes = parser.regex(depth=0)
    return Regex(nodes, parser.groups, parser.spans_lines)


class _Parser:
    def __init__(self, text: str, ignore_case: bool) -> None:
        self.text, self.ignore_case = text, ignore_case
        self.position = self.groups = 0
        self.spans_lines = False

    def take(self, expected: str) -> bool:
        found = self.text.startswith(expected, self.position)
        self.position += len(expected) if found else 0
        return found

    def next(self, otherwise: str) -> str:
        if self.position == len(self.text):
            raise RegexError(otherwise)
        self.position += 1
        return self.text[self.position - 1]

    def regex(self, depth: int) -> tuple[Node, ...]:
        if depth > _MAX_NESTING:
            raise UnsupportedError(f"FileCheck: a regex nests more than {_MAX_NESTING} groups")
        branches = [self.branch(depth)]
        while self.take("|"):
            branches.append(self.branch(depth))
        return branches[0] if len(branches) == 1 else (Choice(tuple(branches)),)

    def branch(self, depth: int) -> tuple[Node, ...]:
        start = self.position
        nodes: list[Node] = []
        while self.position < len(self.text) and self.text[self.position] not in ("|)" if depth else "|"):
            nodes += self.repeated(self.atom(depth))
        if self.position == start:
            raise RegexError("empty (sub)expression")
        return joined(nodes)

    def atom(self, depth: int) -> tuple[Node, ...]:
        if _REPETITION.match(self.text, self.position):
            raise RegexError(_BAD_OPERAND)
        for spelling, anchor in _ANCHORS.items():
            if self.take(spelling):
                if spelling == "^" and _REPETITION.match(self.text, self.position):
                    raise RegexError(_BAD_OPERAND)
                return (anchor,)
        match character := self.next("empty (sub)expression"):
            case "(":
                return self.group(depth)
            case ")":
                raise RegexError("parentheses not balanced")
            case ".":
                return (Run(_ANY, 1, 1),)
            case "[":
                return (Run(self.bracket(), 1, 1),)
            case "\\":
                character = self.next("trailing backslash (\\)")
                if character in "123456789" or (character == "g" and self.take("{")):
                    raise UnsupportedError("FileCheck: a back-reference inside a regex; use [[NAME:...]] and [[NAME]]")
        return (fold_case(character) if self.ignore_case else character,)

    def group(self, depth: int) -> tuple[Node, ...]:
        self.groups += 1
        if self.take(")"):
            return ()
        nodes = self.regex(depth + 1) if self.position < len(self.text) else ()
        if not self.take(")"):
            raise RegexError("parentheses not balanced")
        return nodes

    def repeated(self, atom: tuple[Node, ...]) -> tuple[Node, ...]:
        found = _REPETITION.match(self.text, self.position)
        if not found:
            return atom
        self.position = found.end()
        least, most = _OPERATORS.get(found[0]) or self.bounds(*found.groups())
        match atom:
            case [str(character)] if len(character) == 1:
                return (Run(frozenset(character), least, most),)
            case [Run(characters, 1, 1)]:
                return (Run(characters, least, most),)
        return (Repeat(atom, least, most),)

    def bounds(self, low: str, comma: str, high: str, brace: str) -> tuple[int, int | None]:
        if not brace and "}" not in self.text[self.position :]:
            raise RegexError("braces not balanced")
        least = int(low[:9])
        most = int(high[:9]) if high else None if comma else least
        if not brace or not least <= (least if most is None else most) <= _MAX_REPEATS:
            raise RegexError("invalid repetition count(s)")
        return least, most

    def bracket(self) -> frozenset[str]:
        negated = self.take("^")
        members = {"]"} if self.take("]") else {"-"} if self.take("-") else set()
        while not self.take("]"):
            if self.take("-]"):
                members.add("-")
                break
            members.update(self.bracket_term())
        if self.ignore_case:
            members.update([member.swapcase() for member in members if member.isascii()])
        self.spans_lines |= "\n" in members and not negated
        return _ANY - members if negated else frozenset(members)

    def bracket_term(self) -> str:
        if self.take("[:"):
            name = self.until(":]")
            if name not in _CLASSES:
                raise RegexError("invalid character class")
            return _CLASSES[name]
        if self.take("[="):
            return self.collating_element("=]")
        if self.take("-"):
            raise RegexError("invalid character range")
        first = last = self.bracket_character()
        if not self.text.startswith("-]", self.position) and self.take("-"):
            last = self.bracket_character()
        if first > last:
            raise RegexError("invalid character range")
        return "".join(map(chr, range(ord(first), ord(last) + 1)))

    def bracket_character(self) -> str:
        return self.collating_element(".]") if self.take("[.") else self.next("brackets ([ ]) not balanced")

    def collating_element(self, closing: str) -> str:
        name = self.until(closing)
        if len(name) != 1:
            raise UnsupportedError(f"FileCheck: the named collating element '{name}' in a regex")
        return name

    def until(self, closing: str) -> str:
        start, end = self.position, self.text.find(closing, self.position)
        if end < 0:
            raise RegexError("brackets ([ ]) not balanced")
        self.position = end + len(closing)
        return self.text[start:end]
