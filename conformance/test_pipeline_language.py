"""The pipeline language over the corpus, and beside upstream's own tools.

The comparisons need `SHADERTRIAL_UPSTREAM_TOOLS`: the folder with a Vulkan build of `offloader` and `imgdiff`.
"""

import itertools
import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from shadertrial.api import imgdiff
from shadertrial.errors import InputError
from shadertrial.pipeline import values
from shadertrial.pipeline.dump import dump_pipeline, write_pipeline
from shadertrial.pipeline.failures import describe_failures
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Format
from shadertrial.pipeline.png_reader import decode_png
from shadertrial.pipeline.rules import broken_results
from shadertrial.suite.split_file import split
from tests.pipeline.images import chunk, png
from tests.pipeline.samples import load, with_buffers


@pytest.fixture(scope="module")
def upstream(lavapipe):
    folder = os.environ.get("SHADERTRIAL_UPSTREAM_TOOLS") or pytest.skip("SHADERTRIAL_UPSTREAM_TOOLS is not set")
    environment = os.environ | {"VK_DRIVER_FILES": str(lavapipe)}
    return lambda name, *arguments: subprocess.run(
        [shutil.which(name, path=folder), *arguments], capture_output=True, encoding="utf-8", env=environment
    )


@pytest.fixture
def upstream_offloader(upstream, compile_hlsl):
    Path("idle.spv").write_bytes(compile_hlsl("[numthreads(1, 1, 1)] void main() {}"))

    def run(pipeline, *arguments):
        Path("pipeline.yaml").write_text(pipeline, encoding="utf-8")
        return upstream("offloader", "pipeline.yaml", "idle.spv", *arguments)

    return run


def test_every_pipeline_loads_and_writes_back_unless_its_test_expects_the_error(corpus):
    folders = ("offload-suite/test", "reports/tests", "flawed-tests")
    loaded = 0
    for path in filter(Path.is_file, itertools.chain(*((corpus / folder).rglob("*") for folder in folders))):
        text = path.read_text(encoding="utf-8")
        for part in split(text):
            if not part.name.endswith(".yaml") or "Shaders:" not in part.text:
                continue
            try:
                pipeline = load_pipeline(part.text.encode(), path)
            except InputError as error:
                assert error.cause in text
            else:
                assert load(write_pipeline(pipeline)) == pipeline, path
                loaded += 1
    assert loaded > 600


def test_numbers_and_names_are_read_and_printed_alike(upstream_offloader):
    rng = random.Random(1)
    buffers = []
    for format in Format:
        data = ", ".join(values.spelled(format, rng.randbytes(format.size * 500)))
        buffers.append(f"Name: {format}, Format: {format}, Data: [ {data},, 010, 0x1F ]")
    for name in (
        '"1e3"',
        '"a: b"',
        '"it\'s"',
        '"caf\\xe9\\n\\e"',
        '"-x"',
        '"~"',
        '" a"',
        '"a/b"',
        '"Null"',
        '"x.y, z"',
    ):
        buffers.append(f"Name: {name}, Format: Float64, ArraySize: 2, Data: [ [ -nan, 0x1p-1074 ], [ INF, .5 ] ]")
    text = with_buffers(*buffers, "Name: Empty, Format: Hex8, Data: []", "Name: Odd, Format: Int32, FillSize: 6")
    assert upstream_offloader(text, "-o", "printed.yaml").returncode == 0
    assert Path("printed.yaml").read_text(encoding="utf-8") == dump_pipeline(load(text))


@pytest.mark.parametrize("format", [Format.FLOAT16, Format.FLOAT32, Format.FLOAT64])
def test_rules_fail_the_same_elements_with_the_same_text(upstream_offloader, format):
    rng, width, fraction = random.Random(2), format.size * 8, values.FRACTION_BITS[format]
    infinity = (1 << width - 1) - (1 << fraction)
    edges = [0, 1, 3, (1 << fraction) - 1, 1 << fraction, infinity - 1, infinity, infinity | 1 << fraction - 1]
    edges += [bits | 1 << width - 1 for bits in edges]
    pairs = list(itertools.product(edges, edges))
    for bits in (rng.getrandbits(width) for _ in range(1500)):
        pairs.append((bits, (bits + rng.choice((-2, 1, 3, rng.getrandbits(fraction)))) % 2**width))
    buffers = []
    for name, side in zip("EA", zip(*pairs, strict=True), strict=True):
        data = ", ".join(values.spelled(format, b"".join(bits.to_bytes(format.size, "little") for bits in side)))
        buffers.append(f"Name: {name}, Format: {format}, Data: [ {data} ]")
        buffers.append(f"Name: {name}2, Format: {format}, ArraySize: 2, Data: [ [ {data} ], [ {data} ] ]")
    rules = [f"BufferFloatULP, ULPT: {ulps}" for ulps in ("0", "2", "2147483650", "1, ZeroTolerance: 0.0001")]
    rules += [f"BufferFloatEpsilon, Epsilon: {epsilon}" for epsilon in (0, 1e-40, 0.001)]
    rules = ["BufferExact", *rules, *(f"{rule}, DenormMode: Preserve" for rule in rules)]
    results = [f"Result: R{index}, Actual: A, Expected: E, Rule: {rule}" for index, rule in enumerate(rules)]
    results += [f"Result: S, Actual: A2, Expected: {name}, Rule: {rules[1]}" for name in ("E", "E2")]
    text = with_buffers(*buffers, results=results)
    pipeline = load(text)
    ours = describe_failures(pipeline, [result for result, _ in broken_results(pipeline)])
    assert upstream_offloader(text).stderr.splitlines() == ours.splitlines()


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("extra", [b"", chunk(b"sRGB", b"\0"), chunk(b"gAMA", (70000).to_bytes(4))], ids=range(3))
def test_images_are_decoded_to_the_same_pixels(upstream, depth, channels, extra):
    samples = np.random.default_rng(3).integers(0, 1 << depth, (64, 256, channels))
    samples[:32, :, -1] |= (1 << depth) - 1 if channels % 2 == 0 else 0
    data = png(samples, depth=depth, extra=extra, filters=(4, 3, 2, 1))
    Path("a.png").write_bytes(data)
    Path("b.png").write_bytes(png(decode_png(data, ""), depth=8))
    assert upstream("imgdiff", "-mode=exact", "a.png", "b.png").returncode == 0


def test_golden_images_differ_from_each_other_by_the_same_figures(corpus, upstream):
    rules = ["Furthest, Val: 8", "RMS, Val: 1", "DiffRMS, Val: 2", "PixelPercent, Val: 50", "Intervals, Vals: [9, 9]"]
    images = sorted(map(str, (corpus / "golden-images").rglob("*.png")))
    for pair, rule in zip(itertools.combinations(images, 2), itertools.cycle(rules)):
        Path("rules.yaml").write_text(f"- {{ Type: {rule} }}", encoding="utf-8")
        theirs = upstream("imgdiff", *pair, "-rules", "rules.yaml", "-o", "theirs.png")
        ours = imgdiff([*pair, "-rules", "rules.yaml", "-o", "ours.png"])
        assert (ours.exit_code, ours.stderr.decode()) == (theirs.returncode, theirs.stderr)
        assert imgdiff(["-mode=exact", "ours.png", "theirs.png"]).exit_code == 0
