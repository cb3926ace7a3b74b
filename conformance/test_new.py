"""`new` on the corpus's compute shaders, each taken from its test with nothing but its compiler's flags.

A seeded sample is used. `--new-sample 0` takes all of them.
"""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from shadertrial import api
from shadertrial.authoring.author import write_tests
from shadertrial.authoring.model import Wishes
from shadertrial.authoring.variants import Variant
from shadertrial.errors import Error
from shadertrial.records import Blame, Confidence
from shadertrial.routes.builds import Builder
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import discover

WRITTEN_SHARE = 0.9


@pytest.fixture(scope="module")
def written(corpus, dxc, pytestconfig, tmp_path_factory):
    """The folder of the written tests, and the reason for each shader that got none."""
    tests = [each for each in discover([corpus / "offload-suite" / "test"]) if is_compute(each.read_text())]
    tests = random.Random(1).sample(tests, pytestconfig.getoption("--new-sample", 60) or len(tests))
    folder, refused, findings = tmp_path_factory.mktemp("written"), {}, []

    def write(builder, test):
        path = folder / f"{test.name.replace('/', '-').removesuffix('.test')}.test"
        try:
            [made] = write_tests(builder, test.read_text(), test.path, [Variant(path)], Wishes())
        except Error as error:
            refused[test.name] = str(error).partition(": ")[2]
            print(f"{test.name}: {refused[test.name]}", flush=True)
        else:
            findings.extend([f"{test.name} ({'values' if made.dissenters else 'compile'})"] if made.is_finding else [])

    # One session for all is much quicker than `api.new` for each.
    with Session(Options(timeout=120)) as session, ThreadPoolExecutor(session.workers.count) as threads:
        list(threads.map(partial(write, Builder(session, [dxc])), tests))
    print(f"\n{len(tests) - len(refused)} of {len(tests)} written to {folder}; findings in", *findings)
    return folder, len(tests), refused


def is_compute(text):
    return "%offloader" in text and re.search(r"RUN:.*-T ?cs_", text) and "RayQuery" not in text


def test_most_shaders_get_a_test(written):
    _, count, refused = written
    assert 1 - len(refused) / count >= WRITTEN_SHARE, refused


def test_lint_finds_no_error_but_in_the_compilers_work(written):
    reviews = api.lint([written[0]], compilers=["dxc"], errors_only=True)
    agreed = [each for each in reviews if "Other values come from" not in each.test.read_text()]
    assert {each.test.name: each.defects for each in agreed if each.defects} == {}


@pytest.mark.parametrize("driver", ["lavapipe26", "lavapipe22", "swiftshader"])
def test_each_passes_or_gets_a_confirmed_verdict(written, driver, request, tmp_path):
    store = tmp_path / "results.db"
    ran = api.run([written[0]], compilers=["dxc"], devices=[f"icd:{request.getfixturevalue(driver)}"], store=store)
    verdicts = api.triage(compilers=["dxc"], store=store).verdicts
    print(
        f"\n{driver}:",
        dict(Counter(str(each.status) for each in ran.results)),
        dict(Counter(each.ruling for each in verdicts)),
    )
    is_proved = {
        each.test: each.confidence is Confidence.CONFIRMED and each.blame in (Blame.COMPILER, Blame.DRIVER)
        for each in verdicts
    }
    unproved = [f"{each.test}: {each.ruling}: {each.cause}" for each in verdicts if not is_proved[each.test]]
    print(*unproved, sep="\n")
    assert not unproved
