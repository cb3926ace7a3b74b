"""Direct3D 12, as far as the back end uses it. Written by scripts/generate_d3d12.py: do not edit."""

from ctypes import (
    POINTER,
    Structure,
    Union,
    c_char_p,
    c_float,
    c_int32,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)

from shadertrial.devices.d3d12.com import Interface, Method, guid

D3D12_BLEND_ONE = 2
D3D12_BLEND_OP_ADD = 1
D3D12_BLEND_ZERO = 1
D3D12_BUFFER_SRV_FLAG_RAW = 1
D3D12_BUFFER_UAV_FLAG_RAW = 1
D3D12_CLEAR_FLAG_DEPTH = 1
D3D12_COLOR_WRITE_ENABLE_ALL = 15
D3D12_COMMAND_LIST_TYPE_DIRECT = 0
D3D12_COMPARISON_FUNC_ALWAYS = 8
D3D12_COMPARISON_FUNC_EQUAL = 3
D3D12_COMPARISON_FUNC_GREATER = 5
D3D12_COMPARISON_FUNC_GREATER_EQUAL = 7
D3D12_COMPARISON_FUNC_LESS = 2
D3D12_COMPARISON_FUNC_LESS_EQUAL = 4
D3D12_COMPARISON_FUNC_NEVER = 1
D3D12_COMPARISON_FUNC_NOT_EQUAL = 6
D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT = 256
D3D12_CULL_MODE_BACK = 3
D3D12_CULL_MODE_NONE = 1
D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING = 5768
D3D12_DEPTH_WRITE_MASK_ALL = 1
D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE = 1
D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV = 0
D3D12_DESCRIPTOR_HEAP_TYPE_DSV = 3
D3D12_DESCRIPTOR_HEAP_TYPE_RTV = 2
D3D12_DESCRIPTOR_HEAP_TYPE_SAMPLER = 1
D3D12_DESCRIPTOR_RANGE_OFFSET_APPEND = 4294967295
D3D12_DEVICE_FACTORY_FLAG_ALLOW_RETURNING_EXISTING_DEVICE = 1
D3D12_FEATURE_D3D12_OPTIONS = 0
D3D12_FEATURE_D3D12_OPTIONS1 = 8
D3D12_FEATURE_D3D12_OPTIONS4 = 23
D3D12_FEATURE_D3D12_OPTIONS5 = 27
D3D12_FEATURE_D3D12_OPTIONS7 = 32
D3D12_FEATURE_D3D12_OPTIONS9 = 37
D3D12_FEATURE_ROOT_SIGNATURE = 12
D3D12_FEATURE_SHADER_MODEL = 7
D3D12_FILL_MODE_SOLID = 3
D3D12_FILTER_REDUCTION_TYPE_COMPARISON = 1
D3D12_FILTER_REDUCTION_TYPE_SHIFT = 7
D3D12_FILTER_TYPE_LINEAR = 1
D3D12_FILTER_TYPE_POINT = 0
D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS = 192
D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES = 68
D3D12_HEAP_FLAG_NONE = 0
D3D12_HEAP_TYPE_DEFAULT = 1
D3D12_HEAP_TYPE_READBACK = 3
D3D12_HEAP_TYPE_UPLOAD = 2
D3D12_HIT_GROUP_TYPE_PROCEDURAL_PRIMITIVE = 1
D3D12_HIT_GROUP_TYPE_TRIANGLES = 0
D3D12_INPUT_CLASSIFICATION_PER_VERTEX_DATA = 0
D3D12_LOGIC_OP_NOOP = 4
D3D12_MAG_FILTER_SHIFT = 2
D3D12_MAX_SHADER_VISIBLE_DESCRIPTOR_HEAP_SIZE_TIER_1 = 1000000
D3D12_MAX_SHADER_VISIBLE_SAMPLER_HEAP_SIZE = 2048
D3D12_MESSAGE_SEVERITY_CORRUPTION = 0
D3D12_MESSAGE_SEVERITY_ERROR = 1
D3D12_MESSAGE_SEVERITY_WARNING = 2
D3D12_MIN_FILTER_SHIFT = 4
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_AS = 24
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_BLEND = 8
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL = 11
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL_FORMAT = 16
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_MS = 25
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PRIMITIVE_TOPOLOGY = 14
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PS = 2
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RASTERIZER = 10
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RENDER_TARGET_FORMATS = 15
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_ROOT_SIGNATURE = 0
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_DESC = 17
D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_MASK = 9
D3D12_PRIMITIVE_TOPOLOGY_TYPE_LINE = 2
D3D12_PRIMITIVE_TOPOLOGY_TYPE_PATCH = 4
D3D12_PRIMITIVE_TOPOLOGY_TYPE_POINT = 1
D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE = 3
D3D12_RAYTRACING_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL = 1
D3D12_RAYTRACING_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL = 0
D3D12_RAYTRACING_GEOMETRY_FLAG_OPAQUE = 1
D3D12_RAYTRACING_GEOMETRY_TYPE_PROCEDURAL_PRIMITIVE_AABBS = 1
D3D12_RAYTRACING_GEOMETRY_TYPE_TRIANGLES = 0
D3D12_RAYTRACING_SHADER_RECORD_BYTE_ALIGNMENT = 32
D3D12_RAYTRACING_SHADER_TABLE_BYTE_ALIGNMENT = 64
D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION = 2048
D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES = 4294967295
D3D12_RESOURCE_BARRIER_TYPE_TRANSITION = 0
D3D12_RESOURCE_BARRIER_TYPE_UAV = 2
D3D12_RESOURCE_DIMENSION_BUFFER = 1
D3D12_RESOURCE_DIMENSION_TEXTURE2D = 3
D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL = 2
D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET = 1
D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS = 4
D3D12_RESOURCE_STATE_ALL_SHADER_RESOURCE = 192
D3D12_RESOURCE_STATE_COMMON = 0
D3D12_RESOURCE_STATE_COPY_DEST = 1024
D3D12_RESOURCE_STATE_COPY_SOURCE = 2048
D3D12_RESOURCE_STATE_DEPTH_WRITE = 16
D3D12_RESOURCE_STATE_GENERIC_READ = 2755
D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE = 4194304
D3D12_RESOURCE_STATE_RENDER_TARGET = 4
D3D12_RESOURCE_STATE_UNORDERED_ACCESS = 8
D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER = 1
D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE = 0
D3D12_ROOT_SIGNATURE_FLAG_ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT = 1
D3D12_ROOT_SIGNATURE_FLAG_CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED = 1024
D3D12_ROOT_SIGNATURE_FLAG_SAMPLER_HEAP_DIRECTLY_INDEXED = 2048
D3D12_SHADER_IDENTIFIER_SIZE_IN_BYTES = 32
D3D12_SHADER_VISIBILITY_ALL = 0
D3D12_SIMULTANEOUS_RENDER_TARGET_COUNT = 8
D3D12_SRV_DIMENSION_BUFFER = 1
D3D12_SRV_DIMENSION_RAYTRACING_ACCELERATION_STRUCTURE = 11
D3D12_SRV_DIMENSION_TEXTURE2D = 4
D3D12_SRV_DIMENSION_TEXTURE2DARRAY = 5
D3D12_STATE_OBJECT_TYPE_RAYTRACING_PIPELINE = 3
D3D12_STATE_SUBOBJECT_TYPE_DXIL_LIBRARY = 5
D3D12_STATE_SUBOBJECT_TYPE_GLOBAL_ROOT_SIGNATURE = 1
D3D12_STATE_SUBOBJECT_TYPE_HIT_GROUP = 11
D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_PIPELINE_CONFIG = 10
D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_SHADER_CONFIG = 9
D3D12_TEXTURE_ADDRESS_MODE_BORDER = 4
D3D12_TEXTURE_ADDRESS_MODE_CLAMP = 3
D3D12_TEXTURE_ADDRESS_MODE_MIRROR = 2
D3D12_TEXTURE_ADDRESS_MODE_MIRROR_ONCE = 5
D3D12_TEXTURE_ADDRESS_MODE_WRAP = 1
D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT = 1
D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX = 0
D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE = 2
D3D12_TEXTURE_LAYOUT_ROW_MAJOR = 1
D3D12_TILE_RANGE_FLAG_NONE = 0
D3D12_UAV_COUNTER_PLACEMENT_ALIGNMENT = 4096
D3D12_UAV_DIMENSION_BUFFER = 1
D3D12_UAV_DIMENSION_TEXTURE2D = 4
D3D12_UAV_DIMENSION_TEXTURE2DARRAY = 5
D3D_FEATURE_LEVEL_11_0 = 45056
D3D_PRIMITIVE_TOPOLOGY_1_CONTROL_POINT_PATCHLIST = 33
D3D_PRIMITIVE_TOPOLOGY_LINELIST = 2
D3D_PRIMITIVE_TOPOLOGY_POINTLIST = 1
D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST = 4
D3D_ROOT_SIGNATURE_VERSION_1 = 1
DXGI_FORMAT_D32_FLOAT_S8X24_UINT = 20
DXGI_FORMAT_R16G16B16A16_SINT = 14
DXGI_FORMAT_R16G16B16A16_UINT = 12
DXGI_FORMAT_R16G16_SINT = 38
DXGI_FORMAT_R16G16_UINT = 36
DXGI_FORMAT_R16_SINT = 59
DXGI_FORMAT_R16_UINT = 57
DXGI_FORMAT_R32G32B32A32_FLOAT = 2
DXGI_FORMAT_R32G32B32A32_SINT = 4
DXGI_FORMAT_R32G32B32A32_UINT = 3
DXGI_FORMAT_R32G32B32_FLOAT = 6
DXGI_FORMAT_R32G32_FLOAT = 16
DXGI_FORMAT_R32G32_SINT = 18
DXGI_FORMAT_R32G32_UINT = 17
DXGI_FORMAT_R32_FLOAT = 41
DXGI_FORMAT_R32_SINT = 43
DXGI_FORMAT_R32_TYPELESS = 39
DXGI_FORMAT_R32_UINT = 42
DXGI_FORMAT_UNKNOWN = 0
CLSID_D3D12Debug = guid("f2352aeb-dd84-49fe-b97b-a9dcfdcc1b4f")
CLSID_D3D12SDKConfiguration = guid("7cda6aca-a03e-49c8-9458-0334d20e07ce")


