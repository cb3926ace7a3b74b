"""A review of changed tests: for a terminal, as Markdown, as annotations and for `--json`."""

from collections.abc import Iterator, Sequence

from shadertrial.lint.model import Review, Severity
from shadertrial.records import Status
from shadertrial.report import lint, markdown
from shadertrial.report.annotation import annotation
from shadertrial.report.colour import BOLD
from shadertrial.report.markdown import MOST_ROWS
from shadertrial.report.tables import Layout, one_line
from shadertrial.report.text import counted
from shadertrial.report.wording import some
from shadertrial.review.model import ChangeReview, RouteResult, TestReview

# GitHub drops a summary of more than 1 MiB.
_MOST_CHARACTERS = 600
_NO_GPU = "real drivers and Metal, but for any `--device`: the values are those of the reference device"


def headline(review: ChangeReview) -> str:
    if not review.tests:
        return f"No test has changed since {review.since}"
    found = " and ".join(counted(sum(d.severity is each for d in review.defects), each) for each in Severity)
    partly = sum(bool(each.gaps) for each in review.tests)
    rest = f"; {partly:,} not fully checked" if partly else ""
    return f"{found} in {counted(len(review.tests), 'test')} changed since {review.since}{rest}"


def as_text(review: ChangeReview, out: Layout) -> Iterator[str]:
    if unchecked := _unchecked(review):
        yield out("Not checked", BOLD)
        for what, tests in unchecked:
            yield f"  {out(what)}"
            if tests:
                yield f"      {out(some(tests))}"
        yield ""
    if review.tests:
        yield out("Results", BOLD)
        yield from out.columns(_grid(review), "  ")
        yield ""
    if findings := _findings(review.tests):
        yield out("Findings", BOLD)
        yield from (lint.as_text(line, out) for line in findings)
        yield ""
    yield out(headline(review))


def as_markdown(review: ChangeReview) -> str:
    parts = [f"## {markdown.text(headline(review))}"]
    if unchecked := _unchecked(review):
        items = [_prose(what) + (f" ({markdown.text(some(tests))})" if tests else "") for what, tests in unchecked]
        parts += ["### Not checked", markdown.bullets(items[:MOST_ROWS]), *markdown.more(items)]
    if findings := _findings(review.tests):
        findings.sort(key=lambda line: line.severity is Severity.WARNING)
        rows = [(markdown.code(f"{f.test}:{f.line}"), f.severity, f.rule, _prose(f.message)) for f in findings]
        table = markdown.table(("where", "severity", "rule", "finding"), rows[:MOST_ROWS])
        parts += ["### Findings", table, *markdown.more(rows)]
    if review.tests:
        header, *results = [list(map(markdown.text, row)) for row in _grid(review)]
        parts += ["### Results", markdown.table(header, results[:MOST_ROWS]), *markdown.more(results)]
    return "\n\n".join(parts) + "\n"


def annotations(review: ChangeReview) -> Iterator[str]:
    """Workflow commands: the headline with what was not checked, then the errors and the warnings."""
    unchecked = [what + (f" ({some(tests)})" if tests else "") for what, tests in _unchecked(review)]
    lines = [headline(review), *(f"Not checked: {each}" for each in unchecked[:MOST_ROWS])]
    yield annotation("notice", "\n".join(map(one_line, lines)), title="shadertrial review")
    yield from map(lint.as_annotation, sorted(_findings(review.tests), key=lambda f: f.severity is Severity.WARNING))


def to_records(review: ChangeReview) -> Iterator[dict[str, object]]:
    for each in review.tests:
        results = [
            {
                "configuration": cell.configuration.name,
                "status": cell.result.status,
                "signature": cell.result.outcome.signature if cell.result.outcome else "",
                "compiled_only": cell.compiled_only,
                "other_reason": cell.other_reason,
                "wave_sizes": {str(size): passes for size, passes in cell.wave_sizes.items()},
            }
            for cell in each.results
        ]
        unchecked = [*review.unchecked, *dict.fromkeys(gap.reason for gap in each.gaps)]
        yield {"test": each.test.name, "results": results, "findings": _findings([each]), "unchecked": unchecked}


def _findings(tests: Sequence[TestReview]) -> list[lint.Line]:
    return list(lint.to_lines([Review(test=each.test, defects=each.defects) for each in tests]))


def _unchecked(review: ChangeReview) -> list[tuple[str, list[str]]]:
    """Each thing that was not checked, with the tests that it is about. It has none if it is about all."""
    general = [_NO_GPU, *review.unchecked] if review.tests else []
    if review.other_files:
        names = some([each.as_posix() for each in review.other_files])
        general.append(f"what {counted(len(review.other_files), 'other changed file')} may do to the tests: {names}")
    tests: dict[str, dict[str, None]] = {}
    for each in review.tests:
        for gap in each.gaps:
            tests.setdefault(gap.reason, {})[each.test.name] = None
    return [*((what, []) for what in general), *((what, list(tests[what])) for what in sorted(tests))]


def _grid(review: ChangeReview) -> list[list[str]]:
    header = ["test", *(each.name for each in review.configurations)]
    malformed = [Status.UNRESOLVED] * len(review.configurations)
    return [
        header,
        *([each.test.name, *(map(_cell, each.results) if each.results else malformed)] for each in review.tests),
    ]


def _cell(cell: RouteResult) -> str:
    status = cell.result.status
    if cell.other_reason:
        return "fails, not as expected"
    if status is Status.UNSUPPORTED:
        return "compiles" if cell.compiled_only else "-"
    passing = [size for size, passes in cell.wave_sizes.items() if passes]
    if passing and len(passing) < len(cell.wave_sizes):
        others = [str(size) for size, passes in cell.wave_sizes.items() if passes == status.failed]
        return f"{status}; {'passes' if status.failed else 'fails'} at wave {', '.join(others)}"
    if len(cell.wave_sizes) > 1:
        return f"{status} at waves {min(cell.wave_sizes)}-{max(cell.wave_sizes)}"
    return f"{status} at wave {min(cell.wave_sizes)}" if cell.wave_sizes else status


def _prose(text: str) -> str:
    return markdown.text(text[:_MOST_CHARACTERS])
