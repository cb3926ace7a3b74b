"""`shadertrial api-query`: the devices that `shadertrial offloader` can use."""

from shadertrial.api._offloader import NATIVE_BACKENDS
from shadertrial.devices import specs
from shadertrial.devices.protocol import DeviceInfo, DeviceSpec


def api_query() -> list[DeviceInfo]:
    """Every device, API by API, each API's preferred one first. This loads the drivers into this process."""
    found = [info for backend in NATIVE_BACKENDS.values() for info in specs.list_devices(DeviceSpec(backend=backend))]
    if not found and (fallback := specs.pinned_fallback(DeviceSpec(backend=specs.VULKAN))):
        return list(specs.list_devices(fallback))
    return found
