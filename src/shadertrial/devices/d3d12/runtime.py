"""Loading Direct3D 12 and finding its adapters."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from ctypes import c_uint32, c_void_p
from pathlib import Path

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import com, dxgi, vkd3d
from shadertrial.errors import Error

RUNTIME_VARIABLE = "SHADERTRIAL_D3D12_RUNTIME"
"""A folder laid out like the one of upstream's offloader, with `d3d10warp.dll`, `D3D12/D3D12Core.dll` or both."""

_LOAD_LIBRARY_SEARCH_SYSTEM32 = 0x800


@functools.cache
def _library() -> ctypes.CDLL | None:
    library = _system_library("d3d12.dll") if sys.platform == "win32" else vkd3d.library()
    if library and sys.platform == "win32" and (folder := os.environ.get(RUNTIME_VARIABLE)):
        _use_redistributables(library, Path(folder).absolute())
    return library


def _system_library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(name, winmode=_LOAD_LIBRARY_SEARCH_SYSTEM32)


def _use_redistributables(library: ctypes.CDLL, folder: Path) -> None:
    warp, core = folder / "d3d10warp.dll", folder / "D3D12" / "D3D12Core.dll"
    if not warp.is_file() and not core.is_file():
        raise Error(f"{RUNTIME_VARIABLE}: there is neither {warp} nor {core}")
    if warp.is_file():
        ctypes.CDLL(str(warp))  # The runtime asks for WARP by name, and so gets the one that is already loaded.
    if core.is_file():
        # A program normally names its Agility SDK by exports, which python.exe lacks. This way needs Developer Mode.
        version = c_uint32.in_dll(ctypes.CDLL(str(core)), "D3D12SDKVersion").value
        path = os.path.relpath(core.parent, Path(getattr(sys, "_base_executable", sys.executable)).parent) + os.sep
        get_interface = com.export(library, "D3D12GetInterface", c_void_p, c_void_p, c_void_p)
        with com.References() as references:
            configuration = references.create(
                d3d.ID3D12SDKConfiguration, "configure the Agility SDK", get_interface, d3d.CLSID_D3D12SDKConfiguration
            )
            result = configuration.SetSDKVersion(version, os.fsencode(path))
            com.check(result, "select the Agility SDK, which needs Windows in Developer Mode")


def installed() -> bool:
    return _library() is not None


def export(name: str, *parameters: object) -> Callable[..., int]:
    library = _library()
    assert library, "there are no adapters without it"
    return com.export(library, name, *parameters)


def adapters(references: com.References) -> list[dxgi.Adapter]:
    """List the adapters, with GPUs before WARP."""
    if sys.platform == "win32":
        return sorted(dxgi.adapters(_system_library("dxgi.dll"), references), key=lambda adapter: adapter.is_warp)
    else:  # noqa: RET505 (mypy follows the platform only through both branches)
        return [dxgi.Adapter(description="vkd3d")] if installed() else []


def create_device(adapter: dxgi.Adapter, references: com.References) -> d3d.ID3D12Device:
    create = export("D3D12CreateDevice", c_void_p, c_uint32, c_void_p, c_void_p)
    return references.create(d3d.ID3D12Device, "create D3D device", create, adapter.handle, d3d.D3D_FEATURE_LEVEL_11_0)
