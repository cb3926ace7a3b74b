"""Logs that lack something: their end, their test's folder, a flag or a date."""

import os
import shutil

import pytest

from shadertrial.api import Hints, ingest
from shadertrial.records import Kind, Result, Status, Step
from shadertrial.results.store import Store
from shadertrial.toolchain.settings import Settings
from shadertrial.triage.files import find_test
from tests.results.readers.samples import CRASH, MISMATCH, SUM, body, failure
from tests.stores import latest_cells

QC = "Windows Vulkan QC Clang"
CRASHED = failure("a.test", body("a.test", CRASH, 0xC0000005))


@pytest.mark.parametrize(
    "log",
    [
        CRASHED[: CRASHED.index("offloader.exe")],
        CRASHED[: CRASHED.index("# RUN: at line 21")],
        CRASHED[: CRASHED.index("Command Output")] + "Command Output (stderr):\n--\n+ split-file a.test a.tmp\n",
    ],
    ids=["in the next RUN line", "after the compile", "external shell"],
)
def test_a_cut_log_does_not_blame_its_last_command(read, log):
    [outcome] = read(log, configuration=QC).outcomes.values()
    assert (outcome.kind, outcome.step, outcome.line) == (Kind.CRASH, None, None)
    assert "the log ends before" in outcome.message


def test_output_after_a_gap_is_not_that_of_the_command_before_it(read):
    log = SUM[: SUM.index("offloader.exe")] + "...\n" + SUM[SUM.index("# .---command stdout") :]
    [outcome] = read(log, configuration=QC).outcomes.values()
    assert (outcome.kind, outcome.step) == (Kind.WRONG_VALUE, Step.EXECUTE)


def test_all_missing_flags_are_asked_for_at_once(read):
    output, listed = read(MISMATCH), read("OffloadTest-vk :: Math/a.test\n")
    assert "--test" in output.error and "--configuration" in output.error and not output.cells
    assert "--status" in listed.error and "--configuration" in listed.error and not listed.cells


def ingested(folder, *names):
    store = folder / "results.db"
    assert not ingest(
        [folder / name for name in names], hints=Hints(configuration=QC), store=store, settings=Settings()
    ).errors
    with Store(store) as opened:
        return {test: cells[0].result.status for test, cells in latest_cells(opened).items()}


def test_a_bare_file_name_in_the_title_is_the_test(read):
    assert read(f"# sum.test is red.\n{MISMATCH}", configuration=QC).statuses == {"sum.test": "FAIL"}


def test_a_bare_file_name_is_found_in_the_suite_unless_two_tests_have_it(tmp_path):
    for name in ("A/one.test", "A/two.test", "B/two.test"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    one, two = (Result(test=name, configuration=QC, status=Status.FAIL) for name in ("one.test", "two.test"))
    assert (find_test(one, tmp_path).path, find_test(two, tmp_path)) == (tmp_path / "A/one.test", None)


@pytest.mark.parametrize(
    ("older", "newer", "gap", "commands"),
    [
        ("night-9.log", "night-10.log", 0, [["."]]),
        ("night-9.log", "night-10.log", -5, [["night-10.log", "night-9.log"]]),
        ("night-9.log", "night-10.log", 86400, [["night-10.log"], ["night-9.log"]]),
        ("thursday.log", "friday.log", 86400, [["."]]),
        ("lit.log.2", "lit.log.1", 86400, [["."]]),
    ],
    ids=["one age", "copied in the shell's order", "one at a time", "no numbers", "rotated"],
)
def test_the_newer_of_two_undated_logs_has_the_last_word(tmp_path, older, newer, gap, commands):
    (logs := tmp_path / "logs").mkdir()
    for name, status, moment in ((older, "FAIL", 1.7e9), (newer, "PASS", 1.7e9 + gap)):
        (logs / name).write_text(f"{status}: OffloadTest-clang-vk :: a.test (1 of 1)\n", encoding="utf-8")
        os.utime(logs / name, (moment, moment))
    *_, last = [ingested(tmp_path, *(f"logs/{name}" for name in names)) for names in commands]
    assert last == {"a.test": "PASS"}


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_undated_logs_in_an_archive_keep_their_ages(tmp_path, format):
    (logs := tmp_path / "logs").mkdir()
    for name, status, moment in (("thursday.log", "FAIL", 1.7e9), ("friday.log", "PASS", 1.7e9 + 86400)):
        (logs / name).write_text(f"{status}: OffloadTest-clang-vk :: a.test (1 of 1)\n", encoding="utf-8")
        os.utime(logs / name, (moment, moment))
    assert ingested(tmp_path, shutil.make_archive(str(logs), format, logs)) == {"a.test": "PASS"}
