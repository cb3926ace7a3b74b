"""Compute pipelines."""

from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.layout import Layout
from shadertrial.devices.vulkan.stages import create_stages


def dispatch(job: Job, layout: Layout) -> None:
    groups = job.pipeline.dispatch.group_count
    job.adapter.check_group_count("maxComputeWorkGroupCount", groups)
    info = vk.ComputePipelineCreateInfo(stage=create_stages(job)[0], layout=layout.handle)
    layout.bind(vk.PIPELINE_BIND_POINT_COMPUTE, job.create_pipeline(job.api.vkCreateComputePipelines, info))
    job.api.vkCmdDispatch(job.commands, *groups)
