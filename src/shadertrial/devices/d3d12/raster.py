"""Drawing: the fixed-function state, the render target and the vertices."""

from collections.abc import Mapping
from ctypes import c_float, c_size_t

from msgspec.structs import replace

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.formats import dxgi_format
from shadertrial.devices.d3d12.heaps import Heap
from shadertrial.devices.d3d12.memory import DeviceTexture, Recorder, texture_description
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.textures import render_target
from shadertrial.pipeline.model import Buffer, Pipeline, Stage

_DEPTH_FORMAT = d3d.DXGI_FORMAT_D32_FLOAT_S8X24_UINT
_STAGE_FIELDS = {Stage.VERTEX: "VS", Stage.HULL: "HS", Stage.DOMAIN: "DS", Stage.GEOMETRY: "GS", Stage.PIXEL: "PS"}
_TOPOLOGIES = {
    "PointList": (d3d.D3D12_PRIMITIVE_TOPOLOGY_TYPE_POINT, d3d.D3D_PRIMITIVE_TOPOLOGY_POINTLIST),
    "LineList": (d3d.D3D12_PRIMITIVE_TOPOLOGY_TYPE_LINE, d3d.D3D_PRIMITIVE_TOPOLOGY_LINELIST),
    "TriangleList": (d3d.D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE, d3d.D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST),
    "PatchList": (d3d.D3D12_PRIMITIVE_TOPOLOGY_TYPE_PATCH, d3d.D3D_PRIMITIVE_TOPOLOGY_1_CONTROL_POINT_PATCHLIST),
}
_NO_BLENDING = d3d.D3D12_RENDER_TARGET_BLEND_DESC(
    SrcBlend=d3d.D3D12_BLEND_ONE,
    DestBlend=d3d.D3D12_BLEND_ZERO,
    BlendOp=d3d.D3D12_BLEND_OP_ADD,
    SrcBlendAlpha=d3d.D3D12_BLEND_ONE,
    DestBlendAlpha=d3d.D3D12_BLEND_ZERO,
    BlendOpAlpha=d3d.D3D12_BLEND_OP_ADD,
    LogicOp=d3d.D3D12_LOGIC_OP_NOOP,
    RenderTargetWriteMask=d3d.D3D12_COLOR_WRITE_ENABLE_ALL,
)


def fixed_function_state(pipeline: Pipeline) -> d3d.D3D12_GRAPHICS_PIPELINE_STATE_DESC:
    """The description of a pipeline, without its shaders, its root signature and its vertices."""
    target = _target_buffer(pipeline)
    return d3d.D3D12_GRAPHICS_PIPELINE_STATE_DESC(
        BlendState=d3d.D3D12_BLEND_DESC(RenderTarget=(_NO_BLENDING,) * d3d.D3D12_SIMULTANEOUS_RENDER_TARGET_COUNT),
        SampleMask=0xFFFFFFFF,
        RasterizerState=d3d.D3D12_RASTERIZER_DESC(
            d3d.D3D12_FILL_MODE_SOLID, d3d.D3D12_CULL_MODE_NONE, FrontCounterClockwise=True, DepthClipEnable=True
        ),
        DepthStencilState=d3d.D3D12_DEPTH_STENCIL_DESC(
            DepthEnable=True, DepthWriteMask=d3d.D3D12_DEPTH_WRITE_MASK_ALL, DepthFunc=d3d.D3D12_COMPARISON_FUNC_LESS
        ),
        PrimitiveTopologyType=_TOPOLOGIES[pipeline.bindings.topology][0],
        NumRenderTargets=1,
        RTVFormats=(dxgi_format(target.format, target.channels),),
        DSVFormat=_DEPTH_FORMAT,
        SampleDesc=d3d.DXGI_SAMPLE_DESC(Count=1),
    )


def _create_state(
    recorder: Recorder, pipeline: Pipeline, modules: Mapping[Stage, bytes], signature: d3d.ID3D12RootSignature
) -> d3d.ID3D12PipelineState:
    description = fixed_function_state(pipeline)
    description.pRootSignature, description.InputLayout = signature.pointer, _input_layout(pipeline)
    for stage, module in modules.items():
        setattr(description, _STAGE_FIELDS[stage], d3d.D3D12_SHADER_BYTECODE(module, len(module)))
    create = recorder.device.CreateGraphicsPipelineState
    return recorder.references.create(d3d.ID3D12PipelineState, "create graphics PSO", create, description)


