"""The parts of the toolchain that users install, list and remove by name: the pinned packages, `dxc` and `warp`."""

from pathlib import Path

from shadertrial.errors import Error
from shadertrial.toolchain import pinned
from shadertrial.toolchain.directories import toolchain_directory
from shadertrial.toolchain.pinned import Package
from shadertrial.toolchain.releases import AGILITY_SDK, FOLDER_PREFIX, WARP, Release, dxc_version, installed_dxc


def ensure_dxc(text: str) -> Release:
    """The release `dxc@TEXT`, fetched if need be. Only a version that is installed already needs no network."""
    release = Release("dxc", dxc_version(text))
    if release.installed:
        return release
    from shadertrial.toolchain.fetch_releases import install_dxc  # httpx is slow to import.

    return install_dxc(release.version)


def is_range(spec: str) -> bool:
    return spec.startswith("dxc@") and ".." in spec and Path(spec).name == spec


def expand_range(spec: str) -> list[str]:
    """The specs of the releases in `dxc@FIRST..LAST`, oldest first. Any other spec stands for itself."""
    if not is_range(spec):
        return [spec]
    from shadertrial.toolchain.fetch_releases import dxc_between

    first, last = (dxc_version(end.removeprefix("dxc@")) for end in spec.split("..", 1))
    return [f"dxc@{version}" for version in dxc_between(first, last)]


def install_part(name: str) -> Path:
    """Install `dxc`, `dxc@VERSION` or `warp`, and return its folder."""
    product, version = _parse(name)
    if product == "dxc":
        return ensure_dxc(version or "latest").folder
    from shadertrial.toolchain.fetch_releases import install_warp

    install_warp()
    return WARP.folder


def packages() -> tuple[Package, ...]:
    """The pinned packages, installed or not, and then those of Microsoft's releases that are installed."""
    toolchain = pinned.installed()
    releases = [each for each in (*installed_dxc(), WARP, AGILITY_SDK) if each.installed]
    return (
        *(Package(name, version, toolchain.prefix if toolchain else None) for name, version in pinned.PINS.items()),
        *(Package(each.product, each.version, each.folder) for each in releases),
    )


def remove_part(name: str) -> list[Path]:
    """Delete a part, or without a name everything, that of other versions of shadertrial too. Returns what is gone."""
    from shadertrial.toolchain.install import remove

    patterns = ["pinned-*", f"{FOLDER_PREFIX}*"]
    if name:
        product, version = _parse(name)
        products = (WARP.product, AGILITY_SDK.product) if product == "warp" else (product,)
        patterns = [f"{FOLDER_PREFIX}{each}-{version or '*'}" for each in products]
    folders = sorted(folder for pattern in patterns for folder in toolchain_directory().glob(pattern))
    remove(folders)
    return folders


def _parse(name: str) -> tuple[str, str]:
    if name.startswith("dxc@"):
        return "dxc", dxc_version(name.removeprefix("dxc@"))
    if name not in ("dxc", "warp"):
        raise Error(f"the toolchain has no part named {name!r}: give dxc, dxc@VERSION or warp")
    return name, ""
