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
"""From the old value and the operand to the new value, for arrays and for Python's integers alike."""
_GUESSES = 2


def _either(condition: Any, first: Any, second: Any) -> Any:
    return second ^ (first ^ second) * condition


_UPDATES: dict[str, tuple[_Update, Callable[[Array], Array]]] = {
    "OpAtomicStore": (lambda old, value: value, unsigned),
    "OpAtomicExchange": (lambda old, value: value, unsigned),
    "OpAtomicCompareExchange": (lambda old, pair: _either(old == pair[1], pair[0], old), unsigned),
    "OpAtomicIIncrement": (lambda old, _: old + 1, unsigned),
    "OpAtomicIDecrement": (lambda old, _: old - 1, unsigned),
    "OpAtomicIAdd": (operator.add, unsigned),
    "OpAtomicISub": (operator.sub, unsigned),
    "OpAtomicSMin": (lambda old, value: _either(value < old, value, old), signed),
    "OpAtomicUMin": (lambda old, value: _either(value < old, value, old), unsigned),
    "OpAtomicSMax": (lambda old, value: _either(value > old, value, old), signed),
    "OpAtomicUMax": (lambda old, value: _either(value > old, value, old), unsigned),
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
    initial, *columns = (access.pick(view(each.data.astype(access.dtype, copy=False))) for each in (before, *operands))
    operand = np.array(columns) if len(columns) > 1 else columns[0] if columns else initial
    order = slice(None, None, -1 if m.choices.reverse_atomics else 1)
    turns = _take_turns(update, index[order], initial[order], operand[..., order])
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


def _take_turns(update: _Update, index: Array, initial: Array, operand: Array) -> tuple[Array, Array]:
    """What each turn finds in its cell, and what it leaves there."""
    # All turns can be taken at once if they have cells of their own, or up to the first one that changes anything.
    old, settled = initial.copy(), 0
    for _ in range(_GUESSES):
        new = update(old, operand)
        changes = (new != old)[settled:].nonzero()[0]
        if not len(changes) or np.all(index[1:] > index[:-1]):
            return old, new
        settled += changes[0] + 1
        old[settled:][index[settled:] == index[settled - 1]] = new[settled - 1]

    # A float stays a NumPy scalar, which rounds as it has to. Python's integers are faster.
    floating, cells = initial.dtype.kind == "f", index.tolist()
    starts, operands = (list(each) if floating else each.T.tolist() for each in (initial, operand))
    current, found = dict(zip(cells, starts, strict=True)), []
    for cell, value in zip(cells, operands, strict=True):
        found.append(current[cell])
        current[cell] = update(current[cell], value)
    old = np.array(found, initial.dtype) if floating else wrapped(np.array(found, object), initial.dtype)
    return old, update(old, operand)


def _shared_taint(m: Machine, access: Access, index: Array, taint: Taint) -> Taint:
    """For each turn, the union over all turns at its cell: any of them may have come first."""
    if taint is None:
        return None
    labels: dict[int, int] = {}
    for cell, label in set(zip(index.tolist(), access.pick(taint).tolist(), strict=True)):
        labels[cell] = m.labels.union(labels.get(cell, 0), label)
    return np.array([labels[cell] for cell in index.tolist()], np.int32)
