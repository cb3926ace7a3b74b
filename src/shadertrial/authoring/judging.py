"""The routes that a test is tried on, and the verdicts on those that fail it."""

from collections.abc import Sequence

from msgspec.structs import replace

from shadertrial.authoring.fitting import why_not
from shadertrial.authoring.model import Absence, NewTest
from shadertrial.authoring.support import backend_of
from shadertrial.records import Blame, Kind, ModuleFormat, Verdict
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.route import COMPILED_AS, Route
from shadertrial.runner.formats import lacks_format
from shadertrial.suite.testfile import TestFile


def all_routes(builder: Builder, formats: Sequence[ModuleFormat]) -> list[Route]:
    """Each compiler in each of these formats that it has, with and without its optimiser."""
    routes = [
        Route(compiler, format)
        for compiler in builder.compilers
        for format in formats
        if compiler.library or not lacks_format(compiler, COMPILED_AS[format], builder.session.workers)
    ]
    return [each for route in routes for each in (route, route.unoptimized()) if each]


def absence(builds: TestBuilds, route: Route) -> Absence:
    """Why a route gives no values. Only DXC's optimiser makes some code legal, so a failure without it is excused."""
    outcome = builds.build(route).attempt.outcome
    reason = "the reference device cannot run or check it" if outcome.passed else why_not(outcome)
    is_finding = route.optimized and outcome.kind in (Kind.CRASH, Kind.INVALID_MODULE)
    return Absence(route, reason, outcome if is_finding else None)


def verdicts_on(builder: Builder, test: TestFile, found: NewTest) -> tuple[Verdict, ...]:
    """One verdict for each back end that fails the saved test.

    A verdict takes the expected values for the author's word, so there is none on values that may as well be wrong.
    """
    failing = [each.route for each in found.absent if each.failure]
    failing += () if found.undecided else found.dissenters
    if not failing:
        return ()
    from shadertrial.triage.judge import judge_test  # It is slow to import, and most shaders need no verdict.

    backends = {(each.compiler, backend_of(each)): Route(each.compiler, each.format) for each in failing}
    # What fails on the reference device fails on every device of that API.
    verdicts = (
        replace(verdict, condition=f"{route.compiler.family} && {COMPILED_AS[route.format]}")
        for route in backends.values()
        if route.format and (verdict := judge_test(builder, test, route))
    )
    # A pipeline that was made from one module can only misfit another if the two modules disagree.
    return tuple(each for each in verdicts if each.blame is not Blame.TEST or found.changed is not None)
