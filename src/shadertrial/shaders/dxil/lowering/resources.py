"""Handles, and the DXIL operations on buffers. A typed buffer is an image, and any other is memory with addresses."""

from collections.abc import Sequence

from shadertrial.errors import UnsupportedError
from shadertrial.shaders.dxil.ir import BOOL, FLOATS, I32, VOID, Type, Value, vector
from shadertrial.shaders.dxil.lowering.emitter import Emitter, arguments, lowers
from shadertrial.shaders.dxil.lowering.llvm import emit_atomic
from shadertrial.shaders.dxil.metadata import Properties, Shape
from shadertrial.shaders.root_signature import UNBOUNDED, RangeType

_STATUS = 4
"""The field of a load's result that says whether the memory was mapped."""
_ROW_BYTES = 16
_IMAGES = {
    Shape.TypedBuffer: ("Buffer", 0),
    Shape.TBuffer: ("Buffer", 0),
    Shape.Texture2D: ("2D", 0),
    Shape.Texture2DArray: ("2D", 1),
}
_ATOMICS = ("IAdd", "And", "Or", "Xor", "SMin", "SMax", "UMin", "UMax", "Exchange")


def image_type(emitter: Emitter, properties: Properties) -> int:
    dimensions, arrayed = _IMAGES[properties.shape]
    component = emitter.type(FLOATS[32] if properties.floating else I32)
    literals = (dimensions, 0, arrayed, 0, 2 if properties.writable else 1, "Unknown")
    return emitter.declare("OpTypeImage", 0, [component], literals)


def _annotated(emitter: Emitter, call: Value, handle: Value | int, properties: Properties) -> int:
    if properties.kind is None or properties.shape is Shape.RTAccelerationStructure:
        raise UnsupportedError(f"the reference device does not implement {properties.shape.name}")
    emitter.handles[call] = properties
    type = image_type(emitter, properties) if properties.shape in _IMAGES else call.type
    return emitter.emit("AnnotateHandle", type, handle, literals=[properties])


@lowers("CreateHandle")
def create_handle(emitter: Emitter, call: Value) -> int:
    range_type, id, register, non_uniform = call.operands[2:]
    (found,) = (each for each in emitter.resources if (each.range_type, each.id) == (range_type.integer, id.integer))
    registers = range(found.register, found.register + found.count if found.count else UNBOUNDED)
    literals = [found.range_type, found.space, registers, bool(non_uniform.integer)]
    return _annotated(
        emitter, call, emitter.emit("CreateHandle", call.type, register, literals=literals), found.properties
    )


@lowers("CreateHandleFromBinding")
def handle_from_binding(emitter: Emitter, call: Value) -> int:
    binding, register, non_uniform = call.operands[2:]
    first, last, space, range_type = binding.integers
    literals = [RangeType(range_type), space, range(first, last + 1), bool(non_uniform.integer)]
    return emitter.emit("CreateHandle", call.type, register, literals=literals)


@lowers("CreateHandleFromHeap")
def handle_from_heap(emitter: Emitter, call: Value) -> int:
    slot, samplers, non_uniform = call.operands[2:]
    return emitter.emit(
        "CreateHandleFromHeap", call.type, slot, literals=[bool(samplers.integer), bool(non_uniform.integer)]
    )


@lowers("AnnotateHandle")
def annotate_handle(emitter: Emitter, call: Value) -> int:
    handle, properties = call.operands[2:]
    return _annotated(emitter, call, handle, Properties.annotated(*properties.integers))


def properties_of(emitter: Emitter, handle: Value) -> Properties:
    if handle not in emitter.handles:
        raise UnsupportedError(f"the reference device cannot tell what kind of resource {handle} ({handle.op}) is")
    return emitter.handles[handle]


def defined(emitter: Emitter, value: Value) -> int:
    """An operand that DXIL leaves `undef` where it does not apply, and that is then zero."""
    return emitter.constant(0, value.type) if value.op == "undef" else emitter.id(value)


