"""A program as a typed tree. Nodes never change; an edit makes a new tree that shares the rest."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cache
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator.types import UINT, Numeric, Type, Values


class Space(StrEnum):
    """Where a variable lives. Each lane has a value of its own, except in a constant buffer and in a total."""

    LOCAL = "local"
    CONST = "const"
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    THIS = "this"
    BUILT_IN = "built-in"
    STATIC = "static"
    STATIC_CONST = "static const"
    GROUPSHARED = "groupshared"
    STRUCTURED = "StructuredBuffer"
    RW_STRUCTURED = "RWStructuredBuffer"
    TYPED = "Buffer"
    RW_TYPED = "RWBuffer"
    BYTES = "ByteAddressBuffer"
    RW_BYTES = "RWByteAddressBuffer"
    CBUFFER = "cbuffer"
    CONSTANT_BUFFER = "ConstantBuffer"
    TOTAL = "total"
    """One element of a buffer that all lanes update with one commutative atomic operation, and none reads."""


UNIFORM_BUFFERS = frozenset({Space.CBUFFER, Space.CONSTANT_BUFFER})
WRITTEN_BUFFERS = frozenset({Space.RW_STRUCTURED, Space.RW_TYPED, Space.RW_BYTES, Space.TOTAL})
BYTE_BUFFERS = frozenset({Space.BYTES, Space.RW_BYTES})
BUFFERS = frozenset({Space.STRUCTURED, Space.TYPED, Space.BYTES, *UNIFORM_BUFFERS, *WRITTEN_BUFFERS})
COPIED_OUT = frozenset({Space.OUT, Space.INOUT, Space.THIS})


class Node(Struct, frozen=True):
    """The base of all nodes."""


class Expression(Node, frozen=True):
    type: Type


class Statement(Node, frozen=True):
    """The base of all statements."""


Block = tuple[Statement, ...]


class Constant(Expression, frozen=True):
    cells: tuple[int | float, ...]


class Variable(Expression, frozen=True):
    """A variable, and any use of it. Its name is unique in the program."""

    name: str
    space: Space = Space.LOCAL
    row_major: bool = False


THREAD = Variable(Numeric(UINT), "i", Space.BUILT_IN)
LANE = Variable(Numeric(UINT), "t", Space.BUILT_IN)
GROUP = Variable(Numeric(UINT), "g", Space.BUILT_IN)


class Neighbour(Expression, frozen=True):
    """The value that a groupshared variable has for the lane that is `distance` further on in the group."""

    variable: Variable
    distance: int


class Member(Expression, frozen=True):
    base: Expression
    name: str


class Index(Expression, frozen=True):
    base: Expression
    index: Expression


class Swizzle(Expression, frozen=True):
    base: Expression
    cells: tuple[int, ...]


class Cast(Expression, frozen=True):
    """A conversion, a splat, a truncation, or a flat cast to or from an aggregate."""

    operand: Expression
    implicit: bool = False
    """It is left unwritten wherever HLSL would make the same conversion by itself."""


class Construct(Expression, frozen=True):
    """A constructor, or an initializer list with one part for each element or field."""

    parts: tuple[Expression, ...]


class Apply(Expression, frozen=True):
    """An operator or an intrinsic, by its name in `operations.OPERATIONS`."""

    operation: str
    operands: tuple[Expression, ...]


class Call(Expression, frozen=True):
    function: str
    arguments: tuple[Expression, ...]


class Assign(Expression, frozen=True):
    target: Expression
    value: Expression
    operation: str = ""
    """The operator of a compound assignment."""


class Increment(Expression, frozen=True):
    target: Expression
    operation: Literal["+", "-"]
    postfix: bool


class Declare(Statement, frozen=True):
    variable: Variable
    value: Expression | None


class Evaluate(Statement, frozen=True):
    expression: Expression


class Output(Statement, frozen=True):
    """Store a scalar in an element of its own in the output buffer of its type."""

    value: Expression


class If(Statement, frozen=True):
    condition: Expression
    then: Block
    otherwise: Block = ()
    attribute: str = ""


class Loop(Statement, frozen=True):
    """A loop that counts from zero up to `bound`. Nothing else writes the counter."""

    kind: Literal["for", "while", "do", "forever"]
    counter: Variable
    bound: Expression
    body: Block
    attribute: str = ""


class Case(Node, frozen=True):
    label: int | None
    """None for the default."""
    body: Block
    """Without a jump at its end, it falls through."""


class Switch(Statement, frozen=True):
    selector: Expression
    cases: tuple[Case, ...]
    attribute: str = ""


class Jump(Statement, frozen=True):
    keyword: Literal["break", "continue", "return"]
    value: Expression | None = None


class Barrier(Statement, frozen=True):
    """`GroupMemoryBarrierWithGroupSync`."""


class Atomic(Statement, frozen=True):
    operation: str
    """What follows `Interlocked` in the intrinsic's name."""
    target: Expression
    operands: tuple[Expression, ...]
    original: Expression | None = None


