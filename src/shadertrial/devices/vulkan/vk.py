"""What the back end uses of Vulkan 1.4.366. Written by scripts/generate_vulkan.py: do not edit."""

from typing import Any

from shadertrial.devices.vulkan.structures import Registry

REGISTRY = Registry(globals())


def __getattr__(name: str) -> Any:
    return REGISTRY.structure(name)


ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR = 1
ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR = 1
ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR = 0
ACCESS_MEMORY_READ_BIT = 32768
ACCESS_MEMORY_WRITE_BIT = 65536
ACCESS_TRANSFER_READ_BIT = 2048
ACCESS_TRANSFER_WRITE_BIT = 4096
ATTACHMENT_LOAD_OP_CLEAR = 1
ATTACHMENT_LOAD_OP_DONT_CARE = 2
ATTACHMENT_STORE_OP_DONT_CARE = 1
ATTACHMENT_STORE_OP_STORE = 0
BORDER_COLOR_FLOAT_TRANSPARENT_BLACK = 0
BUFFER_CREATE_SPARSE_BINDING_BIT = 1
BUFFER_CREATE_SPARSE_RESIDENCY_BIT = 2
BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR = 524288
BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR = 1048576
BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR = 1024
BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT = 131072
BUFFER_USAGE_STORAGE_BUFFER_BIT = 32
BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT = 8
BUFFER_USAGE_TRANSFER_DST_BIT = 2
BUFFER_USAGE_TRANSFER_SRC_BIT = 1
BUFFER_USAGE_UNIFORM_BUFFER_BIT = 16
BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT = 4
BUFFER_USAGE_VERTEX_BUFFER_BIT = 128
BUILD_ACCELERATION_STRUCTURE_MODE_BUILD_KHR = 0
COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT = 1
COMPARE_OP_ALWAYS = 7
COMPARE_OP_EQUAL = 2
COMPARE_OP_GREATER = 4
COMPARE_OP_GREATER_OR_EQUAL = 6
COMPARE_OP_LESS = 1
COMPARE_OP_LESS_OR_EQUAL = 3
COMPARE_OP_NEVER = 0
COMPARE_OP_NOT_EQUAL = 5
CULL_MODE_NONE = 0
DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT = 4096
DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT = 256
DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT = 2
DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT = 4
DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR = 1000150000
DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER = 1
DESCRIPTOR_TYPE_MUTABLE_EXT = 1000351000
DESCRIPTOR_TYPE_SAMPLED_IMAGE = 2
DESCRIPTOR_TYPE_SAMPLER = 0
DESCRIPTOR_TYPE_STORAGE_BUFFER = 7
DESCRIPTOR_TYPE_STORAGE_IMAGE = 3
DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER = 5
DESCRIPTOR_TYPE_UNIFORM_BUFFER = 6
DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER = 4
ERROR_DEVICE_LOST = -4
FILTER_LINEAR = 1
FILTER_NEAREST = 0
FORMAT_D24_UNORM_S8_UINT = 129
FORMAT_D32_SFLOAT = 126
FORMAT_D32_SFLOAT_S8_UINT = 130
FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT = 512
FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT = 16
FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT = 8
FORMAT_FEATURE_VERTEX_BUFFER_BIT = 64
FORMAT_R16G16B16A16_SFLOAT = 97
FORMAT_R16G16B16A16_SINT = 96
FORMAT_R16G16B16A16_UINT = 95
FORMAT_R16G16B16_SFLOAT = 90
FORMAT_R16G16B16_SINT = 89
FORMAT_R16G16B16_UINT = 88
FORMAT_R16G16_SFLOAT = 83
FORMAT_R16G16_SINT = 82
FORMAT_R16G16_UINT = 81
FORMAT_R16_SFLOAT = 76
FORMAT_R16_SINT = 75
FORMAT_R16_UINT = 74
FORMAT_R32G32B32A32_SFLOAT = 109
FORMAT_R32G32B32A32_SINT = 108
FORMAT_R32G32B32A32_UINT = 107
FORMAT_R32G32B32_SFLOAT = 106
FORMAT_R32G32B32_SINT = 105
FORMAT_R32G32B32_UINT = 104
FORMAT_R32G32_SFLOAT = 103
FORMAT_R32G32_SINT = 102
FORMAT_R32G32_UINT = 101
FORMAT_R32_SFLOAT = 100
FORMAT_R32_SINT = 99
FORMAT_R32_UINT = 98
FORMAT_R64G64B64A64_SFLOAT = 121
FORMAT_R64G64B64A64_SINT = 120
FORMAT_R64G64B64A64_UINT = 119
FORMAT_R64G64B64_SFLOAT = 118
FORMAT_R64G64B64_SINT = 117
FORMAT_R64G64B64_UINT = 116
FORMAT_R64G64_SFLOAT = 115
FORMAT_R64_SFLOAT = 112
FORMAT_R64_SINT = 111
FORMAT_R64_UINT = 110
FORMAT_R8G8B8A8_UINT = 41
FORMAT_R8G8B8_UINT = 27
FORMAT_R8G8_UINT = 20
FORMAT_R8_UINT = 13
FRONT_FACE_COUNTER_CLOCKWISE = 0
GEOMETRY_OPAQUE_BIT_KHR = 1
GEOMETRY_TYPE_AABBS_KHR = 1
GEOMETRY_TYPE_INSTANCES_KHR = 2
GEOMETRY_TYPE_TRIANGLES_KHR = 0
IMAGE_ASPECT_COLOR_BIT = 1
IMAGE_ASPECT_DEPTH_BIT = 2
IMAGE_ASPECT_METADATA_BIT = 8
IMAGE_ASPECT_STENCIL_BIT = 4
IMAGE_CREATE_SPARSE_BINDING_BIT = 1
IMAGE_CREATE_SPARSE_RESIDENCY_BIT = 2
IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL = 2
IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL = 3
IMAGE_LAYOUT_GENERAL = 1
IMAGE_LAYOUT_UNDEFINED = 0
IMAGE_TILING_OPTIMAL = 0
IMAGE_TYPE_2D = 1
IMAGE_USAGE_COLOR_ATTACHMENT_BIT = 16
IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT = 32
IMAGE_USAGE_SAMPLED_BIT = 4
IMAGE_USAGE_STORAGE_BIT = 8
IMAGE_USAGE_TRANSFER_DST_BIT = 2
IMAGE_USAGE_TRANSFER_SRC_BIT = 1
IMAGE_VIEW_TYPE_2D = 1
IMAGE_VIEW_TYPE_2D_ARRAY = 5
INDEX_TYPE_NONE_KHR = 1000165000
INDEX_TYPE_UINT16 = 0
INDEX_TYPE_UINT32 = 1
INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR = 1
LAYER_SETTING_TYPE_BOOL32_EXT = 0
MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT = 2
MEMORY_PROPERTY_DEVICE_LOCAL_BIT = 1
MEMORY_PROPERTY_HOST_CACHED_BIT = 8
MEMORY_PROPERTY_HOST_COHERENT_BIT = 4
MEMORY_PROPERTY_HOST_VISIBLE_BIT = 2
PHYSICAL_DEVICE_TYPE_CPU = 4
PHYSICAL_DEVICE_TYPE_DISCRETE_GPU = 2
PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU = 1
PHYSICAL_DEVICE_TYPE_OTHER = 0
PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU = 3
PIPELINE_BIND_POINT_COMPUTE = 1
PIPELINE_BIND_POINT_GRAPHICS = 0
PIPELINE_BIND_POINT_RAY_TRACING_KHR = 1000165000
PIPELINE_STAGE_ALL_COMMANDS_BIT = 65536
PIPELINE_STAGE_ALL_GRAPHICS_BIT = 32768
PIPELINE_STAGE_HOST_BIT = 16384
PIPELINE_STAGE_TRANSFER_BIT = 4096
POLYGON_MODE_FILL = 0
PRIMITIVE_TOPOLOGY_LINE_LIST = 1
PRIMITIVE_TOPOLOGY_PATCH_LIST = 10
PRIMITIVE_TOPOLOGY_POINT_LIST = 0
PRIMITIVE_TOPOLOGY_TRIANGLE_LIST = 3
QUEUE_COMPUTE_BIT = 2
QUEUE_FAMILY_IGNORED = 4294967295
QUEUE_GRAPHICS_BIT = 1
QUEUE_SPARSE_BINDING_BIT = 8
RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR = 0
RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR = 2
RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR = 1
SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER = 3
SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE = 2
SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT = 1
SAMPLER_ADDRESS_MODE_MIRROR_CLAMP_TO_EDGE = 4
SAMPLER_ADDRESS_MODE_REPEAT = 0
SAMPLER_MIPMAP_MODE_NEAREST = 0
SAMPLE_COUNT_1_BIT = 1
SHADER_STAGE_ANY_HIT_BIT_KHR = 512
SHADER_STAGE_CALLABLE_BIT_KHR = 8192
SHADER_STAGE_CLOSEST_HIT_BIT_KHR = 1024
SHADER_STAGE_COMPUTE_BIT = 32
SHADER_STAGE_FRAGMENT_BIT = 16
SHADER_STAGE_GEOMETRY_BIT = 8
SHADER_STAGE_INTERSECTION_BIT_KHR = 4096
SHADER_STAGE_MESH_BIT_EXT = 128
SHADER_STAGE_MISS_BIT_KHR = 2048
SHADER_STAGE_RAYGEN_BIT_KHR = 256
SHADER_STAGE_TASK_BIT_EXT = 64
SHADER_STAGE_TESSELLATION_CONTROL_BIT = 2
SHADER_STAGE_TESSELLATION_EVALUATION_BIT = 4
SHADER_STAGE_VERTEX_BIT = 1
SHADER_UNUSED_KHR = 4294967295
SPARSE_IMAGE_FORMAT_SINGLE_MIPTAIL_BIT = 1
SPARSE_MEMORY_BIND_METADATA_BIT = 1
SUBPASS_CONTENTS_INLINE = 0
SUBPASS_EXTERNAL = 4294967295
WHOLE_SIZE = 18446744073709551615

