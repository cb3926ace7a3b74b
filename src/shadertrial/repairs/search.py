"""Tries repairs on routes, and offers the first that shows the test to be at fault.

Some edit mends nearly any failure, a compiler's too: more groups make up for a wrong group size, and a new expected
value for anything. So a repair is offered only if no route passes without it, or else if it removes a documented
difference between routes and the failing module is just as documented.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.records import Api, ModuleFormat
from shadertrial.repairs import bindings, buffers, expectations, layouts, source
from shadertrial.repairs.draft import Draft
from shadertrial.repairs.model import Mistake, Repair, edited
from shadertrial.repairs.trials import Passing, RouteResult, try_route, with_text
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Route

Maker = Callable[[Draft], Iterator[Repair]]

_FOR_REFUSALS: tuple[Maker, ...] = (source.native_16_bit_types, source.shader_model, source.cpp_casts)
_FOR_DIFFERENCES: tuple[Maker, ...] = (bindings.misplaced_resources, layouts.layout_flag)
_FOR_ALL_ROUTES: tuple[Maker, ...] = (
    source.native_16_bit_types,
    buffers.unreadable_formats,
    buffers.formats,
    buffers.channels,
    buffers.output_sizes,
    layouts.repacked_data,
    layouts.matrix_order,
    source.barriers,
    buffers.group_counts,
    bindings.swapped_resources,
)
_MOST_TRIED = 60


class TriedRepair(Struct, frozen=True, kw_only=True):
    repair: Repair
    diff: str
    before: RouteResult
    """How the test fails on the route that was asked about."""
    mended: tuple[Route, ...]
    """The routes on which the test fails as it is and passes when repaired, starting with that one."""

    @property
    def is_corroborated(self) -> bool:
        """Whether more than one compiler's one back end says that the repair is needed."""
        return self.repair.documented or any(_are_independent(self.mended[0], each) for each in self.mended)


def find_repair(
    builds: TestBuilds,
    route: Route,
    compilers: Sequence[Compiler] = (),
    *,
    wave_size: int = 0,
    suggested: Sequence[Repair] = (),
) -> TriedRepair | None:
    """The repair of a test that fails on `route`, if one is found. None if it passes there.

    The routes of the failing compiler and of `compilers` are asked whether they need it too. `suggested` go first.
    """
    search = _Search(builds, route, compilers, wave_size)
    return builds.once(("repair", route, tuple(compilers), wave_size, tuple(suggested)), lambda: search.run(suggested))


class _Search:
    def __init__(self, builds: TestBuilds, route: Route, compilers: Sequence[Compiler], wave_size: int) -> None:
        self._builds, self._route, self._wave_size = builds, route, wave_size
        # A library compiles in a few milliseconds, so those routes are asked first.
        ordered = sorted(dict.fromkeys([route.compiler, *compilers]), key=lambda each: not each.library)
        routes = [Route(compiler, format) for compiler in ordered for format in ModuleFormat]
        self._others = [each for each in routes if each != route]

    def run(self, suggested: Sequence[Repair]) -> TriedRepair | None:
        before = self._result(self._builds, self._route)
        if not before.passing.fails:
            return None
        for repair in islice(self._candidates(Draft(self._builds, self._route, before), suggested), _MOST_TRIED):
            if self._builds.is_out_of_time:
                break
            with suppress(Error):
                if mended := self._mended_by(repair):
                    diff = repair.diff(self._builds.subject.text, self._builds.test.name)
                    return TriedRepair(repair=repair, diff=diff, before=before, mended=mended)
        return None

    def _candidates(self, draft: Draft, suggested: Sequence[Repair]) -> Iterator[Repair]:
        if draft.result.passing is Passing.REFUSED:
            yield from _made_by(_FOR_REFUSALS, draft)
            return
        yield from _made_by(_FOR_DIFFERENCES, draft)
        yield from suggested
        if draft.result.right_values:
            # Undefined behaviour did no harm here, so the data and the dispatch are as they were meant.
            yield from _made_by([source.barriers], draft)
            return
        if any(self._passes(self._builds, each) for each in filter(self._is_quick, self._others)):
            if self._route.format is ModuleFormat.DXIL:
                yield from _made_by([layouts.repacked_data], draft)
            return
        yield from _made_by(_FOR_ALL_ROUTES, draft)
        if draft.result.is_surely_wrong:
            yield from _made_by([expectations.expected_values], draft)

    def _mended_by(self, repair: Repair) -> tuple[Route, ...]:
        """The routes that need the repair and pass with it, or none if it is not to be offered."""
        after = with_text(self._builds, edited(self._builds.subject.text, repair.edits))
        if not repair.edits or not self._passes(after, self._route):
            return ()
        if self._passes_as_it_is(only_alike=repair.documented):
            return ()
        rewrites = repair.mistake is Mistake.EXPECTED_VALUE
        mended = [self._route]
        # A slow compiler has nothing to add about a documented difference.
        for other in (each for each in self._others if not repair.documented or self._is_quick(each)):
            was = self._result(self._builds, other)
            if was.passing is Passing.PASSES:
                if self._is_run(other) and self._result(after, other, thorough=False).passing.fails:
                    return ()
            elif was.passing.fails and self._passes(after, other):
                if rewrites and not was.is_surely_wrong:
                    return ()
                mended.append(other)
            elif rewrites and was.passing is Passing.WRONG_VALUES and self._is_run(other):
                return ()
        if rewrites and not any(_are_independent(self._route, each) for each in mended):
            return ()
        return tuple(mended)

    def _passes_as_it_is(self, *, only_alike: bool) -> bool:
        """Whether another route passes, even only without its optimiser, so that a compiler may be at fault.

        With `only_alike`, those are asked that no documented difference sets apart from the failing one.
        """
        own = [each for each in (self._route, *self._others) if each.compiler == self._route.compiler]
        routes = [*self._others, *filter(None, map(Route.unoptimized, own))]
        asked = (each for each in routes if not only_alike or not _are_independent(self._route, each))
        return any(self._passes(self._builds, each) for each in asked)

    def _is_quick(self, route: Route) -> bool:
        return bool(route.compiler.library) or route.compiler == self._route.compiler

    def _is_run(self, route: Route) -> bool:
        """Whether some configuration runs the test with this route's compiler and format."""
        takers = " || ".join(api for api in Api if api.module_format is route.format)
        return self._builds.subject.runs_with(route.compiler.family, takers) is not False

    def _passes(self, builds: TestBuilds, route: Route) -> bool:
        thorough = builds is self._builds
        return self._result(builds, route, thorough=thorough).passing is Passing.PASSES

    def _result(self, builds: TestBuilds, route: Route, *, thorough: bool = True) -> RouteResult:
        return try_route(builds, route, self._wave_size, thorough=thorough)


def _made_by(makers: Sequence[Maker], draft: Draft) -> Iterator[Repair]:
    for maker in makers:
        with suppress(Error):
            yield from maker(draft)


def _are_independent(one: Route, other: Route) -> bool:
    """Two builds of one compiler share most of their bugs, and its two back ends share little but the parser."""
    return one.format != other.format or one.compiler.family != other.compiler.family
