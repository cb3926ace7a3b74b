"""Ingesting on several cores. Workers read their batches at the same time, and then take turns to record them.

Undated runs from files of one age stand in the order that they were recorded in, so the turns keep the order of the
files. No result passes between processes, which would cost a quarter as much as reading it.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import chain
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.results.batches import Batch
from shadertrial.results.intake import Intake, Received
from shadertrial.results.readers.sections import Hints
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.workers import Workers, default_worker_count
from shadertrial.toolchain.settings import Settings

MAX_WORKERS = 6
"""Recording is a fifth of the work or more, so further workers would only wait for their turn."""

_MAX_WAITING_RESULTS = 50_000


class _Tally(Struct, frozen=True):
    received: list[Received]
    errors: list[InputError]
    notes: list[str]
    fruitful: set[Path]
    changed: int


def record_in_turns(intake: Intake, batches: Sequence[Batch], hints: Hints, count: int | None) -> None:
    def leg(batch: Batch, previous: list[Future[_Tally]]) -> _Tally:
        with workers.tools.worker() as worker:
            worker.call(TimeBudget(0), _read_ahead, intake.store.path, intake.settings, batch, hints)
            for future in previous:
                future.result()
            return worker.call(TimeBudget(0), _record)

    count = min(count or default_worker_count(), MAX_WORKERS)
    with ThreadPoolExecutor(count) as threads, Workers(count) as workers, ExitStack() as stack:
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        legs: list[Future[_Tally]] = []
        for batch in batches:
            legs.append(threads.submit(leg, batch, legs[-1:]))
        for tally in map(Future.result, legs):
            intake.received += tally.received
            intake.errors += tally.errors
            intake.fruitful |= tally.fruitful
            intake.changed += tally.changed
            for note in tally.notes:
                intake.tell(note)


# The rest runs in a worker.

_waiting: list[Iterator[_Tally | None]] = []
_store = cache(Store)


def _read_ahead(store: Path, settings: Settings, batch: Batch, hints: Hints) -> None:
    _waiting[:] = [_read_then_record(_store(store), settings, batch, hints)]
    next(_waiting[0])


def _record() -> _Tally:
    tally = next(_waiting.pop())
    assert tally
    return tally


def _read_then_record(store: Store, settings: Settings, batch: Batch, hints: Hints) -> Iterator[_Tally | None]:
    """Read a batch, pause until it is this worker's turn, then record it. What is too large to hold is read then."""
    notes: list[str] = []
    intake = Intake(store, settings, notes.append)
    columns = intake.columns_of(batch, hints)
    ahead: list[Column] = []
    size = 0
    while size < _MAX_WAITING_RESULTS and (column := next(columns, None)):
        ahead.append(column)
        size += len(column.results)
    yield None
    intake.record(chain(ahead, columns), hints)
    yield _Tally(intake.received, intake.errors, notes, intake.fruitful, intake.changed)
