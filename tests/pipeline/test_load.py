import random
import subprocess
import sys

import pytest

from shadertrial.errors import InputError
from shadertrial.pipeline.dump import write_pipeline
from shadertrial.pipeline.load import Places, load_pipeline
from shadertrial.pipeline.model import PipelineKind, ResourceKind
from tests.pipeline.samples import ALL, COMPUTE, RASTER, RAY_TRACING, load, with_buffers


def refusal(text):
    with pytest.raises(InputError) as caught:
        load(text)
    return caught.value


def test_a_compute_pipeline():
    pipeline = load(COMPUTE)
    assert pipeline.kind is PipelineKind.COMPUTE
    assert pipeline.shaders[0].specialization_constants[0].data == b"\1\0\0\0"
    assert pipeline.buffer("Out").data == (b"\0\0\x20\x40" * 4,)
    assert pipeline.buffer("Pair").data == (b"\1\0\xab\0", b"\3\0\4\0")
    assert pipeline.descriptor_sets[0].resources[1].kind is ResourceKind.TEXTURE_2D_ARRAY
    assert pipeline.push_constants[0].content == b"\0\0\0\0\xff\xff\2\0"
    assert pipeline.dispatch.group_count == (2, 3, 4)


def test_instances_are_read_as_upstream_reads_them():
    (first,), (second,) = load(RAY_TRACING).top_level("Scene").instances
    assert (first.mask, first.flags) == (1, ("TriangleCullDisable", "ForceOpaque"))
    assert second.transform == (3, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0)


@pytest.mark.parametrize(
    "saved",
    [
        COMPUTE.replace("\n", "\r\n").encode(),
        COMPUTE.encode("utf-8-sig"),
        COMPUTE.encode("utf-16"),
        COMPUTE.replace("Entry: main", "Entry:\tmain\t# a tab").encode(),
        COMPUTE.replace("[ 0.1, -inf,", "[ , 0.1,, # a, comment\n      , -inf,").encode(),
        f"---\n{COMPUTE}...\n# RUN: anything: [ at all\n}}".encode(),
        b"# caf\xe9\n" + COMPUTE.encode(),
    ],
)
def test_files_as_they_are_saved(saved):
    assert load_pipeline(saved, "pipeline.yaml") == load(COMPUTE)


def test_the_older_dispatch_size():
    older = with_buffers().replace("Entry: main", "Entry: main, DispatchSize: [ 4, 2, 1 ]")
    assert load(older).dispatch.group_count == (4, 2, 1)
    assert "disagrees" in refusal(older + "DispatchParameters: { DispatchGroupCount: [ 1, 1, 1 ] }").cause


@pytest.mark.parametrize(
    ("text", "old", "new", "cause"),
    [
        (COMPUTE, "    Stride: 4\n    Data", "    Strid: 4\n    Data", "unknown key 'Strid'"),
        (COMPUTE, "Format: UInt32", "Format: UInt8", "unknown enumerated scalar"),
        (COMPUTE, "nan, 1e-45", "nan, 1.0f", "invalid floating point number"),
        (COMPUTE, "[ 3, 4 ] ]", "[ 3, 65536 ] ]", "out of range hex16 number"),
        (COMPUTE, "[ 3, 4 ] ]", "[ 3 ] ]", "All buffers must have the same size."),
        (COMPUTE, "ArraySize: 2", "ArraySize: 3", "Expected 3 buffers, found 2"),
        (COMPUTE, "FillSize: 80", "ZeroInitSize: 80", "did you mean 'FillSize'?"),
        (COMPUTE, "ArraySlices: 2", "ArraySlices: 1", "size (80) does not match OutputProps dimensions (40)"),
        (COMPUTE, "Kind: Texture2DArray", "Kind: Texture2D", "ArraySlices must be 1 (got 2)"),
        (COMPUTE, "Value: 1 }", "Value: 2 }", "Invalid bool value for specialization constant '2'"),
        (COMPUTE, "HasCounter: true", "HasCounter: 1", "invalid boolean"),
        (COMPUTE, "Register: 1,", "Register: 1, Register: 2,", "duplicated mapping key 'Register'"),
        (COMPUTE, "Register: 1, Space: 2", "Register: &r 1, Space: *r", "aliases are not allowed"),
        (COMPUTE, "Register: 1, Space: 2", "Register: 1", "missing required key 'Space'"),
        (COMPUTE, "Kind: Sampler, HeapIndex: 1", "Kind: Sampler", "exactly one of 'DirectXBinding' or 'HeapIndex'"),
        (COMPUTE, "    - Name: Pair", "    - Name: Gone", "Referenced buffer Gone not found!"),
        (COMPUTE, "0.001, Actual: Out", "0.001, Actual: Pair", "BufferFloat only accepts Float buffers"),
        (COMPUTE, "ComparisonOp: Less", "ComparisonOp: Never", "requires ComparisonOp other than Never"),
        (COMPUTE, "[ 2, 3, 4 ]", "[ 2, 3, 4, 5 ]", "beyond static size"),
        (COMPUTE, "    Entry: main", "\tEntry: main", "tab character"),
        (COMPUTE, "Entry: main", "Entry: ma\x01in", "control characters"),
        (RASTER, "Stage: Hull", "Stage: Vertex", "multiple shaders of the same type"),
        (RASTER, "PatchControlPoints: 3", "PatchControlPoints: 33", "in the range 1..32"),
        (RASTER, "RenderTarget: Target", "RenderTarget: T", "Referenced render target buffer T not found!"),
        (RAY_TRACING, "ForceOpaque", "Opaque", "unknown bit value"),
    ],
)
def test_a_fault_is_reported_on_its_line(text, old, new, cause):
    error = refusal(text.replace(old, new))
    assert cause in error.cause
    assert error.line == text[: text.index(old)].count("\n") + 1
    assert error.column


