import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Element, Finding, Kind, Mismatch, Outcome, Status
from shadertrial.results.database import BLOCK
from shadertrial.results.store import Store
from shadertrial.results.timeline import Cell, Column
from tests.stores import CRASH, LETTERS, QC_CLANG, STORE, WRONG, ci_run, latest_cells, record, result


@pytest.fixture
def store():
    with Store(STORE) as opened:
        yield opened


def latest(store, test="t", branch=None):
    [cell] = latest_cells(store, [test], branch)[test]
    return cell


def test_runs_and_results_come_back_whole(store):
    mismatch = Mismatch(format="UInt64", expected=b"\0\xff", actual=b"\1", elements=(Element(0, 2**64 - 1, 0),))
    outcome = replace(WRONG, mismatches=(mismatch,), exit_code=-11)
    finding = Finding(rule="race", undefined=True, message="é", invocation=(1, 2, 3))
    whole = result("a b/ü.test", QC_CLANG, "F", outcome=outcome, attempts=(outcome, CRASH), findings=(finding,))
    plain = result("plain", QC_CLANG, "P", outcome=Outcome(kind=Kind.PASSED))
    run = ci_run(QC_CLANG, shard=(2, 3), url="https://example.com/1")
    assert store.record(run, [whole, plain]) == 2
    with Store(STORE, create=False) as reopened:
        assert latest_cells(reopened) == {whole.test: [Cell(run, whole)], "plain": [Cell(run, plain)]}


def test_recording_twice_changes_no_byte(store):
    results = [result(f"t{number}", "box", letter) for number, letter in enumerate(LETTERS)]
    store.record(ci_run("box", started=""), results)
    before = STORE.read_bytes()
    assert store.record(ci_run("box", started=""), results) == 0
    assert STORE.read_bytes() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_log_enriches_a_row_of_a_table_in_either_order(store, order):
    row = ci_run(QC_CLANG, compiler_commit=""), [result("t", QC_CLANG, "F"), result("other", QC_CLANG, "P")]
    log = ci_run(QC_CLANG, started="", url="https://example.com"), [result("t", QC_CLANG, "C", seconds=2)]
    for run, results in [row, log][::order]:
        store.record(run, results)
    assert latest(store) == Cell(ci_run(QC_CLANG, url="https://example.com"), log[1][0])
    assert latest(store, "other").result.status is Status.PASS


@pytest.mark.parametrize(("letters", "winner"), [("?P", "P"), ("?c", "c"), ("PC", "C"), ("xC", "C"), ("-P", "P")])
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_two_accounts_does_not_decide_the_status(store, letters, winner, order):
    for letter in letters[::order]:
        store.record(ci_run("box"), [result("t", "box", letter)])
    assert latest(store).result == result("t", "box", winner)


def test_a_cut_off_paste_does_not_replace_a_full_log(store):
    for outcome in (Outcome(kind=Kind.UNKNOWN, signature="failed", vuids=("V",)), CRASH, Outcome(kind=Kind.UNKNOWN)):
        store.record(ci_run("box"), [result("t", "box", "F", outcome=outcome)])
    assert latest(store).result.outcome == replace(CRASH, vuids=("V",))


def test_timelines_agree_with_a_plain_model(store):
    chance, model = random.Random(1), {}
    tests = [f"t{number}" for number in range(3 * BLOCK)]
    for day, name in chance.sample([(day, name) for day in range(1, 20) for name in "abc"], 40):
        letters = {test: chance.choice("PFx-C") for test in chance.sample(tests, chance.choice([1, 30, 300]))}
        store.record(ci_run(name, day), [result(test, name, letter) for test, letter in letters.items()])
        for test, letter in letters.items():
            model.setdefault((test, name), {})[str(1000 + day)] = LETTERS[letter][0]
    for chosen in (None, chance.sample(tests, 5)):
        found = {
            (each.test, each.configuration): [
                (store.run(key).id, mark.status) for key, mark in zip(each.runs, each.marks, strict=True)
            ]
            for each in store.timelines(chosen, store.run_keys())
        }
        assert found == {key: sorted(days.items()) for key, days in model.items() if not chosen or key[0] in chosen}


@pytest.mark.parametrize("order", [1, -1])
def test_runs_without_a_date_go_by_their_numbers(store, order):
    for run in [ci_run("box", 1), ci_run("box", 2, started=""), ci_run("box", 3), ci_run("box", 4, started="")][
        ::order
    ]:
        store.record(run, [result("t", "box", "P")])
    assert [store.run(key).id for key in store.run_keys()["box"]] == ["1001", "1002", "1003", "1004"]


def test_queries_take_mains_runs_unless_told_otherwise(store):
    fork = ci_run("box", 3, event="pull_request", branch="main", pull_request=7)
    for run, letter in ((ci_run("box", 1), "P"), (ci_run("box", 2, event="push", branch="dev"), "x"), (fork, "F")):
        store.record(run, [result("t", "box", letter)])
    statuses = [latest(store, branch=branch).result.status for branch in (None, "main", "dev", "#7", "*")]
    assert statuses == ["PASS", "PASS", "XFAIL", "FAIL", "FAIL"]


