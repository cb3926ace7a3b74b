"""From a pipeline's resources to descriptors: the objects behind each, and the binding that it goes in."""

from typing import Any, NamedTuple

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import buffers, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Resource, ResourceKind

MAX_BINDING = 1_000_000
"""Vulkan sets no limit, and a driver may spend memory on every number up to the highest."""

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
    """By first array element."""
    heap: bool = False
    """Whether it can have gaps, and descriptors of several types."""

    @property
    def types(self) -> list[int]:
        return sorted({descriptors.type for descriptors in self.contents.values()})

    @property
    def size(self) -> int:
        return max(element + descriptors.size for element, descriptors in self.contents.items())


def create_bindings(job: Job) -> list[Binding]:
    bindings, dynamic = [], []
    for index, descriptor_set in enumerate(job.pipeline.descriptor_sets):
        for resource in descriptor_set.resources:
            if resource.heap_index is not None:
                dynamic.append(resource)
                continue
            place = resource.vulkan_binding
            if place is None:
                raise DeviceError(f"No VulkanBinding provided for '{resource.name}'")
            bindings.append(Binding(index, place.binding, {0: create_descriptors(job, resource)}))
            if place.counter_binding is not None:
                bindings.append(Binding(index, place.counter_binding, {0: create_counters(job, resource)}))
            elif resource.has_counter:
                raise DeviceError(f"No CounterBinding provided for resource '{resource.name}' with a counter")
    if dynamic:
        from shadertrial.devices.vulkan.heaps import heap_bindings

        bindings += heap_bindings(job, dynamic, bindings)
    _check_numbers(bindings)
    return bindings


def _check_numbers(bindings: list[Binding]) -> None:
    taken = set()
    for set_index, number, *_ in bindings:
        if number > MAX_BINDING:
            raise UnsupportedError(f"VulkanBinding {number} is over the limit of {MAX_BINDING}.")
        if (set_index, number) in taken:
            raise DeviceError(f"Descriptor set {set_index} has two resources or counters at VulkanBinding {number}.")
        taken.add((set_index, number))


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
