"""Dividing the files of an ingestion into parts that can be read independently."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import webencodings
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.results.readers.ages import in_time_order
from shadertrial.results.readers.files import DAMAGE, files_in, job_of, paths_under

BATCH_BYTES = 8 << 20
"""The size of a batch. It makes the cost of a transaction negligible, and is more than a report has."""

_PACKING = 15
"""About how much larger a log is than its archive."""

# A run's last test and then its totals. Unit tests come first in a job, so more of that job follows them.
_END_OF_RUN = re.compile(rb" :: (?<!-Unit :: ).*(?:\n[^/\n]*){1,8}?\nTotal Discovered Tests: .*")


class Group(Struct, frozen=True):
    """One file, or the logs of the jobs `NAME / build` and `NAME / test`: the second needs the first's commits."""

    source: Path
    """What the user named."""
    paths: tuple[Path, ...]
    saved: str = ""
    """When the first file was written. This dates the runs in it that give no date."""
    start: int = 0
    size: int | None = None
    """Set for a part of one large file."""

    @property
    def needs_store(self) -> bool:
        """Whether the group has xunit XML, which loses the dots in folder names. The store's tests restore them."""
        return any(".xml" in path.suffixes for path in self.paths)

    @property
    def is_shareable(self) -> bool:
        """Whether a worker can read the group: its files are regular ones, and reading them needs no store."""
        private = (path.parts[1:2] in (("dev",), ("proc",)) or not path.is_file() for path in self.paths)
        return not self.needs_store and not any(private)


Batch = list[Group]


def batches_of(sources: Iterable[Path]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    groups = [group for source in sources for group in _groups(source)]
    paths = [group.paths[0] for group in groups]
    for index, saved in in_time_order(list(map(str, paths)), list(map(_modified, paths))):
        group = replace(groups[index], saved=saved)
        if batch and (size >= BATCH_BYTES or group.needs_store):
            yield batch
            batch, size = [], 0
        batch.append(group)
        size += sum(map(_text_size, group.paths))
    if batch:
        yield batch


def with_large_files_cut(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The batches, with each large log in parts that end where a run of lit does. Each part is a batch."""
    for batch in batches:
        *others, last = batch  # A large file fills its batch.
        ends = _ends_of_parts(last.paths[0]) if len(last.paths) == 1 else []
        if len(ends) < 2:
            yield batch
            continue
        yield from filter(None, [others])
        yield from ([replace(last, start=start, size=end - start)] for start, end in pairwise([0, *ends]))


def _ends_of_parts(path: Path) -> list[int]:
    ends: list[int] = []
    with suppress(OSError), path.open("rb") as file:
        size = path.stat().st_size
        for start in range(BATCH_BYTES, size - BATCH_BYTES // 2, BATCH_BYTES):
            file.seek(start)
            if found := _END_OF_RUN.search(file.read(BATCH_BYTES // 4)):
                ends.append(start + found.end())
        return [*ends, size]
    return []


def _modified(path: Path) -> float:
    with suppress(OSError):  # Reading it will say what is wrong.
        return path.stat().st_mtime
    return 0


def _groups(source: Path) -> list[Group]:
    if not source.is_dir():
        return [Group(source, (source,))]
    groups: list[list[Path]] = []
    builds: dict[tuple[Path, str], list[Path]] = {}
    for path in paths_under(source):
        name, _, half = _job(path).partition(" / ")
        if half == "test" and (path.parent, name) in builds:
            builds[path.parent, name].append(path)
            continue
        groups.append([path])
        if half:
            builds[path.parent, name] = groups[-1]
    return [Group(source, tuple(paths)) for paths in groups]


def _job(path: Path) -> str:
    """The name of the Actions job that wrote a log, from its file name or first lines. Empty for an archive of logs."""
    if job := job_of(path.name):
        return job
    with suppress(OSError, InputError, *DAMAGE), path.open("rb") as stream:
        for file in files_in(stream, path.name):
            if file.name != path.name:
                break
            found = re.search(r"Complete job name: (.*)", webencodings.decode(next(file.chunks, b""), "utf-8")[0])
            return found[1].strip() if found else ""
    return ""


def _text_size(path: Path) -> int:
    with suppress(OSError):  # Reading it will say what is wrong.
        return path.stat().st_size * (_PACKING if path.suffix in (".gz", ".tgz", ".zip") else 1)
    return 0
