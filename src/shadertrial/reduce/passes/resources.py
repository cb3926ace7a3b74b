"""Passes over the pipeline: its resources, their data, and the dispatch."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from shadertrial.pipeline.model import Buffer, DescriptorSet, Pipeline
from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import parsed

_MOST_VALUES_TO_ZERO = 16
"""In a buffer with more values than this, trying each would cost more than it clears up."""


def unnamed_resources(case: Candidate) -> Iterator[Change]:
    """Remove the resources that the shader does not name, since tests mostly use one name in both places."""
    named = {word.decode() for syntax in parsed(case) for word in syntax.words}
    return (Change(adjust=partial(_without, name)) for name in _names(case.pipeline) if name not in named)


def resources(case: Candidate) -> Iterator[Change]:
    yield from (Change(adjust=partial(_without, name)) for name in _names(case.pipeline))
    yield Change(adjust=lambda pipeline: replace(pipeline, push_constants=()))


def _names(pipeline: Pipeline | None) -> list[str]:
    if not pipeline:
        return []
    fixed = (pipeline.bindings.vertex_buffer, pipeline.bindings.render_target)
    names = [*(each.name for each in pipeline.buffers), *(each.name for each in pipeline.samplers)]
    return [name for name in dict.fromkeys(names) if name not in fixed]


def _without(name: str, pipeline: Pipeline) -> Pipeline:
    """A set's number is its place, so only empty sets at the end can go."""
    sets = [
        DescriptorSet(resources=tuple(resource for resource in each.resources if resource.name != name))
        for each in pipeline.descriptor_sets
    ]
    while sets and not sets[-1].resources:
        sets.pop()
    return replace(
        pipeline,
        descriptor_sets=tuple(sets),
        buffers=tuple(each for each in pipeline.buffers if each.name != name),
        samplers=tuple(each for each in pipeline.samplers if each.name != name),
    )


def groups(case: Candidate) -> Iterator[Change]:
    yield Change(adjust=lambda pipeline: replace(pipeline, dispatch=replace(pipeline.dispatch, group_count=(1, 1, 1))))


def used_elements(case: Candidate) -> Iterator[Change]:
    """Where a buffer's subscripts are all numbers, keep those elements alone and number them anew."""
    for buffer in _plain_buffers(case):
        subscript = re.compile(rb"\b%b\[([^\]]*)\]" % re.escape(buffer.name.encode()))
        uses = [(source.name, found) for source in case.sources for found in subscript.finditer(source.text)]
        if uses and all(found[1].isdigit() for _, found in uses):
            kept = sorted({int(found[1]) for _, found in uses})
            splices = [Splice(name, *found.span(1), b"%d" % kept.index(int(found[1]))) for name, found in uses]
            yield _of_data(buffer, partial(_elements, kept, buffer.element_size), splices)


def _elements(kept: Sequence[int], size: int, block: bytes) -> bytes:
    return b"".join(block[index * size : (index + 1) * size] for index in kept) or block


def shorter_data(case: Candidate) -> Iterator[Change]:
    for buffer in _plain_buffers(case):
        count = buffer.size // buffer.element_size
        for power in range((count - 1).bit_length()):
            yield _of_data(buffer, partial(_elements, range(1 << power), buffer.element_size))


def zeros(case: Candidate) -> Iterator[Change]:
    """Vertices are left alone, since zeros there make degenerate primitives on which rasterisers disagree."""
    vertices = case.pipeline.bindings.vertex_buffer if case.pipeline else ""
    for buffer in (each for each in case.pipeline.buffers if each.name != vertices) if case.pipeline else ():
        size = buffer.format.size if buffer.size <= _MOST_VALUES_TO_ZERO * buffer.format.size else buffer.size
        for start in range(0, buffer.size, size):
            if any(any(block[start : start + size]) for block in buffer.data):
                yield _of_data(buffer, partial(_zeroed, start, size))


def _zeroed(start: int, size: int, block: bytes) -> bytes:
    return (block[:start] + bytes(size) + block[start + size :])[: len(block)]


def _plain_buffers(case: Candidate) -> list[Buffer]:
    return [each for each in case.pipeline.buffers if not each.output_props.width] if case.pipeline else []


def _of_data(buffer: Buffer, change: Callable[[bytes], bytes], splices: Sequence[Splice] = ()) -> Change:
    def adjust(pipeline: Pipeline) -> Pipeline:
        buffers = (
            replace(each, data=tuple(map(change, each.data))) if each.name == buffer.name else each
            for each in pipeline.buffers
        )
        return replace(pipeline, buffers=tuple(buffers))

    return Change(splices, adjust)
