"""The floating-point functions of GLSL.std.450."""

from itertools import permutations

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.floating import arithmetic, dot, total_of
from shadertrial.devices.reference.ops.pointer import store
from shadertrial.devices.reference.ops.table import Formula, register
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, signed

# Outside their domains these give a NaN or an infinity, and are reported as that.
_FUNCTIONS: dict[str, Formula] = {
    "RoundEven": np.rint,
    "Trunc": np.trunc,
    "Ceil": np.ceil,
    "Fract": lambda x: x - np.floor(x),
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Exp": np.exp,
    "Log": np.log,
    "Exp2": np.exp2,
    "Log2": np.log2,
    "Sqrt": np.sqrt,
    "InverseSqrt": lambda x: 1 / np.sqrt(x),
    "Step": lambda edge, x: np.where(x < edge, 0.0, 1.0),
    "Ldexp": lambda x, exponent: np.ldexp(x, np.clip(signed(exponent).astype(np.int64), -4096, 4096).astype(np.int32)),
}
for _name, _formula in _FUNCTIONS.items():
    arithmetic(_name, _formula)
arithmetic("Floor", np.floor, Trait.BASIC)
arithmetic("FAbs", np.abs, Trait.BASIC, Trait.KEEPS_DENORMALS)
arithmetic("FSign", lambda x: np.sign(np.nan_to_num(x)), Trait.KEEPS_DENORMALS)
arithmetic("Radians", np.radians, Trait.KEEPS_DENORMALS)
arithmetic("Degrees", np.degrees, Trait.KEEPS_DENORMALS)


def _lesser(x: Array, y: Array) -> Array:
    return np.where((y < x) | np.isnan(x), y, x)


def _greater(x: Array, y: Array) -> Array:
    return np.where((x < y) | np.isnan(x), y, x)


def _clamp(x: Array, low: Array, high: Array) -> Array:
    return _lesser(_greater(x, low), high)


def _smooth_step(low: Array, high: Array, x: Array) -> Array:
    t = _clamp((x - low) / (high - low), np.zeros(1, x.dtype), np.ones(1, x.dtype))
    return np.asarray(t * t * (3 - 2 * t))


for _kind in "FN":
    arithmetic(f"{_kind}Min", _lesser, Trait.COMMUTATIVE, Trait.BASIC, Trait.KEEPS_DENORMALS)
    arithmetic(f"{_kind}Max", _greater, Trait.COMMUTATIVE, Trait.BASIC, Trait.KEEPS_DENORMALS)
    arithmetic(f"{_kind}Clamp", _clamp, Trait.KEEPS_DENORMALS, unspecified=lambda x, low, high: low > high)
arithmetic("Round", np.rint, unspecified=lambda x: np.abs(x - np.trunc(x)) == 0.5)
arithmetic("Atan2", np.arctan2, unspecified=lambda y, x: (x == 0) & (y == 0))
arithmetic("Pow", np.power, unspecified=lambda x, y: (x < 0) | ((x == 0) & (y <= 0)))
arithmetic("FMix", lambda x, y, a: x * (1 - a) + y * a, Trait.KEEPS_DENORMALS, steps=True)
arithmetic("SmoothStep", _smooth_step, steps=True, unspecified=lambda low, high, x: low >= high)


def _length(x: Array) -> Array:
    return np.abs(x) if x.ndim == 1 else np.sqrt(dot(x, x))


def _refract(incident: Array, normal: Array, eta: Array) -> Array:
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return np.where(k < 0, 0, eta * incident - (eta * cosine + np.sqrt(k)) * normal)


def _determinant(matrix: Array) -> Array:
    """This uses Leibniz's formula, which is exact wherever the products are."""
    size = len(matrix)
    if size > 4:
        raise ValueError("a matrix has at most four columns")
    terms = []
    for rows in permutations(range(size)):
        inversions = sum(a > b for place, a in enumerate(rows) for b in rows[place + 1 :])
        terms.append((-1) ** inversions * matrix[np.arange(size), list(rows)].prod(axis=0))
    return total_of(np.stack(terms))


def _inverse(matrix: Array) -> Array:
    def cofactor(column: int, row: int) -> Array:
        return np.asarray((-1) ** (column + row) * _determinant(np.delete(np.delete(matrix, column, 0), row, 1)))

    places, determinant = range(len(matrix)), _determinant(matrix)
    return np.asarray(np.array([[cofactor(row, column) for row in places] for column in places]) / determinant)


_GEOMETRY: dict[str, Formula] = {
    "Length": _length,
    "Cross": lambda x, y: x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]],
    "Normalize": lambda x: x / _length(x),
    "FaceForward": lambda normal, incident, reference: np.where(dot(reference, incident) < 0, normal, -normal),
    "Reflect": lambda incident, normal: incident - 2 * dot(normal, incident) * normal,
    "Refract": _refract,
}
for _name, _formula in _GEOMETRY.items():
    arithmetic(_name, _formula, mixed=True, steps=True)
arithmetic("Distance", lambda x, y: _length(x - y), Trait.COMMUTATIVE, mixed=True, steps=True)
arithmetic("Determinant", _determinant, Trait.UNBOUNDED, mixed=True, steps=True)
arithmetic("MatrixInverse", _inverse, Trait.UNBOUNDED, mixed=True, steps=True)


def split(m: Machine, x: Lanes, pointer: Pointer | None = None, *, parts: np.ufunc) -> Lanes | tuple[Lanes, Lanes]:
    """The second part goes through the pointer, or else into a structure with the first."""
    layout = pointer.layout if pointer else m.run.layouts.of(m.type.members[1].type)
    first = floats.evaluate(m, lambda value: parts(value)[0], [x], dtype=m.declared_dtype(0))
    second = floats.evaluate(m, lambda value: parts(value)[1], [x], dtype=layout.dtype)
    if parts is np.frexp:
        second = m.suspect(second, rules.UNSPECIFIED_RESULT, ~np.isfinite(x.data), "splits a NaN or an infinity")
    if pointer is None:
        return first, second
    store(m, pointer, second)
    return first


for _suffix in ("", "Struct"):
    register(f"Modf{_suffix}", split, parts=np.modf)
    register(f"Frexp{_suffix}", split, parts=np.frexp)
