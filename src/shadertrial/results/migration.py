"""Bringing a store of an earlier format up to date."""

import sqlite3
import struct

import msgspec
from msgspec.structs import replace

from shadertrial.records import Result, Run
from shadertrial.results.database import BLOCK
from shadertrial.results.recording import Recorder
from shadertrial.results.suites import Source, root_of


def fill_sources(sql: sqlite3.Connection) -> None:
    """Format 1 did not say which suite a run was of. A local run's root shows in the paths of its results."""
    recorder = Recorder(sql)
    sources: dict[int, int] = {}
    for key, body in sql.execute("SELECT key, body FROM runs").fetchall():
        run = msgspec.msgpack.decode(body, type=Run)
        row = sql.execute("SELECT body FROM details WHERE run = ? LIMIT 1", (key,)).fetchone()
        if run.origin == "local" and row:
            result = msgspec.msgpack.decode(row[0], type=Result)
            run = replace(run, suite_root=root_of(result.test, result.path))
            sql.execute("UPDATE runs SET body = ? WHERE key = ?", (msgspec.msgpack.encode(run), key))
        sources[key] = recorder.source(Source.of(run))
    sql.executemany("UPDATE runs SET source = ? WHERE key = ?", [(source, key) for key, source in sources.items()])

    # OR-ing a source's blocks leaves a cell other than 0 for each test that has a result in any of its runs.
    used: dict[tuple[int, int], int] = {}
    for block, key, cells in sql.execute("SELECT block, run, cells FROM blocks"):
        used[sources[key], block] = used.get((sources[key], block), 0) | int.from_bytes(cells)
    for (source, block), bits in used.items():
        cells = struct.unpack(f"<{BLOCK}I", bits.to_bytes(4 * BLOCK))
        members = [(source, block * BLOCK + place) for place, cell in enumerate(cells) if cell]
        sql.executemany("INSERT INTO members VALUES (?, ?, '')", members)
