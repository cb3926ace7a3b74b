"""Holds what the routes guarantee for one set of inputs against each other. It runs in a worker process."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np
from msgspec import Struct

from shadertrial.authoring.support import Backend, best_supported
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.values import Array, unsigned
from shadertrial.pipeline.model import Format, Rule
from shadertrial.pipeline.values import FRACTION_BITS
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.elements import Bounds
from shadertrial.routes.replay.tolerance import as_floats, least_tolerance
from shadertrial.shaders.spirv import Module

_CONCEDED = {2: 2.0**-6, 4: 2.0**-10, 8: 2.0**-20}
"""By the size of a float, the error that is allowed where an API states none, as a share of the result or of 1."""
_FOLDING_ULPS = {2: 4, 4: 256, 8: 256}
"""By the size of a float, how far apart two compilers may fold one constant, as with two formulas for `fmod`."""
_LOOSEST = 1 / 8
"""An epsilon above this share of a buffer's typical value would let wrong values pass."""
_ALIKE_IN_BOTH_APIS = (rules.CONVERSION_RANGE, rules.UNDEFINED_VALUE, rules.OVERSIZED_SHIFT, rules.NEGATIVE_REMAINDER)
"""If the source had one of these, every unoptimised module would. On one route alone it is the compiler's doing."""


class Flaw(IntEnum):
    """Why a buffer's check is worth less than it might be, from the least grave on."""

    NONE = 0
    LOOSE = 1
    NO_STATED_ACCURACY = 2
    OPEN_ON_ONE_ROUTE = 3
    OPEN = 4


class Reading(Struct, frozen=True, eq=False):
    """What one route makes of one buffer. The first three arrays hold bit patterns."""

    bits: Array
    low: Array
    high: Array
    is_open: Array
    is_suspect: Array
    """Where it is open only for a reason in `_ALIKE_IN_BOTH_APIS`, or as an inexact float among integers."""
    is_float: Array
    """Where it is a float: everywhere in a buffer of floats, and where it is inexact in one of integers."""
    is_conceded: Array
    """Where the range is not the API's, which states none."""
    reason: str
    """The rule and the instruction behind the first element that is open or conceded."""


