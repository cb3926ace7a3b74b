"""What lit prints about one test, in each of its forms, as steps and then as an outcome."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import Api, Completed, Kind, Outcome, Status, Step, StepLog
from shadertrial.symptoms import diagnose, step_of
from shadertrial.symptoms.exit_codes import describe_exit, unsigned
from shadertrial.symptoms.steps import program_of

MAX_BODY = 16 << 20
_REMEMBERED_SIZE = 32 << 10

_NUMBER = r"(0[xX][0-9A-Fa-f]{1,16}|-?\d{1,20})"
_EXIT_CODE = re.compile(rf"Exit Code: *{_NUMBER}")
_STEP_FAILED = re.compile(rf"error: command failed with exit status: *{_NUMBER}")
_RUN_LINE = re.compile(r"RUN: at line (\d{1,9})")
_BOX = re.compile(r"\.---command (stdout|stderr)-*")
_SCRIPT_PART = re.compile(r"\nCommand (\d+)(?: (Result|Output|Stderr))?:")
_FILECHECK_COMPLAINT = re.compile(r"FileCheck error: |error: [A-Z][\w-]*: (?:expected|excluded|is not on|is on)")
_API = re.compile(f"Using ({'|'.join(Api)}) API")
_TROUBLE = re.compile(rb"(?i)error|fail|invalid|unknown|assert|exception|stack dump|bug report")
_DEVICE_LABELS = ("Using Adapter:", "execution on device:")
_TAEF_MARKERS = ("StartGroup:", "EndGroup:", "Test Authoring and Execution Framework")

# Who wrote some output, when the paste lacks the command.
_AUTHORS = (
    (Step.EXECUTE, r"Test failed: |\bGot:|gpu-exec: |Using \w+ API|Validation Error|Program arguments: \S*offloader"),
    (Step.COMPILE, r"generated SPIR-V|\.hlsl:\d+:\d+: (?:fatal )?error|Program arguments: \S*(?:clang|dxc)"),
    (Step.CHECK, _FILECHECK_COMPLAINT.pattern),
)


class Body(Struct, frozen=True):
    status: Status | None
    """The status that the text implies if the result was unexpected. None when the text does not show it."""
    outcome: Outcome | None
    device: str = ""
    api: str = ""


def read_body(text: str) -> Body:
    # A known failure prints the same text run after run, and diagnosing it is most of the cost of a log.
    return _remembered(text) if len(text) < _REMEMBERED_SIZE else _read(text[:MAX_BODY])


def _read(text: str) -> Body:
    device = next((_after(label, text) for label in _DEVICE_LABELS if label in text), "")
    if "Group:" in text and any(marker in text for marker in _TAEF_MARKERS):
        return replace(_taef(text), device=device)
    header = _EXIT_CODE.search(text)
    timed_out = "Timeout: Reached" in text or "command reached timeout: True" in text
    code = _number(header[1]) if header else None
    if code == 0 and not timed_out:
        return Body(Status.XPASS, diagnose((), exit_code=0), device)
    steps = _steps(text, code or 1)
    if code is None and not any(step.command or step.step or step.completed.exit_code for step in steps):
        return _unresolved(text)
    is_cut = not timed_out and _ends_before_failure(steps, text)
    if is_cut:
        steps = [*steps, StepLog(command="", completed=Completed())]
    outcome = diagnose(_with_a_failure(steps, code or 1), exit_code=code or 1, timed_out=timed_out)
    if is_cut:
        outcome = _in_unknown_step(outcome, code)
    if code is None and not _STEP_FAILED.search(text) and not outcome.exit_name:
        outcome = replace(outcome, exit_code=None)
    api = _API.search(text)
    return Body(Status.TIMEOUT if timed_out else Status.FAIL, outcome, device, api[1] if api else "")


_remembered = lru_cache(maxsize=1024)(_read)


def _after(label: str, text: str) -> str:
    return " ".join(text.partition(label)[2][:200].partition("\n")[0].split())


def _number(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _unresolved(text: str) -> Body:
    """lit could not read the test's directives, and ran nothing."""
    cause = re.search(r"(?m)^(?:Test has .*|.*(?:Error|Exception)\b.*|expected: .*|couldn't parse .*)", text[:4096])
    if not cause:
        return Body(None, None)
    last_error = re.findall(r"(?m)^\w+Error: .*", text)
    message = " ".join((last_error[-1] if last_error else cause[0]).split())[:400]
    outcome = Outcome(
        kind=Kind.BAD_TEST, signature="bad test: directives", message=message, excerpt=text[:2000].strip()
    )
    return Body(Status.UNRESOLVED, outcome)


