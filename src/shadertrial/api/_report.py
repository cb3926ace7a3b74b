"""A bug report for one test."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.expectations.queries import choose_fault, find_standing, open_survey
from shadertrial.records import Action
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
    The test is triaged first if `suite` or `compilers` is given, or if shadertrial ran it and has not yet done so.
    """
    with open_survey(store, branch, suite and suite_root(suite)) as survey:
        standing = find_standing(survey, test)
        fault = choose_fault(standing, configuration)
        verdicts = known_verdicts(survey, [standing])[standing.test]
    if suite or compilers or any(each.action is Action.TRIAGE for each in verdicts):
        from shadertrial.api._triage import triage

        verdicts = triage([test], suite=suite, compilers=compilers, store=store, branch=branch).verdicts
    return bug_report(standing, fault, [each for each in verdicts if configuration in (None, *each.configurations)])
