"""The reader of DXIL's bitcode, against DXC's own disassembly and against damaged modules."""

import os
import random
import re
from contextlib import suppress

import pytest

from shadertrial.compilers.module_diff import dxil_listing
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error, UnsupportedError
from shadertrial.shaders.dxil.bitstream import MAX_BYTES, MalformedDxilError, read_blocks
from shadertrial.shaders.dxil.lowering.block_order import Contents, order_blocks
from shadertrial.shaders.dxil.reader import read_program
from shadertrial.shaders.dxil_container import read_container
from shadertrial.shaders.modules import load_module
from shadertrial.shaders.reflection import reflect
from tests.devices.reference.kernels import buffer, hlsl, pipeline

SOURCE = hlsl(
    """float own[4] = {1, 2, In[0], 4}; int old; InterlockedCompareExchange(S[t], 0, 1, old);
    for (int n = 0; n < In[1]; n++)
      switch (In[n]) { case -1: old++; break; case 3: old *= 7; default: own[n & 3]++; }
    precise float x = sin(own[old & 3]) * 0.5;
    InterlockedMax(S[0], WaveActiveSum(old)); Out[i] = x < 2 ? old : S[1];""",
    threads=2,
    declarations="groupshared int S[2];",
)


@pytest.fixture
def module(compile_hlsl):
    return compile_hlsl(SOURCE, profile="cs_6_6", spirv=False)


def test_values_have_the_numbers_and_operands_of_a_disassembly(module, dxc):
    listed = re.findall(r"^  %(\d+) = (\w+) ([^;\n]*)", dxil_listing(module, [dxc]), re.MULTILINE)
    (body,) = (
        each.blocks for each in read_program(read_container(module).part("DXIL")).functions.values() if each.blocks
    )
    read = [each for block in body for each in block if each.name]
    assert [(each.name, each.op) for each in read] == [(name, op) for name, op, _ in listed] and len(read) > 30
    for value, (_, _, text) in zip(read, listed, strict=True):
        assert {str(each) for each in value.operands if str(each).startswith("%")} <= set(re.findall(r"%\d+", text))
        assert ("precise" in value.flags, "fast" in value.flags) == ("!dx.precise" in text, text.startswith("fast"))


def test_an_error_says_where(module):
    part = read_container(module).part("DXIL")
    with pytest.raises(MalformedDxilError, match="ends in the middle of a record, at byte 500"):
        read_program(part[: 24 + 500])
    with pytest.raises(MalformedDxilError, match="past the limit"):
        read_blocks(part[24:] + bytes(MAX_BYTES))


def test_a_damaged_module_gives_only_our_errors(module):
    start = next(part.offset for part in read_container(module).parts if part.name == "DXIL")
    work, refused = pipeline(buffer("In", [1, 2]), buffer("Out", [0, 0])), 0
    rounds = int(os.environ.get("SHADERTRIAL_SEEDS", "400"))
    for seed in range(rounds):
        chance, damaged = random.Random(seed), bytearray(module)
        for _ in range(chance.choice([1, 1, 1, 3])):
            damaged[chance.randrange(start, len(module))] ^= 1 << chance.randrange(8)
        with suppress(Error):
            reflect(bytes(damaged))
        try:
            examine(Program(work, load_module(bytes(damaged))), step_limit=2000)
        except Error:
            refused += 1
    assert rounds / 4 < refused < rounds


def test_a_loops_blocks_lie_together():
    # The loop 2, 3, 4 ends at block 1, which is laid out before it. Block 3 is a way out.
    order = order_blocks([[2, 1], [5], [3, 4], [5], [2, 1], []], Contents(working={1, 3}, waves={1, 3}))
    assert (order.blocks, order.uncertain) == ([0, 2, 3, 4, 1, 5], {3})
    with pytest.raises(UnsupportedError, match="two entries"):
        order_blocks([[1, 2], [2], [1]], Contents(set(), set()))
