"""Asking a program or library which compiler it is, and which files it is made of."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.arguments import plain_path
from shadertrial.compilers.disk import DiskCache
from shadertrial.compilers.model import Compiler, Family
from shadertrial.compilers.native import COMPILER_LIBRARY, VALIDATOR_LIBRARY, is_native, validator_for
from shadertrial.compilers.stamps import file_digest, stamp
from shadertrial.errors import Error
from shadertrial.symptoms.machine import was_stopped

_SECONDS_TO_ANSWER = 20

_BANNERS: dict[Family, re.Pattern[str]] = {
    "Clang": re.compile(r"^.*\bclang version (\d+(?:\.\d+)*).*", re.MULTILINE),
    "DXC": re.compile(r"^.*dxcompiler[\w.]*: (?:[\d.]+ - )?(\d+(?:\.\d+){1,2}).*", re.MULTILINE),
}
# DXC gives two numbers first, and its release later: `1.8 - 1.8.2405.15 (fd7e54bcd)` or `1.9(1-6492a7f1)(1.9.2607.0)`.
# The third number of a release is its year and month. A development build has 0 there, and no release.
_DXC_RELEASE = re.compile(r"(?:\(| - )(\d+\.\d+\.\d{4})\b")
_FAMILY_TEST = "#ifdef __hlsl_dx_compiler\n#error family is DXC\n#else\n#error family is Clang\n#endif\n"

# The dynamic loaders of glibc and macOS can report every library, those that the program opens later included.
_TRACE = {"LD_DEBUG": "libs", "DYLD_PRINT_LIBRARIES": "1"}
_LOADED = re.compile(r"^(?: *\d+:\tcalling init: |dyld\[\d+\]: <[\w-]+> )(.+)", re.MULTILINE)
_TRIED = re.compile(r"^ *\d+:\t +(?:trying file|search cache)=(.+)", re.MULTILINE)
_STARTED = re.compile(r"^ *\d+:\ttransferring control: (.+)", re.MULTILINE)

_OLDEST_LIBRARY = (1, 6)


class Probe(Struct, frozen=True):
    compiler: Compiler
    watched: frozenset[str] = frozenset()
    """Paths at which a new file would change which files the compiler uses."""


class _Answer(Struct, frozen=True):
    text: str
    loaded: list[Path]
    searched: frozenset[str]
    alone: bool
    """Whether the program started no other, as far as the system tells."""


def probe_program(path: Path) -> Probe:
    """Identify a compiler program. One that is not itself the compiler is a wrapper, whose compiler is unknown."""
    answer = _ask([str(path), "--version"], trace=is_native(path))
    compiler = _from_banner(answer.text) or Compiler(family=_test_family(path))
    compiler = replace(compiler, command=(str(path),))
    if not (answer.alone and compiler.version):
        return Probe(compiler)
    return (_probe_clang if compiler.family == "Clang" else _probe_dxc)(compiler, path.resolve(), answer)


def probe_library(path: Path) -> Probe:
    validator = validator_for(path)
    compiler, answer = _try_library(path, validator)
    if not compiler:
        cause = re.search(r"^cannot load .*", answer.text, re.MULTILINE)
        raise Error(cause[0] if cause else f"{path} does not work as DXC's library: name the `dxc` program instead")
    files = [path, *answer.loaded, *_libraries_beside(path), Path(validator)]
    compiler = replace(compiler, library=str(path), validator=validator)
    return Probe(_identified(compiler, files), answer.searched | {str(path.parent)})


def _try_library(path: Path, validator: str) -> tuple[Compiler | None, _Answer]:
    """Probe a library in another process, since Python cannot load a sanitized build or one for another machine."""
    answer = _ask([sys.executable, "-P", "-m", "shadertrial.compilers.dxc_library", str(path), validator], trace=True)
    compiler = _from_banner(answer.text)
    return (compiler if compiler and compiler.numeric_version >= _OLDEST_LIBRARY else None), answer


def _probe_clang(compiler: Compiler, program: Path, answer: _Answer) -> Probe:
    home = re.search(r"^InstalledDir: (.+)", answer.text, re.MULTILINE)
    if not home or Path(home[1]).resolve() not in (program.parent, Path(compiler.path).parent.resolve()):
        return Probe(compiler)
    resources = _ask([compiler.path, "--driver-mode=gcc", "-print-resource-dir"]).text.strip()
    headers = Path(resources, "include")
    compiler = replace(compiler, command=(compiler.path, "--driver-mode=dxc"), headers=str(headers))
    configured = [path for path in program.parent.glob("*.cfg") if re.search("dxc|dxil|spirv|^clang.cfg", path.name)]
    if configured or "Configuration file:" in answer.text:
        return Probe(compiler)  # A wrapper may add any option, and name any other file.
    files = [program, *answer.loaded, *_libraries_beside(program), *headers.glob("hlsl*"), *headers.glob("hlsl/**/*")]
    watched = {str(program.parent), str(headers), str(headers / "hlsl")}
    return Probe(_identified(compiler, files), answer.searched | watched)


def _probe_dxc(compiler: Compiler, program: Path, answer: _Answer) -> Probe:
    libraries = [*answer.loaded, *_libraries_beside(program)]
    library = next((path for path in libraries if COMPILER_LIBRARY.fullmatch(path.name)), None)
    if not library:
        return Probe(compiler)
    validator = next((str(path) for path in libraries if path.name == VALIDATOR_LIBRARY), validator_for(library))
    # A program of another name may be a front end of its own, with options of its own.
    is_plain = re.fullmatch(r"dxc(-[\d.]+)?(\.exe)?", program.name, re.IGNORECASE)
    if is_plain and (loaded := _try_library(library, validator)[0]):
        version = max(
            compiler.version, loaded.version, key=len
        )  # An older program on Linux does not print its release.
        compiler = replace(compiler, version=version, library=str(library), validator=validator)
    files = [program, *libraries, Path(validator)]
    return Probe(_identified(compiler, files), answer.searched | {str(program.parent), str(library.parent)})


def _libraries_beside(path: Path) -> list[Path]:
    """On Windows, the DLLs in the program's folder. Loading cannot be traced there, and that folder comes first."""
    return sorted(path.parent.glob("*.dll")) if sys.platform == "win32" else []


