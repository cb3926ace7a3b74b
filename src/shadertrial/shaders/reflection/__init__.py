"""What a compiled shader expects of the pipeline, in one record for SPIR-V and DXIL."""

from shadertrial.shaders.reflection.from_dxil import reflect_dxil
from shadertrial.shaders.reflection.from_spirv import reflect_spirv
from shadertrial.shaders.reflection.model import Entry, Feature, Reflection, ShaderResource
from shadertrial.shaders.spirv import is_spirv, read_module

__all__ = ["Entry", "Feature", "Reflection", "ShaderResource", "reflect"]


def reflect(module: bytes) -> Reflection:
    """Raises `MalformedModuleError` or `ContainerError`, both of which are an `errors.Error`."""
    return reflect_spirv(read_module(module)) if is_spirv(module) else reflect_dxil(module)
