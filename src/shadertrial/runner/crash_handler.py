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

# A fault in `memcpy`, or an `abort`, belongs to the caller.
_RUNTIME = ("libc.", "libc-", "libc++", "libstdc++", "libgcc_s", "libpthread", "libsystem_", "ld-")

_handlers: list[object] = []  # Native code holds their addresses.


def faulting_module(output: bytes) -> str:
    """The library that a dead worker named last in its output."""
    named = re.findall(f"^{_MARKER}(.*?)\r?$", output.decode(errors="replace"), re.MULTILINE)
    return named[-1] if named else ""


def _report(paths: Iterable[str]) -> None:
    names = map(os.path.basename, paths)
    os.write(2, f"{_MARKER}{next((name for name in names if not name.startswith(_RUNTIME)), '')}\n".encode())


if sys.platform == "win32":
    _STATUS_ERROR = 0xC0000000
    _FROM_ADDRESS_WITHOUT_REFERENCE = 0x4 | 0x2
    _NO_ERROR_DIALOGS = 0x1 | 0x2
    _last_status = [0]

    class _ExceptionRecord(ctypes.Structure):
        _fields_ = (
            ("code", ctypes.c_uint32),
            ("flags", ctypes.c_uint32),
            ("record", ctypes.c_void_p),
            ("address", ctypes.c_void_p),
        )

    def install() -> None:
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.SetErrorMode(_NO_ERROR_DIALOGS)

        @ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.POINTER(ctypes.POINTER(_ExceptionRecord)))  # type: ignore[untyped-decorator]
        def on_exception(pointers: "ctypes._Pointer[ctypes._Pointer[_ExceptionRecord]]") -> int:
            record = pointers[0][0]
            if record.code & 0xF0000000 == _STATUS_ERROR:
                _last_status[0] = record.code
                module, path = ctypes.c_void_p(), ctypes.create_unicode_buffer(1024)
                address = ctypes.c_void_p(record.address)
                if kernel32.GetModuleHandleExW(_FROM_ADDRESS_WITHOUT_REFERENCE, address, ctypes.byref(module)):
                    kernel32.GetModuleFileNameW(module, path, len(path))
                _report([path.value])
            return 0  # EXCEPTION_CONTINUE_SEARCH: the library may well handle it.

        _handlers.append(on_exception)
        kernel32.AddVectoredExceptionHandler(0, on_exception)

    def exit_if_native(error: Exception) -> None:
        """End the process as a crash if the error is a fault in native code, which ctypes reports as an `OSError`."""
        status = _last_status[0]
        if isinstance(error, OSError) and status:
            same_status = (error.winerror or 0) & 0xFFFFFFFF == status
            if same_status or str(error).startswith("exception: "):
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
