"""Dividing the files of an ingestion into parts that can be read independently."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import webencodings
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.results.readers.ages import in_time_order
from shadertrial.results.readers.files import DAMAGE, files_in, job_of, paths_under

BATCH_BYTES = 8 << 20
"""The size of a batch. It is large enough to make the cost of its transaction negligible."""

_PACKING = 15
"""About how much larger a log is than its archive."""


class Group(Struct, frozen=True):
    """One file, or the logs of the jobs `NAME / build` and `NAME / test`: the second needs the first's commits."""

    source: Path
    """What the user named."""
    paths: tuple[Path, ...]
    saved: str = ""
    """When the first file was written. This dates the runs in it that give no date."""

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
