"""Mesh pipelines, whose state can only be given as a stream of subobjects."""

import ctypes
from collections.abc import Mapping
from ctypes import c_uint32, c_void_p
from typing import Any

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12 import raster
from shadertrial.devices.d3d12.memory import Recorder
from shadertrial.devices.layout import align_up
from shadertrial.pipeline.model import Pipeline, Stage

_STAGE_TYPES = {
    Stage.AMPLIFICATION: d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_AS,
    Stage.MESH: d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_MS,
    Stage.PIXEL: d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PS,
}
# Direct3D's default, which upstream's offloader keeps for meshes. Its other pipelines cull nothing.
_RASTERIZER = d3d.D3D12_RASTERIZER_DESC(d3d.D3D12_FILL_MODE_SOLID, d3d.D3D12_CULL_MODE_BACK, DepthClipEnable=True)


def draw(
    recorder: Recorder, pipeline: Pipeline, modules: Mapping[Stage, bytes], signature: d3d.ID3D12RootSignature
) -> None:
    state = raster.fixed_function_state(pipeline)
    formats = (c_uint32 * (len(state.RTVFormats) + 1))(*state.RTVFormats, state.NumRenderTargets)
    subobjects = {
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_ROOT_SIGNATURE: c_void_p(signature.pointer),
        **{_STAGE_TYPES[stage]: d3d.D3D12_SHADER_BYTECODE(module, len(module)) for stage, module in modules.items()},
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_BLEND: state.BlendState,
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_MASK: c_uint32(state.SampleMask),
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RASTERIZER: _RASTERIZER,
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL: state.DepthStencilState,
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PRIMITIVE_TOPOLOGY: c_uint32(state.PrimitiveTopologyType),
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RENDER_TARGET_FORMATS: formats,
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL_FORMAT: c_uint32(state.DSVFormat),
        d3d.D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_DESC: state.SampleDesc,
    }
    stream = b"".join(_pack(type, value) for type, value in subobjects.items())
    description, references = d3d.D3D12_PIPELINE_STATE_STREAM_DESC(len(stream), stream), recorder.references
    create = references.query(d3d.ID3D12Device5, recorder.device).CreatePipelineState
    commands = references.query(d3d.ID3D12GraphicsCommandList6, recorder.commands)
    commands.SetPipelineState(references.create(d3d.ID3D12PipelineState, "create mesh shader PSO", create, description))
    commands.DispatchMesh(*pipeline.dispatch.group_count)


def _pack(type: int, value: Any) -> bytes:
    """A subobject as a stream holds it: a structure of its type and its value, padded to a pointer's size."""
    packed = bytes(c_uint32(type)).ljust(ctypes.alignment(value), b"\0") + bytes(value)
    return packed.ljust(align_up(len(packed), ctypes.sizeof(c_void_p)), b"\0")
