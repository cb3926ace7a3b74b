"""`matrix`, `history` and `report`, as a user calls them."""

import io
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from shadertrial.api import matrix, report
from shadertrial.records import Action, Api, Blame, Confidence, Verdict
from shadertrial.report.tables import Layout
from shadertrial.results.store import Store
from shadertrial.triage.saved import save_verdicts
from tests.programs import command
from tests.stores import (
    AMD_CLANG,
    CRASH,
    QC_CLANG,
    STORE,
    WORKFLOWS,
    ci_run,
    everywhere,
    local,
    record,
    record_days,
    record_hostile,
    result,
)

DOT = "Feature/Lib/dot.32.test"


@pytest.fixture
def history():
    for test in (DOT, "Feature/Lib/cross.test"):
        record_days(test, everywhere({"Lavapipe": None, "QC && Vulkan && Clang": "PPC"}, "PPP"))
    record_days("Basic/known.test", everywhere({"Metal && DXC": "wwc", "NV && Vulkan && DXC": "PFP"}, None))


def json_lines(capfd, *arguments):
    return [json.loads(line) for line in command(capfd, *arguments, "--json", "-")[1].splitlines()]


def test_the_table_has_failures_first_and_the_condition_after(history, capfd):
    status, output = command(capfd, "matrix", "dot.32")
    header, first, *_ = (
        [cell.strip() for cell in line.split("│")[2:-1]] for line in output.splitlines() if "│" in line
    )
    assert header == ["timestamp", "run-id", "workflow", "status", "test"]
    assert first == ["2026-01-03T00:00:00Z", "1003", QC_CLANG, "FAIL", DOT]
    assert "condition: QC && Vulkan && Clang" in output
    assert "Windows ARM64 Lavapipe Clang would settle it" in output
    assert status == 1


def test_the_table_can_be_ingested_again(history, capfd):
    Path("pasted.txt").write_text(command(capfd, "matrix", DOT)[1], "utf-8")
    assert command(capfd, "ingest", "pasted.txt", "--store", "copy.db")[0] == 0
    copied, original = (
        [(c.run.id, c.result.status) for c in matrix([DOT], store=s)[0].cells] for s in ("copy.db", None)
    )
    assert copied == original


def test_the_overview_makes_one_bug_one_entry_and_calls_out_what_xfail_hides(history, capfd):
    _, output = command(capfd, "matrix")
    assert f"2 tests: {CRASH.signature}" in output
    assert re.search(rf"^{DOT} +(\. +)+F( +\.)+$", output, re.MULTILINE)
    assert "Basic/known.test on macOS Metal DXC: the XFAIL changed kind, from wrong value to crash" in output
    assert "flaky, failing 1 of its last 3 runs" in output
    causes = command(capfd, "matrix", "--causes")[1]
    assert f"2 tests: {CRASH.signature}\n  verdict: driver, suspected: QC crashes" in causes
    assert f"1 test: {CRASH.signature}\n  verdict: driver, suspected: Metal crashes" in causes


def test_a_few_configurations_are_spelled_out(history, capfd):
    status, output = command(capfd, "matrix", "Basic", "--grid")
    assert output.splitlines()[1].split() == ["Basic/known.test", "XFAIL", "PASS"]
    assert status == 0


def test_json_has_a_line_for_each_test_and_configuration(history, capfd):
    lines = json_lines(capfd, "matrix")
    assert len({(line["test"], line["configuration"]) for line in lines}) == len(lines) == 52
    [failure] = [line for line in lines if line["test"] == DOT and line["status"] == "FAIL"]
    assert (failure["condition"], failure["first_bad"]["run"]) == ("QC && Vulkan && Clang", "1003")


@pytest.mark.parametrize(
    "name", [DOT, "dot.32", "Lib/dot.32.test", r".\test\Feature\Lib\dot.32.test", f"/src/test/{DOT}", "*dot*"]
)
def test_ways_to_name_a_test(history, name):
    assert [standing.test for standing in matrix([name])] == [DOT]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["matrix", "dot.23.test"], f"did you mean {DOT}"),
        (["history", "Feature/Lib"], "matches 2 tests"),
        (["matrix", "--run", "9"], "no run 9; its latest is 1003"),
        (["matrix", "--branch", "dev"], "no runs of dev"),
        (["report", DOT, "--configuration", AMD_CLANG], f"but on {QC_CLANG}"),
        (["dashboard", "--store", "nowhere.db"], "no store here"),
        (["xfail", "."], "none of these tests has results"),
    ],
)
def test_mistakes_are_explained(history, capfd, arguments, message):
    status, output = command(capfd, *arguments)
    assert (status, message in output) == (2, True)


