"""What an API promises about a shader's execution, and what it leaves open."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.intervals import Span

Bound = Callable[..., Span]
"""From an operation's operands to the results that the API permits."""


class Accuracy(Struct, frozen=True, kw_only=True):
    """The bounds of operations, by name. One that is not listed is exact, unless it has `Trait.UNBOUNDED`."""

    stated: Mapping[str, Bound]
    """These are correctly rounded, or have a bound of their own."""
    inherited: Mapping[str, Bound]
    """These may be as far from the exact result, on either side, as their formula can get."""


class ApiRules(Struct, frozen=True, kw_only=True, eq=False):
    name: str
    """The API's name, as it is written in a sentence."""

    robust_buffers: bool
    """Whether a read past the end of a buffer gives zero, and a write there is dropped. Images always behave so."""
    open_alpha: bool
    """Whether a read outside an image may give an alpha of either 0 or 1."""
    wide_texels: bool
    """Whether there is a format with one channel of 64 bits."""
    clamps_stored_integers: bool
    """Whether an integer that is too large for an image's format is clamped. If not, its low bits are stored."""

    masks_shifts: bool
    """Whether only the low bits of a shift's amount count. If not, a shift past the width is undefined."""
    signed_remainders: bool
    """Whether a remainder is defined for negative operands."""
    quotient_by_zero_is_all_ones: bool
    """What devices give for an unsigned division by zero. It stays a finding, since optimisers may rule it out."""
    saturating_widths: frozenset[int]
    """The widths of the integers to which a float converts by clamping, with 0 for a NaN."""

    float_modes_bind_all: bool
    """Whether a module's modes for denormals and NaNs bind every operation, or only those with the `KEEPS_` traits."""
    moves_keep_denormals: bool
    """Whether a load, a store or a selection is sure not to flush a denormal."""
    subtexels: int
    """How many steps a filter has at least, from one texel to the next."""
    accuracy: Accuracy
    drawing: Conventions
