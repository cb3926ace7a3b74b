import json
import re

import pytest

from shadertrial.cli import main
from shadertrial.records import Configuration, Kind, Result, Run, Status
from shadertrial.report.jsonl import write_json_lines
from shadertrial.results.exchange import to_lines
from shadertrial.results.timeline import Column
from tests.results.readers.samples import CRASH, LOG, MISMATCH, SUM, TABLE, body, failure, stamped

QC = "Windows Vulkan QC Clang"
MARKDOWN = re.sub(r"(?m)^[╭╰].*\n", "", re.sub(r"[│├┼┤]", "|", TABLE).replace("─", "-"))


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        re.sub(" +", " ", TABLE),
        TABLE.split("\n", 3)[3],
        MARKDOWN,
        re.sub(r"(?m)^\||\|$", "", MARKDOWN),
        TABLE.replace("Math/sum.test", r"test\Math\sum"),
        re.sub(r" *│ *", "\t", re.sub(r"(?m)^[╭╰├].*\n", "", TABLE)),
        stamped(TABLE),
        MARKDOWN.replace("FAIL", "**FAIL**").replace("7000002", "[7000002](u)"),
    ],
    ids=["box", "collapsed", "no header", "markdown", "no outer pipes", "typed path", "tabs", "stamped", "marked up"],
)
def test_a_table_gives_a_run_for_each_row(read, table):
    reading = read(table)
    assert len(reading.cells) == 3
    cell = reading.columns[QC]
    assert (cell.run.id, cell.run.started) == ("7000002", "2026-02-01T09:00:00Z")
    assert (cell.result.test, cell.result.status) == ("Math/sum.test", "FAIL")


@pytest.mark.parametrize(
    "report",
    [
        f"{TABLE}\nLogs: https://github.com/o/r/actions/runs/7000002/job/9#step:12:3\n\n{SUM}",
        TABLE + SUM,
        SUM.removesuffix("*" * 20 + "\n") + TABLE,
        TABLE + SUM[SUM.index("Exit Code") :],
        TABLE + stamped(SUM),
        stamped(SUM) + TABLE,
        stamped(TABLE + SUM, "test\tUNKNOWN STEP\t"),
    ],
    ids=["linked", "by suite", "log first", "no banner", "raw log", "raw log first", "all through gh"],
)
def test_a_log_joins_its_row(read, report):
    reading = read(report)
    assert {cell.run.id for cell in reading.cells if cell.result.outcome} == {"7000002"}
    assert {each.run.id for each in reading.done.runs} == {"7000001", "7000002", "7000003"}
    assert sum(sum(each.statuses.values()) for each in reading.done.runs) == 3


def test_a_log_of_another_run_takes_only_the_rows_configuration(read):
    reading = read(f"{TABLE}https://mirror.example/o/r/actions/runs/7000009/job/1?pr=12\n{SUM}")
    [run] = [each.run for each in reading.done.runs if each.run.id == "7000009"]
    assert (run.configuration.name, run.pull_request, run.url) == (QC, 12, "")


def test_a_link_is_not_stretched_over_a_second_log(read):
    other = SUM.replace("clang-vk", "vk")
    reading = read(f"{TABLE}https://github.com/o/r/actions/runs/7000002\n{SUM}With DXC too:\n{other}")
    assert {cell.run.id for cell in reading.cells if cell.result.outcome} == {"7000002", "7000003"}


RUN = "https://github.com/o/r/actions/runs/"
BOTH = TABLE.replace("QC DXC   ", "NVIDIA Clang")


def test_links_that_follow_their_logs_go_with_them(read):
    crash = failure("sum.test", body("sum.test", CRASH, 0xC0000005))
    reading = read(f"{BOTH}{SUM}From {RUN}7000002\n{crash}From {RUN}7000003\n")
    kinds = {cell.run.id: cell.result.outcome.kind for cell in reading.cells if cell.result.outcome}
    assert kinds == {"7000002": Kind.WRONG_VALUE, "7000003": Kind.CRASH}


def test_a_link_after_a_log_may_be_to_a_good_run(read):
    assert read(f"{TABLE}{SUM}It passes in {RUN}7000001\n").columns[QC].result.outcome
    reading = read(f"{SUM}It passed in {RUN}7000001\n", configuration=QC)
    assert reading.columns[QC].run.id.startswith("log-") and "not used" in reading.notes[-1]


def test_output_that_fits_two_rows_joins_neither(read):
    reading = read(TABLE + MISMATCH)
    assert len(reading.cells) == 3 and not reading.outcomes and "left out" in reading.notes[0]
    assert read(TABLE + MISMATCH, configuration=QC).columns[QC].result.outcome.mismatches


@pytest.mark.parametrize(
    "title",
    ["[QC][Vulkan] sums are wrong", "Sums are wrong on Windows Vulkan QC Clang", "On windows-qc, check-hlsl-clang-vk"],
)
def test_prose_can_name_the_configuration(read, title):
    assert list(read(f"{title}\n{SUM}").columns) == list(read(f"{title}\n{stamped(SUM)}").columns) == [QC]


def test_the_workflow_where_a_test_passes_is_not_taken_for_the_logs(read):
    aside = "It passes on Windows Vulkan AMD Clang, but not here."
    assert "--configuration" in read(f"{aside}\n{SUM}").error
    assert list(read(f"[QC][Vulkan] sums\n{aside}\n{SUM}").columns) == [QC]
    assert list(read(f"[QC][Vulkan] sums\nCompare Windows Vulkan AMD Clang.\n{SUM}").columns) == [QC]


