"""From the records of a module to its types, globals and metadata. The codes are those of `LLVMBitCodes.h` in 3.7."""

import struct
from typing import Any

from shadertrial.shaders.dxil import ir
from shadertrial.shaders.dxil.bitstream import Block, MalformedDxilError, read_blocks
from shadertrial.shaders.dxil.function_reader import Annotations, read_body
from shadertrial.shaders.dxil.ir import Function, Type, Value
from shadertrial.shaders.dxil.values import CONSTANTS_BLOCK, Values

_PROGRAM_HEADER = struct.Struct("<16xII")
_BITCODE_HEADER_OFFSET = 8

_ATTRIBUTES_BLOCK, _GROUPS_BLOCK, _FUNCTION_BLOCK, _SYMBOLS_BLOCK, _METADATA_BLOCK, _TYPES_BLOCK = 9, 10, 12, 14, 15, 17
_USE_LISTS_BLOCK = 18
_VARIABLE, _FUNCTION, _ALIASES = 7, 8, (9, 14)
_TYPE_COUNT, _TYPE_NAME = 1, 19
_PLAIN_TYPES = {2: ir.VOID, 3: ir.FLOATS[32], 4: ir.FLOATS[64], 10: ir.FLOATS[16], 16: Type("metadata")}
_STRING, _VALUE, _NODES, _NAME, _KIND, _NAMED_NODE, _FILE = 1, 2, (3, 5), 4, 6, 10, 16
_FILE_FIELDS = {21: 4, 22: 2, 23: 2}
"""For the debug records of functions and of lexical blocks, which operand is the file."""


def read_program(part: bytes, *, bodies: bool = True) -> ir.Module:
    """Read a container's `DXIL`, `ILDB` or `STAT` part. Without `bodies`, functions are only declared."""
    if len(part) < _PROGRAM_HEADER.size:
        raise MalformedDxilError("the program's header is cut short")
    offset, size = _PROGRAM_HEADER.unpack_from(part)
    skip = (_USE_LISTS_BLOCK,) if bodies else (_USE_LISTS_BLOCK, _FUNCTION_BLOCK, _SYMBOLS_BLOCK, _GROUPS_BLOCK)
    return _Reader(read_blocks(part[_BITCODE_HEADER_OFFSET + offset :][:size], skip)).read(bodies)


def _text(characters: list[int]) -> str:
    return bytes(characters).decode(errors="replace")


