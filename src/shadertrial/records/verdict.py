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


class Action(StrEnum):
    """The kind of a verdict's next step."""

    TRIAGE = "triage"
    """Nobody has been blamed, because `triage` has yet to examine the failure."""
    REPORT = "report"
    REDUCE = "reduce"
    OTHER = "other"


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
    diff: str = ""
    """The edit of the test that was tried and makes the failure go away, as a unified diff."""
    wrong_operation: str = ""
    """The change to one operation that makes a miscompiled module pass."""
    action: Action = Action.OTHER
    scope: str = ""
    """Where `cause` names no defect, what else another fault must share to have the same cause."""

    @property
    def ruling(self) -> str:
        """Who is blamed and how surely, as in `driver, suspected`. Nobody can be sure or unsure of `unknown`."""
        return self.blame if self.blame is Blame.UNKNOWN else f"{self.blame}, {self.confidence}"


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
