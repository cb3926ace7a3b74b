"""What a device's worker process is asked to do. The device stays open between calls."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module

from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceInfo, DeviceSpec, Execution, Layers
from shadertrial.devices.specs import VULKAN, open_device
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Api, Completed, Finding, Invocation
from shadertrial.runner import offloader
from shadertrial.toolchain import pinned

_device = cache(open_device)


def prepare_first(backend: str) -> None:
    """Import what a worker needs for any test. The other back ends need NumPy, which the fork server must not load."""
    for name in ("shadertrial.runner.pipeline_cache", "shadertrial.pipeline.failures"):
        import_module(name)
    if backend == VULKAN:
        import_module(VULKAN)


@cache
def prepare_many(backend: str) -> None:
    """Also build the types that each worker would build on first use. Every crash and confirmation takes a worker."""
    from shadertrial.runner import pipeline_cache

    pipeline_cache.prepare()
    if backend == VULKAN:
        from shadertrial.devices.vulkan import vk

        for name in vk.STRUCTURES:
            vk.REGISTRY.structure(name)


def describe(spec: DeviceSpec, layers: Layers) -> DeviceInfo:
    return _device(spec, layers).info


def offload(
    spec: DeviceSpec,
    layers: Layers,
    arguments: offloader.OffloaderArguments,
    invocation: Invocation,
    stdout_wanted: bool,
) -> Completed:
    device = _device(spec, layers)
    completed = offloader.offload(arguments, invocation, device, stdout_wanted=stdout_wanted)
    # The finding needs the pinned SPIR-V tools, and is not worth a download, or a failure where there is no network.
    if layers.validation and device.info.api is Api.VULKAN and not completed.exit_code and pinned.installed():
        modules = offloader.read_modules(arguments, invocation)
        return replace(completed, findings=(*completed.findings, *_optional_features(modules, device.info)))
    return completed


def execute(spec: DeviceSpec, layers: Layers, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
    return _device(spec, layers).run(pipeline, modules)


def _optional_features(modules: Sequence[bytes], info: DeviceInfo) -> Iterator[Finding]:
    """Note the optional features that a module is valid only with. The validation layer does not mention them."""
    from shadertrial.shaders.validate import validate

    for feature in sorted({feature for module in modules for feature in validate(module, info.enabled).relies_on}):
        message = f"the module is valid only because the device has {feature}"
        yield Finding(rule="optional-feature", undefined=False, message=message)
