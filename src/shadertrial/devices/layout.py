"""Arithmetic over device memory that every API shares: alignment, and the tiles of reserved resources."""

from shadertrial.pipeline.model import Resource

TILE_SIZE = 64 * 1024
"""The unit of `TilesMapped`, whatever the device's own page size."""


def align_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def mapped_size(resource: Resource, size: int) -> int:
    """How many of a resource's `size` bytes, counted from its start, have memory behind them."""
    if not resource.is_reserved or resource.tiles_mapped is None:
        return size
    return min(size, resource.tiles_mapped * TILE_SIZE)
