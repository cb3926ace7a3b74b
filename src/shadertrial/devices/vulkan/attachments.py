"""The render target, its depth buffer, and the one render pass that draws to them."""

from typing import Any

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.textures import render_target, subresources
from shadertrial.devices.vulkan import formats, images, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Buffer

_DEPTH_FORMATS = (vk.FORMAT_D32_SFLOAT_S8_UINT, vk.FORMAT_D32_SFLOAT, vk.FORMAT_D24_UNORM_S8_UINT)
"""Depth formats in order of preference. Upstream uses the first, and Vulkan promises either that or the last."""


class Attachments:
    """A render target that starts as zeros, and a depth buffer that starts as 1. Only the target is read back."""

    def __init__(self, job: Job) -> None:
        self._job = job
        target = _target(job)
        shape = target.output_props
        self.area = vk.Rect2D(extent=vk.Extent2D(width=shape.width, height=shape.height))
        color_format, depth_format = (
            formats.vulkan_format(target.format, target.channels, target.name),
            _depth_format(job),
        )
        usage = vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.IMAGE_USAGE_TRANSFER_SRC_BIT
        color = images.Image(job, target.name, color_format, shape, usage)
        depth = images.Image(job, target.name, depth_format, shape, vk.IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)
        color.allocate()
        depth.allocate()
        span = images.stage(job, target, target.data[0])
        color.download_later(target, span)
        job.data[target.name] = [span]

        self.render_pass = _create_render_pass(job, color_format, depth_format)
        info = vk.FramebufferCreateInfo(
            renderPass=self.render_pass,
            pAttachments=[color.view(), depth.view()],
            width=shape.width,
            height=shape.height,
            layers=1,
        )
        self._framebuffer = job.create("vkCreateFramebuffer", info)

    def begin(self) -> None:
        info = vk.RenderPassBeginInfo(
            renderPass=self.render_pass,
            framebuffer=self._framebuffer,
            renderArea=self.area,
            pClearValues=[vk.ClearValue(), vk.ClearValue(depthStencil=vk.ClearDepthStencilValue(depth=1.0))],
        )
        self._job.api.vkCmdBeginRenderPass(self._job.commands, info, vk.SUBPASS_CONTENTS_INLINE)

    def end(self) -> None:
        self._job.api.vkCmdEndRenderPass(self._job.commands)


def _target(job: Job) -> Buffer:
    target = render_target(job.pipeline)
    if [part.size for part in subresources(target)] != [target.size]:
        raise DeviceError(f"Render target '{target.name}' must be one image of exactly Width x Height elements.")
    job.adapter.check_limit("maxFramebufferWidth", target.output_props.width, f"The Width of '{target.name}'")
    job.adapter.check_limit("maxFramebufferHeight", target.output_props.height, f"The Height of '{target.name}'")
    return target


def _depth_format(job: Job) -> int:
    for format in _DEPTH_FORMATS[:-1]:
        if job.adapter.format_properties(format).optimalTilingFeatures & vk.FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT:
            return format
    return _DEPTH_FORMATS[-1]


def _attachment(format: int, final_layout: int) -> Any:
    return vk.AttachmentDescription(
        format=format,
        samples=vk.SAMPLE_COUNT_1_BIT,
        loadOp=vk.ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.ATTACHMENT_STORE_OP_STORE,
        stencilLoadOp=vk.ATTACHMENT_LOAD_OP_DONT_CARE,
        stencilStoreOp=vk.ATTACHMENT_STORE_OP_DONT_CARE,
        initialLayout=vk.IMAGE_LAYOUT_UNDEFINED,
        finalLayout=final_layout,
    )


def _create_render_pass(job: Job, color_format: int, depth_format: int) -> int:
    depth_layout = vk.IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
    subpass = vk.SubpassDescription(
        pipelineBindPoint=vk.PIPELINE_BIND_POINT_GRAPHICS,
        pColorAttachments=[vk.AttachmentReference(attachment=0, layout=vk.IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL)],
        pDepthStencilAttachment=vk.AttachmentReference(attachment=1, layout=depth_layout),
    )
    # The implicit dependency would not order the target's last change of layout before the copy to the host.
    before_copy = vk.SubpassDependency(
        srcSubpass=0,
        dstSubpass=vk.SUBPASS_EXTERNAL,
        srcStageMask=vk.PIPELINE_STAGE_ALL_GRAPHICS_BIT,
        dstStageMask=vk.PIPELINE_STAGE_TRANSFER_BIT,
        srcAccessMask=vk.ACCESS_MEMORY_WRITE_BIT,
        dstAccessMask=vk.ACCESS_TRANSFER_READ_BIT,
    )
    info = vk.RenderPassCreateInfo(
        pAttachments=[_attachment(color_format, images.LAYOUT), _attachment(depth_format, depth_layout)],
        pSubpasses=[subpass],
        pDependencies=[before_copy],
    )
    return job.create("vkCreateRenderPass", info)
