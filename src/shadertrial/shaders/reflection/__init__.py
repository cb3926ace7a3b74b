"""What a compiled shader expects of the pipeline, in one record for SPIR-V and DXIL."""

from shadertrial.shaders.dxil.module import DxilModule
from shadertrial.shaders.reflection.from_dxil import reflect_dxil
from shadertrial.shaders.reflection.from_spirv import reflect_spirv
from shadertrial.shaders.reflection.model import Entry, Feature, Reflection, ShaderResource
from shadertrial.shaders.spirv import MalformedModuleError, Module, is_spirv, read_module

__all__ = ["Entry", "Feature", "Reflection", "ShaderResource", "reflect"]


def reflect(module: bytes | Module) -> Reflection:
    """Describe a module's entry points, resources and features. Raises an `Error` if the module is malformed."""
    if isinstance(module, DxilModule):
        return reflect_dxil(module.data, module.program)
    if isinstance(module, bytes) and not is_spirv(module):
        return reflect_dxil(module)
    try:
        return reflect_spirv(read_module(module) if isinstance(module, bytes) else module)
    except (LookupError, TypeError, ValueError):
        raise MalformedModuleError("its resources do not fit their types") from None
