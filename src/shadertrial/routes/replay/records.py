"""What an experiment is given, and what it finds."""

from enum import Enum, IntEnum, auto

from msgspec import Struct

from shadertrial.pipeline.model import Rule
from shadertrial.records import Mismatch
from shadertrial.routes.checks import FileCheckCall
from shadertrial.routes.images import ImageCheck
from shadertrial.routes.replay import freedoms
from shadertrial.routes.subject import Subject
from shadertrial.runner.trial import Offload


class DeviceRun(Struct, frozen=True, kw_only=True):
    """What is known of a real device's run of the test. The default is to know of none."""

    wave_size: int = 0
    """The size that the device reports, or 0."""
    mismatches: tuple[Mismatch, ...] = ()
    complete: bool = False
    """Whether every result rule that the device broke is among the mismatches."""


class Request(Struct, frozen=True, kw_only=True):
    subject: Subject
    offload: Offload
    check: FileCheckCall | None = None
    """The FileCheck that the offloader is piped into, if it is."""
    image: ImageCheck | None = None
    """The `imgdiff` that reads the offloader's image, if one does."""
    golden: bytes = b""
    """The image that it compares with, if that is at hand."""
    device: DeviceRun = DeviceRun()
    with_lines: tuple[bytes, ...] = ()
    """Modules of the same source that have line numbers."""
    is_devices: bool = True
    """Whether this is the module that the device ran, and not another route's."""
    lenient: bool = False
    """Whether to rely on nothing that one API defines and the other leaves open, such as a read out of bounds."""


class Undefined(Struct, frozen=True, kw_only=True):
    """Undefined behaviour that reaches a checked value."""

    rule: str
    sentence: str
    excuse: str
    """Why it may not be the source's doing, even if every compiler has it."""
    explains: bool | None
    """Whether undefined behaviour reaches all the wrong elements (True) or none (False); None if that is open."""


class Fit(IntEnum):
    """How a value stands to all that a conforming device may compute."""

    CERTAIN = auto()
    """Nothing else is permitted."""
    POSSIBLE = auto()
    """It is permitted, and so are others."""
    UNSURE = auto()
    IMPOSSIBLE = auto()


class Freedom(Struct, frozen=True):
    """One place where the result is undefined, or the API lets a device choose."""

    rule: str
    undefined: bool
    instruction: str
    width: int
    """The bits that the instruction's result is sure to have, if it is a float or has minimum precision; else 0."""
    place: str


class ElementBounds(Struct, frozen=True, kw_only=True):
    """What a module guarantees for one element, if invocations fill the waves in their order."""

    name: str
    bits: int
    """The reference device's value."""
    span: tuple[float, float] | None
    """For a finite float, a generous range around the permitted values."""
    is_open: bool
    """Whether it has no bounds at all."""
    is_right: bool
    """Whether the reference device's value passes the test."""
    expected: Fit
    device: Fit
    freedoms: tuple[Freedom, ...]
    on_waves: bool
    """Whether it depends on which invocations share a wave."""

    @property
    def is_at_edge(self) -> bool:
        """Whether it is open because another rasteriser may make other fragments."""
        return any(each.rule == freedoms.COVERAGE.name for each in self.freedoms)

    @property
    def is_devices_fault(self) -> bool:
        """Whether the module permits the expected value, and not the device's."""
        return self.device is Fit.IMPOSSIBLE and self.expected in (Fit.CERTAIN, Fit.POSSIBLE)

    def is_apart_from(self, other: "ElementBounds") -> bool:
        """Whether the two modules are sure to compute different values."""
        if self.is_open or other.is_open:
            return False
        if self.span and other.span:
            return self.span[1] < other.span[0] or other.span[1] < self.span[0]
        return self.bits != other.bits


class CaveatKind(Enum):
    """Why a conforming device might do something other than the replay has shown."""

    IMAGE_FORMAT = auto()
    SPARSE_RESOURCE = auto()
    MANY_INVOCATIONS = auto()
    MANY_SETS = auto()
    MUCH_SHARED_MEMORY = auto()
    UNDEFINED_ELSEWHERE = auto()
    SIGNED_OVERFLOW = auto()
    SINGLE_PRECISION = auto()
    REPORTED_WAVE_SIZE = auto()
    QUADS_PARTED = auto()
    UNUSUAL_ORDER = auto()
    OTHER_VALUES = auto()
    VALUES_UNKNOWN = auto()
    FAULT_FITS = auto()