class D3D12_RENDER_TARGET_BLEND_DESC(Structure):
    _fields_ = (
        ("BlendEnable", c_int32),
        ("LogicOpEnable", c_int32),
        ("SrcBlend", c_uint32),
        ("DestBlend", c_uint32),
        ("BlendOp", c_uint32),
        ("SrcBlendAlpha", c_uint32),
        ("DestBlendAlpha", c_uint32),
        ("BlendOpAlpha", c_uint32),
        ("LogicOp", c_uint32),
        ("RenderTargetWriteMask", c_uint8),
    )


class D3D12_BLEND_DESC(Structure):
    _fields_ = (
        ("AlphaToCoverageEnable", c_int32),
        ("IndependentBlendEnable", c_int32),
        ("RenderTarget", D3D12_RENDER_TARGET_BLEND_DESC * 8),
    )


class D3D12_BUFFER_SRV(Structure):
    _fields_ = (
        ("FirstElement", c_uint64),
        ("NumElements", c_uint32),
        ("StructureByteStride", c_uint32),
        ("Flags", c_uint32),
    )


class D3D12_BUFFER_UAV(Structure):
    _fields_ = (
        ("FirstElement", c_uint64),
        ("NumElements", c_uint32),
        ("StructureByteStride", c_uint32),
        ("CounterOffsetInBytes", c_uint64),
        ("Flags", c_uint32),
    )


class D3D12_GPU_VIRTUAL_ADDRESS_AND_STRIDE(Structure):
    _fields_ = (
        ("StartAddress", c_uint64),
        ("StrideInBytes", c_uint64),
    )


class D3D12_RAYTRACING_GEOMETRY_TRIANGLES_DESC(Structure):
    _fields_ = (
        ("Transform3x4", c_uint64),
        ("IndexFormat", c_uint32),
        ("VertexFormat", c_uint32),
        ("IndexCount", c_uint32),
        ("VertexCount", c_uint32),
        ("IndexBuffer", c_uint64),
        ("VertexBuffer", D3D12_GPU_VIRTUAL_ADDRESS_AND_STRIDE),
    )


class D3D12_RAYTRACING_GEOMETRY_AABBS_DESC(Structure):
    _fields_ = (
        ("AABBCount", c_uint64),
        ("AABBs", D3D12_GPU_VIRTUAL_ADDRESS_AND_STRIDE),
    )


