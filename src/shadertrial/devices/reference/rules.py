"""The kinds of finding."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.choices import Choices, Intermediates


class Rule(Struct, frozen=True, eq=False):
    name: str
    undefined: bool
    alternative: Callable[[Choices], Choices] | None = None
    """For a choice, makes it the other way. None where there are more ways than one."""


def _other_denormals(choices: Choices) -> Choices:
    return replace(choices, flush_denormals=frozenset({16, 32, 64}) - choices.flush_denormals)


OUT_OF_BOUNDS = Rule("out-of-bounds", True)
UNDEFINED_VALUE = Rule("undefined-value", True)
DATA_RACE = Rule("data-race", True)
DIVERGENT_BARRIER = Rule("divergent-barrier", True)
INACTIVE_LANE = Rule("inactive-lane", True)
DIVERGENT_OPERAND = Rule("divergent-operand", True)
DIVISION_BY_ZERO = Rule("division-by-zero", True)
DIVISION_OVERFLOW = Rule("division-overflow", True)
NEGATIVE_REMAINDER = Rule("negative-remainder", True)
OVERSIZED_SHIFT = Rule("oversized-shift", True)
CONVERSION_RANGE = Rule("out-of-range-conversion", True)
UNREACHABLE = Rule("unreachable", True)
DESCRIPTOR_MISMATCH = Rule("descriptor-mismatch", True)

DENORMAL = Rule("denormal", False, _other_denormals)
SIGNED_ZERO = Rule("signed-zero", False, partial(replace, positive_zeros=True))
NAN_OR_INFINITY = Rule("nan-or-infinity", False)
UNSPECIFIED_RESULT = Rule("unspecified-result", False)
FUSED = Rule("fused-intermediate", False, partial(replace, intermediates=Intermediates.FUSED))
UNFUSED = Rule("fused-intermediate", False, partial(replace, intermediates=Intermediates.STEPWISE))
WIDER_INTERMEDIATE = Rule("wider-intermediate", False, partial(replace, intermediates=Intermediates.WIDE))
ATOMIC_ORDER = Rule("atomic-order", False, partial(replace, reverse_atomics=True))
WAVE_SIZE = Rule("wave-size", False)