def _steps(text: str, code: int) -> list[StepLog]:
    if "# executed command:" in text or "\n# |" in text or ".---command" in text:
        return _internal_shell(text)
    if _SCRIPT_PART.search(text):
        return _script(text)
    return _external_shell(text, code)


def _ends_before_failure(steps: list[StepLog], text: str) -> bool:
    """Whether a paste stops after a command that shows no trouble, and that others follow."""
    if not steps or any(step.completed.exit_code for step in steps):
        return False
    last = steps[-1]
    if not last.command:
        return False
    if "# executed command:" in text and "\n# RUN: at line" in text.rpartition("# executed command:")[2]:
        return True
    prepares = step_of(last) in (Step.SPLIT, Step.COMPILE)
    return prepares and not _TROUBLE.search(last.completed.stdout + last.completed.stderr)


def _in_unknown_step(outcome: Outcome, code: int | None) -> Outcome:
    message = "the log ends before the command that failed"
    if code is None:
        return Outcome(kind=Kind.UNKNOWN, signature="failed in an unknown step", message=message)
    how = describe_exit(unsigned(code))
    return replace(outcome, signature=f"{outcome.kind} in an unknown step: {how}", message=f"{how}; {message}")


def _with_a_failure(steps: list[StepLog], code: int) -> list[StepLog]:
    """Mark the last step as failed if none is: a paste may stop before the line that says so."""
    if not steps or any(step.completed.exit_code for step in steps):
        return steps
    last = steps[-1]
    printed = re.search(rb"Exception Code: (0x[0-9A-Fa-f]{1,8})", last.completed.stderr)
    exit_code = int(printed[1], 16) if printed and code == 1 else code
    return [*steps[:-1], replace(last, completed=replace(last.completed, exit_code=exit_code))]


def _internal_shell(text: str) -> list[StepLog]:
    before, *parts = text.split("\n# executed command:")
    if not parts or ".---command" in before or "\n# |" in before:
        parts.insert(0, f"\n{before}")
    steps = []
    line = None
    for index, part in enumerate(parts):
        if (position := before.rfind("\n# RUN: at line ")) >= 0 and (run := _RUN_LINE.match(before, position + 3)):
            line = int(run[1])
        before = part
        command = part[: part.find("\n")].strip() if "\n" in part else part.strip()
        status = _STEP_FAILED.match(part, part.find("\n# error: command failed") + 3)
        if status or index == len(parts) - 1:
            step = _step(command, line, _number(status[1]) if status else 0, *_boxes(part))
            if "\n# |" in part.partition("\n# RUN: at line ")[2]:  # The output is that of a command that was cut out.
                step = _step("", None, step.completed.exit_code, *_boxes(part))
            elif "\n# note: command is the compiler" in part or _is_dxc_library(command):
                step = replace(step, step=Step.COMPILE)  # As `run -v` shows a wrapper and DXC's library.
            steps.append(step)
        else:
            steps.append(StepLog(command=command, line=line, completed=Completed()))
    return steps


def _is_dxc_library(command: str) -> bool:
    return "dxcompiler" in command.lower() and "dxcompiler" in program_of(command)[0]  # The first test is quicker.


def _boxes(part: str) -> tuple[str, str]:
    """A step's standard output and error. Lines outside any box are from one whose top was not pasted."""
    loose, *boxes = _BOX.split(part)
    streams = {"stdout": "", "stderr": ""}
    for name, box in zip(("stderr", *boxes[::2]), (loose, *boxes[1::2]), strict=True):
        start = box.find("\n# |")
        if start >= 0:
            end = box.find("\n", box.rfind("\n# |") + 1)
            streams[name] += box[start : end if end > 0 else None].replace("\n# | ", "\n").replace("\n# |", "\n")
    return streams["stdout"][1:], streams["stderr"][1:]


