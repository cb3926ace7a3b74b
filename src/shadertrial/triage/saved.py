"""The verdicts that `triage` reached, kept in the store for as long as the results that they judge are the latest."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

import msgspec
from msgspec import Struct

from shadertrial.expectations.survey import Standing, Survey
from shadertrial.records import Verdict
from shadertrial.results.store import Store
from shadertrial.triage.verdicts import judge_faults


class _Saved(Struct, frozen=True):
    results: str
    verdicts: Sequence[Verdict]


def save_verdicts(store: Store, standings: Sequence[Standing], verdicts: Sequence[Verdict]) -> None:
    """Keep verdicts, which are sorted by test, together with a digest of the results that they judge."""
    by_test = {test: list(own) for test, own in groupby(verdicts, lambda verdict: verdict.test)}
    saved = {each.test: _Saved(_digest(each), by_test[each.test]) for each in standings if each.test in by_test}
    store.set_notes({_key(test): msgspec.json.encode(each).decode() for test, each in saved.items()})


def known_verdicts(survey: Survey, standings: Sequence[Standing]) -> dict[str, Sequence[Verdict]]:
    """For each failing test, the verdicts that `triage` saved, or else those from the logs and the matrix."""
    return {
        each.test: _saved(survey.store, each) or judge_faults(each.faults, each.cells, survey.conditions)
        for each in standings
        if each.faults
    }


def _saved(store: Store, standing: Standing) -> Sequence[Verdict]:
    with suppress(msgspec.DecodeError):
        saved = msgspec.json.decode(store.note(_key(standing.test)) or "", type=_Saved)
        if saved.results == _digest(standing):
            return saved.verdicts
    return ()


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
