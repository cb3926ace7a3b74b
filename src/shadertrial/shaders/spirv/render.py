"""An instruction in one line, for messages."""

import json
import struct
from collections.abc import Mapping

from msgspec import Struct

from shadertrial.shaders.spirv.instruction import Instruction
from shadertrial.shaders.spirv.types import Type

_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}


class Renderer(Struct, frozen=True):
    definitions: Mapping[int, Instruction]
    types: Mapping[int, Type]
    names: Mapping[int, str]

    def render(self, instruction: Instruction) -> str:
        """For example `%31 = OpIAdd u32 %index 1`: types are spelled out and scalar constants shown as values."""
        words = [f"{self._id(instruction.result, values=False)} ="] if instruction.result else []
        words.append(instruction.name)
        if instruction.type:
            words.append(str(self.types[instruction.type]))
        skipped = 2 if instruction.name != instruction.op else 0
        for position, operand in enumerate(instruction.operands[skipped:], skipped):
            words.append(_literal(operand) if position in instruction.literals else self._id(operand))
        return " ".join(words)

    def _id(self, id: int, *, values: bool = True) -> str:
        definition = self.definitions[id]
        if values and definition.op == "OpConstant" and (type_ := self.types[definition.type]).width in (8, 16, 32, 64):
            data = (definition.operands[0] % (1 << type_.width)).to_bytes(type_.width // 8, "little")
            if type_.kind == "Float" and type_.width in _FLOAT_CODES:
                return f"{struct.unpack(_FLOAT_CODES[type_.width], data)[0]:.9g}"
            return str(int.from_bytes(data, "little", signed=type_.signed))
        name = self.names.get(id, "")
        return f"%{name if name.replace('.', '_').isidentifier() else id}"


def _literal(operand: object) -> str:
    if isinstance(operand, tuple):
        return "|".join(operand) or "None"
    if isinstance(operand, str) and not operand.isidentifier():
        return json.dumps(operand)
    return str(operand)
