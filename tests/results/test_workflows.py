import pytest

from shadertrial.records import Configuration
from shadertrial.results.workflows import Workflows
from shadertrial.toolchain.settings import Settings, Workflow

WORKFLOWS = Workflows()


def test_each_built_in_workflow_is_found_by_its_name():
    assert len(WORKFLOWS.configurations) == 29
    assert all(WORKFLOWS.named(each.name) == WORKFLOWS.find(each.name) == each for each in WORKFLOWS.configurations)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Windows-VK-NVIDIA-DXC / test", "Windows Vulkan NVIDIA DXC"),
        ("windows-amd-clang-d3d12-gbv.yaml", "Windows D3D12 AMD Clang GBV"),
        ("Exec-Tests-Windows-NVIDIA (check-hlsl-clang-d3d12) / test", "Windows D3D12 NVIDIA Clang"),
        ("test-results-windows-qc-check-hlsl-vk-lavapipe", "Windows ARM64 Lavapipe DXC"),
        ("Exec-Tests-Windows-Warp (windows-intel, check-hlsl-warp-d3d12)", "Windows D3D12 Warp DXC on windows-intel"),
        ("macOS Metal DXC and macOS Metal Clang", None),
        ("Execution Testing", None),
    ],
)
def test_names(text, name):
    found = WORKFLOWS.find(text)
    assert (found and found.name) == name


@pytest.mark.parametrize(
    ("name", "feature", "state"),
    [
        ("Windows Lavapipe AMD DXC", "AMD", False),
        ("Windows ARM64 Lavapipe DXC", "QC", False),
        ("Windows ARM64 Lavapipe DXC", "arm64", False),
        ("Windows ARM64 Lavapipe DXC", "host-arm64", True),
        ("Windows Vulkan Intel DXC", "Intel-Gen-10", None),
        ("Windows Vulkan Intel DXC", "AVX512", None),
        ("Windows Vulkan QC DXC", "Intel-Gen-10", False),
        ("Windows Vulkan QC DXC", "Double", None),
        ("macOS Metal DXC", "AppleM4", None),
        ("macOS Metal DXC", "NV", False),
    ],
)
def test_what_a_name_fixes(name, feature, state):
    assert WORKFLOWS.has(WORKFLOWS.named(name), feature) is state


def test_a_name_of_the_users_own_leaves_the_vendor_open():
    desk = Configuration(name="desk", features=frozenset({"Vulkan", "DXC"}))
    assert (WORKFLOWS.has(desk, "Metal"), WORKFLOWS.has(desk, "NV")) == (False, None)


def test_settings_add_workflows():
    added = Workflow(name="Board farm", features=("Linux", "Vulkan", "DXC", "Acme", "Double"), aliases=("farm.yml",))
    workflows = Workflows(Settings(workflows=(added,)))
    farm, other = workflows.named("farm.yml"), workflows.named("macOS Metal DXC")
    assert (farm.api, workflows.has(farm, "NV")) == ("Vulkan", False)
    assert (workflows.has(other, "Acme"), workflows.has(other, "Double")) == (False, None)
