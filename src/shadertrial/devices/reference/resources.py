"""A pipeline's resources as regions of memory, and back to buffers."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from shadertrial.devices.reference.apis.model import ApiRules
from shadertrial.devices.reference.layout import NULL_REGION
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.ordering import MAX_PLACES, Clocks
from shadertrial.devices.reference.values import Array, DType, dtype_of
from shadertrial.devices.textures import subresources, texel_size
from shadertrial.pipeline.model import (
    Buffer,
    Format,
    Pipeline,
    PushConstantBlock,
    Resource,
    ResourceKind,
    Sampler,
    Stage,
)
from shadertrial.shaders.root_signature import RangeType

FIRST_DESCRIPTOR = 1 << 33
"""Region numbers below this are the ids of variables."""
_COUNTER_BYTES = 4
_STRUCTURED = (ResourceKind.STRUCTURED_BUFFER, ResourceKind.RW_STRUCTURED_BUFFER)


def format_dtype(format: Format) -> DType:
    floating = format in (Format.FLOAT16, Format.FLOAT32, Format.FLOAT64, Format.DEPTH32)
    return dtype_of("f" if floating else "i" if format.startswith("Int") else "u", format.size)


class Texels:
    """A buffer's data as an image or a texel buffer."""

    def __init__(self, buffer: Buffer, kind: ResourceKind, wide: bool = True) -> None:
        self._buffer, self.is_texture = buffer, kind.is_texture
        self.size, self.channels = texel_size(buffer), buffer.channels
        self.dtype = format_dtype(buffer.format)
        if buffer.format in (Format.INT64, Format.UINT64) and (buffer.channels == 2 or not wide):
            # There is no such format, so the suite views each channel as two of 32 bits.
            self.dtype, self.channels = dtype_of(self.dtype.kind, 4), 2 * buffer.channels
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


class SamplerState(Sampler, frozen=True, kw_only=True):
    """A sampler, with what only a static sampler in a root signature can ask for."""

    vertical_address: str = ""
    """The address mode of the second coordinate, if it is not that of the first."""
    border: tuple[int, int, int, int] = (0, 0, 0, 0)
    blends_mips: bool = False
    anisotropic: bool = False
    extreme: np.ufunc | None = None
    """What picks the least or the greatest texel, if the filter gives that and not their weighted sum."""


class Binding(Struct, frozen=True):
    """Consecutive regions, one for each element of a descriptor array."""

    name: str
    kind: ResourceKind
    first: int
    count: int
    stride: int = 1
    """The bytes in an element of a buffer."""
    counters: "Binding | None" = None

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.count)


