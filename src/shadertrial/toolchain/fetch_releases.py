"""Installing Microsoft's releases: which archive this machine needs, and which of its files."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from shadertrial.errors import Error
from shadertrial.toolchain import publishers, releases
from shadertrial.toolchain.install import building
from shadertrial.toolchain.publishers import Archive
from shadertrial.toolchain.releases import AGILITY_SDK, VERSION, WARP, Release, version_numbers
from shadertrial.toolchain.unpack import Wanted, unpack

_LICENCES = [Wanted(name, name, required=False) for name in ("LICENSE-LLVM.txt", "LICENSE-MIT.txt", "LICENSE-MS.txt")]


def install_dxc(version: str) -> Release:
    """Install a version or `latest`, unless it is there."""
    name, files = _dxc_layout()
    published = publishers.dxc_release(version)
    archive = published.archive(name)
    if not archive or not VERSION.fullmatch(published.version):
        raise Error(f"DXC {published.version} has no archive for this system: choose another release")
    release = Release("dxc", published.version)
    _install(release, lambda: archive, [*files, *_LICENCES])
    return release


def dxc_between(first: str, last: str) -> list[str]:
    """The versions from `first` to `last` that exist for this system, oldest first. A preview counts only as an end."""
    name, _ = _dxc_layout()
    versions = [
        each.version
        for each in publishers.dxc_releases()
        if VERSION.fullmatch(each.version) and each.archive(name)
        if not each.prerelease or each.version in (first, last)
    ]
    versions.sort(key=version_numbers)
    for end in (first, last):
        if end != "latest" and end not in versions:
            raise Error(f"Microsoft has no DXC release {end} for this system; it has {', '.join(versions)}")
    start, stop = (len(versions) - 1 if end == "latest" else versions.index(end) for end in (first, last))
    if start >= stop:
        raise Error(f"dxc@{first}..{last} is no range: name an older release, and then a newer one")
    return versions[start : stop + 1]


def install_warp() -> None:
    """Install WARP, and the Agility SDK, without which the system's Direct3D may lack WARP's shader models."""
    platform = releases.platform()
    if not platform or platform == "linux-x64":
        raise Error("WARP is for 64-bit Windows only; here `shadertrial toolchain install` fetches lavapipe instead")
    folder = f"build/native/bin/{platform.removeprefix('windows-')}"
    for release, package, names in (
        (AGILITY_SDK, "Microsoft.Direct3D.D3D12", ("D3D12Core.dll", "d3d12SDKLayers.dll")),
        (WARP, "Microsoft.Direct3D.WARP", ("d3d10warp.dll",)),
    ):
        files = [*(Wanted(name, f"{folder}/{name}") for name in names), Wanted("LICENSE.txt", "LICENSE.txt", False)]
        _install(release, partial(publishers.nuget_package, package, release.version), files)


def _dxc_layout() -> tuple[str, list[Wanted]]:
    """A regular expression for the name of this system's archive, and the files to take from it."""
    platform = releases.platform()
    if not platform:
        raise Error("Microsoft releases DXC only for Windows and x86-64 Linux: install the Vulkan SDK, which has one")
    if platform == "linux-x64":
        required, optional = ("bin/dxc", "lib/libdxcompiler.so"), ("bin/dxv", "lib/libdxil.so")
        files = [Wanted(name, name, name in required) for name in (*required, *optional)]
        return r"linux_dxc_.*x86_x?64\.tar\.gz", files
    required, optional = ("dxc.exe", "dxcompiler.dll"), ("dxv.exe", "dxil.dll")
    folder = f"bin/{platform.removeprefix('windows-')}"
    return r"dxc_.*\.zip", [Wanted(name, f"{folder}/{name}", name in required) for name in (*required, *optional)]


def _install(release: Release, locate: Callable[[], Archive], files: Sequence[Wanted]) -> None:
    if release.installed:
        return
    with building(release.folder) as work:
        if not work:
            return
        archive = locate()
        unchecked = "" if archive.digest else " Its publisher gives no digest to check it against."
        print(f"Fetching {archive.url} into {release.folder}. This happens once.{unchecked}", file=sys.stderr)
        publishers.download(archive, work / "archive")
        unpack(work / "archive", files, work / "prefix", archive.url)
        if (library := work / "prefix" / releases.DXC_LIBRARY).exists():
            _check_that_it_loads(library, release)


def _check_that_it_loads(library: Path, release: Release) -> None:
    """A release may need a newer C library than this system's. Installed, it would displace a DXC that works."""
    command = [sys.executable, "-I", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", str(library)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise Error(f"DXC {release.version} does not load on this system, so it was not installed: {cause}")
