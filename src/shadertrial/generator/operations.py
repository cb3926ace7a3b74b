"""HLSL's operators and intrinsics: their overloads, their values, and the operands for which HLSL promises those."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.generator import waves
from shadertrial.generator.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    FLOATS,
    HALF,
    INT,
    INT16,
    INTEGERS,
    MATRICES,
    NUMBERS,
    SCALARS,
    SHAPES,
    UINT,
    UINT16,
    UINT64,
    UNSIGNED,
    VECTORS,
    Numeric,
    Scalar,
    Shape,
    Values,
)


class Accuracy(Enum):
    EXACT = auto()
    ARITHMETIC = auto()
    """Exact while a signed result does not overflow and no float has to be rounded."""
    SUM_OF_PRODUCTS = auto()
    """The same, in whatever order the terms are added."""
    APPROXIMATE = auto()


class Overload(Struct, frozen=True):
    result: Numeric
    parameters: tuple[Numeric, ...]


Overloads = Callable[[], Iterable[Overload]]


class Operation(Struct, frozen=True):
    name: str
    overloads: Overloads
    compute: Callable[..., Any]
    accuracy: Accuracy = Accuracy.EXACT
    undefined: Callable[..., Any] | None = None
    """Given the operands, says where the result is undefined or left to the implementation."""
    matrices: bool = False
    """It takes operands with an axis for rows and one for columns, before that of the lanes."""
    wave: bool = False
    """It takes the mask of active lanes first, and the lanes' axis is split into one of groups and one within each."""
    model: str = "6_0"

    @property
    def is_operator(self) -> bool:
        return not self.name[0].isalpha()


_REALS = (FLOAT, HALF)
"""DXIL has few operations on doubles, and DXC computes the others at 32 bits."""
_NO_MATRICES = ((), *VECTORS)


def _elementwise(
    scalars: Iterable[Scalar], arity: int, result: Scalar | None = None, shapes: Iterable[Shape] = SHAPES
) -> Overloads:
    return lambda: (
        Overload(Numeric(result or scalar, shape), (Numeric(scalar, shape),) * arity)
        for scalar in scalars
        for shape in shapes
    )


def _reducing(
    scalars: Iterable[Scalar], arity: int, shapes: Iterable[Shape], result: Scalar | None = None
) -> Overloads:
    return lambda: (
        Overload(Numeric(result or scalar), (Numeric(scalar, shape),) * arity) for scalar in scalars for shape in shapes
    )


def _only(result: Numeric, *parameters: Numeric) -> Overloads:
    return lambda: [Overload(result, parameters)]


def _choices(*, elementwise: bool) -> Overloads:
    return lambda: (
        Overload(Numeric(scalar, shape), (Numeric(BOOL, shape if elementwise else ()), *[Numeric(scalar, shape)] * 2))
        for scalar in SCALARS
        for shape in SHAPES
    )


def _products() -> Iterator[Overload]:
    for scalar in NUMBERS:
        for rows, columns in MATRICES:
            matrix, row, column = (Numeric(scalar, shape) for shape in ((rows, columns), (columns,), (rows,)))
            yield Overload(column, (matrix, row))
            yield Overload(row, (column, matrix))
            yield Overload(matrix, (Numeric(scalar), matrix))
            for inner in range(1, 5):
                yield Overload(matrix, (Numeric(scalar, (rows, inner)), Numeric(scalar, (inner, columns))))
        for shape in VECTORS if scalar != DOUBLE else ():
            yield Overload(Numeric(scalar), (Numeric(scalar, shape),) * 2)


def _transposes() -> Iterator[Overload]:
    return (Overload(Numeric(each, shape[::-1]), (Numeric(each, shape),)) for each in SCALARS for shape in MATRICES)


def _lane_reads() -> Iterator[Overload]:
    types = (Numeric(scalar, shape) for scalar in SCALARS for shape in SHAPES)
    return (Overload(type, (type, Numeric(UINT))) for type in types)


def _width(x: Values) -> int:
    return x.dtype.itemsize * 8


def _bits(x: Values) -> Any:
    """Each bit of each integer, along a new last axis, from the lowest."""
    return (x[..., None] >> np.arange(_width(x), dtype=x.dtype)) & 1


