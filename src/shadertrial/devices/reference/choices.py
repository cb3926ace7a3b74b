"""What an API leaves to the implementation, and which way a run decides it."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

WAVE_SIZES = (4, 8, 16, 32, 64, 128)
DEFAULT_WAVE_SIZE = 32


class Intermediates(StrEnum):
    """How often floating-point expressions are rounded. `NoContraction` keeps instructions apart."""

    DECLARED = "declared"
    """Round after each instruction and, at 32 or 64 bits, each step inside one such as `OpDot`. `Fma` is fused."""
    STEPWISE = "stepwise"
    """Round after each step at 16 bits too, and between the two steps of `Fma`."""
    FUSED = "fused"
    """Do not round inside an instruction, nor between a product and a sum that uses it."""
    WIDE = "wide"
    """16-bit arithmetic is done at 32 bits, and rounded when it is stored or its bits are taken."""


class Choices(Struct, frozen=True, kw_only=True):
    """The defaults are the reference device's own. An execution mode of the module overrides a choice."""

    wave_size: int = DEFAULT_WAVE_SIZE
    row_waves: bool = False
    """Each row of a workgroup starts a new wave. Otherwise only its last wave can be partial."""
    invocation_order: tuple[int, ...] = ()
    """For each lane of a workgroup, the invocation that runs in it. By default they are in their own order."""
    flush_denormals: frozenset[int] = frozenset({32})
    """The widths at which arithmetic takes and gives zero in place of a denormal. Direct3D requires the default."""
    positive_zeros: bool = False
    """Arithmetic takes and gives +0 in place of -0."""
    intermediates: Intermediates = Intermediates.DECLARED
    round_toward_zero: bool = False
    """Results are rounded toward zero, and not to the nearest even value."""
    reverse_atomics: bool = False
    """Of the invocations that run one atomic instruction together, the last goes first."""
    atomic_turns: tuple[int, ...] = ()
    """For each invocation of the dispatch, its turn at an atomic instruction. It overrides `reverse_atomics`."""
    races: Literal["", "reads", "writes"] = ""
    """Which accesses that race get the outcome of the other order: the value read, or the value that stays."""
    junk: int | None = None
    """The byte that every undefined value is filled with. Without one, it is zero or what hardware tends to give."""
    coarse_grid: bool = False
    """Vertices are snapped to the fewest sub-pixel bits that the API permits, and not to 8."""
    other_fill_rule: bool = False
    """Where the API permits it, bottom and right edges own the samples on them."""
    only_pixels: frozenset[int] | None = None
    """If set, only the quads with these pixels of the target are shaded. Pixels are counted row by row."""
