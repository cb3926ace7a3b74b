"""Reviews one test: lint, its result in each column, its tolerances and its XFAILs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceSpec
from shadertrial.errors import InputError
from shadertrial.lint.findings import reported
from shadertrial.lint.linter import review_builds
from shadertrial.lint.model import MALFORMED, Defect, Gap, Severity
from shadertrial.records import Kind, Outcome, Status
from shadertrial.results.checkouts import is_quoted_in_sources
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.review import margins
from shadertrial.review.columns import Column, Columns, Observation
from shadertrial.review.model import OPEN_CHOICE, TestReview
from shadertrial.review.precedents import Precedents
from shadertrial.review.xfails import XfailCheck
from shadertrial.routes.builds import Builder, NoAnswerError, TestBuilds
from shadertrial.routes.checks import output_check
from shadertrial.routes.replay.records import DeviceRun, Request
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile

_UNKNOWN_KEY = re.compile(r"unknown key '(\w+)'")


class Reviewer:
    """`review` may be called from any thread. Only the compilers and the built-in tools of a test are executed."""

    def __init__(
        self,
        session: Session,
        compilers: Sequence[Compiler],
        devices: Sequence[tuple[str, DeviceSpec]],
        suite: Sequence[TestFile],
        stored: Mapping[str, Sequence[Cell]],
    ) -> None:
        """`suite` has the tests to compare a failure with, and `stored` their latest results by name."""
        builder = Builder(session, compilers)
        self.columns = Columns(builder, devices)
        self._builds = cache(lambda test: TestBuilds(builder, test))
        self._observe = cache(lambda test, column: self.columns.observe(self._builds(test), column))
        self._precedents = Precedents(suite, stored, self._failure)
        self._workflows = Workflows(session.options.settings)

    def review(self, test: TestFile) -> TestReview:
        try:
            builds = self._builds(test)
        except InputError as error:
            return TestReview(test=test, defects=(Defect(line=error.line or 1, rule=MALFORMED, message=error.cause),))
        seen: dict[Column, Observation] = {column: self._observe(test, column) for column in self.columns.columns}
        found = [*self._lint(builds, seen), *self._loose_tolerances(builds)]
        for column in seen:
            seen[column], more = self._with_margins(builds, column, seen[column])
            found += [*seen[column].gaps, *more]

        check = XfailCheck(builds.subject, seen, self._precedents, self._workflows)
        reasons = {column: each for column in seen if (each := check.other_reason(column))}
        found += [*reasons.values(), *check.edits(), *check.about_devices()]
        results = [
            replace(each.cell, other_reason=isinstance(reasons.get(column), Defect)) for column, each in seen.items()
        ]
        if all(each.cell.result.status is Status.UNSUPPORTED and not each.gaps for each in seen.values()):
            found.append(Gap(line=builds.subject.directives.script[0].line, reason="nothing here runs the test"))
        return TestReview(
            test=test,
            results=tuple(results),
            defects=reported((each for each in found if isinstance(each, Defect)), builds.subject.lines),
            gaps=tuple(dict.fromkeys(each for each in found if isinstance(each, Gap))),
        )

    def _failure(self, test: TestFile, column: Column) -> Outcome | None:
        with suppress(InputError):
            result = self._observe(test, column).cell.result
            return result.outcome if result.status.failed else None
        return None

    def _lint(self, builds: TestBuilds, seen: Mapping[Column, Observation]) -> Iterator[Defect | Gap]:
        """Lint's findings. The columns already say why a test was not compiled or executed."""
        linted = review_builds(builds, reference=True)
        yield from (replace(each, reason="lint saw none of its shaders") for each in linted.gaps if each.whole)
        yield from (replace(each, reason=f"lint: {each.reason}") for each in linted.gaps if each.unfinished)
        is_read = any(column.device and each.cell.result.status.failed is False for column, each in seen.items())
        for defect in linted.defects:
            key = _UNKNOWN_KEY.search(defect.message) if defect.rule == MALFORMED else None
            if key and (is_read or is_quoted_in_sources(builds.test.root, key[1])):
                reason = f"only this checkout's offloader knows `{key[1]}`; `--device offloader:PATH` runs the test"
                yield Gap(line=defect.line, reason=reason)
            else:
                yield defect

    def _loose_tolerances(self, builds: TestBuilds) -> Iterator[Defect | Gap]:
        if not builds.test.mentions("ULPT", "Epsilon"):
            return
        for column in self.columns.columns:
            if builds.subject.runs_with(column.route.compiler.family, column.api) is not False:
                offloads = builds.build(column.route).attempt.offloads
                for offload in (each for each in offloads if not each.negated):
                    try:
                        key = "loose", offload.pipeline
                        yield from builds.call(key, margins.loose_tolerances, builds.subject, offload)
                    except NoAnswerError as error:
                        yield Gap(line=offload.line, reason=f"its tolerances: {error}")

    def _with_margins(
        self, builds: TestBuilds, column: Column, seen: Observation
    ) -> tuple[Observation, list[Defect | Gap]]:
        """Add how the result varies with the wave size, and whether a failure is only the test's strictness."""
        cell, attempt, outcome = seen.cell, seen.attempt, seen.cell.result.outcome
        if column.device or not attempt or not outcome or outcome.kind not in (Kind.PASSED, Kind.WRONG_VALUE):
            return seen, []
        found: list[Defect | Gap] = []
        sizes: dict[int, bool] = {}
        for offload in (each for each in attempt.offloads if not each.negated):
            check = output_check(attempt.script.get(offload.line, ""), builds.test.path)
            request = Request(subject=builds.subject, offload=offload, check=check)
            try:
                measured = builds.call(("margins", offload), margins.measure, request)
            except NoAnswerError as error:
                measured = margins.Margins(obstacle=str(error))
            if measured.obstacle:
                found.append(Gap(line=offload.line, reason=f"wave sizes and accuracy: {measured.obstacle}"))
            found += measured.defects
            sizes |= {size: passes and sizes.get(size, True) for size, passes in measured.wave_sizes.items()}

        excuse = self._open_choice(builds, column, outcome, sizes) if cell.result.status is Status.FAIL else None
        cell = replace(cell, wave_sizes=sizes, excused=excuse is not None)
        return replace(seen, cell=cell), [*found, *filter(None, [excuse])]

    def _open_choice(
        self, builds: TestBuilds, column: Column, outcome: Outcome, sizes: Mapping[int, bool]
    ) -> Defect | None:
        """The finding for a test that fails on the reference device, and would pass on another conforming one."""
        if passing := [str(size) for size, passes in sizes.items() if passes]:
            why = f"passes only with waves of {', '.join(passing)}; require a wave size, or make it hold at any"
        else:
            shader = builds.shader(column.route, outcome.line)
            device = DeviceRun(mismatches=outcome.mismatches, complete=True)
            if not (permitted := shader and builds.execute(shader, device).permitted):
                return None
            why = f"fails, though {permitted.evidence[0]}; {permitted.remedy}"
        return Defect(
            line=outcome.line or 1,
            rule=OPEN_CHOICE,
            message=f"the test {why}",
            severity=Severity.WARNING,
            apis=frozenset({column.api}),
        )
