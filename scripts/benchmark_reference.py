"""Time the reference device on 2^20 invocations of a kernel of more than 100 instructions, findings included.

python scripts/benchmark_reference.py [--type float|uint] [--compiler SPEC]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.compile import compile_shader
from shadertrial.compilers.find import find_compiler
from shadertrial.compilers.local_host import LocalHost
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.load import load_pipeline
from shadertrial.records import Invocation

GROUPS, THREADS, ROUNDS = 4096, 256, 25
ROUND = {"float": "x = abs(x * y - {n}) / 3; y = sin(y + x);", "uint": "x = x * y + {n}; y ^= x >> 3;"}
SOURCE = """RWStructuredBuffer<{type}> Out;
[numthreads({threads}, 1, 1)] void main(uint i : SV_DispatchThreadID) {{
  {type} x = Out[i] + i, y = i + 1;
  {rounds}
  Out[i] = x + y;
}}"""
PIPELINE = f"""
Shaders: [{{Stage: Compute, Entry: main}}]
DispatchParameters: {{DispatchGroupCount: [{GROUPS}, 1, 1]}}
Buffers: [{{Name: Out, Format: UInt32, FillSize: {4 * GROUPS * THREADS}}}]
DescriptorSets:
- Resources:
  - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
"""


def compile_kernel(type: str, compiler: str) -> bytes:
    rounds = " ".join(ROUND[type].format(n=n + 1) for n in range(ROUNDS))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.hlsl").write_text(SOURCE.format(type=type, threads=THREADS, rounds=rounds), encoding="utf-8")
        invocation = Invocation(
            ("-spirv", "-fspv-target-env=vulkan1.3", "-T", "cs_6_0", "-Fo", "a.spv", "a.hlsl"), folder
        )
        compile_shader(find_compiler(compiler, Path()), invocation, LocalHost(), CompileCache(persistent=False), folder)
        return (folder / "a.spv").read_bytes()


def peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--type", choices=ROUND, default="float")
    parser.add_argument("--compiler", default="dxc")
    args = parser.parse_args()
    module, pipeline = compile_kernel(args.type, args.compiler), load_pipeline(PIPELINE.encode(), Path("a.yaml"))
    began = time.process_time()
    program = Program(pipeline, module)
    examination = examine(program)
    seconds, peak = time.process_time() - began, peak_bytes()
    assert np.frombuffer(examination.buffers[0].data[0], np.uint32)[-1]
    instructions = len(program.run().executed)
    print(f"{program.invocations} invocations, {instructions} instructions: {seconds:.2f} s of CPU, {peak >> 20} MiB")


if __name__ == "__main__":
    main()
