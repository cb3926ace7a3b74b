"""The bit stream under LLVM's bitcode: nested blocks of records. See "LLVM Bitcode File Format"."""

import binascii
from collections.abc import Collection

from msgspec import Struct

from shadertrial.shaders.dxil_container import ContainerError
from shadertrial.shaders.spirv import MalformedModuleError

MAX_BYTES = 1 << 23
"""The largest bitcode that is read. Reading takes about a second for each megabyte."""

_MAGIC = b"BC\xc0\xde"
_MAX_DEPTH = 8
_FIELDS_AT_ONCE = 256
"""An array up to this length is read as one number and taken apart. For a longer one that would be slower."""
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHAR6 = range(5)
_INFO_BLOCK = 0
_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._".ljust(256)
_LAST_CHUNKS = bytes(range(32))
_FROM_BASE64 = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", bytes(range(64)))

_Abbreviation = list[tuple[int, int]]
"""The encoding of each field of a record, with its width or its literal value."""
_known_info: dict[tuple[int, bytes], dict[int, list[_Abbreviation]]] = {}
_MOST_KNOWN_INFO, _MOST_KNOWN_INFO_BYTES = 64, 1024


class MalformedDxilError(MalformedModuleError, ContainerError):
    """The bytes are not well-formed DXIL."""

    def __str__(self) -> str:
        return f"malformed DXIL: {self.args[0]}"


class Record(Struct, gc=False):
    code: int
    operands: list[int]
    position: int
    """The bit at which it starts."""


class Block(Struct):
    id: int
    records: list[Record]
    blocks: list["Block"]

    def inner(self, id: int) -> list["Block"]:
        return [block for block in self.blocks if block.id == id]

    def inner_records(self, id: int) -> list[Record]:
        return [record for block in self.inner(id) for record in block.records]


def read_blocks(bitcode: bytes, skip: Collection[int] = ()) -> Block:
    """The first block of the stream, which is the module. Blocks with an id in `skip` are passed over unread."""
    if not bitcode.startswith(_MAGIC):
        raise MalformedDxilError("it is not LLVM bitcode")
    if len(bitcode) > MAX_BYTES:
        raise MalformedDxilError(f"its {len(bitcode):,} bytes of bitcode are past the limit of {MAX_BYTES:,}")
    stream = _Stream(bitcode, skip)
    try:
        if stream.fixed(2) != _ENTER_BLOCK:
            raise ValueError("it does not start with a block")
        return stream.block(depth=0)
    except IndexError:
        raise MalformedDxilError(f"the bitcode ends in the middle of a record, at byte {len(bitcode)}") from None
    except ValueError as error:
        raise MalformedDxilError(f"{error}, at byte {stream.position // 8} of the bitcode") from None


def _sextets(bits: int, size: int) -> bytes:
    """Split a little-endian number of `size` bytes into groups of six bits. Base64 does that at the speed of C."""
    text = binascii.b2a_base64(bits.to_bytes(size + -size % 3), newline=False)
    return text.translate(_FROM_BASE64)[::-1]


