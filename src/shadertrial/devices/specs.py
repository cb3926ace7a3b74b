"""`--device` arguments, and the back ends that they name."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import cast

from shadertrial.devices.protocol import Backend, Device, DeviceInfo, DeviceSpec, Layers
from shadertrial.errors import Error, InputError
from shadertrial.records import ModuleFormat
from shadertrial.toolchain import pinned

VULKAN = "shadertrial.devices.vulkan"
D3D12 = "shadertrial.devices.d3d12"
REFERENCE = "shadertrial.devices.reference"
EXTERNAL = "shadertrial.devices.external"

WARP_DESCRIPTION = "Microsoft Basic Render Driver"

GPU_NAME_VARIABLE = "OFFLOADTEST_GPU_NAME"
"""As in upstream's lit configuration, a pattern that picks one of an offloader's devices."""

PLUGIN_GROUP = "shadertrial.devices"
"""An entry point of this group adds a prefix; its value is the back end's module."""

_LAVAPIPE = "llvmpipe (LLVM"
LOADER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")
"""Loaders before 1.3.207 know only the second name."""


def parse_device(text: str, base: Path = Path()) -> DeviceSpec:
    """Read a spec without its label. Relative paths start at `base`."""
    prefix, colon, argument = text.partition(":")
    if prefix in _PREFIXES:
        return _PREFIXES[prefix](argument, base)
    if colon and (plugin := _plugin(prefix)):
        return DeviceSpec(backend=plugin, argument=argument)
    return _vulkan(text, base)


def reference_device(format: ModuleFormat | None, wave_size: int = 0) -> str:
    """What `--device` takes for the reference device that executes a format."""
    options = ["api=d3d12"] if format is ModuleFormat.DXIL else []
    options += [f"wave={wave_size}"] if wave_size else []
    return f"reference:{','.join(options)}".rstrip(":")


def vulkan_driver(manifest: Path, pattern: str = "") -> DeviceSpec:
    """A device of the one driver that the manifest describes."""
    environment = tuple((name, str(manifest.absolute())) for name in LOADER_VARIABLES)
    return DeviceSpec(backend=VULKAN, argument=pattern, environment=environment)


def pinned_fallback(spec: DeviceSpec) -> DeviceSpec | None:
    """The pinned lavapipe, if it can stand in for a spec that matches no device. It is fetched if need be."""
    if spec.backend != VULKAN or not re.search(spec.argument, _LAVAPIPE, re.IGNORECASE):
        return None
    if not spec.environment and not any(map(os.environ.get, LOADER_VARIABLES)):
        return vulkan_driver(pinned.ensure().manifest, spec.argument)
    # The user chose the drivers, so all that can be missing is a loader.
    return None if pinned.installed() or not pinned.ensure() else spec


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    return _backend(spec).list_devices(spec)


def open_device(spec: DeviceSpec, layers: Layers) -> Device:
    return _backend(spec).open_device(spec, layers)


def _backend(spec: DeviceSpec) -> Backend:
    os.environ.update(spec.environment)
    return cast(Backend, import_module(spec.backend))


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise Error(f"--device: {text!r} is not a regular expression: {error}") from None
    return text


def _existing(text: str, base: Path) -> Path:
    path = base / Path(text).expanduser()
    if not text or not path.exists():
        raise InputError("no such file, given to --device", path if text else "''")
    return path.absolute()


def _vulkan(argument: str, base: Path) -> DeviceSpec:
    return DeviceSpec(backend=VULKAN, argument=_pattern(argument))


def _d3d12(argument: str, base: Path) -> DeviceSpec:
    from shadertrial.devices.d3d12.vkd3d import LIBRARY_SUFFIX, launcher

    if argument.endswith(LIBRARY_SUFFIX):
        if sys.platform != "linux":
            raise Error("--device: d3d12:PATH is for a Linux build of vkd3d-proton")
        return DeviceSpec(backend=D3D12, argument=str(_existing(argument, base)))
    return DeviceSpec(backend=D3D12, argument=_pattern(argument), launcher=launcher())


def _external(argument: str, base: Path) -> DeviceSpec:
    """Read the argument of `offloader:`, which is `PATH`, or `PATH#REGEX` to choose among that build's devices."""
    path, mark, pattern = argument.rpartition("#")
    if not mark or os.path.exists(base / argument):  # noqa: PTH110 (false for a name that is not valid, too)
        return DeviceSpec(backend=EXTERNAL, argument=str(_existing(argument, base)))
    environment = ((GPU_NAME_VARIABLE, _pattern(pattern)),)
    return DeviceSpec(backend=EXTERNAL, argument=str(_existing(path, base)), environment=environment)


_PREFIXES: dict[str, Callable[[str, Path], DeviceSpec]] = {
    "vulkan": _vulkan,
    "icd": lambda argument, base: vulkan_driver(_existing(argument, base)),
    "d3d12": _d3d12,
    "warp": lambda argument, base: _d3d12(WARP_DESCRIPTION, base),
    "reference": lambda argument, base: DeviceSpec(backend=REFERENCE, argument=argument),
    "offloader": _external,
}


def _plugin(prefix: str) -> str | None:
    from importlib.metadata import entry_points

    return next((entry.module for entry in entry_points(group=PLUGIN_GROUP, name=prefix)), None)
