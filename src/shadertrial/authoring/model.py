"""What a test is made from, and what is learnt on the way."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from shadertrial.pipeline.model import Format, Stage
from shadertrial.records import Outcome, Verdict
from shadertrial.routes.route import Route

MOST_DIFFERENCES = 64
"""How many of the elements that routes disagree on are kept."""


class Remark(Enum):
    """Something that was assumed or changed, which the test's author should know."""

    PROFILE = auto()
    RAISED_PROFILE = auto()
    ENTRY = auto()
    NATIVE_16_BIT = auto()
    OLDER_HLSL = auto()
    FLAG_DROPPED = auto()
    ONE_LAYOUT = auto()
    BOUND = auto()
    NO_ROOT_SIGNATURE = auto()
    ONE_INVOCATION = auto()
    VERTEX_SHADER = auto()
    OTHER_STRIDE = auto()
    GROUPS = auto()
    WAVE_SIZE = auto()
    WAVE_LAYOUT = auto()
    UNCHECKED = auto()
    LOOSE = auto()
    NO_STATED_ACCURACY = auto()
    OPEN_ON_ONE_ROUTE = auto()


class Note(Struct, frozen=True):
    remark: Remark
    subject: str = ""
    """The flag, name or number that it is about."""
    reason: str = ""
    """The name of the reference device's rule that is behind it, with the instruction."""


class Shader(Struct, frozen=True, kw_only=True):
    """HLSL, and how it is to be compiled."""

    code: str
    stage: Stage
    minor: int
    """The N of shader model 6.N."""
    entry: str
    flags: tuple[str, ...] = ()
    headers: Mapping[str, str] = {}
    """The text of each file that it includes, by name."""
    vertex_code: str = ""
    """The vertex shader that was written to feed a pixel shader."""
    notes: tuple[Note, ...] = ()

    @property
    def profile(self) -> str:
        return f"{'cs' if self.stage is Stage.COMPUTE else 'ps'}_6_{self.minor}"


class Wishes(Struct, frozen=True, kw_only=True):
    """What the user has given in place of what would be found or invented."""

    profile: str = ""
    entry: str = ""
    flags: tuple[str, ...] = ()
    data: Mapping[str, tuple[str, ...]] = {}
    """By buffer, its numbers in the order in which the shader declares them."""
    groups: tuple[int, int, int] | None = None
    seed: int = 0


class Absence(Struct, frozen=True):
    """A route that has no part in the comparison."""

    route: Route
    reason: str
    failure: Outcome | None = None
    """It is set if the compiler crashed or made an invalid module, which is a finding."""
    is_documented: bool = False
    """Whether it was left out for a documented difference from the other routes."""


class Difference(Struct, frozen=True, kw_only=True):
    """An element on which routes disagree."""

    buffer: str
    index: int
    format: Format
    bits: tuple[int, ...]
    """What each route computed."""


class NewTest(Struct, frozen=True, kw_only=True):
    """A test that was written or updated."""

    path: Path
    shader: Shader | None = None
    """The shader as the test has it, or None for an update."""
    routes: tuple[Route, ...]
    """The routes that were executed."""
    absent: tuple[Absence, ...] = ()
    notes: tuple[Note, ...] = ()
    differences: tuple[Difference, ...] = ()
    dissenters: tuple[Route, ...] = ()
    """The routes that do not compute the test's expected values."""
    undecided: bool = False
    """Whether other values have as much support as the expected ones."""
    verdicts: tuple[Verdict, ...] = ()
    changed: int | None = None
    """For an update, how many places in the file were changed."""

    @property
    def is_finding(self) -> bool:
        return bool(self.dissenters) or any(each.failure for each in self.absent)
