"""The directives of a check file."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from shadertrial.suite.filecheck.options import Options
from shadertrial.suite.filecheck.patterns import EMPTY_LINE, Names, Pattern, literal_pattern, parse_pattern
from shadertrial.suite.filecheck.source import CheckSyntaxError, Source, as_bytes

_SUFFIX = re.compile(
    r"(?:(?P<joint>[-_])(?:(?P<type>NEXT|SAME|NOT|DAG|LABEL|EMPTY)|COUNT-(?P<count>[0-9]{1,10})))?"
    r"(?P<literal>\{\s*LITERAL\s*(?:,\s*LITERAL\s*)*\})?:"
)
_BAD_COUNT = re.compile(r"[-_]COUNT-(?!0*[1-9][0-9]{0,9}[:{])")
_BAD_NOT = re.compile(r"[-_](?:NOT-(?:DAG|NEXT|SAME|EMPTY)|(?:DAG|NEXT|SAME|EMPTY)-NOT):")
_REST_OF_LINE = re.compile(r"([ \t]*)([^\r\n]*)")


class CheckType(StrEnum):
    PLAIN = "CHECK"
    NEXT = "NEXT"
    SAME = "SAME"
    NOT = "NOT"
    DAG = "DAG"
    LABEL = "LABEL"
    EMPTY = "EMPTY"


ADJACENT = frozenset({CheckType.NEXT, CheckType.SAME, CheckType.EMPTY})
UNORDERED = frozenset({CheckType.NOT, CheckType.DAG})


class Check(Struct, frozen=True):
    type: CheckType
    prefix: str
    pattern: Pattern
    source: Source
    position: int
    line: int | None
    """The directive's line in the check file. None if it comes from `--implicit-check-not`."""
    count: int = 1
    literal: bool = False

    @property
    def name(self) -> str:
        """The directive as messages spell it."""
        suffix = "-COUNT" if self.count > 1 else "" if self.type is CheckType.PLAIN else f"-{self.type}"
        return f"{self.prefix}{suffix}{'{LITERAL}' if self.literal else ''}"


def implicit_checks(names: Names, options: Options) -> list[Check]:
    checks = []
    for given in options.implicit_check_not:
        text, lead = as_bytes(given), "-implicit-check-not='"
        source = Source("command line", f"{lead}{text}'")
        try:
            pattern = _pattern(CheckType.NOT, "IMPLICIT-CHECK", text, len(lead), None, False, names, options)
        except CheckSyntaxError as error:
            raise CheckSyntaxError(f"in --implicit-check-not='{text}': {error.cause}") from None
        checks.append(Check(CheckType.NOT, "IMPLICIT-CHECK", pattern, source, len(lead), None))
    return checks


def read_checks(source: Source, names: Names, options: Options) -> list[Check]:
    """The file's directives in order."""
    checks: list[Check] = []
    anchored = False
    for check in _directives(source, names, options):
        if check.type in ADJACENT and not anchored:
            cause = f"found '{check.prefix}-{check.type}' without previous '{check.prefix}: line"
            raise CheckSyntaxError(cause, check.position)
        pattern = check.pattern
        if check.type is CheckType.LABEL and (pattern.uses or any(not each.format for each in pattern.captures)):
            raise CheckSyntaxError(f"found '{check.prefix}-LABEL:' with variable definition or use", check.position)
        anchored = anchored or check.type not in UNORDERED
        checks.append(check)

    unused = sorted(set(options.prefixes) - {check.prefix for check in checks})
    excused = (checks and options.allow_unused_prefixes) or (options.implicit_check_not and not options.check_prefixes)
    if unused and not excused:
        listed = ", ".join(f"'{prefix}:'" for prefix in unused)
        raise CheckSyntaxError(f"no check strings found with prefix{'es' if len(unused) > 1 else ''} {listed}")
    return checks


@lru_cache(maxsize=256)
def _finder(prefixes: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(prefixes, key=len, reverse=True)))


def _directives(source: Source, names: Names, options: Options) -> Iterator[Check]:
    text = source.text
    find = _finder(options.prefixes + options.comment_prefixes).search
    position, line, counted = 0, 1, 0
    while found := find(text, position):
        prefix, start, position = found[0], found.start(), found.end()
        before = text[start - 1] if start else " "
        if before in "-_" or (before.isalnum() and before.isascii()):
            continue
        if prefix in options.comment_prefixes:
            position = source.end_of_line(position) if text.startswith(":", position) else position
            continue
        suffix = _suffix(text, prefix, position)
        if suffix and (rest := _REST_OF_LINE.match(text, suffix.end())):
            line += text.count("\n", counted, start)
            counted, position = start, rest.end()
            group = 0 if options.strict_whitespace and options.match_full_lines else 2
            kind = CheckType(suffix["type"]) if suffix["type"] else CheckType.PLAIN
            literal = bool(suffix["literal"])
            pattern = _pattern(kind, prefix, rest[group], rest.start(group), line, literal, names, options)
            yield Check(kind, prefix, pattern, source, rest.start(group), line, int(suffix["count"] or 1), literal)


def _suffix(text: str, prefix: str, position: int) -> re.Match[str] | None:
    """Match the text that makes a prefix a directive, such as `-NEXT:`. An evident misspelling is an error."""
    if text[position : position + 1] != ":":
        if _BAD_COUNT.match(text, position):
            raise CheckSyntaxError(f"invalid count in -COUNT specification on prefix '{prefix}'", position)
        if _BAD_NOT.match(text, position):
            raise CheckSyntaxError(f"unsupported -NOT combo on prefix '{prefix}'", position + 1)
    suffix = _SUFFIX.match(text, position)
    if suffix and suffix["joint"] == "_":
        raise CheckSyntaxError(f"misspelled directive '{prefix}{suffix[0]}'", position - len(prefix))
    return suffix


def _pattern(
    kind: CheckType, prefix: str, text: str, at: int, line: int | None, literal: bool, names: Names, options: Options
) -> Pattern:
    if not (options.strict_whitespace and options.match_full_lines):
        text = text.rstrip(" \t")
    if kind is CheckType.EMPTY:
        if text:
            raise CheckSyntaxError(f"found non-empty check string for empty check with prefix '{prefix}:'", at)
        return EMPTY_LINE
    if not text:
        raise CheckSyntaxError(f"found empty check string with prefix '{prefix}:'", at)
    if literal:
        return literal_pattern(text, options)
    return parse_pattern(text, at, line, options.match_full_lines and kind is not CheckType.NOT, names, options)
