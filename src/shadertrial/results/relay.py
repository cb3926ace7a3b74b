"""Ingesting on several cores. Workers read their batches at the same time, and then take turns to record them.

Undated runs from files of one age stand in the order that they were recorded in, so the turns keep the order of the
files. No result passes between processes, which would cost a quarter as much as reading it.

A large file is read in parts. That is right only while no part needs what an earlier one said, so at the first part
whose runs differ in their setting, the file is read again as a whole. Recording a result twice changes nothing.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from shadertrial.errors import InputError
from shadertrial.records import Run
from shadertrial.results.batches import Batch, Group
from shadertrial.results.intake import Intake, Received
from shadertrial.results.readers.attribution import UNNAMED
from shadertrial.results.readers.sections import Hints
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.workers import Workers, default_worker_count
from shadertrial.toolchain.settings import Settings

MAX_WORKERS = 6
"""Recording is a fifth of the work or more, so further workers would only wait for their turn."""

_MAX_WAITING_RESULTS = 150_000

_Setting = tuple[object, ...]
"""What the runs in a part of a file have in common."""


class _Tally(Struct, frozen=True):
    changed: int = 0
    received: list[Received] = []
    errors: list[InputError] = []
    notes: list[str] = []
    fruitful: set[Path] = set()
    is_of_part: bool = False


def record_in_turns(intake: Intake, batches: Sequence[Batch], hints: Hints, count: int | None) -> None:
    settings: dict[Group, _Setting] = {}
    read_whole: set[Group] = set()

    def leg(batch: Batch, previous: list[Future[_Tally]]) -> _Tally:
        whole = _whole(batch)
        with workers.tools.worker() as worker:
            read = partial(worker.call, TimeBudget(0), _read_ahead, intake.store.path, intake.settings, hints)
            setting = None if whole in read_whole else read(batch)
            for future in previous:
                future.result()
            if whole in read_whole:
                return _Tally()
            if batch[0] != whole and not (setting and settings.setdefault(whole, setting) == setting):
                read_whole.add(whole)
                read([whole])
            return worker.call(TimeBudget(0), _record)

    count = min(count or default_worker_count(), MAX_WORKERS)
    with ThreadPoolExecutor(count) as threads, Workers(count) as workers, ExitStack() as stack:
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        legs: list[Future[_Tally]] = []
        for batch in batches:
            legs.append(threads.submit(leg, batch, legs[-1:]))
        tallies = list(map(Future.result, legs))
    intake.changed += sum(each.changed for each in tallies)
    pairs = zip(batches, tallies, strict=True)
    kept = [tally for batch, tally in pairs if not (tally.is_of_part and _whole(batch) in read_whole)]
    for tally in kept:
        intake.received += tally.received
        intake.errors += tally.errors
        intake.fruitful |= tally.fruitful
    for note in dict.fromkeys(note for tally in kept for note in tally.notes):
        intake.tell(note)


def _whole(batch: Batch) -> Group:
    return replace(batch[0], start=0, size=None)


# The rest runs in a worker.

_waiting: list[Callable[[], _Tally]] = []
_store = cache(Store)


def _read_ahead(store: Path, settings: Settings, hints: Hints, batch: Batch) -> _Setting | None:
    """Read a batch, for `_record` to record in this worker's turn. What is too large to hold is read then.

    Returns the one setting of all its runs, if they have one.
    """
    notes: list[str] = []
    intake = Intake(_store(store), settings, notes.append)
    columns = intake.columns_of(batch, hints)
    ahead: list[Column] = []
    size = 0
    while size < _MAX_WAITING_RESULTS and (column := next(columns, None)):
        ahead.append(column)
        size += len(column.results)

    def record() -> _Tally:
        intake.record(chain(ahead, columns), hints)
        is_part = batch[0].size is not None
        return _Tally(intake.changed, intake.received, intake.errors, notes, intake.fruitful, is_part)

    _waiting[:] = [record]
    found = {_setting(column.run) for column in ahead}
    return found.pop() if len(found) == 1 and size < _MAX_WAITING_RESULTS and not intake.errors else None


def _record() -> _Tally:
    return _waiting.pop()()


def _setting(run: Run) -> _Setting:
    """A run without what it has to itself. The rest may come from a job, a link or a table far above it."""
    configuration = replace(run.configuration, device="")
    return astuple(replace(run, id="" if run.id.startswith(UNNAMED) else run.id, configuration=configuration))
