"""What a module's metadata declares. The positions and numbers are those of DXC's DXIL.rst and DxilConstants.h."""

from enum import IntEnum
from typing import Any

from msgspec import Struct

from shadertrial.pipeline.model import ResourceKind, Stage
from shadertrial.shaders.dxil import ir
from shadertrial.shaders.root_signature import RangeType

_STAGES = {
    0: Stage.PIXEL, 1: Stage.VERTEX, 2: Stage.GEOMETRY, 3: Stage.HULL, 4: Stage.DOMAIN, 5: Stage.COMPUTE,
    7: Stage.RAY_GENERATION, 8: Stage.INTERSECTION, 9: Stage.ANY_HIT, 10: Stage.CLOSEST_HIT, 11: Stage.MISS,
    12: Stage.CALLABLE, 13: Stage.MESH, 14: Stage.AMPLIFICATION,
}  # fmt: skip
_PROFILES = {"ps": 0, "vs": 1, "gs": 2, "hs": 3, "ds": 4, "cs": 5, "ms": 13, "as": 14}
_COMPONENT_TAG, _STRIDE_TAG = 0, 1
_FLAGS_TAG, _GROUP_SIZE_TAG, _SHADER_KIND_TAG, _WAVE_SIZE_TAG, _WAVE_RANGE_TAG = 0, 4, 8, 11, 23
_EARLY_DEPTH, _ORDERED_VIEWS, _NATIVE_LOW_PRECISION = 1 << 3, 1 << 18, 1 << 23
_FLOAT_COMPONENTS = (8, 9, 11, 12, 13, 14)
"""The floats of 16 and 32 bits, normalised or not. No format has doubles, so each is stored as two integers."""


class Shape(IntEnum):
    """DXIL's `ResourceKind`."""

    Invalid, Texture1D, Texture2D, Texture2DMS, Texture3D, TextureCube, Texture1DArray, Texture2DArray = range(8)
    Texture2DMSArray, TextureCubeArray, TypedBuffer, RawBuffer, StructuredBuffer, CBuffer, Sampler = range(8, 15)
    TBuffer, RTAccelerationStructure, FeedbackTexture2D, FeedbackTexture2DArray = range(15, 19)


_KINDS = {
    Shape.Texture2D: (ResourceKind.TEXTURE_2D, ResourceKind.RW_TEXTURE_2D),
    Shape.Texture2DArray: (ResourceKind.TEXTURE_2D_ARRAY, ResourceKind.RW_TEXTURE_2D_ARRAY),
    Shape.TypedBuffer: (ResourceKind.BUFFER, ResourceKind.RW_BUFFER),
    Shape.TBuffer: (ResourceKind.BUFFER,) * 2,
    Shape.RawBuffer: (ResourceKind.BYTE_ADDRESS_BUFFER, ResourceKind.RW_BYTE_ADDRESS_BUFFER),
    Shape.StructuredBuffer: (ResourceKind.STRUCTURED_BUFFER, ResourceKind.RW_STRUCTURED_BUFFER),
    Shape.CBuffer: (ResourceKind.CONSTANT_BUFFER,) * 2,
    Shape.Sampler: (ResourceKind.SAMPLER,) * 2,
    Shape.RTAccelerationStructure: (ResourceKind.ACCELERATION_STRUCTURE,) * 2,
}
"""For each shape that a pipeline can supply, the kind of its SRV and of its UAV."""


class Properties(Struct, frozen=True):
    """What a shader takes a resource to be."""

    shape: Shape
    writable: bool = False
    stride: int = 0
    """The bytes in an element of a structured buffer."""
    floating: bool = False
    """Whether the components of a texture or a typed buffer are floats."""
    size: int = 0
    """The bytes of a constant buffer."""

    @classmethod
    def annotated(cls, basic: int, detail: int) -> "Properties":
        """Decode the two words that `AnnotateHandle` is given."""
        shape = Shape(basic & 0xFF)
        if shape is Shape.StructuredBuffer:
            return cls(shape, bool(basic >> 12 & 1), stride=detail)
        if shape is Shape.CBuffer:
            return cls(shape, size=detail)
        is_typed = shape <= Shape.TypedBuffer
        return cls(shape, bool(basic >> 12 & 1), floating=is_typed and detail & 0xFF in _FLOAT_COMPONENTS)

    @property
    def kind(self) -> ResourceKind | None:
        return _KINDS[self.shape][self.writable] if self.shape in _KINDS else None


