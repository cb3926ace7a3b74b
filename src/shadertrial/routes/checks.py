"""Finds the FileCheck in a RUN line, and asks it about buffers that the reference device has computed."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.pipeline.model import Buffer, Pipeline

OutputJudge = Callable[[Sequence[Buffer]], bool]
"""Says whether FileCheck passes on what the offloader prints for these buffers."""

_PIPE_TO_FILECHECK = re.compile(r"\s*(?:2>&1\s*)?\|\s*(?P<program>(?:not\s+)?%?FileCheck)\b(?P<arguments>[^|;&]*)")
_SHELL_OPERATOR = re.compile(r"[|<>&;]")
_REMEMBERED_OUTCOMES = 4
"""A judge is asked again and again about the buffers of the first run, and other formats mostly give the same."""


class FileCheckCall(Struct, frozen=True):
    """A FileCheck that reads a pipe, and takes its checks from the test file."""

    arguments: tuple[str, ...]
    """As on its command line, with `%s` for the test file."""
    reads_one_command: bool
    """Whether its input is what one command prints, with no filter in between."""
    is_whole_line: bool
    """Whether the RUN line is no more than `COMMAND | FileCheck ...`, without any redirection."""

    def judge(self, test_text: str, pipeline: Pipeline) -> OutputJudge:
        """Raises `Error` if the call's options or the test's CHECK lines are malformed."""
        # These are slow to import, and a `run` that only words its verdicts needs neither.
        from shadertrial.pipeline.dump import dump_pipeline
        from shadertrial.suite import filecheck

        checker = filecheck.Checker(test_text, filecheck.parse_options(self.arguments))

        @lru_cache(maxsize=_REMEMBERED_OUTCOMES)
        def accepts(buffers: tuple[Buffer, ...]) -> bool:
            return checker.accepts(dump_pipeline(replace(pipeline, buffers=buffers)))

        return lambda buffers: accepts(tuple(buffers))


def filecheck_calls(command: str) -> Iterator[FileCheckCall]:
    """The calls in a RUN line. One that is negated, redirected or needs a substitution besides `%s` is left out."""
    for found in _PIPE_TO_FILECHECK.finditer(command):
        text = found["arguments"]
        if found["program"] == "FileCheck" and text.count("%") == text.count("%s") == 1 and not re.search("[<>]", text):
            operators = _SHELL_OPERATOR.findall(command)
            with suppress(ValueError):
                yield FileCheckCall(tuple(shlex.split(text)), operators.count("|") == 1, operators == ["|"])


def output_check(command: str, test_path: Path) -> FileCheckCall | None:
    """The FileCheck that alone judges a command's output, given its RUN line after substitution."""
    command = command.replace(str(test_path), "%s").replace(test_path.as_posix(), "%s")
    return next((each for each in filecheck_calls(command) if each.is_whole_line and "%s" in each.arguments), None)


def without_filecheck(command: str) -> str:
    """A RUN line up to its first pipe into FileCheck."""
    found = _PIPE_TO_FILECHECK.search(command)
    return command[: found.start()] if found else command
