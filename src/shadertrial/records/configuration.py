"""Where a test ran."""

from enum import StrEnum

from msgspec import Struct


class ModuleFormat(StrEnum):
    """What a compiler hands to a device."""

    SPIRV = "SPIR-V"
    DXIL = "DXIL"

    @property
    def magic(self) -> bytes:
        """The bytes that a little-endian module of this format starts with."""
        return b"\x03\x02\x23\x07" if self is ModuleFormat.SPIRV else b"DXBC"


class Api(StrEnum):
    """A graphics API. Each value is the name of that API's lit feature."""

    VULKAN = "Vulkan"
    DIRECTX = "DirectX"
    METAL = "Metal"

    @property
    def module_format(self) -> ModuleFormat:
        """The format of the modules that the API runs. Metal takes DXIL, through Apple's converter."""
        return ModuleFormat.SPIRV if self is Api.VULKAN else ModuleFormat.DXIL


class Configuration(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One column of the matrix. A field is empty, or None, when the source did not say."""

    name: str
    """`COMPILER/DEVICE`, or a workflow's name. Runs under the same name form one history."""
    compiler: str = ""
    """The family, as its lit feature spells it: `DXC` or `Clang`."""
    compiler_version: str = ""
    compiler_identity: str = ""
    """A digest of the compiler's own files. Only a local run has one."""
    installation: str = ""
    """A digest of the paths of the compiler and the driver, which a rebuild or an upgrade leaves as it is."""
    api: Api | None = None
    device: str = ""
    driver: str = ""
    driver_version: str = ""
    wave_size: int = 0
    """The subgroup size that the device reports; 0 when that is not known."""
    host: str = ""
    features: frozenset[str] = frozenset()
    """The lit features known to be set."""
    features_complete: bool = False
    """Whether a feature that is not listed is known to be unset. A workflow's name fixes only some."""
    device_features: frozenset[str] = frozenset()
    """The API features and extensions that the harness enabled: what a module is valid against."""
