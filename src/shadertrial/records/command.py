"""One command of a RUN line: how it is called, and what came of it."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from shadertrial.records.outcome import Kind, Mismatch, Step
from shadertrial.records.verdict import Finding


class Invocation(Struct, frozen=True):
    """What a built-in tool gets in place of a process of its own."""

    arguments: tuple[str, ...]
    """Without the tool's name."""
    directory: Path
    """Relative paths start here, not at the working directory of the process."""
    stdin: bytes = b""
    environment: Mapping[str, str] | None = None
    """None stands for that of this process."""
    given: Mapping[str, bytes] = {}
    """The contents of files that the arguments name, and that need not be on disk."""

    def path(self, name: str) -> str:
        """As text: making a `Path` costs more than reading a small file."""
        return os.path.join(self.directory, name)  # noqa: PTH118


class Completed(Struct, frozen=True):
    """What a program or built-in tool left behind. Past the three streams, a built-in tool adds what it knows."""

    exit_code: int = 0
    stdout: bytes = b""
    stderr: bytes = b""
    kind: Kind | None = None
    """The kind of failure, where it need not be read from the text."""
    module: str = ""
    """The library that faulted."""
    mismatches: tuple[Mismatch, ...] = ()
    findings: tuple[Finding, ...] = ()
    varied: bool = False
    """For a compile: whether the same compiler has given different results for this same input."""


class StepLog(Struct, frozen=True, kw_only=True):
    """A command as it was executed here, or as a log tells of it."""

    command: str
    step: Step | None = None
    """None leaves it to be read from the command."""
    line: int | None = None
    completed: Completed
    """The exit code is the one after `not`, as in lit's logs."""
