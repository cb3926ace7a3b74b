"""A test's transitions, flakiness and first bad run."""

from pathlib import Path

from shadertrial.expectations.queries import find_standing, open_survey
from shadertrial.expectations.survey import Standing


def history(test: str, *, store: Path | None = None, branch: str | None = None, limit: int | None = None) -> Standing:
    """One test over time. Each of its `histories` has the last `limit` stretches of like results, by default all."""
    with open_survey(store, branch) as survey:
        return find_standing(survey, test, limit)
