"""Finding programs and libraries on this machine."""

import os
import re
import shutil
import sys
from pathlib import Path

from shadertrial.toolchain import pinned


def find_program(name: str) -> Path | None:
    """The user's copy, from `PATH` or the Vulkan SDK; else the pinned toolchain's, if that is installed."""
    if found := shutil.which(name, path=os.pathsep.join(_search_path())):
        return Path(found).absolute()
    toolchain = pinned.installed()
    return toolchain.tool(name) if toolchain and toolchain.tool(name).is_file() else None


def find_versions(name: str) -> list[Path]:
    """Every `NAME-NN`, as Linux distributions install LLVM's programs, the newest first."""
    pattern = re.compile(rf"{re.escape(name)}-(\d+)(?:\.exe)?")
    found: dict[int, Path] = {}
    for directory in _search_path():
        try:
            matches = [match for entry in os.listdir(directory) if (match := pattern.fullmatch(entry))]  # noqa: PTH208
        except OSError:
            continue
        for match in matches:
            found.setdefault(int(match[1]), Path(directory, match[0]).absolute())
    return [found[version] for version in sorted(found, reverse=True)]


def find_spirv_tools() -> Path:
    """Find SPIRV-Tools' shared library: the pinned one, or else the Vulkan SDK's. Without either, fetch the first."""
    names = {"win32": "SPIRV-Tools-shared.dll", "darwin": "libSPIRV-Tools-shared.dylib"}
    name = names.get(sys.platform, "libSPIRV-Tools-shared.so")
    if (sdk := os.environ.get("VULKAN_SDK")) and not pinned.installed():
        for folder in ("lib", "bin"):
            if Path(sdk, folder, name).is_file():
                return Path(sdk, folder, name)
    return pinned.ensure().library_directory / name


def _search_path() -> list[str]:
    sdk = os.environ.get("VULKAN_SDK")
    return [*filter(None, os.get_exec_path()), *([str(Path(sdk, "bin"))] if sdk else [])]
