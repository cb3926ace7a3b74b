"""Memory that the host fills before a run and reads after it.

Allocating is the slowest thing that a driver does for a small test, so one block is kept from run to run. Whatever
a run used is zeroed after it: a read just outside a buffer, which robust access permits, finds no earlier test's data.
"""

import ctypes
from typing import NamedTuple

from shadertrial.devices.layout import align_up
from shadertrial.devices.vulkan import memory, vk
from shadertrial.devices.vulkan.gpu import Gpu
from shadertrial.devices.vulkan.objects import Objects

BLOCK_SIZE = 1 << 20

# A memory type that suits a buffer of all these usages suits a buffer of any of them ("Resource Memory Association").
_USAGE = (
    vk.BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.BUFFER_USAGE_TRANSFER_DST_BIT
    | vk.BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
    | vk.BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
    | vk.BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.BUFFER_USAGE_VERTEX_BUFFER_BIT
)
_FEATURE_USAGE = {
    "accelerationStructure": vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    | vk.BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR,
    "rayTracingPipeline": vk.BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR,
}


class Block:
    """Mapped memory. A staged block has a twin in the device's own memory, with everything at the same offsets."""

    def __init__(self, gpu: Gpu, size: int, staged: bool, first: int) -> None:
        """Allocate a block, zeroed except for the `first` bytes, which are about to be written and can be very many."""
        self.size, self.used = size, 0
        self._gpu, self._objects = gpu, Objects(gpu.api, gpu.handle)
        self._stale = size
        """How many bytes of the block's copy in device memory may hold something other than zeros."""
        enabled = gpu.adapter.features.enabled
        usage = _USAGE | sum(bits for feature, bits in _FEATURE_USAGE.items() if feature in enabled)
        pointer = ctypes.c_void_p()
        try:
            self.host = self.device = memory.allocate_buffer(self._objects, gpu.adapter, size, usage, memory.ON_HOST)
            if staged:
                self.device = memory.allocate_buffer(self._objects, gpu.adapter, size, usage, memory.ON_DEVICE)
            gpu.api.vkMapMemory(gpu.handle, self.host.memory, 0, vk.WHOLE_SIZE, 0, pointer)
        except BaseException:
            self._objects.destroy()
            raise
        self._pointer = pointer.value or 0
        self.bytes = memoryview((ctypes.c_char * size).from_address(self._pointer)).cast("B")
        ctypes.memset(self._pointer + first, 0, size - first)

    def upload(self) -> None:
        self._copy(self.host, self.device, 0, max(self.used, self._stale))

    def download(self, offset: int, size: int) -> None:
        self._copy(self.device, self.host, offset, size)

    def clear(self, uploaded: bool) -> None:
        ctypes.memset(self._pointer, 0, self.used)
        self._stale = self.used if uploaded else max(self.used, self._stale)
        self.used = 0

    def free(self) -> None:
        self.bytes.release()
        self._objects.destroy()

    def _copy(self, source: memory.Allocation, target: memory.Allocation, offset: int, size: int) -> None:
        if source is not target and size:
            region = vk.BufferCopy(srcOffset=offset, dstOffset=offset, size=size)
            self._gpu.api.vkCmdCopyBuffer(self._gpu.commands, source.buffer, target.buffer, 1, region)


class Span(NamedTuple):
    """A part of a block."""

    block: Block
    offset: int
    size: int

    def read(self) -> bytes:
        return bytes(self.block.bytes[self.offset : self.offset + self.size])

    def write(self, data: bytes, at: int = 0) -> None:
        self.block.bytes[self.offset + at : self.offset + at + len(data)] = data


class Arena:
    def __init__(self, gpu: Gpu, *, staged: bool) -> None:
        self._gpu, self.staged = gpu, staged
        self._blocks: list[Block] = []

    def place(self, data: bytes, alignment: int, room: int = 0) -> Span:
        """Copy `data` in, and keep at least `room` bytes from its start clear of anything else."""
        room = max(room, len(data))
        block = next((each for each in self._blocks if align_up(each.used, alignment) + room <= each.size), None)
        if block is None:
            block = Block(self._gpu, max(room, BLOCK_SIZE), self.staged, len(data))
            self._blocks.append(block)
        span = Span(block, align_up(block.used, alignment), len(data))
        block.used = span.offset + room
        span.write(data)
        return span

    def upload(self) -> None:
        for block in self._blocks:
            block.upload()

    def clear(self, *, uploaded: bool) -> None:
        """Forget what was placed. `uploaded` says whether the copies that `upload` recorded were executed."""
        kept = next((block for block in self._blocks if block.size == BLOCK_SIZE), None)
        self._free_all_but(kept)
        if kept:
            kept.clear(uploaded)

    def close(self) -> None:
        self._free_all_but(None)

    def _free_all_but(self, kept: Block | None) -> None:
        for block in self._blocks:
            if block is not kept:
                block.free()
        self._blocks = [kept] if kept else []
