"""A DXC with a fault in one back end: the real compiler runs, and the listing of its module is then edited."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from unittest import mock

from msgspec import Struct
from msgspec.structs import asdict

from shadertrial.compilers import dxc_library
from shadertrial.compilers.arguments import parse_command_line
from shadertrial.compilers.compile import compile_shader
from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.records import ModuleFormat
from shadertrial.routes.route import UNOPTIMIZED
from shadertrial.runner import toolbox
from shadertrial.toolchain import spirv_tools

# From DXC's dxcapi.h.
_CLSID_ASSEMBLER = dxc_library._guid("d728db68-f903-4f80-94cd-dccf76ec7151")
_IID_ASSEMBLER = dxc_library._guid("091f7a26-1c1f-4948-904b-e6e3a8a771d5")
_CREATE_BLOB, _ASSEMBLE = 6, 3


class Rewrite(Struct, frozen=True):
    """An edit of a listing, as the arguments of `re.sub`."""

    name: str
    format: ModuleFormat
    pattern: str
    replacement: str
    weight: float = 1


class FaultyCompiler(Compiler, frozen=True, kw_only=True):
    sound: Compiler
    rewrite: Rewrite
    site: int | None
    """None for a fault of code generation, which edits every match. A number is a fault of the optimiser: it picks
    one match, and leaves `-Od` alone."""

    @classmethod
    def of(cls, sound: Compiler, rewrite: Rewrite, site: int | None) -> "FaultyCompiler":
        fields = asdict(sound) | {"identity": f"{sound.identity} with a fault"}
        return cls(**fields, sound=sound, rewrite=rewrite, site=site)

    def spoil(self, module: bytes) -> bytes:
        return _rewritten(self.sound, module, self.rewrite, self.site)


@contextmanager
def faulty_compilers() -> Iterator[None]:
    """Let the runner use a `FaultyCompiler`. A wrapper would do the same, at the cost of a process for each compile."""

    def compile_and_spoil(compiler, invocation, host, cache, scratch, files, *, fresh):
        if not isinstance(compiler, FaultyCompiler):
            return compile_shader(compiler, invocation, host, cache, scratch, files, fresh=fresh)
        completed = compile_shader(compiler.sound, invocation, host, cache, scratch, files, fresh=fresh)
        line = parse_command_line(invocation.arguments, invocation.directory)
        output = None if line.wants_text else line.value("Fo")
        is_spared = compiler.site is not None and UNOPTIMIZED in invocation.arguments
        if output and not completed.exit_code and not is_spared:
            path = invocation.path(output)
            files.write(path, compiler.spoil(files.read(path)))
        return completed

    with mock.patch.object(toolbox, "compile_shader", compile_and_spoil):
        yield


@lru_cache(16)
def listing(compiler: Compiler, module: bytes) -> str:
    if module.startswith(ModuleFormat.SPIRV.magic):
        return spirv_tools.load().disassemble(module)
    return _library(compiler).disassemble(module).output.rstrip(b"\0").decode()


@lru_cache(16)
def _rewritten(compiler: Compiler, module: bytes, rewrite: Rewrite, site: int | None) -> bytes:
    if not module.startswith(rewrite.format.magic):
        return module
    text = listing(compiler, module)
    if not (matches := list(re.finditer(rewrite.pattern, text))):
        return module
    for match in reversed(matches) if site is None else [matches[site % len(matches)]]:
        text = text[: match.start()] + match.expand(rewrite.replacement) + text[match.end() :]
    if rewrite.format is ModuleFormat.SPIRV:
        return spirv_tools.load().assemble(text, "vulkan1.3")
    return _assemble_dxil(_library(compiler), text.encode())


def _library(compiler: Compiler) -> dxc_library.DxcLibrary:
    return dxc_library.load(compiler.library, compiler.validator)


def _assemble_dxil(library: dxc_library.DxcLibrary, text: bytes) -> bytes:
    """shadertrial itself never assembles DXIL, so this reaches into its binding of DXC."""
    with ExitStack() as stack:
        utilities = stack.enter_context(library._create(dxc_library._CLSID_UTILS, dxc_library._IID_UTILS))
        assembler = stack.enter_context(library._create(_CLSID_ASSEMBLER, _IID_ASSEMBLER))
        blob, result, container = (stack.enter_context(dxc_library._Object()) for _ in range(3))
        utilities.call(_CREATE_BLOB, text, len(text), dxc_library._UTF8, ctypes.byref(blob))
        assembler.call(_ASSEMBLE, blob, ctypes.byref(result))
        result.call(dxc_library._PRIMARY_OUTPUT, ctypes.byref(container))
        if not container:
            raise Error("DXC cannot assemble the edited listing")
        return container.read()
