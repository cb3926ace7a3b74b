"""Signals, exceptions, failed assertions and lost devices."""

import re
from itertools import islice

from shadertrial.records import Completed, Kind, Step
from shadertrial.symptoms.exit_codes import describe_exit, is_crash, unsigned
from shadertrial.symptoms.signatures import generalize
from shadertrial.symptoms.steps import file_name
from shadertrial.symptoms.symptom import Symptom, line_with

_CRASH_MARKERS = (
    "Stack dump",
    "PLEASE submit a bug report",
    "Exception Code:",
    "Internal compiler error",
    "Internal Compiler Error",
    "Assertion `",
)
_LOST_MARKERS = ("RemoveDevice", "_DEVICE_REMOVED", "_DEVICE_HUNG", "_DEVICE_LOST", "(VkResult = -4)")

# A marker of the line that gives the reason, and the part of that line that every C library prints alike.
_REASONS = (
    ("Assertion failed: ", r"Assertion failed: (.*?)(?:, function .*|, file .*)?$", "assertion "),
    ("Assertion `", r"Assertion `(.*)' failed", "assertion "),
    ("failed assertion `", r"failed assertion `(.*?)'?$", "assertion "),
    ("error in backend: ", r"error in backend: (.*)", ""),
    ("LLVM ERROR: ", r"LLVM ERROR: (.*)", ""),
    ("UNREACHABLE executed", r"UNREACHABLE executed(?: at .*?([^\\/]+):\d+)?", "unreachable code in "),
    ("Internal compiler error: ", r"Internal compiler error: (.*?)(?:\. Attempted .*)?$", ""),
    ("terminate called ", r"(terminate called .*)", ""),
)

_MAX_FRAMES = 32
# A frame's number may have been rewritten as a link to an issue, so only its address is relied on.
_FRAME = r"(?m)^[^\n]{0,60}?\b0x[0-9A-Fa-f]{8,16}\b[ ,]*([^\n]{0,2000})"
_MODULE = r"[\\/(]([^\\/()\s]+?)(?:\([^()]*\))? ?\+ ?0x[0-9A-Fa-f]+\)"
_DARWIN_MODULE = r"\s*\d+\s+(\S+)\s+0x"
# Code that is on the stack because of the crash, or that only passes it on.
_BYSTANDER_MODULES = (
    r"(?i)lib(?:c|pthread|stdc\+\+|c\+\+(?:abi)?|gcc_s|system_\w+)[.-]|ld-linux|linux-vdso"
    r"|(?:kernelbase|kernel32|ntdll|ucrtbased?|vcruntime\w+|msvcrt|dxgidebug|d3d12sdklayers)\.dll"
)
_BYSTANDER_FUNCTIONS = (
    r"llvm::sys::|(?:CrashRecovery)?SignalHandler|HandleAbort|llvm::(?:report_fatal|llvm_unreachable)|_sigtramp"
)


def has_crashed(completed: Completed, text: str) -> bool:
    """Whether a command that failed, and printed this text, did so by crashing."""
    if completed.kind is Kind.CRASH or is_crash(unsigned(completed.exit_code)):
        return True
    return any(marker in text for marker in _CRASH_MARKERS)


def crash(step: Step, completed: Completed, text: str) -> Symptom | None:
    """The crash that the step suffered, if it did."""
    if lost := step is not Step.COMPILE and line_with(text, *_LOST_MARKERS):
        reason = re.search(r"DXGI_ERROR_(?!DEVICE_REMOVED)\w+", lost)
        return Symptom(Kind.CRASH, lost, f"crash: device lost ({reason[0]})" if reason else "crash: device lost")
    if not has_crashed(completed, text):
        return None
    code = unsigned(completed.exit_code)
    module, function = _faulting_frame(text)
    module = file_name(completed.module) or module
    if reason_given := _reason(text):
        # The reason says more than the module does, and an abort leaves no reliable module in a live run.
        return Symptom(Kind.CRASH, reason_given, f"crash in {step}: {generalize(reason_given)}", module)
    if step is Step.COMPILE and (place := _last_pass(text) or function):
        return Symptom(Kind.CRASH, f"crash in {place}", f"crash in {step}: {place}", module)
    # A live run knows neither the function nor the offset, and they change with each build of a driver.
    how = describe_exit(code if is_crash(code) else _reported_exception(text) or code)
    library = re.sub(r"(?:-[\d.]+)?\.so[.\d]*$", ".so", module).lower()
    return Symptom(Kind.CRASH, f"{how} in {module or step}", f"crash in {library or step}: {how}", module)


def _reported_exception(text: str) -> int | None:
    """The exception that LLVM's handler printed."""
    found = re.search(r"Exception Code: (0x[0-9A-Fa-f]{1,8})", text)
    return int(found[1], 16) if found else None


def _reason(text: str) -> str:
    for marker, pattern, prefix in _REASONS:
        if marker in text and (found := re.search(pattern, line_with(text, marker))):
            reason = found[1] or "the program"
            # Apple's C library puts the condition in parentheses.
            return prefix + (reason[1:-1] if ", function " in found[0] else reason)
    return ""


def _last_pass(text: str) -> str:
    passes = re.findall(r"""Running pass ['"]([^'"\n]{1,100})['"]""", text)
    return f"pass '{passes[-1]}'" if passes else ""


def _faulting_frame(text: str) -> tuple[str, str]:
    """The module and function of the innermost frame that is not the machinery of crashing."""
    frames = list(islice(re.finditer(_FRAME, text), _MAX_FRAMES))
    # On POSIX the handler's own frames come first, often without names, down to the C library's trampoline.
    handler = [index for index, frame in enumerate(frames[:6]) if re.search(r"_sigtramp|^\(\S*/libc\.so", frame[1])]
    for frame in frames[handler[0] + 1 if handler else 0 :]:
        rest = frame[1].strip()
        if not rest and "#" in frame[0]:  # Code outside any module: a shader that a software driver compiled.
            break
        found = re.search(_MODULE, rest[-200:]) or re.match(_DARWIN_MODULE, frame[0])
        if found and not re.match(_BYSTANDER_MODULES, found[1]) and not re.match(_BYSTANDER_FUNCTIONS, rest):
            function = re.match(r"[A-Za-z_][\w:~]*(?=[(<]| [(+])", rest)
            return found[1], function[0] if function else ""
    return "", ""
