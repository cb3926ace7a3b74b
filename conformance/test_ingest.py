"""The corpus's logs give its measured statuses, and its reports give what their authors found."""

import csv
import struct

import pytest

from shadertrial.api import Hints, ingest
from shadertrial.records import Kind, Status, Step
from shadertrial.results.store import Store
from shadertrial.toolchain.settings import Settings
from tests.stores import latest_cells

RUNS = [
    f"{compiler}-{driver}" for compiler in ("dxc", "clang") for driver in ("lavapipe22", "lavapipe26", "swiftshader")
]
FILES = [f"{run}.log.gz" for run in (*RUNS, "dxc-nvidia-h200")] + ["dxc-lavapipe22.json.gz", "dxc-lavapipe22.xml.gz"]


def cells_of(source, folder, **hints):
    options = {"hints": Hints(**hints), "store": folder / "results.db", "settings": Settings()}
    done = ingest([source], **options)
    assert not done.errors and done.changed and not ingest([source], **options).changed
    with Store(done.store) as store:
        return [cell for cells in latest_cells(store).values() for cell in cells]


@pytest.mark.parametrize("file", FILES)
def test_statuses_and_failing_steps(corpus, tmp_path, file):
    results = {cell.result.test: cell.result for cell in cells_of(corpus / "logs" / file, tmp_path, configuration="ci")}
    with (corpus / "expected" / f"{file.partition('.')[0]}.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        result = results[row["test"]]
        alike = ".xml" in file and row["status"] in ("PASS", "XFAIL")
        assert result.status == (Status.PASS_OR_XFAIL if alike else row["status"]), row
        # Only lit's JSON has the output of an expected failure.
        if row["status"] == "FAIL" or (row["status"] == "XFAIL" and ".json" in file):
            assert result.outcome.step == row["failing_step"], row


def explained(corpus, folder, report):
    [cell] = [cell for cell in cells_of(corpus / "reports" / f"{report}.txt", folder) if cell.result.outcome]
    return cell.run.configuration.name, cell.result.outcome


def test_a_crash_in_a_driver(corpus, tmp_path):
    name, outcome = explained(corpus, tmp_path, "dot32-driver-crash")
    assert (name, outcome.kind, outcome.module) == (
        "Windows Vulkan QC Clang",
        Kind.CRASH,
        "qcgpuarm64xcompilercore.dll",
    )


@pytest.mark.parametrize(
    ("report", "workflow", "actual"),
    [
        ("arrays16-zeros", "Windows Vulkan QC DXC", bytes(28)),
        ("counters-shifted", "Windows Vulkan QC DXC", struct.pack("<4I", 12, 16, 0, 0)),
        (
            "reversebits16-xpass",
            "Windows Vulkan QC Clang",
            struct.pack("<12h", 0, 0, 0, 0, 0, -1, 0, -1, 0, -1, 0, 128),
        ),
    ],
    ids=["arrays16", "counters", "reversebits16"],
)
def test_wrong_values(corpus, tmp_path, report, workflow, actual):
    name, outcome = explained(corpus, tmp_path, report)
    assert (name, outcome.kind, outcome.mismatches[0].actual) == (workflow, Kind.WRONG_VALUE, actual)


def test_a_failed_compile_and_its_consequence(corpus, tmp_path):
    _, outcome = explained(corpus, tmp_path, "isoline-arm64-validator")
    assert (outcome.step, outcome.kind, outcome.consequences) == (Step.COMPILE, Kind.INVALID_MODULE, (Step.CHECK,))
