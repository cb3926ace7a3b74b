import pytest

from shadertrial.lint.linter import Linter
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from tests.drawing_tests import write_drawing

STATEMENT = "Out[0] = In[0].x + In[1].y;"
RESULTS = "Results: [ { Result: Sum, Rule: BufferExact, Actual: Out, Expected: Expected } ]\n"
THREADS = ("numthreads(1, 1, 1)]\nvoid main()", "numthreads(4, 1, 1)]\nvoid main(uint id : SV_GroupIndex)")
SHARED = ("#--- source.hlsl\n", "#--- source.hlsl\ngroupshared int cells[4];\n")


@pytest.mark.parametrize(
    ("statement", "rule", "severity", "apis"),
    [
        ("Out[0] = 5 + In[2].y;", "out-of-bounds", "error", "V"),
        ("Out[0] = 5 / (In[0].x - 1);", "division-by-zero", "error", "DMV"),
        ("Out[0] = (In[0].x - 8) % 3 + 6;", "negative-remainder", "warning", "V"),
        ("Out[0] = 5; Out[1] = 6;", "out-of-bounds", "warning", "V"),
        ("Out[0] = asint(asfloat(In[0].x) * 5);", "denormal", "warning", "DMV"),
    ],
)
def test_a_finding_is_at_its_line_of_the_test(statement, rule, severity, apis, found, variant):
    assert found(variant(STATEMENT, statement), reference=True) == [(rule, severity, statement, apis)]


def test_undefined_behaviour_that_nothing_checks_is_not_reported(found, variant):
    assert found(variant(STATEMENT, "Out[0] = In[0].x ? 5 : In[2].y;"), reference=True) == []


@pytest.mark.parametrize(("check", "rules"), [("[ 5, 0 ]", ["out-of-bounds"]), ("[ 5, {{.*}} ]", [])])
def test_filecheck_decides_which_printed_values_are_checked(check, rules, found, variant):
    text = variant(
        STATEMENT, "Out[0] = 5; Out[1] = In[2].x;",
        "FillSize: 4", "FillSize: 8",
        RESULTS, "",
        "pipeline.yaml %t.o", f"pipeline.yaml %t.o | FileCheck %s\n# CHECK: Data: {check}",
    )  # fmt: skip
    assert [each[0] for each in found(text, reference=True)] == rules


def test_a_race_names_both_lines_of_the_test(review, variant):
    text = variant(*THREADS, *SHARED, STATEMENT, "cells[id] = 5;\nif (!id) Out[0] = cells[3];")
    (defect,) = [each for each in review(text, reference=True).defects if each.rule == "data-race"]
    assert (defect.severity, defect.line) == ("error", 8) and "line 7" in defect.message


def test_clangs_barrier_orders_group_shared_memory(variant, clang, tmp_path):
    path = tmp_path / "barrier.test"
    statement = "if (id == 3) cells = 5; GroupMemoryBarrierWithGroupSync(); if (!id) Out[0] = cells;"
    path.write_text(variant(*THREADS, *SHARED, "cells[4]", "cells", STATEMENT, statement), encoding="utf-8")
    with Session(Options(workers=1)) as session:
        review = Linter(session, [clang]).review(TestFile.alone(path), reference=True)
    assert not review.defects and not [each for each in review.gaps if each.whole or "SPIR-V" in each.reason]


def test_a_test_that_requires_a_wave_size_is_run_at_it(found, variant):
    changes = (STATEMENT, "Out[0] = WaveGetLaneCount() - 59;")
    assert [each[0] for each in found(variant(*changes), reference=True)] == ["wave-size"]
    assert found(variant(*changes, directives="# REQUIRES: WaveSize_64"), reference=True) == []


def test_a_test_with_strict_floats_is_executed_even_if_dxc_cannot_make_it_strict(found, variant):
    text = variant(STATEMENT, "Out[0] = asint(asfloat(In[0].x) * 5);", "-T cs_6_5", "-Gis -T cs_6_5")
    assert [each[0] for each in found(text, reference=True)] == ["denormal"]


def test_what_is_wrong_only_on_direct3d_is_found(found, variant):
    text = variant(STATEMENT, "#ifdef __spirv__\nOut[0] = 5;\n#else\nOut[0] = In[0].y;\n#endif")
    offloader = "# RUN: %offloader %t/pipeline.yaml %t.o"
    assert found(text, reference=True) == [("wrong-result", "warning", offloader, "DM")]
    assert found(text + "# Bug: https://example.com/1\n# XFAIL: !Vulkan\n", reference=True) == []


def test_an_xfail_for_a_version_covers_a_wrong_result_of_that_version_only(found, variant, dxc):
    text = variant(STATEMENT, "#ifdef __spirv__\nOut[0] = 5;\n#else\nOut[0] = In[0].y;\n#endif")
    text += "# Bug: https://example.com/1\n# XFAIL: DirectX && DXC-"
    assert found(f"{text}{dxc.version}\n", reference=True) == []
    assert [each[0] for each in found(f"{text}1.0\n", reference=True)] == ["wrong-result"]


@pytest.mark.parametrize(
    ("colour", "rules"),
    [
        ("float4(v.uv * v.uv + 0.1, 0, 1)", []),
        ("float4(Table[uint(v.position.x) % 3], 0, 0, 1)", ["out-of-bounds"]),
        ("float4(Table[all(uint2(v.position.xy) == 32) * 2], 0, 0, 1)", []),
    ],
)
def test_imgdiff_decides_which_changes_to_an_image_count(colour, rules, found, compile_hlsl, tmp_path):
    write_drawing(path := tmp_path / "drawing.test", compile_hlsl, colour=colour)
    defects = found(path.read_text(encoding="utf-8"), reference=True)
    assert defects == [(rule, "error", f"return {colour};", "DMV") for rule in rules]
