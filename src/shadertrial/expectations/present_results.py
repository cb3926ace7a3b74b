"""The results that an XFAIL edit may act on: those of a test as it now is."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.past_failures import PastFailures
from shadertrial.expectations.setups import Setup, Setups, distinct_name
from shadertrial.expectations.survey import Standing, Survey
from shadertrial.records import Result, Run, Status
from shadertrial.results.branches import is_of_suites_branch
from shadertrial.results.revisions import is_outdated, source_digest
from shadertrial.results.store import EVERY_BRANCH
from shadertrial.results.timeline import Cell
from shadertrial.suite.features import FeatureRules
from shadertrial.suite.testfile import TestFile


class PresentResults:
    """A configuration without a present result keeps its XFAIL if the store gives any reason to think it needed."""

    def __init__(self, survey: Survey, root: Path, rules: FeatureRules) -> None:
        self._survey, self._rules = survey, rules
        self._checkout = survey.store.catalog.checkout(root)
        self._every_run = survey.store.run_keys(EVERY_BRANCH)
        self._failures = PastFailures(survey.store, root, self._every_run)

    def of(self, standing: Standing, test: TestFile) -> tuple[Standing, Conditions]:
        """The standing without what an edit or a switch of branch has outdated, and conditions that can describe it."""
        present = {each.configuration: each for each in standing.histories}
        newest = dict(self._newest_on_any_branch(test))
        outdated = [
            present.pop(name)
            for name, history in list(present.items())
            if self._is_outdated(history.latest, test) or _is_contradicted(history.latest, newest.get(name))
        ]
        passes = {name: cell for name, cell in newest.items() if name not in present and _is_sound_pass(cell.result)}
        present |= _failed_since(present, newest)
        setups = Setups(test, self._survey.workflows, self._rules)
        if any(each.latest.result.status is Status.XPASS for each in present.values()):
            for setup, run in self._unsettled(test, list(present.values()), setups).items():
                holder = present.get(run.configuration.name)
                name = distinct_name(setup, setups.of(holder.latest.run.configuration)) if holder else setup[0]
                present[name] = _keeping_cover(run, name, standing.test)
        for history in outdated:
            name = history.configuration
            if _has_failed(history) or _is_contradicted(history.latest, newest.get(name)):
                present.setdefault(name, _keeping_cover(history.latest.run, name, standing.test))
        if any(each.latest.result.status is Status.FAIL for each in present.values()):
            present |= _left_out_of_new_lines(passes, present, setups)
        histories = tuple(present[name] for name in sorted(present))
        unexpected = tuple(each.configuration for each in outdated if each.latest.result.status.unexpected)
        conditions = self._conditions_for(histories, setups)
        found = self._survey.standing_of(standing.test, histories, conditions)
        return replace(found, outdated=unexpected), conditions

    def _unsettled(self, test: TestFile, present: Sequence[History], setups: Setups) -> Mapping[Setup, Run]:
        """The setups that may need an XFAIL and have no present result, each with a run that describes it."""
        settled = {setups.of(each.latest.run.configuration) for each in present}
        settled.update(self._earlier_passes(test, setups, settled))

        names = {name for name, _ in settled}
        featureless = {each.configuration for each in present if not each.latest.run.configuration.features}

        def matters(run: Run) -> bool:
            name = run.configuration.name
            if not run.configuration.features or name in featureless:
                return name not in names  # Nothing says that the name has passed to another.
            return setups.of(run.configuration) not in settled

        passes = (each.latest.run for each in present if each.latest.result.status is Status.XPASS)
        plain = (replace(run, configuration=setups.without_given_features(run.configuration)) for run in passes)
        runs = (*plain, *self._failures.under_other_names(test, matters), *self._failures.own(test))
        return {setups.of(run.configuration): run for run in filter(matters, runs)}

    def _earlier_passes(self, test: TestFile, setups: Setups, latest: set[Setup]) -> Iterator[Setup]:
        """The setups that passed the present text before their name went to another."""
        store = self._survey.store
        for timeline in store.timelines([test.name], self._survey.run_keys):
            last = {setups.of(store.run(key).configuration): index for index, key in enumerate(timeline.runs)}
            for setup in last.keys() - latest:
                cell = store.cell(timeline, last[setup])
                if _is_sound_pass(cell.result) and not self._is_outdated(cell, test):
                    yield setup

    def _newest_on_any_branch(self, test: TestFile) -> Iterator[tuple[str, Cell]]:
        """Each configuration's last result of the present text, among the runs by hand."""
        store, digest = self._survey.store, source_digest(test.path)
        for timeline in store.timelines([test.name], self._every_run):
            runs = reversed(list(enumerate(map(store.run, timeline.runs))))
            cells = (store.cell(timeline, index) for index, run in runs if is_of_suites_branch(run))
            if cell := next((each for each in cells if each.result.source_digest == digest), None):
                yield timeline.configuration, cell

    def _is_outdated(self, cell: Cell, test: TestFile) -> bool:
        return is_outdated(cell, test, self._checkout)

    def _conditions_for(self, histories: Sequence[History], setups: Setups) -> Conditions:
        """Each name stands for what had it when this test ran, which the latest run of any test may not show."""
        survey = self._survey
        known = set(map(setups.of, survey.configurations))
        ran = (each.latest.run.configuration for each in histories)
        others = {each.name: each for each in ran if setups.of(each) not in known}
        kept = [each for each in survey.configurations if each.name not in others]
        return Conditions([*kept, *others.values()], survey.workflows) if others else survey.conditions


def _is_sound_pass(result: Result) -> bool:
    return result.status.failed is False and not result.instability and not result.passes_only_here


def _has_failed(history: History) -> bool:
    """Whether it ever failed, for all that is known. A later pass may have been an experiment that was undone."""
    is_hidden = history.latest.result.status is Status.PASS_OR_XFAIL
    return is_hidden or history.trend not in (Trend.PASSING, Trend.UNKNOWN)


def _keeping_cover(run: Run, name: str, test: str) -> History:
    """A failure that calls for no new XFAIL, and lets none be taken from its configuration."""
    run = replace(run, configuration=replace(run.configuration, name=name))
    unknown = Result(test=test, configuration=name, status=Status.UNSUPPORTED)
    return History(latest=Cell(run, unknown), trend=Trend.FAILING, runs=1, spans=(), failed=True)


def _is_contradicted(cell: Cell, newest: Cell | None) -> bool:
    """Whether the text of an unexpected result has since gone the other way on another branch, as after an upgrade."""
    if not newest or not cell.result.status.unexpected or newest.run.started < cell.run.started:
        return False
    return {cell.result.status.failed, newest.result.status.failed} == {True, False}


def _failed_since(present: Mapping[str, History], newest: Mapping[str, Cell]) -> dict[str, History]:
    """The passes whose text has since failed on another branch, marked so that they keep their cover."""
    return {
        name: replace(present[name], failed=True)
        for name, cell in newest.items()
        if cell.result.status.failed and name in present and present[name].latest.result.status is Status.PASS
    }


def _left_out_of_new_lines(
    passes: Mapping[str, Cell], present: Mapping[str, History], setups: Setups
) -> dict[str, History]:
    """Passes that a new XFAIL must not cover. They make no old one stale, and any cover that was kept stays."""
    histories = {}
    for name, cell in passes.items():
        kept = present.get(name)
        if not kept or setups.of(kept.latest.run.configuration) == setups.of(cell.run.configuration):
            latest = replace(cell, result=replace(cell.result, status=Status.PASS))
            histories[name] = History(latest=latest, trend=Trend.PASSING, runs=1, spans=(), failed=bool(kept))
    return histories