class _Stream:
    def __init__(self, data: bytes, skip: Collection[int]) -> None:
        self._data, self._skip, self._size = data, skip, 8 * len(data)
        self.position = 8 * len(_MAGIC)
        bits = int.from_bytes(data, "little")
        self._sextets = [_sextets(bits >> shift, len(data)) for shift in range(6)]
        """Most fields are six bits wide. These are all such fields, for each of the six ways to be aligned."""
        self._inherited: dict[int, list[_Abbreviation]] = {}
        self._fields_left = self._size
        """Literal fields take no bits, so this bounds how much a small stream can expand to."""

    def fixed(self, width: int) -> int:
        start = self.position
        end = self.position = start + width
        if width <= 6:
            return self._sextets[start % 6][start // 6] & ~(-1 << width)
        if end > self._size:
            raise IndexError
        return int.from_bytes(self._data[start >> 3 : (end + 7) >> 3], "little") >> (start & 7) & ~(-1 << width)

    def variable(self, width: int) -> int:
        """Read an integer in chunks of `width` bits, whose top bit says that another follows."""
        more, value, shift = 1 << width - 1, 0, 0
        while (chunk := self.fixed(width)) & more:
            value, shift = value | (chunk ^ more) << shift, shift + width - 1
            if shift > 64:
                raise ValueError("a number has more than 64 bits")
        return value | chunk << shift

    def variables(self, count: int) -> list[int]:
        """Read integers in chunks of six bits. Most of the time goes here."""
        at, alignment = divmod(self.position, 6)
        sextets, numbers = self._sextets[alignment], []
        if len(chunks := sextets[at : at + count]) == count and not chunks.translate(None, _LAST_CHUNKS):
            self.position += 6 * count
            return list(chunks)
        for _ in range(count):
            value = chunk = sextets[at]
            at += 1
            if chunk > 31:
                value, shift = chunk - 32, 5
                while (chunk := sextets[at]) > 31:
                    value, shift, at = value | (chunk - 32) << shift, shift + 5, at + 1
                    if shift > 64:
                        raise ValueError("a number has more than 64 bits")
                value, at = value | chunk << shift, at + 1
            numbers.append(value)
        self.position = 6 * at + alignment
        return numbers

    def block(self, depth: int) -> Block:
        block, width = Block(self.variable(8), [], []), self.variable(4)
        if depth > _MAX_DEPTH or not 2 <= width <= 32:
            raise ValueError("a block's header makes no sense")
        self.position += -self.position % 32
        end = 32 * self.fixed(32) + self.position
        if block.id == _INFO_BLOCK and not self._inherited:
            self._read_first_info(block, width, depth, end)
        elif block.id not in self._skip:
            self._read_contents(block, width, depth, end)
        self.position = end
        return block

    def _read_first_info(self, block: Block, width: int, depth: int, end: int) -> None:
        """The abbreviations that blocks inherit are the same in most modules of one compiler, and are read once."""
        key = width, self._data[self.position >> 3 : end >> 3]
        if (known := _known_info.get(key)) is None:
            self._read_contents(block, width, depth, end)
            known = self._inherited
            if len(_known_info) < _MOST_KNOWN_INFO and len(key[1]) < _MOST_KNOWN_INFO_BYTES:
                _known_info[key] = known
        self._inherited = {id: list(abbreviations) for id, abbreviations in known.items()}

    def _read_contents(self, block: Block, width: int, depth: int, end: int) -> None:
        abbreviations, records = list(self._inherited.get(block.id, ())), block.records
        while (kind := self.fixed(width)) != _END_BLOCK:
            if kind == _UNABBREVIATED:
                records.append(record := self._unabbreviated())
                if (
                    block.id == _INFO_BLOCK and record.operands
                ):  # The abbreviations that follow are for all blocks with this id.
                    abbreviations = self._inherited.setdefault(record.operands[0], [])
            elif kind == _ENTER_BLOCK:
                block.blocks.append(self.block(depth + 1))
            elif kind == _DEFINE_ABBREVIATION:
                abbreviations.append(self._abbreviation())
            elif kind - 4 < len(abbreviations):
                start = self.position
                code, *operands = self._abbreviated(abbreviations[kind - 4])
                records.append(Record(code, operands, start))
            else:
                raise ValueError("a record uses an abbreviation that is not defined")
        if not 0 <= end - self.position < 32:
            raise ValueError("a block does not have the length that its header gives")

    def _unabbreviated(self) -> Record:
        start = self.position
        sextets, at = self._sextets[start % 6], start // 6
        if (code := sextets[at]) < 32 and (length := sextets[at + 1]) < 32:
            self.position += 12
        else:
            code, length = self.variables(2)
        return Record(code, self.variables(length), start)

    def _abbreviation(self) -> _Abbreviation:
        fields = [self._encoding() for _ in range(self.variable(5))]
        arrays = [place for place, (encoding, _) in enumerate(fields) if encoding == _ARRAY]
        if not fields or arrays not in ([], [len(fields) - 2]) or (arrays and fields[-1][0] == _LITERAL):
            raise ValueError("an abbreviation is malformed")
        return fields

    def _encoding(self) -> tuple[int, int]:
        if self.fixed(1):
            return _LITERAL, self.variable(8)
        encoding = self.fixed(3)
        if encoding in (_ARRAY, _CHAR6):
            return encoding, 6
        if encoding not in (_FIXED, _VARIABLE) or (width := self.variable(5)) > 64:
            raise ValueError("an abbreviation has an unknown encoding")
        return (encoding, width) if width else (_LITERAL, 0)

    def _abbreviated(self, abbreviation: _Abbreviation) -> list[int]:
        self._fields_left -= len(abbreviation)
        if self._fields_left < 0:
            raise ValueError("the records have more fields than the stream has bits")
        record: list[int] = []
        for encoding, parameter in abbreviation:
            if encoding == _LITERAL:
                record.append(parameter)
            elif encoding == _FIXED:
                record.append(self.fixed(parameter))
            elif encoding == _VARIABLE:
                record.append(self.variable(parameter))
            elif encoding == _ARRAY:
                return record + self._fields(self.variable(6), *abbreviation[-1])
            else:
                record += self._fields(1, encoding, parameter)
        return record

    def _fields(self, count: int, encoding: int, width: int) -> list[int]:
        if count * width > self._size - self.position:
            raise IndexError
        if encoding == _VARIABLE:
            return self.variables(count) if width == 6 else [self.variable(width) for _ in range(count)]
        if encoding == _CHAR6:
            at, alignment = divmod(self.position, 6)
            self.position += 6 * count
            return list(self._sextets[alignment][at : at + count].translate(_CHARACTERS))
        if width == 8:
            return list(self.fixed(8 * count).to_bytes(count, "little"))
        if count > _FIELDS_AT_ONCE:
            return [self.fixed(width) for _ in range(count)]
        bits, mask = self.fixed(width * count), ~(-1 << width)
        return [bits >> shift & mask for shift in range(0, width * count, width)]
