"""The XFAIL edits that the results call for."""

import re
from collections.abc import Sequence
from pathlib import Path

from shadertrial.api._stored import open_survey
from shadertrial.errors import Error, InputError
from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.xfail_lines import XfailLines
from shadertrial.expectations.xfails import Plan, needs_plan, plan_edits
from shadertrial.suite.discovery import discover
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import check_editable, replace_file


def xfail(
    paths: Sequence[Path],
    *,
    store: Path | None = None,
    branch: str | None = None,
    bug: str = "",
    unimplemented: bool = False,
    write: bool = False,
) -> list[Plan]:
    """Plan the edits for the tests under `paths`, one plan for each test with an unexpected result.

    `bug` is the link to put above each new or narrowed line. With `write`, each file is replaced whole or not at all.
    """
    if bug and not (re.fullmatch(r"https?://\S+", bug) and bug.isprintable()):
        raise Error(f"--bug takes the http(s) address of the report, not {bug!r}")
    tests = {test.name: test for test in discover(paths)}
    with open_survey(store, branch) as survey:
        standings, conditions = survey.standings(tests), survey.conditions
        if not standings:
            known, found = (next(iter(names), "none") for names in (survey.store.tests(), tests))
            raise Error(f"none of these tests has results: the store names tests like {known}, the suite like {found}")
    plans = [_plan(tests[each.test], each, conditions, bug, unimplemented) for each in standings if needs_plan(each)]
    if write:
        changed = [plan for plan in plans if plan.edits]
        for plan in changed:
            check_editable(plan.test.path, plan.test.root)
        for plan in changed:
            replace_file(plan.test.path, plan.after)
    return [plan for plan in plans if plan.edits or plan.withheld]


def _plan(test: TestFile, standing: Standing, conditions: Conditions, bug: str, unimplemented: bool) -> Plan:
    try:
        return plan_edits(standing, XfailLines(test), conditions, bug, unimplemented)
    except InputError as error:
        return Plan(test=test, withheld=(str(error),))
