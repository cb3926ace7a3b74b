"""Random values for inputs and constants, with many at the edges of their types."""

from functools import cache
from random import Random

import numpy as np

from shadertrial.generator.arithmetic import truncated
from shadertrial.generator.tree import Constant, Construct, Expression
from shadertrial.generator.types import (
    Numeric,
    Scalar,
    Type,
    Values,
    cells,
    packed,
    parts,
    size,
    storage_dtype,
    unpacked,
)

STYLES = ("positive", "small", "fraction", "edge", "any")
"""The kinds of value. The first three seldom overflow."""
_POOL = 256


@cache
def _pools(scalar: Scalar) -> Values:
    """Values to draw from, with a row for each style. They are the same in every run."""
    random = np.random.default_rng(scalar.bits)
    positive, small = random.integers(1, 5, _POOL), random.integers(-8, 9, _POOL)
    if scalar.kind == "bool":
        return random.integers(0, 2, (len(STYLES), _POOL)).astype(bool)
    if scalar.is_float:
        digits = int(np.finfo(scalar.dtype).nmant)
        powers = [power for power in (7, 8, 10, 15, 16, 24, 31, 32, 63) if power < 16 or scalar.bits > 16]
        edges = [0, 0.5, 1, 1.5, 2.5, 3.5, 255, 2.0**digits + 1, 2.0**digits - 0.5, *(2.0**power for power in powers)]
        edge = random.choice(edges, _POOL) * random.choice([1, 1, -1], _POOL)
        anything = (random.uniform(-1, 1, _POOL) * 2.0 ** random.integers(0, 14, _POOL)).astype(scalar.dtype)
        return np.stack([positive, small, random.integers(-10, 11, _POOL) / 4, edge, anything]).astype(np.float64)
    powers = [power for power in (0, 1, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64) if power <= scalar.bits]
    edges = [(sign * (1 << power) + step) % (1 << 64) for power in powers for step in (-1, 0, 1) for sign in (1, -1)]
    rows = [positive, abs(small) if scalar.kind == "uint" else small, random.integers(0, 64, _POOL)]
    rows += [random.choice(np.array(edges, np.uint64), _POOL), random.integers(0, 1 << 64, _POOL, np.uint64)]
    return np.stack([row.astype(scalar.dtype) for row in rows])


def sample(random: Random, type: Type, styles: Values) -> Values:
    """Values of a type for as many lanes as there are `styles`, which are indices into `STYLES`."""
    rows = []
    for cell in cells(type):
        row = _pools(cell.scalar)[styles, np.frombuffer(random.randbytes(len(styles)), np.uint8)]
        rows.append(packed(truncated(row, cell) if cell.bits else row))
    return unpacked(np.stack(rows), type)


def constant(random: Random, type: Numeric, style: int) -> Constant:
    pool = _pools(type.scalar)[style]
    return Constant(type, tuple(pool.item(random.getrandbits(8)) for _ in cells(type)))


def filled(type: Numeric, value: int) -> Constant:
    return Constant(type, (np.array(value).astype(storage_dtype(type)).item(),) * len(cells(type)))


def initializer_in_lane(type: Type, values: Values, lane: int) -> Expression:
    if isinstance(type, Numeric):
        return constant_in_lane(type, unpacked(values, type), lane)
    rows = np.split(values, np.cumsum([size(part) for part in parts(type)])[:-1])
    return Construct(type, tuple(initializer_in_lane(*each, lane) for each in zip(parts(type), rows, strict=True)))


def constant_in_lane(type: Numeric, values: Values, lane: int) -> Constant:
    return Constant(type, tuple(values[:, lane].tolist()))
