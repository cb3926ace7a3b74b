"""The compile cache: memory for one run, over a folder that lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from msgspec import Struct

from shadertrial.compilers.disk import DEFAULT_LIMIT, DiskCache
from shadertrial.records.command import Completed
from shadertrial.toolchain.directories import cache_directory

T = TypeVar("T")

_MEMORY_LIMIT = 128 << 20


class Entry(Struct, frozen=True, array_like=True):
    """All that one compile left behind."""

    completed: Completed
    outputs: tuple[bytes | None, ...]
    """One for each output file of the command line; None for one that was not written."""
    scratch: tuple[bytes, ...]
    """The spellings of the temporary folder at the time."""
    provisional: bool = False
    """A crash that has happened only once, and so may have been an accident."""

    @property
    def size(self) -> int:
        return sum(len(data or b"") for data in (self.completed.stdout, self.completed.stderr, *self.outputs))


class _Turn:
    """A lock that can be referred to weakly."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


class CompileCache:
    """Make one for each run, and share it between threads.

    With `persistent=False` nothing is read from disk or written to it, yet each shader is still compiled only once.
    """

    def __init__(self, directory: Path | None = None, *, persistent: bool = True, limit: int = DEFAULT_LIMIT) -> None:
        self.persistent = persistent
        self._disk = DiskCache(directory or cache_directory() / "compiles", limit) if persistent else None
        self._guard = threading.Lock()
        self._memory: dict[str, Entry] = {}
        self._memory_size = 0
        self._turns: WeakValueDictionary[str, _Turn] = WeakValueDictionary()
        self._facts: dict[object, Any] = {}

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Threads that want the same compile wait here for the first of them."""
        with self._guard:
            turn = self._turns.setdefault(key, _Turn())
        with turn.lock:
            yield

    def get(self, key: str, *, lasting: bool) -> Entry | None:
        """`lasting` says whether the key means the same in another run."""
        return self._memory.get(key) or (self._disk.get(key, Entry) if lasting and self._disk else None)

    def put(self, key: str, entry: Entry, *, lasting: bool) -> None:
        with self._guard:
            if replaced := self._memory.pop(key, None):
                self._memory_size -= replaced.size
            self._memory[key] = entry
            self._memory_size += entry.size
            while self._memory_size > _MEMORY_LIMIT:
                self._memory_size -= self._memory.pop(next(iter(self._memory))).size
        if lasting and self._disk:
            self._disk.put(key, entry)

    def once(self, question: object, answer: Callable[[], T]) -> T:
        """A fact about this machine, looked up once in a run."""
        if question not in self._facts:
            self._facts[question] = answer()
        return cast(T, self._facts[question])
