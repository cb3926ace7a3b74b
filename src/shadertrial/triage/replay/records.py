"""What an experiment is given, and what it finds."""

from msgspec import Struct

from shadertrial.lint.subject import Subject
from shadertrial.records import Mismatch
from shadertrial.runner.trial import Offload


class Request(Struct, frozen=True, kw_only=True):
    subject: Subject
    offload: Offload
    check_options: tuple[str, ...] | None = None
    """Those of the `FileCheck %s` that the offloader is piped into, if it is."""
    wave_size: int = 0
    """The device's, if it is known."""
    mismatches: tuple[Mismatch, ...] = ()
    complete: bool = False
    """Whether every result rule that the device broke is among the mismatches."""
    with_lines: bytes | None = None
    """A module of the same source that has line numbers."""


class Undefined(Struct, frozen=True, kw_only=True):
    """Undefined behaviour that reaches a checked value."""

    rule: str
    sentence: str
    excuse: str
    """Why it may not be the source's doing, even if every compiler has it."""
    explains: bool | None
    """Whether undefined behaviour reaches all the wrong elements (True) or none (False); None if that is open."""


class Latitude(Struct, frozen=True, kw_only=True):
    """What Vulkan leaves open accounts for every wrong element."""

    rules: tuple[str, ...]
    evidence: tuple[str, ...]
    remedy: str
    doubts: tuple[str, ...] = ()


class Indexing(Struct, frozen=True):
    """Invocations of one workgroup pick different descriptors from an array."""

    sentence: str
    feature: str
    """The Vulkan feature that permits it."""


class Study(Struct, frozen=True, kw_only=True):
    obstacle: str = ""
    """Why the reference device has no answer. If there is one, nothing else is set."""
    passes: bool = False
    agrees: bool | None = None
    """Whether it fails at an element where the device does; None when the device's values are not known."""
    reproduces: bool = False
    """Whether it gets the device's very values."""
    modes: frozenset[str] = frozenset()
    """The module's execution modes."""
    relaxed: bool = False
    """Whether an instruction behind the wrong values has `RelaxedPrecision`."""
    undefined: tuple[Undefined, ...] = ()
    latitude: Latitude | None = None
    borderline: bool = False
    """Whether none of the wrong elements is surely beyond what Vulkan permits."""
    overflow: str = ""
    """A sentence, if a signed result overflows where an optimiser would gain by assuming that it does not."""
    indexing: tuple[Indexing, ...] = ()
    leeway: tuple[str, ...] = ()
    """Ways in which a conforming device might still differ from the reference."""
    limits: tuple[str, ...] = ()
    """Ways in which a conforming device might refuse the module, or crash."""


class Explanation(Struct, frozen=True, kw_only=True):
    phrase: str
    """Such as `OpIAdd done at 16 bits and zero-extended`."""
    place: str
    """The instruction and its line of HLSL, in brackets."""
