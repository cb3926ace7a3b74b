"""What the search for inputs is given, and what it gives back."""

from collections.abc import Mapping

from msgspec import Struct

from shadertrial.authoring.interface import Interface
from shadertrial.authoring.model import Difference, Note
from shadertrial.authoring.support import Backend
from shadertrial.pipeline.model import Pipeline
from shadertrial.routes.replay.records import Request


class Task(Struct, frozen=True, kw_only=True):
    interface: Interface
    requests: tuple[Request, ...]
    """The modules of each route. Routes are numbered in this order."""
    backends: tuple[Backend, ...]
    data: Mapping[str, tuple[str, ...]]
    groups: tuple[int, int, int] | None
    seed: int


class Choice(Struct, frozen=True, kw_only=True):
    pipeline: Pipeline
    """It has the inputs, the expected values and the result rules."""
    obstacles: Mapping[int, str]
    """For each route that the reference device cannot run, the reason."""
    reference: int
    """The route whose values are expected."""
    dissenters: tuple[int, ...]
    undecided: bool
    differences: tuple[Difference, ...]
    notes: tuple[Note, ...]