def read_buffer(bounds: Bounds, module: Module, name: str) -> Reading:
    buffer = bounds.replay.buffer(name)
    limits = bounds.limits(name)[np.arange(len(buffer.data) * buffer.size // buffer.format.size)]
    is_float = buffer.format in FRACTION_BITS
    # A rule for integers has no tolerance, so a float that is inexact in such a buffer cannot be checked.
    is_inexact = (limits.low != limits.high) & ~limits.is_open
    is_open = limits.is_open if is_float else limits.is_open | is_inexact
    is_conceded, is_suspect, reasons = np.zeros_like(is_open), is_open & is_inexact, []
    for label in np.unique(limits.cause[is_open]).tolist():
        origins = [each for each in bounds.origins(label) if each.rule and each.rule is not freedoms.ROUGH]
        grave = [each for each in origins if each.rule and each.rule.name not in freedoms.ROUNDING]
        unstated = [each for each in origins if each.rule is freedoms.NO_BOUND]
        if is_float and unstated and not grave:
            is_conceded |= (limits.cause == label) & np.isfinite(as_floats(limits.bits))
        if grave and all(each.rule in _ALIKE_IN_BOTH_APIS for each in grave):
            is_suspect |= limits.cause == label
        for first in (grave or unstated or origins)[:1]:
            rule = first.rule.name if first.rule else ""
            reasons.append((not grave, f"{rule} at {module.mnemonic(module.instructions[first.instruction])}"))
    low, high = limits.low, limits.high
    if is_conceded.any():
        number = as_floats(limits.bits)
        reach = np.maximum(np.abs(number), 1) * _CONCEDED[buffer.format.size]
        ends = (unsigned((number + sign * reach).astype(f"<f{buffer.format.size}")) for sign in (-1, 1))
        low, high = (np.where(is_conceded, end, own) for end, own in zip(ends, (low, high), strict=True))
    reason = min(reasons, default=(False, ""))[1]
    return Reading(
        limits.bits, low, high, is_open & ~is_conceded, is_suspect, is_inexact | is_float, is_conceded, reason
    )


class Output:
    """One buffer that the shader writes, as every route leaves it."""

    def __init__(self, name: str, format: Format, readings: Sequence[Reading], backends: Sequence[Backend]) -> None:
        self.name, self.format, self.readings, self._backends = name, format, readings, backends

    @cached_property
    def vouching(self) -> list[int]:
        """The routes that leave nothing open, if there is reason to think that the source does not either.

        An optimiser can fold undefined behaviour away. So where any route is open, a closed one counts only if its
        back end is closed both with and without the optimiser.
        """
        closed = [route for route, each in enumerate(self.readings) if not each.is_open.any()]
        if len(closed) == len(self.readings):
            return closed
        return closed if any(self._is_settled(route).all() for route in closed) else []

    def _is_settled(self, route: int) -> Array:
        """Where a route's back end leaves nothing open, with and without its optimiser."""
        own = [each.is_open for n, each in enumerate(self.readings) if self._backends[n] == self._backends[route]]
        return np.asarray(~np.any(own, axis=0) & (len(own) > 1))

    def apart(self, one: int, other: int, *, surely: bool = False) -> Array:
        """Where `other` computes what `one` rules out. With `surely`, only where no API's freedom explains it."""
        ours, theirs = self.readings[one], self.readings[other]
        differs = (ours.bits != theirs.bits) & ~ours.is_open
        if surely and differs.any():
            is_introduced = theirs.is_suspect & self._is_settled(one)
            differs &= (~theirs.is_open | is_introduced) & ~theirs.is_conceded & ~ours.is_conceded
        if not (differs & theirs.is_float).any():
            return np.asarray(differs)
        number, their_number = as_floats(ours.bits), as_floats(theirs.bits)
        has_range = ~theirs.is_open | (self.format not in FRACTION_BITS)
        their_low, their_high = (np.where(has_range, as_floats(end), their_number) for end in (theirs.low, theirs.high))
        low, high = as_floats(ours.low), as_floats(ours.high)
        # One formula may pass through a denormal that is flushed, so no step counts as less than the least normal.
        step = np.maximum(np.abs(as_floats(ours.bits ^ 1) - number), np.finfo(f"f{self.format.size}").tiny)
        folding = _FOLDING_ULPS[self.format.size] * step
        # A bound may miss a transformation that nobody thought of, so the ranges have to lie well apart.
        slack = (high - low + their_high - their_low) / 2 + folding
        is_finite = np.isfinite(number) & np.isfinite(their_number)
        unlike = (number != their_number) & ~(np.isnan(number) & np.isnan(their_number))
        is_outside = np.where(is_finite, (their_low > high + slack) | (their_high < low - slack), unlike)
        return np.asarray(differs & (is_outside | ~theirs.is_float))

    def rule(self, reference: int, agreeing: Sequence[int]) -> tuple[Rule, float]:
        """The tightest rule that lets all that these routes permit pass for the values of `reference`."""
        expected = self.readings[reference].bits
        if self.format not in FRACTION_BITS:
            return Rule.EXACT, 0
        readings = [self.readings[each] for each in agreeing]
        ends = np.stack([np.where(each.is_open, each.bits, end) for each in readings for end in (each.low, each.high)])
        if found := least_tolerance(self.format, np.stack([expected] * len(ends)), ends):
            return found
        # This rule takes the two zeros, and all NaNs, for equal.
        return (Rule.EXACT, 0) if (np.abs(as_floats(expected)) > 0).all() else (Rule.ULP, 0)

    def flaw(self, reference: int, agreeing: Sequence[int]) -> Flaw:
        if reference not in self.vouching:
            return Flaw.OPEN
        # Only a dissenter may be open, and only in a way that its compiler has brought in.
        unexcused = (
            each.is_open if n in agreeing else each.is_open & ~each.is_suspect for n, each in enumerate(self.readings)
        )
        if any(each.any() for each in unexcused):
            return Flaw.OPEN_ON_ONE_ROUTE
        if any(each.is_conceded.any() for each in self.readings):
            return Flaw.NO_STATED_ACCURACY
        rule, amount = self.rule(reference, agreeing)
        if rule is not Rule.EPSILON:
            return Flaw.NONE
        sizes = np.abs(as_floats(self.readings[reference].bits))
        typical = np.quantile(sizes[sizes > 0], 0.25) if (sizes > 0).any() else 1
        return Flaw.LOOSE if amount > _LOOSEST * min(typical, 8) else Flaw.NONE

    @property
    def reason(self) -> str:
        readings = sorted(self.readings, key=lambda each: not each.is_open.any())
        return next((each.reason for each in readings if each.reason), "")


class Comparison:
    """All outputs on all routes, and which route has the most support."""

    def __init__(self, outputs: Sequence[Output], backends: Sequence[Backend], preferred: Sequence[int] = ()) -> None:
        """Where support is level, a route in `preferred` is taken before the others."""
        self.outputs, routes = outputs, range(len(backends))
        self.checked = [each for each in outputs if each.vouching]
        vouches = [sum(route in each.vouching for each in outputs) for route in routes]
        agreeing = {
            route: [other for other in routes if not any(each.apart(route, other).any() for each in self.checked)]
            for route in (*preferred, *routes)
            if vouches[route] == max(vouches)
        }
        self.reference, self.undecided = best_supported(agreeing, backends)
        self.agreeing = agreeing[self.reference]
        self.dissenters = [route for route in routes if route not in self.agreeing]
        self.flaws = {each.name: each.flaw(self.reference, self.agreeing) for each in outputs}

    @cached_property
    def surely_disagrees(self) -> bool:
        """Whether some element has values that no freedom of the source or of an API explains."""
        routes = range(len(self.outputs[0].readings)) if self.outputs else ()
        pairs = [(one, other) for one in routes for other in routes if one != other]
        return any(each.apart(*pair, surely=True).any() for each in self.outputs for pair in pairs)

    @property
    def rests_on_openness(self) -> bool:
        """Whether a dissenting route leaves open an element that it disputes."""
        disputes = ((each, route) for each in self.checked for route in self.dissenters)
        return any((each.apart(self.reference, route) & each.readings[route].is_open).any() for each, route in disputes)

    @property
    def badness(self) -> list[Flaw]:
        """Orders comparisons by how little their test would be worth."""
        return sorted(filter(None, self.flaws.values()), reverse=True) if self.outputs else [Flaw.OPEN] * 99
