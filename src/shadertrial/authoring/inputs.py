"""Seeded contents for buffers. A palette is one kind of values, from the edges of each type down to plain zeros."""

from collections.abc import Callable, Sequence

import numpy as np

from shadertrial.authoring.interface import Port
from shadertrial.devices.reference.values import Array
from shadertrial.errors import Error
from shadertrial.pipeline.model import Format
from shadertrial.pipeline.values import FRACTION_BITS, encoder

Palette = Callable[[Format, np.random.Generator, int], Array]
"""Gives a cycle of values for a format. The last argument is the buffer's place among the shader's."""

_BAND = 16


def _dtype(format: Format) -> np.dtype[np.generic]:
    kind = "f" if format in FRACTION_BITS else "i" if format.startswith("Int") else "u"
    return np.dtype(f"<{kind}{format.size}")


def ordinary(format: Format, random: np.random.Generator, _: int) -> Array:
    """Different values of alternating signs. The floats are odd eighths, so that sums and products stay exact."""
    sizes = random.permutation(48) * 2 + 1
    signs = np.resize([1, -1] if random.integers(2) else [-1, 1], len(sizes)) if _dtype(format).kind != "u" else 1
    return np.asarray(signs * (sizes / 8 if format in FRACTION_BITS else sizes + random.integers(2, size=len(sizes))))


def positive(format: Format, random: np.random.Generator, _: int) -> Array:
    """These suit logarithms, roots, shifts and divisors."""
    return (random.permutation(12) * 2 + 9) / 8 if format in FRACTION_BITS else random.permutation(15) + 1


def small(format: Format, random: np.random.Generator, _: int) -> Array:
    """These suit inverse sines, weights, indices and lanes."""
    return (random.permutation(16) * 2 + 1) / 32 if format in FRACTION_BITS else random.permutation(4)


def rising(format: Format, _: np.random.Generator, place: int) -> Array:
    """Each value is greater than those before it, as the two ends of a `clamp` need."""
    return (np.arange(_BAND) + 1 + place * _BAND) / (4 if format in FRACTION_BITS else 1)


def counting(format: Format, _: np.random.Generator, place: int) -> Array:
    """These suit indices of which each has to occur once."""
    return np.arange(4 * _BAND)


def ones(format: Format, _: np.random.Generator, place: int) -> Array:
    return np.ones(1)


def zeros(format: Format, _: np.random.Generator, place: int) -> Array:
    return np.zeros(1)


def edges(format: Format, random: np.random.Generator, place: int) -> Array:
    """The ends of the type and the values at which operations change their ways, with ordinary ones among them.

    Denormals, infinities and NaNs are left out, since an API may treat those as it likes.
    """
    dtype, width = _dtype(format), 8 * format.size
    if format in FRACTION_BITS:
        limits = np.finfo(f"f{format.size}")
        sizes = np.array([0.5, 1, 2.5, 2.0 ** FRACTION_BITS[format], limits.tiny, limits.max], dtype)
        special = np.concatenate([np.zeros(1, dtype), sizes, -sizes])
    else:
        top = 1 << width - 1
        patterns = [0, 1, 2 * top - 1, 2 * top - 2, top, top - 1, top + 1, width - 1, width, 1 << width // 2]
        noise = np.frombuffer(random.bytes(3 * format.size), dtype)
        special = np.concatenate([np.array(patterns, f"<u{format.size}").view(dtype), noise])
    return random.permutation(np.concatenate([special, ordinary(format, random, place)[:5].astype(dtype)]))


TAME_PALETTES: tuple[Palette, ...] = (ordinary, positive, small, rising, counting)
"""They are tried in this order, until one leaves nothing undefined or open."""
LAST_RESORTS: tuple[Palette, ...] = (ones, zeros, edges)
"""These show little or risk much, so they are tried only if all the others leave something open."""


def invented(port: Port, place: int, elements: int, palette: Palette, seed: Sequence[int]) -> tuple[bytes, ...]:
    """So many elements for each of a port's buffers. Padding is zero."""
    random = np.random.default_rng([*seed, place])
    data = np.zeros((elements * port.count, port.size), np.uint8)
    for format in dict.fromkeys(each.format for each in port.contents.numbers):
        offsets = np.array([each.offset for each in port.contents.numbers if each.format is format])
        cycle = palette(format, random, place)
        cycle = cycle % 2 if format is Format.BOOL else cycle
        numbers = np.resize(cycle.astype(_dtype(format)), (len(data), len(offsets)))
        data[:, (offsets[:, None] + np.arange(format.size)).ravel()] = numbers.view(np.uint8)
    # Elements are dealt out in turn, so that the buffers of an array differ however short they are cut.
    return tuple(data[block :: port.count].tobytes() for block in range(port.count))


def given(port: Port, texts: Sequence[str]) -> tuple[bytes, ...]:
    """A user's numbers, each put where the shader declares it. The buffers of an array follow each other."""
    numbers = port.contents.numbers
    elements, rest = divmod(len(texts), len(numbers) * port.count)
    is_square = not port.is_texture or int(elements**0.5) ** 2 == elements
    if rest or not elements or not is_square or (elements > 1 and not port.contents.stride):
        whole = "a square of texels" if port.is_texture else "whole elements" if port.contents.stride else "one block"
        raise Error(f"`{port.name}` takes {whole} of {len(numbers) * port.count} numbers, and is given {len(texts)}")
    data = bytearray(elements * port.count * port.size)
    for index, text in enumerate(texts):
        element, number = index // len(numbers), numbers[index % len(numbers)]
        start = element * port.size + number.offset
        try:
            data[start : start + number.format.size] = _encoded(number.format, text)
        except ValueError as error:
            raise Error(f"`{text}` is no {number.format} for `{port.name}`: {error}") from None
    size = elements * port.size
    return tuple(bytes(data[start : start + size]) for start in range(0, len(data), size))


def _encoded(format: Format, text: str) -> bytes:
    """A number is spelled as in a pipeline, and a half may also be written as its value."""
    if format is Format.FLOAT16 and not text.lower().startswith("0x"):
        return np.float16(float(text)).tobytes()
    return encoder(format)({"true": "1", "false": "0"}.get(text, text))
