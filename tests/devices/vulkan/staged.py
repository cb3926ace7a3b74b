"""A back end that treats any Vulkan device as a discrete GPU, and what the tests do to a device in its worker."""

import gc
from contextlib import closing

import psutil

from shadertrial.devices import vulkan
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import commands, vk
from shadertrial.devices.vulkan.device import VulkanDevice
from shadertrial.devices.vulkan.instance import Instance
from shadertrial.runner import device_host


def open_device(spec, layers):
    return VulkanDevice(vulkan.choose_adapter(Instance(validation=layers.validation), spec), staged=True)


def listed(spec, layers):
    return vulkan.list_devices(spec)


def growth(spec, layers, pipeline, modules, runs):
    """How many bytes the process gains over some runs, after as many to warm it up."""
    sizes = []
    for _ in range(2):
        for _ in range(runs):
            device_host.execute(spec, layers, pipeline, modules)
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    return sizes[1] - sizes[0]


def errors_on_closing(spec, layers, pipeline, modules):
    """The layer reports every object that is still alive when its device is destroyed."""
    with closing(open_device(spec, layers)) as device:
        device.run(pipeline, modules)
    return device._validation.errors


def errors_without_barriers(spec, layers, pipeline, modules):
    with closing(open_device(spec, layers)) as device:
        device._gpu.barrier = lambda *_: None
        return device.run(pipeline, modules).validation_errors


def run_without(spec, layers, feature, pipeline, modules):
    with closing(open_device(spec, layers)) as device:
        device._gpu.adapter.features.enabled -= {feature}
        return device.run(pipeline, modules)


def run_as_hardware(spec, layers, pipeline, modules):
    with closing(open_device(spec, layers)) as device:
        device._gpu.adapter.software = False
        return device.run(pipeline, modules)


def errors_after_loss(spec, layers, pipeline, modules):
    """Those of two runs, where the driver answers the first submission with VK_ERROR_DEVICE_LOST."""
    errors = []
    with closing(open_device(spec, layers)) as device:
        device._gpu.api.vkQueueSubmit = lambda *_: commands.check("vkQueueSubmit", vk.ERROR_DEVICE_LOST)
        for _ in range(2):
            try:
                device.run(pipeline, modules)
            except DeviceError as error:
                errors.append(error)
    return errors


def leftovers(spec, layers):
    """The bytes other than zero in the memory that the device keeps between runs."""
    device = device_host._device(spec, layers)
    blocks = [block for arena in (device._storage, device._staging) for block in arena._blocks]
    assert blocks
    return sum(block.size - bytes(block.bytes).count(0) for block in blocks)