STRUCTURES = {
    "AccelerationStructureBuildGeometryInfoKHR": """
        1000150000 sType:i32 pNext:*Structure type:i32 flags:u32 mode:i32 srcAccelerationStructure:u64
        dstAccelerationStructure:u64 geometryCount:u32 pGeometries:*AccelerationStructureGeometryKHR[geometryCount]
        ppGeometries:*address scratchData:DeviceOrHostAddressKHR""",
    "AccelerationStructureBuildRangeInfoKHR": """
        struct primitiveCount:u32 primitiveOffset:u32 firstVertex:u32 transformOffset:u32""",
    "AccelerationStructureBuildSizesInfoKHR": """
        1000150020 sType:i32 pNext:*Structure accelerationStructureSize:u64 updateScratchSize:u64
        buildScratchSize:u64""",
    "AccelerationStructureCreateInfoKHR": """
        1000150017 sType:i32 pNext:*Structure createFlags:u32 buffer:u64 offset:u64 size:u64 type:i32
        deviceAddress:u64""",
    "AccelerationStructureDeviceAddressInfoKHR": "1000150002 sType:i32 pNext:*Structure accelerationStructure:u64",
    "AccelerationStructureGeometryAabbsDataKHR": """
        1000150003 sType:i32 pNext:*Structure data:DeviceOrHostAddressConstKHR stride:u64""",
    "AccelerationStructureGeometryDataKHR": """
        union triangles:AccelerationStructureGeometryTrianglesDataKHR
        aabbs:AccelerationStructureGeometryAabbsDataKHR instances:AccelerationStructureGeometryInstancesDataKHR""",
    "AccelerationStructureGeometryInstancesDataKHR": """
        1000150004 sType:i32 pNext:*Structure arrayOfPointers:u32 data:DeviceOrHostAddressConstKHR""",
    "AccelerationStructureGeometryKHR": """
        1000150006 sType:i32 pNext:*Structure geometryType:i32 geometry:AccelerationStructureGeometryDataKHR
        flags:u32""",
    "AccelerationStructureGeometryTrianglesDataKHR": """
        1000150005 sType:i32 pNext:*Structure vertexFormat:i32 vertexData:DeviceOrHostAddressConstKHR
        vertexStride:u64 maxVertex:u32 indexType:i32 indexData:DeviceOrHostAddressConstKHR
        transformData:DeviceOrHostAddressConstKHR""",
    "ApplicationInfo": """
        0 sType:i32 pNext:*Structure pApplicationName:bytes applicationVersion:u32 pEngineName:bytes
        engineVersion:u32 apiVersion:u32""",
    "AttachmentDescription": """
        struct flags:u32 format:i32 samples:u32 loadOp:i32 storeOp:i32 stencilLoadOp:i32 stencilStoreOp:i32
        initialLayout:i32 finalLayout:i32""",
    "AttachmentReference": "struct attachment:u32 layout:i32",
    "BindSparseInfo": """
        7 sType:i32 pNext:*Structure waitSemaphoreCount:u32 pWaitSemaphores:*u64[waitSemaphoreCount]
        bufferBindCount:u32 pBufferBinds:*SparseBufferMemoryBindInfo[bufferBindCount] imageOpaqueBindCount:u32
        pImageOpaqueBinds:*SparseImageOpaqueMemoryBindInfo[imageOpaqueBindCount] imageBindCount:u32
        pImageBinds:*SparseImageMemoryBindInfo[imageBindCount] signalSemaphoreCount:u32
        pSignalSemaphores:*u64[signalSemaphoreCount]""",
    "BufferCopy": "struct srcOffset:u64 dstOffset:u64 size:u64",
    "BufferCreateInfo": """
        12 sType:i32 pNext:*Structure flags:u32 size:u64 usage:u32 sharingMode:i32 queueFamilyIndexCount:u32
        pQueueFamilyIndices:*u32[queueFamilyIndexCount]""",
    "BufferDeviceAddressInfo": "1000244001 sType:i32 pNext:*Structure buffer:u64",
    "BufferImageCopy": """
        struct bufferOffset:u64 bufferRowLength:u32 bufferImageHeight:u32 imageSubresource:ImageSubresourceLayers
        imageOffset:Offset3D imageExtent:Extent3D""",
    "BufferViewCreateInfo": "13 sType:i32 pNext:*Structure flags:u32 buffer:u64 format:i32 offset:u64 range:u64",
    "ClearColorValue": "union float32:f32[4] int32:i32[4] uint32:u32[4]",
    "ClearDepthStencilValue": "struct depth:f32 stencil:u32",
    "ClearValue": "union color:ClearColorValue depthStencil:ClearDepthStencilValue",
    "CommandBufferAllocateInfo": "40 sType:i32 pNext:*Structure commandPool:u64 level:i32 commandBufferCount:u32",
    "CommandBufferBeginInfo": "42 sType:i32 pNext:*Structure flags:u32 pInheritanceInfo:address",
    "CommandPoolCreateInfo": "39 sType:i32 pNext:*Structure flags:u32 queueFamilyIndex:u32",
    "ComponentMapping": "struct r:i32 g:i32 b:i32 a:i32",
    "ComputePipelineCreateInfo": """
        29 sType:i32 pNext:*Structure flags:u32 stage:PipelineShaderStageCreateInfo layout:u64
        basePipelineHandle:u64 basePipelineIndex:i32""",
    "ConformanceVersion": "struct major:u8 minor:u8 subminor:u8 patch:u8",
    "DebugUtilsMessengerCallbackDataEXT": """
        1000128003 sType:i32 pNext:*Structure flags:u32 pMessageIdName:bytes messageIdNumber:i32 pMessage:bytes
        queueLabelCount:u32 pQueueLabels:address cmdBufLabelCount:u32 pCmdBufLabels:address objectCount:u32
        pObjects:address""",
    "DebugUtilsMessengerCreateInfoEXT": """
        1000128004 sType:i32 pNext:*Structure flags:u32 messageSeverity:u32 messageType:u32 pfnUserCallback:address
        pUserData:address""",
    "DescriptorBufferInfo": "struct buffer:u64 offset:u64 range:u64",
    "DescriptorImageInfo": "struct sampler:u64 imageView:u64 imageLayout:i32",
    "DescriptorPoolCreateInfo": """
        33 sType:i32 pNext:*Structure flags:u32 maxSets:u32 poolSizeCount:u32
        pPoolSizes:*DescriptorPoolSize[poolSizeCount]""",
    "DescriptorPoolSize": "struct type:i32 descriptorCount:u32",
    "DescriptorSetAllocateInfo": """
        34 sType:i32 pNext:*Structure descriptorPool:u64 descriptorSetCount:u32 pSetLayouts:*u64[descriptorSetCount]""",
    "DescriptorSetLayoutBinding": """
        struct binding:u32 descriptorType:i32 descriptorCount:u32 stageFlags:u32
        pImmutableSamplers:*u64[descriptorCount]""",
    "DescriptorSetLayoutBindingFlagsCreateInfo": """
        1000161000 sType:i32 pNext:*Structure bindingCount:u32 pBindingFlags:*u32[bindingCount]""",
    "DescriptorSetLayoutCreateInfo": """
        32 sType:i32 pNext:*Structure flags:u32 bindingCount:u32 pBindings:*DescriptorSetLayoutBinding[bindingCount]""",
    "DeviceCreateInfo": """
        3 sType:i32 pNext:*Structure flags:u32 queueCreateInfoCount:u32
        pQueueCreateInfos:*DeviceQueueCreateInfo[queueCreateInfoCount] enabledLayerCount:u32
        ppEnabledLayerNames:*bytes[enabledLayerCount] enabledExtensionCount:u32
        ppEnabledExtensionNames:*bytes[enabledExtensionCount] pEnabledFeatures:*PhysicalDeviceFeatures""",
    "DeviceOrHostAddressConstKHR": "union deviceAddress:u64 hostAddress:bytes",
    "DeviceOrHostAddressKHR": "union deviceAddress:u64 hostAddress:address",
    "DeviceQueueCreateInfo": """
        2 sType:i32 pNext:*Structure flags:u32 queueFamilyIndex:u32 queueCount:u32 pQueuePriorities:*f32[queueCount]""",
    "ExtensionProperties": "struct extensionName:char[256] specVersion:u32",
    "Extent2D": "struct width:u32 height:u32",
    "Extent3D": "struct width:u32 height:u32 depth:u32",
    "FenceCreateInfo": "8 sType:i32 pNext:*Structure flags:u32",
    "FormatProperties": "struct linearTilingFeatures:u32 optimalTilingFeatures:u32 bufferFeatures:u32",
    "FramebufferCreateInfo": """
        37 sType:i32 pNext:*Structure flags:u32 renderPass:u64 attachmentCount:u32
        pAttachments:*u64[attachmentCount] width:u32 height:u32 layers:u32""",
    "GraphicsPipelineCreateInfo": """
        28 sType:i32 pNext:*Structure flags:u32 stageCount:u32 pStages:*PipelineShaderStageCreateInfo[stageCount]
        pVertexInputState:*PipelineVertexInputStateCreateInfo
        pInputAssemblyState:*PipelineInputAssemblyStateCreateInfo
        pTessellationState:*PipelineTessellationStateCreateInfo pViewportState:*PipelineViewportStateCreateInfo
        pRasterizationState:*PipelineRasterizationStateCreateInfo
        pMultisampleState:*PipelineMultisampleStateCreateInfo
        pDepthStencilState:*PipelineDepthStencilStateCreateInfo pColorBlendState:*PipelineColorBlendStateCreateInfo
        pDynamicState:address layout:u64 renderPass:u64 subpass:u32 basePipelineHandle:u64 basePipelineIndex:i32""",
    "ImageCreateInfo": """
        14 sType:i32 pNext:*Structure flags:u32 imageType:i32 format:i32 extent:Extent3D mipLevels:u32
        arrayLayers:u32 samples:u32 tiling:i32 usage:u32 sharingMode:i32 queueFamilyIndexCount:u32
        pQueueFamilyIndices:*u32[queueFamilyIndexCount] initialLayout:i32""",
    "ImageFormatProperties": """
        struct maxExtent:Extent3D maxMipLevels:u32 maxArrayLayers:u32 sampleCounts:u32 maxResourceSize:u64""",
    "ImageMemoryBarrier": """
        45 sType:i32 pNext:*Structure srcAccessMask:u32 dstAccessMask:u32 oldLayout:i32 newLayout:i32
        srcQueueFamilyIndex:u32 dstQueueFamilyIndex:u32 image:u64 subresourceRange:ImageSubresourceRange""",
    "ImageSubresource": "struct aspectMask:u32 mipLevel:u32 arrayLayer:u32",
    "ImageSubresourceLayers": "struct aspectMask:u32 mipLevel:u32 baseArrayLayer:u32 layerCount:u32",
    "ImageSubresourceRange": "struct aspectMask:u32 baseMipLevel:u32 levelCount:u32 baseArrayLayer:u32 layerCount:u32",
    "ImageViewCreateInfo": """
        15 sType:i32 pNext:*Structure flags:u32 image:u64 viewType:i32 format:i32 components:ComponentMapping
        subresourceRange:ImageSubresourceRange""",
    "InstanceCreateInfo": """
        1 sType:i32 pNext:*Structure flags:u32 pApplicationInfo:*ApplicationInfo enabledLayerCount:u32
        ppEnabledLayerNames:*bytes[enabledLayerCount] enabledExtensionCount:u32
        ppEnabledExtensionNames:*bytes[enabledExtensionCount]""",
    "LayerProperties": "struct layerName:char[256] specVersion:u32 implementationVersion:u32 description:char[256]",
    "LayerSettingEXT": "struct pLayerName:bytes pSettingName:bytes type:i32 valueCount:u32 pValues:bytes",
    "LayerSettingsCreateInfoEXT": """
        1000496000 sType:i32 pNext:*Structure settingCount:u32 pSettings:*LayerSettingEXT[settingCount]""",
    "MemoryAllocateFlagsInfo": "1000060000 sType:i32 pNext:*Structure flags:u32 deviceMask:u32",
    "MemoryAllocateInfo": "5 sType:i32 pNext:*Structure allocationSize:u64 memoryTypeIndex:u32",
    "MemoryBarrier": "46 sType:i32 pNext:*Structure srcAccessMask:u32 dstAccessMask:u32",
    "MemoryHeap": "struct size:u64 flags:u32",
    "MemoryRequirements": "struct size:u64 alignment:u64 memoryTypeBits:u32",
    "MemoryType": "struct propertyFlags:u32 heapIndex:u32",
    "MutableDescriptorTypeCreateInfoEXT": """
        1000351002 sType:i32 pNext:*Structure mutableDescriptorTypeListCount:u32
        pMutableDescriptorTypeLists:*MutableDescriptorTypeListEXT[mutableDescriptorTypeListCount]""",
    "MutableDescriptorTypeListEXT": "struct descriptorTypeCount:u32 pDescriptorTypes:*i32[descriptorTypeCount]",
    "Offset2D": "struct x:i32 y:i32",
    "Offset3D": "struct x:i32 y:i32 z:i32",
    "PhysicalDeviceAccelerationStructureFeaturesKHR": """
        1000150013 sType:i32 pNext:*Structure accelerationStructure:u32 accelerationStructureCaptureReplay:u32
        accelerationStructureIndirectBuild:u32 accelerationStructureHostCommands:u32
        descriptorBindingAccelerationStructureUpdateAfterBind:u32""",
    "PhysicalDeviceAccelerationStructurePropertiesKHR": """
        1000150014 sType:i32 pNext:*Structure maxGeometryCount:u64 maxInstanceCount:u64 maxPrimitiveCount:u64
        maxPerStageDescriptorAccelerationStructures:u32
        maxPerStageDescriptorUpdateAfterBindAccelerationStructures:u32 maxDescriptorSetAccelerationStructures:u32
        maxDescriptorSetUpdateAfterBindAccelerationStructures:u32 minAccelerationStructureScratchOffsetAlignment:u32""",
    "PhysicalDeviceFeatures": """
        struct robustBufferAccess:u32 fullDrawIndexUint32:u32 imageCubeArray:u32 independentBlend:u32
        geometryShader:u32 tessellationShader:u32 sampleRateShading:u32 dualSrcBlend:u32 logicOp:u32
        multiDrawIndirect:u32 drawIndirectFirstInstance:u32 depthClamp:u32 depthBiasClamp:u32 fillModeNonSolid:u32
        depthBounds:u32 wideLines:u32 largePoints:u32 alphaToOne:u32 multiViewport:u32 samplerAnisotropy:u32
        textureCompressionETC2:u32 textureCompressionASTC_LDR:u32 textureCompressionBC:u32 occlusionQueryPrecise:u32
        pipelineStatisticsQuery:u32 vertexPipelineStoresAndAtomics:u32 fragmentStoresAndAtomics:u32
        shaderTessellationAndGeometryPointSize:u32 shaderImageGatherExtended:u32
        shaderStorageImageExtendedFormats:u32 shaderStorageImageMultisample:u32
        shaderStorageImageReadWithoutFormat:u32 shaderStorageImageWriteWithoutFormat:u32
        shaderUniformBufferArrayDynamicIndexing:u32 shaderSampledImageArrayDynamicIndexing:u32
        shaderStorageBufferArrayDynamicIndexing:u32 shaderStorageImageArrayDynamicIndexing:u32
        shaderClipDistance:u32 shaderCullDistance:u32 shaderFloat64:u32 shaderInt64:u32 shaderInt16:u32
        shaderResourceResidency:u32 shaderResourceMinLod:u32 sparseBinding:u32 sparseResidencyBuffer:u32
        sparseResidencyImage2D:u32 sparseResidencyImage3D:u32 sparseResidency2Samples:u32
        sparseResidency4Samples:u32 sparseResidency8Samples:u32 sparseResidency16Samples:u32
        sparseResidencyAliased:u32 variableMultisampleRate:u32 inheritedQueries:u32""",
    "PhysicalDeviceFeatures2": "1000059000 sType:i32 pNext:*Structure features:PhysicalDeviceFeatures",
    "PhysicalDeviceLimits": """
        struct maxImageDimension1D:u32 maxImageDimension2D:u32 maxImageDimension3D:u32 maxImageDimensionCube:u32
        maxImageArrayLayers:u32 maxTexelBufferElements:u32 maxUniformBufferRange:u32 maxStorageBufferRange:u32
        maxPushConstantsSize:u32 maxMemoryAllocationCount:u32 maxSamplerAllocationCount:u32
        bufferImageGranularity:u64 sparseAddressSpaceSize:u64 maxBoundDescriptorSets:u32
        maxPerStageDescriptorSamplers:u32 maxPerStageDescriptorUniformBuffers:u32
        maxPerStageDescriptorStorageBuffers:u32 maxPerStageDescriptorSampledImages:u32
        maxPerStageDescriptorStorageImages:u32 maxPerStageDescriptorInputAttachments:u32 maxPerStageResources:u32
        maxDescriptorSetSamplers:u32 maxDescriptorSetUniformBuffers:u32 maxDescriptorSetUniformBuffersDynamic:u32
        maxDescriptorSetStorageBuffers:u32 maxDescriptorSetStorageBuffersDynamic:u32
        maxDescriptorSetSampledImages:u32 maxDescriptorSetStorageImages:u32 maxDescriptorSetInputAttachments:u32
        maxVertexInputAttributes:u32 maxVertexInputBindings:u32 maxVertexInputAttributeOffset:u32
        maxVertexInputBindingStride:u32 maxVertexOutputComponents:u32 maxTessellationGenerationLevel:u32
        maxTessellationPatchSize:u32 maxTessellationControlPerVertexInputComponents:u32
        maxTessellationControlPerVertexOutputComponents:u32 maxTessellationControlPerPatchOutputComponents:u32
        maxTessellationControlTotalOutputComponents:u32 maxTessellationEvaluationInputComponents:u32
        maxTessellationEvaluationOutputComponents:u32 maxGeometryShaderInvocations:u32
        maxGeometryInputComponents:u32 maxGeometryOutputComponents:u32 maxGeometryOutputVertices:u32
        maxGeometryTotalOutputComponents:u32 maxFragmentInputComponents:u32 maxFragmentOutputAttachments:u32
        maxFragmentDualSrcAttachments:u32 maxFragmentCombinedOutputResources:u32 maxComputeSharedMemorySize:u32
        maxComputeWorkGroupCount:u32[3] maxComputeWorkGroupInvocations:u32 maxComputeWorkGroupSize:u32[3]
        subPixelPrecisionBits:u32 subTexelPrecisionBits:u32 mipmapPrecisionBits:u32 maxDrawIndexedIndexValue:u32
        maxDrawIndirectCount:u32 maxSamplerLodBias:f32 maxSamplerAnisotropy:f32 maxViewports:u32
        maxViewportDimensions:u32[2] viewportBoundsRange:f32[2] viewportSubPixelBits:u32 minMemoryMapAlignment:size
        minTexelBufferOffsetAlignment:u64 minUniformBufferOffsetAlignment:u64 minStorageBufferOffsetAlignment:u64
        minTexelOffset:i32 maxTexelOffset:u32 minTexelGatherOffset:i32 maxTexelGatherOffset:u32
        minInterpolationOffset:f32 maxInterpolationOffset:f32 subPixelInterpolationOffsetBits:u32
        maxFramebufferWidth:u32 maxFramebufferHeight:u32 maxFramebufferLayers:u32 framebufferColorSampleCounts:u32
        framebufferDepthSampleCounts:u32 framebufferStencilSampleCounts:u32 framebufferNoAttachmentsSampleCounts:u32
        maxColorAttachments:u32 sampledImageColorSampleCounts:u32 sampledImageIntegerSampleCounts:u32
        sampledImageDepthSampleCounts:u32 sampledImageStencilSampleCounts:u32 storageImageSampleCounts:u32
        maxSampleMaskWords:u32 timestampComputeAndGraphics:u32 timestampPeriod:f32 maxClipDistances:u32
        maxCullDistances:u32 maxCombinedClipAndCullDistances:u32 discreteQueuePriorities:u32 pointSizeRange:f32[2]
        lineWidthRange:f32[2] pointSizeGranularity:f32 lineWidthGranularity:f32 strictLines:u32
        standardSampleLocations:u32 optimalBufferCopyOffsetAlignment:u64 optimalBufferCopyRowPitchAlignment:u64
        nonCoherentAtomSize:u64""",
    "PhysicalDeviceMemoryProperties": """
        struct memoryTypeCount:u32 memoryTypes:MemoryType[32] memoryHeapCount:u32 memoryHeaps:MemoryHeap[16]""",
    "PhysicalDeviceMeshShaderFeaturesEXT": """
        1000328000 sType:i32 pNext:*Structure taskShader:u32 meshShader:u32 multiviewMeshShader:u32
        primitiveFragmentShadingRateMeshShader:u32 meshShaderQueries:u32""",
    "PhysicalDeviceMeshShaderPropertiesEXT": """
        1000328001 sType:i32 pNext:*Structure maxTaskWorkGroupTotalCount:u32 maxTaskWorkGroupCount:u32[3]
        maxTaskWorkGroupInvocations:u32 maxTaskWorkGroupSize:u32[3] maxTaskPayloadSize:u32
        maxTaskSharedMemorySize:u32 maxTaskPayloadAndSharedMemorySize:u32 maxMeshWorkGroupTotalCount:u32
        maxMeshWorkGroupCount:u32[3] maxMeshWorkGroupInvocations:u32 maxMeshWorkGroupSize:u32[3]
        maxMeshSharedMemorySize:u32 maxMeshPayloadAndSharedMemorySize:u32 maxMeshOutputMemorySize:u32
        maxMeshPayloadAndOutputMemorySize:u32 maxMeshOutputComponents:u32 maxMeshOutputVertices:u32
        maxMeshOutputPrimitives:u32 maxMeshOutputLayers:u32 maxMeshMultiviewViewCount:u32
        meshOutputPerVertexGranularity:u32 meshOutputPerPrimitiveGranularity:u32
        maxPreferredTaskWorkGroupInvocations:u32 maxPreferredMeshWorkGroupInvocations:u32
        prefersLocalInvocationVertexOutput:u32 prefersLocalInvocationPrimitiveOutput:u32
        prefersCompactVertexOutput:u32 prefersCompactPrimitiveOutput:u32""",
    "PhysicalDeviceMutableDescriptorTypeFeaturesEXT": "1000351000 sType:i32 pNext:*Structure mutableDescriptorType:u32",
    "PhysicalDevicePortabilitySubsetFeaturesKHR": """
        1000163000 sType:i32 pNext:*Structure constantAlphaColorBlendFactors:u32 events:u32
        imageViewFormatReinterpretation:u32 imageViewFormatSwizzle:u32 imageView2DOn3DImage:u32
        multisampleArrayImage:u32 mutableComparisonSamplers:u32 pointPolygons:u32 samplerMipLodBias:u32
        separateStencilMaskRef:u32 shaderSampleRateInterpolationFunctions:u32 tessellationIsolines:u32
        tessellationPointMode:u32 triangleFans:u32 vertexAttributeAccessBeyondStride:u32""",
    "PhysicalDeviceProperties": """
        struct apiVersion:u32 driverVersion:u32 vendorID:u32 deviceID:u32 deviceType:i32 deviceName:char[256]
        pipelineCacheUUID:u8[16] limits:PhysicalDeviceLimits sparseProperties:PhysicalDeviceSparseProperties""",
    "PhysicalDeviceProperties2": "1000059001 sType:i32 pNext:*Structure properties:PhysicalDeviceProperties",
    "PhysicalDeviceRayQueryFeaturesKHR": "1000348013 sType:i32 pNext:*Structure rayQuery:u32",
    "PhysicalDeviceRayTracingPipelineFeaturesKHR": """
        1000347000 sType:i32 pNext:*Structure rayTracingPipeline:u32
        rayTracingPipelineShaderGroupHandleCaptureReplay:u32
        rayTracingPipelineShaderGroupHandleCaptureReplayMixed:u32 rayTracingPipelineTraceRaysIndirect:u32
        rayTraversalPrimitiveCulling:u32""",
    "PhysicalDeviceRayTracingPipelinePropertiesKHR": """
        1000347001 sType:i32 pNext:*Structure shaderGroupHandleSize:u32 maxRayRecursionDepth:u32
        maxShaderGroupStride:u32 shaderGroupBaseAlignment:u32 shaderGroupHandleCaptureReplaySize:u32
        maxRayDispatchInvocationCount:u32 shaderGroupHandleAlignment:u32 maxRayHitAttributeSize:u32""",
    "PhysicalDeviceShaderImageAtomicInt64FeaturesEXT": """
        1000234000 sType:i32 pNext:*Structure shaderImageInt64Atomics:u32 sparseImageInt64Atomics:u32""",
    "PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR": """
        1000434000 sType:i32 pNext:*Structure shaderMaximalReconvergence:u32""",
    "PhysicalDeviceSparseProperties": """
        struct residencyStandard2DBlockShape:u32 residencyStandard2DMultisampleBlockShape:u32
        residencyStandard3DBlockShape:u32 residencyAlignedMipSize:u32 residencyNonResidentStrict:u32""",
    "PhysicalDeviceVulkan11Features": """
        49 sType:i32 pNext:*Structure storageBuffer16BitAccess:u32 uniformAndStorageBuffer16BitAccess:u32
        storagePushConstant16:u32 storageInputOutput16:u32 multiview:u32 multiviewGeometryShader:u32
        multiviewTessellationShader:u32 variablePointersStorageBuffer:u32 variablePointers:u32 protectedMemory:u32
        samplerYcbcrConversion:u32 shaderDrawParameters:u32""",
    "PhysicalDeviceVulkan11Properties": """
        50 sType:i32 pNext:*Structure deviceUUID:u8[16] driverUUID:u8[16] deviceLUID:u8[8] deviceNodeMask:u32
        deviceLUIDValid:u32 subgroupSize:u32 subgroupSupportedStages:u32 subgroupSupportedOperations:u32
        subgroupQuadOperationsInAllStages:u32 pointClippingBehavior:i32 maxMultiviewViewCount:u32
        maxMultiviewInstanceIndex:u32 protectedNoFault:u32 maxPerSetDescriptors:u32 maxMemoryAllocationSize:u64""",
    "PhysicalDeviceVulkan12Features": """
        51 sType:i32 pNext:*Structure samplerMirrorClampToEdge:u32 drawIndirectCount:u32 storageBuffer8BitAccess:u32
        uniformAndStorageBuffer8BitAccess:u32 storagePushConstant8:u32 shaderBufferInt64Atomics:u32
        shaderSharedInt64Atomics:u32 shaderFloat16:u32 shaderInt8:u32 descriptorIndexing:u32
        shaderInputAttachmentArrayDynamicIndexing:u32 shaderUniformTexelBufferArrayDynamicIndexing:u32
        shaderStorageTexelBufferArrayDynamicIndexing:u32 shaderUniformBufferArrayNonUniformIndexing:u32
        shaderSampledImageArrayNonUniformIndexing:u32 shaderStorageBufferArrayNonUniformIndexing:u32
        shaderStorageImageArrayNonUniformIndexing:u32 shaderInputAttachmentArrayNonUniformIndexing:u32
        shaderUniformTexelBufferArrayNonUniformIndexing:u32 shaderStorageTexelBufferArrayNonUniformIndexing:u32
        descriptorBindingUniformBufferUpdateAfterBind:u32 descriptorBindingSampledImageUpdateAfterBind:u32
        descriptorBindingStorageImageUpdateAfterBind:u32 descriptorBindingStorageBufferUpdateAfterBind:u32
        descriptorBindingUniformTexelBufferUpdateAfterBind:u32
        descriptorBindingStorageTexelBufferUpdateAfterBind:u32 descriptorBindingUpdateUnusedWhilePending:u32
        descriptorBindingPartiallyBound:u32 descriptorBindingVariableDescriptorCount:u32 runtimeDescriptorArray:u32
        samplerFilterMinmax:u32 scalarBlockLayout:u32 imagelessFramebuffer:u32 uniformBufferStandardLayout:u32
        shaderSubgroupExtendedTypes:u32 separateDepthStencilLayouts:u32 hostQueryReset:u32 timelineSemaphore:u32
        bufferDeviceAddress:u32 bufferDeviceAddressCaptureReplay:u32 bufferDeviceAddressMultiDevice:u32
        vulkanMemoryModel:u32 vulkanMemoryModelDeviceScope:u32 vulkanMemoryModelAvailabilityVisibilityChains:u32
        shaderOutputViewportIndex:u32 shaderOutputLayer:u32 subgroupBroadcastDynamicId:u32""",
    "PhysicalDeviceVulkan12Properties": """
        52 sType:i32 pNext:*Structure driverID:i32 driverName:char[256] driverInfo:char[256]
        conformanceVersion:ConformanceVersion denormBehaviorIndependence:i32 roundingModeIndependence:i32
        shaderSignedZeroInfNanPreserveFloat16:u32 shaderSignedZeroInfNanPreserveFloat32:u32
        shaderSignedZeroInfNanPreserveFloat64:u32 shaderDenormPreserveFloat16:u32 shaderDenormPreserveFloat32:u32
        shaderDenormPreserveFloat64:u32 shaderDenormFlushToZeroFloat16:u32 shaderDenormFlushToZeroFloat32:u32
        shaderDenormFlushToZeroFloat64:u32 shaderRoundingModeRTEFloat16:u32 shaderRoundingModeRTEFloat32:u32
        shaderRoundingModeRTEFloat64:u32 shaderRoundingModeRTZFloat16:u32 shaderRoundingModeRTZFloat32:u32
        shaderRoundingModeRTZFloat64:u32 maxUpdateAfterBindDescriptorsInAllPools:u32
        shaderUniformBufferArrayNonUniformIndexingNative:u32 shaderSampledImageArrayNonUniformIndexingNative:u32
        shaderStorageBufferArrayNonUniformIndexingNative:u32 shaderStorageImageArrayNonUniformIndexingNative:u32
        shaderInputAttachmentArrayNonUniformIndexingNative:u32 robustBufferAccessUpdateAfterBind:u32
        quadDivergentImplicitLod:u32 maxPerStageDescriptorUpdateAfterBindSamplers:u32
        maxPerStageDescriptorUpdateAfterBindUniformBuffers:u32
        maxPerStageDescriptorUpdateAfterBindStorageBuffers:u32 maxPerStageDescriptorUpdateAfterBindSampledImages:u32
        maxPerStageDescriptorUpdateAfterBindStorageImages:u32
        maxPerStageDescriptorUpdateAfterBindInputAttachments:u32 maxPerStageUpdateAfterBindResources:u32
        maxDescriptorSetUpdateAfterBindSamplers:u32 maxDescriptorSetUpdateAfterBindUniformBuffers:u32
        maxDescriptorSetUpdateAfterBindUniformBuffersDynamic:u32 maxDescriptorSetUpdateAfterBindStorageBuffers:u32
        maxDescriptorSetUpdateAfterBindStorageBuffersDynamic:u32 maxDescriptorSetUpdateAfterBindSampledImages:u32
        maxDescriptorSetUpdateAfterBindStorageImages:u32 maxDescriptorSetUpdateAfterBindInputAttachments:u32
        supportedDepthResolveModes:u32 supportedStencilResolveModes:u32 independentResolveNone:u32
        independentResolve:u32 filterMinmaxSingleComponentFormats:u32 filterMinmaxImageComponentMapping:u32
        maxTimelineSemaphoreValueDifference:u64 framebufferIntegerColorSampleCounts:u32""",
    "PhysicalDeviceVulkan13Features": """
        53 sType:i32 pNext:*Structure robustImageAccess:u32 inlineUniformBlock:u32
        descriptorBindingInlineUniformBlockUpdateAfterBind:u32 pipelineCreationCacheControl:u32 privateData:u32
        shaderDemoteToHelperInvocation:u32 shaderTerminateInvocation:u32 subgroupSizeControl:u32
        computeFullSubgroups:u32 synchronization2:u32 textureCompressionASTC_HDR:u32
        shaderZeroInitializeWorkgroupMemory:u32 dynamicRendering:u32 shaderIntegerDotProduct:u32 maintenance4:u32""",
    "PhysicalDeviceVulkan14Features": """
        55 sType:i32 pNext:*Structure globalPriorityQuery:u32 shaderSubgroupRotate:u32
        shaderSubgroupRotateClustered:u32 shaderFloatControls2:u32 shaderExpectAssume:u32 rectangularLines:u32
        bresenhamLines:u32 smoothLines:u32 stippledRectangularLines:u32 stippledBresenhamLines:u32
        stippledSmoothLines:u32 vertexAttributeInstanceRateDivisor:u32 vertexAttributeInstanceRateZeroDivisor:u32
        indexTypeUint8:u32 dynamicRenderingLocalRead:u32 maintenance5:u32 maintenance6:u32
        pipelineProtectedAccess:u32 pipelineRobustness:u32 hostImageCopy:u32 pushDescriptor:u32""",
    "PipelineColorBlendAttachmentState": """
        struct blendEnable:u32 srcColorBlendFactor:i32 dstColorBlendFactor:i32 colorBlendOp:i32
        srcAlphaBlendFactor:i32 dstAlphaBlendFactor:i32 alphaBlendOp:i32 colorWriteMask:u32""",
    "PipelineColorBlendStateCreateInfo": """
        26 sType:i32 pNext:*Structure flags:u32 logicOpEnable:u32 logicOp:i32 attachmentCount:u32
        pAttachments:*PipelineColorBlendAttachmentState[attachmentCount] blendConstants:f32[4]""",
    "PipelineDepthStencilStateCreateInfo": """
        25 sType:i32 pNext:*Structure flags:u32 depthTestEnable:u32 depthWriteEnable:u32 depthCompareOp:i32
        depthBoundsTestEnable:u32 stencilTestEnable:u32 front:StencilOpState back:StencilOpState minDepthBounds:f32
        maxDepthBounds:f32""",
    "PipelineInputAssemblyStateCreateInfo": """
        20 sType:i32 pNext:*Structure flags:u32 topology:i32 primitiveRestartEnable:u32""",
    "PipelineLayoutCreateInfo": """
        30 sType:i32 pNext:*Structure flags:u32 setLayoutCount:u32 pSetLayouts:*u64[setLayoutCount]
        pushConstantRangeCount:u32 pPushConstantRanges:*PushConstantRange[pushConstantRangeCount]""",
    "PipelineMultisampleStateCreateInfo": """
        24 sType:i32 pNext:*Structure flags:u32 rasterizationSamples:u32 sampleShadingEnable:u32
        minSampleShading:f32 pSampleMask:*u32 alphaToCoverageEnable:u32 alphaToOneEnable:u32""",
    "PipelineRasterizationStateCreateInfo": """
        23 sType:i32 pNext:*Structure flags:u32 depthClampEnable:u32 rasterizerDiscardEnable:u32 polygonMode:i32
        cullMode:u32 frontFace:i32 depthBiasEnable:u32 depthBiasConstantFactor:f32 depthBiasClamp:f32
        depthBiasSlopeFactor:f32 lineWidth:f32""",
    "PipelineShaderStageCreateInfo": """
        18 sType:i32 pNext:*Structure flags:u32 stage:u32 module:u64 pName:bytes
        pSpecializationInfo:*SpecializationInfo""",
    "PipelineTessellationStateCreateInfo": "21 sType:i32 pNext:*Structure flags:u32 patchControlPoints:u32",
    "PipelineVertexInputStateCreateInfo": """
        19 sType:i32 pNext:*Structure flags:u32 vertexBindingDescriptionCount:u32
        pVertexBindingDescriptions:*VertexInputBindingDescription[vertexBindingDescriptionCount]
        vertexAttributeDescriptionCount:u32
        pVertexAttributeDescriptions:*VertexInputAttributeDescription[vertexAttributeDescriptionCount]""",
    "PipelineViewportStateCreateInfo": """
        22 sType:i32 pNext:*Structure flags:u32 viewportCount:u32 pViewports:*Viewport[viewportCount]
        scissorCount:u32 pScissors:*Rect2D[scissorCount]""",
    "PushConstantRange": "struct stageFlags:u32 offset:u32 size:u32",
    "QueueFamilyProperties": """
        struct queueFlags:u32 queueCount:u32 timestampValidBits:u32 minImageTransferGranularity:Extent3D""",
    "RayTracingPipelineCreateInfoKHR": """
        1000150015 sType:i32 pNext:*Structure flags:u32 stageCount:u32
        pStages:*PipelineShaderStageCreateInfo[stageCount] groupCount:u32
        pGroups:*RayTracingShaderGroupCreateInfoKHR[groupCount] maxPipelineRayRecursionDepth:u32
        pLibraryInfo:address pLibraryInterface:address pDynamicState:address layout:u64 basePipelineHandle:u64
        basePipelineIndex:i32""",
    "RayTracingShaderGroupCreateInfoKHR": """
        1000150016 sType:i32 pNext:*Structure type:i32 generalShader:u32 closestHitShader:u32 anyHitShader:u32
        intersectionShader:u32 pShaderGroupCaptureReplayHandle:bytes""",
    "Rect2D": "struct offset:Offset2D extent:Extent2D",
    "RenderPassBeginInfo": """
        43 sType:i32 pNext:*Structure renderPass:u64 framebuffer:u64 renderArea:Rect2D clearValueCount:u32
        pClearValues:*ClearValue[clearValueCount]""",
    "RenderPassCreateInfo": """
        38 sType:i32 pNext:*Structure flags:u32 attachmentCount:u32
        pAttachments:*AttachmentDescription[attachmentCount] subpassCount:u32
        pSubpasses:*SubpassDescription[subpassCount] dependencyCount:u32
        pDependencies:*SubpassDependency[dependencyCount]""",
    "SamplerCreateInfo": """
        31 sType:i32 pNext:*Structure flags:u32 magFilter:i32 minFilter:i32 mipmapMode:i32 addressModeU:i32
        addressModeV:i32 addressModeW:i32 mipLodBias:f32 anisotropyEnable:u32 maxAnisotropy:f32 compareEnable:u32
        compareOp:i32 minLod:f32 maxLod:f32 borderColor:i32 unnormalizedCoordinates:u32""",
    "ShaderModuleCreateInfo": "16 sType:i32 pNext:*Structure flags:u32 codeSize:size pCode:bytes",
    "SparseBufferMemoryBindInfo": "struct buffer:u64 bindCount:u32 pBinds:*SparseMemoryBind[bindCount]",
    "SparseImageFormatProperties": "struct aspectMask:u32 imageGranularity:Extent3D flags:u32",
    "SparseImageMemoryBind": """
        struct subresource:ImageSubresource offset:Offset3D extent:Extent3D memory:u64 memoryOffset:u64 flags:u32""",
    "SparseImageMemoryBindInfo": "struct image:u64 bindCount:u32 pBinds:*SparseImageMemoryBind[bindCount]",
    "SparseImageMemoryRequirements": """
        struct formatProperties:SparseImageFormatProperties imageMipTailFirstLod:u32 imageMipTailSize:u64
        imageMipTailOffset:u64 imageMipTailStride:u64""",
    "SparseImageOpaqueMemoryBindInfo": "struct image:u64 bindCount:u32 pBinds:*SparseMemoryBind[bindCount]",
    "SparseMemoryBind": "struct resourceOffset:u64 size:u64 memory:u64 memoryOffset:u64 flags:u32",
    "SpecializationInfo": """
        struct mapEntryCount:u32 pMapEntries:*SpecializationMapEntry[mapEntryCount] dataSize:size pData:bytes""",
    "SpecializationMapEntry": "struct constantID:u32 offset:u32 size:size",
    "StencilOpState": """
        struct failOp:i32 passOp:i32 depthFailOp:i32 compareOp:i32 compareMask:u32 writeMask:u32 reference:u32""",
    "StridedDeviceAddressRegionKHR": "struct deviceAddress:u64 stride:u64 size:u64",
    "SubmitInfo": """
        4 sType:i32 pNext:*Structure waitSemaphoreCount:u32 pWaitSemaphores:*u64[waitSemaphoreCount]
        pWaitDstStageMask:*u32[waitSemaphoreCount] commandBufferCount:u32
        pCommandBuffers:*address[commandBufferCount] signalSemaphoreCount:u32
        pSignalSemaphores:*u64[signalSemaphoreCount]""",
    "SubpassDependency": """
        struct srcSubpass:u32 dstSubpass:u32 srcStageMask:u32 dstStageMask:u32 srcAccessMask:u32 dstAccessMask:u32
        dependencyFlags:u32""",
    "SubpassDescription": """
        struct flags:u32 pipelineBindPoint:i32 inputAttachmentCount:u32
        pInputAttachments:*AttachmentReference[inputAttachmentCount] colorAttachmentCount:u32
        pColorAttachments:*AttachmentReference[colorAttachmentCount]
        pResolveAttachments:*AttachmentReference[colorAttachmentCount] pDepthStencilAttachment:*AttachmentReference
        preserveAttachmentCount:u32 pPreserveAttachments:*u32[preserveAttachmentCount]""",
    "VertexInputAttributeDescription": "struct location:u32 binding:u32 format:i32 offset:u32",
    "VertexInputBindingDescription": "struct binding:u32 stride:u32 inputRate:i32",
    "Viewport": "struct x:f32 y:f32 width:f32 height:f32 minDepth:f32 maxDepth:f32",
    "WriteDescriptorSet": """
        35 sType:i32 pNext:*Structure dstSet:u64 dstBinding:u32 dstArrayElement:u32 descriptorCount:u32
        descriptorType:i32 pImageInfo:*DescriptorImageInfo[descriptorCount]
        pBufferInfo:*DescriptorBufferInfo[descriptorCount] pTexelBufferView:*u64[descriptorCount]""",
    "WriteDescriptorSetAccelerationStructureKHR": """
        1000150007 sType:i32 pNext:*Structure accelerationStructureCount:u32
        pAccelerationStructures:*u64[accelerationStructureCount]""",
}