def test_a_title_places_one_log_of_a_test(read):
    reading = read(f"[QC][Vulkan] sums\n{SUM}On Intel:\n{SUM.replace('3, 9, 7', '0, 0, 0')}")
    assert len(reading.done.runs) == 1 and any("left out" in note for note in reading.notes)


def test_a_flag_that_the_table_overrules_is_mentioned(read):
    assert "is not used" in read(TABLE + SUM, configuration="Windows Vulkan AMD Clang").notes[0]


def test_a_longer_name_is_another_workflow(read):
    assert f"{QC} Debug" in read(TABLE.replace(QC, f"{QC} Debug")).columns


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.encode("cp1252", "replace"), "UTF-8"),
        (TABLE.encode().decode("cp437"), "UTF-8"),
        (TABLE.encode("utf-16-le"), "byte-order mark"),
        (TABLE.replace("sum.test │\n│ 2", "su │\n│ │ │ │ │ │ m.test │\n│ 2"), "print it wider"),
    ],
    ids=["bars lost", "bars garbled", "no mark", "wrapped"],
)
def test_a_table_that_cannot_be_read_is_not_passed_over(read, table, cause):
    reading = read(table, configuration=QC)
    assert cause in reading.error and not reading.cells


def test_a_short_row_of_a_grid_starts_at_the_left(read):
    assert list(read("| Test | Clang | DXC |\n|-|-|-|\n| Math/a.test | FAIL |\n").columns) == ["Clang"]


def test_a_heading_ends_with_its_list(read):
    lists = "Failed Tests (1):\n  OffloadTest-vk :: a.test\n\nThese pass now:\n  OffloadTest-vk :: b.test\n"
    reading = read(lists, configuration="desk")
    assert reading.statuses == {"a.test": "FAIL"} and any("b.test without its status" in n for n in reading.notes)


def test_an_xpass_without_its_first_character_is_no_pass(read):
    assert read(failure("a.test", "Exit Code: 0", "XPASS")[1:], configuration=QC).statuses == {"Math/a.test": "XPASS"}


def test_a_crash_in_a_jobs_build_is_no_tests_failure(read):
    assert "no test results" in read(stamped(f"Complete job name: Windows-Vulkan-QC-Clang\n{CRASH}")).error


def test_xunit_in_a_fence(read):
    xunit = '<?xml version="1.0"?>\n<testsuite name="s"><testcase classname="s.A" name="b.test"/></testsuite>'
    assert read(f"```xml\n{xunit}\n```\n").statuses == {"A/b.test": "PASS_OR_XFAIL"}


def test_tags_that_leave_several_workflows_are_not_enough(read):
    assert "--configuration" in read(f"[Vulkan][Clang] sums are wrong\n{SUM}").error


def test_a_tick_is_not_guessed_at(read):
    grid = "| Test | Clang Vulkan | DXC Vulkan |\n|---|:-:|:-:|\n| `Math/a.test` | ✅ | - |\n"
    assert "--status" in read(grid).error
    [cell] = read(grid, status=Status.XPASS).cells
    assert (cell.result.status, cell.run.configuration.features) == ("XPASS", {"Clang", "Vulkan"})


def test_a_status_page(read):
    page = (
        "\x1b[1m## windows-qc-clang-vk.yaml\x1b[0m (failure)\n - Name: Windows Vulkan QC Clang\n"
        " - Timestamp: 2026-06-01T00:00:00Z\n - llvm/llvm-project: abcdef1234\n"
        " - llvm/llvm-project range: 1234567..abcdef1\n"
        "\nFAIL: Math/a.test\nXPASS: Math/b.test\n\n## macos-dxc-mtl.yaml (success)\n - Name: macOS Metal DXC\n"
    )
    reading = read(page)
    assert reading.statuses == {"Math/a.test": "FAIL", "Math/b.test": "XPASS"}
    assert (reading.columns[QC].run.compiler_commit, len(reading.columns)) == ("abcdef1234", 1)


def test_an_ambiguous_date_is_refused(read):
    assert "'01/02/2026'" in read(TABLE.replace("2026-02-01T09:00:00Z", "01/02/2026")).error


def test_results_from_another_machine(read, tmp_path):
    run = Run(id="a1", configuration=Configuration(name="dxc/gpu", features=frozenset({"NV"})))
    result = Result(test="a.test", configuration="dxc/gpu", status=Status.XFAIL)
    write_json_lines(str(tmp_path / "r.jsonl"), to_lines([Column(run, [result])]))
    [cell] = read((tmp_path / "r.jsonl").read_text("utf-8").replace("\n", "\r\n").encode("utf-16")).cells
    assert (cell.run, cell.result) == (run, result)


def test_the_command_goes_on_past_a_bad_source_and_changes_nothing_twice(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/windows-qc-clang-vk.log").write_text(LOG, encoding="utf-8")
    (tmp_path / "logs/notes.txt").write_text("nothing", encoding="utf-8")
    assert main(["ingest", "missing.log", "logs"]) == 2
    printed = capsys.readouterr()
    assert "6 results read, 6 new" in printed.out and "error: missing.log" in printed.err
    assert main(["ingest", "logs", "--json", "runs.jsonl"]) == 0
    assert "6 results read, 0 new" in capsys.readouterr().out
    assert json.loads((tmp_path / "runs.jsonl").read_bytes())["statuses"]["FAIL"] == 2
