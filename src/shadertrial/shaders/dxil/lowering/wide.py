"""Integers of 65 to 128 bits, each as the two fields of a low and a high word.

The optimiser makes them when it replaces a loop's 64-bit sum by a product. The bits above the width are always zero.
"""

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil.ir import INTEGERS, Type, Value
from shadertrial.shaders.dxil.lowering.emitter import Emitter

_WORD = INTEGERS[64]
_PAIR = Type("struct", (_WORD, _WORD))


def is_wide(type: Type) -> bool:
    return type.kind == "int" and 64 < type.size <= 128


def words(emitter: Emitter, number: Value) -> tuple[int, int]:
    """The low and the high word of an integer of any width but one."""
    if number in emitter.fields:
        return emitter.fields[number](0), emitter.fields[number](1)
    if number.op in ("number", "null"):
        return emitter.constant(number.integer, _WORD), emitter.constant(number.integer >> 64, _WORD)
    return emitter.emit("OpUConvert", _WORD, number), emitter.constant(0, _WORD)


def lower_wide(emitter: Emitter, value: Value) -> None:
    """Lower an instruction whose result is wide."""
    low, high = _result(emitter, value)
    high = emitter.emit("OpBitwiseAnd", _WORD, high, emitter.constant((1 << value.type.size - 64) - 1, _WORD))
    emitter.fields[value] = (low, high).__getitem__


def _result(emitter: Emitter, value: Value) -> tuple[int, int]:
    def emit(name: str, *operands: int) -> int:
        return emitter.emit(name, _WORD, *operands)

    def shifted(name: str, word: int, count: int) -> int:
        return emit(name, word, emitter.constant(count, _WORD))

    first, last = value.operands[0], value.operands[-1]
    if value.op in ("zext", "trunc") and not first.type.is_bool:
        return words(emitter, first)
    if value.op == "mul":
        (low, high), (other_low, other_high) = words(emitter, first), words(emitter, last)
        product = emitter.emit("OpUMulExtended", _PAIR, low, other_low)
        crossed = emit("OpIAdd", emit("OpIMul", low, other_high), emit("OpIMul", high, other_low))
        return emitter.component(_WORD, product, 0), emit("OpIAdd", emitter.component(_WORD, product, 1), crossed)
    if value.op in ("shl", "lshr") and last.op == "number" and 0 < (count := last.integer) < 64:
        (low, high), left, right = words(emitter, first), "OpShiftLeftLogical", "OpShiftRightLogical"
        if value.op == "shl":
            carried = shifted(right, low, 64 - count)
            return shifted(left, low, count), emit("OpBitwiseOr", shifted(left, high, count), carried)
        carried = shifted(left, high, 64 - count)
        return emit("OpBitwiseOr", shifted(right, low, count), carried), shifted(right, high, count)
    raise UnsupportedError(f"the reference device does not implement `{value.render()}`")
