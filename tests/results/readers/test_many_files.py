"""Reading on several cores gives what reading on one does."""

import gzip

import pytest

from shadertrial.api import Hints, ingest
from shadertrial.results import batches, relay
from shadertrial.results.store import Store
from shadertrial.toolchain.settings import Settings
from tests.results.readers.samples import CHECKOUTS, COMPILER_COMMIT, LOG, stamped
from tests.stores import latest_cells


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    (nights := tmp_path / "nights").mkdir()
    for night in range(9):
        log = LOG.replace("sum.test", f"sum{night % 2}.test") + f"\nTesting Time: {night}.00s\n"
        (nights / f"{night}.log").write_text(log * (1 + 20 * (night == 0)), encoding="utf-8")
    (nights / "4.log.gz").write_bytes(gzip.compress(LOG.encode())[:-20])
    (nights / "notes.txt").write_text("No results here.", encoding="utf-8")
    return [nights, nights / "notes.txt"]


def ingested(sources, store, workers):
    notes = []
    hints = Hints(configuration="desk")
    done = ingest(sources, hints=hints, store=store, workers=workers, settings=Settings(), tell=notes.append)
    with Store(store) as opened:
        order = [opened.run(key).id for keys in opened.run_keys().values() for key in keys]
        return done.runs, done.changed, [str(error) for error in done.errors], notes, order, latest_cells(opened)


def test_records_messages_and_order_do_not_depend_on_the_workers(sources, tmp_path, monkeypatch):
    relayed, record_in_turns = [], relay.record_in_turns
    monkeypatch.setattr(relay, "record_in_turns", lambda *given: relayed.append(record_in_turns(*given)))
    alone, together = (ingested(sources, tmp_path / f"{workers}.db", workers) for workers in (1, 3))
    assert relayed == [None] and together == alone
    _, _, (damaged, empty), _, order, _ = together
    assert len(order) >= 9 and "4.log.gz" in damaged and "no test results found" in empty


@pytest.mark.parametrize(
    ("aside", "is_divisible"),
    [
        ("", True),
        ("https://github.com/o/r/actions/runs/7\n", False),
        ("Complete job name: Windows-Lavapipe-AMD-Clang / test\n", False),
        ("PASS: other :: a.test (1 of 1)\n", False),
    ],
)
def test_one_large_file_is_read_in_parts_unless_they_depend_on_each_other(tmp_path, monkeypatch, aside, is_divisible):
    nights = [
        f"{aside * (night == 20)}-- Testing: 1 tests --\nPASS: OffloadTest-clang-vk :: {night}.test (1 of 1)\n"
        f"\nTesting Time: {night}.00s\n\nTotal Discovered Tests: 1\n  Passed: 1 (100.00%)\n{'#' * 100_000}\n"
        for night in range(60)
    ]
    (log := tmp_path / "all.log").write_text("".join(nights), encoding="utf-8")
    monkeypatch.setattr(batches, "BATCH_BYTES", 1_200_000)
    tallies, tally = [], relay.Future.result
    monkeypatch.setattr(relay.Future, "result", lambda future: tallies.append(tally(future)) or tallies[-1])
    alone, together = (ingested([log], tmp_path / f"{workers}.db", workers) for workers in (1, 3))
    assert together == alone and alone[1] >= 60
    assert len(tallies) > 4 and all(each.is_of_part for each in tallies) == is_divisible


@pytest.mark.parametrize("name", ["1_Windows-Lavapipe-AMD-Clang _ {}.txt", "saved-{}.log"])
def test_each_folder_of_job_logs_keeps_its_own_commits(read, tmp_path, name):
    commits = [digit * 40 for digit in "12"]
    for number, commit in enumerate(commits):
        (folder := tmp_path / "runs" / str(number)).mkdir(parents=True)
        logs = {"build": CHECKOUTS.replace(COMPILER_COMMIT, commit), "test": LOG}
        for job, log in logs.items():
            text = stamped(f"Complete job name: Windows-Lavapipe-AMD-Clang / {job}\n{log}")
            (folder / name.format(job)).write_text(text, encoding="utf-8")
    assert [each.run.compiler_commit for each in read(None, "runs").done.runs] == commits
