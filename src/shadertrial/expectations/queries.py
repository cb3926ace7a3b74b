"""What the commands that read the store share: opening it, and finding the tests that a user names."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from shadertrial.errors import Error
from shadertrial.expectations.baseline import Comparison, compare_with_main
from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.survey import Standing, Survey
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.workflows import Workflows
from shadertrial.suite.partial_names import SUFFIXES, ambiguous, names_containing, names_ending
from shadertrial.toolchain.settings import load_settings


@contextmanager
def open_survey(store: Path | None = None, branch: str | None = None, suite: Path | None = None) -> Iterator[Survey]:
    """Open a consistent view of an existing store, by default the settings' one. Writers wait until it ends.

    If `suite` is the root folder of a suite, the view has only that suite's tests.
    """
    settings = load_settings()
    with Store(settings.store_path(store), create=False, suite=suite) as opened, opened.snapshot():
        survey = Survey(opened, Workflows(settings), branch)
        if not survey.run_keys:
            if suite and opened.tests() and not opened.catalog.tests:
                example = opened.tests()[0]
                raise Error(f"none of the tests in {suite} has results; the store has another suite's, like {example}")
            if not opened.run_keys(EVERY_BRANCH):
                raise Error(f"{opened.path} holds no results; `shadertrial run` or `shadertrial ingest` adds some")
            raise Error(f"{opened.path} has no runs of {branch or 'main'}; `--branch '*'` takes those of any branch")
        yield survey


def _select_tests(store: Store, patterns: Sequence[str]) -> list[str] | None:
    """The store's tests that match; None, which stands for all of them, when there is no pattern."""
    if not patterns:
        return None
    names = sorted(store.catalog.tests)
    return sorted({name for pattern in patterns for name in _at_path(store, pattern) or _matching(names, pattern)})


def find_standings(survey: Survey, patterns: Sequence[str], most_spans: int | None = 0) -> list[Standing]:
    standings = survey.standings(_select_tests(survey.store, patterns), most_spans)
    if patterns and not standings:
        raise Error(f"{', '.join(patterns)} has results only on other branches; `--branch '*'` takes those too")
    return standings


def find_standing(survey: Survey, pattern: str, most_spans: int | None = 0) -> Standing:
    standing, *others = find_standings(survey, [pattern], most_spans)
    if others:
        raise ambiguous(pattern, [each.test for each in (standing, *others)])
    return standing


def choose_fault(standing: Standing, configuration: str | None) -> Fault:
    """The test's fault on a configuration, or without one its widest unexpected fault."""
    for fault in standing.faults:
        if configuration is None or configuration in fault.configurations:
            return fault
    if failing := sorted(name for fault in standing.faults for name in fault.configurations):
        raise Error(f"{standing.test} does not fail on {configuration}, but on {', '.join(failing)}")
    raise Error(f"there is nothing to report: none of the latest results of {standing.test} is a failure")


def compare_run(store: Store, run: str, patterns: Sequence[str]) -> list[Comparison]:
    """Compare a run with main. `run` is an id, `latest`, or `#12` for the latest results of a pull request."""
    if run.startswith("#"):
        keys = [key for keys in store.run_keys(run).values() for key in keys]
    else:
        keys = store.find_runs(None if run == "latest" else run)
    if not keys:
        newest = store.run(store.find_runs(None)[0]).id
        raise Error(f"the store has no run {run}; its latest is {newest}")
    if comparisons := compare_with_main(store, keys, _select_tests(store, patterns)):
        return comparisons
    raise Error(f"run {run} has no results for those tests" if patterns else f"run {run} has no results")


def _at_path(store: Store, pattern: str) -> list[str]:
    """The tests in the file or folder that the pattern names, unless it is a test's whole name."""
    if pattern in store.catalog.tests or not os.path.exists(pattern):  # noqa: PTH110 (never raises)
        return []
    return store.catalog.tests_under(Path(pattern))


def _matching(names: list[str], pattern: str) -> list[str]:
    """Tests are named by a path, a file on disk, a folder or a glob, and one test by any part that only it has."""
    if pattern in names:
        return [pattern]
    wanted = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    parts = wanted.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    known = set(names)

    def attempts() -> Iterator[list[str]]:
        yield names_ending(names, wanted)
        yield [name for name in names if f"/{wanted}/" in f"/{name}"]
        for tail in tails[1:]:
            yield [tail + suffix for suffix in SUFFIXES if tail + suffix in known]
            yield [name for name in names if name.startswith(f"{tail}/")]
        yield [name for name in names if fnmatchcase(name, wanted) or fnmatchcase(name, f"*/{wanted}")]

    if found := next(filter(None, attempts()), None):
        return found
    if found := names_containing(names, wanted):
        if len(found) > 1:
            raise ambiguous(pattern, found, f"name one, or all with '*{wanted}*'")
        return found
    from difflib import get_close_matches

    by_file = {name.rpartition("/")[2]: name for name in names}
    close = [by_file[file] for file in get_close_matches(parts[-1], by_file, 3)]
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    raise Error(f"the store has no results for {pattern}{hint}")
