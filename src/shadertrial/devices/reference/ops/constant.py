"""Constants. A specialization constant arrives here with its final value."""

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Lanes, Value


@handles("OpConstant", "OpSpecConstant")
def number(m: Machine) -> Lanes:
    dtype = m.dtype
    return Lanes(np.frombuffer(m.instruction.operands[0].to_bytes(8, "little"), dtype, 1))


@handles("ConstantData")
def data(m: Machine) -> Lanes:
    """A whole array or vector of numbers, given as its bytes."""
    return Lanes(np.frombuffer(m.instruction.operands[0], m.dtype)[:, None])


@handles("OpConstantTrue", "OpSpecConstantTrue")
def true(m: Machine) -> Lanes:
    return Lanes(np.array([True]))


@handles("OpConstantFalse", "OpSpecConstantFalse")
def false(m: Machine) -> Lanes:
    return Lanes(np.array([False]))


@handles("OpConstantNull")
def null(m: Machine) -> Value:
    return m.run.layouts.zero(m.type)


@handles("OpUndef", traits=(Trait.MOVES,))
def undefined(m: Machine) -> Value:
    def spoil(value: Value) -> Value:
        if isinstance(value, Lanes):
            return m.suspect(value, rules.UNDEFINED_VALUE, np.ones(1, np.bool_), "gives an undefined value")
        return tuple(map(spoil, value)) if isinstance(value, tuple) else value

    return spoil(null(m))