@pytest.mark.parametrize(
    "text",
    [
        with_buffers("Name: A, Format: Int32, FillSize: 99999999999999, FillValue: 1"),
        with_buffers(*["Name: A, Format: Int32, FillSize: 1000000000, FillValue: 1"] * 3),
        with_buffers("Name: A, Format: Int32, FillSize: 1000000, ArraySize: 60000"),
        with_buffers("Name: A, Format: Int32, FillSize: 4, ArraySize: 4000000000"),
        COMPUTE.replace("MipLevels: 2", "MipLevels: 2000000000"),
        COMPUTE.replace("Offset: 4", "Offset: 4000000000"),
        "Shaders:\n" + "- " * 1_000_000,
        " " * (65 << 20),
    ],
    ids=range(8),
)
def test_absurd_sizes_are_refused(text):
    assert "limit" in refusal(text).cause


def test_endless_brackets_are_refused():
    assert "nest" in refusal("Shaders: " + "[" * 1_000_000).cause


def test_a_large_image_is_ordinary():
    shape = "OutputProps: { Width: 4096, Height: 4096, Depth: 1 }"
    pipeline = load(with_buffers(f"Name: A, Format: Float32, Channels: 4, FillSize: {1 << 28}, {shape}"))
    assert pipeline.buffer("A").size == 1 << 28


def test_places():
    pipeline, lines = load(COMPUTE), ["", *COMPUTE.splitlines()]
    places = Places(COMPUTE.encode(), pipeline)
    assert lines[places.buffer("Out", "FillValue")] == "    FillValue: 2.5"
    assert lines[places.buffer("Out", "Channels")] == "  - Name: Out"
    assert lines[places.resource(pipeline.descriptor_sets[0].resources[0], "Kind")] == "      Kind: RWStructuredBuffer"
    assert "RootDescriptor" in lines[places.resource(pipeline.root_parameters[2].resource)]


def test_mutated_pipelines_load_and_write_back_or_are_refused_with_a_place():
    rng = random.Random(7)
    tokens = ["", "[", "]", "{", "}", ",", ":", "-", "\n", "\t", "'", "#", "0", "-1", "1e99", "[]", "~", "*a", "?", "é"]
    loaded = 0
    for _ in range(3000):
        words = rng.choice(ALL).split(" ")
        for _ in range(rng.randint(1, 2)):
            words[rng.randrange(len(words))] = rng.choice(rng.choice((tokens, words)))
        text = " ".join(words)
        try:
            pipeline = load(text)
        except InputError as error:
            assert 1 <= error.line <= text.count("\n") + 2
        else:
            assert load(write_pipeline(pipeline)) == pipeline
            loaded += 1
    assert loaded > 100


def test_ordinary_buffers_need_no_numpy():
    script = (
        "import sys; from shadertrial.pipeline import dump, failures, load, rules;"
        "p = load.load_pipeline(sys.stdin.buffer.read(), ''); dump.dump_pipeline(p);"
        "assert rules.check_results(p) and failures.describe_failures(p, p.results) and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], input=COMPUTE.encode(), check=True)
