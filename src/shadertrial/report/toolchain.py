"""The toolchain, for the terminal."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from shadertrial.report.text import printable
from shadertrial.toolchain.pinned import Package


def describe_packages(packages: Sequence[Package]) -> str:
    width = max(len(package.name) for package in packages)
    groups = []
    for prefix, group in groupby(packages, lambda package: package.prefix):
        state = f"Installed in {prefix}" if prefix else "Not installed: `shadertrial toolchain install` fetches these."
        groups.append("\n".join([*(f"{package.name:{width}}  {package.version}" for package in group), state]))
    return printable("\n\n".join(groups))


def describe_removal(folders: Sequence[Path]) -> str:
    return printable("\n".join(f"Removed {folder}" for folder in folders) or "Nothing is installed.")
