"""The XFAIL edits that one test's results call for."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.expectations import obstacles
from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.dialect import Dialect, dialect_of
from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.formulas import OR, conjunctions, factor, is_conjunction, parse, render
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.vocabulary import STAND_INS, Role, role
from shadertrial.expectations.xfail_lines import NO_LINK, Addition, Clause, XfailLines, comment_marker
from shadertrial.records import Status
from shadertrial.results.revisions import ran_under_present_xfails
from shadertrial.suite.expressions import feature_names
from shadertrial.suite.testfile import TestFile
from shadertrial.symptoms.unimplemented import says_unimplemented

_MOST_ALTERNATIVES = 12
"""Multiplying out brackets can double the terms with each `||`, so a clause with more of them is taken whole."""


class Action(StrEnum):
    ADD = "add"
    NARROW = "narrow"
    REMOVE = "remove"


class Edit(Struct, frozen=True, kw_only=True):
    action: Action
    line: int | None = None
    """The line of the XFAIL that the edit changes."""
    before: str = ""
    after: str = ""
    because: tuple[str, ...]
    """The configurations whose results call for it."""
    untested: tuple[str, ...]
    """The known configurations without a result that it would affect."""
    doubts: tuple[str, ...] = ()


class Plan(Struct, frozen=True, kw_only=True):
    test: TestFile
    edits: tuple[Edit, ...] = ()
    withheld: tuple[str, ...] = ()
    """Why some unexpected results get no edit."""
    before: bytes = b""
    after: bytes = b""
    """The file, as it is and with the edits."""


def needs_plan(standing: Standing) -> bool:
    """Whether any result is at odds with the test's XFAIL lines."""
    return standing.unexpected or any(cell.result.passes_only_here for cell in standing.cells)


def plan_edits(
    standing: Standing, lines: XfailLines, conditions: Conditions, bug: str = "", unimplemented: bool = False
) -> Plan:
    planner = _Planner(standing, lines, conditions)
    revised = dict(planner.revise())
    changes = {clause: edit.after or None for clause, edit in revised.items()}
    added = list(planner.add())
    additions = [Addition(xfail_comment(fault, bug, unimplemented), edit.after) for fault, edit in added]
    edits = (*revised.values(), *(edit for _, edit in added))
    narrowed = [clause for clause, edit in revised.items() if edit.action is Action.NARROW]
    comments = {clause.line: xfail_comment(None, bug, unimplemented) for clause in narrowed if bug}
    after = lines.edit(changes, additions, comments)
    return Plan(test=lines.test, edits=edits, withheld=tuple(planner.withheld), before=lines.data, after=after)


def lines_to_copy(fault: Fault) -> str:
    """What to paste into the test; nothing where an XFAIL would not help, or upstream's lit would not follow it."""
    condition, marker = fault.condition, comment_marker(fault.test)
    if not condition.xfail or condition.inseparable or obstacles.blames_host_for_version(fault, condition):
        return ""
    if not all(map(Dialect().knows, feature_names(condition.xfail))):
        return ""
    if obstacles.is_malformed(fault) or not any(cell.result.status is Status.FAIL for cell in fault.cells):
        return ""
    return f"{marker} {xfail_comment(fault)}\n{marker} XFAIL: {condition.xfail}"


def xfail_comment(fault: Fault | None, bug: str = "", unimplemented: bool = False) -> str:
    """The line above a new XFAIL. It holds no text from a log, where lit would obey a `RUN:`."""
    outcome = fault.outcome if fault else None
    refused = outcome is not None and says_unimplemented(outcome)
    return f"{'Unimplemented' if unimplemented or refused else 'Bug'} {bug or NO_LINK}"


