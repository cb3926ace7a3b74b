"""From paths to the files in them, through folders, gzip, zip and tar. Nothing is ever extracted to disk."""

import gzip
import io
import lzma
import re
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.results.readers.ages import in_time_order, saved_at

CHUNK = 1 << 16
MAX_NESTING = 3
MAX_MEMBERS = 10_000
MAX_UNSEEKABLE_ZIP = 256 << 20
# Logs shrink about twenty times. Past the allowance, a far higher ratio means an archive made to exhaust its reader.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 256 << 20

DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)
"""What unpacking raises, perhaps only while a file's chunks are read."""


class File(Struct, frozen=True):
    name: str
    """The name is for messages, and is a clue to the configuration. No file is opened by it."""
    chunks: Iterator[bytes]
    """The content, which must be read before the next file is asked for."""
    saved: str = ""
    """When it was written, if the archive that holds it says."""


class _Member(NamedTuple):
    name: str
    stream: IO[bytes]
    saved: str = ""


class _Meter(io.RawIOBase):
    """Counts the packed bytes of one source against those unpacked from it."""

    def __init__(self, stream: IO[bytes], name: str, size: int | None) -> None:
        self._stream, self._name, self._size = stream, name, size
        self._packed = self._unpacked = self._members = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._stream.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        room = None if self._size is None else self._size - self._packed
        count = cast(io.BufferedIOBase, self._stream).readinto(memoryview(buffer)[:room])
        self._packed += count
        return count

    def unpacked(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * self._packed:
            raise InputError(f"expands more than {MAX_EXPANSION} times; unpack it yourself if you trust it", self._name)

    def member(self) -> None:
        self._members += 1
        if self._members > MAX_MEMBERS:
            raise InputError(f"holds more than {MAX_MEMBERS} files; unpack it and ingest the folder", self._name)


def paths_under(folder: Path) -> list[Path]:
    """The files to read in a folder, without hidden ones."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    return [folder / name for name in _in_reading_order(names)]


def files_in(stream: IO[bytes], name: str, size: int | None = None) -> Iterator[File]:
    """With `size`, the stream is taken to end after that many bytes."""
    meter = _Meter(stream, name, size)
    return _unpack(io.BufferedReader(meter), name, meter, 0)


def _unpack(stream: IO[bytes], name: str, meter: _Meter, depth: int, saved: str = "") -> Iterator[File]:
    stream = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, stream))
    head = stream.peek(512)
    opener = (
        _gzip_member if head.startswith(b"\x1f\x8b")
        else _zip_members if head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        else _tar_members if head[257:263] in (b"ustar\0", b"ustar ")
        else None
    )  # fmt: skip
    if opener is None:
        yield File(name, _chunks(stream, meter), saved)
        return
    if depth == MAX_NESTING:
        raise InputError(f"archives are nested more than {MAX_NESTING} deep; unpack it first", name)
    if opener is _zip_members and (depth or not stream.seekable()):
        stream = _in_memory(stream, name, meter)
    for member in opener(stream, name, meter):
        meter.member()
        yield from _unpack(member.stream, member.name, meter, depth + 1, member.saved or saved)


def _chunks(stream: IO[bytes], meter: _Meter) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK):
        meter.unpacked(len(chunk))
        yield chunk


def _in_memory(stream: IO[bytes], name: str, meter: _Meter) -> IO[bytes]:
    """Load a zip file that cannot be read in place: its index is at its end, so the reader must seek."""
    content = stream.read(MAX_UNSEEKABLE_ZIP + 1)
    if len(content) > MAX_UNSEEKABLE_ZIP:
        raise InputError(f"a zip file over {MAX_UNSEEKABLE_ZIP >> 20} MiB must be given as a file of its own", name)
    meter.unpacked(len(content))
    return io.BytesIO(content)


def _gzip_member(stream: IO[bytes], name: str, meter: _Meter) -> Iterator[_Member]:
    with gzip.GzipFile(fileobj=stream, mode="rb") as member:
        yield _Member(name, cast(IO[bytes], member))


def _zip_members(stream: IO[bytes], name: str, meter: _Meter) -> Iterator[_Member]:
    try:
        with zipfile.ZipFile(stream) as archive:
            names = _in_reading_order([each for each in archive.namelist() if not each.endswith("/")])
            modified = [time.mktime((*archive.getinfo(each).date_time, 0, 0, -1)) for each in names]
            for index, saved in in_time_order(names, modified):
                with archive.open(names[index]) as member:
                    yield _Member(f"{name}/{names[index]}", member, saved)
    except (RuntimeError, ValueError, OSError) as error:  # A password, an unknown method, or a damaged index.
        raise InputError(f"cannot be unpacked: {error}", name) from None


def _tar_members(stream: IO[bytes], name: str, meter: _Meter) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            meter.unpacked(entry.size)  # A member that is passed over is still inflated.
            if entry.isfile() and (member := archive.extractfile(entry)):
                yield _Member(f"{name}/{entry.name}", member, saved_at(entry.mtime))


def _in_reading_order(names: list[str]) -> list[str]:
    """In an Actions archive, `3_job.txt` is a job's whole log and the folder `job` repeats it step by step.

    A `build` job comes before the `test` job that needs its commit hashes.
    """
    jobs = {re.sub(r"-?\d+_([^/]+)\.txt$", r"\1", name) for name in names if job_of(name)}
    wanted = [
        name
        for name in names
        if name.rpartition("/")[0] not in jobs
        and not any(part.startswith(".") or part == "__MACOSX" for part in name.split("/") if part.strip("."))
    ]
    return sorted(wanted, key=lambda name: (not name.endswith("build.txt"), name))


def job_of(name: str) -> str:
    """The job whose log a file of an Actions archive is. The file's name has `_` where the job's has `/`."""
    found = re.search(r"(?:^|[\\/])-?\d+_([^\\/]+)\.txt$", name)
    return found[1].replace(" _ ", " / ") if found else ""