class Declaration(Struct, frozen=True, kw_only=True):
    """A resource, or an array of them, at a range of registers."""

    name: str
    """DXC leaves names out of the `DXIL` part, and keeps them in `STAT`."""
    range_type: RangeType
    id: int
    space: int
    register: int
    count: int
    """0 for an unbounded array."""
    properties: Properties
    has_counter: bool = False


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    function: ir.Value | None
    stage: Stage | None
    signatures: list[Any] | None
    """The metadata node that lists the inputs and the outputs."""
    group_size: tuple[int, ...]
    wave_sizes: tuple[int, ...]
    """The least, the greatest and the preferred size of `[WaveSize]`, or nothing."""
    native_16_bit: bool
    """If not, `half` and `i16` stand for HLSL's types of minimum precision."""
    early_depth: bool
    has_ordered_views: bool


def shader_model(module: ir.Module) -> tuple[int, int]:
    ((_, major, minor),) = module.metadata["dx.shaderModel"]
    return int(major), int(minor)


def entries(module: ir.Module) -> list[Entry]:
    profile = _PROFILES.get(module.metadata["dx.shaderModel"][0][0], -1)
    return [_entry(node, profile) for node in module.metadata["dx.entryPoints"] if node[1]]


def declarations(module: ir.Module) -> list[Declaration]:
    (tables,) = module.metadata.get("dx.resources", [[]])
    return [_declaration(node, RangeType(table)) for table, nodes in enumerate(tables) for node in nodes or ()]


def _tags(node: list[Any] | None) -> dict[int, Any]:
    return dict(zip(node[::2], node[1::2], strict=True)) if node else {}


def _entry(node: list[Any], profile: int) -> Entry:
    function, name, signatures, _, tags = *node[:4], _tags(node[4])
    sizes: list[int] = tags.get(_WAVE_SIZE_TAG) or tags.get(_WAVE_RANGE_TAG) or []
    least, greatest, preferred = [*sizes, 0, 0, 0][:3]
    return Entry(
        name=ir.demangled(str(name)),
        function=function,
        stage=_STAGES.get(tags.get(_SHADER_KIND_TAG, profile)),
        signatures=signatures,
        group_size=tuple(map(int, tags.get(_GROUP_SIZE_TAG, ()))),
        wave_sizes=(int(least), int(greatest or least), int(preferred or least)) if least else (),
        native_16_bit=bool(tags.get(_FLAGS_TAG, 0) & _NATIVE_LOW_PRECISION),
        early_depth=bool(tags.get(_FLAGS_TAG, 0) & _EARLY_DEPTH),
        has_ordered_views=bool(tags.get(_FLAGS_TAG, 0) & _ORDERED_VIEWS),
    )


def _declaration(node: list[Any], range_type: RangeType) -> Declaration:
    id, _, name, space, register, count, detail, *_ = node
    if range_type in (RangeType.SRV, RangeType.UAV):
        tags, shape = _tags(node[-1]), Shape(detail)
        floating = shape <= Shape.TypedBuffer and tags.get(_COMPONENT_TAG) in _FLOAT_COMPONENTS
        properties = Properties(shape, range_type is RangeType.UAV, int(tags.get(_STRIDE_TAG, 0)), floating)
    elif range_type is RangeType.CBV:
        properties = Properties(Shape.CBuffer, size=int(detail))
    else:
        properties = Properties(Shape.Sampler)
    return Declaration(
        name=str(name),
        range_type=range_type,
        id=int(id),
        space=int(space) & 0xFFFFFFFF,
        register=int(register) & 0xFFFFFFFF,
        count=max(count, 0),
        properties=properties,
        has_counter=range_type is RangeType.UAV and bool(node[8]),
    )
