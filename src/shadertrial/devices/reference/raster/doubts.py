"""How far a conforming rasteriser may be from this one: at edges, in the depth test and in interpolation.

Only a run whose observer `follows_rasteriser` works this out. Every bound is generous.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.reference.apis.drawing import VULKAN_DRAWING
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.raster.clipping import Pieces
from shadertrial.devices.reference.raster.coverage import cover
from shadertrial.devices.reference.raster.setup import Grid, set_up
from shadertrial.devices.reference.values import Array, Lanes, move, stack

RELATIVE_ERROR = 2.0**-12
"""Neither API bounds the rounding in interpolation. This is conceded, as a share of the greatest value at a vertex."""
_MOST_DRIFT = 1 / 4
"""In pixels. If the vertex shader's own errors can move a vertex further, nothing is known of any pixel."""
_BESIDE_LINES = 1.5
"""In pixels. Vulkan lets a line's fragments stray by one, and a point's size is rounded."""
_QUADS_AT_ONCE = 1 << 14


class Doubts:
    def __init__(self, observer: Observer, grid: Grid, placing: Mapping[str, Sequence[Lanes]]) -> None:
        """`placing` has the components of the outputs that decide which pixels are covered, by built-in."""
        self.observer, self._grid = observer, grid
        bits = (VULKAN_DRAWING if observer.either_api else grid.conventions).subpixel_bits
        self.reach = 2 * 2.0**-bits + self._drift(placing)
        """In pixels, how far a vertex may move: by a step of the grid, and by another once it has been clipped."""
        width, height = grid.size
        self._unsure = observer.unsure_pixels = np.zeros(width * height, np.bool_)
        # Direct3D 15.4: a primitive with an infinity in its position may or may not be discarded.
        self._unsure |= not all(np.isfinite(each.data).all() for parts in placing.values() for each in parts)
        self._depth_errors = np.zeros(width * height, np.float32)

    def note_edges(self, pieces: Pieces, point_sizes: Array) -> None:
        """Doubt each quad in which moving the edges changes how often a pixel is covered."""
        (width, height), reach = self._grid.size, self.reach + (0 if len(pieces.weights) == 3 else _BESIDE_LINES)
        counts = np.zeros((height + height % 2, width + width % 2), np.int32)
        for sign in (1, -1):
            shapes = set_up(pieces, point_sizes, replace(self._grid, growth=sign * reach))
            for quads in cover(shapes, (width, height), _QUADS_AT_ONCE):
                np.add.at(counts, (quads.y[quads.covered], quads.x[quads.covered]), sign)
        if len(pieces.weights) == 1 and (point_sizes > 1).any():
            counts[:] = 1
        differs = counts.reshape(len(counts) // 2, 2, -1, 2).any(axis=(1, 3))
        self._unsure |= differs.repeat(2, axis=0).repeat(2, axis=1)[:height, :width].ravel()

    def note_depths(self, pixels: Array, depths: Array, errors: Array, nearest: Array) -> None:
        """Doubt each pixel where a fragment is too close to the nearest one so far for the test to be sure."""
        np.maximum.at(self._depth_errors, pixels, np.nan_to_num(errors, nan=np.inf))
        self._unsure[pixels[~(np.abs(np.clip(depths, 0, 1) - nearest) > 2 * self._depth_errors[pixels])]] = True

    def _drift(self, placing: Mapping[str, Sequence[Lanes]]) -> float:
        """How far the errors of the vertex shader can move a vertex. If that has no bound, they steer the draw."""
        values = move(lambda *arrays: stack(arrays), *(each for parts in placing.values() for each in parts))
        errors, cause = self.observer.error_of(values)
        if cause is None:
            return 0
        (x, y, z, w), others = values.data[:4].astype(np.float64), values.data[4:]
        share = errors[3] / np.abs(w)
        drift = max(self._grid.size) * (errors[:2] + np.abs([x, y]) * share).max(axis=0) / np.abs(w)
        # An inexact distance moves the edge where it crosses zero, by an amount that is not worked out.
        distances = np.concatenate([[z, w - z], others])
        slack = np.concatenate([[errors[2], errors[2] + errors[3]], errors[4:]])
        crosses = ((distances < slack).any(axis=1) & (slack != 0).any(axis=1)).any()
        if crosses or not (drift <= _MOST_DRIFT).all() or not (share <= RELATIVE_ERROR / 16).all():
            self.observer.steer(self.observer.labels.fold(cause), np.ones(1, np.bool_))
            return _MOST_DRIFT
        return float(drift.max())
