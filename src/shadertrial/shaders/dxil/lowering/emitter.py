"""Collects the instructions of the model, and declares the types, constants and globals that they use."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any

from msgspec import Struct

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil import ir, metadata
from shadertrial.shaders.dxil.ir import I32, Type, Value
from shadertrial.shaders.dxil.opcodes import OPERATIONS
from shadertrial.shaders.dxil.signatures import Element
from shadertrial.shaders.spirv import Instruction

HANDLE = "dx.types.Handle"
_GROUP_SHARED = 3
_MAX_COMPONENTS = 1024

Lowering = Callable[["Emitter", Value], int | None]
"""Emits what an instruction does, and returns the id of its result if it has one."""
LOWERINGS: dict[str, Lowering] = {}
"""The lowerings, by the name of the LLVM instruction or of the DXIL operation."""


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def arguments(call: Value) -> dict[str, Value]:
    """The arguments of a DXIL operation, under the names that DXC's database gives them."""
    return dict(zip(_parameters(call.operands[1].integer), call.operands[2:], strict=True))


@cache
def _parameters(opcode: int) -> list[str]:
    return OPERATIONS[opcode][1].split()


class Draft(Struct, gc=False, eq=False):
    """An instruction that does not yet have its place in the module."""

    name: str
    type: int
    result: int
    operands: tuple[Any, ...]
    literals: tuple[int, ...]
    origin: Value | None

    def placed(self, index: int) -> Instruction:
        ids = operands = self.operands
        if literals := self.literals:
            if literals[-1] - literals[0] < len(literals):
                ids = operands[: literals[0]] + operands[literals[-1] + 1 :]
            else:
                ids = tuple(each for place, each in enumerate(operands) if place not in literals)
        return Instruction(index, self.name, self.name, self.type, self.result, operands, ids, literals)


