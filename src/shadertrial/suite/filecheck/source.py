"""The texts that FileCheck reads, and messages that point into them.

FileCheck works on bytes. Every text in this package has one character for each byte, which is what Latin-1 gives.
"""

import re

from msgspec import Struct

from shadertrial.errors import Error

_BLANKS = re.compile("  +")


class Source(Struct, frozen=True):
    name: str
    text: str

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def start_of_line(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def end_of_line(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def message(self, severity: str, text: str, position: int, end: int = 0) -> str:
        """A message in the form of LLVM's tools: the place, then the line, with the span marked below it."""
        first, last = self.start_of_line(position), self.end_of_line(position)
        line = self.text[first:last]
        indent = len(line[: position - first].expandtabs())
        return (
            f"{self.name}:{self.line_of(position)}:{position - first + 1}: {severity}: {text}\n"
            f"{line.expandtabs()}\n{' ' * indent}^{'~' * (min(end, last) - position - 1)}\n"
        )


class CheckSyntaxError(Error):
    """The check file or the command line is malformed, so nothing was checked."""

    def __init__(self, cause: str, position: int | None = None) -> None:
        super().__init__(cause, position)
        self.cause, self.position = cause, position

    def __str__(self) -> str:
        return self.cause

    def render(self, source: Source) -> str:
        if self.position is None:
            return f"error: {self.cause}\n"
        return source.message("error", self.cause, self.position)


def as_bytes(text: str) -> str:
    """The text with one character for each byte of its UTF-8."""
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("latin-1")


def canonical(text: str, strict_whitespace: bool) -> str:
    """The text with LF line ends and, unless whitespace is strict, one space for each run of blanks."""
    text = text.replace("\r\n", "\n")
    return text if strict_whitespace else _BLANKS.sub(" ", text.replace("\t", " "))


def fold_case(text: str) -> str:
    """Fold the case of ASCII letters only, as FileCheck does."""
    return text.encode("latin-1").lower().decode("latin-1")
