"""Tries lint's own fixes before they are offered, and looks for the repair of a test that fails without a device."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.lint import interface_rules
from shadertrial.lint.fixes import fix_edits
from shadertrial.lint.model import MISSING_REQUIRES, MOST_ROUNDS, WRONG_RESULT, Defect, Review, Severity
from shadertrial.pipeline.model import Format
from shadertrial.pipeline.values import FRACTION_BITS, number, show
from shadertrial.records import Api
from shadertrial.repairs.expectations import may_be_rounding
from shadertrial.repairs.model import edited
from shadertrial.repairs.search import TriedRepair, find_repair
from shadertrial.repairs.trials import Passing, try_route, with_text
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Route
from shadertrial.runner.facts import compiler_facts
from shadertrial.suite.expressions import feature_names

_WHATEVER_THE_VALUES = (MISSING_REQUIRES, "entry-point")
"""The rules whose fixes are right even if the test goes on failing for another reason."""


def with_repairs(builds: TestBuilds, review: Review, again: Callable[[TestBuilds], Review]) -> Review:
    """The review with only the fixes that work, and with any repair. `again` reviews the test after an edit."""
    defects, failing = _with_tried_fixes(builds, review, again)
    mended: set[Route] = set()
    for route in failing:
        if route in mended or _is_known_to_fail(builds, route):
            continue
        if (tried := find_repair(builds, route, builds.builder.compilers)) and tried.is_corroborated:
            mended.update(tried.mended)
            defects = list(_with_repair(builds, defects, tried, again))
        elif not any(each.severity is Severity.ERROR and each.apis.intersection(_takers(route)) for each in defects):
            defects += _wrong_result(builds, route)
    return replace(review, defects=tuple(defects))


def _with_tried_fixes(
    builds: TestBuilds, review: Review, again: Callable[[TestBuilds], Review]
) -> tuple[list[Defect], list[Route]]:
    """The defects without the fixes that do harm or no good, and the routes that fail in spite of the rest."""
    after = review
    with suppress(InputError):
        for _ in range(MOST_ROUNDS):
            if not (edits := fix_edits(builds.subject.text, after.defects)):
                break
            builds = with_text(builds, edited(builds.subject.text, edits.values()))
            after = again(builds)
    if after is review:
        return [replace(each, fix=None) for each in review.defects], list(review.failing)
    does_harm = not _error_rules(after) <= _error_rules(review) or not set(after.failing) <= set(review.failing)
    still_failing = frozenset(api for route in after.failing for api in _takers(route))

    def works(defect: Defect) -> bool:
        return not does_harm and (defect.rule in _WHATEVER_THE_VALUES or still_failing.isdisjoint(defect.apis))

    defects = [each if works(each) else replace(each, fix=None) for each in review.defects]
    return defects, [each for each in review.failing if does_harm or each in after.failing]


def _with_repair(
    builds: TestBuilds, defects: Sequence[Defect], tried: TriedRepair, again: Callable[[TestBuilds], Review]
) -> Iterator[Defect]:
    """The repair takes the place of the pipeline's defects that it removes, since their own fixes would mislead."""
    subject, repair = builds.subject, tried.repair
    own = (route for route in tried.mended if route.compiler == tried.mended[0].compiler)
    apis = frozenset(api for route in own for api in _takers(route))
    left = {each.rule for each in again(with_text(builds, edited(subject.text, repair.edits))).defects}
    yield from (each for each in defects if each.rule in left or each.rule not in interface_rules.RULES.functions)
    yield Defect(
        line=repair.line(subject.text),
        rule=repair.mistake.value,
        message=f"{repair.problem}; {repair.action}",
        apis=apis & subject.apis or apis,
        repair=repair,
        diff=tried.diff,
    )


def _wrong_result(builds: TestBuilds, route: Route) -> Iterator[Defect]:
    """Every device gets wrong values from the route's module. Without a repair, that may be the compiler's fault."""
    result = try_route(builds, route)
    if result.passing is not Passing.WRONG_VALUES or result.hazards or not result.line:
        return
    what = "the output is not what the CHECK lines say" if result.exact else ""
    for mismatch in result.mismatches[:1]:
        format, what = Format(mismatch.format), f"{mismatch.buffer} differs from its expected values"
        for element in mismatch.elements[:1]:
            numbers = (number(format, bits) for bits in (element.expected, element.actual))
            is_near = format in FRACTION_BITS and may_be_rounding(result, *numbers)
            values = f"is {show(format, element.actual)}, expected {show(format, element.expected)}"
            what = "" if is_near else f"{mismatch.buffer}[{element.index}] {values}"
    if what:
        yield Defect(
            line=result.line,
            rule=WRONG_RESULT,
            message=f"with {route.compiler.label}'s {route.format}, {what}; `triage` says whose fault that is",
            severity=Severity.WARNING,
            apis=builds.subject.apis.intersection(_takers(route)),
        )


def _is_known_to_fail(builds: TestBuilds, route: Route) -> bool:
    """Whether the test is switched off, or XFAIL lines cover every device of the API that this route stands for."""
    subject = builds.subject
    xfails = tuple(each.expression for each in subject.directives.xfails)
    # Direct3D comes before Metal, whose converter the reference device knows nothing of.
    apis = sorted(api for api in _takers(route) if subject.runs_with(route.compiler.family, api) is not False)
    own_features = builds.builder.session.rules.derive(compiler_facts(route.compiler))
    versions = own_features.intersection(name for each in xfails for name in feature_names(each))
    return not apis or subject.runs_with(route.compiler.family, *versions, apis[0], failing=xfails) is False


def _takers(route: Route) -> list[Api]:
    return [api for api in Api if api.module_format is route.format]


def _error_rules(review: Review) -> set[str]:
    return {each.rule for each in review.defects if each.severity is Severity.ERROR}
