import pytest

from shadertrial.devices.specs import parse_device
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.toolchain import spirv_tools


@pytest.fixture(scope="session")
def assemble(toolchain):
    def assemble(text):
        return spirv_tools.load().assemble(text, "vulkan1.3")

    return assemble


class Driver:
    """A Vulkan device in a process of its own."""

    def __init__(self, session, spec):
        self._session, self._spec = session, spec
        self.wave_size = session.workers.find(spec, session.options.layers)[1].wave_size

    def run(self, pipeline, *modules):
        return self._session.execute(self._spec, pipeline, modules)


@pytest.fixture(scope="package")
def driver(lavapipe):
    with Session(Options(workers=1)) as session:
        yield Driver(session, parse_device(f"icd:{lavapipe}"))
