"""One run of a pipeline, from its shaders to the buffers that it wrote."""

from collections.abc import Mapping, Sequence

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import raster, root_arguments
from shadertrial.devices.d3d12.com import References
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.queue import Queue
from shadertrial.devices.d3d12.resources import DeviceResource
from shadertrial.devices.d3d12.root_signature import RootSignature
from shadertrial.devices.d3d12.signing import signed
from shadertrial.devices.protocol import DeviceError
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind, ResourceKind, Stage
from shadertrial.shaders.dxil_container import ContainerError


def execute(
    device: d3d.ID3D12Device, queue: Queue, references: References, pipeline: Pipeline, modules: Sequence[bytes]
) -> tuple[Buffer, ...]:
    if feature := _unsupported_feature(pipeline):
        raise UnsupportedError(f"the D3D12 back end does not support {feature}; --device offloader:PATH does")
    try:
        stages = {shader.stage: signed(module) for shader, module in zip(pipeline.shaders, modules, strict=True)}
        signature = RootSignature(device, references, pipeline, stages.get(Stage.COMPUTE) or stages[Stage.VERTEX])
    except ContainerError as error:
        raise DeviceError(f"Failed to read the shader: {error}.") from None
    state = _create_state(device, references, pipeline, stages, signature)

    recorder = Recorder(device, queue.begin(references), references)
    resources = root_arguments.bind(recorder, pipeline, signature)
    outputs: list[DeviceResource | raster.RenderTarget] = [each for each in resources if each.kind.writable]
    recorder.commands.SetPipelineState(state)
    if pipeline.kind is PipelineKind.COMPUTE:
        recorder.commands.Dispatch(*pipeline.dispatch.group_count)
    else:
        outputs.append(raster.RenderTarget(recorder, pipeline))
        raster.draw(recorder, pipeline)
    for output in outputs:
        output.copy_back()
    queue.finish(recorder.commands)

    written = {buffer.name: buffer for buffer in (output.read() for output in outputs)}
    return tuple(written.pop(buffer.name, buffer) for buffer in pipeline.buffers)


def _unsupported_feature(pipeline: Pipeline) -> str | None:
    if pipeline.kind in (PipelineKind.MESH, PipelineKind.RAY_TRACING):
        return f"{pipeline.kind.value} pipelines"
    if any(resource.kind is ResourceKind.ACCELERATION_STRUCTURE for resource in pipeline.resources):
        return "acceleration structures"
    return "reserved resources" if any(resource.is_reserved for resource in pipeline.resources) else None


def _create_state(
    device: d3d.ID3D12Device,
    references: References,
    pipeline: Pipeline,
    stages: Mapping[Stage, bytes],
    signature: RootSignature,
) -> d3d.ID3D12PipelineState:
    if pipeline.kind is PipelineKind.RASTER:
        return raster.create_state(device, references, pipeline, stages, signature.native)
    code = d3d.D3D12_SHADER_BYTECODE(stages[Stage.COMPUTE], len(stages[Stage.COMPUTE]))
    description = d3d.D3D12_COMPUTE_PIPELINE_STATE_DESC(signature.native.pointer, code)
    return references.create(d3d.ID3D12PipelineState, "create PSO", device.CreateComputePipelineState, description)
