"""Conditions and XFAIL edits against public bug reports, and against the XFAIL lines that maintainers wrote."""

import json
import re
import shutil
from pathlib import Path

import pytest

from shadertrial.api import ingest, matrix, report, xfail
from shadertrial.expectations.conditions import Conditions
from shadertrial.records import Step
from shadertrial.results.workflows import Workflows
from shadertrial.suite.directives import read_directives
from shadertrial.suite.discovery import discover
from shadertrial.suite.expressions import holds

WORKFLOWS = Workflows()


def length(expression):
    return len(re.findall(r"[-+=.\w]+", expression))


@pytest.mark.parametrize(
    ("name", "condition", "edit"),
    [
        ("dot32-driver-crash", "QC && Vulkan && Clang", ("add", "QC && Vulkan && Clang")),
        ("arrays16-zeros", "QC && Vulkan", ("add", "QC && Vulkan")),
        ("counters-shifted", "QC && Vulkan", ("add", "QC && Vulkan")),
        ("reversebits16-xpass", "QC && Clang", ("narrow", "Clang && Vulkan && QC")),
    ],
)
def test_a_report_gives_its_condition_and_edit(corpus, name, condition, edit):
    ingest([corpus / "reports" / f"{name}.txt"])
    [standing] = matrix()
    assert standing.faults[0].condition.expression == condition
    assert "host-arm64" in standing.faults[0].condition.rivals[0].expression
    shutil.copytree(corpus / "reports/tests", "tests", copy_function=shutil.copyfile)
    [plan] = xfail([Path("tests")], write=True)
    assert [(each.action, each.after) for each in plan.edits] == [edit]
    assert not xfail([Path("tests")])


def test_the_crash_is_in_the_drivers_module(corpus):
    ingest([corpus / "reports/dot32-driver-crash.txt"])
    assert re.fullmatch(r"\[QC]\[Vulkan]\[Clang] .* crashes in qcgpuarm64xcompilercore.dll", report("dot.32").title)


def test_filechecks_complaint_is_a_consequence_of_the_failed_compile(corpus):
    ingest([corpus / "reports/isoline-arm64-validator.txt"])
    [standing] = matrix()
    assert (standing.faults[0].outcome.step, standing.faults[0].outcome.consequences) == (Step.COMPILE, (Step.CHECK,))
    assert "FileCheck failed as a consequence" in report(standing.test).body


def test_no_condition_is_longer_than_the_maintainers_own(corpus):
    conditions, checked, shorter = Conditions([], WORKFLOWS), 0, 0
    for test in discover([corpus / "offload-suite/test"]):
        theirs = " || ".join(f"({xfail.expression})" for xfail in read_directives(test).xfails)
        answers = {name: conditions.applies(theirs, name) for name in conditions.configurations} if theirs else {}
        if None in answers.values() or not any(answers.values()):
            continue
        failing = {name for name in answers if answers[name]}
        ours = conditions.infer(failing, answers.keys() - failing).expression
        assert {each.name for each in WORKFLOWS.configurations if holds(ours, each.features)} == failing, test.name
        assert length(ours) <= length(theirs), test.name
        checked, shorter = checked + 1, shorter + (length(ours) < length(theirs))
    print(f"{checked} tests, {shorter} of them shorter")
    assert checked > 200


def test_the_tables_of_other_reports_are_covered_exactly(corpus):
    conditions, checked = Conditions([], WORKFLOWS), 0
    for line in (corpus / "triage-cases.jsonl").read_text("utf-8").splitlines():
        rows = {row["workflow"]: row["status"] for row in json.loads(line)["rows"] if WORKFLOWS.named(row["workflow"])}
        failing, passing = ({name for name in rows if rows[name].endswith(word)} for word in ("FAIL", "PASS"))
        if failing:
            assert set(conditions.infer(failing, passing).covers) & (failing | passing) == failing
            checked += 1
    assert checked > 10
