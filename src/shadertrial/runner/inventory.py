"""What a machine has to run tests with."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo


class CompilerEntry(Struct, frozen=True, kw_only=True):
    spec: str
    compiler: Compiler | None = None
    features: frozenset[str] = frozenset()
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
        """Whether there is a compiler and a device."""
        return any(entry.compiler for entry in self.compilers) and any(entry.device for entry in self.devices)
