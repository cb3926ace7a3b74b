"""The results database."""

import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, compress, count, groupby, product
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from shadertrial.records import Configuration, Result, Run
from shadertrial.results.checkouts import MAIN_BRANCHES
from shadertrial.results.database import BLOCK, Database
from shadertrial.results.migration import fill_sources
from shadertrial.results.modules import prune_modules
from shadertrial.results.recording import Recorder, decode_run, read_details, read_mark
from shadertrial.results.suites import Catalog, Source
from shadertrial.results.timeline import Cell, Column, Mark, Timeline

EVERY_BRANCH = "*"

# Results in a transaction: enough to hide the cost of flushing the disk, and few enough to let other writers in.
_BATCH = 20_000
# Forgetting an old confirmation costs one more attempt at a failing test.
_CONFIRMED_LIMIT = 10_000
_ORDER = "moment, number, attempt, key"


class Store:
    """Runs and their results, in one SQLite file that several processes may share. Use it in a `with` statement.

    A run is identified by its id, configuration name, attempt, shard and suite. Where a query takes `branch`, None
    means main's runs and those of the branch that is checked out, `#12` those of a pull request, and `*` all. With
    `suite`, the root folder of a suite, queries see only that suite's tests.
    """

    def __init__(self, path: Path, *, create: bool = True, suite: Path | None = None) -> None:
        self.path = Path(path)
        self._database = Database(self.path, fill_sources, create=create)
        self._suite = suite
        self._catalog: Catalog | None = None
        self._mark = cache(self._read_mark)
        self._runs: dict[int, Run] = {}
        self._asked = Counter[int]()
        self._detailed: dict[int, set[str]] = {}
        self._configurations: dict[int, Configuration] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.connection.close()

    def record(self, run: Run, results: Iterable[Result]) -> int:
        """Add results to a run, all or none, and return how many were new or enriched. Nothing known is erased."""
        return self._commit([Column(run, list(results))])

    def record_all(self, columns: Iterable[Column]) -> int:
        """Like `record` for each, many to a transaction. The store is not locked while `columns` makes the next."""
        batch: list[Column] = []
        size = changed = 0
        for column in columns:
            batch.append(column)
            size += len(column.results) + 1
            if size >= _BATCH:
                changed += self._commit(batch)
                batch, size = [], 0
        return changed + self._commit(batch)

    def _commit(self, columns: Sequence[Column]) -> int:
        self._runs.clear()
        self._detailed.clear()
        self._catalog = None
        with self._database.writing() as sql:
            recorder = Recorder(sql)
            changed = sum(recorder.record(column.run, column.results, column.saved) for column in columns)
            if recorder.has_modules:
                prune_modules(sql)
        return changed

    def confirmed(self) -> set[tuple[str, str]]:
        """The fingerprint and signature of recent failures that a fresh worker reproduced."""
        with self._database.reading() as sql:
            query = "SELECT fingerprint, signature FROM confirmed ORDER BY rowid DESC LIMIT ?"
            return set(sql.execute(query, (_CONFIRMED_LIMIT,)))

    def note(self, key: str) -> str | None:
        """What `set_note` last kept, such as how far a sync has come."""
        with self._database.reading() as sql:
            row = sql.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_note(self, key: str, value: str) -> None:
        self.set_notes({key: value})

    def set_notes(self, notes: Mapping[str, str]) -> None:
        with self._database.writing() as sql:
            sql.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", notes.items())

    def snapshot(self) -> AbstractContextManager[object]:
        """A context in which all queries see the same state and cost less. Writers wait, so keep it short."""
        return self._database.reading()

    def exclusive(self) -> AbstractContextManager[object]:
        """A context in which no other process writes, and whose changes are all made or none."""
        return self._database.writing()

    def tests(self) -> list[str]:
        """The names that results were recorded under, in any suite. Queries take those of the `catalog`."""
        return sorted(self._test_ids(None))

    @property
    def catalog(self) -> Catalog:
        if not self._catalog:
            with self._database.reading() as sql:
                rows = sql.execute("SELECT id, body FROM sources WHERE id IN (SELECT source FROM members)")
                sources = {number: msgspec.msgpack.decode(body, type=Source) for number, body in rows}
                query = "SELECT name, digest FROM members JOIN tests ON id = test WHERE source = ?"
                members = {number: dict(sql.execute(query, (number,))) for number in sources}
            self._catalog = Catalog(sources, members, self._suite)
        return self._catalog

    def main_keys(self, like: Set[int]) -> dict[str, list[int]]:
        """Like `run_keys`, for main alone, and for the suites that the runs in `like` are of."""
        with self._database.reading() as sql:
            sources = {sql.execute("SELECT source FROM runs WHERE key = ?", (key,)).fetchone()[0] for key in like}
        return self._keys(f"mainline AND {_among(self.catalog.sources_like(sources))}")

    def run_keys(self, branch: str | None = None) -> dict[str, list[int]]:
        """For each configuration, its runs from oldest to newest."""
        if branch == EVERY_BRANCH:
            return self._keys("1")
        if branch is None:
            present = self.catalog.present_branches()
            condition = " OR ".join(["mainline", *("(source = ? AND branch = ?)" for _ in present)])
            return self._keys(condition, *chain(*present.items()), main_first=bool(present))
        named = {} if branch in MAIN_BRANCHES else self._keys("branch = ?1 OR '#' || pull_request = ?1", branch)
        if not named and (branch in MAIN_BRANCHES or branch in self.catalog.default_branches()):
            return self._keys("mainline AND branch IN (?, '')", branch)
        return named

    def local_branch_keys(self) -> dict[str, list[int]]:
        """Like `run_keys`, for the runs that were started in a checkout of this machine while it was off main."""
        sources = self.catalog.sources_in_work_trees()
        return self._keys(f"NOT mainline AND {_among(sources)}") if sources else {}

    def _keys(self, condition: str, *values: object, main_first: bool = False) -> dict[str, list[int]]:
        """The matching runs of each configuration. With `main_first`, a branch's runs count as newer than main's."""
        order = f"NOT mainline, {_ORDER}" if main_first else _ORDER
        if self._suite:
            relevant = {source for stored in self.catalog.tests.values() for source in stored}
            condition = f"({condition}) AND {_among(relevant)}"
        keys: dict[str, list[int]] = {}
        with self._database.reading() as sql:
            for name, key in sql.execute(
                f"SELECT name, key FROM runs WHERE {condition} ORDER BY name, {order}", values
            ):
                keys.setdefault(name, []).append(key)
        return keys

    def tests_of(self, keys: Sequence[int]) -> set[int]:
        """The ids of the tests that these runs have results for."""
        with self._database.reading() as sql:
            [last] = sql.execute("SELECT max(block) FROM blocks").fetchone()
            query = "SELECT block, cells FROM blocks WHERE block = ? AND run = ?"
            rows = [row for key in keys for block in range(last + 1) for row in sql.execute(query, (block, key))]
        return {test for block, cells in rows for test in compress(count(block * BLOCK), array("I", cells))}

    def find_runs(self, run_id: str | None) -> list[int]:
        """The keys of every configuration, attempt and shard of a run, oldest first. None finds the newest run."""
        with self._database.reading() as sql:
            newest = "SELECT id FROM runs ORDER BY moment DESC, number DESC, key DESC LIMIT 1"
            query = f"SELECT key FROM runs WHERE id = coalesce(?, ({newest})) ORDER BY attempt, {_ORDER}"
            return [key for [key] in sql.execute(query, (run_id,))]

    def run(self, key: int) -> Run:
        if key not in self._runs:
            with self._database.reading() as sql:
                body, described = sql.execute("SELECT body, configuration FROM runs WHERE key = ?", (key,)).fetchone()
                if described not in self._configurations:
                    [text] = sql.execute("SELECT body FROM configurations WHERE id = ?", (described,)).fetchone()
                    self._configurations[described] = msgspec.msgpack.decode(text, type=Configuration)
                self._runs[key] = decode_run(body, self._configurations[described])
        return self._runs[key]

    def cell(self, timeline: Timeline, index: int = -1) -> Cell:
        """Load one of a timeline's results with all its details, by default the latest."""
        key, mark = timeline.runs[index], timeline.marks[index]
        name = timeline.stored_names[index] if timeline.stored_names else timeline.test
        result = self._details(key, name) or mark.result(name, timeline.configuration)
        return Cell(self.run(key), result if name == timeline.test else replace(result, test=timeline.test))

    def _details(self, key: int, test: str) -> Result | None:
        """Most results from CI have none, so a run that is asked often gets a list of those that do."""
        if key in self._detailed and test not in self._detailed[key]:
            return None
        with self._database.reading() as sql:
            self._asked[key] += 1
            if self._asked[key] == BLOCK and self.run(key).origin != "local":
                rows = sql.execute("SELECT name FROM details JOIN tests ON id = test WHERE run = ?", (key,))
                self._detailed[key] = {name for [name] in rows}
            return read_details(sql, key, test)

    def timelines(self, tests: Iterable[str] | None, run_keys: dict[str, list[int]]) -> Iterator[Timeline]:
        """The results of these tests, or of all, in the runs given. One test's timelines come together."""
        known = self.catalog.tests
        names = list(known) if tests is None else [test for test in dict.fromkeys(tests) if test in known]
        renamed = [test for test in names if not self.catalog.is_plain(test)]
        plain = set(names).difference(renamed)
        yield from self._stored_timelines(plain, run_keys)
        if renamed:
            yield from self._joined_timelines(renamed, run_keys)

    def _joined_timelines(self, tests: Sequence[str], run_keys: dict[str, list[int]]) -> Iterator[Timeline]:
        """The timelines of tests that were stored under several names, or under one that another suite uses too."""
        known = self.catalog.tests
        with self._database.reading() as sql:
            sources = dict(sql.execute("SELECT key, source FROM runs"))
        names = {name for test in tests for name in known[test].values()}
        stored = {(each.test, each.configuration): each for each in self._stored_timelines(names, run_keys)}
        order = {key: place for keys in run_keys.values() for place, key in enumerate(keys)}
        for test, configuration in product(tests, run_keys):
            parts = (stored.get((name, configuration)) for name in set(known[test].values()))
            results = [
                (key, mark, part.test)
                for part in filter(None, parts)
                for key, mark in zip(part.runs, part.marks, strict=True)
                if known[test].get(sources[key]) == part.test
            ]
            if results:
                results.sort(key=lambda result: order[result[0]])
                keys, marks, stored_names = zip(*results, strict=True)
                yield Timeline(test, configuration, keys, marks, stored_names)

    def _stored_timelines(self, tests: Iterable[str], run_keys: dict[str, list[int]]) -> Iterator[Timeline]:
        ids = sorted((number, name) for name, number in self._test_ids(tests).items())
        for block, group in groupby(ids, lambda test: test[0] // BLOCK):
            members = list(group)
            first, width = members[0][0], members[-1][0] - members[0][0] + 1
            columns = self._read_block(block, first % BLOCK, width, run_keys)
            for number, test in members:
                for name, (keys, cells) in columns.items():
                    row = cells[number - first :: width]
                    if marks := list(map(self._mark, filter(None, row))):
                        yield Timeline(test, name, keys if len(marks) == len(keys) else [*compress(keys, row)], marks)

    def _read_block(
        self, block: int, start: int, width: int, run_keys: dict[str, list[int]]
    ) -> dict[str, tuple[list[int], Sequence[int]]]:
        """For each configuration, the runs that have this block and `width` cells of each, end to end."""
        with self._database.reading() as sql:
            query = "SELECT run, substr(cells, ?, ?) FROM blocks WHERE block = ?"
            rows = dict(sql.execute(query, (4 * start + 1, 4 * width, block)))
        columns: dict[str, tuple[list[int], Sequence[int]]] = {}
        for name, every_key in run_keys.items():
            keys = [key for key in every_key if key in rows]
            cells = array("I", b"".join([rows[key] for key in keys]))
            if sys.byteorder == "big":
                cells.byteswap()
            columns[name] = keys, cells
        return columns

    def _read_mark(self, number: int) -> Mark:
        with self._database.reading() as sql:
            return read_mark(sql, number)

    def _test_ids(self, tests: Iterable[str] | None) -> dict[str, int]:
        with self._database.reading() as sql:
            if tests is None:
                return dict(sql.execute("SELECT name, id FROM tests"))
            query = "SELECT name, id FROM tests WHERE name = ?"
            return dict(row for test in tests for row in sql.execute(query, (test,)))


def _among(sources: Iterable[int]) -> str:
    return f"source IN ({', '.join(map(str, sources))})"
