"""Routes that differ, or a device that errs, where HLSL or the API lets them: nobody else is confirmed for it."""

import json
import re

import pytest

from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import Builder
from shadertrial.routes.route import Route
from shadertrial.runner.choices import choose_options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import load_settings
from shadertrial.triage.judge import judge_test
from tests.drawing_tests import write_drawing
from tests.triage.workshop import Workshop, ruling, says, source
from tests.wrapped import write_build


def single(body, given, expected, before="", **options):
    text = source(body, given, expected, threads="1, 1, 1", **options)
    return text.replace("[numthreads", f"{before}\n[numthreads")


def assert_unproved(verdict, phrase=""):
    assert verdict["blame"] == "test" or verdict["confidence"] == "suspected", json.dumps(verdict)
    assert says(verdict, phrase), json.dumps(verdict)


DIGITS = "int digits(int a, int b) { return a * 10 + b; }"
TWICE = "void twice(inout int a, inout int b) { a += 1; b += 10; }"
CHOSEN = "Out[0] = asint(select(In[1] > 0, asfloat(In[0]), 1.0f));"
ROWS = "int rows[2][2] = {In[0], In[1], In[2], In[3]}; Out[0] = rows[In[0]][In[1]];"
ON_VULKAN = {
    "flattened": (single(ROWS, [0, 2, 7, 8], [7]), ""),
    "shift": (single("Out[0] = (min16uint)In[0] << (min16uint)In[1];", [1, 17], [2]), ""),
    "denormal": (single(CHOSEN, [16, 1], [16], fault="flushing"), "OpBitcast"),
    "payload": (single(CHOSEN, [0x7F800010, 1], [0x7F800010], fault="flushing"), "OpBitcast"),
    "aliased": (single("int j = In[0]; twice(j, j); Out[0] = j;", [1], [11], TWICE), "order of evaluation"),
    "double": (single("Out[0] = In[0] + In[1];", [1, 1e-10], [1.0000000001], type="double", fault="single"), "single"),
}
ADDRESSED = single("Out[0] = In.Load(In.Load(0));", [5, 0x07000000, 0], [0x07000000], fault="junk")
ON_DIRECT3D = {
    "misaligned": (re.sub(r"\bStructuredBuffer(<int>)?", "ByteAddressBuffer", ADDRESSED), "misaligned"),
    "macro": (
        single("int j = In[0]; Out[0] = digits(NEXT, NEXT);", [1], [12], f"#define NEXT j++\n{DIGITS}"),
        "order of evaluation",
    ),
    "arguments": (single("int j = In[0]; Out[0] = digits(j++, j++);", [1], [12], DIGITS), "order of evaluation"),
    "overflow": (
        single("int a = In[0] + 1, b = In[1] > 0 ? a : In[0] + 2; Out[0] = b > In[0];", [2**31 - 1, 1], [0]),
        "a signed integer overflows",
    ),
    "folded": (single("min16float x = 300; Out[0] = x * x * In[0];", [1], [90000], type="float"), ""),
}


@pytest.mark.parametrize(("device", "cases"), [("faulty:", ON_VULKAN), ("faulty:d3d12", ON_DIRECT3D)])
def test_what_is_left_open_confirms_no_compiler_or_driver(tmp_path, dxc, toolchain, device, cases):
    if dxc.version != "1.8.2405":
        pytest.skip("these tests know the default DXC's choices")
    workshop = Workshop(tmp_path)
    workshop.write({name: text for name, (text, _) in cases.items()})
    workshop.run("--compiler", dxc.path, device=device)
    verdicts = workshop.triage()
    for name, (_, phrase) in cases.items():
        assert_unproved(verdicts[name], phrase)


def test_a_double_beyond_single_precision_is_still_the_drivers(tmp_path, dxc, toolchain):
    workshop = Workshop(tmp_path)
    workshop.write({"sum": single("Out[0] = In[0] + In[1];", [1, 2], [3], type="double", fault="doubled")})
    workshop.run("--compiler", dxc.path)
    assert ruling(workshop.triage()["sum"]) == "driver, confirmed"


def test_a_header_that_was_mended_after_the_run(tmp_path, dxc, toolchain):
    workshop = Workshop(tmp_path)
    header = workshop.suite / "factor.h"
    header.write_text("#define FACTOR 3\n", encoding="utf-8")
    workshop.write({"scaled": single("Out[0] = In[0] * FACTOR;", [2], [10], '#include "factor.h"', flags="-I %S")})
    workshop.run("--compiler", dxc.path)
    header.write_text("#define FACTOR 5\n", encoding="utf-8")
    assert_unproved(workshop.triage()["scaled"], "may have changed since the run")


def test_an_older_dxc_with_another_default_version_of_hlsl(tmp_path, dxc, toolchain):
    workshop = Workshop(tmp_path)
    count = "static int calls; bool counted() { calls = 5; return true; }"
    workshop.write({"either": single("bool b = In[0] > 0 || counted(); Out[0] = b + calls;", [1], [1], count)})
    old = write_build(tmp_path / "dxc", dxc, 'if "-HV" not in arguments: arguments += ["-HV", "2018"]')
    workshop.run("--compiler", old)
    assert_unproved(workshop.triage("--compiler", old)["either"], "the version of HLSL")


