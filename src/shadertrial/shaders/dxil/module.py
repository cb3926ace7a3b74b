"""A DXIL module in the instruction model. Each of its instructions knows the DXIL instruction that it came from."""

from collections.abc import Mapping
from functools import cached_property

from shadertrial.errors import UnsupportedError
from shadertrial.records import ModuleFormat
from shadertrial.shaders import root_signature
from shadertrial.shaders.dxil import ir, metadata
from shadertrial.shaders.dxil.bitstream import MalformedDxilError
from shadertrial.shaders.dxil.lowering import lower_entry
from shadertrial.shaders.dxil.reader import read_program
from shadertrial.shaders.dxil.values import MISFITS
from shadertrial.shaders.dxil_container import ContainerError, read_container
from shadertrial.shaders.spirv import Instruction, Module, SourceLine


class DxilModule(Module):
    """Raises `MalformedDxilError`, or `UnsupportedError` with the name of what cannot be lowered."""

    format = ModuleFormat.DXIL
    blocks_are_ordered = True

    def __init__(self, data: bytes) -> None:
        self.data = data
        try:
            self._container = read_container(data)
            part = self._container.part(root_signature.PART)
            self.root_signature = None if part is None else root_signature.read_root_signature(part)
        except ContainerError as error:
            raise MalformedDxilError(error.args[0]) from None
        self.program = read_program(self._container.part("DXIL") or b"")
        try:
            entries, version = metadata.entries(self.program), metadata.shader_model(self.program)
            self.resources = metadata.declarations(self.program)
        except MISFITS:
            raise MalformedDxilError("its metadata does not describe a shader") from None
        if len(entries) != 1 or self.program.metadata["dx.shaderModel"][0][0] == "lib":
            raise UnsupportedError("the reference device does not run DXIL libraries")
        self.entry = entries[0]
        emitter = lower_entry(self.program, self.entry)
        drafts = [*emitter.declarations, *emitter.code, *emitter.annotations]
        self._origins = [draft.origin for draft in drafts]
        instructions = [draft.placed(index) for index, draft in enumerate(drafts)]
        super().__init__(instructions, {each.result: each for each in instructions if each.result}, version)

    def origin(self, instruction: Instruction) -> ir.Value | None:
        """The DXIL instruction that this one stands for, alone or with its neighbours."""
        return self._origins[instruction.index]

    def render(self, instruction: Instruction) -> str:
        origin = self.origin(instruction)
        return origin.render() if origin else super().render(instruction)

    def mnemonic(self, instruction: Instruction) -> str:
        """The entry point and the elements of its signatures are no instructions in DXIL, and go by their names."""
        if origin := self.origin(instruction):
            return origin.dx_op or origin.op
        if instruction.name == "OpFunction":
            return f"@{self.entry.name}"
        return self.names.get(instruction.result, instruction.name)

    @cached_property
    def lines(self) -> Mapping[int, SourceLine]:
        """DXC strips the lines from the program that runs, and keeps a copy that has them in the part `ILDB`."""
        lines = {each: each.line for each in _instructions(self.program)}
        if part := self._container.part("ILDB"):
            twins = _instructions(read_program(part))
            if [each.op for each in lines] == [each.op for each in twins]:
                lines = {each: twin.line for each, twin in zip(lines, twins, strict=True)}
        return {index: line for index, origin in enumerate(self._origins) if origin and (line := lines.get(origin))}


def _instructions(program: ir.Module) -> list[ir.Value]:
    """All instructions, without the calls that only carry debug information."""
    found = (each for function in program.functions.values() for block in function.blocks for each in block)
    return [each for each in found if each.op != "call" or not each.operands[0].name.startswith("llvm.dbg.")]
