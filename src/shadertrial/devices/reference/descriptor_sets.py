"""Binds a pipeline's resources as Vulkan does: at a set and a binding."""

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.resources import Resources
from shadertrial.pipeline.model import Pipeline


def bind_sets(resources: Resources, pipeline: Pipeline) -> None:
    for number, descriptor_set in enumerate(pipeline.descriptor_sets):
        for resource in descriptor_set.resources:
            name, where = resource.name, resource.vulkan_binding
            if where is None:
                raise DeviceError(f"No VulkanBinding provided for resource '{name}'")
            binding = resources.add(resource)
            if binding.counters:
                if where.counter_binding is None:
                    raise DeviceError(f"No CounterBinding provided for resource '{name}' with a counter")
                resources.bindings[number, where.counter_binding] = binding.counters
            resources.bindings[number, where.binding] = binding
