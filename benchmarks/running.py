"""`run`, beside lit on the same tests with the same number of workers."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import cpu_share
from benchmarks.drawing import drawing_test
from benchmarks.inputs import Inputs, caches, device_flags, loader_variables
from benchmarks.kernels import distinct_tests, one_test
from benchmarks.peer import lit
from benchmarks.timing import Case, Command, shadertrial
from benchmarks.tools import mandelbrot

# Clang 22 usually crashes on these. Now and then, on either side, it hangs instead, fills the machine's memory, or
# makes a module that hangs the driver.
_RANDOM_WITH_CLANG = "|".join(
    ("WaveActiveM(in|ax)[.].*[.]", "/Component.*DataRace", "ByteAddressBuffer/GetDimensions", "NestedStructSemantics")
)

_SINGLE_TESTS = {
    "arithmetic": "Feature/HLSLLib/dot.32.test",
    "FileCheck": "Basic/simple.test",
    "waves": "WaveOps/WaveReadLaneAt.index.test",
    "a texture": "Feature/Textures/Gather.test",
    "an image": "Graphics/SimpleTriangle.test",
}

_API_RUN = """
import sys
from pathlib import Path
from shadertrial.api import run
run([sys.argv[1]], compilers=["dxc"], golden_images=Path(sys.argv[2]), workers=int(sys.argv[3]), devices=sys.argv[4:])
"""


@dataclass(frozen=True)
class Suite:
    tests: Path
    golden_images: Path
    only: Sequence[str] = ("",)
    """Paths within the suite."""
    may_fail: bool = False


def cases(inputs: Inputs) -> Iterator[Case]:
    def corpus(*only: str) -> Suite:
        return Suite(inputs.tests, inputs.golden_images, only or ("",), may_fail=True)

    def generated(*recipe: object) -> Suite:
        return Suite(inputs.generated(*recipe), inputs.golden_images)

    def large_image() -> Suite:
        golden_images = inputs.generated(mandelbrot, inputs.peer, inputs.drivers[0])
        return Suite(inputs.peer.checkout / "test", golden_images, ["Basic/Mandelbrot.test"])

    def sample() -> Suite:
        tests = _compute_tests(inputs.tests)
        return corpus(*sorted(random.Random(0).sample(tests, min(inputs.sample, len(tests)))))

    case = partial(_case, inputs)
    everywhere = partial(case, compilers=("dxc", "clang"), drivers=inputs.drivers)

    for kind, test in _SINGLE_TESTS.items():
        yield case(f"run: one test, cold, {kind}", partial(corpus, test), "1.5x")
    yield case("run: DXC, one driver, cold", corpus, "4x")
    yield case("run: DXC, one driver, warm", corpus, "8x", warm=True)
    yield _through_the_api(inputs)
    yield everywhere("run: two compilers, all drivers, cold", corpus, "2.5x")
    yield everywhere("run: two compilers, all drivers, warm", corpus, "10x", warm=True)
    yield cpu_share.sampled(case("run: share of CPU time, DXC, one driver, cold", corpus, "10% ours"))
    yield cpu_share.sampled(everywhere("run: share of CPU time, two compilers, all drivers, cold", corpus, "7% ours"))
    yield case("run: 600 generated tests, cold", lambda: generated(distinct_tests, 600))
    tenfold = case("run: 6,000 generated tests, cold", lambda: generated(distinct_tests, 6000), "linear; 300 MB")
    yield replace(tenfold, peer=None)
    yield case(f"run: a sample of {inputs.sample} compute tests, cold", sample, "30x on a GPU")
    for format, api, ratio, limits in (("SPIR-V", "vulkan", "2x", "5 s; 1 GB"), ("DXIL", "d3d12", "5x", "300 MB")):
        reference = partial(case, devices=[f"--device=reference:api={api}"])
        where = f"on the reference device, {format}"
        yield reference(f"run: compute tests {where}", lambda: corpus(*_compute_tests(inputs.tests)), ratio)
        million = reference(f"run: a million invocations {where}", lambda: generated(one_test, 50, 10**6), limits)
        yield replace(million, peer=None)
        pixels = reference(f"run: 1024 x 1024 pixels {where}", lambda: generated(drawing_test, 50, 1024), "3 s; 500 MB")
        yield replace(pixels, peer=None)
        tenfold = reference(f"run: ten million invocations {where}", lambda: generated(one_test, 50, 10**7))
        yield replace(tenfold, peer=None)
        tenfold = reference(f"run: 3240 x 3240 pixels {where}", lambda: generated(drawing_test, 50, 3240))
        yield replace(tenfold, peer=None)
    if inputs.peer:
        yield case("run: Mandelbrot, 4096 x 4096", large_image, "2x")
    yield _dxc_suite(inputs)


def _case(
    inputs: Inputs,
    name: str,
    suite: Callable[[], Suite],
    target: str = "",
    *,
    compilers: Sequence[str] = ("dxc",),
    drivers: Sequence[Path | None] = (),
    devices: Sequence[str] = (),
    warm: bool = False,
) -> Case:
    """`devices` are flags that our side takes in place of the drivers."""
    drivers, peer = drivers or inputs.drivers[:1], inputs.peer
    shared = [f"-j{inputs.workers}", *["--filter-out", _RANDOM_WITH_CLANG] * ("clang" in compilers)]

    def ours(folder: Path) -> list[Command]:
        chosen = suite()
        paths = [chosen.tests / path for path in chosen.only]
        flags = [*(f"--compiler={each}" for each in compilers), *(devices or device_flags(*drivers)), *shared]
        words = shadertrial("run", *paths, "--golden-images", chosen.golden_images, *flags)
        return [Command(words, caches(folder, warm=warm), chosen.may_fail)]

    def theirs(folder: Path) -> list[Command]:
        chosen = suite()
        builds = [peer.offload_suite(chosen.tests, chosen.golden_images, each, folder / each) for each in compilers]
        return [
            Command(
                lit(*(build / path for path in chosen.only), *shared),
                caches(folder, warm=warm) | loader_variables(driver),
                chosen.may_fail,
                prints="Passed",
            )
            for driver in drivers
            for build in builds
        ]

    return Case(name, ours, peer and theirs, warm, target)


def _compute_tests(suite: Path) -> list[str]:
    """Those without ray queries."""
    texts = {path.relative_to(suite).as_posix(): path.read_bytes() for path in sorted(suite.rglob("*.test"))}
    return [name for name, text in texts.items() if b"Stage: Compute" in text and b"RayQuery" not in text]


def _through_the_api(inputs: Inputs) -> Case:
    devices = [flag.partition("=")[2] for flag in device_flags(inputs.drivers[0])]
    words = [sys.executable, "-c", _API_RUN, inputs.tests, inputs.golden_images, str(inputs.workers), *devices]
    name = "run: DXC, one driver, warm, through the Python API"
    return Case(name, lambda folder: [Command(words, caches(folder, warm=True))], warm=True)


def _dxc_suite(inputs: Inputs) -> Case:
    tests, peer, workers = inputs.corpus / "dxc-suite" / "CodeGenSPIRV", inputs.peer, f"-j{inputs.workers}"
    return Case(
        "run: DXC's own suite, cold",
        lambda folder: [Command(shadertrial("run", tests, workers), caches(folder), may_fail=True)],
        peer
        and (lambda folder: [Command(lit(peer.dxc_suite(tests, folder), workers), may_fail=True, prints="Passed")]),
        target="2x",
    )
