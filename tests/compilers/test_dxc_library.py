import re
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial.compilers import dxc_library
from shadertrial.compilers.find import find_compiler
from shadertrial.runner.facts import compiler_facts


@pytest.mark.parametrize(
    ("banner", "version"),
    [
        ("dxcompiler.dll: 1.9(5180-6492a7f1)(1.9.2607.1) - 1.9.2607.1 (6492a7f1); dxil.dll: 1.9", "1.9.2607"),
        ("libdxcompiler.so: 1.9(1-6492a7f1)(1.9.2607.0)", "1.9.2607"),
        ("dxcompiler.dll: 1.8 - 1.8.2405.15 (fd7e54bcd)", "1.8.2405"),
        ("libdxcompiler.so: 1.8(dev;4662-416fab6b); libdxil.so: 1.8", "1.8"),
        ("dxcompiler.dll: 1.10(5300-0123abcd)(1.10.0.5300) - 1.10.0.5300; dxil.dll: 1.8(1.8.2502.8)", "1.10"),
    ],
)
def test_the_release_is_read_from_the_banner(script, banner, version):
    compiler = find_compiler(str(script("dxc", f"echo '{banner}'")), Path())
    assert compiler.version == version
    assert version in compiler_facts(compiler)["compiler_version"]


def test_a_library_gives_its_whole_version(dxc):
    assert re.fullmatch(r"1\.\d+\(1(\.\d+){3}\)", dxc_library.load(dxc.library, dxc.validator).version())


def test_a_deep_expression_compiles_whatever_the_callers_stack(dxc):
    script = """
import sys, threading
from shadertrial.compilers.dxc_library import load
source = "RWBuffer<int> Out; [numthreads(1, 1, 1)] void main() { int x = Out[1]; Out[0] = x" + " + x" * 1500 + "; }"
threading.stack_size(256 << 10)
thread = threading.Thread(target=lambda: print(load(*sys.argv[1:]).compile(source.encode(), ["-Tcs_6_0"]).status))
thread.start()
thread.join()
"""
    done = subprocess.run([sys.executable, "-c", script, dxc.library, dxc.validator], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "0\n")
