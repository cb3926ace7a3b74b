"""Every pipeline here runs in a worker under the validation layer, synchronization checks included.

The device is the pinned lavapipe, or the `--device` argument in SHADERTRIAL_TEST_DEVICE.
"""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.devices import specs
from shadertrial.pipeline.load import load_pipeline
from shadertrial.runner import device_host
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.workers import Workers
from tests.devices.vulkan.pipelines import SYNCHRONIZATION_CHECKS, VALIDATED


@pytest.fixture(scope="package")
def direct_spec(request):
    chosen = os.environ.get("SHADERTRIAL_TEST_DEVICE")
    spec = specs.parse_device(chosen) if chosen else specs.vulkan_driver(request.getfixturevalue("lavapipe"))
    path = os.pathsep.join(filter(None, (str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH"))))
    return replace(spec, environment=(*spec.environment, *SYNCHRONIZATION_CHECKS.items(), ("PYTHONPATH", path)))


@pytest.fixture(scope="package")
def staged_spec(direct_spec):
    return replace(direct_spec, backend="tests.devices.vulkan.staged")


@pytest.fixture
def spec(staged_spec):
    """A GPU's way with memory, which leaves more to get wrong."""
    return staged_spec


@pytest.fixture(scope="package")
def workers():
    with Workers(1) as workers:
        yield workers


@pytest.fixture
def info(workers, spec):
    return workers.open_ahead(spec, VALIDATED).result()


@pytest.fixture
def needs(info):
    def check(feature):
        if feature not in info.enabled:
            pytest.skip(f"{info.description} lacks {feature}")

    return check


@pytest.fixture
def call(workers, spec):
    """`call(function, *arguments)` calls `function(spec, layers, *arguments)` in the device's worker."""

    def call(function, *arguments, layers=VALIDATED):
        with workers.device(spec, layers).worker() as worker:
            return worker.call(TimeBudget(120), function, spec, layers, *arguments)

    return call


@pytest.fixture
def attempt(call, compile_hlsl):
    """`attempt(yaml, *shaders)` is the `Execution`. A shader is a module, or the HLSL of a compute shader."""

    def attempt(text, *shaders, **options):
        pipeline = load_pipeline(text.encode(), "pipeline.yaml")
        modules = [compile_hlsl(shader) if isinstance(shader, str) else shader for shader in shaders]
        return call(device_host.execute, pipeline, modules, **options)

    return attempt


@pytest.fixture
def execute(attempt):
    """Like `attempt`, for a run that is valid: its buffers by name."""

    def execute(text, *shaders):
        execution = attempt(text, *shaders)
        assert execution.validation_errors == ()
        return {buffer.name: buffer for buffer in execution.buffers}

    return execute
