"""How far apart two images are, and the rules that a test sets for that."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shadertrial.pipeline.codecs import Choice, Float, Key, List, Record
from shadertrial.pipeline.document import Document
from shadertrial.pipeline.model import Format

VISIBLE = 2.3
"""The CIE76 distance that is just noticeable."""
INTERVALS = 10

UNIT = (np.arange(256) / 255).astype(np.float32).astype(np.float64)
"""Each 8-bit level on the scale from 0 to 1, at upstream's precision."""

# sRGB's primaries under D65. Upstream applies them to the encoded levels, which run to 1, and divides by a
# white that runs to 100. Its distances are therefore far smaller than CIE76's, and every threshold is tuned to them.
_RGB_TO_XYZ = np.array(
    [[0.4124564, 0.3575761, 0.1804375], [0.2126729, 0.7151522, 0.0721750], [0.0193339, 0.1191920, 0.9503041]]
)
_WHITE = (95.047, 100.0, 108.883)
_CIE_EPSILON, _CIE_KAPPA = 216 / 24389, 24389 / 27
_PIXELS_AT_ONCE = 1 << 16


class ImageRule(Struct, frozen=True, kw_only=True):
    type: str
    limit: float = 0.0
    limits: tuple[float, ...] = ()
    """For `Intervals`, the percentage of the pixels that may fall in each interval of the histogram."""


class Difference(Struct, frozen=True, kw_only=True):
    pixels: int
    furthest: float
    rms: float
    """As upstream defines it: the root of the mean distance, which is not squared first."""
    visible_rms: float
    """`rms` over only the visibly different pixels, or NaN if there are none."""
    histogram: tuple[int, ...]
    """The visibly different pixels, in intervals of distance 1 from `VISIBLE`; the last is open."""

    @property
    def visible(self) -> int:
        return sum(self.histogram)

    def percent(self, count: int) -> float:
        return count / self.pixels * 100


# What each rule with one limit measures, and how its failure starts.
_MEASURES: dict[str, tuple[Callable[[Difference], float], str]] = {
    "Furthest": (lambda found: found.furthest, "Furthest color distance check failed:"),
    "RMS": (lambda found: found.rms, "RMS check failed. RMS"),
    "DiffRMS": (lambda found: found.visible_rms, "Differing RMS check failed. RMS of differing pixels"),
    "PixelPercent": (lambda found: found.percent(found.visible), "PixelPercent check failed. Difference percent"),
}

DEFAULT_RULES = (ImageRule(type="Furthest", limit=VISIBLE),)

_RULES = List(
    Record(
        ImageRule,
        Key("Type", "type", Choice([*_MEASURES, "Intervals"])),
        Key("Val", "limit", Float(Format.FLOAT64), required=True, only=("type", list(_MEASURES))),
        Key("Vals", "limits", List(Float(Format.FLOAT64)), required=True, only=("type", ["Intervals"])),
    )
)


def load_rules(data: bytes, path: str) -> Sequence[ImageRule]:
    return Document(data, path).read(_RULES.read)


def measure(expected: NDArray[np.uint8], actual: NDArray[np.uint8]) -> Difference:
    """Compare two RGB images of one size."""
    one, other = expected.reshape(-1, 3), actual.reshape(-1, 3)
    total = visible_total = furthest = 0.0
    histogram = np.zeros(INTERVALS, np.int64)
    for start in range(0, len(one), _PIXELS_AT_ONCE):
        left, right = one[start : start + _PIXELS_AT_ONCE], other[start : start + _PIXELS_AT_ONCE]
        unequal = left != right
        if not unequal.any():
            continue
        differing = np.flatnonzero(unequal[:, 0] | unequal[:, 1] | unequal[:, 2])
        distances = colour_distances(left[differing], right[differing])
        visible = distances[distances > VISIBLE]
        total, visible_total = total + distances.sum(), visible_total + visible.sum()
        furthest = max(furthest, distances.max())
        histogram += np.bincount(np.minimum(visible - VISIBLE, INTERVALS - 1).astype(np.intp), minlength=INTERVALS)
    return Difference(
        pixels=len(one),
        furthest=float(furthest),
        rms=math.sqrt(total / len(one)),
        visible_rms=math.sqrt(visible_total / histogram.sum()) if histogram.any() else math.nan,
        histogram=tuple(histogram.tolist()),
    )


def colour_distances(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The distance between each pair of pixels, which are rows of red, green and blue."""
    return np.asarray(np.sqrt(np.square(_lab(one) - _lab(other)).sum(axis=0)))


def _lab(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Convert pixels to the CIELAB colour space, as one row each of L*, a* and b*."""
    red, green, blue = (UNIT.take(pixels[:, channel]) for channel in range(3))
    x, y, z = (
        _compressed((red * weights[0] + green * weights[1] + blue * weights[2]) / white)
        for weights, white in zip(_RGB_TO_XYZ, _WHITE, strict=True)
    )
    return np.stack((np.maximum(0, 116 * y - 16), 500 * (x - y), 200 * (y - z)))


def _compressed(ratio: NDArray[np.float64]) -> NDArray[np.float64]:
    compressed = (_CIE_KAPPA * ratio + 16) / 116
    np.cbrt(ratio, out=compressed, where=ratio > _CIE_EPSILON)
    return compressed


def violation(rule: ImageRule, found: Difference) -> str | None:
    """Upstream's message if the images break the rule."""
    if rule.type in _MEASURES:
        measured, words = _MEASURES[rule.type]
        value = measured(found)
        return f"{words} {value:e} above threshold {rule.limit:e}" if value > rule.limit else None
    for index, count in enumerate(found.histogram):
        if index >= len(rule.limits):
            if count:
                return f"Interval[{index}]: Contains non-zero value: {count}"
        elif (percent := found.percent(count)) > rule.limits[index]:
            return f"Interval[{index}]: Out of range. Maximum: {rule.limits[index]:e} Actual: {percent:e}"
    return None


def describe(found: Difference) -> str:
    """The statistics as upstream prints them."""
    lines = [
        f"RMS Difference: {found.rms:e}",
        f"Furthest Pixel Difference: {found.furthest:e}",
        f"Pixels with visible differences: {found.visible} {found.percent(found.visible):e}%",
        f"RMS Different Pixels Only: {found.visible_rms:e}",
        f"Total Pixels: {found.pixels}",
        "Histogram Data:",
        *(f"\t[{index}]: {count} {found.percent(count):e}" for index, count in enumerate(found.histogram)),
    ]
    return "\n".join(lines) + "\n"
