"""What `run` prints says enough for people and for `ingest`."""

from shadertrial.api import ingest, triage, xfail
from shadertrial.records import Kind, Step
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.toolchain.settings import Settings
from tests.stores import latest_cells

COMPILE_ONLY = "// RUN: %dxc -T cs_6_0 %s\n[numthreads(1, 1, 1)] void main() {}\n"


def cells_of(log, path):
    path.write_text(log, encoding="utf-8")
    assert not ingest([path], store=path.with_suffix(".db"), settings=Settings()).errors
    with Store(path.with_suffix(".db")) as store:
        return {test: cells[0] for test, cells in latest_cells(store, branch=EVERY_BRANCH).items()}


def test_the_verbose_log_keeps_its_compiler_and_api(project, tmp_path):
    project.script("main")
    project.write("broken.hlsl", f"{COMPILE_ONLY}nonsense")
    name = project.run("-v", *project.device)["broken.hlsl"]["configuration"]
    cell = cells_of(project.output, tmp_path / "whole.log")["broken.hlsl"]
    found = cell.run.configuration
    assert (found.name, found.compiler, found.api) == (name, "DXC", "Vulkan")
    assert found.compiler_version and cell.run.started
    assert (cell.result.outcome.kind, cell.result.outcome.step) == (Kind.COMPILE_ERROR, Step.COMPILE)
    found = cells_of(project.output.partition("-- Run:")[0], tmp_path / "cut.log")["broken.hlsl"].run.configuration
    assert (found.name, found.compiler) == (name, "DXC")


def test_a_failed_check_gets_the_same_xfail_from_the_log_as_from_the_run(project, lavapipe, tmp_path):
    project.script("main", directives="# CHECK: Data: [ 7 ]")
    device_test = (project.suite / "0-main.test").read_text("utf-8")
    project.write("0-main.test", device_test.replace("yaml %t.o", "yaml %t.o | FileCheck %s").replace("Results:", "#"))
    project.write("text.test", "# RUN: echo one | FileCheck %s\n# CHECK: other\n")
    project.run("-v", "--device", f"icd:{lavapipe}", "--store", "direct.db")
    cells_of(project.output, tmp_path / "logged.log")
    direct, logged = (
        [edit.after for plan in xfail([project.suite], store=tmp_path / name) for edit in plan.edits]
        for name in ("direct.db", "logged.db")
    )
    assert logged == direct and ["Lavapipe" in each for each in direct] == [True, False]


def test_a_failed_check_of_buffers_is_the_device_s_in_a_log_without_digests(project, lavapipe, tmp_path):
    project.script("main", directives="# CHECK: Data: [ 7 ]")
    device_test = (project.suite / "0-main.test").read_text("utf-8")
    project.write("0-main.test", device_test.replace("yaml %t.o", "yaml %t.o | FileCheck %s").replace("Results:", "#"))
    project.run("-v", "--device", f"icd:{lavapipe}", "--store", "direct.db")
    lines = (each for each in project.output.splitlines(keepends=True) if not each.startswith("-- Digests:"))
    cells_of("".join(lines), tmp_path / "logged.log")
    [verdict] = triage(store=tmp_path / "logged.db").verdicts
    assert "Lavapipe" in verdict.condition


def test_a_pass_that_executed_nothing_says_so(project):
    project.write("only.hlsl", COMPILE_ONLY)
    assert project.statuses() == {"only.hlsl": "PASS"}
    assert "1 passed without executing a shader" in project.output
