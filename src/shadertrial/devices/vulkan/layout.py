"""The pipeline layout, with its descriptor sets filled in and its push constants."""

import ctypes
from collections import Counter
from typing import Any

from shadertrial.devices.layout import align_up
from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.descriptor_sets import create_bindings
from shadertrial.devices.vulkan.descriptors import Binding
from shadertrial.devices.vulkan.interface import check_bindings
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.stages import require_stages, stage_bits
from shadertrial.devices.vulkan.structures import array, chain
from shadertrial.pipeline.model import PushConstantBlock, Stage

_COMBINED = vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
_LIMITS = {
    "Samplers": (vk.DESCRIPTOR_TYPE_SAMPLER, _COMBINED),
    "UniformBuffers": (vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER,),
    "StorageBuffers": (vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,),
    "SampledImages": (vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE, vk.DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, _COMBINED),
    "StorageImages": (vk.DESCRIPTOR_TYPE_STORAGE_IMAGE, vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER),
}
"""The descriptor types that count against each `maxPerStageDescriptor` limit."""


class Layout:
    """A pipeline's layout. Every resource is visible to every stage, as under one D3D12 root signature."""

    def __init__(self, job: Job) -> None:
        require_stages(job)
        self._job, self._stages = job, stage_bits(job.pipeline)
        self._constants = _push_constants(job)
        bindings = create_bindings(job)
        if not job.adapter.instance.validation:  # The layer says the same, with a VUID.
            for module in job.modules:
                check_bindings(module, {(binding.set, binding.number) for binding in bindings})
        set_count = max([len(job.pipeline.descriptor_sets), *(binding.set + 1 for binding in bindings)])
        job.adapter.check_limit("maxBoundDescriptorSets", set_count, "The number of descriptor sets")
        sizes = _pool_sizes(job, bindings)
        set_layouts = [self._set_layout([each for each in bindings if each.set == set]) for set in range(set_count)]
        ranges = [vk.PushConstantRange(stageFlags=self._stages, size=len(self._constants))] if self._constants else []
        info = vk.PipelineLayoutCreateInfo(pSetLayouts=set_layouts, pPushConstantRanges=ranges)
        self.handle = job.create("vkCreatePipelineLayout", info)
        self._sets = _create_sets(job, set_layouts, sizes, bindings) if bindings else []

    def bind(self, point: int, pipeline: int) -> None:
        api, commands = self._job.api, self._job.commands
        api.vkCmdBindPipeline(commands, point, pipeline)
        if self._sets:
            api.vkCmdBindDescriptorSets(commands, point, self.handle, 0, len(self._sets), self._sets, 0, None)
        if self._constants:
            api.vkCmdPushConstants(commands, self.handle, self._stages, 0, len(self._constants), self._constants)

    def _set_layout(self, bindings: list[Binding]) -> int:
        info = vk.DescriptorSetLayoutCreateInfo(
            pBindings=[
                vk.DescriptorSetLayoutBinding(
                    binding=each.number, descriptorType=_type(each), descriptorCount=each.size, stageFlags=self._stages
                )
                for each in bindings
            ]
        )
        if any(binding.heap for binding in bindings):
            chain(info, *_heap_options(bindings))
        return self._job.create("vkCreateDescriptorSetLayout", info)


def _type(binding: Binding) -> int:
    first, *others = binding.types
    return vk.DESCRIPTOR_TYPE_MUTABLE_EXT if others else first


def _heap_options(bindings: list[Binding]) -> list[Any]:
    flags = [vk.DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT if binding.heap else 0 for binding in bindings]
    options = [vk.DescriptorSetLayoutBindingFlagsCreateInfo(pBindingFlags=flags)]
    if any(len(binding.types) > 1 for binding in bindings):
        lists = [
            vk.MutableDescriptorTypeListEXT(pDescriptorTypes=binding.types if len(binding.types) > 1 else [])
            for binding in bindings
        ]
        options.append(vk.MutableDescriptorTypeCreateInfoEXT(pMutableDescriptorTypeLists=lists))
    return options


def _pool_sizes(job: Job, bindings: list[Binding]) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for binding in bindings:
        sizes[_type(binding)] += binding.size
    for name, types in _LIMITS.items():
        if count := sum(sizes.get(type, 0) for type in types):
            job.adapter.check_limit(f"maxPerStageDescriptor{name}", count, "The number of such descriptors")
    return sizes


def _create_sets(job: Job, set_layouts: list[int], sizes: Counter[int], bindings: list[Binding]) -> Any:
    pool_sizes = [vk.DescriptorPoolSize(type=type, descriptorCount=count) for type, count in sizes.items()]
    pool = job.create(
        "vkCreateDescriptorPool", vk.DescriptorPoolCreateInfo(maxSets=len(set_layouts), pPoolSizes=pool_sizes)
    )
    sets = array(ctypes.c_uint64, [0] * len(set_layouts))
    job.api.vkAllocateDescriptorSets(
        job.device, vk.DescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=set_layouts), sets
    )
    writes = [
        vk.WriteDescriptorSet(
            dstSet=sets[binding.set],
            dstBinding=binding.number,
            dstArrayElement=element,
            descriptorType=descriptors.type,
            descriptorCount=descriptors.size,
            **descriptors.source,
        )
        for binding in bindings
        for element, descriptors in binding.contents.items()
    ]
    job.api.vkUpdateDescriptorSets(job.device, len(writes), array(vk.WriteDescriptorSet, writes), 0, None)
    return sets


def _push_constants(job: Job) -> bytes:
    """Merge the push constants of all stages, each at its offset, since Vulkan's stages share one block."""
    values = tuple(value for block in job.pipeline.push_constants for value in block.values)
    if not values:
        return b""
    size = align_up(max(value.offset + len(value.data) for value in values), 4)
    job.adapter.check_limit("maxPushConstantsSize", size, "The size of the push constants")
    return PushConstantBlock(stage=Stage.COMPUTE, values=values).content.ljust(size, b"\0")
