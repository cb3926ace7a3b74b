"""DXIL's handles, and the addresses within the resources that they name. A handle is the number of a region."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import NULL_REGION
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import NOWHERE
from shadertrial.devices.reference.ops.image import Image, integers
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.ops.wave import varies
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, stack

_ADDRESS = (Trait.MOVES, Trait.ACCESSES)


def _handle(m: Machine, index: Lanes, non_uniform: bool, find: Callable[[int], int | None]) -> Lanes:
    """`find` gives the region at an index. One that has none leaves all that the shader does undefined."""
    if not non_uniform and m.checking and len(index.data) > 1:
        detail = "takes descriptors that differ across a wave, without NonUniformResourceIndex"
        index = m.suspect(index, rules.DIVERGENT_OPERAND, varies(m, index), detail)

    def handle(number: int) -> Lanes:
        if (region := find(number)) is None:
            m.report(rules.OUT_OF_BOUNDS, m.active, f"takes descriptor {number}, where its range has none")
        return Lanes(np.array([region or NULL_REGION]))

    result: Lanes = m.labels.add(m.for_each(index.data, handle), index.taint)
    return result


@handles("CreateHandle", traits=_ADDRESS)
def from_register(m: Machine, register: Lanes) -> Lanes:
    _, range_type, space, declared, non_uniform = m.instruction.operands
    bound = m.run.resources.registers
    return _handle(m, register, non_uniform, lambda n: bound.get((range_type, space, n)) if n in declared else None)


@handles("CreateHandleFromHeap", traits=_ADDRESS)
def from_heap(m: Machine, slot: Lanes) -> Lanes:
    _, samplers, non_uniform = m.instruction.operands
    return _handle(m, slot, non_uniform, lambda number: m.run.resources.heaps.get((samplers, number)))


@handles("AnnotateHandle", traits=(Trait.MOVES,))
def annotate(m: Machine, handle: Lanes) -> Lanes:
    def check(number: int) -> None:
        if problem := _mismatch(m, number):
            m.report(rules.DESCRIPTOR_MISMATCH, m.active, problem)

    if m.observer.undefined:
        m.for_each(handle.data, check)
    return handle


def _mismatch(m: Machine, number: int) -> str:
    """What is wrong with a descriptor for what the shader takes it to be. A root descriptor is only an address."""
    resources, wanted = m.run.resources, m.instruction.operands[1]
    given = resources.owners.get(number)
    if given is None:
        return ""
    is_address = number in resources.root_descriptors and not wanted.kind.is_typed_buffer
    if given.kind is not wanted.kind and not is_address:
        return f"needs a {wanted.kind}, but {given.name} is a {given.kind}"
    if wanted.stride and wanted.stride != given.stride and not is_address:
        return f"has elements of {wanted.stride} bytes, but those of {given.name} have {given.stride}"
    if given.kind.is_texture or given.kind.is_typed_buffer:
        dtype = resources.texels[number].dtype
        if wanted.floating != (dtype.kind == "f"):
            numbers = "floats" if wanted.floating else "integers"
            return f"has texels of {numbers}, but those of {given.name} are {dtype.name}"
    return ""


def _regions(handle: Lanes) -> int | Array:
    return int(handle.data[0]) if len(handle.data) == 1 else handle.data


def _byte_offset(m: Machine, index: Lanes, offset: Lanes) -> Any:
    """The offset of an element's field. One that all lanes share is a plain number, which is faster."""
    stride = m.instruction.operands[3]
    if len(index.data) == len(offset.data) == 1:
        return int(index.data[0]) * stride + int(offset.data[0])
    return index.data.astype(np.int64) * stride + offset.data


def _is_mapped(m: Machine, handle: Lanes, at: int | Array) -> Any:
    def within(number: int) -> Lanes:
        mapped = m.regions[number].mapped
        return Lanes(np.atleast_1d(True if mapped is None else at < mapped))

    return m.for_each(handle.data, within).data


