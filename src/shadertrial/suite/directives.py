"""The lit directives of a test: what to run, where it applies, and where it is expected to fail.

lit's own parsers give each directive its meaning. This module adds the line numbers that they drop.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os import PathLike
from typing import Any

from lit.TestRunner import IntegratedTestKeywordParser, ParserKind, SubstDirective
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.suite.bare_shader import advice_for
from shadertrial.suite.expressions import holds
from shadertrial.suite.testfile import TestFile

_KINDS = {
    "RUN:": ParserKind.COMMAND,
    "DEFINE:": ParserKind.DEFINE,
    "REDEFINE:": ParserKind.REDEFINE,
    "REQUIRES:": ParserKind.BOOLEAN_EXPR,
    "UNSUPPORTED:": ParserKind.BOOLEAN_EXPR,
    "XFAIL:": ParserKind.BOOLEAN_EXPR,
    "ALLOW_RETRIES:": ParserKind.INTEGER,
    "END.": ParserKind.TAG,
}
_SCRIPT_KEYWORDS = ("RUN:", "DEFINE:", "REDEFINE:")
_CONDITION_KEYWORDS = ("REQUIRES:", "UNSUPPORTED:", "XFAIL:")

# As in lit, a keyword counts anywhere in a line, even in the middle of a word.
_DIRECTIVE = re.compile(f"({'|'.join(map(re.escape, _KINDS))})(.*)")


class ScriptLine(Struct, frozen=True):
    """A RUN, DEFINE or REDEFINE directive, with its continuation lines joined."""

    keyword: str
    text: str
    line: int


class Condition(Struct, frozen=True):
    """One expression of a REQUIRES, UNSUPPORTED or XFAIL directive. Commas part a line into several."""

    expression: str
    line: int


class Directives(Struct, frozen=True, kw_only=True):
    script: tuple[ScriptLine, ...]
    requires: tuple[Condition, ...] = ()
    unsupported: tuple[Condition, ...] = ()
    xfails: tuple[Condition, ...] = ()
    allowed_retries: int = 0

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.requires + self.unsupported + self.xfails

    def expected_to_fail(self, features: frozenset[str]) -> bool:
        return any(holds(xfail.expression, features) for xfail in self.xfails)

    def why_unsupported(self, features: frozenset[str]) -> str:
        """The reason that the test does not run with these features, or nothing if it does."""
        if missing := [each.expression for each in self.requires if not holds(each.expression, features)]:
            return f"Missing required feature(s): {', '.join(missing)}"
        if present := [each.expression for each in self.unsupported if holds(each.expression, features)]:
            return f"Unsupported with: {', '.join(present)}"
        return ""


def read_directives(test: TestFile) -> Directives:
    return parse_directives(test.read_text(), test.path)


def parse_directives(text: str, path: str | PathLike[str]) -> Directives:
    """Read a test's lit directives. Raises `InputError` wherever lit would call the test UNRESOLVED."""
    if "\n" not in text and "\r" in text.strip():
        raise InputError("its lines end in CR alone, so lit reads them as one; save it with LF or CRLF", path, 1)
    script: list[Any] = []
    parsers: dict[str, Any] = {}
    first_lines: dict[str, list[int]] = {keyword: [] for keyword in _KINDS}
    for number, keyword, rest in _scan(text):
        if keyword not in parsers:
            parsers[keyword] = _parser(keyword, script)
        parser = parsers[keyword]
        try:
            parser.parseLine(number, rest)
        except (ValueError, IndexError, RecursionError, re.error) as error:
            cause = str(error).partition("\nin ")[0].replace("\n", ", ")
            raise InputError(f"cannot read `{keyword}{rest[:200]}`: {cause}", path, number) from None
        if keyword == "END." and parser.getValue() is True:
            break
        if keyword not in (*_SCRIPT_KEYWORDS, "END."):
            lines = first_lines[keyword]
            lines += [number] * (len(parser.getValue()) - len(lines))

    values = {keyword: parser.getValue() for keyword, parser in parsers.items()}
    requires, unsupported, xfails = (
        _conditions(keyword, values.get(keyword, []), first_lines[keyword], path) for keyword in _CONDITION_KEYWORDS
    )
    if "RUN:" not in parsers:
        raise InputError("the test has no `RUN:` line" + ("" if "--- " in text else advice_for(text)), path, 1)
    retries, *more = values.get("ALLOW_RETRIES:", [0])
    if more:
        raise InputError("the test has a second `ALLOW_RETRIES:` line", path, first_lines["ALLOW_RETRIES:"][1])
    return Directives(
        script=tuple(_script_line(directive, path) for directive in script),
        requires=requires,
        unsupported=unsupported,
        xfails=xfails,
        allowed_retries=retries,
    )


def _parser(keyword: str, script: list[Any]) -> Any:
    if keyword in _CONDITION_KEYWORDS:
        return IntegratedTestKeywordParser(keyword, ParserKind.CUSTOM, lambda _, rest, old: _add_conditions(old, rest))
    shared = script if keyword in _SCRIPT_KEYWORDS else None
    return IntegratedTestKeywordParser(keyword, _KINDS[keyword], initial_value=shared)


@lru_cache(maxsize=1 << 12)
def _add_conditions(earlier: tuple[str, ...] | None, rest: str) -> tuple[str, ...]:
    """Parse and check a directive's conditions. This is cached, since it is slow and tests share most of them."""
    parser = IntegratedTestKeywordParser("XFAIL:", ParserKind.BOOLEAN_EXPR, initial_value=list(earlier or ()))
    parser.parseLine(0, rest)
    return tuple(parser.getValue())


def _scan(text: str) -> Iterator[tuple[int, str, str]]:
    """Each directive's line number, its keyword and the rest of its line."""
    number, position = 1, 0
    for match in _DIRECTIVE.finditer(text):
        number += text.count("\n", position, match.start())
        position = match.start()
        yield number, match[1], match[2].rstrip("\r")


def _conditions(
    keyword: str, expressions: Sequence[str], lines: list[int], path: str | PathLike[str]
) -> tuple[Condition, ...]:
    conditions = tuple(map(Condition, expressions, lines))
    for condition in conditions:
        if condition.expression.endswith("\\"):
            raise InputError(f"`{keyword}` ends in `\\`, and no such line follows", path, condition.line)
        if condition.expression == "*" and keyword != "XFAIL:":
            raise InputError(f"only `XFAIL:` takes `*`; write `{keyword} true`", path, condition.line)
    return conditions


def _script_line(directive: Any, path: str | PathLike[str]) -> ScriptLine:
    line = directive.start_line_number
    if directive.needs_continuation():
        raise InputError(f"`{directive.keyword}` ends in `\\`, and no such line follows", path, line)
    if isinstance(directive, SubstDirective):
        return ScriptLine(directive.keyword, directive.body, line)
    # lit puts `%dbg(RUN: at line N)` before the command.
    return ScriptLine(directive.keyword, directive.command.partition(")")[2].strip(), line)
