"""DXIL from the real compiler, under Direct3D's rules."""

import os
import random

import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial.devices import reference
from shadertrial.devices.protocol import DeviceError, DeviceSpec, NoDeviceError
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import (
    Buffer,
    DescriptorSet,
    Format,
    OutputProps,
    Resource,
    ResourceKind,
    RootParameter,
    Sampler,
)
from shadertrial.records import Api
from shadertrial.shaders.dxil.bitstream import Record
from shadertrial.shaders.dxil.ir import FLOATS, I32, Type, Value
from shadertrial.shaders.dxil.lowering.emitter import LOWERINGS
from shadertrial.shaders.dxil.metadata import Properties, Shape
from shadertrial.shaders.dxil.values import Values
from tests.devices.reference.kernels import buffer, contents, hlsl, pipeline
from tests.programs import command

F32 = np.float32


@pytest.fixture
def dxil(compile_hlsl):
    def compile_text(source, *flags, profile="cs_6_6"):
        return compile_hlsl(source, *flags, profile=profile, spirv=False)

    return compile_text


@pytest.fixture
def run(dxil):
    """The contents of `Out`, and the rules of the findings."""

    def run(body, inputs, outputs=1, *flags, profile="cs_6_6", wave=32, **shape):
        given = buffer("In", inputs)
        work = pipeline(given, buffer("Out", np.zeros(outputs, given.format.lower())))
        examination = examine(
            Program(work, dxil(hlsl(body, **shape), *flags, profile=profile)), Choices(wave_size=wave)
        )
        return contents(examination).tolist(), {each.rule for each in examination.findings}

    return run


@pytest.mark.parametrize("profile", ["cs_6_0", "cs_6_2", "cs_6_6", "cs_6_8"])
@pytest.mark.parametrize("flags", [(), ("-Od",), ("-Zi", "-Qembed_debug")])
def test_every_shader_model_and_optimisation_level(run, profile, flags):
    body = """int own[3] = {In[i], 2, 3}; S[t] = own[t % 3] + table[t]; GroupMemoryBarrierWithGroupSync();
        Out[i] = twice(S[3 - t]);"""
    declarations = """groupshared int S[4]; static const int table[4] = {100, 200, 300, 400};
        [noinline] int twice(int x) { return 2 * x; }"""
    found = run(body, [5, 6, 7, 8], 4, *flags, profile=profile, threads=4, declarations=declarations)
    assert found == ([816, 606, 404, 210], set())


@pytest.mark.parametrize(
    ("expression", "inputs", "wanted"),
    [
        ("In[9]", [7], 0),
        ("In[0] << In[1]", [1, 33], 2),
        ("In[0] % In[1]", [-7, 3], -1),
        ("int(asfloat(In[0]))", [int(F32(1e20).view(np.int32))], 2**31 - 1),
        ("int(asfloat(In[0]))", [0x7FC00000], 0),
        ("asint(min(asfloat(In[0]), asfloat(In[1])))", [0x7FC00000, 0x3F800000], 0x3F800000),
        ("asint(saturate(asfloat(In[0])))", [0x7FC00000], 0),
        ("f32tof16(asfloat(In[0]))", [int(F32(1e6).view(np.int32))], 0x7BFF),
        ("f32tof16(asfloat(In[0]))", [int(F32(1.9999).view(np.int32))], 0x3FFF),
        ("firstbithigh(In[0]) * 100 + firstbithigh(uint(In[0]))", [-8], 231),
        ("msad4(In[0], uint2(In[1], 0), 10).x", [0x01000503, 0x05FF0101], 20),
        ("dot4add_i8packed(In[0], In[1], int(5))", [0xFF02, 0x0304], 10),
        ("pack_clamp_s8(int4(In[0], In[1], 1, 0))", [300, -300], 0x01807F),
        ("unpack_s8s32(int8_t4_packed(In[0])).y", [0x8000], -128),
        ("AddUint64(uint2(In[0], 1), uint2(In[1], 2)).y", [-1, 1], 4),
    ],
)
def test_what_direct3d_defines_is_no_finding(run, expression, inputs, wanted):
    assert run(f"Out[0] = {expression};", inputs) == ([wanted], set())


