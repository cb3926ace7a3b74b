"""Edits that simplify a type wherever a program uses it, so that a reduced program has only the types that it needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator import tree
from shadertrial.generator.machine import fixed_cells
from shadertrial.generator.operations import SPLITS, overloads_giving
from shadertrial.generator.sites import Site
from shadertrial.generator.tree import Expression, Node, Program
from shadertrial.generator.types import (
    FLOAT,
    INT,
    UINT,
    Array,
    Field,
    Numeric,
    Scalar,
    Structure,
    Type,
    Values,
    cells,
    element_of,
    holds_matrices,
    nested_types,
    packed,
    parts,
    size,
    storage_dtype,
    unpacked,
)

_PLAIN_SCALARS = {"int": INT, "uint": UINT, "float": FLOAT}


class _Change(Struct, frozen=True):
    new: Type
    kept: Sequence[int]
    """The cells of the old type that the new one has."""
    field: int | None = None
    """The field that a structure loses. Others may take its place."""


class _IllTypedError(Exception):
    pass


def plain_scalar(scalar: Scalar) -> Scalar:
    """The 32-bit type of the same kind."""
    return _PLAIN_SCALARS.get(scalar.kind, scalar)


def simpler_types(program: Program) -> Iterator[Callable[[], Program]]:
    """An edit gives the program back as it is where the result would not be HLSL."""
    nodes = [node for node in tree.walk(program) if isinstance(node, Expression)]
    types = dict.fromkeys(each for type in dict.fromkeys(node.type for node in nodes) for each in nested_types(type))
    numerics = [each for each in types if isinstance(each, Numeric)]
    used = {node.name for node in nodes if isinstance(node, tree.Member)}
    for structure in types:
        if isinstance(structure, Structure):
            for change in _simpler_structures(structure, used):
                yield partial(_retyped, program, {structure: change})
    for shape in sorted({each.shape for each in numerics} - {()}, key=lambda shape: (-len(shape), shape)):
        alike = [each for each in numerics if each.shape == shape]
        read = {node.cells[0] for node in nodes if isinstance(node, tree.Swizzle) and node.base.type in alike}
        for cell in sorted(read or {0}):
            yield partial(_retyped, program, {each: _Change(Numeric(each.scalar), [cell]) for each in alike})
    for scalar in dict.fromkeys(each.scalar for each in numerics if each.scalar != plain_scalar(each.scalar)):
        alike = [each for each in numerics if each.scalar == scalar]
        changes = {each: _Change(Numeric(plain_scalar(scalar), each.shape), range(size(each))) for each in alike}
        yield partial(_retyped, program, changes)


def only_part_used(program: Program, variable: tree.Variable, uses: Sequence[Site]) -> Iterator[Callable[[], Program]]:
    """If every use of a variable selects the same member or element, let the variable be that alone."""
    selections = {site.ancestors[-1] for site in uses if site.path[-1][0] != "variable"}
    if len(selections) != 1 or any(isinstance(site.ancestors[-1], tree.Neighbour) for site in uses):
        return
    part = selections.pop()
    if not isinstance(part, tree.Member | tree.Index) or part.base != variable or not (kept := fixed_cells(part)):
        return
    is_buffer = variable.space in tree.BUFFERS
    if cells(variable.type)[kept[0]].bits or variable.space is tree.Space.CONSTANT_BUFFER:
        return
    if is_buffer and isinstance(part.type, Array):
        return
    new = replace(variable, type=part.type, row_major=variable.row_major and holds_matrices(part.type))

    def edit(node: Node) -> Node:
        if isinstance(node, tree.Declare) and node.variable == variable:
            return tree.Declare(new, node.value and _selected(node.value, part, kept[0]))
        return new if node == part else node

    inputs = {variable.name: unpacked(program.inputs[variable.name][list(kept)], part.type)} if is_buffer else {}
    yield lambda: replace(tree.rewritten(program, edit), inputs={**program.inputs, **inputs})


def _selected(value: Expression, part: tree.Member | tree.Index, start: int) -> Expression:
    """That part of a value. An initializer list is no expression, so it is taken apart."""
    if not isinstance(value, tree.Construct) or isinstance(value.type, Numeric):
        return replace(part, base=value)
    index = 0
    while start >= size(value.parts[index].type):
        start, index = start - size(value.parts[index].type), index + 1
    is_inherited = isinstance(value.type, Structure) and value.type.base and not index
    return _selected(value.parts[index], part, start) if is_inherited else value.parts[index]


def _simpler_structures(type: Structure, used: set[str]) -> Iterator[_Change]:
    every, start = range(size(type)), 0
    for index, field in enumerate(type.fields):

        def with_fields(*fields: Field, index: int = index) -> Structure:
            return Structure(type.name, (*type.fields[:index], *fields, *type.fields[index + 1 :]))

        end = start + size(field.type)
        inner = [each for each in nested_types(field.type) if isinstance(each, Structure)]
        names = [field.name, *(each.name for structure in inner for each in structure.fields)]
        if len(type.fields) > 1 and used.isdisjoint(names):
            yield _Change(with_fields(), [*every[:start], *every[end:]], index)
        if type.base and not index:
            yield _Change(with_fields(*type.base.fields), every, index)
        if field.bits or field.row_major:
            yield _Change(with_fields(Field(field.name, field.type)), every)
        start = end


def _retyped(program: Program, changes: Mapping[Any, _Change]) -> Program:
    retyping, buffers = _Retyping(changes), tree.variables(program)
    try:
        inputs = {name: retyping.values(values, buffers[name].type) for name, values in program.inputs.items()}
        return replace(tree.rewritten(program, retyping.node), inputs=inputs)
    except _IllTypedError:
        return program


class _Retyping:
    def __init__(self, changes: Mapping[Type, _Change]) -> None:
        self.changes = changes

    def type(self, old: Type) -> Type:
        if old in self.changes:
            return self.changes[old].new
        if isinstance(old, Numeric):
            return old
        if isinstance(old, Array):
            return Array(self.type(old.element), old.length)
        return Structure(old.name, tuple(map(self._field, old.fields)))

    def _field(self, field: Field) -> Field:
        type = self.type(field.type)
        _require(field.bits < cells(type)[0].scalar.bits)
        return replace(field, type=type, row_major=field.row_major and holds_matrices(type))

    def kept(self, old: Type) -> Sequence[int]:
        if old in self.changes:
            return self.changes[old].kept
        if isinstance(old, Numeric):
            return range(size(old))
        found, start = list[int](), 0
        for part in parts(old):
            found += [start + cell for cell in self.kept(part)]
            start += size(part)
        return found

    def values(self, values: Values, old: Type) -> Values:
        rows, new = [], self.type(old)
        for index, cell in zip(self.kept(old), cells(new), strict=True):
            row = unpacked(values[index], Numeric(cells(old)[index].scalar))
            rows.append(packed(row.astype(cell.scalar.dtype).astype(storage_dtype(Numeric(cell.scalar)))))
        return unpacked(np.stack(rows), new)

    def node(self, node: Node) -> Node:
        """The node with its new type. Its children have theirs already."""
        if isinstance(node, tree.Function):
            return replace(node, result=self.type(node.result))
        if isinstance(node, tree.Split):
            _require(cells(node.operand.type)[0].scalar in SPLITS[node.operation].results)
        if not isinstance(node, Expression):
            return node
        new = self.type(node.type)
        match node:
            case tree.Constant(old, numbers):
                values = self.values(np.array(numbers, storage_dtype(old))[:, None], old)
                return tree.Constant(new, tuple(values[:, 0].tolist()))
            case tree.Variable():
                return replace(node, type=new, row_major=node.row_major and holds_matrices(new))
            case tree.Swizzle(old, base, chosen):
                if _is_scalar(base.type):
                    return base if _is_scalar(new) else tree.Swizzle(new, base, (0,) * size(new))
                return tree.Swizzle(new, base, tuple(chosen[cell] for cell in self.kept(old)))
            case tree.Index(old, base) if isinstance(base.type, Numeric):
                element = base if _is_scalar(base.type) else replace(node, type=element_of(base.type)[0])
                return _fitted(element, new, self.kept(old)[0])
            case tree.Construct():
                return self._constructed(node, new)
            case tree.Cast(_, operand):
                is_splat = isinstance(operand.type, Numeric) and size(operand.type) == 1
                _require(is_splat or size(operand.type) >= size(new))
            case tree.Apply(_, name, operands):
                assert isinstance(new, Numeric)
                _require(tuple(each.type for each in operands) in overloads_giving(name).get(new, ()))
        return replace(node, type=new)

    def _constructed(self, node: tree.Construct, new: Type) -> Expression:
        items, change = node.parts, self.changes.get(node.type)
        if isinstance(new, Numeric) and change and _is_scalar(new):
            return _fitted(items[min(change.kept[0], len(items) - 1)], new, change.kept[0])
        if change and change.field is not None:
            lost = items[change.field]
            inherited = lost.parts if isinstance(lost, tree.Construct) and size(new) == size(node.type) else ()
            items = (*items[: change.field], *inherited, *items[change.field + 1 :])
        _require(sum(size(each.type) for each in items) == size(new))
        return tree.Construct(new, items)


def _fitted(node: Expression, type: Type, cell: int) -> Expression:
    """The node in another shape, where one of the two is a scalar."""
    if node.type == type:
        return node
    return tree.Swizzle(type, node, (cell % size(node.type),)) if _is_scalar(type) else tree.Cast(type, node)


def _is_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and not type.shape


def _require(condition: bool) -> None:
    if not condition:
        raise _IllTypedError
