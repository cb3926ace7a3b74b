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
from shadertrial.devices.reference.resources import Binding, Texels
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Value
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import ResourceKind
from shadertrial.shaders.spirv import Type

_DESCRIPTOR_TYPES = {
    ResourceKind.BUFFER: "uniform texel buffer",
    ResourceKind.RW_BUFFER: "storage texel buffer",
    ResourceKind.STRUCTURED_BUFFER: "storage buffer",
    ResourceKind.RW_STRUCTURED_BUFFER: "storage buffer",
    ResourceKind.BYTE_ADDRESS_BUFFER: "storage buffer",
    ResourceKind.RW_BYTE_ADDRESS_BUFFER: "storage buffer",
    ResourceKind.CONSTANT_BUFFER: "uniform buffer",
    ResourceKind.TEXTURE_2D: "sampled image",
    ResourceKind.RW_TEXTURE_2D: "storage image",
    ResourceKind.TEXTURE_2D_ARRAY: "sampled image array",
    ResourceKind.RW_TEXTURE_2D_ARRAY: "storage image array",
    ResourceKind.SAMPLED_TEXTURE_2D: "combined image sampler",
    ResourceKind.SAMPLER: "sampler",
    ResourceKind.ACCELERATION_STRUCTURE: "acceleration structure",
}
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
    if storage == "Constant" and isinstance(initializer, Lanes):
        name = m.run.module.names[id]
        m.regions[id] = Region(name, layout.size, layout.smallest).fill(initializer.data.tobytes())
        m.regions[id].unaligned = m.run.module.has_packed_types
        return Pointer(id, 0, layout)
    if storage not in ("Function", "Private", "Input", "Output", "Workgroup"):
        raise UnsupportedError(f"the reference device does not implement the storage class {storage}")

    shared = storage == "Workgroup"
    if shared and "Block" in layout.type.decorations:
        raise UnsupportedError("the reference device does not implement WorkgroupMemoryExplicitLayoutKHR")
    name = m.run.module.names.get(id) or f"%{id}"
    owners = m.batch.group if shared else m.batch.lanes
    region = m.regions[id] = Region(name, layout.checked().size, layout.smallest, owners=owners)
    region.unaligned = m.run.module.has_packed_types
    pointer = Pointer(id, 0, layout)
    if storage == "Input":
        is_common = m.run.module.decorations(id).get("BuiltIn", ("",))[0] in BUILT_INS
        initializer = m.read_input(id, layout, None) if m.read_input and not is_common else _built_in(m, layout)
    if initializer is not None:
        store(m, pointer, initializer)
    elif m.checking:
        region.unwritten = np.ones(region.places, np.bool_)
    if shared and m.batch.group_lanes > 1:
        region.history = m.run.clocks.new_history("Workgroup")
    return pointer


def _built_in(m: Machine, layout: Layout) -> Lanes:
    (name,) = m.run.module.decorations(m.instruction.result).get("BuiltIn", ("without a BuiltIn decoration",))
    data = _built_in_data(m, name).astype(layout.dtype)
    return Lanes(data if layout.shape == data.shape[:-1] else data[None])


@handles("BuiltIn", traits=(Trait.MOVES, Trait.LOADS))
def built_in(m: Machine) -> Lanes:
    """DXIL reads a built-in, or one of its components, without a variable."""
    name, *component = m.instruction.operands
    return Lanes(_built_in_data(m, name)[tuple(component)].astype(m.dtype))


def _built_in_data(m: Machine, name: str) -> Array:
    if name not in BUILT_INS:
        raise UnsupportedError(f"the reference device does not implement the input {name}")
    if name in WAVE_BUILT_INS:
        m.depends_on(rules.WAVE_SIZE, f"is {name}")
    return BUILT_INS[name](m.batch)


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
    given = _DESCRIPTOR_TYPES[binding.kind]
    combined = given == "combined image sampler" and wanted in ("sampler", "sampled image")
    if wanted != given and not combined:
        return f"and needs a {wanted}, but {binding.name} is a {given}"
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
