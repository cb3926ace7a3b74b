"""Raster pipelines, fed by vertices or by mesh shaders."""

import ctypes
import math
from typing import Any

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan import formats, vk
from shadertrial.devices.vulkan.attachments import Attachments
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.layout import Layout
from shadertrial.devices.vulkan.stages import create_stages
from shadertrial.pipeline.model import PipelineKind, Stage, VertexAttribute

_TOPOLOGIES = {
    "PointList": vk.PRIMITIVE_TOPOLOGY_POINT_LIST,
    "LineList": vk.PRIMITIVE_TOPOLOGY_LINE_LIST,
    "TriangleList": vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    "PatchList": vk.PRIMITIVE_TOPOLOGY_PATCH_LIST,
}
_ALL_CHANNELS = 0xF
_VERTEX_ALIGNMENT = 16


def draw(job: Job, layout: Layout) -> None:
    if not job.gpu.queue_flags & vk.QUEUE_GRAPHICS_BIT:
        raise DeviceError("The device has no queue that can draw.")
    meshes = job.pipeline.kind is PipelineKind.MESH
    attachments = Attachments(job)
    info = vk.GraphicsPipelineCreateInfo(
        pStages=create_stages(job),
        layout=layout.handle,
        renderPass=attachments.render_pass,
        **_fixed_function_state(attachments.area),
        **({} if meshes else _vertex_state(job)),
    )
    layout.bind(vk.PIPELINE_BIND_POINT_GRAPHICS, job.create_pipeline(job.api.vkCreateGraphicsPipelines, info))
    attachments.begin()
    if meshes:
        _draw_meshes(job)
    else:
        _draw_vertices(job)
    attachments.end()


def _fixed_function_state(area: Any) -> dict[str, Any]:
    width, height = area.extent.width, area.extent.height
    # A negative height points clip space's Y up, as it is in D3D12 and Metal.
    viewport = vk.Viewport(y=height, width=width, height=-height, maxDepth=1.0)
    return {
        "pViewportState": vk.PipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
        "pRasterizationState": vk.PipelineRasterizationStateCreateInfo(
            polygonMode=vk.POLYGON_MODE_FILL,
            cullMode=vk.CULL_MODE_NONE,
            frontFace=vk.FRONT_FACE_COUNTER_CLOCKWISE,
            lineWidth=1.0,
        ),
        "pMultisampleState": vk.PipelineMultisampleStateCreateInfo(rasterizationSamples=vk.SAMPLE_COUNT_1_BIT),
        "pDepthStencilState": vk.PipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.COMPARE_OP_LESS_OR_EQUAL
        ),
        "pColorBlendState": vk.PipelineColorBlendStateCreateInfo(
            pAttachments=[vk.PipelineColorBlendAttachmentState(colorWriteMask=_ALL_CHANNELS)]
        ),
    }


def _vertex_state(job: Job) -> dict[str, Any]:
    bindings = job.pipeline.bindings
    attributes = bindings.vertex_attributes
    if attributes and not bindings.vertex_buffer:
        raise DeviceError("VertexAttributes need a VertexBuffer.")
    stride = max((each.offset + each.format.size * each.channels for each in attributes), default=0)
    job.adapter.check_limit("maxVertexInputAttributes", len(attributes), "The number of vertex attributes")
    job.adapter.check_limit("maxVertexInputBindingStride", stride, "The size of a vertex")
    state = {
        "pVertexInputState": vk.PipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=[vk.VertexInputBindingDescription(stride=stride)] if attributes else [],
            pVertexAttributeDescriptions=[_attribute(job, location, each) for location, each in enumerate(attributes)],
        ),
        "pInputAssemblyState": vk.PipelineInputAssemblyStateCreateInfo(topology=_TOPOLOGIES[bindings.topology]),
    }
    if points := bindings.patch_control_points:
        state["pTessellationState"] = vk.PipelineTessellationStateCreateInfo(patchControlPoints=points)
    return state


def _attribute(job: Job, location: int, attribute: VertexAttribute) -> Any:
    format = formats.vulkan_format(attribute.format, attribute.channels, attribute.name)
    if not job.adapter.format_properties(format).bufferFeatures & vk.FORMAT_FEATURE_VERTEX_BUFFER_BIT:
        raise DeviceError(
            formats.unsupported(attribute.format, attribute.channels, attribute.name, "a vertex attribute")
        )
    return vk.VertexInputAttributeDescription(location=location, format=format, offset=attribute.offset)


def _draw_vertices(job: Job) -> None:
    if name := job.pipeline.bindings.vertex_buffer:
        span = job.staging.place(job.pipeline.buffer(name).data[0], _VERTEX_ALIGNMENT, _VERTEX_ALIGNMENT)
        buffer, offset = ctypes.c_uint64(span.block.host.buffer), ctypes.c_uint64(span.offset)
        job.api.vkCmdBindVertexBuffers(job.commands, 0, 1, buffer, offset)
    job.api.vkCmdDraw(job.commands, job.pipeline.vertex_count, 1, 0, 0)


def _draw_meshes(job: Job) -> None:
    groups = job.pipeline.dispatch.group_count
    limits = job.adapter.properties(vk.PhysicalDeviceMeshShaderPropertiesEXT())
    first = "Task" if any(shader.stage is Stage.AMPLIFICATION for shader in job.pipeline.shaders) else "Mesh"
    job.adapter.check_group_count(f"max{first}WorkGroupCount", groups, limits)
    job.adapter.check_limit(f"max{first}WorkGroupTotalCount", math.prod(groups), "The number of groups", limits)
    job.api.vkCmdDrawMeshTasksEXT(job.commands, *groups)
