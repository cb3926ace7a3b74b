"""The ray-tracing data that Vulkan and D3D12 lay out alike: instances and shader binding tables."""

import struct
from collections.abc import Mapping

from msgspec import Struct

from shadertrial.devices.layout import align_up
from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import (
    BottomLevel,
    Boxes,
    Instance,
    Pipeline,
    RayTracingConfig,
    ShaderBindingTable,
    Stage,
    TopLevel,
    Triangles,
)

GENERAL_STAGES = (Stage.RAY_GENERATION, Stage.MISS, Stage.CALLABLE)
"""The stages whose shaders a record names directly, and not through a hit group."""
POSITION_CHANNELS = {"RG32Float": 2, "RGB32Float": 3, "RGBA32Float": 4}
INDEX_SIZES = {"Uint16": 2, "Uint32": 4}
_BOX_SIZE = 24
_INSTANCE_FLAGS = {"TriangleCullDisable": 1, "TriangleFrontCounterclockwise": 2, "ForceOpaque": 4, "ForceNonOpaque": 8}
_LOW_24_BITS = 0xFFFFFF


class Region(Struct, frozen=True):
    """The records of one kind within a packed shader binding table."""

    offset: int
    stride: int
    count: int


def pack_transform(transform: tuple[float, ...]) -> bytes:
    return struct.pack("<12f", *transform)


def pack_instance(instance: Instance, address: int) -> bytes:
    """A `VkAccelerationStructureInstanceKHR` or `D3D12_RAYTRACING_INSTANCE_DESC` of the structure at `address`."""
    flags = sum(_INSTANCE_FLAGS[flag] for flag in set(instance.flags))
    return pack_transform(instance.transform) + struct.pack(
        "<IIQ",
        instance.id & _LOW_24_BITS | (instance.mask & 0xFF) << 24,
        instance.hit_group_offset & _LOW_24_BITS | flags << 24,
        address,
    )


def pack_table(
    table: ShaderBindingTable, handles: Mapping[str, bytes], record_alignment: int, region_alignment: int
) -> tuple[bytes, list[Region]]:
    """The table's bytes, and its ray-generation, miss, hit and callable regions in that order."""
    packed, regions = b"", []
    for records in ((table.ray_gen,), table.miss, table.hit_group, table.callable):
        for record in records:
            if record.shader_name not in handles:
                raise DeviceError(f"SBT references unknown shader/hit-group name: '{record.shader_name}'")
        entries = [handles[record.shader_name] + record.local_root_data for record in records]
        stride = align_up(max(map(len, entries), default=0), record_alignment)
        regions.append(Region(len(packed), stride, len(entries)))
        packed += b"".join(entry.ljust(stride, b"\0") for entry in entries)
        packed = packed.ljust(align_up(len(packed), region_alignment), b"\0")
    return packed, regions


def config_and_table(pipeline: Pipeline) -> tuple[RayTracingConfig, ShaderBindingTable]:
    config, table = pipeline.ray_tracing_config, pipeline.shader_binding_table
    if config is None or table is None:
        raise DeviceError("RayTracing pipeline requires Shaders, ShaderBindingTable, and RayTracingPipelineConfig.")
    return config, table


def check_instances(structure: TopLevel) -> None:
    if not all(structure.instances):
        raise DeviceError(f"TLAS '{structure.name}' must have at least one instance.")


def check_geometry(pipeline: Pipeline, structure: BottomLevel) -> None:
    """Refuse geometry that a build would read out of bounds, or that no API takes."""
    if bool(structure.triangles) == bool(structure.boxes):
        raise DeviceError(f"BLAS '{structure.name}' must have either triangles or AABBs.")
    faults = [_triangle_fault(pipeline, triangles) for triangles in structure.triangles]
    faults += [_box_fault(pipeline, boxes) for boxes in structure.boxes]
    if fault := next(filter(None, faults), None):
        raise DeviceError(f"BLAS '{structure.name}': {fault}.")


def _triangle_fault(pipeline: Pipeline, triangles: Triangles) -> str | None:
    if triangles.vertex_format not in POSITION_CHANNELS:
        return f"VertexFormat '{triangles.vertex_format}' is not position-compatible"
    vertex_size = 4 * POSITION_CHANNELS[triangles.vertex_format]
    if triangles.vertex_stride < vertex_size or triangles.vertex_stride % 4:
        return f"VertexStride ({triangles.vertex_stride}) must be a multiple of 4 and at least {vertex_size}"
    key, corners = "VertexCount", triangles.vertex_count
    if triangles.index_buffer:
        key, corners = "IndexCount", triangles.index_count
        if corners * INDEX_SIZES[triangles.index_format] > pipeline.buffer(triangles.index_buffer).size:
            return f"'{triangles.index_buffer}' holds fewer than {corners} indices"
    elif triangles.index_count:
        return "IndexCount needs an IndexBuffer"
    if not corners or corners % 3:
        return f"{key} ({corners}) must be a positive multiple of 3"
    return _count_fault(pipeline, triangles.vertex_buffer, triangles.vertex_count, triangles.vertex_stride, vertex_size)


def _box_fault(pipeline: Pipeline, boxes: Boxes) -> str | None:
    if boxes.stride < _BOX_SIZE or boxes.stride % 8:
        return f"AABBStride ({boxes.stride}) must be a multiple of 8 and at least {_BOX_SIZE}"
    return _count_fault(pipeline, boxes.buffer, boxes.count, boxes.stride, _BOX_SIZE)


def _count_fault(pipeline: Pipeline, name: str, count: int, stride: int, size: int) -> str | None:
    available = (pipeline.buffer(name).size - size) // stride + 1
    if not 0 < count <= available:
        return f"the count for '{name}' is {count}, and it holds {available}"
    return None
