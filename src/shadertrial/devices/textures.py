"""Where a texture's mips and slices lie in its buffer's data."""

from msgspec import Struct

from shadertrial.devices.protocol import DeviceError
from shadertrial.pipeline.model import Buffer, Pipeline


class Subresource(Struct, frozen=True, kw_only=True):
    """One mip of one slice. Its rows follow each other without padding."""

    slice: int
    mip: int
    width: int
    height: int
    offset: int
    size: int


def render_target(pipeline: Pipeline) -> Buffer:
    if not pipeline.bindings.render_target:
        raise DeviceError("No render target bound for graphics pipeline.")
    return pipeline.buffer(pipeline.bindings.render_target)


def texel_size(buffer: Buffer) -> int:
    return buffer.format.size * buffer.channels


def subresources(buffer: Buffer) -> list[Subresource]:
    """A texture's mips, slice by slice and from the largest: the order of its data, and of D3D12's indices."""
    shape = buffer.output_props
    if min(shape.width, shape.height, shape.mip_levels, shape.array_slices) < 1:
        raise DeviceError(f"Texture '{buffer.name}' needs OutputProps with a positive Width and Height.")
    if shape.mip_levels > max(shape.width, shape.height).bit_length():
        raise DeviceError(
            f"Texture '{buffer.name}' is {shape.width} x {shape.height}, too small for {shape.mip_levels} mip levels."
        )
    parts, offset = [], 0
    for slice in range(shape.array_slices):
        for mip in range(shape.mip_levels):
            width, height = max(1, shape.width >> mip), max(1, shape.height >> mip)
            size = width * height * texel_size(buffer)
            if offset + size > buffer.size:
                raise DeviceError(
                    f"Texture '{buffer.name}' has {buffer.size} bytes of data, too few for its OutputProps: "
                    f"mip {mip} of slice {slice} ends at byte {offset + size}."
                )
            parts.append(Subresource(slice=slice, mip=mip, width=width, height=height, offset=offset, size=size))
            offset += size
    return parts
