"""One draw: the vertex shader, the rasteriser, the pixel shader and the depth test, in the order of the pipeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.apis.drawing import Conventions
from shadertrial.devices.reference.helpers import Helpers
from shadertrial.devices.reference.interpreter import MISFITS
from shadertrial.devices.reference.launcher import Launcher
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.raster.batches import DrawBatch
from shadertrial.devices.reference.raster.clipping import CORNERS, Vertices, clip
from shadertrial.devices.reference.raster.coverage import cover
from shadertrial.devices.reference.raster.depth import DepthBuffer
from shadertrial.devices.reference.raster.doubts import Doubts
from shadertrial.devices.reference.raster.interface import Port, Slot, assemble, attribute_to, ports_of, read_output
from shadertrial.devices.reference.raster.pixel_inputs import Fragments, Geometry
from shadertrial.devices.reference.raster.setup import SUBPIXEL_BITS, Grid, set_up
from shadertrial.devices.reference.raster.target import Target, target_of
from shadertrial.devices.reference.raster.vertex_inputs import VertexInputs
from shadertrial.devices.reference.shader import PreparedShader
from shadertrial.devices.reference.values import Array, Lanes, move, over_lanes
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Pipeline

MAX_VERTICES = 1 << 20
"""The outputs of all vertices are kept until the draw ends."""
_PLACING = ("Position", "ClipDistance", "CullDistance", "PointSize")


class _Stage:
    """A shader and the scalars of its interface."""

    def __init__(self, shader: PreparedShader) -> None:
        self.shader = shader
        ports = partial(ports_of, shader.module, shader.layouts)
        self.inputs = {each.result: ports(each) for each in shader.interface("Input")}
        self.outputs = {port.slot: port for each in shader.interface("Output") for port in ports(each)}
        self.input_ports = [port for each in self.inputs.values() for port in each]
        self.quads_at_once = shader.groups_at_once(4)
        self.function = shader.module.definitions[shader.entry.function]

    def connect(self, m: Machine, read: Callable[[Machine, Port, Array | None], Lanes]) -> None:
        """Have a batch take its inputs from `read`."""
        m.read_input = lambda id, layout, offset: assemble(layout, self.inputs[id], lambda port: read(m, port, offset))

    def built_in(self, name: str) -> list[Port]:
        return [port for port in self.outputs.values() if port.built_in == name]


class Draw:
    """Raises `DeviceError` if the API would refuse the pipeline, or `UnsupportedError`."""

    def __init__(
        self, pipeline: Pipeline, conventions: Conventions, vertex: PreparedShader, pixel: PreparedShader | None
    ) -> None:
        self._conventions, self._target = conventions, target_of(pipeline)
        self._size = self._target.output_props.width, self._target.output_props.height
        self._count, self._corners = pipeline.vertex_count, CORNERS[pipeline.bindings.topology]
        if self._count > MAX_VERTICES:
            raise UnsupportedError(f"the reference device draws at most {MAX_VERTICES:,} vertices")
        with _refusing_misfits():
            self._vertex, self._pixel = _Stage(vertex), _Stage(pixel) if pixel else None
        self._vertex_inputs = VertexInputs(pipeline, conventions, self._vertex.input_ports)
        if self._pixel and conventions.links_by_semantic:
            _check_signatures(self._vertex, self._pixel)
        self.invocations = max(self._count, self._size[0] * self._size[1])
        """About as many as there will be."""
        self.group_size = self.invocations, 1, 1
        """Any invocations of a draw may share a wave, as those of one workgroup may."""

    def execute(self, launcher: Launcher) -> None:
        run = launcher.run
        target = Target(self._target, run.resources.add_target(self._target), self._conventions)
        with np.errstate(all="ignore"), _refusing_misfits():
            outputs = self._shade_vertices(launcher)
            if self._pixel and self._count and len(self._vertex.built_in("Position")) == 4:
                self._shade_pixels(launcher, self._pixel, self._rasterise(launcher, outputs), target)

    def _shade_vertices(self, launcher: Launcher) -> dict[Slot, Lanes]:
        stage, parts = self._vertex, defaultdict[Slot, list[Lanes]](list)
        at_once = 4 * stage.quads_at_once
        for first in range(0, self._count, at_once):
            batch = DrawBatch(min(at_once, self._count - first), first, launcher.run.choices, partial(_vertex, first))
            with launcher.machine(stage.shader, batch) as m:
                stage.connect(m, self._vertex_inputs.read)
                launcher.execute(stage.shader, m)
                for slot, port in stage.outputs.items():
                    parts[slot].append(move(partial(over_lanes, lanes=batch.size), read_output(m, port)))
                if self._pixel:
                    self._note_placement(m, (parts[port.slot][-1] for port in self._placing))
        return {slot: move(lambda *arrays: np.concatenate(arrays), *values) for slot, values in parts.items()}

    @property
    def _placing(self) -> list[Port]:
        """The outputs that decide which pixels are covered."""
        names = _PLACING if self._corners == 1 else _PLACING[:-1]
        return [port for name in names for port in self._vertex.built_in(name)]

    def _note_placement(self, m: Machine, values: Iterable[Lanes]) -> None:
        stage, conventions, api = self._vertex, self._conventions, m.api.name
        if not m.observer.follows_rasteriser:
            m.observer.steer(m.labels.of(tuple(values)), m.active)
        attribute_to(m, stage.function)
        for name in ("Position", "PointSize") if self._corners == 1 and conventions.sized_points else ("Position",):
            if not stage.built_in(name):
                m.report(rules.INTERFACE_MISMATCH, m.active, f"has no output {name}", self._target.name)
        for port in () if conventions.defined_output else (*stage.built_in("Layer"), *stage.built_in("ViewportIndex")):
            attribute_to(m, port.variable)
            detail = f"is a {port.built_in} other than 0, and there is only one"
            m.report(rules.OUT_OF_BOUNDS, read_output(m, port).data != 0, detail, self._target.name)
        for port in stage.built_in("Position")[:1]:
            attribute_to(m, port.variable)
            if not conventions.top_left_rule:
                m.depends_on(rules.FILL_RULE, f"puts an edge on a sample, which {api} may give to either side")
            if conventions.subpixel_bits < SUBPIXEL_BITS:
                steps = 1 << conventions.subpixel_bits
                m.depends_on(rules.SUBPIXEL_PRECISION, f"is a position that {api} may round to 1/{steps} of a pixel")

    def _rasterise(self, launcher: Launcher, outputs: dict[Slot, Lanes]) -> Geometry:
        choices, observer, conventions = launcher.run.choices, launcher.run.observer, self._conventions
        placing = {name: [outputs[each.slot] for each in self._placing if each.built_in == name] for name in _PLACING}
        position, clips, culls, given = (
            np.array([each.data for each in parts], np.float32).reshape(-1, self._count) for parts in placing.values()
        )
        sizes = given[0] if len(given) else np.ones(self._count)
        pieces = clip(
            Vertices(position=position, clip_distances=clips, cull_distances=culls), self._corners, self._size
        )
        grid = Grid(
            size=self._size,
            conventions=conventions,
            subpixel_bits=conventions.subpixel_bits if choices.coarse_grid else SUBPIXEL_BITS,
            top_left=conventions.top_left_rule or not choices.other_fill_rule,
        )
        doubts = Doubts(observer, grid, placing) if observer.follows_rasteriser else None
        if doubts:
            doubts.note_edges(pieces, sizes)
        return Geometry(
            grid=grid,
            position=placing["Position"],
            outputs=outputs,
            placement=None if doubts else observer.labels.of(tuple(map(tuple, placing.values()))),
            shapes=set_up(pieces, sizes, grid),
            doubts=doubts,
        )

    def _shade_pixels(self, launcher: Launcher, stage: _Stage, geometry: Geometry, target: Target) -> None:
        depths = DepthBuffer(self._size[0] * self._size[1], geometry.grid.conventions.equal_depth_passes)
        first, wanted = self._count, launcher.run.choices.only_pixels
        for quads in cover(geometry.shapes, self._size, stage.quads_at_once):
            if wanted is not None and not len((quads := quads.holding(np.array([*wanted]), self._size[0])).x):
                continue
            fragments = Fragments(geometry, quads)
            batch = DrawBatch(len(quads.x), first, launcher.run.choices, fragments.name)
            with launcher.machine(stage.shader, batch) as m:
                _shade_quads(launcher, m, stage, fragments, depths, target)
            first += batch.size


@contextmanager
def _refusing_misfits() -> Iterator[None]:
    """Only a validator can tell an invalid module from a gap of ours, so neither is a test's failure."""
    try:
        yield
    except MISFITS as error:
        raise UnsupportedError(
            "the reference device cannot connect the shaders: an input or an output is not of the type that it takes, "
            "so a module is probably invalid (spirv-val or dxv can tell)"
        ) from error


