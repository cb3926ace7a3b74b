"""The XFAIL edits that one test's results call for."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum

from msgspec import Struct

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.faults import Fault
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.xfail_lines import Addition, Clause, XfailLines, is_conjunction
from shadertrial.records import Kind, Status
from shadertrial.suite.testfile import TestFile

_UNIMPLEMENTED = re.compile(r"unimplemented|not (?:yet )?(?:implemented|supported)|unsupported", re.IGNORECASE)


class Action(StrEnum):
    ADD = "add"
    NARROW = "narrow"
    REMOVE = "remove"


class Edit(Struct, frozen=True, kw_only=True):
    action: Action
    line: int | None = None
    """Of the XFAIL that it changes."""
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


def plan_edits(
    standing: Standing, lines: XfailLines, conditions: Conditions, bug: str = "", unimplemented: bool = False
) -> Plan:
    planner = _Planner(standing, lines.clauses, conditions)
    revised = dict(planner.revise())
    changes = {clause: edit.after or None for clause, edit in revised.items()}
    added = list(planner.add())
    additions = [Addition(xfail_comment(fault, bug, unimplemented), edit.after) for fault, edit in added]
    edits = (*revised.values(), *(edit for _, edit in added))
    after = lines.edit(changes, additions)
    return Plan(test=lines.test, edits=edits, withheld=tuple(planner.withheld), before=lines.data, after=after)


def xfail_comment(fault: Fault, bug: str = "", unimplemented: bool = False) -> str:
    """The line above a new XFAIL. It holds no text from a log, where lit would obey a `RUN:`."""
    outcome = fault.outcome
    refused = outcome is not None and outcome.kind is Kind.COMPILE_ERROR and _UNIMPLEMENTED.search(outcome.message)
    return f"{'Unimplemented' if unimplemented or refused else 'Bug'} {bug or 'TODO: add the link'}"


class _Planner:
    def __init__(self, standing: Standing, clauses: list[Clause], conditions: Conditions) -> None:
        self._standing, self._clauses, self._conditions = standing, clauses, conditions
        self._status = {each.configuration: each.latest.result.status for each in standing.histories}
        self._flaky = {each.configuration for each in standing.flaky}
        self._passing = {name for name, status in self._status.items() if status.failed is False} - self._flaky
        self._protected = {each.configuration for each in standing.histories if _may_fail(each)}
        self._untested = [n for n, each in conditions.configurations.items() if each.features and n not in self._status]
        self.withheld = list(filter(None, map(_reason_to_leave, standing.histories)))

    def revise(self) -> Iterator[tuple[Clause, Edit]]:
        stale = self._find_stale()
        sound = [clause.expression for clause in self._clauses if clause not in stale]
        for clause, unexpected in stale.items():
            needed = [
                name
                for name in sorted(self._protected)
                if self._applies(clause.expression, name) is not False and not self._covered(sound, name)
            ]
            if clause.span is None:
                self.withheld.append(f"the XFAIL at line {clause.line} is stale, but continued: edit it by hand")
            elif not needed:
                yield clause, self._edit(Action.REMOVE, clause, "", unexpected, sound)
            elif edit := self._narrow(clause, needed, unexpected, sound):
                yield clause, edit

    def _find_stale(self) -> dict[Clause, list[str]]:
        """The clauses that an XPASS contradicts, each with where."""
        stale: dict[Clause, list[str]] = {}
        for name in sorted(self._passing):
            if self._status[name] is not Status.XPASS:
                continue
            answers = {clause: self._applies(clause.expression, name) for clause in self._clauses}
            sure, open_ = ([clause for clause in answers if answers[clause] is value] for value in (True, None))
            if not sure and len(open_) > 1:
                places = " or ".join(str(clause.line) for clause in open_)
                self.withheld.append(f"{name} passes, and its name does not say whether line {places} covers it")
                continue
            for clause in sure or open_:
                stale.setdefault(clause, []).append(name)
        return {clause: stale[clause] for clause in self._clauses if clause in stale}

    def _narrow(self, clause: Clause, needed: list[str], unexpected: list[str], sound: list[str]) -> Edit | None:
        within = {n for n in self._conditions.configurations if self._applies(clause.expression, n) is not False}
        passing = {name for name in self._passing if self._applies(clause.expression, name)}.union(unexpected)
        moot = set(self._conditions.configurations) - within.intersection(self._untested)
        condition = self._conditions.infer(needed, passing, moot)
        terms = condition.expression
        freed = [name for name in unexpected if terms and self._applies(terms, name) is False]
        if not freed or not all(self._applies(terms, name) for name in needed):
            self.withheld.append(
                f"the XFAIL at line {clause.line} stays: no feature tells {_listed(unexpected)}, where the test"
                f" passes, from {_listed(needed)}, where it fails"
            )
            return None
        if clause.expression not in ("*", "true"):
            terms = f"{clause.expression} && {terms if is_conjunction(terms) else f'({terms})'}"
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
            if fault.outcome and fault.outcome.kind is Kind.BAD_TEST:
                self.withheld.append(f"the test is malformed, which no XFAIL should hide: {fault.outcome.message}")
                continue
            condition = self._conditions.infer(failing, avoided, self._status)
            if not condition.expression:
                self.withheld.append(f"{_listed(failing)} has no known features; add it to `workflows` in the settings")
            elif condition.inseparable:
                self.withheld.append(
                    f"no XFAIL can cover {_listed(failing)}, where the test fails, and leave out"
                    f" {_listed(condition.inseparable)}: no feature tells them apart"
                )
            else:
                yield fault, self._edit(Action.ADD, None, condition.expression, failing, covers, condition.doubts)
                covers.append(condition.expression)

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
    """Whether its cover must stay: the last result that says is a failure, or it is flaky, or xunit hides which."""
    return bool(history.failed) or history.trend is Trend.FLAKY or history.latest.result.status is Status.PASS_OR_XFAIL


def _reason_to_leave(history: History) -> str:
    status = history.latest.result.status
    if status.unexpected and history.trend is Trend.FLAKY:
        return f"{history.configuration} is flaky, so its {status} calls for no edit"
    if status is Status.TIMEOUT:
        return f"{history.configuration} times out, which XFAIL does not absorb: mark it UNSUPPORTED"
    return ""


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)
