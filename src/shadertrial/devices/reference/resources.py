"""A pipeline's resources as regions of memory, and back to buffers."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.apis.model import ApiRules
from shadertrial.devices.reference.layout import NULL_REGION
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.ordering import MAX_PLACES, Clock, History
from shadertrial.devices.reference.values import Array, DType, dtype_of
from shadertrial.devices.textures import subresources, texel_size
from shadertrial.pipeline.model import Buffer, Format, Pipeline, Resource, ResourceKind, Sampler

FIRST_DESCRIPTOR = 1 << 33
"""Region numbers below this are the ids of variables."""
_COUNTER_BYTES = 4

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


class Texels:
    """A buffer's data as an image or a texel buffer."""

    def __init__(self, buffer: Buffer, kind: ResourceKind) -> None:
        self._buffer, self.is_texture = buffer, kind.is_texture
        self.size, self.channels = texel_size(buffer), buffer.channels
        floating = buffer.format in (Format.FLOAT16, Format.FLOAT32, Format.FLOAT64, Format.DEPTH32)
        number = "f" if floating else "i" if buffer.format.startswith("Int") else "u"
        self.dtype: DType = dtype_of(number, buffer.format.size)
        if buffer.format in (Format.INT64, Format.UINT64) and buffer.channels == 2:
            # Vulkan drivers have no such format, so the suite views the data as four 32-bit channels.
            self.dtype, self.channels = dtype_of(number, 4), 4
        self.slices = buffer.output_props.array_slices if self.is_texture else 1
        self.levels = buffer.output_props.mip_levels if self.is_texture and not kind.writable else 1

    @classmethod
    def none(cls) -> "Texels":
        """The texels of a descriptor that has no data, such as one that is not bound."""
        return cls(Buffer(name="", format=Format.UINT32, data=(b"",), channels=4), ResourceKind.BUFFER)

    @cached_property
    def table(self) -> Array:
        """The width, the height and the offset of each slice and mip: (3, slices, mips)."""
        if not self.is_texture:
            return np.array([self._buffer.size // self.size, 1, 0]).reshape(3, 1, 1)
        parts = [(part.width, part.height, part.offset) for part in subresources(self._buffer)]
        return np.array(parts).T.reshape(3, self.slices, -1)


class Binding(Struct, frozen=True):
    """Consecutive regions, one for each element of a descriptor array."""

    name: str
    descriptor_type: str
    first: int
    count: int


class Resources:
    def __init__(self, pipeline: Pipeline, api: ApiRules, unit: int, clocks: Mapping[str, Clock]) -> None:
        """`unit` is the size of the module's smallest scalar."""
        self._pipeline, self._api, self._unit, self._clocks = pipeline, api, unit, clocks
        self.regions = {NULL_REGION: Region("a descriptor that is not bound", 0, unit)}
        self.texels: dict[int, Texels] = {}
        self.samplers: dict[int, Sampler] = {}
        self.bindings: dict[tuple[int, int], Binding] = {}
        self._outputs: list[tuple[Buffer, Binding, Binding | None]] = []
        self.races_unchecked = False
        self.push_constants = b"".join(block.content for block in pipeline.push_constants[:1])
        for number, descriptor_set in enumerate(pipeline.descriptor_sets):
            for resource in descriptor_set.resources:
                self._bind(number, resource)

    def _bind(self, set_number: int, resource: Resource) -> None:
        name, kind, where = resource.name, resource.kind, resource.vulkan_binding
        if where is None:
            raise DeviceError(f"No VulkanBinding provided for resource '{name}'")
        if kind in (ResourceKind.SAMPLER, ResourceKind.ACCELERATION_STRUCTURE):
            binding = self._add(name, _DESCRIPTOR_TYPES[kind], [Region(name, 0, self._unit)])
        else:
            binding = self._bind_buffer(set_number, resource, where.counter_binding)
        if kind in (ResourceKind.SAMPLER, ResourceKind.SAMPLED_TEXTURE_2D):
            sampler = self._pipeline.sampler(name)
            self.samplers.update(dict.fromkeys(range(binding.first, binding.first + binding.count), sampler))
        self.bindings[set_number, where.binding] = binding

    def _bind_buffer(self, set_number: int, resource: Resource, counter_binding: int | None) -> Binding:
        name, kind, buffer = resource.name, resource.kind, self._pipeline.buffer(resource.name)
        names = [f"{name}[{index}]" for index in range(len(buffer.data))] if len(buffer.data) > 1 else [name]
        unit = min(self._unit, buffer.format.size)
        regions = [Region(names[n], len(data), unit, buffer=name).fill(data) for n, data in enumerate(buffer.data)]
        binding = self._add(name, _DESCRIPTOR_TYPES[kind], regions)
        self.texels.update(dict.fromkeys(range(binding.first, binding.first + binding.count), Texels(buffer, kind)))
        for region in regions:
            region.robust = kind.is_texture or self._api.robust_buffers
        counters = None
        if resource.has_counter:
            if counter_binding is None:
                raise DeviceError(f"No CounterBinding provided for resource '{name}' with a counter")
            blocks = [Region(f"the counter of {each}", _COUNTER_BYTES, unit, buffer=name) for each in names]
            counters = self.bindings[set_number, counter_binding] = self._add(name, "storage buffer", blocks)
        if kind.writable:
            self._outputs.append((buffer, binding, counters))
            clock = self._clocks.get("Buffer" if binding.descriptor_type == "storage buffer" else "Image")
            if clock and sum(region.places for region in regions) > MAX_PLACES:
                self.races_unchecked, clock = True, None
            for region in regions:
                region.history = History(clock) if clock else None
        return binding

    def _add(self, name: str, descriptor_type: str, regions: list[Region]) -> Binding:
        first = FIRST_DESCRIPTOR + len(self.regions)
        self.regions.update(enumerate(regions, first))
        return Binding(name, descriptor_type, first, len(regions))

    def _regions_of(self, binding: Binding | None) -> list[Region]:
        return [self.regions[binding.first + index] for index in range(binding.count)] if binding else []

    def buffers(self) -> tuple[Buffer, ...]:
        """All of the pipeline's buffers, as the shader has left them."""
        written = {}
        for buffer, binding, counters in self._outputs:
            blocks = zip(self._regions_of(binding), buffer.data, strict=True)
            written[buffer.name] = replace(
                buffer,
                data=tuple(each.bytes[: each.size].tobytes() if each.modified else old for each, old in blocks),
                counters=tuple(int(each.bytes.view("<u4")[0]) for each in self._regions_of(counters)),
            )
        return tuple(written.get(buffer.name, buffer) for buffer in self._pipeline.buffers)

    def taints(self) -> Iterator[tuple[str, Array]]:
        """Each tainted buffer's labels: a row for each element, and then a row for each counter."""
        for buffer, binding, counters in self._outputs:
            data, counts = self._regions_of(binding), self._regions_of(counters)
            if any(region.labels is not None for region in data + counts):
                width = buffer.format.size // data[0].unit
                rows = [_labels(region, region.size // buffer.format.size * width) for region in data]
                rows += [_labels(region, 1).repeat(width) for region in counts]
                yield buffer.name, np.concatenate(rows).reshape(-1, width)


def _labels(region: Region, count: int) -> Array:
    return np.zeros(count, np.int32) if region.labels is None else region.labels[:count]
