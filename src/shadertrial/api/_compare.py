"""`shadertrial compare`."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from shadertrial.builds.compare import CompareReport, compare_builds
from shadertrial.builds.folder import open_folder, read_folder, write_folder
from shadertrial.builds.outputs import BuildOutputs, compile_tests
from shadertrial.errors import Error
from shadertrial.records import Api
from shadertrial.runner.choices import choose_compilers, choose_options
from shadertrial.runner.options import Options
from shadertrial.runner.selection import Filter
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import load_settings

Paths = Sequence[str | PathLike[str]]
Format = Literal["spirv", "dxil"]
Progress = Callable[[int, int], None]
"""Called with how many tests have been compiled, and how many there are to compile."""

_APIS = {"spirv": Api.VULKAN, "dxil": Api.DIRECTX}


def compare(
    paths: Paths,
    compilers: Sequence[str],
    *,
    target: Format = "spirv",
    select: Filter | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> CompareReport:
    """Compile the tests' shaders with two builds, and sort each shader by how the outputs differ.

    `target` is what `%dxc_target` compiles to. Nothing is executed on a device.
    """
    settings = load_settings()
    chosen = choose_compilers(compilers, settings)
    if len(compilers) == 2 and len(chosen) == 1:
        raise Error(
            f"both builds are {compilers[0]}; to compare a build with itself, give each a label: a=SPEC, b=SPEC"
        )
    if len(chosen) != 2:
        raise Error("give --compiler twice to compare two builds, or once with -o to save one build's outputs")
    with Session(choose_options(settings, workers=workers, timeout=timeout)) as session:
        first, second = compile_tests(session, paths, chosen, _APIS[target], select, progress)
        return compare_builds(session, first, second, chosen)


def save_outputs(
    paths: Paths,
    folder: Path,
    compiler: str | None = None,
    *,
    target: Format = "spirv",
    select: Filter | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> BuildOutputs:
    """Compile the tests' shaders with one build, and write a folder for `compare_folders` to read on any host."""
    settings, destination = load_settings(), open_folder(folder)
    chosen = choose_compilers([compiler] if compiler else [], settings)[:1]
    with Session(choose_options(settings, workers=workers, timeout=timeout)) as session:
        (outputs,) = compile_tests(session, paths, chosen, _APIS[target], select, progress)
    write_folder(destination, outputs)
    return outputs


def compare_folders(first: Path, second: Path, *, workers: int | None = None) -> CompareReport:
    """Compare two folders from `save_outputs`, or any two folders of SPIR-V or DXIL files."""
    one, other = read_folder(first), read_folder(second)
    if one.tests.keys().isdisjoint(other.tests):
        raise Error(f"{first} and {second} have no shader's name in common")
    with Session(Options(workers=workers)) as session:
        return compare_builds(session, one, other)
