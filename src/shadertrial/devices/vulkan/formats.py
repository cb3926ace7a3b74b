"""The Vulkan format of a data format with a number of channels."""

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import vk
from shadertrial.pipeline.model import Format

_UINT16 = (vk.FORMAT_R16_UINT, vk.FORMAT_R16G16_UINT, vk.FORMAT_R16G16B16_UINT, vk.FORMAT_R16G16B16A16_UINT)
_UINT32 = (vk.FORMAT_R32_UINT, vk.FORMAT_R32G32_UINT, vk.FORMAT_R32G32B32_UINT, vk.FORMAT_R32G32B32A32_UINT)
# HLSL's 64-bit two-vectors are read through four 32-bit channels.
_UINT64 = (vk.FORMAT_R64_UINT, vk.FORMAT_R32G32B32A32_UINT, vk.FORMAT_R64G64B64_UINT, vk.FORMAT_R64G64B64A64_UINT)

_BY_CHANNELS = {
    Format.HEX8: (vk.FORMAT_R8_UINT, vk.FORMAT_R8G8_UINT, vk.FORMAT_R8G8B8_UINT, vk.FORMAT_R8G8B8A8_UINT),
    Format.HEX16: _UINT16,
    Format.HEX32: _UINT32,
    Format.HEX64: _UINT64,
    Format.UINT16: _UINT16,
    Format.UINT32: _UINT32,
    Format.UINT64: _UINT64,
    Format.BOOL: _UINT32,
    Format.INT16: (vk.FORMAT_R16_SINT, vk.FORMAT_R16G16_SINT, vk.FORMAT_R16G16B16_SINT, vk.FORMAT_R16G16B16A16_SINT),
    Format.INT32: (vk.FORMAT_R32_SINT, vk.FORMAT_R32G32_SINT, vk.FORMAT_R32G32B32_SINT, vk.FORMAT_R32G32B32A32_SINT),
    Format.INT64: (
        vk.FORMAT_R64_SINT,
        vk.FORMAT_R32G32B32A32_SINT,
        vk.FORMAT_R64G64B64_SINT,
        vk.FORMAT_R64G64B64A64_SINT,
    ),
    Format.FLOAT16: (
        vk.FORMAT_R16_SFLOAT,
        vk.FORMAT_R16G16_SFLOAT,
        vk.FORMAT_R16G16B16_SFLOAT,
        vk.FORMAT_R16G16B16A16_SFLOAT,
    ),
    Format.FLOAT32: (
        vk.FORMAT_R32_SFLOAT,
        vk.FORMAT_R32G32_SFLOAT,
        vk.FORMAT_R32G32B32_SFLOAT,
        vk.FORMAT_R32G32B32A32_SFLOAT,
    ),
    Format.FLOAT64: (
        vk.FORMAT_R64_SFLOAT,
        vk.FORMAT_R64G64_SFLOAT,
        vk.FORMAT_R64G64B64_SFLOAT,
        vk.FORMAT_R64G64B64A64_SFLOAT,
    ),
    Format.DEPTH32: (vk.FORMAT_D32_SFLOAT,),
}


def vulkan_format(format: Format, channels: int, name: str) -> int:
    formats = _BY_CHANNELS[format]
    if not 1 <= channels <= len(formats):
        raise DeviceError(f"'{name}': Vulkan has no format for {format} with {channels} channel(s).")
    return formats[channels - 1]


def unsupported(format: Format, channels: int, name: str, use: str) -> str:
    return f"'{name}': the device does not support {format} with {channels} channel(s) in {use}."
