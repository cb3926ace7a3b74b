"""Which part of a test a command plays, and which of the failed commands is the cause."""

import re
from collections.abc import Sequence

from shadertrial.records import Kind, Step, StepLog
from shadertrial.symptoms.exit_codes import BROKEN_PIPE

_TOOLS = {
    "split-file": Step.SPLIT,
    "dxc": Step.COMPILE,
    "dxv": Step.COMPILE,
    "clang": Step.COMPILE,
    "clang-dxc": Step.COMPILE,
    "offloader": Step.EXECUTE,
    "gpu-exec": Step.EXECUTE,
    "filecheck": Step.CHECK,
    "imgdiff": Step.IMAGE,
}
_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")


def program_of(command: str) -> tuple[str, bool]:
    """The program's name, without folder, version or `.exe`, and whether `not` inverts it."""
    position, inverted = 0, False
    while word := _WORD.match(command, position):
        position = word.end()
        text = word[word.lastindex or 0]
        name = file_name(text).lower().removesuffix(".exe").lstrip("%")
        if name == "not":
            inverted = not inverted
        elif name != "env" and not text.startswith("-") and "=" not in text.partition("/")[0]:
            return name.rstrip("0123456789.").removesuffix("-"), inverted
    return "", inverted


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return path[max(path.rfind("/"), path.rfind("\\")) + 1 :]


def step_of(log: StepLog) -> Step:
    return log.step or _TOOLS.get(program_of(log.command)[0], Step.OTHER)


def failed_together(steps: Sequence[StepLog]) -> list[StepLog]:
    """The failed commands of the RUN line that ended the test, the cause first."""
    failed = [step for step in steps if step.completed.exit_code]
    together = [step for step in failed if step.line == failed[-1].line]
    if together and together[-1].completed.kind is Kind.HARNESS:  # It ended the line, whatever failed before it.
        return together[-1:]
    # A writer dies of SIGPIPE because its reader failed first.
    return sorted(together, key=lambda step: step.completed.exit_code in BROKEN_PIPE)
