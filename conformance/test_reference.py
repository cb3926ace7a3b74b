"""The reference device on the corpus: what passes on a driver passes on it, and its findings are the known ones."""

import csv
from pathlib import Path, PurePosixPath

import pytest
from msgspec.structs import replace

from shadertrial.api import run
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.rules import check_results
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import discover

DRIVERS = {"dxc": ("lavapipe26", "nvidia-h200"), "clang": ("lavapipe26",)}
PASSING = ("PASS", "XPASS")

UNDEFINED = {
    # It divides by zero, and the least integer by -1, on purpose (SPIR-V, OpSDiv).
    "idiv-edges.test": {"division-by-zero", "division-overflow"},
    # It reads a third element of two, which may give any value in the buffer (Vulkan, "Robust Buffer Access").
    "sign.fp64.test": {"out-of-bounds"},
    # It reads Flag while other invocations write it, and counts on lanes running in step (Vulkan, "Memory Model").
    "GSFlag.test": {"data-race"},
    # These write past the end of a checked buffer, which may change any value in it.
    "particle-life.test": {"out-of-bounds"},
    "WaveActiveMax.test": {"out-of-bounds"},
    **{f"WaveReadLaneAt.{type}.test": {"out-of-bounds"} for type in ("16", "32", "Float.64", "Int.64")},
}


def passing_on_a_driver(corpus, compiler):
    """The tests that need no ray tracing. test_reference_drawing.py has those that draw."""
    tests = set()
    for driver in DRIVERS[compiler]:
        with (corpus / "expected" / f"{compiler}-{driver}.tsv").open(encoding="utf-8") as file:
            tests |= {row["test"] for row in csv.DictReader(file, delimiter="\t") if row["status"] in PASSING}
    return {test for test in tests if not test.startswith(("Feature/InlineRT/", "Feature/RT/", "Graphics/"))}


@pytest.mark.parametrize("compiler", DRIVERS)
def test_what_passes_on_a_driver_passes(corpus, request, compiler):
    suite, wanted = corpus / "offload-suite" / "test", passing_on_a_driver(corpus, compiler)
    chosen = [str(request.getfixturevalue(compiler).path)]
    paths = [suite / test for test in sorted(wanted)]
    report = run(paths, compilers=chosen, devices=["reference"], golden_images=corpus / "golden-images", record=False)
    results = [result for result in report.results if "the reference device does not run" not in result.reason]
    assert len(results) > 0.9 * len(wanted)
    # Clang crashes at random on a few wave tests.
    ran = [result for result in results if not (result.outcome and result.outcome.step == "compiler")]
    assert {result.test: result.status.value for result in ran if result.status.value not in PASSING} == {}
    for result in ran:
        found = {finding.rule for finding in result.findings if finding.undefined}
        assert found == UNDEFINED.get(PurePosixPath(result.test).name, set()), result.test


def examinations(compiler, tests, *flags):
    """For each pipeline that has result rules and that the test expects to meet them."""
    with Session(Options(timeout=10)) as session:
        target = session.compile_target(compiler, "Vulkan")
        built = list(session.each(lambda test: (test, session.build(test, target, flags)), tests))
    for test, attempt in built:
        for offload in (each for each in attempt.offloads if each.modules and not each.negated):
            pipeline = load_pipeline(offload.pipeline, Path(test.name))
            if pipeline.kind.value == "compute" and pipeline.results:
                yield test.name, pipeline, examine(Program(pipeline, offload.modules[0]))


def test_modules_that_are_not_optimized(corpus, dxc):
    wanted = passing_on_a_driver(corpus, "dxc")
    tests = [test for test in discover([corpus / "offload-suite" / "test"]) if test.name in wanted]
    broken = {
        name: bool(check_results(replace(pipeline, buffers=examination.buffers)))
        for name, pipeline, examination in examinations(dxc, tests, "-Od")
    }
    assert len(broken) > 300
    assert [name for name in broken if broken[name]] == []


@pytest.mark.parametrize(("name", "rule"), [("mad.fp16.test", "denormal"), ("dot2add.test", "wider-intermediate")])
def test_a_flaw_is_found_and_is_gone_once_fixed(corpus, clang, name, rule):
    flawed = corpus / "flawed-tests" / name
    fixed = corpus / "offload-suite" / "test" / "Feature" / "HLSLLib" / name
    for path, has_flaw in ((flawed, True), (fixed, False)):
        ((_, _, examination),) = examinations(clang, discover([path]))
        assert (rule in {finding.rule for finding in examination.findings}) == has_flaw
