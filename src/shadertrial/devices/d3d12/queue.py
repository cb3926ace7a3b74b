"""Recording commands, and running them to their end."""

from ctypes import c_uint32, c_void_p

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.com import References, check

_DIRECT = d3d.D3D12_COMMAND_LIST_TYPE_DIRECT


class Queue:
    def __init__(self, device: d3d.ID3D12Device, references: References) -> None:
        description = d3d.D3D12_COMMAND_QUEUE_DESC(Type=_DIRECT)
        self._device = device
        self._queue = references.create(
            d3d.ID3D12CommandQueue, "create command queue", device.CreateCommandQueue, description
        )
        self._fence = references.create(d3d.ID3D12Fence, "create fence", device.CreateFence, 0, 0)
        self._submissions = 0

    def begin(self, references: References) -> d3d.ID3D12GraphicsCommandList:
        """Start a new command list.

        None is reused, because one that has recorded an invalid command cannot be reset.
        """
        allocator = references.create(
            d3d.ID3D12CommandAllocator, "create command allocator", self._device.CreateCommandAllocator, _DIRECT
        )
        create = self._device.CreateCommandList
        return references.create(
            d3d.ID3D12GraphicsCommandList, "create command list", create, 0, _DIRECT, allocator, None
        )

    def map_tiles(self, resource: d3d.ID3D12Resource, heap: d3d.ID3D12Heap, count: int) -> None:
        """Put the heap behind the first tiles of a reserved resource, before any later commands run."""
        start, region = d3d.D3D12_TILED_RESOURCE_COORDINATE(), d3d.D3D12_TILE_REGION_SIZE(NumTiles=count)
        flags, heap_offset = c_uint32(d3d.D3D12_TILE_RANGE_FLAG_NONE), c_uint32(0)
        self._queue.UpdateTileMappings(resource, 1, start, region, heap, 1, flags, heap_offset, c_uint32(count), 0)

    def finish(self, commands: d3d.ID3D12GraphicsCommandList) -> None:
        check(commands.Close(), "close command list")
        self._queue.ExecuteCommandLists(1, c_void_p(commands.pointer))
        self._submissions += 1
        check(self._queue.Signal(self._fence, self._submissions), "add signal")
        # Without an event, this blocks. Removing a device signals its fences, so that ends the wait too.
        check(self._fence.SetEventOnCompletion(self._submissions, None), "wait for the GPU")
