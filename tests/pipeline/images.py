"""PNG files of every kind, made without the code under test."""

import struct
import zlib

import numpy as np

_PASSES = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


def chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def png(samples, *, depth=16, extra=b"", interlaced=False, filters=(0,)):
    """`filters` are used in turn, row by row."""
    height, width, channels = samples.shape
    passes = (samples[top::down, left::across] for top, left, down, across in _PASSES) if interlaced else [samples]
    rows = b"".join(_filtered(part, depth, filters) for part in passes if part.size)
    header = struct.pack(">IIBB2x?", width, height, depth, {1: 0, 2: 4, 3: 2, 4: 6}[channels], interlaced)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + extra
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def _filtered(samples, depth, filters):
    step = samples.shape[2] * depth // 8
    lines = np.ascontiguousarray(samples, f">u{depth // 8}").reshape(len(samples), -1).view(np.uint8).astype(int)
    padded = np.pad(lines, ((1, 0), (step, 0)))
    left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    near = np.stack((left, up, corner))
    paeth = np.choose(abs(left + up - corner - near).argmin(axis=0), near)
    predictions = (0 * up, left, up, (left + up) // 2, paeth)
    kinds = [filters[row % len(filters)] for row in range(len(lines))]
    return b"".join(
        bytes([kind]) + (lines[row] - predictions[kind][row]).astype(np.uint8).tobytes()
        for row, kind in enumerate(kinds)
    )