def _vertex(first: int, lane: int) -> tuple[int, int, int]:
    return first + lane, 0, 0


def _shade_quads(
    launcher: Launcher, m: Machine, stage: _Stage, fragments: Fragments, depths: DepthBuffer, target: Target
) -> None:
    """The depth test follows the shader, so that a hidden fragment writes its resources, unless it asks otherwise."""
    covered, pixels = fragments.quads.covered, fragments.pixels

    def passing(lanes: Array, written: Lanes | None = None) -> Array:
        passed, depth = lanes.copy(), (written.data if written else fragments.depth)[lanes]
        passed[lanes], nearest = depths.test(pixels[lanes], depth, distinct=len(fragments.quads.shape) == 1)
        if fragments.doubts:
            errors = m.observer.error_of(written)[0] if written else fragments.depth_error(m)
            fragments.doubts.note_depths(pixels[lanes], depth, errors[lanes], nearest)
        return passed

    is_early = stage.shader.has_mode("EarlyFragmentTests")
    m.helpers = helpers = Helpers(~(passing(covered) if is_early else covered))
    stage.connect(m, fragments.read)
    m.control = fragments.placement(m)
    launcher.execute(stage.shader, m)

    kept, cause = ~helpers.lanes, m.labels.join(fragments.placement(m), helpers.cause)
    m.activate(kept)
    for port in stage.built_in("SampleMask")[:1]:
        mask = read_output(m, port)
        m.observer.steer(mask.taint, kept)
        kept, cause = kept & (mask.data & 1 != 0), m.labels.join(cause, mask.taint)
    if not is_early:
        depth = next((read_output(m, port) for port in stage.built_in("FragDepth")), None)
        if depth:
            _check_conservative_depth(m, stage, depth.data, fragments.depth)
        kept = passing(kept, depth)
        cause = m.labels.join(cause, depth.taint if depth and not fragments.doubts else None)
    target.write(m, pixels, target.colour(m, stage.outputs, stage.function), kept, cause)
    target.note_rejection(m, pixels, covered & ~kept, cause)


def _check_conservative_depth(m: Machine, stage: _Stage, written: Array, own: Array) -> None:
    """A device that trusts the shader's promise may test early (Direct3D 11.3, 16.9.3)."""
    attribute_to(m, stage.built_in("FragDepth")[0].variable)
    for mode, breaks in (("DepthGreater", np.less), ("DepthLess", np.greater)):
        if stage.shader.has_mode(mode):
            m.report(rules.INTERFACE_MISMATCH, breaks(written, own), f"is a depth that breaks the promise {mode}")


def _check_signatures(vertex: _Stage, pixel: _Stage) -> None:
    """Direct3D 11.3, 4.4.3.2: each input has to be an output of the stage before, in the same register."""
    for port in pixel.input_ports:
        if port.built_in in ("", "ClipDistance", "CullDistance"):
            if port.slot not in vertex.outputs:
                raise DeviceError(f"The pixel shader reads {port.slot}, which the vertex shader does not write.")
            if vertex.outputs[port.slot].register != port.register:
                raise DeviceError(f"The vertex and the pixel shader have {port.slot} in different registers.")
