"""The search for repairs, with the real compiler and the reference device."""

import itertools

import pytest

from shadertrial.compilers.find import find_compiler
from shadertrial.records import ModuleFormat
from shadertrial.repairs.model import Mistake, edited
from shadertrial.repairs.search import find_repair
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.route import Route
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from tests.wrapped import write_build

SPIRV, DXIL = ModuleFormat.SPIRV, ModuleFormat.DXIL
TEST = """\
#--- source.hlsl
{declarations}
RWStructuredBuffer<{out}> Out : register(u1);
[numthreads({threads}, 1, 1)]
void main(uint i : SV_DispatchThreadID) {{
  {body}
}}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - Name: In
    {given}
  - {{Name: Out, Format: {format}, Stride: {stride}, FillSize: {fill}}}
  - Name: Expected
    Format: {format}
    Data: [ {expected} ]
{results}
DescriptorSets:
  - Resources:
    - {{Name: In, Kind: {kind}, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 1}}}}
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0{flags} -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o{checks}
"""
SOUND = {
    "declarations": "StructuredBuffer<float> In : register(t0);",
    "kind": "StructuredBuffer",
    "given": "Format: Float32\n    Data: [ 1, 2, 3, 4 ]",
    "body": "Out[i] = In[i] * 2;",
    "threads": 4,
    "out": "float",
    "format": "Float32",
    "stride": 4,
    "fill": 16,
    "expected": "2, 4, 6, 8",
    "results": "Results: [{Result: R, Rule: BufferExact, Actual: Out, Expected: Expected}]",
    "flags": "",
    "checks": "",
}


def text(*changes, **fields):
    made = TEST.format_map(SOUND | fields)
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in made
        made = made.replace(old, new, 1)
    return made


def floats(values, stride=None):
    return f"Format: Float32\n    Data: [ {values} ]" + (f"\n    Stride: {stride}" if stride else "")


def constants(members, body, values, expected, **fields):
    count = expected.count(",") + 1
    declared = {"declarations": f"cbuffer In : register(b0) {{ {members} }};", "kind": "ConstantBuffer"}
    return text(**declared, body=body, given=floats(values), expected=expected, threads=count, fill=4 * count, **fields)


def vectors(values, stride, **fields):
    declared = "StructuredBuffer<float3> In : register(t0);"
    sums = {"body": "Out[i] = dot(In[i], 1);", "threads": 2, "fill": 8, "expected": "6, 15"}
    return text(declarations=declared, given=floats(values, stride), **sums, **fields)


def checked(*lines, **fields):
    return text(results="", checks=" | FileCheck %s\n" + "\n".join(f"# {each}" for each in lines), **fields)


