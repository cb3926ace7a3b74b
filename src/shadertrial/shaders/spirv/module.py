"""A module: its instructions, and the facts that they declare."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from shadertrial.records import ModuleFormat
from shadertrial.shaders.spirv import grammar
from shadertrial.shaders.spirv.decode import decode, split_words
from shadertrial.shaders.spirv.instruction import Instruction, MalformedModuleError, SourceLine
from shadertrial.shaders.spirv.render import Renderer
from shadertrial.shaders.spirv.types import Decorations, Member, Type

MAX_TYPE_DEPTH = 255
"""The deepest nesting of types that is read. SPIR-V 2.17, "Universal Limits", sets this for structures."""
_ELEMENT_FIRST = frozenset({"Vector", "Matrix", "Array", "RuntimeArray", "Image", "SampledImage"})
_ENDS_OF_LINES = frozenset(
    {"OpNoLine", "DebugNoLine", "OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue", "OpKill"}
    | {"OpUnreachable", "OpFunctionEnd"}
)


class EntryPoint(Struct, frozen=True, kw_only=True):
    model: str
    """The execution model, such as `GLCompute`."""
    name: str
    function: int
    interface: tuple[int, ...]
    modes: tuple[tuple[Any, ...], ...]
    """Each execution mode's name and then its parameters. One mode can appear for several widths."""


