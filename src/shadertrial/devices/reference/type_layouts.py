"""The layout of each type of a module: that of the device's own memory, or as its decorations say."""

from collections.abc import Callable, Mapping

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference.layout import NULL_REGION, Layout, vector_of
from shadertrial.devices.reference.values import DType, Lanes, Pointer, Value, dtype_of
from shadertrial.errors import UnsupportedError
from shadertrial.shaders.spirv import MalformedModuleError, Type
from shadertrial.shaders.spirv.types import Decorations

_HANDLE_SHAPES = {"Handle": (), "Image": (), "Sampler": (), "SampledImage": (2,), "Pointer": (2,)}
"""A descriptor is the number of its region. A pointer in memory is that and an offset."""
_WIDTHS = {"Int": (8, 16, 32, 64), "Float": (16, 32, 64)}


class Layouts:
    """The layouts of a module's types, once its specialization constants are known."""

    def __init__(self, constant: Callable[[int], int], strides: Mapping[int, int]) -> None:
        self._constant, self._strides = constant, strides
        self._known: dict[tuple[object, ...], Layout] = {}

    def of(self, type: Type, *, explicit: bool = False, member: Decorations | None = None) -> Layout:
        """`explicit` follows the decorations, as a buffer does; else members only get their alignment."""
        key = (type.id, explicit, (member.get("MatrixStride"), "RowMajor" in member) if member else None)
        if (layout := self._known.get(key)) is None:
            layout = self._known[key] = self._make(type, explicit, member or {})
        return layout

    def zero(self, type: Type) -> Value:
        layout = self.of(type).checked()
        if type.kind == "Pointer":
            return Pointer(NULL_REGION, 0, self.pointee(type))
        if layout.dtype is not None:
            return Lanes(np.zeros((*layout.shape, 1), layout.dtype))
        if layout.element:
            return (self.zero(layout.element.type),) * layout.count
        return tuple(self.zero(part.type) for _, part in layout.members)

    def pointee(self, pointer: Type) -> Layout:
        if pointer.storage == "PhysicalStorageBuffer":
            raise UnsupportedError("the reference device does not implement PhysicalStorageBuffer pointers")
        return self.of(pointer.inner, explicit=pointer.storage in ("Uniform", "StorageBuffer", "PushConstant"))

    def _make(self, type: Type, explicit: bool, member: Decorations) -> Layout:
        match type.kind:
            case "Bool" | "Void":
                return Layout(type, np.dtype(np.bool_))
            case "Int" | "Float":
                return Layout(type, _number(type))
            case "Vector" | "Matrix":
                return self._vector_or_matrix(type, explicit, member)
            case "Array" | "RuntimeArray":
                return self._array(type, explicit, member)
            case "Struct":
                return self._structure(type, explicit)
            case kind if kind in _HANDLE_SHAPES:
                handle = np.dtype(np.int64)
                return vector_of(type, handle, 2) if _HANDLE_SHAPES[kind] else Layout(type, handle)
        raise UnsupportedError(f"the reference device does not implement OpType{type.kind}")

    def _vector_or_matrix(self, type: Type, explicit: bool, member: Decorations) -> Layout:
        parts = ("Vector",) if type.kind == "Matrix" else ("Bool", "Int", "Float")
        if not 1 <= type.count <= 1024 or type.inner.kind not in parts:
            raise MalformedModuleError(f"%{type.id} is a {type.kind.lower()} of {type.count} {type.inner}")
        element = self.of(type.inner)
        if type.kind == "Vector" or not explicit:
            return Layout(type, element=element, count=type.count, stride=element.size)
        across, down = _required(member, "MatrixStride", type), element.stride
        _check_aligned(across, element, type)
        if "RowMajor" in member:
            across, down = down, across
        column = Layout(type.inner, element=element.element, count=element.count, stride=down)
        return Layout(type, element=column, count=type.count, stride=across)

    def _array(self, type: Type, explicit: bool, member: Decorations) -> Layout:
        if type.inner.kind == "Pointer":
            raise UnsupportedError("the reference device does not implement arrays of pointers")
        element = self.of(type.inner, explicit=explicit, member=member)
        count = self._constant(type.operands[1]) if type.kind == "Array" else 0
        if type.kind == "Array" and count < 1:
            raise MalformedModuleError(f"the array %{type.id} has {count} elements")
        stride = align_up(element.size, element.alignment)
        if explicit and not is_descriptor(type.inner):
            stride = self._strides.get(type.id, _required(type.decorations, "ArrayStride", type))
            _check_aligned(stride, element, type)
        return Layout(type, element=element, count=count, stride=stride)

    def _structure(self, type: Type, explicit: bool) -> Layout:
        """Without decorations for its offsets, a structure is laid out as LLVM would."""
        members, end, is_packed = [], 0, "CPacked" in type.decorations
        for member in type.members:
            layout = self.of(member.type, explicit=explicit, member=member.decorations if explicit else None)
            is_empty = layout.type.kind == "Struct" and not layout.members
            if explicit:
                offset = _required(member.decorations, "Offset", type)
                if not is_empty:
                    _check_aligned(offset, layout, type)
            else:
                offset = end if is_packed else align_up(end, layout.alignment)
            members.append((offset, layout))
            end = offset if is_empty else offset + align_up(layout.size, layout.alignment)
        whole = Layout(type, members=tuple(members))
        if is_packed and not explicit:
            whole.size, whole.alignment = max(end, 1), 1
        return whole


def is_descriptor(type: Type) -> bool:
    """Whether this is a descriptor or an array of them."""
    if type.kind in ("Array", "RuntimeArray"):
        return is_descriptor(type.inner)
    return type.kind in _HANDLE_SHAPES or "Block" in type.decorations or "BufferBlock" in type.decorations


def _number(type: Type) -> DType:
    if type.width not in _WIDTHS[type.kind] or (type.kind == "Float" and len(type.operands) > 1):
        raise UnsupportedError(f"the reference device does not implement OpType{type.kind} {type.operands}")
    return dtype_of("f" if type.kind == "Float" else "i" if type.signed else "u", type.width // 8)


def _required(decorations: Decorations, name: str, type: Type) -> int:
    if name not in decorations:
        raise MalformedModuleError(f"%{type.id} ({type}) is in a buffer, and has no {name} decoration")
    return int(decorations[name][0])


def _check_aligned(distance: int, layout: Layout, type: Type) -> None:
    if distance % layout.alignment:
        raise MalformedModuleError(
            f"%{type.id} ({type}) has an offset or stride of {distance}, not a multiple of {layout.alignment}"
        )
