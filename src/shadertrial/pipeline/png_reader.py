"""PNG files as the 8-bit sRGB pixels that upstream's `imgdiff` compares.

Upstream gets them from libpng's simplified interface, so its colour handling is the format here: a 16-bit
file that declares no gamma is linear, and alpha is composed over black.

Decoding goes by bands to save memory. On a 4096 x 4096 16-bit file, pyspng and imagecodecs took 0.75 to 1.25 times
the CPU of this module, but peaked at 245 MiB against 120.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from shadertrial.errors import InputError
from shadertrial.pipeline.png_writer import BAND_BYTES, FILTER_UP, SIGNATURE

MAX_PIXELS = 1 << 27
"""The largest image that is read, which is twice 8192 x 8192."""

Pixels = NDArray[np.uint8]

_DISPLAY_GAMMA = 2.2
_SRGB_GAMMA = 0.45455
_NEGLIGIBLE_GAMMA = 0.05
_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
# The first row and column of each pass, and the steps between its rows and columns.
_ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))
_DAMAGE = (OSError, ValueError, SyntaxError, KeyError, IndexError, struct.error, zlib.error)


class _File(Struct, frozen=True):
    width: int
    height: int
    depth: int
    colour_type: int
    interlaced: bool
    chunks: dict[bytes, list[memoryview]]

    @property
    def gamma(self) -> float:
        if b"sRGB" in self.chunks:
            return _SRGB_GAMMA
        declared = int.from_bytes(self.chunks[b"gAMA"][0]) / 1e5 if b"gAMA" in self.chunks else 0
        return declared or (1.0 if self.depth == 16 else _SRGB_GAMMA)

    @property
    def has_alpha(self) -> bool:
        return bool(self.colour_type & 4) or b"tRNS" in self.chunks

    @property
    def significant_bits(self) -> int:
        """How many of a 16-bit sample's top bits libpng looks up."""
        declared = self.chunks[b"sBIT"][0][: 3 if self.colour_type & 2 else 1] if b"sBIT" in self.chunks else b""
        return min(max(max(declared, default=0) or 16, 8), 11)


def decode_png(data: bytes, path: str) -> Pixels:
    """Decode a PNG file into rows of 8-bit RGB pixels."""
    try:
        file = _split(data)
    except _DAMAGE:
        raise InputError("Failed reading PNG header from file", path) from None
    if file.width * file.height > MAX_PIXELS:
        raise InputError(f"{file.width} x {file.height} pixels are more than the limit of {MAX_PIXELS}", path)
    try:
        return _decode_deep(file) if file.depth == 16 else _decode_shallow(file, data)
    except _DAMAGE:
        raise InputError("Failed reading PNG data from file", path) from None


def read_samples(data: bytes) -> NDArray[np.uint16] | None:
    """The samples of a file such as the offloader writes for floats: 16 bits, linear and not interlaced. Else None."""
    with suppress(*_DAMAGE):
        file = _split(data)
        if file.depth == 16 and file.gamma == 1 and not file.interlaced and 0 < file.width * file.height <= MAX_PIXELS:
            bands = _bands(_Inflater(file.chunks[b"IDAT"]), file.height, file.width, _CHANNELS[file.colour_type])
            return np.concatenate([*bands]).astype(np.uint16)
    return None


def _split(data: bytes) -> _File:
    if not data.startswith(SIGNATURE):
        raise ValueError("not a PNG file")
    chunks: dict[bytes, list[memoryview]] = {}
    view, offset = memoryview(data), len(SIGNATURE)
    while offset + 12 <= len(data) and b"IEND" not in chunks:
        size, kind = struct.unpack_from(">I4s", data, offset)
        end = offset + 8 + size
        if zlib.crc32(view[offset + 4 : end]) == int.from_bytes(view[end : end + 4]):
            chunks.setdefault(kind, []).append(view[offset + 8 : end])
        elif kind[:1].isupper():  # Nothing after a damaged critical chunk can be trusted.
            break
        offset = end + 4
    width, height, depth, colour_type, interlaced = struct.unpack(">IIBB2x?", chunks[b"IHDR"][0])
    if not width or not height:
        raise ValueError("an empty image")
    return _File(width, height, depth, colour_type, interlaced, chunks)


