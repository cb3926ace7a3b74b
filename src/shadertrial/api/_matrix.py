"""The latest status of tests by configuration, and one run against main's."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.api._stored import find_standings, open_survey, select_tests
from shadertrial.errors import Error
from shadertrial.expectations.baseline import Comparison, compare_with_main
from shadertrial.expectations.survey import Standing
from shadertrial.results.shards import saved_problems
from shadertrial.results.store import EVERY_BRANCH


def matrix(tests: Sequence[str] = (), *, store: Path | None = None, branch: str | None = None) -> list[Standing]:
    """Where each test stands: its latest result and trend on each configuration, and its faults with their conditions.

    A test is named by its path or the end of it, by a folder or by a glob; none means all. `branch` is main by
    default, `#12` for a pull request and `*` for all.
    """
    with open_survey(store, branch) as survey:
        return find_standings(survey, tests)


def against_main(run: str = "latest", tests: Sequence[str] = (), *, store: Path | None = None) -> list[Comparison]:
    """Each result of a run beside main's, the most alarming first.

    `run` is an id, `latest`, or `#12` for the latest results of a pull request.
    """
    with open_survey(store, EVERY_BRANCH) as survey:
        opened = survey.store
        if run.startswith("#"):
            keys = [key for keys in opened.run_keys(run).values() for key in keys]
        else:
            keys = opened.find_runs(None if run == "latest" else run)
        if not keys:
            newest = opened.run(opened.find_runs(None)[0]).id
            raise Error(f"the store has no run {run}; its latest is {newest}")
        if comparisons := compare_with_main(opened, keys, select_tests(opened, tests)):
            return comparisons
        raise Error(f"run {run} has no results{' for those tests' * bool(tests)}")


def incompleteness(comparisons: Sequence[Comparison], *, store: Path | None = None) -> list[str]:
    """What `merge` found missing or duplicated in the runs that were compared. With any, they have not passed."""
    with open_survey(store, EVERY_BRANCH) as survey:
        return saved_problems(survey.store, (each.cell.run.id for each in comparisons))
