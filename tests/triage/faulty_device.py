"""The reference device with a fault, which the name of the pipeline's first result, or else buffer, chooses."""

import ctypes

import numpy as np
from msgspec.structs import replace

from shadertrial.devices import reference
from shadertrial.devices.protocol import DeviceError, DeviceSpec, Execution
from shadertrial.devices.reference.choices import Choices, Intermediates
from shadertrial.devices.reference.program import Program

INFO = replace(
    reference.list_devices(DeviceSpec(backend=""))[0], description="Faulty", lit_features=frozenset(), wave_size=8
)
INFO = replace(INFO, enabled=INFO.enabled - {"shaderInt64"}, capabilities={**INFO.capabilities, "shaderInt64": False})

DIRECT3D = replace(reference.list_devices(DeviceSpec(backend="", argument="api=d3d12,wave=8"))[0], description="Faulty")


def from_the_last_lane(call):
    """A wave's sum, rounded at each step."""
    return np.array([sum(call.operands[1][::-1], np.float32(0))])


def ulps(count):
    return lambda call: (call.run(*call.operands).view(np.int32) + count).view(np.float32)


SWAPS = {
    "unsigned": ("OpShiftRightArithmetic", lambda call: call.run(*call.operands, name="OpShiftRightLogical")),
    "rootless": ("Sqrt", lambda call: call.operands[0]),
    "flat": ("OpDPdxFine", lambda call: call.operands[0] * 0),
    "rough": ("Exp2", ulps(2)),
    "wild": ("Exp2", ulps(4000)),
    "nudged": ("OpFMul", ulps(1)),
    "eliminating": ("Determinant", ulps(40)),
    "quotient": ("Tanh", lambda call: np.sinh(*call.operands) / np.cosh(*call.operands)),
    "difference": ("FMix", lambda call: call.operands[0] + (call.operands[1] - call.operands[0]) * call.operands[2]),
    "larger": ("OpIMul", lambda call: call.run(*call.operands) + 1),
    "short": ("OpIMul", lambda call: call.run(*call.operands).astype(np.int16)),
    "doubled": ("OpFAdd", lambda call: call.run(*call.operands) * 2),
    "single": ("OpFAdd", lambda call: call.run(*call.operands).astype(np.float32).astype(np.float64)),
    "flushing": ("OpSelect", lambda call: call.run(*call.operands) * np.float32(1e-30)),
    "backwards": ("OpGroupNonUniformFAdd", from_the_last_lane),
    "overcounted": ("OpGroupNonUniformIAdd", lambda call: call.run(*call.operands) + 1),
    "lost": ("OpAtomicIAdd", lambda call: call.run(*call.operands[:3], name="OpAtomicLoad")),
    "finite": ("Exp2", lambda call: np.nan_to_num(call.run(*call.operands))),
}
CHOICES = {
    "flush": {"flush_denormals": frozenset({16, 32, 64})},
    "fuse": {"intermediates": Intermediates.FUSED},
    "rows": {"row_waves": True},
    "ties": {"other_fill_rule": True},
    "tiles": {"invocation_order": (0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15)},
    "shuffled": {"invocation_order": (5, 0, 3, 6, 2, 1, 7, 4)},
    "truncate": {"round_toward_zero": True},
    "junk": {"junk": 0x5A},
}


class FaultyDevice:
    def __init__(self, info):
        self.info = info

    def run(self, pipeline, modules):
        fault, program = (pipeline.results or pipeline.buffers)[0].name, Program(pipeline, *modules)
        if fault == "crash":
            ctypes.memset(8, 0, 1)
        if fault == "refuse" or {"Int64", "GroupNonUniformPartitionedEXT"} & {*program.module.capabilities}:
            raise DeviceError("Failed to create compute pipeline.")
        name, swap = SWAPS.get(fault, ("", None))
        swaps = {each.index: swap for each in program.module.instructions if each.name == name}
        return Execution(buffers=program.run(Choices(wave_size=8, **CHOICES.get(fault, {})), swaps=swaps).buffers)

    def close(self):
        pass


def list_devices(spec):
    return [DIRECT3D if spec.argument == "d3d12" else INFO]


def open_device(spec, layers):
    return FaultyDevice(*list_devices(spec))
