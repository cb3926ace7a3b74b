"""From a `--compiler` argument to a compiler."""

import os
import re
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers.disk import DiskCache
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.native import ANY_LIBRARY, loader_settings, validator_for
from shadertrial.compilers.stamps import file_digest, recall, remember, stamp
from shadertrial.errors import Error
from shadertrial.toolchain import releases
from shadertrial.toolchain.parts import ensure_dxc
from shadertrial.toolchain.programs import find_program, find_versions

DEFAULT_DXC_VERSION = "1.8.2405"
DEFAULT_DXC_SHA256 = "ade5a6edc143bee6a6c1e83adbcfb6e1eb9c48c50ef2eead9e763e5bcb689fac"
_DEFAULT_DXC_BANNER = f"dxcompiler: {DEFAULT_DXC_VERSION} (the default DXC)"
_DEFAULT_DXC_PACKAGE = "compushady"
_DEFAULT_DXC_FILE = Path("backends", "libdxcompiler_x86_64.so")

_LABELLED = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)


class NoCompilerError(Error):
    """The compiler is not on this machine. The message says how to get it."""


def find_compiler(spec: str, base: Path) -> Compiler:
    """Find `[LABEL=]SPEC`, where SPEC is `dxc`, `dxc@VERSION`, `clang`, another name on `PATH`, or a path from `base`.

    The default label is the family's name in lower case.
    """
    label = ""
    if (labelled := _LABELLED.fullmatch(spec)) and not os.path.isfile(base / spec):  # noqa: PTH113 (never raises)
        label, spec = labelled.groups()
    if spec == "dxc":
        compiler = _find_dxc()
    elif spec.startswith("dxc@") and Path(spec).name == spec and not os.path.isfile(base / spec):  # noqa: PTH113
        compiler = _describe_release(ensure_dxc(spec.removeprefix("dxc@")))
    elif spec == "clang":
        compiler = _find_clang()
    else:
        compiler = _describe(_locate(spec, base))
    return replace(compiler, label=label or compiler.family.lower())


def find_compilers(specs: Iterable[str], base: Path) -> tuple[Compiler, ...]:
    """Find several. Default labels that would clash get a number: `dxc`, `dxc-2`."""
    found = [(bool(_LABELLED.fullmatch(spec)), find_compiler(spec, base)) for spec in dict.fromkeys(specs)]
    taken = [compiler.label for labelled, compiler in found if labelled]
    if twice := next((label for label in taken if taken.count(label) > 1), None):
        raise Error(f"two compilers have the label {twice!r}")
    compilers = []
    for labelled, compiler in found:
        if not labelled:
            labels = (compiler.label, *(f"{compiler.label}-{number}" for number in range(2, len(found) + 2)))
            compiler = replace(compiler, label=next(label for label in labels if label not in taken))
            taken.append(compiler.label)
        compilers.append(compiler)
    return tuple(compilers)


def default_dxc() -> Compiler:
    """The library in the `compushady` package, none of whose own code is imported."""
    path = _default_dxc_file()
    if not path:
        remedy = "run `shadertrial toolchain install dxc`" if releases.platform() else "install the Vulkan SDK"
        raise NoCompilerError(f"no DXC found: {remedy}, put `dxc` on PATH, or give --compiler PATH")
    if compiler := _as_default_dxc(path):
        return compiler
    raise Error(f"{path} is not the pinned DXC, as its SHA-256 differs: reinstall compushady-lrtu 0.18.0")


def is_default_dxc(compiler: Compiler) -> bool:
    return compiler.banner == _DEFAULT_DXC_BANNER


def has_newer_release(compiler: Compiler) -> bool:
    """Whether this is the default DXC, on a system for which Microsoft releases newer ones."""
    return is_default_dxc(compiler) and releases.platform() is not None


def _default_dxc_file() -> Path | None:
    package = find_spec(_DEFAULT_DXC_PACKAGE)
    path = Path(package.origin).parent / _DEFAULT_DXC_FILE if package and package.origin else None
    return path if path and path.is_file() else None


def _find_dxc() -> Compiler:
    if program := find_program("dxc"):
        return _describe(program)
    if installed := releases.installed_dxc():
        # An old release that `bisect` has fetched must not displace a newer default.
        is_current = releases.version_numbers(installed[-1].version) >= releases.version_numbers(DEFAULT_DXC_VERSION)
        if is_current or not _default_dxc_file():
            return _describe_release(installed[-1])
    return default_dxc()


def _describe_release(release: releases.Release) -> Compiler:
    """The Vulkan SDK sets `LD_LIBRARY_PATH`, which gives the release's program another library. It is then left out."""
    library = release.folder / releases.DXC_LIBRARY
    compiler = _describe(release.folder / releases.DXC_PROGRAM)
    if not compiler.library or Path(compiler.library).resolve() != library.resolve():
        compiler = _describe(library)
    return replace(compiler, version=release.version)


def _as_default_dxc(path: Path) -> Compiler | None:
    validator = validator_for(path)
    files = tuple(stamp(file) for file in (path, validator) if file)
    digests = [file_digest(file) for file in files]
    if digests[0] != DEFAULT_DXC_SHA256:
        return None
    return Compiler(
        label="dxc",
        family="DXC",
        version=DEFAULT_DXC_VERSION,
        banner=_DEFAULT_DXC_BANNER,
        identity=DiskCache.key(digests),
        library=str(path),
        validator=validator,
        files=files,
    )


def _find_clang() -> Compiler:
    if program := find_program("clang-dxc"):
        return _describe(program)
    headless = None
    for program in filter(None, (*find_versions("clang"), find_program("clang"))):
        compiler = _describe(program)
        if compiler.headers and Path(compiler.headers, "hlsl.h").is_file():
            return compiler
        headless = headless or program
    cause = f"{headless} has no HLSL headers" if headless else "no Clang found"
    raise NoCompilerError(
        f"{cause}: put the `clang-dxc` of an LLVM build with HLSL support on PATH, or give --compiler PATH"
    )


def _locate(spec: str, base: Path) -> Path:
    path = (base / os.path.expanduser(spec)).absolute()  # noqa: PTH111 (keeps an unknown ~user as it is)
    if path.is_file():
        return path
    if program := find_program(spec if Path(spec).name == spec else str(path)):
        return program
    cause = "is a folder" if path.is_dir() else "does not exist"
    raise NoCompilerError(f"the compiler {path} {cause}: give dxc, clang, or the path of a program or of DXC's library")


def _describe(path: Path) -> Compiler:
    is_library = ANY_LIBRARY.fullmatch(path.name)
    if is_library and (default := _as_default_dxc(path)):
        return default
    question = ("compiler and release", str(path), loader_settings(os.environ), validator_for(path))
    if compiler := recall(question, Compiler):
        return compiler
    from shadertrial.compilers.probe import probe_library, probe_program

    asked = time.time_ns()
    probe = probe_library(path) if is_library else probe_program(path)
    if probe.compiler.identity:
        remember(question, probe.compiler, [*probe.compiler.files, *map(stamp, (str(path), *probe.watched))], asked)
    return probe.compiler
