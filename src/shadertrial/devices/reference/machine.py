"""The state in which one batch executes, as the operations see it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.apis.model import ApiRules
from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.choices import Choices, Intermediates
from shadertrial.devices.reference.helpers import Helpers
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.observer import Detail, Observer, origin
from shadertrial.devices.reference.ordering import Clocks
from shadertrial.devices.reference.resources import Resources
from shadertrial.devices.reference.rules import Rule
from shadertrial.devices.reference.traits import Traits
from shadertrial.devices.reference.type_layouts import Layouts
from shadertrial.devices.reference.values import (
    Array,
    DType,
    Lanes,
    Taint,
    Value,
    any_component,
    choose,
    fitted,
    over_lanes,
)
from shadertrial.shaders.spirv import Instruction, Module, Type

Handler = Callable[..., Any]
"""Takes the machine and the values of the instruction's id operands, and returns the result's value, if any."""
Modes = Mapping[str, frozenset[int]]
"""The execution modes that control floating-point arithmetic, each with the widths that it is declared for."""


class Step(Struct, frozen=True, eq=False):
    """An instruction, prepared to be executed many times."""

    instruction: Instruction
    handler: Handler
    inputs: tuple[int, ...]
    traits: Traits = frozenset()
    layout: Layout | None = None
    """The layout of the result."""
    outlives_block: bool = False
    """Whether another block uses the result, so that lanes which have left a loop need their old value."""


class Run(Struct, kw_only=True, eq=False):
    """What the batches of one dispatch or draw share."""

    module: Module
    api: ApiRules
    modes: Modes
    """Those of the stage that is running."""
    layouts: Layouts
    resources: Resources
    choices: Choices
    observer: Observer
    clocks: Clocks


class Machine:
    step: Step
    call: Callable[[int, Sequence[Value]], Value | None]
    """Runs a function for the active lanes. The interpreter provides it."""
    read_input: Callable[[int, Layout, Array | None], Value] | None = None
    """In a draw, gives an input variable's value by its id, at the pixel's centre or at an offset from that."""
    helpers: Helpers | None = None
    """Only a pixel shader has these."""

    def __init__(self, run: Run, batch: Batch, registers: dict[int, Any]) -> None:
        self.run, self.api, self.batch, self.registers = run, run.api, batch, registers
        self.choices, self.observer, self.labels = run.choices, run.observer, run.observer.labels
        self.regions = dict(run.resources.regions)
        self.checking = run.observer.undefined or run.choices.junk is not None
        """Whether undefined values have to be told from others."""
        toward_zero = run.choices.round_toward_zero or run.modes["RoundingModeRTZ"]
        self.rounds_plainly = not toward_zero and run.choices.intermediates is not Intermediates.WIDE
        """Whether each floating-point result is the nearest number of its type."""
        self.computes_as_is = self.rounds_plainly and run.choices.intermediates is not Intermediates.FUSED
        """Whether a basic operation needs no doubles."""
        self.control: Taint = None
        """For each lane, the taint of the branches that brought it here."""
        self.active: Array = np.ones(batch.size, np.bool_)
        self.full = True

    def release(self) -> None:
        """Let go of everything. The machine refers to itself, so only the garbage collector would, and late."""
        vars(self).clear()

    def activate(self, mask: Array) -> None:
        if mask is not self.active:
            self.active, self.full = mask, bool(np.count_nonzero(mask) == len(mask))

    @contextmanager
    def only(self, mask: Array) -> Iterator[None]:
        before = self.active
        self.activate(before & mask)
        yield
        self.activate(before)

    @property
    def instruction(self) -> Instruction:
        return self.step.instruction

    @property
    def type(self) -> Type:
        """The type of the result."""
        return self.run.module.types[self.step.instruction.type]

    @property
    def dtype(self) -> DType:
        """The NumPy type of the result's components."""
        layout = self.step.layout
        if layout is None or layout.dtype is None:
            raise TypeError("the result is not a number")
        return layout.dtype

    def declared_dtype(self, operand: int) -> DType:
        """The NumPy type that an operand is declared with. Its data can be wider: see `Intermediates.WIDE`."""
        return np.dtype(self.run.layouts.of(self.run.module.type_of(self.step.inputs[operand])).dtype)

    def at(self, array: Array, lane: int) -> Any:
        """One lane's part of an array, for a message."""
        return over_lanes(array, self.batch.size)[..., lane].tolist()

    def derive(self, data: Array, *operands: Lanes, mixed: bool = False) -> Lanes:
        """A result of which each component comes from the same component of the operands or, if mixed, from all."""
        taint = None
        for operand in operands:
            if operand.taint is not None:
                taint = self.labels.join(taint, self.labels.fold(operand.taint) if mixed else operand.taint)
        return Lanes(data) if taint is None else Lanes(data, fitted(taint, data))

    def flag(self, rule: Rule, where: Array, detail: Detail) -> Taint:
        """A new taint for the active lanes' components that `where` marks, if the run is watching for the rule."""
        if not (self.observer.undefined if rule.undefined else self.observer.choices):
            return None
        where = where & self.active
        return (
            self.observer.flag(rule, self.instruction.index, self.batch, where, detail)
            if np.count_nonzero(where)
            else None
        )

    def suspect(self, value: Lanes, rule: Rule, where: Array, detail: Detail) -> Lanes:
        """The value, with the components that `where` marks undefined or left to the implementation."""
        if not self.checking or not np.count_nonzero(where):
            return value
        data = value.data
        if rule.undefined and self.choices.junk is not None:
            data = np.where(where, junk(self.choices.junk, data.dtype), data)
        return Lanes(data, fitted(self.labels.join(value.taint, self.flag(rule, where, detail)), data))

    def report(self, rule: Rule, where: Array, detail: Detail, buffer: str | None = None) -> None:
        """Undefined behaviour that is not confined to a value. It may affect only `buffer`, if that is given."""
        key = (rule, self.instruction.index)
        if self.observer.undefined and key not in self.observer.events:
            for lane in np.flatnonzero(any_component(where) & self.active)[:1].tolist():
                self.observer.events[key] = (origin(*key, self.batch, lane, detail), buffer)

    def depends_on(self, rule: Rule, detail: str) -> None:
        """Note that a choice may change this instruction's result."""
        index = self.instruction.index
        if self.observer.choices and index not in self.observer.open_choices[rule]:
            self.observer.open_choices[rule][index] = origin(rule, index, self.batch, int(self.active.argmax()), detail)

    def influence(self) -> Taint:
        """What a write owes to the way here and, in a trace, to the instruction that writes."""
        return self.labels.join(self.control, self.observer.traced.get(self.step.instruction.index))

    def for_each(self, numbers: int | Array, action: Callable[[int], Value | None]) -> Any:
        """Act once for each number that an active lane holds, with only those lanes active, and merge the results."""
        if isinstance(numbers, int):
            return action(numbers)
        if len(numbers) == 1:
            return action(int(numbers[0]))
        result = None
        for number in np.unique(numbers[self.active]).tolist():
            with self.only(numbers == number):
                part = action(number)
                result = part if result is None else choose(self.active, part, result)
        return result


def junk(byte: int, dtype: DType) -> Array:
    if dtype.kind == "b":
        return np.array([bool(byte & 1)])
    return np.frombuffer(bytes([byte]) * dtype.itemsize, dtype)
