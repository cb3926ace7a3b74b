"""Two-dimensional images, and copies between them and the host. All stay in the general layout."""

import math
from functools import partial
from typing import Any

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.textures import subresources, texel_size
from shadertrial.devices.vulkan import memory, vk
from shadertrial.devices.vulkan.arena import Span
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.structures import array
from shadertrial.pipeline.model import Buffer, OutputProps

LAYOUT = vk.IMAGE_LAYOUT_GENERAL
_ASPECTS = {
    vk.FORMAT_D32_SFLOAT: vk.IMAGE_ASPECT_DEPTH_BIT,
    vk.FORMAT_D32_SFLOAT_S8_UINT: vk.IMAGE_ASPECT_DEPTH_BIT | vk.IMAGE_ASPECT_STENCIL_BIT,
    vk.FORMAT_D24_UNORM_S8_UINT: vk.IMAGE_ASPECT_DEPTH_BIT | vk.IMAGE_ASPECT_STENCIL_BIT,
}


class Image:
    """A Vulkan image. It has no memory until `allocate`, or a sparse binding, gives it some."""

    def __init__(self, job: Job, name: str, format: int, shape: OutputProps, usage: int, flags: int = 0) -> None:
        _check_support(job, name, format, shape, usage, flags)
        self._job, self._format, self.shape = job, format, shape
        self.aspect = _ASPECTS.get(format, vk.IMAGE_ASPECT_COLOR_BIT)
        self._range = vk.ImageSubresourceRange(
            aspectMask=self.aspect, levelCount=shape.mip_levels, layerCount=shape.array_slices
        )
        info = vk.ImageCreateInfo(
            flags=flags,
            imageType=vk.IMAGE_TYPE_2D,
            format=format,
            extent=vk.Extent3D(width=shape.width, height=shape.height, depth=1),
            mipLevels=shape.mip_levels,
            arrayLayers=shape.array_slices,
            samples=vk.SAMPLE_COUNT_1_BIT,
            tiling=vk.IMAGE_TILING_OPTIMAL,
            usage=usage,
        )
        self.handle = job.create("vkCreateImage", info)
        self.requirements = vk.MemoryRequirements()
        job.api.vkGetImageMemoryRequirements(job.device, self.handle, self.requirements)

    def allocate(self) -> None:
        job, needs = self._job, self.requirements
        backing = memory.allocate(job, job.adapter, needs.size, needs.memoryTypeBits, memory.ON_DEVICE)
        job.api.vkBindImageMemory(job.device, self.handle, backing, 0)

    def view(self, *, arrayed: bool = False) -> int:
        type = vk.IMAGE_VIEW_TYPE_2D_ARRAY if arrayed else vk.IMAGE_VIEW_TYPE_2D
        whole = vk.ImageSubresourceRange.from_buffer_copy(self._range)
        whole.layerCount = self.shape.array_slices if arrayed else 1
        info = vk.ImageViewCreateInfo(image=self.handle, viewType=type, format=self._format, subresourceRange=whole)
        return self._job.create("vkCreateImageView", info)

    def upload(self, buffer: Buffer, span: Span) -> None:
        job, regions = self._job, self._regions(buffer, span)
        transition = vk.ImageMemoryBarrier(
            dstAccessMask=vk.ACCESS_TRANSFER_WRITE_BIT,
            oldLayout=vk.IMAGE_LAYOUT_UNDEFINED,
            newLayout=LAYOUT,
            srcQueueFamilyIndex=vk.QUEUE_FAMILY_IGNORED,
            dstQueueFamilyIndex=vk.QUEUE_FAMILY_IGNORED,
            image=self.handle,
            subresourceRange=self._range,
        )
        job.gpu.barrier(transition)
        job.api.vkCmdCopyBufferToImage(job.commands, span.block.host.buffer, self.handle, LAYOUT, len(regions), regions)
        job.gpu.barrier()

    def download_later(self, buffer: Buffer, span: Span) -> None:
        job, regions = self._job, self._regions(buffer, span)
        copy = job.api.vkCmdCopyImageToBuffer
        job.downloads.append(
            partial(copy, job.commands, self.handle, LAYOUT, span.block.host.buffer, len(regions), regions)
        )

    def _regions(self, buffer: Buffer, span: Span) -> Any:
        regions = [
            vk.BufferImageCopy(
                bufferOffset=span.offset + part.offset,
                imageSubresource=vk.ImageSubresourceLayers(
                    aspectMask=self.aspect, mipLevel=part.mip, baseArrayLayer=part.slice, layerCount=1
                ),
                imageExtent=vk.Extent3D(width=part.width, height=part.height, depth=1),
            )
            for part in subresources(buffer)
        ]
        return array(vk.BufferImageCopy, regions)


def stage(job: Job, buffer: Buffer, data: bytes) -> Span:
    """Place an image's data where copies can reach it: at a multiple of the texel's size, and of 4."""
    return job.staging.place(data, math.lcm(texel_size(buffer), 4))


def _check_support(job: Job, name: str, format: int, shape: OutputProps, usage: int, flags: int) -> None:
    most = vk.ImageFormatProperties()
    try:
        job.adapter.instance.api.vkGetPhysicalDeviceImageFormatProperties(
            job.adapter.handle, format, vk.IMAGE_TYPE_2D, vk.IMAGE_TILING_OPTIMAL, usage, flags, most
        )
    except DeviceError:
        raise DeviceError(f"'{name}': the device has no such image with this Format and Channels.") from None
    job.adapter.check_limit("width", shape.width, f"The Width of '{name}'", most.maxExtent)
    job.adapter.check_limit("height", shape.height, f"The Height of '{name}'", most.maxExtent)
    job.adapter.check_limit("maxMipLevels", shape.mip_levels, f"The MipLevels of '{name}'", most)
    job.adapter.check_limit("maxArrayLayers", shape.array_slices, f"The ArraySlices of '{name}'", most)
