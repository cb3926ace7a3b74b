"""Failures that a tool reports in words: a compiler's diagnostics, and the errors of the offloader and the APIs."""

import re
from itertools import islice

from shadertrial.records import Kind
from shadertrial.symptoms.signatures import generalize
from shadertrial.symptoms.steps import file_name
from shadertrial.symptoms.symptom import Symptom, line_at, line_with

MAX_DIAGNOSTICS = 10

_INVALID_MODULE = ("generated SPIR-V is invalid", "Validation failed", "validation errors", "spirv-val command failed")
_NOT_A_CAUSE = ("too many errors emitted", "command failed with exit code", "error: validation errors")
_OFFLOADER_ERROR = "gpu-exec: error: "

_VK_RESULTS = {
    "-1": "VK_ERROR_OUT_OF_HOST_MEMORY",
    "-2": "VK_ERROR_OUT_OF_DEVICE_MEMORY",
    "-3": "VK_ERROR_INITIALIZATION_FAILED",
    "-7": "VK_ERROR_EXTENSION_NOT_PRESENT",
    "-8": "VK_ERROR_FEATURE_NOT_PRESENT",
    "-11": "VK_ERROR_FORMAT_NOT_SUPPORTED",
    "-13": "VK_ERROR_UNKNOWN",
    "-1000011001": "VK_ERROR_VALIDATION_FAILED",
}


def vuids_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"VUID-\w+(?:-[\w:]+)+", text)))[:MAX_DIAGNOSTICS]


def diagnostics_in(text: str) -> tuple[str, ...]:
    """A compiler's first error lines, with the folders of their locations left out."""
    lines = []
    for found in islice(re.finditer("error: ", text), MAX_DIAGNOSTICS):
        location, word, message = line_at(text, found.start()).partition("error: ")
        # This leaves out lines of source that a diagnostic quotes.
        if word and (not location or location.endswith((": ", "fatal "))) and " | " not in location:
            lines.append(file_name(location) + word + message)
    return tuple(dict.fromkeys(lines))


def compile_error(text: str, diagnostics: tuple[str, ...]) -> Symptom | None:
    invalid = line_with(text, *_INVALID_MODULE)
    causes = (line for line in diagnostics if not any(marker in line for marker in _NOT_A_CAUSE))
    line = next(causes, "") or invalid or line_with(text, "dxc failed : ")
    if not line:
        return None
    message = line.partition("error: ")[2] or line
    kind = Kind.INVALID_MODULE if invalid else Kind.COMPILE_ERROR
    return Symptom(kind, message, f"{kind}: {generalize(message.removeprefix('generated SPIR-V is invalid: '))}")


def validation_error(text: str) -> Symptom | None:
    """What a validation layer found, unless it only followed another error."""
    position = max(text.find("Validation Error"), text.find("D3D12 ERROR"))
    if position < 0 or 0 <= text.find(_OFFLOADER_ERROR) < position:
        return None
    line = line_at(text, position)
    name = re.search(r"\[ ?((?:VUID|UNASSIGNED|SYNC)-[\w:-]+)|#\d+: (\w+) ?\]", line)
    detail = name[name.lastindex or 0] if name else generalize(line)
    return Symptom(Kind.VALIDATION, line, f"{Kind.VALIDATION}: {detail}")


def offloader_error(text: str) -> Symptom | None:
    if text.startswith("YAML:") or "\nYAML:" in text:
        return stated(Kind.BAD_TEST, text)
    line = line_with(text, _OFFLOADER_ERROR, "No device available")
    return _worded(Kind.DEVICE_ERROR, line.rpartition(_OFFLOADER_ERROR)[2]) if line else None


def error_before_loader_abort(text: str) -> Symptom | None:
    """The error that came before an abort in Vulkan's loader, which aborts when cleanup passes it a null handle."""
    return offloader_error(text) if re.search(r"\[VUID-vk\w+-\w+-parameter\]", text) else None


def stated(kind: Kind, text: str) -> Symptom:
    """Describe a failure of a known kind by its first error line, or else by its last line."""
    line = line_with(text, "error: ", "Error: ") or line_at(text, len(text.rstrip()) - 1)
    return _worded(kind, re.sub(r"^.*?[Ee]rror: ", "", line))


def _worded(kind: Kind, message: str) -> Symptom:
    # Unlike other numbers, an API's error code tells one fault from another.
    code = re.search(r"\(VkResult = (-?\d+)\)|\b0x8[0-9A-Fa-f]{7}\b", message)
    if not code:
        return Symptom(kind, message, f"{kind}: {generalize(message)}" if message else kind.value)
    name = _VK_RESULTS.get(code[1], f"VkResult {code[1]}") if code[1] else code[0].lower()
    return Symptom(kind, message, f"{kind}: {generalize(message.replace(code[0], ''))} ({name})")
