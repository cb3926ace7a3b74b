"""Compute pipelines over buffers."""

import random

import pytest

from shadertrial.devices.protocol import DeviceError, Layers
from shadertrial.errors import UnsupportedError
from shadertrial.toolchain import spirv_tools
from tests.devices.vulkan import staged
from tests.devices.vulkan.pipelines import COMPUTE, DOUBLED, DOUBLING, OUT, bound, buffers, sets, values


@pytest.fixture(params=["direct_spec", "staged_spec"])
def spec(request):
    return request.getfixturevalue(request.param)


def test_every_kind_over_sets_with_an_empty_one_between(execute):
    source = """
        [[vk::binding(0, 0)]] Buffer<int2> Typed; [[vk::binding(1, 0)]] StructuredBuffer<int2> Structured;
        [[vk::binding(2, 0)]] ByteAddressBuffer Raw; [[vk::binding(7, 0)]] cbuffer Constants { int4 Factor; };
        [[vk::binding(0, 2)]] RWBuffer<int> A; [[vk::binding(1, 2)]] RWStructuredBuffer<int> B;
        [[vk::binding(2, 2)]] RWByteAddressBuffer C;
        [numthreads(1,1,1)] void main(uint3 id : SV_GroupID) {
            A[id.y] = Typed[id.y].y * Factor.x;
            B[id.y] = Structured[id.y].x * Factor.y;
            C.Store(id.y * 4, Raw.Load(id.y * 4) * Factor.z);
        }"""
    text = COMPUTE + "DispatchParameters: {DispatchGroupCount: [1, 2, 1]}\n"
    text += buffers(
        "Pairs, Format: Int32, Channels: 2, Data: [1, 2, 3, 4]",
        "Factors, Format: Int32, Data: [10, 100, 1000, 0]",
        *(f"{name}, Format: Int32, FillSize: 12, FillValue: -1" for name in "ABC"),
    )
    inputs = [bound("Pairs", kind, n) for n, kind in enumerate(("Buffer", "StructuredBuffer", "ByteAddressBuffer"))]
    outputs = [bound("A", "RWBuffer", 0), bound("B", "RWStructuredBuffer", 1), bound("C", "RWByteAddressBuffer", 2)]
    result = execute(text + sets([*inputs, bound("Factors", "ConstantBuffer", 7)], [], outputs), source)
    assert [values(result[name]) for name in "ABC"] == [[20, 40, -1], [100, 300, -1], [1000, 2000, -1]]
    assert values(result["Pairs"]) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("format", "type", "data", "expected"),
    [
        ("Int16", "int", "-3, 4", [-3, 4]),
        ("UInt16", "uint", "65535, 4", [65535, 4]),
        ("Hex8", "uint", "0xff, 0x2", [255, 2]),
        ("Hex32", "uint", "0x10, 0x2", [16, 2]),
        ("Float16", "float", "0x3e00, 0xc000", [1.5, -2]),
        ("Float32", "float", "0.25, 8", [0.25, 8]),
    ],
)
def test_typed_buffer_converts_its_format(execute, format, type, data, expected):
    source = f"""
        RWStructuredBuffer<float2> Out; Buffer<{type}2> In;
        [numthreads(1,1,1)] void main() {{ Out[0] = In[0]; }}"""
    text = COMPUTE + buffers(f"In, Format: {format}, Channels: 2, Data: [{data}]", "Out, Format: Float32, FillSize: 8")
    assert values(execute(text + sets([OUT, bound("In", "Buffer", 1)]), source)["Out"], "f") == expected


def test_counter_starts_at_zero_in_every_run(execute):
    source = """
        [[vk::binding(0), vk::counter_binding(3)]] RWStructuredBuffer<int> Out;
        [numthreads(3,1,1)] void main() { Out[Out.IncrementCounter()] = 7; }"""
    text = COMPUTE + buffers("Out, Format: Int32, FillSize: 16")
    text += sets([bound("Out", "RWStructuredBuffer", 0, "HasCounter: true", counter=3)])
    for _ in range(2):
        out = execute(text, source)["Out"]
        assert (values(out), out.counters) == ([7, 7, 7, 0], (3,))


# The default DXC has no arrays of RW structured buffers. This is `Out[1][0] = Out[1].IncrementCounter() + 9`,
# in the shape that a current one gives both an array and ResourceDescriptorHeap.
COUNTED_ARRAY = """
    OpCapability Shader
    OpCapability RuntimeDescriptorArray
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %data %counters
    OpExecutionMode %main LocalSize 1 1 1
    OpName %counters "counter.var.Out"
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
    OpDecorate %counters DescriptorSet 0
    OpDecorate %counters Binding 1
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %int = OpTypeInt 32 1
    %zero = OpConstant %int 0
    %one = OpConstant %int 1
    %nine = OpConstant %int 9
    %block = OpTypeStruct %int
    %array = OpTypeRuntimeArray %block
    %array_pointer = OpTypePointer StorageBuffer %array
    %int_pointer = OpTypePointer StorageBuffer %int
    %data = OpVariable %array_pointer StorageBuffer
    %counters = OpVariable %array_pointer StorageBuffer
    %main = OpFunction %void None %function
    %start = OpLabel
    %counter = OpAccessChain %int_pointer %counters %one %zero
    %old = OpAtomicIAdd %int %counter %one %zero %one
    %sum = OpIAdd %int %old %nine
    %element = OpAccessChain %int_pointer %data %one %zero
    OpStore %element %sum
    OpReturn
    OpFunctionEnd
"""


@pytest.fixture
def counted_array(toolchain):
    return spirv_tools.load().assemble(COUNTED_ARRAY, "vulkan1.3")


