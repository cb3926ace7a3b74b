"""Holds the device's values and the expected ones against the ranges that a run has found."""

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.values import Array
from shadertrial.routes.replay.experiment import Experiment, Observed
from shadertrial.routes.replay.records import Fit
from shadertrial.routes.replay.tolerance import as_floats

_FOLDING_ULPS = 4
"""Two compilers may fold one constant at different precisions, so results this close are not told apart."""


class Limits(Struct, frozen=True, eq=False):
    """For each element of a buffer and then each counter: the reference device's bits, and the ends of its range."""

    bits: Array
    low: Array
    high: Array
    cause: Array
    """The plain label of all that makes it inexact or open."""
    is_open: Array

    def __getitem__(self, index: Array) -> "Limits":
        return Limits(self.bits[index], self.low[index], self.high[index], self.cause[index], self.is_open[index])


class Fits:
    """For each wrong element of a stretch, the `Fit` of the device's value and of the expected one."""

    def __init__(self, experiment: Experiment, seen: Observed, limits: Limits, is_rough: Array) -> None:
        bits, low, high = (each.astype(seen.actual.dtype) for each in (limits.bits, limits.low, limits.high))
        actual, expected = seen.actual[seen.wrong], seen.expected[seen.wrong]
        self._bits, self._least, self._most = bits, _numbers(low), _numbers(high)
        self._is_float = seen.is_float | (low != high)  # A buffer of integers can hold the bits of floats.
        # A bound may miss a transformation that nobody thought of, so a value has to lie well outside it.
        self._margin = (self._most - self._least) / 2 + np.abs(_numbers(bits)) * seen.relative_error
        is_tight = ~limits.is_open & ~is_rough & (low != high)

        same = seen.equal(bits, actual)
        self.device = _first_that_holds(
            certain=same & (low == high) & ~limits.is_open,
            possible=same | (is_tight & self._within(actual)),
            unsure=limits.is_open | self._near(actual),
        )
        self.is_right, low_passes, high_passes = (~experiment.fails(seen, each) for each in (bits, low, high))
        self.expected = _first_that_holds(
            certain=self.is_right & low_passes & high_passes & ~limits.is_open,
            possible=self.is_right | (is_tight & (low_passes | high_passes | self._within(expected))),
            unsure=limits.is_open | low_passes | high_passes | self._near(expected),
        )

    def span(self, position: int) -> tuple[float, float] | None:
        """A generous range around what is permitted for a finite float."""
        bits, least, most = self._bits[position : position + 1], self._least[position], self._most[position]
        slack = self._margin[position] + _FOLDING_ULPS * abs(_numbers(bits ^ 1)[0] - _numbers(bits)[0])
        is_number = self._is_float[position] and np.isfinite(least + most)
        return (float(least - slack), float(most + slack)) if is_number else None

    def _within(self, bits: Array, slack: Array | float = 0) -> Array:
        number = _numbers(bits)
        return np.asarray(self._is_float & (self._least - slack <= number) & (number <= self._most + slack))

    def _near(self, bits: Array) -> Array:
        """Even where a float is only moved, no API fixes the payload of a NaN, and an image may flush a denormal."""
        own, number = _numbers(self._bits), _numbers(bits)
        least_normal = np.finfo(f"f{max(bits.itemsize, 2)}").tiny
        special = (np.isnan(own) & np.isnan(number)) | ((number == 0) & (np.abs(own) < least_normal))
        return np.asarray(self._within(bits, self._margin) | (self._is_float & special))


def _first_that_holds(*, certain: Array, possible: Array, unsure: Array) -> Array:
    return np.select([certain, possible, unsure], [Fit.CERTAIN, Fit.POSSIBLE, Fit.UNSURE], Fit.IMPOSSIBLE)


def _numbers(bits: Array) -> Array:
    return as_floats(bits) if bits.itemsize > 1 else bits.astype(np.float64)
