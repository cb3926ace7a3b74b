import pytest

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.errors import InputError
from shadertrial.runner.facts import compiler_facts, device_facts
from shadertrial.suite.features import FeatureRules
from shadertrial.toolchain.settings import Settings, load_settings

RULES = FeatureRules(Settings())
SHADER_MODELS = {f"SM_6_{minor}" for minor in range(10)}


def test_a_vulkan_device():
    info = DeviceInfo(
        api="Vulkan",
        description="AMD Radeon RX 9070",
        driver_version="25.9.1 (LLPC)",
        capabilities={"shaderInt16": True, "shaderFloat64": False},
        extensions={"VK_EXT_mesh_shader": 1},
    )
    versions = {"driver-25", "driver-25.9", "driver-25.9.1"}
    assert RULES.derive(device_facts(info)) == {"Vulkan", "AMD", "Int16", "VK_EXT_mesh_shader", "MeshShader"} | (
        versions | SHADER_MODELS
    )


def test_warp_takes_the_hosts_architecture_and_not_its_vendor():
    capabilities = {"HighestShaderModel": "6.1", "WaveLaneCountMin": 4, "WaveLaneCountMax": 8}
    info = DeviceInfo(
        api="DirectX",
        description="Microsoft Basic Render Driver",
        capabilities=capabilities | {"MeshShaderTier": "NotSupported", "Native16BitShaderOpsSupported": True},
    )
    assert RULES.derive(device_facts(info) | {"machine": ["arm64"]}) == {
        *("DirectX", "WARP", "arm64", "host-arm64", "Int16", "Half"),
        *("SM_6_0", "SM_6_1", "WaveSize_4", "WaveSize_8"),
    }


def test_shader_model_5_1_is_not_6_1():
    info = DeviceInfo(api="DirectX", description="An old GPU", capabilities={"HighestShaderModel": "5.1"})
    assert RULES.derive(device_facts(info)) == {"DirectX"}


def test_a_compiler():
    facts = compiler_facts(Compiler(family="Clang", version="22.1"))
    assert RULES.derive(facts) == {"Clang", "Clang-22", "Clang-22.1"}


def test_what_rules_can_produce():
    assert all(map(RULES.can_produce, ["QC", "AppleM9", "VK_KHR_anything", "WaveSize_128", "DXC-1.9", "{{.*}}"]))
    assert not any(map(RULES.can_produce, ["Clang-Vulkan", "Nvidia", "WaveSize32", "vulkan"]))


@pytest.mark.parametrize(
    "text",
    [
        "worker = 2",
        "workers = 0",
        "compilers = 'dxc'",
        "compilers = [",
        "feature-rules = [{ when = { api = '(' }, add = ['X'] }]",
        "feature-rules = [{ add = ['{missing}'] }]",
    ],
)
def test_bad_settings_name_their_file(tmp_path, text):
    (tmp_path / "shadertrial.toml").write_text(text)
    with pytest.raises(InputError, match=r"shadertrial\.toml"):
        load_settings(tmp_path)


def test_paths_in_settings_start_at_the_file(tmp_path):
    (tmp_path / "shadertrial.toml").write_text("store = 'ci.db'", encoding="utf-8-sig")
    assert load_settings(tmp_path / "some" / "folder").store_path() == tmp_path / "ci.db"
