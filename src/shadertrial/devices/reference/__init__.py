"""The reference device: SPIR-V interpreted on NumPy, with no driver. docs/reference-device.md describes it.

This module is the back end, and imports no NumPy. `program.Program` is the way in for replays and experiments.
"""

import re
from collections.abc import Sequence

from shadertrial import __version__
from shadertrial.devices.protocol import Device, DeviceError, DeviceInfo, DeviceSpec, Execution, Layers, NoDeviceError
from shadertrial.devices.reference.choices import DEFAULT_WAVE_SIZE, WAVE_SIZES, Choices
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Api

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
    "VK_EXT_shader_image_atomic_int64": 1,
    "VK_KHR_compute_shader_derivatives": 1,
    "VK_KHR_shader_maximal_reconvergence": 1,
    "VK_KHR_shader_quad_control": 1,
    "VK_KHR_shader_subgroup_rotate": 1,
}


class ReferenceDevice:
    def __init__(self, info: DeviceInfo) -> None:
        self.info = info

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        from shadertrial.devices.reference.findings import examine
        from shadertrial.devices.reference.program import Program
        from shadertrial.shaders.spirv import MalformedModuleError

        try:
            examination = examine(Program(pipeline, modules[0]), Choices(wave_size=self.info.wave_size))
        except MalformedModuleError as error:
            raise DeviceError(str(error)) from None
        return Execution(buffers=examination.buffers, findings=examination.findings)

    def close(self) -> None:
        """There is nothing to release."""


def list_devices(spec: DeviceSpec) -> Sequence[DeviceInfo]:
    match = re.fullmatch(r"(?:wave=([0-9]{1,3}))?", spec.argument)
    wave_size = int(match[1] or DEFAULT_WAVE_SIZE) if match else 0
    if wave_size not in WAVE_SIZES:
        sizes = ", ".join(map(str, WAVE_SIZES))
        raise NoDeviceError(f"there is no device 'reference:{spec.argument}': give wave=N, where N is one of {sizes}")
    info = DeviceInfo(
        api=Api.VULKAN,
        description=f"shadertrial reference device (wave size {wave_size})",
        driver="shadertrial",
        driver_version=__version__,
        driver_identity=f"shadertrial {__version__}, wave size {wave_size}",
        capabilities=dict.fromkeys(sorted(_FEATURES), True),
        extensions=_EXTENSIONS,
        enabled=_FEATURES.union(_EXTENSIONS),
        lit_features=frozenset({"Reference", f"WaveSize_{wave_size}", "DerivativesInCompute"}),
        wave_size=wave_size,
        software=True,
    )
    return [info]


def open_device(spec: DeviceSpec, layers: Layers) -> Device:
    return ReferenceDevice(list_devices(spec)[0])
