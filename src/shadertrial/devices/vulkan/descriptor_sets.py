"""Gives each resource of a pipeline its binding in a descriptor set."""

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.vulkan.descriptors import Binding, create_counters, create_descriptors
from shadertrial.devices.vulkan.job import Job
from shadertrial.errors import UnsupportedError

MAX_BINDING = 1_000_000
"""Vulkan sets no limit, and a driver may spend memory on every number up to the highest."""


def create_bindings(job: Job) -> list[Binding]:
    bindings, dynamic = [], []
    for index, descriptor_set in enumerate(job.pipeline.descriptor_sets):
        for resource in descriptor_set.resources:
            if resource.heap_index is not None:
                dynamic.append(resource)
                continue
            place = resource.vulkan_binding
            if place is None:
                raise DeviceError(f"No VulkanBinding provided for '{resource.name}'")
            bindings.append(Binding(index, place.binding, {0: create_descriptors(job, resource)}))
            if place.counter_binding is not None:
                bindings.append(Binding(index, place.counter_binding, {0: create_counters(job, resource)}))
            elif resource.has_counter:
                raise DeviceError(f"No CounterBinding provided for resource '{resource.name}' with a counter")
    if dynamic:
        from shadertrial.devices.vulkan.heaps import heap_bindings

        bindings += heap_bindings(job, dynamic, bindings)
    _check_numbers(bindings)
    return bindings


def _check_numbers(bindings: list[Binding]) -> None:
    taken = set()
    for set_index, number, *_ in bindings:
        if number > MAX_BINDING:
            raise UnsupportedError(f"VulkanBinding {number} is over the limit of {MAX_BINDING}.")
        if (set_index, number) in taken:
            raise DeviceError(f"Descriptor set {set_index} has two resources or counters at VulkanBinding {number}.")
        taken.add((set_index, number))
