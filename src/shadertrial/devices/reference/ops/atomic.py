"""Atomic operations. The invocations that run one together take their turns in the order of their lanes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.access import Access
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.control import fenced_clocks
from shadertrial.devices.reference.ops.table import View, handles, register
from shadertrial.devices.reference.races import access_to
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Pointer, Taint, signed, unsigned, wrapped

_Update = Callable[[Any, Any], Any]
"""From the old value and the operand to the new value, for arrays and for Python's integers alike."""
_GUESSES = 2


def _either(condition: Any, first: Any, second: Any) -> Any:
    return second ^ (first ^ second) * condition


class _Rule(Struct, frozen=True):
    """What an atomic operation does to its cell."""

    update: _Update
    view: View = unsigned
    overwrites: bool = False
    """Whether the new value owes nothing to the old one."""


def atomic(m: Machine, pointer: Pointer, scope: Lanes, semantics: Lanes, *operands: Lanes, rule: _Rule | None) -> Any:
    """Without a rule, this is a load."""
    if pointer.layout.shape:
        raise TypeError("the pointer is not to a scalar")
    for clock in fenced_clocks(m, semantics):
        clock.fence()
    for clock in m.run.clocks if m.observer.trusts_fences else ():
        clock.publish()
    m.observer.steer(pointer.taint, m.active)
    taint = m.labels.join(m.labels.of((pointer, *operands)), m.influence())

    def apply(number: int) -> Lanes:
        access = access_to(m, m.regions[number], pointer.offset, pointer.layout)
        return _apply(m, access, rule, operands, taint) if rule else access.load(atomic=True)

    return m.labels.add(m.for_each(pointer.region, apply), pointer.taint)


@handles("OpAtomicCompareExchange", traits=(Trait.ATOMIC,))
def compare_exchange(m: Machine, pointer: Pointer, scope: Lanes, equal: Lanes, unequal: Lanes, *pair: Lanes) -> Any:
    return atomic(m, pointer, scope, equal, *pair, rule=_COMPARE_EXCHANGE)


_COMPARE_EXCHANGE = _Rule(lambda old, pair: _either(old == pair[1], pair[0], old))
_OVERWRITE = _Rule(lambda old, value: value, overwrites=True)
_RULES = {
    "OpAtomicExchange": _OVERWRITE,
    "OpAtomicIIncrement": _Rule(lambda old, _: old + 1),
    "OpAtomicIDecrement": _Rule(lambda old, _: old - 1),
    "OpAtomicIAdd": _Rule(operator.add),
    "OpAtomicISub": _Rule(operator.sub),
    "OpAtomicSMin": _Rule(lambda old, value: _either(value < old, value, old), signed),
    "OpAtomicUMin": _Rule(lambda old, value: _either(value < old, value, old)),
    "OpAtomicSMax": _Rule(lambda old, value: _either(value > old, value, old), signed),
    "OpAtomicUMax": _Rule(lambda old, value: _either(value > old, value, old)),
    "OpAtomicAnd": _Rule(operator.and_),
    "OpAtomicOr": _Rule(operator.or_),
    "OpAtomicXor": _Rule(operator.xor),
    "OpAtomicFAddEXT": _Rule(operator.add, np.asarray),
    "OpAtomicFMinEXT": _Rule(np.fmin, np.asarray),
    "OpAtomicFMaxEXT": _Rule(np.fmax, np.asarray),
}
for _name, _rule in _RULES.items():
    register(_name, atomic, Trait.ATOMIC, rule=_rule)
register("OpAtomicLoad", atomic, Trait.ATOMIC, Trait.ACCESSES, Trait.LOADS, rule=None)
register("OpAtomicStore", atomic, Trait.ATOMIC, Trait.ACCESSES, Trait.STORES, rule=_OVERWRITE)


def _apply(m: Machine, access: Access, rule: _Rule, operands: tuple[Lanes, ...], taint: Taint) -> Lanes:
    view, before, index = rule.view, access.peek(), access.picked[0]
    initial, *columns = [access.pick(view(each.data.astype(access.dtype, copy=False))) for each in (before, *operands)]
    operand = np.array(columns) if len(columns) > 1 else columns[0] if columns else initial
    order, back = _order_of_turns(m, access)
    turns = _take_turns(rule.update, index[order], initial[order], operand[..., order])
    old, new = turns[0][back], turns[1][back]
    view(access.cells)[index[order]] = new[order]
    if m.observer.choices and np.count_nonzero(old != initial):
        m.depends_on(rules.ATOMIC_ORDER, "is run on one location by several invocations, in an order that is not fixed")

    found = _shared_taint(m, access, index, m.labels.join(before.taint, taint))
    access.finish_write(_shared_taint(m, access, index, taint) if rule.overwrites else found)
    access.wrote(initial, new, atomic=True)
    data = access.unpick(old.view(access.dtype))
    data = data if access.outside is None else np.where(access.outside, before.data, data)
    result = Lanes(data, m.labels.join(before.taint, None if found is None else access.unpick(found)))
    if access.outside is None or not (access.region.robust and m.api.robust_buffers):
        return result
    # The write is dropped, but unlike a load's result this one is undefined (Direct3D 11.3, 22.17).
    return m.suspect(result, rules.OUT_OF_BOUNDS, access.outside, f"gives a value from outside {access.region.name}")


def _order_of_turns(m: Machine, access: Access) -> tuple[slice | Array, slice | Array]:
    """The index that puts the lanes in the order of their turns, and the one that puts them back."""
    if m.choices.atomic_turns:
        order = np.argsort(np.take(m.choices.atomic_turns, m.batch.first + access.picked[2]))
        return order, np.argsort(order)
    plain = slice(None, None, -1 if m.choices.reverse_atomics else 1)
    return plain, plain


def _take_turns(update: _Update, index: Array, initial: Array, operand: Array) -> tuple[Array, Array]:
    """What each turn finds in its cell, and what it leaves there."""
    # All turns can be taken at once if they have cells of their own, or up to the first one that changes anything.
    old, settled = initial.copy(), 0
    for _ in range(_GUESSES):
        new = update(old, operand)
        changes = (new != old)[settled:].nonzero()[0]
        if not len(changes) or not np.count_nonzero(index[1:] <= index[:-1]):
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
    """Give each turn the taints of all turns at its cell, since any of them may have come first."""
    if taint is None:
        return None
    labels: dict[int, int] = {}
    for cell, label in set(zip(index.tolist(), access.pick(taint).tolist(), strict=True)):
        labels[cell] = m.labels.union(labels.get(cell, 0), label)
    return np.array([labels[cell] for cell in index.tolist()], np.int32)
