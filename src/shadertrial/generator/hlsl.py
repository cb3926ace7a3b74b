"""Prints a tree as HLSL 2021."""

from collections.abc import Iterator, Mapping, Sequence

from shadertrial.generator import tree
from shadertrial.generator.layout import layout_of
from shadertrial.generator.operations import OPERATIONS, SPLITS
from shadertrial.generator.tree import Expression, Space, Variable
from shadertrial.generator.types import (
    BOOL,
    DOUBLE,
    ENUMERATIONS,
    FLOAT,
    INT,
    INT64,
    UINT,
    UINT64,
    Array,
    Numeric,
    Scalar,
    Structure,
    Type,
    holds_matrices,
    innermost,
    members,
    nested_types,
)

_SUFFIXES = {"uint": "u", "int64_t": "ll", "uint64_t": "ull", "half": "h", "float": "f", "double": "l"}
_SEMANTICS = {tree.THREAD: "SV_DispatchThreadID", tree.LANE: "SV_GroupIndex", tree.GROUP: "SV_GroupID"}
_RANKS = {scalar: rank for rank, scalar in enumerate((BOOL, INT, UINT, INT64, UINT64, FLOAT, DOUBLE))}
"""The usual arithmetic conversions go from a lower rank to a higher one."""
_INDENT = "  "


class OutputSlot:
    """An element of each lane's share of an output buffer."""

    def __init__(self, buffer: Variable, index: int) -> None:
        self.buffer, self.index = buffer, index


def print_program(program: tree.Program, buffers: Sequence[Variable], slots: Mapping[int, OutputSlot]) -> str:
    """`buffers` are in the order of their registers, and `slots` are by the `id` of their `Output`."""
    return "".join(f"{line}\n" for line in _Printer(program, slots).lines(buffers))


