"""Repairs of a buffer's format or size, and of the number of groups."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile

from msgspec.structs import replace

from shadertrial.errors import Error, InputError
from shadertrial.pipeline.model import Buffer, Format
from shadertrial.repairs.draft import Draft
from shadertrial.repairs.model import Edit, Mistake, Repair

_ELEMENT = re.compile(r"(?:[us]norm\s+)?(?:(?:vector|matrix)\s*<\s*)?(\w+?)([1-4])?(?:x[1-4])?\b")
_FORMATS = {
    Format.FLOAT32: ("float", "float32_t"),
    Format.FLOAT64: ("double", "float64_t"),
    Format.FLOAT16: ("float16_t",),
    Format.INT16: ("int16_t",),
    Format.INT32: ("int", "int32_t"),
    Format.INT64: ("int64_t",),
    Format.UINT16: ("uint16_t",),
    Format.UINT32: ("uint", "uint32_t", "dword"),
    Format.UINT64: ("uint64_t",),
}
_BY_TYPE = {name: format for format, names in _FORMATS.items() for name in names}
_OTHER_KIND = {Format.INT32: Format.FLOAT32, Format.UINT32: Format.FLOAT32, Format.FLOAT32: Format.INT32}
_MOST_GUESSES = 4
_MOST_GROUPS = 4096
_GROUP_COUNT = (("DispatchParameters", "DispatchGroupCount"), ("Shaders", 0, "DispatchSize"))


def formats(draft: Draft) -> Iterator[Repair]:
    """Give buffers the format of the shader's elements. The numbers stay as they are written."""
    half = Format.FLOAT16 if draft.flags("enable-16bit-types") else Format.FLOAT32
    declared: list[tuple[Buffer, Format]] = []
    guessed: list[tuple[Buffer, Format]] = []
    for declaration in draft.declarations:
        if own := draft.buffer_for(declaration.name):
            element = _ELEMENT.match(declaration.element)
            format = (_BY_TYPE | {"half": half}).get(element[1]) if element else None
            for buffer in (own, *draft.compared_with(own.name)):
                if format and not _holds(buffer.format, format):
                    declared.append((buffer, format))
                elif not format and buffer.format in _OTHER_KIND:
                    guessed.append((buffer, _OTHER_KIND[buffer.format]))
    alone = [[each] for each in (*(declared if len(declared) > 1 else ()), *guessed)][:_MOST_GUESSES]
    for changes in filter(None, [declared, *alone]):
        with suppress(Error):
            yield _reformatted(draft, changes)


def unreadable_formats(draft: Draft) -> Iterator[Repair]:
    """The pipeline does not load, as when a buffer of integers has fractions, or a rule for floats compares it."""
    with suppress(InputError):
        if draft.pipeline:
            return
    formats = takewhile(bool, (draft.written("Buffers", index, "Format") for index in count()))
    guesses = []
    for index, format in enumerate(filter(None, formats)):
        name, data = (draft.written("Buffers", index, key) for key in ("Name", "Data"))
        if name and (integer := re.fullmatch(r"(U?)Int(\d+)", format.old)):
            is_negative = bool(integer[1] and data and re.search(r"-\d+\s*[,\]]", data.old))
            has_fractions = bool(data and re.search(r"\d\.|\.\d|nan|inf", data.old))
            wanted = f"Int{integer[2]}" if is_negative and not has_fractions else f"Float{integer[2]}"
            guesses.append((not (has_fractions or is_negative), name.old, replace(format, new=wanted)))
    for _, buffer, edit in sorted(guesses)[: 2 * _MOST_GUESSES]:
        yield Repair(
            mistake=Mistake.FORMAT,
            problem=f"`{buffer}` has `Format: {edit.old}`, which does not suit its data or its result rule",
            action=f"give it `Format: {edit.new}`",
            edits=(edit,),
        )


def _holds(format: Format, wanted: Format) -> bool:
    """Whether numbers that are written in one format have the bits that the other gives them."""
    return format.size == wanted.size and format.startswith("Float") == wanted.startswith("Float")


