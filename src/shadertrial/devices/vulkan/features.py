"""Which features and extensions a device is created with.

Every core feature that the device has, as upstream does, and only those extensions that HLSL tests need.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.commands import Commands
from shadertrial.devices.vulkan.structures import Structure, chain


class _Extension(NamedTuple):
    names: tuple[str, ...]
    """The extension, and those that it depends on."""
    structure: Any
    wanted: tuple[str, ...]
    """The features to enable where the device has them. Without the first, the extension stays off."""


_ACCELERATION = ("VK_KHR_acceleration_structure", "VK_KHR_deferred_host_operations")
_EXTENSIONS = (
    _Extension(
        ("VK_EXT_shader_image_atomic_int64",),
        vk.PhysicalDeviceShaderImageAtomicInt64FeaturesEXT,
        ("shaderImageInt64Atomics",),
    ),
    _Extension(("VK_EXT_mesh_shader",), vk.PhysicalDeviceMeshShaderFeaturesEXT, ("meshShader", "taskShader")),
    _Extension(_ACCELERATION, vk.PhysicalDeviceAccelerationStructureFeaturesKHR, ("accelerationStructure",)),
    _Extension(("VK_KHR_ray_query", *_ACCELERATION), vk.PhysicalDeviceRayQueryFeaturesKHR, ("rayQuery",)),
    _Extension(
        ("VK_KHR_ray_tracing_pipeline", *_ACCELERATION),
        vk.PhysicalDeviceRayTracingPipelineFeaturesKHR,
        ("rayTracingPipeline", "rayTraversalPrimitiveCulling"),
    ),
    _Extension(
        ("VK_EXT_mutable_descriptor_type",),
        vk.PhysicalDeviceMutableDescriptorTypeFeaturesEXT,
        ("mutableDescriptorType",),
    ),
    _Extension(
        ("VK_KHR_shader_maximal_reconvergence",),
        vk.PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
        ("shaderMaximalReconvergence",),
    ),
)
_CORE = {
    (1, 1): vk.PhysicalDeviceVulkan11Features,
    (1, 2): vk.PhysicalDeviceVulkan12Features,
    (1, 3): vk.PhysicalDeviceVulkan13Features,
    (1, 4): vk.PhysicalDeviceVulkan14Features,
}
_PORTABILITY_SUBSET = "VK_KHR_portability_subset"
_UPDATE_AFTER_BIND = tuple(
    f"descriptorBinding{kind}BufferUpdateAfterBind" for kind in ("Uniform", "Storage", "UniformTexel", "StorageTexel")
)


class Features:
    def __init__(
        self, api: Commands, physical: int, version: tuple[int, int], offered: Collection[str], robust_updates: bool
    ) -> None:
        """`robust_updates` is the property `robustBufferAccessUpdateAfterBind`."""
        base = vk.PhysicalDeviceFeatures2()
        core = {since: structure() for since, structure in _CORE.items() if since <= version}
        optional = [(each, each.structure()) for each in _EXTENSIONS if all(name in offered for name in each.names)]
        # On MoltenVK and the like, parts of core Vulkan, such as comparison samplers, are features to be enabled.
        subset = [vk.PhysicalDevicePortabilitySubsetFeaturesKHR()] if _PORTABILITY_SUBSET in offered else []
        structures = [*core.values(), *subset]
        api.vkGetPhysicalDeviceFeatures2(physical, chain(base, *structures, *(found for _, found in optional)))

        self.supported = dict(_flags(vk.PhysicalDeviceVulkan13Features(), base.features, *core.values()))
        """Whether each core feature is supported.

        As in `api-query`, Vulkan 1.3's are listed even for an older device.
        """

        if base.features.robustBufferAccess and not robust_updates and (1, 2) in core:
            for name in _UPDATE_AFTER_BIND:  # VUID-VkDeviceCreateInfo-robustBufferAccess-10247
                setattr(core[1, 2], name, False)
        chosen = [(each, found) for each, found in optional if getattr(found, each.wanted[0])]
        structures += [each.structure(**{name: getattr(found, name) for name in each.wanted}) for each, found in chosen]
        structures[-1].pNext = None

        self.chain = chain(base, *structures)
        """The chain of structures for `VkDeviceCreateInfo.pNext`."""
        self.extensions = sorted(
            {name for each, _ in chosen for name in each.names}
            | ({_PORTABILITY_SUBSET} & set(offered))  # VUID-VkDeviceCreateInfo-pProperties-04451
        )
        self.enabled = frozenset(name for name, on in _flags(base.features, *structures) if on).union(self.extensions)


def _flags(*structures: Structure) -> Iterator[tuple[str, bool]]:
    for structure in structures:
        for name, *_ in structure._fields_:
            if name not in ("sType", "pNext"):
                yield name, bool(getattr(structure, name))
