"""A sample of the benchmark whose failures have a known culprit. It needs no corpus."""

import pytest

from benchmarks.verdicts.measuring import Grade, describe, grade, play
from benchmarks.verdicts.rounds import Origin, Source
from shadertrial.records import ModuleFormat


@pytest.fixture(scope="module")
def cases(dxc, toolchain):
    if not dxc.library:
        pytest.skip("the benchmark needs DXC's library")
    return play([*(f"0:{number}" for number in range(1, 5)), "0:7", "0:9", "0:15", "1:2"])


def test_no_confirmed_verdict_is_wrong(cases):
    assert [describe(case) for case in cases if grade(case) is Grade.WRONG_CONFIRMED] == []


@pytest.mark.parametrize("origin", Origin)
@pytest.mark.parametrize("format", ModuleFormat)
def test_each_kind_of_culprit_is_confirmed(cases, origin, format):
    grades = [grade(case) for case in cases if (case.origin, case.format) == (origin, format)]
    assert grades.count(Grade.RIGHT_CONFIRMED) >= len(grades) / 2 > 0


def test_a_compiler_s_other_format_is_witness_enough(cases):
    assert Grade.RIGHT_CONFIRMED in {
        grade(case) for case in cases if "site None, at_hand is faulty=True" in case.detail
    }


@pytest.mark.parametrize("freedom", ["the order of workgroups", "no stated accuracy"])
def test_a_freedom_that_no_fixed_replay_covers_is_confirmed(cases, freedom):
    assert {grade(case) for case in cases if case.fault == freedom} == {Grade.RIGHT_CONFIRMED}


def test_the_sample_has_every_source_but_the_corpus(cases):
    assert {case.source for case in cases} == set(Source) - {Source.CORPUS}


def test_a_seed_makes_the_same_failures_again(cases):
    seed = cases[-1].seed
    assert play([seed]) == [case for case in cases if case.seed == seed]
