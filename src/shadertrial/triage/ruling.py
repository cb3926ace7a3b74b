"""What one row of the table of evidence makes of one failure."""

from msgspec import Struct

from shadertrial.records import Blame


class Ruling(Struct, frozen=True, kw_only=True):
    blame: Blame
    cause: str
    """Equal for tests that share a fault. It names a value only where nothing more general is known."""
    evidence: tuple[str, ...]
    """The decisive sentence comes first."""
    next_step: str
    """`<test>` stands for the test's name."""
    doubts: tuple[str, ...] = ()
    """What stands between the evidence and a proof. A ruling without any is confirmed."""
    beside: tuple[str, ...] = ()


def doubts(*candidates: str | bool | None) -> tuple[str, ...]:
    """The sentences among values of the form `condition and "sentence"`."""
    return tuple(each for each in candidates if each and isinstance(each, str))
