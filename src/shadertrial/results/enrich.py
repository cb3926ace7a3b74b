"""Joining two accounts of one run or result, such as a table's row and the log behind it. Nothing known is erased."""

from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from shadertrial.records import Kind, Outcome, Result, Run, Status

_Record = TypeVar("_Record", bound=Struct)


def enrich_run(old: Run, new: Run) -> Run:
    return replace(_fill(old, new), configuration=_fill(old.configuration, new.configuration))


def enrich_result(old: Result, new: Result) -> Result:
    if old.status is new.status:
        return replace(_fill(old, new), outcome=_enrich_outcome(old.outcome, new.outcome))
    winner, loser = (new, old) if _WEIGHT.index(new.status) > _WEIGHT.index(old.status) else (old, new)
    agrees = loser.status is Status.PASS_OR_XFAIL or loser.status.failed == winner.status.failed
    return _fill(winner, loser) if agrees else winner


# Where two accounts of a run disagree, the order of ingestion must not decide, and a pass must not hide a failure.
_WEIGHT = (
    Status.PASS_OR_XFAIL,
    Status.UNSUPPORTED,
    Status.PASS,
    Status.XFAIL,
    Status.XPASS,
    Status.UNRESOLVED,
    Status.FAIL,
    Status.TIMEOUT,
)


def _enrich_outcome(old: Outcome | None, new: Outcome | None) -> Outcome | None:
    if old is None or new is None:
        return old or new
    fuller, other = (new, old) if _detail(new) > _detail(old) else (old, new)
    return _fill(fuller, other) if other.kind in (fuller.kind, Kind.UNKNOWN) else fuller


def _detail(outcome: Outcome) -> tuple[bool, int]:
    return outcome.kind is not Kind.UNKNOWN, sum(map(bool, astuple(outcome)))


def _fill(record: _Record, other: _Record) -> _Record:
    """The record with its empty fields taken from the other."""
    gaps = {name: value for name, value in asdict(other).items() if value and not getattr(record, name)}
    return replace(record, **gaps)
