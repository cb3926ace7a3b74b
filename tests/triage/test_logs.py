"""Verdicts on failures that only a log or a table tells of."""

import struct

import pytest

from shadertrial.api import triage
from shadertrial.records import Element, Kind, Mismatch, Outcome, Result, Run, Status, Step
from shadertrial.results.store import Store
from shadertrial.results.workflows import Workflows
from shadertrial.toolchain.settings import Settings
from tests.triage.workshop import source

WORKFLOWS = Workflows(Settings())


def failure(kind, step=Step.EXECUTE, message="it went wrong", **details):
    return Outcome(kind=kind, step=step, signature=f"{kind}: {message}", message=message, **details)


def wrong(expected, actual):
    elements = tuple(
        Element(n, a % 2**32, b % 2**32) for n, (a, b) in enumerate(zip(expected, actual, strict=True)) if a != b
    )
    buffers = {"expected": struct.pack("<3i", *expected), "actual": struct.pack("<3i", *actual)}
    counts = {"elements": elements, "differing": len(elements), "length": 3}
    mismatch = Mismatch(result="none", buffer="Out", rule="BufferExact", format="Int32", **buffers, **counts)
    return failure(Kind.WRONG_VALUE, mismatches=(mismatch,))


def judge(folder, failing, passing, outcome, text=None, test="a.test"):
    with Store(folder / "results.db") as store:
        for name in (*failing, *passing):
            configuration = WORKFLOWS.named(f"Windows {name}")
            status, log = (Status.FAIL, outcome) if name in failing else (Status.PASS, None)
            result = Result(test=test, configuration=configuration.name, status=status, outcome=log)
            store.record(Run(id="1", configuration=configuration, origin="log"), [result])
    (folder / "suite").mkdir()
    if text:
        (folder / "suite" / test).write_text(text, encoding="utf-8")
    [verdict] = triage(store=folder / "results.db", suite=folder / "suite" if text else None).verdicts
    return verdict


AMD, NV, QC = (f"Vulkan {vendor} Clang" for vendor in ("AMD", "NVIDIA", "QC"))
AMD_DXC, NV_DXC = "Vulkan AMD DXC", "Vulkan NVIDIA DXC"
WRONG = failure(Kind.WRONG_VALUE)


@pytest.mark.parametrize(
    ("failing", "passing", "outcome", "expected"),
    [
        ([AMD], [], failure(Kind.CRASH, Step.COMPILE), "compiler confirmed"),
        ([AMD], [], failure(Kind.CRASH, Step.COMPILE, exit_name="SIGKILL"), "compiler suspected"),
        ([AMD], [], failure(Kind.CRASH, Step.COMPILE, exit_name="SIGXFSZ"), "compiler suspected"),
        ([AMD], [AMD_DXC], failure(Kind.COMPILE_ERROR, Step.COMPILE), "compiler suspected"),
        ([AMD, AMD_DXC], [], failure(Kind.COMPILE_ERROR, Step.COMPILE), "unknown suspected"),
        ([AMD], [], failure(Kind.INVALID_MODULE, Step.COMPILE), "compiler suspected"),
        ([AMD], [], failure(Kind.CRASH, module="amdvlk64.dll"), "driver suspected"),
        ([AMD], [], failure(Kind.CRASH, module="offloader.exe"), "harness suspected"),
        ([AMD], [], failure(Kind.VALIDATION, message="VUID-vkCmdDispatch-None-1"), "harness suspected"),
        ([AMD], [], failure(Kind.VALIDATION, message="VUID-RuntimeSpirv-None-1"), "compiler suspected"),
        ([AMD], [NV], WRONG, "driver suspected"),
        ([AMD, AMD_DXC], [NV], None, "driver suspected"),
        ([AMD, NV, QC], [AMD_DXC], WRONG, "compiler suspected"),
        ([AMD, NV, AMD_DXC, NV_DXC], [], WRONG, "test suspected"),
        ([AMD], [], WRONG, "unknown suspected"),
    ],
)
def test_log_and_matrix_alone(tmp_path, failing, passing, outcome, expected):
    verdict = judge(tmp_path, failing, passing, outcome)
    assert f"{verdict.blame} {verdict.confidence}" == expected
    assert len(verdict.configurations) == len(failing) and verdict.condition and verdict.evidence


@pytest.mark.parametrize(("passing", "only"), [([], False), (["D3D12 AMD DXC"], False), ([AMD], True)])
def test_a_compiler_is_the_only_one_to_fail_once_another_passes(tmp_path, passing, only):
    assert judge(tmp_path, [AMD_DXC, NV_DXC], passing, WRONG).cause.startswith("only DXC") == only


SHIFT = "Out[i] = In[i] >> 1;", [-8, 6, -2], [-4, 3, -1]
UNSIGNED = wrong([-4, 3, -1], [2**31 - 4, 3, 2**31 - 1])


