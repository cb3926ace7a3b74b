"""The latest status of tests by configuration, and one run against main's."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.expectations.baseline import Comparison
from shadertrial.expectations.causes import Cause, group_by_cause
from shadertrial.expectations.queries import compare_run, find_standings, open_survey
from shadertrial.expectations.survey import Standing
from shadertrial.results.shards import saved_problems
from shadertrial.results.store import EVERY_BRANCH
from shadertrial.triage.saved import known_verdicts
from shadertrial.triage.verdicts import on_unexpected_failures


def matrix(tests: Sequence[str] = (), *, store: Path | None = None, branch: str | None = None) -> list[Standing]:
    """Where each test stands: its latest result and trend on each configuration, and its faults with their conditions.

    A test is named by its path or the end of it, by a folder or by a glob; none means all. `branch` is main by
    default, `#12` for a pull request and `*` for all.
    """
    with open_survey(store, branch) as survey:
        return find_standings(survey, tests)


def causes(
    standings: Sequence[Standing], *, expected_too: bool, store: Path | None = None, branch: str | None = None
) -> list[Cause]:
    """The causes of these tests' unexpected failures or, with `expected_too`, of all their failures."""
    wanted = [each for each in standings if expected_too or each.unexpected]
    with open_survey(store, branch) as survey:
        verdicts = [each for own in known_verdicts(survey, wanted).values() for each in own]
    cells = (cell for each in wanted for cell in each.cells)
    return group_by_cause(verdicts if expected_too else on_unexpected_failures(verdicts, cells))


def against_main(run: str = "latest", tests: Sequence[str] = (), *, store: Path | None = None) -> list[Comparison]:
    """Each result of a run beside main's, the most alarming first.

    `run` is an id, `latest`, or `#12` for the latest results of a pull request.
    """
    with open_survey(store, EVERY_BRANCH) as survey:
        return compare_run(survey.store, run, tests)


def incompleteness(comparisons: Sequence[Comparison], *, store: Path | None = None) -> list[str]:
    """What `merge` found missing or duplicated in the runs that were compared. With any, they have not passed."""
    with open_survey(store, EVERY_BRANCH) as survey:
        return saved_problems(survey.store, (each.cell.run.id for each in comparisons))
