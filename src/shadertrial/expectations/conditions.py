"""The shortest lit expression that covers the configurations where a test fails, and none where it passes."""

import re
from collections.abc import Collection, Iterable
from functools import reduce
from itertools import combinations
from operator import and_, or_

from msgspec import Struct

from shadertrial.expectations import formulas
from shadertrial.expectations.dialect import Dialect
from shadertrial.expectations.formulas import AND, OR, Formula, Literal, awkwardness, join, literals, render
from shadertrial.expectations.search import bits, shortest
from shadertrial.expectations.vocabulary import STAND_INS, Role, describes_device, role
from shadertrial.records import Api, Configuration
from shadertrial.results.workflows import Workflows

_MOST_RIVALS = 3
_MOST_UNKNOWN = 8
_COMPILER_VERSION = re.compile(r"(?:Clang|DXC)-\d")
_WRITABLE = re.compile(r"(?!true$)[-+=._a-zA-Z0-9]+")
"""What lit takes as the name of a feature."""


class Rival(Struct, frozen=True):
    """Another expression that is as short and fits the results as well."""

    expression: str
    settled_by: str
    """The configuration whose result would decide between the two; a description if no known one would."""
    known: bool
    """Whether `settled_by` is the name of a configuration."""

    def __str__(self) -> str:
        return f"`{self.expression}` fits as well; a run on {self.settled_by} would settle it"


class Condition(Struct, frozen=True, kw_only=True):
    expression: str
    """The lit expression: `*` for everywhere, or empty if the failing configurations have no known features."""
    xfail: str = ""
    """The expression kept to the APIs on which the test fails, and to the compiler of a failed compile."""
    covers: tuple[str, ...] = ()
    """Every known configuration where it holds."""
    rivals: tuple[Rival, ...] = ()
    untried: tuple[str, ...] = ()
    """A configuration that it covers for each API that has no result at all."""
    inseparable: tuple[str, ...] = ()
    """Passing configurations that it covers too, because no feature tells them from a failing one."""
    alternatives: tuple[tuple[str, ...], ...] = ()
    """The failing configurations under each conjunction, once the brackets are multiplied out."""

    @property
    def doubts(self) -> tuple[str, ...]:
        """What the results leave open, in sentences."""
        twins = (f"{name} passes, and no feature tells it from a configuration that fails" for name in self.inseparable)
        reach = (f"it covers an API without results; a run on {name} would show if it should" for name in self.untried)
        return (*twins, *map(str, self.rivals), *reach)


