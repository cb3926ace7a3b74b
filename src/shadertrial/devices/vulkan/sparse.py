"""Reserved resources, of which only the first `TilesMapped` tiles have memory."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from shadertrial.devices.layout import TILE_SIZE, align_up
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.textures import subresources
from shadertrial.devices.vulkan import memory, vk
from shadertrial.devices.vulkan.arena import Span
from shadertrial.devices.vulkan.commands import enumerate_all
from shadertrial.devices.vulkan.images import Image
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Buffer

_TRANSFER = vk.BUFFER_USAGE_TRANSFER_SRC_BIT | vk.BUFFER_USAGE_TRANSFER_DST_BIT


def sparse_buffer(job: Job, data: bytes, usage: int, writable: bool, mapped: int) -> tuple[int, Span]:
    """A buffer with memory behind its first `mapped` bytes. The rest comes back as zeros, as it does in D3D12."""
    _require(job, "sparseResidencyBuffer")
    flags = vk.BUFFER_CREATE_SPARSE_BINDING_BIT | vk.BUFFER_CREATE_SPARSE_RESIDENCY_BIT
    buffer, needs = memory.create_buffer(job, len(data), usage | _TRANSFER, flags)
    span = job.staging.place(data[:mapped], 4, len(data))._replace(size=len(data))
    if mapped:
        bind = _bind(job, needs, 0, align_up(mapped, needs.alignment))
        job.gpu.bind_sparse(
            vk.BindSparseInfo(pBufferBinds=[vk.SparseBufferMemoryBindInfo(buffer=buffer, pBinds=[bind])])
        )
        copy, host = partial(job.api.vkCmdCopyBuffer, job.commands), span.block.host.buffer
        copy(host, buffer, 1, vk.BufferCopy(srcOffset=span.offset, size=mapped))
        job.gpu.barrier()
        if writable:
            job.downloads.append(partial(copy, buffer, host, 1, vk.BufferCopy(dstOffset=span.offset, size=mapped)))
    return buffer, span


def sparse_image(job: Job, buffer: Buffer, format: int, usage: int, tiles_mapped: int | None) -> Image:
    """Tiles count row by row, in the order of the texture's data. The mips smaller than a tile come last."""
    _require(job, "sparseResidencyImage2D")
    flags = vk.IMAGE_CREATE_SPARSE_BINDING_BIT | vk.IMAGE_CREATE_SPARSE_RESIDENCY_BIT
    image = Image(job, buffer.name, format, buffer.output_props, usage, flags)
    needs = image.requirements
    aspects = enumerate_all(
        job.api.vkGetImageSparseMemoryRequirements, vk.SparseImageMemoryRequirements, job.device, image.handle
    )
    texels = next((each for each in aspects if each.formatProperties.aspectMask & image.aspect), None)
    if texels is None:
        raise DeviceError(f"'{buffer.name}': the device has no reserved texture with this Format and Channels.")

    budget = needs.size if tiles_mapped is None else tiles_mapped * TILE_SIZE
    tiles = list(islice(_tiles(buffer, image, texels), align_up(budget, needs.alignment) // needs.alignment))
    if tiles:
        backing = _allocate(job, needs, len(tiles) * needs.alignment)
        for index, tile in enumerate(tiles):
            tile.memory, tile.memoryOffset = backing, index * needs.alignment
        job.gpu.bind_sparse(
            vk.BindSparseInfo(pImageBinds=[vk.SparseImageMemoryBindInfo(image=image.handle, pBinds=tiles)])
        )

    tails = [
        _bind(job, needs, offset, each.imageMipTailSize, vk.SPARSE_MEMORY_BIND_METADATA_BIT)
        for each in aspects
        if each.formatProperties.aspectMask & vk.IMAGE_ASPECT_METADATA_BIT
        for offset in _tail_offsets(image, each)
    ]
    if texels.imageMipTailFirstLod < image.shape.mip_levels and budget > len(tiles) * needs.alignment:
        tails += [_bind(job, needs, offset, texels.imageMipTailSize) for offset in _tail_offsets(image, texels)]
    if tails:
        opaque = vk.SparseImageOpaqueMemoryBindInfo(image=image.handle, pBinds=tails)
        job.gpu.bind_sparse(vk.BindSparseInfo(pImageOpaqueBinds=[opaque]))
    return image


def _require(job: Job, feature: str) -> None:
    job.adapter.require(feature, "a reserved resource")
    if not job.gpu.queue_flags & vk.QUEUE_SPARSE_BINDING_BIT:
        raise DeviceError("The device's main queue cannot bind the memory of a reserved resource.")


def _allocate(job: Job, needs: Any, size: int) -> int:
    return memory.allocate(job, job.adapter, size, needs.memoryTypeBits, memory.ON_DEVICE)


def _bind(job: Job, needs: Any, offset: int, size: int, flags: int = 0) -> Any:
    return vk.SparseMemoryBind(resourceOffset=offset, size=size, memory=_allocate(job, needs, size), flags=flags)


def _tiles(buffer: Buffer, image: Image, texels: Any) -> Iterator[Any]:
    """A `VkSparseImageMemoryBind` without memory for each tile outside the mip tail."""
    width, height = texels.formatProperties.imageGranularity.width, texels.formatProperties.imageGranularity.height
    for part in subresources(buffer):
        if part.mip < texels.imageMipTailFirstLod:
            subresource = vk.ImageSubresource(aspectMask=image.aspect, mipLevel=part.mip, arrayLayer=part.slice)
            for y in range(0, part.height, height):
                for x in range(0, part.width, width):
                    extent = vk.Extent3D(width=min(width, part.width - x), height=min(height, part.height - y), depth=1)
                    yield vk.SparseImageMemoryBind(subresource=subresource, offset=vk.Offset3D(x=x, y=y), extent=extent)


def _tail_offsets(image: Image, aspect: Any) -> list[int]:
    single = aspect.formatProperties.flags & vk.SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT
    slices = range(1 if single else image.shape.array_slices)
    return [aspect.imageMipTailOffset + slice * aspect.imageMipTailStride for slice in slices]
