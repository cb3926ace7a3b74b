"""Failures that look like a compiler's or a driver's bug, and are not one."""

import re

import pytest

from shadertrial.api import triage
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Route
from tests.triage.workshop import Workshop, ruling, says, source

BARRIER = source("if (i) g = In[i]; GroupMemoryBarrierWithGroupSync(); Out[i] = g;", [1, 2], [2, 9])
BY_COMPILER = "\n#ifdef __hlsl_dx_compiler\nOut[i] = In[i];\n#else\nOut[i] = 2;\n#endif"


@pytest.fixture
def old_dxc(dxc):
    if dxc.version != "1.8.2405":
        pytest.skip("this needs the bugs of DXC 1.8.2405")
    return dxc


def verdict_on(folder, text, compiler):
    workshop = Workshop(folder)
    workshop.write({"only": text})
    workshop.run("--compiler", compiler.path)
    return workshop.triage()["only"]


@pytest.mark.parametrize(
    ("body", "given", "expected"),
    [
        ("Out[i] = (In[i] + 1e8) - 1e8;", [1], [0]),
        ("float a = In[0], b = In[1]; Out[i] = (a * b) / b == a ? 1 : 2;", [1e-30, 1e-30], [2]),
    ],
)
def test_an_optimiser_may_rearrange_arithmetic(body, given, expected, tmp_path, dxc, toolchain):
    verdict = verdict_on(tmp_path, source(body, given, expected, type="float"), dxc)
    assert verdict["confidence"] == "suspected" and says(verdict, "may rearrange"), verdict


@pytest.mark.parametrize(
    ("fault", "body", "given"),
    [("quotient", "Out[i] = tanh(In[i]);", [100]), ("difference", "Out[i] = lerp(In[0], In[1], In[1]);", [1e8, 1])],
)
def test_a_driver_may_use_a_formula_that_overflows_or_cancels(fault, body, given, tmp_path, dxc, toolchain):
    verdict = verdict_on(tmp_path, source(body, given, [1], type="float", fault=fault), dxc)
    assert verdict["blame"] in ("test", "unknown"), verdict


def test_vulkan_states_no_accuracy_for_a_determinant(tmp_path, dxc, toolchain):
    body = "Out[i] = determinant(float2x2(In[0], In[1], In[2], In[3]));"
    verdict = verdict_on(tmp_path, source(body, [4, 1, 2, 3], [10], type="float", fault="eliminating"), dxc)
    assert verdict["blame"] == "test" and says(verdict, "no-stated-accuracy"), verdict


@pytest.mark.parametrize(
    ("family", "text", "phrase"),
    [
        (
            "clang",
            source("float a = In[i]; Out[i] = a - a == 0 ? 1 : 2;", ["inf"], [2], type="float"),
            "nan-or-infinity",
        ),
        ("dxc", source("int a = In[i]; Out[i] = a + 1 > a;", [2**31 - 1], [1]), "overflows"),
        ("clang", source("int a = In[i]; Out[i] = a + 1 > a;", [2**31 - 1], [0]), "overflows"),
        ("dxc", source(BY_COMPILER, [1], [2]), "code for one compiler"),
        ("clang", source("Out[i] = In[i] + (1 << 31 >> 31);", [0], [1]), "version of HLSL"),
        ("dxc", source("Out[i] = In[i] + (1 << 31 >> 31);", [0], [-1]), "version of HLSL"),
    ],
    ids=["infinity", "wrapped", "assumed", "preprocessor", "wide literal", "narrow literal"],
)
def test_two_compilers_may_differ_and_both_be_right(family, text, phrase, tmp_path, dxc, clang, toolchain):
    verdict = verdict_on(tmp_path, text, {"dxc": dxc, "clang": clang}[family])
    assert verdict["confidence"] == "suspected" and says(verdict, phrase), verdict


