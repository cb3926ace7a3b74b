import itertools
import shutil
import subprocess
import sys

import pytest

from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.records.command import Invocation
from tests.local_host import LocalHost

SHADER = "RWBuffer<int> Out;\n[numthreads(1, 1, 1)] void main() { Out[0] = VALUE; }\n"


class CountingHost(LocalHost):
    def __init__(self):
        self.calls, self.spawns = [], []

    def call(self, function, *arguments):
        self.calls.append(arguments)
        return super().call(function, *arguments)

    def spawn(self, argv, invocation):
        self.spawns.append(argv)
        return super().spawn(argv, invocation)

    @property
    def compiles(self):
        return len(self.calls) + len(self.spawns)


class Workshop:
    """Compiles `a.hlsl` in temporary folders. Unless given a cache, each compile is a run of its own."""

    def __init__(self, root):
        self.root, self.host, self._numbers = root, CountingHost(), itertools.count(1)

    def folder(self, preamble="#define VALUE 1", files=None):
        folder = self.root / ("test" + "x" * next(self._numbers) + ".tmp")
        for name, text in {"a.hlsl": f"{preamble}\n{SHADER}", **(files or {})}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    def run(self, compiler, folder, *arguments, cache=None, environment=None):
        invocation = Invocation(tuple(map(str, arguments)), folder, environment=environment)
        return compile_shader(compiler, invocation, self.host, cache or CompileCache(self.root / "cache"), folder)

    def build(self, compiler, folder, *flags, **settings):
        arguments = ("-spirv", "-T", "cs_6_0", *flags, "-Fo", folder / "a.o", folder / "a.hlsl")
        return self.run(compiler, folder, *arguments, **settings)

    def module(self, compiler, folder, *flags, **settings):
        completed = self.build(compiler, folder, *flags, **settings)
        assert completed.exit_code == 0, completed.stderr
        return (folder / "a.o").read_bytes()


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


@pytest.fixture(params=["dxc", "clang"])
def compiler(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def script(tmp_path):
    """Makes a wrapper from lines of shell."""
    if sys.platform == "win32":
        pytest.skip("needs a Unix shell")

    def write(name, body):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def cc():
    """Builds C source into a program or library."""
    program = shutil.which("cc")
    if not program or sys.platform != "linux":
        pytest.skip("needs a C compiler on Linux")

    def build(source, output, *flags):
        output.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([program, "-xc", "-", "-xnone", "-o", output, *flags], input=source.encode(), check=True)
        return output

    return build
