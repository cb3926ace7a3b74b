"""Writing one descriptor: the view of a buffer, texture or acceleration structure, or a sampler."""

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.formats import dxgi_format
from shadertrial.devices.d3d12.resources import DeviceResource
from shadertrial.devices.textures import texel_size
from shadertrial.pipeline.model import ResourceKind, Sampler

_FILTERS = {"Nearest": d3d.D3D12_FILTER_TYPE_POINT, "Linear": d3d.D3D12_FILTER_TYPE_LINEAR}
_ADDRESS_MODES = {
    "Clamp": d3d.D3D12_TEXTURE_ADDRESS_MODE_CLAMP,
    "Repeat": d3d.D3D12_TEXTURE_ADDRESS_MODE_WRAP,
    "Mirror": d3d.D3D12_TEXTURE_ADDRESS_MODE_MIRROR,
    "Border": d3d.D3D12_TEXTURE_ADDRESS_MODE_BORDER,
    "MirrorOnce": d3d.D3D12_TEXTURE_ADDRESS_MODE_MIRROR_ONCE,
}
_COMPARISONS = {
    "Never": d3d.D3D12_COMPARISON_FUNC_NEVER,
    "Less": d3d.D3D12_COMPARISON_FUNC_LESS,
    "Equal": d3d.D3D12_COMPARISON_FUNC_EQUAL,
    "LessEqual": d3d.D3D12_COMPARISON_FUNC_LESS_EQUAL,
    "Greater": d3d.D3D12_COMPARISON_FUNC_GREATER,
    "NotEqual": d3d.D3D12_COMPARISON_FUNC_NOT_EQUAL,
    "GreaterEqual": d3d.D3D12_COMPARISON_FUNC_GREATER_EQUAL,
    "Always": d3d.D3D12_COMPARISON_FUNC_ALWAYS,
}


def write_sampler(device: d3d.ID3D12Device, sampler: Sampler, handle: int) -> None:
    """Write a sampler's descriptor. As in upstream's offloader, it never blends between mip levels."""
    description = d3d.D3D12_SAMPLER_DESC(
        MipLODBias=sampler.mip_lod_bias, MinLOD=sampler.min_lod, MaxLOD=sampler.max_lod
    )
    description.AddressU = description.AddressV = description.AddressW = _ADDRESS_MODES[sampler.address]
    description.Filter = (
        _FILTERS[sampler.min_filter] << d3d.D3D12_MIN_FILTER_SHIFT
        | _FILTERS[sampler.mag_filter] << d3d.D3D12_MAG_FILTER_SHIFT
    )
    if sampler.kind == "SamplerComparison":
        description.Filter |= d3d.D3D12_FILTER_REDUCTION_TYPE_COMPARISON << d3d.D3D12_FILTER_REDUCTION_TYPE_SHIFT
        description.ComparisonFunc = _COMPARISONS[sampler.comparison_op]
    device.CreateSampler(description, handle)


def write_view(device: d3d.ID3D12Device, resource: DeviceResource, element: int, handle: int) -> None:
    native = resource.elements[element].resource
    if resource.kind is ResourceKind.CONSTANT_BUFFER:
        view = d3d.D3D12_CONSTANT_BUFFER_VIEW_DESC(native.GetGPUVirtualAddress(), resource.allocated_size)
        device.CreateConstantBufferView(view, handle)
    elif resource.kind.writable:
        counter = None if resource.counter_offset is None else native
        device.CreateUnorderedAccessView(native, counter, _unordered_access_view(resource), handle)
    else:
        device.CreateShaderResourceView(native, _shader_resource_view(resource), handle)


def write_structure(device: d3d.ID3D12Device, address: int, handle: int) -> None:
    """Write the view of a top-level acceleration structure, which has an address in place of a resource."""
    view = d3d.D3D12_SHADER_RESOURCE_VIEW_DESC(
        ViewDimension=d3d.D3D12_SRV_DIMENSION_RAYTRACING_ACCELERATION_STRUCTURE,
        Shader4ComponentMapping=d3d.D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING,
    )
    view.RaytracingAccelerationStructure.Location = address
    device.CreateShaderResourceView(None, view, handle)


def _shader_resource_view(resource: DeviceResource) -> d3d.D3D12_SHADER_RESOURCE_VIEW_DESC:
    view = d3d.D3D12_SHADER_RESOURCE_VIEW_DESC(
        Format=_format(resource), Shader4ComponentMapping=d3d.D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING
    )
    shape = resource.buffer.output_props
    if resource.kind.is_texture_array:
        view.ViewDimension = d3d.D3D12_SRV_DIMENSION_TEXTURE2DARRAY
        view.Texture2DArray.MipLevels, view.Texture2DArray.ArraySize = shape.mip_levels, shape.array_slices
    elif resource.kind.is_texture:
        view.ViewDimension = d3d.D3D12_SRV_DIMENSION_TEXTURE2D
        view.Texture2D.MipLevels = shape.mip_levels
    else:
        view.ViewDimension = d3d.D3D12_SRV_DIMENSION_BUFFER
        _describe_elements(resource, view.Buffer, d3d.D3D12_BUFFER_SRV_FLAG_RAW)
    return view


def _unordered_access_view(resource: DeviceResource) -> d3d.D3D12_UNORDERED_ACCESS_VIEW_DESC:
    view = d3d.D3D12_UNORDERED_ACCESS_VIEW_DESC(Format=_format(resource))
    if resource.kind.is_texture_array:
        view.ViewDimension = d3d.D3D12_UAV_DIMENSION_TEXTURE2DARRAY
        view.Texture2DArray.ArraySize = resource.buffer.output_props.array_slices
    elif resource.kind.is_texture:
        view.ViewDimension = d3d.D3D12_UAV_DIMENSION_TEXTURE2D
    else:
        view.ViewDimension = d3d.D3D12_UAV_DIMENSION_BUFFER
        view.Buffer.CounterOffsetInBytes = resource.counter_offset or 0
        _describe_elements(resource, view.Buffer, d3d.D3D12_BUFFER_UAV_FLAG_RAW)
    return view


def _format(resource: DeviceResource) -> int:
    if resource.kind.is_texture or resource.kind.is_typed_buffer:
        return dxgi_format(resource.buffer.format, resource.buffer.channels)
    return d3d.DXGI_FORMAT_UNKNOWN if "Structured" in resource.kind else d3d.DXGI_FORMAT_R32_TYPELESS


def _describe_elements(resource: DeviceResource, view: d3d.D3D12_BUFFER_SRV | d3d.D3D12_BUFFER_UAV, raw: int) -> None:
    buffer = resource.buffer
    if resource.kind.is_typed_buffer:
        view.NumElements = buffer.size // texel_size(buffer)
    elif "Structured" in resource.kind:
        view.NumElements, view.StructureByteStride = buffer.size // buffer.element_size, buffer.element_size
    else:
        view.NumElements, view.Flags = buffer.size // 4, raw
