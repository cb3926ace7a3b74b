"""What a pixel shader reads: the vertex shader's outputs, interpolated, and the system values."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.batch import Triple
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.raster.clipping import Vertices, vertices_of
from shadertrial.devices.reference.raster.coverage import Quads
from shadertrial.devices.reference.raster.imprecision import Imprecision
from shadertrial.devices.reference.raster.interface import Interpolation, Port, Slot, converted, mismatched
from shadertrial.devices.reference.raster.setup import Grid, Shapes
from shadertrial.devices.reference.values import Array, Lanes, Taint, move
from shadertrial.errors import UnsupportedError

_FROM_VERTICES = ("", "ClipDistance", "CullDistance")
_CONSTANTS = {"SampleId": 0, "SamplePosition": 0.5, "ViewIndex": 0, "Layer": 0, "ViewportIndex": 0}
"""There is one sample, one view, one layer and one viewport."""


class Geometry(Struct, frozen=True, kw_only=True):
    """All that the stages before the pixel shader have made."""

    grid: Grid
    vertices: Vertices
    outputs: Mapping[Slot, Lanes]
    """The vertex shader's outputs, with a lane for each vertex of the draw."""
    placement: Taint
    """For each vertex, the taint of what decides which pixels its primitive covers."""
    shapes: Shapes
    imprecision: Imprecision | None


class Fragments:
    """The lanes of one batch, as the rasteriser sees them."""

    def __init__(self, geometry: Geometry, quads: Quads) -> None:
        self._geometry, self._shapes, self.quads = geometry, geometry.shapes, quads
        self._primitive = self._shapes.primitive[quads.shape]
        self._vertices = vertices_of(self._primitive, len(self._shapes.weights))
        self.pixels: Array = quads.y * geometry.grid.size[0] + quads.x

    def name(self, lane: int) -> Triple:
        """A lane's pixel and primitive."""
        return int(self.quads.x[lane]), int(self.quads.y[lane]), int(self._primitive[lane % len(self._primitive)])

    def placement(self, m: Machine) -> Taint:
        taint = self._geometry.placement
        return None if taint is None else m.labels.fold(taint[self._vertices])

    @cached_property
    def depth(self) -> Array:
        z = self._geometry.vertices.position[2, self._vertices]
        return self._blend(z, self._weights, self._shapes.scale[self.quads.shape]).astype(np.float32)

    def read(self, m: Machine, port: Port, offset: Array | None) -> Lanes:
        """An input at the lanes' samples, or at an offset from them in pixels."""
        source = self._geometry.outputs.get(port.slot)
        if port.built_in not in _FROM_VERTICES and not (source and port.built_in in _CONSTANTS):
            return Lanes(self._system_value(port, offset).astype(port.dtype))
        if source is None:
            return mismatched(m, port.dtype, f"reads {port.slot}, which the vertex shader does not write")
        indices = self._vertices
        if port.interpolation is Interpolation.FLAT:
            indices = indices[min(port.vertex, len(indices) - 1)]
        value = converted(m, move(lambda array: array[indices], source), port.dtype, f"the output at {port.slot}")
        if port.interpolation is Interpolation.FLAT:
            return value
        data = self._blend(value.data, *self._barycentrics(port.interpolation, offset))
        return Lanes(data.astype(port.dtype), m.labels.fold(value.taint))

    def _system_value(self, port: Port, offset: Array | None) -> Array:
        quads, component, conventions = self.quads, port.slot.component, self._geometry.grid.conventions
        match port.built_in:
            case "FragCoord" if component < 2:
                return (quads.x, quads.y)[component] + conventions.pixel_centre
            case "FragCoord" if component == 2:
                return self.depth
            case "FragCoord":
                reciprocal = self._blend(np.ones((1, 1)), self._weights, self._shapes.scale[quads.shape])
                return reciprocal if conventions.reciprocal_w else 1 / reciprocal
            case "FrontFacing":
                return np.where(self._shapes.front[quads.shape], -1, 0)  # Direct3D 15.12: all bits are set.
            case "PrimitiveId":
                return self._primitive
            case "HelperInvocation":
                return ~quads.covered
            case "SampleMask":
                return quads.covered & (component == 0)
            case "BaryCoordKHR" | "BaryCoordNoPerspKHR":
                is_linear = port.built_in == "BaryCoordNoPerspKHR"
                mode = Interpolation.LINEAR if is_linear else Interpolation.PERSPECTIVE
                corner = np.arange(len(self._vertices))[:, None] == component
                return self._blend(corner.astype(np.float64), *self._barycentrics(mode, offset))
            case name if name in _CONSTANTS:
                return np.array([_CONSTANTS[name]])
        raise UnsupportedError(f"the reference device does not implement the input {port.built_in}")

    @cached_property
    def _weights(self) -> Array:
        return self._weights_at(np.zeros((2, 1)))

    @cached_property
    def _total(self) -> Array:
        return np.asarray(self._weights.sum(axis=0))

    def _weights_at(self, offset: Array) -> Array:
        if imprecision := self._geometry.imprecision:
            offset = offset + imprecision.offsets(len(self.pixels))
        a, b, c = self._shapes.weights[..., self.quads.shape].swapaxes(0, 1)
        return np.asarray(a * (self.quads.x + offset[0]) + b * (self.quads.y + offset[1]) + c)

    def _barycentrics(self, interpolation: Interpolation, offset: Array | None) -> tuple[Array, Array]:
        """The weight of each vertex, and what to divide by."""
        weights = self._weights if offset is None else self._weights_at(offset)
        if interpolation is Interpolation.LINEAR:
            return weights * self._geometry.vertices.position[3, self._vertices], self._shapes.scale[self.quads.shape]
        return weights, self._total if offset is None else weights.sum(axis=0)

    def _blend(self, values: Array, weights: Array, total: Array) -> Array:
        """Dividing last keeps simple values exact."""
        blend = (weights * values).sum(axis=0) / total
        if imprecision := self._geometry.imprecision:
            blend = blend + imprecision.errors(np.abs(weights * values).sum(axis=0) / np.abs(total), values)
        return np.asarray(blend)