def _identified(compiler: Compiler, paths: Iterable[Path]) -> Compiler:
    files = tuple(stamp(path) for path in dict.fromkeys(paths) if path.is_file())
    with ThreadPoolExecutor() as pool:
        digests = sorted(pool.map(lambda file: (Path(file.path).name, file_digest(file)), files))
    return replace(compiler, identity=DiskCache.key(compiler.family, digests), files=files)


def _from_banner(text: str) -> Compiler | None:
    for family, pattern in _BANNERS.items():
        if match := pattern.search(text):
            # What follows a semicolon and a space is the validator's version.
            release = _DXC_RELEASE.search(match[0].partition("; ")[0]) if family == "DXC" else None
            return Compiler(family=family, version=(release or match)[1], banner=match[0].strip())
    return None


def _test_family(path: Path) -> Family:
    """Tell DXC from Clang without `--version`. A build too broken to preprocess is judged by its name."""
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, "family.hlsl")
        source.write_text(_FAMILY_TEST, encoding="utf-8")
        output = str(source.with_suffix(".o"))
        text = _ask([str(path), "-spirv", "-T", "cs_6_0", "-Fo", output, plain_path(str(source))]).text
    is_clang = "family is Clang" in text if "family is " in text else "clang" in path.name.lower()
    return "Clang" if is_clang else "DXC"


def _ask(argv: Sequence[str], *, trace: bool = False) -> _Answer:
    environment = {name: value for name, value in os.environ.items() if name != "LD_DEBUG_OUTPUT"}
    if trace:
        environment |= _TRACE
    try:
        process = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_SECONDS_TO_ANSWER,
        )
    except subprocess.TimeoutExpired:
        return _Answer("", [], frozenset(), False)
    except OSError as error:
        raise Error(f"cannot run the compiler {argv[0]}: {error.strerror}") from None
    # With half an answer, a real compiler would be taken for a wrapper, or remembered without its headers.
    if was_stopped(process.returncode) and is_native(Path(argv[0])):
        raise Error(f"the compiler {argv[0]} was ended from outside while it was asked what it is: try again")
    # Not `os.fsdecode`, which on Windows refuses a message in the console's code page.
    text = (process.stdout + process.stderr).decode(errors="surrogateescape").replace("\r\n", "\n")
    if missing := re.search(r"error while loading shared libraries: (.+)", text):
        raise Error(f"cannot run the compiler {argv[0]}: {missing[1]}")
    loaded = [Path(path).absolute() for path in _LOADED.findall(text)]
    tried = [Path(path).absolute() for path in _TRIED.findall(text)]
    searched = frozenset(str(path if path.exists() else path.parent) for path in tried)
    alone = trace and (sys.platform != "linux" or _STARTED.findall(text) == [argv[0]])
    return _Answer(text, loaded, searched, alone)
