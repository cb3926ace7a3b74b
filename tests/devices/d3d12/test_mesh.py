import pytest

from shadertrial.errors import UnsupportedError
from tests.devices.d3d12.pipelines import bound, sets, values

PIPELINE = """
Shaders: [{Stage: Amplification, Entry: main}, {Stage: Mesh, Entry: main}, {Stage: Pixel, Entry: main}]
DispatchParameters: {DispatchGroupCount: [2, 1, 1]}
Buffers:
  - {Name: Shades, Format: Float32, Data: [3, 5]}
  - {Name: Target, Format: Float32, FillSize: 12, OutputProps: {Width: 3, Height: 1, Depth: 1}}
Bindings: {RenderTarget: Target}
""" + sets([bound("Shades", "StructuredBuffer", 0)])
COMMON = """
    struct Payload { uint column; };
    struct Vertex { float4 position : SV_Position; float shade : SHADE; };"""
AMPLIFICATION = """
    [numthreads(1,1,1)] void main(uint id : SV_GroupID) { Payload p = {id}; DispatchMesh(1, 1, 1, p); }"""
# Each group covers the centre of one pixel.
MESH = """
    StructuredBuffer<float> Shades : register(t0);
    [outputtopology("triangle")] [numthreads(1,1,1)]
    void main(in payload Payload p, out vertices Vertex corners[3], out indices uint3 triangles[1]) {
        SetMeshOutputCounts(3, 1);
        for (int i = 0; i < 3; i++) {
            corners[i].position = float4((p.column + i / 2.0) * 2 / 3 - 1, i == 1 ? 1 : -1, 0, 1);
            corners[i].shade = Shades[p.column];
        }
        triangles[0] = uint3(0, 1, 2);
    }"""
PIXEL = "float main(Vertex v) : SV_Target { return round(v.shade); }"


@pytest.fixture
def draw(execute):
    def run(mesh):
        sources = {"as": COMMON + AMPLIFICATION, "ms": COMMON + mesh, "ps": COMMON + PIXEL}
        return values(execute(PIPELINE, model="6_5", **sources)["Target"], "f")

    return run


@pytest.mark.parametrize(("order", "expected"), [("0, 1, 2", [3, 5, 0]), ("2, 1, 0", [0, 0, 0])])
def test_each_group_draws_its_mesh_unless_that_faces_away(draw, capabilities, order, expected):
    if capabilities["MeshShaderTier"] == "NotSupported":
        pytest.skip("the device lacks mesh shaders")
    assert draw(MESH.replace("0, 1, 2", order)) == [expected]


def test_a_device_without_mesh_shaders_says_so(draw, capabilities):
    if capabilities["MeshShaderTier"] != "NotSupported":
        pytest.skip("the device has mesh shaders")
    with pytest.raises(UnsupportedError, match=r"does not support (mesh shaders|shader model 6\.5)"):
        draw(MESH)
