"""The DXIL operations of vertex and pixel shaders. An element of a signature becomes an Input or Output variable."""

from collections.abc import Iterator
from typing import Any

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil.ir import BOOL, FLOATS, I32, VOID, Type, Value
from shadertrial.shaders.dxil.lowering.emitter import Emitter, arguments, lowers
from shadertrial.shaders.dxil.signatures import Element, SystemValue, read_signatures

_BUILT_INS = {
    SystemValue.VertexID: "VertexIndex",
    SystemValue.InstanceID: "InstanceIndex",
    SystemValue.RenderTargetArrayIndex: "Layer",
    SystemValue.ViewPortArrayIndex: "ViewportIndex",
    SystemValue.ClipDistance: "ClipDistance",
    SystemValue.CullDistance: "CullDistance",
    SystemValue.PrimitiveID: "PrimitiveId",
    SystemValue.SampleIndex: "SampleId",
    SystemValue.IsFrontFace: "FrontFacing",
    SystemValue.Coverage: "SampleMask",
    SystemValue.Depth: "FragDepth",
    SystemValue.DepthLessEqual: "FragDepth",
    SystemValue.DepthGreaterEqual: "FragDepth",
    SystemValue.StencilRef: "FragStencilRefEXT",
}
_WITHOUT_SIGNATURE = {
    "SampleIndex": "SampleId",
    "Coverage": "SampleMask",
    "ViewID": "ViewIndex",
    "StartVertexLocation": "BaseVertex",
    "StartInstanceLocation": "BaseInstance",
}
"""The operations that read a system value which no signature lists."""
_LINKED_BY_SEMANTIC = (SystemValue.Arbitrary, SystemValue.ClipDistance, SystemValue.CullDistance)


def declare_signatures(emitter: Emitter) -> None:
    """Every element is declared, since Direct3D matches the stages whether or not they use it."""
    for storage, elements in zip(("Input", "Output"), read_signatures(emitter.entry.signatures), strict=True):
        for element in elements:
            variable = _variable(emitter, element.name, _type(element), storage, *_decorations(element, storage))
            emitter.elements[storage, element.id] = variable, element


def _type(element: Element) -> Type:
    """An array of rows, each a vector even if it has one column."""
    return Type("array", (Type("vector", (element.scalar,), element.columns),), len(element.indices))


def _variable(emitter: Emitter, name: str, type: Type, storage: str, *decorations: tuple[Any, ...]) -> int:
    id = emitter.declare_variable(name, type, storage)
    emitter.interface.append(id)
    for decoration in decorations:
        emitter.decorate(id, *decoration)
    return id


def _decorations(element: Element, storage: str) -> Iterator[tuple[Any, ...]]:
    kind = element.system_value
    if kind is SystemValue.Target:
        yield "Location", element.indices[0]
    elif kind is SystemValue.Position:
        yield "BuiltIn", "FragCoord" if storage == "Input" else "Position"
    elif kind is SystemValue.Barycentrics:
        yield "BuiltIn", "BaryCoordKHR" if element.has_perspective else "BaryCoordNoPerspKHR"
    elif kind is not SystemValue.Arbitrary:
        yield "BuiltIn", _BUILT_INS.get(kind, f"SV_{kind.name}")
    if kind in _LINKED_BY_SEMANTIC:
        yield "Semantic", element.name, *element.indices
        yield "Location", element.row
        yield "Component", element.column
    if element.is_flat or not element.has_perspective:
        yield ("Flat",) if element.is_flat else ("NoPerspective",)


def _address(emitter: Emitter, call: Value, storage: str) -> tuple[int, Type]:
    """A pointer to the scalar that an operation's first three arguments name, and that scalar's type."""
    number, row, column = call.operands[2:5]
    variable, element = emitter.elements[storage, number.integer]
    return emitter.emit(
        "OpAccessChain", emitter.pointer(element.scalar, storage), variable, row, column
    ), element.scalar