def _first_bit_low(x: Values) -> Any:
    return np.where(x == 0, -1, _bits(x).argmax(axis=-1))


def _first_bit_high(x: Values) -> Any:
    x = np.where(x < 0, ~x, x)
    return np.where(x == 0, -1, _width(x) - 1 - _bits(x)[..., ::-1].argmax(axis=-1))


def _reverse_bits(x: Values) -> Any:
    return np.bitwise_or.reduce(_bits(x)[..., ::-1] << np.arange(_width(x), dtype=x.dtype), axis=-1)


def _divide(x: Values, y: Values) -> Any:
    quotient: Values = x // y
    return quotient + ((x % y != 0) & ((x < 0) != (y < 0))).astype(x.dtype)


def _is_least(x: Values) -> Any:
    return x == np.iinfo(x.dtype).min if x.dtype.kind == "i" else np.zeros(x.shape, bool)


def _wide_short_shift(x: Values, count: Values) -> Any:
    """Only the low bits of a count matter, but compilers differ on whether 16 bits are first promoted to 32."""
    return ((count < 0) | (count > 15)) & (_width(x) == 16)


def _multiply(x: Values, y: Values) -> Any:
    if x.ndim == 1:
        return x * y
    left, right = x if x.ndim == 3 else x[None], y if y.ndim == 3 else y[:, None]
    return (left[:, :, None] * right[None]).sum(axis=1, dtype=x.dtype)


def _determinant(x: Values) -> Any:
    if len(x) == 1:
        return x[0, 0]
    return sum((-1) ** n * x[0, n] * _determinant(np.delete(x[1:], n, axis=1)) for n in range(len(x)))


def _dot(x: Values, y: Values) -> Any:
    return (x * y).sum(axis=0, dtype=x.dtype)


def _dot_of_bytes(dtype: type[np.integer[Any]]) -> Callable[..., Any]:
    def compute(x: Values, y: Values, start: Values) -> Any:
        left, right = (np.concatenate([each >> 8 * n for n in range(4)]).astype(dtype) for each in (x, y))
        return _dot(left.astype(np.int64), right.astype(np.int64)) + start

    return compute


def _float_bits(dtype: str) -> Callable[..., Any]:
    """A reinterpretation as an integer, whose operand may be a float of the same width."""
    return lambda x: x.astype(dtype).view(f"u{dtype[1]}") if x.dtype.kind == "f" else x


def _is_float_zero(x: Values) -> Any:
    """The sign of a zero is not promised."""
    return (x == 0) & (x.dtype.kind == "f")


def _is_no_half(x: Values) -> Any:
    return (x.astype(np.float16) != x) | (abs(x) < 2.0**-14)


def _smoothstep(low: Values, high: Values, x: Values) -> Any:
    along = np.clip((x - low) / (high - low), 0, 1)
    return along * along * (3 - 2 * along)


def _length(x: Values) -> Any:
    return np.sqrt(_dot(x, x))


def _near_whole_quotient(x: Values, y: Values) -> Any:
    return (y == 0) | (abs(x / y - np.rint(x / y)) < 0.1)


def _any_large(limit: float) -> Callable[..., Any]:
    """Marks operands whose products might be rounded on the way to a small result."""
    return lambda *operands: np.concatenate(
        [((abs(each) > limit) | (each % 1 != 0)).reshape(-1, each.shape[-1]) for each in operands]
    )


