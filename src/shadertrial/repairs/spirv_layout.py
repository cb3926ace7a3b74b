"""Where a SPIR-V module has each number of a buffer, and whether that is where DXC's manual puts it."""

from msgspec import Struct

from shadertrial.shaders.reflection.contents import Contents, blocks
from shadertrial.shaders.spirv import Type, read_module
from shadertrial.shaders.spirv.types import Decorations

_ROW = 16
_ARRAYS = ("Array", "RuntimeArray")


class Packing(Struct, frozen=True):
    """The layout of a constant buffer, or of one element of a structured buffer."""

    contents: Contents
    swapped: Contents
    """The same, if rows and columns change places within the room that each matrix has."""

    @property
    def stride(self) -> int:
        """The size of an element, or 0 for a constant buffer."""
        return self.contents.stride

    @property
    def numbers(self) -> list[tuple[int, int]]:
        """The offset and the size of each number, in the order of the declaration."""
        return [(each.offset, each.format.size) for each in self.contents.numbers]

    def transposed(self) -> "Packing":
        return Packing(self.swapped, self.contents)


def packings(data: bytes) -> dict[str, Packing]:
    """The layout of each constant or structured buffer, by its name in the shader."""
    return {each.name: Packing(each.contents(), each.contents(transposed=True)) for each in blocks(read_module(data))}


def has_documented_layout(data: bytes) -> bool:
    """Whether each buffer has DXC's default layout, by "Memory layout rules" in its docs/SPIR-V.rst.

    That is std140 for constant buffers and std430 for the rest, but a vector may start wherever it crosses no row.
    """
    return all(_measure(each.type, {}, _ROW if each.is_constant_buffer else 1) for each in blocks(read_module(data)))


def _measure(type: Type, layout: Decorations, least: int) -> tuple[int, int] | None:
    """A type's alignment and size, or None if its decorations are not as documented. Aggregates align to `least`."""
    size = type.width // 8
    if type.kind == "Struct":
        return _measure_struct(type, least)
    if type.kind == "Matrix":
        vectors, length = (type.inner.count, type.count) if "RowMajor" in layout else (type.count, type.inner.count)
        stride = max(_vector_alignment(length, size), least)
        return (stride, stride * vectors) if layout.get("MatrixStride") == (stride,) else None
    if type.kind in _ARRAYS:
        if not (element := _measure(type.inner, layout, least)):
            return None
        alignment = max(element[0], least)
        stride = _round_up(element[1], alignment)
        return (alignment, stride * type.count) if type.decorations.get("ArrayStride") == (stride,) else None
    return (_vector_alignment(max(type.count, 1), size), max(type.count, 1) * size) if size else None


def _measure_struct(type: Type, least: int) -> tuple[int, int] | None:
    offset, greatest = 0, least
    for member in type.members:
        if not (measured := _measure(member.type, member.decorations, least)):
            return None
        alignment, size = measured
        greatest = max(greatest, alignment)
        if member.type.kind == "Vector":
            offset = _round_up(offset, member.type.width // 8)
            crosses = offset // _ROW != (offset + size - 1) // _ROW if size <= _ROW else offset % _ROW
            alignment = _ROW if crosses else 1
        offset = _round_up(offset, alignment)
        if member.decorations.get("Offset") != (offset,):
            return None
        offset += size
    return greatest, _round_up(offset, greatest)


def _vector_alignment(length: int, size: int) -> int:
    return (4 if length == 3 else length) * size


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step