@pytest.mark.parametrize(
    ("rule", "body", "declarations"),
    [
        ("division-by-zero", "Out[0] = 5 / In[0];", ""),
        ("out-of-bounds", "int own[2] = {In[1], 2}; Out[0] = own[In[1]];", ""),
        ("out-of-bounds", "int old; InterlockedAdd(In[9], 1, old); Out[0] = old;", ""),
        ("out-of-range-conversion", "Out[0] = int(int64_t(In[1] * 1e30) >> 40);", ""),
        ("undefined-value", "if (In[0]) S[0] = 1; Out[0] = S[In[0]];", "groupshared int S[2];"),
        ("data-race", "S[t] = In[t]; if (!t) Out[0] = S[1];", "groupshared int S[2];"),
        ("divergent-barrier", "if (t) GroupMemoryBarrierWithGroupSync(); Out[0] = 1;", ""),
        ("divergent-operand", "Out[0] = WaveMultiPrefixSum(In[1], uint4(t ? 2 : 3, 0, 0, 0)) + 1;", ""),
        ("inactive-lane", "if (!t) Out[0] = WaveReadLaneAt(In[t], 1);", ""),
    ],
)
def test_undefined_behaviour(run, rule, body, declarations):
    assert rule in run(body, [0, 3], threads=2, declarations=declarations)[1]


@pytest.mark.parametrize(
    ("mode", "kept", "rules"), [("any", False, {"denormal"}), ("ftz", False, set()), ("preserve", True, set())]
)
def test_denormals_follow_the_mode(run, mode, kept, rules):
    wanted = float(F32(1e-40) * 2) if kept else 0
    assert run("Out[0] = In[0] * 2;", [1e-40], 1, "-denorm", mode, type="float") == ([wanted], rules)


@pytest.mark.parametrize(("qualifier", "rules"), [("", {"fused-intermediate", "nan-or-infinity"}), ("precise", set())])
def test_only_fast_arithmetic_is_free(run, qualifier, rules):
    body = f"{qualifier} float x = In[0] * 3 - In[2], y = In[1] + In[0]; Out[0] = x; Out[1] = y;"
    assert run(body, [1 / 3, np.inf, 1], 2, type="float") == ([0, np.inf], rules)


def test_a_finding_quotes_dxil_and_has_its_line(dxil):
    source = hlsl("int x = In[0];\nOut[0] = 5 / x;")
    work = pipeline(buffer("In", [0]), buffer("Out", [0]))
    (finding,) = examine(Program(work, dxil(source, "-Zi", "-Qembed_debug", profile="cs_6_0"))).findings
    assert (finding.instruction, finding.message.split()[0]) == ("%5 = sdiv i32 5, %4", "sdiv")
    assert source.splitlines()[finding.line - 1] == "Out[0] = 5 / x;" and finding.file.endswith(".hlsl")


def test_a_slice_and_a_swap(dxil):
    body = "if (In[0] > 0) Out[0] = In[1] / In[2]; Out[1] = In[1] ^ 9;"
    program = Program(pipeline(buffer("In", [1, -8, 2]), buffer("Out", [0, 0])), dxil(hlsl(body)))
    traced = program.run(trace=True)
    makers = [{program.module.mnemonic(each): each for each in traced.makers("Out", [n])} for n in range(2)]
    assert [each.keys() & {"icmp", "sdiv", "xor"} for each in makers] == [{"icmp", "sdiv"}, {"xor"}]
    swaps = {makers[0]["sdiv"].index: lambda call: call.run(*call.operands, name="OpUDiv")}
    assert contents(program.run(swaps=swaps)).tolist() == [2**31 - 4, -8 ^ 9]


