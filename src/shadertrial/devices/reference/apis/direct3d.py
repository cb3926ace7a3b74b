"""Direct3D 12's rules. The sections are those of the Direct3D 11.3 functional specification, which it inherits."""

from collections.abc import Callable

import numpy as np

from shadertrial.devices.reference.apis.drawing import DIRECT3D_DRAWING
from shadertrial.devices.reference.apis.model import Accuracy, ApiRules, Bound
from shadertrial.devices.reference.intervals import Span, dot
from shadertrial.devices.reference.values import Array

_RELAXED = 2.0**-21
"""The error of `rcp`, `rsq`, `exp` and `log` (22.10)."""


def _unbounded(x: Span, *others: Span) -> Span:
    return x.unless(np.array(True))


def _single(bound: Bound) -> Bound:
    """No accuracy is stated for a transcendental function of 16 bits."""
    return lambda x: bound(x) if x.width >= 32 else _unbounded(x)


def _relative(function: Callable[[Array], Array]) -> Bound:
    return _single(lambda x: x.map(function).within(lambda result: _RELAXED * np.abs(result)))


def _log2(x: Span) -> Span:
    near_one = (x.low >= 0.5) & (x.high <= 2)
    return x.map(np.log2).within(lambda result: _RELAXED * np.where(near_one, 1, np.abs(result)))


def _circular(function: Callable[[Array], Array]) -> Bound:
    """22.10.20. The interval of an operand that is not exact may hold a peak, so its width is added to the error."""
    return _single(
        lambda x: x.map(function).within(lambda _: 0.0008 + (x.high - x.low)).unless(x.magnitude > 100 * np.pi)
    )


def divide(x: Span, y: Span) -> Span:
    """A quotient may be a product with a reciprocal (3.1.3.2), which may overflow, or be flushed to zero."""
    largest = 2.0 ** x.half_or(14, 126)
    outside = (y.low * y.high <= 0) | (y.magnitude > largest) | (y.magnitude < 1 / largest)
    error = x.half_or(2.0**-10, _RELAXED)
    return (x * y.map(np.reciprocal).within(lambda result: error * np.abs(result))).unless(outside)


# Sums and products are within half a unit in the last place, but minimum precision may truncate (7.20.2.2.1).
_STATED: dict[str, Bound] = {
    "OpFAdd": Span.__add__,
    "OpFSub": Span.__sub__,
    "OpFMul": Span.__mul__,
    "OpFDiv": divide,
    "OpFConvert": Span.rounded,
    "OpConvertSToF": Span.rounded,
    "OpConvertUToF": Span.rounded,
    "Fract": lambda x: x - x.map(np.floor),
    "Sqrt": lambda x: x.map(np.sqrt).rounded().ulps(1),
    "InverseSqrt": _relative(lambda x: 1 / np.sqrt(x)),
    "Exp2": _relative(np.exp2),
    "Log2": _single(_log2),
    "Sin": _circular(np.sin),
    "Cos": _circular(np.cos),
    # DXIL added these, and states no accuracy for them.
    **dict.fromkeys(("Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "OpFRem"), _unbounded),
}

DIRECT3D = ApiRules(
    name="Direct3D",
    robust_buffers=True,  # 22.4.10 to 22.4.13. `descriptor_tables` has the exceptions.
    open_alpha=False,  # 22.4.6
    wide_texels=False,
    clamps_stored_integers=True,  # 3.2.3.13
    masks_shifts=True,  # 22.11.7
    signed_remainders=True,
    quotient_by_zero_is_all_ones=True,  # 22.12.9, and Microsoft's conformance tests ask it of LLVM's `udiv` too.
    saturating_widths=frozenset({32}),  # 22.13.3 and 22.13.4
    float_modes_bind_all=True,
    moves_keep_denormals=True,
    subtexels=256,  # 7.18.16.1
    drawing=DIRECT3D_DRAWING,
    accuracy=Accuracy(stated=_STATED, inherited={"OpDot": dot, "Fma": lambda a, b, c: a * b + c}),
)
