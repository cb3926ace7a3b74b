"""A back end that is the reference device with faults or freedoms, and that keeps its findings to itself.

Its argument is `API,FILE`. The file says how to behave, and is read for each run, so that one worker serves all cases.
"""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from benchmarks.verdicts import freedoms
from benchmarks.verdicts.faults import Conduct, faults
from shadertrial.devices import reference
from shadertrial.devices.protocol import DeviceError, DeviceInfo, DeviceSpec, Execution, Layers
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import ModuleFormat
from shadertrial.shaders.validate import validate

STEP_LIMIT = 40_000
_REFUSALS = {ModuleFormat.SPIRV: "Failed to create compute pipeline.", ModuleFormat.DXIL: "Failed to create PSO."}


class Plan(Struct, frozen=True):
    """By default the device conforms, and settles races the other way than the reference device."""

    fault: str = ""
    freedom: str = ""
    """The name of a function in `freedoms`."""
    seed: int = 0

    def conduct(self, program: Program) -> Conduct:
        if self.fault:
            found = faults(program, program.run().executed, Random(self.seed))
            return next(each for each, _ in found if each.name == self.fault)
        if self.freedom:
            return getattr(freedoms, self.freedom)(program, Random(self.seed))
        return Conduct("", freedoms.ties_away(program), Choices(races="reads"))


def execute(pipeline: Pipeline, program: Program, conduct: Conduct) -> tuple[Buffer, ...]:
    if conduct.refuses:
        raise DeviceError(_REFUSALS[program.module.format])
    if conduct.skips_last_group:
        x, y, z = pipeline.dispatch.group_count
        program = Program(
            replace(pipeline, dispatch=replace(pipeline.dispatch, group_count=(x - 1, y, z))), program.module
        )
    observer = Observer()
    if conduct.choices.races:  # A first run finds the reads that come before the writes which they race with.
        scout = Observer(undefined=True)
        program.observe(Choices(), scout, swaps=conduct.swaps, step_limit=STEP_LIMIT)
        observer = Observer(known_races=scout.late_races)
    buffers = program.observe(conduct.choices, observer, swaps=conduct.swaps, step_limit=STEP_LIMIT).buffers
    flipped = pipeline.bindings.render_target if conduct.flips_target else None
    return tuple(_upside_down(each) if each.name == flipped else each for each in buffers)


def _upside_down(image: Buffer) -> Buffer:
    rows = np.frombuffer(image.data[0], np.uint8).reshape(image.output_props.height, -1)
    return replace(image, data=(rows[::-1].tobytes(),))


class PlannedDevice:
    def __init__(self, info: DeviceInfo, plan: Path) -> None:
        self.info, self._plan = info, plan

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        is_spirv = self.info.api.module_format is ModuleFormat.SPIRV
        if is_spirv and any(validate(each, self.info.enabled).error for each in modules):
            raise DeviceError(_REFUSALS[ModuleFormat.SPIRV])
        plan, program = msgspec.json.decode(self._plan.read_bytes(), type=Plan), Program(pipeline, *modules)
        return Execution(buffers=execute(pipeline, program, plan.conduct(program)))

    def close(self) -> None:
        """There is nothing to release."""


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    [info] = reference.list_devices(replace(spec, argument=f"api={spec.argument.partition(',')[0]}"))
    names = {"description": "Example GPU", "driver": "example", "driver_version": "1.0", "driver_identity": "example"}
    # DXC declares this for all wave arithmetic. A device without it would make the compiler a second culprit.
    enabled = info.enabled and info.enabled | {"VK_NV_shader_subgroup_partitioned"}
    return [replace(info, **names, enabled=enabled, lit_features=info.lit_features - {"Reference"})]


def open_device(spec: DeviceSpec, layers: Layers) -> PlannedDevice:
    return PlannedDevice(list_devices(spec)[0], Path(spec.argument.partition(",")[2]))
