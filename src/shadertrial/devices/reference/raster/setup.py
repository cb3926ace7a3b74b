"""Triangles, lines and points as convex shapes in the target.

A plane is the (a, b, c) of a * x + b * y + c, where x and y are whole numbers at the pixels' samples. Vertices are
snapped to a grid, so the planes of edges are exact and neighbours share no sample and miss none.
"""

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.raster.clipping import Pieces
from shadertrial.devices.reference.values import Array

SUBPIXEL_BITS = 8
_TIE = 2.0 ** (-2 * SUBPIXEL_BITS - 3)
"""Less than any step of an edge's plane, so that adding it decides only the samples that lie on the edge."""
_EVERYWHERE = np.array([[0.0], [0.0], [1.0]])
_MAX_POINT_SIZE = 1024


class Grid(Struct, frozen=True, kw_only=True):
    """The target's size, and how exactly primitives are laid on it."""

    size: tuple[int, int]
    conventions: Conventions
    subpixel_bits: int = SUBPIXEL_BITS
    top_left: bool = True
    """Whether top and left edges own the samples on them. If not, bottom and right edges do."""
    growth: float = 0
    """How many pixels every edge is moved outward by."""


class Shapes(Struct, frozen=True, kw_only=True):
    """The last axis runs over the shapes."""

    primitive: Array
    edges: Array
    """Planes, of which none is negative at a sample that is covered: (edges, 3, shapes)."""
    weights: Array
    """For each vertex of the primitive, the plane of its weight with perspective, not yet divided by their sum."""
    scale: Array
    """Dividing the sum of the weights by this gives 1/w."""
    front: Array
    rows: Array
    """The least and the greatest y that each shape reaches."""


class _Outline(Struct, frozen=True):
    edges: Array
    weights: Array
    """For each corner, the plane of its weight without perspective. Together they make `total`."""
    total: Array
    front: Array
    reach: Array | float
    """How far the shape goes beyond its corners."""


def set_up(pieces: Pieces, point_sizes: Array, grid: Grid) -> Shapes:
    """`point_sizes` has one for each vertex of the draw."""
    x, y = _project(pieces.position, grid)
    if len(x) == 1:
        outline = _points(x[0], y[0], point_sizes[pieces.primitive], grid)
    else:
        outline = _lines(x, y, grid) if len(x) == 2 else _triangles(x, y, grid)
    # Scaling by the greatest w keeps the planes exact where all corners have the same.
    w = pieces.position[:, 3]
    greatest = w.max(axis=0)
    weights = np.einsum("cks,cvs->vks", outline.weights * (greatest / w)[:, None], pieces.weights)
    edges = np.concatenate([outline.edges, _clip_edges(pieces.distances, weights)])
    edges[:, 2] += grid.growth * (np.abs(edges[:, 0]) + np.abs(edges[:, 1]))
    # A shape without an area may have one on another grid.
    reach, kept = outline.reach + max(grid.growth, 0), (outline.total > 0) | (grid.growth > 0)
    return Shapes(
        primitive=pieces.primitive[kept],
        edges=edges[..., kept],
        weights=weights[..., kept],
        scale=(outline.total * greatest)[kept],
        front=outline.front[kept],
        rows=np.stack([y.min(axis=0) - reach, y.max(axis=0) + reach])[:, kept],
    )


def _project(position: Array, grid: Grid) -> tuple[Array, Array]:
    conventions, (width, height), steps = grid.conventions, grid.size, 1 << grid.subpixel_bits
    x, y = position[:, 0] / position[:, 3], position[:, 1] / position[:, 3]
    x, y = (1 + x) * width / 2, (1 - y if conventions.y_up else 1 + y) * height / 2
    return np.rint(x * steps) / steps - conventions.pixel_centre, np.rint(y * steps) / steps - conventions.pixel_centre


def _with_fill_rule(edges: Array, grid: Grid) -> Array:
    a, b, c = edges.swapaxes(0, 1)
    owns = ((a > 0) | ((a == 0) & (b > 0))) == grid.top_left
    return np.stack([a, b, c + np.where(owns, _TIE, -_TIE)], axis=1)


def _through(x0: Array, y0: Array, x1: Array, y1: Array) -> Array:
    """The plane that is zero on the line through two points, and positive to its right in the image."""
    return np.stack([y0 - y1, x1 - x0, x0 * y1 - x1 * y0], axis=-2)


def _triangles(x: Array, y: Array, grid: Grid) -> _Outline:
    opposite = _through(x[[1, 2, 0]], y[[1, 2, 0]], x[[2, 0, 1]], y[[2, 0, 1]])
    area = opposite[:, 2].sum(axis=0)
    opposite = opposite * np.where(area < 0, -1, 1)
    front = (area < 0) == grid.conventions.counter_clockwise_front
    return _Outline(_with_fill_rule(opposite, grid), opposite, np.abs(area), front, 0)


def _lines(x: Array, y: Array, grid: Grid) -> _Outline:
    """A band one pixel wide along the minor axis, whose ends follow the diamond-exit rule."""
    along_x = np.abs(x[1] - x[0]) >= np.abs(y[1] - y[0])
    major = np.where(along_x, x, y)
    direction, length = np.sign(major[1] - major[0]), np.abs(major[1] - major[0])

    def past(place: Array) -> Array:
        return np.stack([along_x * direction, ~along_x * direction, -place * direction])

    middle, half = _through(x[0], y[0], x[1], y[1]), _EVERYWHERE * length / 2
    sides = _with_fill_rule(np.stack([half + middle, half - middle]), grid)
    # An end inside a pixel's diamond counts as its centre: the first pixel is then drawn, and the last is not.
    nearest_x, nearest_y = np.ceil(x - 0.5), np.ceil(y - 0.5)
    distance = np.abs(x - nearest_x) + np.abs(y - nearest_y)
    inside = (distance < 0.5) | ((distance == 0.5) & ((y > nearest_y) | (~along_x & (x - nearest_x == 0.5))))
    start, end = np.where(inside, np.where(along_x, nearest_x, nearest_y), major)
    edges = np.concatenate([sides, [past(start), -past(end) - _EVERYWHERE * _TIE]])
    return _Outline(edges, np.stack([-past(major[1]), past(major[0])]), length, np.ones(len(length), np.bool_), 1)


def _points(x: Array, y: Array, sizes: Array, grid: Grid) -> _Outline:
    half, one, zero = np.fmin(np.fmax(sizes, 1), _MAX_POINT_SIZE) / 2, np.ones_like(x), np.zeros_like(x)
    edges = np.array([[one, zero, half - x], [-one, zero, half + x], [zero, one, half - y], [zero, -one, half + y]])
    return _Outline(_with_fill_rule(edges, grid), np.array([[zero, zero, one]]), one, one > 0, half)


def _clip_edges(distances: Array, weights: Array) -> Array:
    """An edge for each distance that is negative at some vertex. Rounding must not cut a shape that is all inside."""
    crossed = np.asarray((distances < 0).any(axis=0))
    needed = crossed.any(axis=-1)
    planes = np.einsum("vds,vks->dks", np.nan_to_num(distances[:, needed], posinf=1e38, neginf=-1e38), weights)
    return np.where(crossed[needed, None], planes, _EVERYWHERE)
