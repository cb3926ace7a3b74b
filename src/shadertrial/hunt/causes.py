"""What a hunt has learnt: the distinct causes of failure, and how later programs keep clear of them."""

from collections.abc import Iterable, Mapping, Set
from enum import StrEnum
from random import Random

from msgspec import Struct

from shadertrial.generator.features import constructs
from shadertrial.records import Blame, Confidence, Kind, Outcome
from shadertrial.runner.targets import Target
from shadertrial.symptoms import is_distinctive

_INCIDENTAL = (
    frozenset({"swizzle", "constructor", "index", "assignment", "initializer list", "const", "RWStructuredBuffer"}),
    frozenset({"conversion", "reshape", "matrix", "struct", "array"}),
)
"""Constructs that reduced programs often keep only to carry a value, from the likeliest."""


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
    configuration: str
    constructs: tuple[str, ...]
    lines: int
    """The lines of HLSL in the test."""

    @property
    def is_proved(self) -> bool:
        return self.confidence is Confidence.CONFIRMED and self.blame in (Blame.COMPILER, Blame.DRIVER)


class Cause(Struct, kw_only=True):
    component: str
    """A compiler with a module format, or a device."""
    key: str
    """The failure's signature and, where unrelated faults share that, the constructs that it takes."""
    patterns: list[frozenset[str]] = []
    """A program that has all the features of one of these is likely to fail from this cause."""
    finding: HuntFinding | None = None
    """None for what the component does not implement."""

    def learn(self, features: frozenset[str]) -> None:
        """Take in another reduced program. What it does not share with a similar one cannot be needed."""
        for index, pattern in enumerate(self.patterns):
            if constructs(pattern) and essential_constructs(pattern) <= features:
                self.patterns[index] = pattern & features
                return
        self.patterns.append(features)


def essential_constructs(features: Set[str]) -> frozenset[str]:
    found = constructs(features)
    for incidental in _INCIDENTAL:
        found = found - incidental or found
    return found


def key_of(outcome: Outcome, features: Set[str]) -> str:
    if is_distinctive(outcome.signature) and "Internal Compiler Error" not in outcome.signature:
        return outcome.signature
    return f"{outcome.signature}: {', '.join(sorted(essential_constructs(features)))}"


def compiler_component(target: Target) -> str:
    assert target.configuration.api
    return f"{target.compiler.family} {target.compiler.version} {target.configuration.api.module_format}"


def device_component(target: Target) -> str:
    return f"{target.configuration.device} {target.configuration.driver_version}"


def patterns_on(target: Target, causes: Iterable[Cause]) -> list[frozenset[str]]:
    components = compiler_component(target), device_component(target)
    return [pattern for cause in causes if cause.component in components for pattern in cause.patterns if pattern]


def features_to_ban(patterns: Iterable[frozenset[str]], counts: Mapping[str, int], random: Random) -> frozenset[str]:
    """One feature of each pattern. Those that few programs have had are preferred, since less is lost with them."""
    banned: set[str] = set()
    for pattern in patterns:
        if banned.isdisjoint(pattern):
            options = sorted(pattern)
            banned.update(random.choices(options, [(counts.get(each, 0) + 1) ** -2 for each in options]))
    return frozenset(banned)
