"""The data of the first page: what broke last night, and what else somebody should look at."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

from shadertrial.expectations.causes import Cause, group_by_cause
from shadertrial.expectations.history import History, Onset, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.records import Run, Status, Verdict
from shadertrial.records.result import timestamp
from shadertrial.report.causes import cause_symptom
from shadertrial.report.dashboard.phrases import Data, earlier_result, is_stale, run_data, stale_advice, verdict_data
from shadertrial.report.tables import one_line
from shadertrial.report.wording import changes_between, symptom, trend_phrase

NIGHT = timedelta(hours=20)
"""A change is new this long before the latest result. A whole day would reach a nightly run that started late."""

_SILENCE = timedelta(days=2)

_Note = tuple[str, Run | None]
"""What a list says about one test on one configuration, and the run since which that holds."""


class Attention:
    """Tests and configurations go by their index."""

    def __init__(self, standings: Sequence[Standing], columns: Mapping[str, int]) -> None:
        self._standings = standings
        self._columns = columns
        self._rows = {standing.test: index for index, standing in enumerate(standings)}
        self._newest: dict[str, Run] = {}
        for standing in standings:
            for history in standing.histories:
                run = history.latest.run
                if run.started > self._newest.setdefault(run.configuration.name, run).started:
                    self._newest[run.configuration.name] = run
        self._updated = max((run.started for run in self._newest.values()), default="")
        self._nightfall = _earlier(self._updated, NIGHT)
        self._has_past = any(history.runs > 1 for each in standings for history in each.histories)

    def content(self, verdicts: Mapping[str, Sequence[Verdict]]) -> Data:
        silence = _earlier(self._updated, _SILENCE)
        silent = [(name, run) for name, run in self._newest.items() if "" < run.started < silence and not run.by_hand]
        return {
            "updated": one_line(self._updated),
            "newSince": self._nightfall,
            "hasPast": self._has_past,
            "silent": [{"on": self._columns[name], "run": run_data(run)} for name, run in silent],
            "causes": self._causes(verdicts),
            "unresolved": self._listing(_unresolved),
            "changed": self._listing(_changed),
            "stale": self._listing(_stale, stale_advice),
            "flaky": self._listing(_flaky),
            "fixed": self._listing(self._fixed),
        }

    def newly_fails(self, history: History) -> bool:
        """Whether the test began to fail as it does now last night, and not by a flake."""
        onset = history.onset
        if not onset or history.latest.result.status is Status.XPASS or _is_flake(history):
            return False
        return self._is_new(onset.run, history)

    def _is_new(self, run: Run, history: History) -> bool:
        if run.started and self._nightfall:
            return self._has_past and run.started >= self._nightfall
        return history.runs > 1 and run == history.latest.run

    def _causes(self, verdicts: Mapping[str, Sequence[Verdict]]) -> list[Data]:
        """New causes keep their order, the largest first. The others follow, by the day of their latest failure."""
        steady = [each for own in verdicts.values() for each in own if self._steady_failures(each)]
        causes = [self._cause(cause) for cause in group_by_cause(steady)]
        older = sorted((each for each in causes if not each["newTests"]), key=lambda c: str(c["grew"]), reverse=True)
        return [each for each in causes if each["newTests"]] + older

    def _histories(self, verdict: Verdict) -> list[History]:
        histories = self._standings[self._rows[verdict.test]].histories
        return [history for history in histories if history.configuration in verdict.configurations]

    def _steady_failures(self, verdict: Verdict) -> list[tuple[History, Onset]]:
        """Where the verdict's fault is unexpected, and no flake."""
        return [(each, each.onset) for each in self._histories(verdict) if each.onset and not _is_flake(each)]

    def _cause(self, cause: Cause) -> Data:
        failures = [failure for verdict in cause.verdicts for failure in self._steady_failures(verdict)]
        failures.sort(key=lambda failure: failure[1].run.started)
        new = [(history, onset) for history, onset in failures if self.newly_fails(history)]
        histories = [history for verdict in cause.verdicts for history in self._histories(verdict)]
        expected = [history for history in histories if history.latest.result.status is Status.XFAIL]
        return {
            "title": one_line(cause_symptom(cause)),
            "signatures": sorted({one_line(each.signature) for each in cause.verdicts} - {""}),
            "conditions": cause.conditions,
            "verdict": verdict_data(cause.verdict),
            "tests": [self._rows[test] for test in cause.tests],
            "on": self._places([history for history, _ in failures]),
            "expectedOn": self._places(expected),
            "newTests": sorted({self._rows[history.test] for history, _ in new}),
            "oldOn": self._places([history for history, _ in failures if not self.newly_fails(history)]),
            "allNew": len(new) == len(failures),
            "since": one_line(failures[0][1].run.started[:10]),
            "grew": one_line(failures[-1][1].run.started[:10]),
            "onset": self._onset(*(new or failures)[0]),
        }

    def _places(self, histories: Sequence[History]) -> list[int]:
        return sorted({self._columns[history.configuration] for history in histories})

    def _onset(self, history: History, onset: Onset) -> Data:
        changes = changes_between(onset.run_before, onset.run) if onset.run_before else []
        return {
            "on": self._columns[history.configuration],
            "run": run_data(onset.run),
            "was": earlier_result(onset),
            "before": onset.run_before and run_data(onset.run_before),
            "changes": [one_line(change) for change in changes],
        }

    def _listing(
        self, describe: Callable[[History], _Note | None], advise: Callable[[Standing], Data] | None = None
    ) -> list[Data]:
        """An entry for each test, note and day, with the configurations that share them. The newest come first."""
        entries: dict[tuple[bool, str, int, str], list[int]] = {}
        for row, standing in enumerate(self._standings):
            for history in standing.histories:
                if note := describe(history):
                    words, run = note
                    new, day = (self._is_new(run, history), run.started[:10]) if run else (False, "")
                    entries.setdefault((new, day, row, words), []).append(self._columns[history.configuration])
        return [
            {"test": row, "note": one_line(words), "since": one_line(day), "new": new, "on": on}
            | (advise(self._standings[row]) if advise else {})
            for (new, day, row, words), on in sorted(entries.items(), key=lambda entry: entry[0][:2], reverse=True)
        ]

    def _fixed(self, history: History) -> _Note | None:
        if history.trend is not Trend.FIXED or history.latest.result.status is not Status.PASS:
            return None
        *earlier, present = history.spans
        was = earlier[-1].mark
        if not (was.status.unexpected and was.status.failed and self._is_new(present.first, history)):
            return None
        return f"no more {was.signature}" if was.signature else "passes", present.first


