"""Allocating device memory, and giving it to buffers."""

import ctypes
from typing import Any, NamedTuple

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.adapter import Adapter
from shadertrial.devices.vulkan.objects import Objects

_COHERENT = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT

ON_HOST = (_COHERENT | vk.MEMORY_PROPERTY_HOST_CACHED_BIT, _COHERENT)
"""Property flags in order of preference. Vulkan promises every buffer a coherent type, so nothing needs flushing."""
ON_DEVICE = (vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0)


class Allocation(NamedTuple):
    """A buffer with memory of its own."""

    buffer: int
    memory: int


def allocate(objects: Objects, adapter: Adapter, size: int, allowed_types: int, preferences: tuple[int, ...]) -> int:
    flags = None
    if "accelerationStructure" in adapter.features.enabled:
        flags = vk.MemoryAllocateFlagsInfo(flags=vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
    index = choose_type(adapter.memory_types, allowed_types, preferences)
    memory = ctypes.c_uint64()
    info = vk.MemoryAllocateInfo(pNext=flags, allocationSize=size, memoryTypeIndex=index)
    objects.api.vkAllocateMemory(objects.device, info, None, memory)
    return objects.own(objects.api.vkFreeMemory, memory.value)


def choose_type(memory_types: list[int], allowed_types: int, preferences: tuple[int, ...]) -> int:
    """Choose the first memory type that fits, since drivers list plainer and faster types first."""
    for wanted in preferences:
        for index, flags in enumerate(memory_types):
            if allowed_types >> index & 1 and flags & wanted == wanted:
                return index
    raise DeviceError("Could not identify appropriate memory.")


def create_buffer(objects: Objects, size: int, usage: int, flags: int = 0) -> tuple[int, Any]:
    """A buffer without memory, and its `VkMemoryRequirements`."""
    buffer = objects.create("vkCreateBuffer", vk.BufferCreateInfo(size=size, usage=usage, flags=flags))
    requirements = vk.MemoryRequirements()
    objects.api.vkGetBufferMemoryRequirements(objects.device, buffer, requirements)
    return buffer, requirements


def allocate_buffer(
    objects: Objects, adapter: Adapter, size: int, usage: int, preferences: tuple[int, ...]
) -> Allocation:
    buffer, requirements = create_buffer(objects, size, usage)
    memory = allocate(objects, adapter, requirements.size, requirements.memoryTypeBits, preferences)
    objects.api.vkBindBufferMemory(objects.device, buffer, memory, 0)
    return Allocation(buffer, memory)


def device_address(objects: Objects, buffer: int) -> int:
    return int(objects.api.vkGetBufferDeviceAddress(objects.device, vk.BufferDeviceAddressInfo(buffer=buffer)))
