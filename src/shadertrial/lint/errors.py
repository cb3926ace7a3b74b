"""The defects of a test that can change its results, as evidence for a verdict."""

from collections.abc import Iterable

from shadertrial.lint.inspection import Build, inspect
from shadertrial.lint.linter import Linter
from shadertrial.lint.model import Defect, Gap, Severity
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import CompiledShader


def errors_in(builds: TestBuilds) -> list[Defect]:
    """The test's errors that can change the results of any API. It is compiled to both formats to find them."""
    linter = Linter(builds.builder.session, builds.builder.compilers)
    return builds.once("errors", lambda: _errors(linter.review(builds.test, reference=False).defects))


def errors_against(builds: TestBuilds, shader: CompiledShader, api: str) -> list[Defect]:
    """The errors of the pipeline, given this shader's modules, that can change the results of this API."""
    build = Build(offloads=(shader.offload,), apis=frozenset({api}))
    found = builds.call(("inspect", build), inspect, builds.subject, [build], False)
    return [each for each in _errors(found) if api in each.apis]


def _errors(found: Iterable[Defect | Gap]) -> list[Defect]:
    return [each for each in found if isinstance(each, Defect) and each.severity is Severity.ERROR and each.apis]
