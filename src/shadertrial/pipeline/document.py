"""YAML as LLVM reads it: the first document only, every scalar as text, no aliases, no repeated keys.

A document is parsed into plain dictionaries, lists and strings. Places are worked out only when one is
asked for, from the trail of keys and indices that leads to it.
"""

import re
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, TypeAlias, TypeVar, cast

import webencodings
import yaml

from shadertrial.errors import InputError

MAX_FILE_BYTES = 64 << 20
MAX_NESTING = 32

Node: TypeAlias = "str | list[Node] | dict[str, Node] | None"
Trail: TypeAlias = tuple[str | int, ...]
T = TypeVar("T")

# LLVM passes over a comma that follows no element, which libyaml refuses.
_SPARE_COMMAS = re.compile(r"#.*|([,\[](?:\s|#.*\n)*+)(,(?:[\s,]|#.*\n)*+)")


class Invalid(Exception):
    """A fault in a document. Its trail grows at the front as the exception leaves each enclosing node."""

    def __init__(self, cause: str, *trail: str | int) -> None:
        super().__init__(cause)
        self.cause, self.trail = cause, trail

    def inside(self, *steps: str | int) -> "Invalid":
        self.trail = (*steps, *self.trail)
        return self


class Document:
    """One YAML file. Every fault in it is raised as an `InputError` with its line and column."""

    def __init__(self, data: bytes, path: str | PathLike[str]) -> None:
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", path)
        self.path = path
        self.text: str = webencodings.decode(data, webencodings.UTF8)[0]

    def read(self, convert: Callable[[Node], T]) -> T:
        """Parse the document and convert it, giving any `Invalid` its place."""
        root = self._parse(self._tree)
        try:
            return convert(root)
        except Invalid as fault:
            raise InputError(fault.cause, self.path, *self.place(*fault.trail)) from None

    def place(self, *trail: str | int) -> tuple[int, int]:
        """The line and column of a key or list entry, or of the nearest enclosing one that exists.

        `place("DescriptorSets", 0, "Resources", 2, "Kind")` is where the third resource's kind is given.
        """
        return self._parse(lambda events: _follow(events, trail))

    def span(self, *trail: str | int) -> tuple[tuple[int, int], tuple[int, int]] | None:
        """The line and column of a scalar or a `[...]` list, and of what follows it. None if it is not written so."""
        return self._parse(lambda events: _span(events, trail))

    def _parse(self, consume: Callable[[Iterator[Any]], T]) -> T:
        try:
            try:
                return consume(_events(self.text))
            except yaml.MarkedYAMLError as error:
                if "violates indentation" in str(error.problem):  # LLVM refuses that tab as well.
                    raise
                return consume(_events(_tolerated(self.text)))
        except yaml.MarkedYAMLError as error:
            raise self._error(" ".join(filter(None, (error.problem, error.context))), error.problem_mark) from None
        except yaml.reader.ReaderError as error:
            before = self.text.encode()[: error.position].split(b"\n")
            raise InputError(str(error.reason), self.path, len(before), len(before[-1]) + 1) from None

    def _tree(self, events: Iterator[Any]) -> Node:
        # Not libyaml's composer: that recurses in C, so that deep nesting would take the process down.
        roots: list[Node] = []
        enclosing: list[Any] = []
        container: Any = roots
        key = None
        scalar, opening = yaml.ScalarEvent, {yaml.MappingStartEvent: dict, yaml.SequenceStartEvent: list}
        for event in events:
            kind = type(event)
            if kind is scalar:
                node = event.value or ("" if event.style else None)
            elif kind in opening:
                node = opening[kind]()
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                container = enclosing.pop()
                if not enclosing:
                    break
                continue
            elif kind is yaml.AliasEvent:
                raise self._error("unknown node kind: aliases are not allowed", event.start_mark)
            else:
                continue

            if key is not None:
                container[key], key = node, None
            elif type(container) is list:
                container.append(node)
            elif type(node) is not str:
                raise self._error("Map key must be a scalar", event.start_mark)
            elif node in container:
                raise self._error(f"duplicated mapping key '{node}'", event.start_mark)
            else:
                key = node

            if kind is not scalar:
                enclosing.append(container)
                container = node
                if len(enclosing) > MAX_NESTING:
                    raise self._error(f"nested more than the limit of {MAX_NESTING} levels deep", event.start_mark)
        return next((root for root in roots if root is not None), None)

    def _error(self, cause: str, mark: Any) -> InputError:
        return InputError(cause, self.path, mark.line + 1, mark.column + 1)


def _events(text: str) -> Iterator[Any]:
    return iter(yaml.CBaseLoader(text).get_event, None)


def _tolerated(text: str) -> str:
    """The text with spaces for what only LLVM accepts, tabs and spare commas, so that nothing changes place."""
    return _SPARE_COMMAS.sub(
        lambda match: match[1] + match[2].replace(",", " ") if match[1] else match[0], text.replace("\t", " ")
    )


def _follow(events: Iterator[Any], trail: Trail) -> tuple[int, int]:
    node = next((event for event in events if isinstance(event, yaml.CollectionStartEvent)), None)
    if node is None:
        return 1, 1
    mark: Any = node.start_mark
    for step in trail:
        children = _children(events, node)
        found = next(((first, value) for name, first, value in children if name == step), None)
        if found is None:
            break
        mark, node = found[0].start_mark, found[1]
    return mark.line + 1, mark.column + 1


def _span(events: Iterator[Any], trail: Trail) -> tuple[tuple[int, int], tuple[int, int]] | None:
    first: Any = next((event for event in events if isinstance(event, yaml.CollectionStartEvent)), None)
    for step in trail:
        first = next((value for name, _, value in _children(events, first) if name == step), None)
    last = first
    if isinstance(first, yaml.SequenceStartEvent) and first.flow_style:
        depth = 1
        while depth:
            last = next(events)
            depth += isinstance(last, yaml.CollectionStartEvent) - isinstance(last, yaml.CollectionEndEvent)
    elif not isinstance(first, yaml.ScalarEvent):
        return None
    start, end = (cast(Any, mark) for mark in (first.start_mark, last.end_mark))
    return (start.line + 1, start.column + 1), (end.line + 1, end.column + 1)


def _children(events: Iterator[Any], parent: Any) -> Iterator[tuple[str | int, Any, Any]]:
    """Each child's key or index, the event where the child starts, and the first event of its value."""
    if not isinstance(parent, yaml.CollectionStartEvent):
        return
    for index, first in enumerate(events):
        if isinstance(first, yaml.CollectionEndEvent):
            return
        keyed = isinstance(parent, yaml.MappingStartEvent)
        value = next(events) if keyed else first
        yield first.value if keyed else index, first, value
        for _ in _children(events, value):
            pass
