"""A pipeline's resource on the device: one allocation for each element of its array."""

from msgspec.structs import replace

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.memory import Allocation, DeviceBuffer, DeviceTexture, Recorder
from shadertrial.devices.layout import align_up, mapped_size
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.root_layout import range_type
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Resource, ResourceKind
from shadertrial.shaders.root_signature import RangeType

_COUNTER_SIZE = 4
_STATES = {
    RangeType.SRV: d3d.D3D12_RESOURCE_STATE_ALL_SHADER_RESOURCE,
    RangeType.UAV: d3d.D3D12_RESOURCE_STATE_UNORDERED_ACCESS,
    RangeType.CBV: d3d.D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER,
}


class DeviceResource:
    """A pipeline's resource on the device. Making one records the commands that fill it and ready it for shaders."""

    def __init__(self, recorder: Recorder, resource: Resource, buffer: Buffer) -> None:
        if resource.has_counter and "Structured" not in resource.kind:
            raise DeviceError(f"'{resource.name}' is a {resource.kind}, and only a structured buffer has a counter.")
        self.kind, self.buffer = resource.kind, buffer
        self.counter_offset = None
        if resource.has_counter and self.kind.writable:
            self.counter_offset = align_up(buffer.size, d3d.D3D12_UAV_COUNTER_PLACEMENT_ALIGNMENT)
            if mapped_size(resource, self.allocated_size) < self.allocated_size:
                raise UnsupportedError(f"the counter of '{resource.name}' follows its data, beyond TilesMapped")
        self.elements = [self._allocate(recorder, resource) for _ in buffer.data]
        for element, data in zip(self.elements, buffer.data, strict=True):
            element.fill(data)
            element.enter(_STATES[range_type(self.kind)])

    @property
    def allocated_size(self) -> int:
        if self.counter_offset is not None:
            return self.counter_offset + _COUNTER_SIZE
        if self.kind is ResourceKind.CONSTANT_BUFFER:
            return align_up(self.buffer.size, d3d.D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT)
        return self.buffer.size

    def _allocate(self, recorder: Recorder, resource: Resource) -> Allocation:
        flags = d3d.D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS if self.kind.writable else 0
        if self.kind.is_texture:
            return DeviceTexture(recorder, self.buffer, flags, binding=resource)
        return DeviceBuffer(recorder, resource, self.allocated_size, flags)

    def copy_back(self) -> None:
        for element in self.elements:
            element.copy_back()

    def read(self) -> Buffer:
        contents = [element.read() for element in self.elements]
        # A texture may use less than all of its buffer, and a counter comes after the data.
        data = tuple(new[: len(old)] + old[len(new) :] for new, old in zip(contents, self.buffer.data, strict=True))
        if self.counter_offset is None:
            return replace(self.buffer, data=data)
        counters = tuple(int.from_bytes(content[self.counter_offset :], "little") for content in contents)
        return replace(self.buffer, data=data, counters=counters)
