"""What an id holds, for all the invocations of a batch at once.

The last axis of every array runs over the lanes, one for each invocation. It has length 1 when all lanes agree.
A vector has the shape (components, lanes) and a matrix (columns, rows, lanes); an array of those adds an axis in front.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shadertrial.devices.reference.layout import Layout

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Taint: TypeAlias = Array | None
"""Labels of `taint.Labels`, 0 where a value is clean; None when all of it is."""

CLEAN = np.zeros(1, np.int32)


class Lanes(Struct, frozen=True, gc=False, eq=False):
    """Numbers, booleans or descriptors. The taint has the shape of the data, but for the length of the lane axis."""

    data: Array
    taint: Taint = None


class Pointer(Struct, frozen=True, gc=False, eq=False):
    region: int | Array
    """The number of a variable's or a descriptor's memory."""
    offset: int | Array
    """In bytes."""
    layout: Layout
    taint: Taint = None


Value: TypeAlias = Lanes | Pointer | tuple["Value", ...]
"""A structure, and an array of anything that holds one, is a tuple."""


@cache
def dtype_of(kind: str, size: int) -> DType:
    return np.dtype(f"{kind}{size}")


def signed(array: Array) -> Array:
    return array if array.dtype.kind == "i" else array.view(dtype_of("i", array.itemsize))


def unsigned(array: Array) -> Array:
    return array if array.dtype.kind == "u" else array.view(dtype_of("u", array.itemsize))


def wrapped(exact: Array, dtype: DType) -> Array:
    """The low bits of an array of Python's integers."""
    return (exact & (1 << 64) - 1).astype(np.uint64).astype(dtype)


def spread(array: Array, shape: tuple[int, ...]) -> Array:
    """Like `np.broadcast_to`, and several times faster on the small arrays that most tests have."""
    if array.shape == shape:
        return array
    result = np.empty(shape, array.dtype)
    result[...] = array
    return result


def over_lanes(array: Array, lanes: int) -> Array:
    return array if array.shape[-1] == lanes else spread(array, (*array.shape[:-1], lanes))


def concatenate(parts: Sequence[Array]) -> Array:
    """Join along the first axis."""
    lanes = {part.shape[-1] for part in parts}
    return np.concatenate(parts if len(lanes) == 1 else [over_lanes(part, max(lanes)) for part in parts])


def stack(parts: Sequence[Array]) -> Array:
    return concatenate([part[None] for part in parts])


def any_component(flags: Array) -> Array:
    """For each lane, whether any of its flags is set."""
    return flags if flags.ndim == 1 else np.asarray(flags.reshape(-1, flags.shape[-1]).any(axis=0))


def fitted(taint: Taint, data: Array) -> Taint:
    """A taint that has fewer axes than the data, given to every component."""
    return None if taint is None else spread(taint, (*data.shape[:-1], taint.shape[-1]))


def move(function: Callable[..., Array], *operands: Lanes) -> Lanes:
    """Apply a function that only rearranges components or lanes, so that the taint goes where the data goes."""
    data = function(*[operand.data for operand in operands])
    for operand in operands:
        if operand.taint is not None:
            break
    else:
        return Lanes(data)
    taint = function(*[fitted(CLEAN, each.data) if each.taint is None else each.taint for each in operands])
    return Lanes(data, taint if np.count_nonzero(taint) else None)


def choose(mask: Array, new: Any, old: Any) -> Any:
    """The first value where the mask is set and the second elsewhere."""
    if isinstance(new, Lanes):
        if new.taint is None and old.taint is None:
            return Lanes(np.where(mask, new.data, old.data))
        return move(lambda a, b: np.asarray(np.where(mask, a, b)), new, old)
    if isinstance(new, tuple):
        return tuple(choose(mask, a, b) for a, b in zip(new, old, strict=True))
    same = isinstance(new.region, int) and isinstance(old.region, int) and new.region == old.region
    offset = choose(mask, *(Lanes(np.atleast_1d(each.offset), each.taint) for each in (new, old)))
    return Pointer(
        new.region if same else np.where(mask, new.region, old.region), offset.data, new.layout, offset.taint
    )
