import gzip
import io
import random
import re
import subprocess
import sys
import tarfile

import pytest
from msgspec.structs import replace

from shadertrial.records import Kind, Status, Step
from shadertrial.results.readers import files, lit_log
from tests.results.readers.samples import (
    CHECKOUTS,
    COMPILER_COMMIT,
    CRASH,
    LOG,
    MISMATCH,
    STATUSES,
    SUITE_COMMIT,
    SUM,
    TABLE,
    body,
    failure,
    stamped,
    zipped,
)

QC = "Windows Vulkan QC Clang"


def essentials(reading):
    """All but the excerpt, which keeps the spacing that it was given."""
    assert not reading.error
    return reading.statuses, {test: replace(outcome, excerpt="") for test, outcome in reading.outcomes.items()}


def tarred(name, data):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def test_a_log_gives_statuses_and_outcomes(read):
    reading = read(LOG, configuration=QC)
    assert reading.statuses == STATUSES
    wrong, crash = reading.outcomes["Math/sum.test"], reading.outcomes["Math/dot.test"]
    assert (wrong.step, wrong.line, wrong.message) == (
        Step.EXECUTE,
        21,
        "Sums[1] is 9, expected -5 (1 of 3 elements differ)",
    )
    assert (crash.module, crash.exit_name) == ("vendorgpu64.dll", "STATUS_ACCESS_VIOLATION")
    assert reading.outcomes["Math/abs.test"].passed
    assert "--configuration supplies Windows Vulkan QC Clang" in reading.notes[0]


COPIES = {
    "crlf": LOG.replace("\n", "\r\n"),
    "cr": LOG.replace("\n", "\r"),
    "bom": LOG.encode("utf-8-sig"),
    "powershell": LOG.replace("\n", "\r\n").encode("utf-16"),
    "collapsed": re.sub(r"\n+", "\n", re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", LOG))),
    "backslashes": LOG.replace("Math/", "Math\\"),
    "lost first line": LOG.partition("\n")[2],
    "lost star": LOG.replace("\n" + "*" * 20 + " TEST", "\n" + "*" * 19 + " TEST"),
    "colour": re.sub(r"(?m)^(\w+):", "\x1b[1;31m\\1\x1b[0m:", LOG),
    "line number": LOG.replace("\n****", "\n[7](https://github.com/o/r/actions/runs/1/job/2#step:12:7)****", 1),
    "quoted": re.sub(r"(?m)^", "> ", LOG),
    "indented": re.sub(r"(?m)^", "    ", LOG),
    "fenced": f"It fails:\n```yml\n{LOG}```\nThanks.",
    "ninja": "[9/10] Running the suitellvm-lit: note: using a device\n"
    + LOG.replace("PASS", "Testing:  0.. 10..\nPASS", 1),
    "gzip": gzip.compress(LOG.encode()),
    "tar": tarred("../../night.log", LOG.encode()),
    "zip in zip": zipped({"a.zip": zipped({"night.log.gz": gzip.compress(LOG.encode())}), "readme": "no results"}),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_is_the_same_run(read, copy):
    clean, other = read(LOG, configuration=QC), read(COPIES[copy], configuration=QC)
    assert essentials(other) == essentials(clean)
    assert other.cells[0].run == clean.cells[0].run


@pytest.mark.parametrize("chunk", [7, 64, 1000])
@pytest.mark.parametrize("prefix", ["", "Windows-VK-QC-Clang / test\tUNKNOWN STEP\t"])
def test_wrappers_and_block_boundaries_change_nothing(read, monkeypatch, chunk, prefix):
    clean = read(LOG, configuration=QC)
    monkeypatch.setattr(files, "CHUNK", chunk)
    raw = stamped(f"Complete job name: Windows-VK-QC-Clang / test\n{CHECKOUTS}{'[1/9] Building' * 400}\n{LOG}", prefix)
    reading = read(raw.replace("\n", "\r\n").encode("utf-8-sig"))
    assert (reading.statuses, reading.outcomes) == (clean.statuses, clean.outcomes)
    run = reading.columns[QC].run
    assert (run.started, run.compiler_commit, run.suite_commit) == (
        "2026-02-03T04:05:06Z",
        COMPILER_COMMIT,
        SUITE_COMMIT,
    )


def test_the_jobs_of_a_pull_request_are_kept_apart(read):
    jobs = [f"Exec-Tests-Extra (windows-{runner}, check-hlsl-clang-vk)" for runner in ("amd", "qc")]
    text = stamped(CHECKOUTS, f"{jobs[0]} / build\tCheckout\t")
    text += "".join(stamped(LOG, f"{job} / test\tRun HLSL Tests\t") for job in jobs)
    runs = {name: cell.run for name, cell in read(text).columns.items()}
    assert {name: run.compiler_commit for name, run in runs.items()} == {
        "Windows Vulkan AMD Clang": COMPILER_COMMIT,
        QC: "",
    }
    assert {run.event for run in runs.values()} == {"pull_request"}


def test_an_actions_archive_is_read_once_for_each_job(read):
    job = "Windows-Lavapipe-AMD-Clang"
    members = {
        f"0_{job} _ test.txt": stamped(LOG),
        f"1_{job} _ build.txt": stamped(CHECKOUTS),
        f"{job} _ test/9_Run HLSL Tests.txt": stamped(LOG),
    }
    [received] = read(zipped(members), "logs.zip").done.runs
    assert received.run.compiler_commit == COMPILER_COMMIT
    assert received.run.configuration.features >= {"Lavapipe"} and "AMD" not in received.run.configuration.features


def test_a_run_too_large_to_hold_stays_one_run(read, monkeypatch):
    monkeypatch.setattr(lit_log, "MAX_HELD_TEXT", 10)
    reading = read(LOG, configuration=QC)
    assert reading.statuses == STATUSES and len({cell.run.id for cell in reading.cells}) == 1


def test_two_suites_of_one_run_get_a_column_each(read):
    lines = "PASS: OffloadTest-vk :: a.test (1 of 2)\nXFAIL: OffloadTest-clang-d3d12 :: a.test (2 of 2)\n"
    columns = read(
        f"{lines}PASS: OffloadTest-Unit :: Image/0/1 (3 of 3)\n", configuration="desk", features=("NV",)
    ).columns
    assert {name: (cell.result.status, cell.run.configuration.features) for name, cell in columns.items()} == {
        "desk (OffloadTest-vk)": ("PASS", {"DXC", "Vulkan", "NV"}),
        "desk (OffloadTest-clang-d3d12)": ("XFAIL", {"Clang", "DirectX", "NV"}),
    }


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Exit Code: 0", "XPASS"),
        (body("a.test", MISMATCH), "FAIL"),
        ("Exit Code: -9\nTimeout: Reached timeout", "TIMEOUT"),
    ],
)
def test_a_banner_alone_takes_its_status_from_the_body(read, text, status):
    assert read(failure("a.test", text).partition("\n")[2], configuration=QC).statuses == {"Math/a.test": status}


