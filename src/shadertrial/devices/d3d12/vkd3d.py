"""Where scripts/setup-vkd3d unpacks vkd3d, and what it takes to call it. The main process imports this too."""

import ctypes
import struct
from collections.abc import Callable
from ctypes import c_char_p, c_float, c_void_p
from pathlib import Path
from typing import Any

from shadertrial.toolchain.directories import toolchain_directory

MISSING = (
    "Direct3D 12 needs Windows, a vkd3d-proton library named by d3d12:PATH, "
    "or the vkd3d that scripts/setup-vkd3d unpacks on Debian"
)
LIBRARY_SUFFIX = ".so"
"""An argument of `d3d12:` that ends in this is the path of a vkd3d-proton library, and not a pattern."""

_FFI_GNUW64 = 4
_FFI_CIF_SIZE = 64


def directory() -> Path:
    return toolchain_directory() / "vkd3d"


def launcher() -> tuple[str, ...]:
    """The command that starts a worker with the libc that vkd3d comes with. It is empty without vkd3d."""
    return next(((str(loader), "--library-path", str(directory())) for loader in directory().glob("ld-linux*")), ())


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
