"""The Vulkan loader: the system's, or else the pinned one. Nothing is installed from here."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shadertrial.devices.protocol import NoDeviceError
from shadertrial.devices.vulkan.commands import Commands
from shadertrial.toolchain import pinned


class Loader:
    def __init__(self) -> None:
        self._find_address = _open_library().vkGetInstanceProcAddr
        self._find_address.argtypes = (ctypes.c_void_p, ctypes.c_char_p)
        self._find_address.restype = ctypes.c_void_p

    def commands(self, instance: int | None = None) -> Commands:
        """The commands of an instance or, without one, the global commands that need no instance."""
        return Commands(lambda name: self._find_address(instance, name))


def _open_library() -> ctypes.CDLL:
    for candidate in _candidates():
        with suppress(OSError):
            return ctypes.CDLL(candidate)
    remedy = "install a GPU driver, or run `shadertrial toolchain install`"
    raise NoDeviceError(f"There is no Vulkan loader ({pinned.LOADER_NAME}): {remedy}.")


def _candidates() -> Iterator[str]:
    yield pinned.LOADER_NAME
    if sdk := os.environ.get("VULKAN_SDK"):
        yield str(Path(sdk, "lib", pinned.LOADER_NAME))
    if toolchain := pinned.installed():
        yield str(toolchain.loader)
