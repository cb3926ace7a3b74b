"""The parts that a schema is made of. Each reads a YAML node as a value and writes the value back.

A value is written in one of two ways: as upstream's offloader prints it, or *tidy*, as a person would
write it in a test, without defaults and without losing a bit.
"""

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias

from msgspec import NODEFAULT, Struct

from shadertrial.pipeline import values
from shadertrial.pipeline.document import Invalid, Node
from shadertrial.pipeline.layout import Flow, Written, quoted
from shadertrial.pipeline.model import Format

Fields: TypeAlias = dict[str, Any]
"""The arguments of a record that is being read."""

_RUN_BYTES = 1 << 16
_TRUTH = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.upper(), word.title())
}


class Codec(Protocol):
    def read(self, node: Node) -> Any: ...

    def write(self, value: Any, tidy: bool) -> Written: ...


class Entry(Protocol):
    """One or more keys of a mapping."""

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        """Remove its keys from the mapping, and put their values in the fields."""

    def put(self, record: Any, mapping: dict[str, Written], tidy: bool) -> None: ...


def scalar(node: Node) -> str:
    if type(node) is not str:
        raise Invalid("unexpected scalar: expected a single value")
    return node


def sequence(node: Node) -> list[Node]:
    if type(node) is list:
        return node
    if node in (None, "null", "Null", "NULL", "~"):
        return []
    raise Invalid("not a sequence")


def read_each(read: Callable[[Node], Any], node: Node) -> tuple[Any, ...]:
    items: list[Any] = []
    for item in sequence(node):
        try:
            items.append(read(item))
        except Invalid as fault:
            raise fault.inside(len(items)) from None
    return tuple(items)


class Text:
    def read(self, node: Node) -> str:
        return scalar(node)

    def write(self, value: str, tidy: bool) -> Written:
        return quoted(value)


class Boolean:
    def read(self, node: Node) -> bool:
        value = _TRUTH.get(scalar(node))
        if value is None:
            raise Invalid("invalid boolean")
        return value

    def write(self, value: bool, tidy: bool) -> Written:
        return "true" if value else "false"


class Choice:
    def __init__(self, choices: Iterable[str]) -> None:
        self._choices = {str(choice): choice for choice in choices}

    def read(self, node: Node) -> str:
        if type(node) is str and node in self._choices:
            return self._choices[node]
        raise Invalid(f"unknown enumerated scalar: expected one of {', '.join(self._choices)}")

    def write(self, value: str, tidy: bool) -> Written:
        return str(value)


class Flags:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def read(self, node: Node) -> tuple[str, ...]:
        if type(node) is not list:
            raise Invalid("expected sequence of bit values")
        for index, name in enumerate(node):
            if name not in self._names or name in node[:index]:
                raise Invalid(f"unknown bit value: expected any of {', '.join(self._names)}, each once", index)
        return tuple(name for name in self._names if name in node)

    def write(self, value: Sequence[str], tidy: bool) -> Written:
        return Flow(value, wraps=False)


class Elements:
    """A list of numbers, as their bytes."""

    def __init__(self, format: Format) -> None:
        self._format, self._encode = format, values.encoder(format)

    def element(self, node: Node) -> bytes:
        try:
            return self._encode(scalar(node))
        except ValueError as error:
            raise Invalid(str(error)) from None

    def read(self, node: Node) -> bytes:
        items: list[Any] = sequence(node)
        try:
            return b"".join(map(self._encode, items))
        except (TypeError, ValueError):
            # Convert again one by one, to find the element that is wrong.
            return b"".join(read_each(self.element, node))

    def texts(self, value: bytes, tidy: bool) -> list[str]:
        return (values.spelled if tidy else values.printed)(self._format, value)

    def write(self, value: bytes, tidy: bool) -> Flow:
        runs = (self.texts(value[start : start + _RUN_BYTES], tidy) for start in range(0, len(value), _RUN_BYTES))
        return Flow(", ".join(run) for run in runs if run)


ELEMENTS = {format: Elements(format) for format in Format}


class Integer:
    def __init__(self, format: Format, least: int | None = None, most: int | None = None) -> None:
        self._element, self._signed = ELEMENTS[format].element, format.startswith("Int")
        self._least, self._most = least, most

    def read(self, node: Node) -> int:
        value = int.from_bytes(self._element(node), "little", signed=self._signed)
        if self._least is not None and value < self._least:
            raise Invalid(f"out of range number: the least is {self._least}")
        if self._most is not None and value > self._most:
            raise Invalid(f"out of range number: the limit is {self._most}")
        return value

    def write(self, value: int, tidy: bool) -> Written:
        return str(value)


