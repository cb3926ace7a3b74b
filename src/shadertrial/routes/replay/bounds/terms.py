"""Bounds that hold however sums and products are regrouped, distributed or fused.

Multiplied out, an expression is a sum of products of its leaves. No way of computing it errs by more than its count
of roundings, times the unit of rounding, times the sum of those products' magnitudes (Higham, "Accuracy and Stability
of Numerical Algorithms", chapters 3 and 4).
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from shadertrial.devices.reference.values import Array

WIDE = np.longdouble
FIELDS = 6
_MOST_ERROR = 1 / 4
"""The first-order bound is used only while the roundings add up to less than this share of the magnitude."""


class Term:
    """An expression's value in real arithmetic, with what is needed to bound its rounding. Each field is an array."""

    def __init__(self, *fields: Array) -> None:
        self.centre, self.carried, self.magnitude, self.grain, self.roundings, self.extent = self.fields = fields
        """`carried` is the error of the leaves, and `grain` a power of two that divides every product. No part of a
        product is greater than `extent` or smaller than its inverse."""

    @classmethod
    def leaf(cls, low: Array, high: Array) -> "Term":
        centre, size = np.where(low == high, low, (low + high) / 2), np.maximum(np.abs(low), np.abs(high))
        extent = np.maximum(size, 1 / np.where(size == 0, 1, size))
        return cls(centre, (high - low) / 2, size, grain_of(centre), np.zeros_like(centre), extent)

    @classmethod
    def number(cls, value: float) -> "Term":
        exact = np.array([value], WIDE)
        return cls.leaf(exact, exact)

    def map(self, move: Callable[[Array], Array]) -> "Term":
        """Rearrange the components."""
        return Term(*map(move, np.broadcast_arrays(*self.fields)))

    def __getitem__(self, index: Any) -> "Term":
        return self.map(lambda field: field[index])

    def __neg__(self) -> "Term":
        return Term(-self.centre, *self.fields[1:])

    def __add__(self, other: "Term") -> "Term":
        return Term(
            self.centre + other.centre,
            self.carried + other.carried,
            self.magnitude + other.magnitude,
            np.minimum(self.grain, other.grain),
            self.roundings + other.roundings + 1,
            np.maximum(self.extent, other.extent),
        )

    def __sub__(self, other: "Term") -> "Term":
        return self + -other

    def __mul__(self, other: "Term") -> "Term":
        return Term(
            self.centre * other.centre,
            self.carried * other.magnitude + other.carried * self.magnitude,
            self.magnitude * other.magnitude,
            self.grain * other.grain,
            (self.roundings + 1) * (other.roundings + 1),
            self.extent * other.extent,
        )

    def total(self) -> "Term":
        """The sum over the first axis. A scalar is its own."""
        shape = np.broadcast(*self.fields).shape
        return self if len(shape) == 1 else reduce(Term.__add__, (self[n] for n in range(shape[0])))

    def radius(self, width: int) -> Array:
        """How far from the centre any way of computing it at this width can end. It is NaN where nothing is known."""
        limits = np.finfo(f"f{width // 8}")
        share = self.roundings * WIDE(limits.eps)
        underflow = np.where(self.grain < limits.tiny, self.roundings * WIDE(limits.tiny), 0)
        error = self.carried + share * (1 + 2 * share) * self.magnitude + underflow
        # Where every partial result is a number of the type, nothing is ever rounded.
        fits = (self.carried == 0) & (self.magnitude * WIDE(limits.eps) <= 2 * self.grain) & (self.grain >= limits.tiny)
        overflows = (self.magnitude > limits.max) | ((self.extent > limits.max) & (self.roundings > 1))
        return np.where(overflows, np.nan, np.where(fits, 0, np.where(share < _MOST_ERROR, error, np.nan)))

    @property
    def cancels(self) -> Array:
        """Whether it is zero in real arithmetic, so that an optimiser may leave it out."""
        return np.asarray((self.carried == 0) & (np.abs(self.centre) <= self.magnitude * np.finfo(WIDE).eps))


def grain_of(values: Array) -> Array:
    """The value of each number's lowest set bit. Zero is a multiple of anything, and gets infinity."""
    fraction, exponent = np.frexp(np.nan_to_num(values.astype(np.float64)))
    whole = np.abs(np.ldexp(fraction, 53)).astype(np.int64)
    return np.where(whole == 0, np.inf, np.ldexp((whole & -whole).astype(WIDE), exponent - 53))


def _dot(x: Term, y: Term) -> Term:
    return (x * y).total()


def _transposed(matrix: Term) -> Term:
    return matrix.map(lambda field: field.swapaxes(0, 1))


POLYNOMIALS: dict[str, Callable[..., Term]] = {
    "OpFNegate": Term.__neg__,
    "OpFAdd": Term.__add__,
    "OpFSub": Term.__sub__,
    "OpFMul": Term.__mul__,
    "OpVectorTimesScalar": Term.__mul__,
    "OpMatrixTimesScalar": Term.__mul__,
    "Fma": lambda a, b, c: a * b + c,
    "OpFmaKHR": lambda a, b, c: a * b + c,
    "FMix": lambda x, y, a: x * (Term.number(1) - a) + y * a,
    "OpDot": _dot,
    "OpOuterProduct": lambda column, row: column[None] * row[:, None],
    "OpMatrixTimesVector": lambda matrix, vector: _dot(matrix, vector[:, None]),
    "OpVectorTimesMatrix": lambda vector, matrix: _dot(_transposed(matrix), vector[:, None]),
    "OpMatrixTimesMatrix": lambda left, right: _dot(left[:, None], _transposed(right)[:, :, None]),
    "Cross": lambda x, y: x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]],
    "Reflect": lambda x, normal: x - _dot(normal, x) * Term.number(2) * normal,
}
"""The operations that are made of sums and products alone."""
