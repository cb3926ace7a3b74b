"""Reflection from DXIL's metadata. The positions and numbers are those of DXC's docs/DXIL.rst and DxilConstants.h."""

import re
import struct
from typing import Any

from shadertrial.pipeline.model import ResourceKind, Stage
from shadertrial.records import ModuleFormat
from shadertrial.shaders.bitcode import named_metadata
from shadertrial.shaders.dxil_container import ContainerError, read_container
from shadertrial.shaders.reflection.model import Entry, Feature, Reflection, ShaderResource

# For each shape, the kind of its SRV and of its UAV.
_SHAPES = {
    2: (ResourceKind.TEXTURE_2D, ResourceKind.RW_TEXTURE_2D),
    7: (ResourceKind.TEXTURE_2D_ARRAY, ResourceKind.RW_TEXTURE_2D_ARRAY),
    10: (ResourceKind.BUFFER, ResourceKind.RW_BUFFER),
    11: (ResourceKind.BYTE_ADDRESS_BUFFER, ResourceKind.RW_BYTE_ADDRESS_BUFFER),
    12: (ResourceKind.STRUCTURED_BUFFER, ResourceKind.RW_STRUCTURED_BUFFER),
    16: (ResourceKind.ACCELERATION_STRUCTURE, ResourceKind.ACCELERATION_STRUCTURE),
}
_STAGES = {
    0: Stage.PIXEL, 1: Stage.VERTEX, 2: Stage.GEOMETRY, 3: Stage.HULL, 4: Stage.DOMAIN, 5: Stage.COMPUTE,
    7: Stage.RAY_GENERATION, 8: Stage.INTERSECTION, 9: Stage.ANY_HIT, 10: Stage.CLOSEST_HIT, 11: Stage.MISS,
    12: Stage.CALLABLE, 13: Stage.MESH, 14: Stage.AMPLIFICATION,
}  # fmt: skip
_FEATURE_FLAGS = {
    0x1: Feature.FLOAT64,
    0x8000: Feature.INT64,
    0x40000: Feature.NATIVE_16_BIT,
    0x100000: Feature.RAY_QUERY,
    0x400000: Feature.ATOMIC64_TYPED,
    0x800000: Feature.ATOMIC64_SHARED,
}
_SRV, _UAV, _CBV, _SAMPLER = range(4)
_STRIDE_TAG = 1
_SHADER_KIND_TAG, _WAVE_SIZE_TAG, _WAVE_RANGE_TAG = 8, 11, 23
_PROGRAM_HEADER = struct.Struct("<2xH12xII")
_BITCODE_HEADER_OFFSET = 8
_MANGLED = re.compile(r"\x01\?([^@]+)@")


def reflect_dxil(data: bytes) -> Reflection:
    container = read_container(data)
    # STAT is the same module without its code, and with the names that DXC strips from DXIL.
    program = container.part("STAT") or container.part("DXIL")
    if not program:
        raise ContainerError("the container has no DXIL")
    flags = int.from_bytes(container.part("SFI0") or b"", "little")
    try:
        kind, offset, size = _PROGRAM_HEADER.unpack_from(program)
        metadata = named_metadata(program[_BITCODE_HEADER_OFFSET + offset :][:size])
        (tables,) = metadata.get("dx.resources", [[]])
        return Reflection(
            format=ModuleFormat.DXIL,
            entries=tuple(_entry(node, kind) for node in metadata["dx.entryPoints"] if node[1]),
            resources=tuple(_resource(node, table) for table, nodes in enumerate(tables) for node in nodes or ()),
            features=frozenset(feature for flag, feature in _FEATURE_FLAGS.items() if flags & flag),
            has_root_signature=container.part("RTS0") is not None,
        )
    except (struct.error, LookupError, TypeError, ValueError):
        raise ContainerError("the DXIL's metadata is malformed") from None


def _tags(node: list[Any] | None) -> dict[int, Any]:
    return dict(zip(node[::2], node[1::2], strict=True)) if node else {}


def _entry(node: list[Any], program_kind: int) -> Entry:
    name, tags = str(node[1]), _tags(node[4])
    mangled = _MANGLED.match(name)
    sizes = set(tags.get(_WAVE_SIZE_TAG) or tags.get(_WAVE_RANGE_TAG) or ()) - {0}
    return Entry(
        name=mangled[1] if mangled else name,
        stage=_STAGES.get(tags.get(_SHADER_KIND_TAG, program_kind)),
        wave_size=int(sizes.pop()) if len(sizes) == 1 else 0,
    )


def _resource(node: list[Any], table: int) -> ShaderResource:
    _, _, name, space, register, count, detail, *_ = node
    if table in (_SRV, _UAV):
        kinds = _SHAPES.get(detail, ())[table : table + 1]
    else:
        kinds = (ResourceKind.CONSTANT_BUFFER if table == _CBV else ResourceKind.SAMPLER,)
    return ShaderResource(
        name=str(name),
        kinds=kinds,
        space=int(space),
        slot=int(register),
        count=max(count, 0),
        stride=int(_tags(node[-1]).get(_STRIDE_TAG, 0)) if table in (_SRV, _UAV) else 0,
        size=int(detail) if table == _CBV else 0,
        has_counter=table == _UAV and bool(node[8]),
    )
