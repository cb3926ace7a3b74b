"""`compare` and `run --changed-from`, over real builds."""

import json
from pathlib import Path

import pytest

from shadertrial.api import compare, compare_folders, run, save_outputs
from shadertrial.builds.folder import MANIFEST
from shadertrial.errors import InputError
from tests.programs import command
from tests.wrapped import write_build, write_test

# Each of its faults is set off by a word in the shader.
FAULTS = """
if "debug" in text:
    arguments += ["-Zi", "-Qembed_debug"]
if arguments.count("-Fo") > 1:
    sys.exit("error: two outputs")
if "refuse" in text:
    sys.exit("source.hlsl:1:1: error: no such thing")
if "barrier" in text and "-Vd" not in arguments:
    sys.exit("fatal error: generated SPIR-V is invalid: ControlBarrier: Memory Semantics can have at most one bit")
if "subtract" in text:
    text = text.replace("] + In", "] - In")
"""
INVALID = "Out[0] = countbits(uint64_t(In[0]));"
"""The default DXC counts the bits of a 64-bit integer, which Vulkan does not allow."""


@pytest.fixture
def faulty(dxc):
    for word in ("same", "debug", "refuse", "barrier", "subtract"):
        write_test(f"suite/{word}.test", f"uint {word} = In[0] + In[1];\nOut[0] = {word};")
    return write_build("faulty", dxc, FAULTS)


def categories(report):
    return {each.test.removesuffix(".test"): each.category for each in report.comparisons}


def test_each_shader_is_sorted_and_a_false_rejection_convicts_the_validator(dxc, faulty, toolchain, capsys):
    flags = "--compiler", f"good={dxc.path}", "--compiler", f"bad={faulty}", "--json", "out.json"
    status, output = command(capsys, "compare", "suite", *flags)
    lines = {line["test"]: line for line in map(json.loads, Path("out.json").read_text().splitlines())}
    assert status == 1
    assert {test: line["category"] for test, line in lines.items()} == {
        "same.test": "identical",
        "debug.test": "debug-only",
        "subtract.test": "different",
        "refuse.test": "accepted-by-one",
        "barrier.test": "accepted-by-one",
    }
    changed = [line.split()[2] for line in lines["subtract.test"]["diff"] if line[0] in "+-"]
    assert changed == ["OpIAdd", "OpISub"]
    assert "broken_validator" not in lines["refuse.test"]["refusals"][0]
    assert "The validator of bad is broken: it rejects 1 valid module." in output
    assert "with -Vd, its module is the same as the other build's" in output


def test_dxil_is_compared_by_its_disassembly(dxc, faulty):
    report = compare(["suite/debug.test", "suite/subtract.test"], [dxc.path, faulty], target="dxil")
    assert categories(report) == {"debug": "debug-only", "subtract": "different"}
    assert [line.split()[3] for line in report.comparisons[1].diff if line[0] in "+-"] == ["add", "sub"]


def test_a_validator_that_is_right_is_not_blamed(dxc, toolchain):
    lax = write_build("lax", dxc, "arguments.append('-Vd')")
    (comparison,) = compare([write_test("invalid.test", INVALID)], [dxc.path, lax]).comparisons
    (refusal,) = comparison.refusals
    assert not refusal.broken_validator
    assert "rejects it too" in refusal.evidence[-1]


def test_a_test_that_only_lists_its_module_before_legalization_is_examined_too(dxc, faulty, toolchain):
    Path("listing.hlsl").write_text(
        "// RUN: %dxc -T cs_6_0 -fcgl -spirv %s | FileCheck %s\n// CHECK: OpStore\nRWStructuredBuffer<uint> barrier;\n"
        "void put(RWStructuredBuffer<uint> b) { b[0] = 1; }\n[numthreads(1, 1, 1)] void main() { put(barrier); }\n"
    )
    (comparison,) = compare(["listing.hlsl"], [dxc.path, faulty]).comparisons
    assert [each.broken_validator for each in comparison.refusals] == [True]


def test_saved_folders_compare_as_the_builds_do(dxc, faulty, toolchain):
    save_outputs(["suite"], Path("x64"), dxc.path)
    save_outputs(["suite"], Path("arm64"), faulty)
    report = compare_folders(Path("x64"), Path("arm64"))
    assert list(categories(report).values()) == [
        "accepted-by-one",
        "debug-only",
        "accepted-by-one",
        "identical",
        "different",
    ]
    assert [(one.build, one.broken_validator) for one in report.comparisons[0].refusals] == [("arm64", True)]

    manifest = Path("x64", MANIFEST)
    manifest.write_text(manifest.read_text().replace('"same.test.0.spv"', '"../secret"'))
    with pytest.raises(InputError, match="outside the folder"):
        compare_folders(Path("x64"), Path("arm64"))


def test_any_two_folders_of_modules_can_be_compared(compile_hlsl):
    source = "RWBuffer<uint> b; [numthreads(1, 1, 1)] void main() { b[0] = 1; }"
    module = compile_hlsl(source)
    other = {"a.spv": compile_hlsl(source, "-fspv-debug=vulkan-with-source"), "cut.spv": module[:-6], "new.o": module}
    for folder, files in (("one", {"a.spv": module, "cut.spv": module, "notes.txt": b"hi"}), ("two", other)):
        Path(folder).mkdir()
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
    expected = {"a.spv": "debug-only", "cut.spv": "different", "new.o": "accepted-by-one"}
    assert categories(compare_folders(Path("one"), Path("two"))) == expected


def test_run_leaves_out_what_has_not_changed(dxc, faulty):
    Path("suite/names.hlsl").write_text(
        "// RUN: %dxc -T cs_6_0 %s | FileCheck %s\n// CHECK: define\n[numthreads(1, 1, 1)] void main() { int debug; }\n"
    )
    report = run(["suite"], compilers=[faulty], devices=["reference"], changed_from=dxc.path, record=False)
    assert [result.test for result in report.results] == ["barrier.test", "names.hlsl", "refuse.test", "subtract.test"]
    assert report.unchanged == 2


def test_run_says_so_when_nothing_has_changed(dxc, faulty, capsys):
    flags = "--compiler", dxc.path, "--changed-from", dxc.path, "--device", "reference"
    status, output = command(capsys, "run", "suite", *flags)
    assert (status, "5 left out as unchanged" in output) == (0, True)