def _operators() -> Iterator[Operation]:
    for name, compute in {"+": operator.add, "-": operator.sub, "*": operator.mul}.items():
        yield Operation(name, _elementwise(NUMBERS, 2), compute, Accuracy.ARITHMETIC)
    for name, compute in {"&": operator.and_, "|": operator.or_, "^": operator.xor}.items():
        yield Operation(name, _elementwise(INTEGERS, 2), compute)
    comparisons = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
    for name, compare in (comparisons | {"==": np.equal, "!=": np.not_equal}).items():
        yield Operation(name, _elementwise(SCALARS, 2, BOOL), compare)
    integers = _elementwise(INTEGERS, 2)
    yield Operation("/", integers, _divide, undefined=lambda x, y: (y == 0) | (_is_least(x) & (y < 0)))
    # HLSL defines no remainder for operands of different signs, and Vulkan none for a negative one.
    yield Operation("%", integers, operator.mod, undefined=lambda x, y: (x < 0) | (y <= 0))
    yield Operation("<<", integers, lambda x, n: x << (n & _width(x) - 1), undefined=_wide_short_shift)
    yield Operation(">>", integers, lambda x, n: x >> (n & _width(x) - 1), undefined=_wide_short_shift)
    yield Operation("-x", _elementwise(NUMBERS, 1), operator.neg, undefined=_is_least)
    yield Operation("~x", _elementwise(INTEGERS, 1), operator.inv)
    yield Operation("!x", _elementwise(SCALARS, 1, BOOL), np.logical_not)
    yield Operation("&&", _elementwise([BOOL], 2, shapes=[()]), operator.and_)
    yield Operation("||", _elementwise([BOOL], 2, shapes=[()]), operator.or_)
    yield Operation("?:", _choices(elementwise=False), np.where)
    # These two have names of their own because they are approximate for floats. They are written without the `f`.
    yield Operation("/f", _elementwise(FLOATS, 2), operator.truediv, Accuracy.APPROXIMATE)
    yield Operation("%f", _elementwise(_REALS, 2), np.fmod, Accuracy.APPROXIMATE, _near_whole_quotient)


def _exact_intrinsics() -> Iterator[Operation]:
    one, two, reals = _elementwise(NUMBERS, 1), _elementwise(NUMBERS, 2), _elementwise(_REALS, 1)
    yield Operation("abs", one, np.abs, undefined=_is_least)
    yield Operation("min", two, np.minimum)
    yield Operation("max", two, np.maximum)
    yield Operation("clamp", _elementwise(NUMBERS, 3), np.clip, undefined=lambda x, low, high: low > high)
    yield Operation("sign", _elementwise(NUMBERS, 1, INT), np.sign)
    yield Operation("select", _choices(elementwise=True), np.where)
    yield Operation("and", _elementwise([BOOL], 2), operator.and_)
    yield Operation("or", _elementwise([BOOL], 2), operator.or_)
    yield Operation("any", _reducing(SCALARS, 1, SHAPES, BOOL), lambda x: x.any(axis=0))
    yield Operation("all", _reducing(SCALARS, 1, SHAPES, BOOL), lambda x: x.all(axis=0))
    yield Operation("countbits", _elementwise(INTEGERS, 1, UINT, _NO_MATRICES), lambda x: _bits(x).sum(axis=-1))
    yield Operation("firstbitlow", _elementwise(INTEGERS, 1, UINT, _NO_MATRICES), _first_bit_low)
    yield Operation("firstbithigh", _elementwise(INTEGERS, 1, UINT, _NO_MATRICES), _first_bit_high)
    yield Operation("reversebits", _elementwise(UNSIGNED, 1, shapes=_NO_MATRICES), _reverse_bits)
    for name, rounding in {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "round": np.rint}.items():
        yield Operation(name, reals, rounding)
    yield Operation("frac", reals, lambda x: x - np.floor(x), Accuracy.ARITHMETIC)
    yield Operation("saturate", _elementwise(FLOATS, 1), lambda x: np.clip(x, 0, 1))
    yield Operation("step", _elementwise(_REALS, 2), lambda edge, x: x >= edge)
    for name, test in {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}.items():
        yield Operation(name, _elementwise(_REALS, 1, BOOL), test)
    yield Operation("transpose", _transposes, lambda x: x.swapaxes(0, 1), matrices=True)


