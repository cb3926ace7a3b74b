"""`offloader:PATH`, over our own drop-in tools and over programs that fail as upstream's do."""

import struct
import sys

import pytest

from shadertrial.api import run
from shadertrial.devices import external, specs
from shadertrial.devices.protocol import DeviceLostError, Layers, NoDeviceError
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.load import load_pipeline
from shadertrial.records import Kind, Status

SOURCE = """
[[vk::binding(0)]] RWBuffer<float> Thirds;
[[vk::binding(1), vk::counter_binding(2)]] RWStructuredBuffer<uint> Counted;
[numthreads(1,1,1)] void main() {
    Thirds[0] = asfloat(0x3EAAAAAB);
    Counted[Counted.IncrementCounter()] = 7;
}
"""
PIPELINE = """
Shaders: [{Stage: Compute, Entry: main}]
Buffers:
  - {Name: Thirds, Format: Float32, Data: [0, 0.1234567891]}
  - {Name: Counted, Format: UInt32, FillSize: 8}
  - {Name: Rounded, Format: Float32, Data: [0.333333, 0.1234567891]}
Results: [{Result: Exact, Rule: BufferExact, Actual: Thirds, Expected: Rounded}]
DescriptorSets:
  - Resources:
    - {Name: Thirds, Kind: RWBuffer, DirectXBinding: {Register: 0, Space: 0}, VulkanBinding: {Binding: 0}}
    - Name: Counted
      Kind: RWStructuredBuffer
      HasCounter: true
      DirectXBinding: {Register: 1, Space: 0}
      VulkanBinding: {Binding: 1, CounterBinding: 2}
"""
TEST = f"""#--- source.hlsl{SOURCE}//--- pipeline.yaml{PIPELINE}...
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""
DEVICES = """Devices:
- API: Vulkan
  Description: Apple M4
  Driver: MoltenVK
  Driver Version: "1.4.0"
  Features: \n    shaderInt16: true
  Extensions:
  - ExtensionName: VK_KHR_16bit_storage
    SpecVersion: 1
- API: DirectX
  Description: Microsoft Basic Render Driver
  Features: \n    HighestShaderModel: 6.10
    WaveLaneCountMin: 4
- API: Metal
  Description: Apple M4
  Driver: \n  Driver Version: ""
  GPUGeneration: Unknown
  FamilyPrefix: 0x0000
  Features: \n    MeshShader: true
