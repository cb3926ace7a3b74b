"""Ray-tracing pipelines and their shader binding tables."""

import ctypes
from collections.abc import Iterator, Sequence

from shadertrial.devices import rays
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import HitGroup, Pipeline, RayTracingConfig, ShaderBindingTable

_Subobject = tuple[int, ctypes.Structure | ctypes.c_void_p]

_HIT_GROUP_TYPES = {
    "Triangles": d3d.D3D12_HIT_GROUP_TYPE_TRIANGLES,
    "Procedural": d3d.D3D12_HIT_GROUP_TYPE_PROCEDURAL_PRIMITIVE,
}


def trace_rays(
    recorder: Recorder, pipeline: Pipeline, modules: Sequence[bytes], signature: d3d.ID3D12RootSignature
) -> None:
    config, table = rays.config_and_table(pipeline)
    subobjects = [
        *_libraries(pipeline, modules),
        *map(_hit_group, pipeline.hit_groups),
        *_limits(config),
        (d3d.D3D12_STATE_SUBOBJECT_TYPE_GLOBAL_ROOT_SIGNATURE, ctypes.c_void_p(signature.pointer)),
    ]
    state = _create_state(recorder, subobjects)
    dispatch = _place_table(recorder, table, _identifiers(recorder, pipeline, state))
    dispatch.Width, dispatch.Height, dispatch.Depth = pipeline.dispatch.group_count
    commands = recorder.references.query(d3d.ID3D12GraphicsCommandList4, recorder.commands)
    commands.SetPipelineState1(state)
    commands.DispatchRays(dispatch)


def _wide(name: str | None) -> bytes | None:
    """A name in Windows' 16-bit characters, which ctypes' own wide strings are not on Linux."""
    return f"{name}\0".encode("utf-16-le") if name else None


def _libraries(pipeline: Pipeline, modules: Sequence[bytes]) -> Iterator[_Subobject]:
    """Each distinct module, exporting the entry points that the pipeline takes from it."""
    entries: dict[bytes, list[d3d.D3D12_EXPORT_DESC]] = {}
    for shader, module in zip(pipeline.shaders, modules, strict=True):
        entries.setdefault(module, []).append(d3d.D3D12_EXPORT_DESC(_wide(shader.entry)))
    for module, exports in entries.items():
        code = d3d.D3D12_SHADER_BYTECODE(module, len(module))
        library = d3d.D3D12_DXIL_LIBRARY_DESC(code, len(exports), (d3d.D3D12_EXPORT_DESC * len(exports))(*exports))
        yield d3d.D3D12_STATE_SUBOBJECT_TYPE_DXIL_LIBRARY, library


def _hit_group(group: HitGroup) -> _Subobject:
    return d3d.D3D12_STATE_SUBOBJECT_TYPE_HIT_GROUP, d3d.D3D12_HIT_GROUP_DESC(
        HitGroupExport=_wide(group.name),
        Type=_HIT_GROUP_TYPES[group.type],
        AnyHitShaderImport=_wide(group.any_hit),
        ClosestHitShaderImport=_wide(group.closest_hit),
        IntersectionShaderImport=_wide(group.intersection),
    )


def _limits(config: RayTracingConfig) -> Iterator[_Subobject]:
    sizes = d3d.D3D12_RAYTRACING_SHADER_CONFIG(config.max_payload_size, config.max_attribute_size)
    yield d3d.D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_SHADER_CONFIG, sizes
    depth = d3d.D3D12_RAYTRACING_PIPELINE_CONFIG(config.max_recursion_depth)
    yield d3d.D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_PIPELINE_CONFIG, depth


def _create_state(recorder: Recorder, subobjects: Sequence[_Subobject]) -> d3d.ID3D12StateObject:
    entries = [d3d.D3D12_STATE_SUBOBJECT(type, ctypes.addressof(value)) for type, value in subobjects]
    description = d3d.D3D12_STATE_OBJECT_DESC(
        d3d.D3D12_STATE_OBJECT_TYPE_RAYTRACING_PIPELINE,
        len(entries),
        (d3d.D3D12_STATE_SUBOBJECT * len(entries))(*entries),
    )
    create = recorder.references.query(d3d.ID3D12Device5, recorder.device).CreateStateObject
    return recorder.references.create(d3d.ID3D12StateObject, "create raytracing state object", create, description)


def _identifiers(recorder: Recorder, pipeline: Pipeline, state: d3d.ID3D12StateObject) -> dict[str, bytes]:
    """The identifier of each shader and hit group that a record of the table may name."""
    properties = recorder.references.query(d3d.ID3D12StateObjectProperties, state)
    names = [shader.entry for shader in pipeline.shaders if shader.stage in rays.GENERAL_STAGES]
    identifiers = {}
    for name in (*names, *(group.name for group in pipeline.hit_groups)):
        if not (address := properties.GetShaderIdentifier(_wide(name))):
            raise DeviceError(f"GetShaderIdentifier returned null for '{name}'")
        identifiers[name] = ctypes.string_at(address, d3d.D3D12_SHADER_IDENTIFIER_SIZE_IN_BYTES)
    return identifiers


def _place_table(
    recorder: Recorder, table: ShaderBindingTable, identifiers: dict[str, bytes]
) -> d3d.D3D12_DISPATCH_RAYS_DESC:
    packed, (generation, *others) = rays.pack_table(
        table,
        identifiers,
        d3d.D3D12_RAYTRACING_SHADER_RECORD_BYTE_ALIGNMENT,
        d3d.D3D12_RAYTRACING_SHADER_TABLE_BYTE_ALIGNMENT,
    )
    start = recorder.address_of(packed)
    tables = [
        d3d.D3D12_GPU_VIRTUAL_ADDRESS_RANGE_AND_STRIDE(
            start + each.offset if each.count else 0, each.count * each.stride, each.stride
        )
        for each in others
    ]
    record = d3d.D3D12_GPU_VIRTUAL_ADDRESS_RANGE(start + generation.offset, generation.stride)
    return d3d.D3D12_DISPATCH_RAYS_DESC(record, *tables)
