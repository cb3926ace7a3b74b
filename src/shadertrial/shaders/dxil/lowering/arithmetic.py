"""The DXIL operations that compute, on scalars and, from shader model 6.9, on vectors."""

from functools import reduce

from shadertrial.shaders.dxil.ir import BOOL, FLOATS, I32, INTEGERS, Type, Value, vector
from shadertrial.shaders.dxil.lowering.emitter import Emitter, arguments, lowers

_FLOAT = {
    "FAbs": "FAbs", "Saturate": "Saturate", "IsNaN": "OpIsNan", "IsInf": "OpIsInf", "IsFinite": "OpIsFinite",
    "IsNormal": "OpIsNormal", "Cos": "Cos", "Sin": "Sin", "Tan": "Tan", "Acos": "Acos", "Asin": "Asin", "Atan": "Atan",
    "Hcos": "Cosh", "Hsin": "Sinh", "Htan": "Tanh", "Exp": "Exp2", "Log": "Log2", "Frc": "Fract", "Sqrt": "Sqrt",
    "Rsqrt": "InverseSqrt", "Round_ne": "RoundEven", "Round_ni": "Floor", "Round_pi": "Ceil", "Round_z": "Trunc",
    "Fma": "OpFmaKHR", "FDot": "OpDot", "LegacyDoubleToFloat": "OpFConvert",
}  # fmt: skip
_INTEGER = {
    "Bfrev": "OpBitReverse", "Countbits": "OpBitCount", "FirstbitLo": "FindILsb", "FirstbitHi": "FirstbitHi",
    "FirstbitSHi": "FirstbitSHi", "IMax": "SMax", "IMin": "SMin", "UMax": "UMax", "UMin": "UMin", "Msad": "Msad",
    "LegacyDoubleToSInt32": "OpConvertFToS", "LegacyDoubleToUInt32": "OpConvertFToU",
    **{f"Bitcast{a}{width}to{b}{width}": "OpBitcast" for a, b in ("IF", "FI") for width in (16, 32, 64)},
}  # fmt: skip
_HALF, _FLOAT32 = FLOATS[16], FLOATS[32]
_BYTES = vector(INTEGERS[8], 4)
_PACKED_RANGES = {1: (0, 255), 2: (-128, 127)}
"""What each clamping mode of `Pack4x8` clamps its signed operands to."""


@lowers(*_FLOAT)
def floating(emitter: Emitter, call: Value) -> int:
    return emitter.emit_float(_FLOAT[call.dx_op], call.type, *call.operands[2:])


@lowers(*_INTEGER)
def integer(emitter: Emitter, call: Value) -> int:
    return emitter.emit(_INTEGER[call.dx_op], call.type, *call.operands[2:])


@lowers("FMin", "FMax")
def extreme(emitter: Emitter, call: Value) -> int:
    """These pass over a NaN, and may give either of two zeros (Direct3D 11.3, 3.1.3.2)."""
    result = emitter.emit_float("NMin" if call.dx_op == "FMin" else "NMax", call.type, *call.operands[2:])
    emitter.decorate(result, "FPFastMathMode", ("NSZ",))
    return result


@lowers("FMad")
def multiply_add(emitter: Emitter, call: Value) -> int:
    """This may be fused unless it is precise."""
    a, b, c = call.operands[2:]
    if "precise" in call.flags:
        return emitter.emit_float("OpFAdd", call.type, emitter.emit_float("OpFMul", call.type, a, b), c)
    return emitter.emit_float("Fma", call.type, a, b, c)


@lowers("IMad", "UMad")
def integer_multiply_add(emitter: Emitter, call: Value) -> int:
    a, b, c = call.operands[2:]
    return emitter.emit("OpIAdd", call.type, emitter.emit("OpIMul", call.type, a, b), c)


@lowers("Dot2", "Dot3", "Dot4")
def dot(emitter: Emitter, call: Value) -> int:
    operands, count = call.operands[2:], len(call.operands[2:]) // 2
    left, right = emitter.gather(call.type, operands[:count]), emitter.gather(call.type, operands[count:])
    return emitter.emit_float("OpDot", call.type, left, right)


@lowers("Dot2AddHalf")
def dot_of_halves(emitter: Emitter, call: Value) -> int:
    """The products and both sums have 32 bits."""
    total, *halves = call.operands[2:]
    pairs = (emitter.gather(_HALF, halves[:2]), emitter.gather(_HALF, halves[2:]))
    left, right = (emitter.emit_float("OpFConvert", vector(_FLOAT32, 2), pair) for pair in pairs)
    return emitter.emit_float("OpFAdd", _FLOAT32, total, emitter.emit_float("OpDot", _FLOAT32, left, right))


