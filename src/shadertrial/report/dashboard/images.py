"""An image that a test expected, the one that it got, and where they differ."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image

from shadertrial.errors import Error
from shadertrial.pipeline.png_reader import Pixels, decode_png

_LONGEST_SIDE = 1024
_HIGHLIGHT = (255, 0, 128)
_FAINTEST = 0.2
_STRONG_DISTANCE = 32


@lru_cache(maxsize=16)
def compare_images(expected: bytes, actual: bytes) -> dict[str, bytes]:
    """PNG files by label, encoded afresh because a result file may come from anywhere. Empty if they are damaged."""
    try:
        images = {"Expected": decode_png(expected, "expected"), "Actual": decode_png(actual, "actual")}
    except Error:
        return {}
    if images["Expected"].shape == images["Actual"].shape:
        images["Difference"] = _difference(images["Expected"], images["Actual"])
    return {label: _encode(pixels) for label, pixels in images.items()}


def _difference(expected: Pixels, actual: Pixels) -> Pixels:
    """The expected image, pale and grey, with differing pixels in one colour: faint for a rounding, else strong."""
    pale = 215 + expected.max(axis=2, keepdims=True) // 8
    distance = (np.maximum(expected, actual) - np.minimum(expected, actual)).max(axis=2, keepdims=True)
    strength = np.minimum(_FAINTEST + distance / np.float32(_STRONG_DISTANCE), 1) * (distance > 0)
    mixed: Pixels = (pale + (np.array(_HIGHLIGHT, np.float32) - pale) * strength).astype(np.uint8)
    return mixed


def _encode(pixels: Pixels) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()
