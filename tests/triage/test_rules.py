"""Each row of the table, from a real run to its verdict."""

import os
import re
import sys

import pytest

from tests.triage.workshop import BODY_LINE, Workshop, ruling, says, source
from tests.wrapped import ROOT

SHIFT = "Out[i] = In[i] >> 1;", [-8, 6, -2], [-4, 3, -1]
EXP2 = "Out[i] = exp2(In[i]);", [1, 2], [2, 4]
HALF = {"type": "half", "flags": "-enable-16bit-types"}

TESTS = {
    "signedness": source(*SHIFT, fault="unsigned"),
    "beside": source(*SHIFT, fault="unsigned", stride=12),
    "refused": source(*SHIFT, fault="refuse"),
    "crash": source(*SHIFT, fault="crash"),
    "large": source("if (i < 3) Out[i] = In[i] >> 1;", *SHIFT[1:], fault="refuse", threads="1024, 1, 1"),
    "rough": source(*EXP2, type="float", fault="rough"),
    "wild": source(*EXP2, type="float", fault="wild"),
    "exact": source("Out[i] = In[i] * 3;", [1, 2], [3, 6], type="float", fault="nudged"),
    "nan": source(EXP2[0], ["nan", 1], ["nan", 2], type="float", fault="finite"),
    "denormal": source("Out[i] = In[i] * 3;", [1, 0x3C00], [3, 0x4200], fault="flush", **HALF),
    "fused": source("Out[0] = In[0] * In[0] - In[1];", [4097, 16785408], [0], type="float", fault="fuse"),
    "waves": source("Out[i] = WaveGetLaneCount() + In[0];", [0], [32]),
    "rows": source("Out[i] = QuadReadAcrossY(In[i]);", [1, 2, 3, 4], [3, 4, 1, 2], fault="rows", threads="2, 2, 1"),
    "capability": source("Out[i] = WaveActiveSum(In[i]);", [1, 2], [3, 3]),
    "requires": source("Out[i] = In[i];", [1], [1], type="int64_t"),
    "bounds": source("Out[i] = In[i + 1];", [1, 2], [2, 0], fault="junk"),
    "expectation": source("Out[i] = In[i] * 5;", [1, 2], [5, 11]),
    "binding": source(*SHIFT).replace("Binding: 1}", "Binding: 7}"),
    "syntax": source("Out[i] = ;", [1], [1]),
    "unimplemented": source(*SHIFT, flags="-Gis"),
}
TESTS["squares"] = TESTS["rows"].replace("cs_6_5", "cs_6_6")


@pytest.fixture(scope="module")
def workshop(tmp_path_factory, dxc, toolchain):
    if dxc.version != "1.8.2405":
        pytest.skip("these tests know the default DXC's faults")
    made = Workshop(tmp_path_factory.mktemp("triage"))
    made.write(TESTS)
    made.run("--compiler", dxc.path)
    return made


@pytest.fixture(scope="module")
def verdicts(workshop):
    return workshop.triage()


@pytest.mark.parametrize(
    ("name", "expected", "phrases"),
    [
        (
            "signedness",
            "driver, confirmed",
            ["done as OpShiftRightLogical", f"line {BODY_LINE}: `Out[i] = In[i] >> 1;`"],
        ),
        ("refused", "driver, confirmed", ["Failed to create"]),
        ("large", "driver, suspected", ["1024 invocations"]),
        ("rough", "test, confirmed", ["accuracy", "Exp2", "ULPT: "]),
        ("wild", "driver, confirmed", []),
        ("exact", "driver, confirmed", ["1 ULP"]),
        ("nan", "test, confirmed", ["NaN"]),
        ("denormal", "test, confirmed", ["denormals flushed"]),
        ("fused", "test, confirmed", ["fused"]),
        ("waves", "test, confirmed", ["waves of 8", "waves of 32"]),
        ("rows", "test, suspected", ["each row", "would give the same values"]),
        ("squares", "test, suspected", ["2 x 2"]),
        ("capability", "compiler, confirmed", ["Partitioned"]),
        ("requires", "test, confirmed", ["REQUIRES", "Int64"]),
        ("syntax", "unknown, suspected", ["every compiler"]),
        ("unimplemented", "compiler, confirmed", ["-Gis"]),
    ],
)
def test_verdict(verdicts, name, expected, phrases):
    assert ruling(verdicts[name]) == expected and says(verdicts[name], *phrases), verdicts[name]


@pytest.mark.parametrize("name", ["bounds", "binding"])
def test_a_second_compiler_confirms_that_the_source_is_at_fault(verdicts, name, clang):
    assert ruling(verdicts[name]) == "test, confirmed", verdicts[name]


def test_a_wrong_expectation_is_never_the_drivers_fault(verdicts):
    assert ruling(verdicts["expectation"]) == "test, confirmed"
    assert "\n+  - {Name: Expected, Format: Int32, Data: [5, 10]}\n" in verdicts["expectation"]["diff"]


