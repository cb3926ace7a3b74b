"""What lint finds."""

from enum import StrEnum

from msgspec import Struct

from shadertrial.suite.testfile import TestFile


class Severity(StrEnum):
    ERROR = "error"
    """Something that a maintainer would fix."""
    WARNING = "warning"


class Fix(Struct, frozen=True):
    """Replaces `old`, which a line of the test has once, with `new`. Without `old`, `new` is a line to put above it."""

    line: int
    old: str
    new: str


class Defect(Struct, frozen=True, kw_only=True):
    line: int
    """Of the test file."""
    message: str
    rule: str = ""
    """Left empty, it becomes the name that the rule's function is registered under."""
    severity: Severity = Severity.ERROR
    apis: frozenset[str] = frozenset()
    """Of `DirectX`, `Metal` and `Vulkan`, those whose results it can change."""
    fix: Fix | None = None


class Gap(Struct, frozen=True, kw_only=True):
    """Something about a test that could not be checked."""

    line: int
    reason: str
    whole: bool = False
    """Whether no rule at all saw the test's shaders."""
    unfinished: bool = False
    """Whether a check crashed or ran out of time, as opposed to not applying."""


class Review(Struct, frozen=True, kw_only=True):
    """All that lint has to say about one test."""

    test: TestFile
    defects: tuple[Defect, ...] = ()
    gaps: tuple[Gap, ...] = ()
    fixed: tuple[Defect, ...] = ()
