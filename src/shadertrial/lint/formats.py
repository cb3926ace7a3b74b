"""Chooses a route to each module format that a test's APIs take."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.lint.inspection import ApiBuild
from shadertrial.lint.model import Gap
from shadertrial.records import Api, Kind, ModuleFormat
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Build, Route

_COMPUTE = re.compile(r"Stage:\s*Compute")
_ONE_PROGRAM = ("-Qkeep_reflect_in_dxil", "-Qstrip_reflect")
"""These keep the resources' names in the DXIL, so that no second copy of it is written and read."""


def build_formats(builds: TestBuilds, reserves: Sequence[Compiler]) -> tuple[list[ApiBuild], list[Gap]]:
    """A build or a gap for each format. With no build at all, there is one gap for the whole test."""
    apis, own = builds.subject.apis, builds.builder.compilers
    # A test that is switched off everywhere is checked for every API.
    formats = [each for each in (ModuleFormat.DXIL, ModuleFormat.SPIRV) if not apis or apis.intersection(_takers(each))]
    for compilers in [own, [*own, *reserves]] if reserves else [own]:
        results = [_first_to_accept(builds, format, [Route(each, format) for each in compilers]) for format in formats]
        built = [each for each in results if isinstance(each, ApiBuild)]
        gaps = [each for each in results if isinstance(each, Gap)]
        if built:
            stands_in = isinstance(results[0], Gap) and Api.DIRECTX in apis
            return [replace(each, stands_in=stands_in) for each in built], gaps
        if any(each.unfinished for each in gaps):
            break
    reason, refusing = "; ".join(each.reason for each in gaps), tuple(each for gap in gaps for each in gap.refusing)
    return [], [Gap(line=gaps[0].line, reason=reason, whole=True, refusing=refusing)]


def build_with_lines(builds: TestBuilds, format: ModuleFormat) -> ApiBuild | None:
    """Modules that know their HLSL lines. They name their source's folder, so they are never cached."""
    routes = (Route(compiler, format).with_lines() for compiler in builds.builder.compilers)
    built = _first_to_accept(builds, format, [route for route in routes if route])
    return built if isinstance(built, ApiBuild) else None


def _takers(format: ModuleFormat) -> list[Api]:
    return [api for api in Api if api.module_format is format]


def _first_to_accept(builds: TestBuilds, format: ModuleFormat, routes: Sequence[Route]) -> ApiBuild | Gap:
    subject, takers = builds.subject, _takers(format)
    apis = subject.apis.intersection(takers)
    line, reasons, refusing = subject.directives.script[0].line, [], []
    for route in routes:
        if builds.is_out_of_time:
            break
        if apis and subject.runs_with(route.compiler.family, " || ".join(takers)) is False:
            reasons.append(f"{route.compiler.label}: the test does not run with it")
            continue
        build = _quickest_build(builds, route)
        if (outcome := build.attempt.outcome).passed:
            offloads = tuple(each for each in build.attempt.offloads if not each.negated)
            return ApiBuild(offloads=offloads, apis=apis or frozenset(takers), relaxed=build.relaxed, route=route)
        line = outcome.line or line
        if outcome.kind is Kind.COMPILE_ERROR:
            refusing.append(route)
        reasons.append(f"{route.compiler.label}: {outcome.message}")
    late = builds.is_out_of_time
    why = "; ".join(reasons) or ("no time was left" if late else "no compiler")
    return Gap(line=line, reason=f"no {format} ({why})", unfinished=late, refusing=tuple(refusing))


def _quickest_build(builds: TestBuilds, route: Route) -> Build:
    """No rule needs a module to be validated. DXIL that is only read need not be optimised, if it can do without."""
    if route.format is ModuleFormat.SPIRV:
        return builds.build(route)
    if route.compiler.family == "DXC":
        route = route.with_arguments(*_ONE_PROGRAM)
    if _COMPUTE.search(builds.subject.text) or not (plain := route.unoptimized()):
        return builds.build(route.unvalidated())
    quick = builds.build(plain.unvalidated())
    return quick if quick.attempt.outcome.kind in (Kind.PASSED, Kind.TIMEOUT) else builds.build(route.unvalidated())
