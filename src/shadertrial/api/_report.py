"""A bug report for one test."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.api._stored import find_standing, open_survey
from shadertrial.errors import Error
from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.survey import Standing
from shadertrial.report.bug import BugReport, bug_report
from shadertrial.suite.discovery import suite_root
from shadertrial.triage.saved import known_verdicts


def report(
    test: str,
    *,
    store: Path | None = None,
    branch: str | None = None,
    configuration: str | None = None,
    suite: Path | None = None,
    compilers: Sequence[str] = (),
) -> BugReport:
    """The report on the test's fault on `configuration`; by default on its widest unexpected fault.

    Its verdict is the one that `triage` last reached on these results, or else what the logs and the matrix suggest.
    With `suite` or `compilers`, the test is triaged first.
    """
    if suite or compilers:
        from shadertrial.api._triage import triage

        triage([test], suite=suite, compilers=compilers, store=store, branch=branch)
    with open_survey(store, branch, suite and suite_root(suite)) as survey:
        standing = find_standing(survey, test)
        fault = _choose_fault(standing, configuration)
        return bug_report(standing, fault, known_verdicts(survey, [standing])[standing.test])


def _choose_fault(standing: Standing, configuration: str | None) -> Fault:
    for fault in standing.faults:
        if configuration is None or configuration in fault.configurations:
            return fault
    if failing := sorted(name for fault in standing.faults for name in fault.configurations):
        raise Error(f"{standing.test} does not fail on {configuration}, but on {', '.join(failing)}")
    raise Error(f"there is nothing to report: none of the latest results of {standing.test} is a failure")
