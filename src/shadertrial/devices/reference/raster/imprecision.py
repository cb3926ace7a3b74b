"""A rasteriser that errs by more than a conforming one can, for replays that show which values are beyond doubt."""

import numpy as np

from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.values import Array

_RELATIVE_ERROR = 2.0**-12
"""Neither API bounds the error of interpolation. This is conceded, as a share of the greatest value at a vertex."""


class Imprecision:
    """Even seeds move every edge outward, and odd ones inward. The other errors are random for each lane."""

    def __init__(self, seed: int, conventions: Conventions) -> None:
        self._random = np.random.default_rng(seed)
        self._reach = 2 * 2.0**-conventions.subpixel_bits
        """In pixels: a step of the grid for snapping a vertex, and another for one that clipping has made."""
        self.growth = -self._reach if seed % 2 else self._reach

    def offsets(self, lanes: int) -> Array:
        """Moving the vertices changes what is interpolated as moving the sample would."""
        return self._signs((2, lanes)) * self._reach

    def errors(self, blend: Array, values: Array) -> Array:
        """`blend` is the sum of the terms' magnitudes, which is the greater outside the primitive."""
        return np.asarray(self._signs(blend.shape) * _RELATIVE_ERROR * np.fmax(blend, np.abs(values).max(axis=0)))

    def _signs(self, shape: tuple[int, ...]) -> Array:
        return self._random.integers(2, size=shape) * 2 - 1
