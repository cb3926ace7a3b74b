"""The root signature that a shader carries in its container's `RTS0` part, in versions 1.0 to 1.2."""

import struct
from enum import IntEnum

from msgspec import Struct

from shadertrial.shaders.dxil_container import ContainerError

PART = "RTS0"
UNBOUNDED = 0xFFFFFFFF


class ParameterType(IntEnum):
    TABLE = 0
    CONSTANTS = 1
    CBV = 2
    SRV = 3
    UAV = 4


class RangeType(IntEnum):
    SRV = 0
    UAV = 1
    CBV = 2
    SAMPLER = 3


class Range(Struct, frozen=True):
    type: RangeType
    count: int
    register: int
    space: int
    flags: int
    offset: int


class Parameter(Struct, frozen=True, kw_only=True):
    type: ParameterType
    visibility: int = 0
    register: int = 0
    space: int = 0
    flags: int = 0
    values: int = 0
    """The number of 32-bit constants in the parameter."""
    ranges: tuple[Range, ...] = ()
    ranges_offset: int = 0


class StaticSampler(Struct, frozen=True):
    filter: int
    address_u: int
    address_v: int
    address_w: int
    mip_lod_bias: float
    max_anisotropy: int
    comparison: int
    border_color: int
    min_lod: float
    max_lod: float
    register: int
    space: int
    visibility: int
    flags: int = 0


class RootSignature(Struct, frozen=True, kw_only=True):
    version: int
    """1 for 1.0, 2 for 1.1 and 3 for 1.2."""
    flags: int
    parameters: tuple[Parameter, ...]
    parameters_offset: int
    samplers: tuple[StaticSampler, ...]
    samplers_offset: int


def read_root_signature(part: bytes) -> RootSignature:
    try:
        version, count, offset, sampler_count, sampler_offset, flags = struct.unpack_from("<6I", part)
        if version not in (1, 2, 3):
            raise ValueError(f"unknown version {version}")
        sampler_format = "<4If3I2f4I" if version >= 3 else "<4If3I2f3I"
        return RootSignature(
            version=version,
            flags=flags,
            parameters=tuple(_parameter(part, version, *row) for row in _rows("<3I", part, offset, count)),
            parameters_offset=offset,
            samplers=tuple(StaticSampler(*row) for row in _rows(sampler_format, part, sampler_offset, sampler_count)),
            samplers_offset=sampler_offset,
        )
    except (struct.error, ValueError) as error:
        raise ContainerError(f"the root signature is malformed: {error}") from None


def _rows(layout: str, part: bytes, offset: int, count: int) -> list[tuple[int, ...]]:
    size = struct.calcsize(layout)
    return [struct.unpack_from(layout, part, offset + index * size) for index in range(count)]


def _parameter(part: bytes, version: int, code: int, visibility: int, offset: int) -> Parameter:
    type = ParameterType(code)
    if type is ParameterType.TABLE:
        count, start = struct.unpack_from("<2I", part, offset)
        rows = _rows("<5I" if version == 1 else "<6I", part, start, count)
        ranges = tuple(Range(RangeType(r[0]), r[1], r[2], r[3], 0 if version == 1 else r[4], r[-1]) for r in rows)
        return Parameter(type=type, visibility=visibility, ranges=ranges, ranges_offset=start)
    register, space = struct.unpack_from("<2I", part, offset)
    if type is ParameterType.CONSTANTS:
        (values,) = struct.unpack_from("<I", part, offset + 8)
        return Parameter(type=type, visibility=visibility, register=register, space=space, values=values)
    (flags,) = (0,) if version == 1 else struct.unpack_from("<I", part, offset + 8)
    return Parameter(type=type, visibility=visibility, register=register, space=space, flags=flags)
