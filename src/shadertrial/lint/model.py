"""What lint finds."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from shadertrial.records import Api
from shadertrial.repairs.model import Repair
from shadertrial.routes.route import Route
from shadertrial.suite.testfile import TestFile

MALFORMED = "malformed"
MISSING_REQUIRES = "missing-requires"
STRIDE = "stride"
WRONG_RESULT = "wrong-result"
MOST_ROUNDS = 3
"""One fix can uncover another: a buffer whose kind was wrong had no stride to check."""


class Severity(StrEnum):
    ERROR = "error"
    """An error is something that a maintainer would fix."""
    WARNING = "warning"


class Fix(Struct, frozen=True):
    """Replaces `old`, which a line of the test has once, with `new`. Without `old`, `new` is a line to put above it."""

    line: int
    old: str
    new: str

    @classmethod
    def replacing(cls, lines: Sequence[str], line: int, old: str, new: str) -> "Fix | None":
        """A fix for one of these lines, unless there is doubt about which text it would replace."""
        return cls(line, old, new) if lines[line - 1].count(old) == 1 else None


class Defect(Struct, frozen=True, kw_only=True):
    line: int
    """The line of the test file."""
    message: str
    rule: str = ""
    """If the rule's name is left empty, it becomes the name that the rule's function is registered under."""
    severity: Severity = Severity.ERROR
    apis: frozenset[Api] = frozenset()
    """The APIs whose results it can change."""
    missing_feature: str = ""
    """The lit feature that the test has to require, if that is what is wrong with it."""
    fix: Fix | None = None
    elements: frozenset[tuple[str, int]] = frozenset()
    """For a finding of the reference device, the buffer and index of each checked element that it reaches."""
    repair: Repair | None = None
    """The edit that makes the test pass on the reference device, if the defect was found by trying one."""
    diff: str = ""
    """That edit as a unified diff."""

    @property
    def is_fixable(self) -> bool:
        return self.fix is not None or (self.repair is not None and self.repair.certain)


class Gap(Struct, frozen=True, kw_only=True):
    """Something about a test that could not be checked."""

    line: int
    reason: str
    whole: bool = False
    """Whether no rule at all saw the test's shaders."""
    unfinished: bool = False
    """Whether a check crashed or ran out of time, as opposed to not applying."""
    refusing: tuple[Route, ...] = ()
    """The routes whose compiler gave an error."""


class Fails(Struct, frozen=True):
    """The test cannot pass with a route's modules: they do not fit, or the reference device says so."""

    route: Route


class Review(Struct, frozen=True, kw_only=True):
    """All that lint has to say about one test."""

    test: TestFile
    defects: tuple[Defect, ...] = ()
    gaps: tuple[Gap, ...] = ()
    fixed: tuple[Defect, ...] = ()
    failing: tuple[Route, ...] = ()
    """The routes on which the test is known not to pass."""