@pytest.mark.parametrize("family", ["dxc", "clang"])
def test_expected_values_may_be_those_of_a_faulty_route(family, tmp_path, old_dxc, clang, toolchain):
    """The SPIR-V of DXC 1.8.2405 negates an unsigned number in `abs`. Its DXIL and Clang agree that it stays."""
    workshop = Workshop(tmp_path)
    workshop.write({"only": source("Out[i] = abs((uint)In[i]);", [-5], [5])})
    compiler, device = {"dxc": (old_dxc, "reference:api=d3d12"), "clang": (clang, "reference")}[family]
    workshop.run("--compiler", compiler.path, device=device)
    verdict = workshop.triage()["only"]
    assert verdict["confidence"] == "suspected" and says(verdict, "may come from a faulty route"), verdict


@pytest.mark.parametrize(
    ("device", "expected", "confidence"), [("reference:api=d3d12", 3, "suspected"), ("reference", 2, "confirmed")]
)
def test_spirv_is_no_witness_to_the_order_of_a_raw_matrix(device, expected, confidence, tmp_path, old_dxc, toolchain):
    text = source("Out[i] = In.Load<S>(0).m._m01;", [1, 2, 3, 4], [expected], flags="-Zpr")
    text = text.replace("StructuredBuffer<int> In", "struct S { int2x2 m; }; ByteAddressBuffer In")
    workshop = Workshop(tmp_path)
    workshop.write({"only": text.replace("Kind: StructuredBuffer", "Kind: ByteAddressBuffer")})
    workshop.run("--compiler", old_dxc.path, device=device)
    assert workshop.triage()["only"]["confidence"] == confidence


def test_no_repair_is_named_for_merely_hiding_an_excluded_value(tmp_path, old_dxc, toolchain):
    text = re.sub("Results: .*\n", "", source("Out[i] = abs((uint)In[i]);", [1, -987, 2], [0, 0, 0]))
    text = text.replace(
        "pipeline.yaml %t.o", "pipeline.yaml %t.o | FileCheck %s\n# CHECK: Name: Out\n# CHECK-NOT: , 987,"
    )
    workshop = Workshop(tmp_path)
    workshop.write({"only": text})
    workshop.run("--compiler", old_dxc.path, device="reference")
    verdict = workshop.triage()["only"]
    assert ruling(verdict) == "compiler, confirmed" and not says(verdict, "passes with"), verdict


def test_an_invalid_module_does_not_explain_a_wrong_expectation(tmp_path, dxc, clang, toolchain):
    verdict = verdict_on(tmp_path, BARRIER.replace("[numthreads", "groupshared int g; [numthreads"), clang)
    assert ruling(verdict) == "test, confirmed" and says(verdict, "an expected value is wrong"), verdict


def test_a_log_that_names_no_api_is_said_to(tmp_path, dxc, toolchain):
    workshop = Workshop(tmp_path)
    workshop.write({"only": source("Out[i] = In[i] >> 1;", [-8], [-4], fault="unsigned")})
    lines = workshop.run("-v", "--store", "first.db").stdout.splitlines(keepends=True)
    plain = (line for line in lines if "Vulkan" not in line and not line.startswith("-- Digests:"))
    (tmp_path / "log.txt").write_text("".join(plain), encoding="utf-8")
    workshop.command("ingest", "log.txt")
    assert says(workshop.triage("--suite", workshop.suite)["only"], "does not name the API")
    workshop.command("ingest", "log.txt", "--feature", "Vulkan", "--store", "second.db")
    assert says(workshop.triage("--suite", workshop.suite, "--store", "second.db")["only"], "or the driver")


def test_clang_is_not_asked_to_do_without_its_optimiser(tmp_path, dxc, clang, toolchain, monkeypatch):
    """On this shader Clang 22 would take all memory."""
    asked, attempt = [], TestBuilds.attempt

    def noting(self, route, **options):
        asked.append((route.compiler.family, route.arguments))
        safe = route if route.compiler.family == "DXC" else Route(route.compiler, route.format)
        return attempt(self, safe, **options)

    workshop = Workshop(tmp_path)
    workshop.write({"only": source("Out[i] = (float)(uint)In[i];", [-1], [7], type="float")})
    workshop.run("--compiler", dxc.path, "--store", "results.db")
    monkeypatch.setattr(TestBuilds, "attempt", noting)
    triage(store=tmp_path / "results.db")
    assert ("Clang", ()) in asked and ("Clang", ("-Od",)) not in asked
