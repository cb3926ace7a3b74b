import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial.devices.reference.program import Program
from shadertrial.generator import UndefinedProgramError, make_kernel, random_program, sweep_program, sweep_size, tree
from shadertrial.generator.features import features
from shadertrial.generator.layout import layout_of
from shadertrial.generator.reduction import reduce_program, simpler_variables
from shadertrial.generator.retyping import simpler_types
from shadertrial.generator.sites import is_well_formed
from shadertrial.generator.types import (
    BOOL,
    FLOAT,
    HALF,
    INT,
    INT64,
    UINT,
    UINT16,
    Array,
    Field,
    Numeric,
    Structure,
    size,
)
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.rules import check_results

DXIL_BUGS = {"flat cast", "static", "static const", "inheritance", "noinline", "template", "swizzled store", "reshape"}
DXIL_BUGS |= {"asuint:any matrix", "ByteAddressBuffer", "RWByteAddressBuffer", "StructuredBuffer:any matrix"}
DXIL_BUGS |= {"dynamic index"}
"""The default DXC has bugs in all of these."""


def assert_dxil_passes(compile_hlsl, program):
    kernel = make_kernel(program)
    run = Program(kernel.pipeline, compile_hlsl(kernel.source, *kernel.flags, spirv=False)).run()
    assert check_results(replace(kernel.pipeline, buffers=run.buffers)) == (), kernel.source


def applying(operation, scalar, *numbers):
    operands = tuple(tree.Constant(Numeric(scalar), (number,)) for number in numbers)
    return tree.Program((), (), (tree.Output(tree.Apply(Numeric(scalar), operation, operands)),), {}, 1, 1)


def test_a_seed_decides_the_program():
    first, again, other = (make_kernel(random_program(seed)) for seed in (1, 1, 2))
    assert first == again
    assert first.source != other.source


@pytest.mark.parametrize("seed", range(10))
def test_a_test_file_holds_the_pipeline_exactly(seed):
    kernel = make_kernel(random_program(seed))
    assert load_pipeline(kernel.test_file().partition("#--- pipeline.yaml\n")[2].encode(), "") == kernel.pipeline


@pytest.mark.parametrize("banned", ["matrix", "struct", "loop", "wave", "type:float", "conversion", "cbuffer"])
def test_a_banned_feature_is_left_out(banned):
    assert any(banned in features(random_program(seed)) for seed in range(40))
    assert not any(banned in features(random_program(seed, {banned})) for seed in range(12))


@pytest.mark.parametrize(
    "program",
    [
        applying("+", INT, 2**31 - 1, 1),
        applying("/", UINT, 1, 0),
        applying("%", INT, -7, 2),
        applying("abs", INT, -(2**31)),
        applying("*", HALF, 0.25, 0.25),
        applying("clamp", FLOAT, 1.0, 3.0, 2.0),
        tree.Program((), (), (tree.If(tree.Cast(Numeric(BOOL), tree.LANE), (tree.Barrier(),)),), {}, 4, 1),
    ],
)
def test_what_hlsl_leaves_open_is_refused(program):
    with pytest.raises(UndefinedProgramError):
        make_kernel(program)


@pytest.mark.parametrize(
    ("program", "expected"),
    [(applying("/", INT, -7, 2), -3), (applying("<<", INT, 1, 33), 2), (applying("mad", INT, 2, 3, 4), 10)],
)
def test_values(program, expected):
    assert np.frombuffer(make_kernel(program).pipeline.buffer("ExpectedOut").data[0], np.int32).tolist() == [expected]


def test_a_conversion_on_which_compilers_differ_is_written_out():
    def comparison(scalar):
        narrow = tree.Cast(Numeric(INT64), tree.Constant(Numeric(scalar), (5,)), implicit=True)
        less = tree.Apply(Numeric(BOOL), "<", (tree.Constant(Numeric(INT64), (-1,)), narrow))
        return make_kernel(tree.Program((), (), (tree.Output(less),), {}, 1, 1)).source

    assert "(int64_t)" in comparison(UINT) and "(int64_t)" not in comparison(INT)


