"""What vertex and pixel shaders do on the reference device, in both formats, and what is found in them."""

import random
from contextlib import suppress

import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.model import DispatchParameters, Shader, Stage
from tests.devices.reference.drawings import FULL_SCREEN, at_pixels, compile_stages, drawing, image, stages
from tests.devices.reference.kernels import contents

CORNER = at_pixels([[0, 0], [1.25, 0], [0, 1.25]], (4, 4))
"""It covers the first pixel, and leaves three helpers in its quad."""
RAMP = [[0, 4, 0, 0], [8, 4, 0, 0], [0, -4, 0, 0]]
"""With `FULL_SCREEN`, the value is the pixel's position."""


@pytest.fixture(params=["spirv", "dxil"])
def spirv(request):
    return request.param == "spirv"


@pytest.fixture
def program(compile_hlsl, spirv):
    def program(source, work=None, *flags, **options):
        return Program(
            work or drawing(FULL_SCREEN, RAMP), *compile_stages(compile_hlsl, source, *flags, spirv=spirv, **options)
        )

    return program


def layers(*depths):
    return [[x, y, z, w] for z in depths for x, y, _, w in FULL_SCREEN]


def rules_of(examination):
    return {finding.rule for finding in examination.findings}


def test_each_api_has_its_own_w(program, spirv):
    work = drawing(np.array(layers(0.25)) * 2)
    assert image(program(stages("return v.position;"), work).run())[1, 2].tolist() == [
        2.5,
        1.5,
        0.25,
        0.5 if spirv else 2,
    ]


def test_each_api_settles_equal_depths_its_own_way(program, spirv):
    source = stages("return primitive + 1;", parameters=", uint primitive : SV_PrimitiveID")
    assert (image(program(source, drawing(layers(0.7, 0.5, 0.5, 0.6))).run()) == (3 if spirv else 2)).all()


@pytest.mark.parametrize(("before", "shaded"), [("", 3), ("[earlydepthstencil]", 2)])
def test_hidden_fragments_run_unless_the_test_is_early(program, before, shaded):
    source = stages("InterlockedAdd(Out[0], 1); return 1;", before=before)
    assert contents(program(source, drawing(layers(0.5, 0.7, 0.2))).run())[0] == 16 * shaded


def test_the_shader_can_give_the_depth_and_the_coverage(program):
    source = stages(
        "depth = 1 - v.position.z; mask = at.x != 3; return v.position.z;",
        parameters=", out float depth : SV_Depth, out uint mask : SV_Coverage",
    )
    assert image(program(source, drawing(layers(0.25, 0.75, 0.5))).run())[0, :, 0].tolist() == [0.75, 0.75, 0.75, 0]


def test_helpers_give_derivatives_and_write_nothing(program):
    source = stages(
        "Out[1 + at.x] = 7; InterlockedAdd(Out[0], 1);"
        "return float4(ddx(v.position.x), ddy_fine(v.position.y * 3),"
        " QuadReadAcrossX(IsHelperLane() ? 1 : 0), WaveActiveSum(1));"
    )
    examination = examine(program(source, drawing(CORNER)))
    assert contents(examination)[:3].tolist() == [1, 7, 0]
    assert image(examination)[0, 0].tolist() == [1, 3, 1, 1]
    assert np.count_nonzero(image(examination).any(axis=-1)) == 1
    assert not any(finding.undefined for finding in examination.findings)


def test_helpers_do_not_wait_for_ever(program):
    source = stages("int old; do { InterlockedAdd(Out[0], 1, old); } while (old < 3); return 1;")
    assert contents(program(source, drawing(CORNER)).run())[0] == 4


@pytest.mark.parametrize("flags", [(), ("-Od",)])
def test_a_discarded_pixel_writes_no_more(program, flags):
    before = "void drop(uint x) { if (x % 2) discard; }"
    source = stages("Out[at.x] = 1; drop(at.x); Out[4 + at.x] = 2; return ddx_fine(v.value.x);", before=before)
    examination = examine(program(source, None, *flags))
    assert contents(examination)[:8].tolist() == [1, 1, 1, 1, 2, 0, 2, 0]
    assert image(examination)[2, :, 0].tolist() == [1, 0, 1, 0]
    assert not examination.findings


