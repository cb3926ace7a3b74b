"""The Khronos validation layer: finding it, and collecting what it says."""

import ctypes
import os
from typing import Any

from shadertrial.devices.protocol import LayerInfo
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.commands import Commands, enumerate_all, text
from shadertrial.errors import UnsupportedError
from shadertrial.toolchain import pinned

LAYER = b"VK_LAYER_KHRONOS_validation"
EXTENSION = b"VK_EXT_debug_utils"
_SWITCHED_OFF = (
    b"enable_message_limit",  # The limit would silence a VUID after ten tests break it.
    b"check_shaders_caching",  # Its file is shared between processes and devices.
)
_ERROR = vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT
_Callback = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)


class Validation:
    def __init__(self, commands: Commands) -> None:
        _find_layer(commands)
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self._callback = _Callback(self._receive)
        self._messenger = ctypes.c_uint64()

    def attach(self, api: Commands, instance: int) -> None:
        info = vk.DebugUtilsMessengerCreateInfoEXT(
            messageSeverity=_ERROR | vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
            messageType=vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
            pfnUserCallback=ctypes.cast(self._callback, ctypes.c_void_p),
        )
        api.vkCreateDebugUtilsMessengerEXT(instance, info, None, self._messenger)

    def detach(self, api: Commands, instance: int) -> None:
        api.vkDestroyDebugUtilsMessengerEXT(instance, self._messenger, None)

    def take(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The errors and the warnings since the last call."""
        taken = tuple(self.errors), tuple(self.warnings)
        self.errors.clear()
        self.warnings.clear()
        return taken

    def _receive(self, severity: int, _type: int, address: int, _user_data: Any) -> bool:
        """Take a message from the layer, and return whether to skip the call: an invalid one could crash the driver."""
        data = vk.DebugUtilsMessengerCallbackDataEXT.from_address(address)
        word, messages = ("Error", self.errors) if severity == _ERROR else ("Warning", self.warnings)
        messages.append(f"Validation {word}: [ {text(data.pMessageIdName or b'')} ]\n{text(data.pMessage or b'')}")
        return severity == _ERROR


def layer_settings() -> Any:
    """The layer's settings for creating an instance. VK_EXT_layer_settings stays off, as older loaders refuse it."""
    return vk.LayerSettingsCreateInfoEXT(pSettings=[_off(name) for name in _SWITCHED_OFF])


def _off(name: bytes) -> Any:
    return vk.LayerSettingEXT(
        pLayerName=LAYER, pSettingName=name, type=vk.LAYER_SETTING_TYPE_BOOL32_EXT, valueCount=1, pValues=bytes(4)
    )


def _find_layer(commands: Commands) -> None:
    if not _has_layer(commands) and (toolchain := pinned.installed()):
        # The layer needs the pinned C++ runtime, so it has to be in before a driver brings the system's.
        for runtime in toolchain.library_directory.glob("libstdc++.so.6"):
            ctypes.CDLL(str(runtime))
        # The loader ignores the second variable when the first is set.
        variable = "VK_LAYER_PATH" if os.environ.get("VK_LAYER_PATH") else "VK_ADD_LAYER_PATH"
        os.environ[variable] = os.pathsep.join(filter(None, (os.environ.get(variable), str(toolchain.layer_directory))))
    if not _has_layer(commands):
        raise UnsupportedError(
            f"-validation-layer needs {text(LAYER)}: run `shadertrial toolchain install`, or install the Vulkan SDK."
        )


def _has_layer(commands: Commands) -> bool:
    return any(layer.name == text(LAYER) for layer in installed_layers(commands))


def installed_layers(commands: Commands) -> tuple[LayerInfo, ...]:
    return tuple(
        LayerInfo(
            name=text(layer.layerName),
            spec_version=layer.specVersion,
            implementation_version=layer.implementationVersion,
            description=text(layer.description),
        )
        for layer in enumerate_all(commands.vkEnumerateInstanceLayerProperties, vk.LayerProperties)
    )
