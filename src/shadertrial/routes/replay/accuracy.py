"""How far a conforming device may take each checked value from the reference's.

The module is replayed with every inexact result moved, at random, to one end of what Vulkan permits. Each replay is
thus something that a conforming device could do, and together they mark out a range.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.apis.model import Accuracy
from shadertrial.devices.reference.intervals import Span
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.swaps import Call, Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, signed, unsigned
from shadertrial.pipeline import values
from shadertrial.pipeline.model import Format, Rule
from shadertrial.routes.replay.experiment import Buffers, Experiment, Observed
from shadertrial.shaders.spirv import Instruction

_REPLAYS = 16
_MARGIN = 4
"""The replays may miss the worst case, and a device may rearrange a formula. Only an error this much larger is sure."""
_UNSTATED_ERROR = 1 / 16
"""What is conceded, as a share of the result or of 1, to an instruction whose error is not worked out."""
_WIDEST_RANGE = 1 / 8
"""As a share of the result or of 1. A wider range may have a jump in it, as at `floor`, so that some values in it
cannot occur."""
_MOST_ULPS = 1 << 13
"""A tolerance of more ULPs than this is suggested as an epsilon."""
_MOST_HALF_ULPS = 1 << 7
"""The same for halves, of which this many ULPs are an eighth of the value."""


class Range(Struct, frozen=True, kw_only=True, eq=False):
    """What the permitted accuracy means for each element of an observed stretch of a buffer."""

    permitted: Array
    """Whether both the device's value and the expected one are in the range."""
    possible: Array
    """Whether the value that the reference does not get, the device's or the expected one, may be in the range."""
    tolerance: str
    """The keys of a result rule that the whole range passes; empty if there are none."""


def inexact(experiment: Experiment, instructions: tuple[Instruction, ...]) -> list[Instruction]:
    bounds = experiment.program.api.accuracy
    known = (each for each in instructions if each.name in bounds.stated or each.name in bounds.inherited)
    return [*known, *(each for each in instructions if Trait.UNBOUNDED in traits_of(each.name))]


def ranges(experiment: Experiment) -> list[Range]:
    """The permitted range of each observed stretch of a buffer."""
    narrow, wide = (replays_within_accuracy(experiment, generous=each) for each in (False, True))
    return [_range(experiment, seen, narrow, wide) for seen in experiment.observed]


def replays_within_accuracy(experiment: Experiment, *, generous: bool) -> list[Buffers]:
    """The buffers of the clean run, and of runs that err as far as the API permits or, if `generous`, further."""
    instructions = inexact(experiment, experiment.clean.executed)
    random, found = np.random.default_rng(0), list[Buffers]([experiment.clean.buffers])
    for upward in (0.0, 1.0, *[0.5] * (_REPLAYS - 2)) if instructions else ():
        swaps: dict[int, Swap] = {
            each.index: partial(
                _stray, experiment.program.api.accuracy, random, upward, generous, is_relaxed(experiment, each)
            )
            for each in instructions
        }
        if generous:
            swaps |= {each.index: partial(_toss, random, upward) for each in _equalities(experiment, instructions)}
        choices = replace(experiment.choices, flush_denormals=frozenset({32} if len(found) % 2 else ()))
        found += filter(None, [experiment.replay(choices, swaps)])
    return found


def _equalities(experiment: Experiment, instructions: list[Instruction]) -> list[Instruction]:
    """The tests for equality on an inexact result. The ends of an interval do not show how those can come out."""
    results = {each.result for each in instructions}
    equalities = (each for each in experiment.clean.executed if Trait.EQUALITY in traits_of(each.name))
    return [each for each in equalities if not results.isdisjoint(each.ids)]


def _toss(random: np.random.Generator, upward: float, call: Call) -> Any:
    return random.random(call.run(*call.operands).shape) < upward


def is_relaxed(experiment: Experiment, instruction: Instruction) -> bool:
    return "RelaxedPrecision" in experiment.module.decorations(instruction.result)


