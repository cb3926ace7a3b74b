"""Warming a worker up gains time and changes nothing else."""

import os

import pytest

from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.workers import Workers


@pytest.fixture
def tools():
    with Workers(2) as workers:
        yield workers.tools


def call(pool, function, *arguments):
    with pool.worker() as worker:
        return worker.call(TimeBudget(60), function, *arguments)


def test_a_call_waits_for_the_worker_that_is_warming_up(tools, tmp_path):
    tools.warm_up(os.chdir, tmp_path)
    assert call(tools, os.getcwd) == str(tmp_path)


def test_the_same_thing_is_loaded_once(tools, tmp_path):
    tools.warm_up(os.chdir, tmp_path)
    call(tools, os.chdir, tmp_path.parent)
    tools.warm_up(os.chdir, tmp_path)
    assert call(tools, os.getcwd) == str(tmp_path.parent)


@pytest.mark.parametrize("failure", [(os._exit, 3), (int, "no number")])
def test_a_failure_to_warm_up_costs_no_later_call(tools, failure):
    tools.warm_up(*failure)
    assert call(tools, abs, -1) == 1
