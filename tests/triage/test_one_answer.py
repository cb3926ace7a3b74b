"""Every view shows the same causes and verdicts, on any machine, and says nothing of them that is untrue."""

import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.api import dashboard, ingest, report, triage
from shadertrial.cli import main
from shadertrial.records import Api, Step
from shadertrial.results import exchange
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import configuration_with
from tests.stores import AMD_CLANG, CRASH, QC_CLANG, ci_run, record, result
from tests.triage.workshop import Workshop, ruling, source

SHIFT = "Out[i] = In[i] >> 1;", [-8, 6, -2], [-4, 3, -1]


@pytest.fixture
def workshop(tmp_path, dxc, toolchain):
    return Workshop(tmp_path)


def test_run_makes_no_guess_and_then_shows_each_test_its_own_verdict(workshop):
    exp2 = "Out[i] = exp2(In[i]);", [0.5, 1.5], [1.4142135, 2.828427]
    workshop.write({name: source(*exp2, fault=name, type="float") for name in ("rough", "wild")})
    flags = "--device", "reference"
    early = workshop.run(*flags).stdout
    assert "verdict:" not in early and "`shadertrial triage` finds" in early
    assert "suspected" not in workshop.command("matrix").stdout
    verdicts = workshop.triage()
    assert (verdicts["rough"]["blame"], verdicts["wild"]["blame"]) == ("test", "driver")
    for output in (workshop.run(*flags).stdout, workshop.command("matrix").stdout):
        for name, verdict in verdicts.items():
            [paragraph] = [each for each in output.split("\n\n") if f"{ruling(verdict)}: {verdict['cause']}" in each]
            assert set(re.findall(r"(\w+)\.test", paragraph)) == {name}


def test_report_triages_what_has_no_verdict_yet(workshop):
    workshop.write({"shift": source(*SHIFT, fault="unsigned")})
    workshop.run()
    assert "**driver, confirmed:**" in workshop.command("report", "shift.test").stdout


def test_a_verdict_that_was_saved_without_a_proof_is_only_suspected(workshop):
    workshop.write({"shift": source(*SHIFT, fault="unsigned")})
    workshop.run("--store", "old.db")
    workshop.triage("--store", "old.db")
    with Store(workshop.root / "old.db") as store:
        store.set_note("verdicts:shift.test", store.note("verdicts:shift.test").replace(',"proved":true', ""))
    assert "verdict: driver, suspected" in workshop.command("matrix", "--store", "old.db").stdout


@pytest.mark.parametrize("command", ["ingest", "merge"])
def test_another_machine_confirms_a_verdict_from_the_result_file(workshop, command):
    workshop.write({"shift": source(*SHIFT, fault="unsigned")})
    workshop.run("--json", "results.jsonl")
    workshop.command(command, "results.jsonl", "--store", "far.db")
    verdict = workshop.triage("--store", "far.db", "--suite", workshop.suite)["shift"]
    assert ruling(verdict) == "driver, confirmed"
    assert workshop.triage("--store", "far.db")["shift"] == verdict


def test_the_modules_of_a_result_file_are_bounded(monkeypatch):
    monkeypatch.setattr(exchange, "MOST_MODULE_BYTES", 10)
    monkeypatch.setattr(exchange, "MOST_MODULE_BYTES_IN_FILE", 16)
    sizes = {"known": ("w", 2), "huge": ("W", 11), "new": ("W", 8), "newer": ("W", 7)}
    results = [result(test, QC_CLANG, letter, offloads=bytes(size)) for test, (letter, size) in sizes.items()]
    lines = exchange.to_lines([Column(ci_run(QC_CLANG), results)])
    assert [line.test for line in lines if line.offloads] == ["new", "newer"]


