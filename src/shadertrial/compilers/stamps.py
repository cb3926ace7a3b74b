"""Telling cheaply that a file has not changed, and remembering facts about files until it has."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from shadertrial.compilers.disk import DiskCache

T = TypeVar("T")

# A file system's clock may tick as slowly as FAT's, and a second write within one tick would keep the stamp.
SETTLING_NANOSECONDS = 2 * 10**9


class Stamped(Struct, frozen=True, array_like=True):
    """A path and its metadata, all zero when nothing is there."""

    path: str
    inode: str = ""
    """The inode number as text, since on Windows it has up to 128 bits."""
    size: int = 0
    modified: int = 0
    changed: int = 0
    """The time of the last change. On POSIX no tool can set it back, as `cp -p` and `touch -r` do with `modified`."""

    @property
    def exists(self) -> bool:
        return bool(self.inode)


class _Memo(Struct, Generic[T], array_like=True):
    value: T
    sources: tuple[Stamped, ...]


def stamp(path: str | Path) -> Stamped:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except (OSError, ValueError):
        return Stamped(str(path))
    return Stamped(
        str(path), f"{status.st_dev}:{status.st_ino}", status.st_size, status.st_mtime_ns, status.st_ctime_ns
    )


def unchanged(files: Iterable[Stamped]) -> bool:
    return all(stamp(file.path) == file for file in files)


def recall(question: object, kind: type[T]) -> T | None:
    """The remembered answer, if none of the files that it came from has changed."""
    memo = DiskCache.named("facts").get(DiskCache.key(question), _Memo[kind])  # type: ignore[valid-type]
    return memo.value if memo and unchanged(memo.sources) else None


def remember(question: object, answer: object, sources: Iterable[Stamped], asked: int) -> None:
    """Keep an answer whose search began at the time `asked`, unless a source changed then or since."""
    memo = _Memo(answer, tuple(sources))
    settled = asked - SETTLING_NANOSECONDS
    if all(max(file.modified, file.changed) < settled for file in memo.sources):
        DiskCache.named("facts").put(DiskCache.key(question), memo)


def file_digest(file: Stamped) -> str:
    """The SHA-256 of a file, read only if it has changed since the last time."""
    question = ("sha256", file)
    if digest := recall(question, str):
        return digest
    asked = time.time_ns()
    with Path(file.path).open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    remember(question, digest, [file], asked)
    return digest
