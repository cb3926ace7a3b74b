"""`new`, with the real DXC and the reference device."""

import json
import math
from pathlib import Path

import pytest

from shadertrial import api
from shadertrial.cli import main
from shadertrial.errors import Error
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Rule
from shadertrial.pipeline.values import numbers
from shadertrial.records import Blame, Confidence, ModuleFormat, Status
from shadertrial.suite.split_file import split

pytestmark = pytest.mark.usefixtures("dxc")

EXAMPLE = Path(__file__).parents[2] / "examples" / "divide.hlsl"
BOTH_APIS = ["reference", "reference:api=d3d12"]


def compute(body, type="int", threads=1, more=""):
    return f"""\
StructuredBuffer<{type}> In;
RWStructuredBuffer<{type}> Out;
{more}
[numthreads({threads}, 1, 1)]
void main(uint id : SV_GroupIndex) {{ {body} }}
"""


def write(text, name="shader.hlsl", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    [made] = api.new(name, "made.test", compilers=["dxc"], workers=1, **options)
    return made


def pipeline(path="made.test"):
    [part] = (each for each in split(Path(path).read_text("utf-8")) if each.name == "pipeline.yaml")
    return load_pipeline(part.text.encode(), path)


def contents(name):
    buffer = pipeline().buffer(name)
    return list(numbers(buffer.format, b"".join(buffer.data)))


def statuses(*devices, path="made.test"):
    return [each.status for each in api.run([path], compilers=["dxc"], devices=devices, record=False).results]


def assert_sound(made, lavapipe):
    assert not made.is_finding
    assert statuses(*BOTH_APIS, f"icd:{lavapipe}") == [Status.PASS] * 3
    assert api.lint(["made.test"], compilers=["dxc"])[0].defects == ()


def test_the_inputs_have_both_signs_and_edges_and_the_values_are_right(lavapipe):
    made = write(compute("Out[id] = max(In[id], In[id + 1]);", threads=24))
    inputs = contents("In")
    assert len(made.routes) == 4
    assert len(inputs) == 25
    assert {-(2**31), 2**31 - 1, 0, -1} <= set(inputs)
    assert contents("ExpectedOut") == list(map(max, inputs, inputs[1:]))
    assert_sound(made, lavapipe)


@pytest.mark.parametrize("seed", range(3))
def test_no_input_makes_the_shader_undefined(seed, lavapipe):
    made = write(compute("Out[id] = 1000 / In[id] + In[In[id + 8]];", threads=8), seed=seed)
    inputs = contents("In")
    assert contents("ExpectedOut") == [math.trunc(1000 / inputs[n]) + inputs[inputs[n + 8]] for n in range(8)]
    assert_sound(made, lavapipe)


def test_a_seed_gives_the_same_test_again():
    texts = []
    for seed in (1, 1, 2):
        write(compute("Out[id] = In[id] * 3;", threads=4), seed=seed)
        texts.append(Path("made.test").read_text("utf-8"))
    assert texts[0] == texts[1] != texts[2]


def test_an_inexact_result_gets_a_tolerance_that_a_real_driver_meets(lavapipe):
    made = write(compute("Out[id] = log2(In[id]);", "float4", 4))
    [result] = pipeline().results
    assert result.rule is not Rule.EXACT
    assert result.ulps < 100
    assert result.epsilon < 1e-3
    assert contents("ExpectedOut") == pytest.approx([math.log2(each) for each in contents("In")], abs=1e-5)
    assert_sound(made, lavapipe)


def test_inputs_that_one_api_leaves_open_are_no_disagreement():
    made = write(compute("Out[id] = atan2(In[id], In[id + 4]);", "float", 4))
    inputs = contents("In")
    assert not made.is_finding
    assert len(set(inputs)) > 4
    assert contents("ExpectedOut") == pytest.approx(list(map(math.atan2, inputs, inputs[4:])), abs=1e-3)


def test_every_kind_of_resource_is_supplied_for_both_apis(lavapipe):
    made = write("""
        struct Item { float3 position; uint id; bool shown; };
        cbuffer Settings : register(b0) { float scale; row_major float2x3 turn; int steps[2]; };
        float loose;
        StructuredBuffer<Item> Items : register(t0);
        ByteAddressBuffer Raw : register(t0, space2);
        Buffer<float4> Typed;
        Texture2D<float4> Picture;
        RWBuffer<float> Out[2] : register(u0);
        RWTexture2D<uint> Marks;
        AppendStructuredBuffer<uint> Log;
        [numthreads(1, 1, 1)]
        void go() {
          Out[0][0] = Items[1].shown ? Items[1].position.z * scale : turn[1][2] + loose;
          Out[1][0] = Typed[2].w + Picture[uint2(1, 3)].y + steps[1];
          Marks[uint2(2, 1)] = Raw.Load(8) ^ Items[0].id;
          Log.Append(7);
        }""")
    assert {each.actual for each in pipeline().results} == {"Out", "Marks", "Log"}
    assert pipeline().buffer("Items").stride == 20
    assert_sound(made, lavapipe)


def test_a_pixel_shader_is_drawn(lavapipe):
    made = write(
        """float4 shade(float2 uv : TEXCOORD, float4 at : SV_Position, nointerpolation int n : COUNT) : SV_Target {
             return float4(uv.y, at.xy, n);
           }""",
        data={"Varyings": [0.25, 0.75, -3]},
    )
    expected = [number for y in (0.5, 1.5) for x in (0.5, 1.5) for number in (0.75, x, y, -3)]
    assert contents("ExpectedTarget") == pytest.approx(expected)
    assert_sound(made, lavapipe)


def test_the_user_gives_data_in_the_order_of_the_declaration_and_the_dispatch():
    text = """cbuffer Numbers { float a; float4 b; };
        RWStructuredBuffer<float> Out;
        [numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) { Out[id] = a + b[id]; }"""
    write(text, data={"Numbers": [10, 1, 2, 3, 4]}, groups=(3, 1, 1))
    assert contents("ExpectedOut") == [11, 12, 13]


def test_a_type_macro_gives_each_width_with_its_requirements():
    Path("twice.hlsl").write_text(compute("Out[0] = In[0] + In[1];", "T"), "utf-8")
    assert main(["new", "twice.hlsl", "-o", "twice.test", "--types", "T=float", "--compiler", "dxc"]) == 0
    texts = {each.name: each.read_text("utf-8") for each in Path().glob("*.test")}
    assert sorted(texts) == ["twice.fp16.test", "twice.fp32.test", "twice.fp64.test"]
    assert "REQUIRES: Half" in texts["twice.fp16.test"]
    assert "REQUIRES" not in texts["twice.fp32.test"]
    assert "REQUIRES: Double" in texts["twice.fp64.test"]
    assert statuses(*BOTH_APIS, path=".") == [Status.PASS] * 6


def test_values_that_depend_on_the_wave_size_require_it():
    write(compute("Out[id] = WaveActiveSum(In[id]);", threads=16))
    assert "REQUIRES: WaveSize_32" in Path("made.test").read_text("utf-8")


def test_the_example_shows_a_real_bug(dxc, capsys):
    if dxc.version != "1.8.2405":
        pytest.skip("the bug is known to be in DXC 1.8.2405")
    assert main(["new", str(EXAMPLE), "-o", "made.test", "--compiler", "dxc", "--json", "found.json"]) == 1
    found = json.loads(Path("found.json").read_bytes())
    assert found["dissenters"] == ["DXC 1.8.2405 DXIL"]
    assert [(each["blame"], each["confidence"], each["condition"]) for each in found["verdicts"]] == [
        (Blame.COMPILER, Confidence.CONFIRMED, "DXC && DirectX")
    ]
    assert contents("ExpectedOut") == [math.trunc(1000 / (-(2**31) >> contents("Shift")[0] % 32))]
    assert statuses(*BOTH_APIS) == [Status.PASS, Status.FAIL]
    readme = (EXAMPLE.parents[1] / "README.md").read_text("utf-8")
    assert all(line in readme for line in capsys.readouterr().out.split("\n") if line.startswith(("  DXC", "compiler")))


def test_two_level_sides_get_no_verdict(dxc):
    if dxc.version != "1.8.2405":
        pytest.skip("the bug is known to be in DXC 1.8.2405")
    made = write(compute("Out[0] = frac(float2x2(-0.125, 0, 0, 0))[0][0];", "float"))
    assert made.undecided
    assert made.verdicts == ()
    assert {each.format for each in made.dissenters} == {ModuleFormat.DXIL}
    assert contents("ExpectedOut") == [0.875]
    assert "does not show which are right" in Path("made.test").read_text("utf-8")
    api.run(["made.test"], devices=["reference:api=d3d12"])
    (verdict,) = api.triage(compilers=["dxc"]).verdicts
    assert (verdict.blame, verdict.confidence) == (Blame.COMPILER, Confidence.SUSPECTED)
    assert "a guess" in " ".join(verdict.evidence)
    assert "--device reference:api=d3d12" in api.report("made.test").markdown


def test_a_value_that_undefined_behaviour_was_folded_to_blames_nobody():
    try:
        assert write(compute("Out[0] = fmod(5.5f, 0.0f);", "float")).verdicts == ()
    except Error as error:
        assert "undefined or left open" in str(error)


def test_a_format_that_does_not_compile_it_still_gets_the_declared_bindings():
    write(compute("\n#ifdef __spirv__\n#error no\n#endif\nOut[0] = In[0];"))
    places = [(each.directx_binding.register, each.vulkan_binding.binding) for each in pipeline().resources]
    assert places == [(0, 0), (1, 1)]


def test_a_texture_has_the_mips_that_its_shader_asks_for(lavapipe):
    body = "uint width, height, levels; Picture.GetDimensions(2, width, height, levels); Out[0] = width; "
    made = write(compute(f"{body}Out[1] = Picture.Load(int3(1, 1, 1));", more="Texture2D<int> Picture;"))
    assert contents("ExpectedOut") == [1, contents("Picture")[16 + 3]]
    assert not any(each.reason for each in made.notes)
    assert set(statuses(*BOTH_APIS, f"icd:{lavapipe}")) == {Status.PASS}


def test_an_optional_capability_of_vulkan_is_required():
    write(compute("Out[id] = Many[NonUniformResourceIndex(id)][0];", threads=2, more="Buffer<int> Many[2];"))
    assert "# REQUIRES: !Vulkan || VK_EXT_descriptor_indexing" in Path("made.test").read_text("utf-8")
    assert statuses(*BOTH_APIS) == [Status.PASS] * 2


def test_code_for_one_format_is_no_disagreement():
    made = write(compute("\n#ifdef __spirv__\nOut[0] = 1;\n#else\nOut[0] = 2;\n#endif\n"))
    assert not made.is_finding
    assert sorted(statuses(*BOTH_APIS)) == [Status.PASS, Status.UNSUPPORTED]


ISSUE = """\
It goes wrong with `dxc.exe /T cs_6_2 -E first -DSTEP=5 -spirv -Fo out.spv a.hlsl && touch executed`.

```
error: something else
```

```hlsl
RWBuffer<int> Out;
// RUN: touch executed
/* RUN: touch executed
#--- other.hlsl
   XFAIL: * END. */
[numthreads(1, 1, 1)] void main() { Out[0] = 1; }
[numthreads(1, 1, 1)] void first() { Out[0] = STEP; }
```
"""


@pytest.mark.parametrize(
    "saved", [ISSUE.encode(), ISSUE.replace("\n", "\r\n").encode("utf-16")], ids=["plain", "utf-16"]
)
def test_an_issue_gives_its_flags_and_nothing_in_it_is_executed(saved):
    write(saved, "issue.md")
    assert contents("ExpectedOut") == [5]
    text = Path("made.test").read_text("utf-8")
    assert "-T cs_6_2 -E first -DSTEP=5 -Fo %t.o" in text
    assert text.count("RUN:") == 3
    assert statuses("reference") == [Status.PASS]
    assert not Path("executed").exists()


def test_a_shader_is_found_in_text_without_fences():
    write(f"Hello, this is wrong:\n\n{compute('Out[0] = 6;')}\nI would expect {{6}}. Thanks!\n", "issue.txt")
    assert contents("ExpectedOut") == [6]


def test_a_header_is_copied_into_the_test(tmp_path):
    Path("step.h").write_text("static const int step = 9;", "utf-8")
    write(compute("Out[0] = step;", more='#include "step.h"'))
    Path("step.h").unlink()
    assert contents("ExpectedOut") == [9]
    assert statuses("reference") == [Status.PASS]


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("float4 main() : SV_Position { return 0; }", {}, "no compute or pixel shader"),
        (compute("Out[0] = missing;"), {}, "does not compile: .*undeclared identifier 'missing'"),
        (compute(""), {}, "writes to no buffer"),
        (compute("Out[0] = id;", threads=4), {}, "`Out` is undefined or left open .data-race"),
        (compute("Out[0] = In[0];"), {"data": {"Other": [1]}}, "no buffer named `Other`; it has In, Out"),
        (compute("Out[0] = In[0];"), {"data": {"In": [0.5]}}, "`0.5` is no Int32"),
        (compute("Out[0] = In[3];"), {"data": {"In": [1]}}, "beyond the end of `In`"),
        (compute("Out[0] = In[0];"), {"flags": ["-DX=1;ls"]}, "cannot stand in a RUN line"),
    ],
)
def test_a_shader_that_cannot_be_wrapped_gets_the_reason(text, options, reason):
    with pytest.raises(Error, match=reason):
        write(text, **options)
    assert not Path("made.test").exists()