"""
STACK_DUMP = """PLEASE submit a bug report and include the crash backtrace.
Stack dump:
0.\tProgram arguments: offloader pipeline.yaml shader0.o
0  offloader          0x0000000102a5c1f0 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 56
1  libsystem_platform.dylib 0x000000018e2d6de4 _sigtramp + 56
2  AGXMetalG16G       0x0000000110f1a2b4 compile + 20
"""


@pytest.fixture
def drop_ins(program, lavapipe, monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", str(lavapipe))
    for name in ("api-query", "offloader"):
        path = program(name, f"import sys; from shadertrial.cli import main; sys.exit(main(['{name}', *sys.argv[1:]]))")
    return path


@pytest.fixture
def failing(program):
    """A build whose offloader prints this and ends so."""

    def build(message="", ending="sys.exit(1)"):
        program("api-query", f"print({DEVICES!r})")
        return program("offloader", f"import os, sys\nprint({message!r}, file=sys.stderr, flush=True)\n{ending}").parent

    return build


def results_on(tmp_path, dxc, *devices):
    (tmp_path / "one.test").write_text(TEST, encoding="utf-8")
    trials = []
    run([tmp_path / "one.test"], compilers=[str(dxc.path)], devices=devices, record=False,
        observer=lambda trial, *_: trials.append(trial))  # fmt: skip
    return [trial.result for trial in trials]


def execute(path, module=b""):
    device = external.open_device(specs.parse_device(f"offloader:{path}"), Layers())
    return device.run(load_pipeline(PIPELINE.encode(), "pipeline.yaml"), [module])


def test_returns_exact_bits_and_counters(drop_ins, compile_hlsl, monkeypatch):
    monkeypatch.setenv(specs.GPU_NAME_VARIABLE, "llvmpipe")
    thirds, counted, _ = execute(drop_ins, compile_hlsl(SOURCE)).buffers
    assert thirds.data == (struct.pack("<2f", 1 / 3, 0.1234567891),)
    assert (counted.data, counted.counters) == ((struct.pack("<2I", 7, 0),), (1,))


def test_a_wrong_value_is_the_same_outcome_as_on_the_native_back_end(drop_ins, lavapipe, dxc, tmp_path):
    first, second = results_on(tmp_path, dxc, f"offloader:{drop_ins.parent}#llvmpipe", f"icd:{lavapipe}")
    assert first.outcome.kind is Kind.WRONG_VALUE
    assert (first.outcome.signature, first.outcome.mismatches) == (second.outcome.signature, second.outcome.mismatches)


def test_metal_comes_first_and_a_pattern_picks_another(failing, monkeypatch):
    spec = specs.parse_device(f"offloader:{failing()}")
    metal, vulkan, warp = external.list_devices(spec)
    assert (metal.api, metal.capabilities) == ("Metal", {"MeshShader": True})
    assert (vulkan.driver_version, vulkan.extensions) == ("1.4.0", {"VK_KHR_16bit_storage": 1})
    assert (warp.capabilities["HighestShaderModel"], warp.wave_size, warp.software) == ("6.10", 4, True)
    monkeypatch.setenv(specs.GPU_NAME_VARIABLE, "vulkan apple")
    assert external.list_devices(spec) == [vulkan]
    monkeypatch.setenv(specs.GPU_NAME_VARIABLE, "Radeon")
    with pytest.raises(NoDeviceError, match="it has: Vulkan Apple M4, "):
        external.open_device(spec, Layers())


@pytest.mark.parametrize(
    ("message", "status", "signature"),
    [
        ("gpu-exec: error: Failed to create library.", Status.FAIL, "device error: Failed to create library."),
        ("Validation Error: [ VUID-a-b-01 ]\ngpu-exec: error: Failed.", Status.FAIL, "validation error: VUID-a-b-01"),
        ("YAML:4:9: error: unknown key 'ArraySlices'", Status.UNSUPPORTED, "not supported"),
        ("error while loading shared libraries", Status.UNRESOLVED, "harness error"),
    ],
)
def test_failures_become_outcomes(failing, dxc, tmp_path, message, status, signature):
    (result,) = results_on(tmp_path, dxc, f"offloader:{failing(message)}")
    assert result.status is status
    assert result.outcome.signature.startswith(signature)


def test_a_crash_has_its_cause_and_module(failing, dxc, tmp_path):
    windows = sys.platform == "win32"
    folder = failing(STACK_DUMP, "os._exit(-0x3FFFFFFB)" if windows else "os.kill(os.getpid(), 11)")
    (result,) = results_on(tmp_path, dxc, f"offloader:{folder}")
    assert (result.outcome.kind, result.outcome.module) == (Kind.CRASH, "AGXMetalG16G")
    assert result.outcome.exit_name == ("STATUS_ACCESS_VIOLATION" if windows else "SIGSEGV")
    with pytest.raises(DeviceLostError, match="AGXMetalG16G"):
        execute(folder)


def test_an_offloader_that_returns_nothing_is_never_a_pass(failing):
    with pytest.raises(NoDeviceError, match="exit code 0 and no buffers"):
        execute(failing(ending="sys.exit(0)"))


def test_output_past_the_limit_is_refused(failing, monkeypatch):
    monkeypatch.setattr(external, "MAX_OUTPUT_BYTES", 15)
    with pytest.raises(UnsupportedError, match="at most"):
        execute(failing())


def test_a_missing_or_garbled_api_query_is_named(program):
    offloader = program("offloader", "")
    with pytest.raises(Error, match="no program named api-query"):
        execute(offloader)
    program("api-query", "print('Usage: something else')")
    with pytest.raises(Error, match=r"cannot read what .*api-query"):
        execute(offloader)


@pytest.mark.parametrize(("known", "status"), [("Novel", Status.PASS), ("Other", Status.FAIL)])
def test_a_key_that_only_the_build_knows_is_left_to_it(failing, dxc, tmp_path, known, status):
    reads = f"sys.exit(0 if '{known}: 1' in open(sys.argv[-2]).read() else \"YAML:4:9: error: unknown key 'Novel'\")"
    (tmp_path / "one.test").write_text(TEST.replace("HasCounter: true", "Novel: 1"), encoding="utf-8")
    device = f"offloader:{failing(ending=reads)}#vulkan"
    (result,) = run([tmp_path / "one.test"], compilers=[str(dxc.path)], devices=[device], record=False).results
    assert (result.status, result.outcome.kind) == (status, Kind.PASSED if status is Status.PASS else Kind.BAD_TEST)