class _Printer:
    def __init__(self, program: tree.Program, slots: Mapping[int, OutputSlot]) -> None:
        self.program, self.slots = program, slots
        self.functions = {function.name: function for function in program.functions}
        self.built_ins: set[Variable] = set()
        self.types: dict[Type, None] = {}
        self.typedefs: dict[Type, str] = {}
        self.shared: dict[Variable, None] = {}
        self.enumerators: dict[Type, dict[str, float]] = {}

    def lines(self, buffers: Sequence[Variable]) -> Iterator[str]:
        program = self.program
        resources = [self.resource(buffer, register) for register, buffer in enumerate(buffers)]
        statics = [line for each in program.statics for line in self.statement(each)]
        functions = [line for each in program.functions for line in self.function(each)]
        body = self.block(program.body)
        shared = [f"groupshared {self.declarator(each, f'[{program.threads}]')};" for each in self.shared]
        # A method is declared inside its structure, so the types of its signature have to come before that.
        methods = [each for each in program.functions if each.is_method]
        early = [type for each in methods for type in (each.result, *(other.type for other in each.parameters[1:]))]
        for type in dict.fromkeys(each for used in [*early, *self.types] for each in nested_types(used)):
            if isinstance(type, Structure):
                yield self.structure(type)
            elif isinstance(type, Numeric) and type.scalar in ENUMERATIONS:
                values = ", ".join(f"{name} = {value}" for name, value in self.enumerators.get(type, {}).items())
                yield f"enum {type} : {ENUMERATIONS[type.scalar].name} {{ {values} }};"
            elif type in self.typedefs:
                yield f"typedef {self.declarator(Variable(type, self.typedefs[type]))};"
        yield from (*resources, *shared, *statics, *functions)
        parameters = (
            f"uint {each.name} : {semantic}" for each, semantic in _SEMANTICS.items() if each in self.built_ins
        )
        yield f"[numthreads({program.threads}, 1, 1)]"
        yield from (f"void main({', '.join(parameters)}) {{", *body, "}")

    def type_name(self, type: Type) -> str:
        self.types[type] = None
        if isinstance(type, Array):
            return self.typedefs.setdefault(type, f"Array{len(self.typedefs)}")
        return str(type)

    def declarator(self, variable: Variable, dimensions: str = "") -> str:
        type = variable.type
        while isinstance(type, Array):
            dimensions += f"[{type.length}]"
            type = type.element
        return f"{self.order(variable)}{self.type_name(type)} {variable.name}{dimensions}"

    def order(self, variable: Variable) -> str:
        if variable.row_major == self.program.row_major or not holds_matrices(variable.type):
            return ""
        return "row_major " if variable.row_major else "column_major "

    def structure(self, type: Structure) -> str:
        fields = [
            self.declarator(Variable(field.type, field.name, row_major=field.row_major))
            + (f" : {field.bits};" if field.bits else ";")
            for field in type.fields
            if field.name
        ]
        methods = [each for each in self.program.functions if each.is_method and each.parameters[0].type == type]
        fields += [f"{self.signature(method, method.name)};" for method in methods]
        return f"struct {type.name}{f' : {type.base}' if type.base else ''} {{ {' '.join(fields)} }};"

    def resource(self, buffer: Variable, register: int) -> str:
        space = Space.RW_STRUCTURED if buffer.space is Space.TOTAL else buffer.space
        if space is Space.CBUFFER:
            return f"cbuffer {buffer.name}Buffer : register(b{register}) {{ {self.declarator(buffer)}; }};"
        letter = "b" if space is Space.CONSTANT_BUFFER else "u" if space in tree.WRITTEN_BUFFERS else "t"
        argument = "" if space in tree.BYTE_BUFFERS else f"<{self.order(buffer)}{self.element_name(buffer)}>"
        return f"{space}{argument} {buffer.name} : register({letter}{register});"

    def element_name(self, buffer: Variable) -> str:
        is_output = isinstance(buffer.type, Array)
        return self.type_name(innermost(buffer.type) if is_output else buffer.type)

    def signature(self, function: tree.Function, name: str) -> str:
        parameters = [each for each in function.parameters if each.space is not Space.THIS]
        texts = [self.declarator(each) for each in parameters]
        if function.style == "template":
            texts[0] = f"T {parameters[0].name}"
        texts = [
            text if each.space is Space.IN else f"{each.space} {text}"
            for each, text in zip(parameters, texts, strict=True)
        ]
        return f"{self.type_name(function.result)} {name}({', '.join(texts)})"

    def function(self, function: tree.Function) -> Iterator[str]:
        name = (
            f"{self.type_name(function.parameters[0].type)}::{function.name}" if function.is_method else function.name
        )
        if function.style == "overloaded":
            first = function.parameters[0]
            assert isinstance(first.type, Numeric)
            other = Numeric(INT if first.type.scalar.is_float else FLOAT, first.type.shape)
            twin = tree.Function(name, Numeric(INT), (Variable(other, "x", first.space), *function.parameters[1:]), ())
            yield f"{self.signature(twin, name)} {{ return 77; }}"
        prefix = {"template": "template <typename T> ", "noinline": "[noinline] "}.get(function.style, "")
        yield from (f"{prefix}{self.signature(function, name)} {{", *self.block(function.body), "}")

    def block(self, block: tree.Block) -> list[str]:
        return [_INDENT + line for statement in block for line in self.statement(statement)]

    def headed(self, head: str, body: tree.Block, tail: str = "") -> list[str]:
        """A statement with a body, on one line if that is a single simple statement."""
        lines = self.block(body)
        if len(lines) == 1 and not tail and isinstance(body[0], tree.Jump | tree.Evaluate | tree.Output):
            return [f"{head} {lines[0].lstrip()}"]
        return [f"{head} {{", *lines, f"}}{tail}"]

    def statement(self, node: tree.Statement) -> list[str]:
        match node:
            case tree.Declare(variable, value):
                if variable.space is Space.GROUPSHARED:
                    return []
                qualifier = "" if variable.space is Space.LOCAL else f"{variable.space} "
                return [f"{qualifier}{self.declarator(variable)}{f' = {self.converted(value)}' if value else ''};"]
            case tree.Evaluate(expression):
                return [f"{self.text(expression)};"]
            case tree.Output(value):
                slot = self.slots[id(node)]
                assert isinstance(slot.buffer.type, Array)
                return [
                    f"{slot.buffer.name}[{self.address(slot.buffer.type.length, slot.index)}] = {self.text(value)};"
                ]
            case tree.If(condition, then, otherwise, attribute):
                head = f"{_attribute(attribute)}if ({self.converted(condition)})"
                if otherwise:
                    return [f"{head} {{", *self.block(then), "} else {", *self.block(otherwise), "}"]
                return self.headed(head, then)
            case tree.Loop():
                return self.loop(node)
            case tree.Switch(selector, cases, attribute):
                lines = [f"{_attribute(attribute)}switch ({self.text(selector)}) {{"]
                for case in cases:
                    lines += self.headed("default:" if case.label is None else f"case {case.label}:", case.body)
                return [*lines, "}"]
            case tree.Jump(keyword, value):
                return [f"{keyword} {self.converted(value)};" if value else f"{keyword};"]
            case tree.Atomic(operation, target, operands, original):
                arguments = [self.text(each) for each in (*operands, *([original] if original else []))]
                if isinstance(target, Variable) and target.space is Space.RW_BYTES:
                    method = f"Interlocked{operation}{'64' if target.type == Numeric(UINT64) else ''}"
                    return [f"{target.name}.{method}({', '.join([self.byte_address(target), *arguments])});"]
                return [f"Interlocked{operation}({', '.join([self.text(target), *arguments])});"]
            case tree.Split(operation, operand, targets):
                first, second = map(self.place, targets)
                if SPLITS[operation].returns_first:
                    return [f"{first} = {operation}({self.text(operand)}, {second});"]
                return [f"{operation}({self.text(operand)}, {first}, {second});"]
        return ["GroupMemoryBarrierWithGroupSync();"]

    def loop(self, node: tree.Loop) -> list[str]:
        counter, bound, attribute = node.counter.name, self.operand(node.bound, bare=True), _attribute(node.attribute)
        start = f"{self.declarator(node.counter)} = 0;"
        if node.kind == "for":
            return self.headed(f"{attribute}for ({start} {counter} < {bound}; {counter}++)", node.body)
        if node.kind == "while":
            return [start, *self.headed(f"{attribute}while ({counter}++ < {bound})", node.body)]
        if node.kind == "do":
            return [start, *self.headed(f"{attribute}do", node.body, f" while (++{counter} < {bound});")]
        exit = f"{_INDENT}if ({counter}++ >= {bound}) break;"
        return [start, f"{attribute}while (true) {{", exit, *self.block(node.body), "}"]

    def address(self, stride: int = 1, offset: int = 0) -> str:
        """The position of this lane's element in a buffer."""
        if self.program.lanes == 1:
            return str(offset)
        self.built_ins.add(tree.THREAD)
        return tree.THREAD.name + (f" * {stride}" if stride > 1 else "") + (f" + {offset}" if offset else "")

    def byte_address(self, buffer: Variable) -> str:
        return self.address(layout_of(buffer.type).size)

    def variable(self, node: Variable) -> str:
        if node.space is Space.BUILT_IN:
            self.built_ins.add(node)
        elif node.space is Space.GROUPSHARED:
            self.shared[node] = None
            return f"{node.name}[{self.variable(tree.LANE)}]"
        elif node.space in tree.BYTE_BUFFERS:
            return f"{node.name}.Load<{self.type_name(node.type)}>({self.byte_address(node)})"
        elif node.space is Space.TOTAL:
            return f"{node.name}[0]"
        elif node.space in tree.BUFFERS - tree.UNIFORM_BUFFERS:
            return f"{node.name}[{self.address()}]"
        return "this" if node.space is Space.THIS else node.name

    def converted(self, node: Expression) -> str:
        """An expression where HLSL converts it to its type anyway, so that it need not be spelt out."""
        if isinstance(node, tree.Cast) and node.implicit and _converts_by_itself(node.operand.type, node.type):
            return self.text(node.operand)
        return (
            _number(node.cells[0], INT) if _is_plain_int(node) and isinstance(node, tree.Constant) else self.text(node)
        )

    def item(self, node: Expression) -> str:
        """A part of a constructor or an initializer list, where HLSL converts each cell by itself."""
        if isinstance(node, tree.Cast) and node.implicit and _have_one_shape(node.operand.type, node.type):
            return self.text(node.operand)
        return self.text(node)

    def operand(self, node: Expression, *, bare: bool = False, postfix: bool = False) -> str:
        """An expression in parentheses if an operator could take it apart. `bare` is as in `converted`."""
        text = self.converted(node) if bare and _is_plain_int(node) else self.text(node)
        is_operator = isinstance(node, tree.Apply) and OPERATIONS[node.operation].is_operator
        is_compound = (is_operator and not _is_promoted(node)) or isinstance(node, tree.Assign | tree.Increment)
        is_prefixed = text[0] == "-" or (
            postfix and (text[0] == "(" or (isinstance(node, tree.Constant) and text[-1] != ")"))
        )
        return f"({text})" if is_compound or is_prefixed else text

    def place(self, node: Expression) -> str:
        """An expression that is written to, so that a bit-field has no cast."""
        return (
            f"{self.operand(node.base, postfix=True)}.{node.name}" if isinstance(node, tree.Member) else self.text(node)
        )

    def text(self, node: Expression) -> str:
        """An expression that has exactly the node's type."""
        match node:
            case Variable():
                return self.variable(node)
            case tree.Constant(Numeric(scalar), (number,)) if scalar in ENUMERATIONS:
                name = f"{self.type_name(node.type)}{number}".replace("-", "Minus")
                self.enumerators.setdefault(node.type, {})[name] = number
                return name
            case tree.Constant(Numeric(scalar, shape), cells):
                numbers = ", ".join(_number(cell, scalar) for cell in cells)
                return (
                    numbers if not shape and (scalar == BOOL or scalar.name in _SUFFIXES) else f"{node.type}({numbers})"
                )
            case tree.Apply():
                return f"{node.type}({self.application(node)})" if _is_promoted(node) else self.application(node)
            case tree.Member(type, base, name):
                assert isinstance(base.type, Structure)
                # A narrow bit-field would be promoted to `int`.
                return f"{type}({self.place(node)})" if members(base.type)[name][1].bits else self.place(node)
            case tree.Index(_, base, index):
                return f"{self.operand(base, postfix=True)}[{self.converted(index)}]"
            case tree.Swizzle(_, base, cells):
                return f"{self.operand(base, postfix=True)}.{_swizzle(base.type, cells)}"
            case tree.Cast(type, operand):
                return f"({self.type_name(type)}){self.operand(operand)}"
            case tree.Construct(Numeric(), parts):
                return f"{node.type}({', '.join(map(self.item, parts))})"
            case tree.Construct(_, parts):
                items = (self.converted(each) if _is_plain_int(each) else self.item(each) for each in parts)
                return "{" + ", ".join(items) + "}"
            case tree.Neighbour(_, variable, distance):
                self.shared[variable] = None
                return f"{variable.name}[({self.variable(tree.LANE)} + {distance}) % {self.program.threads}]"
            case tree.Call(_, name, arguments):
                texts = [self.text(each) for each in arguments]
                if self.functions[name].is_method:
                    return f"{texts[0]}.{name}({', '.join(texts[1:])})"
                return f"{name}({', '.join(texts)})"
            case tree.Assign(type, Variable(space=Space.RW_BYTES) as target, value):
                return f"{target.name}.Store<{self.type_name(type)}>({self.byte_address(target)}, {self.text(value)})"
            case tree.Assign(_, target, value, operation):
                return f"{self.place(target)} {operation}= {self.text(value) if operation else self.converted(value)}"
            case tree.Increment(_, target, operation, postfix):
                return self.place(target) + operation * 2 if postfix else operation * 2 + self.place(target)
        raise AssertionError(node)

    def application(self, node: tree.Apply) -> str:
        name, operands = node.operation, node.operands
        if not OPERATIONS[name].is_operator:
            return f"{name}({', '.join(map(self.text, operands))})"
        if name == "?:":
            return "{} ? {} : {}".format(*map(self.operand, operands))
        if len(operands) == 1:
            return name[0] + self.operand(operands[0])
        left, right = operands
        if name not in ("<<", ">>", "&&", "||") and _is_usual_conversion(right):
            assert isinstance(right, tree.Cast)
            right = right.operand
        return f"{self.operand(left)} {name.removesuffix('f')} {self.operand(right, bare=right.type == left.type)}"


