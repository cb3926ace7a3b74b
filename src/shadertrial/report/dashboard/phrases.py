"""Verdicts, runs and advice as the first page and the tests' pages both show them."""

import shlex

from shadertrial.expectations.history import History, Onset, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.records import Run, Status, Verdict
from shadertrial.report.markdown import is_linkable
from shadertrial.report.tables import one_line
from shadertrial.report.wording import some

Data = dict[str, object]


def verdict_data(verdict: Verdict) -> Data:
    return {
        "on": [one_line(name) for name in verdict.configurations],
        "blame": verdict.blame,
        "confidence": verdict.confidence,
        "ruling": verdict.ruling,
        "cause": one_line(verdict.cause),
        "evidence": [one_line(point) for point in verdict.evidence],
        "beside": [one_line(point) for point in verdict.beside],
        "next": one_line(verdict.next_step),
    }


def run_data(run: Run) -> tuple[str, str, str]:
    """A run's name, its start and the address of its page, if it has one that is safe to link to."""
    attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
    return one_line(run.id) + attempt, one_line(run.started), run.url if is_linkable(run.url) else ""


def earlier_result(onset: Onset) -> str:
    """What a test gave before its present result, as in `XFAIL (crash)`; nothing if it had no result."""
    if not (mark := onset.before):
        return ""
    return f"{mark.status} ({mark.kind})" if mark.status.failed and mark.kind else str(mark.status)


def is_stale(history: History) -> bool:
    """Whether the test passes steadily under an XFAIL."""
    return history.latest.result.status is Status.XPASS and history.trend is not Trend.FLAKY


def stale_advice(standing: Standing) -> Data:
    """What to do about a test's stale XFAIL, and the command that does it."""
    needed = [
        one_line(history.configuration)
        for history in standing.histories
        if history.latest.result.status in (Status.XFAIL, Status.XPASS) and not is_stale(history)
    ]
    path = one_line(standing.test)
    return {
        "advice": f"Narrow the XFAIL, which is still needed on {some(needed, 2)}."
        if needed
        else "Remove the XFAIL, which no configuration here needs.",
        "command": shlex.join(["shadertrial", "xfail", "--write", f"./{path}" if path.startswith("-") else path]),
    }
