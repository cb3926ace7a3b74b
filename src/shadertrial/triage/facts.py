"""What a rule concludes, as data. `statements` lists all that can be said, and `wording` makes the sentences."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import Blame, Confidence


class Statement(Enum):
    """Something that a verdict can say. `when`, `unless` and `if_any` give None where it does not hold."""

    def about(self, *details: object) -> "Fact":
        return Fact(self, details)

    def when(self, condition: object, *details: object) -> "Fact | None":
        return Fact(self, details) if condition else None

    def unless(self, condition: object, *details: object) -> "Fact | None":
        return None if condition else Fact(self, details)

    def if_any(self, detail: object) -> "Fact | None":
        return self.when(detail, detail)

    def for_each(self, details: Iterable[object]) -> "list[Fact]":
        return [self.about(each) for each in details]


class Fact(Struct, frozen=True):
    """A statement with what it is about, such as modules, defects or cells of the matrix."""

    statement: Statement
    details: tuple[object, ...] = ()


Claim = Fact | Statement
"""A statement that needs no details may stand for its fact."""


class Proof(Enum):
    """The shapes of argument that can confirm a verdict. docs/verdicts.md says what each takes."""

    COMPILER_FAILS = auto()
    """It crashes, says that something is unimplemented, or refuses what DXC accepts."""
    INVALID_MODULE = auto()
    INDEPENDENT_ROUTE = auto()
    REPAIR = auto()
    BROKEN_REQUIREMENT = auto()
    """The test's pipeline or directives break a rule of the API."""
    ROUTES_AGREE = auto()
    OPEN_IN_SOURCE = auto()
    OUTSIDE_BOUNDS = auto()
    SOUND_MODULE_REFUSED = auto()


class CellVerdict(Struct, frozen=True):
    """What one rule makes of one failure on one configuration."""

    blame: Blame
    cause: Claim
    next_step: Claim
    evidence: tuple[Fact, ...] = ()
    """The decisive fact comes first."""
    proof: Proof | None = None
    """The proof that the rule attempts. Without one, the verdict is never confirmed."""
    doubts: tuple[Fact, ...] = ()
    """What stands between the evidence and a proof."""
    beside: tuple[Fact, ...] = ()
    """Defects that were found on the way, and do not explain the failure."""
    diff: str = ""
    """The edit of the test that was tried and makes the failure go away, as a unified diff."""

    @property
    def confidence(self) -> Confidence:
        return Confidence.CONFIRMED if self.proof and not self.doubts else Confidence.SUSPECTED

    def proves(self, proof: Proof) -> "CellVerdict":
        return replace(self, proof=proof)

    def because(self, *evidence: Claim | None) -> "CellVerdict":
        return replace(self, evidence=(*self.evidence, *facts(evidence)))

    def but(self, *doubts: Claim | None) -> "CellVerdict":
        return replace(self, doubts=(*self.doubts, *facts(doubts)))


def facts(claims: Iterable[Claim | None]) -> tuple[Fact, ...]:
    return tuple(each if isinstance(each, Fact) else Fact(each) for each in claims if each is not None)
