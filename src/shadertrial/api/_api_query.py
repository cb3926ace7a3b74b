"""`shadertrial api-query`: the devices that `shadertrial offloader` can use."""

from shadertrial.devices.protocol import DeviceInfo
from shadertrial.runner.native import list_native_devices


def api_query() -> list[DeviceInfo]:
    """Every device, API by API, each API's preferred one first. This loads the drivers into this process."""
    return list_native_devices()
