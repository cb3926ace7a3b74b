"""The DXIL operations that involve other invocations: thread numbers, barriers, waves, quads and derivatives."""

from shadertrial.shaders.dxil.ir import BOOL, I32, INTEGERS, VOID, Type, Value, vector
from shadertrial.shaders.dxil.lowering.emitter import Emitter, arguments, lowers
from shadertrial.shaders.dxil.lowering.llvm import DEVICE_SCOPE, GROUP_SCOPE, WAVE_SCOPE

_BUILT_INS = {
    "ThreadId": "GlobalInvocationId",
    "GroupId": "WorkgroupId",
    "ThreadIdInGroup": "LocalInvocationId",
    "FlattenedThreadIdInGroup": "LocalInvocationIndex",
    "WaveGetLaneIndex": "SubgroupLocalInvocationId",
    "WaveGetLaneCount": "SubgroupSize",
}
_PLAIN = {
    "WaveIsFirstLane": "Elect",
    "WaveAnyTrue": "Any",
    "WaveAllTrue": "All",
    "WaveReadLaneAt": "Shuffle",
    "WaveReadLaneFirst": "BroadcastFirst",
}
_DERIVATIVES = {f"Deriv{kind}{axis}": f"OpDPd{axis.lower()}{kind}" for kind in ("Coarse", "Fine") for axis in "XY"}
_ARITHMETIC = ("Add", "Mul", "Min", "Max")
_BITWISE = ("And", "Or", "Xor")
_MULTI_PREFIX = ("Add", *_BITWISE, "Mul")
_BALLOT = vector(I32, 4)
_UAV_MEMORY, _GROUP_MEMORY, _ACQUIRE_RELEASE = 0x840, 0x100, 0x8
"""SPIR-V's memory semantics: for buffers and images, for workgroup memory, and for the ordering."""
_GROUP_SYNC, _SCOPES = 1, 6
"""The flags of shader model 6.8's `Barrier`. Without a scope, it orders nothing between invocations."""


@lowers(*_BUILT_INS)
def built_in(emitter: Emitter, call: Value) -> int:
    emitter.uses_waves |= call.dx_op.startswith("Wave")
    return emitter.emit(
        "BuiltIn", I32, literals=[_BUILT_INS[call.dx_op], *(each.integer for each in call.operands[2:])]
    )


def waits_for_group(instruction: Value) -> bool:
    """Every kind of barrier says that in the lowest bit of its last operand."""
    return instruction.dx_op.startswith("Barrier") and bool(instruction.operands[-1].integer & _GROUP_SYNC)


def _barrier(emitter: Emitter, *, waits: int, uavs: int, group_shared: int) -> None:
    kinds = (_UAV_MEMORY if uavs else 0) | (_GROUP_MEMORY if group_shared else 0)
    scope, semantics = (
        emitter.constant(DEVICE_SCOPE if uavs else GROUP_SCOPE),
        emitter.constant(kinds | _ACQUIRE_RELEASE),
    )
    if waits:
        emitter.emit("OpControlBarrier", VOID, emitter.constant(GROUP_SCOPE), scope, semantics)
    else:
        emitter.emit("OpMemoryBarrier", VOID, scope, semantics)


@lowers("Barrier")
def barrier(emitter: Emitter, call: Value) -> None:
    mode = arguments(call)["barrierMode"].integer
    _barrier(emitter, waits=mode & 1, uavs=mode & 6, group_shared=mode & 8)


@lowers("BarrierByMemoryType")
def barrier_by_memory(emitter: Emitter, call: Value) -> None:
    kinds, semantics = (each.integer for each in call.operands[2:])
    kinds = kinds if semantics & _SCOPES else 0
    _barrier(emitter, waits=semantics & _GROUP_SYNC, uavs=kinds & 1, group_shared=kinds & 2)


@lowers("BarrierByMemoryHandle")
def barrier_on_resource(emitter: Emitter, call: Value) -> None:
    handle, semantics = call.operands[2:]
    if semantics.integer & _SCOPES:
        emitter.emit("ResourceFence", VOID, handle)
    _barrier(emitter, waits=semantics.integer & _GROUP_SYNC, uavs=False, group_shared=False)


def _wave(emitter: Emitter, name: str, type: Type, *operands: Value | int, grouping: str = "") -> int:
    emitter.uses_waves = True
    emit = emitter.emit_float if type.scalar.kind == "float" else emitter.emit
    literals = [grouping] if grouping else []
    return emit(f"OpGroupNonUniform{name}", type, emitter.constant(WAVE_SCOPE), *operands, literals=literals, at=1)


