"""What a hunt is asked for, and what it gives back. This module imports no NumPy."""

from enum import StrEnum

from msgspec import Struct

from shadertrial.records import Blame, Confidence, Kind


class FindingKind(StrEnum):
    WRONG_CODE = "wrong-code"
    CRASH = "crash"
    """A hang counts as one."""
    INVALID_MODULE = "invalid-module"
    REFUSAL = "refusal"

    @classmethod
    def of(cls, kind: Kind) -> "FindingKind":
        kinds = {Kind.WRONG_VALUE: cls.WRONG_CODE, Kind.INVALID_MODULE: cls.INVALID_MODULE}
        return cls.CRASH if kind in (Kind.CRASH, Kind.TIMEOUT) else kinds.get(kind, cls.REFUSAL)


class HuntFinding(Struct, frozen=True, kw_only=True):
    test: str
    """The reduced test's path from the hunt's folder. The rest of its bundle lies beside it."""
    kind: FindingKind
    blame: Blame
    confidence: Confidence
    cause: str
    wrong_operation: str = ""
    configuration: str
    constructs: tuple[str, ...]
    lines: int
    """The lines of HLSL in the test."""

    @property
    def is_proved(self) -> bool:
        return self.confidence is Confidence.CONFIRMED and self.blame in (Blame.COMPILER, Blame.DRIVER)


class Plan(Struct, frozen=True, kw_only=True):
    seed: int
    deadline: float
    """When to stop, on the monotonic clock."""
    programs: int | None = None
    """How many programs to give each compiler, at most."""
    shard: tuple[int, int] = (1, 1)
    avoid: frozenset[str] = frozenset()


class Progress(Struct, kw_only=True):
    seed: int
    programs: int = 0
    checks: int = 0
    """How many times a program has been compiled for a device."""
    findings: list[HuntFinding] = []
    """Those that are new to the folder, proved or not."""
