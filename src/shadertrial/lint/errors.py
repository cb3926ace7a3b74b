"""The defects of a test that can change its results, as evidence for a verdict."""

from collections.abc import Iterable

from shadertrial.lint.inspection import ApiBuild, inspect
from shadertrial.lint.linter import review_builds
from shadertrial.lint.model import Defect, Severity
from shadertrial.records import Api
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import CompiledShader


def errors_in(builds: TestBuilds) -> list[Defect]:
    """The test's errors that can change the results of any API. It is compiled to both formats to find them."""
    return builds.once("errors", lambda: _errors(review_builds(builds, reference=False).defects))


def findings_in(builds: TestBuilds) -> list[Defect]:
    """What the reference device finds undefined or left open on the way to the test's checked elements."""
    return builds.once(
        "findings", lambda: [each for each in review_builds(builds, reference=True).defects if each.elements]
    )


def errors_against(builds: TestBuilds, shader: CompiledShader, api: Api) -> list[Defect]:
    """The errors of the pipeline, given this shader's modules, that can change the results of this API."""
    build = ApiBuild(offloads=(shader.offload,), apis=frozenset({api}))
    found = builds.call(("inspect", build), inspect, builds.subject, [build], False)
    return [each for each in _errors(found) if api in each.apis]


def _errors(found: Iterable[object]) -> list[Defect]:
    return [each for each in found if isinstance(each, Defect) and each.severity is Severity.ERROR and each.apis]