def _reformatted(draft: Draft, changes: Sequence[tuple[Buffer, Format]]) -> Repair:
    edits: list[Edit] = []
    for buffer, format in changes:
        edits += draft.set(draft.trail(buffer, "Format"), format)
    (first, wanted), resized = changes[0], [each for each in changes if each[0].format.size != each[1].size]
    for buffer, format in resized:
        for key, size in (("Stride", buffer.stride), ("FillSize", buffer.size)):
            # Only the format may be wrong, with the sizes right for the shader.
            is_right = buffer.stride and buffer.stride == draft.strides.get(buffer.name)
            if draft.written(*draft.trail(buffer, key)) and not is_right:
                edits += draft.set(draft.trail(buffer, key), size * format.size // buffer.format.size)
    names = " and ".join(f"`{buffer.name}`" for buffer, format in changes if format is wanted)
    return Repair(
        mistake=Mistake.FORMAT,
        problem=f"`{first.name}` has `Format: {first.format}`, which is not how the shader takes its numbers",
        action=f"give {names} `Format: {wanted}`",
        edits=tuple(edits),
    )


def channels(draft: Draft) -> Iterator[Repair]:
    """A typed buffer of vectors needs as many channels as they have components."""
    for declaration in draft.declarations:
        resource, element = draft.resource_for(declaration.name), _ELEMENT.match(declaration.element)
        if not resource or not resource.kind.is_typed_buffer or not element:
            continue
        buffer, wanted = draft.pipeline.buffer(resource.name), int(element[2] or 1)
        if buffer.channels != wanted and not buffer.stride:
            yield Repair(
                mistake=Mistake.FORMAT,
                problem=f"`{buffer.name}` has {buffer.channels} channel(s), and the shader's elements have {wanted}",
                action=f"give it `Channels: {wanted}`",
                edits=tuple(draft.set_or_add(buffer, "Channels", wanted)),
            )


def output_sizes(draft: Draft) -> Iterator[Repair]:
    """Give each output the size of its expected values. `FillSize` counts bytes, and is often taken for elements."""
    written = dict.fromkeys(
        each.name for each in draft.pipeline.resources if each.kind.writable and each.kind.is_buffer
    )
    fills = [each for each in map(draft.pipeline.buffer, written) if draft.written(*draft.trail(each, "FillSize"))]
    sizes = [(buffer, other.size) for buffer in fills for other in draft.compared_with(buffer.name)[:1]]
    if wrong := [(buffer, size) for buffer, size in sizes if buffer.size != size]:
        yield _resized(draft, wrong, f"its expected values have {wrong[0][1]}")
    for buffer in [each for each in fills if not draft.compared_with(each.name)][:_MOST_GUESSES]:
        listed = {
            (each.count(",") + 1) * buffer.format.size for each in re.findall(r"Data:\s*\[([^\]]*)", draft.checks)
        }
        for size in sorted({*listed, buffer.size * buffer.element_size, buffer.size * 2}):
            if size > buffer.size:
                yield _resized(draft, [(buffer, size)], "the test needs more")


def _resized(draft: Draft, sizes: Sequence[tuple[Buffer, int]], need: str) -> Repair:
    first, size = sizes[0]
    return Repair(
        mistake=Mistake.OUTPUT_SIZE,
        problem=f"`{first.name}` has {first.size} bytes, and {need}",
        action=f"give it `FillSize: {size}`",
        edits=tuple(edit for buffer, size in sizes for edit in draft.set(draft.trail(buffer, "FillSize"), size)),
    )


def group_counts(draft: Draft) -> Iterator[Repair]:
    now = draft.pipeline.dispatch.group_count
    trail = next((each for each in _GROUP_COUNT if draft.written(*each)), None)
    for counts in dict.fromkeys(_likely_counts(draft)):
        if counts != now and 0 < math.prod(counts) <= max(_MOST_GROUPS, 4 * math.prod(now)):
            text = f"[{', '.join(map(str, counts))}]"
            added = ["DispatchParameters:", f"  DispatchGroupCount: {text}"]
            yield Repair(
                mistake=Mistake.GROUP_COUNT,
                problem=f"the pipeline dispatches `{list(now)}` groups, and its checks are for `{text}`",
                action=f"write `DispatchGroupCount: {text}`",
                edits=tuple(draft.set(trail, text) if trail else draft.add_before("Buffers", added)),
            )


def _likely_counts(draft: Draft) -> Iterator[tuple[int, ...]]:
    """First the count that the share of an output that is right suggests, and then small changes along each axis."""
    x, y, z = draft.pipeline.dispatch.group_count
    for mismatch in draft.result.mismatches[:1]:
        for right in (mismatch.length - mismatch.differing, *(each.index for each in mismatch.elements[:1])):
            if right:
                yield -(-x * mismatch.length // right), y, z
                yield x, -(-y * mismatch.length // right), z
    for along_x in (x + 1, x * 2, x * 3, x * 4, x * 8, x - 1, x // 2, 1):
        yield along_x, y, z
    if re.search(r"SV_(?:DispatchThreadID|GroupID)", draft.code, re.IGNORECASE) and re.search(r"\.x?[yz]", draft.code):
        yield from ((y, x, z), (x, y + 1, z), (x, y * 2, z), (x * 2, y * 2, z), (x, y, z + 1))
