"""The columns of a review: each compiler for each API on the reference device, and on any device that was named."""

from collections.abc import Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceSpec
from shadertrial.lint.model import Gap
from shadertrial.records import Api, Configuration, Kind, Outcome, Result, Status, status_of
from shadertrial.review.model import RouteResult
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.route import COMPILED_AS, STRICT_FLOATS, Route, compiler_name
from shadertrial.routes.targets import on_reference, route_of, without_strict_floats
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.runner.formats import lacks_format
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.expressions import holds
from shadertrial.symptoms.unimplemented import says_too_old


class Column(Struct, frozen=True, eq=False):
    route: Route
    api: Api
    configuration: Configuration
    """For the reference device it has only the compiler and the API, since it stands for every device of that API."""
    device: Target | None = None
    """None for the reference device."""


class Observation(Struct, frozen=True, kw_only=True):
    """What came of one test in one column."""

    cell: RouteResult
    attempt: Attempt | None = None
    """The attempt that gave the result, if the test was run."""
    gaps: tuple[Gap, ...] = ()
    too_old: Outcome | None = None
    """The compiler's refusal of the profile or a flag, if that kept it from reading the shader."""


class Columns:
    """Runs tests as data. It may be used from any thread."""

    def __init__(self, builder: Builder, devices: Sequence[tuple[str, DeviceSpec]]) -> None:
        self._session = builder.session
        self._reference = cache(partial(on_reference, builder.session))
        self.columns: list[Column] = []
        self.unchecked: list[str] = []
        for compiler in builder.compilers:
            for format, api in COMPILED_AS.items():
                if lacks_format(compiler, api, self._session.workers):
                    self.unchecked.append(f"{compiler_name(compiler)} on {api}: this build has no {format}")
                    continue
                route = Route(compiler, format)
                full = builder.target(route).configuration
                features = frozenset({compiler.family, api.value})
                self.columns.append(
                    Column(route, api, replace(full, name=f"{compiler.label}/{api}", features=features))
                )
        for device in devices:
            for target in self._session.targets(builder.compilers, [device]):
                assert target.info
                self.columns.append(Column(route_of(target), target.info.api, target.configuration, target))

    def observe(self, builds: TestBuilds, column: Column) -> Observation:
        """Run the test if it can be run here, and otherwise compile it."""
        subject, compiler = builds.subject, column.route.compiler
        skipped = Result(test=builds.test.name, configuration=column.configuration.name, status=Status.UNSUPPORTED)
        cell = RouteResult(configuration=column.configuration, result=skipped)
        if subject.runs_with(compiler.family, column.api) is False:
            return Observation(cell=cell)

        def gap(reason: str) -> Gap:
            return Gap(line=subject.directives.script[-1].line, reason=f"{skipped.configuration}: {reason}")

        build = builds.build(column.route)
        outcome = build.attempt.outcome
        if says_too_old(outcome):
            reason = f"{compiler_name(compiler)} is too old for the test: {outcome.message}"
            return Observation(cell=cell, gaps=(gap(reason),), too_old=outcome)
        gaps = [gap(f"compiled without {STRICT_FLOATS}, which this compiler refuses")] if build.relaxed else []

        target = self._target(builds, column, build.relaxed)
        result, attempt = replace(skipped, reason="lit.local.cfg switches it off here"), None
        if not any(holds(each, target.configuration.features) for each in subject.folder.unsupported):
            trial = self._session.run(builds.test, target, trusted=False, confirmed=None)
            result, attempt = replace(trial.result, configuration=skipped.configuration), trial.attempt
        if result.status.failed is not None and result.status is not Status.TIMEOUT:
            return Observation(cell=replace(cell, result=result), attempt=attempt, gaps=tuple(gaps))
        gaps.append(gap(f"not executed: {result.reason or (result.outcome and result.outcome.message)}"))
        if outcome.passed or column.device:
            return Observation(cell=replace(cell, compiled_only=outcome.passed), gaps=tuple(gaps))
        if outcome.kind.is_obstacle or outcome.kind is Kind.TIMEOUT:
            return Observation(cell=cell, gaps=(gap(f"not compiled: {outcome.message}"),))
        xfails = tuple(each.expression for each in subject.directives.xfails)
        covered = subject.runs_with(compiler.family, column.api, failing=xfails) is False
        failed = replace(skipped, status=status_of(outcome, expected_to_fail=covered), outcome=outcome)
        return Observation(cell=replace(cell, result=failed))

    def _target(self, builds: TestBuilds, column: Column, relaxed: bool) -> Target:
        target = column.device or self._reference(column.route, wave_size_for(builds.subject))
        return without_strict_floats(target) if relaxed else target
