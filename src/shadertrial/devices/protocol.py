"""The whole contract between shadertrial and a back end.

A back end is a module with the two functions of `Backend`. It is imported only in worker processes.
It returns buffers, and the runner checks them against the test's expected results.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import force_setattr

from shadertrial.errors import Error
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import Api, Completed, Finding


class DeviceError(Error):
    """The API refused what the test asked for. The device can still be used."""

    completed: Completed | None = None
    """What an external offloader left behind, which is then reported as it is."""


class DeviceLostError(DeviceError):
    """The device is gone, and its process has to be replaced."""


class DeviceSpec(Struct, frozen=True, kw_only=True):
    """Which device to open: a `--device` argument, parsed."""

    backend: str
    """The name of the back end's module."""
    argument: str = ""
    """What follows the prefix: a pattern over descriptions, `wave=N` or a path."""
    environment: tuple[tuple[str, str], ...] = ()
    """Variables that the worker has set before it imports the back end, such as `VK_DRIVER_FILES`."""
    launcher: tuple[str, ...] = ()
    """A command that the worker's Python has to be started through."""


class Layers(Struct, frozen=True, kw_only=True):
    """The offloader's `-debug-layer` and `-validation-layer`."""

    debug: bool = False
    validation: bool = False

    @property
    def flags(self) -> list[str]:
        return [flag for flag, on in (("-debug-layer", self.debug), ("-validation-layer", self.validation)) if on]


class LayerInfo(Struct, frozen=True, kw_only=True):
    """A Vulkan layer that is installed."""

    name: str
    spec_version: int
    implementation_version: int
    description: str


class DeviceInfo(Struct, frozen=True, kw_only=True):
    """What upstream's `api-query` says of a device, and a little more."""

    api: Api
    """A back end may also give the name: `Vulkan`, `DirectX` or `Metal`."""
    description: str
    driver: str = ""
    driver_version: str = ""
    driver_identity: str = ""
    """A text that differs between any two builds of the driver, as far as that can be told."""
    gpu_generation: str = "Unknown"
    family_prefix: int = 0
    capabilities: Mapping[str, bool | int | str] = {}
    """`Features` in `api-query`'s output, under the same names."""
    extensions: Mapping[str, int] = {}
    """The device's extensions, each with its version."""
    layers: tuple[LayerInfo, ...] = ()
    """The installed Vulkan layers. Only `list_devices` fills this in."""
    enabled: frozenset[str] = frozenset()
    """The features and extensions that the back end turns on."""
    lit_features: frozenset[str] = frozenset()
    """The lit features that the back end adds to those that the feature rules derive."""
    wave_size: int = 0
    software: bool = False
    """Whether it runs on the CPU, so that one worker for each core suits it."""

    def __post_init__(self) -> None:
        force_setattr(self, "api", Api(self.api))


class Execution(Struct, frozen=True, kw_only=True):
    """What running a pipeline left behind."""

    buffers: tuple[Buffer, ...]
    """All of the pipeline's buffers in their order, with the data and counters that the device wrote."""
    log: tuple[str, ...] = ()
    """Lines for the offloader's standard output."""
    validation_errors: tuple[str, ...] = ()
    """Whole messages, with their VUIDs. Any of them fails the test."""
    findings: tuple[Finding, ...] = ()


class Device(Protocol):
    @property
    def info(self) -> DeviceInfo: ...

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        """Execute the pipeline with one module for each of its shaders. Nothing carries over to the next call.

        Raises `DeviceError`, `DeviceLostError`, or `UnsupportedError` for a limit of the back end itself.
        """

    def close(self) -> None: ...


@runtime_checkable
class ReadsPipelines(Protocol):
    """A device with a reader of its own for the pipeline language, which may know keys that ours does not."""

    def run_as_written(self, pipeline: bytes, modules: Sequence[bytes], flags: Sequence[str]) -> Completed:
        """Do all of the offloader's work, with these flags of its command line."""


class Backend(Protocol):
    def list_devices(self, spec: DeviceSpec) -> Sequence[DeviceInfo]:
        """Every device that the spec matches, the preferred one first; none if the API is not installed."""

    def open_device(self, spec: DeviceSpec, layers: Layers) -> Device:
        """Open the preferred device that the spec matches. Raises `NoDeviceError` if there is none."""


class NoDeviceError(Error):
    """No device matches. The message lists those that there are."""