class Float:
    def __init__(self, format: Format) -> None:
        self._elements, self._struct = ELEMENTS[format], struct.Struct("<d" if format is Format.FLOAT64 else "<f")

    def read(self, node: Node) -> float:
        return float(self._struct.unpack(self._elements.element(node))[0])

    def write(self, value: float, tidy: bool) -> Written:
        return self._elements.texts(self._struct.pack(value), tidy)[0]


class List:
    """A list with a line or more for each item."""

    def __init__(self, item: Codec) -> None:
        self._item = item

    def read(self, node: Node) -> tuple[Any, ...]:
        return read_each(self._item.read, node)

    def write(self, value: Sequence[Any], tidy: bool) -> Written:
        return [self._item.write(item, tidy) for item in value]


class Row(List):
    """A list of scalars on one line."""

    def write(self, value: Sequence[Any], tidy: bool) -> Written:
        return Flow([str(self._item.write(item, tidy)) for item in value])


class Adapted:
    """A codec whose value passes through a function once it is read."""

    def __init__(self, codec: Codec, adapt: Callable[[Any], Any]) -> None:
        self._codec, self._adapt = codec, adapt

    def read(self, node: Node) -> Any:
        return self._adapt(self._codec.read(node))

    def write(self, value: Any, tidy: bool) -> Written:
        return self._codec.write(value, tidy)


def take(mapping: dict[str, Node], name: str, read: Callable[[Node], Any], default: Any = NODEFAULT) -> Any:
    """Remove a key and read its value. Without a default, the key is required."""
    if name not in mapping:
        if default is NODEFAULT:
            raise Invalid(f"missing required key '{name}'")
        return default
    try:
        return read(mapping.pop(name))
    except Invalid as fault:
        raise fault.inside(name) from None


class Key:
    """A key whose value is one field of the record. It is optional if the field has a default.

    `echoed` marks a key that the offloader prints even when it has its default. `only` names an earlier
    field and the values of it with which the key exists.
    """

    def __init__(
        self,
        name: str,
        field: str,
        codec: Codec,
        *,
        required: bool = False,
        echoed: bool = False,
        only: tuple[str, Sequence[str]] | None = None,
    ) -> None:
        self.name, self.field, self.codec = name, field, codec
        self.required, self.echoed, self.only = required, echoed, only
        self.default: Any = NODEFAULT

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        if self.only and fields[self.only[0]] not in self.only[1]:
            return
        if self.default is None and mapping.get(self.name) == "<none>":
            del mapping[self.name]
        fields[self.field] = take(mapping, self.name, self.codec.read, self.default)

    def put(self, record: Any, mapping: dict[str, Written], tidy: bool) -> None:
        if self.only and getattr(record, self.only[0]) not in self.only[1]:
            return
        value = getattr(record, self.field)
        if value != self.default or (self.echoed and not tidy):
            mapping[self.name] = self.codec.write(value, tidy)


class Section:
    """A key over a mapping whose keys are fields of the enclosing record."""

    def __init__(self, name: str, *entries: Entry) -> None:
        self.name, self.entries = name, entries

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        take(mapping, self.name, lambda node: _take_all(self.entries, node, fields), None)

    def put(self, record: Any, mapping: dict[str, Written], tidy: bool) -> None:
        inner = _put_all(self.entries, record, tidy)
        if inner or not tidy:
            mapping[self.name] = inner


class Record:
    """A mapping that becomes a struct. `finish` checks the fields together, and may add to them."""

    def __init__(self, model: type[Struct], *entries: Entry, finish: Callable[[Fields], None] | None = None) -> None:
        self._model, self._entries, self._finish = model, entries, finish
        defaults = dict(zip(reversed(model.__struct_fields__), reversed(model.__struct_defaults__), strict=False))
        _give_defaults(entries, defaults)

    def read(self, node: Node) -> Any:
        fields: Fields = {}
        _take_all(self._entries, node, fields)
        if self._finish:
            self._finish(fields)
        return self._model(**fields)

    def write(self, value: Any, tidy: bool) -> dict[str, Written]:
        return _put_all(self._entries, value, tidy)


def _give_defaults(entries: Iterable[Entry], defaults: Fields) -> None:
    for entry in entries:
        if isinstance(entry, Section):
            _give_defaults(entry.entries, defaults)
        elif isinstance(entry, Key) and not entry.required:
            entry.default = defaults.get(entry.field, NODEFAULT)


def _take_all(entries: Iterable[Entry], node: Node, fields: Fields) -> None:
    mapping = {} if node is None else node
    if type(mapping) is not dict:
        raise Invalid("not a mapping")
    for entry in entries:
        entry.take(mapping, fields)
    for name in mapping:
        raise Invalid(f"unknown key '{name}'", name)


def _put_all(entries: Iterable[Entry], record: Any, tidy: bool) -> dict[str, Written]:
    mapping: dict[str, Written] = {}
    for entry in entries:
        entry.put(record, mapping, tidy)
    return mapping
