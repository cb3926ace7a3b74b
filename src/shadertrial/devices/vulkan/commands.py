"""Vulkan's commands as Python functions. One that fails raises `DeviceError`."""

import ctypes
from collections.abc import Callable
from typing import Any

from shadertrial.devices.protocol import DeviceError, DeviceLostError
from shadertrial.devices.vulkan import vk

# Worded as upstream's offloader words them, so that a failure has one signature in its logs and in our runs.
_FAILURES = {
    "vkAllocateDescriptorSets": "Failed to allocate descriptor sets.",
    "vkAllocateMemory": "Memory allocation failed.",
    "vkCreateBuffer": "Could not create buffer.",
    "vkCreateBufferView": "Failed to create buffer view.",
    "vkCreateComputePipelines": "Failed to create compute pipeline.",
    "vkCreateDescriptorPool": "Failed to create descriptor pool.",
    "vkCreateDescriptorSetLayout": "Failed to create descriptor set layout.",
    "vkCreateDevice": "Could not create Vulkan logical device.",
    "vkCreateGraphicsPipelines": "Failed to create graphics pipeline.",
    "vkCreateImage": "Failed to create image.",
    "vkCreateImageView": "Failed to create image view.",
    "vkCreateInstance": "Failed to create Vulkan instance",
    "vkCreatePipelineLayout": "Failed to create pipeline layout.",
    "vkCreateRayTracingPipelinesKHR": "Failed to create ray tracing pipeline.",
    "vkCreateSampler": "Failed to create sampler.",
    "vkQueueSubmit": "Failed to submit to queue.",
    "vkWaitForFences": "Failed to wait on Semaphore.",
}


class Commands:
    """The commands of a loader, an instance or a device, each looked up when it is first called."""

    def __init__(self, find_address: Callable[[bytes], int | None]) -> None:
        self._find_address = find_address

    def __getattr__(self, name: str) -> Any:
        if name not in vk.COMMANDS:
            raise AttributeError(f"{name} is not generated: run scripts/generate_vulkan.py")
        address = self._find_address(name.encode())
        if not address:
            raise DeviceError(f"The Vulkan driver or loader has no {name}.")
        returned, *parameters = vk.COMMANDS[name].split()
        result_type = None if returned == "void" else vk.REGISTRY.resolve("i32" if returned == "result" else returned)
        command: Any = ctypes.CFUNCTYPE(result_type, *map(vk.REGISTRY.resolve, parameters))(address)
        if returned == "result":
            command.errcheck = lambda result, *_: check(name, result)
        setattr(self, name, command)
        return command


def check(command: str, result: int) -> int:
    if result < 0:
        error = DeviceLostError if result == vk.ERROR_DEVICE_LOST else DeviceError
        raise error(f"{_FAILURES.get(command, f'{command} failed.')} (VkResult = {result})")
    return result


def enumerate_all(command: Callable[..., object], element: Any, *arguments: object) -> list[Any]:
    """Call a command whose last two parameters are a count and an array: once for the count, once for the rest."""
    count = ctypes.c_uint32()
    command(*arguments, count, None)
    elements = (element * count.value)()
    command(*arguments, count, elements)
    return list(elements[: count.value])


def text(characters: bytes) -> str:
    return characters.decode(errors="replace")
