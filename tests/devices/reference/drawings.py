"""Short ways to put a pipeline around a vertex and a pixel shader, and to read what they drew."""

import numpy as np

from shadertrial.pipeline.model import (
    Bindings,
    DescriptorSet,
    DirectXBinding,
    Format,
    OutputProps,
    Pipeline,
    PipelineKind,
    Resource,
    ResourceKind,
    Shader,
    Stage,
    VertexAttribute,
    VulkanBinding,
)
from tests.devices.reference.kernels import buffer, contents

FULL_SCREEN = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]


def drawing(positions, values=None, *, size=(4, 4), topology="TriangleList", out=16, dtype=np.float32):
    """Each vertex has a `POSITION` and a `VALUE` of four floats. The target is `Target`, and `Out` has integers."""
    positions = np.array(positions, np.float32).reshape(-1, 4)
    values = np.zeros_like(positions) if values is None else np.array(values, np.float32).reshape(-1, 4)
    shape = OutputProps(width=size[0], height=size[1], depth=1)
    attributes = (
        VertexAttribute(format=Format.FLOAT32, channels=4, offset=16 * place, name=name)
        for place, name in enumerate(("POSITION", "VALUE"))
    )
    out_binding = {"vulkan_binding": VulkanBinding(binding=0), "directx_binding": DirectXBinding(register=1, space=0)}
    return Pipeline(
        kind=PipelineKind.RASTER,
        shaders=(Shader(stage=Stage.VERTEX, entry="vertex"), Shader(stage=Stage.PIXEL, entry="pixel")),
        buffers=(
            buffer("Vertices", np.hstack([positions, values])),
            buffer("Target", np.zeros(4 * size[0] * size[1], dtype), channels=4, output_props=shape),
            buffer("Out", np.zeros(out, np.int32), stride=4),
        ),
        descriptor_sets=(
            DescriptorSet(resources=(Resource(name="Out", kind=ResourceKind.RW_STRUCTURED_BUFFER, **out_binding),)),
        ),
        bindings=Bindings(
            vertex_buffer="Vertices", vertex_attributes=tuple(attributes), render_target="Target", topology=topology
        ),
    )


def stages(pixel, *, vertex="", fields="", parameters="", before="", result="float4"):
    """The pixel shader reads `v.position` and `v.value`, and the vertex shader has set both when `vertex` runs."""
    return f"""[[vk::binding(0)]] RWStructuredBuffer<int> Out : register(u1);
struct V {{ float4 position : SV_Position; float4 value : VALUE; {fields} }};
V vertex(float4 position : POSITION, float4 value : VALUE, uint id : SV_VertexID) {{
  V v; v.position = position; v.value = value;
  {vertex}
  return v;
}}
{before} {result} pixel(V v {parameters}) : SV_Target {{
  uint2 at = v.position.xy;
  {pixel}
}}"""


def compile_stages(compile_hlsl, source, *flags, model="6_6", **options):
    return [
        compile_hlsl(source, "-E", entry, *flags, profile=f"{entry[0]}s_{model}", **options)
        for entry in ("vertex", "pixel")
    ]


def image(outcome):
    """The target as (rows, columns, channels)."""
    (shape,) = (each.output_props for each in outcome.buffers if each.name == "Target")
    return contents(outcome, "Target").reshape(shape.height, shape.width, 4)


def at_pixels(points, size, z=0.0):
    """The clip-space positions of places in the target, whose first row is at the top."""
    x, y = np.array(points, float).reshape(-1, 2).T
    return np.stack([2 * x / size[0] - 1, 1 - 2 * y / size[1], np.full_like(x, z), np.ones_like(x)], axis=1)
