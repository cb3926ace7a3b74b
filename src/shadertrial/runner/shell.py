"""Executes RUN lines as lit's internal shell does, with tools that need not be processes.

The commands of a pipe run one after another, each on the whole output of the one before.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from lit import InprocBuiltins
from lit.ShCommands import Command, GlobItem, Seq
from lit.ShellEnvironment import InternalShellError, ShellEnvironment, updateEnv
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import Completed, Invocation, Kind, Step, StepLog
from shadertrial.runner.redirects import Redirects
from shadertrial.runner.script import Paths, RunLine
from shadertrial.suite.files import Files
from shadertrial.suite.testfile import storable
from shadertrial.symptoms.machine import blame_machine

_EXIT_SHELL_ERROR = 127
_NTSTATUS_ERROR = 0xC0000000

# These say nothing about the test, so neither `not` nor `||` can turn them into a pass.
_FATAL = (Kind.TIMEOUT, Kind.LIMIT, Kind.HARNESS)

_TAKE_HELD_FILES = (Step.SPLIT, Step.COMPILE, Step.EXECUTE)

_LIT_BUILTINS = {
    "cd": InprocBuiltins.executeBuiltinCd,
    "echo": InprocBuiltins.executeBuiltinEcho,
    "export": InprocBuiltins.executeBuiltinExport,
    "mkdir": InprocBuiltins.executeBuiltinMkdir,
    "popd": InprocBuiltins.executeBuiltinPopd,
    "pushd": InprocBuiltins.executeBuiltinPushd,
    "rm": InprocBuiltins.executeBuiltinRm,
    ":": InprocBuiltins.executeBuiltinColon,
}


class Call(Struct, frozen=True):
    """One command, ready to run."""

    name: str
    """The command's name as written, which may still be the compiler's or the offloader's placeholder."""
    program: str
    invocation: Invocation
    line: int
    redirects: Redirects
    piped: bool
    """Whether another command reads its output."""
    negated: bool


class Tools(Protocol):
    def step(self, name: str) -> Step:
        """The part that a command of this name plays."""

    def refusal(self, call: Call) -> Completed | None:
        """The result to report in place of a call that is forbidden, or None if it may be made."""

    def note_inputs(self, call: Call) -> None:
        """Learn of a call before it reads any file."""

    def note_wildcard(self, pattern: str) -> None:
        """Learn of an absolute pattern before it is expanded."""

    def run(self, call: Call) -> Completed: ...


class _FatalError(Exception):
    pass


