"""Each proof in both formats with DXC as the only compiler, beside the cases in which it must not go through."""

import json

import pytest

from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import Builder
from shadertrial.routes.route import Route
from shadertrial.runner.choices import choose_options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import load_settings
from shadertrial.triage.judge import judge_test
from tests.triage.workshop import Workshop, ruling, says, source
from tests.wrapped import write_build

KHR = "-fspv-extension=KHR"
SLOTS = "int slot; InterlockedAdd(Out[8], 1, slot); Out[slot] = In[i];", [*range(10, 18)], [*range(10, 18), 8]
SQUARE = "min16int v = (min16int)In[i]; Out[i] = v * v;"
SUM = "Out[i] = In[0] + In[1] + In[2];"
SLOPE = "Out[i] = ddx(In[i]);", [0, 1, 0, 5], [1, 1, 1, 1]
WAVE = "Out[i] = WaveActiveSum(In[i]);"

ON_DEVICES = {
    "product": (source("Out[i] = In[i] * In[i];", [2, 3], [4, 9], fault="larger"), "driver, confirmed", "is exact"),
    "sum": (source(SUM, [0.1, 0.2, 0.4], [0.7], type="float", fault="doubled"), "driver, confirmed", "bounded"),
    "count": (source("InterlockedAdd(Out[0], In[i]);", [1, 2], [3, 0], fault="lost"), "driver, confirmed", "is exact"),
    "narrow": (source(SQUARE, [3, 5], [9, 25], fault="larger"), "driver, confirmed", "is exact"),
    "wave": (source(WAVE, [1, 2], [3, 3], fault="overcounted", flags=KHR), "driver, suspected", "share a wave"),
    "slots": (source(*SLOTS, fault="shuffled", threads="8, 1, 1"), "test, confirmed", "atomic-order"),
    "tiles": (
        source(WAVE, range(16), [28] * 8 + [92] * 8, fault="tiles", threads="8, 2, 1", flags=KHR),
        "test, confirmed",
        "tiles of the workgroup",
    ),
    "lanes": (
        source(WAVE, [-1e8, 1e8, 1, 1], [2] * 4, type="float", fault="backwards", flags=KHR),
        "test, confirmed",
        "another order",
    ),
    "typo": (source("Out[i] = In[i] * 3 - i;", [1, 2, 3], [9, 8, 1]), "test, confirmed", ""),
    "unset": (source("int x; if (In[i]) x = 4; Out[i] = x;", [0, 1], [7, 4], fault="junk"), "not compiler", ""),
}
ONLY_VULKAN = {
    "short": (source(SQUARE, [3, 300], [9, 90000], fault="short"), "test, confirmed", "16 bits"),
    "truncate": (
        source("Out[i] = In[0] * In[1];", [0.1, 3], [0.3], type="float", fault="truncate"),
        "test, confirmed",
        "ULPT: 1",
    ),
}


@pytest.fixture(scope="module", params=["faulty:", "faulty:d3d12"])
def verdicts(request, tmp_path_factory, dxc, toolchain):
    cases = ON_DEVICES | (ONLY_VULKAN if request.param == "faulty:" else {})
    workshop = Workshop(tmp_path_factory.mktemp("proofs"))
    workshop.write({name: text for name, (text, *_) in cases.items()})
    workshop.run("--compiler", dxc.path, device=request.param)
    return cases, workshop.triage()


@pytest.mark.parametrize("name", [*ON_DEVICES, *ONLY_VULKAN])
def test_a_device_is_blamed_only_outside_what_it_may_do(verdicts, name):
    cases, found = verdicts
    if name not in cases:
        pytest.skip("DXC's DXIL makes that choice itself")
    (_, expected, phrase), verdict = cases[name], found[name]
    is_as_expected = verdict["blame"] != "compiler" if expected == "not compiler" else ruling(verdict) == expected
    assert is_as_expected and says(verdict, phrase), json.dumps(verdict)


@pytest.fixture(scope="module")
def judge(tmp_path_factory, dxc, toolchain):
    if dxc.version != "1.8.2405":
        pytest.skip("these tests know the default DXC's faults")
    with Session(choose_options(load_settings(), workers=1, timeout=60)) as session:

        def judge(text, format):
            path = tmp_path_factory.mktemp("alone") / "only.test"
            path.write_text(text, encoding="utf-8")
            return judge_test(Builder(session, [dxc]), TestFile.alone(path), Route(dxc, format))

        yield judge


