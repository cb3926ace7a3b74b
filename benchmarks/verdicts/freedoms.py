"""Conforming devices. Each uses a freedom that both APIs give, in another way than the reference device does.

They are written apart from triage's own replays, so that a verdict cannot be right merely by repeating them.
"""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import numpy as np

from benchmarks.verdicts.faults import Conduct
from shadertrial.devices.reference.choices import Choices, Intermediates
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.program import Program
from shadertrial.devices.reference.swaps import Call, Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, over_lanes, signed, unsigned

Freedom = Callable[[Program, Random], Conduct]


def _swapping(name: str, program: Program, swap: Swap, operations: str) -> Conduct:
    return Conduct(name, {each.index: swap for each in program.module.instructions if each.name in operations.split()})


def regrouped(program: Program, chance: Random) -> Conduct:
    """(a + b) + c becomes a + (b + c), likewise for products, and (a + b) - a becomes b."""
    module = program.module

    def regroup(call: Call) -> Any:
        outer, inner = call.instruction, module.definitions[call.instruction.ids[0]]
        if any("NoContraction" in module.decorations(each.result) for each in (outer, inner)):
            return call.run(*call.operands)
        if inner.name == outer.name != "OpFSub":
            first, second = (call.machine.registers[id].data for id in inner.ids)
            return call.run(first, call.run(second, call.operands[1]))
        if (inner.name, outer.name) == ("OpFAdd", "OpFSub") and outer.ids[1] in inner.ids:
            return call.machine.registers[inner.ids[1 - inner.ids.index(outer.ids[1])]].data
        return call.run(*call.operands)

    return _swapping("rearranged arithmetic", program, regroup, "OpFAdd OpFSub OpFMul")


def fused(program: Program, chance: Random) -> Conduct:
    return Conduct("fused arithmetic", choices=Choices(intermediates=Intermediates.FUSED))


def reductions(program: Program, chance: Random) -> Conduct:
    """The terms of a `dot`, and of a sum or product over a whole wave, are taken in a random order."""
    seed = chance.getrandbits(32)

    def combine(function: np.ufunc, terms: Array) -> Array:
        return function.accumulate(np.random.default_rng(seed).permutation(terms))[-1]

    def reduce(call: Call) -> Any:
        if call.instruction.name == "OpDot":
            return combine(np.add, over_lanes(call.operands[0] * call.operands[1], len(call.active)))
        function = np.add if call.instruction.name.endswith("Add") else np.multiply
        waves = over_lanes(call.operands[-1], len(call.active)).reshape(-1, program.group_lanes)
        return np.repeat(combine(function, waves.T), program.group_lanes)

    return _swapping("the order of a reduction", program, reduce, "OpDot OpGroupNonUniformFAdd OpGroupNonUniformFMul")


def least_precision(program: Program, chance: Random) -> Conduct:
    """Arithmetic of minimum precision really has 16 bits."""

    def narrow(value: Array) -> Array:
        if value.dtype.kind == "f":
            return value.astype(np.float16).astype(value.dtype)
        return value.astype(np.int16 if is_signed else np.uint16).astype(value.dtype)

    module, is_signed = program.module, program.pipeline.buffer("Out").format.startswith("Int")
    relaxed = [
        each
        for each in module.instructions
        if "RelaxedPrecision" in module.decorations(each.result) and each.name[3:] in ("Add", "Sub", "Mul")
    ]
    swaps = dict.fromkeys((each.index for each in relaxed), lambda call: narrow(call.run(*map(narrow, call.operands))))
    return Conduct("minimum precision", swaps)


def other_waves(program: Program, chance: Random) -> Conduct:
    lanes, (width, *_) = range(program.group_lanes), program.group_size
    orders = {
        "wave size": lanes,
        "waves of tiles": sorted(lanes, key=lambda lane: (lane // width // 2, lane % width // 4)),
        "waves of columns": sorted(lanes, key=lambda lane: lane % width),
        "waves of any invocations": chance.sample(lanes, len(lanes)),
    }
    name = chance.choice(list(orders))
    size = chance.choice([4, 8, 16, 64]) if name == "wave size" else 32
    return Conduct(name, choices=Choices(wave_size=size, invocation_order=tuple(orders[name])))


def _in_turn(turns: Array, call: Call) -> Any:
    result = np.zeros(len(call.active), call.machine.dtype)
    for turn in np.unique(turns[call.active]):
        with call.machine.only(turns == turn):
            result = np.where(turns == turn, call.run(*call.operands), result)
    return result


def _atomics_in_turn(name: str, program: Program, turns: Array) -> Conduct:
    atomics = (each.index for each in program.module.instructions if Trait.ATOMIC in traits_of(each.name))
    return Conduct(name, dict.fromkeys(atomics, partial(_in_turn, turns)))


def shuffled_atomics(program: Program, chance: Random) -> Conduct:
    turns = np.array(chance.sample(range(program.invocations), program.invocations))
    return _atomics_in_turn("the order of atomics", program, turns)


def shuffled_groups(program: Program, chance: Random) -> Conduct:
    groups = program.invocations // program.group_lanes
    turns = np.repeat(chance.sample(range(groups), groups), program.group_lanes)
    return _atomics_in_turn("the order of workgroups", program, turns)


def derivatives(program: Program, chance: Random) -> Conduct:
    kind = chance.choice(["Coarse", "Fine"])

    def derive(call: Call) -> Any:
        return call.run(*call.operands, name=call.instruction.name + kind)

    return _swapping("coarse or fine derivatives", program, derive, "OpDPdx OpDPdy OpFwidth")


def _nudged(ulps: int, call: Call) -> Any:
    result = call.run(*call.operands)
    return (signed(result) + ulps * (unsigned(result) << 1 != 0)).astype(np.int32).view(np.float32)


def stated_accuracy(program: Program, chance: Random) -> Conduct:
    """One unit in the last place is within both APIs' bounds for these."""
    swap = partial(_nudged, chance.choice([-1, 1]))
    return _swapping("stated accuracy", program, swap, "OpFDiv Exp Exp2 Log Log2 InverseSqrt Sin Cos")


def no_stated_accuracy(program: Program, chance: Random) -> Conduct:
    """Neither API bounds a sine of more than 100 pi, nor Vulkan a determinant, nor Direct3D the others."""
    swap = partial(_nudged, chance.choice([-1, 1]) * chance.choice([2, 5, 40]))
    in_format = "Determinant" if program.api.name == "Vulkan" else "Tan Atan Sinh Tanh"
    return _swapping("no stated accuracy", program, swap, f"Sin Cos {in_format}")


def coarse_grid(program: Program, chance: Random) -> Conduct:
    return Conduct("sub-pixel precision", choices=Choices(coarse_grid=True))


def other_fill_rule(program: Program, chance: Random) -> Conduct:
    return Conduct("the fill rule", choices=Choices(other_fill_rule=True))


def ties_away(program: Program) -> dict[int, Swap]:
    """SPIR-V's `Round` may take a tie either way."""

    def round_away(call: Call) -> Any:
        value = call.operands[0].astype(np.float64)
        return np.copysign(np.floor(np.abs(value) + 0.5), value)

    return _swapping("", program, round_away, "Round").swaps
