"""Where Direct3D puts each cell of a value in a buffer. For SPIR-V, `-fvk-use-dx-layout` asks for the same."""

import numpy as np
from msgspec import Struct

from shadertrial.generator.types import Array, Numeric, Structure, Type, Values, cached_by_type, cells, unpacked

_ROW = 16
"""A constant buffer is made of rows of this many bytes. No vector that fits in one straddles two."""


class Layout(Struct, frozen=True):
    bit_offsets: tuple[int, ...]
    size: int


@cached_by_type
def layout_of(type: Type, *, constant_buffer: bool = False, row_major: bool = False) -> Layout:
    packer = _Packer(constant_buffer)
    packer.place(type, row_major)
    return Layout(tuple(packer.bit_offsets), _aligned(packer.end, _ROW if constant_buffer else _alignment(type)))


@cached_by_type
def has_open_constant_layout(type: Type, row_major: bool) -> bool:
    """Whether it matters where a 16-bit matrix ends in a constant buffer, which HLSL's packing rules do not say.

    DXC gives each cell of its last vector four bytes in DXIL. It gives two in SPIR-V, and so does Clang in DXIL.
    """
    packer = _Packer(constant_buffer=True, least_matrix_width=4)
    packer.place(type, row_major)
    return tuple(packer.bit_offsets) != layout_of(type, constant_buffer=True, row_major=row_major).bit_offsets


def encode(values: Values, type: Type, layout: Layout) -> bytes:
    """The values of all lanes, one after the other, with zeros as padding."""
    data = np.zeros((values.shape[1], layout.size), np.uint8)
    for row, cell, offset in zip(values, cells(type), layout.bit_offsets, strict=True):
        stored = unpacked(row, Numeric(cell.scalar)).astype(cell.scalar.dtype)
        shift = offset % cell.scalar.bits
        if cell.bits:
            stored = (stored.view(f"u{stored.itemsize}") & (1 << cell.bits) - 1) << shift
        start = (offset - shift) // 8
        data[:, start : start + stored.itemsize] |= stored[:, None].view(np.uint8)
    return data.tobytes()


class _Packer:
    def __init__(self, constant_buffer: bool, least_matrix_width: int = 0) -> None:
        self.constant_buffer, self.least_matrix_width = constant_buffer, least_matrix_width
        self.bit_offsets: list[int] = []
        self.end = 0

    def place(self, type: Type, row_major: bool) -> None:
        if isinstance(type, Array):
            for _ in range(type.length):
                self._start_aggregate(type)
                self.place(type.element, row_major)
        elif isinstance(type, Structure):
            self._structure(type)
        elif type.is_matrix:
            self._matrix(type, row_major)
        else:
            self.bit_offsets += self._vector(type.scalar.bits // 8, len(cells(type)))

    def _start_aggregate(self, type: Type) -> None:
        self.end = _aligned(self.end, _ROW if self.constant_buffer else _alignment(type))

    def _vector(self, width: int, length: int) -> list[int]:
        start = _aligned(self.end, width)
        if self.constant_buffer and start % _ROW + width * length > _ROW:
            start = _aligned(start, _ROW)
        self.end = start + width * length
        return [(start + width * n) * 8 for n in range(length)]

    def _matrix(self, type: Numeric, row_major: bool) -> None:
        count, length = type.shape if row_major else type.shape[::-1]
        width, vectors = type.scalar.bits // 8, []
        for _ in range(count):
            if count > 1:
                self._start_aggregate(type)
            vectors.append(self._vector(width, length))
        self.end += max(self.least_matrix_width - width, 0) * length
        self.bit_offsets += [offset for row in (vectors if row_major else zip(*vectors, strict=True)) for offset in row]

    def _structure(self, type: Structure) -> None:
        self._start_aggregate(type)
        free = 0
        for field in type.fields:
            if 0 < field.bits <= free:
                self.bit_offsets.append(self.end * 8 - free)
                free -= field.bits
            else:
                self.place(field.type, field.row_major)
                free = cells(field.type)[0].scalar.bits - field.bits if field.bits else 0
        if not self.constant_buffer:
            self.end = _aligned(self.end, _alignment(type))


def _alignment(type: Type) -> int:
    return max(cell.scalar.bits for cell in cells(type)) // 8


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
