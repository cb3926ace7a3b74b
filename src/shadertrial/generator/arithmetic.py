"""Computes operations and conversions, and marks the lanes in which HLSL does not promise the result.

Compilers may rearrange float arithmetic. So its operands and results are kept small and on a coarse grid, where every
order of evaluation gives the same value. Signed overflow counts as undefined, since DXC optimises on that assumption.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shadertrial.generator.operations import Accuracy, Operation
from shadertrial.generator.types import UINT16, Cell, Numeric, Scalar, Values, size, storage_dtype

Fault = Callable[[Any], None]
"""Takes a mask whose last axis is the lanes."""

_GRIDS = {16: (64, 4), 32: (256, 8), 64: (1 << 20, 8)}
"""By a float's width: the largest magnitude in arithmetic, and how many steps a unit is divided into."""
_NORMAL_RANGES = {each.bits: (float(each.smallest_normal), float(each.max)) for each in map(np.finfo, "ef")}
_LARGEST_APPROXIMATED = 4
TOLERANCES = {16: 0.125, 32: 0.01, 64: 0.01}
"""By a float's width: an absolute error above all that Vulkan and Direct3D permit, up to that magnitude."""


def apply(
    operation: Operation, result: Numeric, types: Sequence[Numeric], operands: list[Values], mask: Values, fault: Fault
) -> Values:
    """`mask` says which lanes are active, with an axis of groups and one within each."""
    lanes = mask.size
    if operation.matrices:
        operands = [each.reshape(*type.shape, lanes) for each, type in zip(operands, types, strict=True)]
    leading = []
    if operation.wave:
        leading, operands = [mask], [each.reshape(-1, *mask.shape) for each in operands]

    def compute(arguments: Sequence[Values]) -> Values:
        return np.asarray(operation.compute(*leading, *arguments)).reshape(size(result), lanes)

    if operation.undefined:
        fault(operation.undefined(*leading, *operands).reshape(-1, lanes))
    values, scalar, accuracy = (
        compute(operands).astype(storage_dtype(result), copy=False),
        result.scalar,
        operation.accuracy,
    )
    if accuracy is Accuracy.APPROXIMATE:
        for each in (*operands, values):
            fault(~(abs(each) <= _LARGEST_APPROXIMATED))
        for each in operands:
            fault(each * 8 % 1 != 0)
    elif accuracy is Accuracy.EXACT:
        if scalar.is_float:
            fault(is_unrepresentable(values, scalar))
    elif scalar.is_float:
        bound = [compute([abs(each) for each in operands])] if accuracy is Accuracy.SUM_OF_PRODUCTS else []
        fault(_is_off_grid(np.concatenate([values, *bound, *(each.reshape(-1, lanes) for each in operands)]), scalar))
    elif scalar.kind == "int" or scalar == UINT16:
        reals = [each.astype(np.float64) for each in operands]
        exact = compute([abs(each) for each in reals] if accuracy is Accuracy.SUM_OF_PRODUCTS else reals)
        # Clang promotes `uint16_t` to `int`, where a product can overflow.
        fault(abs(exact) >= 2.0 ** (31 if scalar == UINT16 else scalar.bits - 1) * (1 - 2.0**-50))
    return values


def convert(values: Values, source: Scalar, target: Scalar, fault: Fault) -> Values:
    if source == target:
        return values
    if source.is_float and target.is_integer:
        limits = np.iinfo(target.dtype)
        fault((values < limits.min) | (values >= float(limits.max)))
    converted = values.astype(storage_dtype(Numeric(target)))
    if target.is_float:
        rounded = (abs(converted) >= 2.0**53) & source.is_integer
        fault(rounded | is_unrepresentable(converted, target))
    return converted


def truncated(values: Values, cell: Cell) -> Values:
    """What a bit-field keeps of integers."""
    spare = values.dtype.itemsize * 8 - cell.bits
    kept: Values = values << spare >> spare if cell.scalar.kind == "int" else values & (1 << cell.bits) - 1
    return kept


def is_unrepresentable(values: Values, scalar: Scalar) -> Any:
    """Marks what is neither zero nor a normal number of that type. Doubles keep to the range of floats."""
    magnitude, (least, greatest) = abs(values), _NORMAL_RANGES[min(scalar.bits, 32)]
    is_normal = (magnitude >= least) & (magnitude <= greatest)
    return (values.astype(scalar.dtype) != values) | ~(is_normal | (values == 0))


def _is_off_grid(values: Values, scalar: Scalar) -> Any:
    largest, steps = _GRIDS[scalar.bits]
    scaled = values * steps
    return (abs(values) > largest) | (np.rint(scaled) != scaled)
