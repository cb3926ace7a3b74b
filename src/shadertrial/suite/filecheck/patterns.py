"""The text after a directive's colon: literal text, `{{regex}}`, `[[NAME:regex]]`, `[[NAME]]` and `[[#numeric]]`."""

import re
from typing import TypeAlias

from msgspec import Struct

from shadertrial.suite.filecheck import numeric
from shadertrial.suite.filecheck.matcher import Again, Anchor, Mark, Node
from shadertrial.suite.filecheck.options import Options
from shadertrial.suite.filecheck.posix import RegexError, parse_regex
from shadertrial.suite.filecheck.source import CheckSyntaxError, fold_case

# In `[[[`, the first bracket is ordinary.
_OPENING = re.compile(r"\{\{|\[\[(?!\[)")
_BRACKET = re.compile(r"\\.|[][]")
_LINE_OFFSET = re.compile(r"@LINE(?:[+-][0-9]+)?")
_MARK = Mark()
_LAST_GROUP = 9


class Use(Struct, frozen=True):
    """A variable or an expression, to be replaced by its value at the time of matching."""

    spelling: str
    position: int
    block: numeric.Block | None = None
    """The numeric expression to evaluate, or None for a string variable."""


class Capture(Struct, frozen=True):
    name: str
    format: numeric.Format | None
    """The format of the captured number, or None for a string variable."""


Piece: TypeAlias = Node | Use


class Pattern(Struct, frozen=True):
    pieces: tuple[Piece, ...]
    example: str
    """What the input is compared with to guess at the intended match."""
    captures: tuple[Capture, ...] = ()
    """The variables that the pattern defines. Capture N lies between marks 2N + 1 and 2N + 2."""
    uses: tuple[Use, ...] = ()
    spans_lines: bool = False


EMPTY_LINE = Pattern(("\n", Anchor.LINE_END), "(\n$)", spans_lines=True)


class Names(Struct):
    """The variables that the patterns so far mention. A name is a string's or a number's, never both."""

    strings: set[str] = set()
    numbers: dict[str, numeric.Declaration] = {}

    def define_string(self, name: str, position: int) -> None:
        if name in self.numbers:
            raise CheckSyntaxError(f"numeric variable with name '{name}' already exists", position)
        self.strings.add(name)

    def parse_block(self, text: str, position: int, line: int | None) -> numeric.Block:
        block = numeric.parse_block(text, position, line, self.numbers)
        if block.defines in self.strings:
            raise CheckSyntaxError(f"string variable with name '{block.defines}' already exists", position)
        return block


def literal_pattern(text: str, options: Options) -> Pattern:
    return Pattern((fold_case(text) if options.ignore_case else text,), text)


def parse_pattern(text: str, position: int, line: int | None, whole: bool, names: Names, options: Options) -> Pattern:
    """Parse what stands at `position` of the check file. With `whole`, it has to match a whole line."""
    if not whole and "{{" not in text and "[[" not in text:
        return literal_pattern(text, options)
    builder = _Builder(line, names, options.ignore_case)
    margin = "" if options.strict_whitespace else " *"
    if whole:
        builder.regex(f"^{margin}", position)
    done = 0
    while opening := _OPENING.search(text, done):
        builder.literal(text[done : opening.start()])
        start = opening.end()
        if opening[0] == "{{":
            end = text.find("}}", start)
            if end < 0:
                raise CheckSyntaxError("found start of regex string with no end '}}'", position + opening.start())
            builder.regex(text[start:end], position + start, grouped="|" in text[start:])
        else:
            end = _end_of_substitution(text, start, position)
            builder.substitution(text[start:end], position + start)
        done = end + 2
    builder.literal(text[done:])
    if whole:
        builder.regex(f"{margin}$", position)
    return builder.finish()


def _end_of_substitution(text: str, start: int, position: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        if not depth and text.startswith("]]", bracket.start()):
            return bracket.start()
        depth += {"[": 1, "]": -1}.get(bracket[0], 0)
        if depth < 0:
            raise CheckSyntaxError('missing closing "]" for regex variable', position + bracket.start())
    raise CheckSyntaxError("Invalid substitution block, no ]] found", position + start - 2)


class _Builder:
    def __init__(self, line: int | None, names: Names, ignore_case: bool) -> None:
        self.line, self.names, self.ignore_case = line, names, ignore_case
        self.pieces: list[Piece] = []
        self.captures: list[Capture] = []
        self.uses: list[Use] = []
        self.example = ""
        self.spans_lines = False
        self.groups = 0
        # For each string variable that this pattern defines: its first mark, and its group's number in LLVM's regex.
        self.defined: dict[str, tuple[int, int]] = {}

    def finish(self) -> Pattern:
        return Pattern(tuple(self.pieces), self.example, tuple(self.captures), tuple(self.uses), self.spans_lines)

    def literal(self, text: str) -> None:
        if text:
            self.pieces.append(fold_case(text) if self.ignore_case else text)
            self.example += escape(text)

    def regex(self, text: str, position: int, grouped: bool = False) -> None:
        try:
            regex = parse_regex(text, self.ignore_case)
        except RegexError as error:
            raise CheckSyntaxError(f"invalid regex: {error}", position) from None
        self.pieces += regex.nodes
        self.example += f"({text})" if grouped else text
        self.groups += regex.groups + grouped
        self.spans_lines |= regex.spans_lines

    def use(self, use: Use) -> None:
        self.pieces.append(use)
        self.uses.append(use)

    def substitution(self, text: str, position: int) -> None:
        if text.startswith("#"):
            self.number(text[1:], position + 1)
            return
        if _LINE_OFFSET.fullmatch(text):
            value = "@LINE" if self.line is None else self.line + int(text[5:] or 0)
            self.use(Use(text, position, numeric.Block(numeric.Format(), None, value)))
            return
        name, colon, regex = text.partition(":")
        if not numeric.NAME.fullmatch(name) or name.startswith("@"):
            raise CheckSyntaxError(f"invalid name in string variable {'definition' if colon else 'use'}", position)
        if colon:
            self.define(name, regex, position)
        elif name in self.defined:
            mark, group = self.defined[name]
            if group > _LAST_GROUP:
                raise CheckSyntaxError(f"Can't back-reference more than {_LAST_GROUP} variables", position)
            self.pieces.append(Again(mark))
            self.example += f"\\{group}"
        else:
            self.use(Use(name, position))

    def define(self, name: str, regex: str, position: int) -> None:
        self.names.define_string(name, position)
        self.defined[name] = (2 * len(self.captures) + 1, self.groups + 1)
        self.captures.append(Capture(name, None))
        self.pieces.append(_MARK)
        if regex:
            self.regex(regex, position + len(name) + 1, grouped=True)
        self.pieces.append(_MARK)

    def number(self, text: str, position: int) -> None:
        block = self.names.parse_block(text, position, self.line)
        if block.defines:
            self.captures.append(Capture(block.defines, block.format))
            self.pieces.append(_MARK)
        if block.expression is None:
            self.regex(block.format.regex(), position, grouped=bool(block.defines))
        else:
            self.use(Use(text, position, block))
        if block.defines:
            self.pieces.append(_MARK)


_ESCAPES = {ord(character): f"\\{character}" for character in "()^$|*+?.[]\\{}"}


def escape(text: str) -> str:
    """The regex for just this text."""
    return text.translate(_ESCAPES)
