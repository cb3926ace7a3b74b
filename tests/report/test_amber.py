"""AmberScript. With `amber` on PATH, each script is also run on lavapipe."""

import os
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.rules import check_results
from shadertrial.report.amber import amber_script
from shadertrial.toolchain import spirv_tools
from shadertrial.toolchain.programs import find_program

SHADER = """
struct Pushed { int offset; };
[[vk::push_constant]] Pushed pushed;
[[vk::constant_id(3)]] const int LEGEND = 0;
[[vk::binding(0)]] Buffer<float4> Texels[2];
[[vk::binding(1)]] Texture2D<float> Picture;
[[vk::binding(2)]] SamplerState Nearest;
[[vk::binding(3)]] cbuffer Constants { half scale; };
[[vk::binding(0, 1), vk::counter_binding(1)]] RWStructuredBuffer<float> Out;
[[vk::binding(2, 1)]] RWStructuredBuffer<int64_t> Wide;
[[vk::binding(3, 1)]] RWBuffer<float2> Typed;
[numthreads(1, 1, 1)] void main() {
  Out[Out.IncrementCounter()] = Texels[1][0].w * scale + Picture.SampleLevel(Nearest, float2(0.75, 0.5), 0);
  Wide[1] = pushed.offset + LEGEND;
  Typed[0] = float2(0, -2.5);
}
"""
PIPELINE = """
Shaders: [{Stage: Compute, Entry: main, SpecializationConstants: [{ConstantID: 3, Type: Int32, Value: -9}]}]
PushConstants: [{Stage: Compute, Values: [{Format: Int32, Offset: 0, Data: [2]}]}]
Buffers:
  - {Name: Texels, Format: Float32, Channels: 4, ArraySize: 2, Data: [[0, 0, 0, 0], [1, 2, 3, -1.5e-1]]}
  - {Name: Picture, Format: Float32, Data: [10, 20], OutputProps: {Width: 2, Height: 1, Depth: 1}}
  - {Name: Constants, Format: Float16, Data: [0x4000, 0]}
  - {Name: Out, Format: Float32, Stride: 4, FillSize: 4}
  - {Name: Wide, Format: Int64, Stride: 8, FillSize: 16}
  - {Name: Typed, Format: Float32, Channels: 2, FillSize: 8}
  - {Name: OutWanted, Format: Float32, Data: [%s]}
  - {Name: WideWanted, Format: Int64, Data: [0, %s]}
  - {Name: TypedWanted, Format: Float32, Channels: 2, Data: [0, %s]}
Samplers: [{Name: Nearest, MinFilter: Nearest, MagFilter: Nearest}]
Results:
  - {Result: A, Rule: BufferFloatULP, ULPT: 4, Actual: Out, Expected: OutWanted}
  - {Result: B, Rule: BufferExact, Actual: Wide, Expected: WideWanted}
  - {Result: C, Rule: BufferFloatEpsilon, Epsilon: 0.01, Actual: Typed, Expected: TypedWanted}
DescriptorSets:
  - Resources:
    - {Name: Texels, Kind: Buffer, VulkanBinding: {Binding: 0}}
    - {Name: Picture, Kind: Texture2D, VulkanBinding: {Binding: 1}}
    - {Name: Nearest, Kind: Sampler, VulkanBinding: {Binding: 2}}
    - {Name: Constants, Kind: ConstantBuffer, VulkanBinding: {Binding: 3}}
  - Resources:
    - {Name: Out, Kind: RWStructuredBuffer, HasCounter: true, VulkanBinding: {Binding: 0, CounterBinding: 1}}
    - {Name: Wide, Kind: RWStructuredBuffer, VulkanBinding: {Binding: 2}}
    - {Name: Typed, Kind: RWBuffer, VulkanBinding: {Binding: 3}}
""".replace("VulkanBinding", "DirectXBinding: {Register: 0, Space: 0}, VulkanBinding")
RIGHT = (19.700002, -7, -2.505)
ENABLED = frozenset({"shaderInt64", "shaderFloat16", "uniformAndStorageBuffer16BitAccess"})


@pytest.fixture
def script(compile_hlsl, toolchain):
    """The buffers start as zeros, so before a run the expected values are all wrong elements."""
    module = compile_hlsl(SHADER, "-enable-16bit-types")

    def write(wanted, **changes):
        pipeline = replace(load_pipeline((PIPELINE % wanted).encode(), "pipeline"), **changes)
        listing = spirv_tools.load().disassemble(module)
        return amber_script("a.amber", pipeline, module, listing, check_results(pipeline), ENABLED)

    return write


def test_the_script_names_features_and_bindings_as_amber_does(script):
    text = script(RIGHT)
    assert text.startswith("#!amber\n")
    assert {
        "DEVICE_FEATURE shaderInt64",
        "DEVICE_FEATURE Float16Int8Features.shaderFloat16",
        "  BIND BUFFER_ARRAY Texels_0 Texels_1 AS uniform_texel_buffer DESCRIPTOR_SET 0 BINDING 0",
        "  BIND BUFFER Out_counter AS storage DESCRIPTOR_SET 1 BINDING 1",
        "EXPECT Wide IDX 8 EQ -7",
    } <= set(text.splitlines())
    assert "LEGEND" not in text


def test_what_amber_lacks_is_refused(script):
    (sampler,) = load_pipeline((PIPELINE % RIGHT).encode(), "pipeline").samplers
    with pytest.raises(UnsupportedError, match="comparison sampler"):
        script(RIGHT, samplers=(replace(sampler, kind="SamplerComparison"),))


@pytest.mark.parametrize("wanted", [RIGHT, (19.7001, -7, -2.5), (19.7, -8, -2.5), (19.7, -7, -2.52)])
def test_amber_passes_only_the_right_values(script, lavapipe, wanted):
    if not (amber := find_program("amber")):
        pytest.skip("amber is not on PATH")
    Path("a.amber").write_text(text := script(wanted), encoding="utf-8")
    command = [amber, *text.splitlines()[1].split()[2:]]
    done = subprocess.run(command, env={**os.environ, "VK_DRIVER_FILES": str(lavapipe)}, capture_output=True, text=True)
    assert (done.returncode == 0) if wanted == RIGHT else ("Verifier failed" in done.stderr), done.stderr
