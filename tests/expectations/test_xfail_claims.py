"""An XFAIL edit claims no more than was seen, in features that the suite's lit sets."""

import io
import random
from itertools import combinations
from pathlib import Path

import pytest

from shadertrial.api import matrix, run, xfail
from shadertrial.expectations.formulas import conjunctions, factor, parse, render
from shadertrial.expectations.xfails import lines_to_copy
from shadertrial.records import Api, Kind, Outcome, Run, Status, Step
from shadertrial.report.run_summary import summary
from shadertrial.report.screen import Screen
from shadertrial.suite.expressions import holds
from tests.expectations.test_xfails import BUG, HEAD, RUN, edit
from tests.programs import command
from tests.stores import WORKFLOWS, ci_run, everywhere, local, record, record_days, result

NO_COMPILE = Outcome(kind=Kind.COMPILE_ERROR, step=Step.COMPILE, signature="compile error: no", message="no")
DEVICES = {
    "vkd3d": ("DirectX", "vkd3d"),
    "reference": ("Vulkan", "Reference"),
    "swiftshader": ("Vulkan", "SwiftShader"),
    "lavapipe": ("Vulkan", "Lavapipe", "Lavapipe-26", "VK_EXT_new"),
    "lavapipe22": ("Vulkan", "Lavapipe", "Lavapipe-22"),
    "nvidia": ("Vulkan", "NV"),
}


def plan_for(letters, lines="", files=(), script=RUN + "# RUN: %offloader\n", **fields):
    """`letters` has a result for each `COMPILER/DEVICE`; `E` is a compile error."""
    for name, letter in letters.items():
        compiler, device = name.split("/")
        api, *_ = features = DEVICES[device]
        configuration = local(name, compiler, f"{compiler}-1", "Linux", *features, api=api, compiler=compiler)
        cell = result("t.test", name, "F", outcome=NO_COMPILE) if letter == "E" else result("t.test", name, letter)
        record((ci_run(name, configuration=configuration), [cell]))
    Path("suite").mkdir()
    for name, text in {"t.test": HEAD + lines + script, **dict(files)}.items():
        Path("suite", name).write_text(text)
    [plan] = xfail([Path("suite")], **fields)
    return plan


@pytest.mark.parametrize(
    ("letters", "in_own_suite", "upstream"),
    [
        ({"DXC/vkd3d": "W"}, ["vkd3d"], []),
        ({"DXC/vkd3d": "W", "DXC/lavapipe": "P"}, ["vkd3d"], []),
        ({"DXC/vkd3d": "P", "Clang/vkd3d": "W"}, ["vkd3d && Clang"], []),
        ({"DXC/reference": "W", "Clang/reference": "P"}, ["Reference && DXC"], []),
        ({"DXC/swiftshader": "W", "DXC/lavapipe": "P"}, ["SwiftShader"], []),
        ({"DXC/lavapipe22": "W", "DXC/lavapipe": "P"}, ["Lavapipe-22"], []),
        (
            {"DXC/vkd3d": "W", "DXC/nvidia": "W", "DXC/lavapipe": "P"},
            ["!Lavapipe && (vkd3d || Vulkan)"],
            ["NV && Vulkan"],
        ),
        ({"DXC/vkd3d": "W", "DXC/nvidia": "W", "Clang/nvidia": "P"}, ["DXC && (vkd3d || Vulkan)"], ["DXC && Vulkan"]),
        # The device has no part in a compile.
        ({"DXC/reference": "E"}, ["DXC && Vulkan"], ["DXC && Vulkan"]),
        ({"Clang/lavapipe": "E"}, ["Clang && Vulkan"], ["Clang && Vulkan"]),
        ({"DXC/vkd3d": "E", "DXC/lavapipe": "P"}, ["DXC && DirectX"], ["DXC && DirectX"]),
        ({"DXC/vkd3d": "E", "Clang/vkd3d": "E", "DXC/lavapipe": "P"}, ["DirectX"], ["DirectX"]),
        ({"DXC/nvidia": "E", "DXC/lavapipe": "P"}, [], []),
        # Nothing was seen of DirectX or Metal.
        ({"DXC/lavapipe": "W", "Clang/lavapipe": "P"}, ["DXC && Vulkan"], ["DXC && Vulkan"]),
    ],
)
@pytest.mark.parametrize("marker", ["shadertrial.toml", "lit.cfg.py", "lit.cfg"])
def test_new_lines(letters, in_own_suite, upstream, marker):
    plan = plan_for(letters, files={marker: "config.name = 'A'" if marker == "lit.cfg.py" else ""})
    assert [each.after for each in plan.edits] == (in_own_suite if marker == "shadertrial.toml" else upstream)
    assert plan.edits or plan.withheld


def test_a_feature_that_the_suites_lit_adds_is_used():
    plan = plan_for(
        {"DXC/vkd3d": "W", "DXC/lavapipe": "P"}, files={"lit.cfg.py": "config.available_features.add('vkd3d')"}
    )
    assert [each.after for each in plan.edits] == ["vkd3d"]


