"""The XFAIL lines of a test file, changed in place. Every other byte stays as it is."""

import re
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import PurePath

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.expectations.formulas import OR, operand_spans
from shadertrial.suite.directives import parse_directives, read_directives
from shadertrial.suite.rewrite import SavedText
from shadertrial.suite.testfile import TestFile

NO_LINK = "TODO: add the link"

_KEYWORD = "XFAIL:"
_ADDRESS = re.compile(r"https?://[\w./?=&#%:+~-]*[\w/]", re.ASCII)
_MARKERS = {".hlsl": "//", ".hlsli": "//", ".ll": ";"}
_COMMENT = re.compile(r"[ \t]*(?:#+|//+|;+)[ \t]*")
_LINK_COMMENT = re.compile(rf"{_COMMENT.pattern}(?:(?:Bug|BUG|Unimplemented)\b|https?://|.*https?://\S+/issues/\d)")
# How a comment starts that is about the test or the file, and so outlives any XFAIL.
_DESCRIPTION = re.compile(
    rf"{_COMMENT.pattern}(?:(?:Th(?:is|e) (?:test|file) )?(?:tests?|checks?|verif(?:y|ies)|ensures?|exercises?|covers?)"
    r" (?!fail|crash|is |hang)|Make sure|Copyright|SPDX|Part of)",
    re.IGNORECASE,
)
# A check that depends on where the shader's lines are: on debug information, or on the place of a diagnostic.
_LINE_NUMBER = re.compile(r"OpLine|-fspv-debug|[-/]Zi\b|:\d+:(?:\d|\{\{)|@LINE|expected-\w+ ?@")
# A directive of lit or FileCheck, or split-file's marker.
_NOT_PROSE = re.compile(r"\b(?!BUG:|TODO:|NOTE:|FIXME:)[A-Z][A-Z0-9_-]+:|END\.|^(?:#|//)--- ")


class Clause(Struct, frozen=True):
    """One alternative of an XFAIL directive: commas and `||` outside brackets part a line into several."""

    expression: str
    line: int
    span: tuple[int, int] | None
    """The columns where it starts and ends. None in a directive of several lines, which is never edited."""


class Addition(Struct, frozen=True):
    comment: str
    expression: str


