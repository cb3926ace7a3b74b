"""Compute and raster pipelines, their resources, and the life of a device."""

import ctypes

import pytest

from shadertrial.devices import specs
from shadertrial.devices.d3d12.com import Method, References
from shadertrial.devices.protocol import DeviceError, DeviceLostError, Layers, NoDeviceError
from shadertrial.pipeline.load import load_pipeline
from tests.devices.d3d12.pipelines import COMPUTE, DOUBLED, DOUBLING, LAYERS, ONE_BUFFER, bound, sets, values


def test_describes_itself_as_api_query_does(workers, spec):
    info = workers.open_ahead(spec, LAYERS).result()
    assert info.api == "DirectX"
    assert info.capabilities["HighestShaderModel"].startswith("6.")
    assert info.capabilities["WaveOps"] is True
    assert 4 <= info.capabilities["WaveLaneCountMin"] <= info.capabilities["WaveLaneCountMax"] <= 128


def test_a_pattern_that_matches_nothing_lists_the_adapters(workers, system):
    description = workers.open_ahead(system, LAYERS).result().description
    with pytest.raises(NoDeviceError, match=description):
        workers.device(specs.parse_device("d3d12:no such adapter"), LAYERS)


def test_every_kind_of_buffer_over_two_sets(execute):
    source = """
        Buffer<int2> Typed : register(t0); StructuredBuffer<int3> Structured : register(t1);
        ByteAddressBuffer Raw : register(t2); cbuffer Constants : register(b0) { int4 Factor; };
        RWBuffer<int> TypedOut : register(u0); RWStructuredBuffer<int> StructuredOut : register(u1);
        RWByteAddressBuffer RawOut : register(u2);
        [numthreads(1,1,1)] void main(uint3 id : SV_GroupID) {
            TypedOut[id.x] = Typed[id.x].y * Factor.x;
            StructuredOut[id.x] = Structured[id.x].z * Factor.y;
            RawOut.Store(id.x * 4, Raw.Load(id.x * 4) * Factor.z);
        }"""
    text = """
DispatchParameters: {DispatchGroupCount: [2, 1, 1]}
Buffers:
  - {Name: Typed, Format: Int32, Channels: 2, Data: [1, 2, 3, 4]}
  - {Name: Structured, Format: Int32, Stride: 12, Data: [1, 2, 3, 4, 5, 6]}
  - {Name: Raw, Format: Int32, Data: [7, 8]}
  - {Name: Constants, Format: Int32, Data: [10, 100, 1000, 0]}
  - {Name: A, Format: Int32, FillSize: 8}
  - {Name: B, Format: Int32, FillSize: 12, FillValue: -1}
  - {Name: C, Format: Int32, FillSize: 8}
"""
    inputs = [bound("Typed", "Buffer", 0), bound("Structured", "StructuredBuffer", 1)]
    inputs += [bound("Raw", "ByteAddressBuffer", 2), bound("Constants", "ConstantBuffer", 0)]
    outputs = [bound("A", "RWBuffer", 0), bound("B", "RWStructuredBuffer", 1), bound("C", "RWByteAddressBuffer", 2)]
    buffers = execute(COMPUTE + text + sets(inputs, outputs), source)
    assert [values(buffers[name])[0] for name in "ABC"] == [[20, 40], [300, 600, -1], [7000, 8000]]


def test_each_element_of_an_array_has_its_own_counter(execute):
    source = """
        RWStructuredBuffer<int> Out[2] : register(u0);
        [numthreads(1,1,1)] void main() {
            Out[0][Out[0].IncrementCounter()] = 5;
            Out[1][Out[1].IncrementCounter()] = 6;
            Out[1][Out[1].IncrementCounter()] = 7;
        }"""
    text = "Buffers: [{Name: Out, Format: Int32, ArraySize: 2, FillSize: 8}]\n"
    out = execute(COMPUTE + text + sets([bound("Out", "RWStructuredBuffer", 0, "HasCounter: true")]), source)["Out"]
    assert (values(out), out.counters) == ([[5, 0], [6, 7]], (1, 2))