HALVES = "Out[i] = dot2add(half2(In[0], In[1]), half2(1, 1), 0.0f);"
FOLDED = "Out[i] = frac(float2x2(-1.25, 0, 0, 0))[0][0] + In[i];"


@pytest.mark.parametrize(
    ("text", "format", "phrase"),
    [
        (source("Out[i] = abs((uint)In[i]) >> 28;", [-1], [15]), ModuleFormat.SPIRV, "SAbs dropped"),
        (source(HALVES, [2048, 1], [2049], type="float", flags="-enable-16bit-types"), ModuleFormat.SPIRV, "16 bits"),
        (source(FOLDED, [0], [0.75], type="float"), ModuleFormat.DXIL, "miscompiles"),
        (source(*SLOPE, type="float").replace("cs_6_5", "cs_6_6"), ModuleFormat.SPIRV, "miscompiles"),
    ],
    ids=["abs", "dot2add", "frac", "ddx"],
)
def test_one_dxc_is_its_own_witness(judge, text, format, phrase):
    verdict = judge(text, format)
    assert (verdict.blame, verdict.confidence) == ("compiler", "confirmed") and phrase in verdict.cause, verdict
    assert judge(text, next(each for each in ModuleFormat if each is not format)) is None


BY_FORMAT = "\n#ifdef __spirv__\nOut[i] = In[i] * 7 + i;\n#else\nOut[i] = In[i];\n#endif"
PACKED = source("Out[i] = In[i].x * In[i].z;", range(1, 9), [3, 24]).replace("Buffer<int> In", "Buffer<int3> In")


@pytest.mark.parametrize(
    "text",
    [
        source(BY_FORMAT, [1, 2], [1, 2]),
        source("Out[i] = In[i] * N;", [1, 2], [2, 4], flags="%if Vulkan %{ -DN=5 %} %else %{ -DN=2 %}"),
        PACKED.replace("Stride: 4, Data", "Stride: 12, Data"),
        source("Out[i] = In[i + 1] + 1;", [1, 2], [3, 1]).replace("Binding: 0}}", "Binding: 2}}"),
        source("Out[i] = (int)(asfloat(In[i]) * 2);", [0x7F000000, 0], [0, 0]),
    ],
    ids=["macro", "flags", "layout", "binding", "conversion"],
)
def test_formats_may_differ_with_no_compiler_at_fault(judge, text):
    verdict = judge(text, ModuleFormat.SPIRV)
    assert verdict.blame in ("test", "unknown"), verdict


def test_an_order_that_only_a_miscompile_makes_matter_proves_nothing_of_the_test(tmp_path, dxc, toolchain):
    """The test passes in every order. The faulty DXIL fails whenever the first invocation gets the first slot."""
    workshop = Workshop(tmp_path)
    body = "int slot; InterlockedAdd(Out[3], 1, slot); Out[i] = slot < 3;"
    workshop.write({"a": source(body, [0], [1, 1, 1, 3], threads="3, 1, 1")})
    fault = "text = text if '-spirv' in arguments else text.replace('slot < 3', 'slot + i > 0')"
    compiler = write_build(tmp_path / "dxc", dxc, fault)
    workshop.run("--compiler", compiler, device="faulty:d3d12")
    verdict = workshop.triage("--compiler", compiler)["a"]
    assert ruling(verdict) != "test, confirmed", json.dumps(verdict)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (source("const int v = int(1646388100) >> -2; Out[i] = v;", [0], [1]), "a shift of constants"),
        (source("int3 v = In[0]; v.zxy[2]++; Out[i] = v.y;", [4], [5]), "a part of a swizzle"),
        (
            source("Out[i] = In[0]._m01;", range(4), [1])
            .replace("<int> In", "<row_major int2x2> In")
            .replace("4, Data", "16, Data"),
            "a matrix's order",
        ),
    ],
    ids=["shift", "swizzle", "row_major"],
)
def test_a_sound_test_is_not_proved_wrong_by_a_mistake_that_compilers_share(judge, text, phrase):
    verdict = judge(text, ModuleFormat.DXIL)
    assert verdict.confidence == "suspected" and phrase in " ".join(verdict.evidence), verdict
