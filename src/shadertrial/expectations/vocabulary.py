"""The kinds of lit feature, by how readily a maintainer would name one in a condition."""

import re
from enum import IntEnum
from functools import lru_cache

from shadertrial.records import Api


class Role(IntEnum):
    """What a lit feature describes. The order is that of a title like `[QC][Vulkan][Clang]`, then by usefulness."""

    VENDOR = 0
    API = 1
    COMPILER = 2
    PLATFORM = 3
    VERSION = 4
    OTHER = 5
    ALIAS = 6
    CAPABILITY = 7


_ROLES = {
    Role.VENDOR: r"AMD|Intel|NV|QC|WARP|Lavapipe|SwiftShader|MoltenVK|KosmicKrisp|Reference|vkd3d",
    Role.API: "|".join(Api),
    Role.COMPILER: r"Clang|DXC",
    Role.PLATFORM: r"Windows|Linux|Darwin|host-arm64|arm64|x64|x86|Intel-.*|AppleM\d+",
    Role.VERSION: r"(Clang|DXC|Lavapipe)-\d.*|metal-shaderconverter-.*",
    Role.ALIAS: r"spirv|system-.*|driver-\d.*|dxil-1-\d+",
    Role.CAPABILITY: (
        r"VK_.*|SM_6_\d+|WaveSize_\d+|Int16|Half|Double|\w*Int64\w*|MeshShader|DerivativesInCompute"
        r"|acceleration-structure|raytracing-pipeline|goldenimage|AVX512"
    ),
}

_OF_THE_DEVICE = re.compile(r"arm64|x64|x86|Intel-.*|AppleM\d+|(Lavapipe|driver)-\d.*")

STAND_INS = frozenset({"Reference", "vkd3d"})
"""The features of devices that imitate an API. What happens on one says nothing about that API's drivers."""


@lru_cache(maxsize=1 << 12)
def role(feature: str) -> Role:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, feature)), Role.OTHER)


def describes_device(feature: str) -> bool:
    """Whether the feature comes from the device or its driver, rather than the compiler, the API or the host."""
    return role(feature) in (Role.VENDOR, Role.CAPABILITY) or bool(_OF_THE_DEVICE.fullmatch(feature))


def essentials(features: frozenset[str]) -> list[str]:
    """The vendor, the API and the compiler, in that order."""
    return sorted((name for name in features if role(name) <= Role.COMPILER), key=lambda name: (role(name), name))
