"""DXC's COM interfaces (`dxcapi.h`) through ctypes. Run as a program, this prints a library's version.

On 64-bit Windows, `__stdcall` is the C calling convention, so one binding serves every system.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p, c_wchar_p
from functools import cache
from typing import Any, Self
from uuid import UUID

import webencodings
from msgspec import Struct

from shadertrial.errors import Error


def _guid(text: str) -> bytes:
    return UUID(text).bytes_le


_CLSID_COMPILER = _guid("73e22d93-e6ce-47f3-b5bf-f0664f39c1b0")
_CLSID_UTILS = _guid("6245d6af-66e0-48fd-80b4-4d271796748c")
_IID_BLOB = _guid("8ba5fb08-5195-40e2-ac58-0d989c3a0102")
_IID_COMPILER3 = _guid("228b4687-5a6a-4730-900c-9702b2203f54")
_IID_RESULT = _guid("58346cda-dde7-4497-9461-6f87af5e0659")
_IID_UTILS = _guid("4605c4cb-2019-492a-ada4-65f20bb7d67f")
_IID_VERSION_INFO = _guid("b04f5b50-2059-4f12-a8ff-a1e0cde1cc7e")
_IID_VERSION_INFO3 = _guid("5e13e843-9d25-473c-9ad2-03b2d0b44b1e")

# Places in the tables of methods, each of which starts with IUnknown's three.
_QUERY_INTERFACE, _RELEASE = 0, 2
_BLOB_POINTER, _BLOB_SIZE = 3, 4
_COMPILE, _DISASSEMBLE = 3, 4
_STATUS, _PRIMARY_OUTPUT, _OUTPUT = 3, 4, 7
_CREATE_INCLUDE_HANDLER = 9
_GET_VERSION = _GET_CUSTOM_VERSION = 3

# DXC_OUT_KIND
_ERRORS = 2
_NAMED_OUTPUTS = {"Fd": 3, "Fsh": 4, "Fre": 8, "Frs": 9}
_REPORTS = (11, 12)

_UTF8 = 65001

_STACK_BYTES = 10 << 20
"""`dxc.exe` is linked with a stack of 10 MB. Python's may be 2 MB, too little for a deep expression."""
_stack_size_lock = threading.Lock()


class DxcResult(Struct, frozen=True, kw_only=True):
    status: int
    """An HRESULT, unsigned."""
    output: bytes = b""
    """The module, or the text that the options ask for in its place."""
    diagnostics: bytes = b""
    reports: bytes = b""
    """Remarks and timings."""
    extras: dict[str, bytes] = {}
    """Further outputs, by the option that names their file."""

    @property
    def failed(self) -> bool:
        return self.status >= 1 << 31


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t), ("encoding", c_uint32))


@cache
def _method(table: int, slot: int, result: Any) -> Any:
    return ctypes.CFUNCTYPE(result)(ctypes.cast(table, ctypes.POINTER(c_void_p))[slot])


class _Object(c_void_p):
    """A reference to a COM object, or null. Leaving a `with` block releases it."""

    def call(self, slot: int, *arguments: object, result: Any = c_int32) -> int:
        table = ctypes.cast(self, ctypes.POINTER(c_void_p))[0]
        return int(_method(table, slot, result)(self, *arguments) or 0)

    def read(self) -> bytes:
        """The contents of a blob."""
        if not self:
            return b""
        return ctypes.string_at(self.call(_BLOB_POINTER, result=c_void_p), self.call(_BLOB_SIZE, result=c_size_t))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self:
            self.call(_RELEASE)


