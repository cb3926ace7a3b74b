"""A folder in which the real program runs small tests on a faulty device, and then triages them."""

import json
import subprocess
import sys
from pathlib import Path

from tests.programs import environment_with_backend

TEST = """\
#--- source.hlsl
StructuredBuffer<{type}> In : register(t0);
RWStructuredBuffer<{type}> Out : register(u1);
[numthreads({threads})] void main(uint i : SV_GroupIndex) {{
  {body}
}}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - {{Name: In, Format: {format}, Stride: {size}, Data: {given}}}
  - {{Name: Out, Format: {format}, Stride: {stride}, FillSize: {fill}}}
  - {{Name: Expected, Format: {format}, Data: {expected}}}
Results: [{{Result: {fault}, Rule: BufferExact, Actual: Out, Expected: Expected}}]
DescriptorSets:
  - Resources:
    - {{Name: In, Kind: StructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 1}}}}
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_5 {flags} -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""
BODY_LINE = 5
FORMATS = {
    "int": ("Int32", 4),
    "float": ("Float32", 4),
    "half": ("Float16", 2),
    "int64_t": ("Int64", 8),
    "double": ("Float64", 8),
}


def source(body, given, expected, *, fault="none", type="int", flags="", threads=None, stride=None):
    format, size = FORMATS[type]
    sizes = {"size": size, "stride": stride or size, "fill": size * len(expected)}
    data = {"given": f"[{', '.join(map(str, given))}]", "expected": f"[{', '.join(map(str, expected))}]"}
    threads = threads or f"{len(expected)}, 1, 1"
    return TEST.format(body=body, fault=fault, type=type, format=format, flags=flags, threads=threads, **sizes, **data)


class Workshop:
    def __init__(self, root):
        self.root, self.suite = root, root / "suite"
        self.suite.mkdir()
        backend = Path(__file__).with_name("faulty_device.py")
        self.environment = environment_with_backend(root / "site", "faulty", backend)

    def write(self, tests):
        for name, text in tests.items():
            (self.suite / f"{name}.test").write_text(text, encoding="utf-8")

    def command(self, *words):
        command = [sys.executable, "-m", "shadertrial", *map(str, words)]
        done = subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, encoding="utf-8")
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def run(self, *flags, device="faulty:"):
        return self.command("run", self.suite, "--device", device, *flags)

    def triage(self, *flags):
        """The one verdict on each test, by its name without the suffix."""
        done = self.command("triage", "--json", "-", *flags)
        assert done.returncode == 1, done.stderr
        verdicts = [json.loads(line) for line in done.stdout.splitlines()]
        assert len({each["test"] for each in verdicts}) == len(verdicts), verdicts
        return {each["test"].removesuffix(".test"): each for each in verdicts}


def ruling(verdict):
    return f"{verdict['blame']}, {verdict['confidence']}"


def says(verdict, *phrases):
    text = "\n".join([verdict["cause"], *verdict["evidence"], verdict["next_step"]])
    return all(phrase in text for phrase in phrases)
