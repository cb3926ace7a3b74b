"""Writing runs and results into the store's tables."""

import hashlib
import sqlite3
import struct
from collections.abc import Iterable, Sequence
from itertools import compress, count

import msgspec
from msgspec.structs import astuple, replace

from shadertrial.records import Configuration, Outcome, Result, Run, timestamp
from shadertrial.results.checkouts import MAIN_BRANCHES
from shadertrial.results.database import BLOCK
from shadertrial.results.enrich import enrich_result, enrich_run
from shadertrial.results.modules import load_modules, save_modules
from shadertrial.results.suites import Source, other_suite
from shadertrial.results.timeline import Mark

_CELLS = struct.Struct(f"<{BLOCK}I")
_encode = msgspec.msgpack.Encoder(order="deterministic").encode
_decode_result = msgspec.msgpack.Decoder(Result).decode
_decode_outcome = msgspec.msgpack.Decoder(Outcome | None).decode


def is_mainline(run: Run) -> bool:
    """Whether the run counts as one of the main branch. A run that names no branch does."""
    if run.pull_request is not None or run.event.startswith(("pull_request", "merge_group")):
        return False
    return run.branch in MAIN_BRANCHES or run.event == "schedule"


def read_details(sql: sqlite3.Connection, run: int, test: str) -> Result | None:
    """A test's whole result in a run, or None if only its mark was stored."""
    row = sql.execute(
        "SELECT d.body, o.body FROM details d JOIN outcomes o ON o.id = d.outcome"
        " WHERE run = ? AND test = (SELECT id FROM tests WHERE name = ?)",
        (run, test),
    ).fetchone()
    if not row:
        return None
    result = replace(_decode_result(row[0]), outcome=_decode_outcome(row[1]))
    return replace(result, offloads=load_modules(sql, result.offloads)) if result.offloads else result


def read_mark(sql: sqlite3.Connection, number: int) -> Mark:
    [body] = sql.execute("SELECT body FROM marks WHERE id = ?", (number,)).fetchone()
    return msgspec.msgpack.decode(body, type=Mark)


def decode_run(body: bytes, configuration: Configuration) -> Run:
    return replace(msgspec.msgpack.decode(body, type=Run), configuration=configuration)


