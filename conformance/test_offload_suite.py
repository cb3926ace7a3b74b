"""The whole offload suite on the CPU drivers: its results beside upstream's, and our Vulkan under validation."""

import csv
import itertools
import re
import shutil

import pytest

from shadertrial.api import run
from shadertrial.records import Kind, Step
from tests.devices.vulkan.pipelines import SYNCHRONIZATION_CHECKS

DRIVERS = ("lavapipe26", "lavapipe22", "swiftshader")

# Two of these ask for validation, and upstream's device creation breaks
# VUID-VkDeviceCreateInfo-robustBufferAccess-10247. Here the four update-after-bind features in conflict stay off.
# In spec_const_32_bits upstream passes a Bool as 1 byte, not 4 (VUID-VkSpecializationMapEntry-constantID-00776).
UPSTREAM_IS_WRONG = {
    "swiftshader": {
        "Bugs/UAV-Sequental-Consistency.yaml",
        "Feature/SpecializationConstant/spec_const_32_bits.test",
        "Tools/Offloader/BufferFormats.test",
    }
}
# On these, Clang 22 crashes, hangs or makes a module at random, so either side may have been unlucky.
RANDOM_WITH_CLANG = {
    "Feature/ByteAddressBuffer/GetDimensions.test",
    "Feature/Semantics/NestedStructSemantics.test",
    "Feature/Semantics/ShadowedSemantics.test",
    "WaveOps/ComponentAccumulationDataRace.test",
    "WaveOps/ComponentDataRace.test",
    *(
        f"WaveOps/WaveActive{operation}.{kind}{bits}.test"
        for operation, kind, bits in itertools.product(("Min", "Max"), ("fp", "int"), (16, 32, 64))
    ),
}
# Their XFAIL stands for a gap in upstream's offloader, which has no descriptor heaps on Vulkan.
PASS_ONLY_HERE = [f"Feature/DynamicResources/dyn-res-{name}.test" for name in ("cvb-srv-uav", "texture-sampler")]
FURTHER_CHANCES = 8
SECONDS = 45  # Clang 22 hangs now and then, or makes a module that hangs the driver.

TESTS_OWN_FAULTS = re.compile(
    r"""VUID-(
        VkShaderModuleCreateInfo-pCode-\d+ | (Runtime|Standalone)Spirv-.*  # The module is invalid on this device.
        | VkPipelineShaderStageCreateInfo-stage-0070[45]  # No REQUIRES for geometry or tessellation shaders.
        | Vk(Compute|Graphics)PipelineCreateInfo-layout-(07988|07991|10069)  # A layout unlike the shader's.
        | vkCmd(Dispatch|Draw)-(format-07753|SampledType-04473|OpImageWrite-04469)  # Formats unlike the shader's.
    )""",
    re.VERBOSE,
)


@pytest.fixture
def run_suite(corpus, request):
    def run_suite(suite, compiler, driver, **options):
        chosen = request.getfixturevalue(compiler)
        device = f"icd:{request.getfixturevalue(driver)}"
        golden = corpus / "golden-images"
        report = run(
            [suite],
            compilers=[str(chosen.path)],
            devices=[device],
            golden_images=golden,
            record=False,
            timeout=SECONDS,
            **options,
        )
        return {result.test: result for result in report.results}

    return run_suite


def status_and_step(result):
    return result.status.value, result.outcome.step.value if result.outcome and result.outcome.step else ""


def crashed_in_compiler(result):
    return result.outcome and (result.outcome.kind, result.outcome.step) == (Kind.CRASH, Step.COMPILE)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("compiler", ["dxc", "clang"])
def test_status_and_failing_step_are_upstreams(corpus, run_suite, compiler, driver):
    with (corpus / "expected" / f"{compiler}-{driver}.tsv").open(encoding="utf-8") as file:
        expected = {row["test"]: (row["status"], row["failing_step"]) for row in csv.DictReader(file, delimiter="\t")}
    results = run_suite(corpus / "offload-suite" / "test", compiler, driver)
    actual = {test: status_and_step(result) for test, result in results.items()}
    assert actual.keys() == expected.keys()

    def excused(test):
        if test in UPSTREAM_IS_WRONG.get(driver, ()):
            return expected[test] == ("FAIL", "offloader") and actual[test] == ("PASS", "")
        if compiler != "clang" or test not in RANDOM_WITH_CLANG:
            return False
        again = (run_suite(results[test].path, compiler, driver, cache=False)[test] for _ in range(FURTHER_CHANCES))
        one_side_compiled = (actual[test][1] == "compiler") != (expected[test][1] == "compiler")
        return any(
            status_and_step(result) == expected[test] or (one_side_compiled and crashed_in_compiler(result))
            for result in itertools.chain([results[test]], again)
        )

    differing = [test for test in expected if actual[test] != expected[test] and not excused(test)]
    assert {test: actual[test] for test in differing} == {test: expected[test] for test in differing}


def test_a_current_dxc_has_upstreams_statuses(corpus, run_suite, dxc2607):
    assert dxc2607.version == "1.9.2607"
    with (corpus / "expected" / "dxc2607-lavapipe26.tsv").open(encoding="utf-8") as file:
        expected = {row["test"]: row["status"] for row in csv.DictReader(file, delimiter="\t")}
    results = run_suite(corpus / "offload-suite" / "test", "dxc2607", "lavapipe26")
    assert results.keys() == expected.keys()
    differing = {
        test: (expected[test], result.status.value)
        for test, result in results.items()
        if result.status.value != expected[test]
    }
    assert differing == dict.fromkeys(PASS_ONLY_HERE, ("XFAIL", "PASS"))


@pytest.mark.parametrize(("compiler", "driver"), [*(("dxc", driver) for driver in DRIVERS), ("clang", "lavapipe26")])
def test_our_own_use_of_vulkan_is_valid(corpus, run_suite, compiler, driver, tmp_path, monkeypatch, toolchain):
    suite = shutil.copytree(corpus / "offload-suite" / "test", tmp_path / "test", copy_function=shutil.copyfile)
    if driver == "lavapipe26":  # Upstream keeps nearly all graphics and ray tracing off it, though it can run them.
        for path in filter(lambda path: path.is_file(), suite.rglob("*")):
            path.write_bytes(path.read_bytes().replace(b"UNSUPPORTED: Lavapipe", b""))
    for name, value in SYNCHRONIZATION_CHECKS.items():
        monkeypatch.setenv(name, value)
    outcomes = {test: result.outcome for test, result in run_suite(suite, compiler, driver, validation=True).items()}
    ran = {test: outcome for test, outcome in outcomes.items() if outcome}
    assert sum(outcome.passed for outcome in ran.values()) > 200
    assert [test for test, outcome in ran.items() if outcome.kind in (Kind.HARNESS, Kind.LIMIT)] == []
    invalid = {test: outcome for test, outcome in ran.items() if outcome.kind is Kind.VALIDATION}
    ours = {
        test: outcome.vuids or outcome.message
        for test, outcome in invalid.items()
        if not outcome.vuids or "SYNC-" in outcome.excerpt or not all(map(TESTS_OWN_FAULTS.fullmatch, outcome.vuids))
    }
    assert ours == {}