def _stray(
    bounds: Accuracy, random: np.random.Generator, upward: float, generous: bool, relaxed: bool, call: Call
) -> Any:
    result, name = call.run(*call.operands), call.instruction.name
    if not isinstance(result, np.ndarray):
        return result
    up = random.random(result.shape) < upward
    if result.dtype.kind != "f":  # Two halves in a word, each of which may be rounded either way.
        return unsigned(result) + np.where(up, 0x10001, -0x10001).astype(np.uint32) if generous else result
    low, high = _permitted(bounds, call, result, 16 if relaxed else 8 * result.itemsize)
    end, bounded = np.where(up, high, low), np.isfinite(low) & np.isfinite(high)
    if not generous:
        return np.where(bounded & np.isfinite(result), end, result)
    conceded = np.maximum(np.abs(result), 1) * (
        _UNSTATED_ERROR if Trait.UNBOUNDED in traits_of(name) else 1 / _UNSTATED_ERROR
    )
    if name in bounds.inherited:  # Its formula may overflow on the way, as that of `tanh` does, and end in a NaN.
        conceded = np.where(up, np.nan, conceded)
    reach = np.where(bounded, _MARGIN * np.maximum(high - result, result - low), conceded)
    return np.where(np.isfinite(result), result + np.where(up, reach, -reach), result)


def _permitted(bounds: Accuracy, call: Call, result: Array, width: int) -> tuple[Array, Array]:
    name = call.instruction.name
    if Trait.UNBOUNDED in traits_of(name):
        return np.array(np.nan), np.array(np.nan)
    view = {"OpConvertSToF": signed, "OpConvertUToF": unsigned}.get(name, np.asarray)
    span = (bounds.stated.get(name) or bounds.inherited[name])(
        *(Span.of(view(operand), width) for operand in call.operands)
    )
    if name in bounds.inherited:
        error = np.maximum(np.abs(span.high - result), np.abs(result - span.low))
        span = Span.of(result, width).within(lambda _: error)
    return np.minimum(span.low, result), np.maximum(span.high, result)


def _range(experiment: Experiment, seen: Observed, narrow: list[Buffers], wide: list[Buffers]) -> Range:
    ours, wider = (np.stack([seen.within(buffers) for buffers in replays]) for replays in (narrow, narrow + wide))
    right = ~experiment.wrong_in(seen, experiment.clean.buffers)
    moves = (ours != ours[0]).any(axis=0)
    permitted = moves & _covers(seen, ours, seen.actual) & (right | _covers(seen, ours, seen.expected))
    if not seen.is_float:
        return Range(permitted=permitted, possible=(wider != wider[0]).any(axis=0), tolerance="")
    numbers, actual = seen.numbers(wider), seen.numbers(np.where(right, seen.actual, seen.expected))
    outside = (actual < numbers.min(axis=0)) | (actual > numbers.max(axis=0))
    outside |= np.isnan(actual) & np.isfinite(numbers).all(axis=0)
    steady = (wider == wider[0]).all(axis=0)
    return Range(permitted=permitted, possible=~outside & ~steady, tolerance=tolerance_for(seen, ours))


def _covers(seen: Observed, replays: Array, bits: Array) -> Array:
    met = seen.equal(replays, np.broadcast_to(bits, replays.shape).copy()).any(axis=0)
    if not seen.is_float:
        return np.asarray(met)
    numbers, value = seen.numbers(replays), seen.numbers(bits)
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    unbroken = high - low <= _WIDEST_RANGE * np.maximum(np.abs(numbers[0]), 1)
    return np.asarray(met | (unbroken & (low <= value) & (value <= high)))


def most_ulps(format: Format) -> int:
    return _MOST_HALF_ULPS if format is Format.FLOAT16 else _MOST_ULPS


def tolerance_for(seen: Observed, replays: Array) -> str:
    """The keys of a result rule that all these replays pass; empty if there are none."""
    errors = np.abs(seen.numbers(replays) - seen.numbers(seen.expected))
    finite = np.isfinite(errors)
    if not seen.mismatch.rule or not finite.any():
        return ""
    pairs = set(
        zip(replays[finite].tolist(), np.broadcast_to(seen.expected, replays.shape)[finite].tolist(), strict=True)
    )
    ulps = max(values.ulp_distance(seen.format, *pair) or 0 for pair in pairs)
    if seen.mismatch.rule != Rule.EPSILON and ulps <= most_ulps(seen.format):
        return f"`Rule: {Rule.ULP}` and `ULPT: {ulps}`"
    error = float(errors[finite].max())
    unit = 10.0 ** (math.floor(math.log10(error)) - 1) if error else 0
    return f"`Rule: {Rule.EPSILON}` and `Epsilon: {(error // unit + 1) * unit:.2g}`" if unit else ""
