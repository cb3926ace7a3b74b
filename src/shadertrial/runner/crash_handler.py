"""Makes a crashing worker say which library it crashed in.

The handlers are Python code in a process that is already broken, so they do little, and an alarm ends the
process should they block.
"""

import ctypes
import os
import re
import signal
import sys
from collections.abc import Iterable
from itertools import dropwhile

_MARKER = "Faulting module: "
_MAX_FRAMES = 32
_HANDLER_SECONDS = 3

# A fault in `memcpy`, an `abort` or a `RaiseException` belongs to the caller.
_RUNTIME = ("libc.", "libc-", "libc++", "libstdc++", "libgcc_s", "libpthread", "libsystem_", "ld-", "kernelbase.")

_handlers: list[object] = []  # Native code holds their addresses.


def faulting_module(output: bytes) -> str:
    """The library that a dead worker named last in its output."""
    named = re.findall(f"^{_MARKER}(.*?)\r?$", output.decode(errors="replace"), re.MULTILINE)
    return named[-1] if named else ""


def _report(paths: Iterable[str]) -> None:
    names = (name for name in map(os.path.basename, paths) if not name.lower().startswith(_RUNTIME))
    os.write(2, f"{_MARKER}{next(names, '')}\n".encode())


class WindowsExceptions:
    """The exceptions that native code has raised. Windows shows each to us before its library can handle it."""

    _ERROR_SEVERITY = 0xC0000000
    _FATAL_BELOW_ERROR = (0x80000002, 0x80000003, 0x40000015, 0x87A)
    """Misalignment, a breakpoint, `abort`, and the DirectX debug layer's break on a message."""
    _RAISED_BY_SOFTWARE = 0x20000000
    """The bit that is set in DXC's assertions and in C++ exceptions, and in none of the system's own codes."""

    def __init__(self) -> None:
        self._modules: dict[int, str] = {}
        self._last_fault: int | None = None

    @classmethod
    def can_be_fatal(cls, code: int) -> bool:
        return code >= cls._ERROR_SEVERITY or code in cls._FATAL_BELOW_ERROR

    def record(self, code: int, module: str) -> None:
        """A fault is reported at once, as it may end the process. Libraries throw and catch in their normal work."""
        self._modules[code] = module
        if not code & self._RAISED_BY_SOFTWARE:
            self._last_fault = code
            _report([module])

    def status_of(self, error: Exception) -> int | None:
        """The code of the exception that ctypes has turned into this error, if any. Its module is reported."""
        if not isinstance(error, OSError):
            return None
        # ctypes has words of its own for the processor's faults, and gives any other code as the Windows error.
        is_fault = str(error).startswith("exception: ")
        status = self._last_fault if is_fault else (getattr(error, "winerror", None) or 0) & 0xFFFFFFFF
        if status is None or status not in self._modules:
            return None
        _report([self._modules[status]])
        return status


if sys.platform == "win32":
    _CPP_EXCEPTION = 0xE06D7363
    _FROM_ADDRESS_WITHOUT_REFERENCE = 0x4 | 0x2
    _NO_ERROR_DIALOGS = 0x1 | 0x2
    _exceptions = WindowsExceptions()

    class _ExceptionRecord(ctypes.Structure):
        _fields_ = (
            ("code", ctypes.c_uint32),
            ("flags", ctypes.c_uint32),
            ("record", ctypes.c_void_p),
            ("address", ctypes.c_void_p),
            ("parameter_count", ctypes.c_uint32),
            ("parameters", ctypes.c_void_p * 15),
        )

    def install() -> None:
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.SetErrorMode(_NO_ERROR_DIALOGS)

        @ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.POINTER(ctypes.POINTER(_ExceptionRecord)))  # type: ignore[untyped-decorator]
        def on_exception(pointers: "ctypes._Pointer[ctypes._Pointer[_ExceptionRecord]]") -> int:
            record = pointers[0][0]
            if _exceptions.can_be_fatal(record.code):
                # A C++ exception is raised inside the system. Its fourth parameter is the throwing library's base.
                thrown = record.code == _CPP_EXCEPTION and record.parameter_count == 4
                address = ctypes.c_void_p(record.parameters[3] if thrown else record.address)
                module, path = ctypes.c_void_p(), ctypes.create_unicode_buffer(1024)
                if kernel32.GetModuleHandleExW(_FROM_ADDRESS_WITHOUT_REFERENCE, address, ctypes.byref(module)):
                    kernel32.GetModuleFileNameW(module, path, len(path))
                _exceptions.record(record.code, path.value)
            return 0  # EXCEPTION_CONTINUE_SEARCH: the library may well handle it.

        _handlers.append(on_exception)
        kernel32.AddVectoredExceptionHandler(0, on_exception)

    def exit_if_native(error: Exception) -> None:
        """End the process as a crash if the error is a fault in native code, which ctypes reports as an `OSError`."""
        if status := _exceptions.status_of(error):
            os._exit(ctypes.c_int32(status).value)

else:

    class _SymbolInfo(ctypes.Structure):
        _fields_ = (
            ("path", ctypes.c_char_p),
            ("base", ctypes.c_void_p),
            ("symbol", ctypes.c_char_p),
            ("address", ctypes.c_void_p),
        )

    def install() -> None:
        libc = ctypes.CDLL(None)
        if not hasattr(libc, "backtrace"):  # musl
            return
        frames = (ctypes.c_void_p * _MAX_FRAMES)()
        libc.backtrace(frames, 1)  # The first call loads the unwinder, which a handler could not safely do.
        # glibc can call a handler only once. One that the damage keeps from starting would be called for ever.
        handle = getattr(libc, "sysv_signal", libc.signal)
        handle.argtypes = ctypes.c_int, ctypes.c_void_p
        libc.dladdr.argtypes = ctypes.c_void_p, ctypes.POINTER(_SymbolInfo)

        def library_at(address: int | None) -> str:
            info = _SymbolInfo()
            return os.path.basename(os.fsdecode(info.path)) if libc.dladdr(address, info) else ""  # noqa: PTH119

        def on_signal(number: int) -> None:
            signal.alarm(_HANDLER_SECONDS)
            handle(number, None)
            libraries = map(library_at, frames[: libc.backtrace(frames, _MAX_FRAMES)])
            # The handler's own frames end at the C library's signal trampoline.
            _report(dropwhile(lambda name: not name.startswith(_RUNTIME), libraries))
            os.kill(os.getpid(), number)

        handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(on_signal)
        _handlers.append(handler)
        for number in (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT, signal.SIGTRAP):
            handle(number, handler)

    def exit_if_native(error: Exception) -> None:
        """Do nothing: outside Windows, a fault in native code is a signal and never an exception."""
