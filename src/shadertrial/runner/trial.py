"""What one attempt at a test leaves for those who want more than its result."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from shadertrial.devices.protocol import Layers
from shadertrial.records import Completed, Outcome, Result, StepLog


class Compilation(Struct, frozen=True, kw_only=True):
    line: int
    arguments: tuple[str, ...]
    completed: Completed
    """The command's result, before any `not` is applied."""
    module: bytes | None
    """The module that was written to the file named by `-Fo`."""
    negated: bool


class Offload(Struct, frozen=True, kw_only=True):
    """What one `%offloader` command was given."""

    line: int
    pipeline_path: Path
    pipeline: bytes
    modules: tuple[bytes, ...]
    layers: Layers
    printed: bool
    """Whether the test reads what it prints, so that any buffer may be checked."""
    negated: bool


class Attempt(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    exit_code: int = 0
    script: Mapping[int, str] = {}
    """The RUN lines after substitution, by line number."""
    steps: tuple[StepLog, ...] = ()
    compilations: tuple[Compilation, ...] = ()
    offloads: tuple[Offload, ...] = ()
    scratch: Path = Path()
    """The folder that the paths above start with. Its files are gone."""


class Trial(Struct, frozen=True):
    result: Result
    attempt: Attempt | None = None
    """The attempt that decided the status."""
