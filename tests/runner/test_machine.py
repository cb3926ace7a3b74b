"""The machine's trouble is never a test's failure."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from shadertrial.api import history
from shadertrial.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits and scripts")

EXAMPLES = Path(__file__).parents[2] / "examples"
SHADER = "[numthreads(1, 1, 1)] void main() {}\n"
NO_SPIRV = "dxc failed : SPIR-V CodeGen not available. Please recompile with -DENABLE_SPIRV_CODEGEN=ON."


def wrapper(project, body):
    path = project.root / "wrapper"
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "dxcompiler: 1.9" && exit\n{body}\n')
    path.chmod(0o755)
    return "--compiler", str(path)


def run_under(limit, project, *flags):
    """The results of a run under `ulimit`. They come through a pipe, which no limit cuts short."""
    command = [sys.executable, "-B", "-m", "shadertrial", "run", project.suite, "--json", "-", *flags]
    shell = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *command]
    process = subprocess.run(shell, cwd=project.root, env=project.environment, capture_output=True, text=True)
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_a_test_starts_again_as_often_as_its_worker_is_killed(project):
    project.script("thrice")
    [result] = project.run(*project.device).values()
    assert (result["status"], result.get("instability", "")) == ("PASS", "")


@pytest.mark.parametrize("prefix", ["", "not --crash ", "! "])
def test_a_worker_that_is_always_ended_leaves_the_test_unresolved(project, prefix):
    project.script("killed", directives="# XFAIL: *", prefix=prefix)
    assert project.statuses(*project.device) == {"0-killed.test": "UNRESOLVED"}
    assert "ended from outside, by SIGTERM" in project.output


@pytest.mark.parametrize(
    "trouble",
    [
        "echo 'Stack dump:' >&2; kill -XFSZ $$",
        "kill -XCPU $$",
        "sh -c 'kill -KILL $$'; exit $?",
        "echo 'clang: error: unable to execute command: Killed' >&2; exit 1",
        "echo 'error: IO failure on output stream: No space left on device' >&2; exit 1",
        "echo 'error: cannot open a.h: Too many open files' >&2; exit 1",
        f"echo '{NO_SPIRV}' >&2; exit 1",
    ],
)
def test_nothing_absorbs_the_trouble_of_a_compiler(project, trouble):
    for number, line in enumerate(["%dxc %s\n// XFAIL: *", "not %dxc %s", "%dxc %s || true", "false || %dxc %s"]):
        project.write(f"{number}.hlsl", f"// RUN: {line}\n{SHADER}")
    assert list(project.statuses(*wrapper(project, trouble)).values()) == ["UNRESOLVED"] * 4
    assert "verdict: compiler" not in project.output


@pytest.mark.parametrize("name", ["dxc", "clang"])
def test_a_limit_on_file_size_fails_no_test_and_spoils_no_cache(project, request, name):
    flags = "--compiler", request.getfixturevalue(name).path
    body = "".join(f"Out[{number}] = {number * 7};" for number in range(100))
    source = f"RWStructuredBuffer<int> Out;\n[numthreads(1, 1, 1)] void main() {{ {body} }}\n"
    project.write("a.hlsl", f"// RUN: %dxc -spirv -T cs_6_0 -Fo %t %s\n{source}")
    assert [result["status"] for result in run_under("-f 1", project, *flags)] == ["UNRESOLVED"]
    assert project.statuses(*flags) == {"a.hlsl": "PASS"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the limit")
def test_running_out_of_memory_is_the_compilers_fault_only_where_there_is_plenty(project):
    flags = wrapper(project, "echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$")
    project.write("a.hlsl", f"// RUN: %dxc %s\n{SHADER}")
    assert [result["status"] for result in run_under("-v 3000000", project, *flags)] == ["UNRESOLVED"]
    assert project.statuses(*flags) == {"a.hlsl": "FAIL"}


def test_a_driver_that_maps_a_file_past_the_limit_fails_no_test(project, lavapipe):
    project.write("a.test", (EXAMPLES / "dot.test").read_text())
    [result] = run_under("-f 200", project, "--device", f"icd:{lavapipe}")
    assert result["status"] in ("PASS", "UNRESOLVED")


def test_source_that_a_diagnostic_quotes_is_no_trouble_of_the_machine(project):
    project.write("a.hlsl", "// RUN: not %dxc -T cs_6_0 %s\nnonsense x; // No space left on device\n")
    assert project.statuses() == {"a.hlsl": "PASS"}


def test_memory_that_an_earlier_test_used_up_fails_no_test(project):
    project.script("poison", "starved")
    result = project.run(*project.device, "-j1")["1-starved.test"]
    assert (result["status"], result["instability"]) == ("PASS", "order-dependent")


def test_the_time_that_a_run_is_suspended_does_not_count(project):
    flags = wrapper(project, 'touch "$0.started"; until [ -e "$0.resumed" ]; do sleep 0.05; done; sleep 0.2')
    project.write("a.hlsl", f"// RUN: %dxc %s\n{SHADER}")
    process = project.start(*flags, "--timeout=3")
    while process.poll() is None and not (project.root / "wrapper.started").exists():
        time.sleep(0.02)
    time.sleep(0.1)
    process.send_signal(signal.SIGSTOP)
    time.sleep(3.2)
    process.send_signal(signal.SIGCONT)
    (project.root / "wrapper.resumed").touch()
    assert project.finish(process)["a.hlsl"]["status"] == "PASS"


def test_a_compiler_that_crashes_now_and_then_is_flaky(project):
    project.write("a.hlsl", f"// RUN: %dxc %s\n{SHADER}")
    [result] = project.run(*wrapper(project, 'mkdir "$0.crashed" 2>/dev/null && kill -SEGV $$; exit 0')).values()
    assert (result["status"], result["instability"]) == ("FAIL", "flaky")


def test_a_compiler_without_the_format_stops_the_run_and_doctor_says_so(project, capsys):
    flags = wrapper(project, f"[ \"$1\" = -spirv ] && echo '{NO_SPIRV}' >&2 && exit 1; exit 0")
    project.script("main")
    assert (project.run(*flags, *project.device), project.exit_code) == ({}, 2)
    assert "built without SPIR-V, which Vulkan needs" in project.output
    assert main(["doctor", *flags, "--device", "reference"]) == 1
    shown = capsys.readouterr().out
    assert "built without SPIR-V" in shown and "DXIL" not in shown


def test_a_crash_that_the_same_compiler_does_not_repeat_is_not_fixed(project):
    project.write("a.hlsl", f"// RUN: %dxc %s\n{SHADER}")
    flags = wrapper(project, '[ -e "$0.calm" ] || kill -SEGV $$')
    assert project.statuses(*flags) == {"a.hlsl": "FAIL"}
    (project.root / "wrapper.calm").touch()
    assert project.statuses(*flags) == {"a.hlsl": "PASS"}
    assert history("a.hlsl", store=project.root / ".shadertrial/results.db").histories[0].trend == "flaky"