def _input_layout(pipeline: Pipeline) -> d3d.D3D12_INPUT_LAYOUT_DESC:
    elements = [
        d3d.D3D12_INPUT_ELEMENT_DESC(
            SemanticName=attribute.name.encode(),
            Format=dxgi_format(attribute.format, attribute.channels),
            AlignedByteOffset=attribute.offset,
            InputSlotClass=d3d.D3D12_INPUT_CLASSIFICATION_PER_VERTEX_DATA,
        )
        for attribute in pipeline.bindings.vertex_attributes
    ]
    array = (d3d.D3D12_INPUT_ELEMENT_DESC * len(elements))(*elements)
    return d3d.D3D12_INPUT_LAYOUT_DESC(array if elements else None, len(elements))


def _target_buffer(pipeline: Pipeline) -> Buffer:
    buffer = render_target(pipeline)
    if (buffer.output_props.mip_levels, buffer.output_props.array_slices) != (1, 1):
        raise DeviceError(f"Render target '{buffer.name}' must have one mip level and one slice.")
    return buffer


class RenderTarget:
    """A render target and its depth buffer. Making one records the commands that clear and bind them."""

    def __init__(self, recorder: Recorder, pipeline: Pipeline) -> None:
        self._buffer = buffer = _target_buffer(pipeline)
        self._texture = DeviceTexture(
            recorder,
            buffer,
            d3d.D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET,
            d3d.D3D12_RESOURCE_STATE_RENDER_TARGET,
            d3d.D3D12_CLEAR_VALUE(Format=dxgi_format(buffer.format, buffer.channels)),
        )
        depth = recorder.resource(
            texture_description(buffer, _DEPTH_FORMAT, d3d.D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL),
            d3d.D3D12_RESOURCE_STATE_DEPTH_WRITE,
            clear=d3d.D3D12_CLEAR_VALUE(Format=_DEPTH_FORMAT, DepthStencil=d3d.D3D12_DEPTH_STENCIL_VALUE(1.0, 0)),
        )
        color_view = Heap(recorder, d3d.D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1).cpu_handle(0)
        depth_view = Heap(recorder, d3d.D3D12_DESCRIPTOR_HEAP_TYPE_DSV, 1).cpu_handle(0)
        recorder.device.CreateRenderTargetView(self._texture.resource, None, color_view)
        recorder.device.CreateDepthStencilView(depth, None, depth_view)

        commands, width, height = recorder.commands, buffer.output_props.width, buffer.output_props.height
        commands.OMSetRenderTargets(1, c_size_t(color_view), False, c_size_t(depth_view))
        commands.ClearRenderTargetView(color_view, (c_float * 4)(), 0, None)
        commands.ClearDepthStencilView(depth_view, d3d.D3D12_CLEAR_FLAG_DEPTH, 1.0, 0, 0, None)
        commands.RSSetViewports(1, d3d.D3D12_VIEWPORT(Width=width, Height=height, MaxDepth=1.0))
        commands.RSSetScissorRects(1, d3d.RECT(right=width, bottom=height))

    def copy_back(self) -> None:
        self._texture.copy_back()

    def read(self) -> Buffer:
        pixels, (first, *rest) = self._texture.read(), self._buffer.data
        return replace(self._buffer, data=(pixels + first[len(pixels) :], *rest))


def draw(
    recorder: Recorder, pipeline: Pipeline, modules: Mapping[Stage, bytes], signature: d3d.ID3D12RootSignature
) -> None:
    recorder.commands.SetPipelineState(_create_state(recorder, pipeline, modules, signature))
    bindings = pipeline.bindings
    if bindings.vertex_buffer:
        data = pipeline.buffer(bindings.vertex_buffer).data[0]
        view = d3d.D3D12_VERTEX_BUFFER_VIEW(recorder.address_of(data), len(data), bindings.vertex_stride)
        recorder.commands.IASetVertexBuffers(0, 1, view)
    topology = _TOPOLOGIES[bindings.topology][1]
    if bindings.topology == "PatchList":
        topology += (bindings.patch_control_points or 1) - 1  # The patch lists are numbered by their size.
    recorder.commands.IASetPrimitiveTopology(topology)
    recorder.commands.DrawInstanced(pipeline.vertex_count, 1, 0, 0)
