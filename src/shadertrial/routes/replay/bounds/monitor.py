"""The allow-list: runs each instruction, and makes its result open unless it is known to be exact or bounded."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.program import Program, Replay
from shadertrial.devices.reference.swaps import Call, Tainted
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Taint, any_component, over_lanes, signed
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.arithmetic import Operation, has_range
from shadertrial.routes.replay.bounds.precision import is_relaxed, narrowed
from shadertrial.routes.replay.bounds.ranges import RangeObserver
from shadertrial.shaders.spirv import Instruction, Module

WRAPPING: dict[str, Callable[..., Any]] = {
    "OpIAdd": np.add,
    "OpISub": np.subtract,
    "OpIMul": np.multiply,
    "OpSNegate": np.negative,
    "OpShiftLeftLogical": lambda value, count: value << (count & 63),
}
_EXACT_FOR_EXACT_OPERANDS = {
    *("Modf", "ModfStruct", "Frexp", "FrexpStruct", "Ldexp", "UnpackHalf2x16", "PackDouble2x32", "UnpackDouble2x32"),
    *("OpGroupNonUniformFMin", "OpGroupNonUniformFMax", "OpGroupNonUniformAllEqual", "F16ToF32", "OpIsNormal"),
}
_MOVING = {
    "OpSelect",
    *(f"OpGroupNonUniform{name}" for name in ("Broadcast", "BroadcastFirst", "QuadSwap", "QuadBroadcast", "RotateKHR")),
    *(f"OpGroupNonUniformShuffle{name}" for name in ("", "Xor", "Up", "Down")),
}
_COMMUTING = {
    **dict.fromkeys(("OpAtomicIAdd", "OpAtomicISub", "OpAtomicIIncrement", "OpAtomicIDecrement"), "sum"),
    **{f"OpAtomic{name}": name for name in ("SMin", "SMax", "UMin", "UMax", "And", "Or", "Xor")},
}
"""Atomics of one family leave the same value in a cell in any order."""


class Monitor:
    """Runs a program with ranges.

    The reference device's assignment of invocations to waves is taken for granted, unless `any_waves` is set.
    `lenient` and `cancelling` are as for `Operation.result`. With `lenient`, signed integers also wrap as in SPIR-V.
    No float is taken to be more precise than one of `widest` bits.
    """

    def __init__(
        self,
        program: Program,
        *,
        any_waves: bool = False,
        lenient: bool = False,
        cancelling: bool = False,
        widest: int = 64,
    ) -> None:
        self._program, self._any_waves, self._lenient, self._cancelling = program, any_waves, lenient, cancelling
        self._widest = widest
        self.observer = RangeObserver(None, either_api=lenient)
        self.widths: set[int] = set()
        """The widths at which floats were computed, and not only converted."""
        self._turns: defaultdict[tuple[int, int, int], dict[int, set[int]]] = defaultdict(dict)
        """For each cell, the atomic instructions on it, with up to two of the invocations that ran each."""
        self._relaxed = {each.index for each in program.module.instructions if is_relaxed(program.module, each)}
        self._unordered_results: set[int] = set()
        self._unordered_cells: set[int] = set()

    def run(self, choices: Choices, step_limit: int) -> Replay:
        """What a race or the order of atomics affects is known only at the end, so those take a second run."""
        module = self._program.module
        swaps = {each.index: self._execute for each in module.instructions if each.op != "OpFunctionCall"}
        replay = self._program.observe(choices, self.observer, swaps=swaps, step_limit=step_limit)
        self._find_contention(module)
        if self.observer.late_races or self._unordered_results:
            self.observer = RangeObserver(self.observer, either_api=self._lenient)
            replay = self._program.observe(choices, self.observer, swaps=swaps, step_limit=step_limit)
        return replay

    def _execute(self, call: Call) -> Tainted:
        m, instruction, values = call.machine, call.instruction, call.values
        index, labels = instruction.index, self.observer.labels
        if relaxed := index in self._relaxed:
            values = [narrowed(self.observer, index, each) for each in values]
        if has_range(instruction.name, m.api.accuracy) and all(isinstance(each, Lanes) for each in values):
            result: Any = self._arithmetic(m, values, relaxed)
        elif Trait.ATOMIC in m.step.traits:
            result = self._atomic(m, values)
        elif instruction.name == "OpImageWrite":
            image, coordinate, texel, *rest = values
            result = m.step.handler(m, image, coordinate, labels.add(texel, self._converted(m, image, texel)), *rest)
        elif _only_moves(instruction):
            result = m.step.handler(m, *values)
        else:
            result = m.step.handler(m, *map(self._without_ranges, values))
            if result is not None:
                result = labels.add(result, self._inexact(m, values, result, relaxed))
                result = labels.add(result, self._special(index, [*values, result]))
        if instruction.name == "OpBitcast" and _has_floats(values[0]) and not self._lenient:
            result = labels.add(result, self._unsure_bits(m, values[0]))
        if result is not None and self._any_waves and depends_on_waves(self.observer, instruction):
            result = labels.add(result, self.observer.mark(freedoms.WAVE_LAYOUT, index))
        return Tainted(narrowed(self.observer, index, result) if relaxed else result)

    def _arithmetic(self, m: Machine, values: Sequence[Any], relaxed: bool) -> Lanes:
        operation = Operation(m, self.observer, values, relaxed=relaxed, widest=self._widest)
        if m.dtype.kind == "f" and "Convert" not in m.instruction.name:
            self.widths.add(operation.width)
        return operation.result(lenient=self._lenient, cancelling=self._cancelling)

    def _without_ranges(self, value: Any) -> Any:
        if isinstance(value, Lanes) and value.taint is not None:
            return Lanes(value.data, self.observer.labels.plain(value.taint))
        return value

    def _inexact(self, m: Machine, values: Sequence[Any], result: Any, relaxed: bool) -> Taint:
        """Operations on integers and booleans are exact. One on floats has to be listed."""
        instruction, mark = m.instruction, self.observer.mark
        name, index = instruction.name, instruction.index
        if name in WRAPPING:
            if "NoSignedWrap" in m.run.module.decorations(instruction.result) and not self._lenient:
                return mark(
                    freedoms.SIGNED_OVERFLOW, index, overflows(name, [each.data for each in values], result.data)
                )
            if relaxed and result.data.itemsize == 2:
                wraps = overflows(name, [each.data for each in values], result.data)
                return mark(freedoms.MINIMUM_PRECISION, index, wraps)
        if name in ("PackHalf2x16", "F32ToF16"):
            return mark(freedoms.ACCURACY, index, any_component(values[0].data.astype(np.float16) != values[0].data))
        if name.startswith("OpFwidth"):
            return mark(freedoms.DERIVATIVE, index)
        is_listed = name in _EXACT_FOR_EXACT_OPERANDS or not any(map(_has_floats, (*values, result)))
        return None if is_listed else mark(freedoms.NO_BOUND, index)

    def _special(self, index: int, values: Sequence[Any]) -> Taint:
        """In a lenient run, the lanes in which any of the values is a NaN or an infinity."""
        floats = [each.data for each in values if self._lenient and isinstance(each, Lanes) and _has_floats(each)]
        found = reduce(np.logical_or, (any_component(~np.isfinite(each)) for each in floats), np.zeros(1, np.bool_))
        return self.observer.mark(rules.NAN_OR_INFINITY, index, found)

    def _unsure_bits(self, m: Machine, value: Any) -> Taint:
        """Even a move may change the payload of a NaN and, in Vulkan, flush a denormal."""
        floats = value.data
        unsure = np.isnan(floats)
        if not m.api.moves_keep_denormals:
            unsure = unsure | ((floats != 0) & (np.abs(floats) < np.finfo(floats.dtype).tiny))
        return self.observer.mark(freedoms.NO_BOUND, m.instruction.index, any_component(unsure))

    def _converted(self, m: Machine, image: Any, texel: Any) -> Taint:
        """The components that an image's format cannot hold. How those are rounded or clamped is not relied on."""
        changed, formats = np.zeros(1, np.bool_), m.run.resources.texels
        for dtype in {formats[each].dtype for each in np.unique(image.data).tolist() if each in formats}:
            if dtype.itemsize < texel.data.itemsize:
                changed = changed | (texel.data.astype(dtype).astype(texel.data.dtype) != texel.data)
        return self.observer.mark(freedoms.NO_BOUND, m.instruction.index, changed)

    def _atomic(self, m: Machine, values: Sequence[Any]) -> Any:
        index, labels, (pointer, *others) = m.instruction.index, self.observer.labels, values
        mark = self.observer.mark(rules.ATOMIC_ORDER, index, index in self._unordered_results)
        operands = [self._without_ranges(each) for each in others]
        if index in self._unordered_cells:
            operands = [labels.add(each, mark) for each in operands]
        self._note_turns(m, pointer)
        result = m.step.handler(m, pointer, *operands)
        if _has_floats(result):
            self.observer.steer(self.observer.mark(freedoms.NO_BOUND, index), m.active)
        return None if result is None else labels.add(result, mark)

    def _note_turns(self, m: Machine, pointer: Pointer) -> None:
        batch = m.batch
        is_shared = m.run.module.type_of(m.step.inputs[0]).storage == "Workgroup"
        columns = (pointer.region, pointer.offset, (batch.group + batch.groups.start) * is_shared, batch.lanes)
        rows = np.stack([over_lanes(np.atleast_1d(each), batch.size)[m.active] for each in columns])
        for region, offset, group, lane in rows.T.tolist():
            invocations = self._turns[region, offset, group].setdefault(m.instruction.index, set())
            if len(invocations) < 2:
                invocations.add(batch.first + lane)

    def _find_contention(self, module: Module) -> None:
        """Barriers between atomics are not counted on."""
        for turns in self._turns.values():
            if len(set[int]().union(*turns.values())) > 1:
                self._unordered_results.update(turns)
                names = {module.instructions[index].name for index in turns} - {"OpAtomicLoad"}
                if len(families := {_COMMUTING.get(name) for name in names}) > 1 or None in families:
                    self._unordered_cells.update(turns)


def depends_on_waves(observer: RangeObserver, instruction: Instruction) -> bool:
    return Trait.WAVE in traits_of(instruction.name) or instruction.index in observer.open_choices[rules.WAVE_SIZE]


def overflows(name: str, operands: Sequence[Array], result: Array) -> Array:
    """Where the signed result of one of the `WRAPPING` operations is not the true one."""
    return np.asarray(WRAPPING[name](*(signed(each).astype(object) for each in operands)) != signed(result), np.bool_)


def _only_moves(instruction: Instruction) -> bool:
    traits = traits_of(instruction.name)
    looks_up = Trait.UNBOUNDED in traits or "Gather" in instruction.name
    return instruction.name in _MOVING or (Trait.MOVES in traits and not looks_up)


def _has_floats(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_floats, value))
    return isinstance(value, Lanes) and value.data.dtype.kind == "f"
