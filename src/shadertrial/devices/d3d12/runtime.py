"""What differs between implementations of Direct3D 12: Windows' own, vkd3d and vkd3d-proton."""

import ctypes
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from ctypes import c_uint32, c_void_p
from pathlib import Path

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.com import References, export
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.protocol import DeviceError, DeviceInfo


class Runtime(ABC):
    """A loaded `d3d12.dll`, or a library that stands in for it."""

    has_debug_layer = False
    """Whether a debug layer can be installed for it."""
    reports_shader_model = True
    """Whether the highest shader model that its devices report is the highest that they run."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._factory: d3d.ID3D12DeviceFactory | None = None
        self._references = References()
        self.sdk_version: int | None = None

    @abstractmethod
    def adapters(self, references: References) -> list[Adapter]:
        """List the adapters, with GPUs before WARP."""

    @abstractmethod
    def describe(self, info: DeviceInfo, device: d3d.ID3D12Device) -> DeviceInfo:
        """Add the facts about a device that only this implementation can give."""

    @abstractmethod
    def upgrade_advice(self, info: DeviceInfo) -> str:
        """How to get a device that can do more than this one."""

    def take_reason(self) -> str:
        """What the implementation has logged about a refusal since the last call, to append to an error."""
        return ""

    def select_agility_sdk(self, core: Path) -> None:
        """Take devices, the debug layer and root signatures from this `D3D12Core.dll` instead of the system's.

        A program normally names its SDK by exports, which python.exe lacks. A device factory takes any folder, and
        needs no Developer Mode (DirectX-Specs, "D3D12 Independent Devices").
        """
        try:
            version = c_uint32.in_dll(ctypes.CDLL(str(core)), "D3D12SDKVersion").value
        except (OSError, ValueError) as error:
            raise DeviceError(f"Failed to load the Agility SDK {core}: {error}") from None
        configuration = None
        if hasattr(self._library, "D3D12GetInterface"):
            get_interface = export(self._library, "D3D12GetInterface", c_void_p, c_void_p, c_void_p)
            clsid = d3d.CLSID_D3D12SDKConfiguration
            configuration = self._references.try_create(d3d.ID3D12SDKConfiguration1, get_interface, clsid)
        if not configuration:
            raise DeviceError(f"This Windows needs an update to load the Agility SDK {core}.")
        action, folder = f"select the Agility SDK {core}", os.fsencode(f"{core.parent}{os.sep}")
        create = configuration.CreateDeviceFactory
        self._factory = self._references.create(d3d.ID3D12DeviceFactory, action, create, version, folder)
        self.sdk_version = version

    def create_device(self, adapter: Adapter, references: References) -> d3d.ID3D12Device:
        create = export(self._library, "D3D12CreateDevice", c_void_p, c_uint32, c_void_p, c_void_p)
        if self._factory:
            # Some drivers allow a process only one device, and a worker may open the same adapter again.
            self._factory.SetFlags(d3d.D3D12_DEVICE_FACTORY_FLAG_ALLOW_RETURNING_EXISTING_DEVICE)
            create = self._factory.CreateDevice
        level = d3d.D3D_FEATURE_LEVEL_11_0
        return references.create(d3d.ID3D12Device, "create D3D device", create, adapter.handle, level)

    def debug_interface(self, references: References) -> d3d.ID3D12Debug1 | None:
        if self._factory:
            return references.try_create(
                d3d.ID3D12Debug1, self._factory.GetConfigurationInterface, d3d.CLSID_D3D12Debug
            )
        get_interface = export(self._library, "D3D12GetDebugInterface", c_void_p, c_void_p)
        return references.try_create(d3d.ID3D12Debug1, get_interface)

    def root_signature_serializer(self, references: References) -> Callable[..., int]:
        """`D3D12SerializeVersionedRootSignature`. The system's may not know the flags that an Agility SDK adds."""
        if self._factory:
            query = self._factory.QueryInterface
            configuration = references.create(d3d.ID3D12DeviceConfiguration, "configure the Agility SDK", query)
            return configuration.SerializeVersionedRootSignature
        return export(self._library, "D3D12SerializeVersionedRootSignature", c_void_p, c_void_p, c_void_p)


def file_identity(path: Path) -> str:
    """A text that changes when the library is rebuilt or replaced."""
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"
