"""`run`, beside lit on the same tests with the same number of workers."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.peer import lit
from benchmarks.timing import Case, Command, shadertrial
from shadertrial.toolchain.directories import CACHE_VARIABLE, TOOLCHAIN_VARIABLE, toolchain_directory


def cases(inputs: Inputs) -> Iterator[Case]:
    one, both = ["dxc"], ["dxc", "clang"]
    first = inputs.drivers[:1]
    yield suite_case("run: one test, cold", inputs, one, first, only="Feature/HLSLLib/dot.32.test", target="1x")
    yield suite_case("run: DXC, one driver, cold", inputs, one, first, target="2.5x")
    yield suite_case("run: DXC, one driver, warm", inputs, one, first, warm=True, target="8x")
    yield suite_case("run: two compilers, all drivers, cold", inputs, both, inputs.drivers, target="3x")
    yield suite_case("run: two compilers, all drivers, warm", inputs, both, inputs.drivers, warm=True, target="10x")
    yield _dxc_suite(inputs)


def caches(folder: Path, *, warm: bool) -> dict[str, str]:
    """Every cache is in the folder, so a new folder is a cold start. Cold also turns the drivers' caches off."""
    return {
        CACHE_VARIABLE: str(folder / "cache"),
        TOOLCHAIN_VARIABLE: str(toolchain_directory()),
        "MESA_SHADER_CACHE_DIR": str(folder / "mesa"),
        "MESA_SHADER_CACHE_DISABLE": "false" if warm else "true",
        "__GL_SHADER_DISK_CACHE": "1" if warm else "0",
        "__GL_SHADER_DISK_CACHE_PATH": str(folder),
    }


def suite_case(
    name: str,
    inputs: Inputs,
    compilers: Sequence[str],
    drivers: Sequence[Path],
    *,
    tests: Path | None = None,
    only: str = "",
    flags: Sequence[str] = (),
    warm: bool = False,
    target: str = "",
) -> Case:
    """`only` is a path within the suite, and `flags` go to both sides."""
    suite, peer = tests or inputs.tests, inputs.peer
    shared = [f"-j{inputs.workers}", *flags]

    def ours(folder: Path) -> list[Command]:
        choices = [*(f"--compiler={each}" for each in compilers), *(f"--device=icd:{each}" for each in drivers)]
        words = shadertrial("run", suite / only, "--golden-images", inputs.golden_images, *choices, *shared)
        return [Command(words, caches(folder, warm=warm))]

    def theirs(folder: Path) -> list[Command]:
        assert peer
        return [
            Command(
                lit(peer.offload_suite(suite, inputs.golden_images, compiler, folder / compiler) / only, *shared),
                {**caches(folder, warm=warm), "VK_DRIVER_FILES": str(driver)},
            )
            for driver in drivers
            for compiler in compilers
        ]

    return Case(name, ours, theirs if peer else None, warm, target)


def _dxc_suite(inputs: Inputs) -> Case:
    tests, peer, workers = inputs.corpus / "dxc-suite" / "CodeGenSPIRV", inputs.peer, f"-j{inputs.workers}"
    return Case(
        "run: DXC's own suite, cold",
        lambda folder: [Command(shadertrial("run", tests, workers), caches(folder, warm=False))],
        peer and (lambda folder: [Command(lit(peer.dxc_suite(tests, folder), workers))]),
        target="2x",
    )