@lowers("Dot4AddI8Packed", "Dot4AddU8Packed")
def dot_of_bytes(emitter: Emitter, call: Value) -> int:
    total, a, b = call.operands[2:]
    product = emitter.emit("OpSDot" if call.dx_op == "Dot4AddI8Packed" else "OpUDot", I32, a, b)
    return emitter.emit("OpIAdd", I32, total, product)


@lowers("Ibfe", "Ubfe", "Bfi")
def bit_field(emitter: Emitter, call: Value) -> int:
    """Only five bits of the width and of the offset count, and a field stops at the top of the word."""
    width, offset = (emitter.emit("OpBitwiseAnd", I32, each, emitter.constant(31)) for each in call.operands[2:4])
    width = emitter.emit("UMin", I32, width, emitter.emit("OpISub", I32, emitter.constant(32), offset))
    name = {"Ibfe": "OpBitFieldSExtract", "Ubfe": "OpBitFieldUExtract", "Bfi": "OpBitFieldInsert"}[call.dx_op]
    return emitter.emit(name, I32, *reversed(call.operands[4:]), offset, width)


@lowers("IMul", "UMul")
def multiply_wide(emitter: Emitter, call: Value) -> None:
    """The high word comes first."""
    name = "OpSMulExtended" if call.dx_op == "IMul" else "OpUMulExtended"
    words = emitter.emit(name, Type("struct", (I32, I32)), *call.operands[2:])
    emitter.fields[call] = lambda field: emitter.component(I32, words, 1 - field)


@lowers("UAddc", "USubb")
def with_carry(emitter: Emitter, call: Value) -> None:
    name = "OpIAddCarry" if call.dx_op == "UAddc" else "OpISubBorrow"
    words = emitter.emit(name, Type("struct", (I32, I32)), *call.operands[2:])

    def field(index: int) -> int:
        word = emitter.component(I32, words, index)
        return emitter.emit("OpINotEqual", BOOL, word, emitter.constant(0)) if index else word

    emitter.fields[call] = field


@lowers("UDiv")
def divide(emitter: Emitter, call: Value) -> None:
    """Unlike LLVM's `udiv`, this gives all ones for a divisor of zero, as its quotient and as its remainder."""
    a, b = call.operands[2:]
    by_zero = emitter.emit("OpIEqual", BOOL, b, emitter.constant(0))
    divisor = emitter.emit("UMax", I32, b, emitter.constant(1))
    results = [emitter.emit(name, I32, a, divisor) for name in ("OpUDiv", "OpUMod")]
    emitter.fields[call] = lambda field: emitter.emit("OpSelect", I32, by_zero, emitter.constant(-1), results[field])


@lowers("MakeDouble")
def make_double(emitter: Emitter, call: Value) -> int:
    return emitter.emit("OpBitcast", call.type, emitter.gather(I32, call.operands[2:]))


@lowers("SplitDouble")
def split_double(emitter: Emitter, call: Value) -> None:
    words = emitter.emit("OpBitcast", vector(I32, 2), *call.operands[2:])
    emitter.fields[call] = lambda field: emitter.component(I32, words, field)


@lowers("LegacyF32ToF16")
def pack_half(emitter: Emitter, call: Value) -> int:
    return emitter.emit_float("F32ToF16", I32, *call.operands[2:])


@lowers("LegacyF16ToF32")
def unpack_half(emitter: Emitter, call: Value) -> int:
    return emitter.emit_float("F16ToF32", _FLOAT32, *call.operands[2:])


@lowers("Unpack4x8")
def unpack_bytes(emitter: Emitter, call: Value) -> None:
    given, scalar = arguments(call), call.type.parts[0]
    name = "OpSConvert" if given["unpackMode"].integer else "OpUConvert"
    unpacked = emitter.emit(name, vector(scalar, 4), emitter.emit("OpBitcast", _BYTES, given["pk"]))
    emitter.fields[call] = lambda field: emitter.component(scalar, unpacked, field)


@lowers("Pack4x8")
def pack_bytes(emitter: Emitter, call: Value) -> int:
    mode, *components = call.operands[2:]
    type, whole = vector(components[0].type, 4), emitter.gather(components[0].type, components)
    if mode.integer:
        whole = emitter.emit(
            "SClamp", type, whole, *(emitter.constant(end, type) for end in _PACKED_RANGES[mode.integer])
        )
    return emitter.emit("OpBitcast", I32, emitter.emit("OpUConvert", _BYTES, whole))


@lowers("VectorReduceAnd", "VectorReduceOr")
def reduce_vector(emitter: Emitter, call: Value) -> int:
    (source,), is_and = call.operands[2:], call.dx_op == "VectorReduceAnd"
    if call.type.is_bool:
        return emitter.emit("OpAll" if is_and else "OpAny", BOOL, source)
    components = [emitter.component(call.type, source, index) for index in range(source.type.size)]
    return reduce(lambda a, b: emitter.emit("OpBitwiseAnd" if is_and else "OpBitwiseOr", call.type, a, b), components)
