"""What LLVM's IR can say and HLSL seldom gives, written as text and assembled by DXC's library."""

import operator
from ctypes import byref

import numpy as np
import pytest

from shadertrial.compilers import dxc_library
from shadertrial.compilers.dxc_library import _CLSID_UTILS, _IID_UTILS, _UTF8, _guid, _Object
from shadertrial.compilers.module_diff import dxil_listing
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil.ir import as_signed
from tests.devices.reference.kernels import buffer, contents, hlsl, pipeline

ASSEMBLER = _guid("d728db68-f903-4f80-94cd-dccf76ec7151"), _guid("091f7a26-1c1f-4948-904b-e6e3a8a771d5")
CREATE_BLOB, ASSEMBLE, RESULT, ERRORS = 6, 3, 4, 5


def assembled(dxc, text):
    library, data = dxc_library.load(dxc.library), text.encode()
    utilities, assembler = library._create(_CLSID_UTILS, _IID_UTILS), library._create(*ASSEMBLER)
    with utilities, assembler, _Object() as source, _Object() as result, _Object() as module, _Object() as errors:
        utilities.call(CREATE_BLOB, data, len(data), _UTF8, byref(source))
        assembler.call(ASSEMBLE, source, byref(result))
        result.call(RESULT, byref(module))
        result.call(ERRORS, byref(errors))
        assert module, errors.read().decode()
        return module.read()


@pytest.fixture(scope="module")
def evaluate(dxc, compile_hlsl):
    """Run instructions that make the `i64 %r` from the `i64`s `%a` and `%b`, with one invocation for each pair."""
    source = hlsl("Out[i] = In[2 * i] ^ In[2 * i + 1];", type="uint64_t")
    lines = dxil_listing(compile_hlsl(source, profile="cs_6_6", spirv=False), [dxc]).splitlines()
    (at,) = (number for number, line in enumerate(lines) if " = xor i64 " in line)
    result, _, _, _, *operands = lines[at].replace(",", "").split()
    a, b = sorted(operands, key=lambda name: int(name[1:]))

    def evaluate(instructions, pairs):
        body = f"%a = or i64 {a}, 0\n%b = or i64 {b}, 0\n{instructions}\n{result} = or i64 %r, 0"
        module = assembled(dxc, "\n".join([*lines[:at], body, *lines[at + 1 :]]))
        given = buffer("In", pairs, np.uint64), buffer("Out", [0] * len(pairs), np.uint64)
        examination = examine(Program(pipeline(*given, groups=(len(pairs), 1, 1)), module))
        assert not examination.findings
        return contents(examination).tolist()

    return evaluate


def quotient(x, y):
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


UNSIGNED = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "udiv": operator.floordiv, "urem": operator.mod,
    "xor": operator.xor, "shl": operator.lshift, "lshr": operator.rshift, "icmp ult": operator.lt,
}  # fmt: skip
SIGNED = {
    "sdiv": quotient,
    "srem": lambda x, y: x - y * quotient(x, y),
    "ashr": operator.rshift,
    "icmp slt": operator.lt,
}


@pytest.mark.parametrize("width", [2, 7, 12, 24, 33, 63])
def test_arithmetic_at_an_odd_width(evaluate, width):
    top = 1 << width - 1
    numbers = sorted({1, top - 1, top, top + 1, 2 * top - 1, 0x5A5A5A5A5A5A5A5B % (2 * top)})
    for name, formula in (UNSIGNED | SIGNED).items():
        seconds = range(width) if "sh" in name else numbers
        pairs = [(x, y) for x in numbers for y in seconds if (x, y) != (top, 2 * top - 1)]
        result = "i1" if "icmp" in name else f"i{width}"
        text = f"""%x = trunc i64 %a to i{width}\n%y = trunc i64 %b to i{width}
            %z = {name} i{width} %x, %y\n%r = zext {result} %z to i64"""
        read = (lambda bits: as_signed(bits, width)) if name in SIGNED else int
        wanted = [formula(read(x), y if "sh" in name else read(y)) % (2 * top) for x, y in pairs]
        assert evaluate(text, [(x + 2 * top, y) for x, y in pairs]) == wanted, name