class _Reader:
    def __init__(self, block: Block) -> None:
        self._block = block
        self._types: list[Type] = []
        self._values = Values(self._types)
        self._functions: dict[Value, Function] = {}
        self._with_bodies: list[Function] = []
        self._annotations = Annotations()

    def read(self, bodies: bool) -> ir.Module:
        values = self._values
        with values.reading():
            self._read_types()
            self._read_globals(self._read_attributes())
            values.read_constants(self._block.inner_records(CONSTANTS_BLOCK))
            for record in values.each(self._block.inner_records(_SYMBOLS_BLOCK)):
                number, *name = record.operands
                values.defined[number].name = _text(name)
            metadata = self._read_metadata()
        blocks = self._block.inner(_FUNCTION_BLOCK)
        if len(blocks) != len(self._with_bodies):
            raise MalformedDxilError(f"it defines {len(self._with_bodies)} functions, and has {len(blocks)} bodies")
        for function, block in zip(self._with_bodies, blocks, strict=True) if bodies else ():
            read_body(function, block, Values(self._types, values.defined), self._annotations)
        return ir.Module(self._functions, metadata)

    def _read_types(self) -> None:
        name = ""
        for record in self._values.each(self._block.inner_records(_TYPES_BLOCK)):
            code, operands = record.code, record.operands
            if code == _TYPE_NAME:
                name = _text(operands)
            elif code != _TYPE_COUNT:
                self._types.append(_PLAIN_TYPES.get(code) or self._type(code, operands, name))

    def _type(self, code: int, operands: list[int], name: str) -> Type:
        def parts(numbers: list[int]) -> tuple[Type, ...]:
            return tuple(self._types[number] for number in numbers)

        match code:
            case 7:
                if not 1 <= operands[0] <= 1024:
                    raise ValueError(f"an integer has {operands[0]} bits")
                return ir.INTEGERS.get(operands[0]) or Type("int", size=operands[0])
            case 8:
                return Type("pointer", parts([operands[0]]), operands[1] if operands[1:] else 0)
            case 11 | 12:
                return Type("array" if code == 11 else "vector", parts([operands[1]]), operands[0])
            case 18 | 20:
                return Type("struct", parts(operands[1:]), name=name if code == 20 else "", packed=bool(operands[0]))
            case 21:
                return Type("function", parts([operands[1], *operands[2:]]))
        return Type("other")

    def _read_attributes(self) -> list[dict[str, str]]:
        """The string attributes in each set of them. Set 0 is empty."""
        groups: dict[int, dict[str, str]] = {}
        for record in self._values.each(self._block.inner_records(_GROUPS_BLOCK)):
            id, _, *fields = record.operands
            groups[id] = _string_attributes(fields)
        sets = [[], *(record.operands for record in self._block.inner_records(_ATTRIBUTES_BLOCK))]
        return [{key: value for id in ids for key, value in groups.get(id, {}).items()} for ids in sets]

    def _read_globals(self, attributes: list[dict[str, str]]) -> None:
        values = self._values
        for record in values.each(self._block.records):
            code, operands = record.code, record.operands
            if code == _VARIABLE:
                type, flags, initializer = self._types[operands[0]], operands[1], operands[2]
                pointer = Type("pointer", (type,), flags >> 2) if flags & 2 else type
                initial = (values.at(initializer - 1),) if initializer else ()
                values.define(Value("global", pointer, initial, flags=("constant",) if flags & 1 else ()))
            elif code == _FUNCTION:
                type, is_declaration = self._types[operands[0]], operands[2]
                value = values.define(Value("function", type.parts[0] if type.kind == "pointer" else type))
                self._functions[value] = Function(value, attributes[operands[4]])
                if not is_declaration:
                    self._with_bodies.append(self._functions[value])
            elif code in _ALIASES:
                values.define(Value("alias"))

    def _read_metadata(self) -> dict[str, list[Any]]:
        nodes: list[Any] = []
        named: dict[str, list[int]] = {}
        debug: dict[int, int] = {}
        name = ""
        for record in self._values.each(self._block.inner_records(_METADATA_BLOCK)):
            code, operands = record.code, record.operands
            if code == _NAME:
                name = _text(operands)
            elif code == _NAMED_NODE:
                named[name] = operands
            elif code == _KIND:
                if _text(operands[1:]) == "dx.precise":
                    self._annotations.precise = operands[0]
            elif code == _STRING:
                nodes.append(_text(operands))
            elif code == _VALUE:
                value = self._values.defined[operands[1]]
                is_integer = value.type.kind == "int" and value.op in ("number", "null")
                nodes.append(ir.as_signed(value.integer, value.type.size) if is_integer else value)
            else:
                nodes.append(operands if code in _NODES else None)
                if code == _FILE or code in _FILE_FIELDS:
                    debug[len(nodes)] = operands[_FILE_FIELDS.get(code, 1)]
        # A node may refer to later ones, so numbers become nodes only now. They count from 1, and 0 stands for null.
        for node in nodes:
            if isinstance(node, list):
                node[:] = [nodes[number - 1] if number else None for number in node]
        # A scope leads to a file, and that to its name.
        self._annotations.files = {scope: str(nodes[debug[file] - 1]) for scope, file in debug.items() if file in debug}
        return {name: [nodes[number] for number in numbers] for name, numbers in named.items()}


def _string_attributes(fields: list[int]) -> dict[str, str]:
    """Each attribute starts with its kind: 0 for a flag, 1 for a number, 3 for a key, or 4 for a key and a value."""
    found, stream = {}, iter(fields)

    def string() -> str:
        return _text(list(iter(lambda: next(stream, 0), 0)))

    for kind in stream:
        if kind in (3, 4):
            key = string()
            found[key] = string() if kind == 4 else ""
        else:
            for _ in range(2 if kind else 1):
                next(stream, None)
    return found
