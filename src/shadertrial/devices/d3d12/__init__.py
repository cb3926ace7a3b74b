"""Direct3D 12 through ctypes: Windows' own, or vkd3d elsewhere. docs/d3d12.md says what has been run where."""

from collections.abc import Sequence

from shadertrial.devices.protocol import Device, DeviceInfo, DeviceSpec, Layers

# The main process imports this package for `vkd3d.launcher`, so the rest waits until a worker needs it.


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    from shadertrial.devices.d3d12 import device

    return device.list_devices(spec)


def open_device(spec: DeviceSpec, layers: Layers) -> Device:
    from shadertrial.devices.d3d12 import device

    return device.open_device(spec, layers)
