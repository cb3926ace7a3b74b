"""The metadata of LLVM 3.7 bitcode, which is what DXIL is. See "LLVM Bitcode File Format"."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from shadertrial.shaders.dxil_container import ContainerError

_MAGIC = b"BC\xc0\xde"
_CHAR6 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_INFO_BLOCK, _MODULE_BLOCK, _CONSTANTS_BLOCK, _METADATA_BLOCK = 0, 8, 11, 15
_ENTERED = {None: (_MODULE_BLOCK,), _MODULE_BLOCK: (_INFO_BLOCK, _CONSTANTS_BLOCK, _METADATA_BLOCK)}
_GLOBALS = (7, 8, 9, 14)  # The module's records for variables, functions and aliases.
_SET_TYPE, _NULL, _INTEGER = 1, 2, 4
_STRING, _VALUE, _NODE, _NAME, _DISTINCT_NODE, _KIND, _NAMED_NODE = 1, 2, 3, 4, 5, 6, 10


class _Encoding(IntEnum):
    LITERAL = 0
    FIXED = 1
    VARIABLE = 2
    ARRAY = 3
    CHAR6 = 4


_Abbreviation = list[tuple[_Encoding, int]]


def named_metadata(bitcode: bytes) -> dict[str, list[Any]]:
    """The operands of each named node. An operand is a list (a node), a `str`, an `int`, or None for anything else."""
    if not bitcode.startswith(_MAGIC):
        raise ContainerError("the DXIL is not LLVM bitcode")
    try:
        return _read_metadata(_Bits(bitcode).records(block=None, width=2))
    except (IndexError, ValueError):
        raise ContainerError("the DXIL's bitcode is malformed") from None


def _read_metadata(records: Iterator[tuple[int | None, list[int]]]) -> dict[str, list[Any]]:
    values: list[int | None] = []
    nodes: list[Any] = []
    named: dict[str, list[int]] = {}
    name = ""
    for block, (code, *operands) in records:
        if block == _MODULE_BLOCK and code in _GLOBALS:
            values.append(None)
        elif block == _CONSTANTS_BLOCK and code != _SET_TYPE:
            values.append(_signed(operands[0]) if code == _INTEGER else 0 if code == _NULL else None)
        elif block != _METADATA_BLOCK or code == _KIND:
            continue
        elif code == _NAME:
            name = bytes(operands).decode(errors="replace")
        elif code == _NAMED_NODE:
            named[name] = operands
        elif code == _STRING:
            nodes.append(bytes(operands).decode(errors="replace"))
        elif code == _VALUE:
            nodes.append(values[operands[1]])
        else:
            nodes.append(operands if code in (_NODE, _DISTINCT_NODE) else None)
    # A node may refer to later ones, so numbers become nodes only now. 0 stands for null.
    for node in nodes:
        if isinstance(node, list):
            node[:] = [nodes[number - 1] if number else None for number in node]
    return {name: [nodes[number] for number in numbers] for name, numbers in named.items()}


def _signed(value: int) -> int:
    return -(value >> 1) if value & 1 else value >> 1


class _Bits:
    def __init__(self, data: bytes) -> None:
        self.data, self.position, self.size = data, 8 * len(_MAGIC), 8 * len(data)
        self.inherited: defaultdict[int | None, list[_Abbreviation]] = defaultdict(list)

    def fixed(self, width: int) -> int:
        start, self.position = self.position, self.position + width
        if self.position > self.size:
            raise IndexError
        return int.from_bytes(self.data[start >> 3 : (self.position + 7) >> 3], "little") >> (start & 7) & ~(
            -1 << width
        )

    def variable(self, width: int) -> int:
        return self.variables(width, 1)[0]

    def variables(self, width: int, count: int) -> list[int]:
        """Read variable-width integers: chunks of `width` bits, whose top bit says that another follows."""
        more, mask = 1 << width - 1, (1 << width) - 1
        numbers: list[int] = []
        value = shift = 0
        while missing := min(count - len(numbers), 64):
            chunks = self.fixed(width * missing)  # Each number that is missing has at least one chunk more.
            for _ in range(missing):
                chunk, chunks = chunks & mask, chunks >> width
                if chunk & more:
                    value, shift = value | (chunk ^ more) << shift, shift + width - 1
                else:
                    numbers.append(value | chunk << shift)
                    value = shift = 0
        return numbers

    def records(self, block: int | None, width: int) -> Iterator[tuple[int | None, list[int]]]:
        """Each record of the module and of its constants and metadata, with its block. The code comes first."""
        abbreviations = list(self.inherited[block])
        while (kind := self.fixed(width)) != _END_BLOCK:
            if kind == _ENTER_BLOCK:
                inner, inner_width = self.variable(8), self.variable(4)
                self.position += -self.position % 32
                end = 32 * self.fixed(32) + self.position
                if inner in _ENTERED.get(block, ()):
                    yield from self.records(inner, inner_width)
                    if block is None:
                        return
                self.position = end
            elif kind == _DEFINE_ABBREVIATION:
                abbreviations.append([self.encoding() for _ in range(self.variable(5))])
            elif kind == _UNABBREVIATED:
                code, length = self.variables(6, 2)
                record = [code, *self.variables(6, length)]
                if block == _INFO_BLOCK:  # The abbreviations that follow are for every block of this kind.
                    abbreviations = self.inherited[record[1]]
                yield block, record
            else:
                yield block, self.abbreviated(abbreviations[kind - 4])

    def encoding(self) -> tuple[_Encoding, int]:
        if self.fixed(1):
            return _Encoding.LITERAL, self.variable(8)
        encoding = _Encoding(self.fixed(3))
        return encoding, self.variable(5) if encoding in (_Encoding.FIXED, _Encoding.VARIABLE) else 0

    def abbreviated(self, abbreviation: _Abbreviation) -> list[int]:
        record: list[int] = []
        fields = iter(abbreviation)
        for field in fields:
            if field[0] is _Encoding.ARRAY:
                (element,) = fields
                record += [self.field(*element) for _ in range(min(self.variable(6), self.size))]
            else:
                record.append(self.field(*field))
        return record

    def field(self, encoding: _Encoding, parameter: int) -> int:
        if encoding is _Encoding.FIXED:
            return self.fixed(parameter)
        if encoding is _Encoding.VARIABLE:
            return self.variable(parameter)
        return _CHAR6[self.fixed(6)] if encoding is _Encoding.CHAR6 else parameter
