"""Raster pipelines, drawn to a target of 2 x 2 pixels."""

import pytest

from shadertrial.devices.protocol import DeviceError
from tests.devices.vulkan.pipelines import OUT, bound, buffers, sets, shape, values

TARGET = f"Target, Format: Float32, FillSize: 16, FillValue: 9, {shape(2, 2)}"
VERTEX = "struct Vertex { float4 position : SV_Position; float value : VALUE; };"
SOURCES = {
    "Vertex": ("vs", "Vertex main(float3 at : AT, float value : VALUE) { Vertex v = {at, 1, value}; return v; }"),
    "Pixel": ("ps", "float main(Vertex v) : SV_Target { return v.value; }"),
    "Geometry": (
        "gs",
        """[maxvertexcount(3)] void main(triangle Vertex corners[3], inout TriangleStream<Vertex> stream) {
            for (int i = 0; i < 3; ++i) { Vertex v = corners[i]; v.value *= 10; stream.Append(v); }
        }""",
    ),
    "Hull": (
        "hs",
        """struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
        Factors factors() { Factors f = {1, 1, 1, 1}; return f; }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
        [patchconstantfunc("factors")]
        Vertex main(InputPatch<Vertex, 3> patch, uint i : SV_OutputControlPointID) { return patch[i]; }""",
    ),
    "Domain": (
        "ds",
        """[domain("tri")] Vertex main(const OutputPatch<Vertex, 3> p, float3 at : SV_DomainLocation) {
            Vertex v = {p[0].position * at.x + p[1].position * at.y + p[2].position * at.z, p[0].value + 1};
            return v;
        }""",
    ),
    "Amplification": (
        "as",
        """struct Payload { float value; }; groupshared Payload payload;
        [numthreads(1,1,1)] void main() { DispatchMesh(1, 1, 1, payload); }""",
    ),
    "Mesh": (
        "ms",
        """[[vk::binding(0)]] StructuredBuffer<float4> Corners;
        [outputtopology("triangle")] [numthreads(1,1,1)]
        void main(out vertices Vertex v[3], out indices uint3 t[1]) {
            SetMeshOutputCounts(3, 1);
            for (int i = 0; i < 3; ++i) { v[i].position = float4(Corners[i].xyz, 1); v[i].value = Corners[i].w; }
            t[0] = uint3(0, 1, 2);
        }""",
    ),
}


def top_left(depth, value):
    """A triangle over the pixel at the top left, which is the first, when Y points up."""
    return [-1, 1, depth, value, 0.5, 1, depth, value, -1, -0.5, depth, value]


@pytest.fixture
def draw(execute, compile_hlsl):
    def draw(stages, vertices, settings="", more="", resources=(), target=TARGET, **sources):
        text = f"Shaders: [{', '.join(f'{{Stage: {stage}, Entry: main}}' for stage in stages)}]\n"
        text += buffers(target, f"Corners, Format: Float32, Data: {vertices}", "Out, Format: Int32, FillSize: 4")
        if "Vertex" in stages:
            attributes = "{Format: Float32, Channels: 3, Offset: 0, Name: AT}"
            attributes += ", {Format: Float32, Channels: 1, Offset: 12, Name: VALUE}"
            settings += f"VertexBuffer: Corners, VertexAttributes: [{attributes}]"
        text += f"Bindings: {{RenderTarget: Target, {settings}}}\n" + sets(resources) + more
        modules = [
            compile_hlsl(VERTEX + sources.get(stage, SOURCES[stage][1]), profile=f"{SOURCES[stage][0]}_6_5")
            for stage in stages
        ]
        return execute(text, *modules)

    return draw


def pixels(result):
    return values(result["Target"], "f")


def test_target_is_cleared_and_y_points_up(draw):
    assert pixels(draw(["Vertex", "Pixel"], top_left(0.5, 3))) == [3, 0, 0, 0]


def test_nearer_or_equally_near_triangle_wins(draw):
    assert pixels(draw(["Vertex", "Pixel"], top_left(0.5, 1) + top_left(0.5, 2) + top_left(0.75, 3))) == [2, 0, 0, 0]


def test_lines(draw):
    line = [-2, -0.5, 0, 4, 2, -0.5, 0, 4]
    assert pixels(draw(["Vertex", "Pixel"], line, "Topology: LineList, ")) == [0, 0, 4, 4]


def test_all_five_stages(draw, needs):
    needs("tessellationShader")
    stages = ["Vertex", "Hull", "Domain", "Geometry", "Pixel"]
    assert pixels(draw(stages, top_left(0.5, 3), "Topology: PatchList, PatchControlPoints: 3, ")) == [40, 0, 0, 0]


def test_stages_share_push_constants_and_write_resources(draw):
    pushed = "struct Block { float a, b; }; [[vk::push_constant]] Block Pushed;"
    result = draw(
        ["Vertex", "Pixel"],
        top_left(0.5, 3),
        more="""PushConstants:
  - {Stage: Vertex, Values: [{Format: Float32, Offset: 0, Data: [2]}]}
  - {Stage: Pixel, Values: [{Format: Float32, Offset: 4, Data: [100]}]}""",
        resources=[OUT],
        Vertex=pushed + SOURCES["Vertex"][1].replace("value}", "value * Pushed.a}"),
        Pixel=pushed
        + "RWStructuredBuffer<int> Out;"
        + SOURCES["Pixel"][1].replace("return", "Out[0] = 5; return Pushed.b +"),
    )
    assert (pixels(result), values(result["Out"])) == ([106, 0, 0, 0], [5])


@pytest.mark.parametrize("first", [[], ["Amplification"]])
def test_mesh_shader_sees_its_resources(draw, needs, first):
    needs("meshShader")
    result = draw([*first, "Mesh", "Pixel"], top_left(0.5, 3), resources=[bound("Corners", "StructuredBuffer", 0)])
    assert pixels(result) == [3, 0, 0, 0]


def test_target_with_mips_is_refused(draw):
    with pytest.raises(DeviceError, match="exactly Width x Height"):
        draw(
            ["Vertex", "Pixel"],
            top_left(0.5, 3),
            target=f"Target, Format: Float32, FillSize: 20, {shape(2, 2, 'MipLevels: 2')}",
        )
