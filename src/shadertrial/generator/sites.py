"""Positions in a tree. One node object may stand in many of them, so an edit names the position."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator import tree
from shadertrial.generator.tree import Node

Path = tuple[tuple[str, int | None], ...]
"""The fields that lead to a node, each with an index if it holds several."""
_PLACE_FIELDS = ("target", "targets", "original", "variable", "counter", "parameters")


class Site(Struct, frozen=True):
    node: Node
    path: Path
    ancestors: tuple[Node, ...]
    is_place: bool
    """Whether it names storage that is declared or written, so that no other value can stand there."""


def sites(program: tree.Program) -> list[Site]:
    """Every position but the root, parents first."""
    functions = {function.name: function for function in program.functions}
    found = []

    def add_below(parent: Site) -> None:
        node = parent.node
        for field in tree.child_fields(type(node)):
            value = getattr(node, field)
            for index, child in enumerate(value) if isinstance(value, tuple) else [(None, value)]:
                if isinstance(child, Node):
                    is_place = field in _PLACE_FIELDS
                    if isinstance(node, tree.Call) and index is not None:
                        is_place = functions[node.function].parameters[index].space in tree.COPIED_OUT
                    is_place = is_place or (field == "base" and parent.is_place)
                    found.append(
                        site := Site(child, (*parent.path, (field, index)), (*parent.ancestors, node), is_place)
                    )
                    if tree.child_fields(type(child)):
                        add_below(site)

    add_below(Site(program, (), (), is_place=False))
    return found


def written_by(node: Node) -> Iterator[tree.Variable]:
    """The variables that a node itself declares or writes, unless it is a call."""
    for field in () if isinstance(node, tree.Neighbour) else tree.child_fields(type(node)):
        if field in _PLACE_FIELDS and (value := getattr(node, field)):
            for place in value if isinstance(value, tuple) else [value]:
                if isinstance(root := tree.root_of(place), tree.Variable):
                    yield root


def replaced(root: Any, path: Path, new: Node | tuple[Node, ...]) -> Any:
    """The tree with another node at a position. In a sequence, any number of nodes may take its place."""
    if not path:
        return new
    (field, index), old = path[0], getattr(root, path[0][0])
    if index is None:
        return replace(root, **{field: replaced(old, path[1:], new)})
    middle = replaced(old[index], path[1:], new)
    return replace(
        root, **{field: (*old[:index], *(middle if isinstance(middle, tuple) else [middle]), *old[index + 1 :])}
    )


def is_well_formed(program: tree.Program) -> bool:
    """Whether every variable is declared, all that is written can be, and every jump has somewhere to go."""
    declared, used = set[str](), set[str]()
    for site in sites(program):
        node = site.node
        if isinstance(node, tree.Variable) and node.space not in (*tree.BUFFERS, tree.Space.BUILT_IN):
            declares = isinstance(site.ancestors[-1], tree.Declare | tree.Loop | tree.Function) and site.is_place
            (declared if declares else used).add(node.name)
        elif isinstance(node, tree.Jump) and node.keyword != "return":
            targets = tree.Loop | tree.Switch if node.keyword == "break" else tree.Loop
            if not any(isinstance(each, targets) for each in site.ancestors):
                return False
        elif isinstance(node, tree.Function) and not (node.body and isinstance(node.body[-1], tree.Jump)):
            return False
        if site.is_place and not _can_be_written(node):
            return False
    return used <= declared


def _can_be_written(node: Node) -> bool:
    if isinstance(node, tree.Swizzle):
        return len(set(node.cells)) == len(node.cells)
    return isinstance(node, tree.Variable | tree.Member | tree.Index)
