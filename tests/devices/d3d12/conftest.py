"""The back end on real implementations, in a worker as `run` has it.

Each test runs on WARP on Windows and on vkd3d elsewhere, and also on the vkd3d-proton that $VKD3D_PROTON names.
"""

import os
import sys
from pathlib import Path

import pytest

from shadertrial.devices import specs
from shadertrial.devices.d3d12 import vkd3d
from shadertrial.pipeline.load import load_pipeline
from shadertrial.runner import device_host
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.workers import Workers
from tests.devices.d3d12.pipelines import LAYERS

PROTON = os.environ.get("VKD3D_PROTON") and Path(os.environ["VKD3D_PROTON"]).absolute()


@pytest.fixture(scope="module")
def proton():
    if not PROTON:
        pytest.skip("VKD3D_PROTON does not name a libvkd3d-proton-d3d12.so")
    return specs.parse_device(f"d3d12:{PROTON}")


@pytest.fixture(scope="module")
def system():
    if sys.platform != "win32" and not vkd3d.launcher():
        pytest.skip("vkd3d is not set up: see scripts/setup-vkd3d")
    return specs.parse_device("warp" if sys.platform == "win32" else "d3d12:")


@pytest.fixture(scope="module", params=["system", "proton"] if PROTON else ["system"])
def spec(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as workers:
        yield workers


@pytest.fixture
def in_new_worker(workers):
    def call(spec, function, *arguments):
        with workers.device(spec, LAYERS).private() as pool, pool.worker() as worker:
            return worker.call(TimeBudget(120), function, *arguments)

    return call


@pytest.fixture
def run_modules(workers, spec):
    """Gives the buffers by name."""

    def run(text, *modules):
        pipeline = load_pipeline(text.encode(), "pipeline.yaml")
        with workers.device(spec, LAYERS).worker() as worker:
            execution = worker.call(TimeBudget(120), device_host.execute, spec, LAYERS, pipeline, modules)
        assert execution.validation_errors == ()
        return {buffer.name: buffer for buffer in execution.buffers}

    return run


@pytest.fixture
def execute(run_modules, compile_hlsl):
    """Like `run_modules`, for sources under their stages' names. A source alone is a compute shader."""

    def run(text, source=None, *, model="6_0", **sources):
        sources = sources or {"cs": source}
        modules = [compile_hlsl(code, profile=f"{stage}_{model}", spirv=False) for stage, code in sources.items()]
        return run_modules(text, *modules)

    return run


@pytest.fixture
def capabilities(workers, spec):
    return workers.open_ahead(spec, LAYERS).result().capabilities
