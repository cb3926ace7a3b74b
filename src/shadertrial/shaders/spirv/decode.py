"""From bytes to instructions (SPIR-V 2.3, "Physical Layout")."""

import struct
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct

from shadertrial.records import ModuleFormat
from shadertrial.shaders.spirv import grammar
from shadertrial.shaders.spirv.instruction import Instruction, MalformedModuleError

HEADER_WORDS = 5
_BYTE_ORDERS = {ModuleFormat.SPIRV.magic: "<", ModuleFormat.SPIRV.magic[::-1]: ">"}
_MASKS = frozenset(grammar.MASKS.split())
_MOST_REMEMBERED_WORDS = 32


def is_spirv(data: bytes) -> bool:
    return data[:4] in _BYTE_ORDERS


def byte_order(module: bytes) -> str:
    """The module's byte order, as the `<` or `>` of a `struct` format."""
    return _BYTE_ORDERS[module[:4]]


def split_words(data: bytes) -> tuple[int, ...]:
    if not is_spirv(data):
        is_dxil = data.startswith(ModuleFormat.DXIL.magic)
        what = "this is a DXIL container" if is_dxil else "it does not start with the magic number"
        raise MalformedModuleError(what if data else "the file is empty")
    if len(data) % 4 or len(data) < 4 * HEADER_WORDS:
        raise MalformedModuleError(f"{len(data)} bytes are not a header and a whole number of words")
    return struct.unpack(f"{byte_order(data)}{len(data) // 4}I", data)


class _Form(Struct, frozen=True, eq=False):
    """An opcode's entry in the grammar, taken apart."""

    op: str
    has_type: bool
    has_result: bool
    kinds: tuple[str, ...]
    needs: tuple[tuple[str, ...], ...]


@cache
def _form(opcode: int) -> _Form:
    # An opcode newer than the grammar is not an error: its words are kept, and whoever needs its meaning says so.
    op, text, capabilities = grammar.INSTRUCTIONS.get(opcode, (f"Op#{opcode}", "word*", ""))
    listed = text.split()
    kinds = tuple(kind for kind in listed if kind not in ("type", "result"))
    needs = (tuple(capabilities.split()),) if capabilities else ()
    return _Form(op, "type" in listed, "result" in listed, kinds, needs)


@lru_cache(maxsize=1024)
def _plain_literals(form: _Form, count: int) -> tuple[int, ...] | None:
    """The positions of the literals, if `count` words of this opcode are ids and then one-word numbers; else None.

    Most instructions are like that, and need no decoding.
    """
    kinds: list[str] = []
    for kind in form.kinds:
        left = count - len(kinds)
        kinds += [kind.rstrip("*?")] * (left if kind[-1] == "*" else min(left, 1) if kind[-1] == "?" else 1)
    ids = kinds.count("id")
    if len(kinds) != count or not {"word", "number"}.issuperset(kinds[ids:]):
        return None
    return tuple(range(ids, count))


class _Operands:
    """Decodes the operands of one instruction."""

    def __init__(self, words: tuple[int, ...], case_words: int) -> None:
        self.words, self.at, self.case_words = words, 0, case_words
        self.values: list[Any] = []
        self.ids: list[int] = []
        self.literals: list[int] = []
        self.needs: list[tuple[str, ...]] = []

    def read_all(self, kinds: tuple[str, ...] | list[str]) -> None:
        for kind in kinds:
            if kind[-1] == "*":
                while self.at < len(self.words):
                    self._read(kind[:-1])
            elif kind[-1] != "?":
                self._read(kind)
            elif self.at < len(self.words):
                self._read(kind[:-1])

    def _take(self, count: int = 1) -> int:
        if self.at + count > len(self.words):
            raise MalformedModuleError("has too few operands")
        self.at += count
        if count == 1:
            return self.words[self.at - 1]
        return sum(word << 32 * place for place, word in enumerate(self.words[self.at - count : self.at]))

    def _literal(self, value: object) -> None:
        self.literals.append(len(self.values))
        self.values.append(value)

    def _read(self, kind: str) -> None:
        if kind == "id":
            self.values.append(id := self._take())
            self.ids.append(id)
        elif kind == "word":
            self._literal(self._take())
        elif kind in _MASKS:
            mask = self._take()
            self._enumerants(kind, [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1])
        elif kind in grammar.ENUMERANTS:
            self._enumerants(kind, [self._take()])
        elif kind == "string":
            self._string()
        elif kind == "number":
            self._literal(self._take(2 if len(self.words) - self.at > 1 else 1))
        elif kind == "case":
            self._literal(self._take(self.case_words))
            self._read("id")
        elif kind == "opcode":
            form = _form(self._take())
            self._literal(form.op)
            self.read_all(form.kinds)
        else:
            self.read_all(kind.split(","))

    def _enumerants(self, kind: str, values: list[int]) -> None:
        entries = [grammar.ENUMERANTS[kind].get(value, (f"{kind}#{value}", "", "")) for value in values]
        self._literal(tuple(entry[0] for entry in entries) if kind in _MASKS else entries[0][0])
        for name, parameters, capabilities in entries:
            if capabilities and kind != "Capability":
                self.needs.append(tuple(capabilities.split()))
            self.read_all(["word*"] if "#" in name and kind in ("Decoration", "ExecutionMode") else parameters.split())

    def _string(self) -> None:
        rest = self.words[self.at :]
        text, terminator, _ = struct.pack(f"<{len(rest)}I", *rest).partition(b"\0")
        if not terminator:
            raise MalformedModuleError("has a string without an end")
        self.at += len(text) // 4 + 1
        self._literal(text.decode("utf-8", "replace"))


