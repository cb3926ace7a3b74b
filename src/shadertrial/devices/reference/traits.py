"""What is true of an operation in every API. `ops/table.py` holds each operation's traits beside its handler."""

from enum import StrEnum, auto


class Trait(StrEnum):
    MOVES = auto()
    """It moves values, or orders their movement, and computes none."""
    ACCESSES = auto()
    """It makes an address or uses one."""
    LOADS = auto()
    """Its result comes from memory or from an image."""
    STORES = auto()
    """Writing to memory is all that it does."""
    ATOMIC = auto()
    """Its operands are a pointer, a scope and memory semantics, and then the data."""
    WAVE = auto()
    """It works across a wave or a quad. Its first operand is a scope."""
    COMMUTATIVE = auto()
    READS_SIGN = auto()
    """It asks whether an integer is negative, so an optimiser gains by assuming no overflow before it."""
    PRODUCT = auto()
    """It is a floating-point product, which may be fused with a sum that follows."""
    EQUALITY = auto()
    """It tests floating-point numbers for equality."""
    BASIC = auto()
    """IEEE 754 defines it, so NumPy gets the right result at the operands' own width."""
    CONVERTS = auto()
    """It changes the width of a float, so its result is never kept at a higher precision."""
    FUSED = auto()
    """The reference device does not round between its steps, unless it is told to."""
    UNBOUNDED = auto()
    """It is inexact, and no bound on its error is worked out here."""
    KEEPS_SPECIALS = auto()
    """It honours NaNs, infinities and -0 wherever a module asks for that, even in the most lenient API."""
    KEEPS_DENORMALS = auto()
    """It honours denormals wherever a module asks for that, even in the most lenient API."""


Traits = frozenset[Trait]

STRICT = (Trait.KEEPS_SPECIALS, Trait.KEEPS_DENORMALS)
"""The operations that have these are listed in Vulkan, "Precision and Operation of SPIR-V Instructions"."""
