"""What a machine has to run tests with."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.find import find_compiler
from shadertrial.compilers.model import Compiler
from shadertrial.devices.d3d12.vkd3d import MISSING
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.errors import Error
from shadertrial.records import ModuleFormat
from shadertrial.runner.choices import parse_labelled_device
from shadertrial.runner.facts import compiler_facts, device_facts, host_facts
from shadertrial.runner.formats import FORMATS, lacks_format
from shadertrial.runner.workers import Workers
from shadertrial.suite.features import FeatureRules
from shadertrial.toolchain import pinned
from shadertrial.toolchain.directories import cache_directory
from shadertrial.toolchain.settings import Settings

_HOW_TO_GET = {
    "vulkan:": "no Vulkan driver is installed; `run` fetches the pinned lavapipe and uses that",
    "d3d12:": MISSING,
}


class CompilerEntry(Struct, frozen=True, kw_only=True):
    spec: str
    compiler: Compiler | None = None
    features: frozenset[str] = frozenset()
    lacks: tuple[ModuleFormat, ...] = ()
    """The formats that it was built without."""
    problem: str = ""
    """Why the compiler was not found, and how to get it."""


class DeviceEntry(Struct, frozen=True, kw_only=True):
    spec: str
    device: DeviceInfo | None = None
    features: frozenset[str] = frozenset()
    problem: str = ""


class Inventory(Struct, frozen=True, kw_only=True):
    compilers: Sequence[CompilerEntry]
    devices: Sequence[DeviceEntry]
    host_features: frozenset[str]
    """The lit features that every configuration here has."""
    toolchain: Path | None
    """Where the pinned toolchain is, if it is installed."""
    cache: Path
    store: Path

    @property
    def ready(self) -> bool:
        """Whether there is a device, and a compiler that can compile for it."""
        wanted = [FORMATS.get(entry.device.api) for entry in self.devices if entry.device]
        return any(each not in entry.lacks for entry in self.compilers if entry.compiler for each in wanted)


def take_inventory(compilers: Sequence[str], devices: Sequence[str], settings: Settings) -> Inventory:
    rules, toolchain = FeatureRules(settings), pinned.installed()
    host = host_facts(golden_images=bool(settings.golden_images))
    usual = [
        "vulkan:",
        *([f"icd:{toolchain.manifest}"] if toolchain else []),
        "d3d12:",
        "reference",
        "reference:api=d3d12",
    ]
    with Workers(variables=settings.pass_environment) as workers:
        return Inventory(
            compilers=[
                _compiler(spec, Path() if compilers else Path(settings.directory), rules, workers)
                for spec in dict.fromkeys(compilers or (*settings.compilers, "dxc", "clang"))
            ],
            devices=[
                entry
                for spec in dict.fromkeys(devices or (*settings.devices, *usual))
                for entry in _devices(spec, Path() if devices else Path(settings.directory), rules, workers)
            ],
            host_features=rules.derive(host),
            toolchain=toolchain.prefix if toolchain else None,
            cache=cache_directory(),
            store=settings.store_path(),
        )


def _compiler(spec: str, base: Path, rules: FeatureRules, workers: Workers) -> CompilerEntry:
    try:
        compiler = find_compiler(spec, base)
        lacks = tuple(name for api, name in FORMATS.items() if lacks_format(compiler, api, workers))
    except Error as error:
        return CompilerEntry(spec=spec, problem=str(error))
    return CompilerEntry(spec=spec, compiler=compiler, features=rules.derive(compiler_facts(compiler)), lacks=lacks)


def _devices(spec: str, base: Path, rules: FeatureRules, workers: Workers) -> Iterator[DeviceEntry]:
    try:
        found = workers.list_devices(parse_labelled_device(spec, base)[1])
    except Error as error:
        yield DeviceEntry(spec=spec, problem=str(error))
        return
    if not found:
        yield DeviceEntry(spec=spec, problem=_HOW_TO_GET.get(spec, "no device matches"))
    host = host_facts(golden_images=False)
    for info in found:
        features = rules.derive(host | device_facts(info)) - rules.derive(host)
        yield DeviceEntry(spec=spec, device=info, features=features | info.lit_features)
