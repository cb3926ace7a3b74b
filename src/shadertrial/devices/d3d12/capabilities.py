"""What a device can do, under the names that `api-query` prints and the lit features derive from."""

import ctypes
from typing import TypeVar

from msgspec import Struct

from shadertrial.devices import vendors
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.records import Api

_SHADER_MODELS = (*range(0x6F, 0x5F, -1), 0x51)
"""From the highest down, with a hexadecimal digit for the major version and one for the minor."""
_ROOT_SIGNATURE_VERSIONS = {3: "1.2", 2: "1.1", 1: "1.0"}

_Data = TypeVar("_Data", bound=ctypes.Structure)


class Limits(Struct, frozen=True, kw_only=True):
    """What decides whether a device can take a pipeline. Tiers have Direct3D's numbers, where 0 is none."""

    shader_model: tuple[int, int]
    mesh_shader_tier: int
    ray_tracing_tier: int
    tiled_resources_tier: int


def limits(device: d3d.ID3D12Device) -> Limits:
    options = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS())
    options5 = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS5, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS5())
    options7 = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS7, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS7())
    return Limits(
        shader_model=divmod(_highest(device, d3d.D3D12_FEATURE_SHADER_MODEL, _SHADER_MODELS), 0x10),
        mesh_shader_tier=options7.MeshShaderTier,
        ray_tracing_tier=options5.RaytracingTier,
        tiled_resources_tier=options.TiledResourcesTier,
    )


def describe(adapter: Adapter, device: d3d.ID3D12Device) -> DeviceInfo:
    capabilities = _capabilities(device)
    return DeviceInfo(
        api=Api.DIRECTX,
        description=adapter.description,
        driver="DirectX",
        driver_version=adapter.driver_version,
        driver_identity=f"{adapter.vendor_id:04x}:{adapter.device_id:04x} {adapter.driver_version}",
        gpu_generation=vendors.gpu_generation(adapter.vendor_id, adapter.device_id),
        family_prefix=vendors.family_prefix(adapter.vendor_id, adapter.device_id),
        capabilities=capabilities,
        wave_size=int(capabilities["WaveLaneCountMin"]),
        software=adapter.is_warp,
    )


def _capabilities(device: d3d.ID3D12Device) -> dict[str, bool | int | str]:
    options = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS())
    options1 = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS1, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS1())
    options4 = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS4, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS4())
    options9 = _query(device, d3d.D3D12_FEATURE_D3D12_OPTIONS9, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS9())
    highest = limits(device)
    root_signature = _highest(device, d3d.D3D12_FEATURE_ROOT_SIGNATURE, tuple(_ROOT_SIGNATURE_VERSIONS))
    return {
        "HighestShaderModel": "{}.{}".format(*highest.shader_model),
        "HighestRootSignatureVersion": _ROOT_SIGNATURE_VERSIONS[root_signature],
        "MeshShaderTier": "Tier1" if highest.mesh_shader_tier else "NotSupported",
        "RaytracingTier": f"{highest.ray_tracing_tier / 10:.1f}" if highest.ray_tracing_tier else "NotSupported",
        "Native16BitShaderOpsSupported": bool(options4.Native16BitShaderOpsSupported),
        "Int64ShaderOps": bool(options1.Int64ShaderOps),
        "AtomicInt64OnGroupSharedSupported": bool(options9.AtomicInt64OnGroupSharedSupported),
        "AtomicInt64OnTypedResourceSupported": bool(options9.AtomicInt64OnTypedResourceSupported),
        "DoublePrecisionFloatShaderOps": bool(options.DoublePrecisionFloatShaderOps),
        "WaveOps": bool(options1.WaveOps),
        "WaveLaneCountMin": options1.WaveLaneCountMin,
        "WaveLaneCountMax": options1.WaveLaneCountMax,
        "TotalLaneCount": options1.TotalLaneCount,
    }


def _query(device: d3d.ID3D12Device, feature: int, data: _Data) -> _Data:
    """Ask the device about a feature. An older runtime refuses the query, which leaves zeros that mean "no"."""
    device.CheckFeatureSupport(feature, data, ctypes.sizeof(data))
    return data


def _highest(device: d3d.ID3D12Device, feature: int, versions: tuple[int, ...]) -> int:
    """The highest version that the device supports. The runtime refuses to be asked about one that it does not know."""
    for version in map(ctypes.c_uint32, versions):
        if device.CheckFeatureSupport(feature, version, ctypes.sizeof(version)) >= 0:
            return version.value
    return versions[-1]
