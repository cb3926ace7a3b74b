"""What a device's worker process is asked to do. The device stays open between calls."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from shadertrial.devices.protocol import DeviceInfo, DeviceSpec, Execution, Layers
from shadertrial.devices.specs import open_device
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Completed, Invocation
from shadertrial.runner import offloader

if TYPE_CHECKING:
    from shadertrial.runner.offloader import OffloaderArguments

_device = cache(open_device)


def describe(spec: DeviceSpec, layers: Layers) -> DeviceInfo:
    return _device(spec, layers).info


def offload(
    spec: DeviceSpec, layers: Layers, arguments: "OffloaderArguments", invocation: Invocation, stdout_wanted: bool
) -> Completed:
    return offloader.offload(arguments, invocation, _device(spec, layers), stdout_wanted=stdout_wanted)


def execute(spec: DeviceSpec, layers: Layers, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
    return _device(spec, layers).run(pipeline, modules)