def _sums_of_products() -> Iterator[Operation]:
    sums, float3 = Accuracy.SUM_OF_PRODUCTS, _elementwise(_REALS, 2, shapes=[(3,)])
    yield Operation("mad", _elementwise(NUMBERS, 3), lambda x, y, z: x * y + z, sums)
    yield Operation("fma", _elementwise([DOUBLE], 3), lambda x, y, z: x * y + z, sums)
    yield Operation("dot", _reducing((*INTEGERS, *_REALS), 2, VECTORS), _dot, sums)
    yield Operation("mul", _products, _multiply, sums, matrices=True)
    yield Operation("lerp", _elementwise(_REALS, 3), lambda x, y, s: x + s * (y - x), undefined=_any_large(16))
    yield Operation("cross", float3, lambda x, y: np.cross(x, y, axis=0), undefined=_any_large(16))
    squares = _reducing([FLOAT], 1, [(n, n) for n in range(1, 5)])
    yield Operation("determinant", squares, _determinant, undefined=_any_large(16), matrices=True)
    vectors, triples = _elementwise(_REALS, 2, shapes=VECTORS), _elementwise(_REALS, 3, shapes=VECTORS)
    yield Operation("reflect", vectors, lambda i, n: i - 2 * _dot(i, n) * n, undefined=_any_large(4))
    yield Operation("faceforward", triples, lambda n, i, g: np.where(_dot(i, g) < 0, n, -n), undefined=_any_large(8))
    distances = _elementwise(_REALS, 2, shapes=[(4,)])
    yield Operation("dst", distances, lambda x, y: np.stack([x[0] * 0 + 1, x[1] * y[1], x[2], y[3]]), sums)
    word, half2 = Numeric(UINT), Numeric(HALF, (2,))
    yield Operation("dot4add_u8packed", _only(word, word, word, word), _dot_of_bytes(np.uint8), model="6_4")
    signed = _only(Numeric(INT), word, word, Numeric(INT))
    yield Operation(
        "dot4add_i8packed", signed, _dot_of_bytes(np.int8), undefined=lambda x, y, z: abs(z >> 1) >> 29 > 0, model="6_4"
    )
    mixed = _only(Numeric(FLOAT), half2, half2, Numeric(FLOAT))
    yield Operation("dot2add", mixed, lambda x, y, z: _dot(x, y) + z, undefined=_any_large(1000), model="6_4")


def _reinterpretations() -> Iterator[Operation]:
    words, shorts = (INT, UINT, FLOAT), (INT16, UINT16, HALF)
    for name, sources, result in (
        ("asint", words, INT),
        ("asuint", words, UINT),
        ("asint16", shorts, INT16),
        ("asuint16", shorts, UINT16),
    ):
        yield Operation(
            name, _elementwise(sources, 1, result), _float_bits(f"f{result.bits // 8}"), undefined=_is_float_zero
        )
    yield Operation("asfloat", _elementwise((INT, UINT), 1, FLOAT), lambda x: x.view(np.float32))
    yield Operation("asfloat16", _elementwise((INT16, UINT16), 1, HALF), lambda x: x.view(np.float16))
    yield Operation(
        "asdouble",
        _elementwise([UINT], 2, DOUBLE),
        lambda low, high: (high.astype(np.uint64) << 32 | low).view(np.float64),
    )
    yield Operation("f32tof16", _elementwise([FLOAT], 1, UINT), _float_bits("f2"), undefined=_is_no_half)
    yield Operation(
        "f16tof32",
        _elementwise([UINT], 1, FLOAT),
        lambda x: x.astype(np.uint16).view(np.float16),
        undefined=lambda x: x & 0x7C00 == 0,
    )


def _approximations() -> Iterator[Operation]:
    near = Accuracy.APPROXIMATE
    one, two, three = (_elementwise(_REALS, arity) for arity in (1, 2, 3))
    everywhere: dict[str, Callable[..., Any]] = {
        "sin": np.sin,
        "cos": np.cos,
        "atan": np.arctan,
        "sinh": np.sinh,
        "cosh": np.cosh,
        "tanh": np.tanh,
        "exp": np.exp,
        "exp2": np.exp2,
        "radians": np.radians,
        "degrees": np.degrees,
        "rcp": np.reciprocal,
        "log": np.log,
        "log2": np.log2,
        "log10": np.log10,
        "rsqrt": lambda x: x**-0.5,
    }
    for name, compute in everywhere.items():
        yield Operation(name, one, compute, near)
    yield Operation("sqrt", one, np.sqrt, near, lambda x: x <= 0)
    for name, compute in {"tan": np.tan, "asin": np.arcsin, "acos": np.arccos}.items():
        yield Operation(name, one, compute, near, lambda x: abs(x) > 0.9)
    yield Operation("atan2", two, np.arctan2, near, lambda y, x: (x == 0) | (y == 0))
    yield Operation("pow", two, np.power, near, lambda x, y: x <= 0)
    yield Operation("fmod", two, np.fmod, near, _near_whole_quotient)
    yield Operation("ldexp", two, lambda x, y: x * np.exp2(y), near)
    yield Operation("smoothstep", three, _smoothstep, near, lambda low, high, x: high - low < 0.5)
    yield Operation("length", _reducing(_REALS, 1, VECTORS), _length, near, lambda x: x == 0)
    yield Operation("distance", _reducing(_REALS, 2, VECTORS), lambda x, y: _length(x - y), near, operator.eq)
    yield Operation("normalize", _elementwise(_REALS, 1, shapes=VECTORS), lambda x: x / _length(x), near)


