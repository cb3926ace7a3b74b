"""Choosing an implementation, and learning what it lacks."""

import shutil
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.devices import specs
from shadertrial.devices.d3d12 import device, requirements
from shadertrial.devices.d3d12.capabilities import Limits
from shadertrial.devices.protocol import DeviceError, NoDeviceError
from shadertrial.errors import InputError, UnsupportedError
from shadertrial.pipeline.load import load_pipeline
from shadertrial.runner import device_host
from tests.devices.d3d12.pipelines import DOUBLED, DOUBLING, LAYERS, ONE_BUFFER, bound, sets, values

linux = pytest.mark.skipif(sys.platform != "linux", reason="vkd3d-proton is taken only on Linux")


def test_the_highest_shader_model_of_a_pipeline_counts(compile_hlsl):
    limits = Limits(shader_model=(6, 2), mesh_shader_tier=0, ray_tracing_tier=0, tiled_resources_tier=0)
    old, new = (compile_hlsl(DOUBLING, profile=f"cs_6_{minor}", spirv=False) for minor in (2, 5))
    assert requirements.lacking_shader_model(limits, [old]) is None
    assert requirements.lacking_shader_model(limits, [old, new]) == "shader model 6.5 (it stops at 6.2)"


def test_a_shader_model_above_the_devices_is_named(in_new_worker, proton, compile_hlsl):
    older = replace(proton, environment=(("VKD3D_SHADER_MODEL", "6_2"),))
    arguments = (older, device_host.execute, older, LAYERS, load_pipeline(DOUBLED.encode(), ""))
    assert values(in_new_worker(*arguments, [compile_hlsl(DOUBLING, profile="cs_6_2", spirv=False)]).buffers[0]) == [
        [42]
    ]
    with pytest.raises(UnsupportedError, match=r"vkd3d-proton does not support shader model 6\.5 \(it stops at 6\.2\)"):
        in_new_worker(*arguments, [compile_hlsl(DOUBLING, profile="cs_6_5", spirv=False)])


def run_through_a_device_factory(spec, pipeline, module):
    """vkd3d-proton's core library answers as an Agility SDK does."""
    runtime = device.load_runtime(Path(spec.argument))
    runtime.select_agility_sdk(runtime.core)
    return runtime.sdk_version, specs.open_device(spec, LAYERS).run(pipeline, [module]).buffers[0]


def test_an_agility_sdk_gives_the_device_and_its_root_signatures(in_new_worker, proton, compile_hlsl):
    module = compile_hlsl(DOUBLING, profile="cs_6_0", spirv=False)
    version, out = in_new_worker(
        proton, run_through_a_device_factory, proton, load_pipeline(DOUBLED.encode(), ""), module
    )
    assert version > 600
    assert values(out) == [[42]]


def select_sdk(core):
    device.load_runtime(None).select_agility_sdk(core)


def test_an_agility_sdk_that_is_no_library_is_a_message(in_new_worker, system, tmp_path):
    (core := tmp_path / "D3D12Core.dll").write_text("<html>", "utf-8")
    with pytest.raises(DeviceError, match=r"Failed to load the Agility SDK .*D3D12Core\.dll"):
        in_new_worker(system, select_sdk, core)


def test_vkd3d_proton_names_itself_and_its_reasons_and_leaves_no_file(in_new_worker, workers, proton, compile_hlsl):
    (info,) = workers.list_devices(proton)
    assert (info.description, info.lit_features) == ("vkd3d-proton", {"vkd3d"})
    assert info.driver_version[0].isdigit()
    pipeline = load_pipeline((ONE_BUFFER + sets([bound("Out", "RWStructuredBuffer", 7)])).encode(), "")
    with pytest.raises(DeviceError, match=r"Failed to create PSO.* vkd3d-proton: \w"):
        in_new_worker(proton, device_host.execute, proton, LAYERS, pipeline, [compile_hlsl(DOUBLING, spirv=False)])
    assert list(Path().iterdir()) == []


def test_an_installed_vkd3d_proton_has_both_libraries_in_one_folder(workers, proton, tmp_path):
    library = Path(proton.argument)
    shutil.copy(library, tmp_path)
    (tmp_path / "libvkd3d-proton-d3d12core.so").symlink_to(next(library.parent.parent.glob("*/*-d3d12core.so")))
    assert len(workers.list_devices(specs.parse_device(f"d3d12:{library.name}", tmp_path))) == 1


@linux
def test_a_wrong_library_is_a_message(workers, tmp_path):
    with pytest.raises(InputError, match=r"d3d12\.so: no such file"):
        specs.parse_device("d3d12:d3d12.so", tmp_path)
    (tmp_path / "d3d12.so").write_text("<html>", "utf-8")
    spec = specs.parse_device("d3d12:d3d12.so", tmp_path)
    with pytest.raises(NoDeviceError, match=r"there is no libvkd3d-proton-d3d12core\.so beside"):
        workers.list_devices(spec)
    (tmp_path / "libvkd3d-proton-d3d12core.so").write_text("<html>", "utf-8")
    with pytest.raises(NoDeviceError, match="cannot load"):
        workers.list_devices(spec)


@pytest.mark.parametrize(("tier", "lacking"), [(0, "reserved resources"), (1, "tier 2 of"), (2, "")])
def test_asking_what_is_mapped_needs_the_second_tier(compile_hlsl, tier, lacking):
    limits = Limits(shader_model=(6, 0), mesh_shader_tier=0, ray_tracing_tier=0, tiled_resources_tier=tier)
    source = DOUBLING.replace(
        "Out[0] *= 2", "uint status; Out.Load(0, status); Out[0] = CheckAccessFullyMapped(status)"
    )
    text = ONE_BUFFER + sets([bound("Out", "RWStructuredBuffer", 0, "IsReserved: true")])
    found = requirements.lacking_feature(limits, load_pipeline(text.encode(), ""), [compile_hlsl(source, spirv=False)])
    assert found.startswith(lacking) if lacking else found is None
