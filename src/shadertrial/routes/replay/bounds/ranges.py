"""Ranges travel as labels, so that the reference device moves them through memory and control flow as it does taints.

A plain label means that a value is open. A label from `_FIRST_RANGE` on stands for one row of a table of ranges.
"""

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.observer import Detail, Observer
from shadertrial.devices.reference.taint import MAX_LABELS, Labels, Origin
from shadertrial.devices.reference.values import CLEAN, Array, Lanes, Taint, spread, unsigned
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.terms import FIELDS, WIDE, Term

_FIRST_RANGE = 1 << 24
_MOST_RANGES = 1 << 19
"""The table then takes 64 MiB."""
_BOUNDED_BY_RANGES = (rules.FUSED, rules.UNFUSED, rules.WIDER_INTERMEDIATE)
_ABOUT_ZERO = (rules.DENORMAL, rules.SIGNED_ZERO)


class Bounded(Struct, frozen=True, eq=False):
    """Floats, each with the least and the greatest value that it may have."""

    low: Array
    high: Array
    cause: Array
    """The plain label of what makes it inexact, or 0."""
    term: Term


class RangeLabels(Labels):
    def __init__(self) -> None:
        super().__init__(MAX_LABELS)
        self._count = 1
        self._numbers = np.zeros((2 + FIELDS, 1024), WIDE)
        self._facts = np.zeros((3, 1024), np.uint64)
        """For each range, its cause, and the bits and the size of the number that it belongs to."""

    def plain(self, taint: Array) -> Array:
        """Forget the ranges: an inexact value becomes open, and an exact one clean."""
        ranged = taint >= _FIRST_RANGE
        if not np.count_nonzero(ranged):
            return taint
        return np.where(ranged, self._facts[0, (taint - _FIRST_RANGE) * ranged], taint).astype(np.int32)

    def join(self, a: Taint, b: Taint) -> Taint:
        if a is None or b is None:
            return b if a is None else a
        return np.where(a == 0, b, np.where(b == 0, a, np.asarray(super().join(self.plain(a), self.plain(b)))))

    def union(self, a: int, b: int) -> int:
        first, second = self.plain(np.array([a, b])).tolist()
        return super().union(first, second)

    def read(self, value: Lanes) -> tuple[Bounded, Taint]:
        """The ranges of floats, and the plain labels of those that are open."""
        exact = value.data.astype(WIDE)
        if value.taint is None:
            return Bounded(exact, exact, CLEAN, Term.leaf(exact, exact)), None
        rows = (value.taint - _FIRST_RANGE) * (value.taint >= _FIRST_RANGE)
        cause, bits, size = self._facts[:, rows]
        # A label may have reached another value, such as one half of the number that it was made for.
        known = (bits == unsigned(value.data)) & (size == value.data.itemsize)
        otherwise = (exact, exact, *Term.leaf(exact, exact).fields)
        low, high, *fields = (np.where(known, *pair) for pair in zip(self._numbers[:, rows], otherwise, strict=True))
        opened = np.where(known, 0, self.plain(value.taint)).astype(np.int32)
        bounded = Bounded(low, high, (cause * known).astype(np.int32), Term(*fields))
        return bounded, opened if np.count_nonzero(opened) else None

    def write(self, data: Array, bounded: Bounded) -> Array | None:
        """Labels for the ranges of these floats, or None if the table is full."""
        shape = np.broadcast(data, bounded.low, bounded.high, bounded.cause, *bounded.term.fields).shape
        start, end = self._count, self._count + int(np.prod(shape))
        if end > _MOST_RANGES:
            return None
        if end > self._facts.shape[1]:
            room = ((0, 0), (0, end))
            self._numbers, self._facts = np.pad(self._numbers, room), np.pad(self._facts, room)
        for row, field in enumerate((bounded.low, bounded.high, *bounded.term.fields)):
            self._numbers[row, start:end] = spread(field, shape).ravel()
        for row, field in enumerate((bounded.cause, unsigned(data), np.array(data.itemsize))):
            self._facts[row, start:end] = spread(field, shape).ravel()
        self._count = end
        return np.arange(_FIRST_RANGE + start, _FIRST_RANGE + end, dtype=np.int32).reshape(shape)


class RangeObserver(Observer):
    """Watches for everything, and keeps the findings that a range covers from making a value open."""

    labels: RangeLabels

    def __init__(self, earlier: Observer | None, *, either_api: bool = False) -> None:
        super().__init__(undefined=True, choices=True, known_races=earlier.late_races if earlier else None)
        self.labels = RangeLabels()
        self.trusts_fences, self.follows_rasteriser, self.either_api = False, True, either_api
        self.has_range = False
        """Whether the running instruction's result is going to get a range."""
        self._marks: dict[tuple[rules.Rule, int], int] = {}

    def flag(self, rule: rules.Rule, instruction: int, batch: Batch, where: Array, detail: Detail) -> Taint:
        if self.has_range and rule in (*_BOUNDED_BY_RANGES, *_ABOUT_ZERO):
            return None
        return self.mark(rule, instruction, where)

    def error_of(self, value: Lanes) -> tuple[Array, Taint]:
        bounded, opened = self.labels.read(value)
        error = np.maximum(bounded.high - value.data, value.data - bounded.low).astype(np.float64)
        cause = self.labels.join(bounded.cause, opened)
        error = error if opened is None else np.where(opened != 0, np.inf, error)
        return error, spread(cause, error.shape) if cause is not None and np.count_nonzero(cause) else None

    def with_error(self, data: Array, error: Array, cause: Taint, instruction: int) -> Lanes:
        """The rasteriser's bounds are generous, so a value inside one is not shown to be permitted."""
        for rule in (freedoms.RASTER_PRECISION, freedoms.ROUGH):
            cause = self.labels.join(cause, self.mark(rule, instruction, error != 0))
        if cause is None:
            return Lanes(data)
        low, high = data.astype(WIDE) - error, data.astype(WIDE) + error
        ranges = self.labels.write(data, Bounded(low, high, cause, Term.leaf(low, high)))
        if ranges is None:
            return Lanes(data, self.labels.join(cause, self.mark(freedoms.TOO_LARGE, instruction)))
        return Lanes(data, np.where(np.isfinite(low + high), ranges, cause))

    def mark(self, rule: rules.Rule, instruction: int, where: Array | bool = True) -> Taint:
        """A plain label that names the rule and the instruction, wherever `where` is set."""
        if not np.count_nonzero(where):
            return None
        if (rule, instruction) not in self._marks:
            self._marks[rule, instruction] = self.labels.new(Origin(instruction, rule))
        return np.atleast_1d(np.int32(self._marks[rule, instruction]) * where).astype(np.int32)
