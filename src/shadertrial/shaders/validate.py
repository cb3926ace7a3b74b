"""An opinion on a SPIR-V module that does not come from its compiler: that of SPIRV-Tools, for a given device."""

from collections.abc import Iterable, Sequence, Set

from msgspec import Struct

from shadertrial.shaders.capabilities import Requirement, capabilities, extensions
from shadertrial.shaders.spirv import MalformedModuleError, read_module
from shadertrial.toolchain import spirv_tools

# The Vulkan features that make more modules valid, each with the validator's option for it.
_RELAXATIONS = {
    "scalarBlockLayout": "scalar-block-layout",
    "uniformBufferStandardLayout": "uniform-buffer-standard-layout",
    "workgroupMemoryExplicitLayoutScalarBlockLayout": "workgroup-scalar-block-layout",
    "maintenance8": "allow-offset-texture-operand",
    "maintenance9": "allow-vulkan-32-bit-bitwise",
}

CORE_RELAXATIONS = frozenset({"scalarBlockLayout", "uniformBufferStandardLayout"})
"""The features of core Vulkan 1.1 to 1.3 that relax validation. The suite's harness enables them where it can."""


class Validity(Struct, frozen=True, kw_only=True):
    error: str = ""
    """The validator's error message, which may have several lines."""
    valid_with: tuple[str, ...] = ()
    """For an invalid module, the features that were not enabled and would together make it valid."""
    relies_on: tuple[str, ...] = ()
    """For a valid module, the optional features without which it would be invalid."""
    unmet: tuple[Requirement, ...] = ()
    """The capabilities and extensions that the module declares and the device did not enable."""

    @property
    def valid(self) -> bool:
        """Whether the module keeps SPIR-V's and Vulkan's rules.

        `unmet` says separately whether the device can run it.
        """
        return not self.error


def validate(
    module: bytes, enabled: Set[str] | None = None, environment: str = "vulkan1.3", options: Sequence[str] = ()
) -> Validity:
    """Judge a module against the features and extensions that a device enabled.

    With None, as for a log, the device is taken to have `CORE_RELAXATIONS` and every capability.
    `options` are further flags of `spirv-val`.
    Malformed input can crash SPIRV-Tools, so a process that must survive calls this in a worker.
    """
    tools = spirv_tools.load()

    def fault(features: Iterable[str]) -> str | None:
        return tools.validate(module, environment, [*options, *(_RELAXATIONS[feature] for feature in features)])

    def essential(features: list[str], given: list[str]) -> tuple[str, ...]:
        """Drop each feature that the module is valid without, trying the most permissive first."""
        for feature in list(features):
            rest = [each for each in features if each != feature]
            features = features if fault([*given, *rest]) else rest
        return tuple(features)

    on = [feature for feature in _RELAXATIONS if feature in (CORE_RELAXATIONS if enabled is None else enabled)]
    off = [feature for feature in _RELAXATIONS if feature not in on]
    unmet = () if enabled is None else _unmet(module, enabled)
    if error := fault(on):
        return Validity(error=error, valid_with=() if fault(_RELAXATIONS) else essential(off, on), unmet=unmet)
    return Validity(relies_on=essential(on, []) if fault([]) else (), unmet=unmet)


def _unmet(data: bytes, enabled: Set[str]) -> tuple[Requirement, ...]:
    try:
        module = read_module(data)
    except MalformedModuleError:
        return ()  # The validator says why.
    return tuple(each for each in (*capabilities(module), *extensions(module)) if not each.met_by(enabled))
