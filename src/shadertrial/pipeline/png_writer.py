"""Buffers as PNG files with upstream's pixels. Pillow cannot write 16 bits a channel in colour."""

import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shadertrial.errors import Error
from shadertrial.pipeline.model import Buffer, Format

SIGNATURE = b"\x89PNG\r\n\x1a\n"
FILTER_UP = 2
BAND_BYTES = 1 << 20
"""An image is worked on in bands of rows of about this size, which stay in the processor's cache."""

_COLOUR_TYPES = {3: 2, 4: 6}
_ZLIB_HEADER = b"\x78\x01"
_THREADS = 4


def buffer_as_png(buffer: Buffer) -> Iterator[bytes]:
    """The parts of the file for the first mip level of the buffer's first slice."""
    shape, format = buffer.output_props, buffer.format
    prefix = f"Cannot output image for buffer '{buffer.name}'"
    if len(buffer.data) != 1:
        raise Error(f"{prefix} with array size {len(buffer.data)}, which is greater than 1")
    if buffer.channels not in _COLOUR_TYPES:
        raise Error(f"{prefix}: Channels must be 3 or 4")
    count = shape.height * shape.width * buffer.channels
    if not 0 < count * format.size <= buffer.size:
        raise Error(f"{prefix}: it needs OutputProps with a Width, Height and Depth")
    # Every other format counts as unsigned, even a half.
    kind = "f" if format in (Format.FLOAT32, Format.FLOAT64) else "u"
    pixels = np.frombuffer(buffer.data[0], f"<{kind}{format.size}", count)
    return encode_png(pixels.reshape(shape.height, shape.width, buffer.channels))


def encode_png(pixels: NDArray[Any]) -> Iterator[bytes]:
    """Encode rows of RGB or RGBA pixels as the parts of a PNG file. Bytes give 8 bits a channel, and others 16."""
    height, width, channels = pixels.shape
    depth = min(pixels.itemsize, 2)
    yield SIGNATURE
    yield _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8 * depth, _COLOUR_TYPES[channels], 0, 0, 0))

    rows = max(1, BAND_BYTES // (width * channels * depth))
    checksum, header = zlib.adler32(b""), _ZLIB_HEADER
    with ThreadPoolExecutor(_THREADS) as pool:
        for packed, adler, size in pool.map(lambda top: _pack_band(pixels, top, top + rows), range(0, height, rows)):
            yield _chunk(b"IDAT", header + packed)
            checksum, header = _joined_adler(checksum, adler, size), b""
    yield _chunk(b"IDAT", zlib.compressobj(wbits=-zlib.MAX_WBITS).flush() + checksum.to_bytes(4))
    yield _chunk(b"IEND", b"")


def _pack_band(pixels: NDArray[Any], top: int, bottom: int) -> tuple[bytes, int, int]:
    """Rows as deflate blocks that can follow any others, with their checksum and size before compression."""
    samples = _samples(pixels[max(top - 1, 0) : bottom])
    lines = samples.reshape(len(samples), -1).view(np.uint8)
    filtered = np.empty((len(lines), lines.shape[1] + 1), np.uint8)
    filtered[:, 0] = FILTER_UP
    filtered[0, 1:] = lines[0]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    band = filtered[1 if top else 0 :].data
    deflate = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=-zlib.MAX_WBITS)
    return deflate.compress(band) + deflate.flush(zlib.Z_SYNC_FLUSH), zlib.adler32(band), band.nbytes


def _samples(pixels: NDArray[Any]) -> NDArray[Any]:
    """Big-endian samples. A wide one is scaled to 0..1, cut into 65,536 equal steps and clamped; a NaN gives 0."""
    if pixels.itemsize <= 2:
        return pixels.astype(pixels.dtype.newbyteorder(">"))
    with np.errstate(all="ignore"):
        steps = (pixels if pixels.dtype.kind == "f" else pixels / float(np.iinfo(pixels.dtype).max)) * 65536
        steps[np.isnan(steps)] = 0
        samples: NDArray[Any] = steps.clip(0, 65535, out=steps).astype(">u2")
    return samples


def _joined_adler(first: int, second: int, second_size: int) -> int:
    """The Adler-32 of two runs of bytes end to end, from that of each (RFC 1950, 8.2)."""
    modulus = 65521
    carried = (first & 0xFFFF) - 1
    low = (carried + (second & 0xFFFF)) % modulus
    high = ((first >> 16) + (second >> 16) + carried * second_size) % modulus
    return high << 16 | low


def _chunk(kind: bytes, data: bytes) -> bytes:
    return b"".join((len(data).to_bytes(4), kind, data, zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)))
