"""The floating-point arithmetic and comparisons of core SPIR-V."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.choices import Intermediates
from shadertrial.devices.reference.flow import PRODUCTS
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import Formula, handles
from shadertrial.devices.reference.values import Array, Lanes

_EXACT_AS_IS = (*PRODUCTS, "OpFNegate", "OpFDiv", "OpFOrd", "OpFUnord", "FAbs", "FMin", "FMax", "NMin", "NMax", "Floor")
"""The beginnings of the names of common operations that IEEE 754 defines, which are faster at their own width."""


def arithmetic(
    name: str, formula: Formula, *, mixed: bool = False, steps: bool = False, unspecified: Formula | None = None
) -> None:
    """Register an operation. With `steps`, an implementation may round inside the formula.

    `unspecified` marks the operands for which the specification gives no result.
    """

    as_is = name.startswith(_EXACT_AS_IS)

    @handles(name)
    def handler(m: Machine, *operands: Lanes) -> Lanes:
        result = floats.evaluate(
            m, formula, operands, mixed=mixed, stepwise=formula if steps else None, exact_as_is=as_is
        )
        if unspecified and m.observer.choices:
            where = unspecified(*[operand.data for operand in operands])
            return m.suspect(result, rules.UNSPECIFIED_RESULT, where, "has operands for which no result is specified")
        return result


def total_of(terms: Array) -> Array:
    """The sum over the first axis. `np.sum` would not round each step of a 16-bit one, and would lose -0."""
    return np.asarray(reduce(np.add, terms))


def dot(x: Array, y: Array) -> Array:
    return x * y if x.ndim == 1 else total_of(x * y)


def _matrix_times_vector(matrix: Array, vector: Array) -> Array:
    return total_of(matrix * vector[:, None])


def _vector_times_matrix(vector: Array, matrix: Array) -> Array:
    return total_of((matrix * vector).swapaxes(0, 1))


def _matrix_times_matrix(left: Array, right: Array) -> Array:
    return np.stack([_matrix_times_vector(left, column) for column in right])


for _name in (*PRODUCTS, "OpMatrixTimesScalar"):
    arithmetic(_name, np.multiply)
arithmetic("OpFNegate", np.negative)
arithmetic("OpFDiv", np.divide)
arithmetic("OpFRem", np.fmod)
arithmetic("OpFMod", np.mod)
arithmetic("OpDot", dot, mixed=True, steps=True)
arithmetic("OpMatrixTimesVector", _matrix_times_vector, mixed=True, steps=True)
arithmetic("OpVectorTimesMatrix", _vector_times_matrix, mixed=True, steps=True)
arithmetic("OpMatrixTimesMatrix", _matrix_times_matrix, mixed=True, steps=True)
arithmetic("OpOuterProduct", lambda column, row: column[None] * row[:, None], mixed=True)
arithmetic("OpIsNan", np.isnan)
arithmetic("OpIsInf", np.isinf)


def _unordered(compare: Formula) -> Formula:
    return lambda x, y: compare(x, y) | np.isnan(x) | np.isnan(y)


_COMPARISONS: dict[str, Formula] = {
    "Equal": np.equal,
    "NotEqual": lambda x, y: (x < y) | (x > y),
    "LessThan": np.less,
    "LessThanEqual": np.less_equal,
    "GreaterThan": np.greater,
    "GreaterThanEqual": np.greater_equal,
}
for _name, _compare in _COMPARISONS.items():
    arithmetic(f"OpFOrd{_name}", _compare)
    arithmetic(f"OpFUnord{_name}", _unordered(_compare))


@handles("OpFAdd", "OpFSub")
def add(m: Machine, *operands: Lanes) -> Lanes:
    plus = m.instruction.name == "OpFAdd"
    plain: Callable[..., Any] = np.add if plus else np.subtract
    fusing = m.choices.intermediates is Intermediates.FUSED
    fused = _fused(m, plus) if fusing or m.observer.choices else None
    if fused and fusing:
        return floats.evaluate(m, fused, operands)
    result = floats.evaluate(m, plain, operands, exact_as_is=True)
    if not fused:
        return result
    other = fused(*[each.data.astype(np.float64) for each in operands]).astype(m.dtype)
    detail = "adds a rounded product, which Vulkan may fuse with the sum"
    return m.suspect(result, rules.FUSED, floats.differs(other, result.data), detail)


def _fused(m: Machine, plus: bool) -> Formula | None:
    """The sum as one multiply-add, if an operand is a product that may be contracted with it."""
    definitions, inputs, signs = m.run.module.definitions, m.step.inputs, (1, 1 if plus else -1)
    products = [position for position, id in enumerate(inputs) if definitions[id].op in PRODUCTS]
    if not products or not all(floats.may_contract(m, id) for id in (inputs[products[0]], m.instruction.result)):
        return None
    product, other = products[0], 1 - products[0]
    # The factors dominate the product, so for the lanes that are here they still hold what was multiplied.
    a, b = (m.registers[id].data.astype(np.float64) for id in definitions[inputs[product]].operands)
    return lambda *terms: floats.fused_multiply_add(a * signs[product], b, terms[other] * signs[other], m.dtype)


@handles("Fma", "OpFmaKHR")
def multiply_add(m: Machine, *operands: Lanes) -> Lanes:
    # Vulkan gives GLSL's Fma the precision of a product followed by a sum, so it need not be fused.
    stepwise = (lambda a, b, c: a * b + c) if m.instruction.name == "Fma" else None
    return floats.evaluate(m, lambda a, b, c: floats.fused_multiply_add(a, b, c, m.dtype), operands, stepwise=stepwise)