def _wave_intrinsics() -> Iterator[Operation]:
    numbers, anything, truth = _elementwise(NUMBERS, 1), _elementwise(SCALARS, 1), Numeric(BOOL)
    sums = Accuracy.SUM_OF_PRODUCTS
    yield Operation("WaveActiveSum", numbers, waves.active(np.add), sums, wave=True)
    yield Operation("WavePrefixSum", numbers, waves.prefix(np.add), sums, wave=True)
    products = _elementwise(UNSIGNED, 1)
    yield Operation("WaveActiveProduct", products, waves.active(np.multiply), wave=True)
    yield Operation("WavePrefixProduct", products, waves.prefix(np.multiply), wave=True)
    yield Operation("WaveActiveMin", numbers, waves.extreme(np.minimum), wave=True)
    yield Operation("WaveActiveMax", numbers, waves.extreme(np.maximum), wave=True)
    for name, combine in {"And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}.items():
        yield Operation(f"WaveActiveBit{name}", _elementwise((UINT, UINT64), 1), waves.active(combine), wave=True)
    yield Operation("WaveActiveAnyTrue", _only(truth, truth), waves.active(np.logical_or), wave=True)
    yield Operation("WaveActiveAllTrue", _only(truth, truth), waves.active(np.logical_and), wave=True)
    yield Operation("WaveActiveAllEqual", _elementwise((BOOL, *INTEGERS), 1, BOOL), waves.all_equal, wave=True)
    yield Operation("WaveActiveCountBits", _only(Numeric(UINT), truth), waves.counting(waves.active), wave=True)
    yield Operation("WavePrefixCountBits", _only(Numeric(UINT), truth), waves.counting(waves.prefix), wave=True)
    yield Operation("WaveIsFirstLane", _only(truth), waves.is_first, wave=True)
    yield Operation("WaveReadLaneFirst", anything, waves.read_first, wave=True)
    yield Operation("WaveReadLaneAt", _lane_reads, waves.read_at, undefined=waves.reads_inactive, wave=True)


_FAMILIES = (_operators, _exact_intrinsics, _sums_of_products, _reinterpretations, _approximations, _wave_intrinsics)
OPERATIONS = {operation.name: operation for family in _FAMILIES for operation in family()}


class Splitting(Struct, frozen=True):
    """An intrinsic with two results of one type, which has the shape of its operand."""

    results: Mapping[Scalar, Scalar]
    """By the type of the operand."""
    compute: Callable[[Values], Any]
    undefined: Callable[[Values], Any]
    returns_first: bool = True
    """Otherwise both results are `out` parameters."""


def _words(x: Values) -> tuple[Values, Values]:
    return x.view(np.uint64) & 0xFFFFFFFF, x.view(np.uint64) >> 32


SPLITS = {
    "asuint": Splitting({DOUBLE: UINT}, _words, _is_float_zero, returns_first=False),
    "modf": Splitting({each: each for each in _REALS}, np.modf, _is_float_zero),
    # Direct3D's mantissa has no sign, and Vulkan's has.
    "frexp": Splitting({FLOAT: FLOAT}, np.frexp, lambda x: x <= 0),
}


@cache
def overloads_of(name: str) -> tuple[Overload, ...]:
    return tuple(OPERATIONS[name].overloads())


@cache
def overloads_giving(name: str) -> dict[Numeric, list[tuple[Numeric, ...]]]:
    """For each type that an operation can give, the lists of parameters that give it."""
    found: dict[Numeric, list[tuple[Numeric, ...]]] = {}
    for overload in overloads_of(name):
        found.setdefault(overload.result, []).append(overload.parameters)
    return found
