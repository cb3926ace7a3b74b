"""A logical device and its one queue: what lasts from one run to the next."""

import ctypes
from collections.abc import Callable

from shadertrial.devices.protocol import DeviceError, DeviceLostError
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.adapter import OLDEST_VERSION, Adapter
from shadertrial.devices.vulkan.commands import Commands
from shadertrial.devices.vulkan.objects import Objects
from shadertrial.devices.vulkan.structures import Structure

_FOREVER = 2**64 - 1
_GRAPHICS_AND_COMPUTE = vk.QUEUE_GRAPHICS_BIT | vk.QUEUE_COMPUTE_BIT


class Gpu:
    def __init__(self, adapter: Adapter) -> None:
        if adapter.version < OLDEST_VERSION:
            raise DeviceError(f"'{adapter.description}' or the Vulkan loader is older than Vulkan 1.2.")
        self.adapter = adapter
        family = _queue_family(adapter)
        self.queue_flags = adapter.queue_families[family]
        self.handle = _create_device(adapter, family)
        self.api = Commands(lambda name: adapter.instance.api.vkGetDeviceProcAddr(self.handle, name))
        self._queue, self.commands = ctypes.c_void_p(), ctypes.c_void_p()
        self.api.vkGetDeviceQueue(self.handle, family, 0, self._queue)

        self._objects = Objects(self.api, self.handle)
        self._fence = ctypes.c_uint64(self._objects.create("vkCreateFence", vk.FenceCreateInfo()))
        self._pool = self._objects.create("vkCreateCommandPool", vk.CommandPoolCreateInfo(queueFamilyIndex=family))
        allocation = vk.CommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        self.api.vkAllocateCommandBuffers(self.handle, allocation, self.commands)

        self._begin = vk.CommandBufferBeginInfo(flags=vk.COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
        self._submission = vk.SubmitInfo(pCommandBuffers=[self.commands])
        self._barrier = vk.MemoryBarrier(
            srcAccessMask=vk.ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.ACCESS_MEMORY_READ_BIT | vk.ACCESS_MEMORY_WRITE_BIT,
        )

    def begin(self) -> None:
        self.api.vkBeginCommandBuffer(self.commands, self._begin)

    def barrier(self, transition: Structure | None = None) -> None:
        """Finish all earlier commands, and show their writes to all later ones and to the host.

        A run is one dispatch or draw between copies, so there is nothing that a narrower barrier could overlap.
        """
        everything = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
        later, images = everything | vk.PIPELINE_STAGE_HOST_BIT, 0 if transition is None else 1
        self.api.vkCmdPipelineBarrier(
            self.commands, everything, later, 0, 1, self._barrier, 0, None, images, transition
        )

    def submit(self) -> None:
        """Execute what has been recorded, and wait for it."""
        self.api.vkEndCommandBuffer(self.commands)
        self._execute(self.api.vkQueueSubmit, self._submission)

    def bind_sparse(self, info: Structure) -> None:
        self._execute(self.api.vkQueueBindSparse, info)

    def reset(self) -> None:
        self.api.vkResetCommandPool(self.handle, self._pool, 0)

    def close(self) -> None:
        self._objects.destroy()
        self.api.vkDestroyDevice(self.handle, None)

    def _execute(self, command: Callable[..., int], info: Structure) -> None:
        command(self._queue, 1, info, self._fence)
        try:
            self.api.vkWaitForFences(self.handle, 1, self._fence, True, _FOREVER)
            self.api.vkResetFences(self.handle, 1, self._fence)
        except DeviceError as error:  # Whatever the code, the queue is in a state that nothing can be run after.
            raise DeviceLostError(*error.args) from None


def _queue_family(adapter: Adapter) -> int:
    """Choose the first queue family that can draw and compute, or else the first that can compute."""
    for wanted in (_GRAPHICS_AND_COMPUTE, vk.QUEUE_COMPUTE_BIT):
        for family, flags in enumerate(adapter.queue_families):
            if flags & wanted == wanted:
                return family
    raise DeviceError("No suitable queue family found.")


def _create_device(adapter: Adapter, family: int) -> int:
    info = vk.DeviceCreateInfo(
        pNext=adapter.features.chain,
        pQueueCreateInfos=[vk.DeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])],
        ppEnabledExtensionNames=[name.encode() for name in adapter.features.extensions],
    )
    handle = ctypes.c_void_p()
    try:
        adapter.instance.api.vkCreateDevice(adapter.handle, info, None, handle)
    except DeviceError as error:
        validation = adapter.instance.validation
        raise DeviceError("\n".join((str(error), *(validation.errors if validation else ())))) from None
    return handle.value or 0
