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
    """The command's arguments, without the tool's name."""
    directory: Path
    """Relative paths start here, not at the working directory of the process."""
    stdin: bytes = b""
    environment: Mapping[str, str] | None = None
    """The command's environment variables. None means those of this process."""
    given: Mapping[str, bytes] = {}
    """The contents of files that the arguments name, and that need not be on disk."""

    def path(self, name: str) -> str:
        """The full path of a file that the command names. It is a string, since making a `Path` is slow."""
        return os.path.join(self.directory, name)  # noqa: PTH118


class Completed(Struct, frozen=True):
    """The exit code and output of a command. A built-in tool also fills in the other fields."""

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
    written: Mapping[str, bytes] = {}
    """The contents of output files that the arguments name, and that the caller has yet to write."""


class StepLog(Struct, frozen=True, kw_only=True):
    """A command as it was executed here, or as a log tells of it."""

    command: str
    step: Step | None = None
    """The part that the command plays in the test. None means that it has to be inferred from the command."""
    line: int | None = None
    completed: Completed
    """The command's result. As in lit's logs, any `not` has already been applied to the exit code."""