@pytest.mark.parametrize("width", [65, 67, 127, 128])
@pytest.mark.parametrize("factor", [3, -5, 2**63, 2**64])
def test_products_and_shifts_beyond_64_bits(evaluate, width, factor):
    pairs, type = [(3, 5), (2**64 - 1, 2**64 - 1), (0x5A5A5A5A5A5A5A5B, 2**63 + 9)], f"i{width}"
    for count in (1, 63):
        text = f"""%x = zext i64 %a to {type}\n%y = zext i64 %b to {type}\n%p = mul {type} %x, %y
            %q = mul {type} %p, {factor}\n%s = shl {type} %q, 1\n%t = lshr {type} %s, {count}
            %r = trunc {type} %t to i64"""
        assert evaluate(text, pairs) == [(x * y * factor * 2 % 2**width >> count) % 2**64 for x, y in pairs]


@pytest.mark.parametrize(
    "instructions",
    [
        "%y = udiv i65 %x, 3\n%r = trunc i65 %y to i64",
        "%y = icmp ult i65 %x, 3\n%r = zext i1 %y to i64",
        "%y = uitofp i65 %x to double\n%r = fptoui double %y to i64",
    ],
)
def test_other_arithmetic_beyond_64_bits_gives_no_values(evaluate, instructions):
    with pytest.raises(UnsupportedError):
        evaluate(f"%x = zext i64 %a to i65\n{instructions}", [(1, 0)])


@pytest.mark.parametrize(
    ("instructions", "wanted"),
    [
        ("%r = sext i3 %x to i64", [3, 2**64 - 2]),
        ("%y = sext i3 %x to i5\n%r = zext i5 %y to i64", [3, 30]),
        ("%y = sitofp i3 %x to float\n%z = fptosi float %y to i9\n%r = zext i9 %z to i64", [3, 510]),
        ("%y = icmp eq i3 %x, -2\n%z = sext i1 %y to i33\n%r = zext i33 %z to i64", [0, 2**33 - 1]),
        (
            """%v = alloca [4 x i64]\nstore [4 x i64] [i64 5, i64 6, i64 7, i64 8], [4 x i64]* %v
            %p = getelementptr [4 x i64], [4 x i64]* %v, i32 0, i32 3\n%y = and i3 %x, -4
            %z = ashr i3 %y, 1\n%q = getelementptr i64, i64* %p, i3 %z\n%r = load i64, i64* %q""",
            [8, 6],
        ),
    ],
)
def test_conversions_and_indices_at_an_odd_width(evaluate, instructions, wanted):
    assert evaluate(f"%x = trunc i64 %a to i3\n{instructions}", [(11, 0), (14, 0)]) == wanted


@pytest.mark.parametrize(
    ("type", "path", "offset"),
    [
        ("<{ i16, i64 }>", "i32 1", 2),
        ("{ i16, i64 }", "i32 1", 8),
        ("[2 x <{ i64, i16 }>]", "i32 1, i32 0", 10),
        ("{ i16, <{ i32, i64 }> }", "i32 1, i32 1", 6),
        ("<{ { i32, i16 }, {}, i64 }>", "i32 2", 8),
    ],
)
def test_a_member_lies_where_llvm_puts_it(evaluate, type, path, offset):
    """The member is written by its name, and its second pair of bytes is read by its address."""
    text = f"""%v = alloca {type}\n%m = getelementptr {type}, {type}* %v, i32 0, {path}\nstore i64 %a, i64* %m
        %p = bitcast {type}* %v to i16*\n%q = getelementptr i16, i16* %p, i32 {offset // 2 + 1}\n%h = load i16, i16* %q
        %w = zext i16 %h to i64\n%whole = load i64, i64* %m\n%r = xor i64 %w, %whole"""
    assert evaluate(text, [(0x4444_3333_2222_1111, 0), (0x10000, 0)]) == [0x4444_3333_2222_3333, 0x10001]
