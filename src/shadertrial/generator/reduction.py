"""Shrinks a program as a tree. Each candidate computes its own expected values, and is dropped if it is undefined."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.generator import samples, tree
from shadertrial.generator.kernel import Kernel, UndefinedProgramError, make_kernel
from shadertrial.generator.machine import Machine
from shadertrial.generator.operations import OPERATIONS, overloads_giving
from shadertrial.generator.sites import Site, is_well_formed, replaced, sites
from shadertrial.generator.statements import without_unused
from shadertrial.generator.tree import Expression, Node, Program, Space, Variable
from shadertrial.generator.types import BOOL, Array, Numeric, Structure, Type, Values, cells, nested_types, size

Edit = Callable[[], Program]

_USUAL_OPERATIONS = ("+", "-x", "==", "min", "abs", "mad", "WaveReadLaneFirst")
"""A bug that any operation would show is written with one of these, so that it looks the same each time."""


def reduce_program(program: Program, still_fails: Callable[[Kernel], bool]) -> Program:
    """A smaller program that still fails, where no single edit gives a smaller one again."""
    tried, weight = dict[object, bool](), _weight(program)

    def is_better(candidate: Program) -> bool:
        if _weight(candidate) >= weight or not is_well_formed(candidate):
            return False
        try:
            kernel = make_kernel(candidate)
        except UndefinedProgramError:
            return False
        if (key := (kernel.source, kernel.pipeline.buffers)) not in tried:
            tried[key] = still_fails(kernel)
        return tried[key]

    while True:
        before = program
        for edits_of in (_halves, _dead_code, _chunks, _removals, _lanes, _statements, _expressions, _fields):
            edits, position = list(edits_of(program)), 0
            while position < len(edits):
                if is_better(candidate := without_unused(edits[position]())):
                    program, weight = candidate, _weight(candidate)
                    edits, position = list(edits_of(program)), 0 if edits_of in (_halves, _chunks, _lanes) else position
                else:
                    position += 1
        if program is before:
            return program


def _weight(program: Program) -> tuple[int, int]:
    total, types = 0, set[Type]()
    for node in tree.walk(program):
        total += 4
        if isinstance(node, Variable):
            total += 1 if node.space in (Space.STRUCTURED, Space.LOCAL) else 2
        if isinstance(node, Expression):
            types.add(node.type)
        is_unusual = isinstance(node, tree.Apply) and node.operation not in _USUAL_OPERATIONS
        is_unusual |= isinstance(node, tree.Loop) and node.kind != "for"
        total += isinstance(node, tree.Loop)
        is_unusual |= isinstance(node, tree.Assign) and bool(node.operation)
        total += is_unusual + bool(getattr(node, "attribute", "")) + bool(getattr(node, "style", ""))
    structures = {each for type in types for each in nested_types(type) if isinstance(each, Structure)}
    return total + sum(len(each.fields) for each in structures), program.lanes


def _halves(program: Program) -> Iterator[Edit]:
    """Drop half of the outputs at once, together with all that only they need."""
    outputs = [node for node in tree.walk(program) if isinstance(node, tree.Output)]

    def without(dropped: list[tree.Output]) -> Program:
        ids = set(map(id, dropped))
        return _without_dead_code(tree.rewritten(program, lambda node: () if id(node) in ids else node))

    if len(outputs) > 1:
        yield from (partial(without, half) for half in (outputs[len(outputs) // 2 :], outputs[: len(outputs) // 2]))


def _chunks(program: Program) -> Iterator[Edit]:
    """Drop the end of the entry point, or its start."""
    body = program.body
    if len(body) > 3:
        for kept in (body[: len(body) // 2], body[len(body) // 2 :], body[: -(len(body) // 4)]):
            yield partial(replace, program, body=kept)


def _dead_code(program: Program) -> Iterator[Edit]:
    yield partial(_without_dead_code, program)


def _without_dead_code(program: Program) -> Program:
    """Drop each statement of the entry point that writes nothing that is needed later."""
    needed, kept = set[str](), list[tree.Statement]()
    for statement in reversed(program.body):
        inside = sites(replace(program, statics=(), body=(statement,)))
        nodes = [site for site in inside if site.path[0][0] == "body"]
        written = [site.node for site in nodes if site.is_place and isinstance(site.node, Variable)]
        acts = any(isinstance(site.node, tree.Output | tree.Barrier | tree.Call) for site in nodes)
        if acts or any(each.name in needed or each.space in tree.WRITTEN_BUFFERS for each in written):
            kept.append(statement)
            needed |= tree.variables(statement, *program.functions).keys()
    return replace(program, body=tuple(reversed(kept)))


def _removals(program: Program) -> Iterator[Edit]:
    """Later statements first, since they may be all that uses the earlier ones."""
    found = [site for site in sites(program) if isinstance(site.node, tree.Statement | tree.Case)]
    found.reverse()
    for site in sorted(found, key=lambda site: len(site.path)):
        yield partial(replaced, program, site.path, ())


def _lanes(program: Program) -> Iterator[Edit]:
    def keeping(start: int, threads: int, groups: int) -> Program:
        inputs = {name: values[:, start : start + threads * groups] for name, values in program.inputs.items()}
        return replace(program, inputs=inputs, threads=threads, groups=groups)

    threads, groups = program.threads, program.groups
    yield partial(keeping, 0, 1, 1)
    if groups > 1:
        yield partial(keeping, 0, threads, groups // 2)
        yield partial(keeping, threads * (groups // 2), threads, groups - groups // 2)
    if threads > 1:
        yield from (partial(keeping, start, threads // 2, 1) for start in (0, threads // 2))


def _statements(program: Program) -> Iterator[Edit]:
    everywhere = sites(program)
    for site in everywhere:
        if isinstance(site.node, tree.Declare) and _can_be_inlined(site.node, everywhere):
            yield partial(_inlined, program, site)
        yield from (partial(replaced, program, site.path, new) for new in _simpler_statements(site))
        if isinstance(site.node, tree.Function):
            yield from (partial(_without_parameter, program, site.node, n) for n in range(len(site.node.parameters)))


def _simpler_statements(site: Site) -> Iterator[Any]:
    node = site.node
    match node:
        case tree.If(_, then, otherwise):
            yield from (then, otherwise)
        case tree.Loop(_, counter, _, body):
            assert isinstance(counter.type, Numeric)
            yield body
            yield (tree.Declare(counter, samples.filled(counter.type, 0)), *body)
            yield replace(node, kind="for")
        case tree.Switch(_, cases):
            yield from (tuple(each for each in case.body if each != tree.Jump("break")) for case in cases)
        case tree.Function():
            yield replace(node, style="")
        case tree.Evaluate(tree.Assign() as assignment) if assignment.operation:
            yield tree.Evaluate(replace(assignment, operation=""))
    if isinstance(node, tree.If | tree.Loop | tree.Switch):
        yield replace(node, attribute="")
    if isinstance(node, tree.Statement) and site.path[0][0] == "body":
        # A value on the way may be wrong already.
        for each in (
            each for child in tree.children(node) if isinstance(child, Expression) for each in tree.walk(child)
        ):
            if isinstance(each, Expression) and isinstance(each.type, Numeric) and tree.children(each):
                scalar = Numeric(each.type.scalar)
                for cell in sorted({0, size(each.type) - 1}):
                    yield tree.Output(tree.Swizzle(scalar, each, (cell,)) if each.type.shape else each)


def _can_be_inlined(declaration: tree.Declare, everywhere: list[Site]) -> bool:
    variable, value = declaration.variable, declaration.value
    if not value or (isinstance(value, tree.Construct) and not isinstance(value.type, Numeric)):
        return False
    uses = [site for site in everywhere if isinstance(site.node, Variable) and site.node.name == variable.name][1:]
    if any(site.is_place for site in uses):
        return False
    if not any(isinstance(node, tree.Call | tree.Assign | tree.Increment) for node in tree.walk(value)):
        return True
    # A side effect may move only to where nothing else is evaluated beside it.
    last = uses[0].ancestors[1:] if len(uses) == 1 else [declaration]
    return all(isinstance(each, tree.Output | tree.Swizzle | tree.Member) for each in last)


def _inlined(program: Program, site: Site) -> Program:
    assert isinstance(site.node, tree.Declare)
    variable, value = site.node.variable, site.node.value
    return tree.rewritten(replaced(program, site.path, ()), lambda node: value if node == variable else node)  # type: ignore[no-any-return]


def _without_parameter(program: Program, function: tree.Function, index: int) -> Program:
    def edit(node: Node) -> Node:
        if isinstance(node, tree.Function) and node.name == function.name:
            parameters = node.parameters[:index] + node.parameters[index + 1 :]
            return replace(node, parameters=parameters, style=node.style if index else "")
        if isinstance(node, tree.Call) and node.function == function.name:
            return replace(node, arguments=node.arguments[:index] + node.arguments[index + 1 :])
        return node

    return tree.rewritten(program, edit)


class _Recorder(Machine):
    """Keeps the first value of each expression."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.inputs, program.threads, program.groups)
        self.first: dict[int, Values] = {}
        with np.errstate(all="ignore"):
            self.run(program)

    def value(self, node: Expression) -> Values:
        values = super().value(node)
        self.first.setdefault(id(node), values)
        return values


