"""A step's output, trimmed to the cause."""

import re

MAX_LINES = 48
MAX_WIDTH = 400
_LINES_OF_PROGRESS = 3
_MAX_FRAMES = 14
_CAUSES = ("Test failed: ", "Validation Error", "D3D12", "rror: ")
_BOILERPLATE = ("PLEASE ", "-dump-input=help", "Input file: ", "Check file: ")


def excerpt(command: str, stdout: str, stderr: str) -> str:
    """The command, where its progress messages stopped, and its first complaints."""
    lines = [f"$ {_without_folders(command)}"] if command else []
    if causes := [position for cause in _CAUSES if (position := stdout.find(cause)) >= 0]:
        lines += _first_lines(stdout[stdout.rfind("\n", 0, min(causes)) + 1 :])
    elif "Test failed: " not in stderr:
        lines += stdout[-MAX_WIDTH * _LINES_OF_PROGRESS :].splitlines()[-_LINES_OF_PROGRESS:]
    lines += _first_lines(stderr)
    return "\n".join([line if len(line) <= MAX_WIDTH else f"{line[:MAX_WIDTH]} [...]" for line in lines])


def _without_folders(command: str) -> str:
    return re.sub(r"""(?<![^\s'"=])(?:[A-Za-z]:)?[\\/][^\s'"]*[\\/]""", "", command[: 8 * MAX_WIDTH])


def _first_lines(text: str) -> list[str]:
    lines = text.rstrip().split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        lines[-1] = "[...]"
    if "Stack dump" in text:
        beyond = f"#{_MAX_FRAMES} 0x"
        end = next((index for index, line in enumerate(lines) if beyond in line), None)
        lines = [line for line in lines[:end] if "Program arguments:" not in line] + (["[...]"] if end else [])
    return [line.rstrip() for line in lines if line and not line.startswith(_BOILERPLATE)]