class Split(Statement, frozen=True):
    """An intrinsic that has two results, by its name in `operations.SPLITS`."""

    operation: str
    operand: Expression
    targets: tuple[Expression, ...]


class Function(Node, frozen=True):
    """A function or, if its first parameter is `this`, a method."""

    name: str
    result: Type
    parameters: tuple[Variable, ...]
    body: Block
    style: Literal["", "template", "overloaded", "noinline"] = ""
    """A template deduces its first parameter's type. An overloaded function has a twin that no call matches."""

    @property
    def is_method(self) -> bool:
        return bool(self.parameters) and self.parameters[0].space is Space.THIS


class Program(Node, frozen=True, eq=False):
    statics: tuple[Declare, ...]
    functions: tuple[Function, ...]
    body: Block
    inputs: Mapping[str, Values]
    """What each buffer holds at first, by the name of its variable."""
    threads: int
    """The lanes in a group. A program with wave operations needs each group to fit in one wave."""
    groups: int
    row_major: bool = False
    """The order of matrices whose declaration names none."""

    @property
    def lanes(self) -> int:
        return self.threads * self.groups


N = TypeVar("N", bound=Node)


@cache
def child_fields(kind: type[Node]) -> tuple[str, ...]:
    """The fields of a kind of node that can hold nodes."""
    plain = {"type", "name", "space", "row_major", "cells", "operation", "attribute", "inputs", "implicit", "result"}
    return tuple(name for name in kind.__struct_fields__ if name not in plain)


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in child_fields(type(node)):
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found += value
    return found


def walk(*roots: Node) -> list[Node]:
    """Every node, in the order of the source."""
    found, pending = list[Node](), list(reversed(roots))
    while pending:
        found.append(node := pending.pop())
        if child_fields(type(node)):
            pending += reversed(children(node))
    return found


def rewritten(node: N, edit: Callable[[Any], Any]) -> N:
    """Apply `edit` to every node, children first. In a sequence, it may give a tuple of nodes in place of one."""
    changes: dict[str, Any] = {}
    for name in child_fields(type(node)):
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := rewritten(value, edit)) is not value:
                changes[name] = new
        elif isinstance(value, tuple):
            results = [rewritten(each, edit) for each in value]
            if any(new is not old for new, old in zip(results, value, strict=True)):
                changes[name] = tuple(part for new in results for part in (new if isinstance(new, tuple) else (new,)))
    result: N = edit(replace(node, **changes) if changes else node)
    return result


def substituted(root: N, old: Node, new: Node | tuple[Node, ...]) -> N:
    """The tree with that very node replaced."""
    return rewritten(root, lambda node: new if node is old else node)


def root_of(place: Expression) -> Expression:
    """What a chain of members, indices and swizzles starts from."""
    while isinstance(place, Member | Index | Swizzle):
        place = place.base
    return place


def variables(*roots: Node) -> dict[str, Variable]:
    return {node.name: node for node in walk(*roots) if isinstance(node, Variable)}
