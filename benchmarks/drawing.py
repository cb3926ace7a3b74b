"""A test that fills a large render target with a random pixel shader, and whose expected values are worked out here."""

import random
from pathlib import Path

_CHECKED = 64
"""How many pixels of the diagonal also write their value to a buffer."""

_TEST = """\
#--- source.hlsl
[[vk::binding(0)]] RWStructuredBuffer<float> Out : register(u1);
struct Vertex {{ float4 position : SV_Position; float2 uv : UV; }};

Vertex vertex(uint id : SV_VertexID) {{
  Vertex result;
  result.uv = float2(id & 1, id >> 1) * 2;
  result.position = float4(result.uv * float2(2, -2) + float2(-1, 1), 0, 1);
  return result;
}}

float4 pixel(Vertex given) : SV_Target {{
  float a = given.uv.x * 0.5, b = given.uv.y * 0.25, c = given.uv.x * given.uv.y * 0.5;
{statements}
  uint2 at = given.position.xy;
  if (at.x == at.y && at.x < {checked})
    Out[at.x] = a + b + c;
  return float4(a, b, c, 1);
}}
#--- pipeline.yaml
---
Shaders:
  - {{Stage: Vertex, Entry: vertex}}
  - {{Stage: Pixel, Entry: pixel}}
DispatchParameters: {{VertexCount: 3}}
Buffers:
  - Name: Target
    Format: Float32
    Channels: 4
    FillSize: {target_bytes}
    OutputProps: {{Width: {side}, Height: {side}, Depth: 1}}
  - {{Name: Out, Format: Float32, Stride: 4, FillSize: {checked_bytes}}}
  - {{Name: Expected, Format: Float32, Stride: 4, Data: {expected}}}
Bindings: {{RenderTarget: Target}}
Results:
  - {{Result: Values, Rule: BufferFloatEpsilon, Epsilon: 0.0001, Actual: Out, Expected: Expected}}
DescriptorSets:
  - Resources:
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
...
#--- end

# RUN: split-file %s %t
# RUN: %dxc_target -T vs_6_0 -E vertex -Fo %t-vertex.o %t/source.hlsl
# RUN: %dxc_target -T ps_6_0 -E pixel -Fo %t-pixel.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t-vertex.o %t-pixel.o -r Target -o %t/target.png
"""


def drawing_test(folder: Path, statements: int, side: int) -> None:
    """Each statement is two floating-point instructions, and keeps its variable between 0 and 0.7."""
    chance, lines = random.Random(0), []
    places = [(index + 0.5) / side for index in range(_CHECKED)]
    pixels = [{"a": place / 2, "b": place / 4, "c": place * place / 2} for place in places]
    for _ in range(statements):
        (target, source), constant = chance.sample("abc", 2), round(chance.uniform(0.5, 0.7), 3)
        lines.append(f"  {target} = {constant} - {target} * {source};")
        for pixel in pixels:
            pixel[target] = constant - pixel[target] * pixel[source]
    text = _TEST.format(
        statements="\n".join(lines),
        side=side,
        target_bytes=16 * side * side,
        checked=_CHECKED,
        checked_bytes=4 * _CHECKED,
        expected=[round(sum(pixel.values()), 7) for pixel in pixels],
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "drawing.test").write_text(text, encoding="utf-8")
