"""An open device, which runs any number of pipelines."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import capabilities, debug_layer, runtime, vkd3d
from shadertrial.devices.d3d12.com import References, result_name
from shadertrial.devices.d3d12.dxgi import Adapter
from shadertrial.devices.d3d12.execution import execute
from shadertrial.devices.d3d12.queue import Queue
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


class D3D12Device:
    def __init__(self, adapter: Adapter, *, debug: bool, notes: tuple[str, ...]) -> None:
        with References() as references:
            self._device = runtime.create_device(adapter, references)
            self._messages = references.try_create(d3d.ID3D12InfoQueue, self._device.QueryInterface) if debug else None
            self._queue = Queue(self._device, references)
            self.info = capabilities.describe(adapter, self._device)
            self._references = references.pop_all()
        self._notes = notes

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        self._take_messages()
        vkd3d.take_reason()
        with References() as references:
            try:
                buffers = execute(self._device, self._queue, references, pipeline, modules)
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

    def _check_removal(self) -> None:
        if reason := self._device.GetDeviceRemovedReason():
            raise DeviceLostError(self._explained(f"DXGI_ERROR_DEVICE_REMOVED, because of {result_name(reason)}."))

    def _explained(self, failure: str) -> str:
        return "\n".join((failure + vkd3d.take_reason(), *self._take_messages()))

    def _take_messages(self) -> list[str]:
        return debug_layer.take_messages(self._messages) if self._messages else []


def list_devices(spec: DeviceSpec) -> list[DeviceInfo]:
    found = []
    with References() as references:
        for adapter in _matching(spec, runtime.adapters(references)):
            with suppress(DeviceError):  # DXGI also lists adapters that are too old for Direct3D 12.
                found.append(capabilities.describe(adapter, runtime.create_device(adapter, references)))
    return found


def open_device(spec: DeviceSpec, layers: Layers) -> D3D12Device:
    if not runtime.installed():
        raise NoDeviceError(vkd3d.MISSING)
    wanted = (layers.debug or layers.validation) and sys.platform == "win32"  # vkd3d has no layers to install.
    debug = wanted and debug_layer.enable(layers)
    if wanted and layers.validation and not debug:
        raise UnsupportedError(debug_layer.MISSING)
    # Every test asks for the debug layer, and most machines lack it: a note serves better than a refusal.
    notes = (debug_layer.MISSING,) if wanted and not debug else ()
    with References() as references:
        adapters, failures = runtime.adapters(references), []
        for adapter in _matching(spec, adapters):
            try:
                return D3D12Device(adapter, debug=debug, notes=notes)
            except DeviceError as error:
                failures.append(f"{adapter.description}: {error}{vkd3d.take_reason()}")
    names = ", ".join(adapter.description for adapter in adapters) or "none"
    raise NoDeviceError("\n".join(failures) or f"no Direct3D 12 adapter matches {spec.argument!r}; there are: {names}")


def _matching(spec: DeviceSpec, adapters: Sequence[Adapter]) -> list[Adapter]:
    return [adapter for adapter in adapters if re.search(spec.argument, adapter.description, re.IGNORECASE)]
