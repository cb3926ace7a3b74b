"""Layouts, images, samplers, atomics and constants, against lavapipe."""

import struct

import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.model import (
    Format,
    OutputProps,
    PushConstantBlock,
    PushConstantValue,
    Sampler,
    SpecializationConstant,
    Stage,
)
from tests.devices.reference.kernels import assembly, buffer, contents, hlsl, pipeline


@pytest.fixture
def agree(driver):
    def agree(work, module, tolerance=0):
        ours, theirs = examine(Program(work, module)), driver.run(work, module)
        assert [finding for finding in ours.findings if finding.undefined] == []
        assert contents(ours).any()
        np.testing.assert_allclose(contents(ours), contents(theirs), atol=tolerance, rtol=0)

    return agree


@pytest.mark.parametrize("layout", ["-fvk-use-dx-layout", "-fvk-use-gl-layout", "-fvk-use-scalar-layout"])
def test_buffer_layouts(compile_hlsl, agree, layout):
    source = """
        struct Inner { float2 v[2]; float s; };
        struct S { float a; row_major float2x3 r; column_major float3x2 c[2]; Inner inner[2]; float3 last; };
        StructuredBuffer<S> In; ConstantBuffer<S> Constants; RWStructuredBuffer<S> Out;
        [numthreads(2,1,1)] void main(uint i : SV_DispatchThreadID) {
          S s = In[1 - i];
          s.r[i] += Constants.r[1 - i]; s.c[i][2][i] = Constants.c[1 - i][i][1]; s.inner[i] = Constants.inner[1];
          s.last = mul(s.c[0], Constants.inner[i].v[i]);
          Out[i] = s;
        }"""
    numbers = np.arange(128, dtype=np.float32)
    buffers = buffer("In", numbers), buffer("Constants", -numbers), buffer("Out", 0 * numbers)
    work = pipeline(*buffers, kinds={"In": "StructuredBuffer", "Constants": "ConstantBuffer"})
    agree(work, compile_hlsl(source, layout))


def texture(name, channels=4, slices=1, levels=1, dtype=np.float32):
    """Of 8 x 4 texels."""
    count = slices * channels * sum((8 >> level) * (4 >> level) for level in range(levels))
    shape = OutputProps(width=8, height=4, depth=1, mip_levels=levels, array_slices=slices)
    return buffer(
        name, np.random.default_rng(1).uniform(0, 16, count).astype(dtype), channels=channels, output_props=shape
    )


def sampling(declaration, sampler, reads):
    stores = " ".join(f"Out[{len(reads)} * t + {n}] = {read};" for n, read in enumerate(reads))
    return f"""{declaration} T; RWStructuredBuffer<float4> Out; {sampler} S;
        [numthreads(8,8,1)] void main(uint2 id : SV_GroupThreadID, uint t : SV_GroupIndex) {{
          float2 uv = (id * float2(7, 11) - 20.5) / 16; {stores} }}"""


@pytest.mark.parametrize("address", ["Clamp", "Repeat", "Mirror", "Border", "MirrorOnce"])
def test_sampling(compile_hlsl, agree, address):
    reads = [
        "T.SampleLevel(S, float3(uv, id.x * 0.4), id.y * 0.4 - 0.4)",
        "T.SampleLevel(S, float3(uv, 1), 0, int2(1, -2))",
        "T.SampleGrad(S, float3(uv, 0), float2(0.25, 0), float2(0, 0.1))",
        "T.GatherGreen(S, float3(uv, 1), int2(-1, 1))",
        "T.GatherAlpha(S, float3(uv, 0), int2(0, 0), int2(1, 2), int2(-1, 0), int2(2, 2))",
        "T.Load(int4(id % 2, t % 2, t % 2), int2(1, 0))",
    ]
    buffers = texture("T", slices=2, levels=3), buffer("Out", [0.0] * 256 * len(reads))
    sampler = Sampler(name="S", address=address, min_filter="Nearest")
    work = pipeline(*buffers, kinds={"T": "Texture2DArray"}, samplers=(sampler,))
    agree(work, compile_hlsl(sampling("Texture2DArray<float4>", "SamplerState", reads)), tolerance=1e-4)


def test_depth_comparison(compile_hlsl, agree):
    reads = ["T.SampleCmpLevelZero(S, uv, 0.5)", "T.GatherCmp(S, uv, 0.25)"]
    depths = buffer("T", np.linspace(0, 1, 32, dtype=np.float32)[::-1], output_props=OutputProps(width=8, height=4))
    sampler = Sampler(name="S", kind="SamplerComparison", comparison_op="Less", address="Repeat")
    buffers = replace(depths, format=Format.DEPTH32), buffer("Out", [0.0] * 512)
    work = pipeline(*buffers, kinds={"T": "Texture2D"}, samplers=(sampler,))
    agree(work, compile_hlsl(sampling("Texture2D<float>", "SamplerComparisonState", reads)), tolerance=1e-4)


