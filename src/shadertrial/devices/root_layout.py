"""Where Direct3D 12 finds a pipeline's resources: in which slots of its heaps, and through which root parameters."""

from collections.abc import Sequence

from msgspec import Struct

from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import Pipeline, Resource, ResourceKind, RootParameter
from shadertrial.shaders.root_signature import UNBOUNDED, Parameter, ParameterType, RangeType


class Table(Struct, frozen=True):
    """A root parameter that is a descriptor table."""

    index: int
    samplers: bool
    """Whether it lies in the heap of samplers."""
    start: int


def range_type(kind: ResourceKind) -> RangeType:
    if kind is ResourceKind.SAMPLER:
        return RangeType.SAMPLER
    if kind is ResourceKind.CONSTANT_BUFFER:
        return RangeType.CBV
    return RangeType.UAV if kind.writable else RangeType.SRV


def heap_slots(pipeline: Pipeline, *, samplers: bool) -> list[tuple[Resource, int]]:
    """Each resource's first slot. They fill their heap in the order of their sets, unless they give a `HeapIndex`."""
    slots, following = [], 0
    for descriptor_set in pipeline.descriptor_sets:
        for resource in descriptor_set.resources:
            if (resource.kind is ResourceKind.SAMPLER) != samplers:
                continue
            if resource.heap_index is None:
                slots.append((resource, following))
                following += pipeline.array_size(resource)
            else:
                slots.append((resource, resource.heap_index))
    return slots


def tables(pipeline: Pipeline, parameters: Sequence[Parameter]) -> list[Table]:
    """Lay the descriptor tables end to end, each as long as its ranges or, under `RootParameters`, as its set."""
    sets = iter(pipeline.descriptor_sets if pipeline.root_parameters else ())
    found, following = [], [0, 0]
    for index, parameter in enumerate(parameters):
        if parameter.type is not ParameterType.TABLE:
            continue
        samplers = any(each.type is RangeType.SAMPLER for each in parameter.ranges)
        found.append(Table(index, samplers, following[samplers]))
        if not samplers and (descriptor_set := next(sets, None)):
            following[samplers] += sum(map(pipeline.array_size, filter(_in_view_table, descriptor_set.resources)))
        else:
            following[samplers] += sum(1 if each.count == UNBOUNDED else each.count for each in parameter.ranges)
    return found


def _in_view_table(resource: Resource) -> bool:
    return resource.kind is not ResourceKind.SAMPLER and resource.heap_index is None


def check_arguments(pipeline: Pipeline, parameters: Sequence[Parameter]) -> None:
    """Refuse arguments that do not fit the root signature. Without the debug layer they would crash the driver."""
    arguments = pipeline.root_parameters
    if not arguments and any(parameter.type is not ParameterType.TABLE for parameter in parameters):
        raise DeviceError("A root signature with constants or root descriptors needs RootParameters.")
    for index, (argument, declared) in enumerate(zip(arguments, parameters, strict=False)):
        given = _type_of(pipeline, argument)
        if given is not declared.type:
            raise DeviceError(
                f"Root parameter {index} is {given.name}, and the root signature has {declared.type.name}."
            )
        if given is ParameterType.CONSTANTS and pipeline.buffer(argument.name).size // 4 > declared.values:
            raise DeviceError(f"Root constant '{argument.name}' has more than the {declared.values} values declared.")
    if len(arguments) > len(parameters):
        raise DeviceError(f"There are {len(arguments)} RootParameters, and the root signature has {len(parameters)}.")


def _type_of(pipeline: Pipeline, argument: RootParameter) -> ParameterType:
    if argument.resource:
        if pipeline.array_size(argument.resource) != 1:
            raise DeviceError("Root descriptor cannot refer to resource arrays.")
        if not argument.resource.kind.is_buffer:
            raise DeviceError("Root descriptor can only refer to buffers.")
        return ParameterType[range_type(argument.resource.kind).name]
    if argument.kind != "Constant":
        return ParameterType.TABLE
    if len(pipeline.buffer(argument.name).data) != 1:
        raise DeviceError("Root constant cannot refer to resource arrays.")
    return ParameterType.CONSTANTS