class Conditions:
    """Infers conditions over a set of configurations, which may include some without results. It caches answers."""

    def __init__(
        self, configurations: Iterable[Configuration], workflows: Workflows, driverless: Collection[str] = ()
    ) -> None:
        """The workflows are known too, whether or not they have results.

        The `driverless` configurations stand for a whole API, so a failure there says nothing of other compilers.
        """
        self._has = workflows.has
        self.configurations = {each.name: each for each in workflows.configurations}
        for each in configurations:
            # A workflow's features are those of today's settings, not those of the day that it was ingested.
            if each.features_complete or each.name not in self.configurations:
                self.configurations[each.name] = each
        self._bits = {name: 1 << index for index, name in enumerate(self.configurations)}
        self._all = (1 << len(self._bits)) - 1
        self._described = self._mask(name for name, each in self.configurations.items() if each.features)
        self._driverless = self._mask(driverless)
        self._sure = self._tabulate()
        self._answers: dict[tuple[int, int, int, bool, Dialect | None], Condition] = {}

    def _tabulate(self) -> dict[Literal, int]:
        """Where each literal is known to hold, from the most natural literal to the least."""
        sure = {}
        for feature in {feature for each in self.configurations.values() for feature in each.features}:
            if _WRITABLE.fullmatch(feature):
                known = {name: self._has(each, feature) for name, each in self.configurations.items()}
                sure[Literal(feature)] = self._mask(name for name in known if known[name])
                sure[Literal(feature, negated=True)] = self._mask(name for name in known if known[name] is False)
        order = sorted(sure, key=lambda each: (awkwardness(each), role(each.feature), each.feature))
        return {literal: sure[literal] for literal in order}

    def applies(self, expression: str, name: str) -> bool | None:
        """Whether a lit expression holds on a configuration; None when that depends on a feature that is not known."""
        from shadertrial.suite.expressions import feature_names, holds  # lit is slow to import.

        configuration = self.configurations[name]
        unknown = [feature for feature in feature_names(expression) if self._has(configuration, feature) is None]
        if len(unknown) > _MOST_UNKNOWN or any("{{" in feature for feature in unknown):
            return None
        answers = {
            holds(expression, configuration.features.union(chosen))
            for count in range(len(unknown) + 1)
            for chosen in combinations(unknown, count)
        }
        return answers.pop() if len(answers) == 1 else None

    def infer(
        self,
        failing: Collection[str],
        passing: Collection[str],
        moot: Collection[str] = (),
        *,
        on_device: bool = True,
        dialect: Dialect | None = None,
    ) -> Condition:
        """Find a condition that holds on the `failing` configurations, and on none of the `passing` ones.

        It may cover any other. `moot` lists those on which another run would not settle a doubt.

        Unless the test fails `on_device`, no feature of a device is used. With a `dialect`, only its features are.
        """
        key = self._mask(failing), self._mask(passing), self._mask(moot), on_device, dialect
        if key not in self._answers:
            self._answers[key] = self._infer(*key)
        return self._answers[key]

    def _infer(self, failing: int, passing: int, moot: int, on_device: bool, dialect: Dialect | None) -> Condition:
        described = self._described
        yes = failing & described
        if not yes:
            return Condition(expression="")
        usable = self._usable(yes, passing, on_device, dialect)
        twins = self._twins(usable, yes, passing)
        no = passing & ~twins
        found = self._candidates(usable, yes, no) if no else [self._in_common(usable, yes)]
        best, *others = dict.fromkeys(self._name_stand_ins(each, usable, yes) for each in found)
        tried = failing | passing | moot
        claimed = self._within_apis(best, usable, yes, described & ~tried)
        if not on_device or yes & self._driverless:
            claimed = self._within_compiler(claimed, usable, yes, described & ~tried)
        return Condition(
            expression=render(best),
            xfail=render(claimed),
            covers=self._names(self._where(best)),
            rivals=self._rivals(best, others, described & ~tried) + self._version_rival(yes, no),
            untried=self._untried_apis(self._where(best), tried),
            inseparable=self._names(twins),
            alternatives=tuple(self._names(self._where(part) & yes) for part in formulas.conjunctions(best)),
        )

    def _usable(self, yes: int, no: int, on_device: bool, dialect: Dialect | None) -> list[Literal]:
        relevant = [literal for literal in self._sure if on_device or not describes_device(literal.feature)]
        # Two drivers differ in hundreds of extensions, and by chance one of them fits any pattern.
        usable = [literal for literal in relevant if role(literal.feature) is not Role.CAPABILITY]
        if (twins := self._twins(usable, yes, no)) and twins != self._twins(relevant, yes, no):
            usable = relevant
        return [literal for literal in usable if dialect is None or dialect.knows(literal.feature)]

    def _candidates(self, usable: list[Literal], yes: int, no: int) -> list[Formula]:
        """The shortest formulas that hold on all of `yes` and on none of `no`, the best first."""
        synonyms: dict[int, list[Literal]] = {}
        for literal in usable:
            mask = self._sure[literal] & yes | ~self._sure[_opposite(literal)] & no
            if mask & yes and no & ~mask:
                synonyms.setdefault(mask, []).append(literal)
        found = shortest({mask: group[0] for mask, group in synonyms.items()}, yes, no)
        others = {group[0]: group[1:] for group in synonyms.values()}
        best = min(found, key=self._preference)
        variants = [formulas.substitute(best, old, new) for old in literals(best) for new in others[old]]
        return sorted({*found, *variants}, key=self._preference)

    def _preference(self, formula: Formula) -> tuple[int, bool, int, str]:
        text = render(formula)
        return awkwardness(formula), OR in text, self._where(formula).bit_count(), text

    def _in_common(self, usable: list[Literal], yes: int) -> Formula:
        """The vendor, API and compiler that the failures share. With no pass known, `*` would claim too much."""
        shared = [
            literal
            for literal in usable
            if self._sure[literal] & yes == yes and not literal.negated and role(literal.feature) <= Role.COMPILER
        ]
        for literal in shared[::-1]:
            rest = [other for other in shared if other != literal]
            if self._where(join(AND, rest)) == self._where(join(AND, shared)):
                shared = rest
        return join(AND, shared)

    def _name_stand_ins(self, formula: Formula, usable: list[Literal], yes: int) -> Formula:
        """Narrow each alternative that fails only on stand-ins to those devices: `vkd3d`, not all of `DirectX`."""
        stand_ins = [each for each in usable if each.feature in STAND_INS and not each.negated]
        alternatives = formulas.conjunctions(formula)
        kept = []
        for part in alternatives:
            failing = self._where(part) & yes
            devices = [each for each in stand_ins if self._sure[each] & failing]
            if not devices or failing & ~self._where(join(OR, devices)):
                kept.append(part)
                continue
            for device in devices:
                telling = [each for each in literals(part) if self._sure[device] & ~self._sure[each]]
                compiler = [each for each in literals(part) if role(each.feature) is Role.COMPILER]
                kept.append(join(AND, [device, *telling, *compiler]))
        return formula if kept == alternatives else formulas.factor(dict.fromkeys(kept))

    def _within_apis(self, formula: Formula, usable: list[Literal], yes: int, unseen: int) -> Formula:
        """The formula, kept off the `unseen` configurations of any API on which no real device fails."""
        plain = [each for each in usable if not each.negated and self._sure[each] & yes]
        stand_ins = [each for each in plain if each.feature in STAND_INS]
        real = yes & ~reduce(or_, map(self._where, stand_ins), 0)
        apis = [each for each in plain if role(each.feature) is Role.API and self._sure[each] & real]
        places = [*apis, *(each for each in stand_ins if not any(self._sure[each] & self._sure[api] for api in apis))]
        seen = reduce(or_, map(self._where, places), 0)
        # A test that fails without a device has no API to be kept to.
        if yes & ~seen or not self._where(formula) & unseen & ~seen:
            return formula
        return join(AND, [formula, join(OR, places)])

    def _within_compiler(self, formula: Formula, usable: list[Literal], yes: int, unseen: int) -> Formula:
        """The formula, kept off the `unseen` configurations of other compilers if only one compiler fails."""
        for each in usable:
            is_only_one = role(each.feature) is Role.COMPILER and not each.negated and not yes & ~self._sure[each]
            if is_only_one and self._where(formula) & unseen & ~self._sure[each]:
                return join(AND, [formula, each])
        return formula

    def _twins(self, usable: Iterable[Literal], yes: int, no: int) -> int:
        """The passing configurations that no usable feature tells from some failing one."""
        pairs = [(self._sure[literal], self._sure[_opposite(literal)]) for literal in usable]
        told_apart = (reduce(or_, (false for true, false in pairs if true & column), 0) for column in bits(yes))
        return no & ~reduce(and_, told_apart)

    def _rivals(self, best: Formula, others: list[Formula], untried: int) -> tuple[Rival, ...]:
        rivals: dict[int, Rival] = {}
        for other in others:
            differing = self._where(best) & self._where_not(other) | self._where(other) & self._where_not(best)
            if differing & untried and differing & untried not in rivals:
                rivals[differing & untried] = Rival(render(other), self._names(differing & untried)[0], known=True)
        if not rivals:
            return tuple(filter(None, (_hypothetical_rival(best, other) for other in others)))[:1]
        return tuple(rivals.values())[:_MOST_RIVALS]

    def _version_rival(self, yes: int, no: int) -> tuple[Rival, ...]:
        """Offer the compiler's version as a rival. CI's is unknown, so a version's bug can look like a device's."""
        fitting = (
            literal.feature
            for literal, mask in self._sure.items()
            if not literal.negated and _COMPILER_VERSION.match(literal.feature)
            if mask & yes == yes and not mask & no and no & ~self._sure[_opposite(literal)]
        )
        if not (version := max(fitting, key=len, default="")):
            return ()
        return (Rival(version, f"the same device with another {version.partition('-')[0]}", known=False),)

    def _untried_apis(self, covered: int, tried: int) -> tuple[str, ...]:
        apis = [mask for each, mask in self._sure.items() if role(each.feature) is Role.API and not each.negated]
        if not any(mask & tried for mask in apis):  # The test may need no API, as those of DXC's own suite do not.
            return ()
        return tuple(self._names(mask & covered)[0] for mask in apis if mask & covered and not mask & tried)

    def _where(self, formula: Formula) -> int:
        if isinstance(formula, Literal):
            return self._sure[formula]
        masks = map(self._where, formula.parts)
        return reduce(and_, masks, self._all) if formula.operator == AND else reduce(or_, masks)

    def _where_not(self, formula: Formula) -> int:
        if isinstance(formula, Literal):
            return self._sure[_opposite(formula)]
        masks = map(self._where_not, formula.parts)
        return reduce(or_, masks, 0) if formula.operator == AND else reduce(and_, masks)

    def _mask(self, names: Iterable[str]) -> int:
        return reduce(or_, (self._bits[name] for name in names), 0)

    def _names(self, mask: int) -> tuple[str, ...]:
        return tuple(name for name, bit in self._bits.items() if bit & mask)


def _opposite(literal: Literal) -> Literal:
    return Literal(literal.feature, not literal.negated)


def _hypothetical_rival(best: Formula, other: Formula) -> Rival | None:
    """Offer `other` as a rival if it swaps one feature for another that no known configuration separates from it."""
    ours, theirs = set(literals(best)), set(literals(other))
    if len(ours - theirs) != 1 or len(theirs - ours) != 1:
        return None
    [old], [new] = ours - theirs, theirs - ours
    if old.negated or new.negated or role(new.feature) in (Role.VERSION, Role.ALIAS):
        return None
    if {old.feature, new.feature} == {Api.METAL, "Darwin"}:
        return None
    return Rival(render(other), f"a configuration with {new.feature} and without {old.feature}", known=False)
