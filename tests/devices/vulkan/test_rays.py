"""Acceleration structures, ray queries and ray-tracing pipelines. Rays go down from z = 5, at x = 0, 10, 20..."""

import pytest

from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.load import load_pipeline
from tests.devices.ray_tracing import QUERY, RAY_PIPELINE
from tests.devices.vulkan import staged
from tests.devices.vulkan.pipelines import COMPUTE, OUT, bound, buffers, sets, values


def moved(x, z=0):
    return f"Transform: [1, 0, 0, {x}, 0, 1, 0, 0, 0, 0, 1, {z}]"


SCENE = f"""
AccelerationStructures:
  BLAS:
    - Name: Plain
      Triangles: [{{VertexBuffer: Corners, VertexCount: 3}}]
    - Name: Indexed
      Triangles:
        - {{VertexBuffer: Corners, VertexCount: 3, IndexBuffer: Order, IndexFormat: Uint16, IndexCount: 3,
           {moved(0, 2)}}}
    - Name: Box
      AABBs: [{{AABBBuffer: Bounds, AABBCount: 1}}]
  TLAS:
    - Name: Scene
      Instances:
        - {{BLAS: Plain, InstanceID: 7}}
        - {{BLAS: Indexed, InstanceID: 8, {moved(10)}}}
        - {{BLAS: Plain, InstanceMask: 2, {moved(20)}}}
        - {{BLAS: Box, InstanceID: 9, InstanceContributionToHitGroupIndex: 1, {moved(30)}}}
DispatchParameters: {{DispatchGroupCount: [4, 1, 1]}}
"""
SCENE += buffers(
    "Corners, Format: Float32, Data: [0, 1, 0, -1, -1, 0, 1, -1, 0]",
    "Order, Format: UInt16, Data: [2, 0, 1]",
    "Bounds, Format: Float32, Data: [-1, -1, -1, 1, 1, 1]",
    "Out, Format: Int32, FillSize: 16",
)
SCENE += sets([OUT, bound("Scene", "AccelerationStructure", 1)])
COMMON = """
    [[vk::binding(0)]] RWStructuredBuffer<int> Out; [[vk::binding(1)]] RaytracingAccelerationStructure Scene;
    RayDesc ray(uint i) { RayDesc r = {float3(10 * i, 0, 5), 0, float3(0, 0, -1), 100}; return r; }"""
LIBRARY = """
    struct Payload { int value; };
    struct Attributes { float2 at; };
    struct Record { int value; };
    [[vk::shader_record_ext]] ConstantBuffer<Record> Local;
    [shader("raygeneration")] void Start() {
        uint i = DispatchRaysIndex().x;
        Payload p = {0};
        TraceRay(Scene, RAY_FLAG_FORCE_NON_OPAQUE, 1, 0, 0, 0, ray(i), p);
        CallShader(0, p);
        Out[i] = p.value;
    }
    [shader("miss")] void Missed(inout Payload p) { p.value = -1; }
    [shader("anyhit")] void Any(inout Payload p, Attributes a) { if (InstanceID() == 8) IgnoreHit(); }
    [shader("closesthit")] void Closest(inout Payload p, Attributes a) { p.value = Local.value + round(RayTCurrent()); }
    [shader("intersection")] void Meet() { Attributes a = {0, 0}; ReportHit(4, 0, a); }
    [shader("callable")] void Double(inout Payload p) { p.value *= 2; }"""
WITH_LOCAL_DATA = RAY_PIPELINE.replace(
    "[{ShaderName: Triangles}, {ShaderName: Boxes}]",
    "[{ShaderName: Triangles, LocalRootData: [10, 0, 0, 0]}, {ShaderName: Boxes, LocalRootData: [20, 0, 0, 0]}]",
)


@pytest.fixture
def trace(execute, compile_hlsl, needs):
    needs("rayTracingPipeline")
    # The default DXC declares the capability for queries in a library unless it is told which extension to use.
    library = compile_hlsl(COMMON + LIBRARY, "-fspv-extension=SPV_KHR_ray_tracing", profile="lib_6_5")
    return lambda text: execute(text, *[library] * 6)


def test_query_sees_transforms_masks_indices_and_boxes(execute, needs):
    needs("rayQuery")
    assert values(execute(COMPUTE + SCENE, COMMON + QUERY)["Out"]) == [705, 803, -1, 904]


def test_query_is_refused_where_it_would_hang(call, compile_hlsl, needs):
    needs("rayQuery")
    pipeline = load_pipeline((COMPUTE + SCENE).encode(), "pipeline.yaml")
    with pytest.raises(DeviceError, match="does not support rayQuery"):
        call(staged.run_without, "rayQuery", pipeline, [compile_hlsl(COMMON + QUERY)])


def test_pipeline_with_every_kind_of_shader_and_local_data(trace):
    assert values(trace(WITH_LOCAL_DATA + SCENE)["Out"]) == [30, -2, -2, 48]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ShaderName: Missed", "ShaderName: Closest", "unknown shader/hit-group name: 'Closest'"),
        ("MaxTraceRecursionDepth: 1", "MaxTraceRecursionDepth: 99", "maxRayRecursionDepth"),
        ("VertexCount: 3}", "VertexCount: 6}", "the count for 'Corners' is 6, and it holds 3"),
        ("VertexCount: 3}", "VertexCount: 2}", "multiple of 3"),
        ("IndexCount: 3", "IndexCount: 6", "fewer than 6 indices"),
        ("AABBCount: 1", "AABBCount: 1, AABBStride: 12", "AABBStride"),
    ],
)
def test_refusals(trace, old, new, message):
    with pytest.raises(DeviceError, match=message):
        trace((WITH_LOCAL_DATA + SCENE).replace(old, new))
