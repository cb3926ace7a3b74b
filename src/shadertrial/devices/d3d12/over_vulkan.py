"""vkd3d and vkd3d-proton, which implement Direct3D 12 over Vulkan."""

import ctypes
import functools
import os
import re
import struct
import tempfile
from ctypes import c_int32, c_void_p
from pathlib import Path

from msgspec.structs import replace

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import com, vkd3d
from shadertrial.devices.d3d12.com import Interface, Method, References, guid
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.d3d12.runtime import Runtime, file_identity
from shadertrial.devices.protocol import DeviceInfo, NoDeviceError
from shadertrial.toolchain import pinned

_LOG_VARIABLES = ("VKD3D_DEBUG", "VKD3D_SHADER_DEBUG", "VKD3D_LOG_FILE")
_DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES")
_PROTON_CORE = "libvkd3d-proton-d3d12core.so"
_VK_PHYSICAL_DEVICE_PROPERTIES_SIZE = 824
_VK_PHYSICAL_DEVICE_TYPE_CPU = 4


class ID3D12DeviceExt(Interface):
    """vkd3d-proton's own extension of a device."""

    iid = guid("11ea7a1a-0f6a-49bf-b612-3e30f8e201dd")
    GetVulkanHandles = Method(3, c_int32, c_void_p, c_void_p, c_void_p)


class Vkd3d(Runtime):
    """The vkd3d that scripts/setup-vkd3d unpacks."""

    reports_shader_model = False  # It reports 6.0, and translates much of the later ones.

    def __init__(self) -> None:
        _vulkan()
        folder = vkd3d.directory()
        super().__init__(_load(folder / "libvkd3d-utils.so.1", f"delete {folder} and run scripts/setup-vkd3d"))
        com.use_calling_convention(vkd3d.function)
        self._log = bytearray()
        self._callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(self._append_to_log)
        if not _user_wants_log():
            os.environ.update(VKD3D_DEBUG="warn", VKD3D_SHADER_DEBUG="warn")
            self._library.vkd3d_utils_set_log_callback(self._callback)

    def _append_to_log(self, format: int, arguments: int) -> None:
        text = ctypes.create_string_buffer(1024)
        ctypes.CDLL(None).vsnprintf(text, ctypes.c_size_t(len(text)), c_void_p(format), c_void_p(arguments))
        self._log.extend(text.value)

    def adapters(self, references: References) -> list[Adapter]:
        return [Adapter(description="vkd3d")]

    def describe(self, info: DeviceInfo, device: d3d.ID3D12Device) -> DeviceInfo:
        physical_device = ctypes.CDLL(str(vkd3d.directory() / "libvkd3d.so.1")).vkd3d_get_vk_physical_device
        physical_device.restype = c_void_p
        version = (vkd3d.directory() / "version").read_text("utf-8").strip()
        return _describe(info, c_void_p(physical_device(c_void_p(device.pointer))), version, build=version)

    def upgrade_advice(self, info: DeviceInfo) -> str:
        return "vkd3d-proton can do more: name its library with --device d3d12:PATH."

    def take_reason(self) -> str:
        """Its first numbered error, or else the last thing that it said."""
        log = self._log.decode(errors="replace")
        self._log.clear()
        reasons = re.findall(r" E\d{4}: (.*)", log)[:1] or re.findall(r"(?m)^vkd3d:\S+ (.*)", log)[-1:]
        return "".join(f" vkd3d: {reason}" for reason in reasons)


class Proton(Runtime):
    """A native build of vkd3d-proton, given by its `libvkd3d-proton-d3d12.so`."""

    def __init__(self, path: Path) -> None:
        # By default it keeps a cache in the working directory.
        os.environ.setdefault("VKD3D_SHADER_CACHE_PATH", "0")
        self._log, self._version = tempfile.TemporaryFile(buffering=0), ""  # noqa: SIM115 (it lasts as long as the process)
        if not _user_wants_log():
            os.environ.update(VKD3D_DEBUG="warn", VKD3D_LOG_FILE=f"/proc/self/fd/{self._log.fileno()}")
        _vulkan()
        self.core = _find_proton_core(path)
        _load(self.core, "build vkd3d-proton for this system")  # The other library asks for it by name.
        super().__init__(_load(path, "build vkd3d-proton for this system"))
        if not hasattr(self._library, "D3D12CreateDevice"):
            raise NoDeviceError(f"{path} has no D3D12CreateDevice; name libvkd3d-proton-d3d12.so")

    def adapters(self, references: References) -> list[Adapter]:
        return [Adapter(description="vkd3d-proton")]

    def describe(self, info: DeviceInfo, device: d3d.ID3D12Device) -> DeviceInfo:
        physical_device = c_void_p()
        with References() as references:
            extension = references.create(ID3D12DeviceExt, "ask vkd3d-proton for its device", device.QueryInterface)
            extension.GetVulkanHandles(c_void_p(), physical_device, c_void_p())
        if logged := re.search(r"applicationVersion: (\d+(\.\d+)+)", self._take_log()):
            self._version = logged[1]
        return _describe(info, physical_device, self._version or "unknown", build=file_identity(self.core))

    def upgrade_advice(self, info: DeviceInfo) -> str:
        return "What it supports depends on its version and on the Vulkan driver under it."

    def take_reason(self) -> str:
        """Its first error, or else its warning that a shader needs what the device lacks."""
        log = self._take_log()
        reasons = re.findall(r":err:\S+ (.*)", log)[:1] or re.findall(r":warn:\S+_shader_meta: (.*)", log)[:1]
        return "".join(f" vkd3d-proton: {reason}" for reason in reasons)

    def _take_log(self) -> str:
        return self._log.read().decode(errors="replace")


def _find_proton_core(library: Path) -> Path:
    """The library that does the work. It lies beside the other once installed, and in a sibling folder as built."""
    for folder in (library.parent, library.parent.parent / "d3d12core"):
        if (folder / _PROTON_CORE).is_file():
            return folder / _PROTON_CORE
    raise NoDeviceError(f"there is no {_PROTON_CORE} beside {library}; name a native build of vkd3d-proton")


def _load(path: Path, remedy: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise NoDeviceError(f"cannot load {path.name}: {error}; {remedy}") from None


def _user_wants_log() -> bool:
    return any(name in os.environ for name in _LOG_VARIABLES)


@functools.cache
def _vulkan() -> ctypes.CDLL:
    """Load the pinned Vulkan loader, with the pinned lavapipe unless the user names other drivers.

    Both implementations ask for the loader by name, and so get the one that is already loaded.
    """
    toolchain = pinned.ensure()
    if not any(name in os.environ for name in _DRIVER_VARIABLES):
        os.environ["VK_DRIVER_FILES"] = str(toolchain.manifest)
    return ctypes.CDLL(str(toolchain.loader))


def _describe(info: DeviceInfo, physical_device: c_void_p, version: str, *, build: str) -> DeviceInfo:
    """Fill in the facts about the device that DXGI would give on Windows."""
    properties = ctypes.create_string_buffer(_VK_PHYSICAL_DEVICE_PROPERTIES_SIZE)
    _vulkan().vkGetPhysicalDeviceProperties(physical_device, properties)
    driver_version, device_type, name = struct.unpack_from("<4xI8xI256s", properties)
    over = name.rstrip(b"\0").decode(errors="replace")
    return replace(
        info,
        driver=info.description,
        driver_version=f"{version} over {over}",
        driver_identity=f"{info.description} {build} {over} {driver_version:x}",
        lit_features=frozenset({"vkd3d"}),
        software=device_type == _VK_PHYSICAL_DEVICE_TYPE_CPU,
    )
