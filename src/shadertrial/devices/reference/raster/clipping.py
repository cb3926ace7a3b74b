"""From a list of vertices to the primitives that can be seen, cut down to where they can be projected.

Only a primitive that leaves the guard band, or passes behind the eye, is cut. The depth range and the clip distances
are left to `setup`, which makes them further edges.
"""

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.values import Array

CORNERS = {"PointList": 1, "LineList": 2, "TriangleList": 3}
_GUARD_BAND = 1 << 14
"""In pixels from the middle of the target. Within it, products of coordinates are exact in double precision."""


class Vertices(Struct, frozen=True, kw_only=True):
    """What the vertex shader has told the rasteriser. The last axis runs over the vertices."""

    position: Array
    clip_distances: Array
    cull_distances: Array


class Pieces(Struct, frozen=True, kw_only=True):
    """Primitives and parts of primitives, in the order of drawing. The last axis runs over the pieces."""

    primitive: Array
    weights: Array
    """Each corner as a blend of its primitive's vertices: (corners, vertices, pieces)."""
    position: Array
    """In clip space: (corners, 4, pieces)."""
    distances: Array
    """What must not be negative, at the vertices of the primitive: (vertices, distances, pieces)."""


def vertices_of(primitive: Array, corners: int) -> Array:
    """The indices of each primitive's vertices, of which the first is the provoking one."""
    return np.asarray(primitive * corners + np.arange(corners)[:, None])


def clip(vertices: Vertices, corners: int, size: tuple[int, int]) -> Pieces:
    """Vertices that are left over at the end make no primitive."""
    indices = vertices_of(np.arange(vertices.position.shape[-1] // corners), corners)
    position, clips, culls = (
        each[:, indices].swapaxes(0, 1).astype(np.float64)
        for each in (vertices.position, vertices.clip_distances, vertices.cull_distances)
    )
    z, w = position[:, 2:3], position[:, 3:]
    distances = np.concatenate([z, w - z, clips], axis=1)
    guards = _guard_planes(size) @ position
    # Direct3D 15.4: a NaN discards the primitive if it is in a position or a clip distance, and is "out" for culling.
    hidden = (~(np.concatenate([distances, guards, culls], axis=1) >= 0)).all(axis=0).any(axis=0)
    visible = ~hidden & np.isfinite(position).all(axis=(0, 1)) & ~np.isnan(clips).any(axis=(0, 1))
    crossing = visible & (guards < 0).any(axis=(0, 1))

    whole = np.flatnonzero(visible & ~crossing)
    primitives, blends = [whole], [np.broadcast_to(np.eye(corners), (len(whole), corners, corners))]
    for number in np.flatnonzero(crossing).tolist():
        blends.append(_cut(guards[..., number]))
        primitives.append(np.full(len(blends[-1]), number))
    order = np.argsort(primitive := np.concatenate(primitives), kind="stable")
    primitive, weights = primitive[order], np.concatenate(blends)[order].transpose(1, 2, 0)
    position = np.einsum("cvp,vxp->cxp", weights, position[..., primitive])
    kept = (position[:, 3] > 0).all(axis=0)
    return Pieces(
        primitive=primitive[kept],
        weights=weights[..., kept],
        position=position[..., kept],
        distances=distances[..., primitive[kept]],
    )


def _guard_planes(size: tuple[int, int]) -> Array:
    """Four planes through the eye. What is inside all of them is in front of it."""
    x, y = (2 * _GUARD_BAND / extent for extent in size)
    return np.array([[1, 0, 0, x], [-1, 0, 0, x], [0, 1, 0, y], [0, -1, 0, y]])


def _cut(distances: Array) -> Array:
    """The weights of the pieces that are left of one primitive, given (vertices, planes) (Sutherland and Hodgman)."""
    corners = len(distances)
    outline = list(np.eye(corners))
    for plane in distances.T:
        kept = []
        for place, (start, end) in enumerate(zip(outline, outline[1:] + outline[:1], strict=True)):
            before, after = start @ plane, end @ plane
            if before >= 0:
                kept.append(start)
            if (before >= 0) != (after >= 0) and (corners == 3 or place == 0):
                kept.append((before * end - after * start) / (before - after))
        outline = kept
    if corners == 2:
        return np.array(outline).reshape(-1, 2, 2)
    return np.array([[outline[0], *outline[n : n + 2]] for n in range(1, len(outline) - 1)]).reshape(-1, 3, 3)