class _D3D12_RAYTRACING_GEOMETRY_DESC_UNION(Union):
    _fields_ = (
        ("Triangles", D3D12_RAYTRACING_GEOMETRY_TRIANGLES_DESC),
        ("AABBs", D3D12_RAYTRACING_GEOMETRY_AABBS_DESC),
    )


class D3D12_RAYTRACING_GEOMETRY_DESC(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Type", c_uint32),
        ("Flags", c_uint32),
        ("_union", _D3D12_RAYTRACING_GEOMETRY_DESC_UNION),
    )


class _D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS_UNION(Union):
    _fields_ = (
        ("InstanceDescs", c_uint64),
        ("pGeometryDescs", POINTER(D3D12_RAYTRACING_GEOMETRY_DESC)),
        ("ppGeometryDescs", POINTER(D3D12_RAYTRACING_GEOMETRY_DESC)),
    )


class D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Type", c_uint32),
        ("Flags", c_uint32),
        ("NumDescs", c_uint32),
        ("DescsLayout", c_uint32),
        ("_union", _D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS_UNION),
    )


class D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_DESC(Structure):
    _fields_ = (
        ("DestAccelerationStructureData", c_uint64),
        ("Inputs", D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS),
        ("SourceAccelerationStructureData", c_uint64),
        ("ScratchAccelerationStructureData", c_uint64),
    )


class D3D12_DEPTH_STENCIL_VALUE(Structure):
    _fields_ = (
        ("Depth", c_float),
        ("Stencil", c_uint8),
    )


class _D3D12_CLEAR_VALUE_UNION(Union):
    _fields_ = (
        ("Color", c_float * 4),
        ("DepthStencil", D3D12_DEPTH_STENCIL_VALUE),
    )


class D3D12_CLEAR_VALUE(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Format", c_uint32),
        ("_union", _D3D12_CLEAR_VALUE_UNION),
    )


class D3D12_COMMAND_QUEUE_DESC(Structure):
    _fields_ = (
        ("Type", c_uint32),
        ("Priority", c_int32),
        ("Flags", c_uint32),
        ("NodeMask", c_uint32),
    )


class D3D12_SHADER_BYTECODE(Structure):
    _fields_ = (
        ("pShaderBytecode", c_char_p),
        ("BytecodeLength", c_size_t),
    )


class D3D12_CACHED_PIPELINE_STATE(Structure):
    _fields_ = (
        ("pCachedBlob", c_char_p),
        ("CachedBlobSizeInBytes", c_size_t),
    )


class D3D12_COMPUTE_PIPELINE_STATE_DESC(Structure):
    _fields_ = (
        ("pRootSignature", c_void_p),
        ("CS", D3D12_SHADER_BYTECODE),
        ("NodeMask", c_uint32),
        ("CachedPSO", D3D12_CACHED_PIPELINE_STATE),
        ("Flags", c_uint32),
    )


class D3D12_CONSTANT_BUFFER_VIEW_DESC(Structure):
    _fields_ = (
        ("BufferLocation", c_uint64),
        ("SizeInBytes", c_uint32),
    )


class D3D12_CPU_DESCRIPTOR_HANDLE(Structure):
    _fields_ = (("ptr", c_size_t),)


class D3D12_DEPTH_STENCILOP_DESC(Structure):
    _fields_ = (
        ("StencilFailOp", c_uint32),
        ("StencilDepthFailOp", c_uint32),
        ("StencilPassOp", c_uint32),
        ("StencilFunc", c_uint32),
    )


class D3D12_DEPTH_STENCIL_DESC(Structure):
    _fields_ = (
        ("DepthEnable", c_int32),
        ("DepthWriteMask", c_uint32),
        ("DepthFunc", c_uint32),
        ("StencilEnable", c_int32),
        ("StencilReadMask", c_uint8),
        ("StencilWriteMask", c_uint8),
        ("FrontFace", D3D12_DEPTH_STENCILOP_DESC),
        ("BackFace", D3D12_DEPTH_STENCILOP_DESC),
    )


class D3D12_DESCRIPTOR_HEAP_DESC(Structure):
    _fields_ = (
        ("Type", c_uint32),
        ("NumDescriptors", c_uint32),
        ("Flags", c_uint32),
        ("NodeMask", c_uint32),
    )


