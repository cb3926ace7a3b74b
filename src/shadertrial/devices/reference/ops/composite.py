"""Putting vectors, matrices, arrays and structures together, and taking them apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import (
    Array,
    Lanes,
    Value,
    choose,
    concatenate,
    move,
    over_lanes,
    stack,
    unsigned,
)

_NO_COMPONENT = 0xFFFFFFFF


@handles("OpCopyObject", "OpCopyLogical", "OpExpectKHR", traits=(Trait.MOVES,))
def copy(m: Machine, value: Value, *expected: Value) -> Value:
    return value


@handles("OpCompositeConstruct", "OpConstantComposite", "OpSpecConstantComposite", traits=(Trait.MOVES,))
def construct(m: Machine, *parts: Any) -> Value:
    if m.step.layout and m.step.layout.dtype is None:
        return parts
    if m.type.kind == "Vector":
        return move(lambda *arrays: concatenate([each[None] if each.ndim == 1 else each for each in arrays]), *parts)
    return move(lambda *arrays: stack(arrays), *parts)


@handles("OpCompositeExtract", traits=(Trait.MOVES,))
def extract(m: Machine, composite: Any) -> Any:
    for index in m.instruction.operands[1:]:
        composite = composite[index] if isinstance(composite, tuple) else _element(composite, index)
    return composite


def _element(composite: Lanes, index: int) -> Lanes:
    return Lanes(composite.data[index]) if composite.taint is None else move(lambda array: array[index], composite)


@handles("OpCompositeInsert", traits=(Trait.MOVES,))
def insert(m: Machine, part: Value, composite: Value) -> Any:
    return _inserted(part, composite, m.instruction.operands[2:])


def _inserted(part: Any, composite: Any, path: Sequence[int]) -> Any:
    if not path:
        return part
    if isinstance(composite, tuple):
        return (*composite[: path[0]], _inserted(part, composite[path[0]], path[1:]), *composite[path[0] + 1 :])

    def put(new: Array, old: Array) -> Array:
        result = over_lanes(old, max(new.shape[-1], old.shape[-1])).astype(np.result_type(new, old))
        result[tuple(path)] = new
        return result

    return move(put, part, composite)


@handles("OpVectorShuffle", traits=(Trait.MOVES,))
def shuffle(m: Machine, first: Lanes, second: Lanes) -> Any:
    components = m.instruction.operands[2:]
    picks = [0 if component == _NO_COMPONENT else component for component in components]
    result = move(lambda a, b: concatenate([a, b])[picks], first, second)
    if _NO_COMPONENT not in components:
        return result
    missing = (np.array(components) == _NO_COMPONENT)[:, None]
    unset = m.suspect(Lanes(np.zeros_like(result.data)), rules.UNDEFINED_VALUE, missing, "leaves a component undefined")
    return choose(missing, unset, result)


def _checked_index(m: Machine, result: Lanes, vector: Lanes, index: Lanes) -> Lanes:
    count = len(vector.data)
    return m.suspect(
        m.labels.add(result, index.taint),
        rules.OUT_OF_BOUNDS,
        unsigned(index.data) >= count,
        lambda lane: f"takes component {m.at(index.data, lane)} of a vector of {count}",
    )


@handles("OpVectorExtractDynamic", traits=(Trait.MOVES,))
def extract_dynamic(m: Machine, vector: Lanes, index: Lanes) -> Lanes:
    safe = np.minimum(unsigned(index.data), len(vector.data) - 1).astype(np.intp)
    return _checked_index(m, move(lambda array: np.take_along_axis(array, safe[None], 0)[0], vector), vector, index)


@handles("OpVectorInsertDynamic", traits=(Trait.MOVES,))
def insert_dynamic(m: Machine, vector: Lanes, component: Lanes, index: Lanes) -> Lanes:
    chosen = np.arange(len(vector.data))[:, None] == index.data
    return _checked_index(m, choose(chosen, component, vector), vector, index)


@handles("OpTranspose", traits=(Trait.MOVES,))
def transpose(m: Machine, matrix: Lanes) -> Lanes:
    return move(lambda array: array.swapaxes(0, 1), matrix)


@handles("OpSelect")
def select(m: Machine, condition: Lanes, first: Value, second: Value) -> Any:
    return m.labels.add(choose(condition.data, first, second), condition.taint)
