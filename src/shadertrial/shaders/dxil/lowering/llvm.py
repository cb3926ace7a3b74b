"""LLVM's own instructions, but for branches and phis."""

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil.ir import BOOL, I32, VOID, Type, Value
from shadertrial.shaders.dxil.lowering.emitter import Emitter, lowers
from shadertrial.shaders.dxil.lowering.wide import is_wide, lower_wide, words

DEVICE_SCOPE, GROUP_SCOPE, WAVE_SCOPE = 1, 2, 3

_INTEGER = {
    "add": "OpIAdd", "sub": "OpISub", "mul": "OpIMul", "udiv": "OpUDiv", "sdiv": "OpSDiv", "urem": "OpUMod",
    "srem": "OpSRem", "shl": "OpShiftLeftLogical", "lshr": "OpShiftRightLogical", "ashr": "OpShiftRightArithmetic",
    "and": "OpBitwiseAnd", "or": "OpBitwiseOr", "xor": "OpBitwiseXor",
}  # fmt: skip
_LOGICAL = {
    "and": "OpLogicalAnd", "mul": "OpLogicalAnd", "or": "OpLogicalOr", "eq": "OpLogicalEqual",
    "xor": "OpLogicalNotEqual", "add": "OpLogicalNotEqual", "sub": "OpLogicalNotEqual", "ne": "OpLogicalNotEqual",
}  # fmt: skip
_FLOAT = {"fadd": "OpFAdd", "fsub": "OpFSub", "fmul": "OpFMul", "fdiv": "OpFDiv", "frem": "OpFRem"}
_RELATIONS = {
    "eq": "Equal", "ne": "NotEqual", "lt": "LessThan", "le": "LessThanEqual",
    "gt": "GreaterThan", "ge": "GreaterThanEqual",
}  # fmt: skip
_CONVERSIONS = {
    "trunc": "OpUConvert", "zext": "OpUConvert", "sext": "OpSConvert", "fptoui": "OpConvertFToU",
    "fptosi": "OpConvertFToS", "uitofp": "OpConvertUToF", "sitofp": "OpConvertSToF",
}  # fmt: skip
_ATOMICS = {
    "xchg": "OpAtomicExchange", "add": "OpAtomicIAdd", "sub": "OpAtomicISub", "and": "OpAtomicAnd", "or": "OpAtomicOr",
    "xor": "OpAtomicXor", "max": "OpAtomicSMax", "min": "OpAtomicSMin", "umax": "OpAtomicUMax", "umin": "OpAtomicUMin",
}  # fmt: skip
_WITHOUT_EFFECT = ("llvm.dbg.", "llvm.lifetime.", "llvm.donothing", "llvm.assume")
_NO_COMPONENT = 0xFFFFFFFF


def _truncated(emitter: Emitter, type: Type, number: int) -> int:
    """A result without the bits above its width, if that is odd."""
    return emitter.emit("OpBitwiseAnd", type, number, emitter.constant(-1, type)) if type.has_odd_width else number


def _with_sign(emitter: Emitter, number: Value) -> Value | int:
    """An operand that is read as signed. The sign of an odd width is copied to the bits above it."""
    if not (type := number.type).has_odd_width:
        return number
    sign = emitter.constant(1 << type.scalar.size - 1, type)
    return emitter.emit("OpISub", type, emitter.emit("OpBitwiseXor", type, number, sign), sign)


@lowers(*_INTEGER)
def integer(emitter: Emitter, value: Value) -> int | None:
    if is_wide(value.type):
        lower_wide(emitter, value)
        return None
    if value.type.has_odd_width:
        left, right = value.operands
        first = _with_sign(emitter, left) if value.op in ("sdiv", "srem", "ashr") else left
        second = _with_sign(emitter, right) if value.op in ("sdiv", "srem") else right
        return _truncated(emitter, value.type, emitter.emit(_INTEGER[value.op], value.type, first, second))
    result = emitter.emit((_LOGICAL if value.type.is_bool else _INTEGER)[value.op], value.type, *value.operands)
    if "nsw" in value.flags:
        emitter.decorate(result, "NoSignedWrap")
    return result


@lowers(*_FLOAT)
def floating(emitter: Emitter, value: Value) -> int:
    return emitter.emit_float(_FLOAT[value.op], value.type, *value.operands)


