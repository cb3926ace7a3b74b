"""`lit.local.cfg`: Python code that changes the configuration for a folder and those below it."""

import copy
import os
import sys
import threading
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lit.TestingConfig import TestingConfig
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.records import Api
from shadertrial.suite.discovery import LOCAL_CONFIG, Selection
from shadertrial.toolchain.environment import program_environment


class FolderConfig(Struct, frozen=True, kw_only=True, cache_hash=True):
    """The configuration of the tests in one folder."""

    features: frozenset[str]
    substitutions: tuple[tuple[str, str], ...]
    selection: Selection = Selection()
    environment: tuple[tuple[str, str | None], ...] = ()
    """The variables that a `lit.local.cfg` has changed; None for one that it has removed."""
    unsupported: bool = False
    pipefail: bool = True
    retries: int = 0
    timeout: float = 0
    """Seconds; 0 leaves the limit to the run."""
    recursion_limit: int | None = None
    error: InputError | None = None
    """Why a `lit.local.cfg` that applies here could not be executed."""

    def applied_to(self, environment: Mapping[str, str]) -> Mapping[str, str]:
        changed = {**environment, **dict(self.environment)}
        return {name: value for name, value in changed.items() if value is not None}


class LocalConfigs:
    """The folders' configurations under one set of features. Each `lit.local.cfg` is executed once."""

    def __init__(self, features: frozenset[str], substitutions: Sequence[tuple[str, str]]) -> None:
        self.base = FolderConfig(features=features, substitutions=tuple(substitutions))
        self._folders: dict[tuple[Path, Path], tuple[FolderConfig, Any]] = {}
        self._lock = threading.RLock()

    def config(self, root: Path, folder: Path) -> FolderConfig:
        return self._load(root, folder)[0]

    def selection(self, root: Path, folder: Path) -> Selection:
        return self.config(root, folder).selection

    def folders(self) -> list[Path]:
        """The folders that have been asked about, and those above them in their suites."""
        with self._lock:
            return [folder for _, folder in self._folders]

    def forget(self) -> None:
        """Read each file again when it is next needed."""
        with self._lock:
            self._folders.clear()

    def _load(self, root: Path, folder: Path) -> tuple[FolderConfig, Any]:
        """The folder's configuration, and lit's own object for it once a file has needed one."""
        with self._lock:
            if (root, folder) not in self._folders:
                config, lit_object = (self.base, None) if folder == root else self._load(root, folder.parent)
                if config.error is None and (path := folder / LOCAL_CONFIG).is_file():
                    lit_object = copy.deepcopy(lit_object) if lit_object else _to_lit(config, root)
                    config = _execute(path, lit_object, config)
                self._folders[root, folder] = config, lit_object
            return self._folders[root, folder]


class _Notes:
    """The part of lit's `lit_config` that local configurations use."""

    params: Mapping[str, str] = {}
    isWindows = sys.platform == "win32"

    def note(self, message: str) -> None:
        print(f"{LOCAL_CONFIG}: {message!r}", file=sys.stderr)

    warning = error = note

    def fatal(self, message: str) -> None:
        raise RuntimeError(message)


def _to_lit(config: FolderConfig, root: Path) -> Any:
    lit_object = TestingConfig(
        parent=None,
        name=root.name,
        suffixes=config.selection.suffixes,
        test_format=None,
        environment=program_environment(),
        substitutions=config.substitutions,
        unsupported=False,
        test_exec_root=None,
        test_source_root=str(root),
        excludes=config.selection.excludes,
        available_features=config.features,
        pipefail=True,
    )
    # What the site configurations of offload-test-suite and DXC define, and their folders read.
    for attribute, feature in {
        "offloadtest_enable_d3d12": Api.DIRECTX,
        "offloadtest_enable_vulkan": Api.VULKAN,
        "offloadtest_enable_metal": Api.METAL,
        "offloadtest_test_clang": "Clang",
        "offloadtest_test_warp": "WARP",
    }.items():
        setattr(lit_object, attribute, feature in config.features)
    lit_object.spirv = lit_object.offloadtest_supports_spirv = True
    return lit_object


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> tuple[tuple[str, str | None], ...]:
    return tuple((name, new.get(name)) for name in {**old, **new} if old.get(name) != new.get(name))


def _execute(path: Path, lit_object: Any, parent: FolderConfig) -> FolderConfig:
    names = {"config": lit_object, "lit_config": _Notes(), "__file__": str(path), "os": os, "sys": sys}
    try:
        try:
            exec(compile(path.read_bytes(), path, "exec"), names)
        except SystemExit as stop:
            if stop.args:  # A bare `sys.exit()` is lit's way to return early.
                raise
        return FolderConfig(
            features=frozenset(lit_object.available_features),
            substitutions=tuple((str(pattern), str(value)) for pattern, value in lit_object.substitutions),
            selection=Selection(frozenset(lit_object.suffixes), frozenset(lit_object.excludes)),
            environment=_changes(program_environment(), lit_object.environment),
            unsupported=bool(lit_object.unsupported),
            pipefail=bool(lit_object.pipefail),
            retries=getattr(lit_object, "test_retry_attempts", 0),
            timeout=float(getattr(lit_object, "maxIndividualTestTime", 0)),
            recursion_limit=lit_object.recursiveExpansionLimit,
        )
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        failure = InputError(f"{type(error).__name__}: {error}", path, line)
        return FolderConfig(
            features=parent.features, substitutions=parent.substitutions, selection=parent.selection, error=failure
        )
