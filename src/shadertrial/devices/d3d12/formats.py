"""The DXGI format of a texel, of a typed buffer's element and of a vertex attribute."""

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import Format

_FORMATS = {
    (Format.INT16, 1): d3d.DXGI_FORMAT_R16_SINT,
    (Format.INT16, 2): d3d.DXGI_FORMAT_R16G16_SINT,
    (Format.INT16, 4): d3d.DXGI_FORMAT_R16G16B16A16_SINT,
    (Format.UINT16, 1): d3d.DXGI_FORMAT_R16_UINT,
    (Format.UINT16, 2): d3d.DXGI_FORMAT_R16G16_UINT,
    (Format.UINT16, 4): d3d.DXGI_FORMAT_R16G16B16A16_UINT,
    (Format.INT32, 1): d3d.DXGI_FORMAT_R32_SINT,
    (Format.INT32, 2): d3d.DXGI_FORMAT_R32G32_SINT,
    (Format.INT32, 4): d3d.DXGI_FORMAT_R32G32B32A32_SINT,
    (Format.UINT32, 1): d3d.DXGI_FORMAT_R32_UINT,
    (Format.UINT32, 2): d3d.DXGI_FORMAT_R32G32_UINT,
    (Format.UINT32, 4): d3d.DXGI_FORMAT_R32G32B32A32_UINT,
    (Format.FLOAT32, 1): d3d.DXGI_FORMAT_R32_FLOAT,
    (Format.FLOAT32, 2): d3d.DXGI_FORMAT_R32G32_FLOAT,
    (Format.FLOAT32, 3): d3d.DXGI_FORMAT_R32G32B32_FLOAT,
    (Format.FLOAT32, 4): d3d.DXGI_FORMAT_R32G32B32A32_FLOAT,
    # Shaders read depth through this format, which supports comparison sampling.
    (Format.DEPTH32, 1): d3d.DXGI_FORMAT_R32_FLOAT,
    # DXGI has no 64-bit channels: each is a pair of 32-bit ones.
    (Format.INT64, 1): d3d.DXGI_FORMAT_R32G32_SINT,
    (Format.INT64, 2): d3d.DXGI_FORMAT_R32G32B32A32_SINT,
    (Format.UINT64, 1): d3d.DXGI_FORMAT_R32G32_UINT,
    (Format.UINT64, 2): d3d.DXGI_FORMAT_R32G32B32A32_UINT,
}


def dxgi_format(format: Format, channels: int) -> int:
    if (format, channels) not in _FORMATS:
        raise DeviceError(f"No DXGI format for {format} with {channels} channel(s).")
    return _FORMATS[format, channels]
