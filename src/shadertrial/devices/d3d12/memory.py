"""Buffers and textures on the device, and the copies that fill them and bring them back."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Iterator
from ctypes import c_uint32, c_uint64, c_void_p

from shadertrial.devices import textures
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.com import References, check
from shadertrial.devices.d3d12.formats import dxgi_format
from shadertrial.devices.d3d12.queue import Queue
from shadertrial.devices.layout import TILE_SIZE, mapped_size
from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import Buffer, Resource

_ONE_SAMPLE = d3d.DXGI_SAMPLE_DESC(Count=1)


def buffer_description(size: int, flags: int = 0) -> d3d.D3D12_RESOURCE_DESC:
    return d3d.D3D12_RESOURCE_DESC(
        Dimension=d3d.D3D12_RESOURCE_DIMENSION_BUFFER,
        Width=size,
        Height=1,
        DepthOrArraySize=1,
        MipLevels=1,
        SampleDesc=_ONE_SAMPLE,
        Layout=d3d.D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
        Flags=flags,
    )


def texture_description(buffer: Buffer, format: int, flags: int) -> d3d.D3D12_RESOURCE_DESC:
    return d3d.D3D12_RESOURCE_DESC(
        Dimension=d3d.D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        Width=buffer.output_props.width,
        Height=buffer.output_props.height,
        DepthOrArraySize=buffer.output_props.array_slices,
        MipLevels=buffer.output_props.mip_levels,
        Format=format,
        SampleDesc=_ONE_SAMPLE,
        Flags=flags,
    )


class Recorder:
    """One run's command list, and the maker of the resources that live as long as it does."""

    def __init__(self, device: d3d.ID3D12Device, queue: Queue, references: References) -> None:
        self.device, self.queue, self.references = device, queue, references
        self.commands = queue.begin(references)

    def resource(
        self,
        description: d3d.D3D12_RESOURCE_DESC,
        state: int = d3d.D3D12_RESOURCE_STATE_COMMON,
        heap: int = d3d.D3D12_HEAP_TYPE_DEFAULT,
        clear: d3d.D3D12_CLEAR_VALUE | None = None,
    ) -> d3d.ID3D12Resource:
        noun = "buffer" if description.Dimension == d3d.D3D12_RESOURCE_DIMENSION_BUFFER else "texture"
        arguments = (d3d.D3D12_HEAP_PROPERTIES(Type=heap), d3d.D3D12_HEAP_FLAG_NONE, description, state, clear)
        create = self.device.CreateCommittedResource
        return self.references.create(d3d.ID3D12Resource, f"create {noun}", create, *arguments)

    def reserved_resource(self, description: d3d.D3D12_RESOURCE_DESC, tiles_mapped: int | None) -> d3d.ID3D12Resource:
        """A resource with memory behind its first tiles, or behind all of them if no number is given."""
        if description.Dimension == d3d.D3D12_RESOURCE_DIMENSION_BUFFER:
            noun, flags = "buffer", d3d.D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS
        else:
            noun, flags = "texture", d3d.D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES
            description.Layout = d3d.D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE
        arguments = (self.device.CreateReservedResource, description, d3d.D3D12_RESOURCE_STATE_COMMON, None)
        resource = self.references.create(d3d.ID3D12Resource, f"create reserved {noun}", *arguments)
        if count := self._tiles_to_map(resource, tiles_mapped):
            properties = d3d.D3D12_HEAP_PROPERTIES(Type=d3d.D3D12_HEAP_TYPE_DEFAULT)
            backing = d3d.D3D12_HEAP_DESC(count * TILE_SIZE, properties, Flags=flags)
            heap = self.references.create(d3d.ID3D12Heap, "create heap", self.device.CreateHeap, backing)
            self.queue.map_tiles(resource, heap, count)
        return resource

    def _tiles_to_map(self, resource: d3d.ID3D12Resource, wanted: int | None) -> int:
        total, tail = c_uint32(), d3d.D3D12_PACKED_MIP_INFO()
        self.device.GetResourceTiling(resource, total, tail, None, None, 0, None)
        # The mips that are smaller than a tile share their tiles, which can only be mapped all together.
        if wanted is None or (tail.NumPackedMips and wanted > tail.StartTileIndexInOverallResource):
            return total.value
        return min(wanted, total.value)

    def address_of(self, data: bytes) -> int:
        """Upload data that the GPU only reads."""
        return self.upload(data).GetGPUVirtualAddress()

    def upload(self, data: bytes) -> d3d.ID3D12Resource:
        """A buffer with this data, which the GPU can read where it is."""
        state, heap = d3d.D3D12_RESOURCE_STATE_GENERIC_READ, d3d.D3D12_HEAP_TYPE_UPLOAD
        resource, address = self.resource(buffer_description(len(data)), state, heap), c_void_p()
        check(resource.Map(0, d3d.D3D12_RANGE(0, 0), address), "map buffer")
        ctypes.memmove(address, data, len(data))
        resource.Unmap(0, None)
        return resource

    def transition(self, resource: d3d.ID3D12Resource, before: int, after: int) -> None:
        transition = d3d.D3D12_RESOURCE_TRANSITION_BARRIER(
            resource.pointer, d3d.D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, before, after
        )
        barrier = d3d.D3D12_RESOURCE_BARRIER(Type=d3d.D3D12_RESOURCE_BARRIER_TYPE_TRANSITION, Transition=transition)
        self.commands.ResourceBarrier(1, barrier)


