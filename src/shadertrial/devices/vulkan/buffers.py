"""Buffers of every kind, their typed views and their counters."""

from functools import partial
from typing import Any

from shadertrial.devices.layout import mapped_size
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.textures import texel_size
from shadertrial.devices.vulkan import formats, memory, vk
from shadertrial.devices.vulkan.arena import Span
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Buffer, Resource, ResourceKind

_USAGES = {
    ResourceKind.BUFFER: vk.BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT,
    ResourceKind.RW_BUFFER: vk.BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT,
    ResourceKind.CONSTANT_BUFFER: vk.BUFFER_USAGE_UNIFORM_BUFFER_BIT,
}
_STORAGE = vk.BUFFER_USAGE_STORAGE_BUFFER_BIT


def raw_buffers(job: Job, resource: Resource) -> list[Any]:
    """A `VkDescriptorBufferInfo` for each element."""
    buffer = job.pipeline.buffer(resource.name)
    limit = "maxUniformBufferRange" if resource.kind is ResourceKind.CONSTANT_BUFFER else "maxStorageBufferRange"
    _check_size(job, limit, buffer.size, f"The size of '{buffer.name}'")
    return [_whole(handle) for handle in _create(job, resource, buffer)]


def typed_buffers(job: Job, resource: Resource) -> list[int]:
    """A `VkBufferView` for each element."""
    buffer = job.pipeline.buffer(resource.name)
    format = formats.vulkan_format(buffer.format, buffer.channels, buffer.name)
    _check_format(job, resource, buffer, format)
    _check_size(job, "maxTexelBufferElements", buffer.size // texel_size(buffer), f"The length of '{buffer.name}'")
    return [
        job.create("vkCreateBufferView", vk.BufferViewCreateInfo(buffer=handle, format=format, range=vk.WHOLE_SIZE))
        for handle in _create(job, resource, buffer)
    ]


def counters(job: Job, resource: Resource) -> list[Any]:
    """A `VkDescriptorBufferInfo` for each element's counter, which starts at zero."""
    placed = [_place(job, bytes(4), _STORAGE, True) for _ in range(job.pipeline.array_size(resource))]
    if resource.has_counter:
        job.counters[resource.name] = [span for _, span in placed]
    return [_whole(handle) for handle, _ in placed]


def _check_size(job: Job, limit: str, size: int, what: str) -> None:
    """Refuse a size over the device's limit. On a CPU driver only note it: those report small limits, and cope."""
    try:
        job.adapter.check_limit(limit, size, what)
    except DeviceError as error:
        if not job.adapter.software:
            raise
        job.note_invalid_use(str(error))


def _check_format(job: Job, resource: Resource, buffer: Buffer, format: int) -> None:
    """Refuse a format that the device lacks. If only RWBuffer lists it, just note that: NVIDIA still reads it."""
    listed = job.adapter.format_properties(format).bufferFeatures
    writes = listed & vk.FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT
    if not (writes if resource.kind.writable else listed & vk.FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT):
        fault = formats.unsupported(buffer.format, buffer.channels, buffer.name, f"a {resource.kind}")
        if not writes:
            raise DeviceError(fault)
        job.note_invalid_use(fault)


def _whole(handle: int) -> Any:
    return vk.DescriptorBufferInfo(buffer=handle, range=vk.WHOLE_SIZE)


def _create(job: Job, resource: Resource, buffer: Buffer) -> list[int]:
    if not buffer.size:
        raise DeviceError(f"Buffer '{buffer.name}' is empty, and Vulkan cannot bind an empty buffer.")
    usage, writable = _USAGES.get(resource.kind, _STORAGE), resource.kind.writable
    if resource.is_reserved and _is_sparse(job, resource, buffer):
        from shadertrial.devices.vulkan.sparse import sparse_buffer

        placed = [sparse_buffer(job, data, usage, writable, mapped_size(resource, len(data))) for data in buffer.data]
    else:
        placed = [_place(job, data, usage, writable) for data in buffer.data]
    if writable:
        job.data[buffer.name] = [span for _, span in placed]
    return [handle for handle, _ in placed]


def _is_sparse(job: Job, resource: Resource, buffer: Buffer) -> bool:
    """Whether a reserved buffer must be sparse. A fully mapped one can be ordinary, since a shader cannot tell."""
    return mapped_size(resource, buffer.size) < buffer.size or "sparseResidencyBuffer" in job.adapter.features.enabled


def _place(job: Job, data: bytes, usage: int, writable: bool) -> tuple[int, Span]:
    handle, requirements = memory.create_buffer(job, len(data), usage)
    span = job.storage.place(data, requirements.alignment, requirements.size)
    job.api.vkBindBufferMemory(job.device, handle, span.block.device.memory, span.offset)
    if writable and job.storage.staged:
        job.downloads.append(partial(span.block.download, span.offset, span.size))
    return handle, span
