"""What the reference device takes for granted, and a conforming device need not grant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.swaps import Call
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import over_lanes
from shadertrial.records import ModuleFormat
from shadertrial.routes.replay.bounds.monitor import overflows
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import Caveat, CaveatKind, Indexing
from shadertrial.shaders.spirv import Instruction, Module, Type

# Vulkan, "Required Limits": the least that any device has.
_LEAST_INVOCATIONS = 128
_LEAST_SETS = 4
_LEAST_SHARED_BYTES = 16384
_RESOURCE_CLASSES = ("UniformConstant", "Uniform", "StorageBuffer")
_SIGNED_ARITHMETIC = ("OpIAdd", "OpISub", "OpIMul", "OpSNegate")
_CONFINED = (rules.UNDEFINED_VALUE, rules.INACTIVE_LANE, rules.OVERSIZED_SHIFT, rules.NEGATIVE_REMAINDER)
"""These give an undefined value, and do no more harm than that."""


def descriptor_array(module: Module, instruction: Instruction) -> Instruction | None:
    """The array of descriptors that an access chain picks from with its first index, or None for anything else."""
    if not instruction.op.endswith("AccessChain") or len(instruction.ids) < 2:
        return None
    base = module.definitions[instruction.ids[0]]
    is_resource = base.op == "OpVariable" and base.operands[0] in _RESOURCE_CLASSES
    return base if is_resource and module.types[base.type].inner.kind.endswith("Array") else None


def non_uniform_indexing(experiment: Experiment) -> Iterator[Indexing]:
    """Descriptor indices that vary within a workgroup. Each needs a feature (Vulkan, "Descriptor Set Interface")."""
    module, varying = experiment.module, set[int]()

    def watch(call: Call) -> Any:
        indices = over_lanes(call.operands[1], len(call.active)).reshape(-1, call.machine.batch.group_lanes)
        active = call.active.reshape(indices.shape)
        if any(len(np.unique(group[taking_part])) > 1 for group, taking_part in zip(indices, active, strict=True)):
            varying.add(call.instruction.index)
        return call.run(*call.operands)

    chains = {each.index: base for each in experiment.clean.executed if (base := descriptor_array(module, each))}
    if chains:
        experiment.replay(swaps=dict.fromkeys(chains, watch))
    for index in sorted(varying):
        chain, variable = module.instructions[index], chains[index]
        kind = _descriptor_kind(module.types[variable.type])
        yield Indexing(
            f"invocations of one workgroup pick different descriptors{locate(experiment, [chain])}",
            f"shader{kind}ArrayNonUniformIndexing",
        )


def _descriptor_kind(pointer: Type) -> str:
    element = pointer.inner.inner
    if element.kind == "Struct":
        is_uniform = pointer.storage == "Uniform" and "BufferBlock" not in element.decorations
        return "UniformBuffer" if is_uniform else "StorageBuffer"
    if element.kind != "Image":
        return "SampledImage"
    is_storage = element.operands[5] == 2
    if element.operands[1] == "Buffer":
        return "StorageTexelBuffer" if is_storage else "UniformTexelBuffer"
    return "StorageImage" if is_storage else "SampledImage"


def signed_overflows(experiment: Experiment) -> list[Instruction]:
    """The instructions that overflow and feed an operation on the sign. Anywhere else, every optimiser wraps."""
    executed, wrapped = experiment.clean.executed, set[int]()

    def watch(call: Call) -> Any:
        result = call.run(*call.operands)
        if (overflows(call.instruction.name, call.operands, result) & call.active).any():
            wrapped.add(call.instruction.index)
        return result

    read = {id for each in executed if Trait.READS_SIGN in traits_of(each.name) for id in each.ids}
    candidates = [each for each in executed if each.name in _SIGNED_ARITHMETIC and each.result in read]
    if experiment.module.format is ModuleFormat.DXIL:  # It marks the arithmetic that is signed in the source.
        candidates = [each for each in candidates if "NoSignedWrap" in experiment.module.decorations(each.result)]
    if candidates:
        experiment.replay(swaps={each.index: watch for each in candidates})
    return [each for each in candidates if each.index in wrapped and each in experiment.makers]


def image_formats(experiment: Experiment) -> Iterator[Caveat]:
    """Images whose format is not their view's. They read as undefined (Vulkan, "Texel Input Validation Operations")."""
    module, pipeline = experiment.module, experiment.pipeline
    bound = {
        (number, each.vulkan_binding.binding): pipeline.buffer(each.name)
        for number, descriptor_set in enumerate(pipeline.descriptor_sets)
        for each in descriptor_set.resources
        if each.vulkan_binding and (each.kind.is_typed_buffer or each.kind.is_texture)
    }
    for variable in module.variables:
        decorations, image = module.decorations(variable.result), module.types[variable.type]
        while image.element and image.kind != "Image":
            image = image.element
        buffer = bound.get((*decorations.get("DescriptorSet", ()), *decorations.get("Binding", ())))
        if buffer and image.kind == "Image" and (declared := image.operands[6]) != "Unknown":
            suffix = {"F": "f", "D": "f", "I": "i"}.get(buffer.format[0], "ui")
            if declared != f"{'Rgba'[: buffer.channels]}{8 * buffer.format.size}{suffix}":
                yield Caveat(CaveatKind.IMAGE_FORMAT, buffer.name)


def sparse_resources(experiment: Experiment) -> Iterator[Caveat]:
    """What an unmapped tile reads as depends on a tier or a property of the device that is not recorded."""
    sparse = (each for each in experiment.pipeline.resources if each.is_reserved or each.tiles_mapped is not None)
    return (Caveat(CaveatKind.SPARSE_RESOURCE, each.name) for each in sparse)


def limits(experiment: Experiment) -> Iterator[Caveat]:
    """Ways in which the test goes beyond what every device can do. The failing device's own limits are not stored."""
    module = experiment.module
    if (lanes := experiment.program.group_lanes) > _LEAST_INVOCATIONS and not experiment.draws:
        yield Caveat(CaveatKind.MANY_INVOCATIONS, str(lanes))
    if (sets := len(experiment.pipeline.descriptor_sets)) > _LEAST_SETS:
        yield Caveat(CaveatKind.MANY_SETS, str(sets))
    shared = sum(_size(module.types[each.type].inner) for each in module.variables if each.operands[0] == "Workgroup")
    if shared > _LEAST_SHARED_BYTES:
        yield Caveat(CaveatKind.MUCH_SHARED_MEMORY, str(shared))


def stray_undefined_behaviour(observer: Observer) -> Iterator[Caveat]:
    """Undefined behaviour that need not stay in the value that it gives, whether or not the test checks that value."""
    origins = [*observer.labels.origins, *(origin for origin, _ in observer.events.values())]
    found = (each.rule for each in origins if each.rule and each.rule.undefined and each.rule not in _CONFINED)
    for name in sorted({rule.name for rule in found}):
        yield Caveat(CaveatKind.UNDEFINED_ELSEWHERE, name)


def _size(type: Type) -> int:
    if type.element:
        return type.count * _size(type.element)
    return sum(_size(member.type) for member in type.members) or type.width // 8 or 4
