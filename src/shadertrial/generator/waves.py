"""What wave intrinsics compute. `mask` has the axes (group, lane), and a value has (cell, group, lane)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shadertrial.generator.types import Values

WaveFunction = Callable[[Values, Values], Values]


def _neutral_where_inactive(combine: np.ufunc, mask: Values, x: Values) -> Values:
    return np.where(mask, x, np.array(combine.identity).astype(x.dtype))


def _in_every_lane(one: Values, mask: Values) -> Values:
    return one.repeat(mask.shape[-1], axis=-1)


def active(combine: np.ufunc) -> WaveFunction:
    def compute(mask: Values, x: Values) -> Values:
        terms = _neutral_where_inactive(combine, mask, x)
        return _in_every_lane(combine.reduce(terms, axis=-1, keepdims=True, dtype=x.dtype), mask)

    return compute


def prefix(combine: np.ufunc) -> WaveFunction:
    def compute(mask: Values, x: Values) -> Values:
        terms = np.roll(_neutral_where_inactive(combine, mask, x), 1, axis=-1)
        terms[..., 0] = combine.identity
        return combine.accumulate(terms, axis=-1, dtype=x.dtype)

    return compute


def extreme(combine: np.ufunc) -> WaveFunction:
    def compute(mask: Values, x: Values) -> Values:
        return _in_every_lane(combine.reduce(np.where(mask, x, read_first(mask, x)), axis=-1, keepdims=True), mask)

    return compute


def counting(summing: Callable[[np.ufunc], WaveFunction]) -> WaveFunction:
    return lambda mask, x: summing(np.add)(mask, x.astype(np.uint32))


def read_first(mask: Values, x: Values) -> Values:
    return _in_every_lane(np.take_along_axis(x, mask.argmax(axis=-1)[None, :, None], axis=-1), mask)


def all_equal(mask: Values, x: Values) -> Values:
    return active(np.logical_and)(mask, x == read_first(mask, x))


def is_first(mask: Values) -> Any:
    return mask.cumsum(axis=-1) == 1


def read_at(mask: Values, x: Values, lane: Values) -> Values:
    return np.take_along_axis(x, (lane % mask.shape[-1]).astype(np.intp), axis=-1)


def reads_inactive(mask: Values, x: Values, lane: Values) -> Any:
    return (lane >= mask.shape[-1]) | ~read_at(mask, mask[None], lane)
