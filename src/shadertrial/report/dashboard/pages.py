"""The data of tests' own pages, which the dashboard loads when one is opened."""

from collections.abc import Callable, Sequence

from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.xfails import lines_to_copy
from shadertrial.records import Mismatch, Run, Verdict
from shadertrial.report.bug import bug_report
from shadertrial.report.causes import verdicts_on
from shadertrial.report.dashboard.overview import Data, verdict_data
from shadertrial.report.elements import element_rows, mismatch_caption
from shadertrial.report.markdown import is_linkable
from shadertrial.report.matrix import GLYPHS
from shadertrial.report.tables import one_line
from shadertrial.report.text import printable
from shadertrial.report.wording import changes_between, fault_symptom, kind_change, run_name, trend_phrase

RUNS_SHOWN = 90
"""How far back a configuration's strip of results goes."""

_MOST_ELEMENTS = 32
_MOST_MISMATCHES = 8

Save = Callable[[bytes, str], str]
"""Takes a file's content and suffix, and gives its address."""


class Pages:
    """Several tests' pages, with one table of the runs that they refer to."""

    def __init__(self, configurations: Sequence[str], save: Save) -> None:
        self._columns = {name: index for index, name in enumerate(configurations)}
        self._save = save
        self._pages: list[Data] = []
        self._runs: dict[tuple[str, str, str], int] = {}

    def add(self, standing: Standing, verdicts: Sequence[Verdict]) -> None:
        faults = [self._fault(standing, fault, verdicts) for fault in standing.faults]
        self._pages.append({"faults": faults, "histories": [self._history(each) for each in standing.histories]})

    def content(self) -> Data:
        runs = [(one_line(run), one_line(started), url if is_linkable(url) else "") for run, started, url in self._runs]
        return {"pages": self._pages, "runs": runs}

    def _run(self, run: Run) -> int:
        return self._runs.setdefault((run.id, run.started, run.url), len(self._runs))

    def _history(self, history: History) -> Data:
        spans, room = [], RUNS_SHOWN
        for span in reversed(history.spans):
            count = min(span.count, room)
            spans.append((GLYPHS[span.mark.status], count, self._run(span.first), one_line(span.mark.signature)))
            if not (room := room - count):
                break
        notes = [kind_change(history), history.latest.result.reason]
        if history.trend is Trend.REGRESSED and history.first_bad and history.last_good:
            notes += [f"first bad: {run_name(history.first_bad)}"]
            notes += changes_between(history.last_good, history.first_bad)
        return {
            "on": self._columns[history.configuration],
            "run": self._run(history.latest.run),
            "spans": spans[::-1],
            "trend": trend_phrase(history) if history.trend in (Trend.FLAKY, Trend.REGRESSED, Trend.FIXED) else "",
            "notes": [one_line(note) for note in notes if note],
        }

    def _fault(self, standing: Standing, fault: Fault, verdicts: Sequence[Verdict]) -> Data:
        report, outcome = bug_report(standing, fault, verdicts), fault.outcome
        flaky = {history.configuration for history in standing.flaky}
        return {
            "title": one_line(fault_symptom(fault)),
            "unexpected": fault.unexpected,
            "on": [self._columns[name] for name in fault.configurations],
            "condition": fault.condition.expression,
            "doubts": [one_line(doubt) for doubt in fault.condition.doubts],
            "verdicts": [verdict_data(verdict) for verdict in verdicts_on(fault, verdicts)],
            "from": self._columns[fault.cells[0].result.configuration],
            "log": printable(outcome.excerpt) if outcome else "",
            "mismatches": [self._mismatch(each) for each in outcome.mismatches[:_MOST_MISMATCHES]] if outcome else [],
            "report": report.markdown,
            "tracker": report.tracker,
            "xfail": lines_to_copy(fault) if flaky.isdisjoint(fault.configurations) else "",
        }

    def _mismatch(self, mismatch: Mismatch) -> Data:
        data: Data = {"caption": one_line(mismatch_caption(mismatch)), "rows": element_rows(mismatch, _MOST_ELEMENTS)}
        if mismatch.format == "PNG" and mismatch.expected and mismatch.actual:
            from shadertrial.report.dashboard.images import compare_images  # numpy and Pillow are slow to import.

            data["images"] = {
                label: self._save(png, ".png")
                for label, png in compare_images(mismatch.expected, mismatch.actual).items()
            }
        return data
