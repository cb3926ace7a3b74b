"""Files outside a suite, secret variables and home folders stay out of what commands print and write."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial.records import Kind, Outcome, Step
from shadertrial.report.home_paths import without_home
from shadertrial.report.run_causes import command_line
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.runner.starter import START_METHOD_VARIABLE
from tests import wrapped
from tests.cli.test_outputs import posix_only, snapshot, write
from tests.programs import command
from tests.stores import QC_CLANG, ci_run, record, result

SECRET = "made_up_secret"
PIPELINE = "Shaders: [{Stage: Compute, Entry: main}]\nBuffers: []\nDescriptorSets: []"
PRINT = f"'{Path(sys.executable).as_posix()}' -c 'import os; print(*os.environ.values())'"


def write_test(source="", flags="", split="%s", pipeline="%t/p.yaml"):
    runs = [
        f"split-file {split} %t",
        f"%dxc_target -T cs_6_0 {flags} -Fo %t.o %t/a.hlsl",
        f"%offloader {pipeline} %t.o",
    ]
    parts = f"#--- a.hlsl\n{source}\n[numthreads(1, 1, 1)] void main() {{}}\n#--- p.yaml\n{PIPELINE}\n#--- end\n"
    write("suite/lit.cfg", "")
    return write("suite/deep/a.test", parts + "".join(f"# RUN: {line}\n" for line in runs))


@posix_only
@pytest.mark.parametrize(
    "parts",
    [
        {"source": '#include "OUTSIDE/secret.h"'},
        {"source": '#include "secret.h"', "flags": "-I OUTSIDE"},
        {"source": '#include "../../private/secret.h"', "flags": "-I %S"},
        {"source": r'#include "..\..\private\secret.h"', "flags": "-I %S"},
        {"source": '#define NAME "OUTSIDE/secret.h"\n#include NAME'},
        {"source": '/* #include "*/ #include "OUTSIDE/secret.h"'},
        {"source": '#inc\\\nlude "OUTSIDE/secret.h"'},
        {"source": '#include "indirect.h"', "flags": "-I %S"},
        {"source": '#include "link.h"', "flags": "-I %S"},
        {"source": '#include ".env"', "flags": "-I %S"},
        {"pipeline": "OUTSIDE/secret.yaml"},
        {"split": "OUTSIDE/secret.test"},
    ],
    ids=str,
)
def test_lint_reads_only_within_the_suite(dxc, capfd, parts):
    outside = write("private/secret.h", f"{SECRET} x;\n").parent.absolute()
    write("private/secret.yaml", f"{PIPELINE}\n{SECRET}: 1\n")
    write("private/secret.test", f"#--- a.hlsl\n{SECRET} x;\n")
    write_test(**{name: text.replace("OUTSIDE", str(outside)) for name, text in parts.items()})
    write("suite/deep/indirect.h", f'#include "{outside}/secret.h"\n')
    write("suite/deep/.env", f"{SECRET} x;\n")
    Path("suite/deep/link.h").symlink_to(outside / "secret.h")
    output = command(capfd, "lint", "suite", "-v", "--format", "github", "--compiler", dxc.path)[1]
    assert SECRET not in output and "is not executed here" in output


def test_lint_still_reads_the_suites_own_headers(dxc, capfd):
    write("suite/common.h", '#include "deep/inner.h"\n')
    write("suite/deep/inner.h", "header_was_read x;\n")
    write_test('#include "../common.h"', "-I %S")
    assert "header_was_read" in command(capfd, "lint", "suite", "-v", "--compiler", dxc.path)[1]


def test_triage_reads_only_within_the_suite(dxc, capfd):
    secret = write("private/secret.h", f"{SECRET} x;\n").absolute()
    write_test(f'#include "{secret.as_posix()}"')
    record((ci_run("Windows Vulkan QC DXC"), [result("deep/a.test", "Windows Vulkan QC DXC", "W")]))
    output = command(capfd, "triage", "--suite", "suite", "-v", "--json", "-")[1]
    assert SECRET not in output and "outside the suite" in output


def test_programs_get_only_the_variables_that_they_need(dxc, capfd, monkeypatch):
    secrets = dict.fromkeys(("GITHUB_TOKEN", "DEPLOY_URL", "INTEL_API_KEY", "LLVM_WEBHOOK"), SECRET)
    secrets["LLVM_MIRROR"] = f"https://bot:{SECRET}@example.invalid"
    passed = {"VK_LOADER_DEBUG": "for-drivers", "LAB_BENCH": "from-settings", "BOARD": "from-local-config"}
    passed["WRAPPED_COMPILER"] = str(write("compiler", "").absolute())
    for name, value in (secrets | passed).items():
        monkeypatch.setenv(name, value)
    write("shadertrial.toml", 'pass-environment = ["LAB_*"]\n')
    write("suite/configured/lit.local.cfg", "config.environment['BOARD'] = os.environ['BOARD']\n")
    for name, prefix in {"a": "", "b": "env A=1 ", "c": "export A=1 && ", "configured/d": ""}.items():
        write(f"suite/{name}.test", f"# RUN: {prefix}{PRINT} | FileCheck %s\n# CHECK: absent\n")
    output = command(capfd, "run", "suite", "-v", "--json", "out.json", "--xunit-xml-output", "out.xml")[1]
    assert all(without_home(value) in output for value in passed.values()) and output.count("FAIL: ") >= 4
    assert SECRET not in output and not any(SECRET.encode() in data for data in snapshot(".").values())


@pytest.mark.parametrize("start", ["default", "spawn"])
def test_the_workers_of_drivers_get_the_same_variables(monkeypatch, start):
    for name, value in {START_METHOD_VARIABLE: start, "GITHUB_TOKEN": SECRET, "MESA_DEBUG": "1"}.items():
        monkeypatch.setenv(name, value)
    with Session(Options(workers=1)) as session:
        assert [session.call(os.getenv, name) for name in ("GITHUB_TOKEN", "MESA_DEBUG")] == [None, "1"]


def test_what_is_published_names_no_home_folder(capfd):
    text = r"/home/someone/a.hlsl:1: error in C:\Users\someone\b.hlsl"
    outcome = Outcome(kind=Kind.COMPILE_ERROR, step=Step.COMPILE, signature="error", message=text, excerpt=text)
    record((ci_run(QC_CLANG), [result("a.test", QC_CLANG, "F", outcome=outcome)]))
    report = command(capfd, "report", "a.test")[1]
    assert "~/a.hlsl" in report and "someone" not in report
    command(capfd, "dashboard")
    site = b"".join(snapshot("dashboard").values())
    assert b"~/a.hlsl" in site and b"someone" not in site


@posix_only
def test_xunit_and_the_job_summary_lack_this_users_home(dxc, capfd, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("suite/a.test", "# RUN: %S/missing\n")
    command(capfd, "run", "suite", "--json", "out.jsonl", "--xunit-xml-output", "out.xml")
    annotations = command(capfd, "merge", "out.jsonl", "--summary", "out.md", "--annotate", "suite")[1]
    assert "~/suite/missing" in annotations
    assert "~/suite/missing" in Path("out.xml").read_text()
    assert str(Path.cwd()) not in Path("out.xml").read_text() + Path("out.md").read_text()


@posix_only
@pytest.mark.parametrize("absolute", [False, True])
def test_annotations_name_a_test_from_the_repository(dxc, capfd, monkeypatch, absolute):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    write("suite/a.test", "# RUN: %S/missing\n")
    command(capfd, "run", "suite", "--json", "out.jsonl")
    folder = Path("suite").absolute() if absolute else "./suite/"
    assert "::error file=suite/a.test," in command(capfd, "merge", "out.jsonl", "--annotate", folder)[1]


def test_a_bundle_names_the_tests_folder_from_its_own(dxc, capfd):
    write("suite/shared.h", "uint one() { return 1; }\n")
    source = '#include "shared.h"\n[numthreads(1, 1, 1)] void main() { one(1); }\n'
    write("suite/a.hlsl", f"// RUN: %dxc -T cs_6_0 %s\n{source}")
    assert command(capfd, "reduce", "suite/a.hlsl", "-j1")[0] == 0
    assert '-I "%S/../suite"' in Path("a-reduced/reduced.hlsl").read_text()
    assert Path.cwd().as_posix() not in Path("a-reduced/reduced.hlsl").read_text()


@posix_only
def test_the_report_of_a_bundle_outside_the_home_folder_does_not_name_it(dxc, capfd, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("someone").absolute()))
    write("someone/suite/shared.h", "uint one() { return 1; }\n")
    source = '#include "shared.h"\n[numthreads(1, 1, 1)] void main() { one(1); }\n'
    write("someone/suite/a.hlsl", f"// RUN: %dxc -T cs_6_0 %s\n{source}")
    assert command(capfd, "reduce", "someone/suite/a.hlsl", "-j1")[0] == 0
    assert "someone" not in Path("a-reduced/report.md").read_text()


@posix_only
@pytest.mark.parametrize("shape", ["-v", "--json=-"])
def test_a_log_or_result_file_lacks_this_users_home_and_still_finds_its_suite(dxc, capfd, monkeypatch, shape):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("suite/a.test", "# RUN: false %s\n")
    log = command(capfd, "run", "suite", shape, "--store", "other.db")[1]
    log = "\n".join(line for line in log.splitlines() if shape == "-v" or line.startswith("{"))
    assert '"~/suite"' in log and str(Path.cwd()) not in log
    command(capfd, "ingest", str(write("run.log", log)))
    assert "+# XFAIL" in command(capfd, "xfail", "suite")[1]


@posix_only
def test_the_summary_of_a_log_lacks_this_users_home_and_its_command_can_be_pasted(dxc, capfd, monkeypatch):
    home = Path("some one").absolute()
    monkeypatch.setenv("HOME", str(home))
    test = write(home / "my suite/a.hlsl", "// RUN: %dxc %s\n")
    script = '#!/bin/sh\n[ "$1" != --version ] || exec echo "libdxcompiler.so: 1.8"\necho "error: $0" >&2; exit 1\n'
    write(home / "dxc", script).chmod(0o755)
    flags = ["--compiler", f"cc={home}/dxc", "--golden-images", str(test.parent), "--store", str(home / "a.db")]
    log = command(capfd, "run", "-v", str(test), *flags)[1]
    assert str(home) not in log
    [line] = [line.partition("$ shadertrial")[2] for line in log.splitlines() if "$ shadertrial" in line]
    again = subprocess.run(f"{shlex.quote(sys.executable)} -m shadertrial{line}", shell=True, capture_output=True)
    assert (again.returncode, b"FAIL a.hlsl:1 on cc/" in again.stdout) == (1, True)


@posix_only
@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("icd:/home/me/a.json", "'icd:~/a.json'"),
        ("new=offloader:/home/me/a#b", "'new=offloader:~/a#b'"),
        ("plugin:/home/me/a b", "plugin:\"$HOME\"'/a b'"),
        ("icd:/home/me2/a.json", "icd:/home/me2/a.json"),
        ("icd:/mnt/home/me/a.json", "icd:/mnt/home/me/a.json"),
    ],
)
def test_a_command_has_a_tilde_only_where_it_will_be_expanded(monkeypatch, given, shown):
    monkeypatch.setenv("HOME", "/home/me")
    assert command_line(["run", "/home/me/a b", "--device", given]) == f"shadertrial run ~/'a b' --device {shown}"


@posix_only
@pytest.mark.parametrize(("device", "debug"), [("reference", "-Zi"), ("reference:api=d3d12", "-Zi -Qembed_debug")])
def test_a_result_file_has_no_module_that_names_the_home_folder(dxc, capfd, monkeypatch, device, debug):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    write("suite/twice.h", "uint twice(uint x) { return 2 * x; }\n")
    for name, flags in ("debug", f"{debug} -I %S"), ("plain", "-I %S"):
        path = wrapped.write_test(f"suite/{name}.test", "Out[0] = twice(In[0]);", before='#include "twice.h"')
        write(path, path.read_text().replace("-T cs_", f"{flags} -T cs_"))
    assert command(capfd, "run", "suite", "--device", device, "--json", "out.jsonl")[0] == 1
    lines = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert {each["test"]: "offloads" in each for each in lines} == {"debug.test": False, "plain.test": True}


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("-I/Users/some.one/inc '/root/a'", "-I~/inc '~/a'"),
        (r"C:\\Users\\Some One\\a c:/Users/x/b", r"~\\a ~/b"),
        ("Feature/home/a.test https://example.org/home/a /rooted", None),
    ],
)
def test_only_a_paths_start_is_taken_for_a_home(text, published):
    assert without_home(text) == (published or text)
