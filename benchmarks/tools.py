"""The quick commands, and the drop-in tools beside upstream's."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.inputs import Inputs, caches, loader_variables
from benchmarks.kernels import one_test
from benchmarks.peer import Peer, lit
from benchmarks.timing import Case, Command, execute, shadertrial

_GOLDEN = Path("hlsl", "Basic", "Mandelbrot.png")


def cases(inputs: Inputs) -> Iterator[Case]:
    peer, driver = inputs.peer, inputs.drivers[0]

    def quick(name: str) -> Case:
        return Case(name, lambda folder: [Command(shadertrial(name), caches(folder))], warm=True)

    def drop_in(name: str, arguments: Callable[[], list[str | Path]] = list) -> Case:
        def commands(program: list[str | Path], folder: Path) -> list[Command]:
            return [Command([*program, *arguments()], caches(folder) | loader_variables(driver))]

        tool = name.partition(":")[0]
        return Case(name, lambda at: commands(shadertrial(tool), at), lambda at: commands([peer.tools / tool], at))

    def large(name: str | Path) -> Path:
        return inputs.generated(mandelbrot, peer, driver) / name

    def small(name: str) -> Path:
        return inputs.generated(_compiled, peer, inputs.generated(one_test, 10) / "kernel.test") / name

    helps = (lambda _: [Command(shadertrial("--help"))]), peer and (lambda _: [Command(lit("--help"))])
    yield Case("--help", *helps, warm=True, target="0.1 s")
    yield quick("doctor")
    yield quick("toolchain")
    if not peer:
        return
    image = min(inputs.golden_images.rglob("*.png"))
    yield drop_in("api-query")
    yield drop_in("offloader: one small test", lambda: [small("pipeline.yaml"), small("module.spv")])
    yield drop_in("offloader: Mandelbrot", lambda: [large("pipeline.yaml"), large("module.spv"), *_image("out.png")])
    yield drop_in("imgdiff: a golden image", lambda: [image, image])
    yield drop_in("imgdiff: 4096 x 4096", lambda: [large(_GOLDEN), large("copy.png"), "-rules", large("rules.yaml")])


def mandelbrot(folder: Path, peer: Peer, driver: Path | None) -> None:
    """A folder of golden images for upstream's largest test, as the peer draws it. The test's parts are there too."""
    _compiled(folder, peer, peer.checkout / "test" / "Basic" / "Mandelbrot.test")
    (folder / _GOLDEN).parent.mkdir(parents=True, exist_ok=True)
    words = [peer.tools / "offloader", "pipeline.yaml", "module.spv", *_image(str(_GOLDEN))]
    execute([Command(words, loader_variables(driver))], folder)
    shutil.copy(folder / _GOLDEN, folder / "copy.png")


def _compiled(folder: Path, peer: Peer, test: Path) -> None:
    execute([Command([peer.tools / "split-file", test, folder])], folder.parent)
    flags = ["-spirv", "-fspv-target-env=vulkan1.3", "-T", "cs_6_0", "-Fo", "module.spv"]
    execute([Command([peer.tools / "dxc", *flags, "source.hlsl"])], folder)


def _image(path: str) -> list[str]:
    return ["-r", "Tex", "-o", path]