class DxcLibrary:
    def __init__(self, path: str, validator: str = "") -> None:
        try:
            # The compiler asks for its validator by name alone, and so gets the one that is loaded already.
            self._validator = ctypes.CDLL(validator) if validator else None
            self._create_instance = ctypes.CDLL(path).DxcCreateInstance
        except (OSError, AttributeError) as error:
            raise Error(f"cannot load {path} as DXC's library: {error}") from None

    def version(self) -> str:
        """The version as the `dxc` program prints it, such as `1.9(1.9.2607.0)`."""
        major, minor, release = c_uint32(), c_uint32(), c_char_p()
        with self._create(_CLSID_COMPILER, _IID_VERSION_INFO) as information, _Object() as custom:
            information.call(_GET_VERSION, byref(major), byref(minor))
            if information.call(_QUERY_INTERFACE, _IID_VERSION_INFO3, byref(custom)) == 0:
                custom.call(_GET_CUSTOM_VERSION, byref(release))
        return f"{major.value}.{minor.value}" + (f"({release.value.decode()})" if release.value else "")

    def compile(self, source: bytes, arguments: Sequence[str]) -> DxcResult:
        """Compile a source. Includes are read from the file system, relative ones from the working directory."""
        return _thread_with_large_stack(os.getpid()).submit(self._compile, source, arguments).result()

    def _compile(self, source: bytes, arguments: Sequence[str]) -> DxcResult:
        text = webencodings.decode(source, "utf-8")[0].encode()
        buffer = _Buffer(text, len(text), _UTF8)
        words = (c_wchar_p * len(arguments))(*arguments)
        with ExitStack() as stack:
            compiler = stack.enter_context(self._create(_CLSID_COMPILER, _IID_COMPILER3))
            utilities = stack.enter_context(self._create(_CLSID_UTILS, _IID_UTILS))
            includes, result = stack.enter_context(_Object()), stack.enter_context(_Object())
            utilities.call(_CREATE_INCLUDE_HANDLER, byref(includes))
            status = compiler.call(_COMPILE, byref(buffer), words, len(words), includes, _IID_RESULT, byref(result))
            return _read_result(status, result)

    def disassemble(self, container: bytes) -> DxcResult:
        """The listing of a DXIL container, as the result's output."""
        buffer = _Buffer(container, len(container), 0)
        with self._create(_CLSID_COMPILER, _IID_COMPILER3) as compiler, _Object() as result:
            return _read_result(compiler.call(_DISASSEMBLE, byref(buffer), _IID_RESULT, byref(result)), result)

    def _create(self, class_id: bytes, interface: bytes) -> _Object:
        created = _Object()
        if (status := self._create_instance(class_id, interface, byref(created))) < 0:
            raise Error(f"this DXC lacks an interface that 1.6 and later have (0x{status % 2**32:08x})")
        return created


@cache
def _thread_with_large_stack(process: int) -> ThreadPoolExecutor:
    """The thread in which a process compiles. A forked process needs one of its own."""
    thread = ThreadPoolExecutor(1)
    with _stack_size_lock:  # The size is a setting of the whole process, for the threads that it starts next.
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.submit(int)  # The first call starts the thread.
        finally:
            threading.stack_size(usual)
    return thread


def _read_result(call_status: int, result: _Object) -> DxcResult:
    if not result:
        return DxcResult(status=call_status % 2**32)

    def output(kind: int) -> bytes:
        with _Object() as blob, _Object() as name:
            result.call(_OUTPUT, kind, _IID_BLOB, byref(blob), byref(name))
            return blob.read()

    status = c_uint32()
    result.call(_STATUS, byref(status))
    with _Object() as primary:
        result.call(_PRIMARY_OUTPUT, byref(primary))
        return DxcResult(
            status=status.value,
            output=primary.read(),
            diagnostics=output(_ERRORS).rstrip(b"\0"),
            reports=b"".join(output(kind).rstrip(b"\0") for kind in _REPORTS),
            extras={option: data for option, kind in _NAMED_OUTPUTS.items() if (data := output(kind))},
        )


@cache
def load(path: str, validator: str = "") -> DxcLibrary:
    """Load a DXC library. Each is loaded once, and stays for the life of the process."""
    return DxcLibrary(path, validator)


if __name__ == "__main__":
    try:
        print(f"dxcompiler: {load(*sys.argv[1:]).version()}")
    except Error as error:
        sys.exit(str(error))