def test_a_derivative_beside_a_killed_lane_is_undefined(compile_hlsl):
    source = stages("if (at.x % 2) discard; return ddx_fine(v.value.x * v.value.y);")
    flags = ("-fspv-target-env=vulkan1.1", "-fspv-extension=SPV_KHR_16bit_storage")
    program = Program(drawing(FULL_SCREEN, RAMP), *compile_stages(compile_hlsl, source, *flags))
    assert program.module.all("OpKill")
    assert "inactive-lane" in rules_of(examine(program))


def test_an_input_is_read_at_an_offset(compile_hlsl):
    """DXC has these functions only for DXIL."""
    source = stages(
        "return float4(EvaluateAttributeSnapped(v.value, int2(4, -8)).xy, EvaluateAttributeCentroid(v.value).x,"
        " EvaluateAttributeAtSample(v.value, 0).y);"
    )
    program = Program(drawing(FULL_SCREEN, RAMP), *compile_stages(compile_hlsl, source, spirv=False))
    assert image(program.run())[2, 1].tolist() == [1.75, 2, 1.5, 2.5]


def test_barycentrics_and_the_values_at_the_vertices(program):
    source = stages(
        "return float4(weights, GetAttributeAtVertex(v.own, 1));",
        fields="nointerpolation float own : OWN;",
        vertex="v.own = id * 10;",
        parameters=", float3 weights : SV_Barycentrics",
    )
    assert image(program(source).run())[3, 1].tolist() == [0.75, 0.1875, 0.0625, 10]


def test_arrays_and_matrices_cross_between_the_stages(program):
    source = stages(
        "return float4(v.list[at.x % 3], v.table[1][0], v.whole);",
        fields="float2 list[3] : LIST; float2x3 table : TABLE; nointerpolation int whole : WHOLE;",
        vertex="for (uint n = 0; n < 3; n++) v.list[n] = float2(n, 9);"
        "v.table = float2x3(1, 2, 3, 4, 5, 6); v.whole = id - 7;",
    )
    assert image(program(source).run())[0, 2].tolist() == [2, 9, 4, -7]


def test_a_vertex_shader_writes_resources_and_may_be_alone(compile_hlsl, spirv):
    vertex, _ = compile_stages(compile_hlsl, stages("return 0;", vertex="Out[id] = value.x + 1;"), spirv=spirv)
    work = drawing(FULL_SCREEN, RAMP)
    assert contents(Program(replace(work, shaders=work.shaders[:1]), vertex).run())[:4].tolist() == [1, 9, 1, 0]


def test_a_narrow_target_takes_what_it_can_hold(program, spirv):
    examination = examine(
        program(stages("return uint4(1, 2, 70000, 4);", result="uint4"), drawing(FULL_SCREEN, dtype=np.uint16))
    )
    assert image(examination)[0, 0].tolist() == [1, 2, 65535, 4]
    assert rules_of(examination) == ({"out-of-range-conversion"} if spirv else set())


def test_an_input_without_an_output(compile_hlsl, spirv):
    vertex, _ = compile_stages(compile_hlsl, stages("return 0;"), spirv=spirv)
    _, pixel = compile_stages(
        compile_hlsl, stages("return v.more;", fields="float more : MORE;", vertex="v.more = 1;"), spirv=spirv
    )
    if spirv:
        assert rules_of(examine(Program(drawing(FULL_SCREEN), vertex, pixel))) == {"interface-mismatch"}
    else:
        with pytest.raises(DeviceError, match="reads MORE, which the vertex shader does not write"):
            Program(drawing(FULL_SCREEN), vertex, pixel)


def test_vertices_past_the_buffer(program, spirv):
    work = replace(drawing(FULL_SCREEN, RAMP), dispatch=DispatchParameters(vertex_count=4))
    examination = examine(program(stages("return 0;", vertex="Out[id] = asint(value.x) + 1;"), work))
    assert (contents(examination)[3], rules_of(examination)) == (1, {"out-of-bounds"} if spirv else set())