@pytest.mark.parametrize("profile", ["cs_6_0", "cs_6_2"])
def test_minimum_precision_takes_32_bits_in_memory(dxil, profile):
    source = """RWStructuredBuffer<min16float2> Out; cbuffer C : register(b1) { min16float a; min16int b; };
        [numthreads(1,1,1)] void main() { Out[0] = Out[0].yx * a + b; }"""
    constants = buffer("C", np.array([F32(2).view(np.int32), -1], np.int32))
    work = pipeline(buffer("Out", [1.5, 2.5], stride=8), constants, kinds={"C": "ConstantBuffer"})
    program = Program(work, dxil(source, profile=profile))
    assert contents(program.run()).tolist() == [4, 2]
    relaxed = [each for each in program.run().executed if "RelaxedPrecision" in program.module.decorations(each.result)]
    assert "OpFMul" in {each.name for each in relaxed}


@pytest.mark.parametrize(("address", "rules"), [(4, set()), (5, {"misaligned-access"})])
def test_a_raw_address(dxil, address, rules):
    source = """RWByteAddressBuffer In; RWStructuredBuffer<uint64_t> Out;
        [numthreads(1,1,1)] void main() { Out[0] = In.Load<uint64_t>(In.Load(0)); }"""
    work = pipeline(buffer("In", [address, 1, 2]), buffer("Out", [0], np.uint64), kinds={"In": "RWByteAddressBuffer"})
    examination = examine(Program(work, dxil(source)))
    assert {each.rule for each in examination.findings} == rules
    assert rules or contents(examination).tolist() == [1 + (2 << 32)]


@pytest.mark.parametrize(
    ("declaration", "kind", "complaint"),
    [
        ("RWStructuredBuffer<int2>", "RWStructuredBuffer", "has elements of 8 bytes, but those of Out have 4"),
        ("RWBuffer<int>", "RWStructuredBuffer", "needs a RWBuffer, but Out is a RWStructuredBuffer"),
        ("RWBuffer<float>", "RWBuffer", "has texels of floats, but those of Out are int32"),
    ],
)
def test_a_descriptor_of_another_kind(dxil, declaration, kind, complaint):
    module = dxil(f"{declaration} Out; [numthreads(1,1,1)] void main() {{ Out[0] = 1; }}")
    (finding,) = examine(Program(pipeline(buffer("Out", [0, 0]), kinds={"Out": kind}), module)).findings
    assert finding.rule == "descriptor-mismatch" and complaint in finding.message


def test_a_register_that_is_not_bound_is_refused(dxil):
    module = dxil("RWBuffer<int> Out : register(u3, space1); [numthreads(1,1,1)] void main() { Out[0] = 1; }")
    with pytest.raises(DeviceError, match="uses u3 in space 1"):
        Program(pipeline(buffer("Out", [0])), module).run()


@pytest.mark.parametrize(
    ("table", "rules"), [("UAV(u7, flags = DESCRIPTORS_VOLATILE)", set()), ("UAV(u7)", {"out-of-bounds"})]
)
def test_a_root_signature_decides_the_registers_and_the_bounds(dxil, table, rules):
    source = f"""RWStructuredBuffer<int> Out : register(u7); StructuredBuffer<int> In : register(t2);
        cbuffer C : register(b5) {{ int scale; }};
        [RootSignature("RootConstants(num32BitConstants = 1, b5), DescriptorTable({table}), SRV(t2)")]
        [numthreads(1,1,1)] void main() {{ Out[0] = In[1] * scale + Out[4]; }}"""
    work = pipeline(buffer("Out", [0]))
    parameters = (
        RootParameter(kind="Constant", name="C"),
        RootParameter(kind="DescriptorTable"),
        RootParameter(kind="RootDescriptor", resource=Resource(name="In", kind=ResourceKind.STRUCTURED_BUFFER)),
    )
    work = replace(work, buffers=(*work.buffers, buffer("C", [3]), buffer("In", [1, 5])), root_parameters=parameters)
    examination = examine(Program(work, dxil(source)))
    assert (contents(examination).tolist(), {each.rule for each in examination.findings}) == ([15], rules)


