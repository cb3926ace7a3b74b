"""Acceleration structures."""

import ctypes
from typing import Any, NamedTuple

from shadertrial.devices import rays
from shadertrial.devices.layout import align_up
from shadertrial.devices.vulkan import formats, memory, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.structures import array
from shadertrial.pipeline.model import BottomLevel, Boxes, Format, Instance, Triangles
from shadertrial.shaders.spirv import read_module

_INDEX_TYPES = {"Uint16": vk.INDEX_TYPE_UINT16, "Uint32": vk.INDEX_TYPE_UINT32}
_INPUT_ALIGNMENT = 16
"""The alignment of a build's inputs. Instances and transforms need this much, and the others less."""


class _Geometry(NamedTuple):
    info: Any
    primitives: int


def build_structures(job: Job) -> None:
    """Record the builds, and leave the top levels in `job.structures`."""
    job.adapter.require("accelerationStructure", "ray tracing")
    # Data-centre GPUs have the structures without the queries, and hang on a query rather than refuse it.
    if "rayQuery" not in job.adapter.features.enabled and any(map(_has_ray_query, set(job.modules))):
        job.adapter.require("rayQuery", "RayQuery")
    addresses = {each.name: _build_bottom_level(job, each) for each in job.pipeline.bottom_levels}
    job.gpu.barrier()
    for top in job.pipeline.top_levels:
        rays.check_instances(top)
        job.structures[top.name] = [_build_top_level(job, instances, addresses) for instances in top.instances]
    job.gpu.barrier()


def _has_ray_query(code: bytes) -> bool:
    """Whether a module has a ray query type. The capability is no guide: DXC declares it where no query is made."""
    return bool(read_module(code).all("OpTypeRayQueryKHR"))


def _build_bottom_level(job: Job, structure: BottomLevel) -> int:
    """Record the build of a bottom-level acceleration structure, and return its address."""
    rays.check_geometry(job.pipeline, structure)
    geometries = [_triangles(job, each) for each in structure.triangles] + [
        _boxes(job, each) for each in structure.boxes
    ]
    handle = _build(job, vk.ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR, geometries)
    info = vk.AccelerationStructureDeviceAddressInfoKHR(accelerationStructure=handle)
    return int(job.api.vkGetAccelerationStructureDeviceAddressKHR(job.device, info))


def _build_top_level(job: Job, instances: tuple[Instance, ...], addresses: dict[str, int]) -> int:
    packed = b"".join(rays.pack_instance(each, addresses[each.bottom_level]) for each in instances)
    data = vk.AccelerationStructureGeometryInstancesDataKHR(data=_input(job, packed))
    geometry = _geometry(vk.GEOMETRY_TYPE_INSTANCES_KHR, len(instances), opaque=False, instances=data)
    return _build(job, vk.ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR, [geometry])


def _triangles(job: Job, triangles: Triangles) -> _Geometry:
    name, channels = triangles.vertex_buffer, rays.POSITION_CHANNELS[triangles.vertex_format]
    data = vk.AccelerationStructureGeometryTrianglesDataKHR(
        # The fourth channel of a position is ignored, and few devices list the format that has one.
        vertexFormat=formats.vulkan_format(Format.FLOAT32, min(channels, 3), name),
        vertexData=_input(job, job.pipeline.buffer(name).data[0]),
        vertexStride=triangles.vertex_stride,
        maxVertex=triangles.vertex_count - 1,
        indexType=vk.INDEX_TYPE_NONE_KHR,
    )
    if triangles.index_buffer:
        data.indexType = _INDEX_TYPES[triangles.index_format]
        data.indexData = _input(job, job.pipeline.buffer(triangles.index_buffer).data[0])
    if triangles.transform:
        data.transformData = _input(job, rays.pack_transform(triangles.transform))
    corners = triangles.index_count if triangles.index_buffer else triangles.vertex_count
    return _geometry(vk.GEOMETRY_TYPE_TRIANGLES_KHR, corners // 3, opaque=triangles.opaque, triangles=data)


def _boxes(job: Job, boxes: Boxes) -> _Geometry:
    address = _input(job, job.pipeline.buffer(boxes.buffer).data[0])
    data = vk.AccelerationStructureGeometryAabbsDataKHR(data=address, stride=boxes.stride)
    return _geometry(vk.GEOMETRY_TYPE_AABBS_KHR, boxes.count, opaque=boxes.opaque, aabbs=data)


def _geometry(type: int, primitives: int, *, opaque: bool, **data: Any) -> _Geometry:
    info = vk.AccelerationStructureGeometryKHR(
        geometryType=type,
        geometry=vk.AccelerationStructureGeometryDataKHR(**data),
        flags=vk.GEOMETRY_OPAQUE_BIT_KHR if opaque else 0,
    )
    return _Geometry(info, primitives)


def _input(job: Job, data: bytes) -> Any:
    span = job.staging.place(data, _INPUT_ALIGNMENT)
    return vk.DeviceOrHostAddressConstKHR(
        deviceAddress=memory.device_address(job, span.block.host.buffer) + span.offset
    )


def _build(job: Job, type: int, geometries: list[_Geometry]) -> int:
    info = vk.AccelerationStructureBuildGeometryInfoKHR(
        type=type, mode=vk.BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR, pGeometries=[each.info for each in geometries]
    )
    counts = [each.primitives for each in geometries]
    sizes = vk.AccelerationStructureBuildSizesInfoKHR()
    job.api.vkGetAccelerationStructureBuildSizesKHR(
        job.device, vk.ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, info, array(ctypes.c_uint32, counts), sizes
    )
    size = sizes.accelerationStructureSize
    storage = _device_buffer(job, size, vk.BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR)
    handle = job.create(
        "vkCreateAccelerationStructureKHR", vk.AccelerationStructureCreateInfoKHR(buffer=storage, size=size, type=type)
    )
    info.dstAccelerationStructure = handle
    info.scratchData.deviceAddress = _scratch(job, sizes.buildScratchSize)
    Range = vk.AccelerationStructureBuildRangeInfoKHR
    ranges = array(Range, [Range(primitiveCount=count) for count in counts])
    job.api.vkCmdBuildAccelerationStructuresKHR(job.commands, 1, info, ctypes.c_void_p(ctypes.addressof(ranges)))
    return handle


def _scratch(job: Job, size: int) -> int:
    properties = job.adapter.properties(vk.PhysicalDeviceAccelerationStructurePropertiesKHR())
    alignment = properties.minAccelerationStructureScratchOffsetAlignment
    buffer = _device_buffer(job, size + alignment, vk.BUFFER_USAGE_STORAGE_BUFFER_BIT)
    return align_up(memory.device_address(job, buffer), alignment)


def _device_buffer(job: Job, size: int, usage: int) -> int:
    usage |= vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    return memory.allocate_buffer(job, job.adapter, size, usage, memory.ON_DEVICE).buffer