def _as(emitter: Emitter, value: Value | int, given: Type, wanted: Type) -> int:
    """An operation's overload need not be the type of its element."""
    id = value if isinstance(value, int) else emitter.id(value)
    if (given.kind, given.size) == (wanted.kind, wanted.size):
        return id
    if given.size != wanted.size:
        raise UnsupportedError(f"the reference device does not pass {given} between stages as {wanted}")
    return emitter.emit("OpBitcast", wanted, id)


@lowers("LoadInput", "EvalCentroid")
def load_input(emitter: Emitter, call: Value) -> int:
    """With one sample in a pixel, its centroid is its centre."""
    pointer, type = _address(emitter, call, "Input")
    value = emitter.emit("OpLoad", type, pointer)
    if call.type.is_bool:
        return emitter.emit("OpINotEqual", BOOL, value, emitter.constant(0))
    return _as(emitter, value, type, call.type)


@lowers("StoreOutput")
def store_output(emitter: Emitter, call: Value) -> None:
    (pointer, type), value = _address(emitter, call, "Output"), arguments(call)["value"]
    emitter.emit("OpStore", VOID, pointer, _as(emitter, value, value.type, type))


@lowers("EvalSampleIndex")
def at_sample(emitter: Emitter, call: Value) -> int:
    pointer, type = _address(emitter, call, "Input")
    return emitter.emit("InterpolateAtSample", type, pointer, arguments(call)["sampleIndex"])


@lowers("EvalSnapped")
def at_offset(emitter: Emitter, call: Value) -> int:
    """The low four bits of each offset are a signed number of sixteenths (Direct3D 11.3, 16.5.3)."""
    (pointer, type), pair = _address(emitter, call, "Input"), Type("vector", (FLOATS[32],), 2)
    steps = emitter.gather(I32, call.operands[5:7])
    steps = emitter.emit("OpBitFieldSExtract", pair.with_scalar(I32), steps, emitter.constant(0), emitter.constant(4))
    sixteenth = emitter.constant(0x3D80_0000, pair)
    offset = emitter.emit("OpFMul", pair, emitter.emit("OpConvertSToF", pair, steps), sixteenth)
    return emitter.emit("InterpolateAtOffset", type, pointer, offset)


@lowers("AttributeAtVertex")
def at_vertex(emitter: Emitter, call: Value) -> int:
    number, row, column, vertex = call.operands[2:]
    _, element = emitter.elements["Input", number.integer]
    if ("PerVertex", element.id) not in emitter.elements:
        decorations = *_decorations(element, "Input"), ("PerVertexKHR",)
        variable = _variable(emitter, element.name, Type("array", (_type(element),), 3), "Input", *decorations)
        emitter.elements["PerVertex", element.id] = variable, element
    variable, type = emitter.elements["PerVertex", element.id][0], element.scalar
    pointer = emitter.emit("OpAccessChain", emitter.pointer(type, "Input"), variable, vertex, row, column)
    return _as(emitter, emitter.emit("OpLoad", type, pointer), type, call.type)


@lowers(*_WITHOUT_SIGNATURE)
def system_value(emitter: Emitter, call: Value) -> int:
    variable = _variable(emitter, call.dx_op, I32, "Input", ("BuiltIn", _WITHOUT_SIGNATURE[call.dx_op]))
    return emitter.emit("OpLoad", I32, variable)


@lowers("RenderTargetGetSampleCount")
def sample_count(emitter: Emitter, call: Value) -> int:
    return emitter.constant(1)


@lowers("RenderTargetGetSamplePosition")
def sample_position(emitter: Emitter, call: Value) -> None:
    """The only sample is at the centre, and one that does not exist reads as zero too."""
    emitter.fields[call] = lambda field: emitter.constant(0, FLOATS[32])


@lowers("Discard")
def discard(emitter: Emitter, call: Value) -> None:
    """A discarded pixel goes on as a helper (Direct3D 11.3, 16.13)."""
    emitter.emit("OpDemoteToHelperInvocation", VOID, arguments(call)["condition"])


@lowers("IsHelperLane")
def is_helper(emitter: Emitter, call: Value) -> int:
    return emitter.emit("OpIsHelperInvocationEXT", BOOL)