def _script(text: str) -> list[StepLog]:
    """Read the steps as DXC's own lit prints them, with a number for each command."""
    _, *parts = _SCRIPT_PART.split(text)
    commands: dict[str, dict[str | None, str]] = {}
    for number, field, value in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        commands.setdefault(number, {})[field] = re.split(r"\n(?:--(?:\n|$)|```)", value, maxsplit=1)[0].strip()
    steps = []
    for fields in commands.values():
        result = re.match(_NUMBER, fields.get("Result", ""))
        code = _number(result[1]) if result else 0
        steps.append(_step(fields.get(None, ""), None, code, fields.get("Output", ""), fields.get("Stderr", "")))
    return steps


def _external_shell(text: str, code: int) -> list[StepLog]:
    """A shell's trace: the commands of the last RUN line, then what they all wrote. Bare output is read likewise."""
    head, section, stderr = text.partition("Command Output (stderr):")
    stdout = head.partition("Command Output (stdout):")[2]
    if not section:
        stdout, stderr = "", stdout or _EXIT_CODE.sub("", text)
    runs = list(_RUN_LINE.finditer(stderr))
    line = int(runs[-1][1]) if runs else None
    lines = stderr[runs[-1].end() :].split("\n")[1:] if runs else stderr.split("\n")
    traced = [each[2:] for each in lines if each.startswith("+ ") and not re.match(r"\+ +(?:Data:|: |\[)", each)]
    output = "\n".join(each for each in lines if each != "--" and each[2:] not in traced[-8:])
    stdout = stdout.strip().removeprefix("--").removesuffix("--").strip()
    steps = [_step(command, line, 0, "", "") for command in traced[-8:]]
    checks = [step for step in steps if step_of(step) is Step.CHECK]
    writer = next((step.command for step in reversed(steps) if step not in checks), "")
    complaint = _FILECHECK_COMPLAINT.search(output)
    if not complaint:
        is_whole = "\n--" in stderr.rpartition("\n+ ")[2]
        return [_step(writer, line, code if writer and is_whole else 0, stdout, output)]
    # The pipe has one exit code, so only its output tells whether the writer failed before FileCheck did.
    start = output.rfind("\n", 0, complaint.start()) + 1
    failed = code > 2 or code < 0 or re.search(r"rror: |Test failed: |Stack dump", output[:start])
    written = _step(writer, line, code if failed else 0, stdout, output[:start])
    checked = _step(checks[0].command if checks else "", line, 1, "", output[start:])
    return [written, checked] if writer or failed else [checked]


def _step(command: str, line: int | None, code: int, stdout: str, stderr: str) -> StepLog:
    author = None if command else next((step for step, sign in _AUTHORS if re.search(sign, stdout + stderr)), None)
    completed = Completed(code, stdout.encode(errors="replace"), stderr.encode(errors="replace"))
    return StepLog(command=command, step=author, line=line, completed=completed)


def _taef(text: str) -> Body:
    """Read the output of a TAEF test. TAEF prints no exit code, and lit counts a skipped test as passed."""
    ends = set(re.findall(r"EndGroup: .{1,500} \[(\w+)\]", text))
    if ends and ends <= {"Passed", "Skipped", "NotRun"}:
        return Body(Status.XPASS, diagnose((), exit_code=0)) if "Passed" in ends else Body(Status.UNSUPPORTED, None)
    crash = re.search(r'exception code (0x[0-9A-Fa-f]{8}) occurred in module "([^"]+)"', text)
    output = re.sub(r" \[File: [^\]\n]*\]", "", text[max(text.find("StartGroup:"), 0) :]).encode(errors="replace")
    if crash:
        completed = Completed(int(crash[1], 16), output, module=crash[2])
    else:
        completed = Completed(1, output, kind=Kind.WRONG_OUTPUT if "Verify:" in text else Kind.UNKNOWN)
    outcome = diagnose([StepLog(command="", step=Step.OTHER, completed=completed)], exit_code=1)
    return Body(Status.FAIL, outcome if crash else replace(outcome, exit_code=None))
