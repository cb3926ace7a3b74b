"""What a review finds. Findings and what was not checked are lint's records, so that they are shown alike."""

from pathlib import Path

from msgspec import Struct

from shadertrial.lint.model import Defect, Gap
from shadertrial.records import Configuration, Result
from shadertrial.suite.testfile import TestFile

XFAIL_NEEDED = "xfail-needed"
XFAIL_STALE = "xfail-stale"
XFAIL_OTHER_REASON = "xfail-other-reason"
UNEXPECTED_RESULT = "unexpected-result"
OPEN_CHOICE = "open-choice"
TIGHT_TOLERANCE = "tight-tolerance"
LOOSE_TOLERANCE = "loose-tolerance"
RULE_NAMES = frozenset(
    {XFAIL_NEEDED, XFAIL_STALE, XFAIL_OTHER_REASON, UNEXPECTED_RESULT, OPEN_CHOICE, TIGHT_TOLERANCE, LOOSE_TOLERANCE}
)


class RouteResult(Struct, frozen=True, kw_only=True):
    """A test's result with one compiler for one API, or on one device."""

    configuration: Configuration
    result: Result
    compiled_only: bool = False
    """Whether the test compiles, and nothing here could execute it. Its status is then UNSUPPORTED."""
    wave_sizes: dict[int, bool] = {}
    """Whether it passes at each wave size that it may run at. It is empty for a shader that uses no waves."""
    excused: bool = False
    """Whether it fails for a reason that calls for no XFAIL, such as a defect of the test."""
    other_reason: bool = False
    """Whether an XFAIL covers it, and it fails in another way than that XFAIL stands for."""


class TestReview(Struct, frozen=True, kw_only=True):
    __test__ = False  # pytest would otherwise collect it.

    test: TestFile
    results: tuple[RouteResult, ...] = ()
    defects: tuple[Defect, ...] = ()
    gaps: tuple[Gap, ...] = ()


class ChangeReview(Struct, frozen=True, kw_only=True):
    """The review of all the tests that have changed since a revision."""

    since: str
    tests: tuple[TestReview, ...] = ()
    configurations: tuple[Configuration, ...] = ()
    unchecked: tuple[str, ...] = ()
    """What could be checked for none of the tests, and why."""
    other_files: tuple[Path, ...] = ()
    """The changed files, from the top of the checkout, that are not tests and that no test names."""

    @property
    def defects(self) -> list[Defect]:
        return [defect for each in self.tests for defect in each.defects]
