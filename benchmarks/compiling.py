"""The other commands that compile tests, all from a cold start: new, lint, review, triage, compare, bisect, reduce."""

import random
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.inputs import Inputs, caches, device_flags
from benchmarks.kernels import distinct_tests, kernel_test, one_test
from benchmarks.peer import Peer
from benchmarks.timing import Case, Command, execute, shadertrial
from shadertrial.compilers.find import default_dxc

_BUILDS, _FIRST_BAD = 64, 41


def cases(inputs: Inputs) -> Iterator[Case]:
    workers, device = f"-j{inputs.workers}", device_flags(inputs.drivers[0])

    def case(name: str, arguments: Callable[[Path], list[str | Path]], target: str = "") -> Case:
        def ours(folder: Path) -> list[Command]:
            return [Command(shadertrial(name.partition(":")[0], *arguments(folder)), caches(folder), may_fail=True)]

        return Case(name, ours, target=target)

    def two_builds() -> list[str]:
        return ["--compiler=dxc", f"--compiler=other={inputs.generated(_other_build) / _library().name}", workers]

    def after_a_run(folder: Path) -> list[str | Path]:
        """Triage follows the run that it judges, and finds the caches as that left them."""
        words = shadertrial("run", inputs.tests, "--golden-images", inputs.golden_images, "--compiler=dxc", *device)
        execute([Command(words, caches(folder), may_fail=True)], folder)
        return ["--suite", inputs.tests]

    def bare(name: str) -> Callable[[Path], list[str | Path]]:
        return lambda folder: [inputs.tests / name, "-o", folder / "new.test", workers]

    def long_shader(folder: Path) -> list[str | Path]:
        return [inputs.generated(one_test, 400, 64) / "kernel.test", "-o", folder / "new.test", workers]

    def pull_request(size: int) -> Callable[[Path], list[str | Path]]:
        return lambda _: [inputs.generated(_pull_request, inputs.tests, size), "--since=HEAD", workers]

    def builds(folder: Path) -> list[str | Path]:
        made = inputs.generated(_regression, inputs.peer)
        return [made / "kernel.test", *(f"--compiler={each}" for each in sorted(made.glob("*/dxc"))), *device]

    one, failing = inputs.tests / "Feature/HLSLLib/dot.32.test", inputs.tests / "Feature/HLSLLib/abs.int64.test"
    yield case("new: a typical shader", bare("Feature/HLSLLib/abs.32.test"), "1 s")
    yield case("new: a shader with inexact results", bare("Feature/HLSLLib/sin.32.test"), "1 s")
    yield case("new: a shader of 400 statements", long_shader)
    yield case("lint: one test", lambda _: [one, workers])
    yield case("lint: the corpus", lambda _: [inputs.tests, workers], "10 s")
    yield case("lint: 6,000 generated tests", lambda _: [inputs.generated(distinct_tests, 6000), workers])
    yield case("review: 55 changed tests of the corpus", pull_request(55), "10 s")
    yield case("review: 550 changed tests of the corpus", pull_request(550))
    yield case("triage: the corpus's failures with DXC on one driver", after_a_run)
    yield case("compare: the corpus, two builds of DXC", lambda _: [inputs.tests, *two_builds()])
    yield case("compare: 6,000 generated tests", lambda _: [inputs.generated(distinct_tests, 6000), *two_builds()])
    if inputs.peer:
        yield case(f"bisect: {_BUILDS} builds", builds)
    yield case("reduce: one wrong value", lambda _: [failing, "--compiler=dxc", *device, workers], "60 s")


def _pull_request(folder: Path, tests: Path, size: int) -> None:
    """A checkout of the suite, in which a random sample of the tests is not yet committed."""
    shutil.copytree(tests, folder / "test")
    changed = random.Random(0).sample(sorted(folder.rglob("*.test")), size)
    git = ["git", "-C", str(folder), "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for words in (["init"], ["add", "."], ["rm", "--cached", *map(str, changed)], ["commit", "-m", "The base"]):
        subprocess.run([*git, *words], check=True, capture_output=True)


def _library() -> Path:
    return Path(default_dxc().library)


def _other_build(folder: Path) -> None:
    """DXC's library with one more byte, so that no cache takes it for the same."""
    folder.mkdir()
    (folder / _library().name).write_bytes(_library().read_bytes() + b"\0")


def _regression(folder: Path, peer: Peer) -> None:
    """Wrappers of `dxc` that define their number, and a test that gets a wrong value from the later ones."""
    for number in range(_BUILDS):
        wrapper = folder / f"{number:02}" / "dxc"
        wrapper.parent.mkdir(parents=True)
        wrapper.write_text(f'#!/bin/sh\nexec "{peer.tools / "dxc"}" -DBUILD={number} "$@"\n', encoding="utf-8")
        wrapper.chmod(0o755)
    test = kernel_test(random.Random(0), 10).replace("Out[id] = ", f"Out[id] = (BUILD >= {_FIRST_BAD}) ^ ")
    (folder / "kernel.test").write_text(test, encoding="utf-8")
