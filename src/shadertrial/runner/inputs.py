"""The files that a result depends on, each as it was just before it was read."""

import glob
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.arguments import parse_command_line
from shadertrial.compilers.keys import find_sources, include_folders
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.stamps import SETTLING_NANOSECONDS, Stamped, stamp
from shadertrial.records import Invocation
from shadertrial.suite.files import Files

_SOURCE_SUFFIXES = ("h", "hpp", "hlsl", "hlsli", "inc", "inl", "def", "fxh", "yaml", "py")
_MOST_BYTES_COMPARED = 1 << 20


class FileState(Struct, frozen=True):
    stamp: Stamped
    content: int | None
    """A hash of a file that was written so recently that another write might leave its stamp as it is."""


class Inputs:
    """One thread adds to it, while others may ask what has changed."""

    def __init__(self, paths: Iterable[str | Path] = ()) -> None:
        self.files: dict[str, FileState] = {}
        self.wildcards: dict[str, list[str]] = {}
        self.possible_outputs: set[str] = set()
        """The files that a command names, and so may have written rather than read."""
        for path in paths:
            self.add(str(path))

    def add(self, path: str) -> None:
        if path not in self.files:
            now = stamp(path)
            is_recent = time.time_ns() - now.changed < SETTLING_NANOSECONDS and now.size <= _MOST_BYTES_COMPARED
            self.files[path] = FileState(now, _content(path) if is_recent else None)

    def accept(self, path: str) -> None:
        """Take a file's present state for the one that the result depends on."""
        if self.files.pop(path, None):
            self.add(path)

    def changed(self, stamp_of: Callable[[str], Stamped] = stamp) -> list[str]:
        """The files that have been written, made or deleted since they were added."""
        changed = [
            path
            for path, state in self.files.copy().items()
            if stamp_of(path) != state.stamp or (state.content is not None and _content(path) != state.content)
        ]
        for pattern, matches in self.wildcards.copy().items():
            changed += set(matches).symmetric_difference(_expand(pattern))
        return changed

    def add_wildcard(self, pattern: str, scratch: Path) -> None:
        if pattern not in self.wildcards and not _is_temporary(pattern, scratch):
            self.wildcards[pattern] = _expand(pattern)
            for path in self.wildcards[pattern]:
                self.add(path)

    def add_arguments(self, words: Iterable[str], directory: Path, scratch: Path, *, may_write: bool) -> None:
        """Add the files that a command's words name, also as `--flag=FILE` or `@FILE`."""
        for word in words:
            for name in {word, word.rpartition("=")[2], word.removeprefix("@")}:
                path = str(directory / name)
                if _is_temporary(path, scratch) or path.startswith(("/dev/", "/proc/")) or os.path.isdir(path):  # noqa: PTH112
                    continue
                if may_write and path not in self.files:
                    self.possible_outputs.add(path)
                self.add(path)

    def add_includes(self, compiler: Compiler, invocation: Invocation, files: Files, scratch: Path) -> None:
        """Add every place where a compile may look for a file, whether or not one is there."""
        line = parse_command_line(invocation.arguments, invocation.directory)
        while sources := find_sources(compiler, line, invocation, files):
            new = [path for path in sources.digests if path not in self.files and not _is_temporary(path, scratch)]
            if not new:
                return
            for path in new:  # The search is then repeated, in case one of these was edited while it went on.
                self.add(path)
        # A macro names an include, or the source is missing, so any source within reach counts.
        folders = [str((invocation.directory / name).parent) for name in line.inputs]
        self.add_sources_under([*folders, *include_folders(compiler, line, invocation)], scratch)

    def add_sources_under(self, folders: Iterable[str], scratch: Path) -> None:
        for folder in folders:
            if Path(folder).parent == Path(folder):
                continue  # `/` as an argument is hardly ever meant as the whole disk.
            for suffix in _SOURCE_SUFFIXES:
                self.add_wildcard(str(Path(glob.escape(folder), "**", f"*.{suffix}")), scratch)


def _is_temporary(path: str, scratch: Path) -> bool:
    return Path(os.path.normpath(path)).is_relative_to(scratch)


def _expand(pattern: str) -> list[str]:
    return glob.glob(pattern, recursive=True)  # noqa: PTH207 (the pattern is absolute)


def _content(path: str) -> int | None:
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            return hash(Path(path).read_bytes())
    return None
