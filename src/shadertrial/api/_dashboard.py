"""A static site of the whole store."""

from pathlib import Path

from shadertrial.expectations.queries import open_survey
from shadertrial.report.dashboard.pages import RUNS_SHOWN
from shadertrial.report.dashboard.site import write_site
from shadertrial.results.shards import saved_problems
from shadertrial.triage.saved import known_verdicts


def dashboard(
    output: Path, *, store: Path | None = None, branch: str | None = None, title: str = "shadertrial"
) -> Path:
    """Write the site into the folder `output`, and return the page to open. It needs no server and no network."""
    with open_survey(store, branch) as survey:
        standings, configurations = survey.standings(most_spans=RUNS_SHOWN), survey.configurations
        verdicts = known_verdicts(survey, standings)
        problems = saved_problems(survey.store, [survey.newest_run.id])
    return write_site(output, standings, configurations, verdicts, problems, title)
