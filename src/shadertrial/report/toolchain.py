"""The pinned toolchain, for the terminal."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.report.text import printable
from shadertrial.toolchain.pinned import Package


def describe_packages(packages: Sequence[Package]) -> str:
    width = max(len(package.name) for package in packages)
    rows = [f"{package.name:{width}}  {package.version}" for package in packages]
    prefix = packages[0].prefix
    state = f"Installed in {prefix}" if prefix else "Not installed: `shadertrial toolchain install` fetches these."
    return printable("\n".join([*rows, "", state]))


def describe_removal(folders: Sequence[Path]) -> str:
    return printable("\n".join(f"Removed {folder}" for folder in folders) or "Nothing is installed.")
