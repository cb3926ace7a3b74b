"""The adapters of a Windows machine. The DirectX headers have no dxgi.h, so a test checks these against MinGW's."""

import ctypes
from collections.abc import Iterator
from ctypes import c_int32, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p
from itertools import count

from msgspec import Struct

from shadertrial.devices.d3d12.com import Interface, Method, References, export, guid

IID_IDXGIDevice = guid("54ec77fa-1377-44e6-8c32-88fd5f44c84c")

_MICROSOFT, _BASIC_RENDER_DRIVER = 0x1414, 0x8C


class DXGI_ADAPTER_DESC(ctypes.Structure):
    _fields_ = (
        ("Description", c_uint16 * 128),
        ("VendorId", c_uint32),
        ("DeviceId", c_uint32),
        ("SubSysId", c_uint32),
        ("Revision", c_uint32),
        ("DedicatedVideoMemory", c_size_t),
        ("DedicatedSystemMemory", c_size_t),
        ("SharedSystemMemory", c_size_t),
        ("AdapterLuid", c_uint32 * 2),
    )


class IDXGIAdapter(Interface):
    iid = guid("2411e7e1-12ac-4ccf-bd14-9798e8534dc0")
    GetDesc = Method(8, c_int32, c_void_p)
    CheckInterfaceSupport = Method(9, c_int32, c_void_p, c_void_p)


class IDXGIFactory1(Interface):
    iid = guid("770aae78-f26f-4dba-a829-253c83d1b387")
    EnumAdapters = Method(7, c_int32, c_uint32, c_void_p)


class Adapter(Struct, frozen=True, kw_only=True):
    description: str
    handle: IDXGIAdapter | None = None
    """None stands for the default adapter."""
    vendor_id: int = 0
    device_id: int = 0
    driver_version: str = ""

    @property
    def is_warp(self) -> bool:
        # DXGI_ADAPTER_FLAG_SOFTWARE is not set when WARP also drives the display, as on a machine without a GPU.
        return (self.vendor_id, self.device_id) == (_MICROSOFT, _BASIC_RENDER_DRIVER)


def adapters(library: ctypes.CDLL, references: References) -> Iterator[Adapter]:
    """In DXGI's order. Since Windows 8 the list always includes WARP, as "Microsoft Basic Render Driver"."""
    create = export(library, "CreateDXGIFactory1", c_void_p, c_void_p)
    factory = references.create(IDXGIFactory1, "create DXGI factory", create)
    for index in count():
        pointer = c_void_p()
        if factory.EnumAdapters(index, pointer) < 0:
            return
        yield _describe(references.adopt(IDXGIAdapter, pointer))


def _describe(handle: IDXGIAdapter) -> Adapter:
    description, version = DXGI_ADAPTER_DESC(), c_uint64()
    handle.GetDesc(description)
    known = handle.CheckInterfaceSupport(IID_IDXGIDevice, version) >= 0
    return Adapter(
        description=bytes(description.Description).decode("utf-16-le", "replace").partition("\0")[0],
        handle=handle,
        vendor_id=description.VendorId,
        device_id=description.DeviceId,
        driver_version=".".join(str(version.value >> shift & 0xFFFF) for shift in (48, 32, 16, 0)) if known else "",
    )
