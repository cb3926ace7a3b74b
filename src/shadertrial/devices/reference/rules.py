"""The kinds of finding."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.choices import Choices, Intermediates

Alternative = Callable[[Choices], Choices]


class Rule(Struct, frozen=True, eq=False):
    name: str
    undefined: bool
    alternatives: tuple[Alternative, ...] = ()
    """Other ways to run that can show whether it matters."""


def _set(**fields: object) -> tuple[Alternative]:
    return (lambda choices: replace(choices, **fields),)


_JUNK = _set(junk=0xFF) + _set(junk=0x5A)
"""Two bytes to fill undefined values with: -1 and a large integer, a NaN and a large float, or true and false."""


def _other_denormals(choices: Choices) -> Choices:
    return replace(choices, flush_denormals=frozenset({16, 32, 64}) - choices.flush_denormals)


OUT_OF_BOUNDS = Rule("out-of-bounds", True, _JUNK)
UNDEFINED_VALUE = Rule("undefined-value", True, _JUNK)
RACING_READ = Rule("data-race", True, _set(races="reads"))
RACING_WRITE = Rule("data-race", True, _set(races="writes"))
DIVERGENT_BARRIER = Rule("divergent-barrier", True)
INACTIVE_LANE = Rule("inactive-lane", True, _JUNK)
DIVERGENT_OPERAND = Rule("divergent-operand", True, _JUNK)
DIVISION_BY_ZERO = Rule("division-by-zero", True, _JUNK)
DIVISION_OVERFLOW = Rule("division-overflow", True, _JUNK)
NEGATIVE_REMAINDER = Rule("negative-remainder", True, _JUNK)
OVERSIZED_SHIFT = Rule("oversized-shift", True, _JUNK)
CONVERSION_RANGE = Rule("out-of-range-conversion", True, _JUNK)
MISALIGNED_ACCESS = Rule("misaligned-access", True, _JUNK)
UNREACHABLE = Rule("unreachable", True)
DESCRIPTOR_MISMATCH = Rule("descriptor-mismatch", True)
INTERFACE_MISMATCH = Rule("interface-mismatch", True, _JUNK)

DENORMAL = Rule("denormal", False, (_other_denormals,))
SIGNED_ZERO = Rule("signed-zero", False, _set(positive_zeros=True))
NAN_OR_INFINITY = Rule("nan-or-infinity", False)
UNSPECIFIED_RESULT = Rule("unspecified-result", False)
FUSED = Rule("fused-intermediate", False, _set(intermediates=Intermediates.FUSED))
UNFUSED = Rule("fused-intermediate", False, _set(intermediates=Intermediates.STEPWISE))
WIDER_INTERMEDIATE = Rule("wider-intermediate", False, _set(intermediates=Intermediates.WIDE))
ATOMIC_ORDER = Rule("atomic-order", False, _set(reverse_atomics=True))
FILL_RULE = Rule("fill-rule", False, _set(other_fill_rule=True))
SUBPIXEL_PRECISION = Rule("subpixel-precision", False, _set(coarse_grid=True))
WAVE_SIZE = Rule("wave-size", False)
RECONVERGENCE = Rule("reconvergence", False)

OPEN_CHOICES = frozenset(each.name for each in list(vars().values()) if isinstance(each, Rule) and not each.undefined)
"""The names of the rules about what is left to the implementation."""