def decode(words: tuple[int, ...]) -> tuple[list[Instruction], dict[int, Instruction]]:
    """The instructions in order, and by the id that each defines."""
    instructions: list[Instruction] = []
    definitions: dict[int, Instruction] = {}
    at, bound, size = HEADER_WORDS, words[3], len(words)
    while at < size:
        form, end = _form(words[at] & 0xFFFF), at + (words[at] >> 16)
        first = at + 1 + form.has_type + form.has_result
        try:
            if not first <= end <= size:
                raise MalformedModuleError("runs past the end" if end > size else "is too short")
            type_ = words[at + 1] if form.has_type else 0
            if form.has_type and not type_:
                raise MalformedModuleError("has the result type %0")
            result = words[first - 1] if form.has_result else 0
            instruction = _instruction(len(instructions), form, type_, result, words[first:end], definitions)
            if form.has_result:
                if not 0 < result < bound or result in definitions:
                    raise MalformedModuleError(f"defines %{result} again, or outside the bound of {bound}")
                definitions[result] = instruction
        except MalformedModuleError as error:
            raise MalformedModuleError(f"{form.op} at word {at} {error.args[0]}") from None
        instructions.append(instruction)
        at = end
    return instructions, definitions


def _instruction(
    index: int, form: _Form, type_: int, result: int, words: tuple[int, ...], definitions: dict[int, Instruction]
) -> Instruction:
    op = name = form.op
    if op != "OpExtInst" and (literals := _plain_literals(form, len(words))) is not None:
        ids = words[: literals[0]] if literals else words
        return Instruction(index, op, op, type_, result, words, ids, literals, form.needs)
    decode_operands = _remembered_operands if len(words) <= _MOST_REMEMBERED_WORDS else _operands
    operands = decode_operands(form, words, _case_words(words, definitions) if op == "OpSwitch" else 1)
    if op == "OpExtInst":
        imported = definitions.get(words[0])
        if imported is None or imported.op != "OpExtInstImport":
            raise MalformedModuleError(f"names %{words[0]}, which is not an instruction set")
        name = grammar.EXTENDED.get(imported.operands[0], {}).get(words[1], op)
    return Instruction(index, op, name, type_, result, *operands)


def _operands(form: _Form, words: tuple[int, ...], case_words: int) -> tuple[tuple[Any, ...], ...]:
    """An instruction's `operands`, `ids`, `literals` and `needs`."""
    operands = _Operands(words, case_words)
    operands.read_all((*form.kinds[:2], "id*") if form.op == "OpExtInst" else form.kinds)
    if operands.at < len(words):
        raise MalformedModuleError("has too many operands")
    return tuple(operands.values), tuple(operands.ids), tuple(operands.literals), (*form.needs, *operands.needs)


_remembered_operands = lru_cache(maxsize=4096)(_operands)
"""The declarations of one compiler's modules are much alike."""


def _case_words(words: tuple[int, ...], definitions: dict[int, Instruction]) -> int:
    """How many words each case literal of an `OpSwitch` takes, which depends on the width of its selector."""
    selector = definitions.get(words[0]) if words else None
    type_ = definitions.get(selector.type) if selector else None
    return 2 if type_ and type_.op == "OpTypeInt" and type_.operands[0] > 32 else 1
