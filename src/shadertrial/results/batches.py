"""Dividing the files of an ingestion into parts that can be read independently."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import webencodings
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.records import timestamp
from shadertrial.results.readers.files import DAMAGE, files_in, job_of, natural_order, paths_under

BATCH_BYTES = 8 << 20
"""Enough text that a transaction's cost is small beside it."""

_PACKING = 15
"""About how much larger a log is than its archive."""

# These numbers do not rise with time: a rotated log's `.1`, and a date that ends in its year.
_NOT_A_SEQUENCE = re.compile(r"\.[a-z]+\.\d+(?:\.gz)?$|(?<!\d)\d\d?[-._]\d\d?[-._]20\d\d(?!\d)")


class Group(Struct, frozen=True):
    """One file, or the logs of the jobs `NAME / build` and `NAME / test`: the second needs the first's commits."""

    source: Path
    """What the user named."""
    paths: tuple[Path, ...]
    saved: str = ""
    """When it was written, for its runs that have no date."""

    @property
    def needs_store(self) -> bool:
        """xunit loses the dots in folders' names, which are restored from the tests that have been recorded."""
        return any(".xml" in path.suffixes for path in self.paths)

    @property
    def is_shareable(self) -> bool:
        """Whether another process would read the same from it, and at any time."""
        private = (path.parts[1:2] in (("dev",), ("proc",)) or not path.is_file() for path in self.paths)
        return not self.needs_store and not any(private)


Batch = list[Group]


def batches_of(sources: Iterable[Path]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for group in _placed_in_time([group for source in sources for group in _groups(source)]):
        if batch and (size >= BATCH_BYTES or group.needs_store):
            yield batch
            batch, size = [], 0
        batch.append(group)
        size += sum(map(_text_size, group.paths))
    if batch:
        yield batch


def _placed_in_time(groups: list[Group]) -> list[Group]:
    """Each is as old as its file. Copying changes that, so names that differ only in numbers go by those."""
    series: dict[str, list[int]] = {}
    for index, group in enumerate(groups):
        name = str(group.paths[0])
        series.setdefault(name if _NOT_A_SEQUENCE.search(name) else re.sub(r"\d+", "0", name), []).append(index)
    placed = groups[:]
    for indexes in series.values():
        members = sorted((groups[index] for index in indexes), key=lambda group: natural_order(str(group.paths[0])))
        times = sorted(_saved(group.paths[0]) for group in members)
        for index, group, saved in zip(indexes, members, times, strict=True):
            placed[index] = replace(group, saved=saved)
    return placed


def _saved(path: Path) -> str:
    with suppress(OSError):  # Reading it will say what is wrong.
        return timestamp(time.gmtime(min(path.stat().st_mtime, time.time())))
    return ""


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
    """The Actions job whose log the file is, by its name or its first lines. An archive of logs is none's."""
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