def _expressions(program: Program) -> Iterator[Edit]:
    recorded = _Recorder(program).first
    for site in sites(program):
        node = site.node
        if not isinstance(node, Expression) or site.is_place or isinstance(node, tree.Constant):
            continue
        yield from (partial(replaced, program, site.path, new) for new in _simpler_expressions(node, program))
        if not isinstance(type := node.type, Numeric):
            continue
        values = recorded.get(id(node))
        constant = samples.filled(type, 1) if values is None else samples.constant_in_lane(type, values, 0)
        yield partial(replaced, program, site.path, constant)
        is_in_main = site.path[0][0] == "body" or (site.path[0][0] == "functions" and program.lanes == 1)
        if values is not None and is_in_main and type.scalar != BOOL and not type.is_matrix and type.shape != (1,):
            name = next(name for n in range(len(program.inputs) + 1) if (name := f"X{n}") not in program.inputs)
            loading = replace(program, inputs={**program.inputs, name: values})
            yield partial(replaced, loading, site.path, Variable(type, name, Space.STRUCTURED))


def _simpler_expressions(node: Expression, program: Program) -> Iterator[Expression]:
    inner = [each for child in tree.children(node) for each in (child, *tree.children(child))]
    yield from (each for each in inner if isinstance(each, Expression) and each.type == node.type)
    match node:
        case tree.Apply(Numeric() as type, name, operands):
            for other in _USUAL_OPERATIONS:
                takes_them = tuple(each.type for each in operands) in overloads_giving(other).get(type, ())
                if takes_them and OPERATIONS[other].is_operator == OPERATIONS[name].is_operator:
                    yield replace(node, operation=other)
        case tree.Swizzle(type, tree.Swizzle(_, base, first), second):
            yield tree.Swizzle(type, base, tuple(first[cell] for cell in second))
        case tree.Call(_, name, arguments):
            function = next(each for each in program.functions if each.name == name)
            only, is_plain = function.body[0], all(each.space is Space.IN for each in function.parameters)
            if isinstance(only, tree.Jump) and only.value and is_plain:
                given = dict(zip(function.parameters, arguments, strict=True))
                yield tree.rewritten(
                    only.value, lambda each: given.get(each, each) if isinstance(each, Variable) else each
                )


