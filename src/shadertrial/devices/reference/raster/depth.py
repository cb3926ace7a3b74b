"""The depth test, against a buffer of 32-bit floats that starts as 1."""

import numpy as np

from shadertrial.devices.reference.values import Array

_FARTHEST = int(np.float32(1).view(np.int32))


class DepthBuffer:
    """Depths lie between 0 and 1, so they are kept and compared as their bits."""

    def __init__(self, pixels: int, equal_passes: bool) -> None:
        self._nearest = np.full(pixels, _FARTHEST, np.int32)
        self._passes = np.less_equal if equal_passes else np.less

    def test(self, pixels: Array, depths: Array, *, distinct: bool) -> tuple[Array, Array]:
        """Test fragments one after another, and write those that pass. With `distinct`, no two are of one pixel.

        Returns which pass, and the depth that each was compared with.
        """
        bits = np.abs(np.fmin(np.fmax(depths, 0), 1).astype(np.float32)).view(np.int32)
        nearest = self._nearest[pixels]
        if not distinct:
            nearest = np.minimum(nearest, _nearest_before(pixels, bits))
        passed = np.asarray(self._passes(bits, nearest))
        self._nearest[pixels[passed]] = bits[passed]
        return passed, nearest.astype(np.int32).view(np.float32)


def _nearest_before(pixels: Array, bits: Array) -> Array:
    """For each fragment, the least depth among the earlier ones of its pixel."""
    order = np.argsort(pixels, kind="stable")
    # Each pixel's keys are below all those of the pixel before it, so one running minimum serves them all.
    base = pixels[order].astype(np.int64) << 32
    running = np.minimum.accumulate(bits[order] - base)
    nearest = np.full(len(bits), _FARTHEST, np.int64)
    nearest[order[1:]] = np.minimum(running[:-1] + base[1:], _FARTHEST)
    return nearest