SIXTEEN = ", ".join(map(str, range(1, 17)))
DX_LAYOUT = " -fvk-use-dx-layout"
MIRROR = {
    "declarations": f"{SOUND['declarations']}\ngroupshared float Tile[4];",
    "body": "Tile[i] = In[i];\n  GroupMemoryBarrierWithGroupSync();\n  Out[i] = Tile[3 - i];",
    "expected": "4, 3, 2, 1",
}
MATRIX = "float4x4 M;", "Out[i] = M[0][i];", SIXTEEN
HALVES = {
    "declarations": "StructuredBuffer<half> In : register(t0);",
    "given": "Format: Float16\n    Data: [ 0x3c00, 0x4000, 0x4200, 0x4400 ]",
}
# The test, the format on which it fails, its mistake, and text that the repaired test has.
MISTAKES = {
    "packed for Direct3D": (vectors("1, 2, 3, 4, 5, 6", 12), SPIRV, Mistake.LAYOUT, DX_LAYOUT),
    "packed for Vulkan": (vectors("1, 2, 3, 0, 4, 5, 6, 0", 16), DXIL, Mistake.LAYOUT, "[ 1, 2, 3, 4, 5, 6 ]"),
    "padded despite the flag": (
        vectors("1, 2, 3, 0, 4, 5, 6, 0", 16, flags=DX_LAYOUT), SPIRV, Mistake.LAYOUT, "Stride: 12",
    ),
    "a constant array as in C": (
        constants("float W[2];", "Out[i] = W[i];", "1, 2, 0, 0, 0, 0, 0, 0", "1, 2"),
        SPIRV, Mistake.LAYOUT, "[ 1, 0, 0, 0, 2, 0, 0, 0 ]",
    ),
    "a vector across a row": (
        constants("float2 A; float3 B;", "Out[i] = B[i];", "0, 0, 1, 2, 3", "1, 2, 3"),
        DXIL, Mistake.LAYOUT, "[ 0, 0, 0, 0, 1, 2, 3, 0 ]",
    ),
    "rows": (constants(*MATRIX, "1, 2, 3, 4"), SPIRV, Mistake.MATRIX_ORDER, "row_major float4x4"),
    "columns": (constants(*MATRIX, "1, 5, 9, 13", flags=" -Zpr"), DXIL, Mistake.MATRIX_ORDER, "column_major"),
    "rows in a structured buffer": (
        text(
            declarations="StructuredBuffer<float2x2> In : register(t0);",
            given=floats("1, 2, 3, 4", 16), body="Out[i] = In[0][i / 2][i % 2] * 2;",
        ),
        SPIRV, Mistake.MATRIX_ORDER, "",
    ),
    "swapped bindings": (
        text("Binding: 1}", "Binding: 9}", "Binding: 0}", "Binding: 1}", "Binding: 9}", "Binding: 0}"),
        SPIRV, Mistake.BINDINGS, "",
    ),
    "one binding for t0 and u0": (
        text("u1", "u0", "Register: 1", "Register: 0"), SPIRV, Mistake.BINDINGS, "[[vk::binding(1)]] RW",
    ),
    "a wrong register": (text("Register: 1", "Register: 2"), DXIL, Mistake.BINDINGS, "Register: 1"),
    "integers for floats": (text("Format: Float32", "Format: Int32"), SPIRV, Mistake.FORMAT, ""),
    "fractions as integers": (
        text("Format: Float32", "Format: Int32", "[ 1, 2,", "[ 1.0, 2,"), SPIRV, Mistake.FORMAT, "",
    ),
    "a typo beside an infinity": (
        text("[ 1, 2,", "[ inf, 2,", expected="inf, 4, 7, 8"), SPIRV, Mistake.EXPECTED_VALUE, "[ inf, 4, 6, 8 ]",
    ),
    "an output of floats": (text(out="int"), SPIRV, Mistake.FORMAT, "Name: Out, Format: Int32"),
    "too narrow a format": (text("Buffer<float> In", "Buffer<double> In"), SPIRV, Mistake.FORMAT, "Float64"),
    "elements for bytes": (text(fill=4), DXIL, Mistake.OUTPUT_SIZE, "FillSize: 16"),
    "too large an output": (text(fill=64), SPIRV, Mistake.OUTPUT_SIZE, "FillSize: 16"),
    "too small for its check": (
        checked("CHECK: Name: Out", "CHECK: Data: [ 2, 4, 6, 8 ]", "CHECK: Name: Expected", fill=8),
        SPIRV, Mistake.OUTPUT_SIZE, "FillSize: 16",
    ),
    "no groups given": (text(threads=1), SPIRV, Mistake.GROUP_COUNT, "DispatchGroupCount: [4, 1, 1]"),
    "too few groups": (
        text("Buffers:", "DispatchParameters: {DispatchGroupCount: [3, 1, 1]}\nBuffers:", threads=1),
        DXIL, Mistake.GROUP_COUNT, "[4, 1, 1]",
    ),
    "half": (text(**HALVES), SPIRV, Mistake.FLAG, "cs_6_2 -enable-16bit-types"),
    "float16_t": (text("<half>", "<float16_t>", **HALVES), SPIRV, Mistake.FLAG, "-enable-16bit-types"),
    "an old profile": (
        text("In[i] * 2", "In[i] * 2 + dot4add_u8packed(i, 0u, 0u)"), DXIL, Mistake.FLAG, "cs_6_4",
    ),
    "a C++ cast": (text("* 2", "* static_cast<float>(2)"), SPIRV, Mistake.NOT_HLSL, "(float)(2)"),
    "no barrier": (text("GroupMemoryBarrierWithGroupSync();", "", **MIRROR), DXIL, Mistake.BARRIER, "Sync();\n  Out"),
    "a typo": (text(expected="2, 4, 9, 8"), SPIRV, Mistake.EXPECTED_VALUE, "[ 2, 4, 6, 8 ]"),
    "a typo in a last digit": (text(expected="2, 4, 6.001, 8"), DXIL, Mistake.EXPECTED_VALUE, "[ 2, 4, 6, 8 ]"),
    "a value left out": (text(expected="2, 6, 8"), SPIRV, Mistake.EXPECTED_VALUE, "[ 2, 4, 6, 8 ]"),
    "a typo in a check": (
        checked("CHECK: Name: Out", "CHECK: Data: [ 2, 4, 5, 8 ]"),
        SPIRV, Mistake.EXPECTED_VALUE, "K: Data: [ 2, 4, 6",
    ),
    "a wrong format in a check": (
        checked("CHECK: Name: Out", "CHECK-NEXT: Format: Int32"),
        SPIRV, Mistake.EXPECTED_VALUE, "NEXT: Format: Float32",
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def session():
    with Session(Options(workers=1, cache=False)) as opened:
        yield opened


@pytest.fixture
def search(session, dxc, tmp_path):
    numbers = itertools.count()

    def run(source, format, compiler=dxc):
        path = tmp_path / f"{next(numbers)}.test"
        path.write_bytes(source.encode())
        found = find_repair(TestBuilds(Builder(session, [compiler]), TestFile.alone(path)), Route(compiler, format))
        assert path.read_bytes() == source.encode()
        return found

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_and_repaired(name, line_end, search):
    source, format, mistake, afterwards = MISTAKES[name]
    source = source.replace("\n", line_end)
    tried = search(source, format)
    assert tried and tried.is_corroborated
    repaired = edited(source, tried.repair.edits)
    assert tried.repair.mistake is mistake and afterwards.replace("\n", line_end) in repaired, tried.diff
    assert repaired.count("\n") == repaired.count(line_end)


@pytest.mark.parametrize(
    "source",
    [
        text(),
        text(body="Out[i] = sin(In[i]);", expected="0.8415, 0.9093, 0.1411, -0.7568"),
        text(body="Out[i] = WaveGetLaneCount();", expected="64, 64, 64, 64"),
        text(body="Out[i] = In[i + 1];"),
    ],
    ids=["sound", "inexact", "open choice", "undefined"],
)
def test_no_value_is_rewritten_that_a_device_may_get(source, search):
    assert search(source, SPIRV) is None


# Each fault is one that some repair would mend.
@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (text(), "* 2", "* 3"),
        (text(), "numthreads(4", "numthreads(2"),
        (text(), "register(u1)", "register(u5)"),
        (constants(*MATRIX, "1, 5, 9, 13"), "{ float4x4", "{ row_major float4x4"),
        (constants("float A; float B;", "Out[i] = B;", "1, 2, 0, 0, 9", "2"), "float B", "[[vk::offset(16)]] float B"),
    ],
    ids=["value", "group size", "binding", "matrix order", "offset"],
)
def test_a_repair_does_not_take_the_blame_from_a_compiler(source, old, new, search, dxc, tmp_path):
    faulty = write_build("faulty", dxc, f"text = text.replace({old!r}, {new!r}) if '-spirv' in sys.argv else text")
    assert search(source, SPIRV, find_compiler(str(faulty), tmp_path)) is None