def test_a_crash_outside_the_driver_is_not_confirmed(verdicts):
    assert verdicts["crash"]["confidence"] == "suspected"


def test_a_defect_that_cannot_explain_the_failure_is_beside_the_verdict(verdicts):
    assert ruling(verdicts["beside"]) == "driver, confirmed"
    [defect] = verdicts["beside"]["beside"]
    assert "`Stride: 12`" in defect and "Vulkan does not depend on it" in defect


def test_the_proposed_tolerance_passes(verdicts, tmp_path):
    ulps = verdicts["rough"]["next_step"].partition("ULPT: ")[2].rstrip("`")
    again = Workshop(tmp_path)
    again.write({"rough": TESTS["rough"].replace("BufferExact", f"BufferFloatULP, ULPT: {ulps}")})
    assert int(ulps) <= 14 and again.run().returncode == 0


def test_a_run_ends_with_the_cheap_verdicts(workshop):
    run = workshop.command("run", workshop.suite / "unimplemented.test", "--device", "faulty:", "--store", "one.db")
    assert "verdict: compiler, confirmed: unimplemented in DXC: -Gis" in run.stdout


def test_a_cause_reads_in_five_lines(workshop, verdicts):
    printed = workshop.command("triage").stdout
    paragraphs = re.sub(r"(?m)^ {12}[-+@ ].*\n", "", printed).split("\n\n")  # The diff of a repair comes on top.
    assert all(len([line for line in each.splitlines() if "beside " not in line]) <= 5 for each in paragraphs)
    assert any("2 tests: beside.test, signedness.test" in each for each in paragraphs)


def test_a_later_report_has_the_verdict(workshop, verdicts):
    assert "**driver, confirmed:**" in workshop.command("report", "signedness").stdout


def test_an_edited_test_is_not_taken_for_the_one_that_failed(tmp_path, dxc, toolchain):
    workshop = Workshop(tmp_path)
    workshop.write({"edited": TESTS["expectation"]})
    workshop.run()
    workshop.write({"edited": TESTS["expectation"].replace("[5, 11]", "[5, 10]")})
    verdict = workshop.triage()["edited"]
    assert ruling(verdict) == "unknown, suspected" and says(verdict, "changed since the run")


WRAPPER = """\
#!{python}
import struct, sys
from pathlib import Path
from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.compilers.find import default_dxc
sys.path.append({root!r})
from tests.local_host import LocalHost
from shadertrial.records import Invocation

if "-Fo" not in sys.argv:
    sys.exit(print("dxcompiler: 1.8.2405"))
invocation = Invocation(tuple(sys.argv[1:]), Path.cwd())
compile_shader(default_dxc(), invocation, LocalHost(), CompileCache(persistent=False), Path.cwd())
path = Path(sys.argv[sys.argv.index("-Fo") + 1])
shift, add, binding = struct.pack("<I", 5 << 16 | 195), struct.pack("<I", 5 << 16 | 128), struct.pack("<II", 33, 1)
old, new = {{
    "value": (shift, struct.pack("<I", 5 << 16 | 194)),
    "invalid": (add, struct.pack("<I", 5 << 16 | 129)),
    "interface": (binding, struct.pack("<II", 33, 5)),
}}[path.name.partition(".")[0]]
path.write_bytes(path.read_bytes().replace(old, new))
"""


@pytest.mark.skipif(os.name == "nt", reason="the wrapper is a script")
def test_a_compiler_that_corrupts_modules_is_found_out_after_it_is_gone(workshop, tmp_path):
    corrupted, wrapper = Workshop(tmp_path), tmp_path / "dxc"
    wrapper.write_text(WRAPPER.format(python=sys.executable, root=ROOT))
    wrapper.chmod(0o755)
    invalid = source("Out[i] = In[i] + 7;", [1, 2], [8, 9], fault="refuse")
    corrupted.write({"value": source(*SHIFT), "interface": source(*SHIFT), "invalid": invalid})
    corrupted.run("--compiler", wrapper)
    wrapper.unlink()
    found = corrupted.triage()
    assert {name: ruling(each) for name, each in found.items()} == dict.fromkeys(
        ("value", "interface", "invalid"), "compiler, confirmed"
    )
    assert says(found["value"], "passes with OpShiftRightLogical done as OpShiftRightArithmetic")

    corrupted.environment["SHADERTRIAL_CACHE_DIR"] = str(tmp_path / "another cache")
    assert {ruling(each) for each in corrupted.triage().values()} == {"compiler, confirmed"}


def test_the_paths_in_an_ingested_result_file_are_not_opened(tmp_path, workshop):
    other = Workshop(tmp_path)
    other.write({"signedness": TESTS["signedness"]})
    other.run("--json", "out.json", "--store", "first.db")
    other.command("ingest", "out.json")
    assert ruling(other.triage()["signedness"]) == "unknown, suspected"
    assert ruling(other.triage("--suite", other.suite)["signedness"]) == "driver, confirmed"
