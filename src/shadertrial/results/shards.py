"""The result files of one run on many machines: whether they are all there, and each only once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import webencodings
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.results.exchange import read_lines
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
                text = webencodings.decode(file.read_bytes(), webencodings.UTF8)[0]
                found = read_lines(text.split("\n"), file)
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
    return Gathered(tuple(columns), tuple(problems))


def _flaws(shards: Sequence[Column]) -> Iterator[str]:
    """What is wrong with one configuration's shards, taken together."""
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
    if miscounted:
        return
    # Tests are dealt out in turn: no test is in two shards, and no shard is longer than an earlier one.
    tests = Counter(result.test for column in shards for result in column.results)
    sizes = [len(column.results) for column in sorted(shards, key=lambda column: column.run.shard or (1, 1))]
    if twice := [test for test, count in tests.items() if count > 1]:
        yield f"{twice[0]} is in more than one shard, so the machines did not have the same tests"
    elif sizes != sorted(sizes, reverse=True) or sizes[0] - sizes[-1] > 1:
        yield f"the shards hold {', '.join(map(str, sizes))} results, so one was cut short or had other tests"
