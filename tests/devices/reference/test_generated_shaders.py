"""Whole random kernels, against lavapipe. SHADERTRIAL_SEEDS=N runs more of them."""

import os

import numpy as np
import pytest

from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.shaders.capabilities import without
from shadertrial.shaders.spirv import read_module
from tests.devices.reference.kernels import buffer, contents, pipeline
from tests.devices.reference.shader_generator import OUTPUTS, THREADS, Generator

# The default DXC declares these for any wave arithmetic, and lavapipe lacks them.
NOT_NEEDED = {"GroupNonUniformPartitionedEXT", "SPV_NV_shader_subgroup_partitioned"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHADERTRIAL_SEEDS", "8"))))
def test_the_buffers_are_lavapipes(compile_hlsl, driver, seed):
    source = Generator(seed, waves=seed % 2).source()
    module = compile_hlsl(source, "-enable-16bit-types", "-HV", "2021", "-Od" if seed % 3 == 0 else "-O3")
    inputs = np.random.default_rng(seed).integers(0, 1 << 64, 48, np.uint64)
    work = pipeline(buffer("In", inputs), buffer("Out", np.zeros(4 * THREADS * OUTPUTS, np.uint64)), groups=(2, 1, 1))
    ours = examine(Program(work, module), Choices(wave_size=driver.wave_size))
    assert [finding for finding in ours.findings if finding.undefined] == []
    assert contents(ours).any()
    theirs = driver.run(work, without(module, read_module(module), NOT_NEEDED))
    np.testing.assert_array_equal(contents(ours), contents(theirs), source)