def position(emitter: Emitter, handle: Value, coordinates: Sequence[Value]) -> int:
    """As many of the coordinates as the resource has dimensions, as a vector."""
    dimensions, arrayed = _IMAGES[properties_of(emitter, handle).shape]
    return emitter.gather(coordinates[0].type, coordinates[: 1 if dimensions == "Buffer" else 2 + arrayed])


def give_texel(emitter: Emitter, call: Value, texel: int) -> None:
    """Make a vector of four the result of a call. Textures and typed buffers are always mapped."""
    scalar = call.type.parts[0]
    emitter.fields[call] = lambda field: (
        emitter.constant(1) if field == _STATUS else emitter.component(scalar, texel, field)
    )


class _Place:
    """Some bytes of a raw, structured or constant buffer, holding a scalar or a vector."""

    def __init__(
        self, emitter: Emitter, handle: Value, index: Value, offset: Value | int, type: Type, stride: int
    ) -> None:
        self._emitter, self._type = emitter, type
        self._stored = self._as_stored(type, is_raw=stride == 1)
        offset = offset if isinstance(offset, int) else defined(emitter, offset)
        self._operands, self._stride = (handle, index, offset), stride
        self._declared_size = properties_of(emitter, handle).size

    def _as_stored(self, type: Type, is_raw: bool) -> Type:
        """Minimum precision takes 32 bits. In a raw buffer, 64 bits need only the alignment of 32."""
        scalar = type.scalar
        if scalar.size == 16 and not self._emitter.entry.native_16_bit:
            return type.with_scalar(FLOATS[32] if scalar.kind == "float" else I32)
        return vector(I32, 2 * (type.size if type.kind == "vector" else 1)) if scalar.size == 64 and is_raw else type

    def _converted(self, value: int, target: Type) -> int:
        if self._stored is self._type:
            return value
        if self._type.scalar.size == 64:
            return self._emitter.emit("OpBitcast", target, value)
        return self._emitter.emit("OpFConvert" if target.scalar.kind == "float" else "OpSConvert", target, value)

    def address(self, type: Type) -> int:
        return self._emitter.emit(
            "BufferAddress", self._emitter.pointer(type), *self._operands, literals=[self._stride, self._declared_size]
        )

    def load(self) -> int:
        return self._converted(self._emitter.emit("OpLoad", self._stored, self.address(self._stored)), self._type)

    def store(self, value: int) -> None:
        self._emitter.emit("OpStore", VOID, self.address(self._stored), self._converted(value, self._stored))

    def status(self) -> int:
        return self._emitter.emit("BufferStatus", I32, *self._operands, literals=[self._stride])


def _place(emitter: Emitter, handle: Value, index: Value, offset: Value, type: Type) -> _Place:
    """A raw buffer's index counts bytes, and its offset is not used."""
    stride = properties_of(emitter, handle).stride
    return _Place(emitter, handle, index, offset if stride else emitter.constant(0), type, stride or 1)


def _used(emitter: Emitter, call: Value, count: int) -> range:
    """The components of a load from the first that is used to the last, so that no other is read."""
    used = [field for field in emitter.used_fields.get(call, ()) if field < count] or [0]
    return range(min(used), max(used) + 1)


def _sized(scalar: Type, count: int) -> Type:
    return vector(scalar, count) if count > 1 else scalar


@lowers("BufferLoad", "RawBufferLoad")
def load(emitter: Emitter, call: Value) -> None:
    (handle, index, offset), scalar = call.operands[2:5], call.type.parts[0]
    if properties_of(emitter, handle).shape in _IMAGES:
        give_texel(emitter, call, emitter.emit("OpImageRead", vector(scalar, 4), handle, index))
        return
    count = _used(emitter, call, _STATUS).stop
    place = _place(emitter, handle, index, offset, _sized(scalar, count))
    loaded = place.load()

    def field(number: int) -> int:
        if number == _STATUS:
            return place.status()
        return emitter.component(scalar, loaded, number) if count > 1 else loaded

    emitter.fields[call] = field


