"""Where a SPIR-V module has each number of a buffer, and whether that is where DXC's manual puts it."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.shaders.spirv import Module, Type, read_module
from shadertrial.shaders.spirv.types import Decorations

_ROW = 16
_MOST_NUMBERS = 1 << 14
_ARRAYS = ("Array", "RuntimeArray")


class Packing(Struct, frozen=True):
    """The layout of a constant buffer, or of one element of a structured buffer."""

    stride: int
    """The size of an element, or 0 for a constant buffer."""
    numbers: tuple[tuple[int, int], ...]
    """The offset and the size of each number, in the order of the declaration."""
    swapped: tuple[tuple[int, int], ...]
    """The same, if rows and columns change places within the room that each matrix has."""

    @property
    def is_plain(self) -> bool:
        """Whether every layout has it alike: a single number, or a vector of two or four."""
        size = self.numbers[0][1] if self.numbers else 0
        packed = tuple((index * size, size) for index in range(len(self.numbers)))
        return self.numbers == packed and len(packed) in (1, 2, 4)

    def transposed(self) -> "Packing":
        return replace(self, numbers=self.swapped, swapped=self.numbers)


def packings(data: bytes) -> dict[str, Packing]:
    """The layout of each constant or structured buffer, by its name in the shader."""
    found = {}
    for name, block, _ in _blocks(read_module(data)):
        stride = 0
        if len(block.members) == 1 and (array := block.members[0].type).kind == "RuntimeArray":
            stride = array.decorations.get("ArrayStride", (0,))[0]
        numbers, swapped = (tuple(islice(_numbers(block, {}, 0, swap), _MOST_NUMBERS)) for swap in (False, True))
        found[name] = Packing(stride, numbers, swapped)
    return found


def has_documented_layout(data: bytes) -> bool:
    """Whether each buffer has DXC's default layout, by "Memory layout rules" in its docs/SPIR-V.rst.

    That is std140 for constant buffers and std430 for the rest, but a vector may start wherever it crosses no row.
    """
    blocks = _blocks(read_module(data))
    return all(_measure(block, {}, _ROW if is_constant else 1) for _, block, is_constant in blocks)


def _blocks(module: Module) -> Iterator[tuple[str, Type, bool]]:
    """The name and type of each buffer, and whether it is a constant buffer."""
    for variable in module.variables:
        block = module.type_of(variable.result).inner
        while block.kind in _ARRAYS:
            block = block.inner
        if block.kind == "Struct" and variable.operands[0] in ("Uniform", "StorageBuffer", "PushConstant"):
            is_constant = variable.operands[0] == "Uniform" and "BufferBlock" not in block.decorations
            yield module.names.get(variable.result, ""), block, is_constant


def _numbers(type: Type, layout: Decorations, start: int, swap: bool) -> Iterator[tuple[int, int]]:
    size = type.width // 8
    if type.kind == "Struct":
        for member in type.members:
            yield from _numbers(
                member.type, member.decorations, start + member.decorations.get("Offset", (0,))[0], swap
            )
    elif type.kind in _ARRAYS:
        for index in range(max(type.count, 1)):
            yield from _numbers(type.inner, layout, start + index * type.decorations.get("ArrayStride", (0,))[0], swap)
    elif type.kind == "Matrix":
        stride, columns, rows = layout.get("MatrixStride", (0,))[0], range(type.count), range(type.inner.count)
        down, across = (stride, size) if "RowMajor" in layout else (size, stride)
        offsets = [start + column * across + row * down for column in columns for row in rows]
        if swap:
            room = sorted(offsets)
            by_rows = [room[row * len(columns) + column] for column in columns for row in rows]
            offsets = room if "RowMajor" in layout else by_rows
        yield from ((offset, size) for offset in offsets)
    else:
        yield from ((start + index * size, size) for index in range(max(type.count, 1)))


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
