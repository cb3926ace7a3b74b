"""`shadertrial run`, as users call it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from shadertrial.api import run
from shadertrial.records import Kind, Status
from shadertrial.results.store import Store

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_examples_are_as_expected(lavapipe, dxc):
    report = run([EXAMPLES], compilers=[dxc.path], devices=[f"icd:{lavapipe}", "reference"], record=False)
    assert [column.run.configuration.name for column in report.columns] == ["dxc/llvmpipe", "dxc/reference"]
    assert report.ok
    assert {result.status for result in report.results} <= {Status.PASS, Status.XFAIL}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_runs_however_it_was_saved(tmp_path, lavapipe, encoding, newline):
    (tmp_path / "a.test").write_text((EXAMPLES / "histogram.test").read_text(), encoding=encoding, newline=newline)
    report = run([tmp_path], devices=[f"icd:{lavapipe}"], record=False)
    assert [result.status for result in report.results] == [Status.PASS]


def test_without_a_vulkan_device_the_pinned_one_stands_in(project, toolchain):
    project.environment["VK_LOADER_DRIVERS_DISABLE"] = ""
    project.environment |= dict.fromkeys(("XDG_DATA_DIRS", "XDG_CONFIG_DIRS"), str(project.root))
    project.write("dot.test", (EXAMPLES / "dot.test").read_text())
    assert project.statuses("--device", "llvmpipe") == {"dot.test": "PASS"}


def test_a_wrong_buffer_shows_its_differing_elements_and_how_to_rerun(project):
    project.script("main", "wrong")
    project.run(*project.device)
    rows = [line.split() for line in project.output.splitlines() if line.strip().startswith("[")]
    assert rows == [["[1]", "1.5", "0", "0x3fc00000", "0x00000000", str(0x3FC00000)]]
    assert "0-main.test" not in project.output
    if sys.platform != "win32":
        (command,) = (line.partition("$ ")[2] for line in project.output.splitlines() if "$ shadertrial" in line)
        again = subprocess.run(
            [sys.executable, "-m", *shlex.split(command)],
            cwd=project.root,
            env=project.environment,
            capture_output=True,
        )
        assert (again.returncode, b"1 FAIL" in again.stdout) == (1, True)


def test_a_malformed_test_is_located_and_the_rest_run(project):
    project.script("main")
    project.write("bad.test", "# RUN: echo\n\n# XFAIL: A & B\n")
    project.write(
        "huge.test", (project.suite / "0-main.test").read_text().replace("FillSize: 8", f"FillSize: {1 << 50}")
    )
    results = project.run(*project.device)
    assert [result["status"] for result in results.values()] == ["PASS", "UNRESOLVED", "FAIL"]
    assert "bad.test:3: cannot read `XFAIL: A & B`" in project.output
    assert "huge.test:11" in project.output and "limit" in results["huge.test"]["outcome"]["message"]


def test_output_cannot_drive_the_terminal(project):
    project.write("escape.test", "RUN: not echo \x1b]0;title\x07")
    project.run("-v", "--xunit-xml-output", "out.xml")
    assert "\x1b" not in project.output and "\\x1b]0;title" in project.output
    assert "\\x1b" in ElementTree.parse(project.root / "out.xml").find(".//failure").text


def test_lit_log_and_xunit(project):
    project.script("main", "wrong")
    project.write("sub/skipped.test", "REQUIRES: Metal\nRUN: echo")
    project.run(*project.device, "-v", "-j1", "--xunit-xml-output", "out.xml")
    assert "PASS: dxc/scripted :: 0-main.test (1 of 3)" in project.output
    assert "TEST 'dxc/scripted :: 1-wrong.test' FAILED" in project.output
    assert "# | Test failed: Copy" in project.output
    suite = ElementTree.parse(project.root / "out.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.findall("testcase")[2].get("classname") == "dxc/scripted.sub"


def test_filters_and_shards(project):
    for name in "abcde":
        project.write(f"{name}.test", "RUN: echo")
    assert list(project.run("--filter", "^[A-D]", "--filter-out", "b")) == ["a.test", "c.test", "d.test"]
    assert list(project.run("--num-shards", "2", "--run-shard", "2")) == ["b.test", "d.test"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--filter", "nothing"], "leave none"),
        (["--filter", "("], "not a regular expression"),
        (["--num-shards", "2", "--run-shard", "3"], "no shard 3 of 2"),
        (["--device", "no such GPU"], "no such GPU"),
        (["--device", "icd:missing.json"], "missing.json"),
        (["--compiler", "missing/dxc"], "does not exist"),
        (["--xunit-xml-output", "missing/out.xml"], "folder does not exist"),
        (["--store", "süite dir/a.test"], "a.test"),
    ],
)
def test_what_cannot_be_done_is_exit_status_2(project, flags, message):
    project.write("a.test", "RUN: echo")
    project.run(*flags)
    assert project.exit_code == 2 and message in project.output
    assert (project.suite / "a.test").read_text() == "RUN: echo"


def test_a_default_store_that_cannot_be_made_is_a_warning(project):
    project.write("a.test", "RUN: echo")
    (project.root / ".shadertrial").write_text("in the way")
    assert project.statuses() == {"a.test": "PASS"}
    assert project.exit_code == 0 and "not recorded" in project.output


def test_local_configurations_apply_below_their_folder(project):
    project.write("a/lit.local.cfg", "config.substitutions.append(('%greet', 'echo'))\nconfig.suffixes.add('.txt')")
    project.write("a/b/lit.local.cfg", "config.unsupported = 'DXC' in config.available_features")
    project.write("c/lit.local.cfg", "\nconfig.nothing.here")
    for name in ("a/yes.txt", "a/b/no.test", "c/broken.test", "outside.test"):
        project.write(name, "RUN: %greet hello")
    assert project.statuses() == {
        "a/yes.txt": "PASS",
        "a/b/no.test": "UNSUPPORTED",
        "c/broken.test": "UNRESOLVED",
        "outside.test": "UNRESOLVED",
    }
    assert "lit.local.cfg:2: AttributeError" in project.output
    assert "broken.test:2" not in project.output


def test_features_come_from_versions_and_settings_and_a_misspelling_is_named(project):
    rules = "feature-rules = [{ when = { description = '(?P<x>Scr)ipted' }, add = ['{x}-Device'] }]"
    (project.root / "shadertrial.toml").write_text(rules)
    project.script("main", directives="# REQUIRES: Scr-Device && driver-7.1\n# XFAIL: Clang-Vulkan || QC || driver-6")
    assert project.statuses(*project.device) == {"0-main.test": "PASS"}
    assert [line for line in project.output.splitlines() if "warning" in line] == [
        "warning: no feature rule can produce `Clang-Vulkan`, so it is false everywhere (0-main.test:5)"
    ]


def test_temporary_files_can_be_kept(project):
    project.script("main")
    project.run(*project.device, "--keep-temps", "kept")
    assert {path.name for path in (project.root / "kept").rglob("*.*") if path.is_file()} == {
        "source.hlsl",
        "pipeline.yaml",
        "0-main.test.tmp.o",
        ".shadertrial-files",
    }


def test_kept_files_replace_only_their_own_unedited_forerunners(project):
    project.write("a.test", "# RUN: echo old > %t\n# RUN: echo old > %t.stale\n")
    project.run("--keep-temps", "kept")
    [folder] = (project.root / "kept").rglob("a.test.d")
    (folder / "notes.txt").write_text("mine")
    project.write("a.test", "# RUN: mkdir %t\n# RUN: echo new > %t/out\n")
    assert project.statuses("--keep-temps", "kept", "-a") == {"a.test": "PASS"}
    assert "a.test.d" in project.output
    assert {path.name for path in folder.iterdir()} == {".shadertrial-files", "a.test.tmp", "notes.txt"}

    (folder / "a.test.tmp/out").write_text("edited")
    project.run("--keep-temps", "kept")
    assert project.exit_code == 2 and "a.test.tmp/out" in project.output and "--keep-temps" in project.output
    assert (folder / "a.test.tmp/out").read_text() == "edited"

    (folder / "a.test.tmp/out").unlink()
    project.write("a.test", "# RUN: echo old > %t\n")
    assert project.statuses("--keep-temps", "kept") == {"a.test": "PASS"}
    project.write("a.test", "# RUN: echo theirs > %T/notes.txt\n")
    assert project.statuses("--keep-temps", "kept") == {"a.test": "PASS"}
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_shader_is_compiled_once_for_all_devices(project, dxc):
    if sys.platform == "win32":
        pytest.skip("the wrapper is a script with a #! line")
    wrapper = project.root / "wrapper"
    wrapper.write_text(
        f"#!{sys.executable}\nimport sys\n"
        "if '-Fo' not in sys.argv: print('dxcompiler: 1.9'); sys.exit()\n"
        f"open({str(project.root / 'compiles')!r}, 'a').write('x')\n"
        "open(sys.argv[sys.argv.index('-Fo') + 1], 'wb').write(b'\\x03\\x02\\x23\\x07' + bytes(16))\n"
    )
    wrapper.chmod(0o755)
    project.script("main")
    project.run(
        "--compiler", wrapper, "--device", f"a=scripted:{project.root}", "--device", f"b=scripted:{project.root}/."
    )
    assert (project.exit_code, len(project.calls()), (project.root / "compiles").read_text()) == (0, 2, "x")


@pytest.mark.skipif(sys.platform == "win32", reason="splits commands as a POSIX shell does")
def test_a_rerun_has_the_names_of_the_result_that_it_repeats(project, dxc):
    project.script("wrong")
    (project.suite / "deep").mkdir()
    (project.suite / "0-wrong.test").rename(project.suite / "deep" / "a.test")
    (project.root / "build").mkdir()
    (project.root / "build" / Path(dxc.path).name).symlink_to(dxc.path)
    devices = [f"scripted:{project.root}", f"scripted:{project.root}/."]
    settings = f"compilers = {[dxc.path, f'build/{Path(dxc.path).name}']}\ndevices = {devices}"
    (project.root / "shadertrial.toml").write_text(settings, encoding="utf-8")
    project.run()
    commands = [line.partition("$ ")[2] for line in project.output.splitlines() if "$ shadertrial" in line]
    assert (len(commands), project.output.count("elements differ")) == (4, 1)

    _, _, _, *flags = shlex.split(commands[-1])
    command = [sys.executable, "-m", "shadertrial", "run", ".", *flags, "--json", "-"]
    again = json.loads(subprocess.run(command, cwd=project.suite, env=project.environment, capture_output=True).stdout)
    assert (again["test"], again["configuration"]) == ("deep/a.test", "dxc-2/scripted-2")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any name")
def test_odd_files_lose_no_result(project):
    project.write(os.fsdecode(b"caf\xe9/a.test"), "RUN: echo %s | false")
    project.write(os.fsdecode(b"caf\xe9/b.test"), "")
    os.mkfifo(project.suite / "pipe.test")
    assert list(project.statuses().values()) == ["FAIL", "UNRESOLVED", "UNRESOLVED"]
    with Store(project.root / ".shadertrial" / "results.db") as store:
        assert len(store.tests()) == 3


def test_not_does_not_take_a_full_disk_for_the_failure_that_it_wants(tmp_path, dxc, monkeypatch):
    (tmp_path / "a.hlsl").write_text("// RUN: not %dxc -T cs_6_0 %s -Fo %t\nnonsense")
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    (result,) = run([tmp_path], compilers=[dxc.path], record=False).results
    assert (result.status, result.outcome.kind) == (Status.UNRESOLVED, Kind.HARNESS)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a file that is always full")
def test_the_summary_is_shown_when_a_result_file_cannot_be_written(project):
    project.write("a.test", "RUN: echo")
    project.run("--xunit-xml-output", "/dev/full")
    assert (project.exit_code, "1 PASS" in project.output) == (2, True)


def test_files_that_lit_cannot_take_are_refused_with_the_cause(project):
    text = (EXAMPLES / "dot.test").read_text()
    project.write("cr.test", text.replace("\n", "\r"))
    project.write("spaces.test", text.replace("\n", " \n"))
    project.run(*project.device)
    assert "cr.test:1: its lines end in CR alone" in project.output
    assert "spaces.test:7: part name cannot have leading or trailing space" in project.output


def test_a_folder_for_temporary_files_that_cannot_be_made_stops_the_run(project):
    project.write("a.test", "RUN: echo")
    assert (project.run("--keep-temps", project.suite / "a.test" / "kept"), project.exit_code) == ({}, 2)


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a script with a #! line")
def test_an_allowed_retry_compiles_again(project):
    wrapper = project.root / "wrapper"
    wrapper.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo "dxcompiler: 1.9" && exit\n'
        '[ -e "$0.tried" ] && exit\ntouch "$0.tried"; echo "error: not today" >&2; exit 1\n'
    )
    wrapper.chmod(0o755)
    project.write("a.hlsl", "// ALLOW_RETRIES: 1\n// RUN: %dxc -T cs_6_0 %s")
    assert project.statuses("--compiler", wrapper) == {"a.hlsl": "PASS"}


@pytest.mark.parametrize(
    "last",
    [
        "cat %t/value.h | FileCheck %s",
        "FileCheck %s --input-file %t/value.h",
        "FileCheck %s < %t/value.h",
        "cat %t/*.h | FileCheck %s",
        "cd %t && not diff value.h ../*.o",
    ],
)
def test_a_cached_compile_leaves_every_file_where_later_commands_look(project, last):
    project.write(
        "a.test",
        "# RUN: split-file %s %t\n# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/a.hlsl\n"
        f"# RUN: {last}\n# CHECK: define N\n"
        '#--- a.hlsl\n#include "value.h"\n[numthreads(N, 1, 1)] void main() {}\n#--- value.h\n#define N 1\n',
    )
    assert [project.statuses(*project.device) for _ in range(2)] == [{"a.test": "PASS"}] * 2
    project.write("a.test", (project.suite / "a.test").read_text().replace("N 1", "N x"))
    assert project.run(*project.device)["a.test"]["outcome"]["kind"] == "compile error"


def test_an_edited_pipeline_is_not_taken_from_the_cache(project):
    project.script("main")
    assert [project.statuses(*project.device) for _ in range(2)] == [{"0-main.test": "PASS"}] * 2
    test = project.suite / "0-main.test"
    test.write_text(test.read_text().replace("Entry: main", "Entry: wrong"))
    assert project.statuses(*project.device) == {"0-main.test": "FAIL"}
