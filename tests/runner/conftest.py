"""The real program, on a suite that a test writes and a device that does as it is told."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial.runner.starter import START_METHOD_VARIABLE
from tests.programs import environment_with_backend

DEVICE_TEST = """\
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/source.hlsl
# RUN: {prefix}%offloader %t/pipeline.yaml %t.o
{directives}
#--- source.hlsl
[numthreads(1, 1, 1)] void main() {{}}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: {entry}}}]
Buffers:
  - {{Name: In, Format: Float32, Data: [0, 1.5]}}
  - {{Name: Out, Format: Float32, FillSize: 8}}
Results: [{{Result: Copy, Rule: BufferExact, Actual: Out, Expected: In}}]
DescriptorSets: []
"""


class Project:
    def __init__(self, root):
        self.root = root
        self.suite = root / "süite dir"
        self.suite.mkdir()
        backend = Path(__file__).with_name("scripted_device.py")
        self.environment = environment_with_backend(root / "site", "scripted", backend)
        self.device = ("--device", f"scripted:{root}")

    def write(self, name, text):
        (self.suite / name).parent.mkdir(parents=True, exist_ok=True)
        (self.suite / name).write_text(text, encoding="utf-8", newline="")

    def script(self, *entries, directives="", prefix=""):
        """One test for each entry point, named so that they run in this order."""
        for number, entry in enumerate(entries):
            self.write(f"{number}-{entry}.test", DEVICE_TEST.format(entry=entry, directives=directives, prefix=prefix))

    def start(self, *flags):
        command = [sys.executable, "-m", "shadertrial", "run", self.suite, "--json", "out.json", *flags]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.root, env=self.environment, **streams)

    def run(self, *flags):
        """The results by test. The exit code and the output stay as attributes."""
        return self.finish(self.start(*flags))

    def finish(self, process):
        self.output, _ = process.communicate(timeout=120)
        self.exit_code = process.returncode
        assert "Traceback" not in self.output or "harness error" in self.output, self.output
        path = self.root / "out.json"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return {result["test"]: result for result in map(json.loads, lines)}

    def statuses(self, *flags):
        return {test: result["status"] for test, result in self.run(*flags).items()}

    def calls(self):
        """Each entry point that the device was given, with the process that ran it."""
        path = self.root / "calls"
        return [tuple(line.split()) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def project(tmp_path, dxc):
    return Project(tmp_path)


@pytest.fixture(params=["default", "spawn"])
def either_start(request, project):
    project.environment[START_METHOD_VARIABLE] = request.param
