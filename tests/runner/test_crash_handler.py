"""Which of Windows's exceptions end a worker. The errors are made as CPython's `callproc.c` makes them."""

import ctypes
import subprocess
import sys

import pytest

from shadertrial.runner.crash_handler import WindowsExceptions, faulting_module
from shadertrial.symptoms.exit_codes import is_crash, unsigned

ASSERTION, BREAKPOINT, CPP_EXCEPTION, ACCESS_VIOLATION = 0xE0000001, 0x80000003, 0xE06D7363, 0xC0000005


def windows_error(code):
    error = OSError(f"Windows Error {code:#x}")
    error.winerror = ctypes.c_int32(code).value
    return error


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (ASSERTION, windows_error(ASSERTION)),
        (CPP_EXCEPTION, windows_error(CPP_EXCEPTION)),
        (BREAKPOINT, OSError("exception: breakpoint encountered")),
        (ACCESS_VIOLATION, OSError("exception: access violation reading 0x0")),
    ],
)
def test_an_exception_that_reaches_python_is_a_crash(code, error, capfdbinary):
    exceptions = WindowsExceptions()
    assert exceptions.can_be_fatal(code) and is_crash(code)
    exceptions.record(code, "driver.dll")
    exceptions.record(0xE0000099, "unwinding.dll")
    assert exceptions.status_of(error) == code
    assert faulting_module(capfdbinary.readouterr().err) == "driver.dll"


def test_an_exception_that_its_library_handles_leaves_no_trace(capfd):
    exceptions = WindowsExceptions()
    exceptions.record(CPP_EXCEPTION, "dxcompiler.dll")
    assert [exceptions.status_of(each) for each in (windows_error(2), OSError("full"), ValueError())] == [None] * 3
    assert capfd.readouterr().err == ""
    assert not exceptions.can_be_fatal(0x40010006)  # OutputDebugString


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
@pytest.mark.parametrize("code", [ASSERTION, BREAKPOINT, CPP_EXCEPTION])
def test_a_raised_exception_ends_the_process_with_its_code(code):
    script = f"""
import ctypes
from shadertrial.runner import crash_handler
crash_handler.install()
try:
    ctypes.windll.kernel32.RaiseException(ctypes.c_uint32({code}), 0, 0, None)
except OSError as error:
    crash_handler.exit_if_native(error)
"""
    assert unsigned(subprocess.run([sys.executable, "-c", script]).returncode) == code
