"""DXIL on the reference device: the corpus, against vkd3d-proton's results and against the tests' own directives."""

import csv
from pathlib import PurePosixPath

import numpy as np
import pytest

from shadertrial.api import run
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.suite.directives import parse_directives
from tests.devices.reference.kernels import buffer, contents, pipeline

UNDEFINED = {
    # test_reference.py says why these two are undefined.
    "idiv-edges.test": {"division-by-zero", "division-overflow"},
    "GSFlag.test": {"data-race"},
    # They load a value while other invocations update it.
    **{f"Interlocked{name}.resources.int64.test": {"data-race"} for name in ("Min", "Max")},
    # The module takes descriptors that differ across a wave, and does not mark the index as non-uniform.
    **{
        f"{name}.test": {"divergent-operand"}
        for name in (
            "local_resource_array_dynamic_index",
            "local_resource_if_else_array_elements",
            "multi-dim-array-subset-nuri",
            "divergent-dynamic",
        )
    },
}
_WARP = {"WARP", "x64", "Windows", "system-windows"}


@pytest.fixture(scope="module", params=["dxc", "dxc2607"])
def outcome(request, corpus):
    """The column of vkd3d-proton's results for a compiler, and that compiler's run at vkd3d-proton's wave size."""
    with (corpus / "expected" / "d3d12-vkd3d-proton.tsv").open(encoding="utf-8") as file:
        expected = {row["test"]: row[request.param] for row in csv.DictReader(file, delimiter="\t")}
    report = run(
        [corpus / "offload-suite" / "test"],
        compilers=[str(request.getfixturevalue(request.param).path)],
        devices=["reference:api=d3d12,wave=8", "reference:api=d3d12"],
        golden_images=corpus / "golden-images",
        record=False,
    )
    return expected, report


def is_compute(corpus, result):
    text = (corpus / "offload-suite" / "test" / result.test).read_bytes()
    return b"Stage: Compute" in text and b"RayQuery" not in text


def test_what_passes_on_vkd3d_proton_passes(corpus, outcome):
    expected, report = outcome
    at_eight = [each for each in report.results if each.configuration.endswith("wave8")]
    wanted = [each for each in at_eight if expected[each.test] == "PASS" and is_compute(corpus, each)]
    assert len(wanted) > 460
    assert {each.test: each.status.value for each in wanted if each.status.value != "PASS"} == {}


def test_what_upstream_expects_of_warp_passes(corpus, outcome):
    """A compile that fails is the compiler's affair: the default DXC is older than the suite."""
    _, report = outcome
    configurations = [column.run.configuration for column in report.columns]
    features = {each.name: each.features - {"Reference"} | _WARP for each in configurations}
    checked, wrong = 0, {}
    for result in (each for each in report.results if is_compute(corpus, each)):
        path = corpus / "offload-suite" / "test" / result.test
        directives, on_warp = parse_directives(path.read_text(encoding="utf-8"), path), features[result.configuration]
        if directives.why_unsupported(on_warp) or directives.expected_to_fail(on_warp) or "lit.local" in result.reason:
            continue
        checked += 1
        if not result.outcome or not (result.outcome.passed or result.outcome.step == "compiler"):
            wrong[result.test] = result.reason or result.outcome.message
    assert wrong == {} and checked > 900


def test_the_undefined_behaviour_is_the_known(corpus, outcome):
    _, report = outcome
    found = {}
    for result in report.results:
        rules = {finding.rule for finding in result.findings if finding.undefined}
        if (
            rules
            and result.status.value == "PASS"
            and "wave8" not in result.configuration
            and is_compute(corpus, result)
        ):
            found[PurePosixPath(result.test).name] = rules
    assert found == UNDEFINED


@pytest.mark.parametrize("flags", [(), ("-Od",)])
@pytest.mark.parametrize(
    ("expression", "model"),
    [
        ("a * b + 2", lambda a, b: a * b + 2),
        ("mad(a, b, max(a, abs(b)))", lambda a, b: a * b + np.maximum(a, abs(b))),
        ("select(a < b, saturate(a), floor(b / 2))", lambda a, b: np.where(a < b, a.clip(0, 1), b // 2)),
        (
            "dot(a, b) + any(a > 7) + 2 * all(b > -9)",
            lambda a, b: (a * b).sum(1)[:, None] + (a > 7).any(1)[:, None] + 2,
        ),
        ("WaveActiveSum(a) + WavePrefixSum(b)", lambda a, b: a.sum(0) + b.cumsum(0) - b),
        ("QuadReadAcrossX(a) + WaveActiveAllEqual(b * 0)", lambda a, b: a[[1, 0, 3, 2]] + 1),
        ("countbits(vector<uint, 9>(a + 8) << 3)", lambda a, b: np.bitwise_count((a + 8).astype(int))),
        (
            "(S[i] = a, GroupMemoryBarrierWithGroupSync(), S[3 - i] + b[i])",
            lambda a, b: a[::-1] + b.diagonal()[:, None],
        ),
    ],
)
def test_long_vectors(compile_hlsl, dxc2607, flags, expression, model):
    source = f"""typedef vector<float, 9> Long; RWByteAddressBuffer In : register(u0), Out : register(u1);
        groupshared Long S[4];
        [numthreads(4,1,1)] void main(uint i : SV_GroupIndex) {{
          Long a = In.Load<Long>(36 * i), b = In.Load<Long>(36 * (i + 4)); Out.Store<Long>(36 * i, {expression}); }}"""
    a, b = inputs = np.random.default_rng(0).integers(-8, 9, (2, 4, 9)).astype(np.float32)
    kinds = dict.fromkeys(("In", "Out"), "RWByteAddressBuffer")
    work = pipeline(buffer("In", inputs), buffer("Out", np.zeros_like(a)), kinds=kinds)
    examination = examine(Program(work, compile_hlsl(source, *flags, profile="cs_6_9", compiler=dxc2607, spirv=False)))
    assert contents(examination).reshape(a.shape).tolist() == np.broadcast_to(model(a, b), a.shape).tolist()
    assert not any(finding.undefined for finding in examination.findings)