def test_a_finding_names_its_pixel_and_its_primitive(program):
    source = stages("if (at.y == 2 && at.x < 2) Out[0] = at.x; return 0;")
    (finding,) = (
        each
        for each in examine(program(source, drawing([*[[0, 0, 0, 1]] * 3, *FULL_SCREEN]))).findings
        if each.undefined
    )
    assert (finding.rule, finding.invocation) == ("data-race", (0, 2, 1))


def test_an_undefined_value_is_followed_from_a_vertex_to_a_pixel(program):
    source = stages("return v.value;", vertex="float list[2] = {value.x, value.y}; v.value = list[id];")
    built = program(source)
    (observation,) = (each for each in examine(built).observations if each.finding.undefined)
    assert (observation.finding.rule, built.stage_of(observation.instruction)) == ("out-of-bounds", Stage.VERTEX)
    assert "pixel (0, 0) of Target" in observation.finding.message


def test_only_vulkan_leaves_edges_open(program, spirv):
    on_samples, near_samples = (at_pixels([[0, 0], [side, 0], [0, side]], (4, 4)) for side in (3, 3.02))
    found = [
        rules_of(examine(program(stages("return 1;"), drawing(each)))) for each in (CORNER, on_samples, near_samples)
    ]
    assert found == ([set(), {"fill-rule"}, {"subpixel-precision"}] if spirv else [set()] * 3)


def test_a_pixel_leads_to_the_instructions_of_both_stages(program):
    source = stages("if (at.x == 3) discard; return sqrt(v.value);", vertex="v.value = exp2(value);")
    traced = program(source).run(trace=True)
    assert {"Exp2", "Sqrt"} <= {each.name for each in traced.makers("Target", [0])}
    discarded = {each.name for each in traced.makers("Target", [12])}
    assert "OpIEqual" in discarded
    assert "Sqrt" not in discarded


def test_other_stages_are_refused_by_name():
    work = drawing(FULL_SCREEN)
    with pytest.raises(UnsupportedError, match="does not run Geometry shaders"):
        Program(replace(work, shaders=(*work.shaders, Shader(stage=Stage.GEOMETRY, entry="main"))), b"", b"", b"")


@pytest.mark.parametrize(("depth", "rules"), [(0.75, set()), (0.25, {"interface-mismatch"})])
def test_a_conservative_depth_has_to_keep_its_promise(program, depth, rules):
    source = stages(f"depth = {depth}; return 1;", parameters=", out float depth : SV_DepthGreaterEqual")
    source = source.replace("float4 position : SV_Position", "noperspective centroid float4 position : SV_Position")
    assert rules_of(examine(program(source, drawing(layers(0.5))))) == rules


@pytest.mark.parametrize("count", [0, 2])
def test_too_few_vertices_draw_nothing(program, count):
    work = replace(drawing(FULL_SCREEN), dispatch=DispatchParameters(vertex_count=count))
    assert not image(examine(program(stages("return 1;"), work))).any()


def test_a_damaged_module_is_refused_or_runs(compile_hlsl):
    source = stages(
        "if (v.clipped > 3) discard; depth = v.value.y; return v.value + v.list[1].x;",
        fields="float clipped : SV_ClipDistance0; float2 list[2] : LIST;",
        vertex="v.clipped = value.x; v.list[0] = v.list[1] = value.zw;",
        parameters=", out float depth : SV_Depth",
    )
    modules, chance = compile_stages(compile_hlsl, source), random.Random(0)
    for _ in range(400):
        stage = chance.randrange(2)
        words = np.frombuffer(modules[stage], "<u4").copy()
        words[chance.randrange(5, len(words))] = chance.randrange(48)
        with suppress(Error):
            examine(Program(drawing(FULL_SCREEN, RAMP), *[*modules[:stage], words.tobytes(), *modules[stage + 1 :]]))


def test_a_finding_about_a_dxil_signature_names_the_entry_point(compile_hlsl):
    modules = compile_stages(compile_hlsl, stages("return 1;", result="float2"), spirv=False)
    (finding,) = examine(Program(drawing(FULL_SCREEN), *modules)).findings
    assert finding.message.startswith("@pixel has no output for channel 2")
