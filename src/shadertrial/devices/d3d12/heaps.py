"""Descriptor heaps, and where each of a pipeline's resources lies in them."""

from collections.abc import Sequence
from ctypes import c_void_p

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import views
from shadertrial.devices.d3d12.acceleration import TopLevels
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.resources import DeviceResource
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.root_layout import heap_slots
from shadertrial.pipeline.model import Pipeline, ResourceKind

_LARGEST_HEAPS = (
    d3d.D3D12_MAX_SHADER_VISIBLE_DESCRIPTOR_HEAP_SIZE_TIER_1,
    d3d.D3D12_MAX_SHADER_VISIBLE_SAMPLER_HEAP_SIZE,
)


class Heap:
    def __init__(self, recorder: Recorder, type: int, size: int, flags: int = 0) -> None:
        self.native = recorder.references.create(
            d3d.ID3D12DescriptorHeap,
            "create descriptor heap",
            recorder.device.CreateDescriptorHeap,
            d3d.D3D12_DESCRIPTOR_HEAP_DESC(type, size, flags),
        )
        self._increment = recorder.device.GetDescriptorHandleIncrementSize(type)

    def cpu_handle(self, index: int) -> int:
        start = d3d.D3D12_CPU_DESCRIPTOR_HANDLE()
        self.native.GetCPUDescriptorHandleForHeapStart(start)
        return int(start.ptr) + index * self._increment

    def gpu_handle(self, index: int) -> int:
        start = d3d.D3D12_GPU_DESCRIPTOR_HANDLE()
        self.native.GetGPUDescriptorHandleForHeapStart(start)
        return int(start.ptr) + index * self._increment


class ShaderHeap(Heap):
    """A heap that shaders see."""

    def __init__(self, recorder: Recorder, pipeline: Pipeline, *, samplers: bool, table_starts: Sequence[int]) -> None:
        self.slots = heap_slots(pipeline, samplers=samplers)
        ends = [start + 1 for start in (0, *table_starts)]
        ends += [index + pipeline.array_size(resource) for resource, index in self.slots]
        if max(ends) > _LARGEST_HEAPS[samplers]:
            raise DeviceError(f"The pipeline needs a heap of {max(ends)} descriptors, past the limit of Direct3D 12.")
        type = d3d.D3D12_DESCRIPTOR_HEAP_TYPE_SAMPLER if samplers else d3d.D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV
        super().__init__(recorder, type, max(ends), d3d.D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE)


def fill_heaps(
    recorder: Recorder, pipeline: Pipeline, structures: TopLevels, heap: ShaderHeap, sampler_heap: ShaderHeap
) -> list[DeviceResource]:
    """Make every resource of the descriptor sets, write its descriptors and bind both heaps."""
    resources = []
    for resource, index in heap.slots:
        if resource.kind is ResourceKind.ACCELERATION_STRUCTURE:
            for element, address in enumerate(structures[resource.name]):
                views.write_structure(recorder.device, address, heap.cpu_handle(index + element))
            continue
        resources.append(DeviceResource(recorder, resource, pipeline.buffer(resource.name)))
        for element in range(pipeline.array_size(resource)):
            views.write_view(recorder.device, resources[-1], element, heap.cpu_handle(index + element))
    for resource, index in sampler_heap.slots:
        views.write_sampler(recorder.device, pipeline.sampler(resource.name), sampler_heap.cpu_handle(index))
    recorder.commands.SetDescriptorHeaps(2, (c_void_p * 2)(heap.native.pointer, sampler_heap.native.pointer))
    return resources