def test_mips_slices_and_samplers(execute):
    source = """
        Texture2DArray<float> In : register(t0); RWTexture2DArray<float> Out : register(u0);
        SamplerState Blend : register(s0); SamplerState Wrap : register(s1);
        [numthreads(1,1,1)] void main() {
            Out[uint3(0, 0, 0)] = In.Load(int4(0, 0, 1, 1));
            Out[uint3(2, 1, 1)] = In.SampleLevel(Blend, float3(0.5, 0.25, 0), 0);
            Out[uint3(1, 0, 1)] = In.SampleLevel(Wrap, float3(1.25, 0.75, 1), 0);
        }"""
    text = """
Buffers:
  - Name: In
    Format: Float32
    Data: [1, 2, 3, 4, 5, 11, 12, 13, 14, 15]
    OutputProps: {Width: 2, Height: 2, Depth: 1, MipLevels: 2, ArraySlices: 2}
  - {Name: Out, Format: Float32, FillSize: 48, OutputProps: {Width: 3, Height: 2, Depth: 1, ArraySlices: 2}}
Samplers: [{Name: Blend}, {Name: Wrap, MinFilter: Nearest, MagFilter: Nearest, Address: Repeat}]
"""
    resources = [bound("Blend", "Sampler", 0), bound("In", "Texture2DArray", 0)]
    resources += [bound("Wrap", "Sampler", 1), bound("Out", "RWTexture2DArray", 0)]
    out = execute(COMPUTE + text + sets(resources), source)["Out"]
    assert values(out, "f") == [[15, 0, 0, 0, 0, 0, 0, 13, 0, 0, 0, 1.5]]


ROOT_SOURCE = """
    cbuffer First : register(b0) { int A; }; cbuffer Second : register(b1) { int B; };
    StructuredBuffer<int> Pair[2] : register(t0); StructuredBuffer<int> Last : register(t2);
    RWStructuredBuffer<int> Out : register(u0);
    [RootSignature("RootConstants(b0, num32BitConstants = 1), DescriptorTable(SRV(t0, numDescriptors = 2)), "
                   "RootConstants(b1, num32BitConstants = 1), DescriptorTable(SRV(t2)), UAV(u0)")]
    [numthreads(1,1,1)] void main() { Out[0] = A + B + Pair[1][0] + Last[0]; }"""
ROOT_PIPELINE = """
RuntimeSettings: {DirectX: {RootParameters: [%s]}}
Buffers:
  - {Name: A, Format: Int32, Data: [1]}
  - {Name: B, Format: Int32, Data: [20]}
  - {Name: Long, Format: Int32, Data: [1, 2]}
  - {Name: Pair, Format: Int32, ArraySize: 2, Data: [[0], [300]]}
  - {Name: Last, Format: Int32, Data: [4000]}
  - {Name: Out, Format: Int32, FillSize: 4}
""" + sets([bound("Pair", "StructuredBuffer", 0)], [bound("Last", "StructuredBuffer", 2)])
ROOT_PARAMETERS = (
    "{Kind: Constant, Name: A}, {Kind: DescriptorTable}, {Kind: Constant, Name: B}, {Kind: DescriptorTable}, "
    "{Kind: RootDescriptor, Resource: {Name: Out, Kind: RWStructuredBuffer}}"
)


def test_root_parameters_of_each_kind(execute):
    assert values(execute(COMPUTE + ROOT_PIPELINE % ROOT_PARAMETERS, ROOT_SOURCE)["Out"]) == [[4321]]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("", "needs RootParameters"),
        ("{Kind: Constant, Name: A}, " + ROOT_PARAMETERS, "1 is CONSTANTS, and the root signature has TABLE"),
        (ROOT_PARAMETERS.replace("Name: A", "Name: Pair"), "Root constant cannot refer to resource arrays"),
        (ROOT_PARAMETERS.replace("Name: Out", "Name: Pair"), "Root descriptor cannot refer to resource arrays"),
        (ROOT_PARAMETERS.replace("Name: A", "Name: Long"), "more than the 1 values"),
        (ROOT_PARAMETERS + ", {Kind: Constant, Name: A}", "There are 6 RootParameters"),
    ],
)
def test_wrong_root_parameters_never_reach_the_driver(execute, parameters, message):
    with pytest.raises(DeviceError, match=message):
        execute(COMPUTE + ROOT_PIPELINE % parameters, ROOT_SOURCE)