@pytest.mark.parametrize("start", ["Exit Code", "# RUN: at line 21", ".---command stderr", "# | Test failed"])
def test_a_paste_that_starts_inside_the_body(read, start):
    reading = read(SUM[SUM.index(start) :], configuration=QC, test=r"test\Math\sum")
    assert reading.statuses == {"Math/sum.test": "FAIL"}
    assert (
        reading.outcomes["Math/sum.test"].mismatches == read(SUM, configuration=QC).outcomes["Math/sum.test"].mismatches
    )


def test_bare_output_needs_the_name_of_its_test(read):
    assert "--test" in read(CRASH, configuration=QC).error
    outcome = read(f"Math/dot.test dies:\n{CRASH}", configuration=QC).outcomes["Math/dot.test"]
    assert (outcome.step, outcome.signature) == (Step.EXECUTE, "crash in vendorgpu64.dll: STATUS_ACCESS_VIOLATION")


def test_summary_lists(read):
    listed = "  OffloadTest-clang-vk :: Math/a.test\n"
    assert read(f"Unexpectedly Passed Tests (1):\n{listed}", configuration=QC).statuses == {"Math/a.test": "XPASS"}
    assert "--status" in read(listed, configuration=QC).error
    assert read(listed, configuration=QC, status=Status.FAIL).statuses == {"Math/a.test": "FAIL"}


def test_a_tests_output_cannot_forge_a_status(read):
    forged = "PASS: OffloadTest-clang-vk :: Math/other.test (1 of 1)"
    assert read(failure("a.test", body("a.test", forged)), configuration=QC).statuses == {"Math/a.test": "FAIL"}


