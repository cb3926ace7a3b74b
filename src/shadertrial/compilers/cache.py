"""The compile cache: memory for one run, over a folder that lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final, Literal, TypeVar, cast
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
    """The ways in which the temporary folder's path was spelled when the compile ran."""
    servable: bool = True
    """Whether the entry can replace a compile. A crash is kept only to compare with the compiler's next answer."""


VARIED: Final = "varied"
"""Kept in place of a compile that has given different results."""

Known = Entry | Literal["varied"]


def _size(known: Known) -> int:
    if not isinstance(known, Entry):
        return 0
    return sum(len(data or b"") for data in (known.completed.stdout, known.completed.stderr, *known.outputs))


class _Turn:
    """A lock that can be referred to weakly."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


class CompileCache:
    """Make one for each run, and share it between threads.

    With `persistent=False` nothing on disk is served and nothing is added there, yet each shader is still compiled
    only once. What is on disk already is corrected.
    """

    def __init__(self, directory: Path | None = None, *, persistent: bool = True, limit: int = DEFAULT_LIMIT) -> None:
        self.persistent = persistent
        self._disk = DiskCache(directory or cache_directory() / "compiles", limit)
        self._guard = threading.Lock()
        self._memory: dict[str, Known] = {}
        self._memory_size = 0
        self._turns: WeakValueDictionary[str, _Turn] = WeakValueDictionary()
        self._facts: dict[object, Any] = {}

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """Hold a lock for one compile, so that threads that want the same one wait for the first."""
        with self._guard:
            turn = self._turns.setdefault(key, _Turn())
        with turn.lock:
            yield

    def in_this_run(self, key: str) -> Known | None:
        return self._memory.get(key)

    def on_disk(self, key: str) -> Known | None:
        return cast(Known | None, self._disk.get(key, cast(Any, Known)))

    def keep_for_this_run(self, key: str, known: Known) -> None:
        with self._guard:
            if replaced := self._memory.pop(key, None):
                self._memory_size -= _size(replaced)
            self._memory[key] = known
            self._memory_size += _size(known)
            while self._memory_size > _MEMORY_LIMIT:
                self._memory_size -= _size(self._memory.pop(next(iter(self._memory))))

    def keep_on_disk(self, key: str, known: Known) -> None:
        self._disk.put(key, known)

    def once(self, question: object, answer: Callable[[], T]) -> T:
        """A fact about this machine, looked up once in a run."""
        if question not in self._facts:
            self._facts[question] = answer()
        return cast(T, self._facts[question])
