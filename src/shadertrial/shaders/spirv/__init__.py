"""Read SPIR-V modules. `read_module(data)` gives a `Module`."""

from shadertrial.shaders.spirv.decode import is_spirv
from shadertrial.shaders.spirv.instruction import Instruction, MalformedModuleError, SourceLine
from shadertrial.shaders.spirv.module import EntryPoint, Module, implied_capabilities, read_module
from shadertrial.shaders.spirv.types import Member, Type

__all__ = [
    "EntryPoint",
    "Instruction",
    "MalformedModuleError",
    "Member",
    "Module",
    "SourceLine",
    "Type",
    "implied_capabilities",
    "is_spirv",
    "read_module",
]
