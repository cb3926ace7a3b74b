"""Failures in the words and layout of LLVM's FileCheck, which people and log readers know."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadertrial.suite.filecheck.checks import Check, CheckType
from shadertrial.suite.filecheck.intended import intended_match
from shadertrial.suite.filecheck.options import Options
from shadertrial.suite.filecheck.source import Source
from shadertrial.suite.filecheck.verifier import Failure, Reason, Span, Substitution

_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), *range(127, 256))} | {
    ord(character): f"\\{letter}" for character, letter in zip('\\\t\n"', '\\tn"', strict=True)
}


class _Remark(Struct, frozen=True):
    """Something to say below a part of the input."""

    check: Check
    span: Span
    marker: str
    note: str


def explain(failures: Sequence[Failure], checks: Source, given: Source, options: Options) -> str:
    """A message for each failure, then the annotated input if the options ask for it."""
    messages, remarks = [], []
    for failure in failures:
        for item in _account(failure, given):
            if isinstance(item, str):
                messages.append(item)
            else:
                remarks.append(item)
    if options.dump_input == "always" or (failures and options.dump_input == "fail"):
        messages.append(
            f"\nInput file: {given.name}\nCheck file: {checks.name}\n\n"
            f"-dump-input=help explains the following input dump.\n\nInput was:\n<<<<<<\n"
        )
        messages += _dump(given, remarks, options)
        messages.append(">>>>>>\n")
    return "".join(messages)


def _account(failure: Failure, given: Source) -> Iterator[str | _Remark]:
    check, span = failure.check, failure.span
    notes = [_equality(each) for each in failure.substitutions]
    match failure.reason:
        case Reason.WRONG_LINE:
            yield from _wrong_line(failure, given)
            yield _Remark(check, span, "!", "error: match on wrong line")
            return
        case Reason.EXCLUDED:
            yield _error(check, "excluded string found in input")
            yield given.message("note", "found here", span.start, span.end)
            yield _Remark(check, span, "!", "error: no match expected")
        case Reason.NO_VALUE:
            yield check.source.message("error", failure.cause, failure.position)
            yield _Remark(check, span, "X", "error: match failed for invalid pattern")
            notes = []
        case Reason.NOT_FOUND:
            count = f" ({failure.repetition} out of {check.count})" if check.count > 1 else ""
            yield _error(check, f"expected string not found in input{count}")
            yield given.message("note", "scanning from here", span.start)
            yield _Remark(check, span, "X", "error: no match found")
    for note in notes:
        yield given.message("note", note, span.start)
        yield _Remark(check, Span(span.start, span.start), " ", note)
    if check.type is not CheckType.NOT:
        guess = intended_match(check.pattern.example, given.text, span.start, span.end)
        if guess is not None:
            yield given.message("note", "possible intended match here", guess)
            yield _Remark(check, Span(guess, guess), "?", "possible intended match")


def _error(check: Check, text: str) -> str:
    return check.source.message("error", f"{check.name}: {text}", check.position)


def _equality(substitution: Substitution) -> str:
    text = substitution.text
    plain = text.isascii() and text.isprintable() and '"' not in text
    value = f'"{text}"' if plain else f'"{text.translate(_ESCAPES)}" (escaped value)'
    return f'with "{substitution.use.spelling.translate(_ESCAPES)}" equal to {value}'


def _wrong_line(failure: Failure, given: Source) -> Iterator[str]:
    check, next_line = failure.check, given.end_of_line(failure.previous_end) + 1
    skipped = check.type is not CheckType.SAME and next_line <= failure.span.start
    if check.type is CheckType.SAME:
        yield _error(check, "is not on the same line as the previous match")
    elif skipped:
        yield _error(check, "is not on the line after the previous match")
    else:
        yield _error(check, "is on the same line as previous match")
    yield given.message("note", "'next' match was here", failure.span.start)
    yield given.message("note", "previous match ended here", failure.previous_end)
    if skipped:
        yield given.message("note", "non-matching line after previous match is here", next_line)


def _labels(remarks: Sequence[_Remark]) -> list[str]:
    """`check:12` for a directive's only remark, and `check:12'0`, `check:12'1`... for several."""
    checks = [remark.check for remark in remarks]
    names = [f"{'count' if check.count > 1 else check.type.lower()}:{check.line or 'imp1'}" for check in checks]
    return [
        f"{name}'{names[:index].count(name)}" if names.count(name) > 1 else name for index, name in enumerate(names)
    ]


def _dump(given: Source, remarks: Sequence[_Remark], options: Options) -> Iterator[str]:
    lines = given.text.removesuffix("\n").split("\n")
    labels = _labels(remarks)
    errors = [given.line_of(remark.span.start) for remark in remarks if remark.marker != " "]
    width = max(map(len, [*labels, str(len(lines))])) + 3
    hidden: list[str] = []
    start = 0
    for number, line in enumerate(lines, 1):
        end = start + len(line) + 1
        rows = [f"{number:>{width}}: {line} \n"]
        for label, remark in zip(labels, remarks, strict=True):
            if row := _underline(remark, start, end):
                rows.append(f"{label:<{width}}  {row}\n")
        if options.dump_all_lines or any(abs(number - error) <= options.dump_context for error in errors):
            yield from _elided(hidden, width)
            yield from rows
            hidden = []
        else:
            hidden += rows
        start = end
    yield from _elided(hidden, width)


def _underline(remark: _Remark, start: int, end: int) -> str:
    """The marks below the line that runs from `start` to `end`. The note goes on a span's first line."""
    span = remark.span
    if not start <= span.start < end:
        return "~" * (min(end, span.end) - start) if span.start < start else ""
    marks = " " * (span.start - start) + remark.marker.ljust(min(end, span.end) - span.start, "~")
    return f"{marks:<{end - start}} {remark.note}"


def _elided(rows: list[str], width: int) -> list[str]:
    dots = [f"{'.':>{width}}\n"] * 3
    return dots if len(rows) > len(dots) else rows
