"""The faults of devices. None is among the models with which triage replays a module."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np
from msgspec import Struct

from benchmarks.verdicts.rewrites import confusions
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.program import Program
from shadertrial.devices.reference.swaps import Call, Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import over_lanes, unsigned
from shadertrial.pipeline.model import PipelineKind
from shadertrial.shaders.spirv import Instruction, Type

_CONFUSED = dict(
    confusions("""
        OpIAdd OpISub OpIMul OpIAdd, OpFAdd OpFSub OpFMul OpFAdd, OpBitwiseAnd OpBitwiseOr OpBitwiseXor OpBitwiseAnd,
        OpShiftLeftLogical OpShiftRightLogical OpShiftLeftLogical, OpUDiv OpUMod OpUDiv, OpSLessThan OpSLessThanEqual,
        OpULessThan OpULessThanEqual, OpIEqual OpINotEqual OpIEqual, OpFOrdLessThan OpFOrdGreaterThanEqual,
        SMin SMax SMin, UMin UMax UMin, NMin NMax NMin, Floor Ceil Trunc Floor, RoundEven Trunc, Sin Cos Sin,
        OpAny OpAll OpAny, OpAtomicIAdd OpAtomicOr OpAtomicXor OpAtomicAnd, OpAtomicUMax OpAtomicUMin OpAtomicUMax
    """)
)


class Conduct(Struct, frozen=True):
    """How a device departs from the reference device in running one program."""

    name: str
    swaps: dict[int, Swap] = {}
    choices: Choices = Choices()
    skips_last_group: bool = False
    flips_target: bool = False
    refuses: bool = False


class _Fault(Struct, frozen=True):
    name: str
    suits: Callable[[Instruction, Type | None], bool]
    """Takes an instruction and the type of its result."""
    swap: Callable[[int, Call], Any]
    """The number is random, and the same for each execution."""
    weight: float = 1


def _gives(*kinds: str, shape: str = "") -> Callable[[Instruction, Type | None], bool]:
    def suits(instruction: Instruction, type: Type | None) -> bool:
        traits = traits_of(instruction.name)
        computes = Trait.MOVES not in traits or Trait.LOADS in traits
        return bool(type and computes and type.scalar.kind in kinds and shape in ("", type.kind))

    return suits


def _has(trait: Trait) -> Callable[[Instruction, Type | None], bool]:
    return lambda instruction, _: trait in traits_of(instruction.name)


def _result(call: Call) -> Any:
    return over_lanes(call.run(*call.operands), len(call.active))


def _confused(number: int, call: Call) -> Any:
    return call.run(*call.operands, name=_CONFUSED[call.instruction.name])


def _flipped_bit(number: int, call: Call) -> Any:
    bits = unsigned(_result(call))
    return bits ^ bits.dtype.type(1 << number % (8 * bits.itemsize))


def _wrong_in_one_lane(number: int, call: Call) -> Any:
    result = _result(call)
    return np.where(np.arange(len(call.active)) == number % len(call.active), result + 3, result)


def _in_some_lanes(number: int, call: Call) -> Any:
    with call.machine.only(np.arange(len(call.active)) % 4 != number % 4):
        return call.run(*call.operands)


_FAULTS = (
    _Fault("another operation", lambda instruction, _: instruction.name in _CONFUSED, _confused, 3),
    _Fault("off by one", _gives("Int", "Float"), lambda _, call: _result(call) + 1),
    _Fault("a flipped bit", _gives("Int"), _flipped_bit),
    _Fault("a flipped sign", _gives("Float"), lambda _, call: -_result(call)),
    _Fault("a doubled result", _gives("Float"), lambda _, call: _result(call) * 2),
    _Fault("one lane is wrong", _gives("Int", "Float"), _wrong_in_one_lane),
    _Fault("a neighbour's result", _gives("Int", "Float", "Bool"), lambda _, call: np.roll(_result(call), 1, -1)),
    _Fault("rotated components", _gives("Int", "Float", shape="Vector"), lambda _, call: np.roll(_result(call), 1, 0)),
    _Fault("some lanes do not store", _has(Trait.STORES), _in_some_lanes),
    _Fault("some atomics are lost", _has(Trait.ATOMIC), _in_some_lanes, 4),
)


def faults(program: Program, executed: Sequence[Instruction], chance: Random) -> Iterator[tuple[Conduct, float]]:
    """A faulty device of each sort that can matter to the program, with how often it should be chosen."""
    for fault in _FAULTS:
        if sites := [each for each in executed if fault.suits(each, program.module.types.get(each.type))]:
            site, swap = chance.choice(sites), partial(fault.swap, chance.getrandbits(16))
            chosen = [each for each in sites if each.name == site.name] if chance.random() < 0.5 else [site]
            yield Conduct(fault.name, {each.index: swap for each in chosen}), fault.weight
    if barriers := [each.index for each in executed if each.name == "OpControlBarrier"]:
        yield Conduct("barriers are ignored", dict.fromkeys(barriers, lambda call: None), Choices(races="reads")), 6
    if program.pipeline.dispatch.group_count[0] > 1:
        yield Conduct("the last group is skipped", skips_last_group=True), 1
    if program.pipeline.kind is not PipelineKind.COMPUTE:
        yield Conduct("the image is upside down", flips_target=True), 0.5
    yield Conduct("the pipeline is refused", refuses=True), 0.15
