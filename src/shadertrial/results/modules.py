"""The modules that failures carry. Each is stored once, and goes when no latest result needs it."""

import hashlib
import sqlite3
import time

import msgspec
from msgspec import Struct

from shadertrial.records import timestamp

SPARE_BYTES = 4 << 20
"""How much may gather, beyond twice what is needed, before the rest is removed. Finding the rest takes a while."""

_BRANCH_SECONDS = 30 * 24 * 3600
_PREFIX = "offloads:"
_ALL = "key >= 'offloads:' AND key < 'offloads;'"
_NEEDED = "bytes of needed modules"


class _Detail(Struct):
    offloads: bytes = b""


def save_modules(sql: sqlite3.Connection, packed: bytes) -> bytes:
    """Returns the digest that stands for them."""
    digest = hashlib.sha256(packed).digest()
    sql.execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", (_PREFIX + digest.hex(), packed))
    return digest


def load_modules(sql: sqlite3.Connection, digest: bytes) -> bytes:
    row = sql.execute("SELECT value FROM notes WHERE key = ?", (_PREFIX + digest.hex(),)).fetchone()
    return row[0] if row else b""


def prune_modules(sql: sqlite3.Connection) -> None:
    """Keep those of each test's latest result on each configuration, of main and of any branch that has run lately."""
    needed = sql.execute("SELECT value FROM notes WHERE key = ?", (_NEEDED,)).fetchone() or [0]
    if _size(sql) <= 2 * int(needed[0]) + SPARE_BYTES:
        return
    latest: dict[tuple[object, ...], dict[int, int]] = {}
    runs = sql.execute(
        "SELECT key, name, source, branch, pull_request FROM runs WHERE mainline OR moment > ?"
        " ORDER BY moment, number, attempt, key",
        (timestamp(time.gmtime(time.time() - _BRANCH_SECONDS)),),
    )
    for key, *place in runs:
        rows = sql.execute("SELECT test, rowid FROM details WHERE run = ?", (key,))
        latest.setdefault(tuple(place), {}).update(rows)
    unused = {key for [key] in sql.execute(f"SELECT key FROM notes WHERE {_ALL}")}
    for row in (row for tests in latest.values() for row in tests.values()):
        [body] = sql.execute("SELECT body FROM details WHERE rowid = ?", (row,)).fetchone()
        unused.discard(_PREFIX + msgspec.msgpack.decode(body, type=_Detail).offloads.hex())
    sql.executemany("DELETE FROM notes WHERE key = ?", zip(unused))
    sql.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (_NEEDED, _size(sql)))


def _size(sql: sqlite3.Connection) -> int:
    return int(sql.execute(f"SELECT total(length(value)) FROM notes WHERE {_ALL}").fetchone()[0])
