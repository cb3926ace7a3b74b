"""Whose fault a failure is, and the observations that say so."""

from enum import StrEnum

from msgspec import Struct


class Blame(StrEnum):
    COMPILER = "compiler"
    DRIVER = "driver"
    TEST = "test"
    HARNESS = "harness"
    UNKNOWN = "unknown"


class Confidence(StrEnum):
    CONFIRMED = "confirmed"
    SUSPECTED = "suspected"


class Verdict(Struct, frozen=True, kw_only=True):
    """One fault of one test, across the configurations that show it."""

    test: str
    configurations: tuple[str, ...]
    signature: str
    blame: Blame
    confidence: Confidence
    condition: str
    """A lit expression that covers the failing configurations."""
    cause: str
    """One line, equal for all tests with the same fault, so that they can be grouped."""
    evidence: tuple[str, ...]
    next_step: str
    """What to do, or the run that would settle it."""
    beside: tuple[str, ...] = ()
    """Defects found on the way that cannot explain this failure."""


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something that a device noticed about a module while running it. It never changes a status."""

    rule: str
    undefined: bool
    """True for undefined behaviour, and False for a choice that the API leaves to the implementation."""
    message: str
    instruction: str = ""
    invocation: tuple[int, int, int] | None = None
    file: str = ""
    line: int | None = None