def _within_declaration(m: Machine, handle: Lanes, index: Lanes, stride: int, declared_size: int) -> Lanes:
    """What a constant buffer holds past the size that the shader declares may be read wrongly (Direct3D 11.3, 7.5)."""
    start = index.data.astype(np.int64) * stride
    if start.max() < declared_size:
        return index
    bound_size = m.for_each(handle.data, lambda number: Lanes(np.array([m.regions[number].size]))).data
    detail = f"reads a constant buffer past the {declared_size} bytes that the shader declares"
    return m.suspect(index, rules.OUT_OF_BOUNDS, (start >= declared_size) & (start < bound_size), detail)


@handles("BufferAddress", traits=_ADDRESS)
def buffer_address(m: Machine, handle: Lanes, index: Lanes, offset: Lanes) -> Pointer:
    """The stride of a raw buffer is 1. An access that leaves its structure is undefined (Direct3D 11.3, 22.4.12)."""
    layout, (stride, declared_size) = m.run.layouts.pointee(m.type), m.instruction.operands[3:]
    if m.checking and declared_size:
        index = _within_declaration(m, handle, index, stride, declared_size)
    if m.checking and stride > 1:
        outside = offset.data > stride - layout.size
        offset = m.suspect(offset, rules.OUT_OF_BOUNDS, outside, f"goes past the end of a structure of {stride} bytes")
    elif m.checking:
        detail = f"has an address that is not a multiple of {layout.alignment}"
        index = m.suspect(index, rules.MISALIGNED_ACCESS, index.data % layout.alignment != 0, detail)
    at = _byte_offset(m, index, offset)
    if m.run.resources.has_unmapped_tiles:
        at = np.where(_is_mapped(m, handle, at), at, NOWHERE)
    return Pointer(_regions(handle), at, layout, m.labels.join(handle.taint, m.labels.join(index.taint, offset.taint)))


@handles("BufferStatus", traits=(Trait.MOVES, Trait.LOADS))
def buffer_status(m: Machine, handle: Lanes, index: Lanes, offset: Lanes) -> Lanes:
    return m.derive(_is_mapped(m, handle, _byte_offset(m, index, offset)).astype(m.dtype), handle, index, offset)


@handles("TexelAddress", traits=_ADDRESS)
def texel_address(m: Machine, handle: Lanes, coordinate: Lanes) -> Any:
    layout, taint = m.run.layouts.pointee(m.type), m.labels.of((handle, coordinate))
    return m.for_each(handle.data, lambda n: Pointer(n, Image(m, n).locate(coordinate, {}), layout, taint))


@handles("CounterAddress", traits=_ADDRESS)
def counter_address(m: Machine, handle: Lanes) -> Any:
    def counter(number: int) -> Pointer:
        owner, region = m.run.resources.owners.get(number), NULL_REGION
        if owner and owner.counters:
            region = owner.counters.first + number - owner.first
        else:
            m.report(rules.DESCRIPTOR_MISMATCH, m.active, f"needs a counter, and {m.regions[number].name} has none")
        return Pointer(region, 0, m.run.layouts.pointee(m.type), handle.taint)

    return m.for_each(handle.data, counter)


@handles("GetDimensions", traits=(Trait.MOVES, Trait.LOADS))
def dimensions(m: Machine, handle: Lanes, mip: Lanes) -> Any:
    """The width, the height, the slices and the mips. A mip that does not exist has a size of zero (22.4.14)."""
    resources = m.run.resources

    def sizes(number: int) -> Lanes:
        owner = resources.owners.get(number)
        if not owner or not owner.kind.is_texture:
            return Lanes(np.array([[m.regions[number].size // (owner.stride if owner else 1)], [0], [0], [0]], m.dtype))
        texels, level = resources.texels[number], integers(mip)
        exists = (level >= 0) & (level < texels.levels)
        width, height = texels.table[:2, 0, level * exists] * exists
        return Lanes(stack([width, height, texels.slices * exists, np.array([texels.levels])]).astype(m.dtype))

    return m.labels.add(m.for_each(handle.data, sizes), m.labels.of((handle, mip)))