@lowers("icmp")
def compare_integers(emitter: Emitter, value: Value) -> int:
    (predicate,), is_bool = value.literals, value.operands[0].type.is_bool
    if predicate in ("eq", "ne"):
        name = _LOGICAL[predicate] if is_bool else f"OpI{_RELATIONS[predicate]}"
        return emitter.emit(name, value.type, *value.operands)
    is_signed = predicate[0] == "s"
    operands = [
        _widened(emitter, each, is_signed) if is_bool else _with_sign(emitter, each) if is_signed else each
        for each in value.operands
    ]
    return emitter.emit(f"Op{'S' if is_signed else 'U'}{_RELATIONS[predicate[1:]]}", value.type, *operands)


@lowers("fcmp")
def compare_floats(emitter: Emitter, value: Value) -> int:
    (predicate,) = value.literals
    if predicate in ("true", "false"):
        return emitter.constant(predicate == "true", value.type)
    if predicate in ("ord", "uno"):
        return emitter.emit_float("OpOrdered" if predicate == "ord" else "OpUnordered", value.type, *value.operands)
    name = f"OpF{'Ord' if predicate[0] == 'o' else 'Unord'}{_RELATIONS[predicate[1:]]}"
    return emitter.emit_float(name, value.type, *value.operands)


def _widened(emitter: Emitter, flag: Value, is_signed: bool) -> int:
    """An `i1` as an `i32`. With a sign, true is -1."""
    type = flag.type.with_scalar(I32)
    return emitter.emit(
        "OpSelect", type, flag, emitter.constant(-1 if is_signed else 1, type), emitter.constant(0, type)
    )


def _check_kinds(conversion: Value) -> None:
    """DXC has been seen to write `fptoui` of an integer, which its validator lets pass in a constant."""
    op, source, target = conversion.op, conversion.operands[0].type, conversion.type
    takes_float, gives_float = op.startswith("fp"), op.endswith("fp") or op in ("fptrunc", "fpext")
    if (source.scalar.kind == "float", target.scalar.kind == "float") != (takes_float, gives_float):
        raise UnsupportedError(f"the module has `{op}` from {source} to {target}, which LLVM does not allow")


@lowers(*_CONVERSIONS)
def convert(emitter: Emitter, value: Value) -> int | None:
    _check_kinds(value)
    name, (source,), is_signed = _CONVERSIONS[value.op], value.operands, value.op in ("sext", "sitofp")
    if is_wide(value.type):
        lower_wide(emitter, value)
        return None
    if is_wide(source.type) and value.op == "trunc" and not value.type.is_bool:
        return _truncated(emitter, value.type, emitter.emit(name, value.type, words(emitter, source)[0]))
    if value.type.is_bool:
        wide = value.type.with_scalar(I32)
        lowest = emitter.emit("OpBitwiseAnd", wide, emitter.emit(name, wide, source), emitter.constant(1, wide))
        return emitter.emit("OpINotEqual", value.type, lowest, emitter.constant(0, wide))
    if source.type.is_bool:
        widened = _widened(emitter, source, is_signed)
        result = widened if value.type.scalar is I32 else emitter.emit(name, value.type, widened)
    else:
        result = emitter.emit(name, value.type, _with_sign(emitter, source) if is_signed else source)
    return _truncated(emitter, value.type, result)


@lowers("fptrunc", "fpext")
def convert_float(emitter: Emitter, value: Value) -> int:
    _check_kinds(value)
    return emitter.emit_float("OpFConvert", value.type, *value.operands)


@lowers("bitcast", "addrspacecast")
def bitcast(emitter: Emitter, value: Value) -> int:
    (source,) = value.operands
    if emitter.type(source.type) == emitter.type(value.type):
        return emitter.id(source)
    if any(type.is_bool or type.has_odd_width for type in (source.type, value.type)):
        raise UnsupportedError(f"the reference device does not cast {source.type} to {value.type}")
    return emitter.emit("PointerCast" if value.type.kind == "pointer" else "OpBitcast", value.type, source)


@lowers("select")
def select(emitter: Emitter, value: Value) -> int:
    return emitter.emit("OpSelect", value.type, *value.operands)