def test_the_heap_an_array_and_counters(dxil):
    source = """[numthreads(2,1,1)] void main(uint i : SV_GroupIndex) {
        RWStructuredBuffer<int> Out = ResourceDescriptorHeap[NonUniformResourceIndex(5 + i)];
        Out.IncrementCounter(); Out.IncrementCounter(); Out[0] = Out.DecrementCounter() + 10 * i; }"""
    resource = Resource(name="Out", kind=ResourceKind.RW_STRUCTURED_BUFFER, heap_index=5, has_counter=True)
    work = pipeline(Buffer(name="Out", format=Format.INT32, data=(bytes(4),) * 2))
    replay = Program(replace(work, descriptor_sets=(DescriptorSet(resources=(resource,)),)), dxil(source)).run()
    assert (contents(replay).tolist(), replay.buffer("Out").counters) == ([1, 11], (1, 1))


def test_a_static_sampler(dxil):
    source = """Texture2D<float> T; RWStructuredBuffer<float> Out : register(u1); SamplerState S;
        [RootSignature("DescriptorTable(SRV(t0), UAV(u1)), StaticSampler(s0, filter = FILTER_MIN_MAG_POINT_MIP_LINEAR,"
            "addressU = TEXTURE_ADDRESS_WRAP, addressV = TEXTURE_ADDRESS_BORDER)")]
        [numthreads(1,1,1)] void main() {
          Out[0] = T.SampleLevel(S, float2(1.75, 0.25), 0); Out[1] = T.SampleLevel(S, float2(0.25, 1.5), 0);
          Out[2] = T.SampleLevel(S, 0.25, 0.5); uint3 size; T.GetDimensions(1, size.x, size.y, size.z);
          Out[3] = size.x * 10 + size.z; }"""
    texture = buffer("T", [2.0, 3, 4, 5, 10], output_props=OutputProps(width=2, height=2, depth=1, mip_levels=2))
    work = pipeline(texture, buffer("Out", [0.0] * 4), kinds={"T": "Texture2D"})
    assert contents(Program(work, dxil(source)).run()).tolist() == [3, 1, 6, 12]


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("T.GatherCmpRed(Less, 0.5, 3.5)", [1, 1, 0, 0]),
        ("T.GatherCmpGreen(Less, 0.5, 3.5)", [0, 0, 0, 1]),
        ("T.GatherRed(S, float2(1, 0.5), int2(Out[0] - 1, 0))", [4, 6, 2, 0]),
        ("T.Load(0, int2(Out[0] - 47, 0)).xyxy", [2, 1, 2, 1]),
        ("T.SampleLevel(S, 0.25, 0, int2(0, Out[0] - 47)).xyxy", [4, 3, 4, 3]),
    ],
)
def test_compared_channels_and_offsets_that_wrap(dxil, expression, wanted):
    source = f"""Texture2D<float4> T; RWStructuredBuffer<float> Out : register(u1);
        SamplerState S : register(s2); SamplerComparisonState Less : register(s3);
        [numthreads(1,1,1)] void main() {{ float4 v = {expression}; for (int n = 0; n < 4; n++) Out[n] = v[n]; }}"""
    texture = buffer("T", [0.0, 7, 2, 1, 4, 3, 6, 0], channels=2, output_props=OutputProps(width=2, height=2, depth=1))
    samplers = (Sampler(name="S"), Sampler(name="Less", kind="SamplerComparison", comparison_op="Less"))
    work = pipeline(texture, buffer("Out", [64.0] * 4), kinds={"T": "Texture2D"}, samplers=samplers)
    assert contents(Program(work, dxil(source, profile="cs_6_7")).run()).tolist() == wanted


@pytest.mark.parametrize("profile", ["cs_6_0", "cs_6_6"])
@pytest.mark.parametrize(("row", "rules"), [(1, set()), (2, {"out-of-bounds"}), (100, set())])
def test_a_constant_buffer_is_undefined_between_its_declared_and_its_bound_size(dxil, profile, row, rules):
    source = """RWStructuredBuffer<int> Out; cbuffer C : register(b1) { int rows[2]; };
        [numthreads(1,1,1)] void main() { Out[0] = rows[Out[0]]; }"""
    work = pipeline(buffer("Out", [row]), buffer("C", [5] * 16), kinds={"C": "ConstantBuffer"})
    assert {each.rule for each in examine(Program(work, dxil(source, profile=profile))).findings} == rules


