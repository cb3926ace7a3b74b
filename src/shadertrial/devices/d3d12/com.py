"""Calling COM methods, and owning the references that they return."""

import ctypes
import functools
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import c_int32, c_uint32, c_void_p
from typing import Any, ClassVar, TypeVar
from uuid import UUID

from shadertrial.devices.protocol import DeviceError

_RESULT_NAMES = {
    0x80004001: "E_NOTIMPL",
    0x80004002: "E_NOINTERFACE",
    0x80004005: "E_FAIL",
    0x8007000E: "E_OUTOFMEMORY",
    0x80070057: "E_INVALIDARG",
    0x887A0001: "DXGI_ERROR_INVALID_CALL",
    0x887A0004: "DXGI_ERROR_UNSUPPORTED",
    0x887A0005: "DXGI_ERROR_DEVICE_REMOVED",
    0x887A0006: "DXGI_ERROR_DEVICE_HUNG",
    0x887A0007: "DXGI_ERROR_DEVICE_RESET",
    0x887A0020: "DXGI_ERROR_DRIVER_INTERNAL_ERROR",
    0x887A002D: "DXGI_ERROR_SDK_COMPONENT_MISSING",
    0x887E0003: "D3D12_ERROR_INVALID_REDIST",
}


def result_name(result: int) -> str:
    code = result & 0xFFFFFFFF
    return f"{code:#010x} {_RESULT_NAMES.get(code, '')}".rstrip()


def check(result: int, action: str) -> None:
    if result < 0:
        raise DeviceError(f"Failed to {action}. (HRESULT = {result_name(result)})")


def guid(text: str) -> bytes:
    return UUID(text).bytes_le


def _word(argument: Any) -> int | float:
    """An argument as the machine passes it: anything but a number goes by address."""
    if isinstance(argument, int | float):
        return argument
    if isinstance(argument, Interface):
        return argument.pointer
    if argument is None or isinstance(argument, bytes):
        return ctypes.cast(ctypes.c_char_p(argument), c_void_p).value or 0
    return ctypes.addressof(argument)


def _native_function(address: int, result: Any, *parameters: Any) -> Callable[..., Any]:
    """Wrap a function with the system's calling convention. 64-bit Windows has only one."""
    return ctypes.CFUNCTYPE(result, *parameters)(address)


_function = functools.cache(_native_function)


def use_calling_convention(wrap: Callable[..., Callable[..., Any]]) -> None:
    """Make all further calls through `wrap`. A process only ever loads one implementation."""
    global _function
    _function = functools.cache(wrap)


def _call(address: int, types: tuple[Any, ...], *arguments: object) -> Any:
    return _function(address, *types)(*map(_word, arguments))


def export(library: ctypes.CDLL, name: str, *parameters: Any) -> Callable[..., int]:
    """A function of the library that returns an HRESULT."""
    return functools.partial(_call, ctypes.cast(library[name], c_void_p).value or 0, (c_int32, *parameters))


class Method:
    """An entry of an interface's table. The parameters leave out `this`."""

    def __init__(self, slot: int, result: Any, *parameters: Any) -> None:
        self.slot, self.types = slot, (result, c_void_p, *parameters)

    def __get__(self, instance: "Interface", owner: type) -> Callable[..., int]:
        return functools.partial(_call, instance.table[self.slot], self.types, instance.pointer)


class Interface:
    iid: ClassVar[bytes]

    QueryInterface = Method(0, c_int32, c_void_p, c_void_p)
    Release = Method(2, c_uint32)

    def __init__(self, pointer: int) -> None:
        self.pointer = pointer
        self.table = ctypes.POINTER(c_void_p).from_address(pointer)


_I = TypeVar("_I", bound=Interface)


class References(ExitStack):
    """Releases the objects that were made through it, the latest first."""

    def adopt(self, interface: type[_I], pointer: c_void_p) -> _I:
        instance = interface(pointer.value or 0)
        self.callback(instance.Release)
        return instance

    def create(self, interface: type[_I], action: str, function: Callable[..., int], *arguments: object) -> _I:
        """Call a function whose last two parameters are an interface's identifier and a place for the object."""
        pointer = c_void_p()
        check(function(*arguments, interface.iid, pointer), action)
        return self.adopt(interface, pointer)

    def query(self, interface: type[_I], instance: Interface) -> _I:
        """Another interface of the same object, usually a later version."""
        return self.create(interface, f"query {interface.__name__}", instance.QueryInterface)

    def try_create(self, interface: type[_I], function: Callable[..., int], *arguments: object) -> _I | None:
        pointer = c_void_p()
        return self.adopt(interface, pointer) if function(*arguments, interface.iid, pointer) >= 0 else None