class Recorder:
    """Writes the results of one transaction. It caches row ids, so it must not be used after a rollback."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql
        self.has_modules = False
        self._tests: dict[str, int] = {}
        self._marks: dict[Mark, int] = {}
        self._outcomes: dict[bytes, int] = {}
        self._sources: dict[Source, int] = {}
        self._members: dict[int, set[int]] = {}
        self._plain: dict[tuple[object, ...], int] = {}
        """The id of the mark of each result without details, keyed by its fields but for test and configuration."""
        self._detailed: dict[Result, tuple[int, bytes, int]] = {}
        """The mark's id, the body and the outcome's id of each other result. A known failure comes run after run."""

    def record(self, run: Run, results: Iterable[Result], saved: str = "") -> int:
        """Returns how many results were new or enriched."""
        key = self._run(run, saved)
        [source] = self._sql.execute("SELECT source FROM runs WHERE key = ?", (key,)).fetchone()
        blocks: dict[int, list[int]] = {}
        changed = 0
        for result in results:
            test = self._tests.get(result.test) or self._test(result.test)
            block, place = divmod(test, BLOCK)
            cells = blocks.get(block) or blocks.setdefault(block, self._cells(block, key))
            if cells[place]:
                old = read_details(self._sql, key, result.test)
                old = old or read_mark(self._sql, cells[place]).result(result.test, result.configuration)
                if (result := enrich_result(old, result)) == old:
                    continue
                self._sql.execute("DELETE FROM details WHERE run = ? AND test = ?", (key, test))
            cells[place] = self._plain.get(astuple(result)[2:]) or self._describe(key, test, result)
            changed += 1
        if changed:
            rows = [(block, key, _CELLS.pack(*cells)) for block, cells in blocks.items()]
            self._sql.executemany("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?)", rows)
            self._add_members(source, blocks.items())
        return changed

    def source(self, source: Source) -> int:
        if source not in self._sources:
            self._sources[source] = self._intern("sources", "body", _encode(source))
        return self._sources[source]

    def _add_members(self, source: int, blocks: Iterable[tuple[int, Sequence[int]]]) -> None:
        if source not in self._members:
            rows = self._sql.execute("SELECT test FROM members WHERE source = ?", (source,))
            self._members[source] = {test for [test] in rows}
        known = self._members[source]
        for block, cells in blocks:
            if not known.issuperset(compress(count(block * BLOCK), cells)):
                new = set(compress(count(block * BLOCK), cells)) - known
                self._sql.executemany(
                    "INSERT OR IGNORE INTO members VALUES (?, ?, '')", [(source, each) for each in new]
                )
                known |= new

    def _describe(self, run: int, test: int, result: Result) -> int:
        """Returns the id of the result's mark, and keeps the result whole if it says more."""
        if not (known := self._detailed.get(result)):
            mark = Mark.of(result)
            number = self._marks.get(mark) or self._marks.setdefault(mark, self._intern("marks", "body", _encode(mark)))
            if result == mark.result(result.test, result.configuration):
                self._plain[astuple(result)[2:]] = number
                return number
            self.has_modules |= bool(result.offloads)
            offloads = result.offloads and save_modules(self._sql, result.offloads)
            body = _encode(replace(result, outcome=None, offloads=offloads))
            known = self._detailed[result] = number, body, self._outcome(_encode(result.outcome))
        number, body, outcome = known
        self._sql.execute("INSERT INTO details VALUES (?, ?, ?, ?)", (run, test, body, outcome))
        self._confirm(result)
        if result.source_digest:
            statement = "INSERT OR REPLACE INTO members SELECT source, ?, ? FROM runs WHERE key = ?"
            self._sql.execute(statement, (test, result.source_digest, run))
        return number

    def _outcome(self, body: bytes) -> int:
        if body not in self._outcomes:
            digest = hashlib.sha256(body).digest()
            self._sql.execute("INSERT OR IGNORE INTO outcomes (digest, body) VALUES (?, ?)", (digest, body))
            [self._outcomes[body]] = self._sql.execute("SELECT id FROM outcomes WHERE digest = ?", (digest,)).fetchone()
        return self._outcomes[body]

    def _run(self, run: Run, saved: str) -> int:
        name = run.configuration.name
        identity = (run.id, name, run.attempt, "/".join(map(str, run.shard or ())))
        key = moment = old = None
        # `merge` and `--run-id` can give two suites one id. A row has one suite, so the second is like another shard.
        while (found := self._stored_run(identity)) and (suite := other_suite(run, found[2])):
            identity = (*identity[:3], f"{identity[3]} {suite}")
        if found:
            key, moment, old = found
            run = enrich_run(old, run)
            if run == old:
                return key
        number = int(run.id) if run.id.isdecimal() and len(run.id) < 19 else 0
        moment = run.started or moment or self._estimate_moment(name, number, saved)
        if number:
            self._sql.execute(
                "UPDATE runs INDEXED BY runs_in_order SET moment = ?1"
                " WHERE name = ?2 AND moment > ?1 AND number BETWEEN 1 AND ?3 AND NOT dated",
                (moment, name, number - 1),
            )
        order = (moment, bool(run.started), number)
        scope = (is_mainline(run), run.branch, run.pull_request)
        configuration = self._intern("configurations", "body", _encode(run.configuration))
        body = _encode(replace(run, configuration=Configuration(name=name)))
        source = self.source(Source.of(run))
        if old and Source.of(old) != Source.of(run):
            rows = self._sql.execute("SELECT block, cells FROM blocks WHERE run = ?", (key,)).fetchall()
            self._add_members(source, [(block, _CELLS.unpack(cells)) for block, cells in rows])
        values = (key, *identity, *order, *scope, configuration, body, source)
        cursor = self._sql.execute(f"INSERT OR REPLACE INTO runs VALUES ({', '.join('?' * len(values))})", values)
        return cursor.lastrowid or 0

    def _stored_run(self, identity: tuple[str, str, int, str]) -> tuple[int, str, Run] | None:
        """The key, the moment and the run that the store has under an id, a name, an attempt and a shard."""
        row = self._sql.execute(
            "SELECT key, moment, r.body, c.body FROM runs r JOIN configurations c ON c.id = r.configuration"
            " WHERE r.id = ? AND name = ? AND attempt = ? AND shard = ?",
            identity,
        ).fetchone()
        if not row:
            return None
        return row[0], row[1], decode_run(row[2], msgspec.msgpack.decode(row[3], type=Configuration))

    def _estimate_moment(self, name: str, number: int, saved: str) -> str:
        """Guess the time of a run that has no date. CI's numbers rise, so it goes just before the next by number.

        A run without a number is as old as its file. If neither is known, the time is now.
        """
        if saved and not number:
            return saved
        query = "SELECT moment FROM runs WHERE name = ? AND number > ? ORDER BY number LIMIT 1"
        later = self._sql.execute(query, (name, number)).fetchone() if number else None
        return str(later[0]) if later else timestamp()

    def _cells(self, block: int, run: int) -> list[int]:
        row = self._sql.execute("SELECT cells FROM blocks WHERE block = ? AND run = ?", (block, run)).fetchone()
        return list(_CELLS.unpack(row[0])) if row else [0] * BLOCK

    def _confirm(self, result: Result) -> None:
        if result.fingerprint and len(result.attempts) > 1 and result.outcome and not result.outcome.passed:
            if result.instability:
                statement = "DELETE FROM confirmed WHERE fingerprint = ? AND signature = ?"
            else:
                statement = "INSERT OR REPLACE INTO confirmed VALUES (?, ?)"
            self._sql.execute(statement, (result.fingerprint, result.outcome.signature))

    def _test(self, name: str) -> int:
        return self._tests.setdefault(name, self._intern("tests", "name", name))

    def _intern(self, table: str, column: str, value: str | bytes) -> int:
        if row := self._sql.execute(f"SELECT id FROM {table} WHERE {column} = ?", (value,)).fetchone():
            return int(row[0])
        return self._sql.execute(f"INSERT INTO {table} ({column}) VALUES (?)", (value,)).lastrowid or 0