class Module:
    """A SPIR-V module, or DXIL that has been lowered to one. Only that its ids are defined has been validated."""

    format = ModuleFormat.SPIRV
    blocks_are_ordered = False
    """Whether a function's blocks stand in the order in which they run. If not, merge instructions give that."""

    def __init__(
        self, instructions: list[Instruction], definitions: dict[int, Instruction], version: tuple[int, int]
    ) -> None:
        self.instructions, self.definitions, self.version = instructions, definitions, version
        self._by_op: defaultdict[str, list[Instruction]] = defaultdict(list)
        for instruction in self.instructions:
            self._by_op[instruction.op].append(instruction)
        self._check_ids()
        self.names: Mapping[int, str] = {each.operands[0]: each.operands[1] for each in self.all("OpName")}
        self._decorations = self._read_decorations()
        self.types = self._read_types()

    def all(self, *ops: str) -> list[Instruction]:
        """The instructions with these opcodes, those of each opcode in their order."""
        return [instruction for op in ops for instruction in self._by_op.get(op, ())]

    def render(self, instruction: Instruction) -> str:
        """The instruction in one line, such as `%31 = OpIAdd u32 %index 1`."""
        return Renderer(self.definitions, self.types, self.names).render(instruction)

    def mnemonic(self, instruction: Instruction) -> str:
        """The name that the module's own format has for the instruction."""
        return instruction.name

    def decorations(self, id: int, member: int | None = None) -> Decorations:
        return self._decorations.get((id, member), {})

    def type_of(self, id: int) -> Type:
        """The type of the value with this id."""
        definition = self.definitions[id]
        if definition.type not in self.types:
            raise MalformedModuleError(f"%{id} ({definition.op}) is used as a value")
        return self.types[definition.type]

    def constant(self, id: int) -> int | None:
        """The bits of a scalar constant or of a specialization constant's default; None for anything else."""
        definition = self.definitions[id]
        if definition.op in ("OpConstant", "OpSpecConstant"):
            return int(definition.operands[0])
        return {"OpConstantNull": 0, "OpConstantFalse": 0, "OpConstantTrue": 1}.get(definition.op)

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        """The capabilities that the module declares with `OpCapability`."""
        return tuple(each.operands[0] for each in self.all("OpCapability"))

    @cached_property
    def extensions(self) -> tuple[str, ...]:
        return tuple(each.operands[0] for each in self.all("OpExtension"))

    @cached_property
    def variables(self) -> tuple[Instruction, ...]:
        """The global variables. The first operand of each is its storage class."""
        return tuple(each for each in self.all("OpVariable") if each.operands[0] != "Function")

    @cached_property
    def has_packed_types(self) -> bool:
        """Whether any structure is packed, so that its members may not be aligned."""
        return any("CPacked" in type.decorations for type in self.types.values())

    @cached_property
    def entry_points(self) -> tuple[EntryPoint, ...]:
        modes = self.all("OpExecutionMode", "OpExecutionModeId")
        return tuple(
            EntryPoint(
                model=model,
                name=name,
                function=function,
                interface=tuple(interface),
                modes=tuple(mode.operands[1:] for mode in modes if mode.operands[0] == function),
            )
            for model, function, name, *interface in (each.operands for each in self.all("OpEntryPoint"))
        )

    @cached_property
    def lines(self) -> Mapping[int, SourceLine]:
        """By instruction index, the source line that `OpLine` or `DebugLine` gives it."""
        lines: dict[int, SourceLine] = {}
        current = None
        for instruction in self.instructions:
            if instruction.op == "OpLine":
                current = SourceLine(self._string(instruction.operands[0]), instruction.operands[1])
            elif instruction.name == "DebugLine" and len(instruction.arguments) > 1:
                source, line = instruction.arguments[:2]
                file = self.definitions[source].ids[1:2]
                current = SourceLine(self._string(file[0]) if file else "", self.constant(line) or 0)
            elif current and current.line:
                lines[instruction.index] = current
            if instruction.name in _ENDS_OF_LINES:
                current = None
        return lines

    def _string(self, id: int) -> str:
        definition = self.definitions[id]
        return str(definition.operands[0]) if definition.op == "OpString" else ""

    def _check_ids(self) -> None:
        if any("#" in op for op in self._by_op):
            # An opcode that is newer than the grammar may define any id. Stand in for those, so that lookups work.
            unknown = next(each for each in self.instructions if "#" in each.op)
            for instruction in self.instructions:
                for id in (*instruction.ids, instruction.type):
                    self.definitions.setdefault(id, unknown)
        defined = self.definitions
        for instruction in self.instructions:
            for id in instruction.ids:
                if id not in defined:
                    raise MalformedModuleError(f"{instruction.op} uses %{id}, which is never defined")

    def _read_decorations(self) -> dict[tuple[int, int | None], dict[str, tuple[Any, ...]]]:
        found: defaultdict[tuple[int, int | None], dict[str, tuple[Any, ...]]] = defaultdict(dict)
        for each in self.all("OpDecorate", "OpDecorateId", "OpDecorateString"):
            found[each.operands[0], None][each.operands[1]] = each.operands[2:]
        for each in self.all("OpMemberDecorate", "OpMemberDecorateString"):
            found[each.operands[:2]][each.operands[2]] = each.operands[3:]
        for each in self.all("OpGroupDecorate"):
            for target in each.operands[1:]:
                found[target, None].update(found[each.operands[0], None])
        for each in self.all("OpGroupMemberDecorate"):
            for target in zip(each.operands[1::2], each.operands[2::2], strict=True):
                found[target].update(found[each.operands[0], None])
        return dict(found)

    def _read_types(self) -> Mapping[int, Type]:
        member_names = {each.operands[:2]: each.operands[2] for each in self.all("OpMemberName")}
        types: dict[int, Type] = {}
        depths: dict[int, int] = {}
        for each in self.instructions:
            if each.type in types:
                continue
            if each.op == "OpTypeForwardPointer":
                types[each.operands[0]] = Type(id=each.operands[0], kind="Pointer", storage=each.operands[1])
            elif each.op.startswith("OpType"):
                depths[each.result] = 1 + max((depths.get(id, 0) for id in each.ids), default=0)
                if depths[each.result] > MAX_TYPE_DEPTH:
                    raise MalformedModuleError(f"types are nested more than {MAX_TYPE_DEPTH} deep")
                types[each.result] = self._read_type(each, types, member_names)
            elif each.type:
                self._declared(each.type, each, types)
        return types

    def _declared(self, id: int, user: Instruction, types: dict[int, Type]) -> Type:
        if id not in types and id in self.definitions and "#" in self.definitions[id].op:
            types[id] = Type(id=id, kind="Unknown")
        if id not in types:
            raise MalformedModuleError(f"{user.op} uses %{id} as a type, and none is declared before it")
        return types[id]

    def _read_type(self, declaration: Instruction, types: dict[int, Type], member_names: Mapping[Any, str]) -> Type:
        id, kind, operands = declaration.result, declaration.op.removeprefix("OpType"), declaration.operands
        element = self._declared(operands[0], declaration, types) if kind in _ELEMENT_FIRST else None
        facts: dict[str, Any] = {}
        if kind in ("Int", "Float"):
            facts = {"width": operands[0], "signed": kind == "Float" or operands[1] == 1}
        elif element and kind in ("Vector", "Matrix"):
            facts = {"width": element.width, "signed": element.signed, "count": operands[1]}
        elif kind == "Array":
            facts = {"count": self.constant(operands[1]) or 0}
        elif kind == "Pointer":
            element, facts = self._declared(operands[1], declaration, types), {"storage": operands[0]}
        elif kind == "Struct":
            facts["members"] = tuple(
                Member(self._declared(each, declaration, types), member_names.get((id, n), ""), self.decorations(id, n))
                for n, each in enumerate(operands)
            )
        return Type(id=id, kind=kind, element=element, operands=operands, decorations=self.decorations(id), **facts)


def read_module(data: bytes) -> Module:
    """Parse a SPIR-V module. Raises `MalformedModuleError`."""
    words = split_words(data)
    return Module(*decode(words), version=(words[1] >> 16 & 0xFF, words[1] >> 8 & 0xFF))


def implied_capabilities(capability: str) -> frozenset[str]:
    """The capability and all that declaring it declares implicitly."""
    direct = next((each[2] for each in grammar.ENUMERANTS["Capability"].values() if each[0] == capability), "")
    return frozenset({capability}).union(*map(implied_capabilities, direct.split()))
