"""Passes that narrow vectors: their types, constructors and swizzles, and the buffers that hold them, all at once."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace
from tree_sitter import Node

from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import Syntax, fields, items, parsed

_SCALAR = rb"\b(bool|half|float|double|u?int|(?:u?int|float)\d\d_t|min1\d[a-z]+)"
_VECTOR = re.compile(_SCALAR + rb"([234])\b")
_MATRIX = re.compile(_SCALAR + rb"([1-4]x[1-4])\b")
_SYSTEM_VALUE = re.compile(rb"\s+(\w+)\s*:\s*[Ss][Vv]_")
_SWIZZLE = re.compile(rb"(\w*)\.([xyzw]{1,4}|[rgba]{1,4})\b")
_CHOICES = ((0,), (1,), (2,), (3,), (0, 1), (2, 3))
"""The lanes to keep: one if that will do, and two for a failure that needs a vector."""


def lanes(case: Candidate) -> Iterator[Change]:
    syntaxes = parsed(case)
    if any(_VECTOR.search(syntax.text) for syntax in syntaxes):
        for kept in _CHOICES:
            splices = [splice for syntax in syntaxes for splice in _narrowed(syntax, kept)]
            yield Change(splices, partial(_with_narrowed_buffers, kept))


def _narrowed(syntax: Syntax, kept: Sequence[int]) -> Iterator[Splice]:
    width = len(kept)
    for found in _VECTOR.finditer(syntax.text):
        if int(found[2]) > width and not _SYSTEM_VALUE.match(syntax.text, found.end()):
            yield Splice(syntax.name, *found.span(2), b"%d" % width if width > 1 else b"")
    system_values = _SYSTEM_VALUE.findall(syntax.text)
    for found in _SWIZZLE.finditer(syntax.text):
        if found[1] not in system_values and (width == 1 or len(found[2]) > width):
            yield Splice(syntax.name, found.start(2) - 1, found.end(), b"")
    for values in _component_lists(syntax):
        staying = [values[lane] for lane in kept if lane < len(values)] or values[-width:]
        last = values.index(staying[-1])
        yield from (syntax.remove_item(each) for each in values[:last] if each not in staying)
        yield Splice(syntax.name, values[last].end_byte, values[-1].end_byte)


def _component_lists(syntax: Syntax) -> Iterator[list[Node]]:
    for node in syntax.all("call_expression", "declaration"):
        if any(_VECTOR.fullmatch(syntax[each]) for each in fields(node, "function", "type")):
            values = [value for each in fields(node, "declarator") for value in fields(each, "value")]
            for each in (*fields(node, "arguments"), *(each for each in values if each.type == "initializer_list")):
                if components := items([each]):
                    yield components


def _with_narrowed_buffers(kept: Sequence[int], pipeline: Pipeline) -> Pipeline:
    return replace(pipeline, buffers=tuple(_narrowed_buffer(buffer, kept) for buffer in pipeline.buffers))


def _narrowed_buffer(buffer: Buffer, kept: Sequence[int]) -> Buffer:
    size, step = buffer.format.size, buffer.element_size
    if step % size or not max(kept[-1], len(kept)) < step // size <= 4 or buffer.output_props.width:
        return buffer
    first, last = kept[0] * size, (kept[-1] + 1) * size
    data = tuple(b"".join(block[at + first : at + last] for at in range(0, len(block), step)) for block in buffer.data)
    return replace(buffer, data=data, stride=buffer.stride and last - first, channels=min(buffer.channels, len(kept)))


def types(case: Candidate) -> Iterator[Change]:
    """Narrow one type at a time, wherever it is written, with no change to the data."""
    for syntax in parsed(case):
        for pattern, sizes in ((_VECTOR, (b"", b"2")), (_MATRIX, (b"", b"2", b"2x2"))):
            uses = list(pattern.finditer(syntax.text))
            for name in dict.fromkeys(use[0] for use in uses):
                for size in sizes:
                    yield Change([Splice(syntax.name, *use.span(2), size) for use in uses if use[0] == name])
