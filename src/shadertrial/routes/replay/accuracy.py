"""How far a conforming device may take each checked value from the reference's.

The module is replayed with every inexact result moved, at random, to one end of what Vulkan permits. Each replay is
thus something that a conforming device could do, and together they mark out a range.
It may miss the worst case: `bounds` has the range that holds every permitted value.
"""

from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.reference.apis.model import Accuracy
from shadertrial.devices.reference.intervals import Span
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.swaps import Call, Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, signed, unsigned
from shadertrial.routes.replay.bounds.precision import is_relaxed
from shadertrial.routes.replay.experiment import Buffers, Experiment
from shadertrial.shaders.spirv import Instruction

_REPLAYS = 16


def inexact(experiment: Experiment, instructions: tuple[Instruction, ...]) -> list[Instruction]:
    bounds = experiment.program.api.accuracy
    known = (each for each in instructions if each.name in bounds.stated or each.name in bounds.inherited)
    return [*known, *(each for each in instructions if Trait.UNBOUNDED in traits_of(each.name))]


def replays_within_accuracy(experiment: Experiment) -> list[Buffers]:
    """The buffers of the clean run, and of runs that err as far as the API permits."""
    instructions, bounds = inexact(experiment, experiment.clean.executed), experiment.program.api.accuracy
    random, found = np.random.default_rng(0), list[Buffers]([experiment.clean.buffers])
    for upward in (0.0, 1.0, *[0.5] * (_REPLAYS - 2)) if instructions else ():
        swaps: dict[int, Swap] = {
            each.index: partial(_stray, bounds, random, upward, is_relaxed(experiment.module, each))
            for each in instructions
        }
        choices = replace(experiment.choices, flush_denormals=frozenset({32} if len(found) % 2 else ()))
        found += filter(None, [experiment.replay(choices, swaps)])
    return found


def _stray(bounds: Accuracy, random: np.random.Generator, upward: float, relaxed: bool, call: Call) -> Any:
    result = call.run(*call.operands)
    if not isinstance(result, np.ndarray) or result.dtype.kind != "f":
        return result
    low, high = _permitted(bounds, call, result, 16 if relaxed else 8 * result.itemsize)
    end = np.where(random.random(result.shape) < upward, high, low)
    return np.where(np.isfinite(low) & np.isfinite(high) & np.isfinite(result), end, result)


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
