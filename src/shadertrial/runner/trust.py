"""What a test may do when it is data rather than code: compile, execute its modules and use the built-in tools.

Nothing else is run, and nothing is written outside its scratch folder.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from shadertrial.compilers.arguments import OUTPUT_OPTIONS, parse_command_line
from shadertrial.records import Step
from shadertrial.runner.shell import Call

# Options that only choose what is compiled, and how. Others can load code or write files of their own.
_PLAIN_OPTION = re.compile(
    r"[DEIT]|HV|O[0-3d]|Oconfig=|Z[a-z]{1,3}|G[a-z]{1,2}|W[\w-]+=?|Vd|Vn|Q[a-z_]+|spirv|fcgl|verify|denorm|vkbr|--"
    r"|f(spv|vk)-[\w-]+=?|f(no-)?finite-math-only|(enable|disable)-[\w-]+|no-warnings|nologo|pack[-_]\w+|exports"
    r"|all[-_]resources[-_]bound|res[-_]may[-_]alias|auto-binding-space|default-linkage|validator-version"
    r"|force[-_]rootsig[-_]ver|rootsig-define"
)


def objection(call: Call, step: Step, scratch: Path) -> str:
    """Why the call may not be made, or nothing if it may."""
    invocation = call.invocation
    written = list(map(str, call.redirects.paths))
    if invocation.environment is not None:
        return "it changes the environment"
    if step is Step.COMPILE:
        line = parse_command_line(invocation.arguments, invocation.directory)
        for option in line.options:
            plain = option.name in ("", *OUTPUT_OPTIONS) or _PLAIN_OPTION.fullmatch(option.name)
            if not plain or any(value.startswith("@") for value in option.values):
                return f"it gives the compiler {option.words[0]}"
        written += [path for name in OUTPUT_OPTIONS for path in line.values(name)]
    elif step is Step.SPLIT:
        written += [word for word in invocation.arguments if not word.startswith("-")][1:]
    elif step in (Step.EXECUTE, Step.IMAGE) or call.name == "obj2yaml":
        written += _outputs(invocation.arguments)
    elif step is not Step.CHECK:
        return "it is not a built-in tool"
    outside = (path for path in written if not _is_inside(invocation.directory / path, scratch))
    return next((f"it writes to {path}" for path in outside), "")


def _is_inside(path: Path, folder: Path) -> bool:
    # The anchor comes first because on Windows, resolving a path on another machine logs in to that machine.
    return path.anchor == folder.anchor and path.resolve().is_relative_to(folder)


def _outputs(arguments: tuple[str, ...]) -> Iterable[str]:
    """The values of `-o`, in any of LLVM's spellings."""
    for word, following in zip(arguments, (*arguments[1:], ""), strict=False):
        if flag := re.fullmatch(r"--?o(?:=(.*))?", word, re.DOTALL):
            yield following if flag[1] is None else flag[1]
