"""What an experiment is given, and what it finds."""

from msgspec import Struct

from shadertrial.records import Mismatch
from shadertrial.routes.checks import FileCheckCall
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
    device: DeviceRun = DeviceRun()
    with_lines: tuple[bytes, ...] = ()
    """Modules of the same source that have line numbers."""


class Undefined(Struct, frozen=True, kw_only=True):
    """Undefined behaviour that reaches a checked value."""

    rule: str
    sentence: str
    excuse: str
    """Why it may not be the source's doing, even if every compiler has it."""
    explains: bool | None
    """Whether undefined behaviour reaches all the wrong elements (True) or none (False); None if that is open."""


class PermittedBehaviour(Struct, frozen=True, kw_only=True):
    """What the API leaves open accounts for every wrong element."""

    rules: tuple[str, ...]
    evidence: tuple[str, ...]
    remedy: str
    doubts: tuple[str, ...] = ()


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
    relaxed: bool = False
    """Whether an instruction behind the wrong values has `RelaxedPrecision`."""
    undefined: tuple[Undefined, ...] = ()
    permitted: PermittedBehaviour | None = None
    borderline: bool = False
    """Whether none of the wrong elements is surely beyond what the API permits."""
    overflow: str = ""
    """A sentence, if a signed result overflows where an optimiser would gain by assuming that it does not."""
    indexing: tuple[Indexing, ...] = ()
    caveats: tuple[str, ...] = ()
    """Ways in which a conforming device might still differ from the reference."""
    limits: tuple[str, ...] = ()
    """Ways in which a conforming device might refuse the module, or crash."""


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
