"""All that is particular to vkd3d, which implements Direct3D 12 over Vulkan. scripts/setup-vkd3d unpacks it."""

import ctypes
import functools
import os
import re
import struct
from collections.abc import Callable
from ctypes import c_char_p, c_float, c_void_p
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceInfo, NoDeviceError
from shadertrial.toolchain.directories import toolchain_directory

MISSING = "Direct3D 12 needs Windows, or the vkd3d that scripts/setup-vkd3d unpacks on Debian"

_LOG_VARIABLES = ("VKD3D_DEBUG", "VKD3D_SHADER_DEBUG")
_FFI_GNUW64 = 4
_FFI_CIF_SIZE = 64
_VK_PHYSICAL_DEVICE_PROPERTIES_SIZE = 824
_VK_PHYSICAL_DEVICE_TYPE_CPU = 4

_log = bytearray()


def directory() -> Path:
    return toolchain_directory() / "vkd3d"


def launcher() -> tuple[str, ...]:
    """The command that starts a worker with the libc that vkd3d comes with. It is empty without vkd3d."""
    return next(((str(loader), "--library-path", str(directory())) for loader in directory().glob("ld-linux*")), ())


@functools.cache
def library() -> ctypes.CDLL | None:
    """The stand-in for d3d12.dll, over the pinned lavapipe unless the user names other Vulkan drivers."""
    if not launcher():
        return None
    _vulkan()
    try:
        utils = ctypes.CDLL(str(directory() / "libvkd3d-utils.so.1"))
    except OSError as error:
        raise NoDeviceError(f"cannot load vkd3d: {error}; delete {directory()} and run scripts/setup-vkd3d") from None
    if not any(name in os.environ for name in _LOG_VARIABLES):  # A user who sets these variables wants to read the log.
        os.environ.update(dict.fromkeys(_LOG_VARIABLES, "warn"))
        utils.vkd3d_utils_set_log_callback(_record)
    return utils


@functools.cache
def _vulkan() -> ctypes.CDLL:
    """Load the Vulkan loader ahead of vkd3d, which asks for it by name and so gets the one already loaded."""
    from shadertrial.toolchain import pinned

    toolchain = pinned.ensure()
    if not any(name in os.environ for name in ("VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES")):
        os.environ["VK_DRIVER_FILES"] = str(toolchain.manifest)
    return ctypes.CDLL(str(toolchain.loader))


def describe(info: DeviceInfo, device: int) -> DeviceInfo:
    """Fill in the facts about the device that DXGI would give on Windows."""
    physical_device = ctypes.CDLL(str(directory() / "libvkd3d.so.1")).vkd3d_get_vk_physical_device
    physical_device.restype = c_void_p
    properties = ctypes.create_string_buffer(_VK_PHYSICAL_DEVICE_PROPERTIES_SIZE)
    _vulkan().vkGetPhysicalDeviceProperties(c_void_p(physical_device(c_void_p(device))), properties)
    driver_version, device_type, name = struct.unpack_from("<4xI8xI256s", properties)
    version = (directory() / "version").read_text("utf-8").strip()
    over = name.rstrip(b"\0").decode(errors="replace")
    return replace(
        info,
        driver="vkd3d",
        driver_version=f"{version} over {over}",
        driver_identity=f"vkd3d {version} {over} {driver_version:x}",
        lit_features=frozenset({"vkd3d"}),
        software=device_type == _VK_PHYSICAL_DEVICE_TYPE_CPU,
    )


def take_reason() -> str:
    """Why vkd3d refused something since the last call: its first numbered error, or else the last thing it said."""
    log = _log.decode(errors="replace")
    _log.clear()
    reasons = re.findall(r" E\d{4}: (.*)", log)[:1] or re.findall(r"(?m)^vkd3d:\S+ (.*)", log)[-1:]
    return "".join(f" vkd3d: {reason}" for reason in reasons)


def _append_to_log(format: int, arguments: int) -> None:
    text = ctypes.create_string_buffer(1024)
    ctypes.CDLL(None).vsnprintf(text, ctypes.c_size_t(len(text)), c_void_p(format), c_void_p(arguments))
    _log.extend(text.value)


_record = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(_append_to_log)


def function(address: int, result: Any, *parameters: Any) -> Callable[..., Any]:
    """Wrap a vkd3d function through libffi. On x86-64 it has Microsoft's calling convention, which ctypes lacks."""
    import platform

    if platform.machine() != "x86_64":
        return ctypes.CFUNCTYPE(result, *parameters)(address)
    ffi = ctypes.CDLL("libffi.so.8")
    word, single = (ctypes.addressof(c_char_p.in_dll(ffi, name)) for name in ("ffi_type_uint64", "ffi_type_float"))
    count = len(parameters)
    types = (c_void_p * count)(*(single if parameter is c_float else word for parameter in parameters))
    interface = ctypes.create_string_buffer(_FFI_CIF_SIZE)
    ffi.ffi_prep_cif(interface, _FFI_GNUW64, count, c_void_p(word), types)
    pack = struct.Struct("<" + "".join("f4x" if parameter is c_float else "Q" for parameter in parameters)).pack_into
    values, returned = (ctypes.c_uint64 * count)(), ctypes.c_uint64()
    pointers = (c_void_p * count)(*(ctypes.addressof(values) + 8 * index for index in range(count)))

    def call(*arguments: float, _keep_alive: object = types) -> Any:
        pack(values, 0, *arguments)
        ffi.ffi_call(interface, c_void_p(address), ctypes.byref(returned), pointers)
        return None if result is None else result(returned.value).value

    return call
