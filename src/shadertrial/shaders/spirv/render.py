"""An instruction in one line, for messages."""

import json
import struct

from shadertrial.shaders.spirv.instruction import Instruction
from shadertrial.shaders.spirv.module import Module

_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def render(module: Module, instruction: Instruction) -> str:
    """For example `%31 = OpIAdd u32 %index 1`: types are spelled out and scalar constants shown as values."""
    words = [f"{_id(module, instruction.result, values=False)} ="] if instruction.result else []
    words.append(instruction.name)
    if instruction.type:
        words.append(str(module.types[instruction.type]))
    skipped = 2 if instruction.name != instruction.op else 0
    for position, operand in enumerate(instruction.operands[skipped:], skipped):
        words.append(_literal(operand) if position in instruction.literals else _id(module, operand))
    return " ".join(words)


def _literal(operand: object) -> str:
    if isinstance(operand, tuple):
        return "|".join(operand) or "None"
    if isinstance(operand, str) and not operand.isidentifier():
        return json.dumps(operand)
    return str(operand)


def _id(module: Module, id: int, *, values: bool = True) -> str:
    definition = module.definitions[id]
    if values and definition.op == "OpConstant" and (type_ := module.types[definition.type]).width in (8, 16, 32, 64):
        data = (definition.operands[0] % (1 << type_.width)).to_bytes(type_.width // 8, "little")
        if type_.kind == "Float" and type_.width in _FLOAT_CODES:
            return f"{struct.unpack(_FLOAT_CODES[type_.width], data)[0]:.9g}"
        return str(int.from_bytes(data, "little", signed=type_.signed))
    name = module.names.get(id, "")
    return f"%{name if name.replace('.', '_').isidentifier() else id}"
