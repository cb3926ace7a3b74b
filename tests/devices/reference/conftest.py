import pytest

from shadertrial.devices.specs import parse_device
from shadertrial.runner.bench import Bench
from shadertrial.runner.options import Options
from shadertrial.toolchain import spirv_tools


@pytest.fixture(scope="session")
def assemble(toolchain):
    def assemble(text):
        return spirv_tools.load().assemble(text, "vulkan1.3")

    return assemble


class Driver:
    """A Vulkan device in a process of its own."""

    def __init__(self, bench, spec):
        self._bench, self._spec = bench, spec
        self.wave_size = bench.workers.find(spec, bench.options.layers)[1].wave_size

    def run(self, pipeline, module):
        return self._bench.execute(self._spec, pipeline, [module])


@pytest.fixture(scope="package")
def driver(lavapipe):
    with Bench(Options(workers=1)) as bench:
        yield Driver(bench, parse_device(f"icd:{lavapipe}"))
