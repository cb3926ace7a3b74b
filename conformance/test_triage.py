"""The verdicts on the corpus's reports, on its flawed tests, and on what fails on the software drivers."""

import pytest

from benchmarks.verdicts.measuring import Grade, describe, grade, play
from benchmarks.verdicts.rounds import Source
from scripts import measure_agreement
from shadertrial.api import ingest, run, triage
from shadertrial.records import Step


def ruling(verdict):
    return f"{verdict.blame}, {verdict.confidence}"


def says(verdict, *phrases):
    return all(phrase in "\n".join((verdict.cause, *verdict.evidence)) for phrase in phrases)


@pytest.mark.parametrize(
    ("report", "expected", "phrases"),
    [
        ("reversebits16-xpass", "compiler", ["maintenance9", "OpBitReverse done on the sign-extended 32-bit value"]),
        ("counters-shifted", "driver", ["shifted by 2 elements", "module of Clang"]),
        ("arrays16-zeros", "driver", ["all zero"]),
        ("dot32-driver-crash", "driver", ["the driver's shader compiler"]),
        ("isoline-arm64-validator", "compiler", ["validator"]),
    ],
)
def test_report(corpus, dxc, clang, report, expected, phrases):
    ingest([corpus / "reports" / f"{report}.txt"])
    [verdict] = triage(suite=corpus / "reports" / "tests", only_unexpected=True).verdicts
    assert ruling(verdict) == f"{expected}, suspected" and says(verdict, *phrases), verdict
    assert ["`Stride: 28`" in each for each in verdict.beside] == [True] * (report == "arrays16-zeros")


def test_a_stride_that_was_taken_for_a_driver_bug(corpus, dxc, tmp_path):
    [case] = [each for each in measure_agreement.read_cases(corpus) if each["test"].endswith("At.Int.64.test")]
    verdict = measure_agreement.judge(case, corpus, tmp_path)
    assert ruling(verdict) == "test, confirmed" and says(verdict, "`Stride: 16`")


def test_no_confirmed_verdict_contradicts_a_label(corpus, dxc):
    confirmed = [pair for pair in measure_agreement.measure(corpus) if pair[1].confidence == "confirmed"]
    assert confirmed and all(verdict.blame == case["cause"] for case, verdict in confirmed)


def failures(corpus, compiler, manifest, *patterns):
    """The verdicts on the tests that get as far as the device."""
    suite = corpus / "offload-suite" / "test"
    paths = [path for pattern in patterns for path in sorted(suite.glob(pattern))]
    results = run(paths, compilers=[compiler], devices=[f"icd:{manifest}"]).results
    failed = [each.test for each in results if each.status.failed and each.outcome.step is not Step.COMPILE]
    return triage(failed).verdicts


def test_the_wave_tests_are_one_cause(corpus, dxc, lavapipe26):
    verdicts = failures(corpus, dxc.path, lavapipe26, "WaveOps/Wave*")
    partitioned = [each for each in verdicts if says(each, "Partitioned")]
    assert len(partitioned) >= 40 and len({(ruling(each), each.cause) for each in partitioned}) == 1
    assert ruling(partitioned[0]) == "compiler, confirmed"


def test_abs_of_an_unsigned_value(corpus, dxc, clang, lavapipe26):
    [verdict] = failures(corpus, dxc.path, lavapipe26, "Feature/HLSLLib/abs.int64.test")
    assert ruling(verdict) == "compiler, confirmed" and says(verdict, "SAbs dropped")


def test_a_crash_on_an_invalid_module(corpus, clang, lavapipe22):
    [verdict] = failures(corpus, "clang", lavapipe22, "Feature/HLSLLib/reversebits.16.test")
    assert ruling(verdict) == "compiler, confirmed" and says(verdict, "maintenance9")


def test_quads_on_a_driver_that_parts_the_rows_of_a_workgroup(corpus, dxc, lavapipe22):
    verdicts = failures(corpus, dxc.path, lavapipe22, "WaveOps/QuadReadAcross*.32.test")
    assert len(verdicts) == 2
    assert all(ruling(each) == "test, suspected" and says(each, "each row") for each in verdicts)


def test_no_confirmed_verdict_on_a_mutant_is_wrong(corpus, dxc):
    cases = play([f"1:{number}" for number in range(24)], corpus)
    assert sum(case.source is Source.CORPUS for case in cases) >= 20
    assert [describe(case) for case in cases if grade(case) is Grade.WRONG_CONFIRMED] == []
