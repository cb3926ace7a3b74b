"""Pieces of pipelines and shaders that the tests of the back end share."""

import struct

from shadertrial.devices.protocol import Layers

LAYERS = Layers(debug=True)
COMPUTE = "Shaders: [{Stage: Compute, Entry: main}]\n"


def values(buffer, code="i"):
    return [[value for (value,) in struct.iter_unpack(code, block)] for block in buffer.data]


def bound(name, kind, register, more=""):
    return f"{{Name: {name}, Kind: {kind}, DirectXBinding: {{Register: {register}, Space: 0}}, {more}}}"


def sets(*groups):
    return f"DescriptorSets: [{', '.join('{Resources: [' + ', '.join(group) + ']}' for group in groups)}]\n"


DOUBLING = "RWStructuredBuffer<int> Out : register(u0); [numthreads(1,1,1)] void main() { Out[0] *= 2; }"
ONE_BUFFER = COMPUTE + "Buffers: [{Name: Out, Format: Int32, Data: [21]}]\n"
DOUBLED = ONE_BUFFER + sets([bound("Out", "RWStructuredBuffer", 0)])
