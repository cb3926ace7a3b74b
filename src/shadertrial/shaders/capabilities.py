"""The capabilities that a SPIR-V module declares: whether it uses each, and what each asks of a Vulkan device."""

import struct
from collections.abc import Iterator, Set
from functools import cache

from msgspec import Struct

from shadertrial.shaders.spirv import Module, implied_capabilities
from shadertrial.shaders.spirv.decode import HEADER_WORDS, byte_order
from shadertrial.shaders.vulkan_needs import NEEDS

# SPIR-V 3.31: these types need a capability by their width, which the grammar cannot say.
_BY_WIDTH = {
    ("Int", 8): "Int8",
    ("Int", 16): "Int16",
    ("Int", 64): "Int64",
    ("Float", 16): "Float16",
    ("Float", 64): "Float64",
}

# Every use of these shows in the grammar or in a type's width. Others, such as those for indexing arrays of
# descriptors, depend on values at run time, so they are never called unused.
_EVIDENT = (
    *_BY_WIDTH.values(), "GroupNonUniform", "ClipDistance", "CullDistance", "DemoteToHelperInvocation",
    "DerivativeControl", "DrawParameters", "FragmentBarycentric", "FragmentShadingRate", "ImageQuery",
    "InterpolationFunction", "MeshShading", "MinLod", "MultiView", "QuadControl", "RayQueryKHR", "RayTracingKHR",
    "ShaderClock", "SparseResidency", "StencilExport", "StorageImageExtendedFormats",
)  # fmt: skip
_NOT_EVIDENT = ("Int64Atomics", "Int64ImageEXT", "Float16Buffer", "MultiViewport")


class Requirement(Struct, frozen=True, kw_only=True):
    """A capability or an extension that a module declares."""

    name: str
    needs: tuple[str, ...]
    """Vulkan features and extensions, of which the device must enable one. Empty if there is nothing to enable."""
    unused: bool = False
    """True only where it is certain that the module would be as valid without the capability."""

    def met_by(self, enabled: Set[str]) -> bool:
        return not self.needs or not enabled.isdisjoint(self.needs)


def capabilities(module: Module) -> tuple[Requirement, ...]:
    needs = set(_needs(module))
    kept = set(module.capabilities)
    # Where either of two would do, the one that asks more of the device is the spare one.
    for name in sorted(kept, key=lambda name: (not _vulkan_needs(name), name)):
        if name.startswith(_EVIDENT) and not name.startswith(_NOT_EVIDENT):
            own, others = _implied(name), frozenset[str]().union(*map(_implied, kept - {name}))
            if name not in others and all(own.isdisjoint(need) or not others.isdisjoint(need) for need in needs):
                kept.remove(name)
    names = dict.fromkeys(module.capabilities)
    return tuple(Requirement(name=name, needs=_vulkan_needs(name), unused=name not in kept) for name in names)


def extensions(module: Module) -> tuple[Requirement, ...]:
    return tuple(Requirement(name=name, needs=_vulkan_needs(name)) for name in dict.fromkeys(module.extensions))


def without(data: bytes, module: Module, names: Set[str]) -> bytes:
    """The bytes of the module, less its declarations of these capabilities and extensions."""
    order = byte_order(data)
    position = 4 * HEADER_WORDS
    kept = [data[:position]]
    for instruction in module.instructions:
        end = position + 4 * (struct.unpack_from(f"{order}I", data, position)[0] >> 16)
        if instruction.op not in ("OpCapability", "OpExtension") or instruction.operands[0] not in names:
            kept.append(data[position:end])
        position = end
    return b"".join(kept)


def _needs(module: Module) -> Iterator[tuple[str, ...]]:
    """Yield sets of capabilities. The module needs at least one capability from each set."""
    for instruction in module.instructions:
        if "#" in instruction.op:  # Newer than the grammar, so it may need anything.
            yield from ((name,) for name in module.capabilities)
        elif instruction.op != "OpCapability":
            yield from instruction.needs
    for each in module.types.values():
        if (each.kind, each.width) in _BY_WIDTH:
            yield (_BY_WIDTH[each.kind, each.width],)


_implied = cache(implied_capabilities)


def _vulkan_needs(name: str) -> tuple[str, ...]:
    return tuple(NEEDS.get(name, "").split())
