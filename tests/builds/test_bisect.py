"""`bisect`: the search on simulated builds, and the command on real ones."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from shadertrial.api import bisect
from shadertrial.builds.bisection import CONFIDENCE, Tally, search
from tests.programs import command
from tests.wrapped import write_build, write_test

GOOD = ""
BAD = "text = text.replace('] + In', '] - In')"
BROKEN = "sys.exit('source.hlsl:1:1: error: half-finished change')"


def simulate(count, first_bad, rate, chance, broken=()):
    def sample(tally, index, runs):
        if index in broken:
            return replace(tally, obstacle="broken")
        failures = sum(index >= first_bad and chance.random() < rate for _ in range(runs))
        return replace(tally, failures=tally.failures + failures, passes=tally.passes + runs - failures)

    return search([*(Tally(build=str(index)) for index in range(count - 1)), Tally(build="last", failures=1)], sample)


def test_a_steady_failure_is_bracketed_whichever_builds_are_broken():
    chance = random.Random(1)
    for _ in range(300):
        count = chance.randint(2, 40)
        first_bad, broken = chance.randrange(count), {index for index in range(count - 1) if chance.random() < 0.3}
        found = simulate(count, first_bad, 1, chance, broken)
        assert found.first_bad == min(set(range(first_bad, count)) - broken)
        assert found.last_good == max(set(range(first_bad)) - broken, default=None)


def test_the_search_visits_few_builds():
    assert sum(tally.tried for tally in simulate(1024, 700, 1, random.Random(1)).tallies) <= 12


@pytest.mark.parametrize("rate", [0.15, 0.5, 0.9])
def test_the_stated_confidence_holds_for_a_flaky_failure(rate):
    chance = random.Random(2)
    truths = [chance.randrange(32) for _ in range(200)]
    found = [simulate(32, first_bad, rate, chance) for first_bad in truths]
    assert all(each.confidence >= CONFIDENCE for each in found)
    assert sum(each.first_bad != truth for each, truth in zip(found, truths, strict=True)) <= 5


@pytest.fixture
def test():
    return write_test("add.test", "Out[0] = In[0] + In[1];").absolute()


def test_another_failure_is_not_taken_for_the_one_that_is_followed(test, dxc, capsys):
    builds = [write_build(f"b{n}", dxc, fault) for n, fault in enumerate((GOOD, BROKEN, GOOD, BROKEN, BAD, BAD))]
    flags = [f"--compiler={build}" for build in builds]
    status, output = command(capsys, "bisect", test, *flags, "--device", "reference", "--json", "out.json")
    lines = list(map(json.loads, Path("out.json").read_text().splitlines()))
    assert status == 0
    assert [line["build"] for line in lines if line.get("first_bad")] == [builds[4]]
    assert f"Last good:  {builds[2]}\nNot judged: {builds[3]};" in output


def test_drivers_are_bisected_and_leave_no_worker_behind(dxc):
    test = write_test("waves.test", "Out[0] = WaveGetLaneCount() <= 16;", expected=[1])
    devices, before, children = (
        [f"reference:wave={size}" for size in (4, 8, 16, 32, 64)],
        psutil.Process().children(),
        [],
    )
    found = bisect(test, devices=devices, observer=lambda _: children.append(psutil.Process().children()))
    assert found.boundary.first_bad == 3
    assert children and all(set(each) <= set(before) for each in children)


def test_a_flaky_compiler_is_repeated(dxc):
    Path("a.hlsl").write_text("// RUN: %dxc -T cs_6_0 %s\n[numthreads(1, 1, 1)] void main() {}\n")
    count = Path("count").absolute()
    flaky = f"with open({str(count)!r}, 'a') as log: log.write('.')\nif os.path.getsize(log.name) % 2 == 0: {BROKEN}"
    found = bisect("a.hlsl", compilers=[dxc.path, write_build("flaky", dxc, flaky)])
    assert (found.boundary.first_bad, found.boundary.flaky) == (1, True)
    assert found.boundary.tallies[0].passes > 5


def test_the_last_build_has_to_fail(test, dxc, capsys):
    flags = f"--compiler=a={dxc.path}", f"--compiler=b={dxc.path}", "--device=reference", "--repeat=2"
    status, output = command(capsys, "bisect", test, *flags)
    assert (status, "it passed 2 runs" in output) == (2, True)


def test_a_mistake_ends_git_bisect_rather_than_mark_a_commit_bad(test, capsys):
    assert command(capsys, "bisect", "missing.test")[0] == 128
    assert command(capsys, "bisect", test, "--compiler", "build/not-built")[0] == 125


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_bisect_run_finds_the_commit(test, dxc):
    def git(*arguments):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    git("init")
    for number, fault in enumerate((GOOD, GOOD, BROKEN, BROKEN, GOOD, BAD, BAD)):
        build = write_build("compiler", dxc, f"{fault}  # {number}")
        git("add", "compiler*")
        git("commit", "-m", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~6")
    flags = "--compiler", build, "--device", "reference", "--signature", "wrong value", "--repeat", "1"
    output = git("bisect", "run", sys.executable, "-m", "shadertrial", "bisect", test, *flags)
    assert "# skip:" in git("bisect", "log") and "change 5" in output.partition("is the first bad commit")[2]
