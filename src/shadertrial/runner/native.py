"""Devices that are opened in this process, as offload-test-suite's `offloader` and `api-query` open them."""

import re
import sys

from shadertrial.devices import specs
from shadertrial.devices.protocol import Device, DeviceInfo, DeviceSpec, NoDeviceError
from shadertrial.errors import Error
from shadertrial.records import Api
from shadertrial.runner.offloader import OffloaderArguments

# Elsewhere Direct3D 12 needs a process that was started for it, which only `run` has.
_BACKENDS: dict[str, str] = {Api.DIRECTX: specs.D3D12} if sys.platform == "win32" else {}
_BACKENDS[Api.VULKAN] = specs.VULKAN


def list_native_devices() -> list[DeviceInfo]:
    found = [info for backend in _BACKENDS.values() for info in specs.list_devices(DeviceSpec(backend=backend))]
    if not found and (fallback := specs.pinned_fallback(DeviceSpec(backend=specs.VULKAN))):
        return list(specs.list_devices(fallback))
    return found


def open_native_device(api: str, arguments: OffloaderArguments) -> Device:
    if api not in _BACKENDS:
        raise NoDeviceError(f"No {api} device is available here")
    pattern = specs.WARP_DESCRIPTION if arguments.warp else arguments.adapter_regex
    try:
        re.compile(pattern)
    except re.error as error:
        raise Error(f"-adapter-regex: '{pattern}' is not a regular expression: {error}") from None
    spec = DeviceSpec(backend=_BACKENDS[api], argument=pattern)
    try:
        return specs.open_device(spec, arguments.layers)
    except NoDeviceError:
        if not (fallback := specs.pinned_fallback(spec)):
            raise
    return specs.open_device(fallback, arguments.layers)