class Readback:
    """A buffer that the GPU copies into, and that is read once the commands have run."""

    def __init__(self, recorder: Recorder, size: int) -> None:
        state, heap = d3d.D3D12_RESOURCE_STATE_COPY_DEST, d3d.D3D12_HEAP_TYPE_READBACK
        self.resource, self._size = recorder.resource(buffer_description(size), state, heap), size

    def read(self) -> bytes:
        address = c_void_p()
        check(self.resource.Map(0, d3d.D3D12_RANGE(0, self._size), address), "map buffer")
        data = ctypes.string_at(address, self._size)
        self.resource.Unmap(0, d3d.D3D12_RANGE(0, 0))
        return data


class Allocation(ABC):
    """A resource in the GPU's own memory. Subclasses say how its bytes lie in a staging buffer."""

    def __init__(self, recorder: Recorder, resource: d3d.ID3D12Resource, state: int, staging_size: int) -> None:
        self.recorder, self.resource, self._state, self._staging_size = recorder, resource, state, staging_size

    def enter(self, state: int) -> None:
        self.recorder.transition(self.resource, self._state, state)
        self._state = state

    def fill(self, data: bytes) -> None:
        staging = self.recorder.upload(self._pack(data))
        self.enter(d3d.D3D12_RESOURCE_STATE_COPY_DEST)
        self._copy(staging, to_device=True)

    def copy_back(self) -> None:
        self._readback = Readback(self.recorder, self._staging_size)
        self.enter(d3d.D3D12_RESOURCE_STATE_COPY_SOURCE)
        self._copy(self._readback.resource, to_device=False)

    def read(self) -> bytes:
        return self._unpack(self._readback.read())

    @abstractmethod
    def _copy(self, staging: d3d.ID3D12Resource, *, to_device: bool) -> None: ...

    def _pack(self, data: bytes) -> bytes:
        return data.ljust(self._staging_size, b"\0")

    def _unpack(self, staged: bytes) -> bytes:
        return staged


class DeviceBuffer(Allocation):
    """Only its mapped part is copied. The rest reads as zeros."""

    def __init__(self, recorder: Recorder, binding: Resource, size: int, flags: int) -> None:
        description, self._mapped_size = buffer_description(size, flags), mapped_size(binding, size)
        if binding.is_reserved:
            resource = recorder.reserved_resource(description, binding.tiles_mapped)
        else:
            resource = recorder.resource(description)
        super().__init__(recorder, resource, d3d.D3D12_RESOURCE_STATE_COMMON, size)

    def _copy(self, staging: d3d.ID3D12Resource, *, to_device: bool) -> None:
        target, source = (self.resource, staging) if to_device else (staging, self.resource)
        if self._mapped_size:
            self.recorder.commands.CopyBufferRegion(target, 0, source, 0, self._mapped_size)


class DeviceTexture(Allocation):
    def __init__(
        self,
        recorder: Recorder,
        buffer: Buffer,
        flags: int,
        state: int = d3d.D3D12_RESOURCE_STATE_COMMON,
        clear: d3d.D3D12_CLEAR_VALUE | None = None,
        binding: Resource | None = None,
    ) -> None:
        if buffer.output_props.array_slices > d3d.D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION:
            raise DeviceError(f"Texture '{buffer.name}' has more slices than Direct3D 12 allows.")
        self._parts = textures.subresources(buffer)
        description = texture_description(buffer, dxgi_format(buffer.format, buffer.channels), flags)
        if binding and binding.is_reserved:
            resource = recorder.reserved_resource(description, binding.tiles_mapped)
        else:
            resource = recorder.resource(description, state, clear=clear)
        self._footprints, size = (d3d.D3D12_PLACED_SUBRESOURCE_FOOTPRINT * len(self._parts))(), c_uint64()
        recorder.device.GetCopyableFootprints(description, 0, len(self._parts), 0, self._footprints, None, None, size)
        super().__init__(recorder, resource, state, size.value)

    def _copy(self, staging: d3d.ID3D12Resource, *, to_device: bool) -> None:
        for index, footprint in enumerate(self._footprints):
            texture = d3d.D3D12_TEXTURE_COPY_LOCATION(
                self.resource.pointer, d3d.D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX, SubresourceIndex=index
            )
            buffer = d3d.D3D12_TEXTURE_COPY_LOCATION(
                staging.pointer, d3d.D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT, PlacedFootprint=footprint
            )
            target, source = (texture, buffer) if to_device else (buffer, texture)
            self.recorder.commands.CopyTextureRegion(target, 0, 0, 0, source, None)

    def _rows(self) -> Iterator[tuple[slice, slice]]:
        """Where each row lies in the data, and where in the staging buffer, whose rows are padded."""
        for part, footprint in zip(self._parts, self._footprints, strict=True):
            size = part.size // part.height
            for row in range(part.height):
                start, staged = part.offset + row * size, footprint.Offset + row * footprint.Footprint.RowPitch
                yield slice(start, start + size), slice(staged, staged + size)

    def _pack(self, data: bytes) -> bytes:
        staged = bytearray(self._staging_size)
        for in_data, in_staging in self._rows():
            staged[in_staging] = data[in_data]
        return bytes(staged)

    def _unpack(self, staged: bytes) -> bytes:
        return b"".join(staged[in_staging] for _, in_staging in self._rows())