class XfailLines:
    def __init__(self, test: TestFile) -> None:
        self.test = test
        self.directives = read_directives(test)
        self.data = test.path.read_bytes()
        self._saved = SavedText(self.data, test.path)
        self._lines = self._saved.lines
        self.clauses = self._find_clauses()

    def edit(
        self, changes: Mapping[Clause, str | None], additions: Sequence[Addition], comments: Mapping[int, str]
    ) -> bytes:
        """The file with each changed clause replaced, or removed for None, and with the new lines.

        `comments` has a link comment to put above some XFAIL lines, by line number.
        """
        lines = list(self._lines)
        for number in {clause.line for clause in changes}:
            lines[number - 1] = self._rewritten(number, changes)
        for index in range(len(lines)):
            if not lines[index] and _KEYWORD in self._lines[index]:
                self._tidy(lines, index)
        if self._counts_lines():
            self._keep_line_numbers(lines)
        for number, comment in comments.items():
            self._link(lines, number - 1, comment)
        if additions:
            self._insert(lines, additions)
        text = "".join(lines)
        self._check(text, additions, [*comments.values(), *(each.comment for each in additions)])
        return self._saved.encode(text)

    def links(self, line: int) -> tuple[str, ...]:
        """The addresses in the comment that explains the XFAIL at this line. Consecutive XFAIL lines share one."""
        index = line - 1
        while index and _KEYWORD in self._lines[index - 1]:
            index -= 1
        comment = "".join(self._lines[each] for each in (*self._paragraph_above(self._lines, index), line - 1))
        return tuple(_ADDRESS.findall(comment))

    def _find_clauses(self) -> list[Clause]:
        clauses = []
        continued = {each.line for each in self.directives.xfails if self._lines[each.line - 1].rstrip().endswith("\\")}
        searched: dict[int, int] = {}
        for xfail in self.directives.xfails:
            text = self._lines[xfail.line - 1]
            start = text.find(xfail.expression, searched.get(xfail.line) or text.index(_KEYWORD) + len(_KEYWORD))
            if start < 0 or not continued.isdisjoint((xfail.line, xfail.line - 1)):
                clauses.append(Clause(xfail.expression, xfail.line, None))
                continue
            searched[xfail.line] = start + len(xfail.expression)
            for first, last in operand_spans(OR, xfail.expression):
                clauses.append(Clause(xfail.expression[first:last], xfail.line, (start + first, start + last)))
        return clauses

    def _rewritten(self, number: int, changes: Mapping[Clause, str | None]) -> str:
        """The line, or nothing if none of its clauses is left."""
        text = self._lines[number - 1]
        spans = [(clause, clause.span) for clause in self.clauses if clause.line == number and clause.span]
        kept, end = "", spans[0][1][0]
        for clause, (start, stop) in spans:
            separator, end = text[end:start], stop
            if (expression := changes.get(clause, clause.expression)) is not None:
                # `*` must stand alone between commas.
                separator = ", " if kept.endswith("*") and "||" in separator else separator
                kept += separator + expression if kept else expression
        if kept:
            return text[: spans[0][1][0]] + kept + text[end:]
        before = text[: text.index(_KEYWORD)]
        if not before.strip() or _COMMENT.fullmatch(before) or _LINK_COMMENT.match(before):
            return ""
        return before + text[end:]

    def _insert(self, lines: list[str], additions: Sequence[Addition]) -> None:
        """Joins the new paragraphs to a neighbouring entry of `lines`, so that the others keep their places."""
        first_run = self.directives.script[0].line - 1
        newline = "\r\n" if self._lines[max(first_run - 1, 0)].endswith("\r\n") else "\n"
        prefix = self._prefix(first_run)
        paragraphs = [
            f"{prefix}{new.comment}{newline}{prefix}{_KEYWORD} {new.expression}{newline}" for new in additions
        ]
        below = "".join(newline + paragraph for paragraph in paragraphs)
        last = self.clauses[-1] if self.clauses else None

        if self._is_its_own_source():
            self._append(lines, len(lines) - 1, below, newline)
        elif last and last.span and lines[last.line - 1]:
            self._append(lines, last.line - 1, below, newline)
        else:
            while first_run and self._is_prose(first_run - 1) and lines[first_run - 1]:
                first_run -= 1
            lines[first_run] = "".join(paragraph + newline for paragraph in paragraphs) + lines[first_run]

    def _prefix(self, index: int) -> str:
        """What starts a comment in the style of this line."""
        marker = _COMMENT.match(self._lines[index])
        return f"{marker[0].rstrip() if marker else comment_marker(self.test.name)} "

    def _link(self, lines: list[str], index: int, comment: str) -> None:
        """Put a link comment just above an XFAIL line. Other links stay, since they may be for its other clauses."""
        above = self._paragraph_above(lines, index)
        if any(comment.split()[-1] in lines[each].split() for each in (*above, index)):
            return
        prefix = self._prefix(index)
        newline = "\r\n" if self._lines[max(index - 1, 0)].endswith("\r\n") else "\n"
        if above and NO_LINK in lines[above[-1]]:
            lines[above[-1]] = prefix + comment + newline
        elif self._is_its_own_source() and any(line.strip() and not self._is_comment(line) for line in lines[index:]):
            lines[index] = lines[index].replace(_KEYWORD, f"{comment} {_KEYWORD}", 1)  # The code keeps its numbers.
        else:
            lines[index] = prefix + comment + newline + lines[index]

    def _counts_lines(self) -> bool:
        return self._is_its_own_source() and any(map(_LINE_NUMBER.search, self._lines))

    def _keep_line_numbers(self, lines: list[str]) -> None:
        """Each line that was removed above some code leaves an empty one."""
        last = max(
            (index for index, line in enumerate(lines) if line.strip() and not self._is_comment(line)), default=0
        )
        for index in range(last):
            lines[index] = lines[index] or ("\r\n" if self._lines[index].endswith("\r\n") else "\n")

    def _is_comment(self, line: str) -> bool:
        return line.lstrip().startswith(comment_marker(self.test.name))

    def _is_its_own_source(self) -> bool:
        """Whether the test file is itself compiled. Its checks may then count lines, so new lines must go last."""
        splits = any("split-file" in line.text for line in self.directives.script)
        return not splits and self.test.path.suffix == ".hlsl" and not any("END." in line for line in self._lines)

    @staticmethod
    def _append(lines: list[str], index: int, text: str, newline: str) -> None:
        lines[index] += text if lines[index].endswith("\n") or not lines[index] else newline + text

    def _tidy(self, lines: list[str], index: int) -> None:
        """A removed line takes with it the explanation just above it, unless the next line shares it, and one blank."""
        below = next((line for line in lines[index:] if line), "")
        if re.match(rf"{_COMMENT.pattern}(?:{_KEYWORD}|UNSUPPORTED:)", below):
            return
        explanation = self._paragraph_above(lines, index)
        if explanation and _DESCRIPTION.match(self._lines[explanation[0]]):
            explanation = list(dropwhile(lambda each: not _LINK_COMMENT.match(self._lines[each]), explanation[1:]))
        for each in explanation:
            lines[each] = ""
        above = next((each for each in reversed(range(index)) if lines[each]), -1)
        if above >= 0 and not lines[above].strip() and not below.strip():
            lines[above] = ""

    def _paragraph_above(self, lines: list[str], index: int) -> list[int]:
        """The comment lines that lead up to this one, in order. They have its marker: `#define` is no comment."""
        marker = self._prefix(index).strip()[0]
        paragraph = []
        for each in reversed(range(index)):
            line = self._lines[each].strip()
            if _KEYWORD in line and not lines[each]:
                continue
            if not (self._is_prose(each) and line.startswith(marker)) or _COMMENT.fullmatch(line):
                break
            paragraph.append(each)
        return paragraph[::-1]

    def _is_prose(self, index: int) -> bool:
        return bool(_COMMENT.match(self._lines[index])) and not _NOT_PROSE.search(self._lines[index])

    def _check(self, text: str, additions: Sequence[Addition], comments: Sequence[str]) -> None:
        """Refuse an edit that changes other directives. lit finds a keyword anywhere in a line, even in a link."""
        old, new = self.directives, parse_directives(text, self.test.path)
        meanings = [
            ([line.text for line in each.script], [c.expression for c in (*each.requires, *each.unsupported)])
            for each in (old, new)
        ]
        expected = {xfail.expression for xfail in new.xfails}
        lost = any(each.expression not in expected for each in additions)
        spoilt = any(_KEYWORD in comment or _NOT_PROSE.search(comment) for comment in comments)
        if lost or spoilt or meanings[0] != meanings[1]:
            raise InputError(
                "the XFAIL edit would change the meaning of other directives; make it by hand", self.test.path
            )


def comment_marker(test: str) -> str:
    """What starts a comment in a test of this name. In a shader, `#` would start a preprocessor directive."""
    return _MARKERS.get(PurePath(test).suffix, "#")
