"""Tells the machine's trouble from a test's failure: a signal from outside, a shortage, or a missing back end.

This looks at the machine itself, so it is for commands that have just run here, not for logs.
"""

import re
import shutil
import signal
import sys
from pathlib import Path

from msgspec.structs import replace

from shadertrial.records import Completed, Kind, ModuleFormat, Step
from shadertrial.symptoms.crashes import has_crashed
from shadertrial.symptoms.exit_codes import FROM_OUTSIDE, SHELL_OFFSET, exit_name

MAX_COMPILER_BYTES = 4 << 30
"""The memory limit for a compiler. One that reads an uninitialized size may ask for all that the machine has."""

ATTEMPTS_WHEN_STOPPED = 5
"""How many times work is started before it is given up, if a signal from outside keeps ending it."""

# With less free disk or memory than this, a command may fail without being able to say why.
_DISK_RESERVE = 64 << 10
_MEMORY_RESERVE = 512 << 20

_OUTSIDE_SIGNALS: dict[int, str] = {}
if sys.platform != "win32":  # SIGUSR1 and SIGUSR2 have different numbers on each system.
    _OUTSIDE_SIGNALS = FROM_OUTSIDE | {signal.SIGUSR1: "SIGUSR1", signal.SIGUSR2: "SIGUSR2"}

# How Clang's driver tells of a signal that ended a program of its own.
_STOPPED_HELPER = re.compile(r"unable to execute command: (Killed|Terminated|Interrupt|Hangup)")
_HELPER_SIGNALS = {"Hangup": 1, "Interrupt": 2, "Killed": 9, "Terminated": 15}

_REFUSED_BY_SYSTEM = re.compile(
    "No space left on device|Disk quota exceeded|not enough space on the disk|Too many open files|Input/output error"
    "|Resource temporarily unavailable|Cannot allocate memory|failed to map segment|paging file is too small"
)
_QUOTED_SOURCE = re.compile(r"(?m)^.*\n[ |~]*\^")  # A line with a caret under it.
_OUT_OF_MEMORY = re.compile(r"(?i)out.?of.?(host.|device.)?memory|bad_alloc|MemoryError|VkResult = -[12]\)|0x8007000e")
# What Clang and DXC print when they were built without a back end.
_MISSING_BACK_ENDS = {
    ModuleFormat.DXIL: re.compile(r"No available targets are compatible with triple \"dxil"),
    ModuleFormat.SPIRV: re.compile(
        r"No available targets are compatible with triple \"spirv|SPIR-V CodeGen not available"
    ),
}


def was_stopped(exit_code: int | None) -> bool:
    """Whether a user or the system ended the process, with a signal that no fault of its own raises."""
    return exit_code is not None and -exit_code in _OUTSIDE_SIGNALS


def stopped(completed: Completed) -> Completed:
    """The harness error to report for a process that a signal from outside ended."""
    return _harness_error(completed, f"a process was ended from outside, by {_OUTSIDE_SIGNALS[-completed.exit_code]}")


def blame_machine(step: Step, completed: Completed, scratch: Path) -> Completed:
    """Turn a failure that the machine caused into a harness error, and give any other result as it is."""
    if not completed.exit_code or completed.kind in (Kind.HARNESS, Kind.LIMIT, Kind.TIMEOUT):
        return completed
    # FileCheck quotes its input, which may tell of anything.
    text = "" if step is Step.CHECK and completed.kind is not Kind.BAD_TEST else completed.stderr.decode("latin-1")
    if completed.kind is None and was_stopped(exit_code := _innermost_exit_code(step, completed.exit_code, text)):
        return stopped(replace(completed, exit_code=exit_code))
    if step is Step.COMPILE and (missing := missing_back_end(text)):
        return _harness_error(completed, f"this compiler was built without {missing}")
    cause = (
        disk_shortage(scratch) or _outgrown_file(completed, text) or _refusal(text) or _memory_shortage(completed, text)
    )
    return _harness_error(completed, cause) if cause else completed


def says_out_of_memory(text: str) -> bool:
    return bool(_OUT_OF_MEMORY.search(text))


def missing_back_end(text: str) -> ModuleFormat | None:
    """The format that a compiler says it was built without, if it says so."""
    return next((name for name, words in _MISSING_BACK_ENDS.items() if words.search(text)), None)


def disk_shortage(scratch: Path) -> str:
    """Why what a command wrote in this folder may be cut short, if it may."""
    if (limit := _limit("RLIMIT_FSIZE")) is not None and limit < _DISK_RESERVE:
        return "the limit on the size of a file is too low: raise `ulimit -f`"
    if shutil.disk_usage(scratch.parent).free < _DISK_RESERVE:
        return "the disk that holds the temporary files is full"
    return ""


def _innermost_exit_code(step: Step, exit_code: int, text: str) -> int:
    """The exit code of the compiler proper, where a script or a driver program outlived it and reported its signal."""
    if step is not Step.COMPILE:
        return exit_code
    if helper := _STOPPED_HELPER.search(text):
        return -_HELPER_SIGNALS[helper[1]]
    return SHELL_OFFSET - exit_code if exit_code > SHELL_OFFSET else exit_code


def _outgrown_file(completed: Completed, text: str) -> str:
    """Say so if `ulimit -f` caused the failure. lavapipe keeps its memory in a file, and then dies of SIGBUS."""
    if _limit("RLIMIT_FSIZE") is not None and ("File too large" in text or exit_name(completed.exit_code) == "SIGBUS"):
        return "a file outgrew the limit on its size: raise `ulimit -f`"
    return ""


def _refusal(text: str) -> str:
    found = _REFUSED_BY_SYSTEM.search(text) and _REFUSED_BY_SYSTEM.search(_QUOTED_SOURCE.sub("", text))
    return f"the system refused a request: {found[0]}" if found else ""


def _memory_shortage(completed: Completed, text: str) -> str:
    """Say so if a lack of memory caused the failure. Running out on a machine with plenty is the program's own bug."""
    said = says_out_of_memory(text)
    limits = [limit for name in ("RLIMIT_AS", "RLIMIT_DATA") if (limit := _limit(name)) is not None]
    # Much code never checks an allocation, and crashes without a word.
    if limits and min(limits) < MAX_COMPILER_BYTES and (said or has_crashed(completed, text)):
        return "the limit on memory may have caused this failure: raise `ulimit -v` and `ulimit -d`"
    if not said:
        return ""
    import psutil

    return "the machine is out of memory" if psutil.virtual_memory().available < _MEMORY_RESERVE else ""


def _limit(name: str) -> int | None:
    """One of the limits that `ulimit` sets, in bytes; None where there is none."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(getattr(resource, name))[0]
    return None if limit == resource.RLIM_INFINITY else limit


def _harness_error(completed: Completed, cause: str) -> Completed:
    stderr = f"shadertrial: error: {cause}\n".encode() + completed.stderr
    return Completed(completed.exit_code, completed.stdout, stderr, Kind.HARNESS)
