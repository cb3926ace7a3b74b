"""One failing cell of the matrix, with all that the store knows around it. Nothing here compiles or executes."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cache, cached_property

from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.vocabulary import Role, role
from shadertrial.records import Api, Configuration, Kind, Outcome, Status, Step
from shadertrial.results.timeline import Cell
from shadertrial.symptoms.exit_codes import FROM_OUTSIDE
from shadertrial.symptoms.signatures import generalize

_NO_LOG = Outcome(kind=Kind.UNKNOWN)
_DEVICE_KINDS = (Kind.WRONG_VALUE, Kind.DEVICE_ERROR, Kind.VALIDATION)
_DEVICE_STEPS = (Step.EXECUTE, Step.IMAGE)

_LAYERS = ("vkd3d", "MoltenVK")
_DRIVER_LIBRARIES = (
    r"(?:lib)?(?:amd|ati|ig[cdv]|nv|qc|vulkan_|vk_|d3d10warp|dxilconv|llvm(?:[-.]|$)|gallium|moltenvk|agx|glx_|vkd3d)"
)
_MODULE_REFUSED = r"(?i)create [\w -]*(?:pipeline(?! layout| cache)|shader module)"
_MODULE_RULE = r"Spirv|pCode"
_SHADER_COMPILERS = r"compil|gpucomp|nvvm|glvkspirv|^(?:lib)?igc|dxilconv|llvm|vkd3d-shader"


class CrashSite(StrEnum):
    DRIVER = "the driver"
    SHADER_COMPILER = "the driver's shader compiler"


class LoggedFailure:
    def __init__(self, cell: Cell, fault: Fault, cells: Sequence[Cell]) -> None:
        """`cells` has the test's latest result on every configuration."""
        self.cell, self.fault = cell, fault
        self.cells = [each for each in cells if each.is_of_same_text(cell)]
        """A result of another version of the test says nothing of this one."""
        self.failing_alike = [each for each in fault.cells if each.is_of_same_text(cell)]
        self.result, self.configuration = cell.result, cell.run.configuration
        self.outcome = cell.result.outcome or fault.outcome or _NO_LOG
        """A cell that has no log borrows the outcome of another cell of its fault."""
        self.kind, self.api = self.outcome.kind, self.configuration.api
        self.format = self.api.module_format if self.api else None

    @property
    def is_local(self) -> bool:
        """Whether shadertrial ran the test itself, as opposed to reading a log of it."""
        return self.cell.run.origin == "local" and self.result.outcome is not None

    @property
    def compiler(self) -> str:
        return f"{self.configuration.compiler} {self.configuration.compiler_version}".strip() or "the compiler"

    @property
    def symptom(self) -> str:
        """The failure's signature without its kind."""
        return self.outcome.signature.partition(": ")[2] or generalize(self.outcome.message)

    @property
    def in_compiler(self) -> bool:
        return self.outcome.step is Step.COMPILE

    @property
    def is_refusal(self) -> bool:
        """Whether the compiler itself failed, as opposed to a check of its output."""
        return self.in_compiler and self.kind is not Kind.WRONG_OUTPUT

    @property
    def was_killed(self) -> bool:
        return self.outcome.exit_name in FROM_OUTSIDE.values()

    @property
    def on_device(self) -> bool:
        """Whether the modules reached the device, or may have for all that is known."""
        return self.outcome is _NO_LOG or _ran(self.outcome)

    @property
    def has_log(self) -> bool:
        return self.outcome is not _NO_LOG

    @property
    def is_about_modules(self) -> bool:
        """Whether a flaw of a module could show like this. An API also refuses things that no module has a part in."""
        if self.kind is Kind.DEVICE_ERROR:
            return bool(re.search(_MODULE_REFUSED, self.outcome.message))
        return self.kind is not Kind.VALIDATION or bool(re.search(_MODULE_RULE, self.outcome.signature))

    @cached_property
    def passing(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.result.status.failed is False]

    @cached_property
    def compiled(self) -> list[Cell]:
        """The cells where the compiler accepted the test, whatever came of it then."""
        ran = (cell for cell in self.cells if cell.result.outcome and _ran(cell.result.outcome))
        return [*self.passing, *(cell for cell in ran if cell.result.status is not Status.UNSUPPORTED)]

    @cached_property
    def passing_on_other_devices(self) -> list[Cell]:
        """The cells that pass on another device with this compiler and API, and so most likely with this module."""
        own = self.configuration
        return [
            cell
            for cell in self.passing
            if (build_of(other := cell.run.configuration), other.api) == (build_of(own), own.api)
            and driver_of(other) != driver_of(own)
        ]

    @cached_property
    def passing_with_other_compilers(self) -> list[Cell]:
        """The cells that pass on this device with another compiler."""
        return [cell for cell in self.passing if self._differs_by_compiler(cell)]

    @cached_property
    def alike_with_other_compilers(self) -> list[Cell]:
        """The cells where another compiler's module fails the same way on this device."""
        return [cell for cell in self.failing_alike if self._differs_by_compiler(cell)]

    @cached_property
    def failing_vendors(self) -> list[str]:
        """The vendors whose drivers are known to be unrelated, and fail in this way."""
        return sorted({_independent_vendor(cell.run.configuration) for cell in self.failing_alike} - {""})

    def _differs_by_compiler(self, cell: Cell) -> bool:
        own, other = self.configuration, cell.run.configuration
        return driver_of(other) == driver_of(own) and build_of(other) != build_of(own)

    @property
    def crash_site(self) -> CrashSite | None:
        """The part of the driver that crashed, if the faulting library is known to be a driver's."""
        library = self.outcome.module.lower()
        if self.kind is not Kind.CRASH or not re.match(_DRIVER_LIBRARIES, library):
            return None
        return CrashSite.SHADER_COMPILER if re.search(_SHADER_COMPILERS, library) else CrashSite.DRIVER


def _ran(outcome: Outcome) -> bool:
    return outcome.step in _DEVICE_STEPS or outcome.kind in _DEVICE_KINDS


def build_of(configuration: Configuration) -> tuple[str, str]:
    """A key that tells compilers apart. A wrapper has no identity, and is known by its label."""
    label = configuration.name.partition("/")[0] if "/" in configuration.name else ""
    return configuration.compiler, configuration.compiler_identity or label


def vendor_of(configuration: Configuration) -> str:
    return _known_vendor(configuration) or f"the device of {configuration.name}"


def _known_vendor(configuration: Configuration) -> str:
    only_driver = Api.METAL if configuration.api is Api.METAL else ""
    return _vendor(configuration.features) or only_driver or configuration.device


def _independent_vendor(configuration: Configuration) -> str:
    """Nothing for a device that is not known, or for a layer over another driver, whose faults it shares."""
    return _known_vendor(configuration) if configuration.features.isdisjoint(_LAYERS) else ""


@cache
def _vendor(features: frozenset[str]) -> str:
    return min((feature for feature in features if role(feature) is Role.VENDOR), default="")


@cache
def driver_of(configuration: Configuration) -> tuple[str | None, ...]:
    """A key that tells drivers apart, even two versions of one.

    A log seldom identifies its driver. Two logs are of one driver only if their names differ by the compiler alone.
    """
    if configuration.device and (configuration.driver_version or configuration.features_complete):
        return configuration.api, configuration.device, configuration.driver_version
    place = configuration.name.partition("/")[2] or configuration.name
    words = (word for word in re.findall(r"[^\W_]+", place.lower()) if word != configuration.compiler.lower())
    return configuration.api, " ".join(words)
