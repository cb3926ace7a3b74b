"""Verdicts on a terminal: five lines for each cause."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from shadertrial.expectations.causes import Cause, group_by_cause
from shadertrial.records import Blame, Confidence, Verdict
from shadertrial.report.colour import BOLD, DIM, RED, YELLOW, Paint
from shadertrial.report.diffs import diff_lines
from shadertrial.report.tables import one_line
from shadertrial.report.text import counted
from shadertrial.report.wording import some

_INDENT = 12


def render_verdicts(verdicts: Sequence[Verdict], paint: Paint, *, verbose: bool = False) -> str:
    """A paragraph for each cause. Those with the most faults come last, nearest to the prompt."""
    if not verdicts:
        return "nothing to triage: none of the latest results is a failure"
    causes = group_by_cause(verdicts)[::-1]
    shown = [Cause((each,)) for cause in causes for each in cause.verdicts] if verbose else causes
    paragraphs = ["\n".join(_lines(cause, paint, verbose=verbose)) for cause in shown]
    return "\n\n".join([*paragraphs, paint(_totals(verdicts, len(causes)), BOLD)])


def verdict_lines(verdict: Verdict, paint: Paint) -> Iterator[str]:
    """The paragraph on one verdict."""
    return _lines(Cause((verdict,)), paint, verbose=False)


def _lines(cause: Cause, paint: Paint, *, verbose: bool) -> Iterator[str]:
    """The paragraph on verdicts that share a cause, with the first one's evidence."""

    def field(label: str, text: str) -> str:
        lines = [one_line(text)]
        if label != "next" and paint.terminal_width > 2 * _INDENT:  # A next step may be a command, to be copied.
            lines = textwrap.wrap(lines[0], paint.terminal_width - _INDENT, break_on_hyphens=False)
        return f"  {paint(f'{label:9}', DIM)} " + f"\n{'':{_INDENT}}".join(lines)

    first = cause.verdict
    colour = RED if first.confidence is Confidence.CONFIRMED else YELLOW
    yield f"{paint(f'{first.ruling}:', colour)} {paint(one_line(first.cause), BOLD)}"
    tests, configurations = cause.tests, cause.configurations
    conditions = {each.condition for each in cause.verdicts}
    condition = f" ({first.condition})" if first.condition and len(conditions) == 1 else ""
    count = f"{len(tests)} tests: " if len(tests) > 1 else ""
    yield field("fails", f"{count}{some(tests, 2)} on {some(configurations)}{condition}")
    decisive, *rest = first.evidence
    yield field("evidence", decisive)
    yield from (field("", each) for each in (rest if verbose or not rest else ["; ".join(rest)]))
    yield field("next", first.next_step)
    yield from (f"{'':12}{each}" for each in diff_lines(first.diff, paint))
    if first.beside:
        yield from (field("beside", each) for each in (first.beside if verbose else ["; ".join(first.beside)]))


def _totals(verdicts: Sequence[Verdict], causes: int) -> str:
    counts = Counter(each.blame for each in verdicts)
    sure = Counter(each.blame for each in verdicts if each.confidence is Confidence.CONFIRMED)
    tally = (
        f"{counts[blame]} {blame} ({sure[blame]} confirmed)" if sure[blame] else f"{counts[blame]} {blame}"
        for blame in Blame
        if counts[blame]
    )
    return f"{counted(len(verdicts), 'fault')} with {counted(causes, 'cause')}: {', '.join(tally)}"