def test_storage_images_and_queries(compile_hlsl, agree):
    source = """Texture2D<int2> T; RWTexture2DArray<int> Out;
        [numthreads(8,4,1)] void main(uint2 id : SV_GroupThreadID) {
          uint w, h, levels, x, y, slices; T.GetDimensions(1, w, h, levels); Out.GetDimensions(x, y, slices);
          Out[uint3(id, 0)] += T[id].y + 100 * (w * h + levels + x - y + slices);
          InterlockedAdd(Out[uint3(id / 2, 1)], T.mips[1][id / 2].x); }"""
    buffers = texture("T", 2, levels=2, dtype=np.int32), texture("Out", 1, slices=2, dtype=np.int32)
    agree(pipeline(*buffers, kinds={"T": "Texture2D", "Out": "RWTexture2DArray"}), compile_hlsl(source))


@pytest.mark.parametrize("type", ["int", "uint", "int64_t"])
def test_atomics(compile_hlsl, agree, type):
    names = ["Add", "Min", "Max", "And", "Or", "Xor"]
    body = " ".join(f"Interlocked{name}(Out[{4 * n} + i % 4], In[i]);" for n, name in enumerate(names))
    body += f"{type} old; InterlockedCompareExchange(Out[24 + i], Out[24 + i] + i % 2, 5, old);"
    dtype = np.dtype({"int": "i4", "uint": "u4", "int64_t": "i8"}[type])
    inputs, outputs = np.random.default_rng(2).integers(-(2**31), 2**31, (2, 64)).astype(dtype)
    module = compile_hlsl(hlsl(body, threads=20, type=type), profile="cs_6_6")
    agree(pipeline(buffer("In", inputs), buffer("Out", outputs), groups=(2, 1, 1)), module)


def test_push_and_specialization_constants(compile_hlsl):
    declarations = """[[vk::constant_id(3)]] const int A = 1; [[vk::constant_id(4)]] const bool B = false;
        [[vk::constant_id(5)]] const int C = 40; struct P { int x; int y; }; [[vk::push_constant]] P p;"""
    constants = tuple(
        SpecializationConstant(constant_id=id, type=type, value="", data=struct.pack("<i", value))
        for id, type, value in ((3, Format.INT32, -7), (4, Format.BOOL, 1))
    )
    pushed = PushConstantBlock(
        stage=Stage.COMPUTE, values=(PushConstantValue(format=Format.INT32, offset=4, data=b"\t\0\0\0"),)
    )
    work = pipeline(buffer("In", [0]), buffer("Out", [0, 0]), constants=constants, push_constants=(pushed,))
    module = compile_hlsl(hlsl("Out[0] = B ? A * 2 + C : 0; Out[1] = p.y;", declarations=declarations))
    assert contents(Program(work, module).run()).tolist() == [26, 9]


def test_an_array_whose_length_is_computed_from_a_specialization_constant(assemble):
    declarations = """%n = OpSpecConstant %u32 1 %twice = OpSpecConstantOp %u32 IMul %n %c2
        %list = OpTypeArray %u32 %twice %to_list = OpTypePointer Function %list %to_one = OpTypePointer Function %u32"""
    body = "%at = OpAccessChain %to_one %v %c5 OpStore %at %twice %x = OpLoad %u32 %at OpStore %p0 %x"
    text = assembly(body, ["u32"], decorations="OpDecorate %n SpecId 0", declarations=declarations)
    module = assemble(text.replace("%entry = OpLabel", "%entry = OpLabel %v = OpVariable %to_list Function"))
    three = SpecializationConstant(constant_id=0, type=Format.UINT32, value="3", data=b"\3\0\0\0")
    examination = examine(Program(pipeline(buffer("Out", [0]), constants=(three,)), module))
    assert (contents(examination).tolist(), examination.findings) == ([6], ())


@pytest.mark.parametrize(
    ("mode", "size", "squares"),
    [("Linear", "8 1 1", [[0, 1, 2, 3], [4, 5, 6, 7]]), ("Quads", "4 2 1", [[0, 1, 4, 5], [2, 3, 6, 7]])],
)
def test_derivatives_in_both_arrangements_of_quads(assemble, mode, size, squares):
    body = """%y = OpCompositeExtract %u32 %ids 1 %row = OpIMul %u32 %y %c4 %n = OpIAdd %u32 %row %i
        %from = OpAccessChain %to0 %b0 %c0 %n %to = OpAccessChain %to1 %b1 %c0 %n %f = OpLoad %f32 %from
        %dx = OpDPdxFine %f32 %f %dy = OpDPdyFine %f32 %f %coarse = OpDPdxCoarse %f32 %f %width = OpFwidthFine %f32 %f
        %all = OpCompositeConstruct %f32x4 %dx %dy %coarse %width OpStore %to %all"""
    text = assembly(body, ["f32", "f32x4"], threads=8, modes=f"OpExecutionMode %main DerivativeGroup{mode}KHR")
    f = [3.0, 1.0, 4.0, 15.0, 9.0, 26.0, 5.0, 35.0]
    work = pipeline(buffer("In", f), buffer("Out", [0.0] * 32))
    got = contents(Program(work, assemble(text.replace("LocalSize 8 1 1", f"LocalSize {size}"))).run()).reshape(8, 4)
    for square in squares:
        values = np.array([f[n] for n in square]).reshape(2, 2)
        for (y, x), n in np.ndenumerate(np.reshape(square, (2, 2))):
            dx, dy = values[y, 1] - values[y, 0], values[1, x] - values[0, x]
            assert got[n].tolist() == [dx, dy, values[0, 1] - values[0, 0], abs(dx) + abs(dy)]
