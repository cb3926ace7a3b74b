"""Vulkan's rules, on a device that is set up as offload-test-suite sets it up.

That is with `robustBufferAccess` and `robustImageAccess`, and without `maintenance8`. The accuracy is that of the two
tables in the specification's appendix "Precision of Individual Operations".
"""

from collections.abc import Callable

import numpy as np

from shadertrial.devices.reference.apis.drawing import VULKAN_DRAWING
from shadertrial.devices.reference.apis.model import Accuracy, ApiRules, Bound
from shadertrial.devices.reference.intervals import Span, dot
from shadertrial.devices.reference.values import Array


def divide(x: Span, y: Span) -> Span:
    largest = 2.0 ** x.half_or(14, 126)
    outside = (y.low * y.high <= 0) | (y.magnitude > largest) | (y.magnitude < 1 / largest)
    return x.corners(np.divide, y).ulps(2.5).unless(outside)


def _exp(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    return lambda x: x.map(function).ulps(x.half_or(1, 3) + 2 * x.magnitude)


def _log(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    def log(x: Span) -> Span:
        near_one = (x.low >= 0.5) & (x.high <= 2)
        return x.map(function).within(lambda y: np.where(near_one, 2.0 ** x.half_or(-7, -21), 3 * x.ulp(y)))

    return log


def _circular(function: Callable[[Array], Array]) -> Callable[[Span], Span]:
    return lambda x: x.map(function).within(lambda _: 2.0 ** x.half_or(-7, -11)).unless(x.magnitude > np.pi)


exp, exp2, log, log2 = _exp(np.exp), _exp(np.exp2), _log(np.log), _log(np.log2)
sin, cos = _circular(np.sin), _circular(np.cos)


def inverse_sqrt(x: Span) -> Span:
    return x.map(lambda value: 1 / np.sqrt(value)).ulps(2)


def sqrt(x: Span) -> Span:
    root = divide(x.like(1), inverse_sqrt(x))
    return Span(np.where(x.low == 0, 0, root.low), np.where(x.high == 0, 0, root.high), x.width)


def atan2(y: Span, x: Span) -> Span:
    return y.corners(np.arctan2, x).ulps(y.half_or(5, 4096))


def sinh(x: Span) -> Span:
    return (exp(x) - exp(-x)) * 0.5


def cosh(x: Span) -> Span:
    return (exp(x) + exp(-x)) * 0.5


def _transposed(matrix: Span) -> Span:
    return Span(matrix.low.swapaxes(0, 1), matrix.high.swapaxes(0, 1), matrix.width)


def _mix(x: Span, y: Span, a: Span) -> Span:
    """A formula may be rearranged, and drivers do rearrange this one."""
    stated, usual = x * (-a + 1) + y * a, x + (y - x) * a
    return stated.hull(stated.low, stated.high, usual.low, usual.high)


def _smooth_step(low: Span, high: Span, x: Span) -> Span:
    t = divide(x - low, high - low).map(lambda value: np.clip(value, 0, 1))
    return t * t * (-(t * 2) + 3)


def _refract(incident: Span, normal: Span, eta: Span) -> Span:
    cosine = dot(normal, incident)
    k = -(eta * eta * (-(cosine * cosine) + 1)) + 1
    result = eta * incident - (eta * cosine + sqrt(k)) * normal
    return Span(np.where(k.high < 0, 0, result.low), np.where(k.high < 0, 0, result.high), k.width)


_STATED: dict[str, Bound] = {
    "OpFAdd": Span.__add__,
    "OpFSub": Span.__sub__,
    "OpFMul": Span.__mul__,
    "OpVectorTimesScalar": Span.__mul__,
    "OpMatrixTimesScalar": Span.__mul__,
    "OpFDiv": divide,
    "OpFConvert": Span.rounded,
    "OpConvertSToF": Span.rounded,
    "OpConvertUToF": Span.rounded,
    "Exp": exp,
    "Exp2": exp2,
    "Log": log,
    "Log2": log2,
    "InverseSqrt": inverse_sqrt,
    "Sin": sin,
    "Cos": cos,
    "Atan": lambda x: atan2(x, x.like(1)),
    "Atan2": atan2,
}

_INHERITED: dict[str, Bound] = {
    "OpDot": dot,
    "OpMatrixTimesVector": lambda matrix, vector: dot(matrix, vector[:, None]),
    "OpVectorTimesMatrix": lambda vector, matrix: dot(_transposed(matrix), vector[:, None]),
    "OpMatrixTimesMatrix": lambda left, right: dot(left[:, None], _transposed(right)[:, :, None]),
    "OpFRem": lambda x, y: x - y * divide(x, y).map(np.trunc),
    "OpFMod": lambda x, y: x - y * divide(x, y).map(np.floor),
    "Fma": lambda a, b, c: a * b + c,
    "Pow": lambda x, y: exp2(y * log2(x)),
    "Sqrt": sqrt,
    "Radians": lambda x: x * (np.pi / 180),
    "Degrees": lambda x: x * (180 / np.pi),
    "Tan": lambda x: divide(sin(x), cos(x)),
    "Asin": lambda x: atan2(x, sqrt(-(x * x) + 1)),
    "Acos": lambda x: atan2(sqrt(-(x * x) + 1), x),
    "Sinh": sinh,
    "Cosh": cosh,
    "Tanh": lambda x: divide(sinh(x), cosh(x)),
    "Asinh": lambda x: log(x + sqrt(x * x + 1)),
    "Acosh": lambda x: log(x + sqrt(x * x - 1)),
    "Atanh": lambda x: log(divide(x + 1, -x + 1)) * 0.5,
    "Length": lambda x: sqrt(dot(x, x)),
    "Distance": lambda x, y: sqrt(dot(x - y, x - y)),
    "Cross": lambda x, y: x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]],
    "Normalize": lambda x: x * inverse_sqrt(dot(x, x)),
    "Reflect": lambda x, y: x - dot(y, x) * 2 * y,
    "Refract": _refract,
    "FMix": _mix,
    "SmoothStep": _smooth_step,
}


VULKAN = ApiRules(
    name="Vulkan",
    robust_buffers=False,  # "Robust Buffer Access": the access may go anywhere within the buffer.
    open_alpha=True,  # "Robust Image Access"
    wide_texels=True,
    clamps_stored_integers=False,
    masks_shifts=False,
    signed_remainders=False,
    quotient_by_zero_is_all_ones=False,
    saturating_widths=frozenset(),
    float_modes_bind_all=False,
    moves_keep_denormals=False,
    subtexels=16,  # "Required Limits": subTexelPrecisionBits is at least 4.
    drawing=VULKAN_DRAWING,
    accuracy=Accuracy(stated=_STATED, inherited=_INHERITED),
)
