import itertools
import random

import pytest

from shadertrial.routes.logic import possible
from shadertrial.suite.expressions import holds

BUG = "# Bug: https://example.com/1\n"
RESULTS = "Results: [ { Result: Sum, Rule: BufferExact, Actual: Out, Expected: Expected } ]\n"
PIPED = ("pipeline.yaml %t.o", "pipeline.yaml %t.o | FileCheck %s")


@pytest.mark.parametrize(
    ("directives", "rule", "severity"),
    [
        (BUG + "# XFAIL: Clang-Vulkan", "unknown-feature", "error"),
        ("# REQUIRES: half", "unknown-feature", "error"),
        (BUG + "# XFAIL: WARP && AMD", "impossible-condition", "error"),
        (BUG + "# XFAIL: NV || Intel-Gen-10 && QC", "impossible-condition", "error"),
        ("# UNSUPPORTED: WARP && Vulkan", "impossible-condition", "error"),
        ("# UNSUPPORTED: !DXC && !Clang", "impossible-condition", "error"),
        ("# REQUIRES: Lavapipe\n# UNSUPPORTED: Vulkan", "impossible-condition", "error"),
        ("# UNSUPPORTED: DXC\n# UNSUPPORTED: Clang", "impossible-condition", "warning"),
        ("# It is broken.\n# XFAIL: NV", "xfail-without-reason", "warning"),
        (BUG + "# XFAIL: NV\n\n# XFAIL: AMD", "xfail-without-reason", "warning"),
        (BUG + "# XFAIL: Clang\n# XFAIL: Clang && Vulkan", "shadowed-xfail", "warning"),
        (BUG + "# XFAIL: NV && DXC\n# XFAIL: DXC && NV", "shadowed-xfail", "warning"),
        (BUG + "# XFAIL: DirectX\n# XFAIL: WARP", "shadowed-xfail", "warning"),
        (BUG + "# UNSUPPORTED: Metal\n# XFAIL: Metal && DXC", "shadowed-xfail", "warning"),
        ("# REQUIRES Half", "misspelled-directive", "error"),
        ("# XFAILS: Clang && NV", "misspelled-directive", "error"),
        ("# CHECK: Data: [ 5 ]", "unread-checks", "error"),
        ("# REQUIRES: Half &&", "malformed", "error"),
        ("#--- end", "malformed", "error"),
    ],
)
def test_the_last_directive_is_at_fault(directives, rule, severity, found, variant):
    assert found(variant(directives=directives)) == [(rule, severity, directives.splitlines()[-1], "")]


@pytest.mark.parametrize(
    "directives",
    [
        BUG + "# XFAIL: Clang && Vulkan\n# XFAIL: Clang && NV\n# XFAIL: Lavapipe-22.3 && !AVX512",
        BUG + "# XFAIL: *",
        BUG + "# XFAIL: {{Apple.*}}\n# XFAIL: Intel && Metal",
        "# REQUIRES: VK_KHR_shader_quad_control, WaveSize_32, WaveSize_64",
        "# REQUIRES: false",
        "# UNSUPPORTED: true",
        "# XFAIL on Metal was removed\n# REQUIRES care",
    ],
)
def test_sound_directives(directives, found, variant):
    assert found(variant(directives=directives)) == []


def test_an_unknown_feature_comes_with_a_guess(review, variant):
    (defect,) = review(variant(directives="# UNSUPPORTED: Clang-Vulkan")).defects
    assert defect.message.endswith("did you mean `Clang && Vulkan`?") and not defect.fix


@pytest.mark.parametrize(
    "changes",
    [
        (RESULTS, ""),
        (RESULTS, "", "pipeline.yaml %t.o", "pipeline.yaml %t.o -o %t.yaml"),
        ("Expected: Expected", "Expected: Out"),
        ("Actual: Out", "Actual: Other", "Results:", "  - { Name: Other, Format: Int32, Data: [ 5 ] }\nResults:"),
        ("# RUN: %offloader %t/pipeline.yaml %t.o\n", ""),
    ],
)
def test_checks_nothing(changes, found, variant):
    assert [each[:2] for each in found(variant(*changes))] == [("checks-nothing", "error")]


def test_filecheck_counts_as_a_check_if_it_has_directives(found, variant):
    assert found(variant(RESULTS, "", *PIPED, directives="# CHECK: Data: [ 5 ]")) == []
    assert [each[0] for each in found(variant(RESULTS, "", *PIPED))] == ["malformed"]
    assert found(variant(*PIPED, directives="# CHECK: {{(}}")) == [("malformed", "error", "# CHECK: {{(}}", "")]


def test_a_finding_can_be_silenced_on_its_line_or_above(found, variant):
    assert found(variant("Stride: 8", "Stride: 4  # shadertrial: ignore[stride] on purpose")) == []
    assert found(variant(directives="# shadertrial: ignore[stride, xfail-without-reason]\n# XFAIL: NV")) == []
    assert len(found(variant("Stride: 8", "Stride: 4  # shadertrial: ignore[binding]"))) == 1


def test_possible_agrees_with_trying_every_combination():
    names, rng = "abcd", random.Random(0)

    def expression(depth):
        if not depth:
            return rng.choice(["", "!"]) + rng.choice(names)
        return f"({expression(depth - 1)} {rng.choice(['&&', '&&', '||'])} {expression(rng.randrange(depth))})"

    subsets = [frozenset(each) for count in range(5) for each in itertools.combinations(names, count)]
    answers = set()
    for _ in range(100):
        holding, failing = expression(3), expression(2)
        answer = possible(holding, failing=(failing,))
        assert answer == any(holds(holding, each) and not holds(failing, each) for each in subsets)
        answers.add(answer)
    assert answers == {True, False}
    assert possible(" || ".join(f"f{number}" for number in range(40))) is None


def test_any_directives_get_findings_on_their_own_lines(review):
    rng = random.Random(0)
    keywords = ["XFAIL:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "REQUIRES", "CHECK:", "RUN: true | FileCheck %s"]
    names = ["WARP", "!AMD", "(Vulkan)", "*", "true", "false", "{{a||b}}", "{{[}}", "clang", "-", "'", "\\"]
    rules = set()
    for _ in range(400):
        operands = (rng.choices(names, k=rng.randint(1, 2)) for _ in range(rng.randint(1, 2)))
        lines = [f"# {rng.choice(keywords)} {rng.choice([' && ', ' || ', ', ']).join(each)}" for each in operands]
        defects = review("\n".join([*lines, "# RUN: true"])).defects
        assert all(1 <= each.line <= len(lines) + 1 for each in defects), lines
        rules |= {each.rule for each in defects}
    assert rules >= {"malformed", "unknown-feature", "impossible-condition", "shadowed-xfail"}
