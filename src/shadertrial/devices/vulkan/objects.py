"""Vulkan objects that are destroyed together."""

import ctypes
from typing import Any

from shadertrial.devices.vulkan.commands import Commands
from shadertrial.devices.vulkan.structures import Structure


class Objects:
    def __init__(self, api: Commands, device: int) -> None:
        self.api, self.device = api, device
        self._owned: list[tuple[Any, int]] = []

    def create(self, command: str, info: Structure) -> int:
        """Call a `vkCreate` command that has a `vkDestroy` command of the same name."""
        handle = ctypes.c_uint64()
        getattr(self.api, command)(self.device, info, None, handle)
        return self.own(getattr(self.api, command.replace("Create", "Destroy")), handle.value)

    def own(self, destroy: Any, handle: int) -> int:
        self._owned.append((destroy, handle))
        return handle

    def destroy(self) -> None:
        """Destroy all the objects, the newest first."""
        while self._owned:
            destroy, handle = self._owned.pop()
            destroy(self.device, handle, None)
