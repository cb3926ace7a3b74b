"""What a hunt has learnt: the distinct causes of failure, and how later programs keep clear of them."""

import math
import re
from collections.abc import Iterable, Mapping, Set
from itertools import accumulate
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator.features import constructs
from shadertrial.generator.operations import OPERATIONS
from shadertrial.generator.tree import Space
from shadertrial.hunt.records import HuntFinding
from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.targets import Target
from shadertrial.symptoms import is_distinctive

_SILENT_CRASH = re.compile(r": (?:SIG[A-Z]+|STATUS_\w+|exit code \w+)$|Internal Compiler Error|cast<X>")
_SILENT_CRASH_IN = "crash in {}"
_SILENT_CRASHES = frozenset(map(_SILENT_CRASH_IN.format, Step))
_INVALID = "invalid module"
_INCIDENTAL = (
    frozenset({"swizzle", "constructor", "index", "assignment", "initializer list", "RWStructuredBuffer"}),
    frozenset({"==", "conversion", "reshape", "struct", "array"}),
)
"""Constructs that reduced programs often keep only to carry a value, from the likeliest."""
_TRAITS = frozenset({"matrix", "type:vector1", "type:16-bit", "type:64-bit"})
"""Reduction takes these types out of a program where it can, so a failure needs those that are left."""
_STORAGE = frozenset({*Space, "bit-field", "row_major", "-Zpr", "inheritance", "conversion"})
"""Compilers lay out and convert each type in a way of its own, so for these the traits tell bugs apart."""
_RARE = 0.02
"""The share of programs that have a rare feature, at most."""
_MOST_PATTERNS = 40
_FEW, _COMMON = 3, 30
"""The least that the count of a feature is taken to be: for a detail, and for a whole construct or type."""
_SCAFFOLDING = frozenset(
    {"loop", "if", "function", "out", "inout", "dynamic index", "increment", "ternary", "+", "[unroll]"}
)
_JUMPS = frozenset({"break", "continue", "return"})
_OPERATORS = frozenset(name for name, each in OPERATIONS.items() if each.is_operator)
_RELATIVES = {
    **dict.fromkeys((">>", "<<=", ">>="), "<<"),
    **dict.fromkeys(("<=", ">", ">="), "<"),
    **dict.fromkeys(_JUMPS, "break"),
    "[flatten]": "[branch]",
}
"""A compiler treats these alike, so a bug in one is a bug in the others."""


class Cause(Struct, kw_only=True):
    component: str
    """A compiler with a module format, or a device."""
    symptom: str
    constructs: frozenset[str] = frozenset()
    """What a program needs to fail so."""
    patterns: list[frozenset[str]] = []
    """A program that has all the features of one of these is likely to fail from this cause."""
    finding: HuntFinding | None = None
    """None for what the component does not implement, and for what has been reported under another cause."""

    def explains(self, other: "Cause") -> bool:
        """Whether the other is this cause again."""
        if self.component != other.component:
            return False
        if self.symptom == other.symptom:
            return _is_telling(self.symptom) or self._needs_the_same(other)
        # A validator has a message for each instruction that one fault in a compiler can break.
        return self.symptom.startswith(_INVALID) and other.symptom.startswith(_INVALID) and self._needs_the_same(other)

    def is_shared_by(self, other: "Cause") -> bool:
        """Whether the other is the same failure of the same compiler in its other format, as from its front end."""
        is_one_compiler = self.component.rpartition(" ")[0] == other.component.rpartition(" ")[0]
        is_one_shape = ("matrix" in self.constructs) == ("matrix" in other.constructs)
        return is_one_compiler and is_one_shape and replace(self, component=other.component).explains(other)

    def has_the_repair_of(self, other: "Cause") -> bool:
        """Whether triage has found the same wrong operation in both, and they differ only in their types."""
        ours, theirs = (each.finding.wrong_operation if each.finding else "" for each in (self, other))
        is_one_repair = bool(ours) and ours == theirs
        return is_one_repair and self.component == other.component and self.constructs ^ other.constructs <= _TRAITS

    def _needs_the_same(self, other: "Cause") -> bool:
        """Apart from scaffolding that a reduction could not remove."""
        ours, theirs = ({_RELATIVES.get(name, name) for name in each.constructs} for each in (self, other))
        core = ours & theirs - _SCAFFOLDING - _TRAITS
        ignored = _SCAFFOLDING if core <= _STORAGE else _SCAFFOLDING | _TRAITS
        return ours == theirs or (bool(core) and ours ^ theirs <= ignored)

    def learn(self, features: frozenset[str], counts: Mapping[str, int]) -> None:
        """Take in another reduced program. What it does not share with a similar one cannot be needed.

        Two programs are similar if they share a rare detail. Otherwise what they share would match most programs.
        """

        def rarest(pattern: frozenset[str]) -> float:
            return min((counts.get(each, 0) for each in pattern & features if not _is_whole(each)), default=math.inf)

        nearest = min(self.patterns, key=rarest, default=None)
        is_full = len(self.patterns) >= _MOST_PATTERNS
        if nearest and (is_full or rarest(nearest) <= max(counts.values(), default=0) * _RARE + _FEW):
            self.patterns[self.patterns.index(nearest)] = nearest & features
        else:
            self.patterns.append(features)


