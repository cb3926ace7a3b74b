"""What the `dxc` program does around its library. This runs in a worker process."""

import contextlib
import os
import re
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers import dxc_library
from shadertrial.compilers.arguments import CommandLine
from shadertrial.compilers.dxc_library import DxcLibrary, DxcResult
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.stamps import Stamped
from shadertrial.compilers.streams import diverted, overheard
from shadertrial.errors import Error
from shadertrial.records.command import Completed
from shadertrial.records.outcome import Kind
from shadertrial.toolchain import spirv_tools

_DRIVER_OPTIONS = {"Fc", "Fh", "Vn", "dumpbin", "nologo", "disable-exception-handling"}
"""The options that are handled here, because DXC's library refuses them."""

# From DXC's ErrorCodes.h: what the library returns when it has caught its own crash.
_INTERNAL_ERRORS = {
    0x80AA0018: "Internal Compiler Error",
    0x80AA001B: "Internal Compiler Error - LLVM Fatal Error!",
    0x80AA001C: "Internal Compiler Error - UNREACHABLE executed!",
    0x80AA001D: "Internal Compiler Error - Cast of incompatible type!",
    0x8007000E: "Out of Memory.",
}
_INVALID_ARGUMENT = 0x80070057
_BYTES_PER_HEADER_LINE = 12

_loaded: dict[str, Stamped] = {}


class _DisassemblyError(Exception):
    """The library could not read a DXIL container."""


def load_library(compiler: Compiler) -> None:
    """Load the compiler's library into this process, which can hold only one build of it."""
    identified = next(file for file in compiler.files if file.path == compiler.library)
    if _loaded.setdefault(compiler.library, identified) != identified:
        raise Error(f"{compiler.library} was rebuilt after this process loaded it: start again")
    dxc_library.load(compiler.library, compiler.validator)


def run_dxc(
    compiler: Compiler, line: CommandLine, directory: Path, disassembler: Path | None, source: bytes | None = None
) -> Completed | None:
    """Act as `dxc` would. Returns None for bad options, so that the real program can report them.

    A `source` stands for the input file, and the module is then returned in `written` and not put on disk.
    """
    load_library(compiler)
    library = dxc_library.load(compiler.library, compiler.validator)
    try:
        with contextlib.chdir(directory):
            with diverted(1) as printed, overheard(2) as complained:
                result = _produce(library, line, source)
            if result.status == _INVALID_ARGUMENT and compiler.command:
                return None
            written = _binaries(line, result)
            if source is None:
                for name, data in written.items():
                    Path(name).write_bytes(data)
                written = {}
            completed = replace(_deliver(library, line, result, disassembler), written=written)
    except OSError as error:
        if error.filename is None:  # On Windows, this is also how ctypes reports a crash.
            raise
        return Completed(1, stderr=os.fsencode(f"dxc failed : {error.strerror}: {error.filename}\n"))
    except (spirv_tools.SpirvError, _DisassemblyError) as error:
        return Completed(1, stderr=f"dxc failed : unable to disassemble the module: {error}\n".encode())
    return replace(completed, stdout=bytes(printed) + completed.stdout, stderr=bytes(complained) + completed.stderr)


def compile_in_memory(compiler: Compiler, source: bytes, arguments: tuple[str, ...]) -> Completed:
    """Compile a source that is in no file. The module takes the place of standard output."""
    result = dxc_library.load(compiler.library, compiler.validator).compile(source, arguments)
    return _completed(result, b"" if result.failed else result.output, result.diagnostics)


