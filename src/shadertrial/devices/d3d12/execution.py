"""One run of a pipeline, from its shaders to the buffers that it wrote."""

from collections.abc import Sequence

from shadertrial.devices.d3d12 import acceleration, mesh, raster, ray_tracing, root_arguments
from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.d3d12.resources import DeviceResource
from shadertrial.devices.d3d12.root_signature import RootSignature
from shadertrial.devices.d3d12.runtime import Runtime
from shadertrial.devices.d3d12.signing import signed
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind, Stage


def execute(runtime: Runtime, recorder: Recorder, pipeline: Pipeline, modules: Sequence[bytes]) -> tuple[Buffer, ...]:
    signed_once = {module: signed(module) for module in dict.fromkeys(modules)}
    modules = [signed_once[module] for module in modules]
    stages = {shader.stage: module for shader, module in zip(pipeline.shaders, modules, strict=True)}
    first = stages.get(Stage.VERTEX) or stages.get(Stage.MESH) or modules[0]
    signature = RootSignature(runtime, recorder, pipeline, first)

    resources = root_arguments.bind(recorder, pipeline, signature, acceleration.build_structures(recorder, pipeline))
    outputs: list[DeviceResource | raster.RenderTarget] = [each for each in resources if each.kind.writable]
    if pipeline.kind is PipelineKind.COMPUTE:
        _dispatch(recorder, pipeline, first, signature.native)
    elif pipeline.kind is PipelineKind.RAY_TRACING:
        ray_tracing.trace_rays(recorder, pipeline, modules, signature.native)
    else:
        outputs.append(raster.RenderTarget(recorder, pipeline))
        draw = mesh.draw if pipeline.kind is PipelineKind.MESH else raster.draw
        draw(recorder, pipeline, stages, signature.native)
    for output in outputs:
        output.copy_back()
    recorder.queue.finish(recorder.commands)

    written = {buffer.name: buffer for buffer in (output.read() for output in outputs)}
    return tuple(written.pop(buffer.name, buffer) for buffer in pipeline.buffers)


def _dispatch(recorder: Recorder, pipeline: Pipeline, module: bytes, signature: d3d.ID3D12RootSignature) -> None:
    code = d3d.D3D12_SHADER_BYTECODE(module, len(module))
    description = d3d.D3D12_COMPUTE_PIPELINE_STATE_DESC(signature.pointer, code)
    create = recorder.device.CreateComputePipelineState
    state = recorder.references.create(d3d.ID3D12PipelineState, "create PSO", create, description)
    recorder.commands.SetPipelineState(state)
    recorder.commands.Dispatch(*pipeline.dispatch.group_count)
