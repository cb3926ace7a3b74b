"""What the dashboard loads at once: the grid, and what needs attention. Tests and configurations go by index."""

from collections.abc import Callable, Mapping, Sequence

from shadertrial.expectations.causes import Cause, group_by_cause
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.vocabulary import Role, essentials, role
from shadertrial.records import Configuration, Status, Verdict
from shadertrial.report.causes import cause_symptom
from shadertrial.report.matrix import GLYPHS
from shadertrial.report.tables import one_line
from shadertrial.report.wording import kind_change, symptom, trend_phrase

Data = dict[str, object]


def overview(
    standings: Sequence[Standing], configurations: Sequence[Configuration], verdicts: Mapping[str, Sequence[Verdict]]
) -> Data:
    columns = {configuration.name: index for index, configuration in enumerate(configurations)}
    rows = {standing.test: index for index, standing in enumerate(standings)}

    def listing(phrase: Callable[[History], str]) -> list[Data]:
        """An entry for each test and phrase, with the configurations that share it."""
        entries: dict[tuple[str, str], list[int]] = {}
        for standing in standings:
            for history in standing.histories:
                if words := phrase(history):
                    entries.setdefault((standing.test, words), []).append(columns[history.configuration])
        return [{"test": rows[test], "note": one_line(words), "on": on} for (test, words), on in entries.items()]

    by_test = {standing.test: standing for standing in standings}
    steady = [each for own in verdicts.values() for each in own if _is_steady(each.configurations, by_test[each.test])]
    causes = [
        _cause(cause, by_test)
        | {"tests": [rows[test] for test in cause.tests], "on": [columns[name] for name in cause.configurations]}
        for cause in group_by_cause(steady)
    ]
    return {
        "updated": max((history.latest.run.started for each in standings for history in each.histories), default=""),
        "statuses": {glyph: status for status, glyph in GLYPHS.items()},
        "configurations": [_configuration(configuration) for configuration in configurations],
        "tests": [_row(standing, columns) for standing in standings],
        "causes": sorted(causes, key=lambda cause: str(cause["since"])[:10], reverse=True),
        "unresolved": listing(_unresolved),
        "changed": listing(kind_change),
        "stale": listing(_stale),
        "flaky": listing(lambda history: trend_phrase(history) if history.trend is Trend.FLAKY else ""),
    }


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


def _is_steady(names: Sequence[str], standing: Standing) -> bool:
    """Whether some of these configurations fail unexpectedly, and not by a flake."""
    return any(
        each.configuration in names and each.latest.result.status.unexpected and each.trend is not Trend.FLAKY
        for each in standing.histories
    )


def _cause(cause: Cause, standings: Mapping[str, Standing]) -> Data:
    beginnings = [
        history.first_bad.started
        for verdict in cause.verdicts
        for history in standings[verdict.test].histories
        if history.configuration in verdict.configurations and history.first_bad and history.first_bad.started
    ]
    return {
        "title": one_line(cause_symptom(cause)),
        "conditions": cause.conditions,
        "since": min(beginnings, default=""),
        "verdict": verdict_data(cause.verdict),
    }


def _configuration(configuration: Configuration) -> Data:
    facets = {role(feature): feature for feature in essentials(configuration.features)}
    return {
        "name": one_line(configuration.name),
        "device": facets.get(Role.VENDOR, ""),
        "api": facets.get(Role.API, ""),
        "compiler": facets.get(Role.COMPILER, ""),
    }


def _row(standing: Standing, columns: Mapping[str, int]) -> Data:
    cells = [" "] * len(columns)
    for history in standing.histories:
        cells[columns[history.configuration]] = GLYPHS[history.latest.result.status]
    flaky = [columns[history.configuration] for history in standing.flaky]
    return {"name": one_line(standing.test), "cells": "".join(cells), "flaky": flaky}


def _stale(history: History) -> str:
    if history.latest.result.status is not Status.XPASS or history.trend is Trend.FLAKY:
        return ""
    since = history.spans[-1].first.started[:10]
    return f"passes since {since}" if since else "passes"


def _unresolved(history: History) -> str:
    result = history.latest.result
    return symptom(result.outcome) if result.status is Status.UNRESOLVED else ""
