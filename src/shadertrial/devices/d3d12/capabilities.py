"""What a device can do, under the names that `api-query` prints and the lit features derive from."""

import ctypes
import sys
from typing import TypeVar

from shadertrial.devices import vendors
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import vkd3d
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.records import Api

_SHADER_MODELS = {0x60 + minor: f"6.{minor}" for minor in range(9, -1, -1)} | {0x51: "5.1"}
_ROOT_SIGNATURE_VERSIONS = {3: "1.2", 2: "1.1", 1: "1.0"}

_Data = TypeVar("_Data", bound=ctypes.Structure)


def describe(adapter: Adapter, device: d3d.ID3D12Device) -> DeviceInfo:
    capabilities = _capabilities(device)
    info = DeviceInfo(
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
    return info if sys.platform == "win32" else vkd3d.describe(info, device.pointer)


def _capabilities(device: d3d.ID3D12Device) -> dict[str, bool | int | str]:
    def query(feature: int, data: _Data) -> _Data:
        """Ask the device about a feature. An older runtime refuses the query, which leaves zeros that mean "no"."""
        device.CheckFeatureSupport(feature, data, ctypes.sizeof(data))
        return data

    options = query(d3d.D3D12_FEATURE_D3D12_OPTIONS, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS())
    options1 = query(d3d.D3D12_FEATURE_D3D12_OPTIONS1, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS1())
    options4 = query(d3d.D3D12_FEATURE_D3D12_OPTIONS4, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS4())
    options5 = query(d3d.D3D12_FEATURE_D3D12_OPTIONS5, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS5())
    options7 = query(d3d.D3D12_FEATURE_D3D12_OPTIONS7, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS7())
    options9 = query(d3d.D3D12_FEATURE_D3D12_OPTIONS9, d3d.D3D12_FEATURE_DATA_D3D12_OPTIONS9())
    return {
        "HighestShaderModel": _highest(device, d3d.D3D12_FEATURE_SHADER_MODEL, _SHADER_MODELS),
        "HighestRootSignatureVersion": _highest(device, d3d.D3D12_FEATURE_ROOT_SIGNATURE, _ROOT_SIGNATURE_VERSIONS),
        "MeshShaderTier": "Tier1" if options7.MeshShaderTier else "NotSupported",
        "RaytracingTier": f"{options5.RaytracingTier / 10:.1f}" if options5.RaytracingTier else "NotSupported",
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


def _highest(device: d3d.ID3D12Device, feature: int, names: dict[int, str]) -> str:
    """The highest version that the device supports. The runtime refuses to be asked about one that it does not know."""
    for version in map(ctypes.c_uint32, names):
        if device.CheckFeatureSupport(feature, version, ctypes.sizeof(version)) >= 0:
            return names[version.value]
    return names[min(names)]
