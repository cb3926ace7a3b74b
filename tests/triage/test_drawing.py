"""Tests that draw, from a run on a faulty device to the verdict. Their golden images are the reference device's."""

import pytest

from tests.drawing_tests import COLOUR_LINE, write_drawing
from tests.triage.workshop import Workshop, ruling, says
from tests.wrapped import write_build

ON_SAMPLES = "-1, -1, 0, 1, 1, -1, 0, 1, -1, 1, 0, 1"
DRAWINGS = {
    "interpolated": {"fault": "rootless", "colour": "float4(sqrt(v.uv), 0, 1)"},
    "derivative": {"fault": "flat", "colour": "float4(ddx_fine(v.uv.x) * 60, 1, 0, 1)"},
    "ties": {"fault": "ties", "colour": "1", "positions": ON_SAMPLES},
    "undefined": {"fault": "junk", "colour": "float4(Table[uint(v.position.x) % 3], 0, 0, 1)"},
    "stale": {"colour": "float4(1, 0, 0, 1)", "golden": "float4(0, 1, 0, 1)"},
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory, compile_hlsl, toolchain):
    workshop = Workshop(tmp_path_factory.mktemp("drawing"))
    for name, options in DRAWINGS.items():
        write_drawing(workshop.suite / f"{name}.test", compile_hlsl, **options)
    workshop.run()
    return workshop.triage()


def test_an_image_leads_to_a_pixel_and_that_to_an_instruction(verdicts):
    assert ruling(verdicts["interpolated"]) == "driver, confirmed"
    assert says(verdicts["interpolated"], "Sqrt dropped", f"line {COLOUR_LINE}", "of pixel (")


def test_the_derivative_of_an_interpolated_value_is_bounded(verdicts):
    assert ruling(verdicts["derivative"]) == "driver, confirmed"
    assert says(verdicts["derivative"], "bounded")


def test_a_sample_on_an_edge_is_the_tests_fault(verdicts):
    assert ruling(verdicts["ties"]) == "test, confirmed"
    assert says(verdicts["ties"], "fill-rule", "clear of edges")


def test_undefined_behaviour_in_a_pixel_shader(verdicts):
    assert ruling(verdicts["undefined"]) == "test, confirmed"
    assert says(verdicts["undefined"], "out-of-bounds", "of Target depends on that", f"line {COLOUR_LINE}")


def test_a_golden_image_that_no_route_gives(verdicts):
    assert verdicts["stale"]["blame"] == "test"


def test_routes_that_draw_different_images_blame_the_compiler(tmp_path, dxc, compile_hlsl, toolchain):
    workshop = Workshop(tmp_path)
    write_drawing(workshop.suite / "swizzle.test", compile_hlsl, colour="float4(v.uv.xy, 0, 1)")
    broken = write_build(tmp_path / "dxc", dxc, 'if "-spirv" in arguments: text = text.replace("uv.xy", "uv.yx")')
    workshop.run("--compiler", broken)
    verdict = workshop.triage("--compiler", broken)["swizzle"]
    assert ruling(verdict) == "compiler, confirmed"
    assert says(verdict, "the same wrong values", "the expected ones from")
