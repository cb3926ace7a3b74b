"""What a pixel shader reads: the vertex shader's outputs, interpolated, and the system values."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.batch import Triple
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.raster.clipping import vertices_of
from shadertrial.devices.reference.raster.coverage import Quads
from shadertrial.devices.reference.raster.doubts import RELATIVE_ERROR, Doubts
from shadertrial.devices.reference.raster.interface import Interpolation, Port, Slot, converted, mismatched
from shadertrial.devices.reference.raster.setup import Grid, Shapes
from shadertrial.devices.reference.values import Array, Lanes, Taint, move
from shadertrial.errors import UnsupportedError

_FROM_VERTICES = ("", "ClipDistance", "CullDistance")
_CONSTANTS = {"SampleId": 0, "SamplePosition": 0.5, "ViewIndex": 0, "Layer": 0, "ViewportIndex": 0}
"""There is one sample, one view, one layer and one viewport."""
_BARYCENTRICS = {"BaryCoordKHR": Interpolation.PERSPECTIVE, "BaryCoordNoPerspKHR": Interpolation.LINEAR}
_CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])[..., None]

_Blend = Callable[[Array, Array, Array], Array]
"""Interpolates the values at the vertices, given their weights and the scale as in `Shapes`."""


class Geometry(Struct, frozen=True, kw_only=True):
    """All that the stages before the pixel shader have made."""

    grid: Grid
    position: Sequence[Lanes]
    outputs: Mapping[Slot, Lanes]
    """The vertex shader's outputs, with a lane for each vertex of the draw."""
    placement: Taint
    """For each vertex, the taint of what decides which pixels its primitive covers."""
    shapes: Shapes
    doubts: Doubts | None


