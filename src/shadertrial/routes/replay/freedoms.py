"""What an API leaves open besides the reference device's own findings. A value that depends on one is not exact."""

from shadertrial.devices.reference.rules import FUSED, WIDER_INTERMEDIATE, Rule

ACCURACY = Rule("accuracy", False)
"""An operation is inexact, within a bound that the API states."""
REARRANGEMENT = Rule("rearrangement", False)
"""Arithmetic that is not `precise` may be regrouped, distributed and fused."""
REDUCTION_ORDER = Rule("reduction-order", False)
"""A floating-point sum or product over a wave may be taken in any order."""
MINIMUM_PRECISION = Rule("minimum-precision", False)
"""A number may have 16 bits or more."""
WAVE_LAYOUT = Rule("wave-layout", False)
"""Which invocations share a wave, in which lanes, and which of them are together after a branch."""
DERIVATIVE = Rule("derivative", False)
"""A derivative that names neither may be coarse or fine."""
NO_BOUND = Rule("no-stated-accuracy", False)
"""An operation is not listed as exact or bounded, or its operands are outside its bound's domain."""
SIGNED_OVERFLOW = Rule("signed-overflow", False)
"""An integer overflows where the module promises that it does not."""
TOO_LARGE = Rule("too-large", False)
"""The dispatch is too large for its races or its rounding errors to be followed."""
COVERAGE = Rule("coverage", False)
"""A sample is so near an edge, or two fragments so near in depth, that another fragment may have the pixel."""
RASTER_PRECISION = Rule("raster-precision", False)
"""An input is interpolated, or an output is rounded to the render target's format."""
REPEATED_INVOCATION = Rule("repeated-invocation", False)
"""A draw may run a shader more than once for one vertex or fragment."""
ROUGH = Rule("rough-bound", False)
"""This marks a range that holds every permitted value and many others, so that lying inside it shows nothing."""

ROUNDING = frozenset(
    each.name
    for each in (
        ACCURACY,
        REARRANGEMENT,
        REDUCTION_ORDER,
        MINIMUM_PRECISION,
        NO_BOUND,
        RASTER_PRECISION,
        FUSED,
        WIDER_INTERMEDIATE,
    )
)
"""The names of the freedoms that come down to how a result is rounded."""
