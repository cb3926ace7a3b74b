"""Our FileCheck beside LLVM's, on the check files of both suites, over real output and over damaged copies of it."""

import os
import random
import re
import subprocess

import pytest

from shadertrial.records import Invocation
from shadertrial.runner.choices import choose_devices
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.runner.toolbox import Toolbox
from shadertrial.suite import filecheck
from shadertrial.suite.discovery import discover
from shadertrial.toolchain.settings import Settings

SAMPLE = int(os.environ.get("FILECHECK_CASES", "200"))
DAMAGED_COPIES = 2


def damaged(data, rng):
    lines = data.splitlines(keepends=True) or [b""]
    first, second = rng.randrange(len(lines)), rng.randrange(len(lines))
    match rng.randrange(4):
        case 0:
            del lines[first : first + rng.choice([1, 3])]
        case 1:
            lines.insert(first, lines[second])
        case 2:
            lines[first], lines[second] = lines[second], lines[first]
        case 3:
            lines[first] = re.sub(rb"\d", b"7", lines[first])
    return b"".join(lines)


@pytest.mark.parametrize("suite", ["offload-suite", "dxc-suite"])
def test_agrees_with_llvm(suite, corpus, dxc, llvm_tool, monkeypatch):
    program, calls, dispatch = llvm_tool("FileCheck"), [], Toolbox._dispatch

    def record(toolbox, call):
        if call.name == "FileCheck":
            calls.append(call.invocation)
        return dispatch(toolbox, call)

    monkeypatch.setattr(Toolbox, "_dispatch", record)
    tests = [test for test in discover([corpus / suite]) if "FileCheck" in test.read_text()]
    tests = random.Random(0).sample(tests, min(len(tests), SAMPLE))
    with Session(Options()) as session:
        devices = choose_devices(["reference"], Settings())
        (target,) = session.targets([dxc], devices) if suite == "offload-suite" else [session.compile_target(dxc)]
        list(session.each(lambda test: session.run(test, target, confirmed=None), tests))

    statuses = []
    for call in calls:
        rng = random.Random(call.stdin)
        for given in (call.stdin, *(damaged(call.stdin, rng) for _ in range(DAMAGED_COPIES))):
            theirs = subprocess.run([program, *call.arguments], input=given, capture_output=True)
            ours = filecheck.main(Invocation(call.arguments, corpus, given))
            assert (ours.exit_code, messages(ours.stderr)) == (theirs.returncode, messages(theirs.stderr)), (
                call.arguments
            )
            statuses.append(ours.exit_code)
    assert len(calls) > len(tests) / 2 and {0, 1} <= set(statuses)


def messages(stderr):
    """Every message's first line, which has its place. With a variable undefined, LLVM says more."""
    return (
        [] if b"undefined variable" in stderr else re.findall(rb"^.*:\d+:\d+: (?:error|note): .*", stderr, re.MULTILINE)
    )
