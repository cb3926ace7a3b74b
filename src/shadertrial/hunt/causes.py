"""What a hunt has learnt: the distinct causes of failure, and how later programs keep clear of them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from random import Random

from msgspec import Struct

from shadertrial.generator.features import constructs
from shadertrial.hunt.records import HuntFinding
from shadertrial.records import Kind, Outcome
from shadertrial.runner.targets import Target
from shadertrial.symptoms import is_distinctive

_SILENT_CRASH = re.compile(r": (?:SIG[A-Z]+|STATUS_\w+|exit code \w+)$|Internal Compiler Error|cast<X>")
_INCIDENTAL = (
    frozenset({"swizzle", "constructor", "index", "assignment", "initializer list", "const", "RWStructuredBuffer"}),
    frozenset({"==", "conversion", "reshape", "matrix", "struct", "array"}),
)
"""Constructs that reduced programs often keep only to carry a value, from the likeliest."""
_SCAFFOLDING = frozenset({"loop", "if", "function", "out", "inout", "dynamic index", "increment", "ternary"})


class Cause(Struct, kw_only=True):
    component: str
    """A compiler with a module format, or a device."""
    symptom: str
    constructs: frozenset[str] = frozenset()
    """What a program needs to fail so, where unrelated faults share the symptom."""
    patterns: list[frozenset[str]] = []
    """A program that has all the features of one of these is likely to fail from this cause."""
    finding: HuntFinding | None = None
    """None for what the component does not implement."""

    def explains(self, other: "Cause") -> bool:
        """Whether the other is this cause again, at most with some scaffolding that its reduction could not remove."""
        is_alike = (self.component, self.symptom) == (other.component, other.symptom)
        return (
            is_alike
            and self.constructs ^ other.constructs <= _SCAFFOLDING
            and (self.constructs == other.constructs or bool(self.constructs & other.constructs - _SCAFFOLDING))
        )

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


def symptom_of(outcome: Outcome) -> str:
    """What two failures must share to count as one. Damaged memory ends a process in a different way each time."""
    return f"crash in {outcome.step}" if _is_silent_crash(outcome) else outcome.signature


def _is_silent_crash(outcome: Outcome) -> bool:
    return outcome.kind is Kind.CRASH and bool(_SILENT_CRASH.search(outcome.signature))


def cause_of(component: str, outcome: Outcome, features: Set[str]) -> Cause:
    """The cause of a reduced program's failure, as if it were new."""
    symptom = symptom_of(outcome)
    if outcome.kind is Kind.INVALID_MODULE:
        # The validator names the instruction last, and one fault in a compiler breaks many instructions alike.
        symptom = re.sub(r"(?<!^invalid module): \w+$", "", symptom)
    is_telling = outcome.kind is Kind.TIMEOUT or (is_distinctive(symptom) and not _is_silent_crash(outcome))
    return Cause(
        component=component, symptom=symptom, constructs=frozenset() if is_telling else essential_constructs(features)
    )


def compiler_component(target: Target) -> str:
    assert target.configuration.api
    return f"{target.compiler.family} {target.compiler.version} {target.configuration.api.module_format}"


def device_component(target: Target) -> str:
    return f"{target.configuration.device} {target.configuration.driver_version}"


def patterns_on(target: Target, causes: Iterable[Cause]) -> list[frozenset[str]]:
    components = compiler_component(target), device_component(target)
    return [pattern for cause in causes if cause.component in components for pattern in cause.patterns if pattern]


def features_to_ban(patterns: Sequence[frozenset[str]], counts: Mapping[str, int], random: Random) -> frozenset[str]:
    """One feature of each pattern. It is likely one that many patterns share and that few programs have had."""
    shared = Counter(feature for pattern in patterns for feature in pattern)
    banned: set[str] = set()
    for pattern in patterns:
        if banned.isdisjoint(pattern):
            options = sorted(pattern)
            banned.update(
                random.choices(options, [(shared[each] / (counts.get(each, 0) + 1)) ** 2 for each in options])
            )
    return frozenset(banned)
