"""What `run` prints when it is done: the matrix of surprises, their causes, and the totals."""

import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from shadertrial.expectations.causes import group_by_cause
from shadertrial.records import Action, Kind, Outcome, Result, Status, Verdict
from shadertrial.report.causes import verdict_line
from shadertrial.report.colour import BOLD, DIM, YELLOW, Paint
from shadertrial.report.elements import differing_elements
from shadertrial.report.text import joined, plural
from shadertrial.results.local_run import RunReport

_DIAGNOSTIC_LINES = 3


def summary(report: RunReport, paint: Paint) -> str:
    noteworthy = report.noteworthy
    sections = [
        _matrix(report, sorted({result.test for result in noteworthy}), paint),
        *(_cause(verdict, results, report, paint) for verdict, results in _by_cause(report)),
        _awaiting_triage(report, paint),
        _limits(report, paint),
        _passes_only_here(report, paint),
        (paint(f"warning: {warning}", YELLOW) for warning in report.warnings),
        _totals(report, paint),
    ]
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in sections)))


def _matrix(report: RunReport, tests: Sequence[str], paint: Paint) -> Iterator[str]:
    if not tests:
        return
    names = [column.run.configuration.name for column in report.columns]
    cells = {(result.test, result.configuration): result for result in report.results}
    margin = max(map(len, tests))
    widths = [max(len(name), len(Status.UNSUPPORTED)) for name in names]
    yield paint(
        " " * margin + "".join(f"  {name:{width}}" for name, width in zip(names, widths, strict=True)).rstrip(), BOLD
    )
    for test in tests:
        row = paint(f"{test:{margin}}")
        for name, width in zip(names, widths, strict=True):
            result = cells.get((test, name))
            word = result.status if result else "-"
            if result and result.instability:
                word += "?"
            row += f"  {paint.status(result.status, word) if result else word}{' ' * (width - len(word))}"
        yield row.rstrip()


def _by_cause(report: RunReport) -> list[tuple[Verdict | None, list[Result]]]:
    """The noteworthy results by cause. The largest groups come last, nearest to the prompt.

    A pass, or a test that could not be run, has no verdict, and goes with the others of its signature.
    """
    verdicts = {
        (each.test, name): cause.verdict
        for cause in group_by_cause(report.verdicts)
        for each in cause.verdicts
        for name in each.configurations
    }
    groups: dict[tuple[Verdict | None, str, str], list[Result]] = {}
    for result in sorted(report.noteworthy, key=lambda result: result.test):
        verdict = verdicts.get((result.test, result.configuration))
        signature = "" if verdict else _failure_of(result).signature
        groups.setdefault((verdict, result.instability, signature), []).append(result)
    return sorted(((verdict, results) for (verdict, *_), results in groups.items()), key=lambda group: len(group[1]))


def _failure_of(result: Result) -> Outcome:
    """What went wrong, even where a later attempt passed."""
    assert result.outcome
    return next((outcome for outcome in (result.outcome, *result.attempts) if not outcome.passed), result.outcome)


def _cause(verdict: Verdict | None, results: Sequence[Result], report: RunReport, paint: Paint) -> Iterator[str]:
    first, outcome = results[0], _failure_of(results[0])
    title = outcome.signature
    if outcome.passed:
        title = "passes this time" if first.instability else "passes, although XFAIL says that it fails"
    count = f" ({len(results)} results)" if len(results) > 1 else ""
    yield paint(joined(first.instability, title) + count, BOLD)
    if verdict and verdict.action is not Action.TRIAGE:
        yield paint(f"  verdict: {verdict_line(verdict)}", YELLOW)
    for (test, line_number, status, details), group in groupby(results, lambda result: _entry(result, first.test)):
        alike = list(group)
        place = f"{test}:{line_number}" if line_number else test
        yield f"  {paint.status(status)} " + paint(f"{place} on {', '.join(each.configuration for each in alike)}")
        yield from (paint(f"    {line}") for line in details)
        yield from (paint(f"    $ {_rerun_command(each, report)}", DIM) for each in alike)


