"""Vertex and pixel shaders on the reference device: what draws correctly on a driver passes, golden images included."""

import csv

import pytest

from shadertrial.api import run

_OTHER_STAGES = (b"Stage: Hull", b"Stage: Geometry")


def draws(suite, test):
    text = (suite / test).read_bytes()
    return b"Stage: Vertex" in text and not any(stage in text for stage in _OTHER_STAGES)


def failures(corpus, tests, compiler, device):
    """The tests that do not pass, or that have undefined behaviour."""
    suite, golden = corpus / "offload-suite" / "test", corpus / "golden-images"
    paths = [suite / test for test in tests]
    report = run(paths, compilers=[str(compiler.path)], devices=[device], golden_images=golden, record=False)
    assert len([*report.results]) == len(tests)
    return {
        each.test: (each.status.value, [finding.message for finding in each.findings if finding.undefined])
        for each in report.results
        if each.status.value != "PASS" or any(finding.undefined for finding in each.findings)
    }


@pytest.mark.parametrize(
    ("compiler", "table", "column", "device", "count"),
    [
        ("dxc", "dxc-swiftshader", "status", "reference", 24),
        ("clang", "clang-swiftshader", "status", "reference", 8),
        ("dxc", "d3d12-vkd3d-proton", "dxc", "reference:api=d3d12", 27),
        ("dxc2607", "d3d12-vkd3d-proton", "dxc2607", "reference:api=d3d12", 27),
    ],
)
def test_what_passes_on_a_driver_passes(corpus, request, compiler, table, column, device, count):
    with (corpus / "expected" / f"{table}.tsv").open(encoding="utf-8") as file:
        passing = [row["test"] for row in csv.DictReader(file, delimiter="\t") if row[column] == "PASS"]
    tests = [test for test in passing if draws(corpus / "offload-suite" / "test", test)]
    assert len(tests) == count
    assert failures(corpus, tests, request.getfixturevalue(compiler), device) == {}


def test_combined_samplers_pass_with_a_compiler_that_has_them(corpus, dxc2607):
    suite = corpus / "offload-suite" / "test"
    folder = suite / "Feature" / "Vk.SampledTextures" / "Vk.SampledTexture2D"
    tests = [path.relative_to(suite).as_posix() for path in sorted(folder.glob("*.test.yaml"))]
    assert sum(draws(suite, test) for test in tests) == 6
    assert failures(corpus, tests, dxc2607, "reference") == {}
