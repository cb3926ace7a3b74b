"""From the paths that a user names to the tests in them."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error, InputError
from shadertrial.suite.own_outputs import holds_kept_temps, is_in_bundle
from shadertrial.suite.testfile import TestFile, storable

LOCAL_CONFIG = "lit.local.cfg"
SUITE_CONFIGS = ("lit.cfg.py", "lit.cfg")
_SUITES_IN_CHECKOUTS = ("test", "tools/clang/test")  # The first is offload-test-suite's, and the second DXC's.
# These identify a copy of offload-test-suite's tests that was made without its lit configuration.
_OFFLOAD_FOLDERS = ("Basic", "Bugs", "Feature", "Graphics", "Tools", "UseCase", "WaveOps")


class Selection(Struct, frozen=True):
    """Which entries of a folder count, in the terms of lit's configuration."""

    suffixes: frozenset[str] = frozenset({".test", ".yaml"})
    excludes: frozenset[str] = frozenset({"Inputs", "CMakeLists.txt", "README.txt", "LICENSE.txt"})


Select = Callable[[Path, Path], Selection]
"""Gives the selection for a suite's root and a folder in it."""


def discover(paths: Sequence[Path], select: Select = lambda root, folder: Selection()) -> list[TestFile]:
    """The tests in files, folders and checkouts, sorted by name. Nothing is executed, unless by `select`."""
    tests: dict[str, TestFile] = {}
    for path, root in _with_roots(paths):
        prefix = "".join(f"{storable(part)}/" for part in path.parts[len(root.parts) :])
        found = list(_walk(root, path, prefix, select)) if path.is_dir() else [TestFile(prefix[:-1], path, root)]
        # A reduced test counts only where there is no other, as when its bundle is named.
        for test in [each for each in found if not is_in_bundle(each.path)] or found:
            if (other := tests.setdefault(test.name, test)).path != test.path:
                raise Error(f"{other.path} and {test.path} are both named {test.name}; take one suite at a time")
    return sorted(tests.values(), key=lambda test: test.name.split("/"))


def suite_root(path: Path) -> Path:
    """The folder that the names of the tests under `path` start from."""
    return _with_roots([path])[0][1]


def _with_roots(paths: Sequence[Path]) -> list[tuple[Path, Path]]:
    @cache
    def root_of(path: Path) -> Path | None:
        if path.is_dir() and _is_suite(path):
            return path
        return None if path.parent == path else root_of(path.parent)

    entered = [_enter_checkout(path) for path in paths]
    roots = [root_of(path) for path in entered]
    loose = [_outermost_configured(path) for path, root in zip(entered, roots, strict=True) if root is None]

    @cache
    def shared_root(anchor: str) -> Path:
        return Path(os.path.commonpath([folder for folder in loose if folder.anchor == anchor]))

    return [(path, root or shared_root(path.anchor)) for path, root in zip(entered, roots, strict=True)]


def _enter_checkout(path: Path) -> Path:
    if not path.exists():
        raise InputError("no such file or folder", path)
    path = Path(os.path.abspath(path))  # noqa: PTH100 (drops `..` without following links)
    if not path.is_dir() or _is_suite(path):
        return path
    return next((path / inner for inner in _SUITES_IN_CHECKOUTS if _is_suite(path / inner)), path)


def _is_suite(folder: Path) -> bool:
    if any((folder / name).is_file() for name in SUITE_CONFIGS):
        return True
    return folder.name in ("test", "tests") and any((folder / name).is_dir() for name in _OFFLOAD_FOLDERS)


def _outermost_configured(path: Path) -> Path:
    """The folder at or above the path from which local lit configurations have to be applied."""
    folder = path if path.is_dir() else path.parent
    return next((above for above in reversed(folder.parents) if (above / LOCAL_CONFIG).is_file()), folder)


def _walk(root: Path, folder: Path, prefix: str, select: Select) -> Iterator[TestFile]:
    selection = select(root, folder)
    with os.scandir(folder) as scan:
        entries = list(scan)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "Output" or entry.name in selection.excludes:
            continue
        path = folder / entry.name
        if not entry.is_dir():
            test = TestFile(prefix + storable(entry.name), path, root)
            if path.suffix in selection.suffixes or (path.suffix == ".hlsl" and _has_run_line(test)):
                yield test
        elif holds_kept_temps(entry.name, selection.suffixes):
            continue
        elif not (entry.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from _walk(root, path, f"{prefix}{storable(entry.name)}/", select)


def _has_run_line(test: TestFile) -> bool:
    """Whether a file has a RUN line, which tells a DXC test from a header beside it."""
    try:
        return "RUN:" in test.read_text()
    except InputError:
        return True  # Running it will report the cause.