class D3D12_DESCRIPTOR_RANGE(Structure):
    _fields_ = (
        ("RangeType", c_uint32),
        ("NumDescriptors", c_uint32),
        ("BaseShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
        ("OffsetInDescriptorsFromTableStart", c_uint32),
    )


class D3D12_GPU_VIRTUAL_ADDRESS_RANGE(Structure):
    _fields_ = (
        ("StartAddress", c_uint64),
        ("SizeInBytes", c_uint64),
    )


class D3D12_GPU_VIRTUAL_ADDRESS_RANGE_AND_STRIDE(Structure):
    _fields_ = (
        ("StartAddress", c_uint64),
        ("SizeInBytes", c_uint64),
        ("StrideInBytes", c_uint64),
    )


class D3D12_DISPATCH_RAYS_DESC(Structure):
    _fields_ = (
        ("RayGenerationShaderRecord", D3D12_GPU_VIRTUAL_ADDRESS_RANGE),
        ("MissShaderTable", D3D12_GPU_VIRTUAL_ADDRESS_RANGE_AND_STRIDE),
        ("HitGroupTable", D3D12_GPU_VIRTUAL_ADDRESS_RANGE_AND_STRIDE),
        ("CallableShaderTable", D3D12_GPU_VIRTUAL_ADDRESS_RANGE_AND_STRIDE),
        ("Width", c_uint32),
        ("Height", c_uint32),
        ("Depth", c_uint32),
    )


class D3D12_EXPORT_DESC(Structure):
    _fields_ = (
        ("Name", c_char_p),
        ("ExportToRename", c_char_p),
        ("Flags", c_uint32),
    )


class D3D12_DXIL_LIBRARY_DESC(Structure):
    _fields_ = (
        ("DXILLibrary", D3D12_SHADER_BYTECODE),
        ("NumExports", c_uint32),
        ("pExports", POINTER(D3D12_EXPORT_DESC)),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS(Structure):
    _fields_ = (
        ("DoublePrecisionFloatShaderOps", c_int32),
        ("OutputMergerLogicOp", c_int32),
        ("MinPrecisionSupport", c_uint32),
        ("TiledResourcesTier", c_uint32),
        ("ResourceBindingTier", c_uint32),
        ("PSSpecifiedStencilRefSupported", c_int32),
        ("TypedUAVLoadAdditionalFormats", c_int32),
        ("ROVsSupported", c_int32),
        ("ConservativeRasterizationTier", c_uint32),
        ("MaxGPUVirtualAddressBitsPerResource", c_uint32),
        ("StandardSwizzle64KBSupported", c_int32),
        ("CrossNodeSharingTier", c_uint32),
        ("CrossAdapterRowMajorTextureSupported", c_int32),
        ("VPAndRTArrayIndexFromAnyShaderFeedingRasterizerSupportedWithoutGSEmulation", c_int32),
        ("ResourceHeapTier", c_uint32),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS1(Structure):
    _fields_ = (
        ("WaveOps", c_int32),
        ("WaveLaneCountMin", c_uint32),
        ("WaveLaneCountMax", c_uint32),
        ("TotalLaneCount", c_uint32),
        ("ExpandedComputeResourceStates", c_int32),
        ("Int64ShaderOps", c_int32),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS4(Structure):
    _fields_ = (
        ("MSAA64KBAlignedTextureSupported", c_int32),
        ("SharedResourceCompatibilityTier", c_uint32),
        ("Native16BitShaderOpsSupported", c_int32),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS5(Structure):
    _fields_ = (
        ("SRVOnlyTiledResourceTier3", c_int32),
        ("RenderPassesTier", c_uint32),
        ("RaytracingTier", c_uint32),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS7(Structure):
    _fields_ = (
        ("MeshShaderTier", c_uint32),
        ("SamplerFeedbackTier", c_uint32),
    )


class D3D12_FEATURE_DATA_D3D12_OPTIONS9(Structure):
    _fields_ = (
        ("MeshShaderPipelineStatsSupported", c_int32),
        ("MeshShaderSupportsFullRangeRenderTargetArrayIndex", c_int32),
        ("AtomicInt64OnTypedResourceSupported", c_int32),
        ("AtomicInt64OnGroupSharedSupported", c_int32),
        ("DerivativesInMeshAndAmplificationShadersSupported", c_int32),
        ("WaveMMATier", c_uint32),
    )


class D3D12_GPU_DESCRIPTOR_HANDLE(Structure):
    _fields_ = (("ptr", c_uint64),)


class D3D12_SO_DECLARATION_ENTRY(Structure):
    _fields_ = (
        ("Stream", c_uint32),
        ("SemanticName", c_char_p),
        ("SemanticIndex", c_uint32),
        ("StartComponent", c_uint8),
        ("ComponentCount", c_uint8),
        ("OutputSlot", c_uint8),
    )


class D3D12_STREAM_OUTPUT_DESC(Structure):
    _fields_ = (
        ("pSODeclaration", POINTER(D3D12_SO_DECLARATION_ENTRY)),
        ("NumEntries", c_uint32),
        ("pBufferStrides", c_void_p),
        ("NumStrides", c_uint32),
        ("RasterizedStream", c_uint32),
    )


class D3D12_RASTERIZER_DESC(Structure):
    _fields_ = (
        ("FillMode", c_uint32),
        ("CullMode", c_uint32),
        ("FrontCounterClockwise", c_int32),
        ("DepthBias", c_int32),
        ("DepthBiasClamp", c_float),
        ("SlopeScaledDepthBias", c_float),
        ("DepthClipEnable", c_int32),
        ("MultisampleEnable", c_int32),
        ("AntialiasedLineEnable", c_int32),
        ("ForcedSampleCount", c_uint32),
        ("ConservativeRaster", c_uint32),
    )


class D3D12_INPUT_ELEMENT_DESC(Structure):
    _fields_ = (
        ("SemanticName", c_char_p),
        ("SemanticIndex", c_uint32),
        ("Format", c_uint32),
        ("InputSlot", c_uint32),
        ("AlignedByteOffset", c_uint32),
        ("InputSlotClass", c_uint32),
        ("InstanceDataStepRate", c_uint32),
    )


class D3D12_INPUT_LAYOUT_DESC(Structure):
    _fields_ = (
        ("pInputElementDescs", POINTER(D3D12_INPUT_ELEMENT_DESC)),
        ("NumElements", c_uint32),
    )


class DXGI_SAMPLE_DESC(Structure):
    _fields_ = (
        ("Count", c_uint32),
        ("Quality", c_uint32),
    )


class D3D12_GRAPHICS_PIPELINE_STATE_DESC(Structure):
    _fields_ = (
        ("pRootSignature", c_void_p),
        ("VS", D3D12_SHADER_BYTECODE),
        ("PS", D3D12_SHADER_BYTECODE),
        ("DS", D3D12_SHADER_BYTECODE),
        ("HS", D3D12_SHADER_BYTECODE),
        ("GS", D3D12_SHADER_BYTECODE),
        ("StreamOutput", D3D12_STREAM_OUTPUT_DESC),
        ("BlendState", D3D12_BLEND_DESC),
        ("SampleMask", c_uint32),
        ("RasterizerState", D3D12_RASTERIZER_DESC),
        ("DepthStencilState", D3D12_DEPTH_STENCIL_DESC),
        ("InputLayout", D3D12_INPUT_LAYOUT_DESC),
        ("IBStripCutValue", c_uint32),
        ("PrimitiveTopologyType", c_uint32),
        ("NumRenderTargets", c_uint32),
        ("RTVFormats", c_uint32 * 8),
        ("DSVFormat", c_uint32),
        ("SampleDesc", DXGI_SAMPLE_DESC),
        ("NodeMask", c_uint32),
        ("CachedPSO", D3D12_CACHED_PIPELINE_STATE),
        ("Flags", c_uint32),
    )


class D3D12_HEAP_PROPERTIES(Structure):
    _fields_ = (
        ("Type", c_uint32),
        ("CPUPageProperty", c_uint32),
        ("MemoryPoolPreference", c_uint32),
        ("CreationNodeMask", c_uint32),
        ("VisibleNodeMask", c_uint32),
    )


class D3D12_HEAP_DESC(Structure):
    _fields_ = (
        ("SizeInBytes", c_uint64),
        ("Properties", D3D12_HEAP_PROPERTIES),
        ("Alignment", c_uint64),
        ("Flags", c_uint32),
    )


class D3D12_HIT_GROUP_DESC(Structure):
    _fields_ = (
        ("HitGroupExport", c_char_p),
        ("Type", c_uint32),
        ("AnyHitShaderImport", c_char_p),
        ("ClosestHitShaderImport", c_char_p),
        ("IntersectionShaderImport", c_char_p),
    )


class D3D12_MESSAGE(Structure):
    _fields_ = (
        ("Category", c_uint32),
        ("Severity", c_uint32),
        ("ID", c_uint32),
        ("pDescription", c_char_p),
        ("DescriptionByteLength", c_size_t),
    )


class D3D12_PACKED_MIP_INFO(Structure):
    _fields_ = (
        ("NumStandardMips", c_uint8),
        ("NumPackedMips", c_uint8),
        ("NumTilesForPackedMips", c_uint32),
        ("StartTileIndexInOverallResource", c_uint32),
    )


class D3D12_PIPELINE_STATE_STREAM_DESC(Structure):
    _fields_ = (
        ("SizeInBytes", c_size_t),
        ("pPipelineStateSubobjectStream", c_char_p),
    )


class D3D12_SUBRESOURCE_FOOTPRINT(Structure):
    _fields_ = (
        ("Format", c_uint32),
        ("Width", c_uint32),
        ("Height", c_uint32),
        ("Depth", c_uint32),
        ("RowPitch", c_uint32),
    )


class D3D12_PLACED_SUBRESOURCE_FOOTPRINT(Structure):
    _fields_ = (
        ("Offset", c_uint64),
        ("Footprint", D3D12_SUBRESOURCE_FOOTPRINT),
    )


class D3D12_RANGE(Structure):
    _fields_ = (
        ("Begin", c_size_t),
        ("End", c_size_t),
    )


class D3D12_RAYTRACING_ACCELERATION_STRUCTURE_PREBUILD_INFO(Structure):
    _fields_ = (
        ("ResultDataMaxSizeInBytes", c_uint64),
        ("ScratchDataSizeInBytes", c_uint64),
        ("UpdateScratchDataSizeInBytes", c_uint64),
    )


class D3D12_RAYTRACING_PIPELINE_CONFIG(Structure):
    _fields_ = (("MaxTraceRecursionDepth", c_uint32),)


class D3D12_RAYTRACING_SHADER_CONFIG(Structure):
    _fields_ = (
        ("MaxPayloadSizeInBytes", c_uint32),
        ("MaxAttributeSizeInBytes", c_uint32),
    )


class D3D12_RESOURCE_TRANSITION_BARRIER(Structure):
    _fields_ = (
        ("pResource", c_void_p),
        ("Subresource", c_uint32),
        ("StateBefore", c_uint32),
        ("StateAfter", c_uint32),
    )


class D3D12_RESOURCE_ALIASING_BARRIER(Structure):
    _fields_ = (
        ("pResourceBefore", c_void_p),
        ("pResourceAfter", c_void_p),
    )


class D3D12_RESOURCE_UAV_BARRIER(Structure):
    _fields_ = (("pResource", c_void_p),)


class _D3D12_RESOURCE_BARRIER_UNION(Union):
    _fields_ = (
        ("Transition", D3D12_RESOURCE_TRANSITION_BARRIER),
        ("Aliasing", D3D12_RESOURCE_ALIASING_BARRIER),
        ("UAV", D3D12_RESOURCE_UAV_BARRIER),
    )


class D3D12_RESOURCE_BARRIER(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Type", c_uint32),
        ("Flags", c_uint32),
        ("_union", _D3D12_RESOURCE_BARRIER_UNION),
    )


class D3D12_RESOURCE_DESC(Structure):
    _fields_ = (
        ("Dimension", c_uint32),
        ("Alignment", c_uint64),
        ("Width", c_uint64),
        ("Height", c_uint32),
        ("DepthOrArraySize", c_uint16),
        ("MipLevels", c_uint16),
        ("Format", c_uint32),
        ("SampleDesc", DXGI_SAMPLE_DESC),
        ("Layout", c_uint32),
        ("Flags", c_uint32),
    )


class D3D12_ROOT_DESCRIPTOR_TABLE(Structure):
    _fields_ = (
        ("NumDescriptorRanges", c_uint32),
        ("pDescriptorRanges", POINTER(D3D12_DESCRIPTOR_RANGE)),
    )


class D3D12_ROOT_CONSTANTS(Structure):
    _fields_ = (
        ("ShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
        ("Num32BitValues", c_uint32),
    )


class D3D12_ROOT_DESCRIPTOR(Structure):
    _fields_ = (
        ("ShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
    )


class _D3D12_ROOT_PARAMETER_UNION(Union):
    _fields_ = (
        ("DescriptorTable", D3D12_ROOT_DESCRIPTOR_TABLE),
        ("Constants", D3D12_ROOT_CONSTANTS),
        ("Descriptor", D3D12_ROOT_DESCRIPTOR),
    )


class D3D12_ROOT_PARAMETER(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("ParameterType", c_uint32),
        ("_union", _D3D12_ROOT_PARAMETER_UNION),
        ("ShaderVisibility", c_uint32),
    )


class D3D12_STATIC_SAMPLER_DESC(Structure):
    _fields_ = (
        ("Filter", c_uint32),
        ("AddressU", c_uint32),
        ("AddressV", c_uint32),
        ("AddressW", c_uint32),
        ("MipLODBias", c_float),
        ("MaxAnisotropy", c_uint32),
        ("ComparisonFunc", c_uint32),
        ("BorderColor", c_uint32),
        ("MinLOD", c_float),
        ("MaxLOD", c_float),
        ("ShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
        ("ShaderVisibility", c_uint32),
    )


class D3D12_ROOT_SIGNATURE_DESC(Structure):
    _fields_ = (
        ("NumParameters", c_uint32),
        ("pParameters", POINTER(D3D12_ROOT_PARAMETER)),
        ("NumStaticSamplers", c_uint32),
        ("pStaticSamplers", POINTER(D3D12_STATIC_SAMPLER_DESC)),
        ("Flags", c_uint32),
    )


class D3D12_SAMPLER_DESC(Structure):
    _fields_ = (
        ("Filter", c_uint32),
        ("AddressU", c_uint32),
        ("AddressV", c_uint32),
        ("AddressW", c_uint32),
        ("MipLODBias", c_float),
        ("MaxAnisotropy", c_uint32),
        ("ComparisonFunc", c_uint32),
        ("BorderColor", c_float * 4),
        ("MinLOD", c_float),
        ("MaxLOD", c_float),
    )


class D3D12_TEX1D_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEX1D_ARRAY_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEX2D_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("PlaneSlice", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEX2D_ARRAY_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
        ("PlaneSlice", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEX2DMS_SRV(Structure):
    _fields_ = (("UnusedField_NothingToDefine", c_uint32),)


class D3D12_TEX2DMS_ARRAY_SRV(Structure):
    _fields_ = (
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
    )


class D3D12_TEX3D_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEXCUBE_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_TEXCUBE_ARRAY_SRV(Structure):
    _fields_ = (
        ("MostDetailedMip", c_uint32),
        ("MipLevels", c_uint32),
        ("First2DArrayFace", c_uint32),
        ("NumCubes", c_uint32),
        ("ResourceMinLODClamp", c_float),
    )


class D3D12_RAYTRACING_ACCELERATION_STRUCTURE_SRV(Structure):
    _fields_ = (("Location", c_uint64),)


class _D3D12_SHADER_RESOURCE_VIEW_DESC_UNION(Union):
    _fields_ = (
        ("Buffer", D3D12_BUFFER_SRV),
        ("Texture1D", D3D12_TEX1D_SRV),
        ("Texture1DArray", D3D12_TEX1D_ARRAY_SRV),
        ("Texture2D", D3D12_TEX2D_SRV),
        ("Texture2DArray", D3D12_TEX2D_ARRAY_SRV),
        ("Texture2DMS", D3D12_TEX2DMS_SRV),
        ("Texture2DMSArray", D3D12_TEX2DMS_ARRAY_SRV),
        ("Texture3D", D3D12_TEX3D_SRV),
        ("TextureCube", D3D12_TEXCUBE_SRV),
        ("TextureCubeArray", D3D12_TEXCUBE_ARRAY_SRV),
        ("RaytracingAccelerationStructure", D3D12_RAYTRACING_ACCELERATION_STRUCTURE_SRV),
    )


class D3D12_SHADER_RESOURCE_VIEW_DESC(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Format", c_uint32),
        ("ViewDimension", c_uint32),
        ("Shader4ComponentMapping", c_uint32),
        ("_union", _D3D12_SHADER_RESOURCE_VIEW_DESC_UNION),
    )


class D3D12_STATE_SUBOBJECT(Structure):
    _fields_ = (
        ("Type", c_uint32),
        ("pDesc", c_char_p),
    )


class D3D12_STATE_OBJECT_DESC(Structure):
    _fields_ = (
        ("Type", c_uint32),
        ("NumSubobjects", c_uint32),
        ("pSubobjects", POINTER(D3D12_STATE_SUBOBJECT)),
    )


class _D3D12_TEXTURE_COPY_LOCATION_UNION(Union):
    _fields_ = (
        ("PlacedFootprint", D3D12_PLACED_SUBRESOURCE_FOOTPRINT),
        ("SubresourceIndex", c_uint32),
    )


class D3D12_TEXTURE_COPY_LOCATION(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("pResource", c_void_p),
        ("Type", c_uint32),
        ("_union", _D3D12_TEXTURE_COPY_LOCATION_UNION),
    )


class D3D12_TILED_RESOURCE_COORDINATE(Structure):
    _fields_ = (
        ("X", c_uint32),
        ("Y", c_uint32),
        ("Z", c_uint32),
        ("Subresource", c_uint32),
    )


class D3D12_TILE_REGION_SIZE(Structure):
    _fields_ = (
        ("NumTiles", c_uint32),
        ("UseBox", c_int32),
        ("Width", c_uint32),
        ("Height", c_uint16),
        ("Depth", c_uint16),
    )


class D3D12_TEX1D_UAV(Structure):
    _fields_ = (("MipSlice", c_uint32),)


class D3D12_TEX1D_ARRAY_UAV(Structure):
    _fields_ = (
        ("MipSlice", c_uint32),
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
    )


class D3D12_TEX2D_UAV(Structure):
    _fields_ = (
        ("MipSlice", c_uint32),
        ("PlaneSlice", c_uint32),
    )


class D3D12_TEX2D_ARRAY_UAV(Structure):
    _fields_ = (
        ("MipSlice", c_uint32),
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
        ("PlaneSlice", c_uint32),
    )


class D3D12_TEX2DMS_UAV(Structure):
    _fields_ = (("UnusedField_NothingToDefine", c_uint32),)


class D3D12_TEX2DMS_ARRAY_UAV(Structure):
    _fields_ = (
        ("FirstArraySlice", c_uint32),
        ("ArraySize", c_uint32),
    )


class D3D12_TEX3D_UAV(Structure):
    _fields_ = (
        ("MipSlice", c_uint32),
        ("FirstWSlice", c_uint32),
        ("WSize", c_uint32),
    )


class _D3D12_UNORDERED_ACCESS_VIEW_DESC_UNION(Union):
    _fields_ = (
        ("Buffer", D3D12_BUFFER_UAV),
        ("Texture1D", D3D12_TEX1D_UAV),
        ("Texture1DArray", D3D12_TEX1D_ARRAY_UAV),
        ("Texture2D", D3D12_TEX2D_UAV),
        ("Texture2DArray", D3D12_TEX2D_ARRAY_UAV),
        ("Texture2DMS", D3D12_TEX2DMS_UAV),
        ("Texture2DMSArray", D3D12_TEX2DMS_ARRAY_UAV),
        ("Texture3D", D3D12_TEX3D_UAV),
    )


class D3D12_UNORDERED_ACCESS_VIEW_DESC(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Format", c_uint32),
        ("ViewDimension", c_uint32),
        ("_union", _D3D12_UNORDERED_ACCESS_VIEW_DESC_UNION),
    )


class D3D12_DESCRIPTOR_RANGE1(Structure):
    _fields_ = (
        ("RangeType", c_uint32),
        ("NumDescriptors", c_uint32),
        ("BaseShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
        ("Flags", c_uint32),
        ("OffsetInDescriptorsFromTableStart", c_uint32),
    )


class D3D12_ROOT_DESCRIPTOR_TABLE1(Structure):
    _fields_ = (
        ("NumDescriptorRanges", c_uint32),
        ("pDescriptorRanges", POINTER(D3D12_DESCRIPTOR_RANGE1)),
    )


class D3D12_ROOT_DESCRIPTOR1(Structure):
    _fields_ = (
        ("ShaderRegister", c_uint32),
        ("RegisterSpace", c_uint32),
        ("Flags", c_uint32),
    )


class _D3D12_ROOT_PARAMETER1_UNION(Union):
    _fields_ = (
        ("DescriptorTable", D3D12_ROOT_DESCRIPTOR_TABLE1),
        ("Constants", D3D12_ROOT_CONSTANTS),
        ("Descriptor", D3D12_ROOT_DESCRIPTOR1),
    )


class D3D12_ROOT_PARAMETER1(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("ParameterType", c_uint32),
        ("_union", _D3D12_ROOT_PARAMETER1_UNION),
        ("ShaderVisibility", c_uint32),
    )


class D3D12_ROOT_SIGNATURE_DESC1(Structure):
    _fields_ = (
        ("NumParameters", c_uint32),
        ("pParameters", POINTER(D3D12_ROOT_PARAMETER1)),
        ("NumStaticSamplers", c_uint32),
        ("pStaticSamplers", POINTER(D3D12_STATIC_SAMPLER_DESC)),
        ("Flags", c_uint32),
    )


class _D3D12_VERSIONED_ROOT_SIGNATURE_DESC_UNION(Union):
    _fields_ = (
        ("Desc_1_0", D3D12_ROOT_SIGNATURE_DESC),
        ("Desc_1_1", D3D12_ROOT_SIGNATURE_DESC1),
    )


class D3D12_VERSIONED_ROOT_SIGNATURE_DESC(Structure):
    _anonymous_ = ("_union",)
    _fields_ = (
        ("Version", c_uint32),
        ("_union", _D3D12_VERSIONED_ROOT_SIGNATURE_DESC_UNION),
    )


class D3D12_VERTEX_BUFFER_VIEW(Structure):
    _fields_ = (
        ("BufferLocation", c_uint64),
        ("SizeInBytes", c_uint32),
        ("StrideInBytes", c_uint32),
    )


class D3D12_VIEWPORT(Structure):
    _fields_ = (
        ("TopLeftX", c_float),
        ("TopLeftY", c_float),
        ("Width", c_float),
        ("Height", c_float),
        ("MinDepth", c_float),
        ("MaxDepth", c_float),
    )


class ID3D10Blob(Interface):
    iid = guid("8ba5fb08-5195-40e2-ac58-0d989c3a0102")
    GetBufferPointer = Method(3, c_void_p)
    GetBufferSize = Method(4, c_size_t)


class ID3D12CommandAllocator(Interface):
    iid = guid("6102dee4-af59-4b09-b999-b44d73f09b24")


class ID3D12CommandQueue(Interface):
    iid = guid("0ec870a6-5d7e-4c22-8cfc-5baae07616ed")
    UpdateTileMappings = Method(
        8, None, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p, c_uint32
    )
    ExecuteCommandLists = Method(10, None, c_uint32, c_void_p)
    Signal = Method(14, c_int32, c_void_p, c_uint64)
    GetDesc = Method(18, c_void_p, c_void_p)


class ID3D12Debug1(Interface):
    iid = guid("affaa4ca-63fe-4d8e-b8ad-159000af4304")
    EnableDebugLayer = Method(3, None)
    SetEnableGPUBasedValidation = Method(4, None, c_int32)


class ID3D12DescriptorHeap(Interface):
    iid = guid("8efb471d-616c-4f49-90f7-127bb763fa51")
    GetDesc = Method(8, c_void_p, c_void_p)
    GetCPUDescriptorHandleForHeapStart = Method(9, c_void_p, c_void_p)
    GetGPUDescriptorHandleForHeapStart = Method(10, c_void_p, c_void_p)


class ID3D12Device(Interface):
    iid = guid("189819f1-1db6-4b57-be54-1821339b85f7")
    CreateCommandQueue = Method(8, c_int32, c_void_p, c_void_p, c_void_p)
    CreateCommandAllocator = Method(9, c_int32, c_uint32, c_void_p, c_void_p)
    CreateGraphicsPipelineState = Method(10, c_int32, c_void_p, c_void_p, c_void_p)
    CreateComputePipelineState = Method(11, c_int32, c_void_p, c_void_p, c_void_p)
    CreateCommandList = Method(12, c_int32, c_uint32, c_uint32, c_void_p, c_void_p, c_void_p, c_void_p)
    CheckFeatureSupport = Method(13, c_int32, c_uint32, c_void_p, c_uint32)
    CreateDescriptorHeap = Method(14, c_int32, c_void_p, c_void_p, c_void_p)
    GetDescriptorHandleIncrementSize = Method(15, c_uint32, c_uint32)
    CreateRootSignature = Method(16, c_int32, c_uint32, c_void_p, c_size_t, c_void_p, c_void_p)
    CreateConstantBufferView = Method(17, None, c_void_p, c_size_t)
    CreateShaderResourceView = Method(18, None, c_void_p, c_void_p, c_size_t)
    CreateUnorderedAccessView = Method(19, None, c_void_p, c_void_p, c_void_p, c_size_t)
    CreateRenderTargetView = Method(20, None, c_void_p, c_void_p, c_size_t)
    CreateDepthStencilView = Method(21, None, c_void_p, c_void_p, c_size_t)
    CreateSampler = Method(22, None, c_void_p, c_size_t)
    CreateCommittedResource = Method(27, c_int32, c_void_p, c_uint32, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p)
    CreateHeap = Method(28, c_int32, c_void_p, c_void_p, c_void_p)
    CreateReservedResource = Method(30, c_int32, c_void_p, c_uint32, c_void_p, c_void_p, c_void_p)
    CreateFence = Method(36, c_int32, c_uint64, c_uint32, c_void_p, c_void_p)
    GetDeviceRemovedReason = Method(37, c_int32)
    GetCopyableFootprints = Method(
        38, None, c_void_p, c_uint32, c_uint32, c_uint64, c_void_p, c_void_p, c_void_p, c_void_p
    )
    GetResourceTiling = Method(42, None, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_uint32, c_void_p)


class ID3D12Device5(ID3D12Device):
    iid = guid("8b4f173b-2fea-4b80-8f58-4307191ab95d")
    CreatePipelineState = Method(47, c_int32, c_void_p, c_void_p, c_void_p)
    CreateStateObject = Method(62, c_int32, c_void_p, c_void_p, c_void_p)
    GetRaytracingAccelerationStructurePrebuildInfo = Method(63, None, c_void_p, c_void_p)


class D3D12_DEVICE_CONFIGURATION_DESC(Structure):
    _fields_ = (
        ("Flags", c_uint32),
        ("GpuBasedValidationFlags", c_uint32),
        ("SDKVersion", c_uint32),
        ("NumEnabledExperimentalFeatures", c_uint32),
    )


class ID3D12DeviceConfiguration(Interface):
    iid = guid("78dbf87b-f766-422b-a61c-c8c446bdb9ad")
    GetDesc = Method(3, c_void_p, c_void_p)
    SerializeVersionedRootSignature = Method(5, c_int32, c_void_p, c_void_p, c_void_p)


class ID3D12DeviceFactory(Interface):
    iid = guid("61f307d3-d34e-4e7c-8374-3ba4de23cccb")
    SetFlags = Method(5, c_int32, c_uint32)
    GetConfigurationInterface = Method(7, c_int32, c_void_p, c_void_p, c_void_p)
    CreateDevice = Method(9, c_int32, c_void_p, c_uint32, c_void_p, c_void_p)


class ID3D12Fence(Interface):
    iid = guid("0a753dcf-c4d8-4b91-adf6-be5a60d95a76")
    SetEventOnCompletion = Method(9, c_int32, c_uint64, c_void_p)
    Signal = Method(10, c_int32, c_uint64)


class ID3D12GraphicsCommandList(Interface):
    iid = guid("5b160d0f-ac1b-4185-8ba8-b3ae42a5a455")
    Close = Method(9, c_int32)
    DrawInstanced = Method(12, None, c_uint32, c_uint32, c_uint32, c_uint32)
    Dispatch = Method(14, None, c_uint32, c_uint32, c_uint32)
    CopyBufferRegion = Method(15, None, c_void_p, c_uint64, c_void_p, c_uint64, c_uint64)
    CopyTextureRegion = Method(16, None, c_void_p, c_uint32, c_uint32, c_uint32, c_void_p, c_void_p)
    IASetPrimitiveTopology = Method(20, None, c_uint32)
    RSSetViewports = Method(21, None, c_uint32, c_void_p)
    RSSetScissorRects = Method(22, None, c_uint32, c_void_p)
    SetPipelineState = Method(25, None, c_void_p)
    ResourceBarrier = Method(26, None, c_uint32, c_void_p)
    SetDescriptorHeaps = Method(28, None, c_uint32, c_void_p)
    SetComputeRootSignature = Method(29, None, c_void_p)
    SetGraphicsRootSignature = Method(30, None, c_void_p)
    SetComputeRootDescriptorTable = Method(31, None, c_uint32, c_uint64)
    SetGraphicsRootDescriptorTable = Method(32, None, c_uint32, c_uint64)
    SetComputeRoot32BitConstants = Method(35, None, c_uint32, c_uint32, c_void_p, c_uint32)
    SetGraphicsRoot32BitConstants = Method(36, None, c_uint32, c_uint32, c_void_p, c_uint32)
    SetComputeRootConstantBufferView = Method(37, None, c_uint32, c_uint64)
    SetGraphicsRootConstantBufferView = Method(38, None, c_uint32, c_uint64)
    SetComputeRootShaderResourceView = Method(39, None, c_uint32, c_uint64)
    SetGraphicsRootShaderResourceView = Method(40, None, c_uint32, c_uint64)
    SetComputeRootUnorderedAccessView = Method(41, None, c_uint32, c_uint64)
    SetGraphicsRootUnorderedAccessView = Method(42, None, c_uint32, c_uint64)
    IASetVertexBuffers = Method(44, None, c_uint32, c_uint32, c_void_p)
    OMSetRenderTargets = Method(46, None, c_uint32, c_void_p, c_int32, c_void_p)
    ClearDepthStencilView = Method(47, None, c_size_t, c_uint32, c_float, c_uint8, c_uint32, c_void_p)
    ClearRenderTargetView = Method(48, None, c_size_t, c_void_p, c_uint32, c_void_p)


class ID3D12GraphicsCommandList4(ID3D12GraphicsCommandList):
    iid = guid("8754318e-d3a9-4541-98cf-645b50dc4874")
    BuildRaytracingAccelerationStructure = Method(72, None, c_void_p, c_uint32, c_void_p)
    SetPipelineState1 = Method(75, None, c_void_p)
    DispatchRays = Method(76, None, c_void_p)


class ID3D12GraphicsCommandList6(ID3D12GraphicsCommandList4):
    iid = guid("c3827890-e548-4cfa-96cf-5689a9370f80")
    DispatchMesh = Method(79, None, c_uint32, c_uint32, c_uint32)


class ID3D12Heap(Interface):
    iid = guid("6b3b2502-6e51-45b3-90ee-9884265e8df3")
    GetDesc = Method(8, c_void_p, c_void_p)


class ID3D12InfoQueue(Interface):
    iid = guid("0742a90b-c387-483f-b946-30a7e4e61458")
    ClearStoredMessages = Method(4, None)
    GetMessage = Method(5, c_int32, c_uint64, c_void_p, c_void_p)
    GetNumStoredMessagesAllowedByRetrievalFilter = Method(9, c_uint64)


class ID3D12PipelineState(Interface):
    iid = guid("765a30f3-f624-4c6f-a828-ace948622445")


class ID3D12Resource(Interface):
    iid = guid("696442be-a72e-4059-bc79-5b5c98040fad")
    Map = Method(8, c_int32, c_uint32, c_void_p, c_void_p)
    Unmap = Method(9, None, c_uint32, c_void_p)
    GetDesc = Method(10, c_void_p, c_void_p)
    GetGPUVirtualAddress = Method(11, c_uint64)


class ID3D12RootSignature(Interface):
    iid = guid("c54a6b66-72df-4ee8-8be5-a946a1429214")


class ID3D12SDKConfiguration1(Interface):
    iid = guid("8aaf9303-ad25-48b9-9a57-d9c37e009d9f")
    CreateDeviceFactory = Method(4, c_int32, c_uint32, c_void_p, c_void_p, c_void_p)


class ID3D12StateObject(Interface):
    iid = guid("47016943-fca8-4594-93ea-af258b55346d")


class ID3D12StateObjectProperties(Interface):
    iid = guid("de5fa827-9bf9-4f26-89ff-d7f56fde3860")
    GetShaderIdentifier = Method(3, c_void_p, c_void_p)


class RECT(Structure):
    _fields_ = (
        ("left", c_int32),
        ("top", c_int32),
        ("right", c_int32),
        ("bottom", c_int32),
    )