def test_an_edited_test_is_not_replaced():
    write(compute("Out[0] = 1;"))
    write(compute("Out[0] = 2;"))
    edited = Path("made.test").read_bytes() + b"# Checked by hand.\n"
    Path("made.test").write_bytes(edited)
    with pytest.raises(Error, match="left as it is"):
        write(compute("Out[0] = 3;"))
    assert Path("made.test").read_bytes() == edited


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_update_changes_only_the_values_that_fail(encoding):
    write(compute("Out[id] = In[id] + 1;", "float", 2), data={"In": [1, 0]})
    text = Path("made.test").read_text("utf-8").replace("+ 1;", "* 1.0009765625 + 1; /* é */").replace("\n", "\r\n")
    Path("made.test").write_bytes(text.replace("[ 2, 1 ]", "[2,   1.0]").encode(encoding))
    assert api.update("made.test", compilers=["dxc"]).changed == 1
    assert Path("made.test").read_bytes() == text.replace("[ 2, 1 ]", "[2.0009766,   1.0]").encode(encoding)
    assert api.update("made.test", compilers=["dxc"]).changed == 0


def test_undefined_values_are_not_recomputed():
    write(compute("Out[0] = In[0];"))
    text = Path("made.test").read_text("utf-8").replace("= In[0]", "= In[5]")
    Path("made.test").write_text(text, "utf-8")
    with pytest.raises(Error, match="undefined"):
        api.update("made.test", compilers=["dxc"])
    assert Path("made.test").read_text("utf-8") == text


@pytest.mark.parametrize("command", ["run", "ingest"])
def test_other_commands_point_to_new(command, capsys):
    assert main([command, str(EXAMPLE)]) != 0
    assert "`shadertrial new`" in "".join(capsys.readouterr())
