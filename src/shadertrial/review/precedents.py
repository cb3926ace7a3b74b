"""What the store and the suite's other tests show of a failure: the link for its cause, and what an XFAIL is for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.expectations.survey import Survey
from shadertrial.expectations.xfail_lines import XfailLines
from shadertrial.records import Outcome, Step
from shadertrial.results.store import Store
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.review.columns import Column
from shadertrial.routes.logic import possible
from shadertrial.suite.testfile import TestFile
from shadertrial.symptoms.signatures import is_distinctive
from shadertrial.toolchain.settings import Settings
from shadertrial.writing import is_inside

_MOST_SIBLINGS = 3
"""How many other tests are run for one failure. Each costs a compile, so those with the nearest names are taken."""
_QUOTED = re.compile(r"'([^']+)'")
_IDENTIFIER = re.compile(r"'(\w+)'")
_UNKNOWN_NAME = re.compile(r"(?:undeclared identifier|named|unknown type name) '[^']+'")
_NEAR_NAMES = 0.6


class Xfail(Struct, frozen=True):
    """An XFAIL that covers every device of a compiler and an API."""

    test: TestFile
    line: int
    links: tuple[str, ...]


class Precedent(Struct, frozen=True, kw_only=True):
    """A failure that was seen elsewhere."""

    source: str
    """The other test's name, or the store's configuration."""
    outcome: Outcome
    links: tuple[str, ...] = ()
    stored: bool = False


class Precedents:
    def __init__(
        self,
        suite: Sequence[TestFile],
        stored: Mapping[str, Sequence[Cell]],
        failure: Callable[[TestFile, Column], Outcome | None],
    ) -> None:
        """`stored` has the latest results by test. `failure` runs a test, and gives its outcome if it fails."""
        self._suite, self._stored, self._failure = suite, stored, failure
        self._read = cache(_read_xfails)
        self._linked = cache(self._find_linked)

    def xfails(self, test: TestFile, column: Column) -> list[Xfail]:
        if not (lines := self._read(test)):
            return []
        route = column.route.compiler.family, column.api.value
        covering = (each for each in lines.clauses if possible(*route, failing=(each.expression,)) is False)
        return [Xfail(test, each.line, lines.links(each.line)) for each in covering]

    def with_same_cause(self, test: TestFile, column: Column, outcome: Outcome) -> Precedent | None:
        """Another test that fails like this one, under an XFAIL with a link."""
        others = _nearest_first(test, self._linked(column))
        if is_distinctive(outcome.signature):
            for other in others:
                if any(each.outcome.signature == outcome.signature for each in self._in_store(other.test, column)):
                    return Precedent(source=other.test.name, outcome=outcome, links=other.links)
            names = _IDENTIFIER.findall(outcome.signature)
            others = [each for each in others if each.test.mentions(*names)] if names else others
        else:
            # So vague a failure has the same cause only in another variant of the same test, such as `abs.int64`.
            others = [each for each in others if _family(each.test) == _family(test)]
        return next((each for each in self._run(others, column) if each.outcome.signature == outcome.signature), None)

    def against(self, test: TestFile, column: Column, outcome: Outcome) -> list[Precedent]:
        """The failures that show what the test's XFAIL stands for, unless one of them is like this one."""
        shown = list(self._in_store(test, column))
        if not shown:
            links = {link for each in self.xfails(test, column) for link in each.links}
            siblings = [each for each in self._linked(column) if links.intersection(each.links)] if links else []
            for sibling in self._run(_nearest_first(test, siblings), column):
                shown.append(sibling)
                if alike(sibling.outcome, outcome):
                    break
        return [] if any(alike(each.outcome, outcome) for each in shown) else shown

    def _in_store(self, test: TestFile, column: Column) -> Iterator[Precedent]:
        for cell in self._stored.get(test.name, ()):
            configuration, outcome = cell.run.configuration, cell.result.outcome
            is_same_route = (configuration.compiler, configuration.api) == (column.route.compiler.family, column.api)
            if is_same_route and cell.result.status.failed and outcome and outcome.signature:
                yield Precedent(source=configuration.name, outcome=outcome, stored=True)

    def _run(self, others: Sequence[Xfail], column: Column) -> Iterator[Precedent]:
        for other in islice(others, _MOST_SIBLINGS):
            if outcome := self._failure(other.test, column):
                yield Precedent(source=other.test.name, outcome=outcome, links=other.links)

    def _find_linked(self, column: Column) -> list[Xfail]:
        return [xfail for test in self._with_xfails for xfail in self.xfails(test, column) if xfail.links]

    @cached_property
    def _with_xfails(self) -> list[TestFile]:
        return [test for test in self._suite if test.mentions("XFAIL:")]


def stored_results(path: Path, root: Path, settings: Settings) -> dict[str, list[Cell]]:
    """The latest results of each test of a suite."""
    with Store(path, create=False, suite=root) as store, store.snapshot():
        return {each.test: each.cells for each in Survey(store, Workflows(settings)).standings()}


def _read_xfails(test: TestFile) -> XfailLines | None:
    with suppress(InputError, OSError):
        return XfailLines(test) if is_inside(test.path, test.root) else None
    return None


def _nearest_first(test: TestFile, others: Sequence[Xfail]) -> list[Xfail]:
    def distance(other: Xfail) -> tuple[bool, float]:
        return _family(other.test) != _family(test), -SequenceMatcher(None, other.test.name, test.name).quick_ratio()

    return sorted((each for each in others if each.test != test), key=distance)


def _family(test: TestFile) -> str:
    return test.path.name.partition(".")[0]


def alike(one: Outcome, other: Outcome) -> bool:
    """Whether two failures may have one cause. Past the compiler, one bad module fails differently on each device."""
    if Step.COMPILE not in (one.step, other.step) or one.signature == other.signature:
        return True
    if one.kind is not other.kind:
        return False
    if not (is_distinctive(one.signature) and is_distinctive(other.signature)):
        return True
    ours, theirs = (_QUOTED.findall(each.signature) for each in (one, other))
    same_words = _QUOTED.sub("", one.signature) == _QUOTED.sub("", other.signature)
    if not same_words:
        return not set(ours).isdisjoint(theirs)
    # One cause may name related things, such as two types or two atomics. A name that is unknown has to be near.
    is_about_a_name = bool(_UNKNOWN_NAME.search(one.signature))
    return not is_about_a_name or SequenceMatcher(None, ours[0], theirs[0]).ratio() >= _NEAR_NAMES
