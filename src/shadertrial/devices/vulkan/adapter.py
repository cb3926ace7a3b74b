"""A physical device: what it is, what it can do, and its limits."""

import re
import sys
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

from shadertrial.devices import vendors
from shadertrial.devices.protocol import DeviceError, DeviceInfo
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.commands import enumerate_all, text
from shadertrial.devices.vulkan.features import Features
from shadertrial.devices.vulkan.instance import Instance, split_version
from shadertrial.devices.vulkan.structures import Structure, chain
from shadertrial.records import Api

OLDEST_VERSION = (1, 2)
_PREFERENCE = (
    vk.PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.PHYSICAL_DEVICE_TYPE_OTHER,
    vk.PHYSICAL_DEVICE_TYPE_CPU,
)
_FLOAT_CONTROLS = tuple(
    f"shader{control}Float{width}"
    for control in (
        "SignedZeroInfNanPreserve",
        "DenormPreserve",
        "DenormFlushToZero",
        "RoundingModeRTE",
        "RoundingModeRTZ",
    )
    for width in (16, 32, 64)
)
_DRIVER_LIBRARY = re.compile(r"(?m) (/.*/(?:libvulkan_|libvk_|amdvlk)[^/\n]*)$")


class Adapter:
    def __init__(self, instance: Instance, handle: int) -> None:
        self.instance, self.handle = instance, handle
        self._properties = vk.PhysicalDeviceProperties()
        instance.api.vkGetPhysicalDeviceProperties(handle, self._properties)
        self.limits = self._properties.limits
        self.version = min(instance.version, split_version(self._properties.apiVersion))
        self.software: bool = self._properties.deviceType == vk.PHYSICAL_DEVICE_TYPE_CPU
        self._core11, self._core12 = vk.PhysicalDeviceVulkan11Properties(), vk.PhysicalDeviceVulkan12Properties()
        if self.version >= OLDEST_VERSION:
            self.properties(self._core11, self._core12)
        self.description = text(self._properties.deviceName)
        if sys.platform == "darwin":  # Several drivers share one device there.
            self.description += f" ({text(self._core12.driverName)})"

    def rank(self) -> tuple[bool, int]:
        """A sort key that puts first the device that the user is most likely to want."""
        return self.version < OLDEST_VERSION, _PREFERENCE.index(self._properties.deviceType)

    def properties(self, first: Structure, *others: Structure) -> Any:
        """Fill in structures that extend `VkPhysicalDeviceProperties2`, and return the first."""
        query = chain(vk.PhysicalDeviceProperties2(), first, *others)
        self.instance.api.vkGetPhysicalDeviceProperties2(self.handle, query)
        return first

    def format_properties(self, format: int) -> Any:
        properties = vk.FormatProperties()
        self.instance.api.vkGetPhysicalDeviceFormatProperties(self.handle, format, properties)
        return properties

    def require(self, feature: str, user: str) -> None:
        if feature not in self.features.enabled:
            raise DeviceError(f"Device does not support {feature}, needed for {user}.")

    def check_limit(self, limit: str, value: float, what: str, properties: Structure | None = None) -> None:
        """Refuse a value over a limit, which names a member of `properties`, by default of `VkPhysicalDeviceLimits`."""
        if value > (most := getattr(properties or self.limits, limit)):
            raise DeviceError(f"{what} is {value}, over the device's {limit} of {most}.")

    def check_group_count(self, limit: str, counts: tuple[int, ...], properties: Structure | None = None) -> None:
        most = tuple(getattr(properties or self.limits, limit))
        if any(count > bound for count, bound in zip(counts, most, strict=True)):
            raise DeviceError(f"DispatchGroupCount is {list(counts)}, over the device's {limit} of {list(most)}.")

    @cached_property
    def extensions(self) -> dict[str, int]:
        command = self.instance.api.vkEnumerateDeviceExtensionProperties
        offered = enumerate_all(command, vk.ExtensionProperties, self.handle, None)
        return {text(each.extensionName): each.specVersion for each in offered}

    @cached_property
    def features(self) -> Features:
        robust_updates = self._core12.robustBufferAccessUpdateAfterBind
        return Features(self.instance.api, self.handle, self.version, self.extensions, robust_updates)

    @cached_property
    def memory_types(self) -> list[int]:
        """The property flags of each memory type."""
        memory = vk.PhysicalDeviceMemoryProperties()
        self.instance.api.vkGetPhysicalDeviceMemoryProperties(self.handle, memory)
        return [each.propertyFlags for each in memory.memoryTypes[: memory.memoryTypeCount]]

    @cached_property
    def queue_families(self) -> list[int]:
        """The flags of each queue family."""
        command = self.instance.api.vkGetPhysicalDeviceQueueFamilyProperties
        return [family.queueFlags for family in enumerate_all(command, vk.QueueFamilyProperties, self.handle)]

    @cached_property
    def info(self) -> DeviceInfo:
        pci = self._properties.vendorID, self._properties.deviceID
        usable = self.version >= OLDEST_VERSION
        major, minor = split_version(self._properties.apiVersion)
        return DeviceInfo(
            api=Api.VULKAN,
            description=self.description,
            driver=text(self._core12.driverName),
            driver_version=text(self._core12.driverInfo),
            driver_identity=self._driver_identity(),
            gpu_generation=vendors.gpu_generation(*pci),
            family_prefix=vendors.family_prefix(*pci),
            capabilities={
                "APIMajorVersion": major,
                "APIMinorVersion": minor,
                **(self._capabilities() if usable else {}),
            },
            extensions=self.extensions,
            enabled=self.features.enabled if usable else frozenset(),
            wave_size=self._core11.subgroupSize,
            software=self.software,
        )

    def _capabilities(self) -> dict[str, bool]:
        return {
            **self.features.supported,
            **{name: bool(getattr(self._core12, name)) for name in _FLOAT_CONTROLS},
            "shaderImageInt64Atomics": "shaderImageInt64Atomics" in self.features.enabled,
        }

    def _driver_identity(self) -> str:
        facts = (
            bytes(self._properties.pipelineCacheUUID),
            bytes(self._core11.driverUUID),
            self._properties.driverVersion,
            self._core12.driverInfo,
            self.description,
            _driver_files(),
        )
        return blake2b(repr(facts).encode(), digest_size=16).hexdigest()


def _driver_files() -> list[tuple[str, int, int]]:
    """The open-source drivers that are loaded: a rebuild of one at the same commit reports the same UUIDs."""
    try:
        maps = Path("/proc/self/maps").read_text(encoding="utf-8", errors="surrogateescape")
        files = {name: Path(name).stat() for name in set(_DRIVER_LIBRARY.findall(maps))}
    except OSError:
        return []
    return sorted((name, status.st_size, status.st_mtime_ns) for name, status in files.items())
