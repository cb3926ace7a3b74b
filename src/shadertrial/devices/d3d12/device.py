"""An open device, which runs any number of pipelines."""

import functools
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import capabilities, debug_layer, requirements, vkd3d
from shadertrial.devices.d3d12.com import References, result_name
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.d3d12.execution import execute
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.queue import Queue
from shadertrial.devices.d3d12.runtime import Runtime
from shadertrial.devices.protocol import (
    DeviceError,
    DeviceInfo,
    DeviceLostError,
    DeviceSpec,
    Execution,
    Layers,
    NoDeviceError,
)
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Pipeline
from shadertrial.shaders.dxil_container import ContainerError


class D3D12Device:
    def __init__(self, runtime: Runtime, adapter: Adapter, *, debug: bool, notes: tuple[str, ...]) -> None:
        with References() as references:
            self._device = runtime.create_device(adapter, references)
            self._messages = references.try_create(d3d.ID3D12InfoQueue, self._device.QueryInterface) if debug else None
            self._queue = Queue(self._device, references)
            self.info = runtime.describe(capabilities.describe(adapter, self._device), self._device)
            self._limits = capabilities.limits(self._device)
            self._references = references.pop_all()
        self._runtime, self._notes = runtime, notes

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        self._take_messages()
        self._runtime.take_reason()
        with References() as references:
            try:
                self._check_support(pipeline, modules)
                buffers = execute(self._runtime, Recorder(self._device, self._queue, references), pipeline, modules)
            except ContainerError as error:
                raise DeviceError(f"Failed to read the shader: {error}.") from None
            except OSError:
                # How ctypes reports a crash on Windows. The driver may hold its locks, so nothing is released.
                references.pop_all()
                raise
            except DeviceError as error:
                self._check_removal()
                raise DeviceError(self._explained(str(error))) from None
            self._check_removal()
            return Execution(buffers=buffers, log=self._notes, validation_errors=tuple(self._take_messages()))

    def close(self) -> None:
        self._references.close()

    def _check_support(self, pipeline: Pipeline, modules: Sequence[bytes]) -> None:
        lacking = self._runtime.reports_shader_model and requirements.lacking_shader_model(self._limits, modules)
        if lacking := lacking or requirements.lacking_feature(self._limits, pipeline, modules):
            advice = self._runtime.upgrade_advice(self.info)
            raise UnsupportedError(f"{self.info.description} does not support {lacking}. {advice}")

    def _check_removal(self) -> None:
        if reason := self._device.GetDeviceRemovedReason():
            raise DeviceLostError(self._explained(f"DXGI_ERROR_DEVICE_REMOVED, because of {result_name(reason)}."))

    def _explained(self, failure: str) -> str:
        return "\n".join((failure + self._runtime.take_reason(), *self._take_messages()))

    def _take_messages(self) -> list[str]:
        return debug_layer.take_messages(self._messages) if self._messages else []


def list_devices(spec: DeviceSpec) -> list[DeviceInfo]:
    if not (runtime := load_runtime(_library(spec))):
        return []
    found = []
    with References() as references:
        for adapter in _matching(spec, runtime.adapters(references)):
            with suppress(DeviceError):  # DXGI also lists adapters that are too old for Direct3D 12.
                device = runtime.create_device(adapter, references)
                found.append(runtime.describe(capabilities.describe(adapter, device), device))
    return found


def open_device(spec: DeviceSpec, layers: Layers) -> D3D12Device:
    if not (runtime := load_runtime(_library(spec))):
        raise NoDeviceError(vkd3d.MISSING)
    wanted = (layers.debug or layers.validation) and runtime.has_debug_layer
    debug = wanted and debug_layer.enable(runtime, layers)
    if wanted and layers.validation and not debug:
        raise UnsupportedError(debug_layer.MISSING)
    # Every test asks for the debug layer, and most machines lack it: a note serves better than a refusal.
    notes = (debug_layer.MISSING,) if wanted and not debug else ()
    with References() as references:
        adapters, failures = runtime.adapters(references), []
        for adapter in _matching(spec, adapters):
            try:
                return D3D12Device(runtime, adapter, debug=debug, notes=notes)
            except DeviceError as error:
                failures.append(f"{adapter.description}: {error}{runtime.take_reason()}")
    names = ", ".join(adapter.description for adapter in adapters) or "none"
    raise NoDeviceError("\n".join(failures) or f"no Direct3D 12 adapter matches {spec.argument!r}; there are: {names}")


@functools.cache
def load_runtime(library: Path | None) -> Runtime | None:
    """The vkd3d-proton at this path, or else the system's implementation, if it has one."""
    if sys.platform == "win32":
        from shadertrial.devices.d3d12.windows import Windows

        return Windows()
    else:  # noqa: RET505 (mypy follows the platform only through both branches)
        from shadertrial.devices.d3d12.over_vulkan import Proton, Vkd3d

        if library:
            return Proton(library)
        return Vkd3d() if vkd3d.launcher() else None


def _library(spec: DeviceSpec) -> Path | None:
    return Path(spec.argument) if spec.argument.endswith(vkd3d.LIBRARY_SUFFIX) else None


def _matching(spec: DeviceSpec, adapters: Sequence[Adapter]) -> list[Adapter]:
    pattern = "" if _library(spec) else spec.argument
    return [adapter for adapter in adapters if re.search(pattern, adapter.description, re.IGNORECASE)]
