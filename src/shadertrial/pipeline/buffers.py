"""The entries under `Buffers`: their data, fills, counters and shapes."""

from contextlib import suppress

from shadertrial.pipeline.codecs import (
    ELEMENTS,
    Choice,
    Fields,
    Integer,
    Key,
    List,
    Record,
    Text,
    read_each,
    sequence,
    take,
)
from shadertrial.pipeline.document import Invalid, Node
from shadertrial.pipeline.layout import Flow, Written
from shadertrial.pipeline.model import Buffer, Format, OutputProps

MAX_FILL_BYTES = 2 << 30
"""The limit on all of a pipeline's fills together. A 4096 x 4096 image of four floats is an eighth of it."""
MAX_ARRAY_SIZE = 1 << 16
MAX_MIP_LEVELS = 32

ARRAY_SIZE = Integer(Format.UINT32, 1, MAX_ARRAY_SIZE)
_INT, _SIZE = Integer(Format.INT32), Integer(Format.INT64)


class _Contents:
    """Reads and writes a buffer's contents: `ArraySize`, the counters, and either `Data` or a fill."""

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        count = take(mapping, "ArraySize", ARRAY_SIZE.read, 1)
        if fields["stride"] and fields["channels"] != 1:
            raise Invalid("Cannot set a structure stride and more than one channel.", "Stride")
        if take(mapping, "ZeroInitSize", _SIZE.read, 0) > 0:
            raise Invalid("invalid key 'ZeroInitSize' - did you mean 'FillSize'?", "ZeroInitSize")
        elements = ELEMENTS[fields["format"]]
        size = take(mapping, "FillSize", _SIZE.read, 0)
        value = take(mapping, "FillValue", elements.element, b"")
        if size > 0:
            fields["data"] = (_filled(value, size),) * count
        elif any(value):
            raise Invalid("'FillValue' specified without 'FillSize'", "FillValue")
        elif count == 1:
            fields["data"] = (take(mapping, "Data", elements.read),)
        else:
            fields["data"] = blocks = take(mapping, "Data", lambda node: read_each(elements.read, node))
            if len(set(map(len, blocks))) > 1:
                raise Invalid("All buffers must have the same size.", "Data")
            if len(blocks) != count:
                raise Invalid(f"Expected {count} buffers, found {len(blocks)}", "Data")

    def put(self, record: Buffer, mapping: dict[str, Written], tidy: bool) -> None:
        single = len(record.data) == 1
        if not single:
            mapping["ArraySize"] = str(len(record.data))
        if record.counters and not tidy:
            counters = list(map(str, record.counters))
            mapping.update({"Counter": counters[0]} if single else {"Counters": Flow(counters)})
        elements = ELEMENTS[record.format]
        if tidy and (value := _fill_value(record)):
            mapping["FillSize"] = str(record.size)
            if any(value):
                mapping["FillValue"] = elements.texts(value, tidy)[0]
        else:
            blocks: list[Written] = [elements.write(block, tidy) for block in record.data]
            mapping["Data"] = blocks[0] if single else blocks


def _filled(value: bytes, size: int) -> bytes:
    if not any(value):
        return bytes(size)  # The system maps these pages only when they are touched.
    repeats, rest = divmod(size, len(value))
    return value * repeats + value[:rest]


def _fill_value(buffer: Buffer) -> bytes:
    """The element that the buffer repeats; empty if it is better written out."""
    value = buffer.data[0][: buffer.format.size].ljust(buffer.format.size, b"\0")
    if not buffer.size or (buffer.size == len(value) and any(value)):
        return b""
    filled = _filled(value, buffer.size)
    return value if all(block == filled for block in buffer.data) else b""


def _check_shape(fields: Fields) -> None:
    buffer = Buffer(**fields)
    shape = buffer.output_props
    if shape.width <= 0:
        return
    if shape.array_slices < 1:
        raise Invalid(
            f"Buffer '{buffer.name}' has an invalid ArraySlices count ({shape.array_slices}); must be at least 1",
            "OutputProps",
            "ArraySlices",
        )
    texels = shape.width * shape.height * shape.depth if shape.mip_levels > 0 else 0
    for level in range(1, shape.mip_levels):
        texels += max(1, shape.width >> level) * max(1, shape.height >> level) * max(1, shape.depth >> level)
    expected = texels * shape.array_slices * buffer.element_size
    if buffer.size != expected:
        raise Invalid(
            f"Buffer '{buffer.name}' size ({buffer.size}) does not match OutputProps dimensions ({expected})",
            "OutputProps",
        )


_EXTENT = Integer(Format.INT32, least=0)
_OUTPUT_PROPS = Record(
    OutputProps,
    Key("Height", "height", _EXTENT, required=True),
    Key("Width", "width", _EXTENT, required=True),
    Key("Depth", "depth", _EXTENT, required=True),
    Key("MipLevels", "mip_levels", Integer(Format.INT32, 0, MAX_MIP_LEVELS)),
    Key("ArraySlices", "array_slices", _INT),
)

BUFFER = Record(
    Buffer,
    Key("Name", "name", Text()),
    Key("Format", "format", Choice(Format)),
    Key("Channels", "channels", Integer(Format.INT32, least=1)),
    Key("Stride", "stride", _EXTENT),
    _Contents(),
    Key("OutputProps", "output_props", _OUTPUT_PROPS, echoed=True),
    finish=_check_shape,
)


class Buffers(List):
    """The list of buffers, whose fills are added up before any memory is taken for them."""

    def __init__(self) -> None:
        super().__init__(BUFFER)

    def read(self, node: Node) -> tuple[Buffer, ...]:
        total = 0
        for index, entry in enumerate(sequence(node)):
            if type(entry) is dict and "FillSize" in entry:
                with suppress(Invalid):  # The fault is reported when the buffer is read.
                    total += max(0, _SIZE.read(entry["FillSize"])) * ARRAY_SIZE.read(entry.get("ArraySize", "1"))
            if total > MAX_FILL_BYTES:
                cause = f"FillSize brings the buffers to {total} bytes, over the limit of {MAX_FILL_BYTES >> 30} GiB"
                raise Invalid(cause, index, "FillSize")
        return super().read(node)
