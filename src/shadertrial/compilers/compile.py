"""One compile command of a test, answered from the cache or by the compiler."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers import keys
from shadertrial.compilers.arguments import CommandLine, parse_command_line
from shadertrial.compilers.cache import CompileCache, Entry
from shadertrial.compilers.model import Compiler, Host
from shadertrial.compilers.stamps import Stamped, stamp, unchanged
from shadertrial.errors import UnsupportedError
from shadertrial.records import Completed, Invocation, Kind
from shadertrial.suite.files import Files
from shadertrial.symptoms.exit_codes import is_crash, unsigned, was_stopped
from shadertrial.toolchain.programs import find_spirv_tools

_PROGRAM_OPTIONS = {
    *("?", "help", "help-hidden", "version", "external", "external-fn", "link", "recompile", "Cc", "Lx", "Ni", "No"),
    *("extractrootsignature", "verifyrootsignature", "getprivate", "ftime-trace", "ftime-trace="),
}
"""What only the `dxc` program does, not its library."""

# Clang exits with 1 for an error in the source. `dxc` exits with E_FAIL, E_INVALIDARG or DXC_E_IR_VERIFICATION_FAILED,
# of which POSIX keeps the low byte.
_ORDINARY_EXITS = {0, 1, 0x05, 0x57, 0x09, 0x80004005, 0x80070057, 0x80AA0009}
_CRASH = re.compile(rb"PLEASE submit a bug report|Stack dump|Internal compiler error|Assertion .* failed", re.I)
_FAILED_HELPER = re.compile(rb"command failed (due to|with exit)")
_ACCIDENT = re.compile(
    rb"out of memory|bad_alloc|unable to (open output|execute command|rename|make temporary)|IO failure|No space left"
    rb"|quota exceeded|Permission denied|Access is denied|Too many open files|Input/output error|Read-only file system"
    rb"|No such file or directory|cannot find the (path|file)|Is a directory",
    re.IGNORECASE,
)
"""Signs that a failure came from the machine, and so says nothing of the next attempt."""


def compile_shader(
    compiler: Compiler,
    invocation: Invocation,
    host: Host,
    cache: CompileCache | None,
    scratch: Path,
    files: Files | None = None,
) -> Completed:
    """Do what the compiler's program would with these arguments, its output files included.

    `scratch` is the test's temporary folder: a compile in another such folder counts as the same compile.
    """
    line, files = parse_command_line(invocation.arguments, invocation.directory), files or Files()
    in_library = _suits_library(compiler, line, invocation)
    disassembler = None
    if in_library and line.has("spirv") and line.wants_listing:
        disassembler = cache.once("disassembler", find_spirv_tools) if cache else find_spirv_tools()

    def run() -> Completed:
        files.flush()
        if in_library:
            from shadertrial.compilers.dxc_driver import run_dxc  # A run that only hits the cache needs no ctypes.

            if completed := host.call(run_dxc, compiler, line, invocation.directory, disassembler):
                return completed
        return _run_program(compiler, invocation, host, scratch)

    if cache is None:
        return run()
    tools = _helpers(compiler, line, invocation, cache, disassembler)
    find_key = partial(keys.compile_key, compiler, line, invocation, files, scratch, tools)
    key = find_key()
    if key is None:
        return run()
    return _through_cache(
        cache,
        key,
        run,
        files=files,
        outputs=[invocation.path(name) for name in line.outputs],
        scratch=tuple(map(os.fsencode, keys.spellings(scratch))),
        lasting=bool(compiler.identity) and keys.loads_as_identified(invocation),
        still_holds=lambda: find_key() == key and unchanged(compiler.files),
    )


def _run_program(compiler: Compiler, invocation: Invocation, host: Host, scratch: Path) -> Completed:
    if compiler.family == "Clang":
        # After a crash Clang writes a reproducer, which would otherwise pile up in the system's temporary folder.
        environment = {"CLANG_CRASH_DIAGNOSTICS_DIR": str(scratch), **keys.environment_of(invocation)}
        invocation = replace(invocation, environment=environment)
    return host.spawn((*compiler.command, *invocation.arguments), invocation)


def _suits_library(compiler: Compiler, line: CommandLine, invocation: Invocation) -> bool:
    if not compiler.library:
        return False
    special = [f"-{name}" for name in line.given if name in _PROGRAM_OPTIONS]
    special += [name for name in line.inputs if name.startswith("@")]
    special += ["-Fd FOLDER"] * line.value("Fd").endswith(("/", "\\"))
    if compiler.command:
        # The program has SPIRV-Tools built in, and the tests beside it expect that version's spelling of names.
        lists_spirv = line.has("spirv") and line.wants_listing
        other_validator = "DXC_DXIL_DLL_PATH" in keys.environment_of(invocation)
        needs_program = special or lists_spirv or other_validator or line.has("dumpbin")
        return not needs_program and keys.loads_as_identified(invocation)
    if special:
        raise UnsupportedError(f"{special[0]} needs the `dxc` program, and this compiler is only its library")
    return True


def _helpers(
    compiler: Compiler, line: CommandLine, invocation: Invocation, cache: CompileCache, disassembler: Path | None
) -> str:
    if disassembler:
        return cache.once(disassembler, lambda: repr(stamp(disassembler)))
    if compiler.family != "Clang":
        return ""
    validators = str(invocation.directory / line.value("dxv-path=")) if line.has("dxv-path=") else ""
    search_path = keys.environment_of(invocation).get("PATH", "")
    question = (compiler.path, search_path, validators)
    return cache.once(question, partial(keys.clang_helpers, compiler, search_path, validators))


def _through_cache(
    cache: CompileCache,
    key: str,
    run: Callable[[], Completed],
    *,
    files: Files,
    outputs: Sequence[str],
    scratch: tuple[bytes, ...],
    lasting: bool,
    still_holds: Callable[[], bool],
) -> Completed:
    """`still_holds` tells whether the sources and the compiler stayed as they were while it ran."""
    with cache.turn(key):
        known = cache.get(key, lasting=lasting)
        if known and not known.provisional and (completed := _replay(known, files, outputs, scratch)):
            return completed
        files.flush()
        before = [stamp(path) for path in outputs]
        completed = run()
        if _is_compilers_own(completed) and still_holds() and (entry := _record(completed, before, scratch)):
            first_crash = _is_crash(completed) and not (known and _is_crash(known.completed))
            cache.put(key, replace(entry, provisional=first_crash), lasting=lasting)
        return completed


def _is_compilers_own(completed: Completed) -> bool:
    """Whether it accepted the source, refused it or crashed on it, and nothing else had a part in that."""
    if completed.exit_code == 0:
        return completed.kind is None
    if _ACCIDENT.search(completed.stderr):
        return False
    refused = completed.kind is None and completed.exit_code in _ORDINARY_EXITS and bool(completed.stderr)
    return _is_crash(completed) or (refused and not _FAILED_HELPER.search(completed.stderr))


def _is_crash(completed: Completed) -> bool:
    code = unsigned(completed.exit_code)
    if not code or completed.kind not in (None, Kind.CRASH) or was_stopped(code):
        return False
    # A lost worker is not enough: Python itself may have failed there.
    return is_crash(code) or bool(_CRASH.search(completed.stderr))


def _record(completed: Completed, before: Sequence[Stamped], scratch: tuple[bytes, ...]) -> Entry | None:
    """None when an output file may be left from before, or is no ordinary file."""
    outputs: list[bytes | None] = []
    for old in before:
        path = Path(old.path)
        if not stamp(path).exists:
            outputs.append(None)
        elif stamp(path) != old and path.is_file():
            outputs.append(path.read_bytes())
        else:
            return None
    return Entry(completed, tuple(outputs), scratch)


def _replay(entry: Entry, files: Files, outputs: Sequence[str], scratch: tuple[bytes, ...]) -> Completed | None:
    """None leaves it to the compiler after all."""
    stdout, stderr = entry.completed.stdout, entry.completed.stderr
    if entry.scratch != scratch:
        # Only diagnostics can be rewritten: in anything else, a path of another length would move what follows.
        if any(old in data for old in entry.scratch for data in (stdout, *entry.outputs) if data):
            return None
        for old, new in dict(zip(entry.scratch, scratch, strict=True)).items():
            stderr = stderr.replace(old, new)
    try:
        for path, data in zip(outputs, entry.outputs, strict=True):
            if data is not None:
                files.write(path, data)
            elif files.held(path) is not None or stamp(path).exists:
                return None  # A failing Clang deletes it and DXC does not.
    except OSError:
        return None
    return replace(entry.completed, stderr=stderr)
