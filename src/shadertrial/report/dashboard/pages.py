"""The data of tests' own pages, which the dashboard loads when one is opened."""

from collections.abc import Callable, Iterator, Sequence

from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.xfails import lines_to_copy
from shadertrial.records import Mismatch, Outcome, Run, Status, Verdict
from shadertrial.report.bug import bug_report
from shadertrial.report.causes import verdicts_on
from shadertrial.report.dashboard.phrases import Data, earlier_result, is_stale, run_data, stale_advice, verdict_data
from shadertrial.report.elements import element_rows, mismatch_caption
from shadertrial.report.matrix import GLYPHS
from shadertrial.report.tables import one_line
from shadertrial.report.text import printable
from shadertrial.report.wording import changes_between, kind_change, shared_symptom, symptom, trend_phrase

RUNS_SHOWN = 90
"""How far back a configuration's strip of results goes."""

_MOST_ELEMENTS = 256
"""A table says how many differing elements it leaves out."""

Save = Callable[[bytes, str], str]
"""Takes a file's content and suffix, and gives its address."""


class Pages:
    """Several tests' pages, with one table of the runs that they refer to."""

    def __init__(self, configurations: Sequence[str], save: Save) -> None:
        self._columns = {name: index for index, name in enumerate(configurations)}
        self._save = save
        self._pages: list[Data] = []
        self._runs: dict[tuple[str, int, str, str], tuple[int, Run]] = {}

    def add(self, standing: Standing, verdicts: Sequence[Verdict]) -> None:
        faults = [self._fault(standing, fault, verdicts) for fault in standing.faults]
        stale = stale_advice(standing) if any(map(is_stale, standing.histories)) else None
        histories = [self._history(each) for each in standing.histories]
        self._pages.append({"faults": faults, "stale": stale, "histories": histories})

    def content(self) -> Data:
        return {"pages": self._pages, "runs": [run_data(run) for _, run in self._runs.values()]}

    def _run(self, run: Run) -> int:
        return self._runs.setdefault((run.id, run.attempt, run.started, run.url), (len(self._runs), run))[0]

    def _history(self, history: History) -> Data:
        spans, room = [], RUNS_SHOWN
        for span in reversed(history.spans):
            count = min(span.count, room)
            spans.append((GLYPHS[span.mark.status], count, self._run(span.first), one_line(span.mark.signature)))
            if not (room := room - count):
                break
        return {
            "on": self._columns[history.configuration],
            "run": self._run(history.latest.run),
            "spans": spans[::-1],
            "trend": trend_phrase(history) if history.trend in (Trend.FLAKY, Trend.REGRESSED, Trend.FIXED) else "",
            "notes": [(one_line(words), run and self._run(run)) for words, run in _notes(history)],
        }

    def _fault(self, standing: Standing, fault: Fault, verdicts: Sequence[Verdict]) -> Data:
        report = bug_report(standing, fault, verdicts)
        flaky = {history.configuration for history in standing.flaky}
        return {
            "title": one_line(shared_symptom(fault)),
            "unexpected": fault.unexpected,
            "on": [self._columns[name] for name in fault.configurations],
            "condition": fault.condition.expression,
            "doubts": [one_line(doubt) for doubt in fault.condition.doubts],
            "verdicts": [verdict_data(verdict) for verdict in verdicts_on(fault, verdicts)],
            "samples": [self._sample(outcome, names) for outcome, names in fault.samples],
            "unlogged": [self._columns[cell.result.configuration] for cell in fault.cells if not cell.result.outcome],
            "report": report.markdown,
            "tracker": report.tracker,
            "xfail": lines_to_copy(fault) if flaky.isdisjoint(fault.configurations) else "",
        }

    def _sample(self, outcome: Outcome, configurations: Sequence[str]) -> Data:
        return {
            "title": one_line(symptom(outcome)),
            "on": [self._columns[name] for name in configurations],
            "log": printable(outcome.excerpt),
            "mismatches": [self._mismatch(each) for each in outcome.mismatches],
        }

    def _mismatch(self, mismatch: Mismatch) -> Data:
        rows = element_rows(mismatch, _MOST_ELEMENTS)
        data: Data = {"caption": one_line(mismatch_caption(mismatch)), "rows": rows, "differing": mismatch.differing}
        if mismatch.format == "PNG" and mismatch.expected and mismatch.actual:
            from shadertrial.report.dashboard.images import compare_images  # numpy and Pillow are slow to import.

            data["images"] = {
                label: self._save(png, ".png")
                for label, png in compare_images(mismatch.expected, mismatch.actual).items()
            }
        return data


def _notes(history: History) -> Iterator[tuple[str, Run | None]]:
    """The turns in a history, oldest first. A note with a run ends in a link to that run."""
    good, bad, onset = history.last_good, history.first_bad, history.onset
    if history.trend is Trend.REGRESSED and good and bad:
        yield from (("last good", good), ("first bad", bad))
        yield from ((change, None) for change in changes_between(good, bad))
    if onset and onset.run_before and not (history.trend is Trend.FLAKY or (good and onset.run == bad)):
        yield f"last {earlier_result(onset)}", onset.run_before
        yield "as now since", onset.run
        yield from ((change, None) for change in changes_between(onset.run_before, onset.run))
    elif history.kind_change:
        yield kind_change(history), None
    result = history.latest.result
    if result.status is Status.UNRESOLVED and result.outcome:
        yield symptom(result.outcome), None
    if result.reason:
        yield result.reason, None
