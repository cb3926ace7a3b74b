"""From two images that differ to the elements of the buffer behind them."""

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from shadertrial.devices.reference.values import Array
from shadertrial.pipeline.image_rules import VISIBLE, colour_distances
from shadertrial.pipeline.model import Buffer, Format
from shadertrial.pipeline.png_reader import read_samples
from shadertrial.routes.images import displayed

CHANNEL_TOLERANCE = 1 / 512
"""Two values of a channel count as one if they are this close, once both are clamped as an image's are."""
_MOST_PIXELS = 24
"""How many of the wrong pixels are followed to their instructions."""


class WrongPixels(Struct, frozen=True, eq=False):
    """The arrays of values have a float for each element of the buffer."""

    expected: Array
    actual: Array
    elements: Array
    """The channels that differ in some of the visibly wrong pixels. They depend on the two files alone."""


def same_channels(one: Array, other: Array) -> Array:
    first, second = (np.clip(np.nan_to_num(each), 0, 1) for each in (one, other))
    return np.asarray(np.abs(first - second) <= CHANNEL_TOLERANCE)


def visibly_different(one: bytes, other: bytes) -> Array:
    """For each row and column of two PNG files of one size, whether `imgdiff` sees a difference."""
    first, second = displayed(one), displayed(other)
    return (colour_distances(first.reshape(-1, 3), second.reshape(-1, 3)) > VISIBLE).reshape(first.shape[:2])


def wrong_pixels(buffer: Buffer, golden: bytes, output: bytes) -> WrongPixels | None:
    """None unless both files hold the buffer's floats as the offloader writes them, and differ visibly."""
    shape = buffer.output_props.height, buffer.output_props.width, buffer.channels
    samples = [each for each in map(read_samples, (golden, output)) if each is not None and each.shape == shape]
    if buffer.format is not Format.FLOAT32 or len(samples) < 2:
        return None
    expected, actual = ((each / 0xFFFF).astype(np.float32) for each in samples)
    wrong = visibly_different(golden, output)
    # The pixels in the midst of wrong ones are the least likely to lie on an edge.
    inner = sliding_window_view(np.pad(wrong, 1, mode="edge"), (3, 3)).all(axis=(2, 3))
    pixels = np.flatnonzero(inner if inner.any() else wrong)
    chosen = np.zeros(shape[:2], np.bool_)
    chosen.flat[np.random.default_rng(0).permutation(pixels)[:_MOST_PIXELS]] = True
    elements = np.flatnonzero(chosen[..., None] & ~same_channels(expected, actual))
    return WrongPixels(expected.ravel(), actual.ravel(), elements) if len(elements) else None