class Caveat(Struct, frozen=True):
    kind: CaveatKind
    subject: str = ""
    """The name, number or place that it is about."""


class Way(Enum):
    """One way to decide what an API leaves open."""

    DENORMALS_KEPT = auto()
    DENORMALS_FLUSHED = auto()
    UNSIGNED_ZERO = auto()
    FUSED = auto()
    STEPWISE = auto()
    WIDE = auto()
    TOWARD_ZERO = auto()
    CANCELLED = auto()
    SIXTEEN_BITS = auto()
    FINE = auto()
    WAVE_SIZE = auto()
    ROW_WAVES = auto()
    TILED_WAVES = auto()
    OTHER_ORDER = auto()
    ATOMICS_REVERSED = auto()
    OTHER_FILL_RULE = auto()
    COARSE_GRID = auto()
    SAME_VALUES = auto()
    FAILS_REVERSED = auto()
    ANY_RESULT = auto()


class Reason(Struct, frozen=True, kw_only=True):
    """Why a conforming device may get the wrong values."""

    rule: str
    way: Way | None = None
    """None where the values lie within the permitted range, and no one choice is known to give them."""
    size: int = 0
    """For `Way.WAVE_SIZE`, the lanes of a wave."""
    element: str = ""
    """Empty if it is about all of the wrong elements."""
    freedom: Freedom | None = None


class Tolerance(Struct, frozen=True):
    """A result rule that every permitted value passes."""

    result: str
    rule: Rule
    amount: float


class PermittedBehaviour(Struct, frozen=True, kw_only=True):
    """What the API leaves open accounts for every wrong element."""

    reasons: tuple[Reason, ...]
    expected_with: Reason | None = None
    """The schedule that gives the expected values, if the reference device's own does not."""
    tolerances: tuple[Tolerance, ...] = ()
    caveats: tuple[Caveat, ...] = ()

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(sorted(each.rule for each in self.reasons))


class Indexing(Struct, frozen=True):
    """Invocations of one workgroup pick different descriptors from an array."""

    sentence: str
    feature: str
    """The Vulkan feature that permits it."""


class ReferenceResult(Struct, frozen=True, kw_only=True):
    """What the reference device makes of a shader, and of the values that a device got from it."""

    obstacle: str = ""
    """Why the reference device has no answer. If there is one, nothing else is set."""
    passes: bool = False
    agrees: bool | None = None
    """Whether the reference fails at an element where the device does, or None if the device's values are not known."""
    reproduces: bool = False
    """Whether the reference device gets the device's very values."""
    modes: frozenset[str] = frozenset()
    """The module's execution modes."""
    digest: int = 0
    """A number that is equal where all the buffers are."""
    narrowest: int = 0
    """The least width at which a float is computed, or 0 if none is."""
    elements: tuple[ElementBounds, ...] = ()
    """One for each element that the device got wrong or, if those are not known, one for all that the test checks."""
    undefined: tuple[Undefined, ...] = ()
    permitted: PermittedBehaviour | None = None
    overflow: Caveat | None = None
    """A signed result overflows where an optimiser would gain by assuming that it does not."""
    indexing: tuple[Indexing, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    """Ways in which a conforming device might get other values than `elements` allow."""
    limits: tuple[Caveat, ...] = ()
    """Ways in which a conforming device might refuse the module, or crash."""

    @property
    def guarantees(self) -> bool:
        """Whether every conforming device gets right what this one got wrong."""
        return bool(self.elements) and all(each.expected is Fit.CERTAIN for each in self.elements)

    @property
    def freedoms(self) -> tuple[Freedom, ...]:
        return tuple(dict.fromkeys(freedom for each in self.elements for freedom in each.freedoms))


class Explanation(Struct, frozen=True, kw_only=True):
    """One fault that, put into the module, gives the values that were asked for."""

    fault: str
    """What goes wrong, such as `OpIAdd done at 16 bits and zero-extended`."""
    everywhere: bool
    """Whether the module has several such instructions, and all of them have the fault."""
    place: str
    """The instruction and its line of HLSL, in brackets."""

    @property
    def phrase(self) -> str:
        return f"every {self.fault}" if self.everywhere else self.fault
