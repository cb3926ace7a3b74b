"""Recomputes the expected values of an existing test, and changes no other byte."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from shadertrial.authoring.judging import absence, all_routes, verdicts_on
from shadertrial.authoring.model import MOST_DIFFERENCES, Difference, NewTest
from shadertrial.authoring.support import backend_of, best_supported
from shadertrial.errors import InputError
from shadertrial.pipeline.values import bit_patterns
from shadertrial.records import Api, ModuleFormat
from shadertrial.repairs.draft import Draft, NotEditableError
from shadertrial.repairs.expectations import expected_values
from shadertrial.repairs.model import Edit, edited
from shadertrial.repairs.trials import Passing, RouteResult, try_route, with_text
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.route import Route
from shadertrial.suite.rewrite import SavedText
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import check_editable, replace_file


def update_test(builder: Builder, test: TestFile, path: Path) -> NewTest:
    """Values that pass the test's own rules stay. If no values have the most support, nothing is changed."""
    builds = TestBuilds(builder, test)
    check_editable(test.path, test.root)
    formats = {api.module_format for api in builds.subject.apis if api is not Api.METAL}
    routes = all_routes(builder, [each for each in (ModuleFormat.DXIL, ModuleFormat.SPIRV) if each in formats])
    tried = builder.session.map(partial(try_route, builds), routes)
    results = {route: result for route, result in zip(routes, tried, strict=True) if result.buffers}
    absent = tuple(absence(builds, route) for route in routes if route not in results)
    if not results:
        raise InputError(f"no route runs it: {absent[0].reason if absent else 'it names no API at hand'}", path)
    for result in results.values():
        if result.passing is Passing.UNDEFINED:
            finding = next(each.finding for each in result.hazards if each.finding.undefined and not each.excuse)
            raise InputError(f"its values are undefined, so they were not recomputed: {finding.message}", path)

    try:
        edits = [_edits(builds, route, result) for route, result in results.items()]
    except NotEditableError as error:
        raise InputError(f"its expected values cannot be rewritten in place: {error}", path) from None
    agreeing = {number: _passing(builds, each, list(results)) for number, each in enumerate(edits)}
    if not (agreeing := {number: others for number, others in agreeing.items() if number in others}):
        raise InputError("what it checks cannot be recomputed: only `Data` lists and plain CHECK lines can", path)
    best, undecided = best_supported(agreeing, [backend_of(each) for each in results])
    dissenters = tuple(route for number, route in enumerate(results) if number not in agreeing[best])
    chosen = () if undecided else edits[best]
    if chosen:
        saved = SavedText(test.path.read_bytes(), test.path)
        if not all("".join(saved.lines).startswith(each.old, each.start) for each in chosen):
            raise InputError("it has changed meanwhile, or has bytes that are not text, so it was left as it is", path)
        replace_file(test.path, saved.encode(edited("".join(saved.lines), chosen)))
    found = NewTest(
        path=path,
        routes=tuple(results),
        absent=absent,
        differences=tuple(_differences(results))[:MOST_DIFFERENCES] if dissenters else (),
        dissenters=dissenters,
        undecided=undecided,
        changed=len(chosen),
    )
    return replace(found, verdicts=verdicts_on(builder, test, found))


def _edits(builds: TestBuilds, route: Route, result: RouteResult) -> tuple[Edit, ...]:
    """The edits that make the test expect a route's values."""
    repairs = () if result.right_values else expected_values(Draft(builds, route, result), near_misses=True)
    return tuple(edit for repair in repairs for edit in repair.edits)


def _passing(builds: TestBuilds, edits: tuple[Edit, ...], routes: list[Route]) -> list[int]:
    """The numbers of the routes that pass the test after these edits."""
    after = with_text(builds, edited(builds.subject.text, edits)) if edits else builds
    return [number for number, route in enumerate(routes) if try_route(after, route).right_values]


def _differences(results: Mapping[Route, RouteResult]) -> Iterator[Difference]:
    for buffers in zip(*(each.buffers for each in results.values()), strict=False):
        first = buffers[0]
        if any(each.data != first.data for each in buffers):
            columns = (bit_patterns(first.format, b"".join(each.data)) for each in buffers)
            for index, bits in enumerate(zip(*columns, strict=False)):
                if len(set(bits)) > 1:
                    yield Difference(buffer=first.name, index=index, format=first.format, bits=bits)
