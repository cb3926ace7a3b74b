"""A Vulkan instance, with or without the validation layer."""

import ctypes

from shadertrial.devices.protocol import DeviceError, NoDeviceError
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.commands import Commands, enumerate_all
from shadertrial.devices.vulkan.loader import Loader
from shadertrial.devices.vulkan.validation import EXTENSION, LAYER, Validation, layer_settings

NEWEST_VERSION = (1, 4)
"""The newest version of Vulkan whose features are in `features.py`."""
_PORTABILITY = b"VK_KHR_portability_enumeration"


def split_version(version: int) -> tuple[int, int]:
    return version >> 22 & 0x7F, version >> 12 & 0x3FF


class Instance:
    def __init__(self, *, validation: bool) -> None:
        loader = Loader()
        self.loader = commands = loader.commands()
        self.version = min(_loader_version(commands), NEWEST_VERSION)
        self.validation = Validation(commands) if validation else None
        self.handle = self._create(commands)
        self.api = loader.commands(self.handle)
        if self.validation:
            self.validation.attach(self.api, self.handle)

    def physical_devices(self) -> list[int]:
        try:
            return enumerate_all(self.api.vkEnumeratePhysicalDevices, ctypes.c_void_p, self.handle)
        except DeviceError:  # The loader's answer when it has drivers and none of them has a device.
            return []

    def close(self) -> None:
        if self.validation:
            self.validation.detach(self.api, self.handle)
        self.api.vkDestroyInstance(self.handle, None)

    def _create(self, commands: Commands) -> int:
        # MoltenVK is listed only on request.
        offered = enumerate_all(commands.vkEnumerateInstanceExtensionProperties, vk.ExtensionProperties, None)
        extensions = [each.extensionName for each in offered if each.extensionName == _PORTABILITY]
        major, minor = self.version
        info = vk.InstanceCreateInfo(
            flags=vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if extensions else 0,
            pApplicationInfo=vk.ApplicationInfo(pApplicationName=b"shadertrial", apiVersion=major << 22 | minor << 12),
            ppEnabledLayerNames=[LAYER] if self.validation else [],
            ppEnabledExtensionNames=[*extensions, EXTENSION] if self.validation else extensions,
            pNext=layer_settings() if self.validation else None,
        )
        handle = ctypes.c_void_p()
        try:
            commands.vkCreateInstance(info, None, handle)
        except DeviceError as error:
            layer = ", or the validation layer does not load" if self.validation else ""
            raise NoDeviceError(f"{error}: no Vulkan driver works{layer}. See `shadertrial doctor`.") from None
        return handle.value or 0


def _loader_version(commands: Commands) -> tuple[int, int]:
    version = ctypes.c_uint32()
    commands.vkEnumerateInstanceVersion(version)
    return split_version(version.value)
