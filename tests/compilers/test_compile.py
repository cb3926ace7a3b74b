import pytest

from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.records.command import Invocation
from shadertrial.suite.files import Files
from tests.compilers.conftest import SHADER


@pytest.mark.parametrize(
    ("preamble", "flags", "needs_disk"),
    [
        ("#define VALUE 1", ["-spirv"], False),
        ("#define VALUE 1", [], False),
        ("#define VALUE __FILE__", ["-spirv"], False),
        ('#include "value.h"', ["-spirv"], True),
        ('#define NAME "value.h"\n#include NAME', ["-spirv"], True),
        ("#define VALUE 1", ["-spirv", "-fspv-debug=source"], True),
        ("#define VALUE 1", ["-Fc", "a.ll"], True),
    ],
)
def test_held_files_compile_as_those_on_disk_do(shop, dxc, tmp_path, preamble, flags, needs_disk):
    folder = tmp_path / "scratch"
    folder.mkdir()
    module = str(folder / "a.o")

    def build(files):
        files.write(str(folder / "a.hlsl"), f"{preamble}\n{SHADER}".encode())
        files.write(str(folder / "value.h"), b"#define VALUE 2\n")
        invocation = Invocation(("-T", "cs_6_0", *flags, "-Fo", module, str(folder / "a.hlsl")), folder)
        cache = CompileCache(tmp_path / "cache", persistent=False)
        completed = compile_shader(dxc, invocation, shop.host, cache, folder, files)
        return completed, None if completed.exit_code else files.read(module)

    held = build(Files(folder))
    assert any(folder.iterdir()) == needs_disk
    assert held == build(Files())