def test_a_constant_buffer_starts_a_row_for_each_element_and_packs_after_the_last():
    word = Numeric(FLOAT)
    type = Structure("S", (Field("a", word), Field("b", Array(word, 2)), Field("c", Numeric(FLOAT, (3,)))))
    assert [bits // 8 for bits in layout_of(type, constant_buffer=True).bit_offsets] == [0, 16, 32, 36, 40, 44]
    assert [bits // 8 for bits in layout_of(type).bit_offsets] == [0, 4, 8, 12, 16, 20]


def reading_constants(*types):
    """A program that outputs the last member of a cbuffer's structure, which has members of these types."""
    fields = tuple(Field(f"m{n}", type) for n, type in enumerate(types))
    buffer = tree.Variable(Structure("S", fields), "In", tree.Space.CBUFFER)
    values = np.arange(size(buffer.type))[:, None]
    return tree.Program((), (), (tree.Output(tree.Member(types[-1], buffer, fields[-1].name)),), {"In": values}, 1, 1)


@pytest.mark.parametrize("shape", [(3, 2), (1, 2), (2, 1)])
def test_nothing_is_packed_against_a_16_bit_matrix_in_a_constant_buffer(compile_hlsl, shape):
    matrix, short = Numeric(UINT16, shape), Numeric(UINT16)
    with pytest.raises(UndefinedProgramError):
        make_kernel(reading_constants(matrix, short))
    assert_dxil_passes(compile_hlsl, reading_constants(matrix, Array(short, 2), short))
    assert_dxil_passes(compile_hlsl, reading_constants(Numeric(UINT, shape), short))


def test_random_programs_have_only_constant_buffers_whose_layout_is_agreed():
    banned = {f"type:{bits}-bit" for bits in (32, 64)}
    for seed in range(300):
        make_kernel(random_program(seed, banned, length=1))


@pytest.mark.parametrize("entry", range(0, sweep_size(), 37))
def test_dxil_computes_what_the_sweep_expects(compile_hlsl, entry):
    assert_dxil_passes(compile_hlsl, sweep_program(0, entry, {"matrix"}) or random_program(0, DXIL_BUGS))


@pytest.mark.parametrize("seed", range(4))
def test_reduction_keeps_only_what_is_asked_for(compile_hlsl, seed):
    programs = (random_program(f"{seed} {n}", {"matrix", "struct"}) for n in range(99))
    program = next(each for each in programs if "switch" in features(each))
    kernel = make_kernel(reduce_program(program, lambda kernel: "switch" in kernel.source))
    assert kernel.source.count("\n") <= 12
    assert compile_hlsl(kernel.source, *kernel.flags, spirv=False)


@pytest.mark.parametrize(
    "wanted", ["enum", "-Zpr", "modf", "frexp", "asuint:double", "atomic:64-bit", "member:of:bits:16-bit"]
)
def test_dxil_computes_what_a_part_of_the_language_is_expected_to(compile_hlsl, wanted):
    programs = (random_program(seed, DXIL_BUGS, length=3) for seed in range(2000))
    assert_dxil_passes(compile_hlsl, next(each for each in programs if wanted in features(each)))


@pytest.mark.parametrize(
    "feature", ["matrix", "inheritance", "bit-field", "row_major", "ConstantBuffer", "static", "cbuffer", "type:16-bit"]
)
def test_an_edit_can_take_out_a_type_or_a_place_and_leave_all_statements(compile_hlsl, feature):
    def statements(program):
        return sum(isinstance(node, tree.Statement) for node in tree.walk(program))

    def without_feature(seed):
        program = random_program(seed, DXIL_BUGS - {feature}, length=2)
        if feature in features(program):
            for edited in (edit() for edits in (simpler_types, simpler_variables) for edit in edits(program)):
                if feature not in features(edited) and is_well_formed(edited):
                    assert statements(edited) == statements(program)
                    yield edited

    assert_dxil_passes(compile_hlsl, next(edited for seed in range(2000) for edited in without_feature(seed)))