def _is_whole(feature: str) -> bool:
    """Whether it is a construct or a type wherever that is used."""
    return ":" not in feature or feature.startswith("type:")


def essential_constructs(features: Set[str]) -> frozenset[str]:
    found = constructs(features) - _TRAITS
    traits = _TRAITS.intersection(features)
    carriers, plain = _INCIDENTAL
    found = found - carriers - plain or found - carriers or (frozenset() if traits else found)
    if found & {"loop", "switch"} and found & _JUMPS:  # The operators are only there to decide when to jump.
        found -= _OPERATORS
    if "wave" in found:  # The wave intrinsics share their code in a compiler, and so their bugs.
        found = frozenset(each for each in found if not each.startswith("Wave"))
    return found | traits


def level_feature(flag: str) -> str:
    """An optimisation level as a feature, so that a bug at one level keeps nothing from being tried at the others."""
    return f"level:{flag}"


def symptom_of(outcome: Outcome) -> str:
    """What two failures must share to count as one. Damaged memory ends a process in a different way each time."""
    return _SILENT_CRASH_IN.format(outcome.step) if _is_silent_crash(outcome) else outcome.signature


def _is_silent_crash(outcome: Outcome) -> bool:
    return outcome.kind is Kind.CRASH and bool(_SILENT_CRASH.search(outcome.signature))


def cause_of(component: str, outcome: Outcome, features: Set[str]) -> Cause:
    """The cause of a reduced program's failure, as if it were new."""
    symptom = symptom_of(outcome)
    if outcome.kind is Kind.INVALID_MODULE:
        # The validator names the instruction last, and one fault in a compiler breaks many instructions alike.
        symptom = re.sub(r"(?<!^invalid module): \w+$", "", symptom)
    return Cause(component=component, symptom=symptom, constructs=essential_constructs(features))


def _is_telling(symptom: str) -> bool:
    """Whether unrelated faults are unlikely to share it."""
    return is_distinctive(symptom) and symptom not in _SILENT_CRASHES


def compiler_component(target: Target) -> str:
    assert target.configuration.api
    return f"{target.compiler.family} {target.compiler.version} {target.configuration.api.module_format}"


def device_component(target: Target) -> str:
    return f"{target.configuration.device} {target.configuration.driver_version}"


def patterns_on(target: Target, causes: Iterable[Cause]) -> list[frozenset[str]]:
    components = compiler_component(target), device_component(target)
    return [pattern for cause in causes if cause.component in components for pattern in cause.patterns if pattern]


class Steering:
    """Chooses what programs leave out, by how many have had each feature so far."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts, self._common = counts, max(counts.values(), default=0) // 4 + _COMMON
        self._choices: dict[frozenset[str], tuple[list[str], list[float]]] = {}

    def features_to_ban(self, patterns: Iterable[frozenset[str]], random: Random) -> frozenset[str]:
        """One feature of each pattern. It is likely a rare one, so that little else is lost with it."""
        banned: set[str] = set()
        for pattern in patterns:
            if pattern and banned.isdisjoint(pattern):
                if pattern not in self._choices:
                    options = sorted(pattern)
                    self._choices[pattern] = options, list(accumulate(map(self._weight, options)))
                options, weights = self._choices[pattern]
                banned.update(random.choices(options, cum_weights=weights))
        return frozenset(banned)

    def _weight(self, feature: str) -> float:
        """A whole construct or type never counts as rare, or each ban of it would make the next likelier."""
        return 1 / max(self._counts.get(feature, 0), self._common if _is_whole(feature) else _FEW) ** 2
