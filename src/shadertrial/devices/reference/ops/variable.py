"""Variables: memory of the shader's own, built-ins, and descriptors."""

import re

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.batch import BUILT_INS, WAVE_BUILT_INS
from shadertrial.devices.reference.layout import NULL_REGION, DescriptorArray, Layout
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.ops.pointer import store
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.ordering import History
from shadertrial.devices.reference.resources import Binding, Texels
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Lanes, Pointer, Value
from shadertrial.errors import UnsupportedError
from shadertrial.shaders.spirv import Type

_STORAGE_FORMAT = re.compile(r"(R|Rg|Rgba)(8|16|32|64)(?:f|i|ui)")


@handles("OpVariable", traits=(Trait.MOVES,))
def variable(m: Machine, initializer: Value | None = None) -> Pointer:
    storage, id = m.type.storage, m.instruction.result
    layout = m.run.layouts.pointee(m.type)
    if storage in ("Uniform", "StorageBuffer", "UniformConstant"):
        return _descriptor(m, layout)
    if storage == "PushConstant":
        data = m.run.resources.push_constants
        m.regions[id] = Region("the push constants", len(data), 1).fill(data)
        return Pointer(id, 0, layout)
    if storage not in ("Function", "Private", "Input", "Workgroup"):
        raise UnsupportedError(f"the reference device does not implement the storage class {storage}")

    shared = storage == "Workgroup"
    if shared and "Block" in layout.type.decorations:
        raise UnsupportedError("the reference device does not implement WorkgroupMemoryExplicitLayoutKHR")
    name = m.run.module.names.get(id) or f"%{id}"
    owners = m.batch.group if shared else m.batch.lanes
    region = m.regions[id] = Region(name, layout.checked().size, layout.smallest, owners=owners)
    pointer = Pointer(id, 0, layout)
    if storage == "Input":
        initializer = _built_in(m, layout)
    if initializer is not None:
        store(m, pointer, initializer)
    elif m.checking:
        region.unwritten = np.ones(region.places, np.bool_)
    if shared and m.batch.group_lanes > 1 and m.run.clocks:
        region.history = History(m.run.clocks["Workgroup"])
    return pointer


def _built_in(m: Machine, layout: Layout) -> Lanes:
    (name,) = m.run.module.decorations(m.instruction.result).get("BuiltIn", ("without a BuiltIn decoration",))
    if name not in BUILT_INS:
        raise UnsupportedError(f"the reference device does not implement the input {name}")
    if name in WAVE_BUILT_INS:
        m.depends_on(rules.WAVE_SIZE, f"is {name}")
    value = Lanes(BUILT_INS[name](m.batch).astype(layout.dtype))
    return Lanes(value.data if layout.shape == value.data.shape[:-1] else value.data[None])


def _descriptor(m: Machine, layout: Layout) -> Pointer:
    decorations = m.run.module.decorations(m.instruction.result)
    (set_number,), (number,) = decorations.get("DescriptorSet", (0,)), decorations.get("Binding", (None,))
    binding = m.run.resources.bindings.get((set_number, number))
    block = layout.element if layout.type.kind in ("Array", "RuntimeArray") and layout.element else layout
    if m.observer.undefined and (problem := _mismatch(m, block.type, binding)):
        m.report(rules.DESCRIPTOR_MISMATCH, m.active, f"is at set {set_number}, binding {number}, {problem}")
    first, count = (binding.first, binding.count) if binding else (NULL_REGION, 0)
    if block is not layout:
        layout = DescriptorArray(layout.type, element=block, count=min(count, layout.count or count))
    return Pointer(first, 0, layout)


def _mismatch(m: Machine, type: Type, binding: Binding | None) -> str:
    """Vulkan, "Descriptor Set Interface": what is wrong with the descriptor for a variable of this type."""
    if binding is None:
        return "where the pipeline binds nothing"
    wanted = _descriptor_type(type, m.type.storage)
    combined = binding.descriptor_type == "combined image sampler" and wanted in ("sampler", "sampled image")
    if wanted != binding.descriptor_type and not combined:
        return f"and needs a {wanted}, but {binding.name} is a {binding.descriptor_type}"
    image = type.inner if type.kind == "SampledImage" else type
    texels = m.run.resources.texels.get(binding.first)
    if image.kind == "Image" and texels and not _holds(image, texels):
        declared = image.inner if image.operands[6] == "Unknown" else image.operands[6]
        return f"and has texels of {declared}, but those of {binding.name} are {texels.channels} x {texels.dtype.name}"
    return ""


def _descriptor_type(type: Type, storage: str) -> str:
    if type.kind == "Struct":
        return "storage buffer" if storage == "StorageBuffer" or "BufferBlock" in type.decorations else "uniform buffer"
    if type.kind == "SampledImage" and type.inner.operands[1] == "Buffer":
        type = type.inner
    if type.kind != "Image":
        return "sampler" if type.kind == "Sampler" else "combined image sampler"
    _, dimensions, _, arrayed, _, sampled = type.operands[:6]
    if dimensions == "Buffer":
        return "storage texel buffer" if sampled == 2 else "uniform texel buffer"
    return ("storage image" if sampled == 2 else "sampled image") + (" array" if arrayed else "")


def _holds(image: Type, texels: Texels) -> bool:
    """Whether the image's sampled type, and the format that a storage image declares, agree with the view's.

    Signedness alone is let pass, since it changes no bit.
    """
    if (image.inner.kind == "Float") != (texels.dtype.kind == "f"):
        return False
    if image.operands[5] != 2 or image.operands[6] == "Unknown":
        return True
    match = _STORAGE_FORMAT.fullmatch(image.operands[6])
    return match is not None and (len(match[1]), int(match[2])) == (texels.channels, 8 * texels.dtype.itemsize)
