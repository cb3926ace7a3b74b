"""Giving each parameter of the root signature its value."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.heaps import ShaderHeap, fill_heaps
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.resources import DeviceResource, range_type
from shadertrial.devices.d3d12.root_signature import RootSignature
from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import Pipeline, PipelineKind, Resource, ResourceKind, RootParameter
from shadertrial.shaders.root_signature import UNBOUNDED, Parameter, ParameterType, RangeType


class _Setters(Struct, frozen=True):
    signature: Callable[..., int]
    parameters: dict[ParameterType, Callable[..., int]]


class _Table(Struct, frozen=True):
    index: int
    samplers: bool
    start: int


def bind(recorder: Recorder, pipeline: Pipeline, signature: RootSignature) -> list[DeviceResource]:
    """Make all of the pipeline's resources and bind them."""
    _check(pipeline, signature.parameters)
    tables = _tables(pipeline, signature.parameters)
    heaps = [
        ShaderHeap(recorder, pipeline, samplers=kind, table_starts=[t.start for t in tables if t.samplers == kind])
        for kind in (False, True)
    ]
    # A signature that indexes the heaps directly has to be set after them.
    resources = fill_heaps(recorder, pipeline, *heaps)
    setters = _setters(recorder.commands, pipeline.kind)
    setters.signature(signature.native)
    for table in tables:
        setters.parameters[ParameterType.TABLE](table.index, heaps[table.samplers].gpu_handle(table.start))
    for index, argument in enumerate(pipeline.root_parameters):
        set_parameter = setters.parameters[signature.parameters[index].type]
        if argument.resource:
            resources.append(DeviceResource(recorder, argument.resource, pipeline.buffer(argument.resource.name)))
            set_parameter(index, resources[-1].elements[0].resource.GetGPUVirtualAddress())
        elif argument.kind == "Constant":
            data = pipeline.buffer(argument.name).data[0]
            set_parameter(index, len(data) // 4, data, 0)
    return resources


def _setters(commands: d3d.ID3D12GraphicsCommandList, kind: PipelineKind) -> _Setters:
    if kind is PipelineKind.COMPUTE:
        return _Setters(
            commands.SetComputeRootSignature,
            {
                ParameterType.TABLE: commands.SetComputeRootDescriptorTable,
                ParameterType.CONSTANTS: commands.SetComputeRoot32BitConstants,
                ParameterType.CBV: commands.SetComputeRootConstantBufferView,
                ParameterType.SRV: commands.SetComputeRootShaderResourceView,
                ParameterType.UAV: commands.SetComputeRootUnorderedAccessView,
            },
        )
    return _Setters(
        commands.SetGraphicsRootSignature,
        {
            ParameterType.TABLE: commands.SetGraphicsRootDescriptorTable,
            ParameterType.CONSTANTS: commands.SetGraphicsRoot32BitConstants,
            ParameterType.CBV: commands.SetGraphicsRootConstantBufferView,
            ParameterType.SRV: commands.SetGraphicsRootShaderResourceView,
            ParameterType.UAV: commands.SetGraphicsRootUnorderedAccessView,
        },
    )


def _tables(pipeline: Pipeline, parameters: Sequence[Parameter]) -> list[_Table]:
    """Lay the descriptor tables end to end, each as long as its ranges or, under `RootParameters`, as its set."""
    sets = iter(pipeline.descriptor_sets if pipeline.root_parameters else ())
    tables, following = [], [0, 0]
    for index, parameter in enumerate(parameters):
        if parameter.type is not ParameterType.TABLE:
            continue
        samplers = any(each.type is RangeType.SAMPLER for each in parameter.ranges)
        tables.append(_Table(index, samplers, following[samplers]))
        if not samplers and (descriptor_set := next(sets, None)):
            following[samplers] += sum(map(pipeline.array_size, filter(_in_view_table, descriptor_set.resources)))
        else:
            following[samplers] += sum(1 if each.count == UNBOUNDED else each.count for each in parameter.ranges)
    return tables


def _in_view_table(resource: Resource) -> bool:
    return resource.kind is not ResourceKind.SAMPLER and resource.heap_index is None


def _check(pipeline: Pipeline, parameters: Sequence[Parameter]) -> None:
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
