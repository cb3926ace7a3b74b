"""Which column a run from elsewhere belongs in, when another compiler or device already has its name."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count

from shadertrial.records import Run
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.results.suites import this_machine
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import suite_features
from shadertrial.runner.facts import version_number

_SUFFIX = re.compile(r"(?:-[\d.]+)+(?=/|$)")


def column_for(run: Run, store: Store) -> str:
    """The name to record a run under. A column is for the installation that first filled it, and for equal builds."""
    name = run.configuration.name
    related = {
        other: (store.run(keys[0]), store.run(keys[-1]))
        for other, keys in sorted(store.run_keys(EVERY_BRANCH).items(), key=lambda column: column[0] != name)
        if _SUFFIX.sub("", other) == _SUFFIX.sub("", name)
    }
    if name not in related:
        return name
    recorded = {each.configuration.name: each for each in map(store.run, store.find_runs(run.id))}
    # CI keeps its labels from night to night, whatever it installs. But two jobs of one night stand side by side.
    earlier_jobs = {other: last for other, (first, last) in related.items() if _is_earlier_job(first, last, run)}
    fitting = chain(
        (other for other in related if other in recorded and _is_same_build(recorded[other], run)),
        (other for other, (first, _) in related.items() if _is_same_installation(first, run)),
        (other for other, (_, last) in related.items() if _is_same_build(last, run)),
        (other for other, last in earlier_jobs.items() if _has_same_driver(last, run)),
        earlier_jobs.keys() & {name},
    )
    return next(fitting, "") or next(each for each in _other_names(run, related[name][1]) if each not in related)


def column_of_suite(run: Run, name: str, store: Store) -> str:
    """The column for a log that the user gave this name. Suites with other features never share one."""
    columns, longer = store.run_keys(EVERY_BRANCH), f"{name} ({run.suite})"
    if longer in columns:
        return longer
    suites = (store.run(key).suite for key in columns.get(name, ()))
    holder = next((each for each in suites if each == run.suite or suite_features(each)), "")
    if holder == run.suite:
        return name
    return longer if holder and suite_features(run.suite) else run.configuration.name


def kept_apart(columns: Iterable[Column]) -> Iterator[Column]:
    """Rename each column that another build's would overwrite, if both were recorded as one run."""
    holders: dict[tuple[str, tuple[int, int] | None], Run] = {}
    for column in columns:
        run = column.run
        first = holders.setdefault((run.configuration.name, run.shard), run)
        names = chain([run.configuration.name], _other_names(run, first))
        name = next(each for each in names if _is_same_build(holders.setdefault((each, run.shard), run), run))
        yield column if name == run.configuration.name else column.renamed(name)


def is_taken_here(run: Run, store: Store) -> bool:
    """Whether runs by hand on this machine use the run's label for another driver."""
    keys = store.run_keys(EVERY_BRANCH).get(run.configuration.name)
    if not keys:
        return False
    first, last = store.run(keys[0]), store.run(keys[-1])
    return first.by_hand and first.machine == this_machine() and not _has_same_driver(last, run)


def _is_earlier_job(first: Run, last: Run, run: Run) -> bool:
    return not (first.by_hand or run.by_hand) and (not run.url or run.url != last.url)


def _is_same_installation(one: Run, other: Run) -> bool:
    same_machine = one.by_hand and other.by_hand and one.machine == other.machine
    return same_machine and "" != one.configuration.installation == other.configuration.installation


def _is_same_build(one: Run, other: Run) -> bool:
    return _has_same_compiler(one, other) and _has_same_driver(one, other)


def _has_same_driver(one: Run, other: Run) -> bool:
    return _agree(one, other, "device", "driver", "driver_version")


def _has_same_compiler(one: Run, other: Run) -> bool:
    # A file that does not say where its compiler was may be of the same one, rebuilt.
    is_located = one.configuration.installation and other.configuration.installation
    return _agree(one, other, "compiler", "compiler_version", *["compiler_identity"] * bool(is_located))


def _agree(one: Run, other: Run, *fields: str) -> bool:
    return all(len({getattr(run.configuration, field) for run in (one, other)} - {""}) < 2 for field in fields)


def _other_names(run: Run, holder: Run) -> Iterator[str]:
    """Names like those that `run` gives to a second compiler or driver."""
    name = run.configuration.name
    compiler, slash, device = name.partition("/")
    if not _has_same_compiler(holder, run):
        return (f"{compiler}-{number}{slash}{device}" for number in count(2))
    version = version_number(run.configuration.driver_version)
    versions = [version.partition(".")[0], version] if version else []
    return (f"{name}-{suffix}" for suffix in chain(versions, map(str, count(2))))
