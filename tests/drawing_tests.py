"""Test files that draw a triangle and compare it with a golden image beside them."""

from pathlib import Path

from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.png_writer import buffer_as_png

_SOURCE = """\
struct V {{ float4 position : SV_Position; float2 uv : UV; }};
V vertex(float4 position : POSITION) {{
  V v = {{position, position.xy / 2 + 0.5}};
  return v;
}}
static float Table[2] = {{0.25, 0.5}};
float4 pixel(V v) : SV_Target {{
  {statements}
  return {colour};
}}
"""
_PIPELINE = """\
Shaders: [{{Stage: Vertex, Entry: vertex}}, {{Stage: Pixel, Entry: pixel}}]
Buffers:
  - {{Name: {fault}, Format: Float32, Stride: 16, Data: [{positions}]}}
  - {{Name: Target, Format: Float32, Channels: 4, FillSize: 65536, OutputProps: {{Width: 64, Height: 64, Depth: 1}}}}
Bindings:
  VertexBuffer: {fault}
  VertexAttributes: [{{Format: Float32, Channels: 4, Offset: 0, Name: POSITION}}]
  RenderTarget: Target
DescriptorSets: []
"""
_TEST = """\
#--- source.hlsl
{source}#--- pipeline.yaml
{pipeline}#--- rules.yaml
- {{Type: PixelPercent, Val: 0.2}}
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T vs_6_0 -E vertex -Fo %t-vertex.o %t/source.hlsl
# RUN: %dxc_target -T ps_6_0 -E pixel -Fo %t-pixel.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t-vertex.o %t-pixel.o -r Target -o %t/Target.png
# RUN: imgdiff %t/Target.png %S/{name}.png -rules %t/rules.yaml
"""
COLOUR_LINE = 10
TRIANGLE = "-0.875, -0.75, 0, 1, 0.875, -0.875, 0, 1, 0, 0.875, 0, 1"


def write_drawing(path: Path, compile_hlsl, *, colour, golden=None, statements="", fault="none", positions=TRIANGLE):
    """The golden image is what the reference device draws with `golden` as the colour, or else with `colour`."""
    pipeline = _PIPELINE.format(fault=fault, positions=positions)
    source = _SOURCE.format(statements=statements, colour=colour)
    path.write_text(_TEST.format(source=source, pipeline=pipeline, name=path.stem), encoding="utf-8")
    right = _SOURCE.format(statements=statements, colour=golden or colour)
    modules = [compile_hlsl(right, "-E", entry, profile=f"{entry[0]}s_6_0") for entry in ("vertex", "pixel")]
    target = Program(load_pipeline(pipeline.encode(), path), *modules).run().buffer("Target")
    path.with_suffix(".png").write_bytes(b"".join(buffer_as_png(target)))
