"""Shrinks a program as a tree. Each candidate computes its own expected values, and is dropped if it is undefined."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.generator import samples, tree
from shadertrial.generator.kernel import Kernel, UndefinedProgramError, make_kernel
from shadertrial.generator.machine import Machine
from shadertrial.generator.operations import OPERATIONS, overloads_giving
from shadertrial.generator.retyping import only_part_used, plain_scalar, simpler_types
from shadertrial.generator.sites import Site, is_well_formed, replaced, sites, written_by
from shadertrial.generator.statements import without_unused
from shadertrial.generator.tree import Expression, Node, Program, Space, Variable
from shadertrial.generator.types import NUMBERS, Array, Numeric, Structure, Type, Values, nested_types, size

Edit = Callable[[], Program]

_USUAL_OPERATIONS = ("+", "-x", "==", "min", "abs", "mad", "WaveReadLaneFirst")
"""A bug that any operation would show is written with one of these, so that it looks the same each time."""
_PLAINER_SPACES = {
    Space.CONST: (Space.LOCAL,),
    Space.STATIC: (Space.LOCAL,),
    Space.STATIC_CONST: (Space.LOCAL, Space.STATIC),
    Space.GROUPSHARED: (Space.LOCAL,),
    Space.TYPED: (Space.STRUCTURED,),
    Space.BYTES: (Space.STRUCTURED,),
    Space.CBUFFER: (Space.STRUCTURED,),
    Space.CONSTANT_BUFFER: (Space.STRUCTURED, Space.CBUFFER),
    Space.RW_STRUCTURED: (Space.STRUCTURED,),
    Space.RW_TYPED: (Space.STRUCTURED, Space.RW_STRUCTURED),
    Space.RW_BYTES: (Space.STRUCTURED, Space.BYTES, Space.RW_STRUCTURED),
}


def reduce_program(program: Program, still_fails: Callable[[Kernel], bool]) -> Program:
    """A smaller program that still fails, where no single edit gives a smaller one again."""
    return reduce_in_stages(program, still_fails)[1]


def reduce_in_stages(program: Program, still_fails: Callable[[Kernel], bool]) -> tuple[Program, Program]:
    """The smallest program with the types and variables as they were, and the smallest of all."""
    tried: dict[object, bool] = {}

    def fails(candidate: Program) -> bool:
        try:
            kernel = make_kernel(candidate)
        except UndefinedProgramError:
            return False
        if (key := (kernel.source, kernel.flags, kernel.pipeline.buffers)) not in tried:
            tried[key] = still_fails(kernel)
        return tried[key]

    passes = (_halves, _dead_code, _chunks, _removals, _lanes, _statements, _expressions)
    small = _smallest(program, passes, fails)
    return small, _smallest(small, (simpler_variables, simpler_types, *passes), fails)


def _smallest(
    program: Program, passes: Sequence[Callable[[Program], Iterator[Edit]]], fails: Callable[[Program], bool]
) -> Program:
    weight = _weight(program)
    while True:
        before = program
        for edits_of in passes:
            edits, position = list(edits_of(program)), 0
            while position < len(edits):
                candidate = without_unused(edits[position]())
                if _weight(candidate) < weight and is_well_formed(candidate) and fails(candidate):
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
            total += _distance(node.space) + node.row_major
        elif isinstance(node, tree.Apply):
            total += node.operation not in _USUAL_OPERATIONS
        elif isinstance(node, tree.Assign):
            total += bool(node.operation)
        elif isinstance(node, tree.Cast) and not isinstance(node.type, Numeric):
            total += 12 * size(node.type)  # More than the initializer list that could take its place.
        elif isinstance(node, tree.Loop):
            total += 1 + (node.kind != "for")
        elif isinstance(node, tree.Split):
            total += 16
        if isinstance(node, Expression):
            types.add(node.type)
        else:
            total += bool(getattr(node, "attribute", "")) + bool(getattr(node, "style", ""))
    nested = {each for type in types for each in nested_types(type)}
    fields = [field for each in nested if isinstance(each, Structure) for field in each.fields]
    total += sum(1 + bool(field.bits) + field.row_major + (not field.name) for field in fields)
    numerics = [each for each in nested if isinstance(each, Numeric)]
    total += sum(6 * len(shape) for shape in {each.shape for each in numerics})
    total += len({each.scalar for each in numerics if plain_scalar(each.scalar) != each.scalar})
    return total + program.row_major, program.lanes


@cache
def _distance(space: Space) -> int:
    """How many steps it is from the plainest place for a variable, counted from one."""
    return 1 + max(map(_distance, _PLAINER_SPACES.get(space, ())), default=0)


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
    needed, kept = set(tree.variables(*program.functions)), list[tree.Statement]()
    for statement in reversed(program.body):
        nodes = tree.walk(statement)
        written = (each for node in nodes for each in written_by(node))
        acts = any(isinstance(node, (tree.Output, tree.Barrier, tree.Call)) for node in nodes)
        if acts or any(each.name in needed or each.space in tree.WRITTEN_BUFFERS for each in written):
            kept.append(statement)
            needed |= {node.name for node in nodes if isinstance(node, Variable)}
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
        if isinstance(site.node, tree.Statement):
            yield from _outputs_on_the_way(program, site)
        elif site.is_place and isinstance(site.ancestors[-1], tree.Call):
            yield from _stores_for_call(program, site)
        elif isinstance(site.node, tree.Function):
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
        case tree.Split(_, operand, targets) if operand.type == targets[0].type:
            yield tuple(tree.Evaluate(tree.Assign(each.type, each, operand)) for each in targets)
        case tree.Function():
            yield replace(node, style="")
        case tree.Evaluate(tree.Assign() as assignment) if assignment.operation:
            yield tree.Evaluate(replace(assignment, operation=""))
    if isinstance(node, tree.If | tree.Loop | tree.Switch):
        yield replace(node, attribute="")


def _outputs_on_the_way(program: Program, site: Site) -> Iterator[Edit]:
    """A value inside a statement may be wrong already. Output it in place of the statement, or of all that follows."""
    (part, position), *_ = site.path
    inside = tree.walk(*(each for each in tree.children(site.node) if isinstance(each, Expression)))
    for each in inside:
        if isinstance(each, Expression) and isinstance(each.type, Numeric) and tree.children(each):
            for cell in sorted({0, size(each.type) - 1}):
                output = tree.Output(
                    tree.Swizzle(Numeric(each.type.scalar), each, (cell,)) if each.type.shape else each
                )
                if part != "body":
                    yield partial(replace, program, body=(output,))
                elif len(site.path) == 1:
                    yield partial(replace, program, body=(*program.body[:position], output))
                else:
                    yield partial(replaced, program, site.path, output)


def _stores_for_call(program: Program, site: Site) -> Iterator[Edit]:
    """Store to an `out` argument directly, in place of the statement that passes it."""
    statement = max(depth for depth, each in enumerate(site.ancestors) if isinstance(each, tree.Statement))
    assert isinstance(site.node, Expression)
    if isinstance(type := site.node.type, Numeric):
        store = tree.Evaluate(tree.Assign(type, site.node, samples.filled(type, 5)))
        yield partial(replaced, program, site.path[:statement], store)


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
        values = recorded.get(id(node))
        if not isinstance(type := node.type, Numeric):
            if values is not None and isinstance(site.ancestors[-1], tree.Declare | tree.Construct):
                yield partial(replaced, program, site.path, samples.initializer_in_lane(type, values, 0))
            continue
        constant = samples.filled(type, 1) if values is None else samples.constant_in_lane(type, values, 0)
        yield partial(replaced, program, site.path, constant)
        is_in_main = site.path[0][0] == "body" or (site.path[0][0] == "functions" and program.lanes == 1)
        if values is not None and is_in_main and type.scalar in NUMBERS and not type.is_matrix and type.shape != (1,):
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


def simpler_variables(program: Program) -> Iterator[Edit]:
    """Move each variable to a plainer place, take the orders off matrices, and keep only the part that is used."""
    everywhere = sites(program)
    if program.row_major:
        yield partial(replace, program, row_major=False)
    for variable in tree.variables(program).values():
        uses = [site for site in everywhere if site.node == variable]
        for space in _PLAINER_SPACES.get(variable.space, ()):
            if _can_move(variable, space, uses):
                row_major = variable.row_major and space not in tree.BYTE_BUFFERS
                yield partial(_redeclared, program, replace(variable, space=space, row_major=row_major))
        if variable.row_major:
            yield partial(_redeclared, program, replace(variable, row_major=False))
        yield from only_part_used(program, variable, uses)


def _can_move(variable: Variable, space: Space, uses: list[Site]) -> bool:
    if space is Space.LOCAL:
        is_shared = any(isinstance(site.ancestors[-1], tree.Neighbour | tree.Atomic) for site in uses)
        is_global = variable.space is not Space.CONST and any(site.path[0][0] == "functions" for site in uses)
        return not is_shared and not is_global
    if space in tree.BUFFERS - tree.WRITTEN_BUFFERS:
        return not isinstance(variable.type, Array) and not any(site.is_place for site in uses)
    return True


def _redeclared(program: Program, new: Variable) -> Program:
    edited = tree.rewritten(program, lambda node: new if isinstance(node, Variable) and node.name == new.name else node)
    moved = tuple(each for each in edited.statics if each.variable.space is Space.LOCAL)
    statics = tuple(each for each in edited.statics if each.variable.space is not Space.LOCAL)
    return replace(edited, statics=statics, body=(*moved, *edited.body))
