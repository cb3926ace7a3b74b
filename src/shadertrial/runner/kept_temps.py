"""The folders of `--keep-temps`. A test never runs in one, as its RUN lines would not spare the user's files."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.testfile import TestFile, storable
from shadertrial.writing import RECORD_NAME, OutputFolder

_WRITING = threading.Lock()
"""Namesakes in two suites share a folder."""


def kept_folder(parent: Path, test: TestFile, target: Target) -> OutputFolder:
    names = (re.sub(r"[^\w+-]", "_", name) for name in target.name.split("/"))
    return OutputFolder(parent.resolve().joinpath(*names, f"{test.name}.d"), flag="--keep-temps")


def keep(attempt: Attempt, parent: Path, test: TestFile, target: Target) -> Attempt:
    """Copy the attempt's files to their folder. The commands of the attempt that is returned name the copies."""
    found = {path.relative_to(attempt.scratch).as_posix(): path for path in attempt.scratch.rglob("*")}
    files = {name: path.read_bytes() for name, path in found.items() if _can_keep(name, path)}
    with _WRITING:
        folder = kept_folder(parent, test, target)
        folder.check_unedited()
        folder.remove_stale()  # This comes first because `%t` may have turned from a file into a folder, or back.
        for name in files:
            with suppress(OSError):
                (folder.path / name).rmdir()
        folder.write({name: data for name, data in files.items() if folder.has_room_for(name)})

    def moved(command: str) -> str:
        return command.replace(str(attempt.scratch), str(folder.path))

    script = {line: moved(text) for line, text in attempt.script.items()}
    steps = tuple(replace(step, command=moved(step.command)) for step in attempt.steps)
    return replace(attempt, script=script, steps=steps)


def _can_keep(name: str, path: Path) -> bool:
    is_readable = path.is_file() and not path.is_symlink() and os.access(path, os.R_OK)
    return is_readable and name != RECORD_NAME and name == storable(name)