def test_a_partition_ignores_lanes_that_are_not_active(run):
    body = "if (t != 1) Out[t] = WaveMultiPrefixSum(In[t], uint4(t ? 0xFFFFFFFC : 3, 0, 0, 0));"
    assert run(body, [1, 2, 3, 4], 4, threads=4) == ([0, 0, 0, 3], set())


def test_clang_writes_a_table_of_halves_with_64_bits_for_each():
    values = Values([Type("array", (FLOATS[16],), 2)])
    set_type, data = Record(1, [0], 0), Record(22, [0x4100_3E00, 0x0091_0000_0000_4100], 0)
    values.read_constants([set_type, data])
    assert values.defined[0].integers == [0x3E00, 0x4100]


def test_a_typed_buffer_of_doubles_holds_integers():
    single, double = 9, 10
    assert [Properties.annotated(Shape.TypedBuffer, each).floating for each in (single, double)] == [True, False]


def test_a_required_wave_size_overrides_the_choice(dxil):
    source = (
        "RWStructuredBuffer<int> Out; [WaveSize(8)] [numthreads(16,1,1)] void main() { Out[0] = WaveActiveSum(1); }"
    )
    examination = examine(Program(pipeline(buffer("Out", [0])), dxil(source)))
    assert (contents(examination).tolist(), examination.findings) == ([8], ())


def test_quads_are_squares_in_a_group_of_two_dimensions(dxil):
    source = """RWStructuredBuffer<int> Out; [numthreads(4,2,1)] void main(uint i : SV_GroupIndex) {
        Out[i] = QuadReadAcrossY(i) + 100 * ddy_fine(float(i)); }"""
    found = contents(Program(pipeline(buffer("Out", [0] * 8)), dxil(source)).run())
    assert found.tolist() == [404, 405, 406, 407, 400, 401, 402, 403]


def test_a_wave_operation_before_a_return_runs_in_its_iteration(run):
    body = """[loop] for (int n = 0; n < In[4]; n++) { if (In[t] == n) { Out[t] = WaveActiveSum(1); return; } }
        Out[t] = 10 * WaveActiveSum(1);"""
    assert run(body, [0, 1, 1, 9, 3], 4, threads=4, profile="cs_6_0") == ([1, 2, 2, 10], {"reconvergence"})


@pytest.mark.parametrize(("fenced", "rules"), [("In", set()), ("Out", {"data-race"})])
def test_a_barrier_on_one_resource_orders_only_that(run, fenced, rules):
    body = f"In[t] = t + 5; Barrier({fenced}, GROUP_SYNC | GROUP_SCOPE); Out[t] = In[1 - t];"
    assert run(body, [0, 0], 2, threads=2, profile="cs_6_8") == ([6, 5], rules)


def test_the_optimiser_makes_integers_of_odd_widths(dxil):
    module = dxil(hlsl("int sum = 0, count = In[0]; for (int n = 0; n < count; n++) sum += n; Out[0] = sum;"))
    program = Program(pipeline(buffer("In", [100_000]), buffer("Out", [0])), module)
    assert any(" i33 " in program.module.render(each) for each in program.module.instructions)
    assert contents(program.run()).tolist() == [sum(range(100_000)) % 2**32]


