"""A back end with three bugs.

It crashes where a variable's bits are reversed, and counts only the low half's. And the first time that it runs a
module with a barrier it stores nothing, as a race does until shared memory holds the values of an earlier run.
"""

import os

import numpy as np
from msgspec.structs import replace

from shadertrial.devices import reference
from shadertrial.devices.protocol import Execution
from shadertrial.devices.reference.program import Program
from shadertrial.shaders.spirv import read_module


class FaultyDevice:
    def __init__(self, info):
        self.info, self.is_warm = info, False

    def run(self, pipeline, modules):
        for module in map(read_module, modules):
            if any(module.constant(each.operands[0]) is None for each in module.all("OpBitReverse")):
                os.abort()
        program = Program(pipeline, *modules)
        if program.module.all("OpControlBarrier") and not self.is_warm:
            self.is_warm = True
            return Execution(buffers=pipeline.buffers)
        counts = program.module.all("OpBitCount")
        swaps = {each.index: lambda call: call.run(call.operands[0] & np.uint32(0xFFFF)) for each in counts}
        return Execution(buffers=program.run(swaps=swaps).buffers)

    def close(self):
        pass


def list_devices(spec):
    return [replace(reference.list_devices(spec)[0], description="faulty", lit_features=frozenset())]


def open_device(spec, layers):
    return FaultyDevice(list_devices(spec)[0])
