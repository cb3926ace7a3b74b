"""What a machine has to run tests with."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo
from shadertrial.runner.formats import FORMATS


class CompilerEntry(Struct, frozen=True, kw_only=True):
    spec: str
    compiler: Compiler | None = None
    features: frozenset[str] = frozenset()
    lacks: tuple[str, ...] = ()
    """The formats that it was built without: `SPIR-V` or `DXIL`."""
    problem: str = ""
    """Why there is none, and how to get one."""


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
