"""What a pipeline needs of a device. The runtime refuses what is lacking with a bare HRESULT, or does not check."""

from collections.abc import Sequence

from shadertrial.devices.d3d12.capabilities import Limits
from shadertrial.pipeline.model import Pipeline, PipelineKind
from shadertrial.shaders.dxil_container import read_container

_RAY_PIPELINE_TIER, _RAY_QUERY_TIER = 10, 11
_RESIDENCY_TIER = 2
_REQUIRES_TILED_RESOURCES = 0x100
"""The feature flag of a shader that asks whether an access was mapped, or clamps a level of detail."""


def lacking_shader_model(limits: Limits, modules: Sequence[bytes]) -> str | None:
    needed = max(read_container(module).shader_model or limits.shader_model for module in modules)
    if needed <= limits.shader_model:
        return None
    return "shader model {}.{} (it stops at {}.{})".format(*needed, *limits.shader_model)


def lacking_feature(limits: Limits, pipeline: Pipeline, modules: Sequence[bytes]) -> str | None:
    if pipeline.kind is PipelineKind.MESH and not limits.mesh_shader_tier:
        return "mesh shaders"
    traces, has_structures = pipeline.kind is PipelineKind.RAY_TRACING, pipeline.bottom_levels or pipeline.top_levels
    if (traces or has_structures) and limits.ray_tracing_tier < _RAY_PIPELINE_TIER:
        return "ray tracing"
    if has_structures and not traces and limits.ray_tracing_tier < _RAY_QUERY_TIER:
        return "ray queries"
    if any(resource.is_reserved for resource in pipeline.resources):
        if not limits.tiled_resources_tier:
            return "reserved resources"
        asks = any(read_container(module).feature_flags & _REQUIRES_TILED_RESOURCES for module in modules)
        if asks and limits.tiled_resources_tier < _RESIDENCY_TIER:
            return "tier 2 of tiled resources, which tells a shader what is mapped"
    return None
