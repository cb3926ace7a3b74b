"""An image that a test expected, the one that it got, and where they differ."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image

from shadertrial.errors import Error
from shadertrial.pipeline.png_reader import Pixels, decode_png

_LONGEST_SIDE = 1024
_HIGHLIGHT = (255, 0, 128)


@lru_cache(maxsize=16)
def compare_images(expected: bytes, actual: bytes) -> dict[str, bytes]:
    """PNG files by label, encoded afresh because a result file may come from anywhere. None if they cannot be read."""
    try:
        images = {"Expected": decode_png(expected, "expected"), "Actual": decode_png(actual, "actual")}
    except Error:
        return {}
    if images["Expected"].shape == images["Actual"].shape:
        images["Difference"] = _difference(images["Expected"], images["Actual"])
    return {label: _encode(pixels) for label, pixels in images.items()}


def _difference(expected: Pixels, actual: Pixels) -> Pixels:
    """The expected image, pale and grey, with each differing pixel in one strong colour."""
    pale = 191 + expected.max(axis=2, keepdims=True) // 4
    differs = (expected != actual).any(axis=2, keepdims=True)
    return np.where(differs, np.array(_HIGHLIGHT, np.uint8), pale).astype(np.uint8)


def _encode(pixels: Pixels) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()