def test_the_w_of_a_pixels_position(tmp_path, dxc, compile_hlsl, toolchain):
    workshop, far = Workshop(tmp_path), "-1.75, -1.5, 0, 2, 1.75, -1.75, 0, 2, 0, 1.75, 0, 2"
    colours = {"colour": "float4(v.position.w / 2, 0, 0, 1)", "golden": "float4(1, 0, 0, 1)"}
    write_drawing(workshop.suite / "depth.test", compile_hlsl, positions=far, **colours)
    workshop.run("--compiler", dxc.path)
    assert_unproved(workshop.triage()["depth"], "-fvk-use-dx-position-w")


def test_clang_is_documented_to_find_more_calls_ambiguous(tmp_path, dxc, clang, toolchain):
    workshop = Workshop(tmp_path)
    overloads = "int pick(int a) { return 1; } int pick(float a) { return 2; }"
    workshop.write({"pick": single("Out[0] = pick((uint)In[0]);", [1], [1], overloads)})
    workshop.run("--compiler", clang.path)
    assert_unproved(workshop.triage()["pick"], "resolve overloads")


def test_clang_may_rule_out_what_dxc_folds_quietly(tmp_path, dxc, clang, toolchain):
    workshop = Workshop(tmp_path)
    unused = single("int zero = 0; Out[0] = In[0] > 0 ? (5 / zero) * 0 + 1 : 2;", [1], [1])
    workshop.write({"unused": unused, "constant": single("Out[0] = (uint)-1.5f + In[0];", [1], [1])})
    workshop.run("--compiler", clang.path)
    for verdict in workshop.triage().values():
        assert_unproved(verdict, "undefined behaviour")


def test_a_flag_that_the_author_wrote_is_not_called_wrong(tmp_path, dxc, toolchain):
    workshop, flags = Workshop(tmp_path), "-enable-16bit-types"
    third = single("Out[0] = (half)In[0] / (half)In[1];", [1, 3], [0.33333334], type="float", flags=flags)
    workshop.write({"third": third})
    workshop.run("--compiler", dxc.path)
    verdict = workshop.triage()["third"]
    assert verdict["blame"] == "test" and says(verdict, "expect what 16 bits give"), verdict
    assert not says(verdict, "--fix")


SHARED = "share the front end that decides the meaning of"
SWIZZLE_STORE = "may be wrong alike about a store to a part of a swizzle"


@pytest.mark.parametrize(
    ("body", "fields", "doubt"),
    [
        ("Fields f; f.low = In[0]; Out[0] = f.low - 2 < 0;", "struct Fields { uint low : 3; };", SHARED),
        ("int3 v = -8; v.yz[0] = In[0]; Out[0] = v.y;", "", SWIZZLE_STORE),
        ("int3 v = -8; PART[0] = In[0]; Out[0] = v.y;", "#define PART (v.yz)", SWIZZLE_STORE),
        ("int3 v = 99; v.yz[0] = 0; Out[v.y] = In[0];", "", SWIZZLE_STORE),
        ("Pair p = (Pair)In[0]; Out[0] = p.b + 1;", "struct Pair { int a, b; };", SHARED),
    ],
)
def test_two_formats_do_not_vouch_for_the_front_end_that_they_share(tmp_path, dxc, toolchain, body, fields, doubt):
    path = tmp_path / "promoted.test"
    path.write_text(single(body, [1], [1], fields), encoding="utf-8")
    with Session(choose_options(load_settings(), workers=1, timeout=60)) as session:
        verdict = judge_test(Builder(session, [dxc]), TestFile.alone(path), Route(dxc, ModuleFormat.SPIRV))
    assert verdict.confidence == "suspected" and any(doubt in each for each in verdict.evidence), verdict


@pytest.mark.parametrize(
    ("fault", "device"),
    [
        ('if "-Od" not in arguments: text = text.replace("In[1] * In[1]", "exp2(2 * log2(In[1]))")', "faulty:"),
        ('if "-spirv" not in arguments: text = text.replace("(t0)", "(t3)")', "faulty:d3d12"),
        ('if "-spirv" not in arguments: text = text.replace("<float> In", "<float2> In")', "faulty:d3d12"),
    ],
    ids=["optimiser of both formats", "register", "stride"],
)
def test_the_only_dxc_does_not_define_what_the_source_says(tmp_path, dxc, toolchain, fault, device):
    workshop = Workshop(tmp_path)
    workshop.write({"square": single("Out[0] = In[1] * In[1];", [3, 3], [9], type="float", fault="rough")})
    (tmp_path / "bin").mkdir()
    write_build(tmp_path / "bin" / "dxc", dxc, fault)
    workshop.environment["PATH"] = str(tmp_path / "bin")
    workshop.run("--compiler", "dxc", device=device)
    assert ruling(workshop.triage()["square"]) != "test, confirmed"
