"""Windows' own Direct3D 12, with a newer WARP and Agility SDK where the user has them."""

import ctypes
import os
from pathlib import Path

from msgspec.structs import replace

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import dxgi
from shadertrial.devices.d3d12.com import References
from shadertrial.devices.d3d12.runtime import Runtime, file_identity
from shadertrial.devices.protocol import DeviceError, DeviceInfo, NoDeviceError
from shadertrial.toolchain import releases

RUNTIME_VARIABLE = "SHADERTRIAL_D3D12_RUNTIME"
"""A folder laid out like the one of upstream's offloader, with `d3d10warp.dll`, `D3D12/D3D12Core.dll` or both."""

_WARP, _CORE = Path("d3d10warp.dll"), Path("D3D12", "D3D12Core.dll")
_INSTALL = "`shadertrial toolchain install warp`"
_LOAD_LIBRARY_SEARCH_SYSTEM32 = 0x800


class Windows(Runtime):
    has_debug_layer = True

    def __init__(self) -> None:
        super().__init__(_system_library("d3d12.dll"))
        self._warp: Path | None = None
        self._sdk_failure = ""
        if folder := os.environ.get(RUNTIME_VARIABLE):
            self._use_named(Path(folder).absolute())
        else:
            self._use_installed()

    def _use_named(self, folder: Path) -> None:
        warp, core = folder / _WARP, folder / _CORE
        if not warp.is_file() and not core.is_file():
            raise NoDeviceError(f"{RUNTIME_VARIABLE}: there is neither {warp} nor {core}")
        if warp.is_file():
            self._load_warp(warp)
        if core.is_file():
            try:
                self.select_agility_sdk(core)
            except DeviceError as error:
                raise NoDeviceError(f"{RUNTIME_VARIABLE}: {error}") from None

    def _use_installed(self) -> None:
        if releases.WARP.installed:
            self._load_warp(releases.WARP.folder / _WARP.name)
        if releases.AGILITY_SDK.installed:
            try:
                self.select_agility_sdk(releases.AGILITY_SDK.folder / _CORE.name)
            except DeviceError as error:
                # The system's runtime still serves most tests, and those that need more then say this.
                self._sdk_failure = str(error)

    def _load_warp(self, path: Path) -> None:
        try:
            ctypes.CDLL(str(path))  # The runtime asks for WARP by name, and so gets the one that is already loaded.
        except OSError as error:
            raise NoDeviceError(f"cannot load {path}: {error}") from None
        self._warp = path

    def adapters(self, references: References) -> list[dxgi.Adapter]:
        return sorted(dxgi.adapters(_system_library("dxgi.dll"), references), key=lambda adapter: adapter.is_warp)

    def describe(self, info: DeviceInfo, device: d3d.ID3D12Device) -> DeviceInfo:
        identity = info.driver_identity
        if self._warp and info.software:
            identity += f" WARP {file_identity(self._warp)}"
        if self.sdk_version:
            identity += f" SDK {self.sdk_version}"
        return replace(info, driver_identity=identity)

    def upgrade_advice(self, info: DeviceInfo) -> str:
        if self._sdk_failure:
            return self._sdk_failure
        if os.environ.get(RUNTIME_VARIABLE) or self.sdk_version:
            if info.software:
                return f"Name a folder with a newer WARP and Agility SDK in {RUNTIME_VARIABLE}."
            return f"Update its driver, or name a folder with a newer Agility SDK in {RUNTIME_VARIABLE}."
        if info.software:
            return f"{_INSTALL} fetches a current WARP and Agility SDK."
        return f"Update its driver; {_INSTALL} also fetches a current Agility SDK."


def _system_library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(name, winmode=_LOAD_LIBRARY_SEARCH_SYSTEM32)
