"""One dispatch of a compute shader."""

import math

from shadertrial.devices.reference.batch import Batch, Triple
from shadertrial.devices.reference.launcher import Launcher
from shadertrial.devices.reference.shader import BATCH_LANES, PreparedShader
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Pipeline
from shadertrial.shaders.spirv import MalformedModuleError

MAX_INVOCATIONS = 1 << 32
MAX_GROUP_LANES = 1024


class Dispatch:
    def __init__(self, pipeline: Pipeline, shader: PreparedShader) -> None:
        self._shader, self._group_count = shader, pipeline.dispatch.group_count
        self.group_size = _group_size(shader)
        self.invocations = math.prod(self.group_size) * math.prod(self._group_count)
        if self.invocations > MAX_INVOCATIONS:
            raise UnsupportedError(f"the reference device runs at most {MAX_INVOCATIONS:,} invocations")
        self._most_groups = shader.groups_at_once(math.prod(self.group_size))

    def execute(self, launcher: Launcher) -> None:
        shader, choices = self._shader, launcher.run.choices
        # Wave operations pad partial waves, so that small workgroups take more room than their lanes.
        padded = Batch(range(0), (1, 1, 1), self.group_size, choices, quads=False).group_waves * choices.wave_size
        at_once = max(1, min(BATCH_LANES * 8 // padded, self._most_groups))
        quads = any(mode[0].startswith("DerivativeGroupQuads") for mode in shader.entry.modes)
        groups = range(math.prod(self._group_count))
        for start in groups[::at_once]:
            batch = Batch(groups[start : start + at_once], self._group_count, self.group_size, choices, quads)
            with launcher.machine(shader, batch) as machine:
                launcher.execute(shader, machine)


def _group_size(shader: PreparedShader) -> Triple:
    modes, constants = {mode[0]: mode[1:] for mode in shader.entry.modes}, shader.constants
    size = [*map(constants.integer, modes["LocalSizeId"])] if "LocalSizeId" in modes else modes.get("LocalSize", ())
    for id in constants:
        if shader.module.decorations(id).get("BuiltIn") == ("WorkgroupSize",):
            size = constants.integers(id)
    if len(size) != 3 or min(size) < 1:
        raise MalformedModuleError(f"the entry point '{shader.entry.name}' has no workgroup size")
    if math.prod(size) > MAX_GROUP_LANES:
        raise UnsupportedError(f"the reference device runs at most {MAX_GROUP_LANES} invocations in a workgroup")
    return size[0], size[1], size[2]