def test_the_external_shell(read):
    text = (
        "Exit Code: {}\n\nCommand Output (stdout):\n--\nUsing Metal API\n--\nCommand Output (stderr):\n--\n"
        "/b/dxc a.hlsl # RUN: at line 4\n+ /b/dxc a.hlsl\n/b/offloader a.o | /b/FileCheck a # RUN: at line 5\n"
        "+ /b/FileCheck a\n+ /b/offloader a.o\n{}\n--\n"
    )
    refused = text.format(2, "gpu-exec: error: Failed to make a library.\nFileCheck error: '<stdin>' is empty.")
    unmatched = text.format(1, "a:9:10: error: CHECK: expected string not found in input\n# CHECK: Data: [ 1 ]")
    outcomes = read(failure("a.test", refused) + failure("b.test", unmatched), configuration="mac").outcomes
    assert [(each.kind, each.step, each.line, each.consequences) for each in outcomes.values()] == [
        (Kind.DEVICE_ERROR, Step.EXECUTE, 5, (Step.CHECK,)),
        (Kind.WRONG_VALUE, Step.CHECK, 5, ()),
    ]


def test_the_script_form(read):
    text = (
        'Script:\n--\ndxc.EXE a | FileCheck.EXE a\n--\nExit Code: 2147500037\n\nCommand 0: "C:\\b/dxc.EXE" "a"\n'
        "Command 0 Result: 2147500037\nCommand 0 Output:\n\nCommand 0 Stderr:\na.hlsl:1:2: error: no such thing\n\n"
        'Command 1: "C:\\b/FileCheck.EXE" "a"\nCommand 1 Result: 2\nCommand 1 Stderr:\nFileCheck error: \'-\' is empty.'
    )
    reading = read(failure("a.hlsl", text, suite="Clang"))
    outcome = reading.outcomes["Math/a.hlsl"]
    assert (outcome.step, outcome.exit_name, outcome.consequences) == (Step.COMPILE, "E_FAIL", (Step.CHECK,))
    assert outcome.diagnostics == ("a.hlsl:1:2: error: no such thing",)
    assert list(reading.columns) == ["unknown (Clang)"] and "--configuration" in reading.notes[0]


def test_taef(read):
    group = "Test Authoring and Execution Framework v10 for x64\nStartGroup: Run::{0}\n{1}\nEndGroup: Run::{0} [{2}]\n"
    verify = "Using Adapter:Basic Renderer\nError: Verify: AreEqual(a, b) - Values (1, 2) [File: C:\\r.cpp, Line: 7]"
    text = failure("t.dll/Run::Add", group.format("Add", verify, "Failed"), suite="clang-taef-exec")
    text += f"PASS: clang-taef-exec :: t.dll/Run::Wave (2 of 2)\n{group.format('Wave', '', 'Skipped')}"
    reading = read(text, configuration="desk")
    assert reading.statuses == {"Math/t.dll/Run::Add": "FAIL", "t.dll/Run::Wave": "UNSUPPORTED"}
    outcome = reading.outcomes["Math/t.dll/Run::Add"]
    assert (outcome.signature, outcome.exit_code) == ("wrong output: Verify: AreEqual(a, b) - Values (N)", None)
    assert reading.cells[0].run.configuration.device == "Basic Renderer"
    assert read(group.format("Add", verify, "Failed")).statuses == {"Run::Add": "FAIL"}


