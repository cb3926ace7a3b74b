"""The verdicts that `triage` reached, kept in the store for as long as the results that they judge are the latest."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import find_faults
from shadertrial.expectations.survey import Standing, Survey
from shadertrial.records import Confidence, Verdict
from shadertrial.results.store import Store
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.triage.verdicts import judge_faults, on_unexpected_failures


class _Saved(Struct, frozen=True):
    results: str
    verdicts: Sequence[Verdict]
    proved: bool = False
    """Whether a confirmed verdict had to be proved. Version 0.1.0 confirmed whatever it saw no reason to doubt."""


def save_verdicts(store: Store, standings: Sequence[Standing], verdicts: Sequence[Verdict]) -> None:
    """Keep verdicts, which are sorted by test, together with a digest of the results that they judge."""
    by_test = {test: list(own) for test, own in groupby(verdicts, lambda verdict: verdict.test)}
    saved = {
        each.test: _Saved(_digest(each), by_test[each.test], proved=True) for each in standings if each.test in by_test
    }
    store.set_notes({_key(test): msgspec.json.encode(each).decode() for test, each in saved.items()})


def saved_verdicts(store: Store, standings: Iterable[Standing]) -> dict[str, Sequence[Verdict]]:
    """The verdicts of the tests whose latest results `triage` has judged."""
    return {each.test: saved for each in standings if each.faults and (saved := _saved(store, each))}


def known_verdicts(survey: Survey, standings: Sequence[Standing]) -> dict[str, Sequence[Verdict]]:
    """For each failing test, the verdicts that `triage` saved, or else those that need no compiling."""
    saved = saved_verdicts(survey.store, standings)
    return {
        each.test: saved.get(each.test) or judge_faults(each.faults, each.cells, survey.conditions)
        for each in standings
        if each.faults
    }


def verdicts_on_run(cells: Sequence[Cell], workflows: Workflows, store: Path | None) -> list[Verdict]:
    """Like `known_verdicts`, for the unexpected failures of one run. `store` is where it was recorded, if it was."""
    failed = {cell.result.test for cell in cells if cell.result.status.unexpected and cell.result.status.failed}
    rows: dict[str, list[Cell]] = {test: [] for test in sorted(failed)}
    for cell in cells:
        if cell.result.test in failed:
            rows[cell.result.test].append(cell)
    saved = _saved_for(rows, workflows, store) if store and rows else {}
    conditions = Conditions({cell.run.configuration.name: cell.run.configuration for cell in cells}.values(), workflows)
    verdicts: list[Verdict] = []
    for test, row in rows.items():
        found = saved.get(test) or judge_faults(find_faults(row, conditions), row, conditions)
        verdicts += on_unexpected_failures(found, row)
    return verdicts


def _saved_for(rows: Mapping[str, Sequence[Cell]], workflows: Workflows, path: Path) -> dict[str, Sequence[Verdict]]:
    """The saved verdicts of the tests whose results in `rows` are the store's latest."""
    with suppress(Error), Store(path, create=False) as store, store.snapshot():
        judged = [test for test in rows if store.note(_key(test))]
        standings = Survey(store, workflows).standings(judged) if judged else []
        current = (each for each in standings if _runs(rows[each.test]) <= _runs(each.cells))
        return saved_verdicts(store, current)
    return {}


def _runs(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    return {(cell.run.id, cell.result.configuration) for cell in cells}


def _saved(store: Store, standing: Standing) -> Sequence[Verdict]:
    with suppress(msgspec.DecodeError):
        saved = msgspec.json.decode(store.note(_key(standing.test)) or "", type=_Saved)
        if saved.results == _digest(standing):
            return saved.verdicts if saved.proved else [_unproved(each) for each in saved.verdicts]
    return ()


def _unproved(verdict: Verdict) -> Verdict:
    if verdict.confidence is Confidence.SUSPECTED:
        return verdict
    doubt = "not confirmed: an earlier version of shadertrial reached this without a proof; triage it again"
    return replace(verdict, confidence=Confidence.SUSPECTED, evidence=(*verdict.evidence, doubt))


def _key(test: str) -> str:
    return f"verdicts:{test}"


def _digest(standing: Standing) -> str:
    """A local failure that recurs with the same test, module and driver is the same result."""
    facts = []
    for cell in standing.cells:
        result, outcome = cell.result, cell.result.outcome
        source = (result.fingerprint, result.test_digest) if result.fingerprint else (cell.run.id, cell.run.attempt)
        failure = (source, outcome and outcome.signature, outcome and outcome.message) if result.status.failed else ()
        facts.append((result.configuration, result.status.failed, failure))
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
