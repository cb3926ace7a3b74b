"""Puts a test before every rule."""

from collections.abc import Sequence
from functools import cache

from shadertrial.compilers.model import Compiler
from shadertrial.devices.reference import rules as reference_rules
from shadertrial.errors import InputError
from shadertrial.lint import interface_rules, result_rules, text_rules
from shadertrial.lint.builder import Builder
from shadertrial.lint.findings import reported
from shadertrial.lint.inspection import Build, inspect
from shadertrial.lint.model import MALFORMED, Defect, Gap, Review
from shadertrial.routes.folders import read_folder
from shadertrial.routes.subject import Subject
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.worker import WorkerBugError
from shadertrial.suite.testfile import TestFile

_FROM_EXECUTION = frozenset(
    each.name for each in vars(reference_rules).values() if isinstance(each, reference_rules.Rule)
)
RULE_NAMES = _FROM_EXECUTION.union(*(family.RULES.functions for family in (text_rules, result_rules, interface_rules)))


class Linter:
    """`review` may be called from any thread. Of a test's commands, only split-file and the compiler are executed."""

    def __init__(self, session: Session, compilers: Sequence[Compiler], reserves: Sequence[Compiler] = ()) -> None:
        """For each test and format, the first compiler that accepts the test is used.

        `reserves` are asked only about a test that `compilers` refuse in every format.
        """
        self._session = session
        self._builder = Builder(session, compilers, reserves)
        self._folder = cache(read_folder)

    def review(self, test: TestFile, *, reference: bool = True) -> Review:
        """Its compiles and executions share one time limit. Without `reference`, no module is executed."""
        try:
            subject = Subject.read(test, self._folder(test.root, test.path.parent))
        except InputError as error:
            return Review(test=test, defects=(Defect(line=error.line or 1, rule=MALFORMED, message=error.cause),))
        found: list[Defect | Gap] = [*text_rules.RULES.check(text_rules.Text(subject, self._session.rules))]
        if any("%offloader" in each.text for each in subject.directives.script):
            budget = TimeBudget(self._session.options.timeout)
            builds, gaps = self._builder.build(subject, budget)
            inspected = self._inspect(subject, builds, budget if reference and builds else None)
            found += [*gaps, *self._located(subject, inspected, budget)]
        return Review(
            test=test,
            defects=reported((each for each in found if isinstance(each, Defect)), subject.lines),
            gaps=tuple(each for each in found if isinstance(each, Gap)),
        )

    def _located(self, subject: Subject, found: list[Defect | Gap], budget: TimeBudget) -> list[Defect | Gap]:
        """The few tests with findings from execution are compiled and executed again, to learn their HLSL lines."""
        others = [each for each in found if not _is_from_execution(each)]
        if len(others) < len(found) and isinstance(build := self._builder.with_lines(subject, budget), Build):
            located = list(filter(_is_from_execution, self._inspect(subject, [build], budget)))
            return others + located if located else found
        return found

    def _inspect(self, subject: Subject, builds: Sequence[Build], execution: TimeBudget | None) -> list[Defect | Gap]:
        """Modules are executed only if there is time for that. The other rules are quick, and apply even after it."""
        reference = execution is not None
        try:
            return self._session.call(inspect, subject, builds, reference, budget=execution)
        except (WorkerLostError, WorkerBugError) as error:
            reason = f"{'its execution' if reference else 'its check'} did not finish: {str(error).splitlines()[-1]}"
        gap = Gap(line=subject.directives.script[-1].line, reason=reason, whole=not reference, unfinished=True)
        return [gap, *self._inspect(subject, builds, None)] if reference else [gap]


def _is_from_execution(item: Defect | Gap) -> bool:
    return isinstance(item, Defect) and item.rule in _FROM_EXECUTION
