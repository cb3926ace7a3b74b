"""What the dashboard loads at once: the grid and the first page. Tests and configurations go by index."""

from collections.abc import Mapping, Sequence

from shadertrial.expectations.survey import Standing
from shadertrial.expectations.vocabulary import Role, essentials, role
from shadertrial.records import Action, Configuration, Status, Verdict
from shadertrial.report.causes import verdict_line
from shadertrial.report.dashboard.attention import Attention
from shadertrial.report.dashboard.phrases import Data
from shadertrial.report.matrix import GLYPHS
from shadertrial.report.tables import one_line
from shadertrial.report.wording import symptom


def overview(
    standings: Sequence[Standing], configurations: Sequence[Configuration], verdicts: Mapping[str, Sequence[Verdict]]
) -> Data:
    columns = {configuration.name: index for index, configuration in enumerate(configurations)}
    attention = Attention(standings, columns)
    phrases: dict[str, int] = {}

    def row(standing: Standing) -> Data:
        cells = [" "] * len(columns)
        for history in standing.histories:
            cells[columns[history.configuration]] = GLYPHS[history.latest.result.status]
        return {
            "name": one_line(standing.test),
            "cells": "".join(cells),
            "flaky": [columns[history.configuration] for history in standing.flaky],
            "changed": [columns[history.configuration] for history in standing.changed_kind],
            "new": [columns[history.configuration] for history in standing.histories if attention.newly_fails(history)],
            "causes": [
                (phrases.setdefault(phrase, len(phrases)), [columns[name] for name in names])
                for phrase, names in _searchable(standing, verdicts.get(standing.test, ()))
            ],
        }

    rows = [row(standing) for standing in standings]
    return attention.content(verdicts) | {
        "statuses": {glyph: status for status, glyph in GLYPHS.items()},
        "configurations": [_configuration(configuration) for configuration in configurations],
        "tests": rows,
        "phrases": [one_line(phrase) for phrase in phrases],
    }


def _searchable(standing: Standing, verdicts: Sequence[Verdict]) -> list[tuple[str, Sequence[str]]]:
    """The words that each of a test's failures can be found by, with the configurations that have it."""
    found: list[tuple[str, Sequence[str]]] = []
    for verdict in verdicts:
        found.append((verdict.signature, verdict.configurations))
        if verdict.action is not Action.TRIAGE:
            found.append((verdict_line(verdict), verdict.configurations))
    for history in standing.histories:
        if history.latest.result.status is Status.UNRESOLVED:
            found.append((symptom(history.latest.result.outcome), [history.configuration]))
    return found


def _configuration(configuration: Configuration) -> Data:
    """Each filter has at least one value that selects the configuration."""

    def values(wanted: Role, otherwise: str | None) -> list[str]:
        named = [feature for feature in essentials(configuration.features) if role(feature) is wanted]
        return named or [one_line(otherwise or "unknown")]

    # The suite has no vendor feature for Apple's GPUs.
    is_mac = not configuration.features.isdisjoint(("Darwin", "Metal"))
    return {
        "name": one_line(configuration.name),
        "device": values(Role.VENDOR, "macOS" if is_mac else configuration.device),
        "api": values(Role.API, configuration.api),
        "compiler": values(Role.COMPILER, configuration.compiler),
    }
