"""Giving each parameter of the root signature its value."""

from collections.abc import Callable

from msgspec import Struct

from shadertrial.devices import root_layout
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.acceleration import TopLevels
from shadertrial.devices.d3d12.heaps import ShaderHeap, fill_heaps
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.resources import DeviceResource
from shadertrial.devices.d3d12.root_signature import RootSignature
from shadertrial.pipeline.model import Pipeline, PipelineKind
from shadertrial.shaders.root_signature import ParameterType


class _Setters(Struct, frozen=True):
    signature: Callable[..., int]
    parameters: dict[ParameterType, Callable[..., int]]


def bind(
    recorder: Recorder, pipeline: Pipeline, signature: RootSignature, structures: TopLevels
) -> list[DeviceResource]:
    """Make all of the pipeline's resources and bind them."""
    root_layout.check_arguments(pipeline, signature.parameters)
    tables = root_layout.tables(pipeline, signature.parameters)
    heaps = [
        ShaderHeap(recorder, pipeline, samplers=kind, table_starts=[t.start for t in tables if t.samplers == kind])
        for kind in (False, True)
    ]
    # A signature that indexes the heaps directly has to be set after them.
    resources = fill_heaps(recorder, pipeline, structures, *heaps)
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
    if kind in (PipelineKind.COMPUTE, PipelineKind.RAY_TRACING):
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
