"""The floating-point arithmetic and comparisons of core SPIR-V."""

from functools import reduce

import numpy as np

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.choices import Intermediates
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import Formula, handles, register, traits_of
from shadertrial.devices.reference.traits import STRICT, Trait
from shadertrial.devices.reference.values import Array, Lanes


def arithmetic(
    name: str,
    formula: Formula,
    *traits: Trait,
    mixed: bool = False,
    steps: bool = False,
    unspecified: Formula | None = None,
) -> None:
    """Register an operation. With `steps`, an implementation may round inside the formula.

    `unspecified` marks the operands for which the specification gives no result.
    """

    @handles(name, traits=traits)
    def handler(m: Machine, *operands: Lanes) -> Lanes:
        result = floats.evaluate(m, formula, operands, mixed=mixed, stepwise=formula if steps else None)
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


arithmetic("OpFMul", np.multiply, Trait.PRODUCT, Trait.COMMUTATIVE, Trait.BASIC, *STRICT)
arithmetic("OpVectorTimesScalar", np.multiply, Trait.PRODUCT, Trait.BASIC, *STRICT)
arithmetic("OpMatrixTimesScalar", np.multiply, *STRICT)
arithmetic("OpFNegate", np.negative, Trait.BASIC, *STRICT)
arithmetic("OpFDiv", np.divide, Trait.BASIC, Trait.KEEPS_SPECIALS)
arithmetic("OpFRem", np.fmod)
arithmetic("OpFMod", np.mod)
arithmetic("OpDot", dot, Trait.COMMUTATIVE, *STRICT, mixed=True, steps=True)
arithmetic("OpMatrixTimesVector", _matrix_times_vector, *STRICT, mixed=True, steps=True)
arithmetic("OpVectorTimesMatrix", _vector_times_matrix, *STRICT, mixed=True, steps=True)
arithmetic("OpMatrixTimesMatrix", _matrix_times_matrix, *STRICT, mixed=True, steps=True)
arithmetic("OpOuterProduct", lambda column, row: column[None] * row[:, None], *STRICT, mixed=True)
arithmetic("OpIsNan", np.isnan, Trait.KEEPS_SPECIALS)
arithmetic("OpIsInf", np.isinf, Trait.KEEPS_SPECIALS)
arithmetic("OpIsFinite", np.isfinite)
arithmetic("OpOrdered", lambda x, y: (x == x) & (y == y), Trait.COMMUTATIVE)
arithmetic("OpUnordered", lambda x, y: (x != x) | (y != y), Trait.COMMUTATIVE)


@handles("OpIsNormal")
def is_normal(m: Machine, value: Lanes) -> Lanes:
    least = floats.LEAST_NORMAL[floats.width_of(m.declared_dtype(0))]
    return floats.evaluate(m, lambda x: np.isfinite(x) & (np.abs(x) >= least), [value])


def _unordered(compare: Formula) -> Formula:
    return lambda x, y: compare(x, y) | np.isnan(x) | np.isnan(y)


def _comparison(relation: str, compare: Formula, *traits: Trait) -> None:
    arithmetic(f"OpFOrd{relation}", compare, Trait.BASIC, *STRICT, *traits)
    arithmetic(f"OpFUnord{relation}", _unordered(compare), Trait.BASIC, *STRICT, *traits)


_comparison("Equal", np.equal, Trait.EQUALITY, Trait.COMMUTATIVE)
_comparison("NotEqual", lambda x, y: (x < y) | (x > y), Trait.EQUALITY, Trait.COMMUTATIVE)
_comparison("LessThan", np.less)
_comparison("LessThanEqual", np.less_equal)
_comparison("GreaterThan", np.greater)
_comparison("GreaterThanEqual", np.greater_equal)


def add(m: Machine, *operands: Lanes, plain: Formula, sign: int) -> Lanes:
    """A sum or, where the sign of the second term is -1, a difference."""
    fusing = m.choices.intermediates is Intermediates.FUSED
    fused = _fused(m, sign) if fusing or m.observer.choices else None
    if fused and fusing:
        return floats.evaluate(m, fused, operands)
    result = floats.evaluate(m, plain, operands)
    if not fused:
        return result
    other = fused(*[each.data.astype(np.float64) for each in operands]).astype(m.dtype)
    detail = f"adds a rounded product, which {m.api.name} may fuse with the sum"
    return m.suspect(result, rules.FUSED, floats.differs(other, result.data), detail)


register("OpFAdd", add, Trait.COMMUTATIVE, Trait.BASIC, *STRICT, plain=np.add, sign=1)
register("OpFSub", add, Trait.BASIC, *STRICT, plain=np.subtract, sign=-1)


def _fused(m: Machine, sign: int) -> Formula | None:
    """The sum as one multiply-add, if an operand is a product that may be contracted with it."""
    definitions, inputs, signs = m.run.module.definitions, m.step.inputs, (1, sign)
    products = [position for position, id in enumerate(inputs) if Trait.PRODUCT in traits_of(definitions[id].name)]
    if not products or not all(floats.may_contract(m, id) for id in (inputs[products[0]], m.instruction.result)):
        return None
    product, other = products[0], 1 - products[0]
    # The factors dominate the product, so for the lanes that are here they still hold what was multiplied.
    a, b = (m.registers[id].data.astype(np.float64) for id in definitions[inputs[product]].operands)
    return lambda *terms: floats.fused_multiply_add(a * signs[product], b, terms[other] * signs[other], m.dtype)


def multiply_add(m: Machine, *operands: Lanes, stepwise: Formula | None = None) -> Lanes:
    return floats.evaluate(m, lambda a, b, c: floats.fused_multiply_add(a, b, c, m.dtype), operands, stepwise=stepwise)


register("OpFmaKHR", multiply_add)
# GLSL's Fma has the precision of a product followed by a sum, so it need not be fused.
register("Fma", multiply_add, Trait.FUSED, Trait.KEEPS_DENORMALS, stepwise=lambda a, b, c: a * b + c)
