"""Runs the batches of one dispatch or draw, one after another, and counts what they did."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import numpy as np

from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.flow import Block
from shadertrial.devices.reference.interpreter import Interpreter
from shadertrial.devices.reference.machine import Machine, Run
from shadertrial.devices.reference.shader import PreparedShader
from shadertrial.devices.reference.swaps import Swap


class Launcher:
    def __init__(self, run: Run, swaps: Mapping[int, Swap], step_limit: int) -> None:
        _keep_freed_memory()
        self.run, self._swaps, self._step_limit = run, swaps, step_limit
        self.visits = Counter[Block]()
        self.steps = 0
        """The most steps that any batch took."""

    @contextmanager
    def machine(self, shader: PreparedShader, batch: Batch) -> Iterator[Machine]:
        self.run.modes = shader.modes
        for clock in self.run.clocks:
            clock.start(batch)
        machine = Machine(self.run, batch, dict(shader.constants))
        yield machine
        machine.release()

    def execute(self, shader: PreparedShader, machine: Machine) -> None:
        interpreter = Interpreter(machine, shader.functions, self._swaps, self._step_limit)
        interpreter.execute(shader.prologue, shader.entry.function)
        self.visits.update(interpreter.visits)
        self.steps = max(self.steps, interpreter.steps)


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from giving each instruction's temporary arrays back to the system, only to fault them in again.

    It keeps up to twice the largest block that has been freed, if that is below 32 MiB (mallopt(3), M_MMAP_THRESHOLD).
    The block is never touched, so it costs nothing with any allocator.
    """
    np.empty(31 << 20, np.uint8)
