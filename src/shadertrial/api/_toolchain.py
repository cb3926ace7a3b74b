"""Install, list and remove the pinned software driver and SPIR-V tools."""

from pathlib import Path

from shadertrial.toolchain import pinned
from shadertrial.toolchain.pinned import Package, Pinned


def install_toolchain() -> Pinned:
    """Fetch the toolchain into the user's cache, unless it is there. Raises `Error`, with advice, when offline."""
    return pinned.ensure()


def list_toolchain() -> tuple[Package, ...]:
    """The pinned packages, each with its folder if it is installed. Nothing is fetched."""
    toolchain = pinned.installed()
    return tuple(
        Package(name, version, toolchain.prefix if toolchain else None) for name, version in pinned.PINS.items()
    )


def remove_toolchain() -> tuple[Path, ...]:
    """Delete the toolchain, and any that other versions of shadertrial pinned. Returns the folders that are gone."""
    from shadertrial.toolchain.install import remove

    return tuple(remove())
