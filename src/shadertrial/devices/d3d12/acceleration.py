"""Acceleration structures."""

from collections.abc import Mapping, Sequence

from shadertrial.devices import rays
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.formats import dxgi_format
from shadertrial.devices.d3d12.memory import Recorder, buffer_description
from shadertrial.pipeline.model import BottomLevel, Boxes, Format, Instance, Pipeline, Triangles

TopLevels = Mapping[str, Sequence[int]]
"""For each top-level structure, the address of each element of its array."""

_Inputs = d3d.D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS
_Geometry = d3d.D3D12_RAYTRACING_GEOMETRY_DESC
_INDEX_FORMATS = {"Uint16": d3d.DXGI_FORMAT_R16_UINT, "Uint32": d3d.DXGI_FORMAT_R32_UINT}


def build_structures(recorder: Recorder, pipeline: Pipeline) -> TopLevels:
    """Record the builds of all of the pipeline's structures."""
    addresses = {each.name: _build_bottom_level(recorder, pipeline, each) for each in pipeline.bottom_levels}
    top_levels = {}
    for top in pipeline.top_levels:
        rays.check_instances(top)
        top_levels[top.name] = [_build_top_level(recorder, instances, addresses) for instances in top.instances]
    return top_levels


def _build_bottom_level(recorder: Recorder, pipeline: Pipeline, structure: BottomLevel) -> int:
    rays.check_geometry(pipeline, structure)
    geometries = [_triangles(recorder, pipeline, each) for each in structure.triangles]
    geometries += [_boxes(recorder, pipeline, each) for each in structure.boxes]
    inputs = _Inputs(
        Type=d3d.D3D12_RAYTRACING_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL,
        NumDescs=len(geometries),
        pGeometryDescs=(_Geometry * len(geometries))(*geometries),
    )
    return _build(recorder, inputs)


def _build_top_level(recorder: Recorder, instances: Sequence[Instance], addresses: Mapping[str, int]) -> int:
    packed = b"".join(rays.pack_instance(each, addresses[each.bottom_level]) for each in instances)
    inputs = _Inputs(
        Type=d3d.D3D12_RAYTRACING_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL,
        NumDescs=len(instances),
        InstanceDescs=recorder.address_of(packed),
    )
    return _build(recorder, inputs)


def _triangles(recorder: Recorder, pipeline: Pipeline, triangles: Triangles) -> _Geometry:
    vertices = recorder.address_of(pipeline.buffer(triangles.vertex_buffer).data[0])
    description = d3d.D3D12_RAYTRACING_GEOMETRY_TRIANGLES_DESC(
        # The fourth channel of a position is ignored, and Direct3D does not take the format that has one.
        VertexFormat=dxgi_format(Format.FLOAT32, min(rays.POSITION_CHANNELS[triangles.vertex_format], 3)),
        VertexCount=triangles.vertex_count,
        VertexBuffer=d3d.D3D12_GPU_VIRTUAL_ADDRESS_AND_STRIDE(vertices, triangles.vertex_stride),
    )
    if triangles.index_buffer:
        description.IndexFormat, description.IndexCount = _INDEX_FORMATS[triangles.index_format], triangles.index_count
        description.IndexBuffer = recorder.address_of(pipeline.buffer(triangles.index_buffer).data[0])
    if triangles.transform:
        description.Transform3x4 = recorder.address_of(rays.pack_transform(triangles.transform))
    return _Geometry(d3d.D3D12_RAYTRACING_GEOMETRY_TYPE_TRIANGLES, _flags(triangles), Triangles=description)


def _boxes(recorder: Recorder, pipeline: Pipeline, boxes: Boxes) -> _Geometry:
    address = recorder.address_of(pipeline.buffer(boxes.buffer).data[0])
    description = d3d.D3D12_RAYTRACING_GEOMETRY_AABBS_DESC(
        boxes.count, d3d.D3D12_GPU_VIRTUAL_ADDRESS_AND_STRIDE(address, boxes.stride)
    )
    return _Geometry(d3d.D3D12_RAYTRACING_GEOMETRY_TYPE_PROCEDURAL_PRIMITIVE_AABBS, _flags(boxes), AABBs=description)


def _flags(geometry: Triangles | Boxes) -> int:
    return d3d.D3D12_RAYTRACING_GEOMETRY_FLAG_OPAQUE if geometry.opaque else 0


def _build(recorder: Recorder, inputs: _Inputs) -> int:
    """Record one build, which ends before the next command starts, and return the structure's address."""
    sizes = d3d.D3D12_RAYTRACING_ACCELERATION_STRUCTURE_PREBUILD_INFO()
    device = recorder.references.query(d3d.ID3D12Device5, recorder.device)
    device.GetRaytracingAccelerationStructurePrebuildInfo(inputs, sizes)
    writable = d3d.D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS
    state = d3d.D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE
    structure = recorder.resource(buffer_description(sizes.ResultDataMaxSizeInBytes, writable), state)
    scratch = recorder.resource(buffer_description(max(sizes.ScratchDataSizeInBytes, 1), writable))
    description = d3d.D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_DESC(
        DestAccelerationStructureData=structure.GetGPUVirtualAddress(),
        Inputs=inputs,
        ScratchAccelerationStructureData=scratch.GetGPUVirtualAddress(),
    )
    commands = recorder.references.query(d3d.ID3D12GraphicsCommandList4, recorder.commands)
    commands.BuildRaytracingAccelerationStructure(description, 0, None)
    commands.ResourceBarrier(1, d3d.D3D12_RESOURCE_BARRIER(Type=d3d.D3D12_RESOURCE_BARRIER_TYPE_UAV))
    return structure.GetGPUVirtualAddress()
