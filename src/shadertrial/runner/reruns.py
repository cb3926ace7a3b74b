"""The arguments that run one result again, under the names that it has in the store."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from shadertrial.runner.options import Options
from shadertrial.runner.targets import LabelledDevice, Target, label_devices
from shadertrial.suite.discovery import suite_root
from shadertrial.suite.testfile import TestFile

_SPEC = re.compile(r"(?:([^=/\\:(]+)=)?(icd:|offloader:|)(.*)", re.DOTALL)


def path_arguments(test: TestFile, places: Sequence[Path]) -> tuple[str, ...]:
    """The arguments that choose a test again. Outside a suite, its name depends on the folder that was given."""
    given = any(os.path.abspath(place) == str(test.root) for place in places)  # noqa: PTH100 (as discovery does)
    if given and "/" in test.name and test.path.exists() and suite_root(test.path) != test.root:
        return shortest(test.root), "--filter", f"^{re.escape(test.name)}$"
    return (shortest(test.path),)


def target_arguments(
    targets: Sequence[Target], compilers: Sequence[str], devices: Sequence[str], options: Options
) -> dict[str, tuple[str, ...]]:
    """The flags that choose each configuration again. `compilers` and `devices` are the command line's specs."""
    settings = options.settings
    shared = [word for feature in settings.features for word in ("--feature", feature)]
    if options.golden_images:
        shared += ["--golden-images", str(options.golden_images)]
    if options.layers.validation:
        shared.append("--validation-layer")
    if options.timeout != Options().timeout:
        shared += ["--timeout", f"{options.timeout:g}"]
    compilers = list(dict.fromkeys(compilers)) or _from_here(settings.compilers, settings.directory)
    devices = list(dict.fromkeys(devices)) or _from_here(settings.devices, settings.directory)
    choices = [(compiler, device) for device in devices for compiler in compilers]
    arguments = {}
    for target, (compiler, device) in zip(targets, choices, strict=True):
        flags = _flag("--compiler", compiler, target.compiler.label, target.compiler.family.lower())
        if device:
            (alone,) = label_devices([LabelledDevice("", target.device, target.info)])
            flags += _flag("--device", device, target.name.partition("/")[2], alone.label)
        arguments[target.name] = (*flags, *shared)
    return arguments


def _flag(name: str, spec: str, label: str, label_when_alone: str) -> tuple[str, ...]:
    """The flag for one spec. A label that it would not get when alone, such as `dxc-2`, is spelled out."""
    if label != label_when_alone and not spec.startswith(f"{label}="):
        spec = f"{label}={spec}"
    return (name, spec) if spec else ()


def _from_here(specs: Sequence[str], directory: str) -> list[str]:
    """Rewrite the settings' specs, whose paths start at the settings' folder, for use on the command line."""
    moved = []
    for spec in dict.fromkeys(specs):
        if parts := _SPEC.fullmatch(spec):
            path = Path(directory, parts[3])
            if (parts[2] or Path(parts[3]).name != parts[3]) and os.path.exists(path):  # noqa: PTH110 (never raises)
                spec = f"{spec[: parts.start(3)]}{path}"
        moved.append(spec)
    return moved or [""]


def shortest(path: Path) -> str:
    """The path from here or from the root, as an argument."""
    with suppress(ValueError):  # On another drive.
        path = min(path, Path(os.path.relpath(path)), key=lambda each: len(str(each)))
    return f".{os.sep}{path}" if str(path).startswith("-") else str(path)
