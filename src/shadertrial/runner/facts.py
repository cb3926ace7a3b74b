"""The facts of a compiler, a device and this machine, as the feature rules read them."""

import platform
import re
import sys
from functools import cache
from pathlib import Path

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.records import Api
from shadertrial.suite.features import Facts

_LATEST_SHADER_MODEL = 9  # Only D3D12 has a shader model to ask for; upstream grants the other APIs all of them.
_MACHINES = {"amd64": "x64", "x86_64": "x64", "aarch64": "arm64"}
_PF_AVX512F_INSTRUCTIONS_AVAILABLE = 41


def facts_of(compiler: Compiler, device: DeviceInfo | None, *, golden_images: bool) -> Facts:
    return host_facts(golden_images=golden_images) | compiler_facts(compiler) | (device_facts(device) if device else {})


def host_facts(*, golden_images: bool) -> dict[str, list[str]]:
    return {
        "os": [platform.system()],
        "machine": [machine()],
        "cpu": _cpu_flags(),
        "golden_images": [_spelled(golden_images)],
    }


def compiler_facts(compiler: Compiler) -> dict[str, list[str]]:
    _, minor, *_ = (*compiler.numeric_version, -1, -1)
    return {
        "compiler": [compiler.family],
        "compiler_version": _prefixes(compiler.version),
        "dxil_minor": [str(each) for each in range(minor + 1) if compiler.family == "DXC"],
    }


def machine() -> str:
    name = platform.machine().lower()
    return _MACHINES.get(name, name)


def version_number(text: str) -> str:
    """The version number in a text, such as `26.2.3` in `Mesa 26.2.3 (LLVM 21.1.8)`."""
    found = re.search(r"\d+(\.\d+)+", text)
    return found[0] if found else ""


def device_facts(device: DeviceInfo) -> dict[str, list[str]]:
    capabilities = device.capabilities
    latest = _LATEST_SHADER_MODEL
    if device.api is Api.DIRECTX:
        major, _, minor = str(capabilities.get("HighestShaderModel", "6.0")).partition(".")
        latest = -1 if major == "5" else int(minor or 0)
    fewest, most = (int(capabilities.get(f"WaveLaneCount{end}", 0)) for end in ("Min", "Max"))
    converter = _metal_converter() if device.api is Api.METAL else ""
    return {
        **{name: [_spelled(value)] for name, value in capabilities.items()},
        "api": [device.api],
        "description": [device.description],
        "driver": [device.driver],
        "driver_version": _prefixes(version_number(device.driver_version)),
        "gpu_generation": [device.gpu_generation],
        "extension": list(device.extensions),
        "shader_model": [f"6.{minor}" for minor in range(latest + 1)],
        "wave_size": [str(size) for power in range(8) if fewest <= (size := 1 << power) <= most],
        "backend_feature": list(device.lit_features),
        "metal_converter": [converter],
        "metal_converter_major": [str(major + 1) for major in range(int(converter.partition(".")[0] or 0))],
    }


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _prefixes(version: str) -> list[str]:
    """Each prefix of a version, such as `22`, `22.3` and `22.3.6`, so that a directive can be as exact as it needs."""
    parts = version.split(".") if version else []
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


@cache
def _cpu_flags() -> list[str]:
    if sys.platform == "win32":
        import ctypes

        present = ctypes.windll.kernel32.IsProcessorFeaturePresent(_PF_AVX512F_INSTRUCTIONS_AVAILABLE)
        return ["avx512f"] if present else []
    if not (info := Path("/proc/cpuinfo")).exists():
        return []
    with info.open(encoding="ascii", errors="replace") as lines:
        return next((line.split()[2:] for line in lines if line.startswith("flags")), [])


@cache
def _metal_converter() -> str:
    import shutil
    import subprocess

    if not (program := shutil.which("metal-shaderconverter")):
        return ""
    return version_number(subprocess.run([program, "--version"], capture_output=True).stdout.decode(errors="replace"))
