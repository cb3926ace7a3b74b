"""Atomic operations. The invocations that run one together take their turns in the order of their lanes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import Access
from shadertrial.devices.reference.ops.control import fenced_clocks
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Taint, signed, unsigned

_Update = Callable[..., Any]
"""From the old value and the operands, as NumPy scalars, to the new one."""

_UPDATES: dict[str, tuple[_Update, Callable[[Array], Array]]] = {
    "OpAtomicLoad": (lambda old: old, unsigned),
    "OpAtomicStore": (lambda old, value: value, unsigned),
    "OpAtomicExchange": (lambda old, value: value, unsigned),
    "OpAtomicCompareExchange": (lambda old, value, comparator: value if old == comparator else old, unsigned),
    "OpAtomicIIncrement": (lambda old: old + 1, unsigned),
    "OpAtomicIDecrement": (lambda old: old - 1, unsigned),
    "OpAtomicIAdd": (operator.add, unsigned),
    "OpAtomicISub": (operator.sub, unsigned),
    "OpAtomicSMin": (min, signed),
    "OpAtomicUMin": (min, unsigned),
    "OpAtomicSMax": (max, signed),
    "OpAtomicUMax": (max, unsigned),
    "OpAtomicAnd": (operator.and_, unsigned),
    "OpAtomicOr": (operator.or_, unsigned),
    "OpAtomicXor": (operator.xor, unsigned),
    "OpAtomicFAddEXT": (operator.add, np.asarray),
    "OpAtomicFMinEXT": (np.fmin, np.asarray),
    "OpAtomicFMaxEXT": (np.fmax, np.asarray),
}
_OVERWRITING = ("OpAtomicStore", "OpAtomicExchange")


@handles(*_UPDATES)
def atomic(m: Machine, pointer: Pointer, scope: Lanes, semantics: Lanes, *operands: Lanes) -> Any:
    if m.instruction.name == "OpAtomicCompareExchange":
        operands = operands[1:]
    if pointer.layout.shape:
        raise TypeError("the pointer is not to a scalar")
    for clock in fenced_clocks(m, semantics):
        clock.fence()
    for clock in m.run.clocks.values():
        clock.publish()
    m.observer.steer(pointer.taint, m.active)
    taint = m.labels.join(m.labels.of((pointer, *operands)), m.influence())

    def apply(number: int) -> Lanes:
        return _apply(m, Access(m, m.regions[number], pointer.offset, pointer.layout), operands, taint)

    return m.labels.add(m.for_each(pointer.region, apply), pointer.taint)


def _apply(m: Machine, access: Access, operands: tuple[Lanes, ...], taint: Taint) -> Lanes:
    name = m.instruction.name
    update, view = _UPDATES[name]
    if name == "OpAtomicLoad":
        return access.load(atomic=True)
    before = access.check_read(access.peek())
    index = access.pick(access.index)
    cells = view(access.cells)
    # With junk for undefined values, the first turn starts from that.
    cells[index] = access.pick(view(before.data))
    columns = [access.pick(view(each.data.astype(access.dtype, copy=False))) for each in operands]
    old, turns = np.empty(len(index), cells.dtype), list(enumerate(zip(index.tolist(), *columns, strict=True)))
    for turn, (cell, *values) in reversed(turns) if m.choices.reverse_atomics else turns:
        old[turn] = cells[cell]
        cells[cell] = update(old[turn], *values)
    if m.observer.choices and len(set(index.tolist())) < len(index):
        m.depends_on(rules.ATOMIC_ORDER, "is run on one location by several invocations, in an order that is not fixed")

    found = _shared_taint(m, access, index, m.labels.join(before.taint, taint))
    kept = _shared_taint(m, access, index, taint) if name in _OVERWRITING else found
    access.finish_write(kept)
    if access.region.clock:
        access.race_as_writer(unsigned(cells[index]) != unsigned(old), "write")
        access.record("atomic")
    data = access.unpick(old.view(access.dtype))
    data = data if access.outside is None else np.where(access.outside, before.data, data)
    return Lanes(data, m.labels.join(before.taint, None if found is None else access.unpick(found)))


def _shared_taint(m: Machine, access: Access, index: Array, taint: Taint) -> Taint:
    """For each turn, the union over all turns at its cell: any of them may have come first."""
    if taint is None:
        return None
    labels: dict[int, int] = {}
    for cell, label in set(zip(index.tolist(), access.pick(taint).tolist(), strict=True)):
        labels[cell] = m.labels.union(labels.get(cell, 0), label)
    return np.array([labels[cell] for cell in index.tolist()], np.int32)
