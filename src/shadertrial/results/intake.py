"""Reading sources into the store, and keeping count. One bad file does not stop the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.records import Run, Status
from shadertrial.results.batches import Batch
from shadertrial.results.columns import column_for, column_of_suite
from shadertrial.results.readers.documents import Reader, nothing_found
from shadertrial.results.readers.files import DAMAGE, files_in
from shadertrial.results.readers.sections import Hints, JobCommits
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows
from shadertrial.toolchain.settings import Settings


class Received(Struct, frozen=True):
    """What one file said of one run."""

    source: str
    run: Run
    statuses: dict[Status, int]


class Intake:
    def __init__(self, store: Store, settings: Settings, tell: Callable[[str], None]) -> None:
        self.store, self.settings, self.tell = store, settings, tell
        self.workflows = Workflows(settings)
        self.received: list[Received] = []
        self.errors: list[InputError] = []
        self.changed = 0
        """How many results were new to the store, or added to what it knew."""
        self.fruitful: set[Path] = set()
        """The sources that gave a result or an error."""

    def read_stream(self, stream: IO[bytes], name: str, hints: Hints) -> None:
        before = self._progress()
        self.read_job_logs(stream, name, hints, {})
        if before == self._progress():
            self.errors.append(nothing_found(name))

    def read_job_logs(self, stream: IO[bytes], name: str, hints: Hints, commits: JobCommits) -> bool:
        """Record a run's logs, and return whether all could be read. Logs without any result are no error.

        `commits` holds what the run's earlier attempts checked out, and is brought up to date.
        """
        failures = len(self.errors)
        self.record(self._columns(self._reader(hints, commits), stream, name), hints)
        return len(self.errors) == failures

    def read_commits(self, stream: IO[bytes], name: str, commits: JobCommits) -> None:
        """Fill in what the jobs of a run checked out, and record nothing."""
        apart = Intake(self.store, self.settings, lambda note: None)
        list(apart._columns(apart._reader(Hints(workflow=name), commits), stream, name))

    def columns_of(self, batch: Batch, hints: Hints) -> Iterator[Column]:
        """Read a batch and count its results. The caller records them."""
        for group in batch:
            reader, before = self._reader(hints, {}), self._progress()
            for path in group.paths:
                try:
                    with path.open("rb") as stream:
                        if group.start:
                            stream.seek(group.start)
                        for column in self._columns(reader, stream, str(path), group.size):
                            yield replace(column, saved=column.saved or group.saved)
                except OSError as error:
                    self.errors.append(InputError(error.strerror or str(error), path))
            if before != self._progress():
                self.fruitful.add(group.source)

    def record(self, columns: Iterable[Column], hints: Hints) -> None:
        """Record what was read. A run's column may depend on all that came before it."""
        is_own_name = hints.configuration and not self.workflows.named(hints.configuration)

        def placed_by(column: Column) -> Run | str:
            """The run, if it has a label; its suite, if it has the user's own name; and else nothing."""
            run, name = column.run, column.run.configuration.name
            if is_own_name and name in (hints.configuration, f"{hints.configuration} ({run.suite})"):
                return run.suite
            return run if run.origin == "local" and name != hints.configuration else ""

        for key, group in groupby(columns, placed_by):
            first = next(group)
            name = label = first.run.configuration.name
            if isinstance(key, Run):
                name = column_for(key, self.store)
            elif key:
                name = column_of_suite(first.run, hints.configuration, self.store)
            if name not in (label, hints.configuration):
                self.tell(f"{label} has results of another compiler or device, so run {first.run.id} goes in {name}")
            self.changed += self.store.record_all(
                self._moved(each, name if key else "") for each in chain([first], group)
            )

    def _moved(self, column: Column, name: str) -> Column:
        if name in ("", column.run.configuration.name):
            return column
        moved = column.renamed(name)
        self.received[:] = [replace(each, run=moved.run) if each.run is column.run else each for each in self.received]
        return moved

    def _reader(self, hints: Hints, commits: JobCommits) -> Reader:
        return Reader(self.workflows, hints, self.store, self.tell, commits)

    def _progress(self) -> int:
        return len(self.received) + len(self.errors)

    def _columns(self, reader: Reader, stream: IO[bytes], name: str, size: int | None = None) -> Iterator[Column]:
        try:
            for file in files_in(stream, name, size):
                try:
                    for column in reader.read(file):
                        statuses = Counter([result.status for result in column.results])
                        self.received.append(Received(file.name, column.run, dict(statuses)))
                        yield replace(column, saved=file.saved)
                except InputError as error:
                    self.errors.append(error)
        except InputError as error:
            self.errors.append(error)
        except DAMAGE as error:
            self.errors.append(InputError(f"the archive is damaged or cut short: {error}", name))
