"""`shadertrial compare`."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from shadertrial.api._setup import choose_compilers, choose_options, choose_tests
from shadertrial.builds.compare import CompareReport, compare_builds
from shadertrial.builds.folder import open_folder, read_folder, write_folder
from shadertrial.builds.outputs import BuildOutputs, TestOutputs, collect_outputs, describe_build
from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.runner.formats import require_formats
from shadertrial.runner.options import Options
from shadertrial.runner.selection import Filter
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import load_settings

Paths = Sequence[str | PathLike[str]]
Format = Literal["spirv", "dxil"]
Progress = Callable[[int, int], None]
"""Called with how many tests have been compiled, and how many there are to compile."""

_APIS = {"spirv": "Vulkan", "dxil": "DirectX"}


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
        first, second = _compile_all(session, paths, chosen, target, select, progress)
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
        (outputs,) = _compile_all(session, paths, chosen, target, select, progress)
    write_folder(destination, outputs)
    return outputs


def compare_folders(first: Path, second: Path, *, workers: int | None = None) -> CompareReport:
    """Compare two folders from `save_outputs`, or any two folders of SPIR-V or DXIL files."""
    one, other = read_folder(first), read_folder(second)
    if one.tests.keys().isdisjoint(other.tests):
        raise Error(f"{first} and {second} have no shader's name in common")
    with Session(Options(workers=workers)) as session:
        return compare_builds(session, one, other)


def _compile_all(
    session: Session,
    paths: Paths,
    compilers: Sequence[Compiler],
    format: Format,
    select: Filter | None,
    progress: Progress | None,
) -> list[BuildOutputs]:
    targets = [session.compile_target(compiler, _APIS[format]) for compiler in compilers]
    require_formats(targets, session.workers)
    tests = choose_tests([Path(path) for path in paths], targets, select or Filter())
    cells = [(test, target) for target in targets for test in tests]

    def collect(cell: tuple[TestFile, Target]) -> tuple[TestFile, Target, TestOutputs]:
        return *cell, collect_outputs(session, *cell)

    found: dict[Target, dict[str, TestOutputs]] = {target: {} for target in targets}
    for done, (test, target, outputs) in enumerate(session.each(collect, cells), 1):
        found[target][test.name] = outputs
        if progress:
            progress(done, len(cells))
    return [
        BuildOutputs(label=each.compiler.label, description=describe_build(each), tests=found[each]) for each in found
    ]
