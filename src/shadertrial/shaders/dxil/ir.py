"""LLVM's IR, as much of it as DXIL uses, and how it is written in a message."""

import struct
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from shadertrial.shaders.dxil.opcodes import OPERATIONS
from shadertrial.shaders.spirv import SourceLine

_FLOATS = {16: ("half", "<e"), 32: ("float", "<f"), 64: ("double", "<d")}


class Type(Struct, frozen=True, eq=False):
    kind: str
    """`void`, `int`, `float`, `pointer`, `array`, `vector`, `struct`, `function`, `metadata` or `other`."""
    parts: tuple["Type", ...] = ()
    """The pointee, the element, the members, or the result and then the parameters."""
    size: int = 0
    """The bits of a number, the elements of an array or a vector, or the address space of a pointer."""
    name: str = ""
    packed: bool = False
    """Whether a structure has no padding between its members."""

    @property
    def scalar(self) -> "Type":
        return self.parts[0] if self.kind == "vector" else self

    @property
    def is_bool(self) -> bool:
        """Whether this is `i1` or a vector of them."""
        return (scalar := self.scalar).size == 1 and scalar.kind == "int"

    @property
    def has_odd_width(self) -> bool:
        """Whether this is an integer such as `i2` or `i33`, which only an optimiser makes, or a vector of them."""
        return (scalar := self.scalar).size not in INTEGERS and scalar.kind == "int"

    @property
    def stored_width(self) -> int:
        """The bits that hold each of its numbers. Those above an odd width are always zero."""
        return min((width for width in (8, 16, 32, 64) if width >= self.scalar.size), default=self.scalar.size)

    def with_scalar(self, scalar: "Type") -> "Type":
        """The type of the same shape whose components are `scalar`."""
        return vector(scalar, self.size) if self.kind == "vector" else scalar

    def __str__(self) -> str:
        match self.kind:
            case "int":
                return f"i{self.size}"
            case "float":
                return _FLOATS[self.size][0]
            case "pointer":
                return f"{self.parts[0]} addrspace({self.size})*" if self.size else f"{self.parts[0]}*"
            case "array":
                return f"[{self.size} x {self.parts[0]}]"
            case "vector":
                return f"<{self.size} x {self.parts[0]}>"
        return f"%{self.name}" if self.name else self.kind


VOID = Type("void")
INTEGERS = {width: Type("int", size=width) for width in (1, 8, 16, 32, 64)}
FLOATS = {width: Type("float", size=width) for width in _FLOATS}
BOOL, I32 = INTEGERS[1], INTEGERS[32]


def vector(element: Type, count: int) -> Type:
    return Type("vector", (element,), count)


class Value(Struct, eq=False):
    """An instruction, a constant, a global or a parameter. One that is used before it is defined is filled in later."""

    op: str
    """An instruction's name, or `number`, `data`, `aggregate`, `null`, `undef`, `global`, `function`, `argument`."""
    type: Type = VOID
    operands: tuple["Value", ...] = ()
    literals: tuple[Any, ...] = ()
    """What is not a value: the bits of a constant, a predicate, indices, or the numbers of blocks."""
    name: str = ""
    """A global's name, or the number that a disassembly gives any other value."""
    flags: tuple[str, ...] = ()
    """`fast`, `nsw`, `precise` on a call, and `constant` on a global."""
    line: SourceLine | None = None

    @property
    def integer(self) -> int:
        """The bits of a constant."""
        if self.op not in ("number", "null"):
            raise ValueError(f"{self} is not a constant")
        return int(self.literals[0]) if self.literals else 0

    @property
    def integers(self) -> list[int]:
        """The bits of each member of a constant structure or vector."""
        if self.op == "null":
            return [0] * (self.type.size or len(self.type.parts))
        return list(self.literals) if self.op == "data" else [each.integer for each in self.operands]

    @property
    def dx_op(self) -> str:
        """The name of the DXIL operation that this instruction calls, or nothing if it calls none."""
        if self.op != "call" or not self.operands[0].name.startswith("dx.op."):
            return ""
        opcode = self.operands[1].integer
        return OPERATIONS[opcode][0] if opcode in OPERATIONS else f"dx.op {opcode}"

    def __str__(self) -> str:
        """The value as an operand."""
        if self.op in ("global", "function"):
            return f"@{demangled(self.name)}"
        if self.op in ("number", "null") and self.type.kind in ("int", "float"):
            return _number(self.type, self.integer)
        return f"%{self.name}" if self.name else self.op

    def render(self) -> str:
        """The instruction in one line, such as `%5 = fmul fast float %3, 2` or `%6 = dx.op Sin float %5`."""
        operands, words = self.operands, [self.op, *self.flags]
        if self.dx_op:
            operands, words = operands[2:], ["dx.op", self.dx_op, *self.flags]
        elif self.op in ("icmp", "fcmp", "atomicrmw"):
            words.append(self.literals[0])
        shown = [*map(str, operands), *map(str, self.literals if self.op.endswith("value") else ())]
        if self.type.kind != "void":
            type = operands[0].type if self.op.endswith("cmp") else self.type
            words = [f"{self} =", *words, str(type)] if self.name else [*words, str(type)]
        return f"{' '.join(words)} {', '.join(shown)}".strip()


class Function(Struct, eq=False):
    value: Value
    attributes: Mapping[str, str]
    parameters: list[Value] = []
    blocks: list[list[Value]] = []
    """The instructions of each block. A function that is only declared has none."""


class Module(Struct, frozen=True):
    functions: Mapping[Value, Function]
    metadata: Mapping[str, list[Any]]
    """The operands of each named node. An operand is a list (a node), a `str`, an `int`, a `Value` or None."""


def demangled(name: str) -> str:
    """The HLSL name within one that Microsoft's scheme has mangled."""
    return name[2:].partition("@")[0] if name.startswith("\x01?") else name


def as_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if width > 1 and bits >> width - 1 else bits


def _number(type: Type, bits: int) -> str:
    if type.kind == "float":
        return f"{struct.unpack(_FLOATS[type.size][1], bits.to_bytes(type.size // 8, 'little'))[0]:.9g}"
    return str(bool(bits)).lower() if type.size == 1 else str(as_signed(bits, type.size))
