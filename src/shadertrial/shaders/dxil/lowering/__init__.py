"""Lowers LLVM's IR and the `dx.op` operations to the operations that the reference device executes.

Where SPIR-V has an operation with the same meaning, that one is used. The few others are in `reference/ops/dxil_*.py`.
Importing a module of this package registers its lowerings.
"""

from shadertrial.shaders.dxil.lowering import arithmetic, graphics, llvm, resources, textures, waves  # noqa: F401
from shadertrial.shaders.dxil.lowering.functions import lower_entry

__all__ = ["lower_entry"]