@pytest.mark.parametrize(("letters", "after"), [({"DXC/lavapipe": "E"}, ["*"]), ({"Clang/lavapipe": "E"}, [])])
def test_dxcs_own_lit_has_no_compiler_or_api_feature(letters, after):
    plan = plan_for(letters, files={"lit.cfg": "config.name = 'A'"}, script="# RUN: %dxc %s\n")
    assert [each.after for each in plan.edits] == after


def test_a_host_is_not_blamed_for_the_local_compilers_version():
    record_days("t.test", dict.fromkeys(WORKFLOWS, "P"))
    plan = plan_for({"DXC/lavapipe": "E"})
    assert not plan.edits
    assert "try CI's compiler" in plan.withheld[0]


@pytest.mark.parametrize(
    ("line", "letters", "after"),
    [
        ("DirectX", {"DXC/vkd3d": "!"}, []),
        ("DXC && Vulkan", {"DXC/reference": "!", "DXC/lavapipe": "w"}, []),
        ("Clang && DirectX", {"Clang/vkd3d": "!"}, [""]),
        ("vkd3d", {"DXC/vkd3d": "!"}, [""]),
        ("Vulkan", {"DXC/lavapipe": "!", "DXC/reference": "w"}, ["Vulkan && !Lavapipe"]),
    ],
)
def test_stand_ins_in_old_lines(line, letters, after):
    assert [each.after for each in plan_for(letters, f"# XFAIL: {line}\n").edits] == after


@pytest.mark.parametrize(
    ("line", "letters", "after"),
    [
        ("Clang && (DirectX || Metal)", {"Clang/vkd3d": "!"}, "Clang && Metal"),
        ("Vulkan && (NV || Lavapipe || AMD)", {"DXC/lavapipe": "!"}, "Vulkan && (AMD || NV)"),
        ("(DXC || Clang) && !(Metal || DirectX)", {"DXC/lavapipe": "!"}, "Clang && !(Metal || DirectX)"),
        ("DXC && (Lavapipe || {{Apple.*}})", {"DXC/lavapipe": "!"}, "DXC && {{Apple.*}}"),
        ("DXC && (NV || Lavapipe)", {"DXC/lavapipe": "!", "DXC/nvidia": "!"}, ""),
        (
            "DXC && (Metal || Vulkan)",
            {"DXC/lavapipe": "!", "DXC/nvidia": "w"},
            "DXC && Metal || DXC && Vulkan && NV",
        ),
    ],
)
def test_only_the_stale_alternative_in_brackets_goes(line, letters, after):
    assert [each.after for each in plan_for(letters, f"# XFAIL: {line}\n").edits] == [after]


@pytest.mark.parametrize(
    ("above", "kept"),
    [
        ("", ""),
        ("# Bug TODO: add the link\n", ""),
        (f"# Bug {BUG}\n", ""),
        (f"# Bug {BUG}0\n", f"# Bug {BUG}0\n"),
    ],
)
def test_narrowing_takes_the_link(above, kept):
    text, _ = edit(f"{HEAD}{above}# XFAIL: NV\n{RUN}", everywhere({"NV && DXC": "!", "NV": "x"}))
    assert text == f"{HEAD}{kept}# Bug {BUG}\n# XFAIL: NV && Clang\n{RUN}"


def test_the_link_of_a_narrowed_line_moves_no_line_of_a_shader():
    source = "// RUN: %dxc %s\n// {}\nvoid main() {{}}\n"
    timelines = everywhere({"NV && DXC": "!", "NV": "x"})
    text, _ = edit(source.format("XFAIL: NV"), timelines, Path("suite/t.hlsl"))
    assert text == source.format(f"Bug {BUG} XFAIL: NV && Clang")


@pytest.mark.parametrize(
    ("kept", "explanation"),
    [
        ("", "# The driver drops the index\n# of a shared array.\n"),
        ("", f"# The driver drops the index.\n# Bug {BUG}\n# It is fixed in the next release.\n"),
        ("# About the test.\n\n", "# The test fails on this driver.\n"),
        ("# This test checks atomics\n# on arrays.\n", f"# Bug {BUG}\n# The driver drops the index.\n"),
        ("# REQUIRES: Half\n", "# FIXME: the driver drops the index.\n"),
    ],
)
def test_a_removed_line_takes_its_explanation(kept, explanation):
    text, _ = edit(f"{HEAD}{kept}{explanation}# XFAIL: NV\n{RUN}", everywhere({"NV": "!"}))
    assert text == HEAD + kept + RUN


def test_the_paragraph_before_several_removed_lines_stays():
    text, _ = edit(
        f"{HEAD}# Rows are padded.\n\n# Why.\n# XFAIL: NV\n# XFAIL: QC\n\n{RUN}", everywhere({"NV || QC": "!"})
    )
    assert text == f"{HEAD}# Rows are padded.\n\n{RUN}"


