"""From a part of a test's name to its file, for the commands that take paths."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from shadertrial.errors import Error, InputError
from shadertrial.suite.discovery import Selection, discover
from shadertrial.suite.partial_names import ambiguous, names_containing, names_ending
from shadertrial.toolchain.settings import load_settings

_MOST_FOLDERS = 2000
"""A working folder with more folders below it, such as a home folder, is not searched for tests."""


def locate_tests(arguments: Iterable[str | os.PathLike[str]], store: Path | None = None) -> list[Path]:
    """The arguments as paths. One that is no file or folder is taken for a part of a test's name.

    The test is looked for below the working folder, and among those that the store knows to be on this machine.
    """
    paths = [Path(argument) for argument in arguments]
    missing = [path for path in paths if not (os.path.lexists(path) or path.anchor or ".." in path.parts)]
    if not missing:
        return paths
    known = _tests_in_store(store or load_settings().store_path(None)) | _tests_below_here()
    return [_only_match(path, known) if path in missing else path for path in paths]


def _only_match(argument: Path, known: dict[Path, str]) -> Path:
    part, names = argument.as_posix(), sorted(set(known.values()))
    matching = set(names_ending(names, part) or names_containing(names, part))
    files = sorted(file for file, name in known.items() if name in matching)
    if not files:
        raise InputError("no such file or folder, and no test has that in its name", argument)
    if len(files) > 1:
        raise ambiguous(part, sorted(matching) if len(matching) == len(files) else list(map(str, files)))
    return files[0]


def _tests_in_store(path: Path) -> dict[Path, str]:
    from shadertrial.results.store import Store  # `run` starts to open its devices before it imports this.

    with suppress(Error), Store(path, create=False) as store:
        return {file: name for file, name in store.catalog.files_here().items() if os.path.lexists(file)}
    return {}


def _tests_below_here() -> dict[Path, str]:
    folders = count()

    def select(root: Path, folder: Path) -> Selection:
        if next(folders) > _MOST_FOLDERS:
            raise Error("too many folders to search")
        return Selection()

    with suppress(Error, OSError):
        return {test.path: test.name for test in discover([Path()], select) if test.mentions("RUN:")}
    return {}