class Emitter:
    def __init__(self, module: ir.Module, entry: metadata.Entry) -> None:
        self.module, self.entry = module, entry
        self.resources = metadata.declarations(module)
        self.declarations: list[Draft] = []
        self.code: list[Draft] = []
        self.annotations: list[Draft] = []
        self.ids: dict[Value, int] = {}
        """The id that stands for each value that has been lowered."""
        self.fields: dict[Value, Callable[[int], int]] = {}
        """How to get the id of each field of a call's structure, or word of a wide integer. It is seldom made whole."""
        self.used_fields: dict[Value, set[int]] = {}
        self.handles: dict[Value, metadata.Properties] = {}
        self.elements: dict[tuple[str, int], tuple[int, Element]] = {}
        """Each element of a signature with its variable, by the variable's kind and the element's number."""
        self.interface: list[int] = []
        self.callees: list[Value] = []
        self.uses_waves = self.uses_quads = False
        self.origin: Value | None = None
        """The instruction that is being lowered."""
        self.new_id = count(1).__next__
        self._section = self.code
        self._declared: dict[tuple[Any, ...], int] = {}
        self._types: dict[Type, int] = {}

    def lower(self, value: Value) -> None:
        name, outer, self.origin = value.dx_op or value.op, self.origin, value
        if name not in LOWERINGS:
            raise UnsupportedError(f"the reference device does not implement {name}")
        if (result := LOWERINGS[name](self, value)) is not None:
            self.ids[value] = result
        self.origin = outer

    def emit(
        self, name: str, type: Type | int, *operands: Value | int, literals: Sequence[Any] = (), at: int = -1
    ) -> int:
        """Add an instruction, and return its result's id. Literals follow the operands, or stand `at` a position."""
        known = self.ids.get
        places: tuple[int, ...] = ()
        words: list[Any] = [each if isinstance(each, int) else known(each) or self.id(each) for each in operands]
        if literals:
            at = len(words) if at < 0 else at
            words[at:at], places = literals, tuple(range(at, at + len(literals)))
        type_id = type if isinstance(type, int) else self._types.get(type) or self.type(type)
        result = self.new_id() if type_id else 0
        self._section.append(Draft(name, type_id, result, tuple(words), places, self.origin))
        if not self.entry.native_16_bit and isinstance(type, Type) and type.scalar.size == 16:
            self.decorate(result, "RelaxedPrecision")
        return result

    def emit_float(
        self, name: str, type: Type, *operands: Value | int, literals: Sequence[Any] = (), at: int = -1
    ) -> int:
        """Add floating-point arithmetic, with the freedoms that the instruction being lowered has.

        LLVM's instructions are precise unless marked `fast`, and calls only if marked `precise`. A call that is not
        precise may be rearranged, but DXIL.rst still tabulates its results for NaNs and infinities.
        """
        assert self.origin
        result, flags = self.emit(name, type, *operands, literals=literals, at=at), self.origin.flags
        if "fast" in flags:
            self.decorate(result, "FPFastMathMode", ("NotNaN", "NotInf", "NSZ", "AllowRecip", "Fast"))
        elif "precise" in flags or self.origin.op != "call":
            self.decorate(result, "NoContraction")
        return result

    def annotate(self, name: str, ids: Sequence[int], *literals: Any) -> None:
        places = tuple(range(len(ids), len(ids) + len(literals)))
        self.annotations.append(Draft(name, 0, 0, (*ids, *literals), places, None))

    def decorate(self, id: int, *decoration: Any) -> None:
        self.annotate("OpDecorate", [id], *decoration)

    def declare(self, name: str, type: int, ids: Sequence[int] = (), literals: Sequence[Any] = ()) -> int:
        """The id of a type or a constant, which is declared when it is first asked for."""
        key = (name, type, *ids, *literals)
        if key not in self._declared:
            result = self._declared[key] = self.new_id()
            places = tuple(range(len(ids), len(ids) + len(literals)))
            self.declarations.append(Draft(name, type, result, key[2:], places, None))
        return self._declared[key]

    def declare_variable(self, name: str, type: Type, storage: str) -> int:
        pointer, result = self.pointer(type, storage), self.new_id()
        self.declarations.append(Draft("OpVariable", pointer, result, (storage,), (0,), None))
        self.annotate("OpName", [result], name)
        return result

    def type(self, type: Type) -> int:
        """The id of a type, or 0 for `void`. Integers have no sign in LLVM, and become unsigned ones."""
        if type not in self._types:
            self._types[type] = self._declare_type(type)
        return self._types[type]

    def _declare_type(self, type: Type) -> int:
        match type.kind:
            case "void":
                return 0
            case "int":
                if type.is_bool:
                    return self.declare("OpTypeBool", 0)
                return self.declare("OpTypeInt", 0, (), (type.stored_width, 0))
            case "float":
                return self.declare("OpTypeFloat", 0, (), (type.size,))
            case "vector":
                return self.declare("OpTypeVector", 0, [self.type(type.parts[0])], [type.size])
            case "array":
                return self.declare("OpTypeArray", 0, [self.type(type.parts[0]), self.constant(type.size)])
            case "pointer":
                return self.pointer(type.parts[0], "Workgroup" if type.size == _GROUP_SHARED else "Function")
            case "struct" if type.name == HANDLE:
                return self.declare("OpTypeHandle", 0)
            case "struct" if type.packed:
                members, result = tuple(map(self.type, type.parts)), self.new_id()
                self.declarations.append(Draft("OpTypeStruct", 0, result, members, (), None))
                self.decorate(result, "CPacked")
                return result
            case "struct":
                return self.declare("OpTypeStruct", 0, [self.type(part) for part in type.parts])
        raise UnsupportedError(f"the reference device does not implement values of the type {type}")

    def pointer(self, pointee: Type, storage: str = "Function") -> int:
        key = ("OpTypePointer", storage, self.type(pointee))
        if key not in self._declared:
            result = self._declared[key] = self.new_id()
            self.declarations.append(Draft(key[0], 0, result, key[1:], (0,), None))
        return self._declared[key]

    def constant(self, bits: int, type: Type = I32) -> int:
        """A number with these bits, or a vector with that number in every component."""
        if type.kind == "vector":
            components = [self.constant(bits, type.scalar)] * min(type.size, _MAX_COMPONENTS)
            return self.declare("OpConstantComposite", self.type(type), components)
        if type.is_bool:
            return self.declare("OpConstantTrue" if bits else "OpConstantFalse", self.type(type))
        return self.declare("OpConstant", self.type(type), (), (bits % (1 << type.size),))

    def gather(self, scalar: Type, components: Sequence[Value | int]) -> int:
        """A vector of these components, or the component itself if there is only one."""
        if len(components) == 1:
            return components[0] if isinstance(components[0], int) else self.id(components[0])
        return self.emit("OpCompositeConstruct", ir.vector(scalar, len(components)), *components)

    def component(self, scalar: Type, composite: Value | int, index: int) -> int:
        return self.emit("OpCompositeExtract", scalar, composite, literals=[index])

    def id(self, value: Value) -> int:
        """The id of an operand. Constants and globals are declared here, when they are first used."""
        if value not in self.ids:
            if value in self.fields:
                name = value.dx_op or f"`{value.render()}`"
                raise UnsupportedError(f"the reference device does not pass on the whole result of {name}")
            if value.name and value.op != "global":
                raise ValueError(f"{value} is used where it may not have been computed")
            outer = self._section, self.origin
            self._section, self.origin = self.declarations, value
            self._declare_value(value)
            self._section, self.origin = outer
        return self.ids[value]

    def _declare_value(self, value: Value) -> None:
        type = value.type
        if value.op == "number" or (value.op == "null" and type.kind in ("int", "float")):
            self.ids[value] = self.constant(value.integer, type)
        elif value.op == "null":
            self.ids[value] = self.declare("OpConstantNull", self.type(type))
        elif value.op == "undef":
            self.ids[value] = self.emit("OpUndef", type)
        elif value.op == "data":
            data = b"".join(bits.to_bytes(type.parts[0].size // 8, "little") for bits in value.literals)
            self.ids[value] = self.declare("ConstantData", self.type(type), (), (data,))
        elif value.op == "aggregate":
            self.ids[value] = self.declare("OpConstantComposite", self.type(type), [*map(self.id, value.operands)])
        elif value.op == "global":
            self.ids[value] = self._global(value)
        else:
            self.lower(value)

    def _global(self, value: Value) -> int:
        """Group-shared memory starts undefined, whatever its initializer. A table of constants is kept only once."""
        initial = [each for each in value.operands if each.op != "undef"]
        if value.type.size == _GROUP_SHARED:
            storage, initial = "Workgroup", []
        else:
            storage = "Constant" if "constant" in value.flags and initial and initial[0].op == "data" else "Private"
        result = self.emit("OpVariable", self.pointer(value.type.parts[0], storage), *initial, literals=[storage], at=0)
        self.annotate("OpName", [result], ir.demangled(value.name))
        return result