def test_history_names_the_first_bad_run_and_its_commit_ranges(history, capfd):
    _, output = command(capfd, "history", DOT)
    story = output.split("\n\n")[1]
    assert story.startswith(f"{QC_CLANG}: regressed")
    for words in ("first bad: run 1003", "compiler commits c000002..c000003", "suite commits 5000002..5000003"):
        assert words in story
    [line] = [line for line in json_lines(capfd, "history", DOT) if line["trend"] == "regressed"]
    assert [(each["status"], each["runs"]) for each in line["transitions"]] == [("PASS", 2), ("FAIL", 1)]


def test_a_pull_request_is_judged_against_main_and_kept_out_of_it(history, capfd):
    def push(day, name):
        record((ci_run(name, day, event="pull_request", pull_request=day), [result(DOT, name, "C")]))

    push(5, QC_CLANG)
    push(6, AMD_CLANG)
    assert command(capfd, "matrix", "--pr", 5)[0] == 0
    status, output = command(capfd, "matrix", "--pr", 6)
    assert (status, output.splitlines()[1].split()[:4]) == (1, ["PASS", "->", "FAIL", DOT])
    assert json_lines(capfd, "matrix", "--run", "latest")[0]["change"] == "broken"
    assert matrix([DOT])[0].faults[0].configurations == (QC_CLANG,)


def test_a_report_has_what_a_maintainer_needs(history, capfd):
    status, output = command(capfd, "report", DOT)
    assert status == 0
    assert output.startswith(f"# [QC][Vulkan][Clang] {DOT} crashes in gpu.dll\n")
    assert output.count(f"| {DOT} |") == sum("Lavapipe" not in name for name in WORKFLOWS)
    for words in (
        CRASH.excerpt,
        "**driver, suspected:**",
        "c000002..c000003",
        f"shadertrial run {DOT} --compiler clang --device vulkan:Qualcomm",
    ):
        assert words in output


@pytest.mark.parametrize(
    ("blame", "tracker"), [("compiler", "DirectXShaderCompiler"), ("driver", "mesa"), ("test", "offload-test-suite")]
)
def test_a_report_of_a_local_run_names_the_tracker_of_whoever_is_blamed(blame, tracker):
    box = local("dxc/lvp", "DXC", "Vulkan", "Lavapipe", compiler="DXC", api=Api.VULKAN, driver_version="26.2.3")
    record((ci_run("", configuration=box, origin="local", event=""), [result("t", box.name, "W")]))
    verdict = Verdict(
        test="t",
        configurations=(box.name,),
        signature="",
        blame=Blame(blame),
        confidence=Confidence.CONFIRMED,
        condition="",
        cause="the `cause`",
        evidence=("a witness",),
        action=Action.REPORT,
        next_step="file it with the compiler: `shadertrial report t` writes the issue",
    )
    standings = matrix()
    with Store(STORE) as store:
        save_verdicts(store, standings, [verdict])
    written = report("t")
    assert written.title == "[Lavapipe][Vulkan][DXC] t gives wrong values"
    assert tracker in written.tracker.url and written.tracker.url not in written.body and "Next:" not in written.body
    for words in (f"**{blame}, confirmed:** the `cause`", "- a witness", "26.2.3"):
        assert words in written.body


def test_hostile_text_stays_text_in_markdown():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report(record_hostile()).markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert not [token for token in tokens + inline if token.type.startswith(("html", "image", "em_", "s_"))]
    assert all(token.attrs["href"].startswith("https://github.com/") for token in inline if token.type == "link_open")
    assert not [token for token in inline if token.type == "text" and re.search(r"@k|#1\b|https:", token.content)]
    assert sum(token.tag == "h1" for token in tokens) == 2
    assert any("\n# l\n::error::m" in token.content for token in tokens if token.type == "fence")


@pytest.mark.parametrize("arguments", [["matrix"], ["matrix", "*"], ["matrix", "--run", "latest"], ["history", "*"]])
def test_hostile_text_cannot_drive_the_terminal(capfd, arguments):
    record_hostile()
    status, output = command(capfd, *arguments)
    assert (status, "onerror" in output) == (1, True)
    assert not re.search("[\x1b\x9b\x07\u202e]|^::error", output, re.MULTILINE)


def test_json_keeps_each_record_on_its_line_and_the_terminal_safe(capfd):
    name = "a\u2028\x85\x9bé.test"
    record_days(name, {QC_CLANG: "P"})
    [line] = command(capfd, "matrix", "--json", "-")[1].splitlines()
    assert line.isprintable() and json.loads(line)["test"] == name


def test_a_stream_that_cannot_take_box_drawing_gets_ascii():
    assert Layout(io.TextIOWrapper(io.BytesIO(), "cp1252")).box(["a"], [["b"]])[:2] == ["+---+", "| a |"]