@lowers("BufferStore", "RawBufferStore")
def store(emitter: Emitter, call: Value) -> None:
    handle, index, offset, *values = call.operands[2:9]
    mask = arguments(call)["mask"].integer
    if mask not in (1, 3, 7, 15):
        raise ValueError(f"its mask of {mask} has gaps")
    scalar, count = values[0].type, mask.bit_length()
    value = emitter.gather(scalar, values[:count])
    if properties_of(emitter, handle).shape in _IMAGES:
        emitter.emit("OpImageWrite", VOID, handle, index, value)
    else:
        _place(emitter, handle, index, offset, _sized(scalar, count)).store(value)


@lowers("RawBufferVectorLoad")
def load_vector(emitter: Emitter, call: Value) -> None:
    handle, index, offset, _ = call.operands[2:]
    place = _place(emitter, handle, index, offset, call.type.parts[0])
    loaded = place.load()
    emitter.fields[call] = lambda field: place.status() if field else loaded


@lowers("RawBufferVectorStore")
def store_vector(emitter: Emitter, call: Value) -> None:
    handle, index, offset, value, _ = call.operands[2:]
    _place(emitter, handle, index, offset, value.type).store(emitter.id(value))


@lowers("CBufferLoadLegacy")
def load_row(emitter: Emitter, call: Value) -> None:
    (handle, row), fields = call.operands[2:], call.type.parts
    used = _used(emitter, call, len(fields))
    offset = emitter.constant(used.start * _ROW_BYTES // len(fields))
    loaded = _Place(emitter, handle, row, offset, _sized(fields[0], len(used)), _ROW_BYTES).load()
    emitter.fields[call] = lambda field: (
        emitter.component(fields[0], loaded, field - used.start) if used[1:] else loaded
    )


@lowers("CBufferLoad")
def load_constant(emitter: Emitter, call: Value) -> int:
    handle, offset, _ = call.operands[2:]
    return _Place(emitter, handle, offset, emitter.constant(0), call.type, 1).load()


@lowers("CheckAccessFullyMapped")
def is_mapped(emitter: Emitter, call: Value) -> int:
    return emitter.emit("OpINotEqual", BOOL, call.operands[2], emitter.constant(0))


@lowers("BufferUpdateCounter")
def update_counter(emitter: Emitter, call: Value) -> int:
    """An increment gives the count before it, and a decrement the count after it."""
    handle, step = call.operands[2:]
    counter = emitter.emit("CounterAddress", emitter.pointer(I32), handle)
    if step.integer == 1:
        return emit_atomic(emitter, "OpAtomicIIncrement", I32, counter)
    return emitter.emit("OpISub", I32, emit_atomic(emitter, "OpAtomicIDecrement", I32, counter), emitter.constant(1))


@lowers("AtomicBinOp", "AtomicCompareExchange")
def atomic(emitter: Emitter, call: Value) -> int:
    given = arguments(call)
    handle, coordinates = given["handle"], [given[f"offset{axis}"] for axis in range(3)]
    if properties_of(emitter, handle).shape in _IMAGES:
        at = position(emitter, handle, coordinates)
        pointer = emitter.emit("TexelAddress", emitter.pointer(call.type), handle, at)
    else:
        pointer = _place(emitter, handle, coordinates[0], coordinates[1], call.type).address(call.type)
    if "compareValue" in given:
        return emit_atomic(
            emitter, "OpAtomicCompareExchange", call.type, pointer, given["newValue"], given["compareValue"]
        )
    return emit_atomic(emitter, f"OpAtomic{_ATOMICS[given['atomicOp'].integer]}", call.type, pointer, given["newValue"])


@lowers("GetDimensions")
def dimensions(emitter: Emitter, call: Value) -> None:
    handle, level = call.operands[2:]
    sizes = emitter.emit("GetDimensions", vector(I32, 4), handle, defined(emitter, level))
    emitter.fields[call] = lambda field: emitter.component(I32, sizes, field)
