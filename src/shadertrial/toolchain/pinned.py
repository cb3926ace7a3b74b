"""The pinned software driver, Vulkan loader, validation layer and SPIR-V tools."""

import os
import sys
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.toolchain.directories import toolchain_directory

PINS = {
    "mesa-lavapipe": "26.2.3",
    "libvulkan-loader": "1.4.341.0",
    "vulkan-validation-layers": "1.4.341.0",
    "spirv-tools": "2026.4",
}
PREFIX_NAME = "pinned-" + "-".join(PINS.values())
"""The installation's folder is named after the pins, so that two versions of shadertrial can share a cache."""
LOADER_NAME = {"win32": "vulkan-1.dll", "darwin": "libvulkan.1.dylib"}.get(sys.platform, "libvulkan.so.1")
"""The file of the Vulkan loader, pinned or not."""


class Package(Struct, frozen=True):
    name: str
    version: str
    prefix: Path | None
    """The folder that the package is installed in, or None if it is not installed."""


class Pinned(Struct, frozen=True):
    """One complete installation."""

    prefix: Path

    @property
    def loader(self) -> Path:
        return self.library_directory / LOADER_NAME

    @property
    def manifest(self) -> Path:
        """The path of lavapipe's driver manifest, for `VK_DRIVER_FILES`."""
        return self._find("icd.d", "lvp_icd*.json")

    @property
    def layer_directory(self) -> Path:
        """The folder with the validation layer's manifest, for `VK_ADD_LAYER_PATH`."""
        return self._find("explicit_layer.d", "VkLayer_khronos_validation.json").parent

    @property
    def library_directory(self) -> Path:
        return self._root / ("bin" if sys.platform == "win32" else "lib")

    def tool(self, name: str) -> Path:
        """Where a program such as `spirv-opt` is, if the toolchain has it."""
        return self._root / "bin" / (f"{name}.exe" if sys.platform == "win32" else name)

    @property
    def _root(self) -> Path:
        return self.prefix / "Library" if sys.platform == "win32" else self.prefix

    def _find(self, folder: str, pattern: str) -> Path:
        for directory in (self._root / "share" / "vulkan" / folder, self.library_directory):
            for path in directory.glob(pattern):
                return path
        raise Error(f"{self.prefix} has no {pattern}: run `shadertrial toolchain remove`, then `install`")


def installed() -> Pinned | None:
    """The toolchain, if it is there. A prefix gets its name only when it is complete."""
    prefix = toolchain_directory() / PREFIX_NAME
    return Pinned(prefix) if os.path.isdir(prefix) else None  # noqa: PTH112 (false when access is denied, too)


def ensure() -> Pinned:
    """The toolchain, fetched first if need be, with a notice and a progress bar on standard error."""
    if pinned := installed():
        return pinned
    from shadertrial.toolchain.install import install

    pinned = Pinned(toolchain_directory() / PREFIX_NAME)
    install(PINS, pinned.prefix, pinned.library_directory)
    return pinned
