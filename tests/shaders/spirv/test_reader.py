import struct

import pytest

from shadertrial.shaders.spirv import MalformedModuleError, implied_capabilities, read_module
from shadertrial.toolchain import spirv_tools

TEXT = """
OpCapability Shader OpCapability Int64 OpExtension "SPV_KHR_non_semantic_info"
%1 = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %2 "größe" %3 OpExecutionMode %2 LocalSize 4 2 1
%4 = OpString "a.hlsl" OpName %3 "Out" OpMemberName %10 0 "values"
OpDecorate %3 Binding 7 OpDecorate %9 ArrayStride 4 OpMemberDecorate %10 0 Offset 16
%5 = OpTypeVoid %6 = OpTypeFunction %5 %7 = OpTypeFloat 32 %8 = OpTypeInt 64 1
%12 = OpConstant %8 -4294967298 %13 = OpConstant %7 2.5 %14 = OpConstant %8 3
%9 = OpTypeArray %7 %14 %10 = OpTypeStruct %9 %11 = OpTypePointer StorageBuffer %10
%3 = OpVariable %11 StorageBuffer
%2 = OpFunction %5 None %6 %20 = OpLabel
OpLine %4 12 0 %21 = OpExtInst %7 %1 FAbs %13
%22 = OpLoad %10 %3 Volatile|Aligned 4
OpSelectionMerge %23 None OpSwitch %12 %23 4294967297 %23
%23 = OpLabel OpReturn OpFunctionEnd
"""


@pytest.fixture(scope="module")
def data(toolchain):
    return spirv_tools.load().assemble(TEXT, "vulkan1.3")


@pytest.mark.parametrize("order", "<>")
def test_declarations(data, order):
    count = len(data) // 4
    module = read_module(struct.pack(f"{order}{count}I", *struct.unpack(f"<{count}I", data)))
    (entry,) = module.entry_points
    assert (entry.model, entry.name, entry.interface) == ("GLCompute", "größe", (3,))
    assert entry.modes == (("LocalSize", 4, 2, 1),)
    assert (module.version, module.capabilities) == ((1, 6), ("Shader", "Int64"))
    assert module.extensions == ("SPV_KHR_non_semantic_info",)
    assert (module.names[3], module.decorations(3)) == ("Out", {"Binding": (7,)})
    (member,) = module.type_of(3).inner.members
    assert (member.name, member.decorations, str(member.type)) == ("values", {"Offset": (16,)}, "f32[3]")


def test_operands_and_rendering(data):
    module = read_module(data)
    (switch,) = module.all("OpSwitch")
    assert (switch.operands, switch.ids) == ((12, 23, 4294967297, 23), (12, 23, 23))
    assert [module.render(each) for each in (module.definitions[21], module.definitions[22], switch)] == [
        "%21 = FAbs f32 2.5",
        "%22 = OpLoad struct %Out Volatile|Aligned 4",
        "OpSwitch -4294967298 %23 4294967297 %23",
    ]


def test_a_line_lasts_to_the_end_of_its_block(data):
    module = read_module(data)
    lines = [module.lines.get(module.definitions[id].index) for id in (20, 21, 22, 23)]
    assert [line and (line.file, line.line) for line in lines] == [None, ("a.hlsl", 12), ("a.hlsl", 12), None]


@pytest.mark.parametrize("flag", ["-Zi", "-fspv-debug=vulkan-with-source"])
def test_both_kinds_of_debug_line(compile_hlsl, flag):
    module = read_module(compile_hlsl("RWBuffer<int> B;\n[numthreads(1,1,1)] void main() {\nB[0] = B[1] * 7;\n}", flag))
    line = module.lines[module.all("OpIMul")[0].index]
    assert (line.file.endswith("source.hlsl"), line.line) == (True, 3)


def test_an_opcode_newer_than_the_grammar_is_kept(data):
    assert read_module(data + struct.pack("<2I", 2 << 16 | 0xFFF0, 9)).instructions[-1].op == "Op#65520"


def test_implied_capabilities():
    assert implied_capabilities("Geometry") == {"Geometry", "Shader", "Matrix"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"DXBC" + data, "DXIL"),
        (lambda data: data[:-1], "whole number of words"),
        (lambda data: data + bytes(4), "OpNop at word .* is too short"),
        (lambda data: data + struct.pack("<I", 3 << 16 | 62), "OpStore at word .* runs past the end"),
        (lambda data: data + struct.pack("<2I", 2 << 16 | 62, 3), "too few operands"),
        (lambda data: data + struct.pack("<2I", 2 << 16 | 253, 3), "too many operands"),
        (lambda data: data + struct.pack("<2I", 2 << 16 | 249, 19), "uses %19, which is never defined"),
        (lambda data: data + struct.pack("<2I", 2 << 16 | 248, 20), "defines %20 again"),
        (lambda data: data + struct.pack("<I", 2 << 16 | 10) + b"abcd", "string without an end"),
        (lambda data: data + struct.pack("<3I", 3 << 16 | 1, 13, 19), "uses %13 as a type"),
        (lambda data: data + struct.pack("<3I", 3 << 16 | 1, 0, 19), "has the result type %0"),
    ],
)
def test_malformed_modules(data, damage, message):
    with pytest.raises(MalformedModuleError, match=message):
        read_module(damage(data))
