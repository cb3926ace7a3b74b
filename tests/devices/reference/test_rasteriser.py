"""Coverage, clipping, interpolation and the depth test, against lavapipe and against the APIs' own rules."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from shadertrial.devices.reference.program import Program
from shadertrial.devices.reference.raster.depth import DepthBuffer
from tests.devices.reference.drawings import at_pixels, compile_stages, drawing, image, stages
from tests.devices.reference.kernels import contents

SIZE = (61, 47)
SHADED = stages(
    "return float4(v.id + (front ? 0.5 : 0), v.value.x, v.flattened, v.position.z);",
    fields="nointerpolation float id : ID; noperspective float flattened : FLAT;"
    "float clipped : SV_ClipDistance0; float culled : SV_CullDistance0;",
    vertex="v.id = id + 1; v.flattened = value.y; v.clipped = value.z; v.culled = value.w;",
    parameters=", bool front : SV_IsFrontFace",
)
COUNTING = stages("InterlockedAdd(Out[at.y * 16 + at.x], 1); return 1;")


@pytest.fixture(scope="module")
def shaded(compile_hlsl):
    return [compile_stages(compile_hlsl, SHADED, spirv=spirv) for spirv in (True, False)]


@pytest.fixture(scope="module", params=["spirv", "dxil"])
def count(request, compile_hlsl):
    """How often each pixel of a target of 16 x 16 is shaded."""
    modules = compile_stages(compile_hlsl, COUNTING, spirv=request.param == "spirv")

    def count(positions, topology="TriangleList"):
        work = drawing(positions, size=(16, 16), topology=topology, out=256)
        return contents(Program(work, *modules).run()).reshape(16, 16)

    return count


def random_triangles(random, reach):
    """Triangles that stay `inside` the view, that may go `outside` any plane, or that may pass `behind` the eye."""
    w, margin = random.uniform(-1 if reach == "behind" else 0.3, 3, (18, 1)), 0 if reach == "inside" else 0.15
    across = random.uniform(-1, 1, (18, 2)) * (1 + 4 * margin)
    positions = np.hstack([across * abs(w), random.uniform(-margin, 1 + margin, (18, 1)) * w, w])
    return positions, random.uniform([-1, -1, -2 * margin, -1], 1, (18, 4))


@pytest.mark.parametrize("reach", ["inside", "outside", "behind"])
@pytest.mark.parametrize("seed", range(10))
def test_random_triangles_agree_with_lavapipe_away_from_edges(driver, shaded, reach, seed):
    work = drawing(*random_triangles(np.random.default_rng(seed), reach), size=SIZE)
    theirs = image(driver.run(work, *shaded[0]))
    around = sliding_window_view(np.pad(theirs[..., 0], 1, mode="edge"), (3, 3))
    inside = around.min(axis=(2, 3)) == around.max(axis=(2, 3))
    # On a triangle that it has clipped, lavapipe gives NaNs for a `noperspective` value. The next test covers those.
    channels = [0, 1, 2, 3] if reach == "inside" else [0, 1, 3]
    assert theirs[inside].any()
    for modules in shaded:
        ours = image(Program(work, *modules).run())
        np.testing.assert_allclose(ours[inside][:, channels], theirs[inside][:, channels], atol=4e-3)
        assert np.count_nonzero(ours[..., 0] != theirs[..., 0]) <= 0.005 * inside.size


@pytest.mark.parametrize("reach", ["outside", "behind"])
@pytest.mark.parametrize("seed", range(5))
def test_without_perspective_a_value_is_linear_in_the_target(shaded, reach, seed):
    positions, values = random_triangles(np.random.default_rng(seed), reach)
    values[:, 1] = positions[:, 0] / positions[:, 3]
    ours = image(Program(drawing(positions, values, size=SIZE), *shaded[0]).run())
    rows, columns = np.nonzero(ours[..., 0])
    assert len(rows)
    np.testing.assert_allclose(ours[rows, columns, 2], (columns + 0.5) / SIZE[0] * 2 - 1, atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_mesh_covers_each_pixel_once(count, seed):
    """Vertices on half pixels put many samples on edges and on corners."""
    random = np.random.default_rng(seed)
    grid = np.stack(np.meshgrid(*[np.arange(-4, 21, 4.0)] * 2), axis=-1) + random.integers(-2, 2, (7, 7, 2)) / 2
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]
    positions = at_pixels(np.stack([a, b, c, b, c, d], axis=2), (16, 16))
    assert (count(positions * random.choice([1, 2, 4], (len(positions), 1))) == 1).all()


def test_triangles_far_beyond_the_guard_band_still_meet(count):
    corners = np.array([[-3e6, -2e6, 0, 1], [3e6, -2e6, 0, 1], [-3e6, 2e6, 0, 1], [3e6, 2e6, 0, 1]])
    assert (count(corners[[0, 1, 2, 1, 2, 3]]) == 1).all()


def test_top_and_left_edges_own_their_samples(count):
    corners = np.array([[1.5, 2.5], [4.5, 2.5], [1.5, 6.5], [4.5, 6.5]])
    expected = np.zeros((16, 16))
    expected[2:6, 1:4] = 1
    assert (count(at_pixels(corners[[0, 1, 2, 3, 2, 1]], (16, 16))) == expected).all()


@pytest.mark.parametrize("corner", [[np.nan, 0, 0, 1], [0, 0, np.inf, 1], [0, 0, 0, 0], [-1, -1, 0, 1]])
def test_a_triangle_without_a_place_or_an_area_draws_nothing(count, corner):
    assert not count([[-1, -1, 0, 1], [1, -1, 0, 1], corner]).any()


@pytest.mark.parametrize("seed", range(8))
def test_a_line_draws_the_diamonds_that_it_leaves(count, seed):
    start, end = np.random.default_rng(seed).integers(0, 16 * 256, (2, 2)) / 256
    centres = np.stack(np.meshgrid(*[np.arange(16) + 0.5] * 2), axis=-1)
    path = start + np.linspace(0, 1, 8000)[:, None] * (end - start)
    within = np.abs(centres[:, :, None] - path).sum(axis=-1) < 0.5
    assert (count(at_pixels([start, end], (16, 16)), "LineList") == (within.any(axis=-1) & ~within[..., -1])).all()


def test_a_line_from_behind_the_eye_is_cut_and_interpolated(driver, compile_hlsl):
    modules = compile_stages(compile_hlsl, stages("return v.value;"))
    work = drawing([[-0.8, 0.03, 0.5, 1], [3, -0.03, -0.4, -1]], [[1] * 4, [5] * 4], size=(32, 8), topology="LineList")
    ours, theirs = image(Program(work, *modules).run()), image(driver.run(work, *modules))
    assert np.count_nonzero(theirs[..., 0]) > 20
    np.testing.assert_allclose(ours, theirs, atol=1e-2)


def test_a_point_is_one_pixel(count):
    drawn = count(at_pixels([[3.2, 4.9], [8, 8], [-2, 5]], (16, 16)), "PointList")
    assert np.argwhere(drawn).tolist() == [[4, 3], [7, 7]]


def test_a_point_has_the_size_that_vulkan_is_given(driver, compile_hlsl):
    source = stages("return v.value;", fields='[[vk::builtin("PointSize")]] float size : SIZE;', vertex="v.size = 3;")
    modules = compile_stages(
        compile_hlsl,
        source.replace("pixel(V v", "pixel(P v").replace(
            "V vertex", "struct P { float4 position : SV_Position; float4 value : VALUE; }; V vertex"
        ),
    )
    work = drawing(at_pixels([[3.2, 4.4]], (8, 8)), [1, 2, 3, 4], size=(8, 8), topology="PointList")
    ours = image(Program(work, *modules).run())
    assert np.count_nonzero(ours[..., 0]) == 9
    assert (ours == image(driver.run(work, *modules))).all()


@pytest.mark.parametrize("equal_passes", [False, True])
def test_fragments_meet_the_depth_test_one_after_another(equal_passes):
    random = np.random.default_rng(0)
    depths, nearest = DepthBuffer(7, equal_passes), [1.0] * 7
    for _ in range(3):
        pixels, values, expected = random.integers(7, size=40), random.integers(33, size=40) / 32, []
        for pixel, value in zip(pixels, values, strict=True):
            expected.append(value < nearest[pixel] or (equal_passes and value == nearest[pixel]))
            nearest[pixel] = min(value, nearest[pixel])
        assert depths.test(pixels, values, distinct=False)[0].tolist() == expected
