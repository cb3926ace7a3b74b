"""Turns the declarations in `vk.py` into ctypes types, each when it is first used.

A member is written `name:type`. A type is a scalar of `SCALARS`, a structure's name, `T[4]` for an array,
`*T` for a pointer, or `*T[count]` for a pointer whose length is in the member `count`.
"""

import ctypes
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

SCALARS: Mapping[str, Any] = {
    "char": ctypes.c_char,
    "u8": ctypes.c_uint8,
    "i32": ctypes.c_int32,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "f32": ctypes.c_float,
    "size": ctypes.c_size_t,
    "bytes": ctypes.c_char_p,
    "address": ctypes.c_void_p,
}


class _Pointer(NamedTuple):
    target: Any
    length_member: str


class Structure(ctypes.Structure):
    """Fills in its own `sType`, and keeps alive what it points to.

    A pointer member takes one value, or a list, which also sets the member that holds its length.
    """

    __slots__ = ()  # This makes a misspelt member an error.
    _type: ClassVar[int | None] = None
    _pointers: ClassVar[Mapping[str, _Pointer]] = {}

    def __init__(self, **members: Any) -> None:
        if self._type is not None:
            self.sType = self._type
        for name, value in members.items():
            if value is not None and (pointer := self._pointers.get(name)):
                if isinstance(value, list):
                    if pointer.length_member:
                        setattr(self, pointer.length_member, len(value))
                    value = array(pointer.target, value) if value else None
                else:
                    value = ctypes.POINTER(pointer.target)(value)
            setattr(self, name, value)


def array(element: Any, values: list[Any]) -> Any:
    return _array_type(element, len(values))(*values)


@lru_cache(maxsize=512)  # ctypes holds array types only weakly, and making one costs more than a Vulkan call.
def _array_type(element: Any, length: int) -> Any:
    return element * length


def chain(head: Structure, *others: Structure) -> Structure:
    """Link structures through `pNext`, and return the first."""
    for structure, following in zip((head, *others), others, strict=False):
        structure.pNext = ctypes.POINTER(Structure)(following)
    return head


class Registry:
    """Builds the types of one module, and leaves each in the module's namespace for the next time."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def structure(self, name: str) -> Any:
        if name not in self._namespace:
            self._namespace[name] = self._build(name)
        return self._namespace[name]

    def resolve(self, type: str) -> Any:
        if type.startswith("*"):
            return ctypes.POINTER(self.resolve(type[1:].partition("[")[0]))
        if type.endswith("]"):
            element, _, length = type[:-1].partition("[")
            return self.resolve(element) * int(length)
        return Structure if type == "Structure" else SCALARS.get(type) or self.structure(type)

    def _build(self, name: str) -> Any:
        declaration = self._namespace["STRUCTURES"].get(name)
        if declaration is None:
            raise AttributeError(f"vk.{name} is not generated: run scripts/generate_vulkan.py")
        kind, *members = declaration.split()
        fields, pointers = [], {}
        for member in members:
            member_name, _, member_type = member.partition(":")
            resolved = self.resolve(member_type)
            fields.append((member_name, resolved))
            if member_type.startswith("*"):
                pointers[member_name] = _Pointer(resolved._type_, member_type.partition("[")[2].rstrip("]"))
        if kind == "union":
            return type(name, (ctypes.Union,), {"__slots__": (), "_fields_": fields})
        structure_type = None if kind == "struct" else int(kind)
        return type(
            name, (Structure,), {"__slots__": (), "_fields_": fields, "_type": structure_type, "_pointers": pointers}
        )
