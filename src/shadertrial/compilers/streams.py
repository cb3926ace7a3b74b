"""Catching what native code writes straight to the standard streams of this process."""

import ctypes
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from typing import IO


def overheard(descriptor: int) -> AbstractContextManager[bytearray]:
    """Like `diverted`, but a stream that goes to a readable file stays there.

    That is a worker's log, where the last words of a crashing compiler have to end up.
    """
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.lseek(descriptor, 0, os.SEEK_END)
            os.read(descriptor, 1)
            return _appended(descriptor)
    return diverted(descriptor)


@contextmanager
def diverted(descriptor: int) -> Iterator[bytearray]:
    """Capture what is written to a file descriptor within the block. The bytes are filled in when the block ends."""
    sink, original = _sink(descriptor), os.dup(descriptor)
    _c_runtime().fflush(None)
    os.dup2(sink.fileno(), descriptor)
    try:
        with _appended(descriptor) as text:
            yield text
    finally:
        os.dup2(original, descriptor)
        os.close(original)
        if sink.tell():
            sink.seek(0)
            sink.truncate()


@contextmanager
def _appended(descriptor: int) -> Iterator[bytearray]:
    text, start = bytearray(), os.lseek(descriptor, 0, os.SEEK_END)
    try:
        yield text
    finally:
        _c_runtime().fflush(None)
        os.lseek(descriptor, start, os.SEEK_SET)
        while chunk := os.read(descriptor, 1 << 16):
            text += chunk


@cache
def _sink(descriptor: int) -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


@cache
def _c_runtime() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