class _Planner:
    def __init__(self, standing: Standing, lines: XfailLines, conditions: Conditions) -> None:
        self._standing, self._conditions = standing, conditions
        self._test, self._clauses, self._directives = lines.test, lines.clauses, lines.directives
        self._dialect = dialect_of(lines.test.path, lines.directives)
        self._status = {each.configuration: each.latest.result.status for each in standing.histories}
        self._flaky = {each.configuration for each in standing.flaky}
        excused = obstacles.passes_only_here(standing)
        passed = {name for name, status in self._status.items() if status.failed is False}
        self._passing = passed - self._flaky - excused
        self._protected = {each.configuration for each in standing.histories if _may_fail(each)} | excused
        self._untested = [n for n, each in conditions.configurations.items() if each.features and n not in self._status]
        self.withheld = list(filter(None, map(obstacles.reason_to_leave, standing.histories)))

    def revise(self) -> Iterator[tuple[Clause, Edit]]:
        stale = self._find_stale()
        parts = {clause: self._divide(clause.expression, unexpected) for clause, unexpected in stale.items()}
        sound = [parts[clause][1] if clause in stale else clause.expression for clause in self._clauses]
        for clause, unexpected in stale.items():
            contradicted, rest = parts[clause]
            edit = self._revise(replace(clause, expression=contradicted), unexpected, sound)
            if edit and rest:
                after = f"{rest} {OR} {edit.after}" if edit.after else rest
                edit = replace(edit, action=Action.NARROW, before=clause.expression, after=after)
            if edit:
                yield clause, edit

    def _divide(self, expression: str, passed: list[str]) -> tuple[str, str]:
        """The alternatives that these passes contradict, and the rest. `A && (B || C)` has `A && B` and `A && C`."""
        terms = conjunctions(parse(expression)) if expression.count(OR) <= _MOST_ALTERNATIVES else []
        rest = [term for term in terms if all(self._applies(render(term), name) is False for name in passed)]
        if len(rest) in (0, len(terms)):
            return expression, ""
        return render(factor(term for term in terms if term not in rest)), render(factor(rest))

    def _revise(self, clause: Clause, unexpected: list[str], sound: list[str]) -> Edit | None:
        needed = [
            name
            for name in sorted(self._protected)
            if self._applies(clause.expression, name) is not False and not self._covered(sound, name)
        ]
        if clause.span is None:
            self.withheld.append(f"the XFAIL at line {clause.line} is stale, but continued: edit it by hand")
            return None
        if self._is_about_drivers(clause, needed) and all(map(self._is_stand_in, unexpected)):
            self.withheld.append(
                f"the XFAIL at line {clause.line} stays: a pass on {_listed(unexpected)} says nothing of the"
                " real drivers that it covers"
            )
            return None
        if needed:
            return self._narrow(clause, needed, unexpected, sound)
        return self._edit(Action.REMOVE, clause, "", unexpected, sound)

    def _find_stale(self) -> dict[Clause, list[str]]:
        """The clauses that an XPASS contradicts, each with the configurations where the test passed."""
        stale: dict[Clause, list[str]] = {}
        runs = {each.configuration: each.latest.run for each in self._standing.histories}
        for name in sorted(self._passing):
            if self._status[name] is not Status.XPASS:
                continue
            answers = {clause: self._applies(clause.expression, name) for clause in self._clauses}
            sure, open_ = ([clause for clause in answers if answers[clause] is value] for value in (True, None))
            # The only clause that may apply is to blame only if the run had no other, which has since been removed.
            if open_ and not sure and (len(open_) > 1 or not ran_under_present_xfails(runs[name], self._test)):
                places = " or ".join(str(clause.line) for clause in open_)
                self.withheld.append(f"{name} passes, and its name does not say whether line {places} covers it")
                continue
            for clause in sure or open_:
                stale.setdefault(clause, []).append(name)
        return {clause: stale[clause] for clause in self._clauses if clause in stale}

    def _is_stand_in(self, name: str) -> bool:
        return not STAND_INS.isdisjoint(self._conditions.configurations[name].features)

    def _is_about_drivers(self, clause: Clause, needed: list[str]) -> bool:
        """Whether a real driver still fails under the clause, or it names an API and neither compiler nor stand-in."""
        names = feature_names(clause.expression)
        if STAND_INS.intersection(names):
            return False
        roles = set(map(role, names))
        return not all(map(self._is_stand_in, needed)) or (Role.API in roles and Role.COMPILER not in roles)

    def _narrow(self, clause: Clause, needed: list[str], unexpected: list[str], sound: list[str]) -> Edit | None:
        within = {n for n in self._conditions.configurations if self._applies(clause.expression, n) is not False}
        passing = {name for name in self._passing if self._applies(clause.expression, name)}
        passing = passing.difference(needed).union(unexpected)
        moot = set(self._conditions.configurations) - within.intersection(self._untested)
        in_compiler = {name for fault in self._standing.faults if not fault.on_device for name in fault.configurations}
        on_device = not in_compiler.issuperset(needed)
        condition = self._conditions.infer(needed, passing, moot, on_device=on_device, dialect=self._dialect)
        terms = condition.expression
        freed = [name for name in unexpected if terms and self._applies(terms, name) is False]
        if not freed or not all(self._applies(terms, name) for name in needed):
            unseen = any(self._status[name] is Status.UNSUPPORTED for name in needed)
            self.withheld.append(
                f"the XFAIL at line {clause.line} stays: {self._no_feature(on_device)} tells {_listed(unexpected)},"
                f" where the test passes, from {_listed(needed)}, where it {'may fail' if unseen else 'fails'}"
            )
            return None
        if clause.expression not in ("*", "true"):
            terms = " && ".join(each if is_conjunction(each) else f"({each})" for each in (clause.expression, terms))
        return self._edit(Action.NARROW, clause, terms, freed, sound, condition.doubts)

    def add(self) -> Iterator[tuple[Fault, Edit]]:
        covers = [clause.expression for clause in self._clauses]
        # Without a clause to absorb a failure, xunit's "no failure" is a pass.
        quiet = {name for name, status in self._status.items() if status is Status.PASS_OR_XFAIL}
        avoided = self._passing | {name for name in self._flaky | quiet if not self._covered(covers, name)}
        for fault in self._standing.faults:
            failing = [
                name
                for name in fault.configurations
                if self._status[name] is Status.FAIL and name not in self._flaky and not self._covered(covers, name)
            ]
            if not failing:
                continue
            is_broken = obstacles.is_malformed(fault) or obstacles.lacks_include_everywhere(
                fault, self._status.values()
            )
            if fault.outcome and is_broken:
                self.withheld.append(f"the test is malformed, which no XFAIL should hide: {fault.outcome.message}")
                continue
            if obstacles.needs_validation_flag(fault, self._directives):
                self.withheld.append(f"{_listed(failing)} fails under --validation-layer, which the test lacks")
                continue
            nameless = {name: word for name in failing if (word := self._missing_word(name, fault))}
            named = [name for name in failing if name not in nameless]
            if named and (edit := self._cover(fault, named, avoided, covers)):
                yield fault, edit
                covers.append(edit.after)
            self.withheld += [
                f"it fails on {name}, and the suite's lit never sets `{word}`: a wider condition would claim too much,"
                " and that one would hold for shadertrial alone"
                for name, word in nameless.items()
                if not self._covered(covers, name)
            ]

    def _cover(self, fault: Fault, failing: list[str], avoided: set[str], covers: list[str]) -> Edit | None:
        condition = self._conditions.infer(
            failing, avoided, self._status, on_device=fault.on_device, dialect=self._dialect
        )
        if not condition.expression:
            self.withheld.append(f"{_listed(failing)} has no known features; add it to `workflows` in the settings")
        elif condition.inseparable:
            self.withheld.append(
                f"no XFAIL can cover {_listed(failing)}, where the test fails, and leave out"
                f" {_listed(condition.inseparable)}: {self._no_feature(fault.on_device)} tells them apart"
            )
        elif obstacles.blames_host_for_version(fault, condition):
            self.withheld.append(
                f"the compiler fails on {_listed(failing)} and not in CI, whose version is unknown; try CI's compiler"
            )
        else:
            doubts = replace(condition, untried=()).doubts
            return self._edit(Action.ADD, None, condition.xfail, failing, covers, doubts)
        return None

    def _missing_word(self, name: str, fault: Fault) -> str:
        """The feature without which the suite's lit cannot say where this failure is; empty if it can."""
        if self._dialect is None:
            return ""
        features = self._conditions.configurations[name].features
        # A suite that names no compiler is DXC's own, so only Clang needs a name.
        needed = (each for each in features if each == "Clang" or (fault.on_device and role(each) is Role.VENDOR))
        return min((each for each in needed if not self._dialect.knows(each)), default="")

    def _no_feature(self, on_device: bool) -> str:
        words = "no feature" if on_device else "no feature of the compiler, API or host"
        return f"{words} that the suite's lit sets" if self._dialect else words

    def _edit(
        self,
        action: Action,
        clause: Clause | None,
        after: str,
        because: list[str],
        others: list[str],
        doubts: tuple[str, ...] = (),
    ) -> Edit:
        before = clause.expression if clause else ""
        untested = tuple(
            name
            for name in self._untested
            if self._applies(before, name) != self._applies(after, name) and not self._covered(others, name)
        )
        return Edit(
            action=action,
            line=clause.line if clause else None,
            before=before,
            after=after,
            because=tuple(because),
            untested=untested,
            doubts=doubts,
        )

    def _applies(self, expression: str, name: str) -> bool | None:
        return self._conditions.applies(expression, name) if expression else False

    def _covered(self, expressions: Iterable[str], name: str) -> bool:
        return any(self._applies(expression, name) for expression in expressions)


def _may_fail(history: History) -> bool:
    """Whether a configuration still needs its XFAIL: it last failed, it is flaky, or xunit hides its result."""
    return bool(history.failed) or history.trend is Trend.FLAKY or history.latest.result.status is Status.PASS_OR_XFAIL


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)
