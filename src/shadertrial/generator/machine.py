"""Executes a tree for all lanes at once, and marks those whose behaviour HLSL does not fix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from shadertrial.generator import arithmetic, tree
from shadertrial.generator.operations import OPERATIONS, SPLITS
from shadertrial.generator.tree import Expression, Space, Statement, Variable
from shadertrial.generator.types import (
    Numeric,
    Structure,
    Type,
    Values,
    cells,
    element_of,
    members,
    packed,
    size,
    storage_dtype,
    unpacked,
)

MAX_ITERATIONS = 8

ATOMICS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
    "Min": np.minimum,
    "Max": np.maximum,
    "Exchange": lambda old, new: new,
    "CompareExchange": lambda old, compared, new: np.where(old == compared, new, old),
}
"""What each leaves in memory. The first six are commutative."""

Place = tuple[Variable, Values]
"""A variable, and the indices of some of its cells: a row for each, with one column or one for each lane."""


class Machine:
    """Values are never changed in place, so a copy of `memory` is a snapshot. Use it with NumPy's warnings off."""

    def __init__(self, inputs: Mapping[str, Values], threads: int, groups: int) -> None:
        self.threads, self.lanes = threads, threads * groups
        self._each_lane = np.arange(self.lanes)
        index = self._each_lane[None].astype(np.uint32)
        built_in = {tree.THREAD.name: index, tree.LANE.name: index % threads, tree.GROUP.name: index // threads}
        self.inputs = dict(inputs)
        self.memory: dict[Any, Values] = {**inputs, **built_in}
        """The variables by name. Facts about one, such as where it has no value yet, have a pair for a key."""
        self.functions: dict[str, tree.Function] = {}
        self._nobody = np.zeros(self.lanes, bool)
        self.active = ~self._nobody
        self.faulty = self._nobody
        """The lanes that have met something undefined, or left to the implementation."""
        self.first_fault: Statement | None = None
        self.known: dict[int, tuple[Expression, Values]] = {}
        """Values by the `id` of their expression, which are used in place of evaluating it."""
        self.outputs: dict[int, Values] = {}
        """What each `Output` stored last, by its `id`."""
        self._statement: Statement | None = None
        self._jumped = dict.fromkeys(("break", "continue", "return"), self._nobody)
        self._returned: Values | None = None

    def run(self, program: tree.Program) -> None:
        self.functions = {function.name: function for function in program.functions}
        self.execute((*program.statics, *program.body))

    def restart(self, memory: Mapping[Any, Values], active: Values) -> None:
        """Go back to a snapshot, and forget the faults."""
        self.memory, self.active = {**self.inputs, **memory}, active
        self.faulty, self.first_fault = self._nobody, None

    @property
    def has_fault(self) -> bool:
        return self.faulty is not self._nobody

    def fault(self, where: Any) -> None:
        if np.count_nonzero(where):
            lanes = where.reshape(-1, self.lanes).any(axis=0) & self.active
            if lanes.any():
                self.faulty, self.first_fault = self.faulty | lanes, self.first_fault or self._statement

    def value(self, node: Expression) -> Values:
        if known := self.known.get(id(node)):
            return known[1]
        values: Values = _EVALUATORS[type(node)](self, node)
        return values

    def execute(self, block: Iterable[Statement]) -> None:
        for statement in block:
            if not np.count_nonzero(self.active):
                return
            outer, self._statement = self._statement, statement
            _EVALUATORS[type(statement)](self, statement)
            self._statement = outer

    def bind(self, variable: Variable, values: Values | None) -> None:
        """Start a variable's life, with a value or without."""
        if values is None:
            self.memory[variable.name, "unset"] = ~self._nobody
            values = self._zeros(variable.type)
        self.memory[variable.name] = values

    def _zeros(self, type: Type) -> Values:
        return np.zeros((size(type), self.lanes), storage_dtype(type))

    def _constant(self, node: tree.Constant) -> Values:
        return np.array(node.cells, storage_dtype(node.type))[:, None].repeat(self.lanes, axis=1)

    def _variable(self, node: Variable) -> Values:
        if (unset := self.memory.get((node.name, "unset"))) is not None:
            self.fault(unset)
        return self.memory[node.name]

    def _neighbour(self, node: tree.Neighbour) -> Values:
        name = node.variable.name
        source = self._each_lane - self._each_lane % self.threads + (self._each_lane + node.distance) % self.threads
        self.fault((self._marked(name, "unset") | self._marked(name, "written"))[source])
        self.memory[name, "read"] = self._marked(name, "read") | np.isin(self._each_lane, source[self.active])
        return self.memory[name][:, source]

    def _marked(self, name: str, fact: str) -> Values:
        return self.memory.get((name, fact), self._nobody)

    def _selected_cells(self, node: tree.Member | tree.Index | tree.Swizzle) -> Values:
        if (fixed := fixed_cells(node)) is not None:
            return np.array(fixed)[:, None]
        assert isinstance(node, tree.Index)
        offsets = np.arange(size(node.type))[:, None]
        index, length = self.value(node.index).astype(np.intp), element_of(node.base.type)[1]
        self.fault((index < 0) | (index >= length))
        selected: Values = offsets + index % length * len(offsets)
        return selected

    def _part(self, node: tree.Member | tree.Index | tree.Swizzle) -> Values:
        whole, fixed = self.value(node.base), fixed_cells(node)
        part = whole[self._selected_cells(node), self._each_lane] if fixed is None else whole.take(fixed, axis=0)
        return unpacked(part, node.type)

    def _place(self, node: Expression) -> Place:
        if isinstance(node, Variable):
            return node, np.arange(size(node.type))[:, None]
        assert isinstance(node, tree.Member | tree.Index | tree.Swizzle)
        variable, outer = self._place(node.base)
        return variable, np.broadcast_to(outer, (len(outer), self.lanes))[self._selected_cells(node), self._each_lane]

    def _load(self, place: Place, type: Type) -> Values:
        return unpacked(self._variable(place[0])[place[1], self._each_lane], type)

    def _store(self, place: Place, values: Values) -> None:
        variable, indices = place
        name = variable.name
        stored = self.memory[name].copy()
        new = values if isinstance(variable.type, Numeric) else packed(values)
        stored[indices, self._each_lane] = np.where(self.active, new, stored[indices, self._each_lane])
        self.memory[name] = _within_bit_fields(stored, variable.type)
        if len(indices) == len(stored) and (name, "unset") in self.memory:
            self.memory[name, "unset"] = self.memory[name, "unset"] & ~self.active
        if variable.space is Space.GROUPSHARED:
            self.fault(self._marked(name, "read"))
            self.memory[name, "written"] = self._marked(name, "written") | self.active

    def _cast(self, node: tree.Cast) -> Values:
        source, target, values = node.operand.type, node.type, self.value(node.operand)
        if isinstance(source, Numeric) and isinstance(target, Numeric) and source.shape == target.shape:
            return arithmetic.convert(values, source.scalar, target.scalar, self.fault)
        chosen = [0] * size(target) if len(values) == 1 else list(range(size(target)))
        if isinstance(source, Numeric) and isinstance(target, Numeric):
            if source.is_matrix and target.is_matrix and len(values) > 1:
                chosen = [n // target.shape[1] * source.shape[1] + n % target.shape[1] for n in chosen]
            return arithmetic.convert(values[chosen], source.scalar, target.scalar, self.fault)
        rows = []
        for index, cell in zip(chosen, cells(target), strict=True):
            scalar = cells(source)[index].scalar
            rows.append(
                packed(arithmetic.convert(unpacked(values[index], Numeric(scalar)), scalar, cell.scalar, self.fault))
            )
        return _within_bit_fields(unpacked(np.stack(rows), target), target)

    def _construct(self, node: tree.Construct) -> Values:
        parts = [self.value(part) for part in node.parts]
        if isinstance(node.type, Numeric):
            return np.concatenate(parts)
        return _within_bit_fields(np.concatenate([packed(part) for part in parts]), node.type)

    def _apply(self, node: tree.Apply) -> Values:
        if node.operation in ("&&", "||", "?:"):
            condition = self.value(node.operands[0])
            masks = [~condition[0]] if node.operation == "||" else [condition[0], ~condition[0]]
            operands = [condition, *map(self._value_where, node.operands[1:], masks)]
        else:
            operands = [self.value(operand) for operand in node.operands]
        return self._operate(node.operation, node.type, [operand.type for operand in node.operands], operands)

    def _value_where(self, node: Expression, mask: Values) -> Values:
        outer, self.active = self.active, self.active & mask
        values, self.active = self.value(node), outer
        return values

    def _operate(self, name: str, result: Any, types: Any, operands: list[Values]) -> Values:
        mask = self.active.reshape(-1, self.threads)
        return arithmetic.apply(OPERATIONS[name], result, types, operands, mask, self.fault)

    def _assign(self, node: tree.Assign) -> Values:
        values, place = self.value(node.value), self._place(node.target)
        if node.operation:
            values = self._operate(node.operation, node.type, [node.type] * 2, [self._load(place, node.type), values])
        self._store(place, values)
        return unpacked(self.memory[place[0].name][place[1], self._each_lane], node.type)

    def _increment(self, node: tree.Increment) -> Values:
        place = self._place(node.target)
        old = self._load(place, node.type)
        self._store(place, self._operate(node.operation, node.type, [node.type] * 2, [old, np.ones_like(old)]))
        return old if node.postfix else self._load(place, node.type)

    def _call(self, node: tree.Call) -> Values:
        function = self.functions[node.function]
        results: list[tuple[Variable, Place]] = []
        arguments: list[Values | None] = []
        for parameter, argument in zip(function.parameters, node.arguments, strict=True):
            if parameter.space in tree.COPIED_OUT:
                results.append((parameter, place := self._place(argument)))
                arguments.append(None if parameter.space is Space.OUT else self._load(place, parameter.type))
            else:
                arguments.append(self.value(argument))
        for parameter, values in zip(function.parameters, arguments, strict=True):
            self.bind(parameter, values)
        outer, self._returned = (self.active, self._returned, self.known), self._zeros(node.type)
        self.known = {}
        self.execute(function.body)
        self.fault(self.active)  # These lanes reached the end without returning a value.
        returned, (self.active, self._returned, self.known) = self._returned, outer
        for parameter, place in results:
            self._store(place, self._variable(parameter))
        # Arguments are copied back in no fixed order, so those that overlap have to agree.
        for parameter, place in results[:-1]:
            self.fault(self._load(place, parameter.type) != self.memory[parameter.name])
        return returned

    def _declare(self, node: tree.Declare) -> None:
        self.bind(node.variable, self.value(node.value) if node.value else None)

    def _evaluate(self, node: tree.Evaluate) -> None:
        self.value(node.expression)

    def _output(self, node: tree.Output) -> None:
        values = self.value(node.value)
        self.outputs[id(node)] = np.where(self.active, values, self.outputs.get(id(node), np.zeros_like(values)))

    def _if(self, node: tree.If) -> None:
        condition, outer = self.value(node.condition)[0], self.active
        self.active = outer & condition
        self.execute(node.then)
        after, self.active = self.active, outer & ~condition
        self.execute(node.otherwise)
        self.active = self.active | after

    def _loop(self, node: tree.Loop) -> None:
        outer = dict(self._jumped)
        self._jumped["break"] = self._nobody
        for count in range(MAX_ITERATIONS + 1):
            self.bind(node.counter, self._constant(tree.Constant(node.counter.type, (count,))))
            if count or node.kind != "do":
                ended = self.active & (self.value(node.bound)[0] <= count)
                self._jumped["break"], self.active = self._jumped["break"] | ended, self.active & ~ended
            if not self.active.any():
                break
            if node.kind in ("while", "forever"):
                self.bind(node.counter, self.memory[node.counter.name] + 1)
            self._jumped["continue"] = self._nobody
            self.execute(node.body)
            self.active = self.active | self._jumped["continue"]
        self.fault(self.active)
        self.active, self._jumped = self._jumped["break"], outer

    def _switch(self, node: tree.Switch) -> None:
        selector, entered = self.value(node.selector)[0], self.active
        outer, self._jumped["break"] = self._jumped["break"], self._nobody
        unmatched = entered & ~np.isin(selector, [case.label for case in node.cases if case.label is not None])
        self.active = self._nobody
        for case in node.cases:
            self.active = self.active | (unmatched if case.label is None else entered & (selector == case.label))
            self.execute(case.body)
        skipped = self._nobody if any(case.label is None for case in node.cases) else unmatched
        self.active, self._jumped["break"] = self.active | self._jumped["break"] | skipped, outer

    def _jump(self, node: tree.Jump) -> None:
        if node.value and self._returned is not None:
            values = self.value(node.value)
            self._returned = np.where(self.active, values, self._returned)
        self._jumped[node.keyword], self.active = self._jumped[node.keyword] | self.active, self._nobody

    def _barrier(self, node: tree.Barrier) -> None:
        self.fault(~self.active.reshape(-1, self.threads).all(axis=1).repeat(self.threads))
        for key in [key for key in self.memory if isinstance(key, tuple) and key[1] != "unset"]:
            self.memory[key] = self.memory[key] & ~self.active

    def _atomic(self, node: tree.Atomic) -> None:
        operands, place = [self.value(each) for each in node.operands], self._place(node.target)
        old, update = self._load(place, node.target.type), ATOMICS[node.operation]
        if place[0].space is Space.TOTAL:
            assert isinstance(update, np.ufunc)
            total = update.reduce(np.append(operands[0][0, self.active], old[0, :1]), dtype=old.dtype)
            self.memory[place[0].name] = np.full_like(old, total)
            return
        self._store(place, update(old, *operands))
        if node.original:
            self._store(self._place(node.original), old)

    def _split(self, node: tree.Split) -> None:
        values, splitting = self.value(node.operand), SPLITS[node.operation]
        self.fault(splitting.undefined(values))
        for target, result in zip(node.targets, splitting.compute(values), strict=True):
            self._store(self._place(target), result.astype(storage_dtype(target.type)))


def fixed_cells(node: tree.Member | tree.Index | tree.Swizzle) -> Sequence[int] | None:
    """The cells that a node selects, if they are the same in every lane."""
    if isinstance(node, tree.Swizzle):
        return node.cells
    if isinstance(node, tree.Member):
        assert isinstance(node.base.type, Structure)
        start = members(node.base.type)[node.name][0]
    elif isinstance(node.index, tree.Constant):
        start = int(node.index.cells[0]) * size(node.type)
    else:
        return None
    return range(start, start + size(node.type)) if 0 <= start < size(node.base.type) else None


def _within_bit_fields(values: Values, type: Type) -> Values:
    """Cut the cells that are bit-fields down to their widths, in place."""
    if not isinstance(type, Numeric):
        for index, cell in enumerate(cells(type)):
            if cell.bits:
                values[index] = arithmetic.truncated(values[index], cell)
    return values


_EVALUATORS: dict[type, Callable[[Machine, Any], Any]] = {
    tree.Constant: Machine._constant,
    tree.Variable: Machine._variable,
    tree.Neighbour: Machine._neighbour,
    tree.Member: Machine._part,
    tree.Index: Machine._part,
    tree.Swizzle: Machine._part,
    tree.Cast: Machine._cast,
    tree.Construct: Machine._construct,
    tree.Apply: Machine._apply,
    tree.Call: Machine._call,
    tree.Assign: Machine._assign,
    tree.Increment: Machine._increment,
    tree.Declare: Machine._declare,
    tree.Evaluate: Machine._evaluate,
    tree.Output: Machine._output,
    tree.If: Machine._if,
    tree.Loop: Machine._loop,
    tree.Switch: Machine._switch,
    tree.Jump: Machine._jump,
    tree.Barrier: Machine._barrier,
    tree.Atomic: Machine._atomic,
    tree.Split: Machine._split,
}


@lru_cache(maxsize=1)
def evaluate(program: tree.Program) -> Machine:
    """The machine after the program has run. It is kept, since a new program is checked and then made a kernel."""
    machine = Machine(program.inputs, program.threads, program.groups)
    with np.errstate(all="ignore"):
        machine.run(program)
    return machine
