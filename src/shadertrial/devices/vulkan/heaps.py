"""Dynamic resources: `ResourceDescriptorHeap` and `SamplerDescriptorHeap`.

DXC makes each heap an unbounded array at a binding that nothing else uses (its SPIR-V.rst, "ResourceDescriptorHeaps &
SamplerDescriptorHeaps"), and counters a third such array. Flags can move them, so the modules say where they are.
"""

from collections.abc import Iterator
from enum import Enum, auto

from shadertrial.devices.vulkan.descriptors import Binding, Descriptors, create_counters, create_descriptors
from shadertrial.devices.vulkan.job import Job
from shadertrial.pipeline.model import Resource, ResourceKind
from shadertrial.shaders.spirv import read_module


class _Heap(Enum):
    RESOURCES = auto()
    SAMPLERS = auto()
    COUNTERS = auto()


def heap_bindings(job: Job, resources: list[Resource], others: list[Binding]) -> list[Binding]:
    job.adapter.require("descriptorBindingPartiallyBound", "resources with a HeapIndex")
    contents: dict[_Heap, dict[int, Descriptors]] = {heap: {} for heap in _Heap}
    for resource in resources:
        heap = _Heap.SAMPLERS if resource.kind is ResourceKind.SAMPLER else _Heap.RESOURCES
        contents[heap][resource.heap_index or 0] = create_descriptors(job, resource)
        if resource.has_counter:
            contents[_Heap.COUNTERS][resource.heap_index or 0] = create_counters(job, resource)

    taken = {(binding.set, binding.number) for binding in others}
    places = {place: heap for code in set(job.modules) for place, heap in _unbounded_arrays(code) if place not in taken}
    bindings = [Binding(*place, contents[heap], heap=True) for place, heap in sorted(places.items()) if contents[heap]]
    for binding in bindings:
        if len(binding.types) > 1:
            job.adapter.require("mutableDescriptorType", "a descriptor heap with several kinds of resource")
            job.adapter.check_limit("maxPerStageResources", binding.size, "The size of the descriptor heap")
    return bindings


def _unbounded_arrays(code: bytes) -> Iterator[tuple[tuple[int, int], _Heap]]:
    """Yield the set and binding of each unbounded array in a module, and the heap that it would stand for."""
    module = read_module(code)
    for variable in module.variables:
        decorations, array = module.decorations(variable.result), module.type_of(variable.result).inner
        if array.kind == "RuntimeArray" and "Binding" in decorations:
            place = decorations.get("DescriptorSet", (0,))[0], decorations["Binding"][0]
            if module.names.get(variable.result, "").startswith("counter.var"):
                yield place, _Heap.COUNTERS
            else:
                yield place, _Heap.SAMPLERS if array.inner.kind == "Sampler" else _Heap.RESOURCES
