"""Whole random kernels, against lavapipe. SHADERTRIAL_SEEDS=N runs more of them."""

import os

import pytest
from msgspec.structs import replace

from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.generator import make_kernel, random_program
from shadertrial.pipeline.rules import check_results
from shadertrial.shaders.capabilities import without
from shadertrial.shaders.spirv import read_module

# The default DXC declares these for any wave arithmetic, and lavapipe lacks them.
NOT_NEEDED = {"GroupNonUniformPartitionedEXT", "SPV_NV_shader_subgroup_partitioned"}
# It has bugs in all of these.
BANNED = {"swizzled store", "matrix", "struct", "array", "static", "cbuffer", "type:vector1", "abs", "sign", "<<", ">>"}
BANNED |= {f"{comparison}:bool" for comparison in ("<", "<=", ">", ">=")}
BANNED |= {"enum", "asuint", "atomic:64-bit", "template"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHADERTRIAL_SEEDS", "8"))))
def test_the_reference_device_and_lavapipe_compute_what_the_generator_does(compile_hlsl, driver, seed):
    kernel = make_kernel(random_program(seed, BANNED, waves=bool(seed % 2)))
    module = compile_hlsl(kernel.source, *kernel.flags, *kernel.spirv_flags, "-Od" if seed % 3 == 0 else "-O3")
    ours = examine(Program(kernel.pipeline, module), Choices(wave_size=driver.wave_size))
    theirs = driver.run(kernel.pipeline, without(module, read_module(module), NOT_NEEDED))
    assert [finding for finding in ours.findings if finding.undefined] == []
    # Vulkan does not promise that lanes meet again as HLSL has them do, and lavapipe's do not always.
    for run in (ours,) if seed % 2 else (ours, theirs):
        assert check_results(replace(kernel.pipeline, buffers=run.buffers)) == (), kernel.source
