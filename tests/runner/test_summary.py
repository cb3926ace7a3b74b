"""What `run` prints, and the ways to choose its tests by their past or by a part of their name."""

import os
import re
import subprocess
import sys

import pytest


def command(project, *arguments):
    words = [sys.executable, "-m", "shadertrial", *arguments]
    done = subprocess.run(words, cwd=project.root, env=project.environment, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout + done.stderr


def on_terminal(project, columns, *flags):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, columns))
    words = [sys.executable, "-m", "shadertrial", "run", project.suite, *flags]
    environment = project.environment | {"TERM": "xterm"}
    with subprocess.Popen(words, cwd=project.root, env=environment, stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        output = b""
        with pytest.raises(OSError):
            while data := os.read(ours, 4096):
                output += data
            raise OSError
    os.close(ours)
    return re.sub(r"\x1b\[\d*m", "", output.decode()).splitlines()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("columns", [80, 120])
def test_many_failures_fit_a_screen_with_the_largest_cause_first(project, columns):
    project.script(*["refuse"] * 5, "main")
    for number in range(30):
        project.write(f"{'long-' * 12}{number}.test", f"RUN: no-such-program-{'x' * number}")
    devices = [f"--device={label}=scripted:{project.root}{end}" for label, end in (("a", ""), ("b", "/."))]
    lines = on_terminal(project, columns, *devices)
    assert len(lines) <= 48 and max(map(len, lines)) <= columns
    assert lines[0].startswith("dxc/a  1 PASS")
    counts = [int(found[1]) for line in lines if (found := re.match(r"(\d+) tests?: ", line))]
    (rest,) = (int(found[1]) for line in lines if (found := re.match(r"\d+ more causes, in (\d+) tests", line)))
    assert counts[0] == 5 and sum(counts) + rest == 35


def test_a_run_that_skips_every_test_says_that_none_ran(project):
    project.write("a.test", "UNSUPPORTED: true\nRUN: echo")
    status, output = command(project, "run", project.suite, "--json", "a.jsonl")
    assert status == 0 and output.endswith(": no test ran\n")
    assert "No test ran: 1 result" in command(project, "merge", "a.jsonl")[1]
    project.write("b.test", "RUN: echo")
    assert command(project, "run", project.suite)[1].endswith(": all as expected\n")


def test_new_and_fixed_tests_are_named_and_failed_ones_can_be_run_again(project):
    for name, program in (("a", "false"), ("b", "false"), ("c", "echo"), ("d", "echo")):
        project.write(f"{name}.test", f"RUN: {program}")
    project.run()
    assert "since the last run" not in project.output
    project.write("a.test", "RUN: echo")
    project.write("c.test", "RUN: false")
    project.run("--filter-out", "b")
    assert re.search(r"1 new +c\.test\n +1 fixed +a\.test\n", project.output)
    # As in lit, a failure is remembered across a run that left the test out.
    assert list(project.run("--filter-failed")) == ["b.test", "c.test"]
    assert list(project.run("--filter-failed", "--num-shards", "2", "--run-shard", "2")) == ["c.test"]
    project.run("--filter-failed", "--filter", "^[ad]")
    assert project.exit_code == 2 and "leaves no test" in project.output


def test_a_part_of_a_name_is_enough_unless_it_is_ambiguous(project):
    for name in ("ops/int64-shl-wide", "ops/int64-shr-wide"):
        project.write(f"{name}.test", "RUN: false")
    assert "1 FAIL" in command(project, "run", "SHL")[1]
    project.run()
    for name in ("run", "lint", "xfail", "triage", "matrix", "history", "report"):
        status, output = command(project, name, "shl")
        assert status != 2 and "shr" not in output, output
    for name in ("run", "triage", "reduce", "bisect"):
        status, output = command(project, name, "int64")
        assert status in (2, 128) and "int64 matches 2 tests" in output
    assert command(project, "run", "other/int64-shl-wide.test")[0] == 2


@pytest.mark.parametrize(
    "text",
    [
        "RUN: %dxc_target -T cs_6_0 -Fo %t.o %S/gone.hlsl",
        "RUN: %dxc_target -T cs_6_0 -Fo %t.o %s\nRUN: FileCheck %S/gone\n*/ [numthreads(1,1,1)] void main() {}/*",
        'RUN: %dxc_target -T cs_6_0 -Fo %t.o %s\n*/\n#include "gone.h"\n/*',
    ],
)
def test_no_xfail_is_proposed_for_a_missing_file(project, text):
    project.write("a.hlsl", f"/*\n{text}\n*/\n")
    assert project.statuses(*project.device) == {"a.hlsl": "FAIL"}
    status, output = command(project, "xfail", project.suite)
    assert status == 0 and "no XFAIL should hide" in output