def _fields(program: Program) -> Iterator[Edit]:
    nodes = [node for node in tree.walk(program) if isinstance(node, Expression)]
    used = {node.name for node in nodes if isinstance(node, tree.Member)}
    for type in dict.fromkeys(each for node in nodes for each in nested_types(node.type)):
        if isinstance(type, Structure) and len(type.fields) > 1:
            for index, field in enumerate(type.fields):
                inner = [each for each in nested_types(field.type) if isinstance(each, Structure)]
                if used.isdisjoint([field.name, *(each.name for structure in inner for each in structure.fields)]):
                    yield partial(_without_field, program, type, index)


def _without_field(program: Program, structure: Structure, index: int) -> Program:
    def shrunk(type: Type) -> Type:
        if isinstance(type, Numeric):
            return type
        if isinstance(type, Array):
            return Array(shrunk(type.element), type.length)
        fields = (each for n, each in enumerate(type.fields) if type != structure or n != index)
        return Structure(type.name, tuple(replace(each, type=shrunk(each.type)) for each in fields))

    def kept_cells(type: Type) -> list[bool]:
        if isinstance(type, Numeric):
            return [True] * len(cells(type))
        if isinstance(type, Array):
            return kept_cells(type.element) * type.length
        return [
            kept and (type != structure or n != index)
            for n, each in enumerate(type.fields)
            for kept in kept_cells(each.type)
        ]

    def edit(node: Node) -> Node:
        if isinstance(node, tree.Construct) and node.type == structure:
            node = replace(node, parts=node.parts[:index] + node.parts[index + 1 :])
        if isinstance(node, tree.Function):
            return replace(node, result=shrunk(node.result))
        return replace(node, type=shrunk(node.type)) if isinstance(node, Expression) else node

    buffers = tree.variables(program)
    inputs = {name: values[kept_cells(buffers[name].type)] for name, values in program.inputs.items()}
    edited = replace(tree.rewritten(program, edit), inputs=inputs)
    casts = (node for node in tree.walk(edited) if isinstance(node, tree.Cast))
    is_short = any(size(cast.operand.type) < size(cast.type) and not _is_scalar(cast.operand.type) for cast in casts)
    return program if is_short else edited


def _is_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and size(type) == 1
