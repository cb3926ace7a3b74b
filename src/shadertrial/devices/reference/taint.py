"""Labels that follow values. A label is a small number that stands for a set of origins."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.rules import Rule
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Taint, Value, fitted

MAX_LABELS = 200_000
"""The limit on labels, which bounds the memory that they take."""


class Origin(Struct, frozen=True, eq=False):
    """Where a taint starts: something suspect that an instruction did or, in a trace, the instruction itself."""

    instruction: int
    rule: Rule | None = None
    invocation: tuple[int, int, int] | None = None
    detail: str = ""


class Labels:
    """Once there are `limit` labels, the union of two is the newer: the value stays tainted, and loses some origins."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.origins: list[Origin] = []
        self._sets = [0]
        """For each label, a bit for each of its origins."""
        self._labels = {0: 0}

    def new(self, origin: Origin) -> int:
        self.origins.append(origin)
        return self._label(1 << len(self.origins) - 1)

    def _label(self, members: int) -> int:
        label = self._labels.setdefault(members, len(self._sets))
        if label == len(self._sets):
            self._sets.append(members)
        return label

    def union(self, a: int, b: int) -> int:
        members = self._sets[a] | self._sets[b]
        return self._label(members) if len(self._sets) < self._limit else self._labels.get(members, max(a, b))

    def join(self, a: Taint, b: Taint) -> Taint:
        """The union of two taints, element by element."""
        if a is None or b is None or a is b:
            return b if a is None else a
        if len(self._sets) >= self._limit:
            return np.asarray(np.maximum(a, b))
        high, low = np.maximum(a, b), np.minimum(a, b)
        clash = (low != 0) & (low != high)
        if np.count_nonzero(clash):
            pairs = high[clash].astype(np.int64) << 32 | low[clash]
            distinct = np.unique(pairs)
            unions = np.array([self.union(pair >> 32, pair & 0xFFFFFFFF) for pair in distinct.tolist()])
            high[clash] = unions[distinct.searchsorted(pairs)]
        return np.asarray(high)

    def fold(self, taint: Taint) -> Taint:
        """Join the taints of a value's components into one for each lane."""
        if taint is None or taint.ndim == 1:
            return taint
        return reduce(self.join, taint.reshape(-1, taint.shape[-1]), None)

    def of(self, value: Value) -> Taint:
        """Join all the taints in a value, a structure too, into one for each lane."""
        if not isinstance(value, tuple):
            return self.fold(value.taint)
        taint = None
        for part in value:
            if isinstance(part, tuple) or part.taint is not None:
                taint = self.join(taint, self.of(part))
        return taint

    def add(self, value: Any, taint: Taint) -> Any:
        """The value with a further taint on all its components."""
        if taint is None:
            return value
        if isinstance(value, Lanes):
            return Lanes(value.data, fitted(self.join(value.taint, taint), value.data))
        if isinstance(value, Pointer):
            return Pointer(value.region, value.offset, value.layout, self.join(value.taint, taint))
        return tuple(self.add(part, taint) for part in value)

    def origins_of(self, labels: Array) -> Iterator[Origin]:
        """The origins in any of the labels, in the order in which they arose."""
        members = reduce(int.__or__, [self._sets[label] for label in np.unique(labels).tolist()], 0)
        return (origin for origin, bit in zip(self.origins, bin(members)[:1:-1], strict=False) if bit == "1")

    def holding(self, origin: Origin, labels: Array) -> Array:
        """Whether each label has the origin."""
        bit = 1 << self.origins.index(origin)
        return np.take([bool(members & bit) for members in self._sets], labels)
