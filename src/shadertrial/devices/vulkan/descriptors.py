"""Makes the descriptors of one resource, and the Vulkan objects behind them."""

from typing import Any, NamedTuple

from shadertrial.devices.vulkan import buffers, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Resource, ResourceKind

_TYPES = {
    ResourceKind.BUFFER: vk.DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
    ResourceKind.RW_BUFFER: vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    ResourceKind.STRUCTURED_BUFFER: vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,
    ResourceKind.RW_STRUCTURED_BUFFER: vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,
    ResourceKind.BYTE_ADDRESS_BUFFER: vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,
    ResourceKind.RW_BYTE_ADDRESS_BUFFER: vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,
    ResourceKind.CONSTANT_BUFFER: vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    ResourceKind.TEXTURE_2D: vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    ResourceKind.RW_TEXTURE_2D: vk.DESCRIPTOR_TYPE_STORAGE_IMAGE,
    ResourceKind.TEXTURE_2D_ARRAY: vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    ResourceKind.RW_TEXTURE_2D_ARRAY: vk.DESCRIPTOR_TYPE_STORAGE_IMAGE,
    ResourceKind.SAMPLED_TEXTURE_2D: vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    ResourceKind.SAMPLER: vk.DESCRIPTOR_TYPE_SAMPLER,
    ResourceKind.ACCELERATION_STRUCTURE: vk.DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR,
}


class Descriptors(NamedTuple):
    """The descriptors of one resource: one for each element of its array."""

    type: int
    size: int
    source: dict[str, Any]
    """The member of `VkWriteDescriptorSet` that carries them, with its value."""


class Binding(NamedTuple):
    set: int
    number: int
    contents: dict[int, Descriptors]
    """The descriptors of each resource in the binding, by the array element at which they start."""
    heap: bool = False
    """Whether it can have gaps, and descriptors of several types."""

    @property
    def types(self) -> list[int]:
        return sorted({descriptors.type for descriptors in self.contents.values()})

    @property
    def size(self) -> int:
        return max(element + descriptors.size for element, descriptors in self.contents.items())


def create_descriptors(job: Job, resource: Resource) -> Descriptors:
    kind = resource.kind
    source: dict[str, Any]
    if kind.is_typed_buffer:
        source = {"pTexelBufferView": buffers.typed_buffers(job, resource)}
    elif kind.is_buffer:
        source = {"pBufferInfo": buffers.raw_buffers(job, resource)}
    elif kind is ResourceKind.ACCELERATION_STRUCTURE:
        structures = job.structures[resource.name]
        source = {"pNext": vk.WriteDescriptorSetAccelerationStructureKHR(pAccelerationStructures=structures)}
    else:
        from shadertrial.devices.vulkan.textures import textures_and_samplers

        source = {"pImageInfo": textures_and_samplers(job, resource)}
    return Descriptors(_TYPES[kind], job.pipeline.array_size(resource), source)


def create_counters(job: Job, resource: Resource) -> Descriptors:
    counters = buffers.counters(job, resource)
    return Descriptors(vk.DESCRIPTOR_TYPE_STORAGE_BUFFER, len(counters), {"pBufferInfo": counters})
