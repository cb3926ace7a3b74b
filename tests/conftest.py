"""Fixtures that all tests share. Only the default DXC and the pinned toolchain can be counted on."""

import itertools
import os
from pathlib import Path

import pytest

from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.compilers.find import NoCompilerError, default_dxc, find_compiler
from shadertrial.records.command import Invocation
from shadertrial.toolchain import pinned
from shadertrial.toolchain.directories import CACHE_VARIABLE, TOOLCHAIN_VARIABLE, toolchain_directory
from shadertrial.toolchain.programs import find_program, find_versions
from tests.local_host import LocalHost


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """The tests share the user's pinned toolchain, which is large, and nothing else of theirs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TOOLCHAIN_VARIABLE, str(toolchain_directory()))
        patch.setenv(CACHE_VARIABLE, str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _private_directory(tmp_path_factory, monkeypatch):
    """The settings file and the default store are found from the working directory."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def dxc(_private_cache):
    """The default DXC, whose output the tests know; the user's where there is no default."""
    try:
        return default_dxc()
    except NoCompilerError:
        return _compiler_or_skip("dxc")


@pytest.fixture(scope="session")
def clang(_private_cache):
    return _compiler_or_skip("clang")


def _compiler_or_skip(spec):
    try:
        return find_compiler(spec, Path.cwd())
    except NoCompilerError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def toolchain(_private_cache):
    """The pinned toolchain, fetched if need be."""
    return pinned.ensure()


@pytest.fixture(scope="session")
def lavapipe(toolchain):
    """The manifest of the pinned lavapipe, for `--device icd:MANIFEST`."""
    return toolchain.manifest


@pytest.fixture(scope="session")
def llvm_tool():
    """`llvm_tool("FileCheck")` is the path of LLVM's own program, or of any other such as glslang's, or skips."""

    def find(name):
        for program in filter(None, [*find_versions(name), find_program(name)]):
            # On a file system that ignores case, the `filecheck` package's script would pass for LLVM's program.
            if program.name in os.listdir(program.parent):  # noqa: PTH208
                return program
        pytest.skip(f"{name} is not installed: see scripts/setup-dev")

    return find


@pytest.fixture(scope="session")
def compile_hlsl(dxc, tmp_path_factory):
    """`compile_hlsl(text, *flags, profile="cs_6_5", compiler=dxc, spirv=True)` is the module, in bytes."""
    root, numbers, cache = tmp_path_factory.mktemp("hlsl"), itertools.count(), CompileCache(persistent=False)

    def compile_text(text, *flags, profile="cs_6_5", compiler=dxc, spirv=True):
        scratch = root / str(next(numbers))
        scratch.mkdir()
        (scratch / "source.hlsl").write_text(text, encoding="utf-8")
        target = ["-spirv", "-fspv-target-env=vulkan1.3"] if spirv else []
        if spirv and compiler.family == "Clang":
            target.append("-fspv-extension=DXC")
        arguments = (*target, "-T", profile, *flags, "-Fo", "module.o", "source.hlsl")
        completed = compile_shader(compiler, Invocation(arguments, scratch), LocalHost(), cache, scratch)
        assert completed.exit_code == 0, completed.stderr.decode(errors="replace")
        return (scratch / "module.o").read_bytes()

    return compile_text
