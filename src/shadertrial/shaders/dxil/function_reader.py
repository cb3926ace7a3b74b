"""From the records of a function's body to its instructions."""

from collections.abc import Callable
from itertools import count

from msgspec import Struct

from shadertrial.shaders.dxil.bitstream import Block
from shadertrial.shaders.dxil.ir import BOOL, VOID, Function, Type, Value, vector
from shadertrial.shaders.dxil.values import CASTS, CONSTANTS_BLOCK, Values, rotated_sign
from shadertrial.shaders.spirv import SourceLine

TERMINATORS = ("br", "switch", "ret", "unreachable")

_ATTACHMENTS_BLOCK = 16
_DECLARE_BLOCKS, _SAME_LINE, _LINE = 1, 33, 35
_INTEGER_OPERATORS = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split()  # noqa: SIM905
_FLOAT_OPERATORS = {0: "fadd", 1: "fsub", 2: "fmul", 4: "fdiv", 6: "frem"}
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()  # noqa: SIM905
_INTEGER_PREDICATES = dict(enumerate("eq ne ugt uge ult ule sgt sge slt sle".split(), 32))  # noqa: SIM905
_ATOMIC_OPERATORS = "xchg add sub and nand or xor max min umax umin".split()  # noqa: SIM905
_NO_SIGNED_WRAP, _EXPLICIT_CALL_TYPE, _EXPLICIT_ALLOCATED_TYPE = 2, 1 << 15, 1 << 6


class Annotations(Struct):
    """What the module's metadata says that instructions refer to."""

    precise: int | None = None
    """The number of the kind `dx.precise`."""
    files: dict[int, str] = {}
    """The source file of each debug scope."""


def read_body(function: Function, block: Block, values: Values, annotations: Annotations) -> None:
    with values.reading():
        function.parameters = [values.define(Value("argument", type)) for type in function.value.type.parts[1:]]
        values.read_constants(block.inner_records(CONSTANTS_BLOCK))
        instructions = _read_instructions(block, values, annotations)
        for record in values.each(block.inner_records(_ATTACHMENTS_BLOCK)):
            operands = record.operands
            if len(operands) % 2 and annotations.precise in operands[1::2]:
                instructions[operands[0]].flags += ("precise",)
        function.blocks = _split_and_number(function.parameters, instructions)


def _read_instructions(block: Block, values: Values, annotations: Annotations) -> list[Value]:
    instructions: list[Value] = []
    line = None
    for record in values.each(block.records):
        code, operands = record.code, record.operands
        if code in _READERS:
            instruction = _READERS[code](_Fields(values, operands))
            instructions.append(instruction if instruction.type.kind == "void" else values.define(instruction))
        elif code in (_LINE, _SAME_LINE):
            if code == _LINE:
                line = SourceLine(annotations.files.get(operands[2], ""), operands[0]) if operands[0] else None
            instructions[-1].line = line
        elif code != _DECLARE_BLOCKS:
            raise ValueError("DXIL has no such instruction")
    return instructions


def _split_and_number(parameters: list[Value], instructions: list[Value]) -> list[list[Value]]:
    """Split a body into blocks, and number its values as a disassembly does, where each block takes a number too."""
    numbers, blocks = count(), list[list[Value]]([[]])
    for parameter in parameters:
        parameter.name = str(next(numbers))
    next(numbers)
    for instruction in instructions:
        blocks[-1].append(instruction)
        if instruction.type.kind != "void":
            instruction.name = str(next(numbers))
        elif instruction.op in TERMINATORS:
            blocks.append([])
            next(numbers)
    if blocks.pop() or not blocks:
        raise ValueError("the function's last block has no end")
    if any(target >= len(blocks) for block in blocks for target in successors(block)):
        raise ValueError("a branch goes to a block that the function lacks")
    return blocks


def successors(block: list[Value]) -> tuple[int, ...]:
    """The numbers of the blocks that this one branches to. A switch's default comes first."""
    return block[-1].literals


class _Fields:
    """The operands of one record, read from the front."""

    __slots__ = ("left", "number", "values")

    def __init__(self, values: Values, operands: list[int]) -> None:
        self.values, self.left = values, operands[::-1]
        self.number = self.left.pop

    def type(self) -> Type:
        return self.values.types[self.number()]

    def value(self) -> Value:
        """A value is given by its distance back from the next one, modulo 2^32."""
        defined, distance = self.values.defined, self.number()
        if 0 < distance <= len(defined):
            return defined[-distance]
        return self.values.at((len(defined) - distance) & 0xFFFFFFFF)

    def typed(self) -> Value:
        """A value that is followed by its type if it is not yet defined."""
        value = self.value()
        if value.op == "forward":
            value.type = self.type()
        return value

    def rest(self) -> tuple[int, ...]:
        return tuple(reversed(self.left))


def _binary(fields: _Fields) -> Value:
    a, b, code, flags = fields.typed(), fields.value(), fields.number(), sum(fields.left)
    if a.type.scalar.kind == "float":
        return Value(_FLOAT_OPERATORS[code], a.type, (a, b), flags=("fast",) if flags else ())
    op = _INTEGER_OPERATORS[code]
    promises = op in ("add", "sub", "mul", "shl") and flags & _NO_SIGNED_WRAP
    return Value(op, a.type, (a, b), flags=("nsw",) if promises else ())