def test_what_lit_itself_writes(read, tmp_path):
    suite = tmp_path / "suite"
    (suite / "Deep/Down").mkdir(parents=True)
    (suite / "lit.cfg").write_text(
        "import lit.formats\nconfig.name = 'OffloadTest-vk'\nconfig.suffixes = ['.test']\n"
        "config.test_format = lit.formats.ShTest()\n",
        encoding="utf-8",
    )
    good, bad = "RUN: echo fine\n", f"RUN: echo fine\nRUN: '{sys.executable}' -c 'exit(3)'\n"
    tests = {
        "pass.test": ("PASS", good),
        "Deep/fail.test": ("FAIL", bad),
        "Deep/Down/xfail.test": ("XFAIL", f"{bad}XFAIL: *\n"),
        "Deep/xpass.test": ("XPASS", f"{good}XFAIL: *\n"),
        "unsupported.test": ("UNSUPPORTED", f"{good}REQUIRES: Half\n"),
        "malformed.test": ("UNRESOLVED", f"{good}XFAIL: a & b\n"),
    }
    for name, (_, text) in tests.items():
        (suite / name).write_text(text, encoding="utf-8")
    command = [
        sys.executable,
        "-c",
        "import lit.main; lit.main.main()",
        "-a",
        "-j1",
        "-o",
        "r.json",
        "--xunit-xml-output=r.xml",
        suite,
    ]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stdout
    wanted = {name: status for name, (status, _) in tests.items()}
    from_log, from_json, from_xml = (
        read(*each, configuration="desk") for each in ((log,), (None, "r.json"), (None, "r.xml"))
    )
    assert from_log.statuses == from_json.statuses == wanted
    assert from_xml.statuses == wanted | dict.fromkeys(("pass.test", "Deep/Down/xfail.test"), "PASS_OR_XFAIL")
    assert from_log.outcomes["Deep/Down/xfail.test"].exit_code == 3
    for reading in (from_log, from_json, from_xml):
        assert (reading.outcomes["Deep/fail.test"].line, reading.outcomes["malformed.test"].kind) == (2, Kind.BAD_TEST)
        assert any("Half" in cell.result.reason for cell in reading.cells)
    for name, clean in (("r.json", from_json), ("r.xml", from_xml)):
        copied_from_a_browser = (tmp_path / name).read_text("utf-8").replace(" ", "\xa0")
        pasted = read(copied_from_a_browser, configuration="desk")
        assert (pasted.statuses, pasted.outcomes) == (clean.statuses, clean.outcomes)
    artifact = zipped({"vk/testresults.xunit.xml": (tmp_path / "r.xml").read_text("utf-8").encode("utf-16")})
    assert list(read(artifact, "test-results-windows-qc-check-hlsl-vk.zip").columns) == ["Windows Vulkan QC DXC"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "looked for lit's status lines"),
        (b"\x89PNG\0\xff" * 99, "looked for"),
        (LOG, "supply it with --configuration"),
        (gzip.compress(LOG.encode())[:-40], "damaged or cut short"),
        (zipped({"a": LOG})[:-30], "damaged or cut short"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))), "nested"),
        ('{"tests": [{"name": 1}]}', "$.tests[0].name"),
        ("<testsuites>\n<testsuite>", "sample.txt:2:11: malformed XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuites>&b;</testsuites>', "DTD"),
    ],
    ids=range(9),
)
def test_bad_input_is_explained(read, content, message):
    reading = read(content)
    assert message in reading.error and not reading.cells


def test_a_flag_that_contradicts_the_suite_is_refused(read):
    assert "which macOS Metal DXC does not run" in read(LOG, configuration="macos-dxc-mtl.yaml").error


def test_an_archive_that_expands_absurdly_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "EXPANSION_ALLOWANCE", 1000)
    assert "expands more than" in read(gzip.compress(bytes(8 << 20))).error


def test_damage_never_raises(read):
    generator = random.Random(5)
    whole = (TABLE + "https://github.com/o/r/actions/runs/7000002\n" + LOG).encode()
    for _ in range(80):
        content = bytearray(generator.choice([whole, whole, zipped({"a.txt": whole}), tarred("a", whole)]))
        for _ in range(generator.randint(1, 8)):
            start, source = generator.randrange(len(content) + 1), generator.randrange(len(whole))
            content[start : start + generator.choice([0, 1, 40])] = whole[
                source : source + generator.choice([0, 1, 40])
            ]
        reading = read(bytes(content), configuration=QC)
        assert reading.cells or reading.error


def test_the_dots_that_xunit_loses_from_folders(read):
    xml = """<testsuites><testsuite name="S">
    <testcase classname="S.a_b" name="first.test"/>
    <testcase classname="S.a_b" name="second.test"><failure>Exit Code: 1 in C:\\s\\a.b\\second.test</failure></testcase>
    <testcase classname="S.X_All/X_One" name="X.One.Load.test"/>
    <testcase classname="S.plain_name" name="plain.test"/>
    <testcase classname="S.S" name="out.test"><skipped message="Test not selected (--filter, --max-tests)"/></testcase>
    </testsuite></testsuites>"""
    names = {"a.b/first.test", "a.b/second.test", "X.All/X.One/X.One.Load.test", "plain_name/plain.test"}
    assert set(read(xml).statuses) == names
