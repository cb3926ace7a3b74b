"""The cache key of a compile: everything that its result depends on, and nothing else."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from shadertrial.compilers.arguments import CommandLine
from shadertrial.compilers.disk import DiskCache
from shadertrial.compilers.includes import Sources, named_files, scan_sources
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.native import VALIDATOR_LIBRARY, loader_settings
from shadertrial.compilers.stamps import stamp
from shadertrial.records.command import Invocation
from shadertrial.suite.files import Files

_FORMAT = 2
"""The version of the cache's keys. Raise it when entries already on users' disks must not be served."""

_UNTRACKED_OPTIONS = re.compile(
    r"P|M[DF]|Fi|o|Xclang|mllvm|include|external|link|recompile|dumpbin|import-binding-table|(get|set)private"
    r"|(set|verify)rootsignature|ftime-.*|save-temps=?|config.*|fplugin.*|fpass-plugin=|#+|v"
)
"""Options that prevent caching: they use files that the key does not cover, or their output varies."""
_DEBUG_OPTIONS = re.compile(r"Z[is7]|Zss|Qembed_debug|fspv-debug=|g.*")
_PATH_OPTIONS = {"dxv-path="}

_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_UNTRACKED_VARIABLES = {"Clang": ("CCC_OVERRIDE_OPTIONS", "COMPILER_PATH"), "DXC": ("DXC_DXIL_DLL_PATH",)}
_DEVICE_VARIABLES = ("VK_", "OFFLOADTEST_")

_CLANG_HELPERS = ("dxv", "spirv-val", "metal-shaderconverter", "llvm-objcopy")
"""The programs that Clang runs on its output if it finds them."""
_HELPER_LIBRARIES = (VALIDATOR_LIBRARY, "dxcompiler.dll", "libdxcompiler.so", "libdxcompiler.dylib")


def environment_of(invocation: Invocation) -> Mapping[str, str]:
    return os.environ if invocation.environment is None else invocation.environment


def loads_as_identified(invocation: Invocation) -> bool:
    """Whether this command would load the same libraries that went into the compiler's identity."""
    return invocation.environment is None or loader_settings(invocation.environment) == loader_settings(os.environ)


def compile_key(
    compiler: Compiler, line: CommandLine, invocation: Invocation, files: Files, scratch: Path, tools: str
) -> str | None:
    """The cache key of a compile, or None if it cannot be cached. `tools` identifies other software that takes part."""
    environment, directory = environment_of(invocation), str(invocation.directory.absolute())
    if (
        invocation.stdin
        or not _is_tracked(line)
        or any(name in environment for name in _UNTRACKED_VARIABLES[compiler.family])
    ):
        return None
    sources, folders = find_sources(compiler, line, invocation, files), include_folders(compiler, line, invocation)
    if sources is None:
        return None
    variables = [str(_include_variables(compiler, invocation))]
    if not (compiler.identity and loads_as_identified(invocation)):
        variables = sorted(
            f"{name}={environment[name]}" for name in environment if not name.startswith(_DEVICE_VARIABLES)
        )
    # Where nothing is found, a place adds nothing: the key changes as soon as a file appears there.
    found = [f"{place}={digest}" for place, digest in sources.digests.items() if digest]
    facts = "\0".join([*invocation.arguments, "", *found, "", *(folders if len(found) > 1 else ()), "", *variables])
    if sources.use_their_paths or _has_debug_options(line):
        facts += f"\0{directory}"
    else:
        for number, spelling in enumerate(spellings(scratch)):
            facts = facts.replace(spelling, f"\0scratch{number}\0")
    return DiskCache.key(_FORMAT, compiler.identity, compiler.command, compiler.library, tools, facts)


def reads_only_its_source(line: CommandLine, source: bytes) -> bool:
    """Whether a compile opens no other file, and its own only once. Debug information makes DXC open it again."""
    return _is_tracked(line) and not _has_debug_options(line) and named_files(source) == []


def find_sources(compiler: Compiler, line: CommandLine, invocation: Invocation, files: Files) -> Sources | None:
    """The places that a compile may read, or None if the text does not tell."""
    if len(line.inputs) != 1:
        return None
    source = os.path.join(invocation.directory.absolute(), line.inputs[0])  # noqa: PTH118
    folders = include_folders(compiler, line, invocation)
    shadows = [folder + name for folder in folders for name in _built_in_headers(compiler)]
    return scan_sources([source, *shadows], [*folders, *filter(None, [compiler.headers])], line.values("D"), files)


def include_folders(compiler: Compiler, line: CommandLine, invocation: Invocation) -> list[str]:
    listed = _include_variables(compiler, invocation)
    names = [*line.values("I"), *(folder for value in listed if value for folder in value.split(os.pathsep)), ""]
    # Even on Linux, DXC reads a backslash in a folder's name as a separator.
    spelled = dict.fromkeys(each for name in names for each in (name, name.replace("\\", "/")))
    directory = str(invocation.directory.absolute())
    return [os.path.join(directory, name) for name in spelled]  # noqa: PTH118


def _include_variables(compiler: Compiler, invocation: Invocation) -> list[str | None]:
    return [environment_of(invocation).get(name) for name in _INCLUDE_VARIABLES] if compiler.family == "Clang" else []


def spellings(scratch: Path) -> tuple[str, ...]:
    """The ways in which a RUN line may write the temporary folder."""
    return (str(scratch), scratch.as_posix()) if os.name == "nt" else (str(scratch),)


def clang_helpers(compiler: Compiler, search_path: str, validator_folder: str) -> str:
    """A digest that changes when a program that Clang may run after itself appears, changes or goes."""
    folders = [validator_folder, str(Path(compiler.path).resolve().parent), *search_path.split(os.pathsep)]
    suffix = ".exe" if os.name == "nt" else ""
    programs = [stamp(Path(folder, name + suffix)) for folder in filter(None, folders) for name in _CLANG_HELPERS]
    programs = [program for program in programs if program.exists]
    homes = [home for program in programs for home in (Path(program.path).parent, Path(program.path, "../../lib"))]
    return DiskCache.key(
        programs, [stamp(os.path.normpath(home / name)) for home in homes for name in _HELPER_LIBRARIES]
    )


def _built_in_headers(compiler: Compiler) -> list[str]:
    """The names of the headers that Clang includes unasked, each after a separator. A user's folder can shadow them."""
    folder = compiler.headers
    return [file.path.removeprefix(folder) for file in compiler.files if folder and file.path.startswith(folder)]


def _has_debug_options(line: CommandLine) -> bool:
    return any(_DEBUG_OPTIONS.fullmatch(option.name) for option in line.options)


def _is_tracked(line: CommandLine) -> bool:
    if len(line.inputs) != 1 or line.inputs[0].startswith("@") or line.value("Fd").endswith(("/", "\\")):
        return False
    for option in line.options:
        names_a_path = re.search(r"[/\\]", option.values[0] if option.name.endswith("=") else option.name)
        if _UNTRACKED_OPTIONS.fullmatch(option.name) or (names_a_path and option.name not in _PATH_OPTIONS):
            return False
    return True
