"""The interface for experiments: swaps, strides, choices and traces."""

import numpy as np
import pytest

from shadertrial.devices.reference.choices import WAVE_SIZES, Choices, Intermediates
from shadertrial.devices.reference.ops.table import OPERATIONS, OTHER_SIGNEDNESS
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.model import Buffer, Format
from tests.devices.reference.kernels import buffer, contents, hlsl, pipeline


@pytest.fixture
def program(compile_hlsl):
    def program(body, inputs, outputs=None, flags=(), **shape):
        given = buffer("In", inputs)
        out = buffer("Out", np.zeros(outputs or len(inputs), given.format.lower()))
        return Program(pipeline(given, out), compile_hlsl(hlsl(body, **shape), "-enable-16bit-types", *flags))

    return program


def swapped(program, name, swap):
    (instruction,) = (each for each in program.run().executed if each.name == name)
    return contents(program.run(swaps={instruction.index: swap})).tolist()


def test_an_instruction_can_be_given_other_semantics(program):
    divide = program("Out[i] = In[i] / (In[i] + 6);", [-8, -4], threads=2)
    assert contents(divide.run()).tolist() == [4, -2]
    assert swapped(divide, "OpSDiv", lambda call: call.run(*call.operands, name="OpUDiv")) == [0, 2**31 - 2]
    assert swapped(divide, "OpSDiv", lambda call: call.run(*reversed(call.operands))) == [0, 0]
    assert swapped(divide, "OpSDiv", lambda call: call.run(*call.operands).astype(np.uint8)) == [4, 254]
    assert swapped(divide, "OpSDiv", lambda call: call.operands[0]) == [-8, -4]
    assert swapped(divide, "OpStore", lambda call: None) == [0, 0]
    assert contents(divide.run()).tolist() == [4, -2]


def test_a_descriptor_index_can_be_changed(compile_hlsl):
    module = compile_hlsl("RWBuffer<int> Out[3]; [numthreads(1,1,1)] void main() { Out[1][0] = 5; }")
    array = Buffer(name="Out", format=Format.INT32, data=(bytes(4),) * 3)
    program = Program(pipeline(array, kinds={"Out": "RWBuffer"}), module)
    assert contents(program.run()).tolist() == [0, 5, 0]
    assert swapped(program, "OpAccessChain", lambda call: call.run(call.operands[0], call.operands[1] + 1)) == [0, 0, 5]


def test_a_stride_can_be_changed(program):
    fill = program("Out[i] = i + 1;", [0] * 4, threads=2)
    (array,) = (type.id for type in fill.module.types.values() if type.kind == "RuntimeArray")
    assert contents(fill.run(strides={array: 8})).tolist() == [1, 0, 2, 0]


def test_an_element_is_traced_through_memory_and_branches(program):
    body = """S[t] = In[t] * 3; GroupMemoryBarrierWithGroupSync();
        if (t == 0) { Out[0] = S[1] - 7; if (In[0] > 0) Out[1] = 4; Out[2] = In[1] ^ 9; }"""
    replay = program(body, [1, 2], 4, threads=2, declarations="groupshared int S[2];").run(trace=True)
    telling = {"OpIMul", "OpISub", "OpSGreaterThan", "OpBitwiseXor"}
    makers = [{each.name for each in replay.makers("Out", [index])} for index in range(4)]
    assert [names & telling for names in makers] == [{"OpIMul", "OpISub"}, {"OpSGreaterThan"}, {"OpBitwiseXor"}, set()]
    assert ["OpStore" in names for names in makers] == [True, True, True, False]


def test_choices(program):
    def result(program, **choices):
        return contents(program.run(Choices(**choices)))[0]

    double = program("Out[0] = In[0] * 2;", [1e-40], type="float")
    assert (result(double), result(double, flush_denormals=frozenset())) == (0, 2 * np.float32(1e-40))
    third = program("Out[0] = 1 / In[0];", [3.0], type="float")
    assert result(third, round_toward_zero=True) == np.nextafter(result(third), np.float32(0))
    rest = program("Out[0] = In[0] * 3 - 1;", [1 / 3], type="float", flags=["-Od"])
    assert (result(rest), result(rest, intermediates=Intermediates.FUSED)) == (0, 2**-25)
    mean = program("Out[0] = (In[0] + In[0]) / In[1];", np.array([60000, 2], np.float16), type="half")
    assert (result(mean), result(mean, intermediates=Intermediates.WIDE)) == (np.inf, 60000)
    last = program("int old; InterlockedExchange(Out[0], i + 1, old);", [0], threads=5)
    assert (result(last), result(last, reverse_atomics=True)) == (5, 1)
    assert result(program("Out[0] = In[5];", [0]), junk=1) == 0x01010101


@pytest.mark.parametrize("size", WAVE_SIZES)
def test_waves_of_every_size(program, size):
    body = """if (i % 3) {
        uint4 ballot = WaveActiveBallot(true);
        Out[4 * i] = WavePrefixSum(i); Out[4 * i + 1] = dot(countbits(ballot), 1);
        Out[4 * i + 2] = WaveReadLaneFirst(i); Out[4 * i + 3] = WaveGetLaneCount() * 1000 + WaveGetLaneIndex(); }"""
    got = contents(program(body, [0], 800, threads=200).run(Choices(wave_size=size))).reshape(200, 4)
    for i in (each for each in range(200) if each % 3):
        wave = [other for other in range(200) if other % 3 and other // size == i // size]
        assert got[i].tolist() == [sum(n for n in wave if n < i), len(wave), wave[0], size * 1000 + i % size]


def test_each_row_can_start_a_wave(compile_hlsl):
    source = """RWStructuredBuffer<int> Out;
        [numthreads(3,2,1)] void main(uint t : SV_GroupIndex) {
          Out[t] = 10 * WaveActiveSum(t) + WaveReadLaneAt(t, 1); }"""
    program = Program(pipeline(buffer("Out", [0] * 6)), compile_hlsl(source))
    assert contents(program.run()).tolist() == [151] * 6
    assert contents(program.run(Choices(row_waves=True))).tolist() == [31] * 3 + [124] * 3


def test_lanes_that_break_in_different_iterations_do_not_meet_inside_the_loop(program):
    body = """for (;;) { if (WaveReadLaneFirst(In[i]) == In[i]) { Out[i] = WaveActiveCountBits(true); break; } }
        Out[i] += 10 * WaveActiveCountBits(true);"""
    assert contents(program(body, [7, 8, 7, 9, 7, 8], threads=6, flags=["-Od"]).run()).tolist() == [
        63,
        62,
        63,
        61,
        63,
        62,
    ]


def test_every_operation_of_the_other_signedness_exists():
    assert OTHER_SIGNEDNESS.keys() <= OPERATIONS.keys()
    assert (OTHER_SIGNEDNESS["OpSRem"], OTHER_SIGNEDNESS["OpUMod"]) == ("OpUMod", "OpSMod")
