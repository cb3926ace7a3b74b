"""Finding and opening devices, validation, and what lasts between runs."""

import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from shadertrial.devices import specs
from shadertrial.devices.protocol import DeviceError, DeviceLostError, Layers, NoDeviceError
from shadertrial.devices.vulkan import memory, vk
from shadertrial.pipeline.load import load_pipeline
from shadertrial.toolchain.directories import TOOLCHAIN_VARIABLE
from tests.devices.vulkan import staged
from tests.devices.vulkan.pipelines import COMPUTE, DOUBLED, DOUBLING, OUT, bound, buffers, sets, shape, values

MIXED = COMPUTE + buffers("Out, Format: Int32, Data: [21]", f"T, Format: Int32, Data: [1], {shape(1, 1)}")
MIXED += sets([OUT, bound("T", "RWTexture2D", 1), bound("T", "Buffer", 2)])


@pytest.fixture
def job(compile_hlsl):
    return lambda text: (load_pipeline(text.encode(), "pipeline.yaml"), [compile_hlsl(DOUBLING)])


def test_describes_itself_as_api_query_does(info, call):
    assert (info.api, info.capabilities["APIMajorVersion"], info.capabilities["robustBufferAccess"]) == (
        "Vulkan",
        1,
        True,
    )
    assert {"shaderDenormPreserveFloat32", "shaderImageInt64Atomics", "maintenance4"} <= info.capabilities.keys()
    assert {"robustBufferAccess", "scalarBlockLayout"} <= info.enabled
    assert {name for name in info.enabled if name.startswith("VK_")} < info.extensions.keys()
    assert "maintenance9" not in info.enabled
    assert info.wave_size >= 4
    assert info.software == info.description.startswith("llvmpipe")
    assert replace(call(staged.listed, layers=Layers())[0], layers=()) == info


def test_pattern_ignores_case_and_a_miss_lists_the_devices(workers, direct_spec, info):
    pattern = info.description[1:5].swapcase()
    assert workers.open_ahead(replace(direct_spec, argument=pattern), Layers()).result() == info
    with pytest.raises(NoDeviceError, match=f"Devices found: {info.description[:5]}"):
        workers.device(replace(direct_spec, argument="no such device"), Layers())


def test_no_driver_is_no_device(workers, tmp_path, toolchain):
    with pytest.raises(NoDeviceError):
        workers.device(specs.vulkan_driver(tmp_path / "missing.json"), Layers())


def test_missing_layer_is_an_error_that_says_what_to_do(tmp_path, toolchain):
    program = f"""
import ctypes; ctypes.CDLL({str(toolchain.loader)!r})
from shadertrial.devices import protocol, specs
specs.open_device(specs.parse_device(""), protocol.Layers(validation=True))"""
    environment = {**os.environ, TOOLCHAIN_VARIABLE: str(tmp_path), "VK_LAYER_PATH": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert "UnsupportedError: -validation-layer needs VK_LAYER_KHRONOS_validation: run `shadertrial" in ended.stderr


def test_every_invalid_run_gets_its_own_vuid_and_none_reaches_the_next(attempt):
    unbound = DOUBLED.replace("{Binding: 0}", "{Binding: 1}")
    for _ in range(12):  # More than the layer's default limit for one message.
        execution = attempt(unbound, DOUBLING)
        (error,) = execution.validation_errors
        assert error.startswith("Validation Error: [ VUID-VkComputePipelineCreateInfo-layout-07988 ]\n")
        assert values(execution.buffers[0]) == [21]
    assert attempt(DOUBLED, DOUBLING).validation_errors == ()


def test_invalid_command_is_not_submitted(attempt):
    text = COMPUTE + buffers("Out, Format: Float32, Data: [1]") + sets([bound("Out", "RWBuffer", 0)])
    execution = attempt(text, "RWBuffer<int> Out; [numthreads(1,1,1)] void main() { Out[0] = 5; }")
    assert "VUID-vkCmdDispatch-format-07753" in execution.validation_errors[0]
    assert values(execution.buffers[0], "f") == [1]


def test_these_tests_would_notice_a_missing_barrier(call, job):
    assert "SYNC-HAZARD" in call(staged.errors_without_barriers, *job(DOUBLED))[0]


def test_bytes_that_are_not_spirv_never_reach_the_driver(execute):
    with pytest.raises(DeviceError, match="not SPIR-V"):
        execute(DOUBLED, b"\x03\x02\x23\x07main\0")


def test_every_object_is_destroyed(call, job):
    assert call(staged.errors_on_closing, *job(MIXED)) == []


def test_memory_does_not_grow(call, job):
    assert call(staged.growth, *job(MIXED), 300, layers=Layers()) < 1 << 20


def test_lost_device_stays_lost(call, job):
    errors = call(staged.errors_after_loss, *job(DOUBLED))
    assert [type(error) for error in errors] == [DeviceLostError] * 2
    assert str(errors[0]) == "Failed to submit to queue. (VkResult = -4)"


def test_size_limit_stops_a_gpu_and_is_noted_on_a_cpu(call, attempt, job, info):
    text = COMPUTE + buffers("Out, Format: Int32, Data: [21]", "Big, Format: Int32, FillSize: 1048576")
    text += sets([OUT, bound("Big", "ConstantBuffer", 1)])
    with pytest.raises(DeviceError, match="The size of 'Big' is 1048576, over the device's maxUniformBufferRange of"):
        call(staged.run_as_hardware, *job(text))
    if info.software:
        execution = attempt(text, DOUBLING, layers=Layers())
        assert [finding.rule for finding in execution.findings] == ["missing-feature"]
        assert values(execution.buffers[0]) == [42]


def test_memory_types_of_a_discrete_gpu():
    local, cached = vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT, vk.MEMORY_PROPERTY_HOST_CACHED_BIT
    visible, coherent = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT, vk.MEMORY_PROPERTY_HOST_COHERENT_BIT
    types = [0, local, visible | cached, visible | coherent, visible | coherent | cached, local | visible | coherent]
    assert memory.choose_type(types, 0b111111, memory.ON_DEVICE) == 1
    assert memory.choose_type(types, 0b111111, memory.ON_HOST) == 4
    assert memory.choose_type(types, 0b101111, memory.ON_HOST) == 3
    with pytest.raises(DeviceError):
        memory.choose_type(types, 0b000111, memory.ON_HOST)


@pytest.mark.parametrize(
    ("declaration", "statement", "complaint"),
    [
        ("[[vk::binding(0, 1)]] Buffer<int> Other;", "Out[0] = Other[0];", "'Other' at descriptor set 1, .*Binding 0"),
        ("[[vk::binding(7)]] Buffer<int> Other;", "Out[0] = Other[0];", "'Other' at descriptor set 0, .*Binding 7"),
        ("", "Out[0] = Out.IncrementCounter();", "the counter of 'Out'"),
    ],
)
def test_a_binding_that_the_pipeline_lacks_never_reaches_the_driver(attempt, declaration, statement, complaint):
    shader = f"RWStructuredBuffer<int> Out; {declaration} [numthreads(1,1,1)] void main() {{ {statement} }}"
    with pytest.raises(DeviceError, match=complaint):
        attempt(DOUBLED, shader, layers=Layers())


def test_a_binding_that_the_shader_only_declares_need_not_be_there(attempt, compile_hlsl):
    module = compile_hlsl(f"{DOUBLING} [[vk::binding(7)]] Buffer<int> Unused;", "-fspv-preserve-bindings")
    assert b"Unused" in module
    assert values(attempt(DOUBLED, module, layers=Layers()).buffers[0]) == [42]
