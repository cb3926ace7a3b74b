"""The results that Vulkan permits for each floating-point instruction, as intervals.

This is the two tables of the specification's appendix "Precision of Individual Operations". An interval with a NaN at
either end stands for no bound at all.
"""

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
        """For a monotonic function, exactly."""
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

    def __truediv__(self, other: "Span") -> "Span":
        largest = 2.0 ** self.half_or(14, 126)
        outside = (other.low * other.high <= 0) | (other.magnitude > largest) | (other.magnitude < 1 / largest)
        return self.corners(np.divide, other).ulps(2.5).unless(outside)

    def corners(self, function: Callable[[Array, Array], Array], other: "Span") -> "Span":
        return self.hull(*(function(a, b) for a in (self.low, self.high) for b in (other.low, other.high)))


def _toward(exact: Array, width: int, direction: float) -> Array:
    """The nearest number of the width on that side."""
    near = np.asarray(exact).astype(f"f{width // 8}")
    beyond = near < exact if direction > 0 else near > exact
    return np.where(beyond, np.nextafter(near, near.dtype.type(direction)), near).astype(_EXACT)


def _exp(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    return lambda x: x.map(function).ulps(x.half_or(1, 3) + 2 * x.magnitude)


def _log(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    def log(x: Span) -> Span:
        near_one = (x.low >= 0.5) & (x.high <= 2)
        return x.map(function).within(lambda y: np.where(near_one, 2.0 ** x.half_or(-7, -21), 3 * x.ulp(y)))

    return log


def _circular(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    return lambda x: x.map(function).within(lambda _: 2.0 ** x.half_or(-7, -11)).unless(x.magnitude > np.pi)


exp, exp2, log, log2 = _exp(np.exp), _exp(np.exp2), _log(np.log), _log(np.log2)
sin, cos = _circular(np.sin), _circular(np.cos)


def inverse_sqrt(x: Span) -> Span:
    return x.map(lambda value: 1 / np.sqrt(value)).ulps(2)


def sqrt(x: Span) -> Span:
    root = x.like(1) / inverse_sqrt(x)
    return Span(np.where(x.low == 0, 0, root.low), np.where(x.high == 0, 0, root.high), x.width)


def atan2(y: Span, x: Span) -> Span:
    return y.corners(np.arctan2, x).ulps(y.half_or(5, 4096))


def sinh(x: Span) -> Span:
    return (exp(x) - exp(-x)) * 0.5


def cosh(x: Span) -> Span:
    return (exp(x) + exp(-x)) * 0.5


def dot(x: Span, y: Span) -> Span:
    products = x * y
    return (
        products
        if products.low.ndim == 1
        else reduce(Span.__add__, map(products.__getitem__, range(len(products.low))))
    )


def _transposed(matrix: Span) -> Span:
    return Span(matrix.low.swapaxes(0, 1), matrix.high.swapaxes(0, 1), matrix.width)


def _mix(x: Span, y: Span, a: Span) -> Span:
    """A formula may be rearranged, and drivers do rearrange this one."""
    stated, usual = x * (-a + 1) + y * a, x + (y - x) * a
    return stated.hull(stated.low, stated.high, usual.low, usual.high)


def _smooth_step(low: Span, high: Span, x: Span) -> Span:
    t = ((x - low) / (high - low)).map(lambda value: np.clip(value, 0, 1))
    return t * t * (-(t * 2) + 3)


def _refract(incident: Span, normal: Span, eta: Span) -> Span:
    cosine = dot(normal, incident)
    k = -(eta * eta * (-(cosine * cosine) + 1)) + 1
    result = eta * incident - (eta * cosine + sqrt(k)) * normal
    return Span(np.where(k.high < 0, 0, result.low), np.where(k.high < 0, 0, result.high), k.width)


STATED: dict[str, Callable[..., Span]] = {
    "OpFAdd": Span.__add__,
    "OpFSub": Span.__sub__,
    "OpFMul": Span.__mul__,
    "OpVectorTimesScalar": Span.__mul__,
    "OpMatrixTimesScalar": Span.__mul__,
    "OpFDiv": Span.__truediv__,
    "OpFConvert": Span.rounded,
    "OpConvertSToF": Span.rounded,
    "OpConvertUToF": Span.rounded,
    "Exp": exp,
    "Exp2": exp2,
    "Log": log,
    "Log2": log2,
    "InverseSqrt": inverse_sqrt,
    "Sin": sin,
    "Cos": cos,
    "Atan": lambda x: atan2(x, x.like(1)),
    "Atan2": atan2,
}
"""Correctly rounded, or with a bound of their own."""

INHERITED: dict[str, Callable[..., Span]] = {
    "OpDot": dot,
    "OpMatrixTimesVector": lambda matrix, vector: dot(matrix, vector[:, None]),
    "OpVectorTimesMatrix": lambda vector, matrix: dot(_transposed(matrix), vector[:, None]),
    "OpMatrixTimesMatrix": lambda left, right: dot(left[:, None], _transposed(right)[:, :, None]),
    "OpFRem": lambda x, y: x - y * (x / y).map(np.trunc),
    "OpFMod": lambda x, y: x - y * (x / y).map(np.floor),
    "Fma": lambda a, b, c: a * b + c,
    "Pow": lambda x, y: exp2(y * log2(x)),
    "Sqrt": sqrt,
    "Radians": lambda x: x * (np.pi / 180),
    "Degrees": lambda x: x * (180 / np.pi),
    "Tan": lambda x: sin(x) / cos(x),
    "Asin": lambda x: atan2(x, sqrt(-(x * x) + 1)),
    "Acos": lambda x: atan2(sqrt(-(x * x) + 1), x),
    "Sinh": sinh,
    "Cosh": cosh,
    "Tanh": lambda x: sinh(x) / cosh(x),
    "Asinh": lambda x: log(x + sqrt(x * x + 1)),
    "Acosh": lambda x: log(x + sqrt(x * x - 1)),
    "Atanh": lambda x: log((x + 1) / (-x + 1)) * 0.5,
    "Length": lambda x: sqrt(dot(x, x)),
    "Distance": lambda x, y: sqrt(dot(x - y, x - y)),
    "Cross": lambda x, y: x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]],
    "Normalize": lambda x: x * inverse_sqrt(dot(x, x)),
    "Reflect": lambda x, y: x - dot(y, x) * 2 * y,
    "Refract": _refract,
    "FMix": _mix,
    "SmoothStep": _smooth_step,
}
"""These may be as far from the exact result, on either side, as their formula can get."""

UNSTATED = (
    "Determinant", "MatrixInverse", "OpGroupNonUniformFAdd", "OpGroupNonUniformFMul", "OpImageSample",
    "OpImageSparseSample", "OpImageQueryLod", "OpDPd", "OpFwidth", "PackHalf2x16",
)  # fmt: skip
"""The beginnings of the names of inexact instructions whose error is not worked out here."""
