"""The Vulkan back end. docs/vulkan.md says what it enables and where it differs from upstream's."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing

from msgspec.structs import replace

from shadertrial.devices.protocol import Device, DeviceInfo, DeviceSpec, Layers, NoDeviceError
from shadertrial.devices.vulkan.adapter import Adapter
from shadertrial.devices.vulkan.device import VulkanDevice
from shadertrial.devices.vulkan.instance import Instance
from shadertrial.devices.vulkan.validation import installed_layers


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    try:
        instance = Instance(validation=False)
    except NoDeviceError:
        return []
    with closing(instance):
        layers = installed_layers(instance.loader)
        return [replace(adapter.info, layers=layers) for adapter in _adapters(instance) if _matches(adapter, spec)]


def open_device(spec: DeviceSpec, layers: Layers) -> Device:
    """Open a device. `layers.debug` changes nothing, since Vulkan has only the validation layer."""
    with ExitStack() as on_failure:
        instance = on_failure.enter_context(closing(Instance(validation=layers.validation)))
        adapter = choose_adapter(instance, spec)
        device = VulkanDevice(adapter, staged=not adapter.software)
        on_failure.pop_all()
        return device


def choose_adapter(instance: Instance, spec: DeviceSpec) -> Adapter:
    adapters = _adapters(instance)
    for adapter in adapters:
        if _matches(adapter, spec):
            return adapter
    found = "; ".join(adapter.description for adapter in adapters) or "none"
    raise NoDeviceError(f"No Vulkan device matches '{spec.argument}'. Devices found: {found}.")


def _adapters(instance: Instance) -> list[Adapter]:
    return sorted((Adapter(instance, handle) for handle in instance.physical_devices()), key=Adapter.rank)


def _matches(adapter: Adapter, spec: DeviceSpec) -> bool:
    return re.search(spec.argument, adapter.description, re.IGNORECASE) is not None
