"""Which pixels the shapes cover, as quads of 2 x 2 in the order of drawing."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.raster.setup import Shapes
from shadertrial.devices.reference.values import Array

_ROWS_AT_ONCE = 1 << 15
_QUAD_X, _QUAD_Y = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])


class Quads(Struct, frozen=True, kw_only=True):
    """One element for each lane. Four lanes in a row are a quad: its upper pixels, and then its lower ones."""

    shape: Array
    """It has length 1 if all lanes are of one shape."""
    x: Array
    y: Array
    covered: Array
    """The other lanes are helpers."""

    def holding(self, pixels: Array, width: int) -> "Quads":
        """Only the quads that have one of these pixels."""
        kept = np.isin(self.y * width + self.x, pixels).reshape(-1, 4).any(axis=1).repeat(4)
        shape = self.shape if len(self.shape) == 1 else self.shape[kept]
        return Quads(shape=shape, x=self.x[kept], y=self.y[kept], covered=self.covered[kept])


def cover(shapes: Shapes, size: tuple[int, int], most: int) -> Iterator[Quads]:
    """The quads with a covered pixel, at most `most` at a time."""
    width, height = size
    top = np.clip(np.ceil(shapes.rows[0]), 0, height).astype(np.int64)
    bottom = np.clip(np.floor(shapes.rows[1]) + 1, 0, height).astype(np.int64)
    for shape, row in _enumerate(np.where(bottom > top, (bottom + 1) // 2 - top // 2, 0), _ROWS_AT_ONCE):
        y = 2 * (top[shape] // 2 + row) + np.arange(2)[:, None]
        start, end = _spans(shapes.edges[..., shape], y, width)
        empty = (start >= end) | (y < top[shape]) | (y >= bottom[shape])
        start, end = np.where(empty, width + 1, start), np.where(empty, 0, end)
        left = start.min(axis=0) // 2
        for span, column in _enumerate(np.maximum((end.max(axis=0) + 1) // 2 - left, 0), most):
            x = 2 * (left[span] + column)[:, None] + _QUAD_X
            covered = (x >= start.T[span][:, _QUAD_Y]) & (x < end.T[span][:, _QUAD_Y])
            if not (needed := covered.any(axis=1)).all():
                span, x, covered = span[needed], x[needed], covered[needed]
            if len(span):
                owners = shape[span]
                yield Quads(
                    shape=owners[:1] if owners[0] == owners[-1] else owners.repeat(4),
                    x=x.ravel(),
                    y=(y[0, span, None] + _QUAD_Y).ravel(),
                    covered=covered.ravel(),
                )


def _enumerate(counts: Array, most: int) -> Iterator[tuple[Array, Array]]:
    """Each index with each number below its count, at most `most` pairs at a time."""
    ends = np.cumsum(counts)
    total = int(ends[-1]) if len(ends) else 0
    for start in range(0, total, most):
        serial = np.arange(start, min(start + most, total))
        index = np.searchsorted(ends, serial, side="right")
        yield index, serial - (ends[index] - counts[index])


def _spans(edges: Array, y: Array, width: int) -> tuple[Array, Array]:
    """In each row, the first x that is covered and the one after the last."""
    start, end = np.zeros(y.shape), np.full(y.shape, float(width))
    for a, b, c in edges:
        rest = b * y + c
        crossing = -rest / np.where(a == 0, 1, a)
        start = np.where(a > 0, np.fmax(start, np.ceil(crossing)), start)
        end = np.where(a < 0, np.fmin(end, np.floor(crossing) + 1), np.where((a == 0) & (rest < 0), 0, end))
    return np.minimum(start, width).astype(np.int64), np.maximum(end, 0).astype(np.int64)
