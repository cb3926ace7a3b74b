"""RUN lines mean what they mean to lit: each case runs under both."""

import json
import subprocess
import sys

import pytest

PYTHON = f'"{sys.executable}" -c'.replace("\\", "/")
FAIL, CRASH = f'{PYTHON} "exit(3)"', f'{PYTHON} "import os; os.abort()"'
BOTH = f"{PYTHON} \"import os; os.write(1, b'out'); os.write(2, b'err')\""


def reads(text):
    return f"{PYTHON} \"import sys; exit(sys.stdin.read().strip() != '{text}')\""


CASES = {
    "pipe": (f"RUN: {BOTH} | {reads('out')}", "PASS"),
    "merged": (f"RUN: {BOTH} 2>&1 | {reads('outerr')}", "PASS"),
    "pipefail": (f"RUN: {FAIL} | {reads('')}", "FAIL"),
    "files": (
        f"RUN: {BOTH} > %t 2> %t.e\nRUN: {BOTH} >> %t\nRUN: {reads('outout')} < %t && {reads('err')} < %t.e",
        "PASS",
    ),
    "both-to-file": (f"RUN: {BOTH} &> %t\nRUN: {reads('outerr')} < %t", "PASS"),
    "null": (f"RUN: {BOTH} 2>&1 > /dev/null | {reads('err')}", "PASS"),
    "or": (f"RUN: {FAIL} || echo fine", "PASS"),
    "and": (f"RUN: {FAIL} && echo never", "FAIL"),
    "sequence": (f"RUN: {FAIL} ; echo last", "PASS"),
    "stops": (f"RUN: {FAIL}\nRUN: echo never", "FAIL"),
    "not": (f"RUN: not {FAIL}", "PASS"),
    "not-success": ("RUN: not echo fine", "FAIL"),
    "not-not": (f"RUN: not not {FAIL}", "FAIL"),
    "bang-crash": (f"RUN: ! {CRASH}", "PASS"),
    "missing": ("RUN: not no-such-program", "FAIL"),
    "env": (f"RUN: env A=1 {PYTHON} \"import os; exit(os.environ['A'] != '1')\"", "PASS"),
    "export": (f"RUN: export A=2\nRUN: {PYTHON} \"import os; exit(os.environ['A'] != '2')\"", "PASS"),
    "folders": ("RUN: mkdir -p %t/a && cd %t/a && echo x > f.txt\nRUN: diff %t/a/f.txt *.txt\nRUN: rm -r %t", "PASS"),
    "cat": (f"RUN: echo x > %t\nRUN: cat %t | {reads('x')}", "PASS"),
    "continued": (f"RUN: {BOTH} \\\nRUN: | {reads('out')}", "PASS"),
    "define": (f"DEFINE: %{{w}} = a\nREDEFINE: %{{w}} = b\nRUN: echo %{{w}} > %t\nRUN: {reads('b')} < %t", "PASS"),
    "percent": (f"RUN: echo %%s > %t\nRUN: {reads('%%s')} < %t", "PASS"),
    "stem": (f"RUN: echo %{{s:stem}} %(line) > %t\nRUN: {reads('stem 1')} < %t", "PASS"),
    "if": (f"RUN: %if Extra %{{ echo yes %}} %else %{{ {FAIL} %}}\nRUN: %if Absent %{{ {FAIL} %}}", "PASS"),
    "end": (f"RUN: echo\nEND.\nRUN: {FAIL}", "PASS"),
    "xfail": (f"XFAIL: Absent, Extra && !Absent\nRUN: {FAIL}", "XFAIL"),
    "xpass": ("XFAIL: {{Ex.*}}\nRUN: echo", "XPASS"),
    "requires": ("REQUIRES: Extra, Absent\nRUN: echo", "UNSUPPORTED"),
    "unsupported": ("UNSUPPORTED: Absent || \\\nUNSUPPORTED: Extra\nRUN: echo", "UNSUPPORTED"),
    "bad-condition": ("XFAIL: A & B\nRUN: echo", "UNRESOLVED"),
    "bad-shell": ("XFAIL: *\nRUN: echo |", "UNRESOLVED"),
    "no-run": ("nothing here", "UNRESOLVED"),
    "unterminated": ("RUN: echo \\", "UNRESOLVED"),
}
if sys.platform != "win32":
    CASES["not-crash"] = (f"RUN: not {CRASH}", "FAIL")

EXPECTED = {f"{name}.test": status for name, (_, status) in CASES.items()}
LIT_CONFIG = """\
import lit.formats
config.name, config.suffixes, config.test_format = "cases", [".test"], lit.formats.ShTest()
config.available_features.add("Extra")
"""


def test_statuses(project):
    for name, (text, _) in CASES.items():
        project.write(f"{name}.test", text)
    assert project.statuses("--feature", "Extra") == EXPECTED


def test_lit_agrees(tmp_path):
    for name, (text, _) in CASES.items():
        (tmp_path / f"{name}.test").write_text(text, encoding="utf-8")
    (tmp_path / "lit.cfg.py").write_text(LIT_CONFIG)
    subprocess.run(
        [sys.executable, "-c", "import lit.main; lit.main.main()", "-q", tmp_path, "-o", tmp_path / "lit.json"]
    )
    tests = json.loads((tmp_path / "lit.json").read_text())["tests"]
    assert {test["name"].removeprefix("cases :: "): test["code"] for test in tests} == EXPECTED


def test_not_crash_wants_a_crash(project):
    project.write("crashes.test", f"RUN: not --crash {CRASH}")
    project.write("fails.test", f"RUN: not --crash {FAIL}")
    if sys.platform == "win32":
        pytest.skip("abort() is an ordinary exit code there")
    assert project.statuses() == {"crashes.test": "PASS", "fails.test": "FAIL"}


def test_a_program_that_hangs_is_killed_with_its_children(project):
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import time; time.sleep(600)'])"
    project.write("hangs.test", f'RUN: {PYTHON} "{child}" || echo')
    assert project.statuses("--timeout=1") == {"hangs.test": "TIMEOUT"}


def test_allowed_retries(project):
    project.write("second-time.test", "ALLOW_RETRIES: 2\nRUN: not rm %S/marker")
    project.write("marker", "")
    result = project.run()["second-time.test"]
    assert (result["status"], result["instability"], len(result["attempts"])) == ("PASS", "flaky", 2)


def test_a_folder_has_a_time_limit_of_its_own(project):
    project.write("lit.local.cfg", "config.maxIndividualTestTime = 1")
    project.write("hangs.test", f'RUN: {PYTHON} "import time; time.sleep(600)"')
    assert project.statuses() == {"hangs.test": "TIMEOUT"}


def test_what_only_lit_provides_is_no_failure_of_the_test(project):
    for name, line in {"a": "umask 022", "b": "ulimit -n 50", "c": "echo %{readfile:%s}"}.items():
        project.write(f"{name}.test", f"XFAIL: *\nRUN: {line}")
    assert list(project.statuses().values()) == ["UNSUPPORTED"] * 3
