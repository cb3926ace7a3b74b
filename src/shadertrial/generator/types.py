"""HLSL's types. A value is a row of *cells*: its scalars, in the order of an initializer list."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
"""An array with a row for each cell and a column for each lane. `storage_dtype` gives the type of its elements."""
Shape: TypeAlias = tuple[int, ...]
"""Empty for a scalar, the length of a vector, or a matrix's rows and columns."""


cached_by_type = lru_cache(maxsize=4096)
"""Each random program has structures of its own, so a cache without a limit would grow all night."""


class Scalar(Struct, frozen=True, cache_hash=True):
    name: str
    kind: str
    """`bool`, `int`, `uint` or `float`."""
    bits: int

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def dtype(self) -> np.dtype[Any]:
        """How a buffer holds it."""
        return np.dtype(f"{'u' if self.kind == 'bool' else self.kind[0]}{self.bits // 8}")


BOOL = Scalar("bool", "bool", 32)
INT16, INT, INT64 = Scalar("int16_t", "int", 16), Scalar("int", "int", 32), Scalar("int64_t", "int", 64)
UINT16, UINT, UINT64 = Scalar("uint16_t", "uint", 16), Scalar("uint", "uint", 32), Scalar("uint64_t", "uint", 64)
HALF, FLOAT, DOUBLE = Scalar("half", "float", 16), Scalar("float", "float", 32), Scalar("double", "float", 64)

SIGNED, UNSIGNED, FLOATS = (INT, INT16, INT64), (UINT, UINT16, UINT64), (FLOAT, HALF, DOUBLE)
INTEGERS = (*SIGNED, *UNSIGNED)
NUMBERS = (*INTEGERS, *FLOATS)
SCALARS = (BOOL, *NUMBERS)
ENUMERATIONS = {Scalar("Signed", "int", 32): INT, Scalar("Unsigned", "uint", 32): UINT}
"""Each with its underlying type. Their values are only converted: no operation takes one, and no variable holds one."""

VECTORS: tuple[Shape, ...] = ((1,), (2,), (3,), (4,))
MATRICES: tuple[Shape, ...] = tuple((rows, columns) for rows in range(1, 5) for columns in range(1, 5))
SHAPES: tuple[Shape, ...] = ((), *VECTORS, *MATRICES)


class Numeric(Struct, frozen=True, cache_hash=True):
    """A scalar, a vector or a matrix."""

    scalar: Scalar
    shape: Shape = ()

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2

    def __str__(self) -> str:
        return self.scalar.name + "x".join(map(str, self.shape))


class Array(Struct, frozen=True, cache_hash=True):
    element: "Type"
    length: int


class Field(Struct, frozen=True, cache_hash=True):
    name: str
    """Empty for the base of a derived structure, which is its first field."""
    type: "Type"
    bits: int = 0
    """The width of a bit-field."""
    row_major: bool = False


class Structure(Struct, frozen=True, cache_hash=True):
    name: str
    fields: tuple[Field, ...]

    @property
    def base(self) -> "Structure | None":
        first = self.fields[0]
        return first.type if not first.name and isinstance(first.type, Structure) else None

    def __str__(self) -> str:
        return self.name


Type: TypeAlias = Numeric | Array | Structure


class Cell(Struct, frozen=True):
    scalar: Scalar
    bits: int = 0
    """The width of a bit-field."""


@cached_by_type
def cells(type: Type) -> tuple[Cell, ...]:
    if isinstance(type, Numeric):
        return (Cell(type.scalar),) * math.prod(type.shape)
    if isinstance(type, Array):
        return cells(type.element) * type.length
    return tuple(Cell(cell.scalar, field.bits or cell.bits) for field in type.fields for cell in cells(field.type))


@cached_by_type
def size(type: Type) -> int:
    return len(cells(type))


@cached_by_type
def members(type: Structure) -> Mapping[str, tuple[int, Field]]:
    """The named fields, inherited ones included, each with the index of its first cell."""
    found, start = dict(members(type.base)) if type.base else {}, 0
    for field in type.fields:
        if field.name:
            found[field.name] = start, field
        start += size(field.type)
    return found


def parts(type: Array | Structure) -> list[Type]:
    """The types of an aggregate's elements or fields."""
    return [type.element] * type.length if isinstance(type, Array) else [field.type for field in type.fields]


def element_of(type: Type) -> tuple[Type, int]:
    """What indexing a value gives, and how many of those there are."""
    if isinstance(type, Array):
        return type.element, type.length
    assert isinstance(type, Numeric)
    return Numeric(type.scalar, type.shape[1:]), type.shape[0]


def innermost(type: Type) -> Numeric | Structure:
    """The type without its array dimensions."""
    return innermost(type.element) if isinstance(type, Array) else type


def holds_matrices(type: Type) -> bool:
    """Whether it is a matrix or an array of them, which is what `row_major` may be said of."""
    inner = innermost(type)
    return isinstance(inner, Numeric) and inner.is_matrix


def nested_types(type: Type) -> list[Type]:
    """The types that a type is made of, innermost first, and then itself."""
    if isinstance(type, Numeric):
        return [type]
    return [*(each for part in dict.fromkeys(parts(type)) for each in nested_types(part)), type]


@cached_by_type
def storage_dtype(type: Type) -> np.dtype[Any]:
    """Floats of every width are held as doubles. An aggregate holds its mixed cells as the 64 bits of each."""
    if not isinstance(type, Numeric):
        return np.dtype(np.int64)
    return np.dtype({"bool": np.bool_, "float": np.float64}.get(type.scalar.kind, type.scalar.dtype))


def packed(values: Values) -> Values:
    """Values in the form that an aggregate holds them."""
    return values.view(np.int64) if values.dtype.kind == "f" else values.astype(np.int64, copy=False)


def unpacked(values: Values, type: Type) -> Values:
    """Some cells of a value, in the form that the given type holds them."""
    dtype = storage_dtype(type)
    return values.view(dtype) if dtype.kind == "f" else values.astype(dtype, copy=False)
