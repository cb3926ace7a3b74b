"""An entry point's input and output signatures. The positions and numbers are those of DXIL.rst."""

from enum import IntEnum
from typing import Any

from msgspec import Struct

from shadertrial.shaders.dxil.ir import FLOATS, I32, INTEGERS, Type

_SCALARS = {
    1: I32, 2: INTEGERS[16], 3: INTEGERS[16], 4: I32, 5: I32, 6: INTEGERS[64], 7: INTEGERS[64],
    8: FLOATS[16], 9: FLOATS[32], 10: FLOATS[64], 11: FLOATS[16], 12: FLOATS[16], 13: FLOATS[32], 14: FLOATS[32],
}  # fmt: skip
"""By `ComponentType`. A boolean is passed as 32 bits."""
_CONSTANT = 1
_WITHOUT_PERSPECTIVE = (4, 5, 7)


class SystemValue(IntEnum):
    """DXIL's `SemanticKind`."""

    Arbitrary, VertexID, InstanceID, Position, RenderTargetArrayIndex, ViewPortArrayIndex, ClipDistance = range(7)
    CullDistance, OutputControlPointID, DomainLocation, PrimitiveID, GSInstanceID, SampleIndex = range(7, 13)
    IsFrontFace, Coverage, InnerCoverage, Target, Depth, DepthLessEqual, DepthGreaterEqual, StencilRef = range(13, 21)
    ViewID, Barycentrics, ShadingRate = range(27, 30)


class Element(Struct, frozen=True, kw_only=True):
    id: int
    name: str
    indices: tuple[int, ...]
    """The semantic's index for each row."""
    system_value: SystemValue
    scalar: Type
    component: int
    interpolation: int
    """The numbers of its `ComponentType` and its `InterpolationMode`."""
    columns: int
    row: int
    column: int
    """The register and the component at which it starts."""
    is_flat: bool
    has_perspective: bool


def read_signatures(node: list[Any] | None) -> tuple[list[Element], list[Element]]:
    """The inputs and the outputs."""
    inputs, outputs, *_ = node or (None, None)
    return [*map(_element, inputs or ())], [*map(_element, outputs or ())]


def _element(node: list[Any]) -> Element:
    id, name, component_type, kind, indices, interpolation, _, columns, row, column, *_ = node
    return Element(
        id=int(id),
        name=str(name),
        indices=tuple(map(int, indices)),
        system_value=SystemValue(kind),
        scalar=_SCALARS[component_type],
        component=int(component_type),
        interpolation=int(interpolation),
        columns=int(columns),
        row=int(row),
        column=int(column),
        is_flat=interpolation == _CONSTANT,
        has_perspective=interpolation not in _WITHOUT_PERSPECTIVE,
    )
