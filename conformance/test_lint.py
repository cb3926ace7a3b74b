"""Lint over the public suite, and over tests from just before upstream fixed them."""

import random
import re
import shutil

import pytest

from shadertrial.api import lint
from shadertrial.lint.model import Severity

FLAWS = {
    "WaveActiveBallot.Wave32.test": "stride",
    "WaveReadLaneAt.Int.64.test": "stride",
    "mad.int64.test": "stride",
    "res-in-struct-mix.test": "resource-kind",
    "mad.fp16.test": "denormal",
    "dot2add.test": "wider-intermediate",
}

# Each was read against the test's source.
ERRORS = {
    ("Feature/HLSLLib/InterlockedMax.resources.int64.test", "data-race"),  # a plain load among the atomics
    ("Feature/HLSLLib/InterlockedMin.resources.int64.test", "data-race"),
    ("Feature/LocalResources/local_resource_array_dynamic_index.test", "divergent-operand"),  # Arr[Tid.x]
    ("WaveOps/GSFlag.test", "missing-barrier"),
    ("Feature/HLSLLib/PartiallyMappedResources.test", "unknown-feature"),  # Clang-Vulkan
    ("Feature/HLSLLib/sign.fp64.test", "out-of-bounds"),  # In1[2] of two elements
    ("Feature/SpecializationConstant/spec_const_other_sizes.test", "missing-requires"),  # int16_t
    ("WaveOps/GSFlag.test", "data-race"),  # Flag is read and set with no barrier between
    ("WaveOps/WaveActiveAllEqual.fp16.test", "misspelled-directive"),  # REQUIRES without a colon
    ("WaveOps/WaveActiveAllEqual.int16.test", "misspelled-directive"),
    ("WaveOps/WaveActiveAllEqual.int64.test", "misspelled-directive"),
    ("WaveOps/WaveActiveMax.test", "out-of-bounds"),  # index % 8 into four elements
    ("WaveOps/WaveReadLaneFirst.fp16.test", "missing-requires"),
    ("WaveOps/WaveReadLaneFirst.int16.test", "missing-requires"),
}

# A pattern in a sound test, what to put for it, and the rules of which one must then give an error.
INJECTIONS = [
    (r"Stride: (\d+)", r"Stride: 1\1", {"stride"}),
    (r"Kind: RWStructuredBuffer", "Kind: RWBuffer", {"resource-kind"}),
    (r"Register: \d+", "Register: 77", {"binding"}),
    (r" Binding: \d+", " Binding: 77", {"binding"}),
    (r"Entry: \w+", "Entry: other", {"entry-point"}),
    (r"# REQUIRES: (Half|Int16|Int64|Double)\s*\n", "", {"missing-requires"}),
]


@pytest.fixture(scope="module")
def reviews(corpus, dxc, clang):
    return {each.test.name: each for each in lint([corpus / "offload-suite"], compilers=[dxc.path, clang.path])}


def test_each_flawed_test_gets_its_flaw_and_its_fixed_version_does_not(corpus, dxc, reviews):
    flawed = lint([corpus / "flawed-tests"], compilers=[dxc.path])
    assert {each.test.name for each in flawed} == set(FLAWS)
    for review in flawed:
        rule = FLAWS[review.test.name]
        (fixed,) = (each for name, each in reviews.items() if name.endswith(f"/{review.test.name}"))
        assert rule in {each.rule for each in review.defects}
        assert not [each for each in fixed.defects if each.rule == rule or each.severity is Severity.ERROR]


def test_the_errors_in_the_suite(reviews):
    found = {(name, each.rule) for name in reviews for each in reviews[name].defects if each.severity is Severity.ERROR}
    assert found == ERRORS


def test_only_tests_that_are_newer_than_the_compilers_are_not_checked(reviews):
    reasons = [gap.reason for review in reviews.values() for gap in review.gaps if gap.whole]
    assert reasons and all("SampledTexture2D" in reason for reason in reasons)
    assert not [gap for review in reviews.values() for gap in review.gaps if gap.unfinished]


def test_fixes_leave_the_flawed_tests_without_errors(corpus, dxc, tmp_path):
    shutil.copytree(corpus / "flawed-tests", tmp_path / "tests", copy_function=shutil.copyfile)
    (tmp_path / "tests").chmod(0o700)
    after = lint([tmp_path / "tests"], compilers=[dxc.path], fix=True, errors_only=True)
    assert sum(bool(each.fixed) for each in after) == 4 and not any(each.defects for each in after)


def test_injected_defects_are_found(reviews, dxc, tmp_path):
    rng, wanted = random.Random(0), {}
    sound = [
        each.test for each in reviews.values() if not each.defects and not each.gaps and "HLSLLib" in each.test.name
    ]
    for number, (pattern, replacement, rules) in enumerate(INJECTIONS):
        texts = (test.read_text() for test in sound)
        for index, text in enumerate(
            rng.sample([t for t in texts if re.search(pattern, t) and "UNSUPPORTED" not in t], 10)
        ):
            name = f"{number}-{index}.test"
            (tmp_path / name).write_bytes(re.sub(pattern, replacement, text).encode())
            wanted[name] = rules
    found = {each.test.name: each for each in lint([tmp_path], compilers=[dxc.path], errors_only=True)}
    missed = [name for name, rules in wanted.items() if not rules & {each.rule for each in found[name].defects}]
    assert not [name for name in missed if not found[name].gaps]