def test_a_removal_moves_no_line_of_a_shader_whose_checks_count_them():
    source = "// RUN: %dxc %s | FileCheck %s\n{}void main() {{}} // CHECK: OpLine %1 4\n"
    text, _ = edit(source.format("// Why.\n// XFAIL: NV\n"), everywhere({"NV": "!"}), Path("suite/t.hlsl"))
    assert text == source.format("\n\n")


@pytest.mark.parametrize(("flag", "after"), [("", []), (" -validation-layer", ["Lavapipe && DXC"])])
def test_a_validation_error_gets_a_line_only_if_the_test_asks_for_validation(flag, after):
    configuration = local("dxc/llvmpipe", "DXC", "Vulkan", "Lavapipe", api=Api.VULKAN)
    invalid = Outcome(kind=Kind.VALIDATION, step=Step.EXECUTE, signature="validation error: VUID-A")
    record((Run(id="1", configuration=configuration), [result("t.test", configuration.name, "F", outcome=invalid)]))
    plan = plan_for({}, script=f"# RUN: %offloader{flag}\n")
    assert [each.after for each in plan.edits] == after


def test_a_preprocessor_line_is_no_explanation():
    source = "// RUN: %dxc %s\n#define A\n"
    assert edit(f"{source}// Why.\n// XFAIL: NV\n", everywhere({"NV": "!"}), Path("suite/t.hlsl"))[0] == source


@pytest.mark.parametrize(("name", "marker"), [("t.hlsl", "//"), ("t.test", "#")])
def test_the_lines_to_copy_are_comments_of_the_test(name, marker):
    record_days(name, everywhere({"NV": "W"}))
    [standing] = matrix()
    assert lines_to_copy(standing.faults[0]) == f"{marker} Bug TODO: add the link\n{marker} XFAIL: NV"


HEX_BUFFER = """\
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
# XFAIL: {xfail}
#--- source.hlsl
RWBuffer<uint> Out : register(u0);
[numthreads(1, 1, 1)] void main() {{ Out[0] = 1; }}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: main}}]
Buffers: [{{Name: Out, Format: {format}, FillSize: 4}}]
DescriptorSets:
  - Resources: [{{Name: Out, Kind: RWBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}]
"""


@pytest.mark.parametrize(
    ("format", "line", "status"),
    [("Hex32", "Vulkan", Status.PASS), ("UInt32", "Vulkan", Status.XPASS), ("Hex32", "Lavapipe", Status.XPASS)],
)
def test_an_xfail_for_a_gap_in_upstreams_offloader_is_not_stale(lavapipe, dxc, format, line, status):
    Path("t.test").write_text(HEX_BUFFER.format(format=format, xfail=line))
    report = run(["t.test"], compilers=[dxc.path], devices=[f"icd:{lavapipe}"])
    assert [each.status for each in report.results] == [status]
    assert ("XFAIL that is still needed (1)" in summary(report, Screen(io.StringIO()))) is (status is Status.PASS)
    [plan] = xfail([Path("t.test")])
    excused = status is Status.PASS
    assert (report.ok, not plan.edits, not any(each.unexpected for each in matrix())) == (excused,) * 3
    assert ("upstream's offloader lacks Hex32" in "".join(plan.withheld)) is excused


def test_dynamic_resources_leave_a_green_suite_green(lavapipe, dxc, capfd):
    """An unbounded array is what a current DXC makes of `ResourceDescriptorHeap`."""
    text = HEX_BUFFER.format(format="UInt32", xfail="Vulkan").replace("Out : register(u0)", "Heap[] : register(u0)")
    text = text.replace("Out[0] = 1", "Heap[3][0] = 1").partition("DirectXBinding")[0] + "HeapIndex: 3}]\n"
    Path("t.test").write_text(text)
    status, output = command(capfd, "run", "t.test", "--compiler", dxc.path, "--device", f"icd:{lavapipe}")
    assert (status, "upstream's offloader lacks dynamic resources on Vulkan" in output) == (0, True)
    assert command(capfd, "xfail", "t.test", "--write")[0] == 0
    assert Path("t.test").read_text() == text


def random_expression(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(["", "", "!"]) + chance.choice(["A", "B", "C", "{{D|x(&&)}}"])
    operator = chance.choice([" && ", "&&", " || ", "||"])
    inner = operator.join(random_expression(chance, depth - 1) for _ in range(chance.randint(1, 3)))
    return chance.choice(["({})", "( {} )", "!({})", "{}"]).format(inner)


def test_multiplying_out_and_factoring_keeps_what_lit_makes_of_an_expression():
    chance = random.Random(1)
    for _ in range(200):
        text = random_expression(chance, 2)
        again = render(factor(conjunctions(parse(text))))
        for features in (frozenset(each) for count in range(5) for each in combinations("ABCD", count)):
            assert holds(again, features) == holds(text, features), (text, again)
