"""From a command's arguments to the compilers, devices, tests and options that it uses. The settings give defaults."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shadertrial.compilers.find import NoCompilerError, find_compilers
from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceSpec, Layers
from shadertrial.devices.specs import parse_device
from shadertrial.errors import Error, InputError
from shadertrial.runner.options import DEFAULT_TIMEOUT, Options
from shadertrial.runner.selection import Filter
from shadertrial.suite.discovery import Selection, discover
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings
from shadertrial.writing import make_folder

if TYPE_CHECKING:
    from shadertrial.runner.targets import Target

_LABELLED = re.compile(r"([\w.+-]+)=(.*)", re.DOTALL)


def choose_compilers(specs: Sequence[str], settings: Settings) -> tuple[Compiler, ...]:
    """Find the compilers that the arguments name, or else those that the settings name, or else DXC."""
    if specs:
        return find_compilers(specs, Path())
    return find_compilers(settings.compilers or ["dxc"], Path(settings.directory))


def with_installed(compilers: Sequence[Compiler]) -> list[Compiler]:
    """Add the installed DXC and Clang to the compilers, so that they can give second opinions."""
    found = list(compilers)
    for spec in ("dxc", "clang"):
        with suppress(NoCompilerError):
            [compiler] = find_compilers([spec], Path())
            if all((each.identity, each.path) != (compiler.identity, compiler.path) for each in found):
                taken = any(each.label == compiler.label for each in found)
                found.append(replace(compiler, label=f"installed {spec}") if taken else compiler)
    return found


def choose_or_installed(specs: Sequence[str], settings: Settings) -> Sequence[Compiler]:
    """The compilers that the arguments or the settings name, or else the installed DXC and Clang."""
    installed = () if specs or settings.compilers else with_installed([])
    return installed or choose_compilers(specs, settings)


def choose_devices(specs: Sequence[str], settings: Settings) -> list[tuple[str, DeviceSpec]]:
    """The label and spec of each device in the arguments, or else in the settings, or else of the best on Vulkan."""
    base = Path() if specs else Path(settings.directory)
    return [parse_labelled_device(spec, base) for spec in dict.fromkeys(specs or settings.devices or ["vulkan:"])]


def parse_labelled_device(spec: str, base: Path) -> tuple[str, DeviceSpec]:
    label, text = labelled.groups() if (labelled := _LABELLED.fullmatch(spec)) else ("", spec)
    return label, parse_device(text, base)


def choose_tests(places: Sequence[Path], targets: Sequence["Target"], select: Filter) -> list[TestFile]:
    found = discover(places, targets[0].folders.selection)
    if not found:
        raise Error(f"no tests in {', '.join(map(str, places))}: a test is a .test, .yaml or .hlsl file with RUN lines")
    if not (matching := select.matching(found)):
        raise Error(f"the filters leave none of the {len(found)} tests")
    return select.in_shard(matching)


def choose_one_test(path: Path) -> TestFile:
    if path.is_dir():
        raise InputError("this is a folder; name one test", path)
    return discover([path])[0]


def needs_device(test: TestFile) -> bool:
    return test.mentions("%offloader", "%dxc_target")


def any_needs_device(places: Sequence[Path]) -> bool:
    everything = Selection(Selection().suffixes | {".hlsl"})  # Telling tests from headers would read each file twice.
    return any(needs_device(test) for place in places for test in discover([place], lambda *_: everything))


def choose_options(
    settings: Settings,
    *,
    workers: int | None = None,
    timeout: float | None = None,
    golden_images: Path | None = None,
    features: Sequence[str] = (),
    validation: bool = False,
    cache: bool = True,
    keep_temps: Path | None = None,
) -> Options:
    if golden_images is None and settings.golden_images:
        golden_images = settings.path(settings.golden_images)
    if golden_images and not golden_images.is_dir():
        raise InputError("no such folder of golden images", golden_images)
    if keep_temps:
        make_folder(keep_temps)  # Otherwise every test would be recorded as UNRESOLVED.
    return Options(
        settings=replace(settings, features=(*settings.features, *features)),
        workers=workers or settings.workers,
        timeout=next(seconds for seconds in (timeout, settings.timeout, DEFAULT_TIMEOUT) if seconds is not None),
        golden_images=golden_images and golden_images.absolute(),
        layers=Layers(debug=True, validation=validation),
        cache=cache,
        keep_temps=keep_temps,
    )
