"""A test's history, for the terminal and as JSON."""

from collections.abc import Iterator

from shadertrial.expectations.history import History, Span, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.records import Run
from shadertrial.report.colour import BOLD, DIM, YELLOW
from shadertrial.report.tables import Layout
from shadertrial.report.text import counted
from shadertrial.report.wording import changes_between, kind_change, run_name, trend_phrase

_ORDER = (Trend.REGRESSED, Trend.FLAKY, Trend.FAILING, Trend.FIXED, Trend.PASSING, Trend.UNKNOWN)


def history_view(standing: Standing, out: Layout) -> Iterator[str]:
    """Each configuration's transitions, then a line for each that has none."""
    yield out(standing.test, BOLD)
    histories = sorted(standing.histories, key=lambda history: _ORDER.index(history.trend))
    eventful = [history for history in histories if history.transitions or history.trend is Trend.FLAKY]
    for history in eventful:
        yield ""
        yield from _story(history, out)
    if steady := [_steady_row(history) for history in histories if history not in eventful]:
        yield ""
        yield out("No change on", BOLD)
        yield from out.columns(steady, "  ")


def _story(history: History, out: Layout) -> Iterator[str]:
    yield out(f"{history.configuration}: {trend_phrase(history)}", BOLD)
    if hidden := history.transitions + 1 - len(history.spans):
        yield out(f"  ({counted(hidden, 'earlier transition')}; --all shows them)", DIM)
    yield from out.columns([_span_row(span) for span in history.spans], "  ")
    if history.trend is Trend.REGRESSED and history.first_bad and history.last_good:
        yield out(f"  first bad: {run_name(history.first_bad)} {history.first_bad.url}".rstrip())
        yield out(f"  last good: {run_name(history.last_good)}")
        yield from (out(f"  {change}") for change in changes_between(history.last_good, history.first_bad))
    if sentence := kind_change(history):
        yield out(f"  {sentence}", YELLOW)


def _span_row(span: Span) -> tuple[str, ...]:
    what = span.mark.signature or (span.mark.kind if span.mark.status.failed else "") or ""
    unstable = f" ({span.mark.instability})" if span.mark.instability else ""
    return span.first.started, span.first.id, span.mark.status, counted(span.count, "run"), what + unstable


def _steady_row(history: History) -> tuple[str, ...]:
    [span] = history.spans
    since = f" since {span.first.started}" if span.first.started else ""
    return history.configuration, span.mark.status, counted(span.count, "run") + since, span.mark.signature


def history_record(history: History) -> dict[str, object]:
    """The JSON fields for a history's trend, its first bad run and any change in its kind of failure."""
    record: dict[str, object] = {"trend": history.trend, "runs": history.runs}
    if history.trend is Trend.REGRESSED and history.first_bad and history.last_good:
        record |= {"first_bad": _run_record(history.first_bad), "last_good": _run_record(history.last_good)}
    if change := history.kind_change:
        record["kind_change"] = {"before": change.before, "after": change.after, "run": change.run.id}
    return record


def history_records(standing: Standing) -> Iterator[dict[str, object]]:
    for history in standing.histories:
        spans = [
            {"status": span.mark.status, "signature": span.mark.signature, "runs": span.count} | _run_record(span.first)
            for span in history.spans
        ]
        cell = {"test": standing.test, "configuration": history.configuration, "status": history.latest.result.status}
        yield cell | history_record(history) | {"transitions": spans}


def _run_record(run: Run) -> dict[str, object]:
    known = {"timestamp": run.started, "url": run.url}
    known |= {"compiler_commit": run.compiler_commit, "suite_commit": run.suite_commit}
    return {"run": run.id} | {key: value for key, value in known.items() if value}
