"""Short ways to write a pipeline and to read its buffers."""

import struct

from shadertrial.devices.protocol import Layers

VALIDATED = Layers(validation=True)
SYNCHRONIZATION_CHECKS = {
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "1",
    "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
}
COMPUTE = "Shaders: [{Stage: Compute, Entry: main}]\n"


def bound(name, kind, binding, more="", counter=None):
    place = f"Binding: {binding}" + ("" if counter is None else f", CounterBinding: {counter}")
    return (
        f"{{Name: {name}, Kind: {kind}, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{{place}}}, {more}}}"
    )


def sets(*groups):
    return f"DescriptorSets: [{', '.join('{Resources: [' + ', '.join(group) + ']}' for group in groups)}]\n"


def buffers(*entries):
    return f"Buffers: [{', '.join('{Name: ' + entry + '}' for entry in entries)}]\n"


def shape(width, height, more=""):
    return f"OutputProps: {{Width: {width}, Height: {height}, Depth: 1, {more}}}"


def values(buffer, code="i"):
    """The elements of all of its blocks, end to end."""
    return [value for block in buffer.data for (value,) in struct.iter_unpack(code, block)]


DOUBLING = "RWStructuredBuffer<int> Out; [numthreads(1,1,1)] void main() { Out[0] *= 2; }"
OUT = bound("Out", "RWStructuredBuffer", 0)
DOUBLED = COMPUTE + buffers("Out, Format: Int32, Data: [21]") + sets([OUT])
