"""The root signature of a pipeline: the one in its shader, or else one made from its descriptor sets."""

import ctypes
from collections.abc import Sequence
from ctypes import c_void_p

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.com import References, check
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.runtime import Runtime
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.root_layout import range_type
from shadertrial.pipeline.model import Pipeline, PipelineKind, Resource, ResourceKind
from shadertrial.shaders.dxil_container import read_container
from shadertrial.shaders.root_signature import PART, Parameter, read_root_signature


class RootSignature:
    def __init__(self, runtime: Runtime, recorder: Recorder, pipeline: Pipeline, module: bytes) -> None:
        blob = module if read_container(module).part(PART) is not None else _serialize(runtime, _generate(pipeline))
        self.parameters: tuple[Parameter, ...] = read_root_signature(read_container(blob).part(PART) or b"").parameters
        self.native = recorder.references.create(
            d3d.ID3D12RootSignature, "create root signature", recorder.device.CreateRootSignature, 0, blob, len(blob)
        )


def _generate(pipeline: Pipeline) -> d3d.D3D12_ROOT_SIGNATURE_DESC:
    """Make a root signature with, for each set, a table of views and one of samplers. Empty tables are left out."""
    flags, tables = 0, []
    if pipeline.kind is PipelineKind.RASTER:
        flags |= d3d.D3D12_ROOT_SIGNATURE_FLAG_ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT
    for descriptor_set in pipeline.descriptor_sets:
        for samplers, indexed in (
            (False, d3d.D3D12_ROOT_SIGNATURE_FLAG_CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED),
            (True, d3d.D3D12_ROOT_SIGNATURE_FLAG_SAMPLER_HEAP_DIRECTLY_INDEXED),
        ):
            resources = [each for each in descriptor_set.resources if (each.kind is ResourceKind.SAMPLER) == samplers]
            if any(resource.heap_index is not None for resource in resources):
                flags |= indexed
            if bound := [resource for resource in resources if resource.heap_index is None]:
                tables.append(_table(pipeline, bound))
    parameters = (d3d.D3D12_ROOT_PARAMETER * len(tables))(*tables)
    return d3d.D3D12_ROOT_SIGNATURE_DESC(len(tables), parameters, Flags=flags)


def _table(pipeline: Pipeline, resources: Sequence[Resource]) -> d3d.D3D12_ROOT_PARAMETER:
    ranges = (d3d.D3D12_DESCRIPTOR_RANGE * len(resources))(*(_range(pipeline, resource) for resource in resources))
    return d3d.D3D12_ROOT_PARAMETER(
        ParameterType=d3d.D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE,
        DescriptorTable=d3d.D3D12_ROOT_DESCRIPTOR_TABLE(len(ranges), ranges),
        ShaderVisibility=d3d.D3D12_SHADER_VISIBILITY_ALL,
    )


def _range(pipeline: Pipeline, resource: Resource) -> d3d.D3D12_DESCRIPTOR_RANGE:
    if not resource.directx_binding:
        raise DeviceError(f"Resource '{resource.name}' needs a DirectXBinding or a HeapIndex.")
    return d3d.D3D12_DESCRIPTOR_RANGE(
        RangeType=range_type(resource.kind),
        NumDescriptors=pipeline.array_size(resource),
        BaseShaderRegister=resource.directx_binding.register,
        RegisterSpace=resource.directx_binding.space,
        OffsetInDescriptorsFromTableStart=d3d.D3D12_DESCRIPTOR_RANGE_OFFSET_APPEND,
    )


def _serialize(runtime: Runtime, description: d3d.D3D12_ROOT_SIGNATURE_DESC) -> bytes:
    versioned = d3d.D3D12_VERSIONED_ROOT_SIGNATURE_DESC(d3d.D3D_ROOT_SIGNATURE_VERSION_1, Desc_1_0=description)
    blob, errors = c_void_p(), c_void_p()
    with References() as references:
        result = runtime.root_signature_serializer(references)(versioned, blob, errors)
    reason = _take(errors).decode(errors="replace").rstrip("\0\n. ")
    check(result, f"serialize root signature: {reason}" if reason else "serialize root signature")
    return _take(blob)


def _take(pointer: c_void_p) -> bytes:
    if not pointer:
        return b""
    with References() as references:
        blob = references.adopt(d3d.ID3D10Blob, pointer)
        return ctypes.string_at(blob.GetBufferPointer(), blob.GetBufferSize())
