"""Interval arithmetic, in which an API's accuracy is written. An interval with a NaN at either end has no bound."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Self

import numpy as np

from shadertrial.devices.reference.values import Array

_EXACT = np.longdouble
"""Where this is no wider than a double, doubles count as exact, which only narrows their intervals."""


class Span:
    """For each component and lane, the least and the greatest value that a number of this width may have."""

    def __init__(self, low: Array, high: Array, width: int) -> None:
        self.low, self.high, self.width = low, high, width

    @classmethod
    def of(cls, value: Array, width: int) -> Self:
        exact = np.asarray(value, _EXACT)
        return cls(exact, exact, width)

    def like(self, other: "Span | float") -> "Span":
        """A constant of a formula is correctly rounded."""
        return other if isinstance(other, Span) else Span.of(np.array(other), self.width).rounded()

    def hull(self, *values: Array) -> "Span":
        return Span(reduce(np.minimum, values), reduce(np.maximum, values), self.width)

    def map(self, function: Callable[[Array], Array]) -> "Span":
        """Apply a monotonic function, without rounding."""
        return self.hull(function(self.low), function(self.high))

    def rounded(self) -> "Span":
        """ "Correctly rounded": the rounding mode is the implementation's, so either neighbour will do."""
        return Span(_toward(self.low, self.width, -np.inf), _toward(self.high, self.width, np.inf), self.width)

    def within(self, error: Callable[[Array], Any]) -> "Span":
        """The numbers of the width that are at most so far from an exact result."""
        low = _toward(self.low - error(self.low), self.width, np.inf)
        return Span(low, _toward(self.high + error(self.high), self.width, -np.inf), self.width)

    def ulps(self, count: Any) -> "Span":
        return self.within(lambda value: count * self.ulp(value))

    def ulp(self, value: Array) -> Array:
        """Doubles have only to be as precise as singles. At a power of two, the smaller of the two gaps counts."""
        size = np.abs(_toward(np.abs(value), min(self.width, 32), np.inf)).astype(f"f{min(self.width, 32) // 8}")
        return np.asarray(np.abs(size - np.nextafter(size, size.dtype.type(-1))), _EXACT)

    def unless(self, unbounded: Array) -> "Span":
        return Span(np.where(unbounded, np.nan, self.low), np.where(unbounded, np.nan, self.high), self.width)

    def half_or(self, for_half: float, otherwise: float) -> float:
        return for_half if self.width == 16 else otherwise

    @property
    def magnitude(self) -> Array:
        return np.asarray(np.maximum(np.abs(self.low), np.abs(self.high)))

    def __getitem__(self, index: Any) -> "Span":
        return Span(self.low[index], self.high[index], self.width)

    def __neg__(self) -> "Span":
        return Span(-self.high, -self.low, self.width)

    def __add__(self, other: "Span | float") -> "Span":
        other = self.like(other)
        return Span(self.low + other.low, self.high + other.high, self.width).rounded()

    def __sub__(self, other: "Span | float") -> "Span":
        return self + -self.like(other)

    def __mul__(self, other: "Span | float") -> "Span":
        return self.corners(np.multiply, self.like(other)).rounded()

    def corners(self, function: Callable[[Array, Array], Array], other: "Span") -> "Span":
        return self.hull(*(function(a, b) for a in (self.low, self.high) for b in (other.low, other.high)))


def _toward(exact: Array, width: int, direction: float) -> Array:
    """The nearest number of the width on that side."""
    near = np.asarray(exact).astype(f"f{width // 8}")
    beyond = near < exact if direction > 0 else near > exact
    return np.where(beyond, np.nextafter(near, near.dtype.type(direction)), near).astype(_EXACT)


def dot(x: Span, y: Span) -> Span:
    products = x * y
    return (
        products
        if products.low.ndim == 1
        else reduce(Span.__add__, map(products.__getitem__, range(len(products.low))))
    )
