"""What a test may read when it is data. A compiler quotes what it reads, and its messages may be published."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from shadertrial.compilers.arguments import CommandLine
from shadertrial.compilers.includes import named_files
from shadertrial.compilers.model import Compiler
from shadertrial.records import Invocation
from shadertrial.suite.files import Files
from shadertrial.writing import Folders

_MOST_PLACES = 20_000
_MISREAD = re.compile(r"%:|\?\?|\\$")
"""Digraphs, trigraphs and escaped quotes, with which the compiler may read a file name differently than we do."""
_CLANG_SYSTEM_FOLDERS = ("/usr/local/include", "/usr/include")


class Readable:
    """The folders that a test may read. Hidden files are excluded, since `.git/config` or `.env` may hold a token."""

    def __init__(self, folders: Sequence[str | Path]) -> None:
        self._folders, self._real = folders, Folders(folders)

    def allows(self, path: str | Path) -> bool:
        return any(f"{os.sep}." not in rest for rest in self._real.paths_to(path))

    def seems_to_allow(self, path: str) -> bool:
        """Whether a path is allowed judging by its text alone, without following links."""
        return any(Path(os.path.normpath(path)).is_relative_to(folder) for folder in self._folders)


def forbidden_reads(
    compiler: Compiler, line: CommandLine, invocation: Invocation, files: Files, readable: Readable
) -> Iterator[str]:
    """Why a compile might read what it may not. Every directive counts, active or not, in every folder searched."""
    for name in (*line.inputs, *line.values("I")):
        # Clang takes a leading `=` for the system's root.
        if name.startswith("=") or not all(readable.allows(invocation.path(each)) for each in _with_slashes(name)):
            yield outside(name)
    sources = [invocation.path(name) for name in line.inputs]
    included = [invocation.path(each) for name in line.values("I") for each in _with_slashes(name)]
    folders = dict.fromkeys([str(invocation.directory), *included, *filter(None, [compiler.headers])])
    system_folders = _CLANG_SYSTEM_FOLDERS if compiler.family == "Clang" else ()
    texts = [invocation.stdin, os.fsencode("\n".join(line.values("D")))]
    # Clang includes its own headers unasked, and looks for them in the test's folders first.
    names = dict.fromkeys(_built_in_headers(compiler) if included else ())
    seen: set[str] = set()
    while True:
        for source in sources:
            folders[os.path.dirname(source)] = None  # noqa: PTH120 (a Path would drop a final dot)
            held = files.held(source)
            texts.append(Path(source).read_bytes() if held is None and os.path.isfile(source) else held or b"")  # noqa: PTH113
        for text in texts:
            if (found := named_files(text)) is None:
                yield "its text does not show which files it includes, as with `#include MACRO`"
                return
            names |= dict.fromkeys(each for name in found for each in _with_slashes(name))
        if len(folders) * len(names) > _MOST_PLACES:
            yield "it includes too many files to check"
            return
        sources, texts = [], []
        for name in names:
            places = [os.path.join(folder, name) for folder in (*folders, *system_folders)]  # noqa: PTH118
            places += [os.path.normpath(place) for place in places]  # A compiler may drop `a/..` unseen.
            if _MISREAD.search(name) or not any(map(readable.seems_to_allow, places)):
                yield outside(name)
            for place in (each for each in places if each not in seen):
                seen.add(place)
                if not readable.allows(place):
                    if readable.seems_to_allow(place) or os.path.lexists(os.path.realpath(place)):
                        yield outside(name)
                elif files.held(place) is not None or os.path.isfile(place):  # noqa: PTH113
                    head, tail = os.path.split(place)
                    sources.append(os.path.join(os.path.realpath(head), tail))  # noqa: PTH118
        if not sources:
            return


def outside(name: str | Path) -> str:
    return f"it reads {name}, which is hidden or outside the suite (an empty lit.cfg marks a suite's top folder)"


def _with_slashes(name: str) -> set[str]:
    return {name, name.replace("\\", "/")}


def _built_in_headers(compiler: Compiler) -> list[str]:
    paths = (Path(file.path) for file in compiler.files if compiler.headers)
    return [path.name for path in paths if path.is_relative_to(compiler.headers)]
