"""The reference device: SPIR-V and DXIL interpreted on NumPy, with no driver. docs/reference-device.md describes it.

This module is the back end, and imports no NumPy. `program.Program` is the way in for replays and experiments.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from shadertrial import __version__
from shadertrial.devices.protocol import Device, DeviceError, DeviceInfo, DeviceSpec, Execution, Layers, NoDeviceError
from shadertrial.devices.reference.choices import DEFAULT_WAVE_SIZE, WAVE_SIZES, Choices
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Api, ModuleFormat

_FEATURES = frozenset(
    """
    robustBufferAccess robustImageAccess scalarBlockLayout uniformBufferStandardLayout maintenance4
    shaderInt8 shaderInt16 shaderInt64 shaderFloat16 shaderFloat64 shaderIntegerDotProduct
    storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
    storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16
    shaderBufferInt64Atomics shaderSharedInt64Atomics shaderImageInt64Atomics
    shaderSubgroupExtendedTypes subgroupBroadcastDynamicId shaderZeroInitializeWorkgroupMemory
    shaderImageGatherExtended shaderResourceMinLod shaderStorageImageExtendedFormats
    shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat
    vertexPipelineStoresAndAtomics fragmentStoresAndAtomics shaderClipDistance shaderCullDistance sampleRateShading
    shaderDemoteToHelperInvocation shaderTerminateInvocation storageInputOutput16 largePoints
    geometryShader multiview shaderDrawParameters fragmentShaderBarycentric
    runtimeDescriptorArray variablePointers variablePointersStorageBuffer vulkanMemoryModel
    """.split()  # noqa: SIM905
    + [
        f"shader{kind}Array{indexing}Indexing"
        for kind in ("UniformBuffer", "StorageBuffer", "SampledImage", "StorageImage")
        for indexing in ("Dynamic", "NonUniform")
    ]
    + [
        f"shader{kind}TexelBufferArray{indexing}Indexing"
        for kind in ("Uniform", "Storage")
        for indexing in ("Dynamic", "NonUniform")
    ]
    + [
        f"shader{control}Float{width}"
        for control in ("SignedZeroInfNanPreserve", "DenormPreserve", "DenormFlushToZero", "RoundingModeRTE")
        for width in (16, 32, 64)
    ]
)
_EXTENSIONS = {
    "VK_EXT_descriptor_indexing": 2,
    "VK_EXT_shader_image_atomic_int64": 1,
    "VK_KHR_compute_shader_derivatives": 1,
    "VK_KHR_fragment_shader_barycentric": 1,
    "VK_KHR_shader_maximal_reconvergence": 1,
    "VK_KHR_shader_quad_control": 1,
    "VK_KHR_shader_subgroup_rotate": 1,
}
_DIRECT3D_CAPABILITIES: dict[str, bool | int | str] = {
    "HighestShaderModel": "6.9",
    "HighestRootSignatureVersion": "1.2",
    "MeshShaderTier": "NotSupported",
    "RaytracingTier": "NotSupported",
    "Native16BitShaderOpsSupported": True,
    "Int64ShaderOps": True,
    "AtomicInt64OnGroupSharedSupported": True,
    "AtomicInt64OnTypedResourceSupported": True,
    "DoublePrecisionFloatShaderOps": True,
    "WaveOps": True,
}
_APIS = {"vulkan": Api.VULKAN, "d3d12": Api.DIRECTX}


class ReferenceDevice:
    def __init__(self, info: DeviceInfo) -> None:
        self.info = info

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        from shadertrial.devices.reference.findings import examine
        from shadertrial.devices.reference.program import Program
        from shadertrial.shaders.spirv import MalformedModuleError

        wanted = self.info.api.module_format
        for other in ModuleFormat:
            if other is not wanted and modules and modules[0].startswith(other.magic):
                raise DeviceError(f"The module is {other}, and this device takes {wanted}.")
        try:
            examination = examine(Program(pipeline, *modules), Choices(wave_size=self.info.wave_size))
        except MalformedModuleError as error:
            raise DeviceError(str(error)) from None
        return Execution(buffers=examination.buffers, findings=examination.findings)

    def close(self) -> None:
        """There is nothing to release."""


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    api, wave_size = _options(spec.argument)
    info = DeviceInfo(
        api=api,
        description=f"shadertrial reference device (wave size {wave_size})",
        driver="shadertrial",
        driver_version=__version__,
        driver_identity=f"shadertrial {__version__}, wave size {wave_size}",
        lit_features=frozenset({"Reference", f"WaveSize_{wave_size}", "DerivativesInCompute"}),
        wave_size=wave_size,
        software=True,
    )
    if api is Api.DIRECTX:
        lanes = dict.fromkeys(("WaveLaneCountMin", "WaveLaneCountMax"), wave_size)
        return [replace(info, capabilities=_DIRECT3D_CAPABILITIES | lanes)]
    capabilities = dict.fromkeys(sorted(_FEATURES), True)
    return [replace(info, capabilities=capabilities, extensions=_EXTENSIONS, enabled=_FEATURES.union(_EXTENSIONS))]


def _options(argument: str) -> tuple[Api, int]:
    """The API and the wave size in an argument such as `api=d3d12,wave=8`."""
    pairs = [option.partition("=")[::2] for option in argument.split(",") if option]
    given, sizes = dict(pairs), {str(size): size for size in WAVE_SIZES}
    api, wave_size = _APIS.get(given.get("api", "vulkan")), sizes.get(given.get("wave", str(DEFAULT_WAVE_SIZE)))
    if not api or not wave_size or len(given) < len(pairs) or given.keys() - {"api", "wave"}:
        raise NoDeviceError(
            f"there is no device 'reference:{argument}': give api=vulkan or api=d3d12, "
            f"and wave=N, where N is one of {', '.join(sizes)}"
        )
    return api, wave_size


def open_device(spec: DeviceSpec, layers: Layers) -> Device:
    return ReferenceDevice(list_devices(spec)[0])
