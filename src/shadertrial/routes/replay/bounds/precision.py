"""Minimum precision: a number that is declared with it may have 16 bits, or more."""

from typing import Any

import numpy as np

from shadertrial.devices.reference.intervals import Span
from shadertrial.devices.reference.swaps import Call
from shadertrial.devices.reference.values import Array, Lanes, fitted, signed
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.ranges import Bounded, RangeObserver
from shadertrial.routes.replay.bounds.terms import Term
from shadertrial.shaders.spirv import Instruction, Module

_RELAXED = "RelaxedPrecision"
_GREATEST_FLOAT = 2.0**14
"""SPIR-V, "Relaxed Precision", promises no larger magnitude."""


def is_relaxed(module: Module, instruction: Instruction) -> bool:
    """Whether the instruction has minimum precision, or loads or stores something that has."""
    if instruction.op in ("OpLoad", "OpStore") and _points_at_relaxed(module, instruction.ids[0]):
        return True
    return _RELAXED in module.decorations(instruction.result)


def _points_at_relaxed(module: Module, pointer: int) -> bool:
    chain = module.definitions[pointer]
    if _RELAXED in module.decorations(pointer) or chain.op not in ("OpAccessChain", "OpInBoundsAccessChain"):
        return _RELAXED in module.decorations(pointer)
    type = module.type_of(chain.ids[0]).inner
    for index in chain.ids[1:]:
        member = type.members[module.constant(index) or 0] if type.members else None
        if member and _RELAXED in member.decorations:
            return True
        type = member.type if member else type.element or type
    return _points_at_relaxed(module, chain.ids[0])


def narrowed(observer: RangeObserver, instruction: int, value: Any) -> Any:
    """The value with what 16 bits may make of it: a float gets a wider range, and an integer may become open."""
    if not isinstance(value, Lanes) or value.data.dtype.kind == "b":
        return value
    labels, data = observer.labels, value.data
    if data.dtype.kind != "f":
        return labels.add(value, observer.mark(freedoms.MINIMUM_PRECISION, instruction, _differs_at_16_bits(data)))
    own, opened = labels.read(value)
    span = Span(own.low, own.high, 16).rounded()
    mark = observer.mark(freedoms.MINIMUM_PRECISION, instruction, (span.low < own.low) | (span.high > own.high))
    opened = labels.join(opened, observer.mark(freedoms.MINIMUM_PRECISION, instruction, np.abs(data) > _GREATEST_FLOAT))
    taint = value.taint
    if mark is not None:
        cause = np.asarray(labels.join(own.cause, mark))
        ranges = labels.write(data, Bounded(span.low, span.high, cause, Term.leaf(span.low, span.high)))
        taint = cause if ranges is None else np.where(mark != 0, ranges, 0 if taint is None else taint)
    if opened is not None:
        taint = np.where(opened != 0, opened, 0 if taint is None else taint)
    return Lanes(data, fitted(None if taint is None else taint.astype(np.int32), data))


def _differs_at_16_bits(data: Array) -> Array:
    """DXIL's 16-bit integers have no sign, so the upper bits are known only of one whose top bit is clear."""
    return np.asarray(signed(data) < 0 if data.itemsize == 2 else data != _low_half(data))


def _low_half(data: Array) -> Array:
    return data.astype(f"{data.dtype.kind}2").astype(data.dtype)


def at_16_bits(call: Call) -> Any:
    """Run an instruction as a device does whose minimum precision is 16 bits."""
    result = call.run(*call.operands)
    return _low_half(result) if isinstance(result, np.ndarray) and result.dtype.kind != "b" else result