COMMANDS = {
    "vkAllocateCommandBuffers": "result address *CommandBufferAllocateInfo *address",
    "vkAllocateDescriptorSets": "result address *DescriptorSetAllocateInfo *u64",
    "vkAllocateMemory": "result address *MemoryAllocateInfo address *u64",
    "vkBeginCommandBuffer": "result address *CommandBufferBeginInfo",
    "vkBindBufferMemory": "result address u64 u64 u64",
    "vkBindImageMemory": "result address u64 u64 u64",
    "vkCmdBeginRenderPass": "void address *RenderPassBeginInfo i32",
    "vkCmdBindDescriptorSets": "void address i32 u64 u32 u32 *u64 u32 *u32",
    "vkCmdBindPipeline": "void address i32 u64",
    "vkCmdBindVertexBuffers": "void address u32 u32 *u64 *u64",
    "vkCmdBuildAccelerationStructuresKHR": "void address u32 *AccelerationStructureBuildGeometryInfoKHR *address",
    "vkCmdCopyBuffer": "void address u64 u64 u32 *BufferCopy",
    "vkCmdCopyBufferToImage": "void address u64 u64 i32 u32 *BufferImageCopy",
    "vkCmdCopyImageToBuffer": "void address u64 i32 u64 u32 *BufferImageCopy",
    "vkCmdDispatch": "void address u32 u32 u32",
    "vkCmdDraw": "void address u32 u32 u32 u32",
    "vkCmdDrawMeshTasksEXT": "void address u32 u32 u32",
    "vkCmdEndRenderPass": "void address",
    "vkCmdPipelineBarrier": "void address u32 u32 u32 u32 *MemoryBarrier u32 address u32 *ImageMemoryBarrier",
    "vkCmdPushConstants": "void address u64 u32 u32 u32 bytes",
    "vkCmdTraceRaysKHR": """
        void address *StridedDeviceAddressRegionKHR *StridedDeviceAddressRegionKHR *StridedDeviceAddressRegionKHR
        *StridedDeviceAddressRegionKHR u32 u32 u32""",
    "vkCreateAccelerationStructureKHR": "result address *AccelerationStructureCreateInfoKHR address *u64",
    "vkCreateBuffer": "result address *BufferCreateInfo address *u64",
    "vkCreateBufferView": "result address *BufferViewCreateInfo address *u64",
    "vkCreateCommandPool": "result address *CommandPoolCreateInfo address *u64",
    "vkCreateComputePipelines": "result address u64 u32 *ComputePipelineCreateInfo address *u64",
    "vkCreateDebugUtilsMessengerEXT": "result address *DebugUtilsMessengerCreateInfoEXT address *u64",
    "vkCreateDescriptorPool": "result address *DescriptorPoolCreateInfo address *u64",
    "vkCreateDescriptorSetLayout": "result address *DescriptorSetLayoutCreateInfo address *u64",
    "vkCreateDevice": "result address *DeviceCreateInfo address *address",
    "vkCreateFence": "result address *FenceCreateInfo address *u64",
    "vkCreateFramebuffer": "result address *FramebufferCreateInfo address *u64",
    "vkCreateGraphicsPipelines": "result address u64 u32 *GraphicsPipelineCreateInfo address *u64",
    "vkCreateImage": "result address *ImageCreateInfo address *u64",
    "vkCreateImageView": "result address *ImageViewCreateInfo address *u64",
    "vkCreateInstance": "result *InstanceCreateInfo address *address",
    "vkCreatePipelineLayout": "result address *PipelineLayoutCreateInfo address *u64",
    "vkCreateRayTracingPipelinesKHR": "result address u64 u64 u32 *RayTracingPipelineCreateInfoKHR address *u64",
    "vkCreateRenderPass": "result address *RenderPassCreateInfo address *u64",
    "vkCreateSampler": "result address *SamplerCreateInfo address *u64",
    "vkCreateShaderModule": "result address *ShaderModuleCreateInfo address *u64",
    "vkDestroyAccelerationStructureKHR": "void address u64 address",
    "vkDestroyBuffer": "void address u64 address",
    "vkDestroyBufferView": "void address u64 address",
    "vkDestroyCommandPool": "void address u64 address",
    "vkDestroyDebugUtilsMessengerEXT": "void address u64 address",
    "vkDestroyDescriptorPool": "void address u64 address",
    "vkDestroyDescriptorSetLayout": "void address u64 address",
    "vkDestroyDevice": "void address address",
    "vkDestroyFence": "void address u64 address",
    "vkDestroyFramebuffer": "void address u64 address",
    "vkDestroyImage": "void address u64 address",
    "vkDestroyImageView": "void address u64 address",
    "vkDestroyInstance": "void address address",
    "vkDestroyPipeline": "void address u64 address",
    "vkDestroyPipelineLayout": "void address u64 address",
    "vkDestroyRenderPass": "void address u64 address",
    "vkDestroySampler": "void address u64 address",
    "vkDestroyShaderModule": "void address u64 address",
    "vkEndCommandBuffer": "result address",
    "vkEnumerateDeviceExtensionProperties": "result address bytes *u32 *ExtensionProperties",
    "vkEnumerateInstanceExtensionProperties": "result bytes *u32 *ExtensionProperties",
    "vkEnumerateInstanceLayerProperties": "result *u32 *LayerProperties",
    "vkEnumerateInstanceVersion": "result *u32",
    "vkEnumeratePhysicalDevices": "result address *u32 *address",
    "vkFreeMemory": "void address u64 address",
    "vkGetAccelerationStructureBuildSizesKHR": """
        void address i32 *AccelerationStructureBuildGeometryInfoKHR *u32 *AccelerationStructureBuildSizesInfoKHR""",
    "vkGetAccelerationStructureDeviceAddressKHR": "u64 address *AccelerationStructureDeviceAddressInfoKHR",
    "vkGetBufferDeviceAddress": "u64 address *BufferDeviceAddressInfo",
    "vkGetBufferMemoryRequirements": "void address u64 *MemoryRequirements",
    "vkGetDeviceProcAddr": "address address bytes",
    "vkGetDeviceQueue": "void address u32 u32 *address",
    "vkGetImageMemoryRequirements": "void address u64 *MemoryRequirements",
    "vkGetImageSparseMemoryRequirements": "void address u64 *u32 *SparseImageMemoryRequirements",
    "vkGetInstanceProcAddr": "address address bytes",
    "vkGetPhysicalDeviceFeatures2": "void address *PhysicalDeviceFeatures2",
    "vkGetPhysicalDeviceFormatProperties": "void address i32 *FormatProperties",
    "vkGetPhysicalDeviceImageFormatProperties": "result address i32 i32 i32 u32 u32 *ImageFormatProperties",
    "vkGetPhysicalDeviceMemoryProperties": "void address *PhysicalDeviceMemoryProperties",
    "vkGetPhysicalDeviceProperties": "void address *PhysicalDeviceProperties",
    "vkGetPhysicalDeviceProperties2": "void address *PhysicalDeviceProperties2",
    "vkGetPhysicalDeviceQueueFamilyProperties": "void address *u32 *QueueFamilyProperties",
    "vkGetRayTracingShaderGroupHandlesKHR": "result address u64 u32 u32 size address",
    "vkMapMemory": "result address u64 u64 u64 u32 *address",
    "vkQueueBindSparse": "result address u32 *BindSparseInfo u64",
    "vkQueueSubmit": "result address u32 *SubmitInfo u64",
    "vkResetCommandPool": "result address u64 u32",
    "vkResetFences": "result address u32 *u64",
    "vkUpdateDescriptorSets": "void address u32 *WriteDescriptorSet u32 address",
    "vkWaitForFences": "result address u32 *u64 u32 u64",
}
