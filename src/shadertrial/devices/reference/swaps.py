"""Other semantics for one instruction, for the length of a run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops import operation
from shadertrial.devices.reference.values import Array, Lanes, Value
from shadertrial.shaders.spirv import Instruction


class Call:
    """One execution of an instruction, by all the invocations that reach it together.

    A number, vector or matrix is a NumPy array of its declared type, whose last axis runs over the invocations and has
    length 1 if they all agree. A descriptor is an array too, of numbers that are consecutive within a descriptor
    array. A pointer is a `values.Pointer`, and a structure a tuple of `values.Lanes`. Do not write to the arrays.
    """

    def __init__(self, machine: Machine, values: Sequence[Value]) -> None:
        self.machine, self.values = machine, values
        """For a swap that needs more than the numbers, such as their taints."""
        self.instruction: Instruction = machine.instruction
        self.operands: tuple[Any, ...] = tuple(map(_unwrap, values))
        """One for each id among the instruction's `arguments`."""
        self.active: Array = machine.active
        """Which invocations take part. What the others hold is of no meaning."""

    def run(self, *operands: Any, name: str | None = None) -> Any:
        """The result of the instruction's own semantics, or those of the instruction `name`, with these operands."""
        m, step = self.machine, self.machine.step
        known = {id(operand): value for operand, value in zip(self.operands, self.values, strict=True)}
        if name is not None:
            other, renamed = operation(name), replace(step.instruction, name=name)
            m.step = replace(step, instruction=renamed, handler=other.handler, traits=other.traits)
        result = m.step.handler(m, *[known.get(id(operand)) or _wrap(operand) for operand in operands])
        m.step = step
        return _unwrap(result)


class Tainted(Struct, frozen=True):
    """A swap's result that is taken as it is. Any other gets the taints of all the operands."""

    value: Value | None


Swap = Callable[[Call], Any]
"""Returns the result, which is converted to the result type as by `astype`, or None if the instruction has none."""


def call_swap(swap: Swap, m: Machine, values: Sequence[Value]) -> Value | None:
    result = swap(Call(m, values))
    if isinstance(result, Tainted):
        return result.value
    if isinstance(result, np.ndarray):
        result = Lanes(result.astype(m.dtype, copy=False))
    return None if result is None else m.labels.add(result, m.labels.of(tuple(values)))


def _wrap(operand: Any) -> Any:
    return Lanes(operand) if isinstance(operand, np.ndarray) else operand


def _unwrap(value: Any) -> Any:
    return value.data if isinstance(value, Lanes) else value
