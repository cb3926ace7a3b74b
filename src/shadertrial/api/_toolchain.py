"""Install, list and remove the pinned software driver and SPIR-V tools, and Microsoft's releases."""

from pathlib import Path

from shadertrial.toolchain import parts, pinned
from shadertrial.toolchain.pinned import Package, Pinned


def install_toolchain() -> Pinned:
    """Fetch the toolchain into the user's cache, unless it is there. Raises `Error`, with advice, when offline."""
    return pinned.ensure()


def install_release(name: str) -> Path:
    """Fetch Microsoft's `dxc` (the latest), `dxc@VERSION` or `warp`, unless it is there. Returns its folder."""
    return parts.install_part(name)


def list_toolchain() -> tuple[Package, ...]:
    """The pinned packages, each with its folder if it is installed, and the installed releases. Nothing is fetched."""
    return parts.packages()


def remove_toolchain(name: str = "") -> tuple[Path, ...]:
    """Delete `dxc`, `dxc@VERSION` or `warp`, or by default everything. Returns the folders that are gone."""
    return tuple(parts.remove_part(name))
