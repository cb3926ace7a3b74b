"""The result rule under which a set of floats passes."""

import math

import numpy as np

from shadertrial.devices.reference.values import Array
from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format, Rule

_MOST_ULPS = 1 << 13
"""A tolerance of more ULPs than this is given as an epsilon."""
_MOST_HALF_ULPS = 1 << 7
"""The same for halves, of which this many ULPs are an eighth of the value."""


def as_floats(bits: Array) -> Array:
    """The numbers that bit patterns of 16, 32 or 64 bits stand for."""
    return bits.view(f"<f{bits.itemsize}").astype(np.float64)


def least_tolerance(
    format: Format, expected: Array, actual: Array, preferred: Rule = Rule.ULP
) -> tuple[Rule, float] | None:
    """The rule and its amount that lets each bit pattern pass for the expected one. None if they need none.

    Values that are not finite are left out.
    """
    wanted, got = as_floats(expected), as_floats(actual)
    errors = np.abs(got - wanted)
    counted = np.isfinite(errors) & (errors > 0)
    if not counted.any():
        return None
    pairs = set(zip(actual[counted].tolist(), expected[counted].tolist(), strict=True))
    ulps = max(values.ulp_distance(format, *pair) or 0 for pair in pairs)
    # The ULP rule subtracts the bits of wider floats, so it cannot span zero.
    spans_zero = format is not Format.FLOAT16 and (np.signbit(wanted) != np.signbit(got))[counted].any()
    most_ulps = _MOST_HALF_ULPS if format is Format.FLOAT16 else _MOST_ULPS
    if preferred is not Rule.EPSILON and ulps <= most_ulps and not spans_zero:
        return Rule.ULP, ulps
    error = max(float(errors[counted].max()), float(np.finfo(np.float32).tiny) if format.size < 8 else 1e-300)
    unit = 10.0 ** (math.floor(math.log10(error)) - 1)
    return Rule.EPSILON, float(f"{(error // unit + 1) * unit:.2g}")
