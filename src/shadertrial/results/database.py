"""The store's SQLite file: its format, how it is opened, and what its failures mean to a user.

A run's statuses are packed, a block of tests to a row, so that recording a run writes a handful of rows and one test's
history is one range scan. Each cell of a block is the id of a mark, or 0 for no result. Only a result that says more
than its mark has a row of its own. A known failure is the same night after night, so equal outcomes share a row.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec

from shadertrial.errors import Error, InputError
from shadertrial.toolchain.settings import STORE_FOLDER

FORMAT = 2
BLOCK = 128
"""Tests to a block. Their cells, four little-endian bytes each, stay within a page of the index."""

_APPLICATION_ID = int.from_bytes(b"ShTr")
_LOCK_SECONDS = 120

_SCHEMA = """
CREATE TABLE tests (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE marks (id INTEGER PRIMARY KEY, body BLOB NOT NULL UNIQUE);
CREATE TABLE configurations (id INTEGER PRIMARY KEY, body BLOB NOT NULL UNIQUE);
CREATE TABLE runs (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL, name TEXT NOT NULL, attempt INTEGER NOT NULL, shard TEXT NOT NULL,
    moment TEXT NOT NULL, dated INTEGER NOT NULL, number INTEGER NOT NULL,
    mainline INTEGER NOT NULL, branch TEXT NOT NULL, pull_request INTEGER,
    configuration INTEGER NOT NULL REFERENCES configurations, body BLOB NOT NULL,
    UNIQUE (id, name, attempt, shard)
);
CREATE INDEX runs_in_order ON runs (name, moment, number, attempt, key, mainline);
CREATE INDEX runs_by_number ON runs (name, number);
CREATE TABLE blocks (
    block INTEGER NOT NULL, run INTEGER NOT NULL REFERENCES runs, cells BLOB NOT NULL, PRIMARY KEY (block, run)
) WITHOUT ROWID;
CREATE TABLE outcomes (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE details (
    run INTEGER NOT NULL REFERENCES runs, test INTEGER NOT NULL REFERENCES tests, body BLOB NOT NULL,
    outcome INTEGER NOT NULL REFERENCES outcomes, UNIQUE (run, test)
);
CREATE TABLE confirmed (fingerprint TEXT NOT NULL, signature TEXT NOT NULL, UNIQUE (fingerprint, signature));
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)
"""
# A source is what runs say of their suite, and its members are the tests that those runs had.
_SOURCES = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, body BLOB NOT NULL UNIQUE);
CREATE TABLE members (
    source INTEGER NOT NULL REFERENCES sources, test INTEGER NOT NULL REFERENCES tests, digest TEXT NOT NULL,
    PRIMARY KEY (source, test)
) WITHOUT ROWID;
ALTER TABLE runs ADD COLUMN source INTEGER REFERENCES sources;
DROP INDEX runs_in_order;
CREATE INDEX runs_in_order ON runs (name, moment, number, attempt, key, mainline, source, branch, pull_request)
"""

_READ_ONLY = "the store cannot be written here; name another place with --store"
_CAUSES = {
    sqlite3.SQLITE_NOTADB: "not a shadertrial store; name another file with --store",
    sqlite3.SQLITE_CORRUPT: "the store is damaged; restore a copy, or name another file with --store",
    sqlite3.SQLITE_FULL: "the disk is full; what was recorded before is intact",
    sqlite3.SQLITE_IOERR: "the disk is full or failing; what was recorded before is intact",
    sqlite3.SQLITE_BUSY: f"another program has kept the store locked for {_LOCK_SECONDS} seconds",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "the store cannot be opened for writing here; name another place with --store",
}


class Database:
    """A connection to a store of this format. Every statement runs inside `reading` or `writing`.

    The journal is SQLite's default one, not the write-ahead log: a store is then a single file that can be copied,
    cached between CI jobs, and read from a read-only place.
    """

    def __init__(self, path: Path, migrate: Callable[[sqlite3.Connection], None], *, create: bool) -> None:
        """`migrate` fills the tables that a store of format 1 gains when it is upgraded."""
        self.path, self._migrate = path, migrate
        if create:
            try:
                _make_folder(path.parent)
            except OSError as error:
                raise InputError(f"{_READ_ONLY} ({error.strerror})", path) from None
        elif not path.exists():
            raise InputError("no store here; `shadertrial run` or `shadertrial ingest` makes one", path)
        with self._explained():
            self.connection = sqlite3.connect(path.absolute(), timeout=_LOCK_SECONDS, isolation_level=None)
        try:
            self._prepare(create)
        except BaseException:
            self.connection.close()
            raise

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that sees one consistent state of the store. Writers wait to commit until it ends."""
        return self._joined("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction whose changes are all recorded, or none of them."""
        return self._joined("BEGIN IMMEDIATE")

    def _prepare(self, create: bool) -> None:
        with self.reading():
            found = self._format()
        if found == FORMAT:
            return
        if not found and not create:
            raise InputError("the store is empty; `shadertrial run` or `shadertrial ingest` fills it", self.path)
        try:
            self._upgrade()
        except InputError:
            if create:
                raise
            self._upgrade_a_copy()

    def _upgrade(self) -> None:
        with self.writing() as sql:
            found = self._format()
            if found == FORMAT:  # Another process was quicker.
                return
            for statement in (_SOURCES if found else f"{_SCHEMA};{_SOURCES}").split(";"):
                sql.execute(statement)
            if found:
                self._migrate(sql)
            sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            sql.execute(f"PRAGMA user_version = {FORMAT}")

    def _upgrade_a_copy(self) -> None:
        """An older store that cannot be written is read through a copy in memory."""
        copy = sqlite3.connect(":memory:", isolation_level=None)
        with self._explained():
            self.connection.backup(copy)
        self.connection.close()
        self.connection = copy
        self._upgrade()
        copy.execute("PRAGMA query_only = ON")

    def _format(self) -> int:
        """The store's format number, or 0 for a blank file. Raises for a newer store or another kind of file."""
        application, version, tables = (
            self.connection.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        # SQLite takes a file of one byte for an empty one.
        if not (application or version or tables) and self.path.stat().st_size != 1:
            return 0
        if application != _APPLICATION_ID:
            raise InputError(_CAUSES[sqlite3.SQLITE_NOTADB], self.path)
        if not 1 <= version <= FORMAT:
            cause = f"the store has format {version} and this shadertrial reads format {FORMAT}; upgrade shadertrial"
            raise InputError(cause, self.path)
        return int(version)

    def _joined(self, begin: str) -> AbstractContextManager[sqlite3.Connection]:
        """The transaction that is open, or else a new one. A survey of the store comes here for every cell."""
        return nullcontext(self.connection) if self.connection.in_transaction else self._transaction(begin)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._explained(), self.connection:
            self.connection.execute(begin)
            yield self.connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            raise InputError(_CAUSES.get(code, f"the store cannot be used: {error}"), self.path) from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise InputError(_CAUSES[sqlite3.SQLITE_CORRUPT], self.path) from None
        except (UnicodeEncodeError, OverflowError) as error:
            raise Error(f"a name or number does not fit in the store: {error}") from None
        except (TypeError, LookupError, ValueError):
            # SQLite has no checksums, so damage can show first as a missing or odd row. Otherwise this is our bug.
            if self._is_damaged():
                raise InputError(_CAUSES[sqlite3.SQLITE_CORRUPT], self.path) from None
            raise

    def _is_damaged(self) -> bool:
        try:
            sound = self.connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            return not sound or self.connection.execute("PRAGMA foreign_key_check").fetchone() is not None
        except (sqlite3.Error, UnicodeDecodeError):
            return True


def _make_folder(folder: Path) -> None:
    """Git is to ignore our own folder: a store that it tracks is replaced at every switch of branch."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.name == STORE_FOLDER:
        with suppress(OSError), (folder / ".gitignore").open("x", encoding="utf-8") as file:
            file.write("*\n")