def test_each_element_of_an_array_has_its_own_data_and_counter(execute, counted_array):
    text = COMPUTE + buffers("Out, Format: Int32, ArraySize: 3, Data: [[1], [2], [3]]")
    text += sets([bound("Out", "RWStructuredBuffer", 0, "HasCounter: true", counter=1)])
    out = execute(text, counted_array)["Out"]
    assert (values(out), out.counters) == ([1, 9, 3], (0, 1, 0))


def test_dynamic_resource_has_its_counter_at_its_heap_index(execute, counted_array):
    text = COMPUTE + buffers("Out, Format: Int32, Data: [2]")
    out = execute(text + sets(["{Name: Out, Kind: RWStructuredBuffer, HeapIndex: 1, HasCounter: true}"]), counted_array)
    assert (values(out["Out"]), out["Out"].counters) == ([9], (1,))


def test_push_and_specialization_constants(execute):
    source = """
        struct Block { int a; int gap; float b; };
        [[vk::push_constant]] Block Pushed;
        [[vk::constant_id(4)]] const bool Flag = false;
        [[vk::constant_id(1)]] const int Number = 1;
        [[vk::constant_id(2)]] const int Untouched = 6;
        RWStructuredBuffer<int> Out;
        [numthreads(1,1,1)] void main() {
            Out[0] = Pushed.a; Out[1] = Pushed.gap; Out[2] = Pushed.b;
            Out[3] = Flag; Out[4] = Number; Out[5] = Untouched;
        }"""
    text = """
Shaders:
  - Stage: Compute
    Entry: main
    SpecializationConstants: [{ConstantID: 4, Type: Bool, Value: 1}, {ConstantID: 1, Type: Int32, Value: -5}]
PushConstants:
  - Stage: Compute
    Values: [{Format: Int32, Offset: 0, Data: [3]}, {Format: Float32, Offset: 8, Data: [4.0]}]
"""
    result = execute(text + buffers("Out, Format: Int32, FillSize: 24") + sets([OUT]), source)
    assert values(result["Out"]) == [3, 0, 4, 1, -5, 6]


def test_pipeline_without_resources(execute):
    assert execute(COMPUTE + "Buffers: []\nDescriptorSets: []", "[numthreads(1,1,1)] void main() {}") == {}


def test_buffers_of_any_size_keep_apart_and_leave_nothing_behind(execute, call):
    source = """
        RWStructuredBuffer<int> A, B, C;
        void mark(RWStructuredBuffer<int> buffer) {
            uint length, stride;
            buffer.GetDimensions(length, stride);
            buffer[length - 1] += length;
        }
        [numthreads(1,1,1)] void main() { mark(A); mark(B); mark(C); }"""
    chance = random.Random(1)
    for _ in range(12):
        lengths = dict(zip("ABC", chance.choices([1, 3, 65, 131071, 262144, 262145], k=3), strict=True))
        text = buffers(
            *(f"{name}, Format: Int32, FillSize: {4 * n}, FillValue: {ord(name)}" for name, n in lengths.items())
        )
        result = execute(
            COMPUTE + text + sets([bound(name, "RWStructuredBuffer", n) for n, name in enumerate("ABC")]), source
        )
        for name, length in lengths.items():
            assert values(result[name]) == [ord(name)] * (length - 1) + [ord(name) + length]
    execute(DOUBLED, DOUBLING)
    assert call(staged.leftovers) == 0


def test_reads_past_the_end_never_see_an_earlier_run(attempt):
    attempt(
        COMPUTE + buffers("Out, Format: Int32, FillSize: 4096, FillValue: 77") + sets([OUT]), DOUBLING, layers=Layers()
    )
    source = """
        RWStructuredBuffer<int> Out;
        [numthreads(1,1,1)] void main() { for (int i = 1; i < 512; ++i) Out[0] |= Out[i]; }"""
    execution = attempt(COMPUTE + buffers("Out, Format: Int32, Data: [0]") + sets([OUT]), source, layers=Layers())
    assert values(execution.buffers[0]) == [0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOUBLED.replace("VulkanBinding: {Binding: 0}, ", ""), "No VulkanBinding provided for 'Out'"),
        (DOUBLED.replace("Kind:", "HasCounter: true, Kind:"), "No CounterBinding provided for resource 'Out'"),
        (DOUBLED.replace(OUT, f"{OUT}, {OUT}"), "two resources or counters at VulkanBinding 0"),
        (DOUBLED.replace("Entry: main", "Entry: other"), "no entry point 'other'"),
        (DOUBLED + "DispatchParameters: {DispatchGroupCount: [1, 4000000000, 1]}", "maxComputeWorkGroupCount"),
        (COMPUTE + buffers("Out, Format: Int32, Data: [1]") + sets([OUT], *[[]] * 40), "maxBoundDescriptorSets"),
        (DOUBLED + "PushConstants: [{Stage: Compute, Values: [{Format: Int32, Offset: 8192, Data: [1]}]}]", "maxPush"),
        (DOUBLED.replace("RWStructuredBuffer", "RWBuffer").replace("Int32", "Depth32"), "does not support Depth32"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_refusal_names_its_cause_and_leaves_the_device_usable(execute, text, message):
    with pytest.raises(DeviceError, match=message):
        execute(text, DOUBLING)
    assert values(execute(DOUBLED, DOUBLING)["Out"]) == [42]


def test_absurd_binding_number_is_refused(execute):
    with pytest.raises(UnsupportedError, match="VulkanBinding 4000000000 is over the limit"):
        execute(DOUBLED.replace("{Binding: 0}", "{Binding: 4000000000}"), DOUBLING)
