"""The modules of a pipeline's stages as one, so that an instruction's index or an id names one thing in all of them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from msgspec.structs import replace

from shadertrial.shaders.spirv import Instruction, Module, SourceLine


class LinkedModule(Module):
    """The parts follow each other, each with new ids. An instruction is quoted as it stands in its own module."""

    def __init__(self, parts: Sequence[Module]) -> None:
        self.parts = tuple(parts)
        self.format, self.blocks_are_ordered = parts[0].format, parts[0].blocks_are_ordered
        self._starts = [span.start for span in spans_of(parts)]
        bases = [0, *accumulate(max(part.definitions, default=0) for part in parts)]
        instructions = [
            _moved(each, start, base)
            for part, start, base in zip(parts, self._starts, bases, strict=False)
            for each in part.instructions
        ]
        super().__init__(instructions, {each.result: each for each in instructions if each.result}, parts[0].version)

    def render(self, instruction: Instruction) -> str:
        part, original = self._original(instruction)
        return part.render(original)

    def mnemonic(self, instruction: Instruction) -> str:
        part, original = self._original(instruction)
        return part.mnemonic(original)

    @cached_property
    def lines(self) -> Mapping[int, SourceLine]:
        placed = zip(self.parts, self._starts, strict=False)
        return {start + index: line for part, start in placed for index, line in part.lines.items()}

    def _original(self, instruction: Instruction) -> tuple[Module, Instruction]:
        number = bisect_right(self._starts, instruction.index) - 1
        return self.parts[number], self.parts[number].instructions[instruction.index - self._starts[number]]


def spans_of(parts: Sequence[Module]) -> list[range]:
    """The indices that each module's instructions have once they are linked."""
    return [range(*ends) for ends in pairwise([0, *accumulate(len(part.instructions) for part in parts)])]


def _moved(instruction: Instruction, start: int, base: int) -> Instruction:
    literals = instruction.literals
    return replace(
        instruction,
        index=start + instruction.index,
        type=instruction.type + base if instruction.type else 0,
        result=instruction.result + base if instruction.result else 0,
        operands=tuple(each if place in literals else each + base for place, each in enumerate(instruction.operands)),
        ids=tuple(id + base for id in instruction.ids),
    )
