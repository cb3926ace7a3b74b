"""What a test may do when it is data rather than code: compile, execute its modules and use the built-in tools.

Nothing else is run, nothing is written outside its scratch folder, and nothing is read outside that and its suite.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shadertrial.compilers.arguments import OUTPUT_OPTIONS, parse_command_line
from shadertrial.records import Step
from shadertrial.runner.job import Job
from shadertrial.runner.readable import Readable, forbidden_reads, outside
from shadertrial.runner.shell import Call
from shadertrial.suite.files import Files
from shadertrial.writing import Folders

# Options that only choose what is compiled, and how. Others can load code or write files of their own.
_PLAIN_OPTION = re.compile(
    r"[DEIT]|HV|O[0-3d]|Oconfig=|Z[a-z]{1,3}|G[a-z]{1,2}|W[\w-]+=?|Vd|Vn|Q[a-z_]+|spirv|fcgl|verify|denorm|vkbr|--"
    r"|f(spv|vk)-[\w-]+=?|f(no-)?finite-math-only|(enable|disable)-[\w-]+|no-warnings|nologo|pack[-_]\w+|exports"
    r"|all[-_]resources[-_]bound|res[-_]may[-_]alias|auto-binding-space|default-linkage|validator-version"
    r"|force[-_]rootsig[-_]ver|rootsig-define"
)


class Limits:
    """Where one attempt at a test may read and write. None of its commands can make a link, so they stay the same."""

    def __init__(self, job: Job, scratch: Path) -> None:
        self.readable = Readable([scratch, job.test.root, *filter(None, [job.target.compiler.headers])])
        self.writable = Folders([scratch])


def objection(call: Call, step: Step, job: Job, limits: Limits, files: Files) -> str:
    """Why the call may not be made, or nothing if it may."""
    invocation, compiler, readable = call.invocation, job.target.compiler, limits.readable
    written = list(map(str, call.redirects.paths))
    if invocation.environment != job.environment:
        return "it changes the environment"
    reads: Iterator[str] = (
        outside(name) for name in _words(invocation.arguments) if not readable.allows(invocation.path(name))
    )
    if step is Step.COMPILE:
        line = parse_command_line(invocation.arguments, invocation.directory)
        for option in line.options:
            plain = option.name in ("", *OUTPUT_OPTIONS) or _PLAIN_OPTION.fullmatch(option.name)
            if not plain or any(value.startswith("@") for value in option.values):
                return f"it gives the compiler {option.words[0]}"
        written += [path for name in OUTPUT_OPTIONS for path in line.values(name)]
        reads = forbidden_reads(compiler, line, invocation, files, readable)
    elif step is Step.SPLIT:
        written += [word for word in invocation.arguments if not word.startswith("-")][1:]
    elif step in (Step.EXECUTE, Step.IMAGE) or call.name == "obj2yaml":
        written += _outputs(invocation.arguments)
    elif step is not Step.CHECK:
        return "it is not a built-in tool"
    for path in written:
        if not limits.writable.paths_to(invocation.path(path)):
            return f"it writes to {path}"
    return next(reads, "")


def _words(arguments: tuple[str, ...]) -> Iterator[str]:
    """Every part of the arguments that a built-in tool might take for a file's name."""
    for word in arguments:
        yield word.removeprefix("@")
        if word.startswith("-") and "=" in word:
            yield word.partition("=")[2]


def _outputs(arguments: tuple[str, ...]) -> Iterable[str]:
    """The values of `-o`, in any of LLVM's spellings."""
    for word, following in zip(arguments, (*arguments[1:], ""), strict=False):
        if flag := re.fullmatch(r"--?o(?:=(.*))?", word, re.DOTALL):
            yield following if flag[1] is None else flag[1]
