"""No command destroys what shadertrial did not write, and each can write over its own earlier output."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from shadertrial.errors import InputError
from shadertrial.report.dashboard import released
from shadertrial.suite.discovery import discover
from shadertrial.writing import RECORD_NAME, content_digest, replace_file
from tests.programs import command
from tests.stores import QC_CLANG, STORE, ci_run, everywhere, record, record_days, result
from tests.wrapped import write_test

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, owners and limits")

TEST = "# RUN: echo fine\n"
BROKEN = "// RUN: %dxc -T cs_6_0 %s\nint unused;\n[numthreads(1, 1, 1)] void main() { missing(); }\n"
FILE_COMMANDS = [
    "run suite --json",
    "run suite --xunit-xml-output",
    "lint suite --json",
    "matrix --json",
    "history a.test --json",
    "triage --json",
    "xfail suite --json",
    "report a.test -o",
    "doctor --device reference --json",
    "ingest night.log --configuration lab --json",
]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8", newline="")
    return Path(name)


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def stored(dxc):
    write("suite/a.test", TEST)
    write("suite/no-run-line.test", "")
    write("night.log", "FAIL: suite :: a.test (1 of 1)\n")
    record_days("a.test", everywhere({"QC && Vulkan && Clang": "PC"}, "PP"))


@pytest.mark.parametrize("words", FILE_COMMANDS)
def test_a_file_is_replaced_only_if_it_is_an_earlier_output(stored, capfd, words):
    own = [write("mine.jsonl", '{"test": 1}\n'), write("notes.md", "# Notes\n"), Path("suite/a.test"), STORE]
    for path in own:
        before = path.read_bytes()
        status, output = command(capfd, *words.split(), path)
        assert (status, path.read_bytes()) == (2, before) and "is left as it is" in output
    status, output = command(capfd, *words.split(), "missing/out")
    assert status == 2 and "its folder does not exist" in output
    Path("out").touch()
    for _ in range(2):
        status, output = command(capfd, *words.split(), "out")
        assert status < 2 and Path("out").read_bytes(), output


def test_comparisons_and_bisections_are_written_again(dxc, capfd):
    test = write_test("a.test", "Out[0] = In[0];")
    compilers = "--compiler", f"a={dxc.path}", "--compiler", f"b={dxc.path}"
    for words in (("compare", test, *compilers), ("bisect", test, *compilers[:2], "--device", "reference")) * 2:
        assert "error" not in command(capfd, *words, "--json", "out")[1] and Path("out").read_bytes()


def test_a_result_file_is_not_taken_for_the_output_of_what_reads_it(stored, capfd):
    command(capfd, "run", "suite", "--json", "a.jsonl")
    before = Path(shutil.copy("a.jsonl", "b.jsonl")).read_bytes()
    assert command(capfd, "ingest", "--json", "a.jsonl", "b.jsonl")[0] == 2
    assert command(capfd, "merge", "--summary", "a.jsonl", "b.jsonl")[0] == 2
    assert [command(capfd, name, "--json", "a.jsonl")[0] for name in ("matrix", "triage")] == [2, 2]
    assert Path("a.jsonl").read_bytes() == before
    command(capfd, "merge", "--summary", write("summary", "From another step\n"), "b.jsonl")
    assert Path("summary").read_text().startswith("From another step\n## ")


def test_an_edited_report_is_kept_and_one_without_a_digest_is_replaced(stored, capfd):
    path = write("bug.md", command(capfd, "report", "a.test")[1])
    assert command(capfd, "report", "a.test", "-o", path)[0] == 0
    edited = write(path, path.read_text().replace("## Log", "My own analysis.\n\n## Log")).read_bytes()
    assert command(capfd, "report", "a.test", "-o", path)[0] == 2 and path.read_bytes() == edited


@posix_only
def test_a_descriptor_is_written_to_and_not_replaced(stored, capfd):
    assert '"status":"FAIL"' in command(capfd, "matrix", "--json", "/dev/stdout")[1]


def test_a_dashboard_shares_a_folder_with_the_users_files(stored, capfd):
    write("docs/style.css", "mine")
    mine = write("docs/data/0123456789abcdef.png", "mine too")
    before = snapshot("docs")
    status, output = command(capfd, "dashboard", "-o", "docs")
    assert status == 2 and "style.css" in output and snapshot("docs") == before
    Path("docs/style.css").unlink()
    for day in (3, 4):
        record((ci_run(QC_CLANG, day), [result("a.test", QC_CLANG, "W")]))
        assert command(capfd, "dashboard", "-o", "docs")[0] == 0
    assert mine.read_text() == "mine too" and len(list(Path("docs/data").glob("*.js"))) == 2
    write("docs/style.css", "edited")
    assert command(capfd, "dashboard", "-o", "docs")[0] == 2


def test_a_dashboard_without_a_record_is_brought_up_to_date(stored, capfd, monkeypatch):
    command(capfd, "dashboard")
    Path("dashboard", RECORD_NAME).unlink()
    monkeypatch.setitem(released._ASSET_DIGESTS, "main.js", content_digest(b"older"))
    write("dashboard/main.js", "older")
    record((ci_run(QC_CLANG, 3), [result("a.test", QC_CLANG, "W")]))
    assert command(capfd, "dashboard")[0] == 0
    assert Path("dashboard/main.js").read_text() != "older" and len(list(Path("dashboard/data").iterdir())) == 2


def test_a_bundle_is_kept_if_it_is_edited_or_another_tests(dxc, capfd):
    first, second = (write(f"{folder}/basic.hlsl", BROKEN) for folder in "ab")
    for _ in range(2):
        assert command(capfd, "reduce", first, "--json", "out")[0] == 0
    assert "the bundle of another test" in command(capfd, "reduce", second)[1]
    Path("basic-reduced", RECORD_NAME).unlink()  # As version 0.1.0 left it.
    assert command(capfd, "reduce", first)[0] == 0
    write("basic-reduced/reduced.hlsl", "edited")
    for _ in range(2):
        before = snapshot("basic-reduced")
        assert command(capfd, "reduce", first)[0] == 2 and snapshot("basic-reduced") == before
        Path("basic-reduced", RECORD_NAME).unlink(missing_ok=True)


def test_saved_outputs_replace_only_saved_outputs(dxc, capfd):
    test = write_test("a.test", "Out[0] = In[0];")
    mine = write("saved/a.test.0.spv", "mine")
    assert command(capfd, "compare", test, "-o", "saved")[0] == 2 and mine.read_text() == "mine"
    mine.unlink()
    for value in (1, 2):
        assert command(capfd, "compare", write_test("a.test", f"Out[0] = {value};"), "-o", "saved")[0] == 0
        Path("saved", RECORD_NAME).unlink()


def test_outputs_in_a_suite_are_not_its_tests(dxc, capfd):
    write("suite/broken.hlsl", BROKEN)
    write_test("suite/a.test", "Out[0] = In[0];")
    command(capfd, "run", "suite", "--device", "reference", "--keep-temps", "suite/temps")
    command(capfd, "reduce", "suite/broken.hlsl", "-o", "suite/bundle")
    assert list(Path("suite/temps").rglob("*.yaml"))
    assert [test.name for test in discover([Path("suite")])] == ["a.test", "broken.hlsl"]
    assert [test.name for test in discover([Path("suite/bundle")])] == ["reduced.hlsl"]


@posix_only
def test_an_edit_does_not_follow_a_link_out_of_the_suite(stored, capfd):
    outside = write("outside.test", f"{TEST}# XFAIL: Vulcan\n# XFAIL : DXC\n")
    before = outside.read_bytes()
    Path("suite/a.test").unlink()
    Path("suite/a.test").symlink_to(outside.absolute())
    for words in ("lint suite --fix", "xfail suite --write"):
        assert "leads out of the suite" in command(capfd, *words.split())[1]
    assert outside.read_bytes() == before


@posix_only
@pytest.mark.parametrize("linked", [False, True])
def test_an_edit_keeps_the_owner_the_mode_and_hard_links(stored, capfd, linked):
    test = Path("suite/a.test")
    test.chmod(0o640)
    if os.getuid() == 0:
        os.chown(test, 1234, 1234)
    if linked:
        os.link(test, "twin")
    before = test.stat()
    command(capfd, "xfail", "suite", "--write")
    after = test.stat()
    assert "XFAIL" in Path("twin" if linked else test).read_text()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, before.st_mode)


@posix_only
@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_does_not_fit_leaves_the_file_as_it_was(linked):
    import resource

    path, limits = write("a.test", TEST), resource.getrlimit(resource.RLIMIT_FSIZE)
    if linked:
        os.link(path, "twin")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            replace_file(path, b"x" * 2000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == TEST