@lowers("extractvalue")
def extract_value(emitter: Emitter, value: Value) -> int:
    (source,) = value.operands
    if source in emitter.fields:
        return emitter.fields[source](*value.literals)
    return emitter.emit("OpCompositeExtract", value.type, source, literals=value.literals)


@lowers("insertvalue")
def insert_value(emitter: Emitter, value: Value) -> int:
    return emitter.emit("OpCompositeInsert", value.type, *reversed(value.operands), literals=value.literals)


def _is_component(index: Value, vector: Value) -> bool:
    return index.op in ("number", "null") and index.integer < vector.type.size


@lowers("extractelement")
def extract_element(emitter: Emitter, value: Value) -> int:
    source, index = value.operands
    if _is_component(index, source):
        return emitter.component(value.type, source, index.integer)
    return emitter.emit("OpVectorExtractDynamic", value.type, source, index)


@lowers("insertelement")
def insert_element(emitter: Emitter, value: Value) -> int:
    target, element, index = value.operands
    if _is_component(index, target):
        return emitter.emit("OpCompositeInsert", value.type, element, target, literals=[index.integer])
    return emitter.emit("OpVectorInsertDynamic", value.type, target, element, index)


@lowers("shufflevector")
def shuffle(emitter: Emitter, value: Value) -> int:
    first, second, mask = value.operands
    if mask.op == "undef":
        return emitter.emit("OpUndef", value.type)
    picks = [_NO_COMPONENT if each.op == "undef" else each.integer for each in mask.operands] or mask.integers
    return emitter.emit("OpVectorShuffle", value.type, first, second, literals=picks)


@lowers("alloca")
def allocate(emitter: Emitter, value: Value) -> int:
    if value.operands[0].op != "number" or value.operands[0].integer != 1:
        raise UnsupportedError("the reference device does not implement alloca with a count")
    result = emitter.emit("OpVariable", value.type, literals=["Function"])
    emitter.annotate("OpName", [result], str(value))
    return result


@lowers("getelementptr")
def address(emitter: Emitter, value: Value) -> int:
    """The first index steps over whole pointees, and is nearly always zero."""
    base, first, *_ = value.operands
    indices = [_with_sign(emitter, each) for each in value.operands[1:]]
    if first.op in ("number", "null") and not first.integer:
        return emitter.emit("OpAccessChain", value.type, base, *indices[1:])
    return emitter.emit("OpPtrAccessChain", value.type, base, *indices)


@lowers("load")
def load(emitter: Emitter, value: Value) -> int:
    return emitter.emit("OpLoad", value.type, *value.operands)


@lowers("store")
def store(emitter: Emitter, value: Value) -> None:
    emitter.emit("OpStore", VOID, *value.operands)


def emit_atomic(emitter: Emitter, name: str, type: Type, pointer: Value | int, *operands: Value) -> int:
    """Direct3D's atomics order no other accesses. A comparison takes the new value and then the expected one."""
    relaxed = [emitter.constant(0)] * (2 if name == "OpAtomicCompareExchange" else 1)
    return emitter.emit(name, type, pointer, emitter.constant(DEVICE_SCOPE), *relaxed, *operands)


@lowers("atomicrmw")
def atomic(emitter: Emitter, value: Value) -> int:
    return emit_atomic(emitter, _ATOMICS[value.literals[0]], value.type, *value.operands)


@lowers("cmpxchg")
def compare_exchange(emitter: Emitter, value: Value) -> None:
    pointer, expected, new = value.operands
    old = emit_atomic(emitter, "OpAtomicCompareExchange", expected.type, pointer, new, expected)
    emitter.fields[value] = lambda field: emitter.emit("OpIEqual", BOOL, old, expected) if field else old


@lowers("call")
def call(emitter: Emitter, value: Value) -> int | None:
    callee = value.operands[0]
    if callee.name.startswith(_WITHOUT_EFFECT):
        return None
    if not emitter.module.functions[callee].blocks:
        raise UnsupportedError(f"the reference device does not implement {callee}")
    if callee not in emitter.ids:
        emitter.ids[callee] = emitter.new_id()
        emitter.callees.append(callee)
    return emitter.emit("OpFunctionCall", value.type, *value.operands)
