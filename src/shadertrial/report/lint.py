"""Lint's findings for a terminal, for `--json` and for GitHub Actions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.lint.model import Defect, Review, Severity
from shadertrial.report.annotation import annotation, file_property
from shadertrial.report.colour import BOLD, DIM, GREEN, RED, YELLOW, Paint
from shadertrial.report.diffs import diff_lines
from shadertrial.report.text import plural

NOT_CHECKED = "not-checked"
PARTLY_CHECKED = "partly-checked"


class Line(Struct, frozen=True, kw_only=True):
    """One finding, or one test that could not be checked."""

    test: str
    path: str
    line: int
    rule: str
    severity: Severity
    message: str
    apis: tuple[str, ...] = ()
    fixable: bool = False
    diff: str = ""


def to_lines(reviews: Sequence[Review], *, verbose: bool = False) -> Iterator[Line]:
    for review in reviews:
        yield from (_line(review, defect) for defect in review.defects)
        for gap in review.gaps:
            if gap.whole or gap.unfinished or verbose:
                rule = NOT_CHECKED if gap.whole else PARTLY_CHECKED
                yield _line(review, Defect(line=gap.line, rule=rule, severity=Severity.WARNING, message=gap.reason))


def _line(review: Review, defect: Defect) -> Line:
    return Line(
        test=review.test.name,
        path=str(_within(review.test.path, Path.cwd())),
        line=defect.line,
        rule=defect.rule,
        severity=defect.severity,
        message=defect.message,
        apis=tuple(sorted(defect.apis)),
        fixable=defect.is_fixable,
        diff=defect.diff,
    )


def _within(path: Path, folder: Path) -> Path:
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def as_text(line: Line, paint: Paint) -> str:
    """`file:line: rule: message`, and below it the diff of any repair."""
    is_gap, is_error = line.rule in (NOT_CHECKED, PARTLY_CHECKED), line.severity is Severity.ERROR
    notes = [*line.apis] if is_error or is_gap else ["warning", *line.apis]
    if line.fixable:
        notes.append("fixable")
    rule = paint(line.rule, DIM if is_gap else RED if is_error else YELLOW)
    text = f"{paint(f'{line.path}:{line.line}', BOLD)}: {rule}: {paint(' '.join(line.message.split()))}"
    if notes:
        text += f" {paint('[' + ', '.join(notes) + ']', DIM)}"
    return "\n".join([text, *(f"    {each}" for each in diff_lines(line.diff, paint))])


def as_annotation(line: Line) -> str:
    level = "notice" if line.rule in (NOT_CHECKED, PARTLY_CHECKED) else line.severity
    return annotation(level, line.message, file=file_property(Path(line.path)), line=str(line.line), title=line.rule)


def fixes(reviews: Sequence[Review], paint: Paint) -> Iterator[str]:
    for review in reviews:
        for line in (_line(review, defect) for defect in review.fixed):
            place = paint(f"{line.path}:{line.line}", BOLD)
            yield f"{place}: {paint('fixed', GREEN)} {line.rule}: {paint(line.message)}"


def summary(reviews: Sequence[Review]) -> str:
    defects = [defect for review in reviews for defect in review.defects]
    severities = Counter(defect.severity for defect in defects)
    unchecked = sum(any(gap.whole for gap in review.gaps) for review in reviews)
    extras = {
        "{} fixed": sum(len(review.fixed) for review in reviews),
        "{} fixable with --fix": sum(defect.is_fixable for defect in defects),
        "{} not checked": unchecked,
        "{} checked in part (-v says why)": sum(bool(review.gaps) for review in reviews) - unchecked,
    }
    found = " and ".join(f"{severities[severity]} {plural(severities[severity], severity)}" for severity in Severity)
    rest = "".join(f"; {text.format(count)}" for text, count in extras.items() if count)
    return f"{found} in {len(reviews)} {plural(len(reviews), 'test')}{rest}"
