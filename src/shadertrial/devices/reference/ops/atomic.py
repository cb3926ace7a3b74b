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
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Taint, signed, unsigned, wrapped

_Update = Callable[[Any, Any], Any]
"""From the old value and the operand to the new value. Python's integers are faster here than NumPy's scalars."""

_UPDATES: dict[str, tuple[_Update, Callable[[Array], Array]]] = {
    "OpAtomicStore": (lambda old, value: value, unsigned),
    "OpAtomicExchange": (lambda old, value: value, unsigned),
    "OpAtomicCompareExchange": (lambda old, pair: pair[0] if old == pair[1] else old, unsigned),
    "OpAtomicIIncrement": (lambda old, _: old + 1, unsigned),
    "OpAtomicIDecrement": (lambda old, _: old - 1, unsigned),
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


@handles("OpAtomicLoad", *_UPDATES)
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
    if m.instruction.name == "OpAtomicLoad":
        return access.load(atomic=True)
    update, view = _UPDATES[m.instruction.name]
    before, index = access.peek(), access.picked[0]
    columns = [access.pick(view(each.data.astype(access.dtype, copy=False))) for each in operands]
    initial = access.pick(view(before.data))
    order = slice(None, None, -1 if m.choices.reverse_atomics else 1)
    turns = _take_turns(update, index[order], initial[order], [column[order] for column in columns])
    old, new = (each[order] for each in turns)
    view(access.cells)[index[order]] = new[order]
    if m.observer.choices and np.count_nonzero(old != initial):
        m.depends_on(rules.ATOMIC_ORDER, "is run on one location by several invocations, in an order that is not fixed")

    found = _shared_taint(m, access, index, m.labels.join(before.taint, taint))
    access.finish_write(_shared_taint(m, access, index, taint) if m.instruction.name in _OVERWRITING else found)
    if access.region.history:
        access.region.history.wrote(access, initial, new, atomic=True)
    data = access.unpick(old.view(access.dtype))
    data = data if access.outside is None else np.where(access.outside, before.data, data)
    return Lanes(data, m.labels.join(before.taint, None if found is None else access.unpick(found)))


def _take_turns(update: _Update, index: Array, initial: Array, columns: list[Array]) -> tuple[Array, Array]:
    """What each turn finds in its cell, and what it leaves there."""
    cells, floating = index.tolist(), initial.dtype.kind == "f"
    # A float stays a NumPy scalar, which rounds as it has to.
    starts, *lists = (list(each) if floating else each.tolist() for each in (initial, *(columns or [index])))
    current = dict(zip(cells, starts, strict=True))
    old, new = [], []
    for cell, operand in zip(cells, lists[0] if len(lists) == 1 else zip(*lists, strict=True), strict=True):
        old.append(value := current[cell])
        current[cell] = value = update(value, operand)
        new.append(value)
    both = np.array([old, new], initial.dtype) if floating else wrapped(np.array([old, new], object), initial.dtype)
    return both[0], both[1]


def _shared_taint(m: Machine, access: Access, index: Array, taint: Taint) -> Taint:
    """For each turn, the union over all turns at its cell: any of them may have come first."""
    if taint is None:
        return None
    labels: dict[int, int] = {}
    for cell, label in set(zip(index.tolist(), access.pick(taint).tolist(), strict=True)):
        labels[cell] = m.labels.union(labels.get(cell, 0), label)
    return np.array([labels[cell] for cell in index.tolist()], np.int32)
