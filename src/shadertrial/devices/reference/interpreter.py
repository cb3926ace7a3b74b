"""Executes functions, moving lanes from block to block under masks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.flow import KILLS, Block, Function
from shadertrial.devices.reference.machine import Machine, Step
from shadertrial.devices.reference.ops.pixel import discard, helpers_of
from shadertrial.devices.reference.swaps import Swap, call_swap
from shadertrial.devices.reference.values import CLEAN, Array, Lanes, Taint, Value, choose, unsigned
from shadertrial.errors import UnsupportedError
from shadertrial.shaders.spirv import Instruction, MalformedModuleError

STEP_LIMIT = 1_000_000
"""The most steps that one batch may take. An instruction is one step, and one more for every 2,048 lanes."""
MAX_CALL_DEPTH = 64
_LANES_PER_STEP = 2048
"""An instruction over this many lanes takes about twice as long as one over a single lane."""
MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What NumPy and the operations raise on operands of the wrong type or shape."""


class StepLimitError(UnsupportedError):
    """The shader had not finished when the step limit was reached."""


class Interpreter:
    def __init__(
        self, machine: Machine, functions: Mapping[int, Function], swaps: Mapping[int, Swap], step_limit: int
    ) -> None:
        self.m, self._functions, self._swaps, self._step_limit = machine, functions, swaps, step_limit
        machine.call = self._call
        self._cost = 1 + machine.batch.size // _LANES_PER_STEP
        self._depth = 0
        self.steps = 0
        self.visits: Counter[Block] = Counter()

    def execute(self, steps: Sequence[Step], entry: int | None = None) -> None:
        """Run some steps outside any function, and then an entry point."""
        m = self.m
        try:
            with np.errstate(all="ignore"):
                self._run_steps(steps)
                if entry is not None:
                    self._call(entry, ())
        except MISFITS as error:
            # Only a validator can tell an invalid module from a gap of ours, so this is never a test's failure.
            raise UnsupportedError(
                f"the reference device cannot execute `{m.run.module.render(m.instruction)}`: its operands are not "
                "of the types that it takes, so the module is probably invalid (spirv-val or dxv can tell)"
            ) from error

    def _run_steps(self, steps: Sequence[Step]) -> None:
        m, registers, swaps, traced = self.m, self.m.registers, self._swaps, self.m.observer.traced
        read = registers.__getitem__
        for step in steps:
            m.step, instruction, layout = step, step.instruction, step.layout
            if swaps and instruction.index in swaps:
                result = call_swap(swaps[instruction.index], m, [*map(read, step.inputs)])
            else:
                result = step.handler(m, *map(read, step.inputs))
            if m.helpers and instruction.op == "OpFunctionCall" and not m.active.any():
                return  # The function has discarded every lane's pixel.
            if result is None or layout is None:
                continue
            if type(result) is Lanes and result.data.shape[:-1] != layout.shape:
                raise TypeError("the result has the wrong shape")
            if traced:
                result = m.labels.add(result, traced.get(instruction.index))
            if step.outlives_block and not (m.full and m.control is None):
                self._assign(instruction.result, m.labels.add(result, m.control), None if m.full else m.active)
            else:
                registers[instruction.result] = result

    def _assign(self, id: int, value: Value, mask: Array | None) -> None:
        registers = self.m.registers
        registers[id] = value if mask is None or id not in registers else choose(mask, value, registers[id])

    def _call(self, id: int, arguments: Sequence[Value]) -> Value | None:
        m, function, self._depth = self.m, self._functions[id], self._depth + 1
        if self._depth > MAX_CALL_DEPTH:
            raise UnsupportedError(
                f"the reference device follows calls {MAX_CALL_DEPTH} deep; is a function recursive?"
            )
        m.registers.update(zip(function.parameters, arguments, strict=True))
        callers, control, result = m.active, m.control, None
        waiting, controls = {0: callers}, dict[int, Taint]()
        while waiting:
            place = min(waiting)
            block = function.blocks[place]
            m.activate(waiting.pop(place))
            # Once all lanes are back together, what made them part has no more say in what they do.
            m.control = controls.pop(place, m.control)
            if block.sealed_merge is not None:
                controls.setdefault(block.sealed_merge, m.control)
            self._run_block(block)
            if m.helpers and not self._drop_stopped():
                continue
            if block.terminator.op == "OpReturnValue":
                value = m.labels.add(m.registers[block.terminator.operands[0]], m.control)
                result = value if result is None else choose(m.active, value, result)
            for target, mask in self._branch(block):
                if function.blocks[target].phis:
                    self._enter(function.blocks[target], block.label, mask)
                waiting[target] = waiting[target] | mask if target in waiting else mask
        m.activate(callers & ~m.helpers.stopped if m.helpers else callers)
        m.control, self._depth = control, self._depth - 1
        return result

    def _drop_stopped(self) -> bool:
        """Take the lanes that have stopped out of the active ones, and say whether any are left."""
        m = self.m
        m.activate(m.active & ~helpers_of(m).stopped)
        return bool(m.active.any())

    def _run_block(self, block: Block) -> None:
        m = self.m
        self.visits[block] += 1
        self.steps += (len(block.steps) + len(block.phis) + 2) * self._cost
        if self.steps > self._step_limit:
            raise StepLimitError(
                f"the reference device stopped at its limit of {self._step_limit:,} steps, with invocation "
                f"{m.batch.invocation(int(m.active.argmax()))} in block %{block.label}: the shader may loop for ever"
            )
        self._run_steps(block.steps)
        m.step = Step(block.terminator, _outcomes, ())

    def _branch(self, block: Block) -> Iterator[tuple[int, Array]]:
        """The blocks that the active lanes go to next, each with its lanes."""
        m, terminator = self.m, block.terminator
        if terminator.op == "OpBranch":
            yield block.targets[0], m.active
        elif block.targets:
            selector = m.labels.add(m.registers[terminator.operands[0]], m.observer.traced.get(terminator.index))
            if selector.taint is not None:
                m.observer.steer(selector.taint, m.active)
                m.control = m.labels.join(m.control, np.where(m.active, selector.taint, CLEAN))
            active = m.active
            for target, taken in zip(block.targets, _outcomes(terminator, selector.data), strict=True):
                if len(taken) == 1:  # All lanes agree.
                    if taken[0]:
                        yield target, active
                elif np.count_nonzero(mask := active & taken):
                    yield target, mask
        elif terminator.op == "OpUnreachable":
            m.report(rules.UNREACHABLE, m.active, "reaches code that the compiler declared unreachable")
        elif terminator.op in KILLS:
            discard(m)
            helpers_of(m).stop(m.active)

    def _enter(self, block: Block, source: int, mask: Array) -> None:
        """Give a block's phis their values, for the lanes that come from the source. All read before any writes."""
        m, traced = self.m, self.m.observer.traced
        if source not in block.incoming:
            block.incoming[source] = [_incoming(phi, source) for phi in block.phis]
        values: list[Any] = [m.registers[id] for id in block.incoming[source]]
        some = None if m.full and mask is m.active else mask
        for phi, value in zip(block.phis, values, strict=True):
            taint = m.labels.join(m.control, traced.get(phi.index)) if traced else m.control
            self._assign(phi.result, value if taint is None else m.labels.add(value, taint), some)


def _outcomes(terminator: Instruction, selector: Array) -> list[Array]:
    """For each target of a conditional branch or a switch, the lanes that take it."""
    if selector.ndim != 1 or (selector.dtype == np.bool_) != (terminator.op == "OpBranchConditional"):
        raise TypeError("the selector has the wrong type")
    if terminator.op == "OpBranchConditional":
        return [selector, ~selector]
    unmatched, cases = np.ones(1, np.bool_), []
    for literal in terminator.operands[2::2]:
        cases.append(unmatched & (unsigned(selector) == literal % (1 << 8 * selector.itemsize)))
        unmatched = unmatched & ~cases[-1]
    return [unmatched, *cases]


def _incoming(phi: Instruction, source: int) -> int:
    for value, parent in zip(phi.operands[::2], phi.operands[1::2], strict=True):
        if parent == source:
            return int(value)
    raise MalformedModuleError(f"the OpPhi %{phi.result} has no value for its predecessor %{source}")