class Fragments:
    """The lanes of one batch, as the rasteriser sees them."""

    def __init__(self, geometry: Geometry, quads: Quads) -> None:
        self._geometry, self._shapes, self.quads = geometry, geometry.shapes, quads
        self.doubts = geometry.doubts
        self._primitive = self._shapes.primitive[quads.shape]
        self._vertices = vertices_of(self._primitive, len(self._shapes.weights))
        self._scale = self._shapes.scale[quads.shape]
        self.pixels: Array = quads.y * geometry.grid.size[0] + quads.x

    def name(self, lane: int) -> Triple:
        """A lane's pixel and primitive."""
        return int(self.quads.x[lane]), int(self.quads.y[lane]), int(self._primitive[lane % len(self._primitive)])

    def placement(self, m: Machine) -> Taint:
        taint = self._geometry.placement
        return None if taint is None else m.labels.fold(taint[self._vertices])

    @cached_property
    def depth(self) -> Array:
        return _depth(self._position(2), self._weights, self._scale).astype(np.float32)

    def depth_error(self, m: Machine) -> Array:
        return self._error(m, self._at_vertices(self._geometry.position[2]), _depth, None)[0]

    def read(self, m: Machine, port: Port, offset: Array | None) -> Lanes:
        """An input at the lanes' samples, or at an offset from them in pixels."""
        source = self._geometry.outputs.get(port.slot)
        if port.built_in not in _FROM_VERTICES and not (source and port.built_in in _CONSTANTS):
            return self._system_value(m, port, offset)
        if source is None:
            return mismatched(m, port.dtype, f"reads {port.slot}, which the vertex shader does not write")
        values = self._at_vertices(source)
        if port.interpolation is Interpolation.FLAT:
            values = move(lambda array: array[min(port.vertex, len(array) - 1)], values)
        values = converted(m, values, port.dtype, f"the output at {port.slot}")
        if port.interpolation is Interpolation.FLAT:
            return values
        return self._interpolated(m, port, values, self._blend(port.interpolation), offset)

    def _system_value(self, m: Machine, port: Port, offset: Array | None) -> Lanes:
        component = port.slot.component
        if port.built_in == "FragCoord" and component == 2:
            return self._interpolated(m, port, self._at_vertices(self._geometry.position[2]), _depth, None)
        if port.built_in == "FragCoord" and component == 3:
            blend = _reciprocal_w if self._geometry.grid.conventions.reciprocal_w else _w
            value = self._interpolated(m, port, Lanes(np.zeros((1, 1))), blend, None)
            detail = "reads the position's w, which is 1/w in Vulkan and w in Direct3D"
            return m.suspect(value, rules.UNSPECIFIED_RESULT, (value.data != 1) & m.observer.either_api, detail)
        if port.built_in in _BARYCENTRICS:
            corner = Lanes((np.arange(len(self._vertices))[:, None] == component).astype(np.float32))
            return self._interpolated(m, port, corner, self._blend(_BARYCENTRICS[port.built_in]), offset)
        return Lanes(self._exact_value(port.built_in, component).astype(port.dtype))

    def _exact_value(self, built_in: str, component: int) -> Array:
        quads = self.quads
        match built_in:
            case "FragCoord":
                return (quads.x, quads.y)[component] + self._geometry.grid.conventions.pixel_centre
            case "FrontFacing":
                return np.where(self._shapes.front[quads.shape], -1, 0)  # Direct3D 15.12: all bits are set.
            case "PrimitiveId":
                return self._primitive
            case "HelperInvocation":
                return ~quads.covered
            case "SampleMask":
                return quads.covered & (component == 0)
            case name if name in _CONSTANTS:
                return np.array([_CONSTANTS[name]])
        raise UnsupportedError(f"the reference device does not implement the input {built_in}")

    def _at_vertices(self, output: Lanes) -> Lanes:
        return move(lambda array: array[self._vertices], output)

    def _position(self, component: int) -> Array:
        return np.asarray(self._geometry.position[component].data[self._vertices])

    def _blend(self, interpolation: Interpolation) -> _Blend:
        if interpolation is Interpolation.PERSPECTIVE:
            return _with_perspective
        return lambda values, weights, scale: _depth(values, weights * self._position(3), scale)

    @cached_property
    def _weights(self) -> Array:
        return self._weights_at(np.zeros((2, 1)))

    def _weights_at(self, offset: Array) -> Array:
        a, b, c = self._shapes.weights[..., self.quads.shape].swapaxes(0, 1)
        return np.asarray(a * (self.quads.x + offset[0]) + b * (self.quads.y + offset[1]) + c)

    def _interpolated(self, m: Machine, port: Port, values: Lanes, blend: _Blend, offset: Array | None) -> Lanes:
        weights = self._weights if offset is None else self._weights_at(offset)
        data = blend(values.data, weights, self._scale).astype(port.dtype)
        if not self.doubts:
            return Lanes(data, m.labels.fold(values.taint))
        error, cause = self._error(m, values, blend, offset)
        return m.observer.with_error(data, error + np.spacing(np.abs(data)), cause, port.variable.index)

    def _error(self, m: Machine, values: Lanes, blend: _Blend, offset: Array | None) -> tuple[Array, Taint]:
        """Moving the vertices changes what is interpolated as moving the sample would."""
        assert self.doubts
        centre, (errors, cause) = np.zeros((2, 1)) if offset is None else offset, m.observer.error_of(values)
        weights = self._weights_at(centre)
        exact = blend(values.data, weights, self._scale)
        corners = [self._weights_at(centre + self.doubts.reach * each) for each in _CORNERS]
        moved = np.max([np.abs(blend(values.data, each, self._scale) - exact) for each in corners], axis=0)
        horizon = np.min([each.sum(axis=0) for each in corners], axis=0) <= 0
        # Each vertex counts with the size of its weight, which is above 1 outside the primitive.
        slack = errors + RELATIVE_ERROR * np.abs(values.data).max(axis=0)
        units = np.eye(len(slack))[..., None]
        carried = sum(np.abs(blend(unit, weights, self._scale)) * each for unit, each in zip(units, slack, strict=True))
        error = moved + carried + RELATIVE_ERROR * np.abs(exact)
        return np.where(horizon, np.inf, error), m.labels.fold(cause)


def _with_perspective(values: Array, weights: Array, scale: Array) -> Array:
    """Dividing last keeps simple values exact."""
    return np.asarray((weights * values).sum(axis=0) / weights.sum(axis=0))


def _depth(values: Array, weights: Array, scale: Array) -> Array:
    """The values divided by w, and then blended without perspective."""
    return np.asarray((weights * values).sum(axis=0) / scale)


def _reciprocal_w(values: Array, weights: Array, scale: Array) -> Array:
    return np.asarray(weights.sum(axis=0) / scale)


def _w(values: Array, weights: Array, scale: Array) -> Array:
    return np.asarray(scale / weights.sum(axis=0))
