"""A module's types, with the decorations that lay them out."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

Decorations = Mapping[str, tuple[Any, ...]]
"""Maps the name of each decoration to its parameters."""


class Type(Struct, frozen=True, kw_only=True, eq=False):
    id: int
    kind: str
    """The opcode's name after `OpType`: `Int`, `Vector`, `RuntimeArray`, `Pointer` and so on."""
    width: int = 0
    """The bits of a number, or of each number in a vector or matrix."""
    signed: bool = False
    count: int = 0
    """Components, columns or elements; 0 for an array whose length is not a plain constant or a default."""
    element: "Type | None" = None
    """The component, column, element, pointee, texel component or image."""
    members: tuple["Member", ...] = ()
    storage: str = ""
    """A pointer's storage class."""
    operands: tuple[Any, ...] = ()
    """The declaration's operands. Those of an image are sampled type, dim, depth, arrayed, MS, sampled and format."""
    decorations: Decorations = {}

    @property
    def inner(self) -> "Type":
        """The type's `element`, where the caller knows that it has one."""
        if self.element is None:
            raise TypeError(f"{self} has no elements")
        return self.element

    @property
    def scalar(self) -> "Type":
        """The type of each number in a vector or matrix; any other type is its own."""
        return self.inner.scalar if self.kind in ("Vector", "Matrix") else self

    def __str__(self) -> str:
        match self.kind:
            case "Int":
                return f"{'i' if self.signed else 'u'}{self.width}"
            case "Float":
                return f"f{self.width}"
            case "Vector" | "Matrix":
                return f"{self.element}x{self.count}"
            case "Array" | "RuntimeArray":
                return f"{self.element}[{self.count or ''}]"
            case "Pointer":
                return f"{self.element or ''}*"
        return self.kind.lower()


class Member(Struct, frozen=True, eq=False):
    type: Type
    name: str
    decorations: Decorations
