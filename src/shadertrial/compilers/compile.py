"""One compile command of a test, answered from the cache or by the compiler."""

import os
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers import keys
from shadertrial.compilers.arguments import CommandLine, parse_command_line, with_plain_inputs
from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.model import Compiler, Host
from shadertrial.compilers.reuse import through_cache
from shadertrial.compilers.stamps import stamp, unchanged
from shadertrial.errors import UnsupportedError
from shadertrial.records import Completed, Invocation, Step
from shadertrial.suite.files import Files
from shadertrial.symptoms.machine import blame_machine, disk_shortage
from shadertrial.toolchain.programs import find_spirv_tools

_PROGRAM_OPTIONS = {
    *("?", "help", "help-hidden", "version", "external", "external-fn", "link", "recompile", "Cc", "Lx", "Ni", "No"),
    *("extractrootsignature", "verifyrootsignature", "getprivate", "ftime-trace", "ftime-trace="),
}
"""The options that the `dxc` program implements and its library does not."""


def compile_shader(
    compiler: Compiler,
    invocation: Invocation,
    host: Host,
    cache: CompileCache | None,
    scratch: Path,
    files: Files | None = None,
    *,
    fresh: bool = False,
) -> Completed:
    """Do what the compiler's program would with these arguments, its output files included.

    `scratch` is the test's temporary folder: a compile in another such folder counts as the same compile.
    With `fresh` the compiler is asked even if the cache has an answer.
    """
    line, files = parse_command_line(invocation.arguments, invocation.directory), files or Files()
    if (arguments := with_plain_inputs(line)) != invocation.arguments:
        invocation, line = replace(invocation, arguments=arguments), parse_command_line(arguments, invocation.directory)
    in_library = _suits_library(compiler, line, invocation)
    disassembler = None
    if in_library and line.has("spirv") and line.wants_listing:
        disassembler = cache.once("disassembler", find_spirv_tools) if cache else find_spirv_tools()

    def ask(symbolize: bool) -> Completed:
        if in_library and (completed := _ask_library(compiler, line, invocation, host, files, disassembler)):
            return completed
        files.flush()
        return _run_program(compiler, invocation, host, scratch, symbolize)

    def run(symbolize: bool = True) -> Completed:
        return blame_machine(Step.COMPILE, ask(symbolize), scratch)

    if cache is None:
        return run()
    tools = _helpers(compiler, line, invocation, cache, disassembler)
    find_key = partial(keys.compile_key, compiler, line, invocation, files, scratch, tools)
    key = find_key()
    if key is None:
        return run()

    def still_holds() -> bool:
        # A source is still in memory only if the compile read nothing from disk.
        same_sources = files.held(invocation.path(line.inputs[0])) is not None or find_key() == key
        return same_sources and unchanged(compiler.files) and not disk_shortage(scratch)

    return through_cache(
        cache,
        key,
        run,
        files=files,
        outputs=[invocation.path(name) for name in line.outputs],
        scratch=tuple(map(os.fsencode, keys.spellings(scratch))),
        lasting=bool(compiler.identity) and keys.loads_as_identified(invocation),
        fresh=fresh,
        still_holds=still_holds,
    )


def _ask_library(
    compiler: Compiler, line: CommandLine, invocation: Invocation, host: Host, files: Files, disassembler: Path | None
) -> Completed | None:
    """Compile in a worker. None if the library refuses the options, which the program then has to report."""
    from shadertrial.compilers.dxc_driver import run_dxc  # A run that only hits the cache needs no ctypes.

    if (source := _source_in_memory(line, invocation, files)) is None:
        files.flush()
    completed = host.call(run_dxc, compiler, line, invocation.directory, disassembler, source)
    if not completed or not completed.written:
        return completed
    for name, data in completed.written.items():
        files.write(invocation.path(name), data)
    return replace(completed, written={})


def _source_in_memory(line: CommandLine, invocation: Invocation, files: Files) -> bytes | None:
    """The source, if the compile needs no disk: it makes one module from one text, and both can be held in memory."""
    module = line.value("Fo")
    if len(line.inputs) != 1 or list(line.outputs) != [module] or line.wants_text:
        return None
    source = files.held(invocation.path(line.inputs[0]))
    if source is None or not files.can_hold(invocation.path(module)):
        return None
    return source if keys.reads_only_its_source(line, source) else None


def _run_program(compiler: Compiler, invocation: Invocation, host: Host, scratch: Path, symbolize: bool) -> Completed:
    if compiler.family == "Clang":
        # After a crash Clang writes a reproducer, which would otherwise pile up in the system's temporary folder.
        environment = {"CLANG_CRASH_DIAGNOSTICS_DIR": str(scratch), **keys.environment_of(invocation)}
        if not symbolize:
            environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"
        invocation = replace(invocation, environment=environment)
    return host.spawn((*compiler.command, *invocation.arguments), invocation)


def _suits_library(compiler: Compiler, line: CommandLine, invocation: Invocation) -> bool:
    if not compiler.library:
        return False
    special = [f"-{name}" for name in line.given if name in _PROGRAM_OPTIONS]
    special += [name for name in line.inputs if name.startswith("@")]
    if line.value("Fd").endswith(("/", "\\")):
        special.append("-Fd FOLDER")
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