def test_every_view_counts_the_same_causes(capfd):
    metal, crash = "macOS Metal DXC", replace(CRASH, module="qcgpu.dll", signature="crash in qcgpu.dll: SIGSEGV")
    tests = ["a", "b", "c", "d"]
    record(
        (ci_run(metal), [result(*each) for each in zip(tests, [metal] * 4, "FFWW", strict=True)]),
        (ci_run("macOS Metal Clang"), [result(test, "macOS Metal Clang", "-") for test in tests]),
        (ci_run(QC_CLANG), [result(test, QC_CLANG, "C", outcome=crash) for test in "ef"]),
        (ci_run(AMD_CLANG), [result("e", AMD_CLANG, "P"), result("f", AMD_CLANG, "F")]),
    )
    main(["triage"])
    printed = capfd.readouterr().out
    assert "7 faults with 6 causes" in printed and "unknown, suspected" not in printed
    main(["matrix"])
    shown = re.findall(r"(?m)^  verdict: (.*)", capfd.readouterr().out)
    script = (dashboard(Path("site")).parent / "data" / "overview.js").read_text("utf-8")
    cards = json.loads(script[script.index("(") + 1 : script.rindex(")")])["causes"]
    assert sorted(shown) == sorted(f"{each['verdict']['ruling']}: {each['verdict']['cause']}" for each in cards)
    assert len(shown) == 6 and all(line in printed for line in shown)
    [card] = [each for each in cards if "qcgpu" in each["title"]]
    assert (card["verdict"]["blame"], len(card["tests"]), len(card["on"])) == ("driver", 2, 1)


def test_a_log_confirms_nothing_about_rows_that_have_none():
    crash = replace(CRASH, step=Step.COMPILE, module="")
    letters = {QC_CLANG: "C", AMD_CLANG: "F", "Windows Vulkan QC DXC": "F"}
    for name, letter in letters.items():
        record((ci_run(name), [result("t", name, letter, outcome=crash if letter == "C" else None)]))
    verdicts = {each.configurations: each for each in triage().verdicts}
    assert [names for names, each in verdicts.items() if each.confidence == "confirmed"] == [(QC_CLANG,)]
    assert not any("DXC crashes" in each.cause for each in verdicts.values())


def judge(**letters):
    for name, letter in letters.items():
        words = name.split("_")
        features = {"DXC", "Clang", "vkd3d", "Lavapipe", *Api}.intersection(words)
        configuration = configuration_with(" ".join(words), features)
        record((ci_run("", configuration=configuration), [result("t", configuration.name, letter)]))
    [verdict] = triage().verdicts
    return " ".join([verdict.cause, *verdict.evidence])


@pytest.mark.parametrize(("other", "same"), [("Linux_Vulkan_NVIDIA_DXC", False), ("Linux_Vulkan_RADV_DXC", True)])
def test_unknown_devices_are_one_only_if_their_names_differ_by_the_compiler(other, same):
    assert ("another compiler passes there" in judge(Linux_Vulkan_RADV_Clang="W", **{other: "P"})) == same


@pytest.mark.parametrize("other", ["DirectX_vkd3d_DXC", "Vulkan_box_DXC"])
def test_a_layer_or_an_unknown_device_is_no_unrelated_driver(other):
    assert "unrelated" not in judge(Vulkan_Lavapipe_DXC="W", **{other: "W"})


def test_a_report_on_dxcs_own_suite_names_its_compiler_and_host():
    Path("issue.txt").write_text(
        "a.hlsl fails on ARM64 Windows, but passes on Linux\n\n"
        "FAIL: Clang :: Spirv/a.hlsl (1 of 2)\n"
        "******************** TEST 'Clang :: Spirv/a.hlsl' FAILED ********************\n"
        'Script:\n--\ndxc.EXE a\n--\nExit Code: 1\n\nCommand 0: "C:\\b/dxc.EXE" "a"\nCommand 0 Result: 1\n'
        "Command 0 Stderr:\nfatal error: generated SPIR-V is invalid: no reason\n",
        encoding="utf-8",
    )
    ingest([Path("issue.txt")])
    written = report("a.hlsl")
    assert written.title == "[DXC] Spirv/a.hlsl compiles to an invalid module on ARM64"
    assert "DXC on Windows ARM64" in written.body and "Clang" not in written.body and "D3D12" not in written.body
