"""Files that the first release wrote. Every later one has to read them, so they are never regenerated."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack

from shadertrial.api import ingest, matrix
from shadertrial.records import Element, Kind
from shadertrial.results.store import Store
from tests.stores import QC_CLANG, STORE, ci_run, record, result

FILES = Path(__file__).with_name("format-1")


@pytest.fixture
def old_store():
    STORE.parent.mkdir()
    shutil.copyfile(FILES / "results.db", STORE)


def check_local_run():
    [standing] = matrix(["sum.test"])
    [cell] = standing.cells
    assert (cell.run.id, cell.run.shard, cell.run.configuration.driver_version) == (
        "20260105-000000-abcdef",
        (1, 2),
        "26.2",
    )
    assert cell.run.configuration.features == {"DXC", "Vulkan", "Lavapipe"}
    assert (cell.result.status, cell.result.outcome.kind, len(cell.result.attempts)) == ("FAIL", Kind.WRONG_VALUE, 2)
    [mismatch] = cell.result.outcome.mismatches
    assert (mismatch.actual, mismatch.elements) == (b"\xff\xff\xff\xff", (Element(0, 1, 0xFFFFFFFF),))
    with Store(STORE) as store:
        assert store.confirmed() == {("f00d", "wrong value in Out (Int32)")}


def test_the_result_file():
    ingest([FILES / "results.jsonl"])
    check_local_run()


def test_the_store(old_store):
    check_local_run()
    [standing] = matrix(["dot.test"])
    [history] = [each for each in standing.histories if each.configuration == QC_CLANG]
    assert (history.runs, history.trend, history.first_bad.compiler_commit) == (3, "regressed", "c000003")
    assert standing.faults[0].outcome.module == "gpu.dll"


def test_its_local_runs_are_mains(old_store):
    assert matrix(["sum.test"], branch="main")


def test_the_store_can_be_added_to(old_store):
    assert ingest([FILES / "results.jsonl"]).changed == 0
    record((ci_run(QC_CLANG, 4), [result("dot.test", QC_CLANG, "P")]))
    assert not matrix(["dot.test"])[0].faults


def as_format_1():
    """Takes out of the store all that format 1 lacked."""
    with closing(sqlite3.connect(STORE)) as sql, sql:
        for key, body in sql.execute("SELECT key, body FROM runs").fetchall():
            run = {name: value for name, value in msgpack.decode(body).items() if name not in ("suite_root", "machine")}
            sql.execute("UPDATE runs SET body = ? WHERE key = ?", (msgpack.encode(run), key))
        sql.executescript(
            "DROP INDEX runs_in_order; ALTER TABLE runs DROP COLUMN source; DROP TABLE members; DROP TABLE sources;"
            " CREATE INDEX runs_in_order ON runs (name); PRAGMA user_version = 1"
        )


def test_suites_that_shared_a_store_are_told_apart():
    for day, (suite, letter) in enumerate({"wave": "F", "math": "P"}.items(), 1):
        file = Path(suite, "basic.test").absolute()
        file.parent.mkdir()
        file.touch()
        record((ci_run("box", day, origin="local", event=""), [result("basic.test", "box", letter, path=str(file))]))
    as_format_1()
    found = {each.test: each.histories[0].trend for each in matrix()}
    assert found == {"math/basic.test": "passing", "wave/basic.test": "failing"}


def test_a_store_that_cannot_be_written_is_read_and_left_alone(old_store, monkeypatch):
    connect = sqlite3.connect

    def read_only(path, **options):
        return connect(path if path == ":memory:" else f"{path.as_uri()}?mode=ro", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)  # Permissions would not stop root.
    assert [each.test for each in matrix()] == ["dot.test", "half.test", "sum.test"]
    assert STORE.read_bytes() == (FILES / "results.db").read_bytes()
