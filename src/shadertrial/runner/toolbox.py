"""The commands of one attempt at a test: built-in tools, the compiler, the offloader and other programs."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.arguments import parse_command_line
from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.devices.protocol import DeviceSpec
from shadertrial.errors import Error, UnsupportedError
from shadertrial.records import Completed, Invocation, Kind, Outcome, Step
from shadertrial.runner import device_host, trust
from shadertrial.runner.job import Job
from shadertrial.runner.offloader import OffloaderArguments, parse_arguments
from shadertrial.runner.pool import Pool, WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.script import COMPILER, OFFLOADER
from shadertrial.runner.shell import Call
from shadertrial.runner.text_tools import TEXT_TOOLS, run_text_tool
from shadertrial.runner.trial import Compilation, Offload
from shadertrial.runner.worker import WorkerBugError
from shadertrial.runner.workers import Workers
from shadertrial.suite import split_file
from shadertrial.suite.files import Files
from shadertrial.symptoms.machine import MAX_COMPILER_BYTES

T = TypeVar("T")

_STEPS = {
    COMPILER: Step.COMPILE,
    OFFLOADER: Step.EXECUTE,
    "split-file": Step.SPLIT,
    "FileCheck": Step.CHECK,
    "imgdiff": Step.IMAGE,
}
_LIT_PROGRAMS = ("cat", "diff")


class Use(Struct, frozen=True, eq=False):
    """A worker that a step ran in."""

    pool: Pool
    earlier: tuple[Job, ...]
    """The work that the worker had done before this step."""


class Toolbox:
    """Implements the shell's `Tools`, and the compilers' `Host`."""

    def __init__(
        self,
        job: Job,
        workers: Workers,
        cache: CompileCache,
        files: Files,
        scratch: Path,
        budget: TimeBudget,
        stand_ins: Mapping[Pool, Pool],
    ) -> None:
        self._job = job
        self._workers = workers
        self._cache = cache
        self._files = files
        self._scratch = scratch
        self._budget = budget
        self._stand_ins = stand_ins
        self._limits = None if job.trusted else trust.Limits(job, scratch)
        self.compilations: list[Compilation] = []
        self.offloads: list[Offload] = []
        self._uses: dict[Step, Use] = {}

    def culprit(self, outcome: Outcome) -> Use | None:
        """The worker that a failure came from. A wrong value is traced to the device's, whichever tool noticed it."""
        step = Step.EXECUTE if outcome.kind is Kind.WRONG_VALUE else outcome.step
        if step not in self._uses:
            return None
        use = self._uses[step]
        return Use(use.pool, tuple(job for job in use.earlier if job is not self._job))

    def step(self, name: str) -> Step:
        return _STEPS.get(name, Step.OTHER)

    def refusal(self, call: Call) -> Completed | None:
        step = self.step(call.name)
        prepares = step is Step.OTHER and self._job.trusted and not (self.compilations or self.offloads)
        if self._job.build_only and not prepares and step not in (Step.SPLIT, Step.COMPILE, Step.EXECUTE):
            return Completed(int(call.negated))
        if call.name in ("ulimit", "umask") or "%{readfile:" in "".join(call.invocation.arguments):
            return _failure(Kind.LIMIT, "lit's `ulimit`, `umask` and `%{readfile:}` are not provided")
        if self._limits and (objection := trust.objection(call, step, self._job, self._limits, self._files)):
            program = "the compiler" if step is Step.COMPILE else f"`{call.program}`"
            return _failure(Kind.LIMIT, f"{program} is not executed here, as {objection}")
        return None

    def note_inputs(self, call: Call) -> None:
        if not (inputs := self._job.inputs):
            return
        invocation, step, words = call.invocation, self.step(call.name), call.invocation.arguments
        if step is Step.COMPILE:
            inputs.add_includes(self._job.target.compiler, invocation, self._files, self._scratch)
        elif step is Step.OTHER and call.name not in ("cd", "pushd", "echo"):
            words = (call.program, *words)
            inputs.add_sources_under(filter(os.path.isdir, map(invocation.path, words)), self._scratch)
        may_write = step in (Step.COMPILE, Step.OTHER) or any(word.startswith(("-o", "--o")) for word in words)
        inputs.add_arguments(words, invocation.directory, self._scratch, may_write=may_write)
        inputs.add_arguments(map(str, call.redirects.paths), invocation.directory, self._scratch, may_write=True)

    def note_wildcard(self, pattern: str) -> None:
        if self._job.inputs:
            self._job.inputs.add_wildcard(pattern, self._scratch)

    def run(self, call: Call) -> Completed:
        try:
            return self._dispatch(call)
        except WorkerLostError as lost:
            return lost.completed
        except UnsupportedError as error:
            return _failure(Kind.LIMIT, str(error))
        except (Error, WorkerBugError) as error:
            return _failure(Kind.HARNESS, str(error))

    def call(self, function: Callable[..., Completed | None], /, *arguments: object) -> Completed | None:
        pool = self._workers.compiler(self._job.target.compiler)
        try:
            return self._in_worker(Step.COMPILE, pool, function, *arguments)[0]
        except WorkerLostError as lost:
            return lost.completed

    def spawn(self, argv: Sequence[str], invocation: Invocation, /) -> Completed:
        with self._workers.programs:
            return self._workers.supervisor.run(argv, invocation, self._budget, memory_limit=MAX_COMPILER_BYTES)

    def _dispatch(self, call: Call) -> Completed:
        if call.name == COMPILER:
            return self._compile(call)
        if call.name == OFFLOADER:
            return self._offload(call)
        if call.name == "split-file":
            return split_file.main(call.invocation, self._files)
        if call.name in TEXT_TOOLS:
            return self._text_tool(call)
        return self._program(call)

    def _compile(self, call: Call) -> Completed:
        invocation = _extended(call.invocation, self._job.compiler_arguments)
        compiler, fresh = self._job.target.compiler, not self._job.cached
        completed = compile_shader(compiler, invocation, self, self._cache, self._scratch, self._files, fresh=fresh)
        module = None
        if not completed.exit_code and (
            name := parse_command_line(invocation.arguments, invocation.directory).value("Fo")
        ):
            with suppress(OSError):
                module = self._files.read(invocation.path(name))
        self.compilations.append(
            Compilation(
                line=call.line, arguments=invocation.arguments, completed=completed, module=module, negated=call.negated
            )
        )
        return completed

    def _offload(self, call: Call) -> Completed:
        try:
            arguments = parse_arguments(call.invocation.arguments)
        except Error as error:
            return _failure(Kind.BAD_TEST, str(error))
        printed = call.piped or call.redirects.stdout != 1 or arguments.output != "-"
        given = self._note_offload(call, arguments, printed)
        if self._job.build_only:
            return Completed(int(call.negated))
        if not self._job.target.device:
            raise Error("the test needs a device: give --device")
        device = _under(call.invocation.environment, self._workers.environment, self._job.target.device)
        pool = self._workers.device(device, arguments.layers)
        if arguments.output != "-":
            self._files.flush()
        arguments = replace(arguments, cached=self._cache.persistent)
        request = device, arguments.layers, arguments, replace(call.invocation, given=given), printed
        completed, noise = self._in_worker(Step.EXECUTE, pool, device_host.offload, *request)
        if device != _under(self._job.environment, self._workers.environment, self._job.target.device):
            pool.close_idle()  # The variables are this test's alone.
        return replace(completed, stderr=noise + completed.stderr) if noise else completed

    def _note_offload(self, call: Call, arguments: OffloaderArguments, printed: bool) -> dict[str, bytes]:
        """Record what an `%offloader` command is given, and return the contents of its input files by name."""
        names = arguments.pipeline, *arguments.shaders
        try:
            given = {name: self._files.read(call.invocation.path(name)) for name in names}
        except OSError:
            self._files.flush()  # The offloader will say what is missing.
            return {}
        self.offloads.append(
            Offload(
                line=call.line,
                pipeline_path=call.invocation.directory / arguments.pipeline,
                pipeline=given[arguments.pipeline],
                modules=tuple(given[name] for name in arguments.shaders),
                layers=arguments.layers,
                printed=printed,
                negated=call.negated,
            )
        )
        return given

    def _text_tool(self, call: Call) -> Completed:
        """Run a text tool such as FileCheck in a worker, where a pattern that backtracks for ever can be timed out."""
        try:
            with self._workers.tools.worker() as worker:
                return worker.call(self._budget, run_text_tool, call.name, call.invocation)
        except WorkerLostError as lost:
            if lost.completed.kind is Kind.TIMEOUT:
                raise
            return replace(lost.completed, kind=Kind.HARNESS)

    def _program(self, call: Call) -> Completed:
        invocation = call.invocation
        if call.name.startswith("%"):
            raise Error(f"{call.name} is not a substitution that shadertrial knows; lit.local.cfg can define it")
        if call.name in _LIT_PROGRAMS:
            command = [sys.executable, "-P", "-m", f"lit.builtin_commands.{call.name}"]
        elif program := _which(call.program, invocation):
            command = [program]
        else:
            raise FileNotFoundError(f"{call.program!r}: command not found")
        with self._workers.programs:
            argv = [*command, *invocation.arguments]
            return self._workers.supervisor.run(argv, invocation, self._budget, merge=call.redirects.merged)

    def _in_worker(self, step: Step, pool: Pool, function: Callable[..., T], *arguments: object) -> tuple[T, bytes]:
        """Call a function in a worker, and return its value and what native code printed meanwhile."""
        with self._stand_ins.get(pool, pool).worker() as worker:
            self._uses[step] = Use(pool, tuple(worker.history))
            worker.history.append(self._job)
            value = worker.call(self._budget, function, *arguments)
            if isinstance(value, Completed) and value.kind is Kind.CRASH:
                worker.healthy = False  # The worker has lost its device.
            return value, worker.take_output()


def _under(environment: Mapping[str, str] | None, usual: Mapping[str, str], device: DeviceSpec) -> DeviceSpec:
    """Add the variables that a test sets to the device's spec. A driver reads them as it loads, in a new worker."""
    if environment is None:
        return device
    changes = sorted((name, value) for name, value in environment.items() if usual.get(name) != value)
    return replace(device, environment=(*device.environment, *changes))


def _which(name: str, invocation: Invocation) -> str | None:
    if Path(name).name != name:
        return shutil.which(invocation.directory / name) and str(invocation.directory / name)
    return shutil.which(name, path=(invocation.environment or {}).get("PATH"))


def _failure(kind: Kind, message: str) -> Completed:
    return Completed(1, stderr=f"shadertrial: error: {message}\n".encode(errors="replace"), kind=kind)


def _extended(invocation: Invocation, added: tuple[str, ...]) -> Invocation:
    """Add arguments to a compile, but no final `-Fo FILE` if it has an output: a wrapper may expect only one."""
    if added[-2:-1] == ("-Fo",):
        output = parse_command_line(invocation.arguments, invocation.directory).value("Fo")
        added = added[:-2] if output and output not in ("-", "/dev/null") else added
    return replace(invocation, arguments=invocation.arguments + added)
