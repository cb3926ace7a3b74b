"""FileCheck's complaints, and the buffers in them."""

import re
from itertools import count, takewhile

from shadertrial.records import Kind, Mismatch
from shadertrial.symptoms.signatures import generalize
from shadertrial.symptoms.symptom import Symptom, line_at, line_with

_COMPLAINT = r"error: ([\w-]+): ([^\n]*)\n([^\n]*)"
_WANTED_LIST = r"(?:(Data|Counters): *|- *)\[([^\]{]*)\]"
_DUMPED_LINE = r"(?m)^ *(\d{1,9}):(.*)"
_AFTER_THE_BUFFERS = r"\b(?:Samplers|Results|DescriptorSets):"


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
    scanning = re.search(r":(\d{1,9}):(\d{1,9}): note: scanning from here", text)
    if not wanted or not scanning:
        return ()
    from shadertrial.symptoms.printed_buffers import compare_lists

    key = wanted[1] or "Data"
    before, after = _input_around(text, int(scanning[1]), int(scanning[2]))
    if not (printed := _intended_list(wanted, after)):
        return ()
    buffer = (before + after[: printed.start()]).rpartition("Name:")[2]
    name = re.match(r" *(\S+)", buffer) if "Name:" in before + after[: printed.start()] else None
    format = re.search(r"Format: *(\w+)", buffer)
    format_name = "UInt32" if key == "Counters" else format[1] if format else ""
    mismatch = compare_lists(name[1] if name else "", key, format_name, wanted[2], printed[1])
    return (mismatch,) if mismatch else ()


def _intended_list(wanted: re.Match[str], searched: str) -> re.Match[str] | None:
    """The printed list that a check is about, if that is certain. FileCheck would have taken any later buffer's."""
    lists = list(re.finditer(rf"{f'{wanted[1]}:' if wanted[1] else '-'}\s*\[([^\[\]]*)\]", searched))
    if lists and "Name:" not in searched[: lists[0].start()]:
        return lists[0]  # An earlier check has led into this buffer.
    as_long = [each for each in lists if each[1].count(",") == wanted[2].count(",")]
    return as_long[0] if len(as_long) == 1 and re.search(_AFTER_THE_BUFFERS, searched) else None


def _input_around(text: str, line: int, column: int) -> tuple[str, str]:
    """What FileCheck shows of its input before and after the place where it began to search, up to the nearest gaps."""
    dumped = {int(number): content for number, content in re.findall(_DUMPED_LINE, text.partition("<<<<<<")[2])}
    if not dumped:
        note = text.find("possible intended match here\n")
        return "", line_at(text, text.index("\n", note) + 1) if note >= 0 else ""
    first = next(number for number in count(line, -1) if number - 1 not in dumped)
    # FileCheck indents each line of a buffer by one space. A pasted log may have changed that.
    lines = [f" {dumped[number].lstrip()}\n" for number in takewhile(dumped.__contains__, count(first))]
    shown, start = "".join(lines), sum(map(len, lines[: line - first])) + column - 1
    return shown[:start], shown[start:]
