"""Shader stages: modules, entry points and specialization constants."""

from typing import Any

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Pipeline, Shader, Stage
from shadertrial.records import ModuleFormat

_BITS = {
    Stage.COMPUTE: vk.SHADER_STAGE_COMPUTE_BIT,
    Stage.VERTEX: vk.SHADER_STAGE_VERTEX_BIT,
    Stage.HULL: vk.SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    Stage.DOMAIN: vk.SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    Stage.GEOMETRY: vk.SHADER_STAGE_GEOMETRY_BIT,
    Stage.PIXEL: vk.SHADER_STAGE_FRAGMENT_BIT,
    Stage.AMPLIFICATION: vk.SHADER_STAGE_TASK_BIT_EXT,
    Stage.MESH: vk.SHADER_STAGE_MESH_BIT_EXT,
    Stage.RAY_GENERATION: vk.SHADER_STAGE_RAYGEN_BIT_KHR,
    Stage.MISS: vk.SHADER_STAGE_MISS_BIT_KHR,
    Stage.CLOSEST_HIT: vk.SHADER_STAGE_CLOSEST_HIT_BIT_KHR,
    Stage.ANY_HIT: vk.SHADER_STAGE_ANY_HIT_BIT_KHR,
    Stage.INTERSECTION: vk.SHADER_STAGE_INTERSECTION_BIT_KHR,
    Stage.CALLABLE: vk.SHADER_STAGE_CALLABLE_BIT_KHR,
}
_CORE_FEATURES = {Stage.HULL: "tessellationShader", Stage.GEOMETRY: "geometryShader"}
_EXTENSION_FEATURES = {
    Stage.AMPLIFICATION: "taskShader",
    Stage.MESH: "meshShader",
    Stage.RAY_GENERATION: "VK_KHR_ray_tracing_pipeline",
}


def stage_bits(pipeline: Pipeline) -> int:
    return sum({_BITS[shader.stage] for shader in pipeline.shaders})


def require_stages(job: Job) -> None:
    """Check that the device has the pipeline's stages. A missing core stage is only noted, and left to the driver."""
    for stage in (shader.stage for shader in job.pipeline.shaders):
        if stage in _EXTENSION_FEATURES:
            job.adapter.require(_EXTENSION_FEATURES[stage], f"the {stage} stage")
        elif stage in _CORE_FEATURES and _CORE_FEATURES[stage] not in job.adapter.features.enabled:
            job.note_invalid_use(f"The {stage} stage needs {_CORE_FEATURES[stage]}, which the device lacks.")


def create_stages(job: Job) -> list[Any]:
    """A `VkPipelineShaderStageCreateInfo` for each of the pipeline's shaders. They can share a library."""
    handles: dict[bytes, int] = {}
    stages = []
    for shader, code in zip(job.pipeline.shaders, job.modules, strict=True):
        _check_module(shader, code)
        if code not in handles:
            info = vk.ShaderModuleCreateInfo(codeSize=len(code), pCode=code)
            handles[code] = job.create("vkCreateShaderModule", info)
        stages.append(
            vk.PipelineShaderStageCreateInfo(
                stage=_BITS[shader.stage],
                module=handles[code],
                pName=shader.entry.encode(),
                pSpecializationInfo=_specialization(shader) if shader.specialization_constants else None,
            )
        )
    return stages


def _check_module(shader: Shader, code: bytes) -> None:
    """Refuse a module that does not fit its shader, which would crash a driver. This is no full validation."""
    if len(code) % 4 or not code.startswith(ModuleFormat.SPIRV.magic):
        raise DeviceError(f"The module for the {shader.stage} stage is not SPIR-V.")
    if shader.entry.encode() + b"\0" not in code:
        raise DeviceError(f"The module for the {shader.stage} stage has no entry point '{shader.entry}'.")


def _specialization(shader: Shader) -> Any:
    entries, data = [], b""
    for constant in shader.specialization_constants:
        entries.append(
            vk.SpecializationMapEntry(constantID=constant.constant_id, offset=len(data), size=len(constant.data))
        )
        data += constant.data
    return vk.SpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=data)
