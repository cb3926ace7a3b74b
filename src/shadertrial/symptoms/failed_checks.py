"""FileCheck's complaints, and the buffers in them."""

import re

from shadertrial.records import Kind, Mismatch
from shadertrial.symptoms.signatures import generalize
from shadertrial.symptoms.symptom import Symptom, line_at, line_with

_COMPLAINT = r"error: ([\w-]+): ([^\n]*)\n([^\n]*)"
_WANTED_LIST = r"(?:(Data|Counters): *|- *)\[([^\]{]*)\]"
_DUMPED_LINE = r"(?m)^ *(\d{1,9}):(.*)"


def failed_check(text: str, *, of_buffers: bool) -> Symptom | None:
    if empty := line_with(text, "' is empty"):
        return Symptom(Kind.WRONG_OUTPUT, empty, f"{Kind.WRONG_OUTPUT}: nothing for FileCheck to read")
    complaint = re.search(_COMPLAINT, text)
    if not complaint:
        return None
    directive, problem, quoted = complaint.groups()
    pattern = " ".join((quoted.partition(f"{directive}:")[2] or quoted).split())
    message = f"{directive}: {problem.strip()}: {pattern}"
    if not of_buffers:
        return Symptom(Kind.WRONG_OUTPUT, message, f"{Kind.WRONG_OUTPUT}: {directive}: {generalize(pattern)}")
    # The signature rests on the directive alone, since a pasted log may stop before the dump.
    key = "Counters" if "Counters" in pattern else "Data"
    mismatches = _mismatches(pattern, text) if "excluded" not in problem else ()
    return Symptom(Kind.WRONG_VALUE, message, f"{Kind.WRONG_VALUE} in checked {key}", mismatches=mismatches)


def _mismatches(pattern: str, text: str) -> tuple[Mismatch, ...]:
    """Compare the list that a check expects with the printed one, if both are there in full."""
    wanted = re.match(_WANTED_LIST, pattern)
    scanning = re.search(r":(\d{1,9}):\d+: note: scanning from here", text)
    if not wanted or not scanning:
        return ()
    from shadertrial.symptoms.printed_buffers import compare_lists

    key = wanted[1] or "Data"
    before, after = _input_around(text, int(scanning[1]))
    printed = re.search(rf"{wanted[1]}:\s*\[([^\[\]]*)\]" if wanted[1] else r"- *\[([^\[\]]*)\]", after)
    if not printed:
        return ()
    buffer = (before + after[: printed.start()]).rpartition("Name:")[2]
    name = re.match(r" *(\S+)", buffer) if "Name:" in before + after[: printed.start()] else None
    format = re.search(r"Format: *(\w+)", buffer)
    format_name = "UInt32" if key == "Counters" else format[1] if format else ""
    mismatch = compare_lists(name[1] if name else "", key, format_name, wanted[2], printed[1])
    return (mismatch,) if mismatch else ()


def _input_around(text: str, line: int) -> tuple[str, str]:
    """What FileCheck shows of its input before the line where it began to search, and from there on."""
    dumped = re.findall(_DUMPED_LINE, text.partition("<<<<<<")[2])
    if not dumped:
        note = text.find("possible intended match here\n")
        return "", line_at(text, text.index("\n", note) + 1) if note >= 0 else ""
    before = "".join(f"{content}\n" for number, content in dumped if int(number) < line)
    return before, "".join(f"{content}\n" for number, content in dumped if int(number) >= line)
