"""Textures and samplers as shader resources."""

from typing import Any

from shadertrial.devices.textures import subresources
from shadertrial.devices.vulkan import formats, images, vk
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Buffer, Resource, ResourceKind, Sampler

_FILTERS = {"Nearest": vk.FILTER_NEAREST, "Linear": vk.FILTER_LINEAR}
_ADDRESS_MODES = {
    "Clamp": vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "Repeat": vk.SAMPLER_ADDRESS_MODE_REPEAT,
    "Mirror": vk.SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "Border": vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    "MirrorOnce": vk.SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE,
}
_COMPARISONS = {
    "Never": vk.COMPARE_OP_NEVER,
    "Less": vk.COMPARE_OP_LESS,
    "Equal": vk.COMPARE_OP_EQUAL,
    "LessEqual": vk.COMPARE_OP_LESS_OR_EQUAL,
    "Greater": vk.COMPARE_OP_GREATER,
    "NotEqual": vk.COMPARE_OP_NOT_EQUAL,
    "GreaterEqual": vk.COMPARE_OP_GREATER_OR_EQUAL,
    "Always": vk.COMPARE_OP_ALWAYS,
}
_READ_ONLY = vk.IMAGE_USAGE_TRANSFER_DST_BIT | vk.IMAGE_USAGE_SAMPLED_BIT
_WRITABLE = vk.IMAGE_USAGE_TRANSFER_DST_BIT | vk.IMAGE_USAGE_TRANSFER_SRC_BIT | vk.IMAGE_USAGE_STORAGE_BIT


def textures_and_samplers(job: Job, resource: Resource) -> list[Any]:
    """A `VkDescriptorImageInfo` for each element of a texture, a sampler, or the two combined."""
    sampler = 0
    if resource.kind.has_sampler:
        sampler = _create_sampler(job, job.pipeline.sampler(resource.name))
    if resource.kind is ResourceKind.SAMPLER:
        return [vk.DescriptorImageInfo(sampler=sampler)]
    return [
        vk.DescriptorImageInfo(sampler=sampler, imageView=view, imageLayout=images.LAYOUT)
        for view in _create_views(job, resource, job.pipeline.buffer(resource.name))
    ]


def _create_views(job: Job, resource: Resource, buffer: Buffer) -> list[int]:
    subresources(buffer)  # Refuses a shape that the data does not fill, before the driver sees it.
    views, spans = [], []
    for data in buffer.data:
        image, span = _create_image(job, resource, buffer), images.stage(job, buffer, data)
        image.upload(buffer, span)
        if resource.kind.writable:
            image.download_later(buffer, span)
        views.append(image.view(arrayed=resource.kind.is_texture_array))
        spans.append(span)
    if resource.kind.writable:
        job.data[buffer.name] = spans
    return views


def _create_image(job: Job, resource: Resource, buffer: Buffer) -> images.Image:
    format = formats.vulkan_format(buffer.format, buffer.channels, buffer.name)
    usage = _WRITABLE if resource.kind.writable else _READ_ONLY
    # A shader cannot tell a fully mapped texture from an ordinary one, so a device without sparse ones can run it.
    if resource.is_reserved and (
        resource.tiles_mapped is not None or "sparseResidencyImage2D" in job.adapter.features.enabled
    ):
        from shadertrial.devices.vulkan.sparse import sparse_image

        return sparse_image(job, buffer, format, usage, resource.tiles_mapped)
    image = images.Image(job, buffer.name, format, buffer.output_props, usage)
    image.allocate()
    return image


def _create_sampler(job: Job, sampler: Sampler) -> int:
    if sampler.address == "MirrorOnce":
        job.adapter.require("samplerMirrorClampToEdge", f"the sampler '{sampler.name}'")
    job.adapter.check_limit("maxSamplerLodBias", abs(sampler.mip_lod_bias), f"The MipLODBias of '{sampler.name}'")
    address = _ADDRESS_MODES[sampler.address]
    info = vk.SamplerCreateInfo(
        magFilter=_FILTERS[sampler.mag_filter],
        minFilter=_FILTERS[sampler.min_filter],
        mipmapMode=vk.SAMPLER_MIPMAP_MODE_NEAREST,
        addressModeU=address,
        addressModeV=address,
        addressModeW=address,
        mipLodBias=sampler.mip_lod_bias,
        maxAnisotropy=1.0,
        compareEnable=sampler.kind == "SamplerComparison",
        compareOp=_COMPARISONS[sampler.comparison_op],
        minLod=sampler.min_lod,
        maxLod=sampler.max_lod,
        borderColor=vk.BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
    )
    return job.create("vkCreateSampler", info)
