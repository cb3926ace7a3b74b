"""How a value lies in memory and in arrays."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.spirv import Type

MAX_VALUE_BYTES = 1 << 22
"""The limit for one variable or value of one invocation. A buffer may be of any size."""
NULL_REGION = 0
_SCALAR_OFFSET = np.zeros(1, np.int64)


class Layout:
    """A scalar; `count` elements `stride` bytes apart, where a count of 0 is a run-time array; or members."""

    def __init__(
        self,
        type: Type,
        dtype: np.dtype[Any] | None = None,
        element: "Layout | None" = None,
        count: int = 0,
        stride: int = 0,
        members: "tuple[tuple[int, Layout], ...]" = (),
    ) -> None:
        self.type, self.element, self.count, self.stride, self.members = type, element, count, stride, members
        self.dtype: np.dtype[Any] | None = element.dtype if element else dtype
        """None unless the value is one array."""
        self.shape: tuple[int, ...] = (count, *element.shape) if element else ()
        self.size: int = dtype.itemsize if dtype is not None else 1
        self.smallest: int = self.size
        self.alignment: int = self.size
        if members:
            self.size = max([offset + part.size for offset, part in members])
            self.smallest = min([part.smallest for _, part in members])
            self.alignment = max([part.alignment for _, part in members])
        elif element:
            self.size = max(count - 1, 0) * stride + element.size
            self.smallest, self.alignment = element.smallest, element.alignment

    @cached_property
    def offsets(self) -> NDArray[Any]:
        """The byte offset of each scalar, in the shape of the value and with a lane axis."""
        if self.element is None:
            return _SCALAR_OFFSET
        if self.element.element is None:
            return (np.arange(self.checked().count) * self.stride)[:, None]
        return np.asarray(np.add.outer(np.arange(self.checked().count) * self.stride, self.element.offsets))

    def checked(self) -> "Layout":
        """This layout, if a value or a variable may have it."""
        if max(self.size, self.count * (self.element.size if self.element else 0)) > MAX_VALUE_BYTES:
            raise UnsupportedError(f"the reference device holds no {self.type} of more than {MAX_VALUE_BYTES} bytes")
        return self

    def parts(self) -> "tuple[tuple[int, Layout], ...]":
        """The members or the elements, each with its offset."""
        element = self.checked().element
        return tuple((index * self.stride, element) for index in range(self.count)) if element else self.members


class DescriptorArray(Layout):
    """Its elements are consecutive regions, and `count` is how many of them are both declared and bound."""


@lru_cache(maxsize=64)
def vector_of(type: Type, dtype: np.dtype[Any], count: int) -> Layout:
    return Layout(type, element=Layout(type, dtype), count=count, stride=dtype.itemsize)
