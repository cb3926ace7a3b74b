"""Planning and writing the XFAIL edits of a whole suite."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from shadertrial.errors import Error, InputError
from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.present_results import PresentResults
from shadertrial.expectations.queries import open_survey
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.xfail_lines import XfailLines
from shadertrial.expectations.xfails import Plan, needs_plan, plan_edits
from shadertrial.results.names import locate_tests
from shadertrial.suite.discovery import discover
from shadertrial.suite.features import FeatureRules
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import load_settings
from shadertrial.writing import check_editable, replace_file


def plan_suite(
    paths: Sequence[Path], store: Path | None, branch: str | None, bug: str, unimplemented: bool
) -> list[Plan]:
    """A plan for each test that needs an edit, or that has a reason to get none."""
    if bug and not (re.fullmatch(r"https?://\S+", bug) and bug.isprintable()):
        raise Error(f"--bug takes the http(s) address of the report, not {bug!r}")
    plans = [_plan(*each, bug, unimplemented) for each in _at_odds(discover(locate_tests(paths, store)), store, branch)]
    return [plan for plan in plans if plan.edits or plan.withheld]


def write_plans(plans: Sequence[Plan]) -> None:
    """Make the edits, once every file is known to be editable."""
    changed = [plan for plan in plans if plan.edits]
    for plan in changed:
        check_editable(plan.test.path, plan.test.root)
    for plan in changed:
        replace_file(plan.test.path, plan.after)


def _at_odds(
    tests: Sequence[TestFile], store: Path | None, branch: str | None
) -> list[tuple[TestFile, Standing, Conditions]]:
    """The tests that need a plan, with the results that are of their own suite and of their present text."""
    found = []
    has_results = False
    rules = FeatureRules(load_settings())
    for root in sorted({test.root for test in tests}):
        files = {test.name: test for test in tests if test.root == root}
        with open_survey(store, branch, root) as survey:
            standings = survey.standings(files)
            has_results = has_results or bool(standings)
            at_odds = filter(needs_plan, standings)
            present = PresentResults(survey, root, rules)
            found += [(files[each.test], *present.of(each, files[each.test])) for each in at_odds]
    if not has_results:
        raise Error("none of these tests has results; `shadertrial run` or `shadertrial ingest` adds some")
    return found


def _plan(test: TestFile, standing: Standing, conditions: Conditions, bug: str, unimplemented: bool) -> Plan:
    try:
        plan = plan_edits(standing, XfailLines(test), conditions, bug, unimplemented)
    except InputError as error:
        return Plan(test=test, withheld=(str(error),))
    outdated = (
        f"the result on {name} is of another version of the test, or a later one contradicts it; run it again"
        for name in standing.outdated
    )
    return replace(plan, withheld=(*plan.withheld, *outdated))
