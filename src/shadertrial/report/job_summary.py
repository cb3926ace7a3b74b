"""A merged run for GitHub Actions: the job's summary, and annotations."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from shadertrial.expectations.baseline import Comparison
from shadertrial.expectations.causes import Cause
from shadertrial.expectations.merging import Merged
from shadertrial.records import Result, Status
from shadertrial.records.status import nothing_ran
from shadertrial.report import markdown
from shadertrial.report.annotation import annotation, file_property
from shadertrial.report.causes import cause_symptom, verdict_line
from shadertrial.report.markdown import MOST_ROWS, code, text
from shadertrial.report.tables import Layout, one_line
from shadertrial.report.text import counted
from shadertrial.report.wording import some, symptom

# GitHub drops a summary of more than 1 MiB, and shows ten error annotations for a step.
_MOST_CHARACTERS = 300
_MOST_ANNOTATIONS = 10


def headline(merged: Merged) -> str:
    if merged.problems:
        return f"Incomplete: {counted(len(merged.problems), 'problem')} with the result files"
    if unexpected := merged.unexpected:
        return f"{counted(len(unexpected), 'unexpected result')} of {len(merged.comparisons):,}"
    if nothing_ran(each.cell.result.status for each in merged.comparisons):
        return f"No test ran: {counted(len(merged.comparisons), 'result')}, all UNSUPPORTED"
    return f"All {counted(len(merged.comparisons), 'result')} as expected"


def terminal_summary(merged: Merged, out: Layout) -> Iterator[str]:
    if merged.comparisons:
        yield from out.columns(_tally(merged))
    details = f"; `shadertrial matrix --run {merged.run}` has the details" if merged.run else ""
    yield out(headline(merged) + details)


def job_summary(merged: Merged) -> str:
    parts = [f"## {headline(merged)}"]
    if merged.problems:
        parts += [markdown.bullets(text(problem[:_MOST_CHARACTERS]) for problem in merged.problems[:MOST_ROWS])]
    if merged.comparisons:
        header, *rows = _tally(merged)
        parts += [markdown.table(header, [[text(cell) for cell in row] for row in rows])]
    if merged.causes:
        causes = [_cause_row(cause) for cause in merged.causes[:MOST_ROWS]]
        parts += ["### Causes", markdown.table(("tests", "signature", "condition", "verdict"), causes)]
    if unexpected := merged.unexpected:
        results = [_result_row(each) for each in unexpected[:MOST_ROWS]]
        header = ("status", "test", "configuration", "against main", "what happened")
        parts += ["### Unexpected results", markdown.table(header, results), *markdown.more(unexpected)]
    return "\n\n".join(parts) + "\n"


def annotations(merged: Merged, suite: str) -> Iterator[str]:
    """Workflow commands: the problems, then one for each test. `suite` is the tests' folder in the repository."""
    by_test: dict[str, list[Result]] = {}
    for each in merged.unexpected:
        by_test.setdefault(each.cell.result.test, []).append(each.cell.result)
    yield from (_error(problem, title="Incomplete results") for problem in merged.problems)
    for test, results in list(by_test.items())[:_MOST_ANNOTATIONS]:
        first, path = results[0], Path(suite.replace("\\", "/"), test)
        alike = [result.configuration for result in results if result.status is first.status]
        yield _error(
            _what_happened(first),
            file=file_property(path) if path.is_absolute() else path.as_posix(),
            line=str((first.outcome and first.outcome.line) or 1),
            title=f"{first.status} on {some(alike)}",
        )


def _tally(merged: Merged) -> list[tuple[str, ...]]:
    counts = Counter((each.cell.result.configuration, each.cell.result.status) for each in merged.comparisons)
    names = sorted({name for name, _ in counts})
    statuses = [status for status in Status if any(counts[name, status] for name in names)]
    rows = [(name, *(str(counts[name, status]) for status in statuses)) for name in names]
    return [("configuration", *statuses), *rows]


def _cause_row(cause: Cause) -> tuple[str, ...]:
    signature, verdict = cause_symptom(cause)[:_MOST_CHARACTERS], verdict_line(cause.verdict)[:_MOST_CHARACTERS]
    return str(len(cause.tests)), code(signature), " ".join(map(code, cause.conditions[:3])), text(verdict)


def _result_row(comparison: Comparison) -> tuple[str, ...]:
    result = comparison.cell.result
    what = code(_what_happened(result)[:_MOST_CHARACTERS])
    return result.status, text(result.test), text(result.configuration), comparison.change, what


def _what_happened(result: Result) -> str:
    return "passes, although an XFAIL says that it fails" if result.status is Status.XPASS else symptom(result.outcome)


def _error(message: str, **properties: str) -> str:
    return annotation("error", one_line(message), **{name: one_line(value) for name, value in properties.items()})
