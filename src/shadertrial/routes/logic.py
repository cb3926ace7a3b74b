"""Whether lit expressions can hold together on any configuration that could exist."""

import itertools
import re
from functools import cache, lru_cache

from shadertrial.records import Api
from shadertrial.suite.expressions import feature_names, holds

COMPILERS = ("DXC", "Clang")
APIS = tuple(api.value for api in Api)

# A configuration has at most one feature of each group, and exactly one of the first two.
_EXCLUSIVE = (
    "|".join(COMPILERS),
    "|".join(APIS),
    r"AMD|Intel|NV|QC|WARP|Lavapipe|SwiftShader|Reference|AppleM\d+",
    "Windows|Linux|Darwin",
    "x64|x86|arm64",
    "MoltenVK|KosmicKrisp",
    "Intel-Gen-.*",
    "AVX512|host-arm64",
)
_IMPLIED = {
    "WARP": "DirectX",
    "x64|x86|arm64": "WARP",
    r"Lavapipe|SwiftShader|Reference|MoltenVK|KosmicKrisp|VK_\w+|VulkanInt64BufferAtomics": "Vulkan",
    r"Metal|MoltenVK|KosmicKrisp|AppleM\d+|system-darwin": "Darwin",
    r"\w*Int64\w+Atomics": "Int64",
    "Metal": "Half Int16 Int64",
    "metal-shaderconverter-.*": "Metal",
    "system-windows": "Windows",
    "system-linux": "Linux",
    "Intel-.*": "Intel",
    r"DXC-\d.*": "DXC",
    r"Clang-\d.*": "Clang",
    r"Lavapipe-\d.*": "Lavapipe",
}

MAX_NAMES = 20
"""A truth table has a bit for each combination of this many features, at most."""
MAX_NAMES_IN_ONE = 10


@lru_cache(maxsize=1 << 12)
def possible(*holding: str, failing: tuple[str, ...] = ()) -> bool | None:
    """Whether some configuration satisfies all of `holding` and none of `failing`; None if that cannot be told."""
    mentioned = [feature_names(expression) for expression in (*holding, *failing)]
    names = tuple(sorted({*COMPILERS, *APIS}.union(*mentioned)))
    if len(names) > MAX_NAMES or any(len(each) > MAX_NAMES_IN_ONE or "{{" in "".join(each) for each in mentioned):
        return None
    columns, rows = _table(names)
    for expression in holding:
        rows &= _where(expression, columns)
    for expression in failing:
        rows &= ~_where(expression, columns)
    return rows != 0


def _where(expression: str, columns: dict[str, int]) -> int:
    rows = 0
    for features in _solutions(expression):
        term = -1
        for name in feature_names(expression):
            term &= columns[name] if name in features else ~columns[name]
        rows |= term
    return rows


@cache
def _solutions(expression: str) -> list[frozenset[str]]:
    names = feature_names(expression)
    subsets = (frozenset(each) for count in range(len(names) + 1) for each in itertools.combinations(names, count))
    return [features for features in subsets if holds(expression, features)]


@lru_cache(maxsize=256)
def _table(names: tuple[str, ...]) -> tuple[dict[str, int], int]:
    """A truth table with a bit for each combination of the features: a mask for each, and one for the possible rows."""
    columns: dict[str, int] = {}
    size = 1
    for name in names:
        columns = {other: rows | rows << size for other, rows in columns.items()} | {name: ((1 << size) - 1) << size}
        size *= 2
    real = (1 << size) - 1
    for group in (COMPILERS, APIS):
        real &= _where(" || ".join(group), columns)
    for first, second in itertools.permutations(names, 2):
        if second in _closure(first):
            real &= ~columns[first] | columns[second]
        elif _exclude(first, second):
            real &= ~(columns[first] & columns[second])
    return columns, real


@cache
def _closure(name: str) -> frozenset[str]:
    direct = (each for pattern, implied in _IMPLIED.items() if re.fullmatch(pattern, name) for each in implied.split())
    return frozenset({name}).union(*map(_closure, direct))


@cache
def _exclude(first: str, second: str) -> bool:
    both = _closure(first) | _closure(second)
    return any(sum(bool(re.fullmatch(group, name)) for name in both) > 1 for group in _EXCLUSIVE)
