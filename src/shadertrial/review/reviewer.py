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
from shadertrial.records import Kind, Outcome, Status, Step
from shadertrial.results.checkouts import committed_text, is_quoted_in_sources
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.review import margins
from shadertrial.review.changes import Change
from shadertrial.review.columns import Column, Columns, Observation
from shadertrial.review.model import OPEN_CHOICE, UNEXPECTED_RESULT, RouteResult, TestReview
from shadertrial.review.precedents import Precedents
from shadertrial.review.xfails import XfailCheck
from shadertrial.routes.builds import Builder, NoAnswerError, TestBuilds
from shadertrial.routes.checks import output_check
from shadertrial.routes.replay.records import DeviceRun, Request
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from shadertrial.triage.wording import word_permitted

_UNKNOWN_KEY = re.compile(r"unknown key '(\w+)'")


class Reviewer:
    """`review` may be called from any thread. Only the compilers and the built-in tools of a test are executed."""

    def __init__(
        self,
        session: Session,
        compilers: Sequence[Compiler],
        devices: Sequence[tuple[str, DeviceSpec]],
        change: Change,
        stored: Mapping[str, Sequence[Cell]],
    ) -> None:
        """`stored` has the latest results of the suite's tests, by name."""
        self._builder = builder = Builder(session, compilers)
        self._base = change.base
        self.columns = Columns(builder, devices)
        self._builds = cache(lambda test: TestBuilds(builder, test))
        self._observe = cache(lambda test, column: self.columns.observe(self._builds(test), column))
        self._precedents = Precedents(change.suite, stored, self._failure)
        self._workflows = Workflows(session.options.settings)

    def review(self, test: TestFile) -> TestReview:
        try:
            builds = self._builds(test)
        except InputError as error:
            return TestReview(test=test, defects=(Defect(line=error.line or 1, rule=MALFORMED, message=error.cause),))
        seen: dict[Column, Observation] = {column: self._observe(test, column) for column in self.columns.columns}
        linted = list(self._lint(builds, seen))
        found = [*linted, *self._loose_tolerances(builds)]
        for column in seen:
            seen[column], more = self._with_margins(builds, column, seen[column])
            found += [*seen[column].gaps, *more]
            if excuse := self._excuse(builds, column, seen[column].cell, linted):
                found.append(excuse)
                seen[column] = replace(seen[column], cell=replace(seen[column].cell, excused=True))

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
        """Add how the result varies with the wave size, and find the tolerances that are too tight."""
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

        return replace(seen, cell=replace(cell, wave_sizes=sizes)), found

    def _excuse(
        self, builds: TestBuilds, column: Column, cell: RouteResult, linted: Sequence[Defect | Gap]
    ) -> Defect | Gap | None:
        """What to say of an unexpected failure, if it is one that calls for no XFAIL."""
        outcome, name = cell.result.outcome, column.configuration.name
        if cell.result.status is not Status.FAIL or not outcome:
            return None
        if outcome.step is Step.COMPILE and self._failed_before(builds.test, column, outcome):
            reason = "does not compile, with the same error as before the change; the compiler may be older than CI's"
            return Gap(line=outcome.line or 1, reason=f"{name}: {reason}: {outcome.message}")
        if outcome.kind is not Kind.WRONG_VALUE:
            return None
        defects = reported((each for each in linted if isinstance(each, Defect)), builds.subject.lines)
        if error := next((d for d in defects if d.severity is Severity.ERROR and column.api in d.apis), None):
            message = f"{name} gets wrong values; fix the `{error.rule}` on line {error.line} before adding an XFAIL"
            return Defect(line=outcome.line or 1, rule=UNEXPECTED_RESULT, message=message)
        return None if column.device else self._open_choice(builds, column, outcome, cell.wave_sizes)

    def _failed_before(self, test: TestFile, column: Column, outcome: Outcome) -> bool:
        """Whether the test, as it was before the change, fails in this way and without an XFAIL."""
        if (text := committed_text(test.path, self._base)) is None:
            return False
        with self._builder.session.workers.scratch.lend() as folder, suppress(InputError):
            earlier = TestFile.alone(folder / test.path.name)
            earlier.path.write_bytes(text.encode())
            result = self.columns.observe(TestBuilds(self._builder, earlier), column).cell.result
            signature = result.outcome.signature if result.outcome else None
            return result.status is Status.FAIL and signature == outcome.signature
        return False

    def _open_choice(
        self, builds: TestBuilds, column: Column, outcome: Outcome, sizes: Mapping[int, bool]
    ) -> Defect | None:
        """The finding for a test that fails on the reference device, and would pass on another conforming one."""
        if passing := [str(size) for size, passes in sizes.items() if passes]:
            why = f"passes only with waves of {', '.join(passing)}; require a wave size, or make it hold at any"
        else:
            shader = builds.shader(column.route, outcome.line)
            device = DeviceRun(mismatches=outcome.mismatches, complete=True)
            if not (permitted := shader and builds.execute(shader, device, locate=True).permitted):
                return None
            why = f"fails, though {word_permitted(permitted, column.api)}"
        return Defect(
            line=outcome.line or 1,
            rule=OPEN_CHOICE,
            message=f"the test {why}",
            severity=Severity.WARNING,
            apis=frozenset({column.api}),
        )