def _produce(library: DxcLibrary, line: CommandLine, source: bytes | None) -> DxcResult:
    if not line.inputs:
        return DxcResult(status=_INVALID_ARGUMENT, diagnostics=b"dxc failed : Required input file argument is missing.")
    if source is None:
        source = Path(line.inputs[-1]).read_bytes()
    if line.has("dumpbin"):
        return DxcResult(status=0, output=source)
    arguments = [word for option in line.options if option.name not in _DRIVER_OPTIONS for word in option.words]
    old_profile = re.fullmatch(r"(\w+?)_(4_[01]|5_[01])", line.value("T"))
    if not old_profile:
        return library.compile(source, arguments)
    arguments += ["-T", f"{old_profile[1]}_6_0"]
    if old_profile[2] != "5_1":
        arguments.append("-flegacy-resource-reservation")
    result = library.compile(source, arguments)
    warning = b"warning: Promoting older shader model profile to 6.0 version.\n"
    return replace(result, diagnostics=warning + result.diagnostics)


def _deliver(library: DxcLibrary, line: CommandLine, result: DxcResult, disassembler: Path | None) -> Completed:
    """Write the text files that the options name, and return the rest."""
    stdout, stderr = b"", result.diagnostics
    if line.value("Fe"):
        Path(line.value("Fe")).write_bytes(stderr)
        stderr = b""
    if line.wants_text:
        if destination := _text_destination(line):
            Path(destination).write_bytes(result.output.rstrip(b"\0"))
        else:
            stdout = result.output.rstrip(b"\0")
    elif not result.failed:
        if line.wants_listing:
            stdout = _write_listings(line, result.output, _disassemble(library, result.output, disassembler))
        stdout += b"".join(b"; " + report for report in result.reports.splitlines(keepends=True))
    return _completed(result, stdout, stderr)


def _completed(result: DxcResult, stdout: bytes, stderr: bytes) -> Completed:
    if stderr and not stderr.endswith(b"\n"):
        stderr += b"\n"
    if crash := _INTERNAL_ERRORS.get(result.status):
        return Completed(1, stdout, stderr + f"dxc failed : {crash}\n".encode(), Kind.CRASH)
    if result.failed and not result.diagnostics:
        stderr = f"dxc failed : error code 0x{result.status:08x}.\n".encode()
    return Completed(int(result.failed), stdout, stderr)


def _text_destination(line: CommandLine) -> str:
    if not line.inputs:
        return ""
    source = Path(line.inputs[-1])
    if line.has("P"):
        # The older spelling is `-P OUTPUT INPUT`.
        return line.value("Fi") or (line.inputs[0] if len(line.inputs) > 1 else str(source.with_suffix(".i")))
    return line.value("MF") or (str(source.with_suffix(".d")) if line.has("MD") else "")


def _binaries(line: CommandLine, result: DxcResult) -> dict[str, bytes]:
    """The binary files that the options ask for, by name."""
    if line.wants_text or result.failed:
        return {}
    made = {"Fo": result.output, **result.extras}
    return {line.value(option): data for option, data in made.items() if line.value(option)}


def _disassemble(library: DxcLibrary, module: bytes, disassembler: Path | None) -> bytes:
    if disassembler:
        return spirv_tools.load(disassembler).disassemble(module).encode()
    result = library.disassemble(module)
    if result.failed:
        raise _DisassemblyError(f"error code 0x{result.status:08x}")
    return result.output.rstrip(b"\0")


def _write_listings(line: CommandLine, module: bytes, listing: bytes) -> bytes:
    """Write the listings that the options ask for, and return the one that goes to standard output."""
    if line.value("Fc"):
        Path(line.value("Fc")).write_bytes(listing)
    if line.value("Fh"):
        name = line.value("Vn") or f"g_{line.value('E') or 'main'}"
        starts = range(0, len(module), _BYTES_PER_HEADER_LINE)
        rows = (", ".join(f"0x{byte:02x}" for byte in module[at : at + _BYTES_PER_HEADER_LINE]) for at in starts)
        array = f"const unsigned char {name}[] = {{\n  " + ",\n  ".join(rows) + "\n};\n"
        Path(line.value("Fh")).write_bytes(b"#if 0\n" + listing + b"\n#endif\n\n" + array.encode())
    return b"" if line.has("Fc", "Fh") else listing
