"""The names of exit codes. They come from a table, since a log may be from any system but this one."""

# SIGBUS is 7 on Linux and 10 on macOS; neither system's tools die of the other signal with that number.
_FAULTS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 10: "SIGBUS", 11: "SIGSEGV"}
FROM_OUTSIDE = {1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 9: "SIGKILL", 15: "SIGTERM", 24: "SIGXCPU", 25: "SIGXFSZ"}
"""The signals that a user or the system sends, and no fault of the process raises."""
_SIGNALS = _FAULTS | FROM_OUTSIDE | {13: "SIGPIPE", 14: "SIGALRM"}
SHELL_OFFSET = 128  # A POSIX shell reports signal N as 128 + N.

_EXCEPTIONS = {
    0x0000087A: "FACILITY_DXGI",  # Raised by the DirectX debug layer when it breaks on a message.
    0x40000015: "STATUS_FATAL_APP_EXIT",
    0x80000002: "STATUS_DATATYPE_MISALIGNMENT",
    0x80000003: "STATUS_BREAKPOINT",
    0xC0000005: "STATUS_ACCESS_VIOLATION",
    0xC0000006: "STATUS_IN_PAGE_ERROR",
    0xC0000008: "STATUS_INVALID_HANDLE",
    0xC0000017: "STATUS_NO_MEMORY",
    0xC000001D: "STATUS_ILLEGAL_INSTRUCTION",
    0xC000008C: "STATUS_ARRAY_BOUNDS_EXCEEDED",
    0xC000008E: "STATUS_FLOAT_DIVIDE_BY_ZERO",
    0xC0000090: "STATUS_FLOAT_INVALID_OPERATION",
    0xC0000094: "STATUS_INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "STATUS_INTEGER_OVERFLOW",
    0xC0000096: "STATUS_PRIVILEGED_INSTRUCTION",
    0xC00000FD: "STATUS_STACK_OVERFLOW",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",
    0xC0000420: "STATUS_ASSERTION_FAILURE",
    0xE0000001: "STATUS_LLVM_ASSERT",
    0xE0000002: "STATUS_LLVM_UNREACHABLE",
    0xE0000003: "STATUS_LLVM_FATAL",
    0xE06D7363: "unhandled C++ exception",
}
_NEVER_STARTED = {
    0xC000007B: "STATUS_INVALID_IMAGE_FORMAT",
    0xC0000135: "STATUS_DLL_NOT_FOUND",
    0xC0000139: "STATUS_ENTRYPOINT_NOT_FOUND",
    0xC0000142: "STATUS_DLL_INIT_FAILED",
}
_HRESULTS = {
    0x80004001: "E_NOTIMPL",
    0x80004005: "E_FAIL",
    0x8007000E: "E_OUTOFMEMORY",
    0x80070057: "E_INVALIDARG",
    0x887A0005: "DXGI_ERROR_DEVICE_REMOVED",
    0x887A0006: "DXGI_ERROR_DEVICE_HUNG",
    0x887A0007: "DXGI_ERROR_DEVICE_RESET",
}
_NAMES = (
    {-number: name for number, name in _SIGNALS.items()}
    | {SHELL_OFFSET + number: name for number, name in _FAULTS.items()}
    | _EXCEPTIONS
    | _NEVER_STARTED
    | _HRESULTS
)

BROKEN_PIPE = (-13, SHELL_OFFSET + 13)


def unsigned(code: int) -> int:
    """The code as Windows documents it: its shells print the same 32 bits with a sign."""
    return code & 0xFFFFFFFF if code < -SHELL_OFFSET else code


def exit_name(code: int) -> str:
    return _NAMES.get(code, "")


def describe_exit(code: int) -> str:
    return _NAMES.get(code) or (f"exit code {code:#010x}" if code > 0xFFFF else f"exit code {code}")


def is_crash(code: int) -> bool:
    """Whether a signal or an unhandled exception ended the process."""
    if code in _NEVER_STARTED:
        return False
    return code < -1 or code - SHELL_OFFSET in _FAULTS or code in _EXCEPTIONS or code >> 24 == 0xC0
