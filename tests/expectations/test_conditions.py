import random
from itertools import product

import pytest

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.failure_groups import find_faults
from shadertrial.expectations.formulas import AND, Literal, length
from shadertrial.expectations.search import EXACT_LENGTH, shortest
from shadertrial.records import Configuration
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.suite.expressions import holds
from tests.stores import CRASH, QC_CLANG, WORKFLOWS, WRONG, ci_run, everywhere, local, result

CONDITIONS = Conditions([], Workflows())


def where(expression):
    return {name for name, each in WORKFLOWS.items() if holds(expression, each.features)}


def faults(letters):
    cells = [Cell(ci_run(name), result("t", name, letter)) for name, letter in letters.items()]
    return [(fault.signature, fault.condition.expression) for fault in find_faults(cells, CONDITIONS)]


@pytest.mark.parametrize(
    "expression",
    [
        *("*", "Metal", "Clang && Vulkan", "QC && Vulkan && Clang", "Clang && !Vulkan", "Lavapipe && host-arm64"),
        *("AMD || NV", "Metal || (NV && DirectX && Clang)", "DXC && (AMD || Intel)", "arm64 && Clang"),
    ],
)
def test_a_maintainers_expression_comes_back_as_written(expression):
    assert CONDITIONS.infer(where(expression), set(WORKFLOWS) - where(expression)).expression == expression


def test_any_pattern_is_covered_exactly_but_for_twins():
    chance = random.Random(1)
    for _ in range(100):
        states = {name: chance.choice("FPP?") for name in WORKFLOWS} | {QC_CLANG: "F"}
        failing, passing = ({name for name in states if states[name] == state} for state in "FP")
        condition = CONDITIONS.infer(failing, passing)
        assert where(condition.expression) >= set(condition.covers) >= failing
        twins = {name for name in passing if any(WORKFLOWS[name].features == WORKFLOWS[f].features for f in failing)}
        assert passing & where(condition.expression) == set(condition.inseparable) == twins
        for rival in condition.rivals:
            assert where(rival.expression) & (failing | passing) == failing | twins
            if rival.known:
                assert rival.settled_by in (where(rival.expression) ^ where(condition.expression)) - failing - passing


def test_the_search_is_as_short_as_trying_every_formula():
    def value(formula):
        if isinstance(formula, Literal):
            return int(formula.feature)
        parts = [value(part) for part in formula.parts]
        return sum(
            bit
            for bit in (1 << n for n in range(9))
            if (all if formula.operator == AND else any)(p & bit for p in parts)
        )

    chance = random.Random(2)
    for _ in range(4):
        masks = {mask for one in chance.sample(range(1, 511), 5) for mask in (one, 511 - one)}
        levels = [set(), masks]
        for size in range(2, EXACT_LENGTH + 1):
            pairs = (pair for part in range(1, size) for pair in product(levels[part], levels[size - part]))
            levels.append({mask for a, b in pairs for mask in (a & b, a | b)}.difference(*levels, {0, 511}))
        for size, level in enumerate(levels):
            for mask in sorted(level):
                found = shortest({each: Literal(str(each)) for each in masks}, mask, 511 - mask)
                assert {(length(each), value(each)) for each in found} == {(size, mask)}


def test_what_the_results_cannot_separate_is_said_with_the_run_that_would():
    condition = CONDITIONS.infer([QC_CLANG], where("!Lavapipe") - {QC_CLANG})
    assert condition.expression == "QC && Vulkan && Clang"
    assert condition.doubts == (
        "`host-arm64 && Vulkan && Clang` fits as well; a run on Windows ARM64 Lavapipe Clang would settle it",
    )
    assert not CONDITIONS.infer([QC_CLANG], set(WORKFLOWS) - {QC_CLANG}).doubts


def test_a_condition_that_reaches_an_api_without_results_says_so():
    condition = CONDITIONS.infer(where("Vulkan && DXC"), where("Vulkan && Clang"))
    assert (condition.expression, condition.untried) == ("DXC", ("Windows D3D12 AMD DXC", "macOS Metal DXC"))


def test_one_failure_alone_claims_no_more_than_its_own_kind_of_configuration():
    assert CONDITIONS.infer([QC_CLANG], []).expression == "QC && Vulkan && Clang"


def test_local_configurations_are_told_apart_by_name_before_capability():
    old = local("old", "DXC", "Vulkan", "Lavapipe", "Lavapipe-22.3", "driver-22.3", "Int16")
    new = local("new", "DXC", "Vulkan", "Lavapipe", "Lavapipe-26.2", "driver-26.2", "Int16", "VK_new")
    other = local("other", "DXC", "Vulkan", "SwiftShader", "VK_new")
    bare = local("bare", "DXC", "Vulkan", "SwiftShader", "not a name")
    conditions = Conditions([old, new, other, bare, Configuration(name="nameless")], Workflows())
    assert conditions.infer(["old"], ["new", "other"]).expression == "Lavapipe-22.3"
    assert conditions.infer(["old", "new"], ["other"]).expression == "Lavapipe"
    assert conditions.infer(["bare"], ["other"]).expression == "!VK_new"
    assert conditions.infer(["nameless"], ["other"]).expression == ""


def test_a_local_failure_beside_passes_in_ci_may_be_the_compilers_version():
    desk = local("desk", "DXC", "DXC-1", "DXC-1.8", "Vulkan", "Lavapipe", "Linux")
    conditions = Conditions([desk], Workflows())
    doubt = "`DXC-1.8` fits as well; a run on the same device with another DXC would settle it"
    assert doubt in conditions.infer(["desk"], set(WORKFLOWS)).doubts
    assert doubt not in conditions.infer(["desk"], where("Clang")).doubts
    assert doubt not in conditions.infer(["desk", *where("DXC && NV")], where("!NV")).doubts


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        # Configurations that fail for another reason are free, and XPASS is a pass.
        ({"Clang && Vulkan": "x", "QC && Vulkan": "C"}, [(CRASH.signature, "QC && Vulkan"), ("", "Clang && Vulkan")]),
        ({"NV && DXC": "c", "DXC": "!"}, [(CRASH.signature, "NV && DXC")]),
        ({"DXC": "-", "AMD": "W"}, [(WRONG.signature, "AMD")]),
        ({"Metal": "C", "NV": "W"}, [(WRONG.signature, "NV"), (CRASH.signature, "Metal")]),
        # Rows without a log join the logged failure only where one conjunction covers both.
        ({"QC && Vulkan && DXC": "C", "QC && Vulkan": "F"}, [(CRASH.signature, "QC && Vulkan")]),
        (
            {"QC && Vulkan && Clang": "C", "NV && DirectX": "F"},
            [("", "NV && DirectX"), (CRASH.signature, "QC && Vulkan && Clang")],
        ),
        ({"AMD": "?", "NV": "U"}, []),
    ],
)
def test_each_distinct_failure_has_its_own_condition(rules, expected):
    assert faults(everywhere(rules)) == expected