def test_a_logs_values_are_reproduced_and_the_verdict_stays_suspected(tmp_path, dxc, toolchain):
    verdict = judge(tmp_path, [AMD_DXC], [NV_DXC], UNSIGNED, source(*SHIFT))
    assert (verdict.blame, verdict.confidence) == ("driver", "suspected") and "OpShiftRightLogical" in verdict.cause
    assert "the build of DXC that ran there" in verdict.evidence[-1]


def test_a_sound_stand_in_does_not_point_at_the_driver(tmp_path, dxc, toolchain):
    verdict = judge(tmp_path, [AMD_DXC], [], UNSIGNED, source(*SHIFT))
    assert verdict.ruling == "unknown" and "compiler that ran there or the driver" in verdict.cause


@pytest.mark.parametrize(("failing", "is_rival"), [([AMD], True), ([AMD, AMD_DXC], False)])
def test_the_logs_compiler_is_a_rival_until_another_fails_alike(tmp_path, failing, is_rival):
    verdict = judge(tmp_path, failing, [NV, NV_DXC], WRONG)
    assert verdict.blame == "driver" and any("that ran there" in each for each in verdict.evidence) == is_rival


def test_a_finding_of_lint_outweighs_a_table(tmp_path, dxc, toolchain):
    text = source("Out[i] = saturate(In[i]);", ["nan", 2.5], [0, 1], type="float")
    verdict = judge(tmp_path, [AMD, AMD_DXC], [NV], None, text)
    assert verdict.ruling == "test, suspected" and "nan-or-infinity" in verdict.evidence[0]


def test_a_finding_about_other_elements_is_no_evidence(tmp_path, dxc, toolchain):
    text = source("Out[i] = 12 / In[i];", [0, 4, 6], [-1, 3, 2])
    verdict = judge(tmp_path, [AMD_DXC], [NV_DXC], wrong([-1, 3, 2], [-1, 3, 7]), text)
    assert verdict.blame == "driver" and not any("lint finds" in each for each in verdict.evidence)


def test_it_passes_nowhere_only_if_it_ran_elsewhere(tmp_path):
    assert judge(tmp_path, [AMD], [], WRONG).evidence[0] == "no other configuration has run it"


def test_a_second_compiler_is_not_asked_for_where_one_ran(tmp_path):
    assert "compiler" not in judge(tmp_path, [AMD, AMD_DXC], [], WRONG).next_step


def test_a_logged_refusal_is_laid_to_a_capability_that_nothing_uses(tmp_path, dxc, toolchain):
    if dxc.version != "1.8.2405":
        pytest.skip("this is a fault of the default DXC")
    refusal = failure(Kind.DEVICE_ERROR, message="Failed to create compute pipeline.")
    verdict = judge(tmp_path, [AMD_DXC], [NV_DXC], refusal, source("Out[i] = WaveActiveSum(In[i]);", [1], [1]))
    assert (verdict.blame, verdict.confidence) == ("compiler", "suspected") and "may lack" in verdict.cause


def test_sound_dxil_from_a_stand_in_does_not_point_at_the_driver(tmp_path, dxc):
    verdict = judge(tmp_path, ["D3D12 AMD DXC"], [], UNSIGNED, source(*SHIFT))
    assert verdict.blame == "unknown" and "not the test" in verdict.cause


def test_a_stride_explains_a_failure_on_d3d12(tmp_path, dxc):
    verdict = judge(tmp_path, ["D3D12 AMD DXC"], ["D3D12 Warp DXC"], None, source(*SHIFT, stride=12))
    assert (verdict.blame, verdict.confidence, verdict.beside) == ("test", "confirmed", ())


def test_another_version_of_the_test_is_not_used(tmp_path, dxc):
    verdict = judge(tmp_path, ["D3D12 AMD DXC"], [], wrong([1, 2, 3], [1, 2, 4]), source(*SHIFT, stride=12))
    assert verdict.blame == "unknown" and any("other values than the log" in each for each in verdict.evidence)


def test_a_name_from_a_log_does_not_lead_out_of_the_suite(tmp_path, dxc):
    verdict = judge(tmp_path, [AMD_DXC], [], UNSIGNED, source(*SHIFT), test="../outside.test")
    assert verdict.blame == "unknown" and any("no such test" in each for each in verdict.evidence)
    assert "--suite" not in verdict.next_step


def test_a_suite_that_was_given_is_not_asked_for(tmp_path, dxc):
    broken_call = failure(Kind.VALIDATION, message="VUID-vkCmdDispatch-None-1")
    verdict = judge(tmp_path, ["D3D12 AMD DXC"], [], broken_call, source(*SHIFT))
    assert verdict.blame == "harness" and "--suite" not in verdict.next_step


def test_no_other_command_of_a_test_runs(tmp_path, dxc, toolchain):
    marker = tmp_path / "ran"
    judge(tmp_path, [AMD_DXC], [], UNSIGNED, f"# RUN: echo x > {marker}\n" + source(*SHIFT))
    assert not marker.exists()