def test_a_heap_index_places_the_descriptor(execute):
    source = DOUBLING.replace("[numthreads", '[RootSignature("DescriptorTable(UAV(u0, offset = 5))")] [numthreads')
    text = ONE_BUFFER + sets(["{Name: Out, Kind: RWStructuredBuffer, HeapIndex: 5}"])
    assert values(execute(text, source)["Out"]) == [[42]]
    with pytest.raises(DeviceError, match="4294967296 descriptors"):
        execute(text.replace("HeapIndex: 5", "HeapIndex: 4294967295"), source)


def test_draws_with_depth_and_a_bound_resource(execute):
    vertex = "float4 main(float3 p : POSITION) : SV_Position { return float4(p, 1); }"
    pixel = """
        StructuredBuffer<float> Scale : register(t0);
        float4 main(float4 p : SV_Position) : SV_Target { return float4(p.xyz * Scale[0], 1); }"""
    text = """
Shaders: [{Stage: Vertex, Entry: main}, {Stage: Pixel, Entry: main}]
Buffers:
  - Name: Vertices
    Format: Float32
    Stride: 12
    Data: [0, -1, 0.25, 0, 3, 0.25, -4, -1, 0.25,   0, -1, 0.5, 0, 3, 0.5, -4, -1, 0.5]
  - {Name: Scale, Format: Float32, Data: [4]}
  - {Name: Target, Format: Float32, Channels: 4, FillSize: 64, OutputProps: {Width: 2, Height: 2, Depth: 1}}
Bindings:
  VertexBuffer: Vertices
  VertexAttributes: [{Format: Float32, Channels: 3, Offset: 0, Name: POSITION}]
  RenderTarget: Target
"""
    target = execute(text + sets([bound("Scale", "StructuredBuffer", 0)]), vs=vertex, ps=pixel)["Target"]
    assert values(target, "f") == [[2, 2, 1, 1, 0, 0, 0, 0, 2, 6, 1, 1, 0, 0, 0, 0]]


def test_a_refused_pipeline_leaves_the_device_usable(execute):
    with pytest.raises(DeviceError, match=r"Failed to create PSO\. \(HRESULT = 0x8"):
        execute(ONE_BUFFER + sets([bound("Out", "RWStructuredBuffer", 7)]), DOUBLING)
    assert values(execute(DOUBLED, DOUBLING)["Out"]) == [[42]]


def count_references(spec, pipeline, module):
    """Every object holds a reference to its device."""
    device = specs.open_device(spec, LAYERS)
    counts = []
    for modules in ([module], [module[:40]], [module]) * 3:
        try:
            device.run(pipeline, modules)
        except DeviceError as error:
            assert "cut short" in str(error)
        Method(1, ctypes.c_uint32).__get__(device._device, None)()
        counts.append(device._device.Release())
    return counts


def test_runs_leave_no_object_behind(in_new_worker, spec, compile_hlsl):
    module = compile_hlsl(DOUBLING, profile="cs_6_0", spirv=False)
    counts = in_new_worker(spec, count_references, spec, load_pipeline(DOUBLED.encode(), ""), module)
    assert len(set(counts)) == 1


def run_on_removed_device(spec, pipeline, module):
    device = specs.open_device(spec, Layers())
    # The runtime answers a list that is submitted while still open by removing the device.
    commands = device._queue.begin(References())
    device._queue._queue.ExecuteCommandLists(1, ctypes.c_void_p(commands.pointer))
    device.run(pipeline, [module])


def test_a_removed_device_is_lost_and_says_why(in_new_worker, spec, compile_hlsl):
    module = compile_hlsl(DOUBLING, profile="cs_6_0", spirv=False)
    with pytest.raises(DeviceLostError, match=r"DEVICE_REMOVED.*DXGI_ERROR_INVALID_CALL"):
        in_new_worker(spec, run_on_removed_device, spec, load_pipeline(DOUBLED.encode(), ""), module)