def test_only_reproduced_failures_are_confirmed(store):
    def twice(test, **fields):
        return result(test, "box", "C", attempts=(CRASH, CRASH), fingerprint=test, **fields)

    once = result("once", "box", "C", fingerprint="once")
    store.record(ci_run("box", 1), [once, twice("sure"), twice("later"), twice("flake", instability="flaky")])
    store.record(ci_run("box", 2), [twice("later", instability="flaky")])
    assert store.confirmed() == {("sure", CRASH.signature)}


def test_notes_last(store):
    store.set_note("sync", "1")
    store.set_note("sync", "2")
    assert (store.note("sync"), store.note("other")) == ("2", None)


def test_a_record_is_all_or_nothing(store):
    with pytest.raises(Error, match="does not fit"):
        store.record(ci_run("box"), [result("t", "box", "P"), result("\udcff", "box", "P")])
    assert (store.tests(), store.run_keys()) == ([], {})
    assert store.record(ci_run("box"), [result("t", "box", "P")]) == 1


def sql(statement):
    with closing(sqlite3.connect(STORE)) as connection:
        connection.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: STORE.write_bytes(b"my notes\n" * 50), "not a shadertrial store"),
        (lambda: STORE.write_bytes(b"x"), "not a shadertrial store"),
        (lambda: (STORE.unlink(), sql("CREATE TABLE theirs (x)")), "not a shadertrial store"),
        (lambda: sql("PRAGMA user_version = 3"), "has format 3 and this shadertrial reads format 2"),
        (lambda: STORE.write_bytes(STORE.read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_foreign_or_newer_file_is_refused_and_left_alone(spoil, message):
    record()
    spoil()
    before = STORE.read_bytes()
    with pytest.raises(Error, match=message):
        Store(STORE)
    assert STORE.read_bytes() == before
    assert set(STORE.parent.iterdir()) == {STORE, STORE.with_name(".gitignore")}


def test_a_row_that_has_gone_missing_is_damage(store):
    store.record(ci_run("box"), [result("t", "box", "P")])
    sql("DELETE FROM configurations")
    with pytest.raises(Error, match="damaged"):
        latest_cells(store)


def test_reading_makes_no_store():
    with pytest.raises(Error, match="no store here"):
        Store(STORE, create=False)
    assert not STORE.parent.exists()


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path / "file" / "results.db", tmp_path):
        with pytest.raises(Error, match="name another place with --store"):
            Store(path)


@pytest.mark.parametrize(("pragma", "message"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "written")])
def test_a_full_or_read_only_disk_loses_nothing(store, pragma, message):
    store.record(ci_run("box", 1), [result("t", "box", "C")])
    store._database.connection.execute(f"PRAGMA {pragma}")
    with pytest.raises(Error, match=message):
        store.record_all([Column(ci_run("box", 2), [result(f"t{number}", "box", "C") for number in range(999)])])
    assert list(latest_cells(store)) == ["t"]


WRITER = """
import sys
from tests.stores import *
name, first, last = sys.argv[1], *map(int, sys.argv[2:])
with Store(STORE) as store:
    for day in range(first, last):
        store.record(ci_run(name, id=str(day)), [result(f"t{n}", name, "PC"[n % 2]) for n in range(day, day + 200)])
        print(day, flush=True)
"""


@pytest.fixture
def start_writer(pytestconfig):
    def start(*arguments):
        environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
        command = [sys.executable, "-c", WRITER, *map(str, arguments)]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    return start


def whole_runs():
    """The runs that the writers left, each checked to be complete."""
    found = {}
    with Store(STORE) as store, store.snapshot():
        for timeline in store.timelines(None, store.run_keys()):
            for key, mark in zip(timeline.runs, timeline.marks, strict=True):
                assert mark.status.failed == bool(int(timeline.test[1:]) % 2)
                found.setdefault((timeline.configuration, int(store.run(key).id)), []).append(timeline.test)
    assert {len(tests) for tests in found.values()} == {200}
    return set(found)


def test_writers_share_a_store_from_its_creation_on(start_writer):
    for writer in [start_writer(name, 1, 16) for name in "aabc"]:
        writer.communicate()
        assert writer.returncode == 0
    assert whole_runs() == {(name, day) for name in "abc" for day in range(1, 16)}


def test_a_kill_loses_nothing_that_was_recorded(start_writer):
    chance, promised = random.Random(2), set()
    for turn in range(5):
        writer = start_writer("box", 1000 * turn + 1, 1000 * turn + 999)
        days = [writer.stdout.readline()]
        time.sleep(chance.random() / 30)
        writer.kill()
        with writer:
            promised |= {("box", int(day)) for day in days + writer.stdout.readlines()}
        assert whole_runs() >= promised


def test_modules_go_once_no_latest_result_needs_them(tmp_path):
    chance, path = random.Random(1), tmp_path / "modules.db"
    rare = result("a.test", "rare", "W", offloads=b"still needed")
    with Store(path) as store:
        store.record(ci_run("rare"), [rare])
        for day in range(2, 62):
            last = result("a.test", "daily", "W", offloads=chance.randbytes(1 << 19))
            store.record(ci_run("daily", day), [last])
        assert [cell.result for cell in latest_cells(store)["a.test"]] == [last, rare]
    assert path.stat().st_size < 8 << 20
