"""What only a pixel shader does: discarding, helper lanes, and reading an input at another place in its pixel."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.helpers import Helpers
from shadertrial.devices.reference.machine import Handler, Machine
from shadertrial.devices.reference.memory import Region
from shadertrial.devices.reference.ops.pointer import load, store
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.traits import Trait, Traits
from shadertrial.devices.reference.values import CLEAN, Lanes, Pointer, Value
from shadertrial.shaders.spirv import Instruction, MalformedModuleError, Module

_MOST_IDLE_STEPS = 256
"""Helpers that wait in a loop for an atomic or a wave would wait for ever. They are stopped after this many tries."""
_OWN_MEMORY = ("Function", "Private", "Output")
_DXIL_ADDRESSES = ("BufferAddress", "TexelAddress", "CounterAddress")
_HELPER_FLAG = ("HelperInvocation",)


def helpers_of(m: Machine) -> Helpers:
    if m.helpers is None:
        raise MalformedModuleError(f"{m.instruction.name} is for pixel shaders")
    return m.helpers


def discard(m: Machine, condition: Lanes | None = None) -> None:
    """Make helpers of the active lanes, or of those for which the condition holds."""
    helpers, cause = helpers_of(m), m.influence()
    helpers.lanes = helpers.lanes | (m.active if condition is None else m.active & condition.data)
    if condition is not None:
        m.observer.steer(condition.taint, m.active)
        cause = m.labels.join(cause, condition.taint)
    if cause is not None:
        helpers.cause = m.labels.join(helpers.cause, np.where(m.active, cause, CLEAN))


@handles("OpDemoteToHelperInvocation", traits=(Trait.MOVES, Trait.STORES))
def demote(m: Machine, condition: Lanes | None = None) -> None:
    """Only DXIL's `Discard` has a condition."""
    discard(m, condition)
    module = m.run.module
    for variable in module.variables:
        if variable.result in m.regions and module.decorations(variable.result).get("BuiltIn") == _HELPER_FLAG:
            store(m, m.registers[variable.result], is_helper(m))


@handles("OpIsHelperInvocationEXT", traits=(Trait.MOVES, Trait.LOADS))
def is_helper(m: Machine) -> Lanes:
    return Lanes(np.zeros(1, np.bool_)) if m.helpers is None else Lanes(m.helpers.lanes, m.helpers.cause)


@handles("InterpolateAtCentroid", traits=(Trait.MOVES, Trait.LOADS))
def at_centroid(m: Machine, pointer: Pointer) -> Any:
    """The target has one sample, which is at the centre."""
    return load(m, pointer)


@handles("InterpolateAtSample", traits=(Trait.MOVES, Trait.LOADS))
def at_sample(m: Machine, pointer: Pointer, sample: Lanes) -> Any:
    value = m.labels.add(load(m, pointer), sample.taint)
    return m.suspect(value, rules.OUT_OF_BOUNDS, sample.data != 0, "names a sample that the target does not have")


@handles("InterpolateAtOffset", traits=(Trait.MOVES, Trait.LOADS))
def at_offset(m: Machine, pointer: Pointer, offset: Lanes) -> Any:
    """The whole variable is interpolated anew, into a copy that the pointer then reads."""
    id = int(pointer.region)
    if m.read_input is None:
        raise MalformedModuleError(f"{m.instruction.name} is for pixel shaders")
    layout, original = m.registers[id].layout, m.regions[id]
    m.regions[-id] = Region(original.name, original.size, original.unit, owners=m.batch.lanes)
    store(m, Pointer(-id, 0, layout), m.read_input(id, layout, offset.data.astype(np.float64)))
    value = m.labels.add(load(m, replace(pointer, region=-id)), m.labels.of(offset))
    off_grid = ((offset.data * 16 % 1 != 0) | (offset.data < -0.5) | (offset.data >= 0.5)).any(axis=0)
    detail = f"has an offset that is not one of the sixteenths within a pixel, which {m.api.name} may round"
    return m.suspect(value, rules.UNSPECIFIED_RESULT, off_grid, detail)


def excludes_helpers(module: Module, instruction: Instruction, traits: Traits, in_waves: bool) -> bool:
    """Whether helpers sit an instruction out. They write no resource, and join a wave only if `in_waves` is set."""
    if Trait.WAVE in traits:
        return not in_waves and "Quad" not in instruction.name
    return writes_resource(module, instruction, traits)


def writes_resource(module: Module, instruction: Instruction, traits: Traits) -> bool:
    if traits.isdisjoint((Trait.STORES, Trait.ATOMIC)) or instruction.name == "OpDemoteToHelperInvocation":
        return False
    target = instruction.ids[0]
    return module.definitions[target].name in _DXIL_ADDRESSES or module.type_of(target).storage not in _OWN_MEMORY


def without_helpers(handler: Handler, m: Machine, *operands: Value) -> Any:
    """Run an instruction for the other lanes alone. What it gives a helper is undefined."""
    helpers, result = helpers_of(m), None
    if np.count_nonzero(m.active & ~helpers.lanes):
        helpers.idle_steps = 0
        with m.only(~helpers.lanes):
            result = handler(m, *operands)
    else:
        helpers.idle_steps += 1
        if helpers.idle_steps > _MOST_IDLE_STEPS:
            helpers.stop(m.active)
        if m.step.layout:
            result = m.run.layouts.zero(m.type)
    if isinstance(result, Lanes):
        return m.suspect(result, rules.UNDEFINED_VALUE, helpers.lanes, "gives a helper lane an undefined value")
    return result
