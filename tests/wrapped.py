"""Builds of DXC with faults of a test's choosing: real programs, around the real compiler."""

import sys
from pathlib import Path

import msgspec

ROOT = str(Path(__file__).parents[1])
"""The folder from which a wrapper can import `tests`."""

_PROGRAM = """\
import os, pathlib, sys
import msgspec
from shadertrial.compilers.compile import compile_shader
sys.path.append({root!r})
from tests.local_host import LocalHost
from shadertrial.compilers.model import Compiler
from shadertrial.records import Invocation

arguments = sys.argv[1:]
if not (sources := [pathlib.Path(word) for word in arguments if word.endswith(".hlsl")]):
    sys.exit(print("libdxcompiler.so: 1.8.2405"))
text = original = sources[0].read_text(encoding="utf-8")
{fault}
if text != original:
    pathlib.Path("altered.hlsl").write_text(text, encoding="utf-8")
    arguments[arguments.index(str(sources[0]))] = "altered.hlsl"
compiler = msgspec.json.decode({compiler!r}, type=Compiler)
done = compile_shader(compiler, Invocation(tuple(arguments), pathlib.Path.cwd()), LocalHost(), None, pathlib.Path.cwd())
sys.stdout.buffer.write(done.stdout)
sys.stderr.buffer.write(done.stderr)
sys.exit(done.exit_code and 1)
"""

COMPUTE_TEST = """\
#--- source.hlsl
{source}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - {{Name: In, Format: UInt32, Stride: {stride}, Data: {inputs}}}
  - {{Name: Out, Format: UInt32, Stride: {stride}, FillSize: {size}}}
  - {{Name: Expected, Format: UInt32, Stride: {stride}, Data: {expected}}}
Results: [{{Result: Test, Rule: BufferExact, Actual: Out, Expected: Expected}}]
DescriptorSets:
  - Resources:
    - {{Name: In, Kind: StructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 1}}}}
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""


def write_test(name, body, inputs=(2, 3), expected=(5,), *, type="uint", before=""):
    """In the working directory. `body` is that of `main`, which reads `In` and writes `Out`."""
    source = (
        f"StructuredBuffer<{type}> In : register(t0);\nRWStructuredBuffer<{type}> Out : register(u1);\n{before}\n"
        f"[numthreads(1, 1, 1)]\nvoid main() {{\n{body}\n}}"
    )
    stride = 4 * int(type.removeprefix("uint") or 1)
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    fields = {"inputs": list(inputs), "expected": list(expected), "size": 4 * len(expected), "stride": stride}
    path.write_text(COMPUTE_TEST.format(source=source, **fields), encoding="utf-8")
    return path


def write_build(name, dxc, fault=""):
    """`fault` is Python that may change `text` and `arguments`, or exit. Gives the path for `--compiler`."""
    program = _PROGRAM.format(root=ROOT, fault=fault, compiler=msgspec.json.encode(dxc))
    path = Path(name).absolute()
    if sys.platform == "win32":
        path.with_suffix(".py").write_text(program, encoding="utf-8")
        path = path.with_suffix(".cmd")
        path.write_text(f'@"{sys.executable}" "{path.with_suffix(".py")}" %*\n', encoding="utf-8")
    else:
        path.write_text(f"#!{sys.executable}\n{program}", encoding="utf-8")
        path.chmod(0o755)
    return str(path)
