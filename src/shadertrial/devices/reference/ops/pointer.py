"""Access chains, loads and stores."""

from typing import Any

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import NULL_REGION, DescriptorArray, Layout
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import NOWHERE, Region
from shadertrial.devices.reference.ops.table import handles, register
from shadertrial.devices.reference.ops.wave import varies
from shadertrial.devices.reference.races import access_to
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Value, move, signed, stack

_MAX_INDEX = 1 << 30
"""The greatest index into a run-time array. The limit keeps offsets far from overflow."""


def _indices(index: Lanes) -> int | Array:
    """SPIR-V treats them as signed. One that all lanes share is a plain number, which is faster."""
    numbers = signed(index.data)
    return int(numbers[0]) if numbers.shape == (1,) else numbers.astype(np.int64)


def _advance(base: int | Array, index: int | Array, count: int, stride: int, outside: int) -> Any:
    if isinstance(index, int):
        return base + index * stride if 0 <= index < count else outside
    return np.where(index.view(np.uint64) < count, base + index * stride, outside)


def _uniform_index(m: Machine, index: Lanes) -> Lanes:
    """Vulkan wants NonUniform on the access. Compilers differ on where they put it, so anywhere near will do."""
    module, chain = m.run.module, m.instruction
    marked = (each.operands[0] for each in module.all("OpDecorate") if each.operands[1] == "NonUniform")
    if any(id in (chain.result, *chain.ids) or chain.result in module.definitions[id].ids for id in marked):
        return index
    detail = "takes descriptors that differ across a wave, without NonUniformResourceIndex"
    return m.suspect(index, rules.DIVERGENT_OPERAND, varies(m, index), detail)


@handles("OpAccessChain", "OpInBoundsAccessChain", traits=(Trait.MOVES, Trait.ACCESSES))
def access_chain(m: Machine, base: Pointer, *indices: Lanes) -> Pointer:
    region, offset, layout, taint = base.region, base.offset, base.layout, base.taint
    for each in indices:
        if each.data.ndim != 1:
            raise TypeError("an index is not a scalar")
        if isinstance(layout, DescriptorArray) and m.checking and len(each.data) > 1:
            each = _uniform_index(m, each)
        index, taint = _indices(each), m.labels.join(taint, each.taint)
        if layout.element is None:
            distance, layout = layout.members[index]
            offset = offset + distance
            continue
        if isinstance(layout, DescriptorArray):
            region = _advance(region, index, layout.count, 1, NULL_REGION)
        else:
            offset = _advance(offset, index, layout.count or _MAX_INDEX, layout.stride, NOWHERE)
        layout = layout.element
    return Pointer(region, offset, layout, taint)


@handles("OpPtrAccessChain", "OpInBoundsPtrAccessChain", traits=(Trait.MOVES, Trait.ACCESSES))
def pointer_access_chain(m: Machine, base: Pointer, element: Lanes, *indices: Lanes) -> Pointer:
    padded = align_up(base.layout.size, base.layout.alignment)
    (stride,) = m.run.module.type_of(m.step.inputs[0]).decorations.get("ArrayStride", (padded,))
    offset = base.offset + np.clip(signed(element.data).astype(np.int64), -_MAX_INDEX, _MAX_INDEX) * stride
    return access_chain(
        m, Pointer(base.region, offset, base.layout, m.labels.join(base.taint, element.taint)), *indices
    )


def compare(m: Machine, a: Pointer, b: Pointer, if_equal: bool) -> Lanes:
    equal = np.atleast_1d((a.region == b.region) & (a.offset == b.offset))
    return Lanes(equal == if_equal, m.labels.join(a.taint, b.taint))


register("OpPtrEqual", compare, Trait.COMMUTATIVE, if_equal=True)
register("OpPtrNotEqual", compare, Trait.COMMUTATIVE, if_equal=False)


@handles("PointerCast", traits=(Trait.MOVES,))
def cast(m: Machine, pointer: Pointer) -> Pointer:
    return Pointer(pointer.region, pointer.offset, m.run.layouts.pointee(m.type), pointer.taint)


@handles("OpArrayLength")
def array_length(m: Machine, block: Pointer) -> Any:
    start, array = block.layout.members[m.instruction.operands[1]]

    def length(number: int) -> Lanes:
        return Lanes(np.array([max(m.regions[number].size - start, 0) // array.stride], m.dtype), block.taint)

    return m.for_each(block.region, length)


@handles("OpLoad", traits=(Trait.MOVES, Trait.ACCESSES, Trait.LOADS))
def load(m: Machine, pointer: Pointer, *scopes: Lanes) -> Any:
    if m.run.module.type_of(m.step.inputs[0]).storage == "UniformConstant":
        value = Lanes(_descriptors(np.atleast_1d(pointer.region), pointer.layout))
    else:
        value = m.for_each(pointer.region, lambda number: _read(m, m.regions[number], pointer.offset, pointer.layout))
    return m.labels.add(value, pointer.taint)


def _descriptors(numbers: Array, layout: Layout) -> Array:
    if isinstance(layout, DescriptorArray) and layout.element:
        bound = (np.where(n < layout.count, numbers + n, NULL_REGION) for n in range(layout.type.count))
        return stack([_descriptors(each, layout.element) for each in bound])
    return stack([numbers, numbers]) if layout.type.kind == "SampledImage" else numbers


def _read(m: Machine, region: Region, offset: int | Array, layout: Layout) -> Value:
    if layout.dtype is None:
        return tuple(_read(m, region, offset + distance, part) for distance, part in layout.parts())
    value = access_to(m, region, offset, layout).load()
    if layout.type.kind != "Pointer":
        return value
    return Pointer(value.data[0], value.data[1], m.run.layouts.pointee(layout.type), m.labels.of(value))


@handles("OpStore", traits=(Trait.MOVES, Trait.ACCESSES, Trait.STORES))
def store(m: Machine, pointer: Pointer, value: Value, *scopes: Lanes) -> None:
    m.observer.steer(pointer.taint, m.active)
    value = m.labels.add(value, m.labels.join(pointer.taint, m.influence()))
    m.for_each(pointer.region, lambda number: _write(m, m.regions[number], pointer.offset, pointer.layout, value))


def _write(m: Machine, region: Region, offset: int | Array, layout: Layout, value: Any) -> None:
    if layout.dtype is None:
        for (distance, part), each in zip(layout.parts(), value, strict=True):
            _write(m, region, offset + distance, part, each)
        return
    if isinstance(value, Pointer):
        halves = [Lanes(np.atleast_1d(half), value.taint) for half in (value.region, value.offset)]
        value = move(lambda *arrays: stack(arrays), *halves)
    access_to(m, region, offset, layout).store(value)


@handles("OpCopyMemory", traits=(Trait.MOVES, Trait.STORES))
def copy_memory(m: Machine, target: Pointer, source: Pointer, *scopes: Lanes) -> None:
    store(m, target, load(m, source))