@pytest.mark.parametrize(("term", "power"), [("n", 1), ("n * n * n", 2)])
def test_the_optimiser_sums_64_bit_numbers_at_a_greater_width(dxil, term, power):
    """The sum of the first cubes is the square of the sum of the first numbers."""
    body = f"uint64_t sum = 0, count = In[0]; for (uint64_t n = 0; n < count; n++) sum += {term}; Out[0] = sum;"
    count = 0x1234_5678_9ABC_DEF3
    work = pipeline(buffer("In", [count], np.uint64), buffer("Out", [0], np.uint64))
    examination = examine(Program(work, dxil(hlsl(body, type="uint64_t"))))
    wanted = (count * (count - 1) // 2) ** power
    assert contents(examination).tolist() == [wanted % 2**64] and not examination.findings


def test_a_conversion_of_the_wrong_kind_of_number_gives_no_values():
    with pytest.raises(UnsupportedError, match="`fptoui` from i32 to i32"):
        LOWERINGS["fptoui"](None, Value("fptoui", I32, (Value("number", I32, (), (42,)),)))


@pytest.mark.parametrize(("first", "wanted"), [(0, [0]), (1, [7])])
def test_the_result_of_a_load_passes_through_a_phi(dxil, first, wanted):
    source = """StructuredBuffer<int4> In; RWStructuredBuffer<int> Out : register(u1), Rest : register(u2);
        [numthreads(1,1,1)] void main() { uint trail = 0; for (uint n = 0; n < 2; n++) {
          for (uint m = 0; m < 3; m++) trail <<= In[1].x;
          if (In[0].x) { Out[0] = In[0].y; break; } Rest[0] = trail; } }"""
    given = buffer("In", [first, 7, *[0] * 6], stride=16)
    work = pipeline(given, buffer("Out", [0]), buffer("Rest", [0]), kinds={"In": "StructuredBuffer"})
    program = Program(work, dxil(source, profile="cs_6_0"))
    assert any("phi %dx.types.ResRet" in program.module.render(each) for each in program.module.instructions)
    examination = examine(program)
    assert (contents(examination).tolist(), examination.findings) == (wanted, ())


def test_what_is_lacking_is_named(dxil):
    source = "Texture3D<int> T; RWBuffer<int> Out; [numthreads(1,1,1)] void main() { Out[0] = T[uint3(0, 0, 0)]; }"
    with pytest.raises(UnsupportedError, match="does not implement Texture3D"):
        Program(pipeline(buffer("Out", [0])), dxil(source))


def test_the_device_takes_its_api_and_wave_size(dxil, compile_hlsl):
    def opened(argument):
        return reference.open_device(DeviceSpec(backend=reference.__name__, argument=argument), None)

    device, work = opened("wave=8,api=d3d12"), pipeline(buffer("In", [0]), buffer("Out", [0]))
    assert (device.info.api, opened("api=vulkan").info.api) == (Api.DIRECTX, Api.VULKAN)
    assert contents(device.run(work, [dxil(hlsl("Out[0] = WaveGetLaneCount();"))])).tolist() == [8]
    with pytest.raises(DeviceError, match="is SPIR-V, and this device takes DXIL"):
        device.run(work, [compile_hlsl(hlsl(""))])
    for wrong in ("api=metal", "d3d12", "wave=4,wave=8"):
        with pytest.raises(NoDeviceError, match="api=d3d12"):
            opened(wrong)


def test_run_has_a_column_for_each_api(dxc, capfd, pytestconfig):
    test = pytestconfig.rootpath / "examples" / "histogram.test"
    status, output = command(capfd, "run", test, "--device", "reference", "--device", "reference:api=d3d12")
    assert status == 0 and "dxc/reference-d3d12  1 PASS" in output


class Flow:
    """Random loops with several exits, with wave operations inside them and after them."""

    def __init__(self, seed, returned="trail"):
        self.random, self.loops, self.returned = random.Random(seed), 0, returned

    def condition(self):
        return f"(trail + In[(t + {self.random.randrange(16)}) % 16]) % {self.random.randrange(2, 6)} == 0"

    def statement(self, depth, in_loop):
        kind = self.random.choice(["wave", "wave", *["leave"] * 2 * in_loop, *["if", "loop", "loop"] * bool(depth)])
        wave = f"trail = trail * 3 + {self.random.choice(['WaveActiveSum(t)', 'WavePrefixCountBits(true)'])};"
        if kind == "leave":
            leave = self.random.choice(["break;", "continue;", f"{wave} break;", f"Out[t] = {self.returned}; return;"])
            return f"if ({self.condition()}) {{ {leave} }}"
        if kind == "if":
            return f"if ({self.condition()}) {self.block(depth - 1, in_loop)} else {self.block(depth - 1, in_loop)}"
        if kind == "loop":
            self.loops += 1
            n, body = f"n{self.loops}", self.block(depth - 1, True)
            if self.random.random() < 0.5:
                return f"[loop] for (uint {n} = 0; {n} < In[t] % 4; {n}++) {body}"
            return f"uint {n} = 0; [loop] while (true) {{ if ({n}++ > In[t] % 3) break; {body} }}"
        return wave

    def block(self, depth, in_loop):
        return "{ " + " ".join(self.statement(depth, in_loop) for _ in range(self.random.randrange(1, 4))) + " }"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHADERTRIAL_SEEDS", "16"))))
def test_invocations_reconverge_as_in_spirv(compile_hlsl, dxil, seed):
    body = f"uint trail = t; {Flow(seed).block(3, False)} Out[t] = trail * 64 + WaveActiveSum(1);"
    source = hlsl(body, threads=16, type="uint")
    work = pipeline(buffer("In", np.random.default_rng(seed).integers(0, 99, 16), np.uint32), buffer("Out", [0] * 16))
    modules = compile_hlsl(source, "-Od"), dxil(source, "-Od", profile=["cs_6_0", "cs_6_6"][seed % 2])
    assert contents(Program(work, modules[1]).run()).tolist() == contents(Program(work, modules[0]).run()).tolist(), (
        body
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHADERTRIAL_SEEDS", "24"))))
def test_a_wave_operation_before_a_return_gives_spirvs_values_or_a_finding(compile_hlsl, dxil, seed):
    flow = Flow(seed, returned="trail * 5 + WaveActiveSum(t + 1)").block(2, False)
    source = hlsl(f"uint trail = t; {flow} Out[t] = trail * 64 + WaveActiveSum(1);", threads=16, type="uint")
    work = pipeline(buffer("In", np.random.default_rng(seed).integers(0, 99, 16), np.uint32), buffer("Out", [0] * 16))
    examination = examine(Program(work, dxil(source, profile="cs_6_0")), skip=["wave-size"])
    is_same = (contents(examination) == contents(Program(work, compile_hlsl(source, "-Od")).run())).all()
    assert is_same or [each.rule for each in examination.findings] == ["reconvergence"], flow


@pytest.mark.parametrize(
    ("loop", "wanted"),
    [
        ("[loop] while (true) { if (n == In[4]) break; if (In[t] == 7) break; LEAVE n++; }", [1, 2, 2, 10]),
        ("if (t < 3) [loop] for (; n < In[4]; n++) { In[5 + t] = WaveActiveSum(n); LEAVE }", [1, 2, 2, 10]),
    ],
)
def test_the_end_of_a_loop_is_told_from_a_return_when_other_paths_lead_there(run, loop, wanted):
    leave = "if (In[t] == n) { Out[t] = WaveActiveSum(1); return; }"
    body = f"int n = 0; {loop.replace('LEAVE', leave)} Out[t] = 10 * WaveActiveSum(1);"
    assert run(body, [0, 1, 1, 9, 3, 0, 0, 0], 4, threads=4, profile="cs_6_0") == (wanted, {"reconvergence"})


def test_lanes_that_are_only_guessed_to_be_inactive_are_no_undefined_behaviour(run):
    body = """int n = 0; [loop] while (true) { if (n == In[4]) { Out[t] = 7; return; } if (In[t] == n++) break; }
        Out[t] = WaveReadLaneAt(n, 3);"""
    assert run(body, [0, 1, 1, 9, 3], 4, threads=4, profile="cs_6_0")[1] == {"reconvergence"}


def test_a_barrier_after_a_loop_with_several_exits_is_not_divergent(run):
    body = """int n = 0; while (true) { if (n == In[t]) break; n++; if (n == 3) { n = 9; break; } }
        S[t] = n; GroupMemoryBarrierWithGroupSync(); Out[t] = S[3 - t] * 10 + WaveActiveSum(1);"""
    assert run(body, [0, 1, 2, 7], 4, threads=4, declarations="groupshared int S[4];") == ([94, 24, 14, 4], set())
