"""Files that the first release wrote. Every later one has to read them, so they are never regenerated."""

import shutil
from pathlib import Path

import pytest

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


def test_the_store_can_be_added_to(old_store):
    assert ingest([FILES / "results.jsonl"]).changed == 0
    record((ci_run(QC_CLANG, 4), [result("dot.test", QC_CLANG, "P")]))
    assert not matrix(["dot.test"])[0].faults
