"""What a SPIR-V module keeps in each buffer and image: the type and the offset of every number."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from shadertrial.pipeline.model import Format
from shadertrial.shaders.spirv import Module, Type
from shadertrial.shaders.spirv.types import Decorations

MOST_NUMBERS = 1 << 14
"""How many of a buffer's numbers are listed."""
_ARRAYS = ("Array", "RuntimeArray")
_IMAGE_FORMAT = re.compile(r"(R|Rg|Rgba)(16|32|64)(f|i|ui)")


class Number(Struct, frozen=True):
    offset: int
    format: Format
    member: str = ""
    """The name of the innermost member of a structure that holds it."""


class Contents(Struct, frozen=True):
    """A block of constants, or one element of a structured buffer, a typed buffer or a texture."""

    numbers: tuple[Number, ...]
    """They are in the order of the declaration."""
    stride: int = 0
    """The size of an element, or 0 for a block of constants."""

    @classmethod
    def vector(cls, format: Format, length: int) -> "Contents":
        return cls(tuple(Number(index * format.size, format) for index in range(length)), length * format.size)

    @property
    def is_plain(self) -> bool:
        """Whether every layout has it alike: a single number, or a vector of two or four."""
        size = self.numbers[0].format.size if self.numbers else 0
        packed = [(index * size, size) for index in range(len(self.numbers))]
        return [(each.offset, each.format.size) for each in self.numbers] == packed and len(packed) in (1, 2, 4)


class Block(Struct, frozen=True):
    """A variable that is a constant buffer, a storage buffer or the push constants."""

    name: str
    type: Type
    storage: str

    @property
    def is_constant_buffer(self) -> bool:
        return self.storage == "Uniform" and "BufferBlock" not in self.type.decorations

    def contents(self, *, transposed: bool = False) -> Contents:
        """With `transposed`, rows and columns change places within the room that each matrix has."""
        members, stride = self.type.members, 0
        if len(members) == 1 and members[0].type.kind == "RuntimeArray":
            stride = members[0].type.decorations.get("ArrayStride", (0,))[0]
        return Contents(tuple(islice(_numbers(self.type, {}, 0, "", transposed), MOST_NUMBERS)), stride)


def blocks(module: Module) -> Iterator[Block]:
    for name, type, storage in _variables(module):
        if type.kind == "Struct" and storage in ("Uniform", "StorageBuffer", "PushConstant"):
            yield Block(name, type, storage)


def texels(module: Module) -> dict[str, Contents]:
    """The texel of each image that declares a format of whole 16, 32 or 64-bit channels, by its name."""
    found = {}
    for name, type, _ in _variables(module):
        if type.kind == "Image" and (format := _IMAGE_FORMAT.fullmatch(type.operands[6])):
            family = {"f": "Float", "i": "Int", "ui": "UInt"}[format[3]]
            found[name] = Contents.vector(Format(family + format[2]), len(format[1]))
    return found


def _variables(module: Module) -> Iterator[tuple[str, Type, str]]:
    """The name, type and storage class of each variable. An array of descriptors has the type of one."""
    for variable in module.variables:
        type = module.type_of(variable.result).inner
        while type.kind in _ARRAYS:
            type = type.inner
        yield module.names.get(variable.result, ""), type, variable.operands[0]


def _numbers(type: Type, layout: Decorations, start: int, member: str, transposed: bool) -> Iterator[Number]:
    if type.kind == "Struct":
        for each in type.members:
            offset = start + each.decorations.get("Offset", (0,))[0]
            yield from _numbers(each.type, each.decorations, offset, each.name, transposed)
    elif type.kind in _ARRAYS:
        stride = type.decorations.get("ArrayStride", (0,))[0]
        for index in range(max(type.count, 1)):
            yield from _numbers(type.inner, layout, start + index * stride, member, transposed)
    elif type.width:
        format = _format(type.scalar)
        in_vector = range(0, max(type.count, 1) * format.size, format.size)
        offsets = _in_matrix(type, layout, transposed) if type.kind == "Matrix" else in_vector
        yield from (Number(start + offset, format, member) for offset in offsets)


def _in_matrix(type: Type, layout: Decorations, transposed: bool) -> list[int]:
    size, stride = type.width // 8, layout.get("MatrixStride", (0,))[0]
    columns, rows = range(type.count), range(type.inner.count)
    down, across = (stride, size) if "RowMajor" in layout else (size, stride)
    offsets = [column * across + row * down for column in columns for row in rows]
    if not transposed:
        return offsets
    room = sorted(offsets)
    return room if "RowMajor" in layout else [room[row * len(columns) + column] for column in columns for row in rows]


def _format(scalar: Type) -> Format:
    if scalar.width == 8:
        return Format.HEX8
    family = "Float" if scalar.kind == "Float" else "Int" if scalar.signed else "UInt"
    return Format(f"{family}{scalar.width}")
