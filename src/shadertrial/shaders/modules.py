"""Reads a module of either format into the one instruction model."""

from shadertrial.records import ModuleFormat
from shadertrial.shaders.dxil.module import DxilModule
from shadertrial.shaders.spirv import Module, read_module


def load_module(data: bytes) -> Module:
    """Raises `MalformedModuleError`, or `UnsupportedError` for DXIL that cannot be lowered."""
    return DxilModule(data) if data.startswith(ModuleFormat.DXIL.magic) else read_module(data)