def _is_flake(history: History) -> bool:
    """A flaky test that fails as it never has before may have broken in earnest."""
    if history.trend is not Trend.FLAKY:
        return False
    *earlier, present = (span.mark for span in history.spans)
    seen = {mark.signature for mark in earlier if mark.status.failed}
    is_novel = bool(present.signature and seen) and seen.isdisjoint(("", present.signature))
    return not is_novel or bool(present.instability)


def _earlier(moment: str, by: timedelta) -> str:
    """An earlier time in the same spelling; nothing if `moment` is no time."""
    try:
        return timestamp((datetime.fromisoformat(moment) - by).timetuple())
    except (ValueError, OverflowError):
        return ""


def _unresolved(history: History) -> _Note | None:
    result = history.latest.result
    return (
        (symptom(result.outcome), history.onset.run) if history.onset and result.status is Status.UNRESOLVED else None
    )


def _changed(history: History) -> _Note | None:
    if not (change := history.kind_change):
        return None
    return f"{history.latest.result.status}: from {change.before} to {change.after}", change.run


def _stale(history: History) -> _Note | None:
    return ("passes", history.onset.run) if history.onset and is_stale(history) else None


def _flaky(history: History) -> _Note | None:
    if history.trend is not Trend.FLAKY:
        return None
    return f"{trend_phrase(history)}; now {history.latest.result.status}", None