def _entry(result: Result, first_test: str) -> tuple[str, int | None, Status, list[str]]:
    """The test, line, status and details to print for a result. Configurations with equal ones share an entry."""
    outcome = _failure_of(result)
    details = _details(result, outcome, is_first=result.test == first_test)
    return result.test, outcome.line, result.status, list(details)


def _details(result: Result, outcome: Outcome, *, is_first: bool) -> Iterator[str]:
    """The lines under a result. A message that only repeats the cause's title is given for the first test alone."""
    if result.instability and result.attempts:
        yield f"attempts: {', '.join(attempt.kind for attempt in result.attempts)}"
    elif result.instability:
        yield "the compiler has given different results for this source"
    if outcome.kind is not Kind.VALIDATION and any(mismatch.elements for mismatch in outcome.mismatches):
        for mismatch in outcome.mismatches:
            yield from differing_elements(mismatch)
    elif outcome.kind is Kind.HARNESS and is_first:
        if outcome.message not in outcome.excerpt:
            yield from outcome.message.splitlines()
        yield from outcome.excerpt.splitlines()
    elif is_first or outcome.kind in (Kind.WRONG_VALUE, Kind.WRONG_OUTPUT, Kind.BAD_TEST):
        yield from outcome.diagnostics[:_DIAGNOSTIC_LINES] or outcome.message.splitlines()
    for finding in result.findings[:_DIAGNOSTIC_LINES]:
        yield f"{finding.rule}: {finding.message}"


def _rerun_command(result: Result, report: RunReport) -> str:
    words = ["shadertrial", "run", *report.rerun_paths[result.test], *report.rerun_flags[result.configuration]]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _awaiting_triage(report: RunReport, paint: Paint) -> Iterator[str]:
    if tests := {each.test for each in report.verdicts if each.action is Action.TRIAGE}:
        subject = "this failure is" if len(tests) == 1 else "these failures are"
        yield paint(f"`shadertrial triage` finds whose fault {subject}", YELLOW)


def _limits(report: RunReport, paint: Paint) -> Iterator[str]:
    """Count the tests that shadertrial could not run, so that nobody takes them for tests that do not apply."""
    limited = [result for result in report.results if result.outcome and result.outcome.kind is Kind.LIMIT]
    for (name, reason), count in Counter((result.configuration, result.reason) for result in limited).items():
        yield paint(f"not run on {name} ({count}): {reason}", YELLOW)


def _passes_only_here(report: RunReport, paint: Paint) -> Iterator[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for result in report.results:
        if result.passes_only_here:
            groups.setdefault((result.configuration, result.reason), []).append(result.test)
    for (name, reason), tests in groups.items():
        yield paint(f"passed on {name} under an XFAIL that is still needed ({len(tests)}): {reason}", YELLOW)
        yield from (paint(f"  {test}") for test in tests)


def _totals(report: RunReport, paint: Paint) -> Iterator[str]:
    margin = max(len(column.run.configuration.name) for column in report.columns)
    for column in report.columns:
        configuration = column.run.configuration
        counts = Counter(result.status for result in column.results)
        tally = ", ".join(paint.status(status, f"{counts[status]} {status}") for status in Status if counts[status])
        if unexecuted := sum(result.status is Status.PASS and not result.modules for result in column.results):
            tally += f" ({unexecuted} passed without executing a shader)"
        compiler = f"{configuration.compiler} {configuration.compiler_version}".strip()
        versions = ", ".join(filter(None, (compiler, configuration.device, configuration.driver_version)))
        yield f"{paint(f'{configuration.name:{margin}}', BOLD)}  {tally or 'no results'}"
        yield paint(f"{'':{margin}}  {versions}", DIM)
    results = list(report.results)
    unexpected = sum(result.status.unexpected for result in results)
    unstable = sum(bool(result.instability) for result in results)
    remarks = {
        f"{unexpected} unexpected" if unexpected else "all as expected": True,
        f"{unstable} unstable (?)": unstable,
        f"{report.unchanged} left out as unchanged": report.unchanged is not None,
        f"{report.not_run} not run: interrupted": report.not_run,
    }
    shown = ", ".join(remark for remark, wanted in remarks.items() if wanted)
    yield paint(f"{len(results)} {plural(len(results), 'result')} in {report.seconds:.1f} s: {shown}", BOLD)