def _comparison(fields: _Fields) -> Value:
    a, b, code = fields.typed(), fields.value(), fields.number()
    if code in _INTEGER_PREDICATES:
        return Value("icmp", a.type.with_scalar(BOOL), (a, b), (_INTEGER_PREDICATES[code],))
    flags = ("fast",) if any(fields.left) else ()
    return Value("fcmp", a.type.with_scalar(BOOL), (a, b), (_FLOAT_PREDICATES[code],), flags=flags)


def _cast(fields: _Fields) -> Value:
    value, type = fields.typed(), fields.type()
    return Value(CASTS[fields.number()], type, (value,))


def _select(fields: _Fields) -> Value:
    a, b, condition = fields.typed(), fields.value(), fields.typed()
    return Value("select", a.type, (condition, a, b))


def _extract_element(fields: _Fields) -> Value:
    source, index = fields.typed(), fields.typed()
    return Value("extractelement", source.type.parts[0], (source, index))


def _insert_element(fields: _Fields) -> Value:
    target, element, index = fields.typed(), fields.value(), fields.typed()
    return Value("insertelement", target.type, (target, element, index))


def _shuffle(fields: _Fields) -> Value:
    a, b, mask = fields.typed(), fields.value(), fields.value()
    return Value("shufflevector", vector(a.type.parts[0], mask.type.size), (a, b, mask))


def _extract_value(fields: _Fields) -> Value:
    source, indices = fields.typed(), fields.rest()
    type = source.type
    for index in indices:
        type = type.parts[index if type.kind == "struct" else 0]
    return Value("extractvalue", type, (source,), indices)


def _insert_value(fields: _Fields) -> Value:
    target, part = fields.typed(), fields.typed()
    return Value("insertvalue", target.type, (target, part), fields.rest())


def _phi(fields: _Fields) -> Value:
    type, pairs, values = fields.type(), fields.rest(), fields.values
    incoming = tuple(values.at(len(values.defined) - rotated_sign(distance)) for distance in pairs[::2])
    return Value("phi", type, incoming, pairs[1::2])


def _allocate(fields: _Fields) -> Value:
    type, _, length, flags = fields.type(), fields.number(), fields.values.at(fields.number()), fields.number()
    return Value("alloca", Type("pointer", (type,)) if flags & _EXPLICIT_ALLOCATED_TYPE else type, (length,))


def _address(fields: _Fields) -> Value:
    _, type, operands = fields.number(), fields.type(), [fields.typed()]
    while fields.left:
        operands.append(fields.typed())
    for index in operands[2:]:
        type = type.parts[index.integer if type.kind == "struct" else 0]
    return Value("getelementptr", Type("pointer", (type,), operands[0].type.size), tuple(operands))


def _load(fields: _Fields) -> Value:
    pointer = fields.typed()
    return Value("load", pointer.type.parts[0], (pointer,))


def _atomic(fields: _Fields) -> Value:
    pointer, value = fields.typed(), fields.value()
    return Value("atomicrmw", pointer.type.parts[0], (pointer, value), (_ATOMIC_OPERATORS[fields.number()],))


def _compare_exchange(fields: _Fields) -> Value:
    pointer, expected, new = fields.typed(), fields.typed(), fields.value()
    return Value("cmpxchg", Type("struct", (expected.type, BOOL)), (pointer, expected, new))


def _call(fields: _Fields) -> Value:
    fields.number()
    if fields.number() & _EXPLICIT_CALL_TYPE:
        fields.number()
    callee = fields.typed()
    if callee.op != "function":
        raise ValueError("the call is not to a function")
    result, *parameters = callee.type.parts
    if "metadata" in [parameter.kind for parameter in parameters]:  # Debug information only.
        return Value("call", result, (callee,))
    return Value("call", result, (callee, *[fields.value() for _ in parameters]))


def _branch(fields: _Fields) -> Value:
    if len(fields.left) == 1:
        return Value("br", VOID, (), fields.rest())
    targets = (fields.number(), fields.number())
    return Value("br", VOID, (fields.value(),), targets)


def _switch(fields: _Fields) -> Value:
    _, selector, default, cases = fields.type(), fields.value(), fields.number(), fields.rest()
    return Value("switch", VOID, (selector, *map(fields.values.at, cases[::2])), (default, *cases[1::2]))


_READERS: dict[int, Callable[[_Fields], Value]] = {
    2: _binary,
    3: _cast,
    6: _extract_element,
    7: _insert_element,
    8: _shuffle,
    10: lambda fields: Value("ret", VOID, (fields.typed(),) if fields.left else ()),
    11: _branch,
    12: _switch,
    15: lambda fields: Value("unreachable"),
    16: _phi,
    19: _allocate,
    20: _load,
    26: _extract_value,
    27: _insert_value,
    28: _comparison,
    29: _select,
    34: _call,
    38: _atomic,
    43: _address,
    44: lambda fields: Value("store", VOID, (fields.typed(), fields.typed())),
    46: _compare_exchange,
}
