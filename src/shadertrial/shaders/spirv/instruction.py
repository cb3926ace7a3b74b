"""One decoded instruction."""

from typing import Any

from msgspec import Struct

from shadertrial.errors import Error


class MalformedModuleError(Error):
    """The bytes are not a well-formed SPIR-V module."""

    def __str__(self) -> str:
        return f"malformed SPIR-V: {self.args[0]}"


class SourceLine(Struct, frozen=True):
    file: str
    line: int


class Instruction(Struct, frozen=True, gc=False):
    index: int
    """Its place in `Module.instructions`."""
    op: str
    """The grammar's name, such as `OpIAdd`."""
    name: str
    """The opcode's name or, for an instruction of a known extended set, that instruction's name, such as `FAbs`."""
    type: int
    result: int
    """The ids of the result and its type, each 0 where the instruction has none."""
    operands: tuple[Any, ...]
    """Those after the result. An id or a number is an `int`, a string or an enumerant a `str`, and a mask a tuple of
    the names of its bits. The parameters of an enumerant or a mask follow it. Numbers are unsigned bit patterns."""
    ids: tuple[int, ...]
    """The operands that are ids."""
    literals: tuple[int, ...] = ()
    """The positions of the operands that are not ids."""
    needs: tuple[tuple[str, ...], ...] = ()
    """For the opcode and each enumerant that the grammar restricts, the capabilities of which one must be declared."""

    @property
    def arguments(self) -> tuple[Any, ...]:
        """The operands, without the instruction set and number with which an `OpExtInst` begins."""
        return self.operands[2:] if self.op == "OpExtInst" else self.operands
