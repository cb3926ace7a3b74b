"""The lit features that say whether a device can run a module."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadertrial.pipeline.model import Stage
from shadertrial.records import Api
from shadertrial.shaders.reflection import Feature, Reflection

_EVERY_API = frozenset(Api)
# For each feature of a module: its lit feature, and the sign in HLSL that the test itself asks for it.
_LIT_FEATURES = {
    Feature.FLOAT16: ("Half", r"\bhalf|float16_t|\d[hH]\b"),
    Feature.INT16: ("Int16", r"int16_t|\bas(u?)int16"),
    Feature.FLOAT64: ("Double", r"\b(as)?double|float64_t|\.\d*[lL]\b"),
    Feature.INT64: ("Int64", r"int64_t|\d[uU]?[lL]{1,2}\b"),
    Feature.ATOMIC64_BUFFER: ("VulkanInt64BufferAtomics", ""),
    Feature.ATOMIC64_SHARED: ("Int64GroupSharedAtomics", ""),
    Feature.ATOMIC64_TYPED: ("Int64TypedResourceAtomics", ""),
    Feature.MESH: ("MeshShader", ""),
    Feature.RAY_QUERY: ("acceleration-structure", ""),
    Feature.RAY_PIPELINE: ("raytracing-pipeline", ""),
}
_BY_STAGE = {Stage.MESH: Feature.MESH, Stage.RAY_GENERATION: Feature.RAY_PIPELINE}
_COMMENT = re.compile(r"(?://|#(?![a-z])).*")


class Need(Struct, frozen=True, kw_only=True):
    what: str
    feature: str
    met_by: str
    """A lit expression that holds only on devices that can do it."""
    apis: frozenset[Api] = _EVERY_API
    """The APIs that have the feature."""


def needs(reflections: Sequence[Reflection], text: str) -> Iterator[Need]:
    """The features that the modules need and the HLSL asks for. A type that only the compiler brings in is left out."""
    entries = [entry for reflection in reflections for entry in reflection.entries]
    features = {feature for reflection in reflections for feature in reflection.features}
    features |= {_BY_STAGE[entry.stage] for entry in entries if entry.stage in _BY_STAGE}
    code = _COMMENT.sub("", text) if features else ""
    for feature in sorted(features):
        met_by = ""
        if feature is Feature.NATIVE_16_BIT:  # D3D12 has both kinds or neither.
            floats = re.search(_LIT_FEATURES[Feature.FLOAT16][1], code)
            feature, met_by = Feature.FLOAT16 if floats else Feature.INT16, "Half || Int16"
        elif feature is Feature.RAY_QUERY:
            met_by = "acceleration-structure || raytracing-pipeline"
        name, sign = _LIT_FEATURES[feature]
        apis = frozenset({Api.VULKAN}) if feature is Feature.ATOMIC64_BUFFER else _EVERY_API
        if re.search(sign, code):
            yield Need(what=feature, feature=name, met_by=met_by or name, apis=apis)
    for size in sorted({entry.wave_size for entry in entries} - {0}):
        name = f"WaveSize_{size}"
        yield Need(what=f"`[WaveSize({size})]`", feature=name, met_by=name, apis=frozenset({Api.DIRECTX}))
