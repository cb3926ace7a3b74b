"""The noteworthy results of a run, by cause: each group in full, or in a few lines."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec import Struct

from shadertrial.expectations.causes import group_by_cause
from shadertrial.records import Action, Confidence, Kind, Outcome, Result, Status, Verdict
from shadertrial.report.causes import cause_symptom, verdict_line
from shadertrial.report.colour import BOLD, DIM, RED, YELLOW, Paint
from shadertrial.report.elements import differing_elements
from shadertrial.report.home_paths import around_own_home
from shadertrial.report.screen import Screen
from shadertrial.report.text import counted, joined
from shadertrial.results.local_run import RunReport

_DIAGNOSTIC_LINES = 3
_EXPANDS_TILDE = re.compile(r"--compiler ([^=]+=)?|--device ([^=]+=)?(icd|offloader|d3d12):")
"""What may come before a path whose `~` shadertrial expands itself. A shell does so only at the start of a word."""


class Group(Struct, frozen=True):
    """Results with one cause, sorted by test."""

    title: str
    verdict: Verdict | None
    """None until somebody has been blamed."""
    results: Sequence[Result]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(result.test for result in self.results))


def group_results(report: RunReport) -> list[Group]:
    """The noteworthy results by cause, beginning with the cause that has the most tests.

    A pass, or a test that could not be run, has no verdict, and goes with the others of its signature.
    """
    causes = group_by_cause(report.verdicts)
    numbers = {
        (each.test, name): number
        for number, cause in enumerate(causes)
        for each in cause.verdicts
        for name in each.configurations
    }
    members: dict[tuple[int | str, str], list[Result]] = {}
    for result in sorted(report.noteworthy, key=lambda result: result.test):
        cause = numbers.get((result.test, result.configuration), _symptom(result))
        members.setdefault((cause, result.instability), []).append(result)
    groups = []
    for (cause, instability), results in members.items():
        if isinstance(cause, str):
            groups.append(Group(joined(instability, cause), None, results))
        else:
            verdict = causes[cause].verdict
            title = joined(instability, cause_symptom(causes[cause]))
            groups.append(Group(title, None if verdict.action is Action.TRIAGE else verdict, results))
    return sorted(groups, key=lambda group: (-len(group.tests), -len(group.results)))


def in_brief(group: Group, report: RunReport, screen: Screen) -> Iterator[str]:
    """The symptom, the verdict if there is one, one example, and as many more names as fit a line."""
    first, others = group.results[0], group.tests[1:]
    yield screen.wrapped(f"{counted(len(group.tests), 'test')}: {group.title}", BOLD)
    if group.verdict:
        yield screen.wrapped(verdict_line(group.verdict), _verdict_style(group.verdict), "verdict")
    if len(report.columns) > 1:
        yield screen.names("on", sorted({result.configuration for result in group.results}))
    message = _failure_of(first).message
    adds_to_title = message not in group.title
    yield screen.field("example", joined(screen.test_name(first.test), message if adds_to_title else ""))
    if others:
        yield screen.names("also", list(map(screen.test_name, others)))


def in_full(group: Group, report: RunReport, paint: Paint) -> Iterator[str]:
    """Every result, with its differing elements or its diagnostics, and the command that reruns it."""
    first, results = group.results[0], group.results
    yield paint(group.title + (f" ({len(results)} results)" if len(results) > 1 else ""), BOLD)
    if group.verdict:
        yield paint(f"  verdict: {verdict_line(group.verdict)}", _verdict_style(group.verdict))
    for (test, line_number, status, details), alike in groupby(results, lambda result: _entry(result, first.test)):
        members = list(alike)
        place = f"{test}:{line_number}" if line_number else test
        yield f"  {paint.status(status)} " + paint(f"{place} on {', '.join(each.configuration for each in members)}")
        yield from (paint(f"    {line}") for line in details)
        for each in members:
            words = ["run", *report.rerun_paths[test], *report.rerun_flags[each.configuration]]
            yield paint(f"    $ {command_line(words)}", DIM)


def command_line(arguments: Sequence[str]) -> str:
    """A command to paste into a shell. It does not spell out the user's home folder."""
    words = (_shell_word(word, flag) for flag, word in pairwise(["", *arguments]))
    return " ".join(["shadertrial", *words])


def _shell_word(word: str, flag: str) -> str:
    quote = (lambda text: subprocess.list2cmdline([text])) if os.name == "nt" else shlex.quote
    if not (around := around_own_home(word)):
        return quote(word)
    before, after = around
    if _EXPANDS_TILDE.fullmatch(f"{flag} {before}"):
        return quote(f"{before}~{after}")
    if os.name == "nt":
        return f'"{before}%USERPROFILE%{after}"'
    if before:
        return f'{quote(before)}"$HOME"{after and quote(after)}'
    return f"~/{quote(after[1:])}" if after[1:] else "~"


def _verdict_style(verdict: Verdict) -> str:
    return RED if verdict.confidence is Confidence.CONFIRMED else YELLOW


def _symptom(result: Result) -> str:
    outcome = _failure_of(result)
    if not outcome.passed:
        return outcome.signature
    return "passes this time" if result.instability else "passes, although XFAIL says that it fails"


def _failure_of(result: Result) -> Outcome:
    """What went wrong, even where a later attempt passed."""
    assert result.outcome
    return next((outcome for outcome in (result.outcome, *result.attempts) if not outcome.passed), result.outcome)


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
