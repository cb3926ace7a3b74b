"""What a vertex shader reads: the vertex buffer's attributes and the system values."""

from collections.abc import Iterable

import numpy as np

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.raster.interface import Port, Slot, converted, mismatched
from shadertrial.devices.reference.resources import format_dtype
from shadertrial.devices.reference.values import Array, Lanes
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Pipeline

_ALWAYS_ZERO = ("InstanceIndex", "BaseVertex", "BaseInstance", "DrawIndex", "ViewIndex")


class VertexInputs:
    def __init__(self, pipeline: Pipeline, conventions: Conventions, ports: Iterable[Port]) -> None:
        bindings = pipeline.bindings
        attributes = bindings.vertex_attributes
        if attributes and not bindings.vertex_buffer:
            raise DeviceError("VertexAttributes need a VertexBuffer.")
        self._data = np.frombuffer(pipeline.buffer(bindings.vertex_buffer).data[0] if attributes else b"", np.uint8)
        end = max((each.offset + each.format.size * each.channels for each in attributes), default=0)
        self._stride = bindings.vertex_stride if conventions.packed_vertices else end
        self._attributes = {
            (each.name.upper(), 0) if conventions.links_by_semantic else ("", location): each
            for location, each in enumerate(attributes)
        }
        for port in ports if conventions.links_by_semantic else ():
            if not port.built_in and (port.slot.name, port.slot.index) not in self._attributes:
                raise DeviceError(f"The vertex shader reads {port.slot}, which is not among the VertexAttributes.")

    def read(self, m: Machine, port: Port, offset: Array | None) -> Lanes:
        if port.built_in == "VertexIndex":
            return Lanes((m.batch.first + m.batch.lanes).astype(port.dtype))
        if port.built_in in _ALWAYS_ZERO:
            return Lanes(np.zeros(1, port.dtype))
        if port.built_in:
            raise UnsupportedError(f"the reference device does not implement the input {port.built_in}")
        if (port.slot.name, port.slot.index) not in self._attributes:
            return mismatched(m, port.dtype, f"reads {port.slot}, where the pipeline has no vertex attribute")
        return converted(m, self._fetch(m, port.slot), port.dtype, f"the vertex attribute at {port.slot}")

    def _fetch(self, m: Machine, slot: Slot) -> Lanes:
        """The components that an attribute lacks are 0, 0, 0, 1."""
        attribute = self._attributes[slot.name, slot.index]
        dtype = format_dtype(attribute.format)
        if slot.component >= attribute.channels:
            return Lanes(np.array([slot.component == 3], dtype))
        starts = (m.batch.first + m.batch.lanes) * self._stride + attribute.offset
        inside = starts + attribute.channels * dtype.itemsize <= len(self._data)
        places = starts[inside, None] + slot.component * dtype.itemsize + np.arange(dtype.itemsize)
        value = Lanes(np.zeros(m.batch.size, dtype))
        value.data[inside] = self._data[places].view(dtype)[:, 0]
        if m.api.robust_buffers:
            return value
        return m.suspect(value, rules.OUT_OF_BOUNDS, ~inside, f"reads {attribute.name} past the vertex buffer's end")
