"""The corpus through Direct3D 12 on vkd3d, and on the vkd3d-proton that $VKD3D_PROTON names.

The evidence for each cause of failure is vkd3d's message, the DXIL, or the SPIR-V in $VKD3D_SHADER_DUMP_PATH. It was
taken with DXC 1.8.2405, vkd3d 2.1 and vkd3d-proton 3.0.1. Besides the tests that are named below, vkd3d 2.1 fails:

- 50 with 64-bit values, where spirv-val rejects its `OpBitcast` between different widths;
- 8 where it refuses a 64-bit constant, bit count or bit search;
- 6 where it refuses 2-byte strides or the native 16-bit flag, and which do not require Half or Int16;
- 7 with an intrinsic that it calls unhandled: `createHandleFromBinding`, `adduint64` and `dot4add`;
- SampleBias, where it refuses the flag for tiled resources, which a clamped level of detail sets;
- ManualDescriptors, where it refuses an appended range anywhere after an unbounded one, although DXC accepts it.

On both, DXC's own validator rejects its output for mat_cbuffer_threadgroup.f4x2, which passes with DXC 1.9.2607.
"""

import os
import re

import pytest

from shadertrial.api import run
from shadertrial.devices.d3d12 import vkd3d
from shadertrial.records import Kind, Status

# vkd3d's own words, when it refuses what Direct3D 12 allows.
REFUSED = re.compile(r"Failed to create (graphics PSO|PSO|root signature)\. \(HRESULT = [^)]*\) vkd3d: ")
MISTRANSLATED_BY_VKD3D = {
    "InterlockedCompareExchange.32",  # Its OpAtomicCompareExchange on a groupshared array drops the index.
    "InterlockedCompareStore.32",  # The same.
    "WaveActiveBitXor.int",  # It merges equal wave operations across divergent branches: 27 become 8.
    "inc_counter_array",  # It marks the buffer's access NonUniform, and not its counter's.
    "scalars-64bit",  # It stores one 32-bit word for each 64-bit value.
}
# DXC's fault: createHandle has an index that differs between lanes, and nonUniformIndex is false.
DIVERGENT_INDEX_LEFT_UNMARKED = {
    "divergent-dynamic",
    "local_resource_array_dynamic_index",
    "local_resource_if_else_array_elements",
    "multi-dim-array-subset-nuri",
}
# It checks the text of a failed result, and gets vkd3d's refusal of 64-bit buffers instead.
CHECKS_THE_OFFLOADERS_ERRORS = {"BufferFloat-error-64bit"}
# The DXIL of the first three kinds passes on the reference device.
# - Interlocked: its shader declares an R64ui image, and its view has two 32-bit channels. They pass with R64_UINT.
# - subscript: the DXIL copies a float3x2 to a local array, and the SPIR-V reads the constant buffer's padding instead.
# - adduint64: spirv-val rejects its OpIAddCarry.
# - SimpleLines has no golden image.
# PartiallyMappedResources is UNSUPPORTED, since it needs tier 2 and residency cannot be asked of a storage buffer. It
# passes with VKD3D_FEATURE_LEVEL=12_0 on a build that uses texel buffers.
FAILING_ON_PROTON = re.compile(
    r".*/(Interlocked\w+\.resources\.typed\.int64|LayoutKeyword/(single_)?subscript|adduint64"
    r"|mat_cbuffer_threadgroup\.f4x2|SimpleLines)\.test"
)


@pytest.fixture(scope="module")
def suite(corpus):
    if not vkd3d.launcher():
        pytest.skip("vkd3d is not set up: see scripts/setup-vkd3d")
    return corpus / "offload-suite" / "test"


@pytest.fixture(scope="module")
def results(suite, corpus, dxc):
    images = corpus / "golden-images"
    report = run([suite], compilers=[str(dxc.path)], devices=["d3d12:"], golden_images=images, record=False)
    return {result.test: result for result in report.results}


def passes(results, *folders):
    return sum(result.status is Status.PASS for name, result in results.items() if name.startswith(folders))


def test_most_32_bit_intrinsics_pass(results, suite):
    chosen = {
        name: result
        for name, result in results.items()
        if re.fullmatch(r"(Feature/HLSLLib|WaveOps)/((?!16|64).)*", name)
        and not re.search(r"\[WaveSize|_6_[6-9]", (suite / name).read_text("utf-8"))
    }
    assert len(chosen) == 134
    assert passes(chosen, "") >= 117


@pytest.mark.parametrize(
    ("folder", "least"),
    [
        ("Feature/CBuffer/", 22),
        ("Feature/StructuredBuffer/", 11),
        ("Feature/RootSignatures/", 9),
        ("Feature/Textures/", 14),
        ("Graphics/", 18),
    ],
)
def test_resources_and_drawing_pass(results, folder, least):
    assert passes(results, folder) >= least


def test_every_other_failure_is_vkd3ds_or_the_compilers(results):
    explained = MISTRANSLATED_BY_VKD3D | DIVERGENT_INDEX_LEFT_UNMARKED | CHECKS_THE_OFFLOADERS_ERRORS
    unexplained = {
        name: result.outcome and result.outcome.message
        for name, result in results.items()
        if result.status.unexpected
        and name.rpartition("/")[2].removesuffix(".test") not in explained
        and not (
            result.outcome and (result.outcome.kind is Kind.INVALID_MODULE or REFUSED.match(result.outcome.message))
        )
    }
    assert unexplained == {}


def test_one_run_has_vulkan_d3d12_and_reference_columns(suite, dxc, lavapipe):
    tests = [suite / "Feature" / "HLSLLib" / name for name in ("dot.32.test", "clamp.32.test")]
    report = run(tests, compilers=[str(dxc.path)], devices=[f"icd:{lavapipe}", "d3d12:", "reference"], record=False)
    assert [column.run.configuration.api for column in report.columns] == ["Vulkan", "DirectX", "Vulkan"]
    assert [result.status for result in report.results] == [Status.PASS] * 6


@pytest.fixture(scope="module")
def on_proton(corpus, dxc):
    if not (library := os.environ.get("VKD3D_PROTON")):
        pytest.skip("VKD3D_PROTON does not name a libvkd3d-proton-d3d12.so")
    suite, images = corpus / "offload-suite" / "test", corpus / "golden-images"
    report = run([suite], compilers=[str(dxc.path)], devices=[f"d3d12:{library}"], golden_images=images, record=False)
    return {result.test: result for result in report.results}


def test_rays_pass_on_vkd3d_proton(on_proton):
    assert (passes(on_proton, "Feature/InlineRT/"), passes(on_proton, "Feature/RT/")) == (16, 8)


def test_every_failure_on_vkd3d_proton_has_a_known_cause(on_proton):
    failing = [name for name, result in on_proton.items() if result.status.unexpected]
    assert [name for name in failing if not FAILING_ON_PROTON.fullmatch(name)] == []
