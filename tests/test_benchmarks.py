"""The benchmark's inputs are sound, and it does not time a command that gave up."""

import sys

import pytest

from benchmarks.kernels import distinct_tests
from benchmarks.timing import Command, CommandError, execute
from shadertrial.api import run
from shadertrial.records import Status


def test_generated_tests_differ_and_pass(tmp_path, dxc):
    distinct_tests(tmp_path / "suite", 5)
    results = []
    run([tmp_path / "suite"], devices=["reference"], observer=lambda trial, *_: results.append(trial.result))
    assert [result.status for result in results] == [Status.PASS] * 5
    assert len({result.modules for result in results}) == 5


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmark needs wait4")
@pytest.mark.parametrize(("code", "may_fail"), [("exit(1)", False), ("exit(2)", True), ("1 / 0", True)])
def test_a_command_that_gives_up_has_no_time(tmp_path, code, may_fail):
    assert execute([Command([sys.executable, "-c", "exit(1)"], may_fail=True)], tmp_path).cpu > 0
    with pytest.raises(CommandError):
        execute([Command([sys.executable, "-c", code], may_fail=may_fail)], tmp_path)