class Resources:
    """`descriptor_sets` or `descriptor_tables` adds the pipeline's resources, and says where shaders find them."""

    def __init__(self, pipeline: Pipeline, api: ApiRules, unit: int, clocks: Clocks) -> None:
        """`unit` is the size of the module's smallest scalar."""
        self._pipeline, self._api, self._unit, self._clocks = pipeline, api, unit, clocks
        self.regions = {NULL_REGION: Region("a descriptor that is not bound", 0, unit)}
        self.owners: dict[int, Binding] = {}
        """The resource that each region belongs to."""
        self.texels: dict[int, Texels] = {}
        self.samplers: dict[int, SamplerState] = {}
        self.bindings: dict[tuple[int, int], Binding] = {}
        """Vulkan's descriptors, by set and binding."""
        self.registers: dict[tuple[RangeType, int, int], int] = {}
        """Direct3D's regions, by the type, the space and the number of their register."""
        self.heaps: dict[tuple[bool, int], int] = {}
        """Direct3D's regions, by whether they are samplers and by their slot in that heap."""
        self.root_descriptors: set[int] = set()
        self._outputs: list[tuple[Buffer, Binding]] = []
        self.races_unchecked = False
        values = tuple(value for block in pipeline.push_constants for value in block.values)
        self.push_constants = PushConstantBlock(stage=Stage.COMPUTE, values=values).content
        """Vulkan's stages share one block."""

    @cached_property
    def has_unmapped_tiles(self) -> bool:
        return any(region.mapped is not None for region in self.regions.values())

    def add(self, resource: Resource) -> Binding:
        name, kind = resource.name, resource.kind
        if kind is ResourceKind.SAMPLER:
            return self.add_sampler(self._sampler(name))
        if kind is ResourceKind.ACCELERATION_STRUCTURE:
            return self._add(name, kind, [Region(name, 0, self._unit)])
        binding = self._add_buffer(resource, self._pipeline.buffer(name))
        if kind.has_sampler:
            self.samplers.update(dict.fromkeys(binding.numbers, self._sampler(name)))
        return binding

    def _sampler(self, name: str) -> SamplerState:
        return SamplerState(**asdict(self._pipeline.sampler(name)))

    def add_sampler(self, sampler: SamplerState) -> Binding:
        binding = self._add(sampler.name, ResourceKind.SAMPLER, [Region(sampler.name, 0, self._unit)])
        self.samplers[binding.first] = sampler
        return binding

    def add_target(self, buffer: Buffer) -> Region:
        """The render target, cleared. No descriptor leads to it."""
        region = Region(buffer.name, buffer.size, min(self._unit, buffer.format.size), buffer=buffer.name)
        region.modified = True
        self._outputs.append((buffer, self._add(buffer.name, ResourceKind.RW_TEXTURE_2D, [region])))
        return region

    def _add_buffer(self, resource: Resource, buffer: Buffer) -> Binding:
        name, kind, unit = resource.name, resource.kind, min(self._unit, buffer.format.size)
        names = [f"{name}[{index}]" for index in range(len(buffer.data))] if len(buffer.data) > 1 else [name]
        regions = [Region(names[n], len(data), unit, buffer=name).fill(data) for n, data in enumerate(buffer.data)]
        counters = None
        if resource.has_counter:
            blocks = [Region(f"the counter of {each}", _COUNTER_BYTES, unit, buffer=name) for each in names]
            counters = self._add(name, ResourceKind.RW_STRUCTURED_BUFFER, blocks)
        texels, is_image = Texels(buffer, kind, self._api.wide_texels), kind.is_texture or kind.is_typed_buffer
        stride = texels.size if is_image else buffer.element_size if kind in _STRUCTURED else 1
        binding = self._add(name, kind, regions, stride, counters)
        self.texels.update(dict.fromkeys(binding.numbers, texels))
        for region in regions:
            region.robust = kind.is_texture or self._api.robust_buffers
        if kind.writable:
            self._outputs.append((buffer, binding))
            if self._clocks and sum(region.places for region in regions) > MAX_PLACES:
                self.races_unchecked = True
            else:
                for region in regions:
                    region.history = self._clocks.new_history("Image" if is_image else "Buffer")
        return binding

    def _add(
        self, name: str, kind: ResourceKind, regions: list[Region], stride: int = 1, counters: Binding | None = None
    ) -> Binding:
        binding = Binding(name, kind, FIRST_DESCRIPTOR + len(self.regions), len(regions), stride, counters)
        self.regions.update(zip(binding.numbers, regions, strict=True))
        self.owners.update(dict.fromkeys(binding.numbers, binding))
        return binding

    def regions_of(self, binding: Binding | None) -> list[Region]:
        return [self.regions[number] for number in binding.numbers] if binding else []

    def buffers(self) -> tuple[Buffer, ...]:
        """All of the pipeline's buffers, as the shader has left them."""
        written = {}
        for buffer, binding in self._outputs:
            blocks = zip(self.regions_of(binding), buffer.data, strict=True)
            written[buffer.name] = replace(
                buffer,
                data=tuple(each.bytes[: each.size].tobytes() if each.modified else old for each, old in blocks),
                counters=tuple(int(each.bytes.view("<u4")[0]) for each in self.regions_of(binding.counters)),
            )
        return tuple(written.get(buffer.name, buffer) for buffer in self._pipeline.buffers)

    def taints(self) -> Iterator[tuple[str, Array]]:
        """Each tainted buffer's labels: a row for each element, and then a row for each counter."""
        for buffer, binding in self._outputs:
            data, counts = self.regions_of(binding), self.regions_of(binding.counters)
            if any(region.labels is not None for region in data + counts):
                width = buffer.format.size // data[0].unit
                rows = [_labels(region, region.size // buffer.format.size * width) for region in data]
                rows += [_labels(region, 1).repeat(width) for region in counts]
                yield buffer.name, np.concatenate(rows).reshape(-1, width)


def _labels(region: Region, count: int) -> Array:
    return np.zeros(count, np.int32) if region.labels is None else region.labels[:count]
