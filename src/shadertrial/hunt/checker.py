"""Compiles and executes a kernel in warm workers. Only a compiler that is a program gets files."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from shadertrial.compilers.dxc_driver import compile_in_memory
from shadertrial.compilers.model import Compiler
from shadertrial.devices import specs
from shadertrial.devices.protocol import DeviceError, DeviceLostError
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import UnsupportedError
from shadertrial.generator import Kernel
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.pipeline.rules import check_results
from shadertrial.records import Api, Completed, Invocation, Kind, Outcome, Step, StepLog
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target, target_flags
from shadertrial.runner.worker import WorkerBugError
from shadertrial.shaders.spirv import MalformedModuleError
from shadertrial.symptoms import diagnose
from shadertrial.symptoms.machine import MAX_COMPILER_BYTES

_STEP_LIMIT = 100_000
"""Far more than a generated program takes on the reference device, unless a compiler has made a loop endless."""
_PATIENCE, _LEAST_PATIENCE, _HASTE = 100, 4.0, 8
"""A compile may take that many times as long as usual, and at least that many seconds, or in haste that part of it."""
_PASSED = Outcome(kind=Kind.PASSED)
_WRONG = Outcome(kind=Kind.WRONG_VALUE, step=Step.EXECUTE, signature="wrong value")


def is_reference(target: Target) -> bool:
    return target.device is not None and target.device.backend == specs.REFERENCE


class Checker:
    """It may be used from any thread."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._usual_seconds: dict[str, float] = {}

    def compile(self, kernel: Kernel, target: Target, flags: Sequence[str], *, hasty: bool = False) -> bytes | Outcome:
        """The module for the target's API, or why there is none.

        A compile that takes far longer than usual counts as a hang, and sooner if `hasty`. That is no proof of one.
        """
        compiler, api = target.compiler, target.configuration.api
        arguments = (
            *target_flags(compiler, api),
            *kernel.flags,
            *flags,
            *(kernel.spirv_flags if api is Api.VULKAN else ()),
        )
        budget = TimeBudget(self.session.options.timeout)
        if usual := self._usual_seconds.get(compiler.label):
            patience = max(_LEAST_PATIENCE, _PATIENCE * usual)
            budget.remaining = min(budget.remaining, patience / _HASTE if hasty else patience)
        began = time.monotonic()
        try:
            if compiler.library:
                with self.session.workers.compiler(compiler).worker() as worker:
                    completed = worker.call(budget, compile_in_memory, compiler, kernel.source.encode(), arguments)
                    worker.take_output()
                    worker.healthy = worker.healthy and completed.kind is not Kind.CRASH
            else:
                completed = self._run_program(compiler, kernel.source, arguments, budget)
        except WorkerLostError as lost:
            completed = lost.completed
        if not completed.exit_code:
            seconds = time.monotonic() - began
            self._usual_seconds[compiler.label] = 0.95 * usual + 0.05 * seconds if usual else seconds
        return _diagnosed(Step.COMPILE, completed) if completed.exit_code else completed.stdout

    def execute(self, kernel: Kernel, target: Target, module: bytes) -> Outcome:
        assert target.device
        pipeline = kernel.pipeline
        try:
            if is_reference(target):
                buffers = self.session.call(_interpret, pipeline, module)
            else:
                buffers = self.session.execute(target.device, pipeline, [module]).buffers
        except WorkerLostError as lost:
            return _diagnosed(Step.EXECUTE, lost.completed)
        except (UnsupportedError, WorkerBugError) as error:
            return _stated(Kind.LIMIT, error)
        except (DeviceError, MalformedModuleError) as error:
            return _stated(Kind.CRASH if isinstance(error, DeviceLostError) else Kind.DEVICE_ERROR, error)
        return _WRONG if check_results(replace(pipeline, buffers=buffers)) else _PASSED

    def depends_on_reconvergence(self, kernel: Kernel, module: bytes) -> bool:
        """Whether the module leaves open which lanes run a wave operation together. DXIL can, where HLSL does not."""
        with suppress(WorkerLostError, UnsupportedError, MalformedModuleError):
            return "reconvergence" in self.session.call(_rules_found, kernel.pipeline, module)
        return False

    def _run_program(self, compiler: Compiler, source: str, arguments: Sequence[str], budget: TimeBudget) -> Completed:
        workers = self.session.workers
        with TemporaryDirectory(dir=workers.directory) as name, workers.programs:
            folder = Path(name)
            (folder / "source.hlsl").write_bytes(source.encode())
            # A crash would otherwise take Clang seconds to describe.
            quiet = {"LLVM_DISABLE_SYMBOLIZATION": "1", "CLANG_CRASH_DIAGNOSTICS_DIR": name}
            invocation = Invocation((), folder, environment={**workers.environment, **quiet})
            command = (*compiler.command, *arguments, "-Fo", "module.o", "source.hlsl")
            completed = workers.supervisor.run(command, invocation, budget, memory_limit=MAX_COMPILER_BYTES)
            if completed.exit_code or not (folder / "module.o").is_file():
                return replace(completed, exit_code=completed.exit_code or 1)
            return replace(completed, stdout=(folder / "module.o").read_bytes())


def _interpret(pipeline: Pipeline, module: bytes) -> tuple[Buffer, ...]:
    """Run on the reference device without looking for findings, which triage does after a mismatch."""
    return Program(pipeline, module).run(step_limit=_STEP_LIMIT).buffers


def _rules_found(pipeline: Pipeline, module: bytes) -> set[str]:
    return {finding.rule for finding in examine(Program(pipeline, module)).findings}


def _diagnosed(step: Step, completed: Completed) -> Outcome:
    return diagnose([StepLog(command=step, step=step, completed=completed)], exit_code=completed.exit_code or 1)


def _stated(kind: Kind, error: Exception) -> Outcome:
    last_line = str(error).strip().rpartition("\n")[2]
    return _diagnosed(Step.EXECUTE, Completed(1, stderr=f"error: {last_line}\n".encode(), kind=kind))
