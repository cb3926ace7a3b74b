"""Microsoft's releases on this machine: DXC, WARP and the Agility SDK. Nothing here uses the network."""

import os
import re
import sys
import sysconfig
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.toolchain.directories import toolchain_directory

FOLDER_PREFIX = "release-"
VERSION = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9}){2,3}")

# The versions that offload-test-suite's build calls its last known good ones.
WARP_VERSION = "1.0.19"
AGILITY_SDK_VERSION = "1.619.5"

DXC_PROGRAM = "dxc.exe" if sys.platform == "win32" else "bin/dxc"
DXC_LIBRARY = "dxcompiler.dll" if sys.platform == "win32" else "lib/libdxcompiler.so"

_PLATFORMS = {"win-amd64": "windows-x64", "win-arm64": "windows-arm64", "linux-x86_64": "linux-x64"}


class Release(Struct, frozen=True):
    product: str
    """`dxc`, `warp` or `agility-sdk`."""
    version: str

    @property
    def folder(self) -> Path:
        return toolchain_directory() / f"{FOLDER_PREFIX}{self.product}-{self.version}"

    @property
    def installed(self) -> bool:
        """A release's folder gets its name only when it is complete."""
        return os.path.isdir(self.folder)  # noqa: PTH112 (false when access is denied, too)


WARP = Release("warp", WARP_VERSION)
AGILITY_SDK = Release("agility-sdk", AGILITY_SDK_VERSION)


def platform() -> str | None:
    """Which of Microsoft's builds this Python can load. An x64 Python on an arm64 Windows needs the x64 ones."""
    return _PLATFORMS.get(sysconfig.get_platform())


def dxc_version(text: str) -> str:
    """Check what follows `dxc@`. It is `latest` or a version, which may be spelled as its tag is, with a `v`."""
    version = text.removeprefix("v")
    if ".." in version:
        raise Error(f"dxc@{text} is a range of releases, which only `bisect` takes")
    if version != "latest" and not VERSION.fullmatch(version):
        raise Error(f"dxc@{text} names no release: give a whole version, such as dxc@1.9.2607, or dxc@latest")
    return version


def installed_dxc() -> list[Release]:
    """The installed releases of DXC, oldest first."""
    prefix = f"{FOLDER_PREFIX}dxc-"
    versions = (folder.name.removeprefix(prefix) for folder in toolchain_directory().glob(f"{prefix}*"))
    return [Release("dxc", version) for version in sorted(filter(VERSION.fullmatch, versions), key=version_numbers)]


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
