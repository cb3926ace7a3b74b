"""The results that an XFAIL edit may act on: those of a test as it now is."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing, Survey
from shadertrial.records import Result, Status
from shadertrial.results.revisions import is_outdated
from shadertrial.results.store import EVERY_BRANCH
from shadertrial.results.timeline import Cell
from shadertrial.suite.testfile import TestFile


class PresentResults:
    """A configuration without a present result keeps its XFAIL if the store gives any reason to think it needed."""

    def __init__(self, survey: Survey, standings: Sequence[Standing]) -> None:
        self._survey = survey
        self._may_lose_cover = {each.test for each in standings if _has_xpass(each)}

    def of(self, standing: Standing, test: TestFile) -> tuple[Standing, Conditions]:
        """The standing without what an edit or a switch of branch has outdated, and conditions that can describe it."""
        checkout = self._survey.store.catalog.checkout(test.root)
        present = {each.configuration: each for each in standing.histories}
        outdated = [present.pop(name) for name in list(present) if is_outdated(present[name].latest, test, checkout)]
        for history in filter(_has_failed, (*outdated, *self._elsewhere(standing))):
            present.setdefault(history.configuration, _keeping_cover(history, standing.test))
        histories = tuple(present[name] for name in sorted(present))
        unexpected = tuple(each.configuration for each in outdated if each.latest.result.status.unexpected)
        found = self._survey.standing_of(standing.test, histories)
        return replace(found, outdated=unexpected), self._conditions_for(histories)

    def _elsewhere(self, standing: Standing) -> Iterable[History]:
        """The test's results on other branches, then those of deleted tests, any of which may be its old name."""
        if standing.test not in self._may_lose_cover:
            return ()
        own = self._on_every_branch.get(standing.test, ())
        has_run_it = {each.configuration for each in own}
        return (*own, *(each for each in self._of_deleted_tests if each.configuration not in has_run_it))

    @cached_property
    def _every_branch(self) -> Survey:
        return Survey(self._survey.store, self._survey.workflows, EVERY_BRANCH)

    @cached_property
    def _on_every_branch(self) -> Mapping[str, Sequence[History]]:
        return {each.test: each.histories for each in self._every_branch.standings(self._may_lose_cover)}

    @cached_property
    def _of_deleted_tests(self) -> list[History]:
        catalog = self._survey.store.catalog
        standings = self._every_branch.standings(filter(catalog.is_deleted, catalog.tests))
        return [history for each in standings for history in each.histories if history.failed]

    def _conditions_for(self, histories: Sequence[History]) -> Conditions:
        survey = self._survey
        others = [each.latest.run.configuration for each in histories if each.configuration not in survey.run_keys]
        return Conditions([*survey.configurations, *others], survey.workflows) if others else survey.conditions


def _has_xpass(standing: Standing) -> bool:
    return any(cell.result.status is Status.XPASS for cell in standing.cells)


def _has_failed(history: History) -> bool:
    """Whether it ever failed, for all that is known. A later pass may have been an experiment that was undone."""
    is_hidden = history.latest.result.status is Status.PASS_OR_XFAIL
    return is_hidden or history.trend not in (Trend.PASSING, Trend.UNKNOWN)


def _keeping_cover(history: History, test: str) -> History:
    """A failure that calls for no new XFAIL, and lets none be taken from its configuration."""
    unknown = Result(test=test, configuration=history.configuration, status=Status.UNSUPPORTED)
    return replace(history, latest=Cell(history.latest.run, unknown), failed=True)