class Shell:
    def __init__(
        self, tools: Tools, files: Files, paths: Paths, directory: Path, environment: Mapping[str, str] | None
    ) -> None:
        self._tools = tools
        self._files = files
        self._paths = paths
        self._scratch = self._directory = directory
        self._environment = environment
        self._directory_stack: list[str] = []
        self.steps: list[StepLog] = []

    def execute(self, lines: Sequence[RunLine]) -> int:
        """Run the lines until one fails, and give the exit code of the last."""
        try:
            for line in lines:
                if line.tree and (exit_code := self._evaluate(line.tree, line.line)):
                    return exit_code
        except _FatalError:
            return self.steps[-1].completed.exit_code
        return 0

    def _evaluate(self, tree: Any, line: int) -> int:
        if not isinstance(tree, Seq):
            return self._pipe(tree, line)
        if tree.op == "&":
            self.steps.append(StepLog(command="&", line=line, completed=_shell_error("unsupported operator: '&'")))
            raise _FatalError
        exit_code = self._evaluate(tree.lhs, line)
        goes_on = {";": True, "&&": exit_code == 0, "||": exit_code != 0}[tree.op]
        return self._evaluate(tree.rhs, line) if goes_on else exit_code

    def _pipe(self, pipe: Any, line: int) -> int:
        exit_code, stdin = 0, b""
        for command in pipe.commands:
            piped = command is not pipe.commands[-1]
            completed, stdin = self._command(command, stdin, line, piped)
            if completed.exit_code or not pipe.pipe_err:
                exit_code = completed.exit_code
        return exit_code

    def _command(self, command: Any, stdin: bytes, line: int, piped: bool) -> tuple[Completed, bytes]:
        """Run and log one command. Gives what came of it, and what it sent down the pipe."""
        written = [word for argument in command.args for word in self._glob(argument)]
        words = [self._paths.expand(word) for word in written]
        step, fatal = Step.OTHER, False
        try:
            prefix = _Prefix(words, self._environment)
            name, program, arguments = written[prefix.length], words[prefix.length], words[prefix.length + 1 :]
            step = self._tools.step(name)
            targets = [(operator, self._paths.expand(str(target))) for operator, target in command.redirects]
            redirects = Redirects.parse(targets, self._directory)
            invocation = Invocation(tuple(arguments), self._directory, stdin, prefix.environment)
            call = Call(name, program, invocation, line, redirects, piped, prefix.negations > 0)
            completed, stdout = self._call(call)
            completed = blame_machine(step, completed, self._scratch)
            fatal = completed.kind in _FATAL
            completed = completed if fatal else prefix.apply(completed)
        except (InternalShellError, OSError, ValueError) as error:
            completed, stdout, fatal = _shell_error(getattr(error, "message", str(error))), b"", True
            completed = blame_machine(step, completed, self._scratch)
        self.steps.append(StepLog(command=storable(shlex.join(words)), step=step, line=line, completed=completed))
        if fatal:
            raise _FatalError
        return completed, stdout

    def _call(self, call: Call) -> tuple[Completed, bytes]:
        if refusal := self._tools.refusal(call):
            return refusal, b""
        self._tools.note_inputs(call)
        if call.redirects.paths or self._tools.step(call.name) not in _TAKE_HELD_FILES:
            self._files.flush()
        if call.redirects.stdin:
            call = replace(call, invocation=replace(call.invocation, stdin=call.redirects.read()))
        completed = self._lit_builtin(call) if call.name in _LIT_BUILTINS else self._tools.run(call)
        return completed, call.redirects.write(completed)

    def _lit_builtin(self, call: Call) -> Completed:
        state = ShellEnvironment(str(self._directory), self._environment or os.environ)
        state.dirStack = self._directory_stack
        result = _LIT_BUILTINS[call.name](Command([call.name, *call.invocation.arguments], []), state)
        self._directory = Path(state.cwd)
        if call.name == "export":
            self._environment = state.env
        stdout, stderr = (text.encode(errors="surrogateescape") for text in (result.stdout, result.stderr))
        return Completed(result.exitCode, stdout, stderr)

    def _glob(self, argument: Any) -> list[str]:
        if isinstance(argument, GlobItem):
            self._files.flush()
            pattern = self._paths.expand(argument.pattern)
            self._tools.note_wildcard(str(self._directory / pattern))
            return sorted(GlobItem(pattern).resolve(str(self._directory)))
        return [argument]


class _Prefix:
    """The `env`, `not`, `not --crash` and `!` before a command."""

    def __init__(self, words: Sequence[str], environment: Mapping[str, str] | None) -> None:
        self.environment = environment
        self.negations = 0
        self._crash_expected = self._crash_counts = False
        rest = list(words)
        while rest and rest[0] in ("env", "not", "!"):
            if rest[0] == "env":
                state = ShellEnvironment("", self.environment or os.environ)
                rest = updateEnv(state, rest)
                self.environment = state.env
                continue
            self.negations += 1
            self._crash_counts |= rest.pop(0) == "!"
            if rest[:1] == ["--crash"]:
                self._crash_expected = bool(rest.pop(0))
        if not rest:
            raise ValueError(f"{words[0]!r} needs a command")
        self.length = len(words) - len(rest)

    def apply(self, completed: Completed) -> Completed:
        if not self.negations:
            return completed
        crashed = completed.kind is Kind.CRASH or not 0 <= completed.exit_code < _NTSTATUS_ERROR
        if self._crash_expected:
            failed = not crashed
        elif crashed and not self._crash_counts:
            return completed  # A crash is not the failure that `not` asks for.
        else:
            failed = bool(completed.exit_code) == (self.negations % 2 == 0)
        kind = completed.kind if completed.exit_code else Kind.WRONG_OUTPUT
        return replace(completed, exit_code=int(failed), kind=kind if failed else None)


def _shell_error(message: str) -> Completed:
    return Completed(_EXIT_SHELL_ERROR, stderr=f"{storable(message)}\n".encode(), kind=Kind.BAD_TEST)
