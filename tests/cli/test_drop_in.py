import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

SHADER = """
RWBuffer<float4> Out;
[numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { Out[i] = float4(i, 0.5, 0, 1); }
"""
PIPELINE = """
Shaders: [ { Stage: Compute, Entry: main } ]
Buffers: [ { Name: Out, Format: Float32, Channels: 4, FillSize: 32, OutputProps: { Width: 2, Height: 1, Depth: 1 } } ]
DescriptorSets:
  - Resources:
    - { Name: Out, Kind: RWBuffer, DirectXBinding: { Register: 0, Space: 0 }, VulkanBinding: { Binding: 0 } }
"""


@pytest.fixture
def tool(lavapipe, compile_hlsl):
    Path("a.spv").write_bytes(compile_hlsl(SHADER))
    Path("p.yaml").write_text(PIPELINE, encoding="utf-8")

    def run(command, program=(sys.executable, "-m", "shadertrial"), stdin=""):
        environment = os.environ | {"VK_DRIVER_FILES": str(lavapipe), "VK_ICD_FILENAMES": str(lavapipe)}
        return subprocess.run(
            [*program, *command.split()], input=stdin, capture_output=True, encoding="utf-8", env=environment
        )

    return run


def test_the_offloader_prints_what_the_device_wrote(tool):
    result = tool("offloader -debug-layer -adapter-regex=LLVMPIPE - a.spv", stdin=PIPELINE)
    assert result.returncode == 0, result.stderr
    assert "    Data:            [ 0, 0.5, 0, 1, 1, 0.5, 0, 1 ]\n" in result.stdout


def test_an_image_goes_from_the_offloader_to_imgdiff(tool):
    assert tool("offloader p.yaml a.spv -r Out -o out.png").returncode == 0
    Image.fromarray(np.array([[[0, 186, 0], [255, 186, 0]]], np.uint8)).save("golden.png")
    assert tool("imgdiff -mode exact out.png golden.png").returncode == 0


def test_a_copy_of_the_program_is_the_tool_of_its_name(tool):
    script = shutil.which("shadertrial", path=sysconfig.get_path("scripts"))
    if not script:
        pytest.skip("the package is not installed with its script")
    copy = shutil.copy(script, Path.cwd() / f"api-query{Path(script).suffix}")
    (device,) = (device for device in yaml.safe_load(tool("", [copy]).stdout)["Devices"] if device["API"] == "Vulkan")
    assert device["Description"].startswith("llvmpipe")
    assert device["Features"]["shaderInt64"] is True
    assert "VK_EXT_mesh_shader" in [extension["ExtensionName"] for extension in device["Extensions"]]


def test_api_query_lists_the_layers(tool, toolchain, monkeypatch):
    monkeypatch.setenv("VK_LAYER_PATH", str(toolchain.layer_directory))
    (device,) = (device for device in yaml.safe_load(tool("api-query").stdout)["Devices"] if device["API"] == "Vulkan")
    (layer,) = (layer for layer in device["Layers"] if layer["LayerName"] == "VK_LAYER_KHRONOS_validation")
    assert list(layer) == ["LayerName", "SpecVersion", "ImplVersion", "LayerDesc"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("offloader --help", 0, "--adapter-regex <regex>"),
        ("offloader p.yaml a.spv -adapter-regex=none", 1, "gpu-exec: error: No Vulkan device matches"),
        ("offloader p.yaml a.spv -adapter-regex=(", 1, "not a regular expression"),
        ("offloader a.spv a.spv", 1, "a.spv:1:1: error: "),
        ("api-query -x", 1, "api-query: Unknown command line argument '-x'."),
    ],
)
def test_messages(tool, command, status, message):
    result = tool(command)
    assert result.returncode == status
    assert message in result.stdout + result.stderr
