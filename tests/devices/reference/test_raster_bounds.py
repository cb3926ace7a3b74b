"""Whatever a conforming rasteriser draws lies within the bounds that triage holds a driver to."""

import numpy as np
import pytest

from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.interpreter import STEP_LIMIT
from shadertrial.devices.reference.program import Program
from shadertrial.devices.reference.values import Lanes
from shadertrial.routes.replay.bounds.monitor import Monitor
from tests.devices.reference.drawings import compile_stages, drawing, image, stages

SOURCE = stages(
    "return float4(v.value.xy * v.value.zw, v.position.z, v.position.w);",
    vertex="v.position.xy = position.xy * 0.9 + position.yx * 0.1;",
)


@pytest.fixture(scope="module")
def modules(compile_hlsl):
    return compile_stages(compile_hlsl, SOURCE)


@pytest.mark.parametrize("seed", range(12))
def test_other_rasterisers_stay_within_the_bounds(driver, modules, seed):
    random = np.random.default_rng(seed)
    w = random.uniform(-0.5 if seed % 3 == 2 else 0.3, 3, (9, 1))
    positions = np.hstack([random.uniform(-1.5, 1.5, (9, 2)) * abs(w), random.uniform(-0.1, 1.1, (9, 1)) * w, w])
    work = drawing(positions, random.uniform(-1, 1, (9, 4)), size=(37, 29))
    program = Program(work, *modules)
    replay = (monitor := Monitor(program)).run(Choices(), STEP_LIMIT)
    ours, labels = image(replay), replay.taints["Target"].reshape(29, 37, 4)
    with np.errstate(all="ignore"):
        error, _ = monitor.observer.error_of(Lanes(ours, labels))
    sure = ~monitor.observer.unsure_pixels.reshape(29, 37)
    assert not any(monitor.observer.steering)
    assert sure.mean() > 0.5
    assert np.median(error[sure & ours.any(axis=-1)]) < 0.1
    others = program.run(Choices(coarse_grid=True, other_fill_rule=True)), driver.run(work, *modules)
    for other in map(image, others):
        assert (np.abs(other - ours) <= error)[sure].all()
