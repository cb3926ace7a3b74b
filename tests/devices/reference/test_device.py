"""The back end, its limits, and modules that are not what they should be."""

import random
import struct
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError, Layers, NoDeviceError
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.interpreter import StepLimitError
from shadertrial.devices.reference.program import Program
from shadertrial.devices.specs import list_devices, open_device, parse_device
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.model import PipelineKind, Shader, Stage
from shadertrial.shaders.spirv import MalformedModuleError
from tests.devices.reference.kernels import assembly, buffer, contents, hlsl, pipeline

WORK = pipeline(buffer("In", [1, 2, 3, 4]), buffer("Out", [0] * 4))


@pytest.fixture
def device():
    return open_device(parse_device("reference"), Layers())


def test_the_wave_size_is_part_of_the_configuration(compile_hlsl):
    device = open_device(parse_device("reference:wave=8"), Layers())
    assert {"Reference", "WaveSize_8"} <= device.info.lit_features
    assert (device.info.api, device.info.wave_size, device.info.software) == ("Vulkan", 8, True)
    execution = device.run(WORK, [compile_hlsl(hlsl("Out[0] = WaveGetLaneCount();"))])
    assert (contents(execution)[0], [finding.rule for finding in execution.findings]) == (8, ["wave-size"])
    assert WORK.buffer("Out").data == (bytes(16),)


@pytest.mark.parametrize("argument", ["wave=3", "wave=256", "wave=0", "wave=", "8"])
def test_other_wave_sizes_are_refused(argument):
    with pytest.raises(NoDeviceError, match="4, 8, 16, 32, 64, 128"):
        list_devices(replace(parse_device("reference"), argument=argument))


def test_describing_the_device_does_not_import_numpy():
    code = "import sys, shadertrial.devices.reference, shadertrial.shaders.spirv; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_what_the_device_lacks_is_named(device, assemble, compile_hlsl):
    with pytest.raises(UnsupportedError, match="does not implement OpReadClockKHR"):
        device.run(WORK, [assemble(assembly("%t = OpReadClockKHR %u64 %c3", ["u32"]))])
    with pytest.raises(UnsupportedError, match="does not run Mesh shaders"):
        device.run(replace(WORK, kind=PipelineKind.MESH, shaders=(Shader(stage=Stage.MESH, entry="main"),)), [b""])
    ray_query = hlsl("RayQuery<0> q; Out[0] = q.Proceed();")
    with pytest.raises(UnsupportedError, match="RayQuery"):
        device.run(WORK, [compile_hlsl(ray_query)])


def test_modules_that_cannot_run(device, assemble, compile_hlsl):
    with pytest.raises(DeviceError, match="DXIL"):
        device.run(WORK, [b"DXBC" + bytes(28)])
    with pytest.raises(DeviceError, match=r"no compute entry point 'main'; it has 'other' \(GLCompute\)"):
        device.run(WORK, [compile_hlsl("[numthreads(1,1,1)] void other() {}", "-E", "other")])
    with pytest.raises(UnsupportedError, match=r"cannot execute `.* = OpIAdd u32 %.*spirv-val"):
        device.run(WORK, [assemble(assembly("%x = OpIAdd %u32 %ids %ids", ["u32"]))])
    with pytest.raises(UnsupportedError, match="recursive"):
        device.run(WORK, [assemble(assembly("%x = OpFunctionCall %void %main", ["u32"]))])
    with pytest.raises(MalformedModuleError, match="not a block of its function"):
        Program(WORK, assemble(assembly("OpBranch %c0 %next = OpLabel", ["u32"])))


def test_an_endless_loop_hits_the_step_limit(compile_hlsl):
    program = Program(WORK, compile_hlsl(hlsl("while (i == 2 && In[0]) Out[0]++;", threads=4)))
    with pytest.raises(StepLimitError, match=r"limit of 5,000 steps, with invocation \(2, 0, 0\)"):
        program.run(step_limit=5000)


def test_memory_does_not_grow_with_the_dispatch(compile_hlsl):
    body = """uint a[4] = {i, 1, 2, 3}; S[t] = a[i % 4];
        GroupMemoryBarrierWithGroupSync(); if (!t) InterlockedAdd(Out[0], S[1]);"""
    module = compile_hlsl(hlsl(body, threads=256, declarations="groupshared int S[256];"))

    def peak(groups):
        tracemalloc.start()
        examination = examine(Program(pipeline(*WORK.buffers, groups=(groups, 16, 1)), module))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert (contents(examination)[0], examination.findings, examination.complete) == (16 * groups, (), False)
        return most

    assert peak(128) < 1.2 * peak(32)
    with pytest.raises(UnsupportedError, match="at most 4,294,967,296 invocations"):
        Program(pipeline(*WORK.buffers, groups=(65535,) * 3), module)


@pytest.mark.parametrize(
    "body", ["if (i % 40000 == 0) Out[0] = i;", "if (!i) Out[0] = In[0]; if (i == 40000) In[0] = 9;"]
)
def test_a_race_between_batches_is_found(compile_hlsl, body):
    module = compile_hlsl(hlsl(body, threads=256))
    assert [each.rule for each in examine(Program(pipeline(*WORK.buffers, groups=(200, 1, 1)), module)).findings] == [
        "data-race"
    ]


FUZZED = """
    struct Pair { float2x2 m; int v[2]; }; Texture2D<float4> T; SamplerState Linear; groupshared Pair S[2];
    [noinline] float twice(inout float x) { x *= 2; return sqrt(x); }"""
FUZZED_BODY = """
    S[t % 2].v[t / 2] = In[t]; GroupMemoryBarrierWithGroupSync();
    float x = asfloat(In[1]) + T.SampleLevel(Linear, t, 0).y;
    for (int n = 0; n < In[2]; n++) { switch (n) { case 1: x += twice(x); break; default: x = mul(S[0].m, x.xx).y; } }
    InterlockedMax(Out[t % 2], WavePrefixSum(int(x)) / S[1].v[1] + QuadReadAcrossX(t) << In[0]);"""


def mutated(words, generator):
    words = list(words)
    for _ in range(generator.choice([1, 1, 2, 4])):
        at = generator.randrange(5, len(words))
        words[at] = generator.choice([
            generator.randrange(words[3]),
            generator.choice(words),
            words[at] ^ 1 << generator.randrange(32),
            words[at] & 0xFFFF0000 | generator.randrange(400),
            generator.choice([0, 1, 0x7FFFFFFF, 0xFFFFFFFF]),
        ])  # fmt: skip
    return struct.pack(f"<{len(words)}I", *words)


def test_a_damaged_module_gives_a_result_or_a_clear_error(compile_hlsl, count=300):
    module = compile_hlsl(hlsl(FUZZED_BODY, threads=4, declarations=FUZZED), "-Zi")
    words, generator, results = np.frombuffer(module, "<u4").tolist(), random.Random(5), 0
    for _ in range(count):
        try:
            examine(Program(WORK, mutated(words, generator)), step_limit=2000)
            results += 1
        except Error as error:
            assert "\n" not in str(error)
    assert 0 < results < count
