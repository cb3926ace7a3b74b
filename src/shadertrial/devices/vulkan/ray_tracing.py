"""Ray-tracing pipelines and their shader binding tables."""

import ctypes
import math
from typing import Any

from shadertrial.devices import rays
from shadertrial.devices.layout import align_up
from shadertrial.devices.vulkan import memory, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.layout import Layout
from shadertrial.devices.vulkan.stages import create_stages
from shadertrial.pipeline.model import Pipeline, ShaderBindingTable

_HIT_GROUP_TYPES = {
    "Triangles": vk.RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR,
    "Procedural": vk.RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR,
}


def trace_rays(job: Job, layout: Layout) -> None:
    config, table = rays.config_and_table(job.pipeline)
    size = job.pipeline.dispatch.group_count
    limits = job.adapter.properties(vk.PhysicalDeviceRayTracingPipelinePropertiesKHR())
    job.adapter.check_limit("maxRayRecursionDepth", config.max_recursion_depth, "MaxTraceRecursionDepth", limits)
    job.adapter.check_limit("maxRayDispatchInvocationCount", math.prod(size), "The number of rays", limits)

    groups = _groups(job.pipeline)
    info = vk.RayTracingPipelineCreateInfoKHR(
        pStages=create_stages(job),
        pGroups=list(groups.values()),
        maxPipelineRayRecursionDepth=config.max_recursion_depth,
        layout=layout.handle,
    )
    create = job.api.vkCreateRayTracingPipelinesKHR
    pipeline = job.create_pipeline(lambda device, *rest: create(device, 0, *rest), info)
    regions = _place_table(job, table, _handles(job, pipeline, list(groups), limits.shaderGroupHandleSize), limits)
    layout.bind(vk.PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline)
    job.api.vkCmdTraceRaysKHR(job.commands, *regions, *size)


def _groups(pipeline: Pipeline) -> dict[str, Any]:
    """The shader groups, by the name that a record of the table uses."""
    stages: dict[str | None, int] = {shader.entry: index for index, shader in enumerate(pipeline.shaders)}

    def group(type: int, *entries: str | None) -> Any:
        general, closest, any_hit, intersection = (stages.get(entry, vk.SHADER_UNUSED_KHR) for entry in entries)
        return vk.RayTracingShaderGroupCreateInfoKHR(
            type=type,
            generalShader=general,
            closestHitShader=closest,
            anyHitShader=any_hit,
            intersectionShader=intersection,
        )

    groups = {
        shader.entry: group(vk.RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR, shader.entry, None, None, None)
        for shader in pipeline.shaders
        if shader.stage in rays.GENERAL_STAGES
    }
    for hit in pipeline.hit_groups:
        groups[hit.name] = group(_HIT_GROUP_TYPES[hit.type], None, hit.closest_hit, hit.any_hit, hit.intersection)
    return groups


def _handles(job: Job, pipeline: int, names: list[str], size: int) -> dict[str, bytes]:
    handles = ctypes.create_string_buffer(len(names) * size)
    job.api.vkGetRayTracingShaderGroupHandlesKHR(job.device, pipeline, 0, len(names), len(handles), handles)
    return {name: handles.raw[index * size : (index + 1) * size] for index, name in enumerate(names)}


def _place_table(job: Job, table: ShaderBindingTable, handles: dict[str, bytes], limits: Any) -> list[Any]:
    """The four `VkStridedDeviceAddressRegionKHR` of a trace."""
    alignment = limits.shaderGroupBaseAlignment
    packed, regions = rays.pack_table(table, handles, limits.shaderGroupHandleAlignment, alignment)
    job.adapter.check_limit("maxShaderGroupStride", max(each.stride for each in regions), "A record's size", limits)
    span = job.staging.place(b"", 1, len(packed) + alignment)
    unaligned = memory.device_address(job, span.block.host.buffer) + span.offset
    start = align_up(unaligned, alignment)
    span.write(packed, start - unaligned)
    return [
        vk.StridedDeviceAddressRegionKHR(
            deviceAddress=start + each.offset if each.count else 0, stride=each.stride, size=each.count * each.stride
        )
        for each in regions
    ]