@lowers(*_PLAIN)
def plain(emitter: Emitter, call: Value) -> int:
    return _wave(emitter, _PLAIN[call.dx_op], call.type, *call.operands[2:])


@lowers("WaveActiveAllEqual")
def all_equal(emitter: Emitter, call: Value) -> int:
    """The components of a vector are compared one by one."""
    (value,) = call.operands[2:]
    if value.type.kind != "vector":
        return _wave(emitter, "AllEqual", BOOL, value)
    components = [emitter.component(value.type.scalar, value, index) for index in range(value.type.size)]
    return emitter.emit(
        "OpCompositeConstruct", call.type, *[_wave(emitter, "AllEqual", BOOL, each) for each in components]
    )


@lowers("WaveActiveBallot")
def ballot(emitter: Emitter, call: Value) -> None:
    words = _wave(emitter, "Ballot", _BALLOT, *call.operands[2:])
    emitter.fields[call] = lambda field: emitter.component(I32, words, field)


@lowers("WaveMatch")
def match(emitter: Emitter, call: Value) -> None:
    """Values match if their bits do."""
    emitter.uses_waves, (value,) = True, call.operands[2:]
    bits = emitter.emit("OpBitcast", value.type.with_scalar(INTEGERS[value.type.scalar.size]), value)
    words = emitter.emit("OpGroupNonUniformPartitionEXT", _BALLOT, bits)
    emitter.fields[call] = lambda field: emitter.component(I32, words, field)


@lowers("WaveAllBitCount", "WavePrefixBitCount")
def count_bits(emitter: Emitter, call: Value) -> int:
    words = _wave(emitter, "Ballot", _BALLOT, *call.operands[2:])
    grouping = "Reduce" if call.dx_op == "WaveAllBitCount" else "ExclusiveScan"
    return _wave(emitter, "BallotBitCount", I32, words, grouping=grouping)


def _reduction(operator: str, type: Type, is_unsigned: int) -> str:
    if type.is_bool:
        return "Logical" + {"Add": "Xor", "Mul": "And", "Min": "And", "Max": "Or"}.get(operator, operator)
    if operator in _BITWISE:
        return f"Bitwise{operator}"
    if type.scalar.kind == "float":
        return f"F{operator}"
    return ("I" if operator in ("Add", "Mul") else "U" if is_unsigned else "S") + operator


@lowers("WaveActiveOp", "WavePrefixOp")
def arithmetic(emitter: Emitter, call: Value) -> int:
    value, operator, sign = call.operands[2:]
    name = _reduction(_ARITHMETIC[operator.integer], call.type, sign.integer)
    return _wave(
        emitter, name, call.type, value, grouping="Reduce" if call.dx_op == "WaveActiveOp" else "ExclusiveScan"
    )


@lowers("WaveActiveBit")
def bitwise(emitter: Emitter, call: Value) -> int:
    value, operator = call.operands[2:]
    return _wave(emitter, _reduction(_BITWISE[operator.integer], call.type, True), call.type, value, grouping="Reduce")


@lowers("WaveMultiPrefixOp", "WaveMultiPrefixBitCount")
def multi_prefix(emitter: Emitter, call: Value) -> int:
    given, partition = arguments(call), emitter.gather(I32, call.operands[3:7])
    if "op" in given:
        name, value = _reduction(_MULTI_PREFIX[given["op"].integer], call.type, True), emitter.id(given["value"])
    else:
        name, value = "IAdd", emitter.emit("OpSelect", I32, given["value"], emitter.constant(1), emitter.constant(0))
    return _wave(emitter, name, call.type, value, partition, grouping="PartitionedExclusiveScanEXT")


@lowers("QuadReadLaneAt", "QuadOp")
def quad(emitter: Emitter, call: Value) -> int:
    emitter.uses_quads, (value, which) = True, call.operands[2:]
    if call.dx_op == "QuadOp":
        return _wave(emitter, "QuadSwap", call.type, value, emitter.constant(which.integer))
    return _wave(emitter, "QuadBroadcast", call.type, value, which)


@lowers("QuadVote")
def quad_vote(emitter: Emitter, call: Value) -> int:
    emitter.uses_waves = emitter.uses_quads = True
    condition, unanimous = call.operands[2:]
    return emitter.emit(f"OpGroupNonUniformQuad{'All' if unanimous.integer else 'Any'}KHR", BOOL, condition)


@lowers(*_DERIVATIVES)
def derivative(emitter: Emitter, call: Value) -> int:
    emitter.uses_quads = True
    return emitter.emit_float(_DERIVATIVES[call.dx_op], call.type, *call.operands[2:])