def _decode_shallow(file: _File, data: bytes) -> Pixels:
    with PngImagePlugin.PngImageFile(io.BytesIO(data)) as image:
        samples = np.asarray(image.convert("RGBA" if file.has_alpha else "RGB"))
    tones, rows = _Tones(file), max(1, BAND_BYTES // samples[0].nbytes)
    return np.concatenate([tones.displayed(samples[top : top + rows]) for top in range(0, file.height, rows)])


def _decode_deep(file: _File) -> Pixels:
    """Decode a 16-bit file. Pillow drops each colour's low byte, which holds the dark end of a linear image."""
    channels, tones, stream = _CHANNELS[file.colour_type], _Tones(file), _Inflater(file.chunks[b"IDAT"])
    transparent = np.frombuffer(file.chunks[b"tRNS"][0], ">u2") if channels % 2 and b"tRNS" in file.chunks else None
    pixels = np.empty((file.height, file.width, 3), np.uint8)
    for top, left, down, across in _ADAM7 if file.interlaced else ((0, 0, 1, 1),):
        target = pixels[top::down, left::across]
        for samples in _bands(stream, len(target), target.shape[1], channels) if target.size else ():
            if transparent is not None:
                samples = np.dstack((samples, np.where((samples != transparent).any(axis=2), np.uint16(0xFFFF), 0)))
            target[: len(samples)] = tones.displayed(samples)
            target = target[len(samples) :]
    return pixels


class _Inflater:
    def __init__(self, chunks: list[memoryview]) -> None:
        self._zlib = zlib.decompressobj()
        step = BAND_BYTES // 8
        self._pieces = (chunk[start : start + step] for chunk in chunks for start in range(0, len(chunk), step))

    def read(self, size: int) -> bytes:
        parts = []
        while size:
            piece = self._zlib.unconsumed_tail or next(self._pieces, b"")
            parts.append(self._zlib.decompress(piece, size))
            if not piece and not parts[-1]:
                raise ValueError("the image data ends early")
            size -= len(parts[-1])
        return b"".join(parts)


def _bands(stream: _Inflater, height: int, width: int, channels: int) -> Iterator[NDArray[Any]]:
    line = 1 + width * channels * 2
    rows = max(1, BAND_BYTES // line)
    above = bytes(line - 1)
    for top in range(0, height, rows):
        # With the row above it, as one that has no filter, a band is an image of its own.
        band = bytearray(b"\0" + above) + stream.read(min(rows, height - top) * line)
        lines = _unfiltered(np.frombuffer(band, np.uint8).reshape(-1, line), width, channels)
        above = lines[-1].tobytes()
        yield lines[1:].view(">u2").reshape(-1, width, channels)


def _unfiltered(band: Pixels, width: int, channels: int) -> Pixels:
    filters, lines = band[:, 0], band[:, 1:]
    if (filters[1:] == FILTER_UP).all():
        for row in range(1, len(lines)):
            lines[row] += lines[row - 1]
        return lines
    # A filter joins only bytes at the same place in their pixels, so each half of the pixels' bytes
    # is an 8-bit image that Pillow can decode, on a core of its own.
    halves, mode, unit = lines.view(f"V{channels}"), _MODES[channels], f"V{channels}"

    def decoded(part: NDArray[Any]) -> NDArray[Any]:
        half = np.empty((len(band), 1 + width * channels), np.uint8)
        half[:, 0] = filters
        half[:, 1:].view(unit)[:] = part
        image = Image.frombytes(mode, (width, len(band)), zlib.compress(half.data, 0), "zip", mode)
        return np.frombuffer(image.tobytes(), unit).reshape(part.shape)

    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(decoded, halves[:, 1::2])
        halves[:, 0::2], halves[:, 1::2] = decoded(halves[:, 0::2]), second.result()
    return lines


class _Tones:
    """The tables that take a file's samples to the display, with libpng's precision and rounding."""

    def __init__(self, file: _File) -> None:
        self._full = full = 0xFFFF if file.depth == 16 else 0xFF
        shift = 16 - file.significant_bits if file.depth == 16 else 0
        levels, top, gamma = np.arange(full + 1) >> shift, full >> shift, file.gamma * _DISPLAY_GAMMA
        if _unless_negligible(gamma) == 1 and not file.has_alpha:
            opaque = (np.arange(full + 1) * 0xFF + full // 2) // full
        elif file.depth == 16:
            bounds = (_power(np.arange(255) * 257 + 128, full, gamma, full) * top + 32768) // full + 1
            opaque = np.searchsorted(bounds, levels, side="right")
        else:
            opaque = _power(levels, top, _unless_negligible(1 / gamma), full)
        self._opaque = opaque.astype(np.uint8)
        self._linear = _power(levels, top, _unless_negligible(1 / file.gamma), full)
        light = np.arange(256) / 255
        srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        self._srgb = (255 * srgb + 0.5).astype(np.uint8)
        self._srgb[[110, 129]] = 176, 188  # libpng's approximation of the curve rounds these the other way.

    def displayed(self, samples: NDArray[Any]) -> Pixels:
        """Convert grey or colour samples to displayed pixels, composing any alpha over black."""
        has_alpha = samples.shape[2] % 2 == 0
        colours = samples.shape[2] - 1 if has_alpha else samples.shape[2]
        shown = np.dstack([self._opaque.take(samples[..., channel]) for channel in range(colours)])
        if has_alpha and (translucent := samples[..., -1] != self._full).any():
            shown[translucent] = self._over_black(samples[translucent])
        return shown

    def _over_black(self, samples: NDArray[Any]) -> NDArray[Any]:
        alpha = samples[:, -1:].astype(np.int64)
        light = (self._linear[samples[:, :-1]] * alpha + self._full // 2) // self._full
        light, alpha = ((value * 255 + self._full // 2) // self._full for value in (light, alpha))
        # libpng decides by the 8-bit alpha whether the light is still to be encoded.
        return np.where(alpha == 255, light, self._srgb[light])


def _unless_negligible(gamma: float) -> float:
    return 1.0 if abs(gamma - 1) <= _NEGLIGIBLE_GAMMA else round(gamma, 5)


def _power(levels: NDArray[Any], top: int, gamma: float, full: int) -> NDArray[np.int64]:
    """Raise levels on the scale from 0 to `top` to the power `gamma`, and rescale them to run up to `full`."""
    if gamma == 1:
        return levels if top == full else (levels.astype(np.int64) * full + (top + 1) // 2) // top
    scaled: NDArray[np.int64] = (full * (levels / top) ** gamma + 0.5).astype(np.int64)
    return scaled
