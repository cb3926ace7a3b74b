"""The result files of one run on many machines: whether they are all there, and each only once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import webencodings
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.records import Run
from shadertrial.results.exchange import read_results
from shadertrial.results.store import Store
from shadertrial.results.suites import other_suite, this_machine
from shadertrial.results.timeline import Column

_MOST_SHARDS = 10_000


class Gathered(Struct, frozen=True):
    columns: tuple[Column, ...]
    problems: tuple[str, ...]
    """Why this is not the whole run, in sentences. With any, the run has not passed."""


def gather(paths: Sequence[Path], expected: Sequence[str] = ()) -> Gathered:
    """Read result files, and folders of `.jsonl` files. `expected` names configurations that must be among them."""
    columns: list[Column] = []
    problems: list[str] = []
    for path in paths:
        files = sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
        if not files:
            problems.append(f"{path} holds no result files")
        for file in files:
            try:
                found = read_results(webencodings.iter_decode([file.read_bytes()], webencodings.UTF8)[0], file)
            except (InputError, OSError) as error:
                problems.append(f"{file}: {error.strerror}" if isinstance(error, OSError) else str(error))
                continue
            columns += found.columns
            problems += found.incomplete if found.columns else [f"{file} holds no results"]

    by_name: dict[str, list[Column]] = {}
    for column in columns:
        by_name.setdefault(column.run.configuration.name, []).append(column)
    problems += [f"{name}: every shard is missing" for name in expected if name not in by_name]
    problems += [f"{name}: {flaw}" for name, shards in sorted(by_name.items()) for flaw in _flaws(shards)]
    return Gathered(_of_one_suite(columns), tuple(problems))


def _of_one_suite(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Give one suite root to the shards from other machines that name no repository, whatever their folders."""
    loose = [each for each in columns if not each.run.suite_location and each.run.machine != this_machine()]
    if _show_several_suites(loose):
        return tuple(columns)
    runs = [each.run for each in loose]
    root = min((run.suite_root for run in runs), default="")
    return tuple(
        replace(each, run=replace(each.run, suite_root=root)) if each.run in runs else each for each in columns
    )


def _show_several_suites(columns: Sequence[Column]) -> bool:
    """Whether one shard came from two folders, or one name stands for two tests."""
    roots = {((each.run.configuration.name, each.run.shard or (1, 1)), each.run.suite_root) for each in columns}
    texts = {(each.test, each.source_digest) for column in columns for each in column.results if each.source_digest}
    return len(dict(roots)) < len(roots) or len(dict(texts)) < len(texts)


def save_problems(store: Store, run: str, problems: Sequence[str]) -> None:
    """Store what a run lacks, so that no later command takes it for complete. A new merge replaces this."""
    store.set_note(f"problems {run}", msgspec.json.encode(problems).decode())


def saved_problems(store: Store, runs: Iterable[str]) -> list[str]:
    notes = (store.note(f"problems {run}") or "[]" for run in sorted(set(runs)))
    return [problem for note in notes for problem in msgspec.json.decode(note, type=list[str])]


def absent_shards(runs: Iterable[Run]) -> Iterator[str]:
    """A sentence for each configuration of which these are only some of the shards."""
    present: dict[tuple[str, int], set[int]] = {}
    for run in runs:
        if run.shard:
            present.setdefault((run.configuration.name, run.shard[1]), set()).add(run.shard[0])
    for (name, total), numbers in present.items():
        if len(numbers) < total:
            yield f"{name}: these are only {len(numbers)} of {total} shards; `shadertrial merge` checks a whole run"


def _set_up(run: Run) -> dict[str, str]:
    """What the shards of one configuration must have in common."""
    used = run.configuration
    return {
        "compilers": f"{used.compiler} {used.compiler_version} {used.compiler_identity[:12]}",
        "drivers": f"{used.api or ''} {used.driver} {used.driver_version}",
        "commits of the suite": run.suite_commit[:12],
    }


def _flaws(shards: Sequence[Column]) -> Iterator[str]:
    """What is wrong with one configuration's shards, taken together."""
    for what in _set_up(shards[0].run):
        if len(values := sorted({_set_up(column.run)[what].strip() for column in shards} - {""})) > 1:
            yield f"the shards ran with different {what}: {' and '.join(values)}"
    copies = Counter(column.run.shard or (1, 1) for column in shards)
    total, *others = sorted({count for _, count in copies})
    if others:
        yield f"the files disagree on the number of shards: {', '.join(map(str, (total, *others)))}"
        return
    if not all(1 <= number <= total <= _MOST_SHARDS for number, _ in copies):
        yield f"a shard's number is out of range; there may be up to {_MOST_SHARDS}"
        return
    miscounted = [(number, copies[number, total]) for number in range(1, total + 1) if copies[number, total] != 1]
    for number, count in miscounted:
        yield f"shard {number} of {total} is {f'duplicated ({count} copies)' if count else 'missing'}"
    if any(count for _, count in miscounted) and any(other_suite(each.run, shards[0].run) for each in shards):
        yield "the files are of different suites or folders; merge each suite by itself"
    if miscounted:
        return
    # Tests are dealt out in turn: no test is in two shards, and no shard is longer than an earlier one.
    tests = Counter(result.test for column in shards for result in column.results)
    sizes = [len(column.results) for column in sorted(shards, key=lambda column: column.run.shard or (1, 1))]
    if twice := [test for test, count in tests.items() if count > 1]:
        yield f"{twice[0]} is in more than one shard, so the machines did not have the same tests"
    elif sizes != sorted(sizes, reverse=True) or sizes[0] - sizes[-1] > 1:
        yield f"the shards hold {', '.join(map(str, sizes))} results, so one was cut short or had other tests"
