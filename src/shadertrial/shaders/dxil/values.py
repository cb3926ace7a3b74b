"""The numbering of values in bitcode, and the records of constants."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shadertrial.shaders.dxil.bitstream import MalformedDxilError, Record
from shadertrial.shaders.dxil.ir import I32, Type, Value

CONSTANTS_BLOCK = 11
CASTS = "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast addrspacecast".split()  # noqa: SIM905
MISFITS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading or lowering raises when a record's operands are not what its code needs."""

_SET_TYPE, _NULL, _UNDEF, _INTEGER, _WIDE_INTEGER, _FLOAT, _AGGREGATE, _CAST, _DATA = 1, 2, 3, 4, 5, 6, 7, 11, 22
_ADDRESSES = (12, 20)


class Values:
    """Values by their number. A function's own follow those of the module."""

    def __init__(self, types: Sequence[Type], outer: Sequence[Value] = ()) -> None:
        self.types = types
        self.defined = list(outer)
        self._forward: dict[int, Value] = {}
        self._record = Record(0, [], 0)
        """The record that is being read, for the message if it is malformed."""

    def at(self, number: int) -> Value:
        if number < 0:
            raise IndexError
        if number < len(self.defined):
            return self.defined[number]
        return self._forward.setdefault(number, Value("forward"))

    def define(self, value: Value) -> Value:
        """Give a value the next number. If that number has been used already, the stand-in becomes the value."""
        if self._forward and (stand_in := self._forward.pop(len(self.defined), None)):
            for field in value.__struct_fields__:
                setattr(stand_in, field, getattr(value, field))
            value = stand_in
        self.defined.append(value)
        return value

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a record that makes no sense into an error that says where it is."""
        try:
            yield
            if self._forward:
                raise ValueError(f"value {min(self._forward)} is never defined")
        except MISFITS as error:
            cause = f" ({error})" if type(error) is ValueError else ""
            where = f"the record at byte {self._record.position // 8} of the bitcode"
            raise MalformedDxilError(f"{where}, with code {self._record.code}, makes no sense{cause}") from None

    def each(self, records: Sequence[Record]) -> Iterator[Record]:
        """Go through records, remembering which one is being read."""
        for record in records:
            self._record = record
            yield record

    def read_constants(self, records: Sequence[Record]) -> None:
        type = I32
        for record in self.each(records):
            if record.code == _SET_TYPE:
                type = self.types[record.operands[0]]
            else:
                self.define(self._constant(record.code, record.operands, type))

    def _constant(self, code: int, operands: list[int], type: Type) -> Value:
        if code in (_INTEGER, _FLOAT) and type.kind in ("int", "float"):
            bits = rotated_sign(operands[0]) if code == _INTEGER else operands[0]
            return Value("number", type, (), (bits % (1 << type.size),))
        if code == _WIDE_INTEGER and type.kind == "int" and type.size <= 128:
            bits = sum(rotated_sign(word) % (1 << 64) << 64 * place for place, word in enumerate(operands))
            return Value("number", type, (), (bits % (1 << type.size),))
        if code in (_NULL, _UNDEF):
            return Value("null" if code == _NULL else "undef", type)
        if code == _DATA:  # Clang writes 64 bits for each `half`. As in DXC's reader, only the element's own count.
            return Value("data", type, (), tuple(bits % (1 << type.parts[0].size) for bits in operands))
        if code == _AGGREGATE:
            return Value("aggregate", type, tuple(map(self.at, operands)))
        if code == _CAST:
            return Value(CASTS[operands[0]], type, (self.at(operands[2]),))
        if code in _ADDRESSES:  # The pointee's type may come first, and then each operand follows its type.
            return Value("getelementptr", type, tuple(map(self.at, operands[len(operands) % 2 + 1 :: 2])))
        return Value(f"a constant with code {code}", type)


def rotated_sign(value: int) -> int:
    """Decode a number whose lowest bit is its sign. A negative zero stands for the least 64-bit integer."""
    return (-(value >> 1) or -(1 << 63)) if value & 1 else value >> 1
