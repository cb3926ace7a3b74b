"""Calls and barriers. Lanes run in step, so a barrier waits for nothing: it only orders accesses."""

from collections.abc import Iterator

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.ordering import Clock
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Lanes, Value
from shadertrial.shaders.spirv.grammar import ENUMERANTS

_SEMANTICS = {name: bit for bit, (name, _, _) in ENUMERANTS["MemorySemantics"].items()}
_MEMORY = {"Buffer": "UniformMemory", "Image": "ImageMemory", "Workgroup": "WorkgroupMemory"}


@handles("OpFunctionCall")
def call(m: Machine, *arguments: Value) -> Value | None:
    return m.call(m.instruction.operands[0], arguments)


def scope_name(scope: Lanes) -> str:
    return ENUMERANTS["Scope"][int(scope.data[0])][0]


def fenced_clocks(m: Machine, semantics: Lanes) -> Iterator[Clock]:
    """The clocks of the kinds of memory that the semantics name."""
    bits = int(semantics.data[0])
    # Vulkan forbids this, so it is a validator's to report. Clang writes it for a barrier on group-shared memory.
    if bits == _SEMANTICS["SequentiallyConsistent"]:
        bits = _SEMANTICS["WorkgroupMemory"]
    return (clock for clock in m.run.clocks if bits & _SEMANTICS[_MEMORY[clock.kind]])


@handles("OpMemoryBarrier", traits=(Trait.MOVES,))
def memory_barrier(m: Machine, scope: Lanes, semantics: Lanes) -> None:
    for clock in fenced_clocks(m, semantics):
        clock.fence()


@handles("ResourceFence", traits=(Trait.MOVES,))
def resource_fence(m: Machine, handle: Lanes) -> None:
    """DXIL's memory barrier for one resource."""

    def fence(number: int) -> None:
        if history := m.regions[number].history:
            history.clock.fence()

    m.for_each(handle.data, fence)


@handles("OpControlBarrier", traits=(Trait.MOVES,))
def control_barrier(m: Machine, execution: Lanes, memory: Lanes, semantics: Lanes) -> None:
    scope = scope_name(execution)
    if scope == "Workgroup" and not m.full:
        batch = m.batch
        arrived = np.count_nonzero(m.active.reshape(-1, batch.group_lanes), axis=1)[batch.group]
        m.report(
            rules.DIVERGENT_BARRIER,
            arrived < batch.group_lanes,
            lambda lane: f"is reached together by {arrived[lane]} of a workgroup's {batch.group_lanes} invocations",
        )
    memory_barrier(m, memory, semantics)
    for clock in m.run.clocks:
        if clock.fence_pending:
            clock.barrier(scope, m.active)
