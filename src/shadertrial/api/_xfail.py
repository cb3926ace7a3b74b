"""The XFAIL edits that the results call for."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.expectations.suite_edits import plan_suite, write_plans
from shadertrial.expectations.xfails import Plan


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
    plans = plan_suite(paths, store, branch, bug, unimplemented)
    if write:
        write_plans(plans)
    return plans
