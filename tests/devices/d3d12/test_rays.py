"""Acceleration structures, ray queries and ray-tracing pipelines. Rays go down from z = 5, at x = 0, 10, 20..."""

import pytest

from shadertrial.devices.protocol import DeviceError
from shadertrial.errors import UnsupportedError
from tests.devices.d3d12.pipelines import COMPUTE, bound, sets, values
from tests.devices.ray_tracing import QUERY, RAY_PIPELINE

SCENE = """
AccelerationStructures:
  BLAS:
    - Name: Plain
      Triangles: [{VertexBuffer: Padded, VertexFormat: RGBA32Float, VertexStride: 16, VertexCount: 3}]
    - Name: Raised
      Triangles:
        - {VertexBuffer: Flat, VertexFormat: RG32Float, VertexStride: 8, VertexCount: 3,
           IndexBuffer: Order, IndexFormat: Uint16, IndexCount: 3, Transform: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2]}
    - Name: Box
      AABBs: [{AABBBuffer: Bounds, AABBCount: 1}]
  TLAS:
    - Name: Scene
      Instances:
        - {BLAS: Plain, InstanceID: 7}
        - {BLAS: Raised, InstanceID: 8, Transform: [1, 0, 0, 10, 0, 1, 0, 0, 0, 0, 1, 0]}
        - {BLAS: Plain, InstanceMask: 2, Transform: [1, 0, 0, 20, 0, 1, 0, 0, 0, 0, 1, 0]}
        - {BLAS: Box, InstanceID: 9, InstanceContributionToHitGroupIndex: 1,
           Transform: [1, 0, 0, 30, 0, 1, 0, 0, 0, 0, 1, 0]}
DispatchParameters: {DispatchGroupCount: [4, 1, 1]}
Buffers:
  - {Name: Padded, Format: Float32, Data: [0, 1, 0, 9, -1, -1, 0, 9, 1, -1, 0, 9]}
  - {Name: Flat, Format: Float32, Data: [0, 1, -1, -1, 1, -1]}
  - {Name: Order, Format: UInt16, Data: [2, 0, 1]}
  - {Name: Bounds, Format: Float32, Data: [-1, -1, -1, 1, 1, 1]}
  - {Name: Out, Format: Int32, FillSize: 16}
""" + sets([bound("Scene", "AccelerationStructure", 0), bound("Out", "RWStructuredBuffer", 0)])
COMMON = """
    RWStructuredBuffer<int> Out : register(u0); RaytracingAccelerationStructure Scene : register(t0);
    struct Payload { int value; };
    struct Attributes { float2 at; };
    RayDesc ray(uint i) { RayDesc r = {float3(10 * i, 0, 5), 0, float3(0, 0, -1), 100}; return r; }"""
START = """
    [shader("raygeneration")] void Start() {
        uint i = DispatchRaysIndex().x;
        Payload p = {0};
        TraceRay(Scene, RAY_FLAG_FORCE_NON_OPAQUE, 1, 0, 0, 0, ray(i), p);
        CallShader(0, p);
        Out[i] = p.value;
    }"""
OTHERS = """
    [shader("miss")] void Missed(inout Payload p) { p.value = -1; }
    [shader("anyhit")] void Any(inout Payload p, Attributes a) { if (InstanceID() == 8) IgnoreHit(); }
    [shader("closesthit")] void Closest(inout Payload p, Attributes a) { p.value = round(RayTCurrent()); }
    [shader("intersection")] void Meet() { Attributes a = {0, 0}; ReportHit(4, 0, a); }
    [shader("callable")] void Double(inout Payload p) { p.value *= 2; }"""
TRACED = [10, -2, -2, 8]


@pytest.fixture
def _ray_tracing(capabilities):
    if capabilities["RaytracingTier"] in ("NotSupported", "1.0"):
        pytest.skip("the device lacks ray tracing")


@pytest.fixture
def library(_ray_tracing, compile_hlsl):
    return lambda source: compile_hlsl(COMMON + source, profile="lib_6_5", spirv=False)


@pytest.mark.usefixtures("_ray_tracing")
def test_a_query_sees_formats_transforms_masks_indices_and_boxes(execute):
    assert values(execute(COMPUTE + SCENE, COMMON + QUERY, model="6_5")["Out"]) == [[705, 803, -1, 904]]


def test_a_pipeline_with_every_kind_of_shader(run_modules, library):
    assert values(run_modules(RAY_PIPELINE + SCENE, *[library(START + OTHERS)] * 6)["Out"]) == [TRACED]


def test_shaders_may_come_from_several_libraries(run_modules, library):
    assert values(run_modules(RAY_PIPELINE + SCENE, library(START), *[library(OTHERS)] * 5)["Out"]) == [TRACED]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ShaderName: Missed", "ShaderName: Closest", "unknown shader/hit-group name: 'Closest'"),
        ("Missed", "Absent", "Absent|state object"),
        ("IndexCount: 3", "IndexCount: 6", "fewer than 6 indices"),
    ],
)
def test_refusals(run_modules, library, old, new, message):
    with pytest.raises(DeviceError, match=message):
        run_modules((RAY_PIPELINE + SCENE).replace(old, new), *[library(START + OTHERS)] * 6)


def test_a_device_without_ray_tracing_says_so(execute, capabilities):
    if capabilities["RaytracingTier"] != "NotSupported":
        pytest.skip("the device has ray tracing")
    with pytest.raises(UnsupportedError, match="does not support ray tracing"):
        execute(COMPUTE + SCENE, "[numthreads(1,1,1)] void main() {}")
