"""The render target, which starts as zeros and takes a pixel shader's first output without blending."""

from collections.abc import Mapping

import numpy as np

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.raster.interface import Port, Slot, attribute_to, converted, mismatched, read_output
from shadertrial.devices.reference.resources import format_dtype
from shadertrial.devices.reference.values import Array, Lanes, Taint, over_lanes
from shadertrial.devices.textures import render_target, subresources
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Format, Pipeline
from shadertrial.shaders.spirv import Instruction

MAX_SIDE = 1 << 14
"""Direct3D's limit for a texture."""


def target_of(pipeline: Pipeline) -> Buffer:
    target = render_target(pipeline)
    if len(subresources(target)) != 1 or len(target.data) != 1:
        raise DeviceError(f"Render target '{target.name}' must be one image, with one mip level and one slice.")
    if target.format is Format.DEPTH32 or target.channels > 4:
        raise DeviceError(f"Render target '{target.name}' must have a colour format of at most four channels.")
    if max(target.output_props.width, target.output_props.height) > MAX_SIDE:
        raise UnsupportedError(f"the reference device draws at most {MAX_SIDE:,} pixels across and down")
    return target


class Target:
    def __init__(self, buffer: Buffer, region: Region, conventions: Conventions) -> None:
        self._region, self._conventions = region, conventions
        self._dtype, self._channels = format_dtype(buffer.format), buffer.channels
        self._cells = region.bytes.view(self._dtype)

    def colour(self, m: Machine, outputs: Mapping[Slot, Port], entry: Instruction) -> list[Lanes]:
        """The value for each channel, or nothing if the target is left alone."""
        ports = [outputs.get(Slot("", 0, channel)) for channel in range(self._channels)]
        if self._conventions.defined_output and not any(ports):
            return []
        return [self._channel(m, port) if port else self._missing(m, entry, n) for n, port in enumerate(ports)]

    def write(self, m: Machine, pixels: Array, colour: list[Lanes], passed: Array, cause: Taint) -> None:
        """Write the lanes that have `passed`, in their order. `cause` is the taint of what decided that."""
        first, region, size = pixels[passed] * self._channels, self._region, self._dtype.itemsize
        for channel, value in enumerate(colour):
            self._cells[first + channel] = over_lanes(value.data, len(pixels))[passed]
            taint = m.labels.join(value.taint, cause)
            taint = None if taint is None else over_lanes(taint, len(pixels))[passed]
            region.set_taint((first + channel) * (size // region.unit), size, taint)

    def note_rejection(self, m: Machine, pixels: Array, rejected: Array, cause: Taint) -> None:
        """A pixel that keeps its colour owes that to whatever kept a fragment from it."""
        if cause is not None:
            region, size = self._region, self._dtype.itemsize
            cells = pixels[rejected] * self._channels + np.arange(self._channels)[:, None]
            places = cells * (size // region.unit)
            taint = m.labels.join(region.taint_at(places), over_lanes(cause, len(pixels))[rejected])
            region.set_taint(places, size, taint)

    def _missing(self, m: Machine, entry: Instruction, channel: int) -> Lanes:
        attribute_to(m, entry)
        return mismatched(m, self._dtype, f"has no output for channel {channel} of the render target")

    def _channel(self, m: Machine, port: Port) -> Lanes:
        exact, dtype = read_output(m, port), self._dtype
        attribute_to(m, port.variable)
        value = converted(m, exact, dtype, "the pixel shader's output")
        if dtype.itemsize >= exact.data.itemsize or (dtype.kind == "f") != (port.dtype.kind == "f"):
            return value
        if dtype.kind == "f":
            return self._narrowed(m, exact, port)
        whole, limits = exact.data.view(f"{dtype.kind}{exact.data.itemsize}"), np.iinfo(dtype)
        value = Lanes(np.clip(whole, limits.min, limits.max).astype(dtype), value.taint)
        if self._conventions.defined_output:
            return value
        detail = f"gives a value that the render target's {dtype.name} cannot hold"
        return m.suspect(value, rules.CONVERSION_RANGE, value.data != whole, detail)

    def _narrowed(self, m: Machine, exact: Lanes, port: Port) -> Lanes:
        """A float in a narrower format. Vulkan may round it either way."""
        data = exact.data.astype(self._dtype)
        if self._conventions.defined_output:
            data = np.where(np.abs(data) > np.abs(exact.data), np.nextafter(data, self._dtype.type(0)), data)
        if not m.observer.follows_rasteriser:
            return Lanes(data, exact.taint)
        error, cause = m.observer.error_of(exact)
        rounding = 2 * np.spacing(np.abs(data)) * ((error != 0) | (data != exact.data))
        return m.observer.with_error(data, error + rounding, cause, port.variable.index)