def _attribute(name: str) -> str:
    return f"[{name}] " if name else ""


def _is_plain_int(node: Expression) -> bool:
    """Whether it is an `int` constant. Without a cast, DXC gives one of those a type that depends on its context."""
    return isinstance(node, tree.Constant) and node.type == Numeric(INT) and node.cells[0] > -(1 << 31)


def _is_promoted(node: Expression) -> bool:
    """Whether it is an operator on 16-bit integers, whose result Clang widens."""
    if not isinstance(node, tree.Apply) or not OPERATIONS[node.operation].is_operator:
        return False
    return isinstance(node.type, Numeric) and node.type.scalar.is_integer and node.type.scalar.bits == 16


def _converts_by_itself(source: Type, target: Type) -> bool:
    if not isinstance(source, Numeric) or not isinstance(target, Numeric):
        return False
    return not source.shape or not target.shape or len(source.shape) == len(target.shape)


def _have_one_shape(one: Type, other: Type) -> bool:
    return isinstance(one, Numeric) and isinstance(other, Numeric) and one.shape == other.shape


def _is_usual_conversion(node: Expression) -> bool:
    if not isinstance(node, tree.Cast) or not node.implicit:
        return False
    source, target = node.operand.type, node.type
    if not isinstance(source, Numeric) or not isinstance(target, Numeric) or source.shape not in ((), target.shape):
        return False
    if (source.scalar, target.scalar) == (UINT, INT64):
        return False  # DXC makes both operands `uint64_t`, and Clang both `int64_t`.
    return source.scalar == target.scalar or _RANKS.get(source.scalar, len(_RANKS)) < _RANKS.get(target.scalar, 0)


def _number(value: int | float, scalar: Scalar) -> str:
    if scalar == BOOL:
        return "true" if value else "false"
    if value == -(1 << 63) and scalar == INT64:
        return f"({value + 1}ll - 1ll)"
    return f"{value!r}{_SUFFIXES.get(scalar.name, '')}"


def _swizzle(type: Type, cells: Sequence[int]) -> str:
    assert isinstance(type, Numeric)
    if type.is_matrix:
        return "".join("_m{}{}".format(*divmod(cell, type.shape[1])) for cell in cells)
    return "".join("xyzw"[cell] for cell in cells)
