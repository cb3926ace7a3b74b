"""Reading sources into the store, and keeping count. One bad file does not stop the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.records import Run, Status
from shadertrial.results.readers.documents import Reader, nothing_found
from shadertrial.results.readers.files import DAMAGE, files_in, paths_under
from shadertrial.results.readers.sections import Hints
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows


class Received(Struct, frozen=True):
    """What one file said of one run."""

    source: str
    run: Run
    statuses: dict[Status, int]


class Intake:
    def __init__(self, store: Store, workflows: Workflows, tell: Callable[[str], None]) -> None:
        self.store, self.workflows, self.tell = store, workflows, tell
        self.received: list[Received] = []
        self.errors: list[InputError] = []
        self.changed = 0
        """How many results were new to the store, or added to what it knew."""

    def read_path(self, path: Path, hints: Hints) -> None:
        """A file, an archive, or a folder of them. A folder or an archive may hold other files too."""
        self._record(str(path), self._in_paths(paths_under(path) if path.is_dir() else [path], hints))

    def read_stream(self, stream: IO[bytes], name: str, hints: Hints) -> None:
        self._record(name, self._columns(self._reader(hints), stream, name))

    def read_job_logs(self, stream: IO[bytes], name: str, hints: Hints) -> bool:
        """Whether all of it could be read. Many workflows run no tests, so it need have no results."""
        failures = len(self.errors)
        self.changed += self.store.record_all(self._columns(self._reader(hints), stream, name))
        return len(self.errors) == failures

    def _reader(self, hints: Hints) -> Reader:
        return Reader(self.workflows, hints, self.store, self.tell)

    def _record(self, name: str, columns: Iterable[Column]) -> None:
        before = len(self.received), len(self.errors)
        self.changed += self.store.record_all(columns)
        if before == (len(self.received), len(self.errors)):
            self.errors.append(nothing_found(name))

    def _in_paths(self, paths: Iterable[Path], hints: Hints) -> Iterator[Column]:
        reader = self._reader(hints)
        for path in paths:
            try:
                with path.open("rb") as stream:
                    yield from self._columns(reader, stream, str(path))
            except OSError as error:
                self.errors.append(InputError(error.strerror or str(error), path))

    def _columns(self, reader: Reader, stream: IO[bytes], name: str) -> Iterator[Column]:
        try:
            for file in files_in(stream, name):
                try:
                    for column in reader.read(file):
                        statuses = Counter([result.status for result in column.results])
                        self.received.append(Received(file.name, column.run, dict(statuses)))
                        yield column
                except InputError as error:
                    self.errors.append(error)
        except InputError as error:
            self.errors.append(error)
        except DAMAGE as error:
            self.errors.append(InputError(f"the archive is damaged or cut short: {error}", name))
